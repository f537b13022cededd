"""Activation functions of vectors, as polynomials and their ratios."""

from math import exp, factorial

from spacy_cner.network.kernels.compiling import inline
from spacy_cner.network.kernels.lanes import Vector, filled, larger, smaller

# tanh(x) is within 1e-6 of x P(x²) / Q(x²) up to the limit, by a minimax fit. Highest powers first.
_P = (3.92994e-06, 0.0022769738, 0.12302166, 0.99999569)
_Q = (0.00014234918, 0.02107211, 0.45634015, 1.0)
_LIMIT = 7.0
# The same for tanh(x / 2) / 2.
_HALF_P = tuple(c / 4 ** (4 - k) for k, c in enumerate(_P))
_HALF_Q = tuple(c / 4 ** (3 - k) for k, c in enumerate(_Q))
_EXP = tuple(exp(-0.5) / factorial(k) for k in range(7, -1, -1))
LEAST_EXPONENT = -30.0


@inline
def _horner(coefficients: tuple[float, ...], x: Vector) -> Vector:
    total = filled(coefficients[0])
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inline
def tanh(x: Vector) -> Vector:
    x = larger(smaller(x, _LIMIT), -_LIMIT)
    return x * _horner(_P, x * x) / _horner(_Q, x * x)


@inline
def sigmoid(x: Vector) -> Vector:
    x = larger(smaller(x, 2 * _LIMIT), -2 * _LIMIT)
    return 0.5 + x * _horner(_HALF_P, x * x) / _horner(_HALF_Q, x * x)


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
