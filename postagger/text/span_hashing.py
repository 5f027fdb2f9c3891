"""A fast hash of a span's bytes, for tables that live in memory. No saved model depends on it."""

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.runtime.jit import inline_kernel, unsigned

BLOCK_BYTES = 8


def _convert_block(data: Bytes, offset: int) -> np.int64:
    return np.int64(int.from_bytes(data[offset : offset + BLOCK_BYTES], "little", signed=True))


@inline_kernel(interpreted=_convert_block)
def load_block(data: Bytes, offset: int) -> np.int64:
    """Return `data[offset:offset + BLOCK_BYTES]`, which must exist, as a little-endian integer."""
    block = np.int64(0)
    for index in range(BLOCK_BYTES):  # compiles to one load
        block |= np.int64(data[unsigned(offset) + unsigned(index)]) << 8 * index
    return block


@inline_kernel
def hash_span(data: Bytes, start: int, end: int, seed: int) -> np.int64:
    """Hash `data[start:end]` and `seed`, which is from 0 to 2**24, to 64 well-mixed bits."""
    key = _mix_bits(np.int64(end - start) << 24 | seed)
    while end - start > BLOCK_BYTES:
        key, start = _mix_bits(key ^ load_block(data, start)), start + BLOCK_BYTES
    last = np.int64(0)
    if start < end and start + BLOCK_BYTES <= len(data):
        last = load_block(data, start) << 8 * (BLOCK_BYTES - (end - start))
    else:
        for offset in range(start, end):
            last |= np.int64(data[offset]) << 8 * (BLOCK_BYTES - (end - offset))
    return _mix_bits(_mix_bits(key ^ last))


@inline_kernel
def _mix_bits(key: np.int64) -> np.int64:
    product = key * HASH_MULTIPLIER
    return product ^ (product >> 32 & 0xFFFF_FFFF)
