import csv
import datetime
import io
import json
import locale
import os
import re
import sys
import uuid
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.errors import CnerError
from spacy_cner.io.notes import Columns, Note, Reject, read_notes
from spacy_cner.io.rows import Source

NOTES = [("007", "患者腹痛,3天"), ("010", '无发热，\r\n"胃"区不适'), ("011", "")]
quick = settings(derandomize=True, deadline=None, max_examples=60)


def read(path, format=None, encoding=None, notify=len, **columns):
    return list(read_notes(Source(path, format, encoding, notify), Columns(**columns)))


def pairs(path, **options):
    """Each note's id and text, with None for the text of a reject."""
    return [(item.id, getattr(item, "text", None)) for item in read(path, **options)]


def table(rows, delimiter=","):
    file = io.StringIO(newline="")
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("delimiter", ",\t;|")
def test_hospital_export(save, encoding, delimiter):
    header = ["住院号 ", "科室", "病历\n内容"]
    body = [[name, "内科", text] for name, text in NOTES]
    rows = [
        ["病历内容"],
        ["导出人", "甲"],
        [],
        header,
        body[0],
        ["", "", ""],
        header,
        *body[1:],
        [" "],
    ]
    path = save("notes.CSV", table(rows, delimiter), encoding)
    assert pairs(path, id="住院号", text="病历内容") == NOTES


@pytest.mark.parametrize(
    "content",
    [
        "ID,Text\r007,腹痛\r",
        'id, text\n007, "腹痛"',
        "sep=;\nid;text;\n007;腹痛;\n;;\n",
        "id,text\n007,腹痛,\n",
        ",text,ｉｄ\n0,腹痛,007\n",
    ],
)
def test_csv_as_people_type_it(save, content):
    assert pairs(save("notes.csv", content)) == [("007", "腹痛")]


@quick
@given(
    st.lists(st.text('腹痛𬌗a ,;\t"\r\n\0\x85\u2028', max_size=12), min_size=1, max_size=6),
    st.sampled_from(",\t"),
    st.sampled_from(["utf-8", "gb18030", "utf-16"]),
)
def test_any_text_comes_back(tmp_path_factory, texts, delimiter, encoding):
    notes = [(f"0{number}", f"患者{text}") for number, text in enumerate(texts)]
    folder = tmp_path_factory.mktemp("notes")
    lines = "".join(json.dumps({"id": i, "text": t}, ensure_ascii=False) + "\n" for i, t in notes)
    for name, content in {
        "a.csv": table([("id", "text"), *notes], delimiter),
        "a.jsonl": lines,
    }.items():
        (folder / name).write_bytes(content.encode(encoding))
        assert pairs(folder / name) == notes


def test_gbk_after_a_long_ascii_head(save):
    path = save("notes.csv", "id,text\n" + "1,none\n" * 20_000 + "2,患者腹痛\n", "gbk")
    assert pairs(path)[-1] == ("2", "患者腹痛")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_half_a_character_costs_one_note(save, encoding):
    lines = ['1,"患者腹痛', '2,"无发热', '3,"胃区不适']
    first, *rest = (line.encode(encoding) for line in lines)
    path = save("notes.csv", b'"\n'.join([b'id,"text', first[:-1], *rest, b""]))
    assert pairs(path) == [("1", None), ("2", "无发热"), ("3", "胃区不适")]


def test_named_encoding(save):
    path = save("notes.csv", "id,text\n1,發熱\n", "big5")
    assert pairs(path, encoding="big5") == [("1", "發熱")]


def test_broken_rows_cost_only_themselves(save):
    content = 'id,text,dept\n1,"腹痛,a\n2,发热,a\n3,"胃",a\n4,腹痛,发热,\n5,腹痛\n6,胃,a\n7,"胃'
    expected = [None, "发热", "胃", None, None, "胃", None]
    assert pairs(save("notes.csv", content)) == list(zip("1234567", expected, strict=True))


