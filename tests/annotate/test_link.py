import csv
import json

import openpyxl
import pyarrow.parquet as pq
import pytest

ROWS = "住院号,科室,出院诊断\n01,内科,高血压病；冠心病\n02,外科,=胃癌\n03,外科,肺炎\n04,内科,\n"
COLUMNS = ("--id", "住院号", "--text", "出院诊断")


@pytest.fixture(scope="module")
def linker(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("link")
    table = "I10 高血压\nI25.1 冠状动脉粥样硬化性心脏病\nC16.9 胃恶性肿瘤\nK29.7 胃炎\n"
    (folder / "icd.txt").write_text(table, "utf-8")
    cli("cner", "linker", folder / "icd.txt", folder / "linker")
    return folder / "linker"


@pytest.fixture
def link(cli, linker, tmp_path):
    def link(text, out, *options, name="in.csv", status=0):
        (tmp_path / name).write_text(text, "gbk")
        return cli("cner", "link", linker, tmp_path / name, tmp_path / out, *options, status=status)

    return link


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_json_lines_have_a_line_for_each_row(link, tmp_path):
    assert "2 of 4 rows" in link(ROWS, "out.jsonl", *COLUMNS)
    found = lines(tmp_path / "out.jsonl")
    assert {line["id"]: sorted(code["code"] for code in line["codes"]) for line in found} == {
        "01": ["I10", "I25.1"],
        "02": ["C16.9"],
        "03": [],
        "04": [],
    }
    assert [code["name"] for code in found[1]["runners_up"]] == ["胃炎"]
    assert found[1]["codes"][0]["score"] > 0.5 > found[1]["runners_up"][0]["score"]


def test_tables_have_a_row_for_each_code_and_keep_text_as_text(link, tmp_path):
    for kind in ("csv", "xlsx", "parquet"):
        link(ROWS, f"out.{kind}", *COLUMNS, "--keep", "科室")
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [row["id"] for row in rows] == ["01", "01", "02", "03", "04"]
    assert [rows[2][key] for key in ("code", "code_name", "科室")] == [
        "C16.9",
        "胃恶性肿瘤",
        "外科",
    ]
    assert rows[3]["code"] is None and rows[3]["runners_up"].startswith("K29.7 胃炎 (0.0")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file))[2]["text"] == "'=胃癌"
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["C4"]
    assert (cell.value, cell.data_type) == ("=胃癌", "s")


def test_a_text_file_has_a_name_a_line(link, tmp_path):
    link("胃炎\n胃癌\n", "out.jsonl", "--threshold", "0.93", name="in.txt")
    assert [len(line["codes"]) for line in lines(tmp_path / "out.jsonl")] == [1, 0]


def test_a_whole_note_is_rejected_and_nothing_is_replaced_unasked(link, tmp_path):
    link(ROWS + "05,内科," + "高血压" * 200, "out.jsonl", *COLUMNS, status=3)
    rejects = tmp_path / "out.jsonl.rejects.csv"
    assert "600 characters" in rejects.read_text("utf-8-sig")
    before = (tmp_path / "out.jsonl").read_bytes()
    assert "--overwrite" in link(ROWS, "out.jsonl", *COLUMNS, status=1)
    assert "no column" in link(ROWS, "out.jsonl", "--overwrite", status=1)
    assert "is the input" in link(ROWS, "in.csv", *COLUMNS, "--overwrite", status=1)
    assert "must end in" in link(ROWS, "out.html", *COLUMNS, status=1)
    assert (tmp_path / "out.jsonl").read_bytes() == before and rejects.exists()
    link(ROWS, "out.jsonl", *COLUMNS, "--overwrite")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.jsonl"]
