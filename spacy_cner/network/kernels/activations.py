"""Activation functions of vectors, as polynomials and their ratios."""

from math import exp, factorial

import numpy as np
from numpy.polynomial import Polynomial

from spacy_cner.network.kernels.compiling import inline
from spacy_cner.network.kernels.lanes import Vector, filled, larger, smaller


def _tanh_fraction(depth: int) -> list[tuple[np.float32, ...]]:
    """P and Q of tanh(x) = x P(x²) / Q(x²), from Lambert's continued fraction."""
    p, q = Polynomial([0.0]), Polynomial([1.0])
    for k in range(depth, 0, -1):
        p, q = q, (2 * k - 1) * q + Polynomial([0.0, 1.0]) * p
    return [tuple(np.float32(c / q.coef[0]) for c in part.trim().coef[::-1]) for part in (p, q)]


_P, _Q = _tanh_fraction(11)
_LIMIT = 6.6
_EXP = tuple(np.float32(exp(-0.5) / factorial(k)) for k in range(7, -1, -1))
LEAST_EXPONENT = -30.0


@inline
def _horner(coefficients: tuple[np.float32, ...], x: Vector) -> Vector:
    total = filled(coefficients[0])
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inline
def tanh(x: Vector) -> Vector:
    """Within 1e-5 of tanh."""
    x = larger(smaller(x, _LIMIT), -_LIMIT)
    return x * _horner(_P, x * x) / _horner(_Q, x * x)


@inline
def sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * tanh(0.5 * x)


@inline
def gate_exp(gate: Vector) -> Vector:
    """exp(gate - 1) for a gate in [0, 1]; the shift cancels in a softmax."""
    return _horner(_EXP, gate - 0.5)


@inline
def floored_exp(x: Vector) -> Vector:
    """exp(max(x, LEAST_EXPONENT)) for x up to zero, but zero for minus infinity."""
    result = gate_exp(larger(x, LEAST_EXPONENT) * (1 / 32) + 1)
    for _ in range(5):
        result = result * result
    return smaller(result, larger(x + 1e30, 0))
