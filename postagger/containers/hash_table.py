"""A hash table from 64-bit keys to their indices, built with NumPy and read inside kernels."""

import numpy as np

from postagger.containers.array_types import Ints
from postagger.runtime.jit import inline_kernel, kernel, prefetch, unsigned

ABSENT = -1

# 2**64 divided by the golden ratio, as a signed integer (Fibonacci hashing).
HASH_MULTIPLIER = np.int64(-0x61C8864680B583EB)


def build_hash_table(keys: Ints) -> Ints:
    """Return slots of (key, index in `keys`) for linear probing, shape (slot_count, 2).

    The table is at most half full. Earlier keys get shorter probe sequences, so put the most
    frequent first. Of equal keys the first is kept.
    """
    keys = keys.astype(np.int64, copy=False)
    slot_count = 1 << (2 * len(keys)).bit_length()
    indices = np.full(slot_count, ABSENT, np.int32)
    pending = np.arange(len(keys), dtype=np.int32)[::-1]
    slots = (keys[::-1] * HASH_MULTIPLIER) >> 32
    while len(pending):
        slots &= slot_count - 1
        is_free = indices[slots] == ABSENT
        indices[slots[is_free]] = pending[is_free]
        has_collided = keys[indices[slots]] != keys[pending]
        pending, slots = pending[has_collided], slots[has_collided] + 1
    table = np.empty((slot_count, 2), np.int64)
    table[:, 0] = np.append(keys, 0)[indices]
    table[:, 1] = indices
    return table


@inline_kernel
def compute_first_slot(table: Ints, key: int | np.integer) -> np.int64:
    """Return the first slot to probe for `key`. The length of `table` is a power of two."""
    return ((key * HASH_MULTIPLIER) >> 32) & (len(table) - 1)


@inline_kernel
def prefetch_slot(table: Ints, key: int | np.integer) -> None:
    """Prefetch the first slot of `table` that `find_index` probes for `key`."""
    prefetch(table, 2 * compute_first_slot(table, key))


@inline_kernel
def find_index(table: Ints, key: int | np.integer) -> int:
    """Return the index of `key`, or ABSENT."""
    mask, slot = len(table) - 1, compute_first_slot(table, key)
    while table[slot, 0] != key and table[slot, 1] != ABSENT:
        slot = (slot + 1) & mask
    return table[slot, 1]


@inline_kernel
def intern_key(slots: Ints, key: np.int64, new_id: int) -> int:
    """Return the id of the well-mixed hash `key`, after giving it `new_id` if it has none.

    `slots` is int64, zero at first, and its length is a power of two above every id. A slot has the
    id in its low bits and the rest of the key in the others. Ids are positive.
    """
    mask = len(slots) - 1
    slot = key & mask
    while True:
        entry = slots[unsigned(slot)]
        if entry == 0:
            slots[unsigned(slot)] = key & ~mask | new_id
            return new_id
        if (entry ^ key) & ~mask == 0:
            return entry & mask
        slot = (slot + 1) & mask


@kernel(cost=lambda table, keys: len(keys))
def find_indices(table: Ints, keys: Ints) -> Ints:
    """Return the index of each of `keys`, or ABSENT, shape (key_count,)."""
    indices = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        indices[i] = find_index(table, keys[i])
    return indices
