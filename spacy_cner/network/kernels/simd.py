"""How the CPU kernels are compiled, and activations that vectorise."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

HALF, ONE = np.float32(0.5), np.float32(1)
# Everything but "no infinities": the CRF bars a tag with a score of minus infinity.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}
inline = numba.njit(forceinline=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk if any folder for it is writable.

    Numba notices changes to a kernel's own file only: after editing a function that kernels in
    other files call, delete this folder's __pycache__.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def _tanh_fraction(depth: int) -> list[tuple[np.float32, ...]]:
    """P and Q of tanh(x) = x P(x²) / Q(x²), from Lambert's continued fraction."""
    p, q = Polynomial([0.0]), Polynomial([1.0])
    for k in range(depth, 0, -1):
        p, q = q, (2 * k - 1) * q + Polynomial([0.0, 1.0]) * p
    return [tuple(np.float32(c / q.coef[0]) for c in part.trim().coef[::-1]) for part in (p, q)]


_P, _Q = _tanh_fraction(13)
_LIMIT = np.float32(7.2)
_EXP = tuple(np.float32(1 / np.prod(np.arange(1, k + 1))) for k in range(7, -1, -1))


@inline
def _horner(coefficients: tuple[np.float32, ...], x: np.float32) -> np.float32:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inline
def tanh(x: np.float32) -> np.float32:
    """Within 2e-6 of tanh. Unlike a call to libm, a loop over this is vectorised."""
    x = _LIMIT if x > _LIMIT else x
    x = -_LIMIT if x < -_LIMIT else x
    return x * _horner(_P, x * x) / _horner(_Q, x * x)


@inline
def sigmoid(x: np.float32) -> np.float32:
    return HALF + HALF * tanh(HALF * x)


@inline
def gate_exp(gate: np.float32) -> np.float32:
    """exp(gate - 1/2) for a gate in [0, 1]; the shift cancels in a softmax."""
    return _horner(_EXP, gate - HALF)