def test_unquoted_tsv_keeps_its_quotes(save):
    path = save("notes.tsv", 'id\ttext\n1\t"腹痛"3天\n2\t"发热\n3\t胃\n')
    assert pairs(path) == [("1", '"腹痛"3天'), ("2", '"发热'), ("3", "胃")]


def test_a_note_with_no_id_gets_its_place(save):
    assert pairs(save("a.csv", "text\n腹痛\n\n胃\n")) == [("row 2", "腹痛"), ("row 4", "胃")]
    assert pairs(save("b.csv", "id,text\n,腹痛\n")) == [("row 2", "腹痛")]


def test_json_lines(save):
    lines = [
        '{"id": 1.50, "TEXT": "腹痛"}',
        "",
        '\ufeff{"id": 0, "text": null}',
        '{"id": "c", "text": "cut',
        '{"id": "d"}',
        '{"id": "e", "text": ["胃"]}',
        '{"id": "f", "text": "\\ud800"}',
    ]
    rejects = [(name, None) for name in ("line 4", "d", "e", "f")]
    assert pairs(save("a.jsonl", "\n".join(lines))) == [("1.50", "腹痛"), ("0", ""), *rejects]


def test_text_files(save, tmp_path):
    save("in/b.TXT", "患者腹痛\r\n\r\n无发热\r\n", "gbk")
    save("in/a/001.txt", "胃", "utf-16")
    save("in/c.txt", b"\xff\x00\xff")
    save("in/scan.pdf", "")
    notices = []
    assert pairs(tmp_path / "in", notify=notices.append) == [
        ("a/001.txt", "胃"),
        ("b.TXT", "患者腹痛\r\n\r\n无发热\r\n"),
        ("c.txt", None),
    ]
    assert "left out 1 " in notices[0]
    lines = [("line 1", "患者腹痛"), ("line 3", "无发热")]
    assert pairs(tmp_path / "in/b.TXT", format="lines") == lines
    by_line = pairs(tmp_path / "in", format="lines")
    assert by_line[1:] == [*((f"b.TXT {name}", text) for name, text in lines), ("c.txt", None)]


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["说明"])
    first, second = book.create_sheet("一月"), book.create_sheet("二月")
    for row in [["病历导出"], [], ["id", "text"], [7, "腹痛_x000D_\n发热"], [], [12.0, None]]:
        first.append(row)
    first["A4"].number_format = "000000"
    for row in [["text", "id"], ["胃", "010"], ["胃", datetime.date(2020, 1, 2)]]:
        second.append(row)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():  # As exporters do, declare a size of one cell.
            new.writestr(
                name, re.sub(rb'dimension ref="\S+"', b'dimension ref="A1"', old.read(name))
            )
    notices = []
    assert pairs(tmp_path / "a.xlsx", notify=notices.append) == [
        ("000007", "腹痛\r\n发热"),
        ("12", ""),
        ("010", "胃"),
        ("2020-01-02", "胃"),
    ]
    assert "sheet 1 lacks the columns" in notices[0]


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("notes")
    for number, row in enumerate([["病历导出"], ["id", "text"], *NOTES]):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    sheet.write(6, 0, 12, xlwt.easyxf(num_format_str="0000"))
    book.save(tmp_path / "a.xls")
    assert pairs(tmp_path / "a.xls") == [*NOTES, ("0012", "")]


