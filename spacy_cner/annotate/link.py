"""One run over a column of diagnoses, operations or drugs, giving each its codes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from spacy_cner.annotate.batches import screen
from spacy_cner.annotate.fields import unique
from spacy_cner.annotate.output import Output
from spacy_cner.annotate.writers import write_rejects
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing
from spacy_cner.io.export import TABLE_WRITERS
from spacy_cner.io.notes import Columns, Note, Reject, read_notes
from spacy_cner.io.rows import Source
from spacy_cner.linking.codes import MAX_LENGTH, Code
from spacy_cner.pipeline.linker import CodeLinker
from spacy_cner.pipeline.loading import load, locate
from spacy_cner.text.view import clean_view

_BATCH = 2000
_CODE = {"code": pa.string(), "name": pa.string(), "score": pa.float64()}
_ROW = {"id": pa.string(), "row": pa.int64(), "text": pa.string()}
# JSON Lines has a line for each mention. The others have a row for each code, to be counted.
_NESTED = _ROW | dict.fromkeys(["codes", "runners_up"], pa.list_(pa.struct(_CODE)))
_FLAT = _ROW | {
    "code": pa.string(),
    "code_name": pa.string(),
    "score": pa.float64(),
    "runners_up": pa.string(),
}


class Linked(NamedTuple):
    mentions: int
    coded: int
    rejected: int
    rejects_file: Path


def _linker_in(folder: Path) -> CodeLinker:
    found = [pipe for _, pipe in load(locate(folder)).pipeline if isinstance(pipe, CodeLinker)]
    if len(found) != 1:
        raise CnerError(f"{folder} has {len(found)} linkers. Give one from `spacy cner linker`.")
    return found[0]


def _nested(codes: list[Code], others: list[Code]) -> list[dict[str, Any]]:
    return [{"codes": [c._asdict() for c in codes], "runners_up": [c._asdict() for c in others]}]


def _flat(codes: list[Code], others: list[Code]) -> list[dict[str, Any]]:
    listed = " | ".join(f"{code} {name} ({score:.2f})" for code, name, score in others) or None
    rows = [{"code": code, "code_name": name, "score": score} for code, name, score in codes]
    return [row | {"runners_up": listed} for row in rows or [{}]]


def link_column(
    folder: Path,
    source: Source,
    out: Path,
    *,
    columns: Columns,
    threshold: float | None = None,
    runners_up: int = 5,
    overwrite: bool = False,
    progress: Callable[[int], object] = lambda mentions: None,
) -> Linked:
    """Write the codes of each mention in `source` to `out`, whole or not at all."""
    if (kind := out.suffix.lower()) not in TABLE_WRITERS:
        raise CnerError(f"{out}: the output must end in one of {', '.join(TABLE_WRITERS)}.")
    fields, rows_of = (_NESTED, _nested) if kind == ".jsonl" else (_FLAT, _flat)
    kept_names = unique(columns.keep, list(fields), "note_")
    schema = pa.schema(fields | dict.fromkeys(kept_names, pa.string()))
    output = Output(out, overwrite=overwrite)
    output.check_input(source.path)
    output.check_free()
    items = (screen(item, MAX_LENGTH) for item in read_notes(source, columns))
    linker = _linker_in(folder)
    linker.threshold = linker.threshold if threshold is None else threshold
    rejects: list[Reject] = []
    mentions = coded = 0

    with ExitStack() as stack:
        draft = stack.enter_context(replacing(out, overwrite=overwrite))
        spool = draft.with_name(f"{draft.name}.arrow")  # as a writer may read the rows twice
        with spool.open("wb") as file, pa.ipc.new_stream(file, schema) as writer:
            for batch in batched(items, _BATCH, strict=False):
                rejects += [item for item in batch if isinstance(item, Reject)]
                notes = [item for item in batch if isinstance(item, Note)]
                rows = []
                rankings = linker.rank([clean_view(note.text).text for note in notes])
                for note, ranked in zip(notes, rankings, strict=True):
                    codes = linker.choose(ranked)
                    others = [code for code in ranked if code not in codes][:runners_up]
                    read = {"id": note.id, "row": note.row, "text": note.text}
                    kept = dict(zip(kept_names, note.kept, strict=True))
                    rows += [read | row | kept for row in rows_of(codes, others)]
                    mentions, coded = mentions + 1, coded + bool(codes)
                writer.write_batch(pa.RecordBatch.from_pylist(rows, schema))
                progress(len(batch))

        def batches() -> Iterator[pa.RecordBatch]:
            with spool.open("rb") as file:
                yield from pa.ipc.open_stream(file)

        TABLE_WRITERS[kind](draft, schema, batches)
        if rejects:  # It takes its name first, so that no result stands without it.
            listed = stack.enter_context(replacing(output.rejects, overwrite=overwrite))
            write_rejects(rejects, listed)
    if overwrite and not rejects:
        output.rejects.unlink(missing_ok=True)
    return Linked(mentions, coded, len(rejects), output.rejects)
