"""Beta calibration (Kull et al., 2017): new log-odds = a log p - b log(1 - p) + c."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
UNCALIBRATED = (1.0, 1.0, 0.0)
LOWEST_THRESHOLD = 0.25


def _log_odds(probabilities: Doubles, calibration: Sequence[float]) -> Doubles:
    a, b, c = calibration
    # Nearer to 1 than this, single precision leaves only noise.
    p = np.minimum(np.maximum(probabilities, 1e-4), 1 - 1e-4)
    return a * np.log(p) - b * np.log1p(-p) + c


def calibrated(probabilities: Doubles, calibration: Sequence[float]) -> Doubles:
    return 1 / (1 + np.exp(-_log_odds(probabilities, calibration)))


def best_threshold(confidences: Doubles, correct: NDArray[np.bool_], answers: int) -> float:
    """An entity raises the expected F1 if its confidence is over half of the best F1 (Lipton et
    al., 2014). That is far steadier on a small dev set than the cut which gave the best F1.
    """
    right = correct[np.argsort(-confidences, kind="stable")].cumsum()
    half = (right / (np.arange(1, len(right) + 1) + answers)).max(initial=0)
    return round(max(float(half), LOWEST_THRESHOLD), 3)


def fit(probabilities: Doubles, correct: NDArray[np.bool_]) -> list[float]:
    """Maximum likelihood, drawn towards no change so that a few entities cannot run wild."""
    from scipy.optimize import minimize

    def cost(calibration: Doubles) -> float:
        odds = _log_odds(probabilities, calibration.tolist())
        misfit = np.logaddexp(0, np.where(correct, -odds, odds)).sum()
        return float(misfit + np.square(calibration - UNCALIBRATED).sum())

    # With a and b positive, the order of the entities' confidences is kept.
    bounds = [(0.05, None), (0.05, None), (None, None)]
    return minimize(cost, UNCALIBRATED, bounds=bounds).x.round(4).tolist()
