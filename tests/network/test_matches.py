import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.batch import Batch
from spacy_cner.network.matches import Matches

SIZE = 6
SPANS = st.sampled_from([(b, e) for b in range(SIZE) for e in range(b + 1, SIZE)])
MATCHES = st.lists(st.tuples(SPANS, st.integers(0, 2), st.integers(0, USAGES - 1)), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(MATCHES, min_size=1, max_size=3))
def test_a_character_gets_the_scaled_sum_of_the_matches_over_it(windows):
    layer = Matches({"labels": 2}, width=4)
    table = layer.labels + layer.usages + layer.used_labels
    expected = []
    for matches in windows:
        for t in range(SIZE):
            over = [
                table[label, 0 if t == b else 2 if t == e else 1, usage]
                for (b, e), label, usage in matches
                if b <= t <= e
            ]
            expected.append(sum(over) / len(over) ** 0.5 if over else torch.zeros(4))
    rows = [np.array([(*span, 0, *rest) for span, *rest in w], int).reshape(-1, 5) for w in windows]
    torch.testing.assert_close(layer(Batch(["字" * SIZE] * len(rows), rows)), torch.stack(expected))
