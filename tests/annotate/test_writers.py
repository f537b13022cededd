import csv
import html
import json
import re
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
import spacy
from spacy.cli import app
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_cner.annotate import batches, writers
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.io import export

NOTES = [
    ("007", "主诉：𬌗 腹痛\r\n无发热"),
    ("008", ""),
    ("@9", "<b>=1+1</b>\u2028"),
    ("a\u2028", "好X"),
]
HEADER = ["id", "text", "label", "start", "end", "confidence", "assertion", "section"]
HEADER += ["row", "result", "value", "comparator", "unit", "flag", "dose", "dose_unit", "route"]
HEADER += ["frequency", "date", "duration", "approximate", "size_mm", "tnm", "stage"]
HEADER += ["code", "code_name", "codes", "inside"]


@pytest.fixture
def source(write_notes, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_NOTES", 2)
    return write_notes(NOTES)


@pytest.fixture
def rows(annotate, source, results):
    annotate(source, "out.jsonl")
    ents = (ent | note | {"codes": None} for note in results() for ent in note["ents"])
    return [list(map(ent.get, HEADER)) for ent in ents]


def test_json_lines(annotate, source, results, ruler):
    assert "3 entities from 4 notes" in annotate(source, "out.jsonl")
    assert [note["id"] for note in results()] == [name for name, _ in NOTES]
    section = spacy.load(ruler)(NOTES[0][1]).ents[0]._.section
    assert section is not None
    expected = [
        ["腹痛", "SYMPTOM", 5, 7, None, "present", section],
        ["发热", "SYMPTOM", 10, 12, None, "absent", section],
    ]
    unset = {"details": {}, "code": None, "code_name": None, "codes": [], "inside": None}
    ents = [dict(zip(HEADER[1:8], row, strict=True)) | unset for row in expected]
    assert results()[0] == {"id": "007", "ents": ents, "row": 1}


def test_csv_has_a_byte_order_mark_and_no_formula(annotate, source, rows):
    annotate(source, "out.csv")
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        assert file.read(1) == "\ufeff"
        header, *found = csv.reader(file)
    rows[2][:2] = "'@9", "'=1+1"
    assert header == HEADER
    assert found == [["" if cell is None else str(cell) for cell in row] for row in rows]


def test_excel_continues_on_the_next_sheet_with_text_cells(annotate, source, rows, monkeypatch):
    monkeypatch.setattr(export, "SHEET_ROWS", 2)
    annotate(source, "out.xlsx")
    sheets = openpyxl.load_workbook("out.xlsx").worksheets
    assert [list(map(list, sheet.values)) for sheet in sheets] == [
        [HEADER, *rows[:2]],
        [HEADER, rows[2]],
    ]
    assert sheets[1]["B2"].data_type == "s"


def test_interrupted_excel_is_not_published(annotate, source, monkeypatch):
    def interrupt(batch):
        raise KeyboardInterrupt

    monkeypatch.setattr(export, "_fitting", interrupt)
    annotate(source, "out.xlsx", status=130)
    assert not Path("out.xlsx").exists()


def test_parquet(annotate, source, rows):
    annotate(source, "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == [
        dict(zip(HEADER, row, strict=True)) | {"codes": []} for row in rows
    ]


def test_docbin_reads_in_spacy_and_as_a_corpus(annotate, source, rows):
    annotate(source, "out.spacy")
    records = read_docbin(Path("out.spacy"))
    assert [(record.id, record.text) for record in records] == NOTES
    found = [[r.id, e.label, e.start, e.end] for r in records for e in r.entities]
    assert found == [[row[0], *row[2:5]] for row in rows]
    docs = DocBin().from_disk("out.spacy").get_docs(spacy.blank("xx").vocab)
    found = [[e.text, e._.assertion, e._.section] for doc in docs for e in doc.ents]
    assert found == [[row[1], *row[6:8]] for row in rows]


def test_html_shows_text_as_typed(annotate, source):
    annotate(source, "out.html")
    page = Path("out.html").read_bytes().decode()
    shown = re.findall(r'<div class="note".*?>(.*?)</div>', page, re.S)
    assert [html.unescape(re.sub("<.*?>", "", note)) for note in shown] == [t for _, t in NOTES]
    assert page.count("<mark ") == 3
    assert "<b>" not in page


def test_no_entities_still_gives_the_columns(annotate, write_notes):
    source = write_notes([("1", "")])
    for extension in writers.WRITERS:
        annotate(source, f"out{extension}")
    assert pq.read_table("out.parquet").column_names == HEADER
    assert list(next(openpyxl.load_workbook("out.xlsx").active.values)) == HEADER
    assert [record.text for record in read_docbin(Path("out.spacy"))] == [""]


@pytest.mark.slow
def test_a_trained_pipeline_end_to_end(annotate, write_notes, results, model_path):
    texts = [
        "患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。",
        "",
        "既往史：否认高血压病史。\n腹部CT示肝转移。",
    ]
    source = write_notes(enumerate(texts))
    annotate(source, "out.jsonl", model=model_path)
    annotate(source, "out.spacy", model=model_path)
    nlp = spacy.load(model_path)

    def fields(doc):
        return [
            [
                e.text,
                e.label_,
                e.start_char,
                e.end_char,
                pytest.approx(e._.confidence, abs=2e-4),
                e._.assertion,
                e._.section,
            ]
            for e in doc.ents
        ]

    found = [[list(ent.values())[:7] for ent in note["ents"]] for note in results()]
    assert 0 < found[0][0][4] <= 1
    assert found == [fields(doc) for doc in nlp.pipe(texts)]
    assert found == [fields(doc) for doc in DocBin().from_disk("out.spacy").get_docs(nlp.vocab)]


def test_a_docbin_converts_for_correction(annotate, source):
    annotate(source, "out.spacy")
    assert CliRunner().invoke(app, ["cner", "convert", "out.spacy", "review.jsonl"]).exit_code == 0
    first = json.loads(Path("review.jsonl").read_bytes().splitlines()[0])
    assert (first["group"], first["text"]) == NOTES[0]
    assert [label for *_, label in first["label"]] == ["SYMPTOM", "SYMPTOM"]
