"""The compiled and the interpreted form of each SIMD operation give the same bits."""

import numpy as np
from numpy.testing import assert_array_equal

from postagger.runtime import jit
from postagger.runtime.simd import (
    LANES,
    any_greater,
    broadcast,
    floor_log2,
    load,
    load_masked,
    max_lanes,
    maximum,
    minimum,
    multiply_add,
    power_of_two,
    round_lanes,
    select_greater,
    store,
    store_masked,
    sum_lanes,
)


@jit.kernel(cost=lambda *_: 0)
def apply_operations(operands, results):
    left, right, special = load(operands, 0, 1), load(operands, 1, 0), load(operands, 2, 0)
    store(results, 0, 0, (left * right + 0.1) / (2 - multiply_add(left, 0.5, right)))
    store(results, 1, 0, maximum(special, right) + minimum(special, 3.0))
    store(results, 2, 0, select_greater(special, 0.0, left, -1.0))
    store(results, 3, 0, power_of_two(round_lanes(minimum(1023.0, special))))
    store(results, 4, 0, floor_log2(left * left * select_greater(left, 0.0, 1.0, 0.0)))
    store(results, 5, 0, load_masked(operands, 0, LANES - 2, -7.0))
    store_masked(results, 6, LANES - 3, broadcast(sum_lanes(left)))
    results[7, 0] = max_lanes(right)
    results[7, 1] = any_greater(left, 0.0)
    results[7, 2] = any_greater(left, left)


def test_compiled_operations_equal_interpreted_ones(monkeypatch):
    operands = np.random.default_rng(0).normal(size=(3, LANES + 1))
    operands[2, :LANES] = np.nan, -np.inf, np.inf, 0.0, 2.5, -499.0, -500.0, 1023.0
    compiled, interpreted = np.zeros((2, 8, LANES))
    with jit.force_compilation():
        apply_operations(operands, compiled)
    monkeypatch.setattr(jit, "interpreter_budget_us", np.inf)
    apply_operations(operands, interpreted)
    assert_array_equal(compiled, interpreted)
    assert_array_equal(compiled[3], [0, 0, 2.0**1023, 1, 4, 2.0**-499, 0, 2.0**1023])
    assert_array_equal(compiled[5], [*operands[0, -3:], *[-7] * 5])
