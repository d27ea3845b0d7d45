"""Integer arithmetic in the vectors of `simd`, which then hold the bits of 32 int16 or of 16 int32."""

from typing import Any

from llvmlite import ir

from .simd import FLOATS, INT32, LANES, address, binary, intrinsic, is_matrix, lanes, unary

_SHORTS = ir.VectorType(ir.IntType(16), 2 * LANES)
_INTEGERS = ir.VectorType(INT32, LANES)


@intrinsic
def load_shorts(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column:column + 2 * LANES]` as int16. The matrix has int8 or int16."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(matrix.dtype), 2 * LANES)
        pointer = builder.bitcast(address(context, builder, signature, args), stored.as_pointer())
        return builder.bitcast(builder.sext(builder.load(pointer, align=1), _SHORTS), FLOATS)

    return (lanes(matrix, row, column), build) if is_matrix(matrix) else None


@binary
def add_shorts(builder: Any, a: Any, b: Any) -> Any:
    """Add two vectors of int16."""
    return builder.bitcast(builder.add(builder.bitcast(a, _SHORTS), builder.bitcast(b, _SHORTS)), FLOATS)


def _half(first: int) -> Any:
    """Make an intrinsic that converts LANES of the int16 to floats, from this one on."""

    def convert(builder: Any, bits: Any) -> Any:
        shorts = builder.bitcast(bits, _SHORTS)
        places = ir.Constant(_INTEGERS, list(range(first, first + LANES)))
        return builder.sitofp(builder.shuffle_vector(shorts, shorts, places), FLOATS)

    return unary(convert)


low_shorts = _half(0)
high_shorts = _half(LANES)


@intrinsic
def add_pair_products(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """Multiply pairs of int16, and add both products of each lane to its int32 sum.

    The vectors hold bits, not floats: each lane of `a` and `b` has two int16, and each lane of `sums` one
    int32. Processors do this twice as fast as two products of floats.
    """

    def build(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        wide = (
            builder.sext(builder.bitcast(arg, _SHORTS), ir.VectorType(INT32, 2 * LANES)) for arg in args[:2]
        )
        products = builder.mul(*wide)
        halves = (ir.Constant(_INTEGERS, list(range(first, 2 * LANES, 2))) for first in (0, 1))
        pairs = builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))
        return builder.bitcast(builder.add(builder.bitcast(args[2], _INTEGERS), pairs), FLOATS)

    return lanes(lanes, lanes, lanes), build


@unary
def from_integers(builder: Any, sums: Any) -> Any:
    """Convert the int32 sums of `add_pair_products` to floats."""
    return builder.sitofp(builder.bitcast(sums, _INTEGERS), FLOATS)
