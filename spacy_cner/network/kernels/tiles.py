"""The innermost loop of a matrix product, which keeps a tile of sums in registers.

Weights are floats, or rounded: each 32-bit lane then holds several small integers, which a CPU
multiplies and adds in one or two instructions. They have 8 bits where it has VNNI, and else 16.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from spacy_cner.network.kernels.lanes import (
    FEATURES,
    FLOATS,
    INTS,
    LANES,
    VECTOR,
    address,
    call,
    intrinsic,
    spread,
)

# A tile is up to HEIGHT rows of VECTORS vectors. With the weights and the products on their way,
# that fits the 32 (AVX-512) or 16 (AVX2) registers.
HEIGHT, VECTORS = 5, 4 if LANES == 16 else 2
PANEL = LANES * VECTORS
BITS = 8 if ("+avx512vnni" if LANES == 16 else "+avxvnni") in FEATURES else 16
# VNNI takes one side without a sign, so this is added to each input.
OFFSET = 128 if BITS == 8 else 0


def _add_floats(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _add_integers(builder: Any, total: Any, a: Any, b: Any) -> Any:
    if BITS == 8:
        a, b = builder.bitcast(a, INTS), builder.bitcast(b, INTS)
        return call(builder, f"x86.avx512.vpdpbusd.{32 * LANES}", INTS, total, a, b)
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(x, narrow), wide) for x in (a, b)))
    even, odd = (
        builder.shuffle_vector(products, products, INTS([2 * i + first for i in range(LANES)]))
        for first in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


@intrinsic
def store_rounded(typing: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write the nearest integers, as a tile reads them, from array[row, column] on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # Beside 1.5 * 2**23, a float has no fraction, and its low bits are the integer.
        shifted = builder.fadd(args[3], FLOATS([1.5 * 2**23 + OFFSET] * LANES))
        small = builder.trunc(
            builder.bitcast(shifted, INTS), ir.VectorType(ir.IntType(BITS), LANES)
        )
        pointer = address(context, builder, signature.args[0], *args[:3])
        builder.store(small, builder.bitcast(pointer, small.type.as_pointer()), align=4)

    return types.void(array, types.intp, types.intp, VECTOR), generate


def make_tile(height: int) -> Any:
    """tile(a, rows, panels, out, top, p): out[top + r, panel p] = a[rows[top + r]] @ panels[p].

    Rounded panels end with two more rows: where each column's sum starts, and its scale. Their
    inputs are read from `out`, where each row's follow its results, with their scale at the end.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        top, p = args[4:]
        number, is_rounded = top.type, signature.args[2].dtype == types.int32
        add, kind = (_add_integers, INTS) if is_rounded else (_add_floats, FLOATS)

        def at(array: int, *indices: Any) -> Any:
            return address(context, builder, signature.args[array], args[array], *indices)

        def size(array: int, axis: int) -> Any:
            made = context.make_array(signature.args[array])(context, builder, args[array])
            return builder.extract_value(made.shape, axis)

        def vectors(start: Any, kind: Any = FLOATS) -> list[Any]:
            starts = (builder.gep(start, [number(v * LANES)]) for v in range(VECTORS))
            return [builder.bitcast(pointer, kind.as_pointer()) for pointer in starts]

        def panel_row(k: Any, kind: Any = FLOATS) -> list[Any]:
            return [builder.load(x, align=4) for x in vectors(at(2, p, k, number(0)), kind)]

        lines, depth = [builder.add(top, number(r)) for r in range(height)], size(2, 1)
        if is_rounded:
            depth = builder.sub(depth, number(2))
            sources = [at(3, line, builder.mul(size(2, 0), number(PANEL))) for line in lines]
        else:
            sources = [at(0, builder.load(at(1, line)), number(0)) for line in lines]
        starts = panel_row(depth, INTS) if is_rounded else [kind(None)] * VECTORS
        sums = [[cgutils.alloca_once_value(builder, start) for start in starts] for _ in lines]
        with cgutils.for_range(builder, depth) as loop:
            weights = panel_row(loop.index)
            for source, row_sums in zip(sources, sums, strict=True):
                x = spread(builder, builder.load(builder.gep(source, [loop.index])))
                for weight, total in zip(weights, row_sums, strict=True):
                    builder.store(add(builder, builder.load(total), x, weight), total)
        for line, row_sums in zip(lines, sums, strict=True):
            results = [builder.load(total) for total in row_sums]
            if is_rounded:
                own = builder.load(at(3, line, builder.sub(size(3, 1), number(1))))
                results = [
                    builder.fmul(builder.sitofp(x, FLOATS), builder.fmul(s, spread(builder, own)))
                    for x, s in zip(results, panel_row(builder.add(depth, number(1))), strict=True)
                ]
            pointers = vectors(at(3, line, builder.mul(p, number(PANEL))))
            for pointer, result in zip(pointers, results, strict=True):
                builder.store(result, pointer, align=4)

    @intrinsic
    def tile(typing: Any, a: Any, rows: Any, panels: Any, out: Any, top: Any, p: Any) -> Any:
        return types.void(a, rows, panels, out, types.intp, types.intp), generate

    return tile
