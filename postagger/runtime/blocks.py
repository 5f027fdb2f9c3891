"""SIMD blocks of BLOCK_WIDTH int16 or float32 values, for kernels.

As in `simd`, a block is a NumPy array when interpreted and an LLVM vector when compiled, which
`block_lowering` generates. Blocks support + with each other and with scalars, which wraps around.
Every `array` is contiguous with one axis, and indices are not checked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Block = NDArray[Any]

BLOCK_WIDTH = 64  # one cache line of int8


def load(array: NDArray[Any], start: int | np.integer) -> Block:
    """Return `array[start:start + BLOCK_WIDTH]`, with int8 widened to int16."""
    return array[start : start + BLOCK_WIDTH].astype(np.result_type(array, np.int16))


def store(array: NDArray[Any], start: int | np.integer, block: Block) -> None:
    """Set `array[start:start + BLOCK_WIDTH]`, which has the type of `block`."""
    array[start : start + BLOCK_WIDTH] = block


# The remaining operations are for int16 only.


def broadcast(value: int | np.integer) -> Block:
    return np.full(BLOCK_WIDTH, value, np.int16)


def maximum(left: Block, right: Block) -> Block:
    return np.maximum(left, right)


def minimum(left: Block, right: Block) -> Block:
    return np.minimum(left, right)


def select_greater(left: Block, right: Block, if_true: Block, if_false: Block) -> Block:
    """Return `if_true` in the lanes where `left > right`, and `if_false` in the others."""
    return np.where(left > right, if_true, if_false)


def max_lanes(block: Block) -> int:
    return int(block.max())


def find_only_lane(block: Block, threshold: int) -> int:
    """Return the index of the lane that is at least `threshold` if there is just one, else -1."""
    lanes = np.flatnonzero(block >= threshold)
    return int(lanes[0]) if len(lanes) == 1 else -1
