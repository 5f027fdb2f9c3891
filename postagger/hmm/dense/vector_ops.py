"""Padded, aligned arrays, and the vector operations that the kernels share."""

import math

import numpy as np

from postagger.containers.array_types import Floats
from postagger.runtime.jit import inline_kernel, unsigned
from postagger.runtime.simd import (
    LANES,
    Vector,
    broadcast,
    floor_log2,
    load,
    maximum,
    multiply_add,
    power_of_two,
    round_lanes,
    select_greater,
    store,
)

UNROLL = 4  # matrix rows per iteration of a product; divides LANES
LOG_2 = math.log(2)
_SQRT_2 = math.sqrt(2)

# Polynomials, highest degree first. This one interpolates 2 ** x at the 11 Chebyshev nodes of
# [-0.5, 0.5], and is split into its even and odd terms. The other is the Taylor series of atanh.
_EXP2_EVEN_TERMS = (
    7.072585949269224e-09,
    1.321544258792169e-06,
    0.0001540353044173605,
    0.009618129107606888,
    0.24022650695910097,
    1.0,
)
_EXP2_ODD_TERMS = (
    1.0208690299958306e-07,
    1.5252657260200837e-05,
    0.0013333558230164974,
    0.05550410866444772,
    0.69314718055995,
)
_ATANH_TERMS = tuple(1 / degree for degree in range(21, 0, -2))


def compute_padded_width(state_count: int) -> int:
    return state_count + -state_count % LANES


def allocate_aligned(*shape: int) -> Floats:
    """Like np.empty, but starting on a cache line."""
    size = math.prod(shape)
    buffer = np.empty(size + LANES)
    offset = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[offset : offset + size].reshape(shape)


def allocate_zeros(*shape: int) -> Floats:
    """Like np.zeros, but starting on a cache line."""
    result = allocate_aligned(*shape)
    result.fill(0.0)
    return result


def pad_array(array: Floats, *shape: int) -> Floats:
    """Return an aligned copy of `array`, extended to `shape` with zeros."""
    result = allocate_zeros(*shape)
    result[tuple(map(slice, array.shape))] = array
    return result


@inline_kernel
def sum_product(
    vectors: Floats, row: int, matrices: Floats, first_row: int, column: int, size: int
) -> Vector:
    """Return the sum over i < size of vectors[row, i] * matrices[first_row + i, column:]."""
    index = unsigned(row)
    a = b = c = d = broadcast(0.0)
    for block in range((size + UNROLL - 1) // UNROLL):
        i = UNROLL * block
        a = multiply_add(vectors[index, i], load(matrices, first_row + i, column), a)
        b = multiply_add(vectors[index, i + 1], load(matrices, first_row + i + 1, column), b)
        c = multiply_add(vectors[index, i + 2], load(matrices, first_row + i + 2, column), c)
        d = multiply_add(vectors[index, i + 3], load(matrices, first_row + i + 3, column), d)
    return (a + b) + (c + d)


@inline_kernel
def multiply_row(
    vectors: Floats, row: int, matrices: Floats, first_row: int, size: int, product: Floats
) -> None:
    """Set product[0] to `sum_product` of every column. Three vectors share each scalar load."""
    index, block_count = unsigned(row), product.shape[1] // LANES
    for tile in range(block_count // 3):
        j = 3 * LANES * tile
        a = b = c = broadcast(0.0)
        for pair in range((size + 1) // 2):
            i = first_row + 2 * pair
            upper, lower = vectors[index, 2 * pair], vectors[index, 2 * pair + 1]
            a = a + _combine_rows(upper, lower, matrices, i, j)
            b = b + _combine_rows(upper, lower, matrices, i, j + LANES)
            c = c + _combine_rows(upper, lower, matrices, i, j + 2 * LANES)
        store(product, 0, j, a)
        store(product, 0, j + LANES, b)
        store(product, 0, j + 2 * LANES, c)
    for block in range(block_count - block_count % 3, block_count):
        j = LANES * block
        store(product, 0, j, sum_product(vectors, row, matrices, first_row, j, size))


@inline_kernel
def _combine_rows(upper: float, lower: float, matrix: Floats, row: int, column: int) -> Vector:
    return multiply_add(upper, load(matrix, row, column), lower * load(matrix, row + 1, column))


@inline_kernel
def max_sum(
    vectors: Floats, row: int, matrices: Floats, first_row: int, column: int, size: int
) -> Vector:
    """Return the maximum over i < size of vectors[row, LANES + i] + matrices[first_row + i]."""
    index, best = unsigned(row), broadcast(-np.inf)
    for block in range((size + UNROLL - 1) // UNROLL):
        i = UNROLL * block
        a = vectors[index, LANES + i] + load(matrices, first_row + i, column)
        b = vectors[index, LANES + i + 1] + load(matrices, first_row + i + 1, column)
        c = vectors[index, LANES + i + 2] + load(matrices, first_row + i + 2, column)
        d = vectors[index, LANES + i + 3] + load(matrices, first_row + i + 3, column)
        best = maximum(best, maximum(maximum(a, b), maximum(c, d)))
    return best


@inline_kernel
def _evaluate_polynomial(terms: tuple[float, ...], values: Vector) -> Vector:
    result = broadcast(terms[0])
    for term in terms[1:]:
        result = multiply_add(result, values, term)
    return result


@inline_kernel
def split_exp(logs: Vector) -> tuple[Vector, Vector]:
    """Return (mantissas, exponents) with exp(logs) = mantissas * 2 ** exponents.

    The mantissas are near 1, whatever the range of `logs`. -inf gives the exponent -inf.
    """
    binary_logs = logs * (1 / LOG_2)
    exponents = round_lanes(binary_logs)
    fractions = maximum(binary_logs - exponents, -0.5)
    squares = fractions * fractions
    even = _evaluate_polynomial(_EXP2_EVEN_TERMS, squares)
    return multiply_add(_evaluate_polynomial(_EXP2_ODD_TERMS, squares), fractions, even), exponents


@inline_kernel
def vector_exp(logs: Vector) -> Vector:
    """Return exp(logs), or 0 where that is below 2 ** MIN_EXPONENT or `logs` is NaN."""
    mantissas, exponents = split_exp(logs)
    return mantissas * power_of_two(exponents)


@inline_kernel
def vector_log(values: Vector) -> Vector:
    """Return log(values), for values that are 0 or within a factor of 2 ** 400 of 1."""
    exponents = floor_log2(values * _SQRT_2)
    mantissas = values * power_of_two(0.0 - exponents)
    ratios = (mantissas - 1.0) / (mantissas + 1.0)
    series = _evaluate_polynomial(_ATANH_TERMS, ratios * ratios)
    return select_greater(values, 0.0, exponents * LOG_2 + 2.0 * ratios * series, -np.inf)
