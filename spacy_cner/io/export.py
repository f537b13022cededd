"""Writing tables as CSV, Excel, Parquet or JSON Lines. Text stays text in each."""

import codecs
import errno
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spacy_cner.errors import CnerError

# Yields a table's batches, in order, each time that it is called.
Batches = Callable[[], Iterable[pa.RecordBatch]]

SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 units.
_ROW_GROUP = 65_536
_FORMULA = r"^([\t\r\n]|[\s\pZ]*[=+\-@＝＋－＠])"
# Valid in JSON, but many readers would end the line there.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}
as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def json_lines(records: Iterable[Any]) -> bytes:
    lines = "".join([as_json(record) + "\n" for record in records])
    for character, escaped in _LINE_BREAKS.items():
        lines = lines.replace(character, escaped)
    return lines.encode()


def _flat(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Lists as JSON, for the formats whose cells hold one value. An empty list is no value."""
    columns = batch.columns
    for index, column in enumerate(columns):
        if pa.types.is_list(column.type) and len(column.flatten()) == 0:
            columns[index] = pa.nulls(len(column), pa.string())
        elif pa.types.is_nested(column.type):
            cells = [as_json(value) if value else None for value in column.to_pylist()]
            columns[index] = pa.array(cells, pa.string())
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def csv_rows(batch: pa.RecordBatch) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    from pyarrow import csv

    columns = _flat(batch).columns
    texts = [i for i, c in enumerate(columns) if c.type == pa.string() and c.null_count < len(c)]
    # All in one call, as each call compiles the pattern.
    cells = pa.chunked_array([columns[index] for index in texts], pa.string()).combine_chunks()
    cells = pc.replace_substring_regex(cells, _FORMULA, r"'\1")
    for number, index in enumerate(texts):
        columns[index] = cells.slice(number * len(batch), len(batch))
    # Text is always quoted, or an Excel that splits on semicolons could start a cell inside it.
    options = csv.WriteOptions(include_header=False, eol="\r\n")
    csv.write_csv(
        pa.record_batch(columns, batch.schema.names), file := pa.BufferOutputStream(), options
    )
    return file.getvalue().to_pybytes()


def csv_header(names: list[str]) -> bytes:
    """With a byte-order mark, without which Excel reads the file in the system's code page."""
    if all(map(str.isidentifier, names)):
        return codecs.BOM_UTF8 + ",".join(names).encode() + b"\r\n"
    return codecs.BOM_UTF8 + csv_rows(pa.record_batch([[name] for name in names], names))


def write_bytes(path: Path, *pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for piece in pieces:
            file.writelines(piece)


def write_csv(path: Path, schema: pa.Schema, batches: Batches) -> None:
    write_bytes(path, [csv_header(schema.names)], map(csv_rows, batches()))


def write_jsonl(path: Path, schema: pa.Schema, batches: Batches) -> None:
    write_bytes(path, (json_lines(batch.to_pylist()) for batch in batches()))


def write_parquet(path: Path, schema: pa.Schema, batches: Batches) -> None:
    import pyarrow.parquet as pq

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        group, rows = [], 0
        for batch in batches():
            group.append(batch)
            if (rows := rows + len(batch)) >= _ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group, rows = [], 0
        if rows:
            writer.write_table(pa.Table.from_batches(group))


def too_long_for_excel(cell: object) -> bool:
    long = isinstance(cell, str) and 2 * len(cell) > CELL_LENGTH
    return long and len(str(cell).encode("utf-16-le")) > 2 * CELL_LENGTH


def write_excel(path: Path, schema: pa.Schema, batches: Batches, sheet: str = "rows") -> None:
    """Strings are written as strings, never as formulas. A full sheet continues on the next."""
    from rustpy_xlsxwriter import write_worksheets

    total = sum(map(len, batches()))
    schema = _flat(pa.RecordBatch.from_pylist([], schema)).schema
    failures: list[BaseException] = []

    def rows(first: int) -> Iterator[pa.RecordBatch]:
        try:
            start = -first
            for batch in batches():
                if start + len(batch) > 0 and start < SHEET_ROWS:
                    yield _fitting(_flat(batch[max(-start, 0) : SHEET_ROWS - start]))
                start += len(batch)
        except BaseException as error:  # The library would hide what it was.
            failures.append(error)

    sheets = [
        (f"{sheet} {number}", pa.RecordBatchReader.from_batches(schema, rows(first)))
        for number, first in enumerate(range(0, total or 1, SHEET_ROWS), 1)
    ]
    try:
        write_worksheets(sheets, str(path), bold_headers=True)
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A failed write is a Rust panic, which is no Exception.
        cause = f"Excel output failed, there or in the temporary folder ({error})"
        failures.append(OSError(errno.ENOSPC, cause))
    if failures:
        raise failures[0] from None


def _fitting(batch: pa.RecordBatch) -> pa.RecordBatch:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        large = column.type == pa.string() and column.nbytes > CELL_LENGTH
        large = large and (pc.max(pc.binary_length(column)).as_py() or 0) > CELL_LENGTH
        if large and any(map(too_long_for_excel, column.to_pylist())):
            raise CnerError(
                f"An Excel cell holds {CELL_LENGTH:,} characters, and one in the column {name!r} "
                "has more. Write CSV or Parquet."
            )
    return batch


# Each writes straight to its path: give it a draft from `io.atomic.replacing`.
TABLE_WRITERS: dict[str, Callable[[Path, pa.Schema, Batches], None]] = {
    ".jsonl": write_jsonl,
    ".csv": write_csv,
    ".xlsx": write_excel,
    ".parquet": write_parquet,
}