@pytest.mark.parametrize("ids", [[7, 8], [7.0, 8.0], pa.array(["7", "8"]).dictionary_encode()])
def test_parquet(tmp_path, ids):
    pq.write_table(pa.table({"Text": ["腹痛", None], "id": ids}), tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == [("7", "腹痛"), ("8", "")]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        (
            "a.csv",
            "标题\n编号;内容\n1;胃\n2;胃\n",
            {},
            "no column 'text'. The header must",
        ),
        ("a.csv", "id,text\n1,胃\n", {"id": "no"}, "no column 'no'. The header"),
        ("a.csv", "1,张三,腹痛\n", {}, "no column 'text'. The header[^张]*$"),
        ("a.csv", "id,text,text\n1,胃,胃\n", {}, "2 columns named 'text'"),
        ("a.csv", "id,text\n", {}, "holds no notes"),
        ("a.csv", "", {}, "holds no notes"),
        ("a.csv", "id,text\n1,胃\n".encode("utf-16-le"), {}, "--encoding"),
        ("a.csv", "id,text\n", {"encoding": "nope"}, "not the name of a text encoding"),
        ("a.jsonl", '{"note": "胃"}\n{"note": "", "张三": 1}', {}, r"found: 'note'\."),
        ("a.json", '[\n{"text": "胃"}\n{', {}, r"nor one JSON document \(line 3"),
        ("a.xlsx", "PK\3\4", {}, "not an Excel workbook"),
        ("a.parquet", "id,text", {}, "not Parquet"),
        ("a.txt", "id,text", {"text": "text"}, "has no columns"),
        ("a.docx", "", {}, "unknown format"),
    ],
)
def test_refusals_name_the_cause(save, name, content, options, message):
    with pytest.raises(CnerError, match=message):
        read(save(name, content), **options)


def test_short_gbk_lines_that_are_valid_utf8(save):
    path = save("notes.csv", "id,text\n1,痛\n2,痛\n3,患者发热\n", "gbk")
    assert pairs(path) == [("1", "痛"), ("2", "痛"), ("3", "患者发热")]


def causes(path, **options):
    return [item.cause for item in read(path, **options) if isinstance(item, Reject)]


@pytest.mark.parametrize("mark", ",\t")
@pytest.mark.parametrize("ids", [["ZY01", "ZY02", "ZY03", "ZY04"], ["8", "9", "10", "11"]])
@pytest.mark.parametrize("order", [1, -1])
def test_two_stray_quotes_join_no_patients(save, mark, ids, order):
    rows = [("id", "text"), *zip(ids, ['"腹痛', "发热", '胃痛"', "头痛"], strict=True)]
    path = save("a.csv", "\n".join(mark.join(row[::order]) for row in rows))
    assert [text for _, text in pairs(path)] == [None, "头痛"]
    assert "rows 2 to 4" in causes(path)[0]


def test_a_numbered_list_inside_a_note_is_no_row(save):
    notes = [("1", "诊断\n1,腹痛\n2,发热"), ("ZY02", "T 36.5,P80\nR20,BP120"), ("未知", "胃")]
    assert pairs(save("a.csv", table([("id", "text"), *notes]))) == notes


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id\ttext\nZY1\t腹痛\n张三发热\n\n三天\nZY2\t胃\n", ["ZY1"]),
        ("id\ttext\nZY1\t腹痛\n共3例\nZY2\t胃\n", ["ZY1"]),
        ("id\ttext\nZY1\t腹痛\n体温\t38\nZY2\t胃\n", ["ZY1"]),
        ("id\ttext\tward\nZY1\t腹痛\n张三发热\t内科\nZY2\t胃\t内科\n", ["ZY1"]),
        ("text\tid\n张三腹痛\n发热\tZY1\n胃\tZY2\n", ["row 2", "ZY1"]),
        ('id,text\nZY1,"自述"腹痛"\n张三发热,三天"\nZY2,胃\n', ["ZY1"]),
    ],
)
def test_half_a_note_is_neither_a_note_nor_an_id(save, content, expected):
    assert pairs(save("a.tsv", content)) == [*((name, None) for name in expected), ("ZY2", "胃")]


@pytest.mark.parametrize("ids", [["Tom", "张三", "李四"], ["ZY1", "门诊2", "7"]])
def test_ids_of_several_kinds_are_ids(save, ids):
    notes = [(name, "腹痛") for name in ids]
    assert pairs(save("a.csv", table([("id", "text"), *notes]))) == notes


def test_a_total_under_the_table_spoils_no_note(save):
    assert pairs(save("a.csv", "id,text\n1,胃\n共1条\n")) == [("1", "胃"), ("row 3", None)]


