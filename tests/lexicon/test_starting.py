"""The lexicon that `initialize` builds: counts, cross-fitting and the clinical terms."""

import re

import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.training import Example

from spacy_cner.lexicon.clinical import clinical_entries
from spacy_cner.lexicon.matching import CrossFit


def started(notes, **initialize):
    nlp = spacy.blank("zh")
    ner = nlp.add_pipe("cner", name="ner")
    examples = []
    for number, note in enumerate(notes):
        text, spans = "", []
        for mention, label, other in re.findall(r"\[(\w+) (\w+)\]|(.)", note):
            spans += [(len(text), len(text) + len(mention), label)] * bool(mention)
            text += mention or other
        examples.append(Example.from_dict(nlp.make_doc(text), {"entities": spans}))
        examples[-1].reference.user_data["cner_group"] = str(number)
    ner.initialize(lambda: examples, **initialize)
    return ner


def test_terms_are_counted_by_group():
    ner = started(["[胃癌 病]，[胃癌 病]", "[胃癌 病]", "胃癌科", "无"])
    assert ner.lexicon.counts == {"胃癌": (3, 2)}


PIECES = st.sampled_from(["[甲乙 A]", "[甲乙 B]", "甲乙", "[乙丙 A]", "乙丙", "丙", "。"])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.lists(PIECES, min_size=1, max_size=4).map("".join), min_size=1, max_size=12))
def test_a_group_sees_the_matches_of_a_lexicon_built_without_it(notes):
    labels = "[丁 A][戊 B]"
    whole, without = started([*notes, labels]), started([*notes[1:], labels])
    text = re.sub(r"[][ AB]", "", notes[0])
    seen = CrossFit(whole.matcher, whole.learner.evidence)(text, "0", 0)
    assert seen.tolist() == without.matcher(text).tolist()


def test_clinical_terms_take_the_corpus_labels_by_name_or_by_its_use_of_them():
    notes = [
        "[胃癌 disease]，予[顺铂 治疗]、[卡铂 治疗]、[紫杉醇 治疗]。",
        "查[白细胞 检查]、血小板。",
    ]
    ner = started(notes, clinical_terms=True)
    labels = ner.lexicon.labels
    assert (labels["肺癌"], labels["阿司匹林"]) == ("disease", "治疗")
    # The other kinds tell the network of their terms, and never become entities.
    assert (labels["肌酐"], labels["腹痛"]) == ("LAB", "SYMPTOM")
    assert ner.labels == ("disease", "检查", "治疗") and "LAB" in ner.matcher.kinds
    assert "肺癌" not in started(notes).lexicon.labels


def test_the_corpus_outranks_the_clinical_terms():
    lexicon = started(["[顺铂 LAB]，[卡铂 DRUG]"], clinical_terms=True).lexicon
    assert (lexicon.labels["顺铂"], lexicon.labels["奈达铂"]) == ("LAB", "DRUG")
    assert not lexicon.seen("奈达铂")


def test_every_clinical_term_can_match_and_has_a_label_of_the_starter_model():
    kinds = {"DISEASE", "IMAGING", "LAB", "OPERATION", "DRUG", "ANATOMY", "SYMPTOM"}
    kinds |= {"REGIMEN", "ENDOSCOPY", "MARKER"}
    assert {entry.label for entry in clinical_entries()} == kinds
    assert min(len(entry.term) for entry in clinical_entries()) == 2


def test_a_base_keeps_its_counts_for_terms_that_the_new_notes_lack(model_path, tmp_path):
    old = spacy.load(model_path)
    old.get_pipe("ner").add_terms(["甲乙"], "DRUG")
    old.to_disk(tmp_path)
    before, after = old.get_pipe("ner").lexicon.counts, spacy.load(model_path)
    reference = after.make_doc("胃癌，甲乙")
    reference.ents = [reference.char_span(0, 2, "DISEASE")]
    ner = after.get_pipe("ner")
    ner.initialize(lambda: [Example(after.make_doc(reference.text), reference)], base=str(tmp_path))
    assert before["胃癌"] != ner.lexicon.counts["胃癌"] == (1, 1)
    assert ner.lexicon.counts["奥沙利铂"] == before["奥沙利铂"] != (0, 0)
    assert ner.lexicon.counts["甲乙"] == before["甲乙"] != (0, 0)
