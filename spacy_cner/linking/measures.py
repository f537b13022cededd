"""Scoring a linker against known answers."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from spacy_cner.linking.codes import Code, given

SURE = 0.95


class Scores(NamedTuple):
    """`accuracy` is the mean of a mention's right names over the larger of the two counts.

    The best codes that score `sure_threshold` or more are right 95% of the time, and `sure_share`
    of the mentions have one. `top_five` is the share of the answers that are among the best five.
    """

    mentions: int
    precision: float
    recall: float
    f1: float
    accuracy: float
    top_five: float
    sure_threshold: float | None
    sure_share: float


def scores_of(
    ranked: Sequence[list[Code]], answers: Sequence[Set[str]], threshold: float
) -> Scores:
    """`answers` holds each mention's right codes, of which it has at least one."""
    both = list(zip(ranked, answers, strict=True))
    chosen = [({code.code for code in given(codes, threshold)}, right) for codes, right in both]
    hits, counts, wanted = np.array([(len(c & right), len(c), len(right)) for c, right in chosen]).T
    five = sum(code.code in right for codes, right in both for code in codes[:5])
    best = sorted(((c[0].score, c[0].code in right) for c, right in both if c), reverse=True)
    scores, correct = np.array(best).reshape(-1, 2).T
    last_of_score = np.diff(scores, append=-1) != 0
    sure = np.flatnonzero(last_of_score & (correct.cumsum() >= SURE * np.arange(1, len(best) + 1)))
    return Scores(
        len(both),
        float(hits.sum() / max(counts.sum(), 1)),
        float(hits.sum() / wanted.sum()),
        float(2 * hits.sum() / (counts.sum() + wanted.sum())),
        float(np.mean(hits / np.maximum(counts, wanted))),
        float(five / wanted.sum()),
        float(scores[sure[-1]]) if len(sure) else None,
        float((sure[-1] + 1) / len(both)) if len(sure) else 0.0,
    )
