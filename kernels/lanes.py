"""`Lanes`: one float32 for each of a tile's events, as an LLVM vector that any target can lower.

Arithmetic and comparisons work lane by lane, and a plain number stands for the same value in every lane.
No operation is reordered, so an event's result does not depend on its lane or its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = Any


def _register_floats() -> int:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


# Four sums of two registers each keep two fused multiply-add units busy through their latency of four cycles.
LANES = 2 * _register_floats()

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
_lanes = _LanesType("Lanes")


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffle(builder, builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0)), [0] * LANES)


def _llvm(builder: Any, name: str, *vectors: Any) -> Any:
    shape = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{LANES}f32"), vectors
    )


def _lanewise(emit: Callable[..., Any], result: Any = _lanes) -> Any:
    """The intrinsic whose code is `emit(builder, *vectors)`."""

    def typer(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            return emit(
                builder, *(_vector(context, builder, *pair) for pair in zip(values, kinds, strict=True))
            )

        return result(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(typer)


def _operator(symbol: Any, operation: Any) -> None:
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _lanes in (a, b) else None)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(combine: Callable[..., Any]) -> Any:
    """The intrinsic that folds all the lanes into one number."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            low, high = (_shuffle(builder, vector, list(range(at, at + half))) for at in (0, half))
            vector = combine(builder, low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _lanewise(emit, types.float32)


_operator(operator.add, _lanewise(ir.IRBuilder.fadd))
_operator(operator.sub, _lanewise(ir.IRBuilder.fsub))
_operator(operator.mul, _lanewise(ir.IRBuilder.fmul))
_operator(operator.truediv, _lanewise(ir.IRBuilder.fdiv))

splat = _lanewise(lambda builder, x: x)
fma = _lanewise(lambda builder, a, b, c: _llvm(builder, "fmuladd", a, b, c))  # a × b + c
sqrt = _lanewise(lambda builder, x: _llvm(builder, "sqrt", x))
magnitude = _lanewise(lambda builder, x: _llvm(builder, "fabs", x))
with_sign = _lanewise(lambda builder, x, sign: _llvm(builder, "copysign", x, sign))
minimum = _lanewise(_smaller)  # of a NaN and a number, the second argument
maximum = _lanewise(_larger)
if_less = _lanewise(lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered("<", a, b), yes, no))
least = _across(_smaller)
greatest = _across(_larger)
total = _across(ir.IRBuilder.fadd)

# A float's bits, read as a whole number, and back.
to_bits = _lanewise(lambda builder, x: builder.sitofp(builder.bitcast(x, _INTEGERS), _FLOATS))
from_bits = _lanewise(lambda builder, x: builder.bitcast(builder.fptosi(x, _INTEGERS), _FLOATS))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(start, [arguments[1]], inbounds=True)


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """`array[at]` of a flat array, without Numba's test for a negative index."""
    return array.dtype(array, types.intp), lambda *call: call[1].load(_pointer(*call))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a float32 array whose rows are `LANES` long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), generate


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    at = builder.mul(arguments[1], arguments[1].type(LANES))
    return builder.bitcast(_pointer(context, builder, signature, (arguments[0], at)), _FLOATS.as_pointer())


@intrinsic
def gather(_: Any, offsets: Any, address: Any, double: Any) -> Any:
    """The float32s, or float64s if `double`, that lie `offsets[lane]` bytes after `address`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def read(number: Any) -> Any:
            vector = ir.VectorType(number, LANES)(None)
            start = builder.inttoptr(arguments[1], ir.IntType(8).as_pointer())
            for lane in map(ir.IntType(32), range(LANES)):
                offset = builder.load(_pointer(context, builder, signature, (arguments[0], lane)))
                place = builder.bitcast(builder.gep(start, [offset]), number.as_pointer())
                vector = builder.insert_element(vector, builder.load(place, align=1), lane)
            return vector

        result = cgutils.alloca_once(builder, _FLOATS)
        with builder.if_else(arguments[2]) as (wide, narrow):
            with wide:
                builder.store(builder.fptrunc(read(ir.DoubleType()), _FLOATS), result)
            with narrow:
                builder.store(read(ir.FloatType()), result)
        return builder.load(result)

    return _lanes(offsets, types.intp, types.boolean), generate
