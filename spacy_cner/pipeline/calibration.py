"""Platt scaling: a slope and a shift on the log-odds that the CRF gives a span."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
UNCALIBRATED = (1.0, 0.0)


def _log_odds(probabilities: Doubles) -> Doubles:
    # Nearer to 1 than this, single precision leaves only noise.
    clipped = probabilities.clip(1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))


def calibrated(probabilities: Doubles, calibration: Sequence[float]) -> Doubles:
    slope, shift = calibration
    return 1 / (1 + np.exp(-slope * _log_odds(probabilities) - shift))


def fit(probabilities: Doubles, correct: NDArray[np.bool_]) -> tuple[float, float]:
    """Maximum likelihood, drawn towards no change so that a few entities cannot run wild."""
    from scipy.optimize import minimize

    odds, signs = _log_odds(probabilities), np.where(correct, 1, -1)

    def cost(line: Doubles) -> float:
        misfit = np.logaddexp(0, -signs * (line[0] * odds + line[1])).sum()
        return float(misfit + np.square(line - UNCALIBRATED).sum())

    slope, shift = minimize(cost, UNCALIBRATED, bounds=[(0.05, None), (None, None)]).x
    return round(float(slope), 4), round(float(shift), 4)
