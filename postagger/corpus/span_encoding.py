"""Dictionary encoding of string columns, without a Python object per row."""

from collections.abc import Sequence

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.hash_table import ABSENT
from postagger.containers.ragged import compute_row_offsets
from postagger.runtime.jit import inline_kernel, kernel
from postagger.text.span_hashing import hash_span
from postagger.text.spans import Spans, join_columns


def encode_spans(spans: Spans) -> tuple[Spans, Ints]:
    """Return a copy of the distinct rows in order of first appearance, and each row's id."""
    ids = np.empty(spans.size, np.int32)
    slots = np.full(1 << (2 * spans.size).bit_length(), ABSENT, np.int32)
    first_rows = _assign_ids(spans.data, spans.starts, spans.ends, slots, ids)
    return join_columns(spans.take(first_rows)), ids


@kernel(cost=lambda data, starts, ends, *_: 8 * len(starts) + (ends - starts).sum())
def _assign_ids(data: Bytes, starts: Ints, ends: Ints, slots: Ints, ids: Ints) -> Ints:
    """Fill `ids`, and return the first row of each id. `slots` is a hash table of row indices."""
    first_rows = np.empty(len(starts), np.int64)
    id_count = 0
    for row in range(len(starts)):
        slot = hash_span(data, starts[row], ends[row], 0) & (len(slots) - 1)
        while slots[slot] != ABSENT and not _are_rows_equal(data, starts, ends, row, slots[slot]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == ABSENT:
            slots[slot], first_rows[id_count], ids[row] = row, row, id_count
            id_count += 1
        ids[row] = ids[slots[slot]]
    return first_rows[:id_count]


@inline_kernel
def _are_rows_equal(data: Bytes, starts: Ints, ends: Ints, first: int, second: int) -> bool:
    length, index = ends[first] - starts[first], 0
    if ends[second] - starts[second] != length:
        return False
    while index < length and data[starts[first] + index] == data[starts[second] + index]:
        index += 1
    return index == length


def compact_ids(ids: Ints, id_count: int) -> tuple[Ints, Ints]:
    """Return the sorted distinct `ids`, and `ids` as indices into those."""
    is_used = np.zeros(id_count, np.bool_)
    ids = ids.astype(np.intp)  # once, where each indexing would convert them
    is_used[ids] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1).take(ids)


def concatenate_spans(columns: Sequence[Spans]) -> Spans:
    """Return the rows of all `columns`, in a buffer that contains nothing else."""
    columns = [join_columns(column) for column in [Spans.from_strings([]), *columns]]
    data = np.concatenate([column.data for column in columns])
    data.flags.writeable = False
    offsets = compute_row_offsets(np.concatenate([c.ends - c.starts for c in columns]))
    return Spans(data, offsets[:-1], offsets[1:])
