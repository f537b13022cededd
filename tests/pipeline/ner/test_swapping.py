import random

from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.lexicon.entries import Entry, Lexicon
from spacy_cner.lexicon.matching import Matcher
from spacy_cner.pipeline.ner.pieces import as_piece, as_sample
from spacy_cner.pipeline.ner.swapping import Swaps

TERMS = [{"胃癌", "肺炎", "慢性肾炎,0期"}, {"顺铂", "阿司匹林"}]
MATCHER = Matcher(
    Lexicon(
        Entry(term, label, "clinical")
        for label, own in zip("AB", TERMS, strict=True)
        for term in own
    ),
    "AB",
)
SAMPLES = [
    as_sample(("因胃癌入院,予顺铂。", [(1, 3, 0), (7, 9, 1)]), "a"),
    as_sample(("诊断慢性肾炎,0期;未治。", [(2, 9, 0)]), "b"),
]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers())
def test_every_entity_is_a_whole_term_of_its_label(seed):
    random.seed(seed)
    for sample in Swaps(1.0)(SAMPLES, MATCHER):
        text, spans = as_piece(sample)
        assert all(text[start:end] in TERMS[label] for start, end, label in spans)
        assert set(sample.hidden) <= {(start, end - 1) for start, end, _ in spans}


def test_listed_terms_come_in_and_some_are_hidden_from_the_lexicon():
    random.seed(0)
    made = Swaps(1.0)(SAMPLES * 30, MATCHER)
    assert any("阿司匹林" in sample.text for sample in made) and any(s.hidden for s in made)
    assert Swaps(0.0)(SAMPLES, MATCHER) == SAMPLES
