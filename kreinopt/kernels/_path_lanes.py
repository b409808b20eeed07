"""Eight doubles as one value in compiled code.

LLVM does not vectorise the short loops and the minima of the path kernels by itself. Its vector type is
portable: it becomes one AVX-512, two AVX2 or four NEON registers. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_QUAD = ir.VectorType(ir.DoubleType(), 4)

# numba's annotations know neither its private options nor how an intrinsic is called.
njit: Any = numba.njit
intrinsic: Any = extending.intrinsic

# These loops allocate nothing, and counting references to their arrays would cost more than their work.
compiled = njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
inlined = njit(nogil=True, _nrt=False, error_model="numpy", forceinline=True, no_cpython_wrapper=True)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="PathLanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, of: Any = _VECTOR) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), of.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The lanes from flat position `at` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=8)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _lanes(types.float64), emit


@intrinsic
def transpose_quad(_: Any, source: Any, rows: Any, shift: Any, target: Any, at: Any) -> Any:
    """``target[at + LANES * j + i] = source[rows[i] + shift + j]`` for i and j below 4."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        starts = [builder.add(row, args[2]) for row in cgutils.unpack_tuple(builder, args[1])]
        a, b, c, d = (
            builder.load(_address(context, builder, source, args[0], start, _QUAD), align=8)
            for start in starts
        )
        for j in range(4):
            half = [0, 1, 4, 5] if j < 2 else [2, 3, 6, 7]
            pair = _shuffle(builder, a, c, half), _shuffle(builder, b, d, half)
            column = _shuffle(builder, *pair, [1, 5, 3, 7] if j % 2 else [0, 4, 2, 6])
            place = builder.add(args[4], args[4].type(LANES * j))
            builder.store(column, _address(context, builder, target, args[3], place, _QUAD), align=8)

    return types.void(source, types.UniTuple(types.intp, 4), types.intp, target, types.intp), emit


def _binary(build: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, args: build(builder, *args)

    return operation


def _reduction(build: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            low, high = (_shuffle(builder, value, value, list(range(k, k + half))) for k in (0, half))
            value = build(builder, low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    @intrinsic
    def operation(_: Any, a: Any) -> Any:
        return types.float64(_lanes), emit

    return operation


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # "contract" lets a product and a sum fuse.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _shift_into_exponent(builder: Any, value: Any, rounded: Any) -> Any:
    integers = ir.VectorType(ir.IntType(64), LANES)
    power = builder.shl(builder.bitcast(rounded, integers), ir.Constant(integers, [52] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(value, integers), power), _VECTOR)


def _zero_unless_positive(builder: Any, value: Any, test: Any) -> Any:
    zero = ir.Constant(_VECTOR, [0.0] * LANES)
    return builder.select(builder.fcmp_ordered(">", test, zero), value, zero)


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    build = _arithmetic(instruction)
    lower_builtin(symbol, _Lanes, _Lanes)(lambda context, builder, signature, args: build(builder, *args))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
minimum, maximum = _binary(_pick("<")), _binary(_pick(">"))
smallest, largest, total = _reduction(_pick("<")), _reduction(_pick(">")), _reduction(_arithmetic("fadd"))
_times_power_of_two, _where_positive = _binary(_shift_into_exponent), _binary(_zero_unless_positive)

# Adding this leaves a number's nearest integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_LOG_2 = math.log(2.0)
_TAYLOR = tuple(1.0 / math.factorial(k) for k in range(12, -1, -1))


@inlined
def decay(x: Any, cutoff: float) -> Any:
    """exp(−x) for x ≥ 0, to a relative 1e-13, and 0 from `cutoff` (at most 700) on."""
    x = minimum(x, splat(cutoff))
    rounded = splat(_ROUNDER) - x * splat(1.0 / _LOG_2)
    rest = (splat(_ROUNDER) - rounded) * splat(_LOG_2) - x
    value = splat(_TAYLOR[0])
    for k in range(1, len(_TAYLOR)):
        value = value * rest + splat(_TAYLOR[k])
    return _where_positive(_times_power_of_two(value, rounded), splat(cutoff) - x)
