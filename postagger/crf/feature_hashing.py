"""The hashing trick: a feature is an index into one table of weights, whose size is a power of two.

Its weight for a class is at that index plus the class's offset, so one feature's weights are
contiguous. Saved models depend on `hash_feature`.
"""

import hashlib

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.runtime.jit import inline_kernel, unsigned

type Integer = int | np.integer

MAX_TEMPLATES = 256
_MULTIPLIERS = (
    np.frombuffer(hashlib.shake_128(b"features").digest(32 * MAX_TEMPLATES), "<i8").reshape(-1, 4)
    | 1
)


@inline_kernel
def hash_feature(template: int, first: Integer, second: Integer, third: Integer) -> np.int64:
    """Hash three 32-bit attributes to 28 bits, by `template`'s own multiply-add-shift."""
    row = unsigned(template)
    total = _MULTIPLIERS[row, 0] * first + _MULTIPLIERS[row, 1] * second
    return (total + _MULTIPLIERS[row, 2] * third + _MULTIPLIERS[row, 3]) >> 36


@inline_kernel
def narrow_hash(key: np.int64) -> np.int64:
    """Reduce a 64-bit `key` to a 32-bit attribute."""
    return (key * HASH_MULTIPLIER) >> 32


@inline_kernel
def sum_weights(weights: Ints | Floats, features: Ints, offset: Integer) -> float:
    """Return the sum of the weights of `features` for the class at `offset`."""
    mask = len(weights) - 1
    total = np.int64(0)
    for index in range(len(features)):
        total += weights[unsigned((features[index] + offset) & mask)]
    return float(total)
