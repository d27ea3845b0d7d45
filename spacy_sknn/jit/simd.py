"""A vector of 16 floats for kernels, which LLVM maps to whatever instructions the processor has.

Numba's own vectoriser gives up on short loops and on integer-to-float loads, which is most of our work.
Vectors support `+`, `-`, `*` and `/`. Nothing here checks an index against its bounds.
"""

import operator
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numba.extending
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

LANES = 16  # float32 values in a vector: one AVX-512 register, or one cache line.
CACHE_LINE = 64  # bytes
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INT32 = ir.IntType(32)
_BYTE_POINTER = ir.IntType(8).as_pointer()
_TRUE = ir.IntType(1)(1)

# Kernels call an intrinsic without its first argument, which its type hints do not know.
intrinsic: Callable[[Callable], Any] = numba.extending.intrinsic


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("sknn_lanes")


lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def padded(n: int) -> int:
    """Round n up to a multiple of LANES."""
    return -(-n // LANES) * LANES


def aligned(rows: int, columns: int, dtype: Any = np.float32) -> np.ndarray:
    """Return an empty matrix that starts on a cache line. Routines can call it too.

    NumPy's own arrays straddle cache lines, which slows vector loads.
    """
    buffer = np.empty(rows * columns * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    start = -addressof(c_char.from_buffer(buffer.data)) % CACHE_LINE
    return np.ndarray((rows, columns), dtype, buffer, start)


@overload(aligned)
def _compiled_aligned(rows: Any, columns: Any, dtype: Any) -> Any:
    def implementation(rows: Any, columns: Any, dtype: Any) -> Any:
        buffer = np.empty(rows * columns + CACHE_LINE, dtype)
        start = -np.int64(buffer.ctypes.data) % CACHE_LINE // buffer.itemsize
        return buffer[start : start + rows * columns].reshape((rows, columns))

    return implementation


def aligned_copy(matrix: np.ndarray) -> np.ndarray:
    """Return a copy of the matrix that starts on a cache line."""
    copy = aligned(len(matrix), matrix.shape[1], matrix.dtype)
    copy[:] = matrix
    return copy


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of an LLVM intrinsic."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), args)


def _prefetch(builder: Any, pointer: Any) -> None:
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(3), INT32(1))


def address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit a pointer to the LANES elements from `args[0][args[1], args[2]]` on."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    width = builder.extract_value(array.shape, 1)
    pointer = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(pointer, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _splat(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Emit a vector with the value in every lane."""
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(FLOATS, None), single, INT32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(INT32, LANES), None))


def is_matrix(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 2 and kind.layout == "C"


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column:column + LANES]` as floats. The matrix has float32 or signed integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(address(context, builder, signature, args), align=1)
        return value if matrix.dtype == types.float32 else builder.sitofp(value, FLOATS)

    return (lanes(matrix, row, column), build) if is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write a vector to `matrix[row, column:column + LANES]`. An integer matrix truncates it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, signature, args)
        exact = matrix.dtype == types.float32
        stored = ir.VectorType(context.get_data_type(matrix.dtype), LANES)
        builder.store(args[3] if exact else builder.fptosi(args[3], stored), pointer, align=1)

    return (types.void(matrix, row, column, lanes), build) if is_matrix(matrix) else None


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start fetching the cache line of `matrix[row, column]`. It only helps if the matrix is C-contiguous."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(address(context, builder, signature, args), _BYTE_POINTER)
        _prefetch(builder, pointer)

    return types.void(matrix, row, column), build


@intrinsic
def prefetch_address(_: Any, place: Any) -> Any:
    """Start fetching the cache line at an address, which need not be valid."""

    def build(_c: Any, builder: Any, _s: Any, args: Any) -> None:
        _prefetch(builder, builder.inttoptr(args[0], _BYTE_POINTER))

    return types.void(types.int64), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a vector with the value in every lane."""
    return lanes(value), lambda context, builder, _, args: _splat(context, builder, args[0], value)


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """Return `vector[index]`."""
    return types.float32(lanes, index), lambda _c, builder, _s, args: builder.extract_element(*args)


@intrinsic
def with_lane(_: Any, vector: Any, index: Any, value: Any) -> Any:
    """Return a copy of the vector with one lane replaced.

    This stays in registers. After a store to one lane, a load of the whole vector would stall.
    """

    def build(context: Any, builder: Any, _s: Any, args: Any) -> Any:
        mask = builder.trunc(builder.shl(args[1].type(1), args[1]), ir.IntType(LANES))
        chosen = builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES))
        return builder.select(chosen, _splat(context, builder, args[2], value), args[0])

    return lanes(lanes, types.int64, value), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, fused if the processor can."""

    def build(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, *args)

    return lanes(lanes, lanes, lanes), build


@intrinsic
def below(_: Any, vector: Any, limit: Any) -> Any:
    """Return a mask with bit i set where lane i is less than `limit`."""

    def build(context: Any, builder: Any, _s: Any, args: Any) -> Any:
        less = builder.fcmp_ordered("<", args[0], _splat(context, builder, args[1], limit))
        return builder.zext(builder.bitcast(less, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(lanes, limit), build


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """Return the index of the lowest set bit. The mask must not be 0."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.cttz(args[0], _TRUE)


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    """Return the number of set bits."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


def binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Make a lane-wise intrinsic of two vectors."""

    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return lanes(lanes, lanes), lambda _c, builder, _s, args: emit(builder, *args)

    return operation


def unary(emit: Callable[[Any, Any], Any]) -> Any:
    """Make a lane-wise intrinsic of one vector."""

    @intrinsic
    def operation(_: Any, a: Any) -> Any:
        return lanes(lanes), lambda _c, builder, _s, args: emit(builder, *args)

    return operation


@binary
def where_positive(builder: Any, condition: Any, value: Any) -> Any:
    """Return `value` in the lanes where `condition` is above zero, and zero in the others."""
    zero = ir.Constant(FLOATS, None)
    return builder.select(builder.fcmp_ordered(">", condition, zero), value, zero)


def _reduction(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Make an intrinsic that reduces a vector to a number.

    It folds the lanes by halves. The order is fixed, so the result is the same on every processor.
    """

    def build(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        value = args[0]
        for half in (8, 4, 2, 1):
            order = ir.Constant(ir.VectorType(INT32, LANES), [i ^ half for i in range(LANES)])
            value = emit(builder, value, builder.shuffle_vector(value, value, order))
        return builder.extract_element(value, INT32(0))

    @intrinsic
    def operation(_: Any, vector: Any) -> Any:
        return types.float32(lanes), build

    return operation


def _choose(comparison: str) -> Callable[[Any, Any, Any], Any]:
    """Return an emitter that picks `a` in the lanes where the comparison holds, and `b` in the others."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _define(symbol: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Overload a Python operator for vectors."""
    operation = binary(emit)
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == lanes else None)


maximum = binary(_choose(">"))
minimum = binary(_choose("<"))
total = _reduction(ir.IRBuilder.fadd)
least = _reduction(_choose("<"))
root = unary(lambda builder, a: _call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, a))
rounded = unary(lambda builder, a: _call(builder, f"llvm.rint.v{LANES}f32", FLOATS, a))
_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
