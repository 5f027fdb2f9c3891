"""Convert arguments to arrays that are safe for kernels, or raise an error that names them."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.errors import InputError

type Seed = int | np.random.Generator | None
type Shape = tuple[int | str, ...]  # a string names an axis of any positive size

MAX_CELLS = 2**30  # elements of any one array: 8 GiB
MAX_MAGNITUDE = 1e100  # of an observation, a mean or a log score, so that no sum overflows
SUM_TOLERANCE = 1e-6  # admits probabilities that were normalized in float32
NO_INDICES: Ints = np.zeros(0, np.int64)


def as_array(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return `values` as an array. Masked elements become NaN."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.ma.is_masked(values):
        _check_real(name, values)
        return np.ma.filled(values.astype(np.float64), np.nan)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} has rows of unequal length") from error


def as_floats(name: str, values: ArrayLike) -> Floats:
    array = as_array(name, values)
    _check_real(name, array)
    return array.astype(np.float64, copy=False)


def as_weights(name: str, values: ArrayLike) -> Floats:
    """Return an array of finite, non-negative numbers."""
    array = as_floats(name, values)
    if array.size and not (array.min() >= 0 and array.max() < np.inf):
        check_elements(name, array, np.isfinite(array) & (array >= 0), "finite and not negative")
    return array


def as_parameter(name: str, values: ArrayLike, *shapes: Shape, limit: float) -> Floats:
    """Return a read-only copy that has one of `shapes` and no magnitude above `limit`."""
    array = as_floats(name, values)
    check_shape(name, array, *shapes)
    check_elements(name, array, abs(array) <= limit, f"from -{limit} to {limit}")
    return make_read_only(array.copy())


def as_distributions(name: str, values: ArrayLike, *shapes: Shape) -> Floats:
    """Return a read-only copy that has one of `shapes`, and whose last axis sums to 1."""
    array = as_weights(name, values).copy(order="K")
    check_shape(name, array, *shapes)
    totals = array.sum(axis=-1)
    is_invalid = abs(totals - 1) > SUM_TOLERANCE
    if is_invalid.any():
        row = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
        raise InputError(f"{format_item(name, row)} sums to {totals[row]:.9g}, and must sum to 1")
    return make_read_only(array)


def as_dynamics(start: ArrayLike, transitions: ArrayLike) -> tuple[Floats, Floats]:
    """Return `start` as (K,), and `transitions` as (K, K) or as a stack (M, K, K)."""
    start = as_distributions("start", start, ("states",))
    square = (len(start), len(start))
    return start, as_distributions("transitions", transitions, square, ("inputs", *square))


def as_log_scores(name: str, values: ArrayLike, state_count: int) -> Floats:
    """Return an array of shape (T, `state_count`) without NaN or +inf."""
    array = as_floats(name, values)
    if array.shape in ((0,), (0, state_count)):
        return array.reshape(0, state_count)
    check_shape(name, array, ("steps", state_count))
    if not array.max() <= MAX_MAGNITUDE:
        check_elements(name, array, array <= MAX_MAGNITUDE, f"from -inf to {MAX_MAGNITUDE}")
    return array


def as_column(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return an array of shape (T,), given that shape or (T, 1)."""
    array = as_array(name, values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one flat sequence of integers, not shape {array.shape}")
    return array


def as_indices(name: str, values: ArrayLike, size: int = MAX_CELLS, minimum: int = 0) -> Ints:
    """Return contiguous int64 values from `minimum` to `size` - 1, of shape (T,)."""
    array = as_column(name, values)
    if array.size:
        if array.dtype.kind not in "biu":
            raise InputError(f"{name} must hold integers, not {array.dtype.name}")
        if int(array.min()) < minimum or int(array.max()) >= size:
            is_valid = (array >= np.int64(minimum)) & (array < np.int64(size))
            check_elements(name, array, is_valid, f"from {minimum} to {size - 1}")
    is_ready = array.dtype == np.int64 and array.flags.carray
    return array if is_ready else array.astype(np.int64)


def as_labels(name: str, values: ArrayLike, size_name: str, size: int | None) -> tuple[Ints, int]:
    """Return indices and the number of categories: `size`, or else the largest index plus 1."""
    if size is not None:
        size = validate_count(size_name, size, minimum=1)
        return as_indices(name, values, size), size
    labels = as_indices(name, values)
    if not len(labels):
        raise InputError(f"{name} is empty, so {size_name} must be given")
    return labels, int(labels.max()) + 1


def as_starts(lengths: ArrayLike | None, step_count: int) -> Ints:
    """Return the offsets of the sequences, of shape (S + 1,). Without `lengths`, S is 1."""
    if lengths is None:
        return np.array([0, step_count], np.int64)
    starts = compute_row_offsets(as_indices("lengths", lengths))
    if starts[-1] != step_count:
        raise InputError(f"lengths add up to {starts[-1]}, but there are {step_count} steps")
    return starts


def as_sample_starts(lengths: ArrayLike) -> Ints:
    """Return the offsets of sequences to be sampled, given one length or several."""
    starts = compute_row_offsets(as_indices("lengths", np.atleast_1d(as_array("lengths", lengths))))
    check_size("lengths", int(starts[-1]))
    return starts


def as_inputs(name: str, values: ArrayLike | None, transitions: Floats, step_count: int) -> Ints:
    """Return the index of the matrix that leads into each step; empty without a stack."""
    if transitions.ndim == 2:
        if values is not None:
            raise InputError(f"{name} choose among transition matrices, but there is no stack")
        return NO_INDICES
    if values is None and step_count:
        raise InputError(f"{name} must say which of the transition matrices leads into each step")
    inputs = as_indices(name, [] if values is None else values, len(transitions))
    check_step_count(name, inputs, step_count)
    return inputs


def validate_count(name: str, value: Any, minimum: int = 0) -> int:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {value!r}")
    return operator.index(value)


def validate_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def create_generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(f"seed must be a natural number or a Generator, not {seed!r}") from error


def make_read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def check_shape(name: str, array: NDArray[Any], *shapes: Shape) -> None:
    for shape in shapes:
        if len(shape) == array.ndim and all(
            size > 0 if isinstance(expected, str) else size == expected
            for size, expected in zip(array.shape, shape, strict=True)
        ):
            return
    allowed = " or ".join(str(shape).replace("'", "") for shape in shapes)
    raise InputError(f"{name} must have shape {allowed}, not {array.shape}")


def check_elements(name: str, array: NDArray[Any], is_valid: Bools, requirement: str) -> None:
    """Raise for the first element of `array` where `is_valid` is false."""
    if not is_valid.all():
        index = np.unravel_index(is_valid.argmin(), array.shape)
        raise InputError(f"{format_item(name, index)} is {array[index]}, and must be {requirement}")


def check_step_count(name: str, values: NDArray[Any], step_count: int) -> None:
    if len(values) != step_count:
        raise InputError(
            f"{name} must have one entry for each of {step_count} steps, not {len(values)}"
        )


def check_size(name: str, *shape: int, limit: int = MAX_CELLS) -> None:
    """Reject an array of `shape` before it is allocated. `name` is what determines its size."""
    if math.prod(shape) > limit:
        sizes = " x ".join(f"{size:,}" for size in shape)
        raise InputError(f"{name} would need {sizes} numbers, and the limit is {limit:,}")


def check_possible(name: str, log_likelihoods: Floats) -> None:
    """Reject a sequence of probability 0, which has no posterior to learn from."""
    if np.isneginf(log_likelihoods).any():
        raise InputError(
            f"sequence {log_likelihoods.argmin()} of {name} is impossible under the model: "
            "leave it out, or start from a model with fewer zeros"
        )


def format_item(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def _check_real(name: str, array: NDArray[Any]) -> None:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name}")
