"""Notes from a table of any format, from plain text, or from a folder of either."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from spacy_cner.errors import CnerError
from spacy_cner.io.alignment import aligned
from spacy_cner.io.columns import find_column, fold_name, missing_column
from spacy_cner.io.decoding import LONGEST_RECORD, check_encoding, decode, is_damaged
from spacy_cner.io.paths import exists, is_dir, readable, walk
from spacy_cner.io.rows import HEAD, Nested, Row, Source, Table, Unusable
from spacy_cner.io.tables import EXTENSIONS as TABLE_EXTENSIONS
from spacy_cner.io.tables import read_tables

EXTENSIONS = {".txt": "text", **TABLE_EXTENSIONS}
FORMATS = ("lines", *dict.fromkeys(EXTENSIONS.values()))
_ADVICE = f" The header must be in the first {HEAD} rows; see --id and --text."


class Note(NamedTuple):
    """`place` says where the note is, such as "row 7", and `kept` holds `Columns.keep`.

    `row` is the number in the place, and counts on through later sheets and files.
    """

    id: str
    place: str
    text: str
    row: int = 0
    patient: str | None = None
    kept: tuple[str, ...] = ()


class Reject(NamedTuple):
    """A note that has no result. The cause never quotes its text."""

    id: str
    place: str
    cause: str


Item = Note | Reject
Indices = list[int | None]  # Of the text, the id, the patient and the kept columns.


@dataclass(frozen=True)
class Columns:
    """The columns to read. A name must be there; of a tuple of names, the first that is there."""

    text: str | tuple[str, ...] = ("text",)
    id: str | tuple[str, ...] = ("id",)
    patient: str | tuple[str, ...] = ()
    keep: tuple[str, ...] = ()

    @cached_property
    def _all(self) -> list[str | tuple[str, ...]]:
        return [self.text, self.id, self.patient, *self.keep]

    @cached_property
    def _folded(self) -> set[str]:
        return {fold_name(readable(name)) for names in self._all for name in _each(names)}

    @cached_property
    def _longest(self) -> int:
        """With room for padding. It spares the folding of notes in the search for a header."""
        return max(map(len, self._folded)) + 60

    def includes(self, name: str) -> bool:
        return len(name) <= self._longest and fold_name(name) in self._folded

    def find(self, names: Sequence[str], where: str) -> Indices:
        found = ((find_column(names, name, where) for name in _each(c)) for c in self._all)
        return [next((index for index in each if index is not None), None) for each in found]

    def missing(self, indices: Indices) -> str | None:
        """The first column that must be there and is not."""
        wanted = [_each(self.text)[0], *self._all[1:]]
        pairs = zip(wanted, indices, strict=True)
        return next((name for name, i in pairs if i is None and isinstance(name, str)), None)


def _each(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def read_notes(source: Source, columns: Columns = Columns()) -> Iterator[Item]:
    """Notes and rejects in the order of the input, which must hold at least one."""
    path = source.path
    if path and not exists(path):
        raise CnerError(f"{source} does not exist.")
    if source.encoding:
        check_encoding(source.encoding)
    files = list(walk(path)) if path and is_dir(path) else None
    if source.format:
        kind = source.format.lower()
    elif files is not None:
        counts = Counter(_format_of(name) for name, _ in files)
        kind = "parquet" if counts["parquet"] > counts["text"] else "text"
    else:
        kind = _format_of(path.name) if path else "text"
    if kind not in FORMATS:
        raise CnerError(f"{source}: unknown format. Pass --format, one of {', '.join(FORMATS)}.")
    if kind in ("text", "lines") and any(isinstance(names, str) for names in columns._all):
        raise CnerError(f"{source} is read as plain text, which has no columns. See --format.")
    reader = _Reader(columns)
    source = replace(source, format=kind)
    items = reader.file(source, "") if files is None else reader.folder(source, files)
    return _at_least_one(map(undamaged, items), source)


def _format_of(name: str) -> str:
    return EXTENSIONS.get(name[name.rfind(".") :].lower(), "")


def _at_least_one(items: Iterator[Item], source: Source) -> Iterator[Item]:
    # An empty export is a failed one, and an empty result would hide that.
    first = next(items, None)
    if first is None:
        raise CnerError(f"{source} holds no notes.")
    yield first
    yield from items


def undamaged(item: Item) -> Item:
    """Bytes that were not valid spoil their own note, and do not end its file."""
    if isinstance(item, Note):
        if not is_damaged("".join([item.text, item.id, item.patient or "", *item.kept])):
            return item
        item = Reject(item.id, item.place, "holds bytes that are not valid in its encoding")
    return Reject(*(part.encode("utf-8", "backslashreplace").decode() for part in item))


class _Reader:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.rows = 0  # In the sheets and files that are done.
        self.told_of_ids = False

    def folder(self, source: Source, files: list[tuple[str, Path | OSError]]) -> Iterator[Item]:
        """Every file of the format. The place of a note begins with its path in the folder."""
        kind = "text" if source.format == "lines" else source.format
        if kind == "parquet":
            if any(name.startswith("_delta_log/") for name, _ in files):
                raise CnerError(f"{source} is a Delta table, whose files hold old rows. Use Spark.")
            files = [file for file in files if "/_" not in f"/{file[0]}"]  # As Spark skips them.
        left_out = 0
        for name, path in files:
            try:
                if isinstance(path, OSError):
                    raise path
                if _format_of(name) == kind:
                    yield from self.file(
                        Source(path, source.format, source.encoding, source.notify), name
                    )
                else:
                    left_out += 1
            except OSError as error:
                yield Reject(name, name, f"cannot be read: {error.strerror}")
            except CnerError as error:
                if kind != "text":
                    raise
                yield Reject(name, name, f"cannot be read: {error}")
        if left_out:
            source.notify(f"{source}: left out {left_out:,} files or links that are not {kind}.")

    def file(self, source: Source, name: str) -> Iterator[Item]:
        """`name` is the file's path in its folder, or empty for a file that was given alone."""
        prefix = name and f"{name} "
        if source.format == "text":
            yield from self._whole(source, name)
        elif source.format == "lines":
            row = self.rows
            for number, line in enumerate(source.lines(), 1):
                self.rows = row + number
                if line.strip():
                    place = f"{prefix}line {number}"
                    yield Note(place, place, line.rstrip("\r\n"), self.rows)
        else:
            yield from self._tables(source, prefix)

    def _whole(self, source: Source, name: str) -> Iterator[Item]:
        alone, name = not name, name or (readable(source.path.name) if source.path else "stdin")
        self.rows += 1
        with source.open() as file:
            data = file.read(LONGEST_RECORD + 1)
        try:
            if len(data) > LONGEST_RECORD:
                raise CnerError(f"larger than {LONGEST_RECORD:,} bytes")
            text = decode(data, source.encoding, "the file")
        except CnerError as error:
            yield Reject(name, name, str(error))
            text = None
        if alone and (text is None or "\n" in text.strip()):
            source.notify(f"{source} is read as one note. For a note a line, pass --format lines.")
        if text or (text == "" and not alone):
            yield Note(name, name, text, self.rows)

    def _tables(self, source: Source, prefix: str) -> Iterator[Item]:
        columns, where = self.columns, str(source)

        @lru_cache(maxsize=64)
        def find(names: tuple[str, ...]) -> Indices:
            return columns.find(names, where)

        def is_header(cells: Sequence[str]) -> bool:
            return any(map(columns.includes, cells)) and not columns.missing(find(tuple(cells)))

        left_out: list[tuple[Table, list[Row]]] = []
        first = text = 0  # The first sheet with the columns, and its column of texts.
        for table in read_tables(source, is_header, columns.includes):
            table, rows = table._replace(unit=prefix + table.unit), iter(table.rows)
            head = list(islice(rows, HEAD))
            headers = [row for row in head if is_header(row.names or row.cells)]
            if not headers:
                if any(row.filled or row.names for row in head):
                    left_out.append((table, head))
                continue
            # A title may be the same word as the column below it.
            header = max(
                headers, key=lambda r: (find(r.names or (*r.cells,))[1] is not None, r.filled > 1)
            )
            indices = find(header.names or tuple(header.cells))
            if not first:
                first, text = table.number, indices[0] or 0
            if indices[1] is None and not self.told_of_ids:
                self.told_of_ids = True
                source.notify(
                    f"{source} has no id column, so each id is the note's place; see --id."
                )
            if header.names:
                records = ((row, find(row.names or ())) for row in chain(head, rows))
            else:
                below = _below(header, chain(head[head.index(header) + 1 :], rows), table, indices)
                records = ((row, indices) for row in below)
            done = self.rows
            for row, found in records:
                self.rows = done + row.number
                yield _item(row, found, table.place(row), self.rows)
        if left_out and not first:
            raise self._missing(left_out, where)
        for table, head in left_out:
            # A cover sheet comes first, and has no row with a cell where the table has its text.
            rows = (row for row in head if row.filled > 1)
            if table.number > first or any(any(row.cells[text : text + 1]) for row in rows):
                place = f"{prefix}sheet {table.number}"
                yield Reject(place, place, "has no header with the columns; add one, or hide it")
            else:
                source.notify(
                    f"{source}: sheet {table.number} lacks the columns, and was left out."
                )

    def _missing(self, heads: list[tuple[Table, list[Row]]], where: str) -> CnerError:
        head = [row for _, rows in heads for row in rows]
        found = (self.columns.find(row.names or row.cells, where) for row in head)
        closest = min(found, key=lambda indices: indices.count(None))
        # Cells may be a patient's, and so may the keys of a JSON document or of a single line.
        names = Counter(name for row in head for name in row.names or ())
        shared = [name for name, count in names.items() if count > 1]
        shared = [] if heads[0][0].unit.endswith("record") else shared
        return missing_column(where, self.columns.missing(closest) or "", shared, _ADVICE)


def _below(header: Row, rows: Iterable[Row], table: Table, indices: Indices) -> Iterator[Row]:
    key = indices[1]
    used = [index for index in indices if index is not None]
    read = itemgetter(*used)
    names = read(header.cells)
    if table.separator:
        rows = aligned(rows, header, table.separator, key, {*used} - {key})
    for row in rows:
        cells = row.cells
        cells += [""] * (len(header.cells) - len(cells))
        # Paged reports repeat their header, and a header may be merged over two rows.
        if row.fault or (read(cells) != names and any(map(str.strip, cells))):
            yield row


def _item(row: Row, indices: Indices, place: str, number: int) -> Item:
    text, name, patient, *kept = ["" if index is None else row.cells[index] for index in indices]
    unusable = Unusable in (type(text), type(name), type(patient))
    name = str(name) if name.strip() and type(name) is not Unusable else place
    if row.fault:
        return Reject(name, place, row.fault)
    if indices[0] is None or type(text) is Nested:
        return Reject(name, place, "the text is missing or is not a string")
    if unusable:
        return Reject(name, place, "a cell holds an error, or a formula with no saved value")
    return Note(name, place, text, number, patient.strip() or None, tuple(map(str, kept)))
