"""Products of a few rows with a small matrix, in which no row's result depends on the others.

BLAS spends such a call on packing and threads. Here the weights are packed once: as they are for
training, or for inference as small integers, with a scale for each column and each row of inputs.
"""

import numpy as np
from numpy.typing import NDArray

from spacy_cner.network.kernels.compiling import Floats, Ints, inline, kernel
from spacy_cner.network.kernels.lanes import LANES, aligned, filled, lane_max, larger, load, store
from spacy_cner.network.kernels.tiles import BITS, OFFSET, PANEL, make_tile, store_rounded

# Strips of PANEL columns, (strip, depth, PANEL): floats, or rounded weights in 32-bit lanes.
Packed = NDArray[np.float32 | np.int32]

_tile1, _tile2, _tile3, _tile4 = map(make_tile, (1, 2, 3, 4))
_IN_A_LANE = 32 // BITS
_BLOCK = 32


@inline
def _largest(lanes: int) -> np.float32:
    """The largest integer that fits, and whose squares over so many lanes cannot overflow."""
    return np.float32(min(2 ** (BITS - 1) - 1, int(np.sqrt(2.0**30 / (lanes + 1)))))


@kernel
def pack(weights: Floats) -> Packed:
    """Zero-padded to whole strips."""
    depth, width = weights.shape
    count = -(-width // PANEL)
    panels = aligned(count * depth, PANEL)
    for k in range(depth):
        for j in range(0, count * PANEL, LANES):
            store(panels, j // PANEL * depth + k, j % PANEL, LANES, load(weights, k, j, width - j))
    return panels.reshape(count, depth, PANEL)


def pack_rounded(weights: Floats) -> Packed:
    weights = np.pad(weights, [(0, -len(weights) % _IN_A_LANE), (0, 0)])
    depth, width = len(weights) // _IN_A_LANE, weights.shape[1]
    steps = np.abs(weights).max(0, initial=1e-20) / _largest.py_func(depth)
    integers = np.rint(weights / steps).astype(f"i{BITS // 8}")
    lanes = integers.reshape(depth, _IN_A_LANE, width).transpose(0, 2, 1).copy().view("f")[..., 0]
    starts = -OFFSET * integers.sum(0, dtype=np.int32)
    return pack(np.vstack([lanes, starts.view("f"), steps])).view(np.int32)


@inline
def scratch(height: int, packed: Packed) -> Floats:
    """Room for the result of `multiply`, and for its rounded inputs."""
    return aligned(height, len(packed) * PANEL + packed.shape[1] + LANES)


@inline
def _round(a: Floats, rows: Ints, packed: Packed, out: Floats) -> None:
    width, first, largest = a.shape[1], len(packed) * PANEL, _largest(packed.shape[1] - 2)
    for i in range(len(rows)):
        most = filled(1e-20)
        for j in range(0, width, LANES):
            x = load(a, rows[i], j, width - j)
            most = larger(most, larger(x, 0 - x))
        factor = largest / lane_max(most)
        for j in range(0, width, LANES):
            store_rounded(out, i, first + j // _IN_A_LANE, load(a, rows[i], j, width - j) * factor)
        out[i, -1] = np.float32(1) / factor


@kernel
def multiply(a: Floats, rows: Ints, packed: Packed, out: Floats) -> None:
    """out[i] = a[rows[i]] @ weights. Against float weights, `a` may have columns to spare."""
    if isinstance(packed.flat[0], np.int32):
        _round(a, rows, packed, out)
    for p in range(len(packed)):
        for top in range(0, len(rows), 4):
            left = len(rows) - top
            if left >= 4:
                _tile4(a, rows, packed, out, top, p)
            elif left == 3:
                _tile3(a, rows, packed, out, top, p)
            elif left == 2:
                _tile2(a, rows, packed, out, top, p)
            else:
                _tile1(a, rows, packed, out, top, p)


@kernel
def affine(a: Floats, packed: Packed, bias: Floats) -> Floats:
    """a @ weights + bias, of which the last is one row."""
    block, rows, width = scratch(_BLOCK, packed), np.arange(len(a)), bias.shape[1]
    out = np.empty((len(a), width), np.float32)
    for top in range(0, len(a), _BLOCK):
        multiply(a, rows[top : top + _BLOCK], packed, block)
        for i in range(min(_BLOCK, len(a) - top)):
            for j in range(0, width, LANES):
                n = width - j
                store(out, top + i, j, n, load(block, i, j, n) + load(bias, 0, j, n))
    return out
