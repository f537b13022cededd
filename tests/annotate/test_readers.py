import csv
import datetime
import io
import json
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.annotate.notes import BATCH_NOTES, MAX_LENGTH, Note, Reject, batched, screen
from spacy_cner.annotate.readers import Source, read_notes
from spacy_cner.errors import CnerError

NOTES = [("007", "患者腹痛,3天"), ("010", '无发热，\r\n"胃"区不适'), ("011", "")]
quick = settings(derandomize=True, deadline=None, max_examples=60)


def read(path, **options):
    return [screen(item, MAX_LENGTH) for item in read_notes(Source(path, **options))]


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
    assert "'Sheet' was left out" in notices[0]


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
            "no column 'text'. Columns found: '编号', '内容'",
        ),
        ("a.csv", "id,text\n1,胃\n", {"id": "no"}, "no column 'no'. Columns found: 'id', 'text'"),
        ("a.csv", "1,患者腹痛，无发热\n", {}, r"found: '1', \(text, not a name\)"),
        ("a.csv", "id,text,text\n1,胃,胃\n", {}, "2 columns named 'text'"),
        ("a.csv", "id,text\n", {}, "holds no notes"),
        ("a.csv", "", {}, "holds no notes"),
        ("a.csv", "id,text\n1,胃\n".encode("utf-16-le"), {}, "--encoding"),
        ("a.csv", "id,text\n", {"encoding": "nope"}, "Unknown encoding"),
        ("a.jsonl", '{"note": "胃"}', {}, "Columns found: 'note'"),
        ("a.json", '[\n{"text": "胃"}\n]', {}, "not JSON Lines"),
        ("a.xlsx", "<table>", {}, "not an Excel workbook"),
        ("a.parquet", "id,text", {}, "not Parquet"),
        ("a.txt", "id,text", {"text": "text"}, "has no columns"),
        ("a.docx", "", {}, "unknown format"),
    ],
)
def test_refusals_name_the_cause(save, name, content, options, message):
    with pytest.raises(CnerError, match=message):
        read(save(name, content), **options)


@quick
@given(st.lists(st.sampled_from([0, 1, 20_000, 70_000, None]), max_size=20), st.integers(1, 60))
def test_batching_keeps_every_item_in_order(sizes, repeats):
    items = [
        Reject("", "", "") if n is None else Note(str(n), "", "胃" * n) for n in sizes
    ] * repeats
    batches = list(batched(items))
    assert [item for batch in batches for item in batch] == items
    assert all(0 < len(batch) <= BATCH_NOTES for batch in batches)


def test_short_gbk_lines_that_are_valid_utf8(save):
    path = save("notes.csv", "id,text\n1,痛\n2,痛\n3,患者发热\n", "gbk")
    assert pairs(path) == [("1", "痛"), ("2", "痛"), ("3", "患者发热")]
