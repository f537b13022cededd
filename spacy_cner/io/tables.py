"""The one table reader: rows of cells from any format, as people really save it."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import is_damaged
from spacy_cner.io.formats.delimited import read_delimited
from spacy_cner.io.formats.excel import XLS_SIGNATURE, XLSX_SIGNATURE, read_excel
from spacy_cner.io.formats.markup import read_markup
from spacy_cner.io.formats.objects import read_json
from spacy_cner.io.paths import exists
from spacy_cner.io.rows import HEAD, Row, Source, Table

EXTENSIONS = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    ".csv": "csv",
    ".tsv": "tsv",
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".html", ".htm"], "excel"),
    ".parquet": "parquet",
}


def read_tables(
    source: Source,
    is_header: Callable[[list[str]], object] | None = None,
    is_wanted: Callable[[str], object] | None = None,
) -> Iterator[Table]:
    """Stream the tables of a file: each visible sheet of a workbook, or else just one.

    A file of no known extension is delimited text. `is_header` lets the header settle the
    separator, and `is_wanted` names the columns that are worth reading from Parquet.
    """
    path = source.path
    kind = source.format or EXTENSIONS.get(path.suffix.lower() if path else "")
    if path is None and kind in ("excel", "parquet"):
        raise CnerError("Excel and Parquet cannot be read from standard input. Give the file.")
    if path and not exists(path):
        raise CnerError(f"{source}: no such file.")
    if kind == "parquet":
        from spacy_cner.io.formats.parquet import read_parquet  # Importing Arrow takes a while.

        yield Table(read_parquet(source, is_wanted))
    elif kind == "jsonl":
        yield read_json(source)
    elif kind != "excel":
        yield read_delimited(source.lines(), {"csv": ",", "tsv": "\t"}.get(kind or ""), is_header)
    elif _is_workbook(source):
        yield from read_excel(source)
    else:  # Many systems export HTML or delimited text under a name that Excel will open.
        lines = source.lines()
        head = list(islice(lines, HEAD))
        if "".join(head).lstrip().startswith("<"):
            yield from read_markup(chain(head, lines))
        else:
            yield read_delimited(chain(head, lines), "\t", is_header)


def _is_workbook(source: Source) -> bool:
    with source.open() as file:
        return file.read(4) in (XLS_SIGNATURE, XLSX_SIGNATURE)


def load_tables(
    path: Path, encoding: str | None = None, notify: Callable[[str], object] = lambda message: None
) -> list[Table]:
    """A small file's tables, with or without a header, each with a list of its filled rows.

    The names of JSON and Parquet come as a first row, number 0, like any other header. A row that
    cannot be read is an error. Rows may differ in length, and cells keep their white space.
    """
    source, tables = Source(path, None, encoding, notify), []
    for table in read_tables(source):
        rows = [row for row in table.rows if row.fault or row.filled]
        for row in rows:
            if row.fault or any(map(is_damaged, row.cells)):
                cause = row.fault or "holds bytes that are not valid in its encoding"
                raise CnerError(f"{source}, {table.place(row)}: {cause}.")
        if rows and rows[0].names is not None:
            rows = _under_a_header(rows)
        elif rows and rows[0].cells[0].startswith("sep="):  # A hint to Excel.
            del rows[0]
        if rows:
            tables.append(table._replace(rows=rows))
    return tables


def _under_a_header(rows: list[Row]) -> list[Row]:
    header = list(dict.fromkeys(name for row in rows for name in row.names or ()))
    records = ((row.number, dict(zip(row.names or (), row.cells, strict=True))) for row in rows)
    return [Row(0, header), *(Row(n, [cells.get(c, "") for c in header]) for n, cells in records)]
