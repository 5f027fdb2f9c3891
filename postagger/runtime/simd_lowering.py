"""The LLVM code of the operations in `simd`. Importing this module registers them with Numba."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from postagger.runtime import simd
from postagger.runtime.simd import LANES, MIN_EXPONENT

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(_INT64, LANES)
_ALIGNMENT = 8  # bytes: a vector may start at any element
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("float64_vector")
extending.register_model(_VectorType)(
    lambda manager, vector_type: extending.models.PrimitiveModel(manager, vector_type, _DOUBLES)
)


def _register_elementwise(function: Callable[..., Any], result_type: Any = _VECTOR) -> Any:
    """Return a decorator for `emit(builder, *vectors)`. Scalar arguments are broadcast."""

    def decorate(emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vectors = [
                value
                if kind == _VECTOR
                else splat_scalar(builder, context.cast(builder, value, kind, types.float64))
                for value, kind in zip(arguments, signature.args, strict=True)
            ]
            return emit(builder, *vectors)

        def infer_type(*kinds: Any) -> Any:
            is_valid = all(kind == _VECTOR or isinstance(kind, types.Number) for kind in kinds)
            has_vector = _VECTOR in kinds or function is simd.broadcast
            return result_type if is_valid and has_vector else None

        register_typer(function, infer_type)
        if function.__module__ == simd.__name__:
            extending.lower_builtin(function, types.VarArg(types.Any))(lower)
        else:
            vector, number = _VectorType, types.Number
            for kinds in (vector, vector), (vector, number), (number, vector):
                extending.lower_builtin(function, *kinds)(lower)

    return decorate


def _register_access(function: Callable[..., Any], result_type: Any) -> Any:
    """Return a decorator for `emit(builder, address, mask, *other_arguments)`."""

    def decorate(emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
            row, column = (
                context.cast(builder, arguments[index], signature.args[index], types.int64)
                for index in (1, 2)
            )
            width = builder.extract_value(matrix.shape, 1)
            element = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
            remaining = splat_scalar(builder, builder.sub(width, column))
            mask = builder.icmp_signed("<", _INTEGERS(list(range(LANES))), remaining)
            address = builder.bitcast(element, _DOUBLES.as_pointer())
            result = emit(builder, address, mask, *arguments[3:])
            return context.get_dummy_value() if result_type == types.none else result

        def infer_type(matrix: Any, *_: Any) -> Any:
            is_valid = (matrix.dtype, matrix.ndim, matrix.layout) == (types.float64, 2, "C")
            return result_type if is_valid else None

        register_typer(function, infer_type)
        extending.lower_builtin(function, types.VarArg(types.Any))(lower)

    return decorate


def register_typer(function: Callable[..., Any], infer_type: Any) -> None:
    # Numba binds the arguments of a call to the signature of the typer.
    infer_type.__signature__ = inspect.signature(function)
    extending.type_callable(function)(lambda _: infer_type)


def splat_scalar(builder: Any, scalar: Any, lane_count: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, lane_count)(None), scalar, _INT32(0))
    return _shuffle(builder, vector, [0] * lane_count)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(lanes))


def call_intrinsic(builder: Any, name: str, result_type: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result_type, [operand.type for operand in operands])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, operands)


def _reduce(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    """Combine the two halves of `vector` repeatedly, as `simd.sum_lanes` does."""
    distance = LANES
    while distance := distance // 2:
        swapped = _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)])
        vector = combine(builder, vector, swapped)
    return builder.extract_element(vector, _INT32(0))


def _select_greater(builder: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), if_true, if_false)


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return _select_greater(builder, left, right, left, right)


_register_elementwise(operator.add)(ir.IRBuilder.fadd)
_register_elementwise(operator.sub)(ir.IRBuilder.fsub)
_register_elementwise(operator.mul)(ir.IRBuilder.fmul)
_register_elementwise(operator.truediv)(ir.IRBuilder.fdiv)
_register_elementwise(simd.broadcast)(lambda builder, vector: vector)
_register_elementwise(simd.select_greater)(_select_greater)
_register_elementwise(simd.maximum)(_maximum)


@_register_elementwise(simd.multiply_add)
def _multiply_add(builder: Any, *vectors: Any) -> Any:
    return call_intrinsic(builder, f"llvm.fmuladd.v{LANES}f64", _DOUBLES, *vectors)


@_register_elementwise(simd.minimum)
def _minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@_register_elementwise(simd.any_greater, types.boolean)
def _any_greater(builder: Any, left: Any, right: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_register_elementwise(simd.sum_lanes, types.float64)
def _sum_lanes(builder: Any, vector: Any) -> Any:
    return _reduce(builder, vector, ir.IRBuilder.fadd)


@_register_elementwise(simd.max_lanes, types.float64)
def _max_lanes(builder: Any, vector: Any) -> Any:
    return _reduce(builder, vector, _maximum)


@_register_elementwise(simd.round_lanes)
def _round_lanes(builder: Any, vector: Any) -> Any:
    return call_intrinsic(builder, f"llvm.rint.v{LANES}f64", _DOUBLES, vector)


@_register_elementwise(simd.power_of_two)
def _power_of_two(builder: Any, exponents: Any) -> Any:
    # Adding 2 ** 52 leaves the biased exponent in the lowest bits of the mantissa.
    biased = builder.fadd(exponents, _DOUBLES(2.0**_MANTISSA_BITS + _EXPONENT_BIAS))
    bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    powers = builder.bitcast(bits, _DOUBLES)
    return _select_greater(builder, exponents, _DOUBLES(float(MIN_EXPONENT)), powers, _DOUBLES(0.0))


@_register_elementwise(simd.floor_log2)
def _floor_log2(builder: Any, vector: Any) -> Any:
    # The reverse of `_power_of_two`. Many processors cannot convert int64 vectors to float64.
    biased = builder.lshr(builder.bitcast(vector, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    bits = builder.or_(biased, _INTEGERS((_EXPONENT_BIAS + _MANTISSA_BITS) << _MANTISSA_BITS))
    offset = _DOUBLES(2.0**_MANTISSA_BITS + _EXPONENT_BIAS)
    return builder.fsub(builder.bitcast(bits, _DOUBLES), offset)


@_register_access(simd.load, _VECTOR)
def _load(builder: Any, address: Any, mask: Any) -> Any:
    return builder.load(address, align=_ALIGNMENT, typ=_DOUBLES)


@_register_access(simd.store, types.none)
def _store(builder: Any, address: Any, mask: Any, vector: Any) -> None:
    builder.store(vector, address, align=_ALIGNMENT)


@_register_access(simd.load_masked, _VECTOR)
def _load_masked(builder: Any, address: Any, mask: Any, fill_value: Any) -> Any:
    operands = address, _INT32(_ALIGNMENT), mask, splat_scalar(builder, fill_value)
    return call_intrinsic(builder, f"llvm.masked.load.v{LANES}f64.p0", _DOUBLES, *operands)


@_register_access(simd.store_masked, types.none)
def _store_masked(builder: Any, address: Any, mask: Any, vector: Any) -> None:
    operands = vector, address, _INT32(_ALIGNMENT), mask
    call_intrinsic(builder, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), *operands)