def test_unclosed_quotes_are_parsed_a_few_times_each(save, monkeypatch):
    reader, seen = csv.reader, []
    monkeypatch.setattr(
        csv, "reader", lambda lines, **kw: reader((seen.append(x) or x for x in lines), **kw)
    )
    items = read(save("a.csv", "id,text\n" + '1,a","b\n' * 8000))
    assert len(items) == 8000 and len(seen) < 3 * 8000


def test_utf8_rows_appended_to_a_gbk_export(save):
    content = ("id,text\n" + "1,患者腹痛\n" * 60).encode("gbk") + "2,患者发热\n".encode()
    assert pairs(save("a.csv", content))[-2:] == [("1", "患者腹痛"), ("2", "患者发热")]


def test_big5_and_cut_characters(save):
    text = "患者術後發熱，無腹痛。"
    assert pairs(save("a.csv", f"id,text\n1,{text}\n", "big5")) == [("1", text)]
    assert pairs(save("a.txt", text, "big5")) == [("a.txt", text)]
    for end in range(4, len(text.encode())):
        if end % 3:
            assert pairs(save("a.txt", text.encode()[:end])) == [("a.txt", None)]
            assert pairs(save("a.csv", b"id,text\n1," + text.encode()[:end])) == [("1", None)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "records", "index", "split", "table"])
def test_pandas_json(save, orient, indent):
    frame = pytest.importorskip("pandas").DataFrame(NOTES, columns=["id", "text"])
    assert pairs(save("a.json", frame.to_json(orient=orient, indent=indent))) == NOTES


@pytest.mark.parametrize(
    "content",
    [
        '[\n{"id": 1, "text": "胃"}\n]',
        '{"RECORDS": [\n{"id": 1, "text": "胃"}\n]}',
        '{"id": [1], "text": ["胃"]}',
        '{\n"id": 1,\n"text": "胃"\n}',
        '{"id": 1, "text": "胃", "tags": [{"a": 1}]}',
    ],
)
def test_other_json(save, content):
    assert pairs(save("a.json", content)) == [("1", "胃")]


def test_a_folder_of_parquet_parts(save, tmp_path):
    notes = pa.table({"id": ["1", "1"], "text": ["胃", "腹痛"], "科室": ["内", "外"]})
    pq.write_to_dataset(notes, tmp_path / "in", ["科室"])
    save("in/_SUCCESS", "")
    save("in/_temporary/0.parquet", "unfinished")
    found = [(n.text, n.row, n.kept) for n in read(tmp_path / "in", keep=("科室",))]
    assert found == [("胃", 1, ("内",)), ("腹痛", 2, ("外",))]
    save("in/_delta_log/0.json", "{}")
    with pytest.raises(CnerError, match="Delta table"):
        read(tmp_path / "in")


UUID = uuid.UUID(int=2**100 + 7)


