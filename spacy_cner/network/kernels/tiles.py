"""The innermost loop of a matrix product, written in LLVM's portable vector operations.

Numba's own vectoriser will not keep a tile of sums in registers, which is where the speed is.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic

# A tile is up to 4 rows of VECTORS vectors, which fits the 32 (AVX-512) or 16 (AVX2) registers.
LANES, VECTORS = (16, 4) if "+avx512f" in codegen.get_host_cpu_features() else (8, 3)
PANEL = LANES * VECTORS

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _add_floats(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _add_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """Each lane holds two 16-bit integers. x86 does all of this in one or two instructions."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(x, narrow), wide) for x in (a, b)))
    even, odd = (
        builder.shuffle_vector(products, products, _INTS([2 * i + first for i in range(LANES)]))
        for first in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


def make_tile(height: int, *, pairs: bool) -> Any:
    """tile(a, rows, panels, out, top, p): out[top + r, panel p] = a[rows[top + r]] @ panels[p].

    With `pairs`, the elements of `a` and `panels` are pairs of 16-bit integers, and the element
    after each row of `a` is the number that scales its sums.
    """
    add, kind = (_add_pairs, _INTS) if pairs else (_add_floats, _FLOATS)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a, rows, panels, out = (
            context.make_array(array)(context, builder, value)
            for array, value in zip(signature.args[:4], args, strict=False)
        )
        top, p = args[4:]
        a_width, depth, out_width = (builder.extract_value(x.shape, 1) for x in (a, panels, out))

        def element(array: Any, row: Any, width: Any, column: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def vectors(start: Any) -> list[Any]:
            starts = (builder.gep(start, [top.type(v * LANES)]) for v in range(VECTORS))
            return [builder.bitcast(pointer, _FLOATS.as_pointer()) for pointer in starts]

        lines = [builder.add(top, top.type(r)) for r in range(height)]
        sources = [builder.load(builder.gep(rows.data, [line])) for line in lines]
        sums = [
            [cgutils.alloca_once_value(builder, kind(None)) for _ in range(VECTORS)] for _ in lines
        ]
        with cgutils.for_range(builder, depth) as loop:
            k = builder.add(builder.mul(p, depth), loop.index)
            pointers = vectors(element(panels, k, top.type(PANEL), top.type(0)))
            weights = [builder.load(pointer, align=4) for pointer in pointers]
            for source, row_sums in zip(sources, sums, strict=True):
                x = _spread(builder, builder.load(element(a, source, a_width, loop.index)))
                for weight, total in zip(weights, row_sums, strict=True):
                    builder.store(add(builder, builder.load(total), x, weight), total)
        for line, source, row_sums in zip(lines, sources, sums, strict=True):
            results = [builder.load(total) for total in row_sums]
            if pairs:
                scale = _spread(builder, builder.load(element(a, source, a_width, depth)))
                results = [builder.fmul(builder.sitofp(x, _FLOATS), scale) for x in results]
            pointers = vectors(element(out, line, out_width, builder.mul(p, top.type(PANEL))))
            for pointer, result in zip(pointers, results, strict=True):
                builder.store(result, pointer, align=4)

    @intrinsic
    def tile(typing: Any, a: Any, rows: Any, panels: Any, out: Any, top: Any, p: Any) -> Any:
        return types.void(a, rows, panels, out, types.intp, types.intp), generate

    return tile
