"""Outputs with one row an entity: CSV, Excel and Parquet. The rejects file is a CSV too."""

import codecs
import csv
import errno
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from spacy_cner.annotate.entities import ARROW_FIELDS, Annotated
from spacy_cner.annotate.writers.documents import Parts, concatenate
from spacy_cner.io.notes import Reject

SCHEMA = pa.schema([("id", "string"), *ARROW_FIELDS])
SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
_ROW_GROUP = 65_536
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def _write_csv(rows: Iterable[Sequence[object]], file: TextIO) -> None:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    is_formula = _FORMULA.match
    # Quoted, or an Excel that splits on semicolons could start a cell in the middle of a text.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [f"'{cell}" if isinstance(cell, str) and is_formula(cell) else cell for cell in row]
        for row in rows
    )


def write_rejects(rejects: Iterable[Reject], path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        _write_csv([Reject._fields], file)
        _write_csv(rejects, file)


def render_csv(notes: list[Annotated]) -> bytes:
    file = io.StringIO(newline="")
    _write_csv(((note.id, *ent) for note in notes for ent in note.ents), file)
    return file.getvalue().encode("utf-8")


def join_csv(parts: Parts, path: Path) -> None:
    # Without the byte-order mark, Excel reads the file in the system's code page.
    concatenate(parts, path, codecs.BOM_UTF8 + ",".join(SCHEMA.names).encode() + b"\r\n")


def render_arrow(notes: list[Annotated]) -> bytes:
    rows = [(note.id, *ent) for note in notes for ent in note.ents]
    batch = pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(SCHEMA)))
    return batch.serialize().to_pybytes()


def _batches(parts: Parts) -> Iterable[pa.RecordBatch]:
    return (pa.ipc.read_record_batch(pa.py_buffer(part), SCHEMA) for part in parts())


def join_parquet(parts: Parts, path: Path) -> None:
    import pyarrow.parquet as pq

    with path.open("wb") as file, pq.ParquetWriter(file, SCHEMA) as writer:
        group, rows = [], 0
        for batch in _batches(parts):
            group.append(batch)
            rows += len(batch)
            if rows >= _ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group, rows = [], 0
        if rows:
            writer.write_table(pa.Table.from_batches(group))


def join_excel(parts: Parts, path: Path) -> None:
    """Strings are written as strings, never as formulas. A full sheet continues on the next."""
    from rustpy_xlsxwriter import write_worksheets

    total = sum(map(len, _batches(parts)))
    rows = (row for batch in _batches(parts) for row in batch.to_pylist())
    # The header comes from the first row, so a table with no entities gets one blank row.
    sheets = [
        (f"entities {number}", islice(rows, SHEET_ROWS))
        for number in range(1, -(-total // SHEET_ROWS) + 1)
    ] or [("entities 1", islice([dict.fromkeys(SCHEMA.names)], 1))]
    try:
        write_worksheets(sheets, str(path), bold_headers=True)  # type: ignore[arg-type]
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A failed write is a Rust panic, which is no Exception.
        cause = f"Excel output failed, there or in the temporary folder ({error})"
        raise OSError(errno.ENOSPC, cause) from None
