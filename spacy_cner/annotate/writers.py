"""One writer an output format.

Workers `render` each batch to bytes. At the end one process must `join` them, so that does little.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from spacy_cner.annotate import page
from spacy_cner.annotate.entities import Annotated
from spacy_cner.annotate.fields import Fields, Mention, unique
from spacy_cner.annotate.table import entity_rows
from spacy_cner.corpus import docbin
from spacy_cner.corpus.groups import group_of_text, patient_group
from spacy_cner.corpus.record import Record
from spacy_cner.errors import CnerError
from spacy_cner.io import export
from spacy_cner.io.notes import Columns, Note, Reject
from spacy_cner.io.paths import readable
from spacy_cner.text.entity import Entity

# Yields the rendered batches, in order, each time that it is called.
Parts = Callable[[], Iterator[bytes]]


@dataclass(frozen=True)
class Writer:
    """JSON Lines, which the other formats vary."""

    fields: Fields
    columns: Columns
    max_characters: ClassVar[int | None] = None  # Of all the notes together.

    def fault(self, result: Annotated) -> str | None:
        """Why the format cannot hold this note, if it cannot."""
        return None

    def render(self, results: list[Annotated]) -> bytes:
        names = self._own_names()
        return export.json_lines(
            {"id": note.id, "ents": ents, **self._own(names, note)} for note, ents, _ in results
        )

    def join(self, parts: Parts, path: Path) -> None:
        export.write_bytes(path, parts())

    def _own_names(self) -> list[str]:
        names = ["row", "patient"] if self.columns.patient else ["row"]
        keep = list(map(readable, self.columns.keep))
        return names + unique(keep, ["id", "ents", *names], "note_")

    def _own(self, names: list[str], note: Note) -> dict[str, Any]:
        values = (note.row, note.patient) if self.columns.patient else (note.row,)
        return dict(zip(names, values + note.kept, strict=True))


class _Html(Writer):
    def render(self, results: list[Annotated]) -> bytes:
        names, attributes = self._own_names(), list(self.fields.attribute_columns)
        sections = (page.section(r, self._own(names, r.note), attributes) for r in results)
        return "".join(sections).encode()

    def join(self, parts: Parts, path: Path) -> None:
        export.write_bytes(path, [page.HEAD.encode()], parts(), [page.FOOT.encode()])


class _DocBin(Writer):
    # The tokens are one msgpack value, of 24 bytes a character or 32 with codes, under 4 GB.
    max_characters = 80_000_000

    def render(self, results: list[Annotated]) -> bytes:
        return docbin.pack_records([self._record(note, ents) for note, ents, _ in results])

    def join(self, parts: Parts, path: Path) -> None:
        docbin.join_parts(parts, path)

    def _record(self, note: Note, ents: list[Mention]) -> Record:
        entities, key = tuple(map(self._entity, ents)), self.fields.spans
        # An id that is only the note's place, such as "row 7", says nothing of whose note it is.
        named = group_of_text(note.text) if note.id == note.place else note.id
        group = patient_group(note.patient) if note.patient else named
        return Record(note.id, note.text, group, entities, spans={key: entities} if key else {})

    def _entity(self, ent: Mention) -> Entity:
        stored = [(n, ent[n]) for n in ("assertion", "section", "details", "codes") if ent[n]]
        stored += [(name, ent[column]) for column, name in self.fields.attribute_columns.items()]
        place = ent["start"], ent["end"], ent["label"]
        return Entity(*place, ent["confidence"], (), ent["code"] or "", tuple(stored))


class _Parquet(Writer):
    def render(self, results: list[Annotated]) -> bytes:
        return self._rows(results).serialize().to_pybytes()

    def join(self, parts: Parts, path: Path) -> None:
        export.write_parquet(path, *self._table(parts))

    def _rows(self, results: list[Annotated]) -> pa.RecordBatch:
        def strings(cells: Iterable[str | None]) -> pa.Array:
            return pa.array([cell or None for cell in cells], pa.string())

        notes = [result.note for result in results]
        own = {"id": strings(n.id for n in notes), "row": pa.array([n.row for n in notes], "int64")}
        if self.columns.patient:
            own["patient"] = strings(note.patient for note in notes)
        names = enumerate(map(readable, self.columns.keep))
        kept = {name: strings(note.kept[index] for note in notes) for index, name in names}
        return entity_rows(self.fields, [result.ents for result in results], own, kept)

    def _table(self, parts: Parts) -> tuple[pa.Schema, export.Batches]:
        schema = self._rows([]).schema
        return schema, lambda: (pa.ipc.read_record_batch(pa.py_buffer(p), schema) for p in parts())


class _Excel(_Parquet):
    def fault(self, result: Annotated) -> str | None:
        note, ents, _ = result
        cells = [note.id, note.patient, *note.kept]
        if self.fields.attributes or export.too_long_for_excel(note.text):
            cells += [str(value) for ent in ents for value in ent.values()]
        if ents and any(map(export.too_long_for_excel, cells)):
            return f"a cell would pass Excel's limit of {export.CELL_LENGTH:,} characters"
        return None

    def join(self, parts: Parts, path: Path) -> None:
        export.write_excel(path, *self._table(parts), "entities")


class _Csv(_Parquet):
    def render(self, results: list[Annotated]) -> bytes:
        return export.csv_rows(self._rows(results))

    def join(self, parts: Parts, path: Path) -> None:
        export.write_bytes(path, [export.csv_header(self._rows([]).schema.names)], parts())


WRITERS: dict[str, type[Writer]] = {
    ".jsonl": Writer,
    ".csv": _Csv,
    ".xlsx": _Excel,
    ".parquet": _Parquet,
    ".spacy": _DocBin,
    ".html": _Html,
}


def writer_for(path: Path, fields: Fields, columns: Columns) -> Writer:
    kind = WRITERS.get(path.suffix.lower())
    if kind is None:
        raise CnerError(f"{path}: the output's name must end in one of {', '.join(WRITERS)}.")
    if kind is _DocBin and (columns.keep or fields.context is not None):
        raise CnerError("A DocBin has no columns for --keep or --context. Write another format.")
    return kind(fields, columns)


def write_rejects(rejects: Iterable[Reject], path: Path) -> None:
    kind = pa.struct(dict.fromkeys(Reject._fields, pa.string()))
    groups = (pa.array(group, kind) for group in batched(rejects, 1000, strict=False))
    export.write_csv(path, pa.schema(kind), lambda: map(pa.RecordBatch.from_struct_array, groups))
