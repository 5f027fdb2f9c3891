"""Conversions between Arrow arrays and NumPy-based columns, without a Python object per value."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from postagger.containers.array_types import Floats, Ints
from postagger.text.spans import Spans, join_columns

_SURROGATE = re.compile("[\ud800-\udfff]")


def convert_numbers(values: Ints | Floats) -> pa.Array:
    """Wrap `values` without a copy. `pa.array` would import pandas, if that is installed."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def view_as_numbers(array: pa.Array) -> Any:
    """Return a NumPy view of a numeric `array` without nulls. `to_numpy` would import pandas."""
    return np.from_dlpack(array)


def convert_spans(spans: Spans) -> pa.Array:
    """Return `spans`, which must be under 2 GiB in total, as a string array."""
    packed = join_columns(spans)
    lead_offsets = np.flatnonzero(packed.data[:-1] == 0xED)
    if (packed.data[lead_offsets + 1] >= 0xA0).any():  # an encoded surrogate
        return convert_strings(spans.to_strings())
    offsets = np.append(packed.starts, len(packed.data)).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(packed.data)]
    return pa.Array.from_buffers(pa.string(), spans.size, buffers)


def convert_strings(values: Iterable[str | None]) -> pa.Array:
    """Return `values` as a string array. Arrow has no lone surrogates: they become U+FFFD."""
    strings = list(values)
    try:
        encoded = [(value or "").encode() for value in strings]
    except UnicodeEncodeError:
        encoded = [_SURROGATE.sub("\ufffd", value or "").encode() for value in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    validity = np.packbits(np.array([v is not None for v in strings], bool), bitorder="little")
    buffers = [validity, offsets, b"".join(encoded)]
    return pa.Array.from_buffers(pa.string(), len(strings), list(map(pa.py_buffer, buffers)))


def view_as_spans(array: pa.Array) -> Spans:
    """Return a view of a string or large string `array`, in which nulls are empty."""
    validity, offset_buffer, data = array.buffers()
    offset_type = np.int64 if pa.types.is_large_string(array.type) else np.int32
    rows = slice(array.offset, array.offset + len(array) + 1)
    offsets = np.frombuffer(offset_buffer, offset_type, rows.stop)[rows].astype(np.int64)
    content = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    content.flags.writeable = False
    offsets -= offsets[0]
    spans = Spans(content, offsets[:-1], offsets[1:])
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
        return spans.where(bits[rows.start : rows.stop - 1].view(np.bool_))
    return spans


def is_string_type(data_type: Any) -> bool:
    if pa.types.is_dictionary(data_type):
        data_type = data_type.value_type
    return data_type in (pa.string(), pa.large_string(), pa.string_view())


def decode_column(array: pa.Array) -> pa.Array:
    """Return `array` without dictionary encoding, and with strings in one layout."""
    if is_string_type(array.type):
        if pa.types.is_dictionary(array.type):  # Polars's values are views, which `take` rejects
            return array.dictionary.cast(pa.large_string()).take(array.indices)
        return array if array.type == pa.string() else array.cast(pa.large_string())
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
