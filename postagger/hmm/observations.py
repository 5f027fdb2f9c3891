"""Observations as users pass them: flat or as a list of sequences, and with missing values.

A missing value is NaN, None or a masked element. All three become NaN here.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.validation import MAX_MAGNITUDE


def pack_sequences(
    name: str, values: Any, lengths: ArrayLike | None, feature_count: int | None = 1
) -> tuple[NDArray[Any], Ints]:
    """Return the steps of all sequences concatenated, and their offsets, of shape (S + 1,).

    `feature_count` is the number of values in a step, or None if the data must determine it.
    """
    sequences = _split_sequences(name, values, feature_count)
    if sequences is None:
        array = _as_numeric(name, values)
        if array.ndim == 0:
            raise InputError(f"{name} must be a sequence, not {type(values).__name__}")
        return array, validation.as_starts(lengths, len(array))
    if lengths is not None:
        raise InputError(f"{name} is a list of sequences, so lengths must be None")
    arrays = [_as_numeric(f"{name}[{index}]", item) for index, item in enumerate(sequences)]
    try:
        starts = compute_row_offsets([len(array) for array in arrays])
        return np.concatenate([array for array in arrays if len(array)] or [np.zeros(0)]), starts
    except (TypeError, ValueError) as error:
        raise InputError(f"the sequences of {name} must all have steps of one shape") from error


def concatenate_steps(name: str, values: Any) -> Any:
    """Return one value per step as a flat array, given that or a list of sequences, or None."""
    return None if values is None else pack_sequences(name, values, None)[0]


def as_feature_matrix(values: NDArray[Any], feature_count: int | None) -> Floats:
    """Return contiguous float64 observations of shape (T, D). Shape (T,) means D = 1."""
    array = validation.as_floats("observations", values)
    if not len(array):
        return np.zeros((0, feature_count or (array.shape[1] if array.ndim == 2 else 1)))
    if array.ndim == 1 and feature_count in (1, None):
        array = array[:, None]
    validation.check_shape("observations", array, ("steps", feature_count or "features"))
    if not (array.min() >= -MAX_MAGNITUDE and array.max() <= MAX_MAGNITUDE):
        requirement = f"from -{MAX_MAGNITUDE} to {MAX_MAGNITUDE}, or NaN if it is missing"
        validation.check_elements("observations", array, ~(abs(array) > MAX_MAGNITUDE), requirement)
    return np.require(array, requirements=["C", "A", "W"])


def as_optional_indices(name: str, values: ArrayLike, size: int, missing_index: int) -> Ints:
    """Return indices below `size`, of shape (T,), with `missing_index` in place of NaN."""
    array, minimum = validation.as_column(name, values), min(missing_index, 0)
    if array.dtype.kind != "f":
        return validation.as_indices(name, array, size, minimum)
    is_missing = np.isnan(array)
    known = np.where(is_missing, 0.0, array.astype(np.float64))
    if (known != np.floor(known)).any():
        raise InputError(f"{name} must hold integers, not {known[known != np.floor(known)][0]}")
    is_in_range = (known >= minimum) & (known < size)
    validation.check_elements(name, array, is_in_range, f"from {minimum} to {size - 1}")
    return np.where(is_missing, missing_index, known.astype(np.int64))


def _split_sequences(name: str, values: Any, feature_count: int | None) -> list[Any] | None:
    """Return the items of `values` if they are sequences, or None if they are steps."""
    if not isinstance(values, list | tuple):
        dimension_count = getattr(values, "ndim", 0)
        if dimension_count == 3:
            return list(values)
        if dimension_count != 1 or getattr(values, "dtype", None) != np.dtype(object):
            return None
        values = list(values)
    if not values or not _has_length(values[0]) or not all(map(_has_length, values)):
        return None
    sizes = set(map(len, values))
    first = next((item for item in values if len(item)), None)
    if first is None or getattr(first, "ndim", 1) > 1 or _has_length(next(iter(first))):
        return list(values)
    if feature_count is None and len(sizes) == 1 and len(first) > len(values):
        raise InputError(
            f"{name} could be {len(values)} sequences or {len(values)} steps of {len(first)} "
            "features: pass one array of shape (steps, features), with lengths if it holds "
            "several sequences"
        )
    if feature_count is None:
        return list(values) if len(sizes) > 1 else None
    return list(values) if feature_count == 1 and sizes != {1} else None


def _has_length(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _as_numeric(name: str, values: Any) -> NDArray[Any]:
    if isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray):
        values = [validation.as_array(name, row) for row in values]  # each may have a mask
    array = validation.as_array(name, values)
    if array.dtype != object or array.ndim == 0:
        return array
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers, with NaN for a missing one") from error
