"""The kernel that runs a whole network, against the modules that define it."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.architectures import layers
from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.batch import Batch
from spacy_cner.network.kernels.tiles import HAS_BYTES
from spacy_cner.network.tagger import Parts, Tagger

KNOWN = Batch([" 患者胃癌术后"], [])
SIZES = {"chars": 7, "bigrams": 7, "words": 3, "vector_width": 20, "labels": 2}


@cache
def network(full):
    torch.manual_seed(0)
    embedders = {"chars": layers.build_characters(), "bigrams": layers.build_bigrams()}
    if full:
        embedders |= {"elmo": layers.build_elmo(5), "matches": layers.build_matches(6)}
    encoders = {"lattice": layers.build_lattice(21, usages=full)}
    parts = Parts(embedders, encoders, layers.build_crf("BILUO" if full else "BIO"), None)
    tagger = Tagger(parts, SIZES | {"elmo_chars": 7, "elmo_width": 18, "nested": full})
    for name, tensor in tagger.state_dict().items():
        if name.endswith("keys"):
            tensor[:] = torch.tensor(sorted(KNOWN.bigrams if "bigrams" in name else KNOWN.chars))
        elif name.endswith(("vectors", "mix")):
            tensor.normal_()
    return tagger


@st.composite
def windows(draw):
    text = draw(st.text(" 患者胃癌术后肝", min_size=2, max_size=12))
    spans = st.sampled_from([(b, e) for e in range(len(text)) for b in range(e)])
    rest = st.integers(0, 3), st.integers(0, 2), st.integers(0, USAGES - 1)
    found = draw(st.lists(st.tuples(spans, *rest), max_size=6))
    return text, np.array([(*span, *others) for span, *others in found], int).reshape(-1, 5)


@pytest.mark.parametrize("full", [False, True])
@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(windows(), min_size=1, max_size=7))
def test_it_gives_the_modules_scores_whatever_else_is_in_the_batch(full, drawn):
    tagger, batch = network(full), Batch(*map(list, zip(*drawn, strict=True)))
    scores = tagger.infer(batch)
    assert tagger._compiled is not None
    error = 1e-2 if HAS_BYTES else 1e-3
    np.testing.assert_allclose(scores, tagger(batch).detach().numpy(), atol=error)
    alone = [tagger.infer(Batch([text], [matches])) for text, matches in drawn]
    assert np.array_equal(scores, np.concatenate(alone))