@pytest.mark.parametrize(
    ("column", "shown"),
    [
        (pa.array([UUID.bytes], pa.uuid()), str(UUID)),
        (pa.array([UUID.bytes], pa.binary(16)), str(UUID)),
        (pa.array([Decimal(10**20 + 1)], pa.decimal128(38, 10)), "100000000000000000001"),
        (pa.array([Decimal("1.50")]), "1.50"),
        (pa.array([datetime.date(2020, 1, 2)]), "2020-01-02"),
    ],
)
def test_parquet_ids_as_the_user_sees_them(tmp_path, column, shown):
    pq.write_table(pa.table({"id": column, "text": ["胃"]}), tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == [(shown, "胃")]


@pytest.mark.parametrize(
    "content",
    [
        """<html><style>td {color: red}</style><table><tr><td colspan=2>导出</td></tr>
        <tr><th>id<th>text<tr><td rowspan="2">007</td><td>血糖&lt;3.9<br>腹痛</td></tr>
        <tr><td>\n<style>p {}</style>胃</td></tr></table>""",
        """<?xml version="1.0"?><Workbook><Worksheet><Table>
        <Row><Cell><Data>id</Data></Cell><Cell ss:Index="3"><Data>text</Data></Cell></Row>
        <Row><Cell ss:MergeDown="1"><Data>007</Data></Cell><Cell/>
        <Cell><Data>血糖&lt;3.9&#10;腹痛</Data></Cell></Row>
        <Row><Cell ss:Index="3"><Data>胃</Data></Cell></Row></Table></Worksheet></Workbook>""",
        'id\ttext\n007\t"血糖<3.9\n腹痛"\n007\t胃\n',
    ],
)
def test_text_saved_as_xls(save, content):
    assert pairs(save("a.xls", content, "gbk")) == [("007", "血糖<3.9\n腹痛"), ("007", "胃")]


def workbook(path, *sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(path)
    return path


def test_hidden_sheets_and_merged_ids(tmp_path):
    def change(book):
        book["S1"].merge_cells("A2:A4")
        book["S1"]["A2"].number_format = '"MZ"0000'
        book["S2"].sheet_state = "hidden"

    rows = [["id", "text"], [12, "腹痛"], [None, "发热"], [None, "胃"]]
    notices = []
    path = workbook(tmp_path / "a.xlsx", rows, rows, rows[:2], change=change)
    notes = read(path, notify=notices.append)
    assert [(n.id, n.row) for n in notes] == [*(("MZ0012", row) for row in (2, 3, 4)), ("12", 6)]
    assert "sheet 2 is hidden" in notices[0]


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        ("\\M\\Z00000", "MZ01234"),
        ("00-00", "12-34"),
        ("0", "1234"),
        ("######_ ", "1234"),
        ("#,##0.00", "1234"),
        ("General", "1234"),
        ('[Red]000000"号";0', "001234号"),
    ],
)
def test_number_formats(tmp_path, number_format, shown):
    def change(book):
        book["S1"]["A2"].number_format = number_format

    path = workbook(tmp_path / "a.xlsx", [["id", "text"], [1234, "胃"]], change=change)
    assert pairs(path) == [(shown, "胃")]


def test_errors_formulas_and_sheets_with_no_header(tmp_path):
    first = [["id", "text", "x"], [1, "=C1&C1"], [2, "#N/A"], [3, "胃", "#N/A"], ["#REF!", "胃"]]
    found = pairs(workbook(tmp_path / "a.xlsx", first, [[5, "腹痛"]]))
    assert found == [("1", None), ("2", None), ("3", "胃"), ("S1 row 5", None), ("sheet 2", None)]


def test_xls_errors_merges_and_hidden_sheets(tmp_path):
    book = xlwt.Workbook()
    for visibility in (0, 1):
        sheet = book.add_sheet(f"S{visibility}")
        sheet.visibility = visibility
        sheet.write(0, 0, "id"), sheet.write(0, 1, "text"), sheet.write(1, 1, "胃")
        sheet.write_merge(1, 2, 0, 0, "007")
        sheet.row(2).set_cell_error(1, "#N/A!")
    book.save(tmp_path / "a.xls")
    assert pairs(tmp_path / "a.xls") == [("007", "胃"), ("007", None)]


def test_patients_kept_columns_and_other_names(save):
    path = save("a.csv", "病案号,科室,正文\n 7,内科,胃\n,,腹痛\n")
    notes = read(path, text=("text", "正文"), patient=("patient", "病案号"), keep=("科室",))
    assert notes == [
        Note("row 2", "row 2", "胃", 2, "7", ("内科",)),
        Note("row 3", "row 3", "腹痛", 3, None, ("",)),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names as Unicode")
@pytest.mark.parametrize(("local", "stem"), [("gbk", "痛"), ("gbk", "病历"), ("utf-8", "病历")])
def test_gbk_file_names_in_utf8_mode(save, tmp_path, monkeypatch, local, stem):
    monkeypatch.setattr(locale, "getencoding", lambda: local)
    save(os.fsdecode(f"in/内科/{stem}.txt".encode("gbk")), "胃")
    save("in/外科.txt", "腹痛")
    assert pairs(tmp_path / "in") == [(f"内科/{stem}.txt", "胃"), ("外科.txt", "腹痛")]
