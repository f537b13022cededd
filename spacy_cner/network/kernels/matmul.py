"""Products of a few rows with a small matrix, in which no row's result depends on the others.

BLAS spends such a call on packing and threads. Here the weights are packed once: as they are for
training, or for inference as 16-bit integers, which halves both the arithmetic and the memory.
"""

import numpy as np

from spacy_cner.network.kernels.simd import HALF, Floats, Ints, inline, kernel
from spacy_cner.network.kernels.tiles import PANEL, make_tile

# Strips of PANEL columns, (strip, depth, PANEL), and what one integer step of a weight is worth,
# which is zero if the weights are floats.
Packed = tuple[Floats, float]

_float1, _float2, _float3, _float4 = (make_tile(n, pairs=False) for n in (1, 2, 3, 4))
_pair1, _pair2, _pair3, _pair4 = (make_tile(n, pairs=True) for n in (1, 2, 3, 4))
_BLOCK = 32


@inline
def _largest(depth: int) -> np.float32:
    """The largest integer whose squares over `depth` pairs cannot overflow 32 bits."""
    return np.float32(int(np.sqrt(2.0**30 / (depth + 1))))


@kernel
def _strips(weights: Floats) -> Floats:
    """Zero-padded to whole strips, and aligned to a cache line."""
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


def pack(weights: Floats) -> Packed:
    return _strips(np.ascontiguousarray(weights)), 0.0


def pack_rounded(weights: Floats) -> Packed:
    """Each weight is off by about a ten-thousandth of the largest."""
    weights = np.pad(weights, [(0, len(weights) % 2), (0, 0)])
    step = float(np.abs(weights).max(initial=1e-20) / _largest.py_func(len(weights) // 2))
    integers = np.rint(weights / step).astype(np.int16)
    pairs = np.ascontiguousarray(np.stack([integers[::2], integers[1::2]], -1))
    return _strips(pairs.view(np.float32)[..., 0].copy()), step


@kernel
def scratch(height: int, packed: Packed) -> Floats:
    """Room for the result of `multiply`, padding included."""
    return np.empty((height, len(packed[0]) * PANEL), np.float32)


@kernel
def _rounded(a: Floats, rows: Ints, depth: int, step: float) -> Floats:
    """Rows as pairs of integers, each row on a scale of its own, which follows it."""
    out = np.zeros((len(rows), depth + 1), np.float32)
    integers, bits, largest = out.view(np.int16), a.view(np.int32), _largest(depth)
    for i in range(len(rows)):
        source, source_bits, target = a[rows[i]], bits[rows[i]], integers[i]
        # Without their signs, floats are ordered as their bits, and that maximum vectorises.
        most = np.int32(1 << 28)  # a tiny number, for a row of zeros
        for j in range(len(source)):
            most = max(most, np.int32(source_bits[j] & 0x7FFFFFFF))
        factor = largest / np.int32(most).view(np.float32)
        for j in range(len(source)):
            target[j] = np.int32(np.floor(source[j] * factor + HALF))
        out[i, depth] = step / factor
    return out


@kernel
def multiply(a: Floats, rows: Ints, packed: Packed, out: Floats) -> None:
    """out[i] = a[rows[i]] @ weights. Against float weights, `a` may have columns to spare."""
    panels, step = packed
    if step:
        a, rows = _rounded(a, rows, panels.shape[1], step), np.arange(len(rows))
    for p in range(len(panels)):
        for top in range(0, len(rows), 4):
            args, left = (a, rows, panels, out, top, p), len(rows) - top
            if left >= 4:
                _pair4(*args) if step else _float4(*args)
            elif left == 3:
                _pair3(*args) if step else _float3(*args)
            elif left == 2:
                _pair2(*args) if step else _float2(*args)
            else:
                _pair1(*args) if step else _float1(*args)


@kernel
def affine(a: Floats, packed: Packed, bias: Floats, out: Floats) -> None:
    """out = a @ weights + bias."""
    block = scratch(_BLOCK, packed)
    for top in range(0, len(a), _BLOCK):
        rows = np.arange(top, min(top + _BLOCK, len(a)))
        multiply(a, rows, packed, block)
        for i in range(len(rows)):
            source, target = block[i], out[top + i]
            for j in range(len(bias)):
                target[j] = source[j] + bias[j]
