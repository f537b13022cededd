"""The calibration of confidences, and precision and recall at each threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spacy_cner.evaluation.pairing import CORRECT, Match

BINS = 10


def calibration(matches: Sequence[Match]) -> dict[str, Any] | None:
    """Expected calibration error over equal-width bins, of predictions that have a confidence."""
    rated = [
        (m.predicted.confidence, m.kind == CORRECT)
        for m in matches
        if m.predicted and m.predicted.confidence is not None
    ]
    if not rated:
        return None
    confidence, correct = np.array(rated, dtype=float).T
    index = np.clip((confidence * BINS).astype(int), 0, BINS - 1)
    bins = [
        {
            "from": i / BINS,
            "to": (i + 1) / BINS,
            "count": int((index == i).sum()),
            "confidence": float(confidence[index == i].mean()),
            "precision": float(correct[index == i].mean()),
        }
        for i in np.unique(index).tolist()
    ]
    gap = sum(b["count"] * abs(b["confidence"] - b["precision"]) for b in bins)
    return {"ece": gap / len(rated), "count": len(rated), "bins": bins}


def precision_recall_curve(matches: Sequence[Match]) -> list[dict[str, float]]:
    """Strict precision and recall of the predictions at or above each threshold.

    A prediction with no confidence, such as a rule's, passes every threshold.
    """
    answers = sum(m.gold is not None for m in matches)
    guesses = [(m.predicted, m.kind == CORRECT) for m in matches if m.predicted]
    confidence = np.array([np.inf if p.confidence is None else p.confidence for p, _ in guesses])
    correct = np.array([right for _, right in guesses], dtype=bool)
    curve = []
    for threshold in (np.arange(101) / 100).tolist():
        if (kept := correct[confidence >= threshold]).size:
            curve.append(
                {"threshold": threshold, "p": float(kept.mean()), "r": int(kept.sum()) / answers}
            )
    return curve
