"""The LLVM code of the operations in `blocks`. Importing this module registers them with Numba."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from postagger.runtime import blocks
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.runtime.simd_lowering import call_intrinsic, register_typer, splat_scalar

_INT16, _INT64 = ir.IntType(16), ir.IntType(64)
_LANE_TYPES = {types.int8: ir.IntType(8), types.int16: _INT16, types.float32: ir.FloatType()}


class _BlockType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"{dtype}_block")
        self.dtype = dtype
        self.vector_type = ir.VectorType(_LANE_TYPES[dtype], BLOCK_WIDTH)


_SHORTS = _BlockType(types.int16)
extending.register_model(_BlockType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, kind.vector_type)
)


def _register_elementwise(function: Callable[..., Any], result_type: Any = None) -> Any:
    """Return a decorator for `emit(builder, *vectors)`. Scalar arguments are broadcast."""

    def decorate(emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vectors = [
                value
                if isinstance(kind, _BlockType)
                else splat_scalar(
                    builder, context.cast(builder, value, kind, types.int16), BLOCK_WIDTH
                )
                for value, kind in zip(arguments, signature.args, strict=True)
            ]
            return emit(builder, *vectors)

        def infer_type(first: Any, *_: Any) -> Any:
            is_valid = isinstance(first, _BlockType) or function is blocks.broadcast
            return (result_type or first) if is_valid else None

        register_typer(function, infer_type)
        kinds = (_BlockType, types.Any) if function is operator.add else [types.VarArg(types.Any)]
        extending.lower_builtin(function, *kinds)(lower)

    return decorate


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    start = context.cast(builder, arguments[1], index_type, types.int64)
    vector_type = _BlockType(array_type.dtype).vector_type
    return builder.bitcast(builder.gep(array.data, [start]), vector_type.as_pointer())


def _infer_block_type(array: Any, *_: Any) -> Any:
    if (array.ndim, array.layout) != (1, "C"):
        return None
    return _SHORTS if array.dtype == types.int8 else _BlockType(array.dtype)


register_typer(blocks.load, _infer_block_type)
register_typer(
    blocks.store,
    lambda array, start, block: types.none if block == _BlockType(array.dtype) else None,
)


@extending.lower_builtin(blocks.load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    dtype = signature.args[0].dtype
    address = _get_address(context, builder, signature, arguments)
    vector = builder.load(address, align=1, typ=_BlockType(dtype).vector_type)
    return builder.sext(vector, _SHORTS.vector_type) if dtype == types.int8 else vector


@extending.lower_builtin(blocks.store, types.Array, types.Integer, _BlockType)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _get_address(context, builder, signature, arguments), align=1)
    return context.get_dummy_value()


@_register_elementwise(operator.add)
def _add(builder: Any, left: Any, right: Any) -> Any:
    return (builder.add if left.type.element == _INT16 else builder.fadd)(left, right)


@_register_elementwise(blocks.select_greater)
def _select_greater(builder: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), if_true, if_false)


_register_elementwise(blocks.broadcast, _SHORTS)(lambda builder, vector: vector)
_register_elementwise(blocks.maximum)(
    lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b)
)
_register_elementwise(blocks.minimum)(
    lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b)
)


@_register_elementwise(blocks.max_lanes, types.int64)
def _max_lanes(builder: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.smax.v{BLOCK_WIDTH}i16"
    return builder.sext(call_intrinsic(builder, name, _INT16, vector), _INT64)


@_register_elementwise(blocks.find_only_lane, types.int64)
def _find_only_lane(builder: Any, vector: Any, threshold: Any) -> Any:
    bits = builder.bitcast(builder.icmp_signed(">=", vector, threshold), _INT64)
    is_single = builder.icmp_unsigned("==", builder.ctpop(bits), _INT64(1))
    return builder.select(is_single, builder.cttz(bits, ir.IntType(1)(0)), _INT64(-1))
