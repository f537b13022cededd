"""CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice

from spacy_cner.io.decoding import LONGEST_RECORD
from spacy_cner.io.rows import HEAD, Row, Table

SEPARATORS = ",\t;|，"
_STRAY_QUOTE = "a quotation mark is unclosed or not doubled"


def read_delimited(
    lines: Iterator[str], usual: str | None, is_header: Callable[[list[str]], object] | None
) -> Table:
    """`usual` is the separator that the file's name promises. Its rows show the real one."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    head = list(islice(lines, HEAD))
    separator = _separator(head, usual, is_header)
    # People who type a table put a space after each comma, also before a quotation mark.
    first = next((row.cells for row in _rows(head, separator) if row.filled > 1), [])
    spaced = len(first) > 1 and all(cell[:1] == " " for cell in first[1:])
    return Table(_rows(chain(head, lines), separator, spaced), separator=separator)


def _separator(
    head: list[str], usual: str | None, is_header: Callable[[list[str]], object] | None
) -> str:
    """The one that shows the header, or else that parts the most rows into equally many cells."""
    if head and (declared := re.fullmatch(r"sep=(.)\s*", head[0])):
        return declared[1]
    marks = dict.fromkeys((usual or "\t") + SEPARATORS)
    tables, alone = {}, None
    for mark in marks:
        tables[mark] = [row for row in _rows(head, mark) if any(map(str.strip, row.cells))]
        for row in tables[mark]:
            if is_header and is_header(row.cells):
                if row.filled > 1:
                    return mark
                alone = alone or mark  # A table of one column, or a title that names a column.
    if alone:
        return alone

    def parted(mark: str) -> int:
        widths = Counter(len(row.cells) for row in tables[mark] if len(row.cells) > 1)
        # Names hold commas too, so an unpromised mark parts cells only if most lines have it.
        if mark not in (usual, "\t") and 2 * widths.total() <= len(tables[mark]):
            return 0
        return widths.total() if mark == "\t" else max(widths.values(), default=0)

    return max(marks, key=parted)


def _rows(lines: Iterable[str], separator: str, spaced: bool = False) -> Iterator[Row]:
    """Parse strictly. A stray quote costs its own line, not the rows that it would swallow."""
    rest = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        while (line := again.popleft() if again else next(rest, None)) is not None:
            size = size + len(line) if taken else 0
            taken.append(line)
            yield line
            # A quote left open among lines that have failed once would fail at the same place,
            # and to follow it there each time would take quadratic time.
            if taken and (again or size > LONGEST_RECORD):
                return

    reader = None
    for number in count(1):
        reader = reader or csv.reader(
            feed(), delimiter=separator, skipinitialspace=spaced, strict=True
        )
        taken.clear()
        try:
            yield Row(number, next(reader))
        except StopIteration:
            return
        except csv.Error:
            reader = None
            again.extend(taken[1:])
            cells = taken[0].rstrip("\r\n").split(separator)
            if separator == "\t":  # Databases write TSV unquoted, where a quote is a character.
                yield Row(number, cells)
            else:
                yield Row(number, [cell.strip('"') for cell in cells], _STRAY_QUOTE)
