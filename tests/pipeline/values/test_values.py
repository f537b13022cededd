"""The component as a part of a pipeline."""

import json
import pickle
from itertools import pairwise
from pathlib import Path
from typing import get_origin

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span

from spacy_cner.errors import CnerError
from spacy_cner.pipeline.values.keys import DETAIL_TYPES, VALUE_LABELS

# Sentences with one entity each, and keys of its details. Model-labelled; null means absent.
CASES = Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", [json.loads(line) for line in CASES], ids=range(len(CASES)))
def test_cases(annotate, case):
    name = case["entity"]
    (ent,) = annotate(case["text"].replace(name, f"{{{case['label']} {name}}}", 1)).ents
    assert {key: ent._.details.get(key) for key in case["details"]} == case["details"]
    assert None not in ent._.details.values()


def test_a_tokenizer_of_words(blank):
    nlp = blank()
    words = ["予", "顺铂", "40mgivgtt", "，", "CEA", "8.1", "ng/ml"]
    doc = Doc(nlp.vocab, words=words, spaces=[False] * 4 + [True, False, False])
    doc.ents = [Span(doc, 1, 2, "DRUG"), Span(doc, 4, 5, "LAB")]
    drug, test = nlp(doc).ents
    assert drug._.details == {"dose": 40, "dose_unit": "mg", "route": "intravenous"}
    assert test._.details == {"result": "8.1ng/ml", "value": 8.1, "unit": "ng/mL"}
    assert [token.text for token in doc] == words
    assert [span.text for span in doc.spans["values"]] == ["40mgivgtt", "40mgivgtt", "8.1ng/ml"]


def test_nested_entities(blank):
    nlp = blank()
    doc = nlp.tokenizer("空腹血糖7.2mmol/L，肝囊肿3cm")
    places = [(0, 4, "LAB"), (2, 4, "LAB"), (14, 17, "DISEASE"), (14, 15, "ANATOMY")]
    doc.spans["cner"] = [Span(doc, *place) for place in places]
    details = [span._.details for span in nlp(doc).spans["cner"]]
    assert [each.get("value") or each.get("size_mm") for each in details] == [7.2, 7.2, [30], None]


def test_running_again_forgets_what_no_longer_holds(annotate, blank):
    doc = annotate("{D 顺铂}40mg")
    doc = blank(labels={"drug": []})(doc)
    assert doc.ents[0]._.details == {}
    assert list(doc.spans) == ["values"] and len(doc.spans["values"]) == 1


def test_a_hosts_group_of_values_stays(blank):
    nlp = blank()
    doc = nlp.tokenizer("自费300元，顺铂40mg")
    doc.spans["values"] = [Span(doc, 2, 6, "MONEY")]
    doc = nlp(doc)
    assert [span.text for span in doc.spans["values"]] == ["300元"]
    assert [span._.details["dose"] for span in doc.spans["cner_values"]] == [40]


def test_other_labels(annotate, blank):
    nlp = blank(labels={"drug": ["西药", "med"]})
    doc = annotate("{西药 顺铂}40mg，{MED 卡铂}0.4g，{DRUG 紫杉醇}210mg，{EXAM 钾}3.1mmol/L", nlp)
    assert [ent._.details.get("dose") for ent in doc.ents] == [40, 0.4, None, None]
    assert doc.ents[3]._.details["value"] == 3.1


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"drugs": ["X"]}, "not one of test, drug"), ({"drug": ["LAB"]}, "under both")],
)
def test_bad_labels(blank, labels, message):
    with pytest.raises(CnerError, match=message):
        blank(labels=labels)


def test_added_abbreviations_are_saved_and_pickled(annotate, blank, tmp_path):
    note = "{D 某药}2匙 温水送下 每餐，{T 某酶}3 BU/mL"
    nlp = blank(labels={"test": ["LAB", "化验"]})
    file = tmp_path / "ward.txt"
    file.write_text("dose_unit spoon：匙\nroute oral：温水送下\nunit BU: ＢＵ\n", "gbk")
    nlp.get_pipe("cner_values").add_abbreviations(file)
    nlp.get_pipe("cner_values").add_abbreviations({"frequency tid": "每餐"})
    nlp.config["nlp"]["tokenizer"] = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    nlp.to_disk(tmp_path / "saved")
    for each in (nlp, spacy.load(tmp_path / "saved"), pickle.loads(pickle.dumps(nlp))):
        drug, test = annotate(note, each).ents
        assert list(drug._.details.values()) == [2, "spoon", "oral", "tid"]
        assert test._.details["unit"] == "BU/mL"
    assert annotate(note).ents[0]._.details == {}


@pytest.mark.parametrize("added", [{"oral": "吞下"}, {"route": "吞下"}, {"unit x": "12"}])
def test_bad_abbreviations(blank, added):
    with pytest.raises(CnerError, match="under"):
        blank().get_pipe("cner_values").add_abbreviations(added)


def test_details_are_stored_with_the_document(annotate):
    doc = annotate("{P 肝囊肿}3×2cm")
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (back,) = DocBin(store_user_data=True).from_bytes(stored).get_docs(doc.vocab)
    assert list(back.ents[0]._.details["size_mm"]) == [30, 20]
    assert back.spans["values"][0].label_ == "SIZE"


def test_changing_details_changes_no_other(annotate):
    doc = annotate("{P 肝囊肿}3×2cm")
    doc.ents[0]._.details["size_mm"].clear()
    doc.spans["values"][0]._.details["size_mm"].append(1)
    assert doc.spans["values"][0]._.details == {"size_mm": [30, 20, 1]}
    assert annotate("{P 肝囊肿}3×2cm").ents[0]._.details == {"size_mm": [30, 20]}


WORDS = "CEA|顺铂|胃癌|血压|10|36|125|2021|mg|ml|mmol|cm|mmHg|po|iv|bid|降至|分别为|口服|阳性|正常"
PIECES = [
    *WORDS.split("|"),
    *("pT3N1M0", "氯化钠", "<b>", "&lt;"),
    *"0129.,，、。-+/×^~:()“”<% \t\nTegLqdh年月日天次周半两十万余约每期片至由↑Ⅲ𬌗",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from("TDPIS" + "-" * 20)), min_size=8)
)
def test_any_text_gives_ordered_spans_and_typed_details(annotate, pieces):
    doc = annotate(
        "".join(
            f"{{{label} {text}}}" if label != "-" and text.strip() else text
            for text, label in pieces
        )
    )
    spans = list(doc.spans["values"])
    assert all(span.text.strip() and span.label_ in VALUE_LABELS for span in spans)
    assert all(a.end <= b.start for a, b in pairwise(spans))
    for span in (*spans, *doc.ents):
        for key, value in span._.details.items():
            assert isinstance(value, get_origin(DETAIL_TYPES[key]) or DETAIL_TYPES[key])
        assert span._.details.get("result", "") in doc.text
