"""Numba building blocks for the CPU kernels: a few-row matrix product, and activations.

A recurrent step multiplies a handful of rows by a small matrix. BLAS spends such a call on
packing and threads; here the weights are packed once and a tile stays in vector registers.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

# A tile is up to 4 rows of VECTORS vectors, which fits the 32 (AVX-512) or 16 (AVX2) registers.
_AVX512 = "+avx512f" in codegen.get_host_cpu_features()
LANES, VECTORS = (16, 4) if _AVX512 else (8, 3)
PANEL = LANES * VECTORS

HALF, ONE = np.float32(0.5), np.float32(1)
# Everything but "no infinities": the CRF bars a tag with a score of minus infinity.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}
inline = numba.njit(forceinline=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk if any folder for it is writable."""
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


def _tile(height: int) -> Any:
    """out[top + r, panel p] = a[rows[top + r]] @ panels[p], for r below `height`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a, rows, panels, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], args, strict=False)
        )
        top, p = args[4:]
        vector = ir.VectorType(ir.FloatType(), LANES)
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        flags = ["contract"]

        def size(array: Any, axis: int) -> Any:
            return builder.extract_value(array.shape, axis)

        def vectors(array: Any, index: Any) -> list[Any]:
            start = builder.gep(array.data, [index])
            starts = (builder.gep(start, [top.type(v * LANES)]) for v in range(VECTORS))
            return [builder.bitcast(pointer, vector.as_pointer()) for pointer in starts]

        lines = [builder.add(top, top.type(r)) for r in range(height)]
        starts = [
            builder.mul(builder.load(builder.gep(rows.data, [line])), size(a, 1)) for line in lines
        ]
        sums = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in range(VECTORS)]
            for _ in lines
        ]
        with cgutils.for_range(builder, size(panels, 1)) as loop:
            k = builder.add(builder.mul(p, size(panels, 1)), loop.index)
            pointers = vectors(panels, builder.mul(k, top.type(PANEL)))
            weights = [builder.load(pointer, align=4) for pointer in pointers]
            for start, row_sums in zip(starts, sums, strict=True):
                scalar = builder.load(builder.gep(a.data, [builder.add(start, loop.index)]))
                first = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                spread = builder.shuffle_vector(first, first, zeros)
                for weight, total in zip(weights, row_sums, strict=True):
                    product = builder.fmul(spread, weight, flags=flags)
                    builder.store(builder.fadd(builder.load(total), product, flags=flags), total)
        for line, row_sums in zip(lines, sums, strict=True):
            index = builder.add(builder.mul(line, size(out, 1)), builder.mul(p, top.type(PANEL)))
            for pointer, total in zip(vectors(out, index), row_sums, strict=True):
                builder.store(builder.load(total), pointer, align=4)

    @intrinsic
    def tile(typing: Any, a: Any, rows: Any, panels: Any, out: Any, top: Any, p: Any) -> Any:
        return types.void(a, rows, panels, out, types.intp, types.intp), generate

    return tile


_tile1, _tile2, _tile3, _tile4 = map(_tile, (1, 2, 3, 4))


@kernel
def pack(weights: Floats) -> Floats:
    """Cut (K, N) weights into zero-padded (panel, K, PANEL) strips, aligned to a cache line."""
    depth, width = weights.shape
    count = -(-width // PANEL)
    memory = np.zeros(count * depth * PANEL + 16, np.float32)
    skip = -np.int64(memory.ctypes.data) % 64 // 4
    panels = memory[skip : skip + count * depth * PANEL].reshape(count, depth, PANEL)
    for p in range(count):
        for k in range(depth):
            source, target = weights[k, p * PANEL : (p + 1) * PANEL], panels[p, k]
            for j in range(len(source)):
                target[j] = source[j]
    return panels


@kernel
def scratch(height: int, panels: Floats) -> Floats:
    """Room for the result of `multiply`, padding included."""
    return np.empty((height, len(panels) * PANEL), np.float32)


@kernel
def multiply(a: Floats, rows: Ints, panels: Floats, out: Floats) -> None:
    """out[i] = a[rows[i], :K] @ weights. A row's result does not depend on the other rows."""
    whole = len(rows) // 4 * 4
    for p in range(len(panels)):
        for top in range(0, whole, 4):
            _tile4(a, rows, panels, out, top, p)
        if len(rows) - whole == 3:
            _tile3(a, rows, panels, out, whole, p)
        elif len(rows) - whole == 2:
            _tile2(a, rows, panels, out, whole, p)
        elif len(rows) - whole == 1:
            _tile1(a, rows, panels, out, whole, p)
