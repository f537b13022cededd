"""Products of a few rows with a small matrix, in which no row's result depends on the others.

BLAS spends such a call on packing and threads. Here the weights are packed once: as they are for
training, or for inference as small integers, with a scale for each column and each row of inputs.
"""

import numpy as np
from numpy.typing import NDArray

from spacy_cner.network.kernels.compiling import Floats, Ints, inline, kernel
from spacy_cner.network.kernels.lanes import LANES, aligned, filled, lane_max, larger, load, store
from spacy_cner.network.kernels.tiles import (
    HAS_BYTES,
    HAS_VNNI,
    HEIGHT,
    OFFSET,
    PANEL,
    make_tile,
    store_rounded,
)

# Strips of PANEL columns, (strip, depth, PANEL): floats, or rounded weights in 32-bit lanes.
Packed = NDArray[np.float32 | np.int32 | np.uint32]

_tile1, _tile2, _tile3, _tile4, _tile5 = map(make_tile, range(1, HEIGHT + 1))
# Rows that are multiplied at once, and rows that a product of two tall matrices sums at once.
_BLOCK, _TALL_BLOCK = 20, 256


@inline
def _largest_short(lanes: int) -> np.float32:
    """The largest integer whose squares over so many lanes cannot overflow."""
    return np.float32(int(np.sqrt(2.0**30 / (lanes + 1))))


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


@kernel
def _pack_integers(weights: Floats, steps: Floats, bits: int, offset: int) -> Floats:
    """Each column in units of its step. `offset` is what will be added to each input."""
    in_a_lane, factors, width = 32 // bits, np.float32(1) / steps, len(steps)
    rows = np.zeros((-(-len(weights) // in_a_lane) + 2, width), np.float32)
    lanes, mask = rows.view(np.int32), np.int32(2**bits - 1)
    for j in range(width):
        rows[-1, j] = steps[j]
    for k in range(len(weights)):
        source, target, starts = weights[k], lanes[k // in_a_lane], lanes[-2]
        shift = np.int32(k % in_a_lane * bits)
        for j in range(width):
            integer = np.int32(np.rint(source[j] * factors[j]))
            target[j] |= np.int32(integer & mask) << shift
            starts[j] -= np.int32(offset) * integer
    return pack(rows)


@kernel
def pack_shorts(weights: Floats) -> Packed:
    width = weights.shape[1]
    steps = np.empty((1, width), np.float32)
    for j in range(0, width, LANES):
        most = filled(1e-20)
        for k in range(len(weights)):
            x = load(weights, k, j, width - j)
            most = larger(most, larger(x, 0 - x))
        store(steps, 0, j, width - j, most / _largest_short((len(weights) + 1) // 2))
    return _pack_integers(weights, steps[0], np.int64(16), np.int64(0)).view(np.int32)


def pack_rounded(weights: Floats) -> Packed:
    """For inference: as bytes where the CPU multiplies them, and else as 16-bit integers."""
    if not HAS_BYTES:
        return pack_shorts(weights)
    weights = np.pad(weights, [(0, -len(weights) % 8), (0, 0)])
    steps = np.abs(weights).max(0, initial=1e-20) / 127
    if not HAS_VNNI:
        # A tile sums each four products in 16 bits, and inputs go up to 127.
        fours = weights.reshape(len(weights) // 8, 2, 2, 2, weights.shape[1])
        for side in (fours, -fours):
            steps = np.maximum(steps, side.clip(0).sum((1, 3)).max((0, 1), initial=0) / 256)
    return _pack_integers(weights, steps, 8, OFFSET).view(np.uint32)


@inline
def scratch(height: int, packed: Packed) -> Floats:
    """Room for the result of `multiply`, and for its rounded inputs."""
    return aligned(height, len(packed) * PANEL + packed.shape[1] + LANES)


@inline
def _round(a: Floats, rows: Ints, packed: Packed, out: Floats, in_a_lane: int) -> None:
    first, depth = len(packed) * PANEL, packed.shape[1] - 2
    width = min(a.shape[1], depth * in_a_lane)
    largest = np.float32(OFFSET - 1) if in_a_lane == 4 else _largest_short(depth)
    for i in range(len(rows)):
        most = filled(1e-20)
        for j in range(0, width, LANES):
            x = load(a, rows[i], j, width - j)
            most = larger(most, larger(x, 0 - x))
        factor = largest / lane_max(most)
        for j in range(0, width, LANES):
            x = load(a, rows[i], j, width - j) * factor
            store_rounded(out, i, first + j // in_a_lane, x, packed)
        out[i, -1] = np.float32(1) / factor


@kernel
def multiply(a: Floats, rows: Ints, packed: Packed, out: Floats) -> None:
    """out[i] = a[rows[i]] @ weights. `a` may have columns to spare."""
    height = HEIGHT
    if isinstance(packed.flat[0], np.uint32):
        _round(a, rows, packed, out, 4)
        height -= 1  # two rows of weights take more registers
    elif isinstance(packed.flat[0], np.int32):
        _round(a, rows, packed, out, 2)
    for p in range(len(packed)):
        for top in range(0, len(rows), height):
            left = min(len(rows) - top, height)
            if left == 5:
                _tile5(a, rows, packed, out, top, p)
            elif left == 4:
                _tile4(a, rows, packed, out, top, p)
            elif left == 3:
                _tile3(a, rows, packed, out, top, p)
            elif left == 2:
                _tile2(a, rows, packed, out, top, p)
            else:
                _tile1(a, rows, packed, out, top, p)


@kernel
def product_plus(
    a: Floats, rows: Ints, packed: Packed, table: Floats, added: Ints, out: Floats
) -> None:
    """out[rows] = a[rows] @ weights + table[added[rows]]."""
    block, width = scratch(_BLOCK, packed), table.shape[1]
    for top in range(0, len(rows), _BLOCK):
        multiply(a, rows[top : top + _BLOCK], packed, block)
        for i in range(min(_BLOCK, len(rows) - top)):
            row = rows[top + i]
            source = added[row]
            for j in range(0, width, LANES):
                n = width - j
                store(out, row, j, n, load(block, i, j, n) + load(table, source, j, n))


@kernel
def affine(a: Floats, packed: Packed, bias: Floats) -> Floats:
    """a @ weights + bias, of which the last is one row."""
    out = np.empty((len(a), bias.shape[1]), np.float32)
    product_plus(a, np.arange(len(a)), packed, bias, np.zeros(len(a), np.int64), out)
    return out


@kernel
def tall_product(a: Floats, b: Floats) -> Floats:
    """a.T @ b, with both rounded."""
    out, zeros = (
        np.zeros((a.shape[1], b.shape[1]), np.float32),
        np.zeros((1, b.shape[1]), np.float32),
    )
    for top in range(0, len(a), _TALL_BLOCK):
        rows = slice(top, top + _TALL_BLOCK)
        columns = np.empty((a.shape[1], len(a[rows])), np.float32)
        for j in range(len(columns)):
            for k in range(columns.shape[1]):
                columns[j, k] = a[top + k, j]
        part = affine(columns, pack_shorts(b[rows]), zeros)
        for i in range(len(out)):
            for j in range(out.shape[1]):
                out[i, j] += part[i, j]
    return out
