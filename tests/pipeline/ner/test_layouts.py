"""The recogniser on notes as hospitals export them."""

import random

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_cner.lexicon.entries import Entry, Lexicon
from spacy_cner.lexicon.matching import Matcher
from spacy_cner.network.batch import Batch
from spacy_cner.network.crf import Crf
from spacy_cner.network.tags import read_spans, write_spans
from spacy_cner.pipeline.ner.gold import Sample, samples_of
from spacy_cner.pipeline.ner.layouts import Layouts
from spacy_cner.pipeline.ner.reader import create_reader

NOTE = "患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。"


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("患者因胃癌行胃癌根治術，術後予奧沙利鉑化療。", "奧沙利鉑"),
        (" ".join(NOTE), "奥 沙 利 铂"),
        ("患者 因 胃癌 行 胃癌 根治术 ， 术后 予 奥沙 利铂 化疗 。", "奥沙 利铂"),
        ("<p>" + NOTE.replace("沙利", "沙<b>利</b>") + "&nbsp;</p>", "奥沙<b>利</b>铂"),
        (NOTE.replace("沙", "沙\u200b"), "奥沙\u200b利铂"),
        (NOTE.replace("沙", "沙\r\n"), "奥沙\r\n利铂"),
    ],
)
def test_an_exported_note_has_the_entities_of_the_clean_one(nlp, text, last):
    doc = nlp(text)
    assert doc.text == text and doc.ents[-1].text == last
    assert [ent.label_ for ent in doc.ents] == ["DISEASE", "OPERATION", "DRUG"]


@pytest.mark.parametrize("layout", ["{}\n{}\n{}", "1.{}\n2.{}\n3.{}", "{}\t{}\t{}", "{} {} {}"])
def test_each_item_of_a_list_is_an_entity(nlp, layout):
    names = ["阿司匹林", "奥沙利铂", "阿司匹林"]
    assert [ent.text for ent in nlp(layout.format(*names)).ents] == names


@pytest.mark.parametrize("boundary", ["\t", "\n\n", "</td><td>", "</p><p>", "\n2."])
def test_no_entity_crosses_a_boundary(nlp, boundary):
    at = NOTE.index("利")
    doc = nlp(NOTE[:at] + boundary + NOTE[at:])
    assert not [e for e in doc.ents if e.start_char < at + len(boundary) and e.end_char > at]


PIECES = st.sampled_from([*" \n\t<&。肝", "&amp;", "<p>", "\u200b", "胃癌", "奥沙", "利鉑", NOTE])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(PIECES, max_size=15).map("".join))
def test_every_entity_is_its_slice_of_the_text(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    assert all(e.text == text[e.start_char : e.end_char] == e.text.strip() for e in doc.ents)


def test_doubt_between_two_boundaries_is_no_doubt_that_there_is_an_entity():
    crf, scores = Crf({"labels": 1}, 1, scheme="BILUO"), np.full((4, 5), -20, "f")
    # B I L O, B I I L, and nothing else.
    scores[[0, 1, 2, 2, 3, 3], [1, 2, 2, 3, 0, 3]] = 0, 0, 0, 0.01, 0, 0
    _, ends, _, probabilities, presences, _ = crf.decode(scores)
    assert ends.tolist() == [3]
    assert probabilities == pytest.approx(0.5, abs=0.01)
    assert presences == pytest.approx(1, abs=0.01)


def test_a_gap_is_open_only_beside_chinese_and_outside_every_term():
    lexicon = Lexicon([Entry("胃癌根治术", "", "list"), Entry("贫血", "", "list")])
    texts = ["pet ct", "胃癌 根治术 贫血 (轻度)"]
    matches = list(map(Matcher(lexicon, ()), texts))
    assert (Batch(texts, matches).open_gaps - len(texts[0])).tolist() == [6, 9]


def test_new_layouts_keep_each_entitys_text_and_label():
    random.seed(0)
    text, entities = "因胃癌入院,予pet ct检查。否认肝、肾囊肿", [(1, 3, 0), (7, 13, 1), (18, 23, 0)]
    write_spans(tags := np.zeros(len(text), int), entities)
    made = Layouts(1.0)([Sample(text, tags, tags, "a")] * 300)
    found = {
        (sample.text[start:end].replace(" ", ""), label)
        for sample in made
        for start, end, label in zip(*read_spans(sample.tags), strict=True)
    }
    assert found == {("胃癌", 0), ("petct", 1), ("肝、肾囊肿", 0)}
    assert {"胃癌", "胃癌 肝、肾囊肿"} <= {sample.text for sample in made}
    assert any("胃 癌" in sample.text for sample in made)


def test_training_reads_the_clean_view_and_keeps_codes_and_spans(tmp_path):
    nlp = spacy.blank(
        "zh", config={"nlp.tokenizer": {"@tokenizers": "spacy-cner.CharTokenizer.v1"}}
    )
    nlp.add_pipe("cner", config={"model": {"window": 20}})
    sentence = "<p>患者今日予奧沙<b>利鉑</b>化療一次。</p>"
    doc = nlp.make_doc(sentence * 3)
    starts = range(8, len(doc), len(sentence))
    doc.ents = doc.spans["sc"] = [doc.char_span(a, a + 7, "DRUG", "L01") for a in starts]
    doc.user_data["._.", "assertion", starts[-1], starts[-1] + 7] = "planned"
    DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "a.spacy")

    parts = [example.reference for example in create_reader(str(tmp_path))(nlp)]
    assert "".join(part.text for part in parts) == doc.text
    for part in parts:
        (ent,), (span,), (sample,) = part.ents, part.spans["sc"], samples_of(part, ["DRUG"], 20, ())
        assert (ent.text, ent.kb_id_) == (span.text, span.kb_id_) == ("奧沙<b>利鉑", "L01")
        (start,), (end,), _ = read_spans(sample.tags)
        assert sample.text[start:end] == "奥沙利铂"
    assert part.user_data["._.", "assertion", ent.start_char, ent.end_char] == "planned"
