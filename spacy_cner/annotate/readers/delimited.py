"""CSV and TSV."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

from spacy_cner.annotate.notes import Item
from spacy_cner.annotate.readers.lines import LONGEST_RECORD, decoded_lines
from spacy_cner.annotate.readers.rows import Row, filled, find_header, likely_header, notes_below
from spacy_cner.annotate.readers.source import HEAD, Source


def read_delimited(source: Source, usual: str) -> Iterator[Item]:
    """`usual` is the separator that the extension promises. The header shows the real one."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    lines = decoded_lines(source)
    head = list(islice(lines, HEAD))
    if not any(map(str.strip, head)):
        return
    separator, index, header = _layout(head, usual, source)
    spaced = len(header.cells) > 1 and all(cell[:1] == " " for cell in header.cells[1:])
    rows = islice(_rows(chain(head, lines), separator, spaced), index, None)
    header = next(rows)
    yield from notes_below(header, _aligned(rows, header), source)


def _layout(head: list[str], usual: str, source: Source) -> tuple[str, int, Row]:
    """The separator, and the header with its index."""
    tables = {mark: list(_rows(head, mark)) for mark in dict.fromkeys(usual + ",\t;|")}
    for mark, rows in tables.items():
        if (index := find_header(rows, source)) is not None:
            return mark, index, rows[index]
    likely = max(tables.values(), key=lambda rows: sum(filled(row) > 1 for row in rows))
    raise source.missing(likely_header(likely))


def _rows(lines: Iterable[str], separator: str, spaced: bool = False) -> Iterator[Row]:
    """Parse strictly. A stray quote costs its own line, not the rows that it would swallow."""
    rest = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(rest, None)) is not None:
            taken.append(line)
            yield line

    reader = None
    for number in count(1):
        reader = reader or csv.reader(
            feed(), delimiter=separator, skipinitialspace=spaced, strict=True
        )
        taken.clear()
        try:
            yield Row(f"row {number}", next(reader))
        except StopIteration:
            return
        except csv.Error:
            reader = None
            again.extendleft(reversed(taken[1:]))
            # Databases write TSV with no quoting at all, so there a quote is just a character.
            fault = None if separator == "\t" else "a quotation mark is unclosed or not doubled"
            cells = taken[0].rstrip("\r\n").split(separator)
            yield Row(
                f"row {number}", [cell.strip('"') for cell in cells] if fault else cells, fault
            )


def _aligned(rows: Iterable[Row], header: Row) -> Iterator[Row]:
    """Mark the rows whose cells do not line up with the header: their text may be cut short."""
    named = max(index + 1 for index, cell in enumerate(header.cells) if cell.strip())
    width = len(header.cells)
    for number, row in enumerate(row for row in rows if filled(row) or row.fault):
        if number == 0 and not any(row.cells[width:]):
            width = max(width, len(row.cells))  # Some exports end every row with a separator.
        fits = named <= len(row.cells) <= width and not any(row.cells[len(header.cells) :])
        fault = f"{len(row.cells)} cells under a header of {named}; is the text quoted?"
        yield row if fits or row.fault else row._replace(fault=fault)
