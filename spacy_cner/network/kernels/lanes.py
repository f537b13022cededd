"""A Numba type for one vector register of floats, in LLVM's portable operations.

Numba's own vectoriser leaves the end of each short row to scalar code, and keeps nothing in a
register from one loop to the next. With this type a kernel does both itself. A vector takes
+, -, * and / with another vector or a number.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, codegen, types
from numba.extending import lower_builtin, models, register_model, type_callable

from spacy_cner.network.kernels.compiling import Floats, inline

# Those that Numba compiles for.
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", codegen.get_host_cpu_features()).split(",")
LANES = 16 if "+avx512f" in FEATURES else 8

INT = ir.IntType(32)
FLOATS, INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(INT, LANES)

type Vector = Any
# An intrinsic is called without its first parameter, which Numba's type hints do not know.
intrinsic: Callable[[Callable], Any] = extending.intrinsic


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, FLOATS)


VECTOR = _VectorType()


def spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, INT(0))
    return builder.shuffle_vector(first, first, INTS(None))


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, **options)


def address(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    """A pointer to one element of an array."""
    array = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, array, list(indices))


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def typing(context: Any) -> Callable[[Any, Any], Any]:
        return lambda a, b: VECTOR if VECTOR in (a, b) else None

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, types.Number)
    @lower_builtin(function, types.Number, _VectorType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (
            x if kind == VECTOR else spread(builder, context.cast(builder, x, kind, types.float32))
            for x, kind in zip(args, signature.args, strict=True)
        )
        return emit(builder, a, b)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


def larger(a: Vector, b: Vector) -> Vector:
    """The larger of each pair of lanes. Only kernels can call this."""


def smaller(a: Vector, b: Vector) -> Vector:
    """The smaller of each pair of lanes. Only kernels can call this."""


_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(smaller, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return spread(builder, args[0])

    return VECTOR(types.float32), generate


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{LANES}f32", FLOATS.element(-0.0)
        return call(builder, name, zero.type, zero, args[0], fastmath=["reassoc"])

    return types.float32(VECTOR), generate


@intrinsic
def lane_max(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"vector.reduce.fmax.v{LANES}f32"
        return call(builder, name, FLOATS.element, args[0], fastmath=["nnan"])

    return types.float32(VECTOR), generate


def _access(context: Any, builder: Any, signature: Any, args: Any, emit: Callable) -> None:
    """`emit(pointer, mask)`. Only AVX-512 masks for free, so others pass by a full mask."""
    pointer = address(context, builder, signature.args[0], *args[:3])
    pointer, count = builder.bitcast(pointer, FLOATS.as_pointer()), builder.trunc(args[3], INT)
    mask = builder.icmp_signed("<", INTS(list(range(LANES))), spread(builder, count))
    if LANES == 16:
        emit(pointer, mask)
        return
    with builder.if_else(builder.icmp_signed(">=", count, INT(LANES)), True) as (whole, part):
        with whole:
            emit(pointer, mask.type([1] * LANES))
        with part:
            emit(pointer, mask)


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """array[row, column : column + count], as far as fits, then zeros."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = cgutils.alloca_once(builder, FLOATS)

        def emit(pointer: Any, mask: Any) -> None:
            name = f"masked.load.v{LANES}f32.p0"
            builder.store(call(builder, name, FLOATS, pointer, INT(4), mask, FLOATS(None)), result)

        _access(context, builder, signature, args, emit)
        return builder.load(result)

    return VECTOR(array, types.intp, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, count: Any, vector: Any) -> Any:
    """Write at most `count` lanes, from array[row, column] on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def emit(pointer: Any, mask: Any) -> None:
            name = f"masked.store.v{LANES}f32.p0"
            call(builder, name, ir.VoidType(), args[4], pointer, INT(4), mask)

        _access(context, builder, signature, args, emit)

    return types.void(array, types.intp, types.intp, types.intp, VECTOR), generate


@inline
def aligned(height: int, width: int) -> Floats:
    """An empty array that starts on a cache line, with its rows widened to whole vectors."""
    width = -(-width // LANES) * LANES
    memory = np.empty(height * width + 16, np.float32)
    skip = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[skip : skip + height * width].reshape(height, width)
