"""Learning and decoding entities that lie inside others."""

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import Adam

from spacy_cner.network.crf import Crf
from spacy_cner.pipeline.ner.calibration import UNCALIBRATED, best_threshold
from spacy_cner.pipeline.ner.decoding import Decoding

DATA = {
    "行胃癌根治术。": [(1, 6, "OPERATION"), (1, 2, "ANATOMY")],
    "右 下腹 疼痛，肝不大。": [(0, 7, "SYMPTOM"), (0, 4, "ANATOMY"), (8, 9, "ANATOMY")],
    "一般情况可。": [],
}


def started(nested):
    fix_random_seed(0)
    nlp, examples = spacy.blank("zh"), []
    nlp.add_pipe("cner", name="ner")
    for text, answers in DATA.items():
        reference = nlp.make_doc(text)
        spans = [reference.char_span(*answer) for answer in answers]
        reference.ents = spacy.util.filter_spans(spans)
        reference.spans["cner"] = spans if nested else list(reference.ents)
        examples.append(Example(nlp.make_doc(text), reference))
    nlp.initialize(lambda: examples)
    return nlp, examples


@pytest.mark.slow
def test_inner_entities_are_learned_scored_and_saved(tmp_path):
    (nlp, examples), optimiser = started(nested=True), Adam(0.01)
    for _ in range(80):
        nlp.update(examples, sgd=optimiser)
    assert nlp.evaluate(examples)["ents_f"] == 1
    nlp.get_pipe("ner").calibrate(example.reference for example in examples)
    nlp.to_disk(tmp_path)
    for doc in spacy.load(tmp_path).pipe(DATA):
        spans = doc.spans["cner"]
        assert [(s.start_char, s.end_char, s.label_) for s in spans] == DATA[doc.text]
        assert all(span._.confidence > 0.5 for span in spans)
        assert list(doc.ents) == spacy.util.filter_spans(spans)


def test_a_flat_corpus_gets_no_second_decoder():
    assert started(nested=False)[0].get_pipe("ner").shim.network.inner is None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**31), st.integers(1, 12), st.integers(1, 2), st.booleans())
def test_entities_come_in_order_and_never_cross(seed, size, layers, beyond_best):
    scores = 3 * np.random.default_rng(seed).standard_normal((size, 9 * layers), "f")
    decoders = [Crf({"labels": 2}, 1, scheme="BILUO") for _ in range(layers)]
    found = Decoding(decoders, UNCALIBRATED, 0.1, beyond_best)(scores)
    assert [span[:2] for span in found] == sorted(
        (s[:2] for s in found), key=lambda s: (s[0], -s[1])
    )
    assert len({span[:3] for span in found}) == len(found)
    for i, a in enumerate(found):
        for b in found[i + 1 :]:
            assert a.end <= b.start or (layers == 2 and b.is_inner and b.end <= a.end)


def test_a_likely_span_off_the_best_path_is_returned_only_beyond_the_best():
    scores = np.full((1, 5), -20, "f")
    scores[0, [0, 4]] = np.log([0.6, 0.4])  # O, or an entity of one character
    decoders = [Crf({"labels": 1}, 1, scheme="BILUO")]
    assert Decoding(decoders, UNCALIBRATED, 0.3, False)(scores) == []
    (span,) = Decoding(decoders, UNCALIBRATED, 0.3, True)(scores)
    assert span[:4] == (0, 1, 0, pytest.approx(0.4, abs=1e-4))


def test_the_threshold_is_half_of_the_best_f1():
    correct = np.array([True, True, False, True, False, False])
    assert best_threshold(np.linspace(0.9, 0.1, 6), correct, 4) == 0.375
