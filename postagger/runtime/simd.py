"""SIMD vectors of LANES float64 values, for kernels.

Interpreted, a vector is a NumPy array and these functions run as written. Compiled, it is an LLVM
vector, which LLVM maps to the registers that the processor has; `simd_lowering` generates the
code. Both forms apply the same operations in the same order, so their results are equal.

Vectors support +, -, * and /, with each other and with scalars, but no augmented assignment. Every
`matrix` is a C-contiguous float64 array with two axes, and indices are not checked.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[np.floating[Any]]
type Matrix = NDArray[np.floating[Any]]
type Operand = Vector | float  # a scalar is broadcast to every lane

LANES = 8
MIN_EXPONENT = -500  # a product of two larger powers of two is never denormal


def load(matrix: Matrix, row: int, column: int) -> Vector:
    """Return `matrix[row, column:column + LANES]`, which must lie within the row."""
    return matrix[row, column : column + LANES].copy()


def store(matrix: Matrix, row: int, column: int, vector: Vector) -> None:
    """Set `matrix[row, column:column + LANES]`, which must lie within the row."""
    matrix[row, column : column + LANES] = vector


def load_masked(matrix: Matrix, row: int, column: int, fill_value: float) -> Vector:
    """Like `load`, with `fill_value` in the lanes past the end of the row."""
    vector, values = np.full(LANES, fill_value), matrix[row, column : column + LANES]
    vector[: len(values)] = values
    return vector


def store_masked(matrix: Matrix, row: int, column: int, vector: Vector) -> None:
    """Like `store`, without the lanes past the end of the row."""
    matrix[row, column : column + LANES] = vector[: matrix.shape[1] - column]


def broadcast(value: float) -> Vector:
    return np.full(LANES, value)


def multiply_add(left: Operand, right: Operand, addend: Operand) -> Vector:
    """Return `left * right + addend`, rounded once if the processor has FMA."""
    lanes: Any = _multiply_add_lanes
    return lanes(left, right, addend).astype(np.float64)


@partial(np.frompyfunc, nin=3, nout=1)
def _multiply_add_lanes(left: float, right: float, addend: float) -> float:
    try:
        return math.fma(left, right, addend)
    except OverflowError, ValueError:  # where the instruction gives inf or NaN
        return left * right + addend


def select_greater(left: Operand, right: Operand, if_true: Operand, if_false: Operand) -> Vector:
    """Return `if_true` in the lanes where `left > right`, and `if_false` in the others."""
    return np.where(left > right, if_true, if_false)


def maximum(left: Operand, right: Operand) -> Vector:
    """Return the larger operand in each lane, or `right` where either is NaN."""
    return np.where(left > right, left, right)


def minimum(left: Operand, right: Operand) -> Vector:
    """Return the smaller operand in each lane, or `right` where either is NaN."""
    return np.where(left < right, left, right)


def any_greater(left: Operand, right: Operand) -> bool:
    return bool(np.greater(left, right).any())


def sum_lanes(vector: Vector) -> float:
    while len(vector) > 1:
        vector = vector[: len(vector) // 2] + vector[len(vector) // 2 :]
    return vector[0]


def max_lanes(vector: Vector) -> float:
    """Return the largest lane. No lane may be NaN."""
    return float(vector.max())


def round_lanes(vector: Vector) -> Vector:
    return np.rint(vector)


def power_of_two(exponents: Vector) -> Vector:
    """Return 2 ** `exponents` for integers up to 1023, and 0 for NaN and up to MIN_EXPONENT."""
    is_in_range = exponents > MIN_EXPONENT
    return np.ldexp(1.0 * is_in_range, np.where(is_in_range, exponents, 0).astype(np.int32))


def floor_log2(vector: Vector) -> Vector:
    """Return the binary exponent of each lane, which may not be negative. That of 0 is -1023."""
    return (vector.view(np.uint64) >> 52) - 1023.0
