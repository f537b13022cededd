"""Tables in HTML or in Excel 2003's XML, which hospital systems save under the name .xls."""

from collections.abc import Iterable, Iterator
from html.parser import HTMLParser

from spacy_cner.io.rows import Row, Table

_WIDEST = 16_384  # Excel's last column.


def read_markup(lines: Iterable[str]) -> Iterator[Table]:
    parser = _Parser()
    parser.feed("".join(lines))
    parser.close()
    parser.end_cell()
    for number, rows in enumerate(parser.tables, 1):
        name = f"table {number}"
        unit = f"{name} row" if len(parser.tables) > 1 else "row"
        yield Table((Row(*row) for row in enumerate(rows, 1)), unit, name, number=number)


def _number(attributes: dict[str, str | None], name: str, default: int) -> int:
    value = (attributes.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 8 else default


class _Parser(HTMLParser):
    """End tags may be missing, as HTML allows. A table inside a cell is part of that cell."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[str]]] = []
        self.depth = 0
        self.cell: list[str] | None = None
        self.spans = (1, 1)
        self.from_above: dict[int, tuple[int, str]] = {}  # By column: its last row, and its text.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag, attributes = tag.removeprefix("ss:"), dict(attrs)
        if tag == "table":
            self.depth += 1
            if self.depth == 1:
                self.tables.append([])
                self.from_above = {}
        elif self.depth == 1 and tag in ("tr", "row"):
            self.end_cell()
            self.tables[-1].append([])
        elif self.depth == 1 and tag in ("td", "th", "cell") and self.tables[-1]:
            self.end_cell()
            self._pad(min(_number(attributes, "ss:index", 0) - 1, _WIDEST))
            self.cell = []
            self.spans = (
                _number(attributes, "rowspan", _number(attributes, "ss:mergedown", 0) + 1),
                _number(attributes, "colspan", _number(attributes, "ss:mergeacross", 0) + 1),
            )
        elif self.cell is not None and tag in ("br", "p", "div", "li", "tr", "td"):
            self.cell.append("\t" if tag == "td" else "\n")

    def handle_endtag(self, tag: str) -> None:
        tag = tag.removeprefix("ss:")
        if self.depth == 1 and tag in ("td", "th", "cell", "tr", "row", "table"):
            self.end_cell()
        if tag == "table":
            self.depth = max(self.depth - 1, 0)

    def handle_data(self, data: str) -> None:
        if self.cell is not None and self.cdata_elem not in ("style", "script"):
            self.cell.append(data)

    def end_cell(self) -> None:
        if self.cell is None:
            return
        rows, text = self.tables[-1], "".join(self.cell).strip(" \t\r\n\xa0")
        (down, across), column = self.spans, len(rows[-1])
        rows[-1].append(text)
        for index in range(column, min(column + across, _WIDEST)):
            self.from_above[index] = len(rows) + down - 1, text if index == column else ""
        self.cell = None
        self._pad(0)

    def _pad(self, column: int) -> None:
        """Move to a column, and on past those that a merged cell covers."""
        rows = self.tables[-1]
        while True:
            last, text = self.from_above.get(len(rows[-1]), (0, ""))
            if last < len(rows) and len(rows[-1]) >= column:
                return
            rows[-1].append(text if last >= len(rows) else "")
