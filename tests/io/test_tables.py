import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spacy_cner.errors import CnerError
from spacy_cner.io.tables import load_tables

ROWS = [["code", "name"], ["C16.9", "胃恶性肿瘤"], ["E11", "2型糖尿病"]]


def cells(path):
    return [row.cells for table in load_tables(path) for row in table.rows]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt", "a.xls"])
@pytest.mark.parametrize("mark", ",\t;|，")
@pytest.mark.parametrize("title", [[], [["编码表"]]])
def test_any_separator_under_any_name(tmp_path, name, mark, title):
    rows = title + ROWS[1:]
    (tmp_path / name).write_bytes("\r\n\r\n".join(map(mark.join, rows)).encode("gbk"))
    assert cells(tmp_path / name) == rows


def test_a_list_keeps_the_commas_in_its_names(tmp_path):
    names = ["1,6-二磷酸果糖", "阿司匹林", "CA 125"]
    (tmp_path / "a.txt").write_text("\n".join(names), "utf-8")
    assert cells(tmp_path / "a.txt") == [[name] for name in names]


def test_every_format_gives_the_same_rows(tmp_path):
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    (tmp_path / "a.json").write_text(json.dumps(records))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert [cells(path) for path in tmp_path.iterdir()] == [ROWS] * 4


def test_a_broken_row_is_named(tmp_path):
    (tmp_path / "a.csv").write_text('a,b\nc,"d\ne,f\n')
    with pytest.raises(CnerError, match=r"a\.csv, row 2: a quotation mark"):
        cells(tmp_path / "a.csv")
