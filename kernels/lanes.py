"""`Lanes`: one float32 for each of a tile's events, as an LLVM vector that any target can lower.

Arithmetic and comparisons work lane by lane, and a plain number stands for the same value in every lane.
No operation is reordered, so an event's result does not depend on its lane or its neighbours.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any


def _register_floats() -> int:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


# Four sums of two registers each keep two fused multiply-add units busy through their latency of four cycles.
LANES = 2 * _register_floats()


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes{count}")
        self.floats = ir.VectorType(ir.FloatType(), count)


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))
_lanes, _joined = _LanesType(LANES), _LanesType(2 * LANES)


def _shuffle(builder: Any, first: Any, order: Sequence[int], second: Any = None) -> Any:
    return builder.shuffle_vector(
        first, second or first, ir.VectorType(ir.IntType(32), len(order))(list(order))
    )


def _common(kinds: Sequence[Any]) -> Any:
    return _joined if _joined in kinds else _lanes


def _vectors(context: Any, builder: Any, values: Sequence[Any], kinds: Sequence[Any]) -> Iterator[Any]:
    """The values, with each plain number put in every lane."""
    floats = _common(kinds).floats
    for value, kind in zip(values, kinds, strict=True):
        if isinstance(kind, _LanesType):
            yield value
        else:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(floats(None), number, ir.IntType(32)(0))
            yield _shuffle(builder, first, [0] * floats.count)


def _lanewise(emit: Callable[..., Any], result: Any = None) -> Any:
    """The intrinsic whose code is `emit(builder, *vectors)`."""

    def typer(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(
                builder, *_vectors(context, builder, cgutils.unpack_tuple(builder, arguments[0]), kinds)
            )

        return (result or _common(kinds))(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(typer)


def _llvm(name: str) -> Any:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        shape, full_name = ir.FunctionType(kind, [kind] * len(vectors)), f"llvm.{name}.v{kind.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), vectors)

    return _lanewise(emit)


def _operator(symbol: Any, emit: Callable[..., Any]) -> None:
    """Not by `overload`, which compiles a function for each use and so slows the first call."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_vectors(context, builder, arguments, signature.args))

    type_callable(symbol)(lambda _: lambda a, b: _common((a, b)) if {a, b} & {_lanes, _joined} else None)
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *kinds)(generate)


def _if_less(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), yes, no)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return _if_less(builder, a, b, a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _if_less(builder, b, a, a, b)


def _across(combine: Callable[..., Any]) -> Any:
    """The intrinsic that folds all the lanes into one number."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            vector = combine(builder, *(_shuffle(builder, vector, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _lanewise(emit, types.float32)


def _any_less(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


def _integers(x: Any) -> Any:
    return ir.VectorType(ir.IntType(32), x.type.count)


def _scaled(builder: Any, x: Any, bits: Any) -> Any:
    step = builder.shl(builder.bitcast(bits, _integers(x)), _integers(x)([23] * x.type.count))
    return builder.bitcast(builder.add(builder.bitcast(x, _integers(x)), step), x.type)


_operator(operator.add, ir.IRBuilder.fadd)
_operator(operator.sub, ir.IRBuilder.fsub)
_operator(operator.mul, ir.IRBuilder.fmul)
_operator(operator.truediv, ir.IRBuilder.fdiv)

splat = _lanewise(lambda builder, x: x)
fma = _llvm("fmuladd")  # a × b + c
sqrt = _llvm("sqrt")
magnitude = _llvm("fabs")
with_sign = _llvm("copysign")
if_less = _lanewise(_if_less)
any_less = _lanewise(_any_less, types.boolean)
minimum = _lanewise(_smaller)  # of a NaN and a number, the second argument
maximum = _lanewise(_larger)
least = _across(_smaller)
greatest = _across(_larger)
total = _across(ir.IRBuilder.fadd)
to_bits = _lanewise(
    lambda builder, x: builder.sitofp(builder.bitcast(x, _integers(x)), x.type)
)  # as a number
scaled = _lanewise(_scaled)  # x × 2ⁿ, where n is the whole number in the lowest bits of the second argument

# Two rows as one vector. In a long chain of dependent operations, one row alone leaves the processor waiting.
join = _lanewise(lambda builder, a, b: _shuffle(builder, a, range(2 * LANES), b), _joined)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(start, [arguments[1]], inbounds=True)


def _row(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    at = builder.mul(arguments[1], arguments[1].type(LANES))
    return builder.bitcast(
        _pointer(context, builder, signature, (arguments[0], at)), kind.floats.as_pointer()
    )


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """`array[at]` of a flat array, without Numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments))

    return array.dtype(array, types.intp), generate


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a flat float32 array whose rows are `LANES` long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments, _lanes), align=4)

    return _lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Into a row, and into the next as well if `value` is two that are joined."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments, value), align=4)

    return types.void(array, types.intp, value), generate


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

        result = cgutils.alloca_once(builder, _lanes.floats)
        with builder.if_else(arguments[2]) as (wide, narrow):
            with wide:
                builder.store(builder.fptrunc(read(ir.DoubleType()), _lanes.floats), result)
            with narrow:
                builder.store(read(ir.FloatType()), result)
        return builder.load(result)

    return _lanes(offsets, types.intp, types.boolean), generate
