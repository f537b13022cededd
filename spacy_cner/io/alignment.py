"""Finding the rows of delimited text that careless quoting has split or run together.

Such rows parse without an error, and would put half a note, or another patient's, under an id.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from spacy_cner.io.decoding import split_lines
from spacy_cner.io.rows import Row

_NUMBERS = re.compile(r"[\da-fA-F]+")
_FOOTER = re.compile(
    r"```|\W*([合总共]计|制表|导出|打印|总?共?\s*\d+\s*[条行例]|totals?\b|\d+ rows?\b)", re.I
)


def aligned(
    rows: Iterable[Row], header: Row, separator: str, key: int | None, texts: set[int]
) -> Iterator[Row]:
    """The filled rows, those that cannot be trusted with a fault, and with no cell but a sure id.

    `key` is the column of ids, and `texts` the other columns that are read.
    """
    named = max(index + 1 for index, cell in enumerate(header.cells) if cell.strip())
    width = len(header.cells)
    known: str | None = None  # The id of the last good row.
    held: Row | None = None  # A row waits until the next shows that it was whole.
    cause = None  # The held row's own fault.
    unfinished = quotes = False
    filled = (
        r for r in rows if r.fault or (any(map(str.strip, r.cells)) and r.cells != header.cells)
    )
    for row, following in pairwise(chain(filled, [None])):
        assert row is not None
        cells, fault = row.cells, row.fault
        if known is None and not any(cells[width:]):
            width = max(width, len(cells))  # Some exports end every row with a separator.
        name = cells[key].strip() if key is not None and key < len(cells) else ""
        if not fault and not (named <= len(cells) <= width and not any(cells[len(header.cells) :])):
            fault = f"{len(cells)} cells under a header of {named}; is the text quoted?"
        if not fault:
            # A line of a note may have as many cells as a row, unless the file quotes its notes.
            is_piece = not quotes and _is_prose(name) and (known or "")[-1:].isdecimal()
        elif key is None or len(cells) == 1:
            is_piece = len(cells) < named
        else:
            is_piece = not (_alike(name, known) if known else _is_code(name))
        is_footer = following is None and _FOOTER.match(cells[0])
        if is_piece and held and (held.fault or named - 1 in texts) and not is_footer:
            cut = f"{cause or 'the text has a line break and no quotes'}, and goes on"
            held = _faulty(held, key, f"{cut} to row {row.number}")
            continue
        if fault:
            row, known = _faulty(row, None if is_piece else key, fault), known if is_piece else name
        elif unfinished:
            row = _faulty(row, key, "the text begins in the row before, and has no quotes")
        elif len(lines := _lines(cells, separator)) > 1 and _are_rows(lines, key, named):
            joined = f"rows {row.number} to {row.number + len(lines) - 1}"
            row = _faulty(row, key, f"two stray quotation marks seem to join {joined} into one")
        else:
            known, quotes = name or known or "", quotes or lines != [cells]
        unfinished = 0 in texts and len(cells) == 1 < named
        if held:
            yield held
        held, cause = row, row.fault and row.fault.partition(";")[0]
    if held:
        yield held


def _faulty(row: Row, key: int | None, fault: str) -> Row:
    return Row(row.number, [cell * (index == key) for index, cell in enumerate(row.cells)], fault)


def _is_code(cell: str, shortest: int = 1) -> bool:
    return len(cell) >= shortest and cell.isascii() and cell.isalnum() and not cell.isalpha()


def _is_prose(cell: str) -> bool:
    return not cell.isascii() and not cell[-1].isdecimal()


def _alike(one: str, other: str) -> bool:
    """Whether two cells are ids of one kind, as ZY01 and ZY12 are."""
    same = _NUMBERS.sub("0", one) == _NUMBERS.sub("0", other)
    same = same or (len(one) == len(other) and _is_code(one, 4) and _is_code(other, 4))
    return same and abs(len(one) - len(other)) <= 1 and any(map(str.isdecimal, one))


def _lines(cells: list[str], separator: str) -> list[list[str]]:
    """The filled lines of a row, each split as if it had no quotes."""
    text = separator.join(cells)
    if "\n" not in text and "\r" not in text and text.count(separator) < len(cells):
        return [cells]
    return [line.split(separator) for line in split_lines(text) if line.strip()]


def _are_rows(lines: list[list[str]], key: int | None, width: int) -> bool:
    """Whether the first and the last line have enough cells, and ids of one kind."""
    if min(len(lines[0]), len(lines[-1])) < width:
        return False
    for index in range(width) if key is None else [key]:
        one, other = lines[0][index].strip(), lines[-1][index].strip()
        # A list inside a note is numbered too, so short numbers must count on from the row's.
        if len(one) < 4 and one.isdecimal():
            if other.lstrip("0") == str(int(one) + len(lines) - 1):
                return True
        elif _alike(one, other):
            return True
    return False
