"""Rows of cells to notes, below whatever title stands above the header."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spacy_cner.annotate.notes import Item, Note, Reject
from spacy_cner.annotate.readers.source import Source


class Row(NamedTuple):
    """`fault` says why the cells cannot be trusted, if they cannot."""

    place: str
    cells: list[str]
    fault: str | None = None


def filled(row: Row) -> int:
    return sum(1 for cell in row.cells if cell.strip())


def find_header(head: Sequence[Row], source: Source) -> int | None:
    """The first row that names the text column, or better, the id column too."""
    found = None
    for index, row in enumerate(head):
        columns = source.find(row.cells)
        if columns and columns.id is not None:
            return index
        # A title may be the same word as the column below it.
        if columns and (found is None or filled(head[found]) == 1 < filled(row)):
            found = index
    return found


def likely_header(head: Sequence[Row]) -> list[str]:
    """For an error message: the first row that is as full as most of the table's rows."""
    counts = sorted(count for count in map(filled, head) if count)
    usual = counts[len(counts) // 2] if counts else 0
    return next((row.cells for row in head if filled(row) >= usual), [])


def notes_below(header: Row, rows: Iterable[Row], source: Source) -> Iterator[Item]:
    columns = source.require(header.cells)

    def cell(row: Row, index: int | None) -> str:
        return row.cells[index] if index is not None and index < len(row.cells) else ""

    for row in rows:
        # Paged reports repeat their header.
        if row.cells == header.cells or not (row.fault or any(map(str.strip, row.cells))):
            continue
        name = cell(row, columns.id)
        name = name if name.strip() else row.place
        if row.fault:
            yield Reject(name, row.place, row.fault)
        else:
            yield Note(name, row.place, cell(row, columns.text))
