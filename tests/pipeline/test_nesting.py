"""Inner entities through the rule components, the linker, displaCy and `annotate`."""

import json
import re

import pyarrow.parquet as pq
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.language import Language
from spacy.tokens import DocBin

from spacy_cner.annotate.table import to_table
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.pipeline.display import render
from spacy_cner.pipeline.ner.entities import set_entities
from spacy_cner.text.entity import Entity

NOTE = "拟行{OPERATION {DISEASE {ANATOMY 胃}癌}根治术}。予{OPERATION {DRUG 乐沙定}}150mg。"


def parse(marked):
    text, entities, unclosed = "", [], []
    for label, character in re.findall(r"\{(\w+) |(.)", marked):
        if label:
            unclosed.append(len(entities))
            entities.append(Entity(len(text), 0, label, 1 / (len(entities) + 1)))
        elif character == "}":
            index = unclosed.pop()
            entities[index] = entities[index]._replace(end=len(text))
        else:
            text += character
    return text, entities


@Language.component("test_nesting_note")
def mark_note(doc):
    text, entities = parse(NOTE)
    set_entities(doc, entities if doc.text == text else [])
    return doc


@pytest.fixture(scope="module")
def rules():
    tokenizer = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    nlp = spacy.blank("xx", config={"nlp": {"tokenizer": tokenizer}})
    for name in ("test_nesting_note", "cner_sections", "cner_assertion", "cner_values"):
        nlp.add_pipe(name)
    nlp.add_pipe("cner_linker", config={"table": "drugs"})
    return nlp


def run(nlp, text, entities):
    set_entities(doc := nlp.make_doc(text), entities)
    return nlp(doc, disable=["test_nesting_note"])


def spans_of(nlp, marked):
    doc = run(nlp, *parse(marked))
    return list(doc.spans["cner"])


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("否认{DISEASE {ANATOMY 肝}炎}，{DISEASE {ANATOMY 肺}结核}", "absent " * 4),
        ("{DISEASE {ANATOMY 胃}溃疡}不除外", "possible " * 2),
        ("{DISEASE 无{ANATOMY 脑}儿}、{DISEASE 脊柱裂}", "present absent present"),
        ("拟行{pro {dis {bod 胃}癌}根治术}", "planned present planned"),
        ("{SYMPTOM {DRUG 青霉素}过敏}", "present allergy"),
        ("否认{SYMPTOM {DRUG 青霉素}过敏}", "absent absent"),
        ("拟行{OPERATION {DISEASE 引产}}", "planned present"),
        ("拟行{REGIMEN SOX方案}，未行{ENDOSCOPY 胃镜}。曾用{REGIMEN GP}", "planned absent history"),
    ],
)
def test_assertions(rules, marked, expected):
    assert [span._.assertion for span in spans_of(rules, marked)] == expected.split()


@pytest.mark.parametrize(
    ("marked", "key", "expected"),
    [
        ("{LAB 空腹{LAB 血糖}}7.2mmol/L", "result", ["7.2mmol/L"] * 2),
        ("{LAB {LAB 白细胞}酯酶}2+", "result", ["2+", None]),
        ("{sym {ite 白细胞}升高}", "result", [None, "升高"]),
        ("{REGIMEN {DRUG 顺铂}40mg+{DRUG 替吉奥}60mg方案}", "dose", [None, 40, 60]),
        ("2021年行{OPERATION {DISEASE {ANATOMY 胃}癌}根治术}", "date", ["2021", "2021", None]),
        ("{SYMPTOM {ANATOMY 肺}{SYMPTOM 结节}}约5mm", "size_mm", [[5], None, [5]]),
    ],
)
def test_details(rules, marked, key, expected):
    assert [span._.details.get(key) for span in spans_of(rules, marked)] == expected


PIECES = ["无", "否认", "、", "，", "。", "阴性", "40mg", "7.2mmol/L", "2021年"]
PIECES += ["既往史：", "拟行", " "]
LABELS = st.sampled_from(["DISEASE", "LAB", "DRUG", "ANATOMY", "REGIMEN", "MARKER", "OTHER"])
NAMES = st.sampled_from(["无脑儿", "血糖升高", "顺铂40mg", "肝炎病史", "乐沙定"])


