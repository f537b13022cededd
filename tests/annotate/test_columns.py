"""The columns beyond an entity's own: details, codes, the note's, and other components'."""

import csv
import html
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from spacy.tokens import DocBin

from spacy_cner.annotate.output import Output
from spacy_cner.annotate.table import to_table
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.errors import CnerError
from spacy_cner.pipeline.attributes import CODES, DETAILS

EXPORT = "id,text,病案号,date,=ward\nA,今日无发热,007,2024-01-02,=内科\nA,胃痛三天,,,\n"
OPTIONS = [
    *("--patient", "病案号", "--keep", "date", "--keep", "=ward", "--context", 1),
    *("--attribute", "is_long", "--attribute", "stage"),
]
DETAILED = {"result": "+", "value": 2, "approximate": True, "size_mm": [30, 2.5]}
CODED = [{"code": "C16", "name": "<胃>", "score": 0.5}]
FEVER = {"id": "A", "text": "发热", "label": "SYMPTOM", "start": 3, "end": 5}
FEVER |= {"assertion": "absent", "row": 2, "codes": [], "context": "无发热"}
FEVER |= {"is_long": "true", "ent_stage": "今", "patient": "007"}
FEVER |= {"note_date": "2024-01-02", "=ward": "=内科"}
STOMACH = {"id": "A", "text": "胃", "label": "ANATOMY", "start": 0, "end": 1}
STOMACH |= {"assertion": "present", "row": 3, **DETAILED}
STOMACH |= {"code": "C16", "code_name": "<胃>", "codes": CODED, "context": "胃痛"}
STOMACH |= {"is_long": "false", "ent_stage": "胃"}


@pytest.fixture
def run(annotate, host):
    Path("in.csv").write_text(EXPORT, "utf-8")
    return lambda out, *options, **more: annotate("in.csv", out, *options, model=host, **more)


def filled(rows):
    return [{name: cell for name, cell in row.items() if cell not in (None, "")} for row in rows]


def test_parquet_has_typed_columns(run):
    assert "1 notes repeat an earlier note's id" in run("out.parquet", *OPTIONS)
    table = pq.read_table("out.parquet")
    assert filled(table.to_pylist()) == [FEVER, STOMACH]
    types = [str(table.schema.field(name).type) for name in ("value", "dose", "approximate", "tnm")]
    assert types == ["double", "double", "bool", "string"]


def test_spreadsheets_get_lists_as_json_and_no_formula(run):
    run("out.xlsx", *OPTIONS)
    header, *rows = openpyxl.load_workbook("out.xlsx", data_only=True).active.values
    fever, stomach = filled(dict(zip(header, row, strict=True)) for row in rows)
    assert fever | {"codes": []} == FEVER
    assert stomach | {name: json.loads(stomach[name]) for name in ("size_mm", "codes")} == STOMACH
    run("out.csv", *OPTIONS)
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        fever, stomach = csv.DictReader(file)
    assert (fever["'=ward"], fever["patient"]) == ("'=内科", "007")
    assert (stomach["result"], stomach["value"], stomach["size_mm"]) == ("'+", "2", "[30.0, 2.5]")


def test_json_lines_keep_the_shapes(run, results):
    run("out.jsonl", *OPTIONS)
    first, second = results()
    own = {"id": "A", "row": 2, "patient": "007", "date": "2024-01-02", "=ward": "=内科"}
    assert first | {"ents": None} == own | {"ents": None}
    (ent,) = second["ents"]
    assert (ent["details"], ent["codes"], ent["is_long"]) == (DETAILED, CODED, False)


def test_a_docbin_has_the_patient_as_its_group(run):
    run("out.spacy", "--patient", "病案号", "--attribute", "is_long")
    assert [record.group for record in read_docbin(Path("out.spacy"))] == ["patient 7", "A"]
    _, doc = DocBin().from_disk("out.spacy").get_docs(spacy.blank("xx").vocab)
    (ent,) = doc.ents
    assert (ent.kb_id_, list(CODES.get(ent)), DETAILS.get(ent)["value"]) == ("C16", CODED, 2)
    assert doc.user_data["._.", "is_long", 0, 1] is False
    assert "no columns for --keep" in run("more.spacy", "--keep", "date", status=1)


def test_the_page_shows_assertions_and_details(run):
    run("out.html", "--keep", "date")
    page = Path("out.html").read_text("utf-8")
    remark = "result +, value 2, approximate True, size_mm 30 × 2.5, C16 <胃>"
    assert f'data-remark="{html.escape(remark)}"' in page
    assert 'data-remark="absent"' in page and "date: 2024-01-02" in page


def test_a_span_group_in_place_of_the_entities(run, results):
    run("out.jsonl", "--spans", "first")
    assert [(e["text"], e["label"]) for note in results() for e in note["ents"]] == [
        ("今", "FIRST"),
        ("胃", "FIRST"),
    ]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--spans", "no doc.spans['nothing']. Keys found: 'first'"),
        ("--attribute", "sets span._.nothing"),
        ("--keep", "no column 'nothing'"),
        ("--patient", "no column 'nothing'"),
        ("--linker", "neither an installed pipeline"),
    ],
)
def test_a_mistyped_name_is_refused(run, option, message):
    assert message in run("out.csv", option, "nothing", status=1)
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_documents_to_a_table_as_the_command_writes_it(run, host):
    run("out.parquet", "--keep", "date", "--context", 1)
    nlp = spacy.load(host)
    notes = [("", {}), ("今日无发热", {"id": "A", "date": "2024-01-02"}), ("胃痛三天", {"id": "A"})]
    table = to_table(nlp.pipe(notes, as_tuples=True), context=1)
    assert table.equals(pq.read_table("out.parquet"))
    assert table.to_pandas()["value"].sum() == 2


def test_plain_documents_and_typed_columns(host):
    nlp = spacy.load(host)
    assert to_table(nlp.pipe(["好", "胃"]))["id"].to_pylist() == ["2"]
    assert to_table([(nlp("胃"), {"age": 61})])["age"].type == pa.int64()
    assert to_table([]).schema == to_table([nlp("胃")]).schema
    with pytest.raises(CnerError, match="Keys found"):
        to_table([nlp("胃")], spans="nothing")


def test_linkers_join_a_run_and_its_fingerprint(annotate, cli, write_notes, results, monkeypatch):
    for name, row in {"a": "R10.4,腹痛", "b": "I10.0,高血压", "c": "I10.9,高血压"}.items():
        Path("table.csv").write_text(row, "utf-8")
        label = "SYMPTOM" if name == "a" else "DISEASE"
        cli("cner", "linker", "table.csv", name, "--label", label)
    source = write_notes([("1", "高血压，腹痛")])
    with monkeypatch.context() as patch:
        patch.setattr(Output, "remove_work", lambda self: None)
        annotate(source, "out.jsonl", "--linker", "a", "--linker", "b")
    assert [(e["code"], e["code_name"]) for e in results()[0]["ents"]] == [
        ("I10.0", "高血压"),
        ("R10.4", "腹痛"),
    ]
    said = annotate(source, "out.jsonl", "--linker", "a", "--linker", "c", status=1)
    assert "another model or options" in said


def test_a_pipeline_with_no_linker_is_no_linker(run, ruler):
    assert "has no cner_linker" in run("out.csv", "--linker", ruler, status=1)
