"""The innermost loop of a matrix product, which keeps a tile of sums in registers.

The weights' type says how they are held. Beside floats, each 32-bit lane may hold two 16-bit
integers (int32) or four bytes (uint32), which a CPU multiplies and adds in a few instructions.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from spacy_cner.network.kernels.lanes import (
    FEATURES,
    FLOATS,
    INT,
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
# Only x86 multiplies bytes. It takes one side without a sign, so OFFSET is added to each input.
HAS_BYTES = "+avx2" in FEATURES if LANES == 8 else "+avx512bw" in FEATURES
HAS_VNNI = ("+avxvnni" if LANES == 8 else "+avx512vnni") in FEATURES
OFFSET = 128 if HAS_VNNI else 64


def _narrow(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), 32 * LANES // bits)


def _add_floats(builder: Any, total: Any, pairs: list[Any]) -> Any:
    ((a, b),) = pairs
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _add_shorts(builder: Any, total: Any, pairs: list[Any]) -> Any:
    wide = ir.VectorType(INT, 2 * LANES)
    products = builder.mul(*(builder.sext(builder.bitcast(x, _narrow(16)), wide) for x in pairs[0]))
    even, odd = (
        builder.shuffle_vector(products, products, INTS([2 * i + first for i in range(LANES)]))
        for first in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


def _add_bytes(builder: Any, total: Any, pairs: list[Any]) -> Any:
    """Two lanes at a time. Without VNNI, their products are summed in 16 bits before widening."""
    if HAS_VNNI:
        for pair in pairs:
            lanes = (builder.bitcast(x, INTS) for x in pair)
            total = call(builder, f"x86.avx512.vpdpbusd.{32 * LANES}", INTS, total, *lanes)
        return total
    names = ("avx2.pmadd.ub.sw", "avx2.pmadd.wd"), ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")
    multiply, widen = (f"x86.{name}" for name in names[LANES == 16])
    first, second = (
        call(builder, multiply, _narrow(16), *(builder.bitcast(x, _narrow(8)) for x in pair))
        for pair in pairs
    )
    ones = _narrow(16)([1] * 2 * LANES)
    return builder.add(total, call(builder, widen, INTS, builder.add(first, second), ones))


# For each type of weights: how a tile adds, and how many rows of a panel it takes at a time.
_KINDS = {
    types.float32: (_add_floats, 1),
    types.int32: (_add_shorts, 1),
    types.uint32: (_add_bytes, 2),
}


@intrinsic
def store_rounded(typing: Any, array: Any, row: Any, column: Any, vector: Any, panels: Any) -> Any:
    """Write the nearest integers, as a tile of `panels` reads them, from array[row, column] on."""
    bits, offset = (8, OFFSET) if panels.dtype == types.uint32 else (16, 0)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # Beside 1.5 * 2**23, a float has no fraction, and its low bits are the integer.
        shifted = builder.fadd(args[3], FLOATS([1.5 * 2**23 + offset] * LANES))
        small = builder.trunc(
            builder.bitcast(shifted, INTS), ir.VectorType(ir.IntType(bits), LANES)
        )
        pointer = address(context, builder, signature.args[0], *args[:3])
        builder.store(small, builder.bitcast(pointer, small.type.as_pointer()), align=4)

    return types.void(array, types.intp, types.intp, VECTOR, panels), generate


def make_tile(height: int) -> Any:
    """tile(a, rows, panels, out, top, p): out[top + r, panel p] = a[rows[top + r]] @ panels[p].

    Rounded panels end with two more rows: where each column's sum starts, and its scale. Their
    inputs are read from `out`, where each row's follow its results, with their scale at the end.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        top, p = args[4:]
        number, (add, stride) = top.type, _KINDS[signature.args[2].dtype]
        is_rounded = add is not _add_floats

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
        starts = panel_row(depth, INTS) if is_rounded else [FLOATS(None)] * VECTORS
        sums = [[cgutils.alloca_once_value(builder, start) for start in starts] for _ in lines]
        with cgutils.for_range_slice(builder, number(0), depth, number(stride)) as (first, _):
            rows = [builder.add(first, number(k)) for k in range(stride)]
            weights = list(zip(*map(panel_row, rows), strict=True))
            for source, row_sums in zip(sources, sums, strict=True):
                inputs = [spread(builder, builder.load(builder.gep(source, [k]))) for k in rows]
                for own, total in zip(weights, row_sums, strict=True):
                    pairs = list(zip(inputs, own, strict=True))
                    builder.store(add(builder, builder.load(total), pairs), total)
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
