"""Tuples of arrays that kernels read through a pointer to a prepared table of machine words.

Numba passes a tuple by value. For a model that is hundreds of words, which take longer to unbox
than a sentence takes to tag, and multiply the code of every function that receives them.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

_INT64 = ir.IntType(64)


class PackedType(types.Type):
    """The address of a `pack_argument` table. It has the fields of the named tuple `inner`."""

    def __init__(self, inner: Any) -> None:
        super().__init__(f"packed({inner})")
        self.inner = inner

    @property
    def key(self) -> Any:
        return self.inner


def pack_argument(value: Any) -> np.ndarray:
    """Describe nested tuples of arrays and scalars. The table is valid while `value` is alive."""
    return np.array(list(_list_words(value)), np.int64)


def _list_words(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for item in value:
            yield from _list_words(item)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    elif isinstance(value, float | np.floating):
        yield int(np.float64(value).view(np.int64))
    else:
        yield int(value)


def _count_words(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_count_words, kind))
    return 1 + 2 * kind.ndim if isinstance(kind, types.Array) else 1


def _has_array(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_has_array, kind))
    return isinstance(kind, types.Array)


@extending.register_model(PackedType)
class _PackedModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, packed: PackedType) -> None:
        super().__init__(manager, packed, _INT64.as_pointer())

    def from_argument(self, builder: Any, value: Any) -> Any:
        # LLVM may then hoist the read of a field out of any loop.
        value.attributes.dereferenceable = 8 * _count_words(self.fe_type.inner)
        value.attributes.align = 8
        return value


@extending.unbox(PackedType)
def _unbox(packed: PackedType, address: Any, unboxer: Any) -> Any:
    integer = unboxer.pyapi.long_as_longlong(address)
    return extending.NativeValue(unboxer.builder.inttoptr(integer, _INT64.as_pointer()))


@extending.infer_getattr
class _FieldTyping(AttributeTemplate):
    key = PackedType

    def generic_resolve(self, packed: PackedType, name: str) -> Any:
        return _get_field_type(packed, name) if name in packed.inner.fields else None


def _get_field_type(packed: PackedType, name: str) -> Any:
    """A field that is a named tuple with arrays is packed too. Any other is read by value."""
    kind = packed.inner[packed.inner.fields.index(name)]
    return PackedType(kind) if hasattr(kind, "fields") and _has_array(kind) else kind


@extending.lower_getattr_generic(PackedType)
def _read_field(context: Any, builder: Any, packed: PackedType, table: Any, name: str) -> Any:
    earlier_fields = packed.inner.types[: packed.inner.fields.index(name)]
    indices = count(sum(map(_count_words, earlier_fields)))

    def read_word() -> Any:
        word = builder.load(builder.gep(table, [_INT64(next(indices))], inbounds=True))
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    def read_value(kind: Any) -> Any:
        if isinstance(kind, PackedType):
            return builder.gep(table, [_INT64(next(indices))], inbounds=True)
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, list(map(read_value, kind)))
        if isinstance(kind, types.Float):
            number = builder.bitcast(read_word(), ir.DoubleType())
            return context.cast(builder, number, types.float64, kind)
        if not isinstance(kind, types.Array):
            return context.cast(builder, read_word(), types.int64, kind)
        array = context.make_array(kind)(context, builder)
        item_size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        data = builder.inttoptr(read_word(), array.data.type)
        shape, strides = ([read_word() for _ in range(kind.ndim)] for _ in range(2))
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=item_size, meminfo=None
        )
        return array._getvalue()

    return read_value(_get_field_type(packed, name))
