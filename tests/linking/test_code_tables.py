import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import openpyxl
import pytest

from spacy_cner.corpus.downloads import MIRROR_VARIABLE
from spacy_cner.errors import CnerError
from spacy_cner.linking.building import build_linker
from spacy_cner.linking.code_tables import read_concepts
from spacy_cner.linking.published import PUBLISHED, table_path

ROWS = [("A01.001+K77.0*", "伤寒性肝炎"), ("I10.x00", "高血压"), ("A00.000", "霍乱,其他的")]
FORMS = {
    "spaces.dat": "{0} {1}",
    "wide spaces.txt": "{0}\u3000{1}",
    "tabs.txt": "{0}\t{1}",
    "name first.csv": '"{1}",{0}',
    "unquoted.csv": "{0},{1}",
    "semicolons.csv": " {0} ;{1};",
    "numbered.tsv": "{2}\t{0}\t{1}\tPY",
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_table_with_no_header(write, name, encoding):
    lines = (FORMS[name].format(*row, number) for number, row in enumerate(ROWS, 1))
    assert read_concepts(write(name, "\r\n\r\n".join(lines), encoding)) == ROWS


def test_a_workbook_with_a_cover_a_title_and_other_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["本表由病案室维护"])
    sheet = book.create_sheet()
    sheet.append(["疾病分类与代码"])
    sheet.append(["序号", "章编码", "章名称", "主要编码", "附加编码", "疾病名称"])
    for number, (code, name) in enumerate(ROWS, 1):
        main, _, asterisk = code.partition("+")
        sheet.append([number, "A00-Z99", "疾病", main + "+" * bool(asterisk), asterisk, name])
    book.save(tmp_path / "table.xlsx")
    said = []
    assert read_concepts(tmp_path / "table.xlsx", notify=said.append) == ROWS
    assert "sheet 1" in said[0]


def test_two_tables_side_by_side_need_a_choice(write):
    path = write("both.csv", "甲编码,甲名称,乙编码,乙名称\nA01,伤寒,B01,水痘\nA02,霍乱,B02,麻疹\n")
    with pytest.raises(CnerError, match="columns 1 and 3"):
        read_concepts(path)
    assert read_concepts(path, code="乙编码") == [("B01", "水痘"), ("B02", "麻疹")]
    with pytest.raises(CnerError, match="no column '丙'"):
        read_concepts(path, code="丙")


def test_no_row_is_dropped_unseen(write):
    path = write("t.csv", "code,name\nA01,伤寒\nA02,\n,霍乱\nA01,肠热症\n")
    said = []
    assert read_concepts(path, notify=said.append) == [("A01", "伤寒"), ("A01", "肠热症")]
    assert [line.split(": ", 1)[1] for line in said] == [
        "rows left out for having no name: 1 (row 3).",
        "rows left out for having no code: 1 (row 4).",
        "rows that repeat a code, kept as its other names: 1 (row 5).",
    ]


@pytest.mark.parametrize("text", ["", "code,name\n", "伤寒\n霍乱\n", "A01\nA02\n"])
def test_a_table_without_codes_or_names_is_refused(write, text):
    with pytest.raises(CnerError, match=r"t\.csv"):
        read_concepts(write("t.csv", text))


def test_codes_of_no_known_kind_need_a_label(write):
    path = write("t.csv", "code,name\nHTN,高血压\nDM,糖尿病\n")
    with pytest.raises(CnerError, match="--label"):
        build_linker(path)
    assert build_linker(path, labels=["DISEASE"]).linker.rank(["高血压病"])[0][0].code == "HTN"


PAIRS = [("消渴", "2型糖尿病"), ("消渴肾病伴眩晕", "e11.201†##高血压")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", json.dumps([{"text": a, "normalized_result": b} for a, b in PAIRS], indent=1)),
        ("p.jsonl", "\n".join(json.dumps({"text": a, "codes": b.split("##")}) for a, b in PAIRS)),
        ("p.tsv", "\n".join(map("\t".join, PAIRS))),
        ("p.csv", "姓名,编码,医生诊断\n" + "\n".join(f"某人,{b},{a}" for a, b in PAIRS)),
    ],
    ids=["CBLUE", "lists", "no header", "more columns"],
)
def test_pairs_in_any_form(table, write, name, text):
    linker = build_linker(table, write(name, text)).linker
    concepts = linker.catalogue.concepts
    assert [(p.mention, [concepts[i].code for i in p.answers]) for p in linker.pairs] == [
        ("消渴", ["E11.900"]),
        ("消渴肾病伴眩晕", ["E11.201+N08.3*", "I10.x00"]),
    ]


def test_pairs_that_cannot_be_used_are_counted_and_never_quoted(table, write):
    said = []
    pairs = write("p.csv", "text,answer\n消渴,E11.900\n风寒,感冒\n,高血压\n眩晕,高血压##X99\n")
    assert len(build_linker(table, pairs, notify=said.append).linker.pairs) == 2
    assert [line.rpartition(": ")[2] for line in said[:3]] == [f"1 (row {n})." for n in (3, 4, 5)]
    assert not any(word in "".join(said) for word in ("风寒", "眩晕"))
    with pytest.raises(CnerError, match="--text"):
        build_linker(table, write("q.csv", "某人,消渴,E11.900\n"))
    with pytest.raises(CnerError, match="no column of the table's names or codes"):
        build_linker(table, write("r.csv", "风寒,感冒\n"))


def test_a_named_table_is_downloaded_and_checked(table, tmp_path, monkeypatch):
    served = tmp_path / "mirror" / PUBLISHED["icd10"].address
    served.parent.mkdir(parents=True)
    served.write_bytes(table.read_bytes())
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(CnerError, match="SHA-256"):
            table_path(Path("icd10"), tmp_path / "data")
        digest = hashlib.sha256(table.read_bytes()).hexdigest()
        monkeypatch.setitem(PUBLISHED, "icd10", PUBLISHED["icd10"]._replace(sha256=digest))
        assert table_path(Path("icd10"), tmp_path / "data").read_bytes() == table.read_bytes()
        server.shutdown()
    assert table_path(table, tmp_path / "data") == table
