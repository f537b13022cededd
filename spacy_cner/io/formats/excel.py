"""Excel workbooks, with each cell as Excel shows it."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any, BinaryIO

from spacy_cner.errors import CnerError
from spacy_cner.io.rows import Row, Source, Table, Unusable

XLS_SIGNATURE, XLSX_SIGNATURE = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
# A sheet's name, and unless it is hidden, its rows by number.
Sheet = tuple[str, dict[int, list[str]] | None]
# A number format's pieces: quoted text, an escaped character, what shows nothing, any other.
_PIECE = re.compile(r'"([^"]*)"|[\\!](.)|[_*].|\[[^]]*]|(.)')


def read_excel(source: Source) -> Iterator[Table]:
    for number, (name, rows) in enumerate(_sheets(source), 1):
        if rows is None:
            source.notify(f"{source}: sheet {number} is hidden, and was skipped.")
        else:
            yield Table((Row(*row) for row in rows.items()), f"{name} row", name, number=number)


def _sheets(source: Source) -> Iterator[Sheet]:
    with source.open() as file:
        old = file.read(len(XLS_SIGNATURE)) == XLS_SIGNATURE  # Exports mix the extensions up.
        file.seek(0)
        try:
            yield from _xls(file) if old else _xlsx(file)
        except Exception as error:
            # The libraries raise many kinds of error on a damaged file, and may quote its cells.
            raise CnerError(
                f"{source} is damaged, has a password, or is not an Excel workbook "
                f"({type(error).__name__}). Open it in Excel and save it as .xlsx or CSV."
            ) from None


def _xlsx(file: BinaryIO) -> Iterator[Sheet]:
    import openpyxl
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        """The public readers either hide merged cells, or take a formula for an empty cell."""

        def parse_cell(self, element: Any) -> tuple[int, str]:
            cell = super().parse_cell(element)
            value, kind = cell["value"], cell["data_type"]
            if value is None:
                unsaved = kind != "str" and element.find(FORMULA_TAG) is not None
                return cell["column"], Unusable("#FORMULA") if unsaved else ""
            if isinstance(value, str):
                # Excel stores a carriage return as _x000D_, and openpyxl leaves that in the text.
                return cell["column"], Unusable(value) if kind == "e" else unescape(value)
            return cell["column"], _shown(value, ReadOnlyCell(sheet, **cell).number_format)

    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        dates = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                yield sheet.title, None
                continue
            with sheet._get_source() as xml:
                parser = Parser(xml, sheet._shared_strings, True, book.epoch, **dates)
                rows = {number: _in_columns(dict(cells)) for number, cells in parser.parse()}
            merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
            _fill_down(rows, ((area.min_row, area.max_row, area.min_col - 1) for area in merged))
            yield sheet.title, rows


def _in_columns(cells: dict[int, str]) -> list[str]:
    last = max((column for column, cell in cells.items() if cell), default=0)
    return [cells.get(column, "") for column in range(1, last + 1)]


def _xls(file: BinaryIO) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=file.read(), formatting_info=True, logfile=io.StringIO()
    )

    def shown(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_TEXT:
            return cell.value
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return Unusable(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _shown(xlrd.xldate_as_datetime(cell.value, book.datemode), None)
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(cell.value, style and style.format_str)

    for sheet in book.sheets():
        rows = {number: list(map(shown, row)) for number, row in enumerate(sheet.get_rows(), 1)}
        _fill_down(rows, ((top + 1, bottom, left) for top, bottom, left, _ in sheet.merged_cells))
        yield sheet.name, None if sheet.visibility else rows


def _fill_down(rows: dict[int, list[str]], merged: Iterable[tuple[int, int, int]]) -> None:
    """Repeat each merged cell (top row, bottom row, column) in its rows that hold anything else."""
    last = max(rows, default=0)
    for top, bottom, column in merged:
        if column < len(rows.get(top, ())):
            for cells in filter(any, (rows.get(n, []) for n in range(top, min(bottom, last) + 1))):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = rows[top][column]


def _shown(value: object, number_format: str | None) -> str:
    """A cell as Excel shows it: 12 in the format "MZ"0000 is the record number MZ0012."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(Decimal(repr(value)))  # int(value) would add digits that were never typed.
    if type(value) is not int or value < 0 or not (template := _template(number_format or "")):
        return str(value)
    pattern, places, zeros = template
    digits = str(value).zfill(zeros)
    # The first place takes the digits that the others have no room for.
    split = max(len(digits) - places + 1, 1)
    return pattern.format(*[""] * (places - len(digits)), digits[:split], *digits[split:])


@lru_cache(maxsize=256)
def _template(number_format: str) -> tuple[str, int, int] | None:
    """A format of digits and text as a pattern, its places, and how many of those show zeros.

    None for the formats of amounts, whose plain number is the better id.
    """
    pattern, places = "", ""
    for quoted, escaped, plain in _PIECE.findall(number_format.partition(";")[0]):
        if plain and plain in ".,%/@?":
            return None
        if plain and plain in "0#":
            pattern, places = pattern + "{}", places + plain
        else:
            pattern += (quoted + escaped + plain).replace("{", "{{").replace("}", "}}")
    return (pattern.strip(), len(places), len(places.lstrip("#"))) if places else None
