"""The compiled and the interpreted form of each block operation give the same values."""

import numpy as np
from numpy.testing import assert_array_equal

from postagger.runtime import blocks, jit
from postagger.runtime.blocks import BLOCK_WIDTH


@jit.kernel(cost=lambda *_: 0)
def apply_operations(narrow, wide, floats, results):
    left, right = blocks.load(narrow, 1), blocks.load(wide, 0)
    blocks.store(results[0], 0, left + right + np.int16(3))
    blocks.store(results[1], 0, blocks.maximum(left, right))
    blocks.store(results[2], 0, blocks.minimum(left, right))
    blocks.store(results[3], 0, blocks.select_greater(left, right, blocks.broadcast(-7), right))
    results[4, 0] = blocks.max_lanes(right)
    results[4, 1] = blocks.find_only_lane(right, blocks.max_lanes(right))
    results[4, 2] = blocks.find_only_lane(right, 0)
    results[4, 3] = blocks.find_only_lane(left, 200)
    blocks.store(floats, 0, blocks.load(floats, 0) + blocks.load(floats, 1))


def test_block_operations_equal_those_of_numpy(execution_mode):
    generator = np.random.default_rng(0)
    narrow = generator.integers(-128, 128, BLOCK_WIDTH + 1, np.int8)
    wide = generator.integers(-200, 200, BLOCK_WIDTH, np.int16)
    wide[-1] = 32767
    floats, results = np.arange(BLOCK_WIDTH + 1, dtype=np.float32), np.zeros((5, BLOCK_WIDTH), "i2")
    apply_operations(narrow, wide, floats, results)
    left = narrow[1:]
    assert_array_equal(results[0], left + wide + 3)
    assert_array_equal(results[1:3], [np.maximum(left, wide), np.minimum(left, wide)])
    assert_array_equal(results[3], np.where(left > wide, -7, wide))
    assert results[4, :4].tolist() == [32767, BLOCK_WIDTH - 1, -1, -1]
    assert_array_equal(floats[:-1], 2 * np.arange(BLOCK_WIDTH) + 1)