@st.composite
def nested_notes(draw):
    text, outer, entities = "", [], []
    for _ in range(draw(st.integers(1, 4))):
        text += "".join(draw(st.lists(st.sampled_from(PIECES), max_size=2)))
        start, text = len(text), text + draw(NAMES)
        outer.append(Entity(start, len(text), draw(LABELS), 0.5))
        edges = st.lists(st.integers(start, len(text)), min_size=2, max_size=2, unique=True)
        inner = {(*sorted(draw(edges)), draw(LABELS)) for _ in range(draw(st.integers(0, 2)))}
        inner = sorted(inner - {outer[-1][:3]}, key=lambda e: (e[0], -e[1], e[2]))
        entities += [outer[-1], *(Entity(*each, 0.25) for each in inner)]
    return text + draw(st.sampled_from(PIECES)), outer, entities


@settings(derandomize=True, deadline=None, max_examples=150)
@given(nested_notes())
def test_inner_entities_never_change_the_outer_ones(rules, note):
    text, outer, entities = note
    flat, nested = run(rules, text, outer), run(rules, text, entities)
    assert to_table([nested], outermost=True) == to_table([flat])
    assert len(to_table([nested])) == len(entities)
    assert all(span._.assertion for span in nested.spans["cner"])


def test_another_group_has_inner_entities_only_inside_its_ents(rules):
    doc = rules.make_doc("无发热，否认肝炎")
    doc.ents = [doc.char_span(6, 8, "DISEASE")]
    places = [(0, 4, "CLAUSE"), (1, 3, "SYMPTOM"), (6, 8, "DISEASE"), (6, 7, "ANATOMY")]
    doc.spans["mine"] = [doc.char_span(*place) for place in places]
    table = to_table([rules(doc)], spans="mine")
    assert table["inside"].to_pylist() == [None, None, None, "肝炎"]
    assert table["assertion"].to_pylist()[1:] == ["absent"] * 3


ROWS = [
    ("OPERATION", 1.0, "planned", None, None, None),
    ("DISEASE", 0.5, "present", None, None, "胃癌根治术"),
    ("ANATOMY", 0.3333, "planned", None, None, "胃癌根治术"),
    ("OPERATION", 0.25, "present", None, None, None),
    ("DRUG", 0.2, "present", 150, "奥沙利铂", "乐沙定"),
]


def rows_of(table):
    names = ["label", "confidence", "assertion", "dose", "code_name", "inside"]
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def test_two_labels_at_one_place_share_nothing(rules):
    doc = rules(parse(NOTE)[0])
    assert rows_of(to_table([doc])) == ROWS
    *_, outer, inner = doc.spans["cner"]
    assert (outer._.codes, outer._.details, outer.kb_id_, inner.kb_id_) == ([], {}, "", "奥沙利铂")
    inner._.details = {"dose": 1}
    assert (outer._.details, inner._.details) == ({}, {"dose": 1})
    outer, inner = spans_of(rules, "{DRUG {OPERATION 乐沙定}}150mg")
    assert outer._.codes and outer._.details and (inner._.codes, inner._.details) == ([], {})


def test_annotate_writes_inner_entities_and_says_so(rules, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules.to_disk("model")
    (tmp_path / "note.txt").write_text(parse(NOTE)[0], "utf-8")

    def annotate(out, *options):
        return cli("cner", "annotate", "model", "note.txt", out, *options)

    assert "3 of them lie inside another" in annotate("a.parquet")
    assert rows_of(pq.read_table("a.parquet")) == ROWS
    assert "inside" not in annotate("a.jsonl", "--outermost")
    assert len(json.loads((tmp_path / "a.jsonl").read_bytes())["ents"]) == 2
    annotate("a.html")
    assert "胃</mark>癌</mark>根治术</mark>" in (tmp_path / "a.html").read_text("utf-8")
    annotate("a.spacy")
    cli("cner", "convert", "a.spacy", "b.spacy")
    assert read_docbin(tmp_path / "a.spacy") == read_docbin(tmp_path / "b.spacy")
    for name in ("a.spacy", "b.spacy"):
        assert rows_of(to_table(DocBin().from_disk(name).get_docs(rules.vocab))) == ROWS


def test_displacy_draws_inner_entities_inside(rules):
    doc = rules(parse(NOTE)[0])
    shown = re.sub(r"(?<=<mark)[^>]+|\s|<(?!/?mark)[^>]*>", "", render(doc))
    inner = "<mark><mark>胃ANATOMY·planned</mark>癌DISEASE</mark>"
    assert f"<mark>{inner}根治术OPERATION·planned</mark>" in shown
    assert render(doc, options={"ents": ["OPERATION"]}).count("<mark") == 2


def test_merging_leaves_only_the_outermost(rules):
    doc = rules.create_pipe("cner_merge_entities")(rules(parse(NOTE)[0]))
    assert [(len(span), span.label_) for span in doc.spans["cner"]] == [(1, "OPERATION")] * 2
