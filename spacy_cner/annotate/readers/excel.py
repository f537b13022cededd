"""Excel workbooks: every sheet that has the columns."""

import io
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any, BinaryIO

from spacy_cner.annotate.notes import Item
from spacy_cner.annotate.readers.rows import Row, filled, find_header, likely_header, notes_below
from spacy_cner.annotate.readers.source import HEAD, Source
from spacy_cner.errors import CnerError

Sheet = tuple[str, Iterator[list[str]]]
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_excel(source: Source) -> Iterator[Item]:
    left_out: dict[str, list[Row]] = {}
    found = False
    for name, rows in _sheets(source):
        head = list(islice(rows, HEAD))
        index = find_header(head, source)
        if index is not None:
            found = True
            yield from notes_below(head[index], chain(head[index + 1 :], rows), source)
        elif any(map(filled, head)):
            left_out[name] = head
    if left_out and not found:
        raise source.missing(likely_header(max(left_out.values(), key=len)))
    for name in left_out:
        source.notify(f"{source}: the sheet {name!r} was left out, as it lacks the columns.")


def _sheets(source: Source) -> Iterator[tuple[str, Iterator[Row]]]:
    def guarded(items: Iterator[Any]) -> Iterator[Any]:
        # The libraries raise many kinds of error on a damaged file, and may quote its cells.
        try:
            yield from items
        except Exception as error:
            raise CnerError(
                f"{source} is damaged, has a password, or is not an Excel workbook "
                f"({type(error).__name__}). Open it in Excel and save it as .xlsx or CSV."
            ) from None

    with source.open() as file:
        old = file.read(len(_XLS_SIGNATURE)) == _XLS_SIGNATURE  # Exports mix the extensions up.
        file.seek(0)
        for name, rows in guarded(_xls(file) if old else _xlsx(file)):
            numbered = enumerate(guarded(rows), 1)
            yield name, (Row(f"{name} row {number}", cells) for number, cells in numbered)


def _xlsx(file: BinaryIO) -> Iterator[Sheet]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def typed(cell: Any) -> str:
        # Excel stores a carriage return as _x000D_, and openpyxl leaves that in the text.
        value = cell.value
        return unescape(value) if isinstance(value, str) else _shown(value, cell.number_format)

    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Exporters often declare a size that would cut rows off.
            yield sheet.title, ([typed(cell) for cell in row] for row in sheet.iter_rows())


def _xls(file: BinaryIO) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=file.read(), formatting_info=True, logfile=io.StringIO()
    )

    def typed(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _shown(xlrd.xldate_as_datetime(cell.value, book.datemode), None)
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(cell.value, style and style.format_str)

    for sheet in book.sheets():
        yield sheet.name, ([typed(cell) for cell in row] for row in sheet.get_rows())


def _shown(value: object, number_format: str | None) -> str:
    """A cell as Excel shows it: 123 in the format 000000 is the record number 000123."""
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(Decimal(repr(value)))  # int(value) would add digits that were never typed.
    if isinstance(value, int) and (zeros := re.match(r"0+(?=$|[_;])", number_format or "")):
        return str(value).zfill(len(zeros[0]))
    return str(value)
