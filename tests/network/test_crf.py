import itertools
import re
from collections import Counter

import numpy as np
import pytest
import torch

from spacy_cner.network.crf import Crf
from spacy_cner.network.tags import UNKNOWN

# Two labels, as letters in the order of the tags: O, then BILU, then bilu.
LETTERS = "OBILUbilu"
ENTITY = re.compile("BI*L|U|bi*l|u")


def spans_of(path):
    word = "".join(LETTERS[tag] for tag in path)
    return [(m.start(), m.end(), int(m[0].islower())) for m in ENTITY.finditer(word)]


def enumerated(crf, scores):
    """Every legal tag sequence with its score, legality being judged by a pattern."""
    paths = [
        path
        for path in itertools.product(range(9), repeat=len(scores))
        if re.fullmatch(f"(O|{ENTITY.pattern})*", "".join(LETTERS[tag] for tag in path))
    ]
    totals = [
        scores[range(len(path)), path].sum() + crf.transitions[(0, *path), (*path, 0)].sum()
        for path in paths
    ]
    return paths, torch.stack(totals)


def random_crf(seed, size):
    torch.manual_seed(seed)
    crf = Crf({"labels": 2}, 1, scheme="BILUO")
    crf.transitions.data.normal_()
    return crf, (2 * torch.randn(size, 9)).requires_grad_()


@pytest.mark.parametrize(
    "golds",
    [[(0,)], [(1, 2, 3, 8), (4,), (0, 5, 7)], [(UNKNOWN, UNKNOWN, 0, 4), (UNKNOWN,)]],
)
def test_loss_and_gradients_equal_enumeration(golds):
    sizes = [len(gold) for gold in golds]
    crf, scores = random_crf(0, sum(sizes))
    expected = 0
    for gold, part in zip(golds, scores.split(sizes), strict=True):
        paths, totals = enumerated(crf, part)
        fits = [all(g in (t, UNKNOWN) for g, t in zip(gold, p, strict=True)) for p in paths]
        expected += totals.logsumexp(0) - totals[fits].logsumexp(0)
    actual = crf.loss(scores, np.concatenate(golds), np.cumsum([0, *sizes]))
    assert actual.item() == pytest.approx(expected.item(), abs=1e-4)
    gradients = (torch.autograd.grad(x, (scores, crf.transitions)) for x in (actual, expected))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_best_spans_and_their_probabilities_equal_enumeration(seed):
    crf, scores = random_crf(seed, 1 + seed % 4)
    paths, totals = enumerated(crf, scores)
    *spans, probabilities, presences, best = crf.decode(scores.detach().numpy(), 0.05)
    spans = list(zip(*(x.astype(int) for x in spans), strict=True))
    assert list(itertools.compress(spans, best)) == spans_of(paths[totals.argmax()])
    shares = Counter()
    for path, share in zip(paths, totals.softmax(0).tolist(), strict=True):
        shares.update(dict.fromkeys(spans_of(path), share))
    assert {span for span in shares if shares[span] > 0.05} <= set(spans)
    for span, probability in zip(spans, probabilities, strict=True):
        holding = [span in spans_of(path) for path in paths]
        assert probability == pytest.approx(totals.softmax(0)[holding].sum().item(), abs=1e-5)
    for (start, end, label), presence in zip(spans, presences, strict=True):
        covering = [[(path[at] - 1) // 4 == label for path in paths] for at in range(start, end)]
        likeliest = max(totals.softmax(0)[paths_there].sum().item() for paths_there in covering)
        assert presence == pytest.approx(likeliest, abs=1e-5)


def test_scores_that_demand_an_illegal_sequence_still_give_a_legal_one():
    crf, _ = random_crf(0, 1)
    scores = np.full((5000, 9), -500, "f")
    scores[:, LETTERS.index("I")] = 500
    starts, ends, labels, probabilities, *_ = crf.decode(scores)
    assert (list(starts), list(ends), list(labels)) == ([0], [5000], [0])
    assert probabilities[0] == pytest.approx(1, abs=0.01)


def test_bio_scores_give_the_loss_of_a_crf_over_bio_tags():
    torch.manual_seed(0)
    crf, h = Crf({"labels": 2}, 3, scheme="BIO"), torch.randn(4, 3)
    crf.transitions.data.normal_()
    scores = crf.emit(h)
    totals = {
        word: scores[range(4), path].sum() + crf.transitions[(0, *path), (*path, 0)].sum()
        for path in itertools.product(range(5), repeat=4)
        if re.fullmatch("(O|BI*|bi*)*", word := "".join("OBIbi"[tag] for tag in path))
    }
    expected = torch.stack(list(totals.values())).logsumexp(0) - totals["BIbO"]
    actual = crf.loss(crf(h), np.array([LETTERS.index(tag) for tag in "BLuO"]), np.array([0, 4]))
    assert actual.item() == pytest.approx(expected.item(), abs=1e-4)


def test_imitation_is_the_cross_entropy_with_the_teachers_sequences():
    (teacher, taught), (student, scores) = random_crf(1, 5), random_crf(2, 5)
    expected = 0
    for part in (slice(0, 2), slice(2, 5)):
        wanted = enumerated(teacher, taught[part])[1].softmax(0).detach()
        expected -= wanted @ enumerated(student, scores[part])[1].log_softmax(0)
    offsets = np.array([0, 2, 5])
    actual = student.imitation(scores, teacher.marginals(taught, offsets), offsets)
    assert actual.item() == pytest.approx(expected.item(), abs=1e-4)
    gradients = (torch.autograd.grad(x, (scores, student.transitions)) for x in (actual, expected))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)
