"""The kernel decorators, and through them each private Numba API in numba_compat.py."""

import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from postagger.containers.hash_table import HASH_MULTIPLIER, compute_first_slot
from postagger.runtime import jit, numba_compat
from postagger.runtime.jit import (
    allocating_kernel,
    bind_kernel,
    force_compilation,
    inline_kernel,
    internal_kernel,
    kernel,
    prefetch,
    shared_kernel,
)


class Line(NamedTuple):
    slopes: np.ndarray
    intercept: float


@inline_kernel(interpreted=lambda values: -1.0)
def sum_values(values):
    total = 0.0
    for value in values:
        total += value
    return total


@internal_kernel
def multiply(left, right):
    return left * right


@allocating_kernel
def allocate_pair(length):
    return np.zeros(length), length


@kernel(cost=lambda *_: 1)
def evaluate_line(line, x=1):
    result, length = allocate_pair(len(line.slopes))
    for index in range(length):
        result[index] = multiply(line.slopes[index], x) + multiply(line.intercept, 1)
    return result


@kernel(cost=lambda values: len(values))
def compute_total(values):
    return sum_values(values)


@kernel(cost=lambda *_: 1)
def read_after_prefetch(table, index):
    prefetch(table, index)
    return table[2, 1]


class Plane(NamedTuple):
    scale: np.float32
    first: Line
    bounds: tuple[int, int]
    grid: np.ndarray
    second: Line


@shared_kernel(cost=lambda *_: 1)
def fill_heights(plane, index, heights):
    if not plane.bounds[0] <= index < plane.bounds[1]:
        raise IndexError("out of bounds")
    heights[0] = plane.scale * plane.grid[index, 1] + plane.first.intercept
    heights[1] = plane.second.slopes[index]


@kernel(cost=lambda *_: 1)
def compute_heights(plane):
    heights = np.empty(4)
    fill_heights(plane, 0, heights[:2])
    fill_heights(plane, 1, heights[2:])
    return heights


@kernel
def require_positive(value):
    if value <= 0:
        raise ValueError("not positive")


@pytest.mark.parametrize("index", [0, 5, -1, 2**40, -(2**62)])
def test_prefetch_accepts_any_index(execution_mode, index):
    assert read_after_prefetch(np.arange(6).reshape(3, 2), index) == 5


def test_kernels_call_each_kind_of_kernel(execution_mode):
    line = Line(np.array([1.0, 2.0]), 0.5)
    assert evaluate_line(line, 3).tolist() == [3.5, 6.5]
    assert evaluate_line(line).tolist() == [1.5, 2.5]


def test_bound_kernel_dispatches_on_remaining_arguments(execution_mode):
    evaluate = bind_kernel(evaluate_line, Line(np.array([2.0]), 1.0))
    assert [evaluate(x)[0] for x in (3, 0.25, 3)] == [7, 1.5, 7]


def test_shared_kernel_reads_every_kind_of_bound_field(execution_mode):
    first, second = Line(np.zeros(3), 0.5), Line(np.array([7.0, 8.0]), 0.0)
    plane = Plane(np.float32(2), first, (0, 2), np.arange(6).reshape(2, 3), second)
    bind_kernel(fill_heights, plane)(1, heights := np.empty(2))
    assert heights.tolist() == [8.5, 8]
    assert bind_kernel(compute_heights, plane)().tolist() == [2.5, 7, 8.5, 8]
    with pytest.raises(IndexError, match="out of bounds"):
        bind_kernel(compute_heights, plane._replace(bounds=(0, 1)))()


def test_kernel_is_interpreted_until_budget_is_spent(monkeypatch):
    monkeypatch.setattr(jit, "interpreter_budget_us", 7)
    with force_compilation():
        assert compute_total(np.ones(2)) == 2
    assert [compute_total(np.ones(2)) for _ in range(4)] == [-1, -1, 2, 2]


def test_exception_reaches_python():
    assert require_positive(1) is None
    with pytest.raises(ValueError, match="not positive"):
        require_positive(0)


def test_calls_leak_no_references():
    line = Line(np.ones(2), 0.0)
    with force_compilation():
        evaluate_line(line, 3)
        reference_count = sys.getrefcount(line.slopes)
        for _ in range(100):
            evaluate_line(line, 3)
    assert sys.getrefcount(line.slopes) == reference_count


def test_callees_are_neither_emitted_nor_specialized_on_literals():
    @kernel
    def call_twice(value):
        return multiply(value, 2) + multiply(value, 3)

    jit._prepare_compiler()
    payload, is_relocatable = numba_compat._emit_object(
        call_twice._callee, (numba.int8,), "twice", False
    )
    assert is_relocatable
    assert numba_compat._load_object(payload, "twice")
    assert numba_compat._loaded_functions["twice"](7) == 35
    signatures = [types for types in multiply._callee.signatures if types[0] == numba.int8]
    assert signatures == [(numba.int8, numba.int64)]
    library = multiply._callee.overloads[signatures[0]].library
    assert library._compiled_object is None  # no machine code was generated
    assert "NRT_incref" not in library.get_llvm_str()


def test_host_program_can_still_use_numba():
    with force_compilation():
        evaluate_line(Line(np.ones(2), 0.0), 3)
    assert numba.njit(lambda length: np.zeros(length))(3).tolist() == [0, 0, 0]


@kernel(cost=lambda *_: 1)
def compute_slot_of_sum(table, values):
    return compute_first_slot(table, np.int64(-3750763034362895563) + values[0])


def test_signed_overflow_wraps(execution_mode):
    """Where overflow is undefined, LLVM folds the hash of a bounded key to a constant."""
    for value in range(5):
        expected = ((value - 3750763034362895563) * int(HASH_MULTIPLIER) >> 32) & 127
        assert compute_slot_of_sum(np.zeros((128, 2)), np.array([value], np.int32)) == expected
