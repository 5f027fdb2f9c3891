"""What an M-step must respect: fixed parameters, and a variance floor at the scale of the data."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postagger.containers.array_types import Floats
from postagger.hmm.observations import as_feature_matrix

RELATIVE_VARIANCE_FLOOR = 1e-8
MIN_VARIANCE = 1e-290
_SAMPLE_STEPS = 1024


class Constraints:
    """`fixed` names the parameters to keep. `values` are the observations as the user gave them."""

    def __init__(self, fixed: frozenset[str], values: NDArray[Any]) -> None:
        self.fixed = fixed
        self._values = values[:, None] if values.ndim == 1 else values

    def select_columns(self, columns: slice) -> Constraints:
        return Constraints(self.fixed, self._values[:, columns])

    @cached_property
    def variance_floor(self) -> Floats:
        """The smallest variance of each feature, of shape (D,)."""
        scales = compute_scales(self._values)
        return np.maximum(RELATIVE_VARIANCE_FLOOR * scales**2, MIN_VARIANCE)


def compute_scales(values: NDArray[Any]) -> Floats:
    """Return a positive scale for each column of `values` (T, D), that an outlier does not affect.

    It is the median non-zero difference between consecutive observed values, which also ignores
    the distances between states that persist. A constant column's scale is its magnitude.
    """
    indices = np.linspace(
        0, len(values) - 2, min(max(len(values) - 1, 0), _SAMPLE_STEPS), dtype=int
    )
    earlier, later = (as_feature_matrix(values[indices + lag], values.shape[1]) for lag in (0, 1))
    scales = np.empty(values.shape[1])
    for column, differences in enumerate(abs(later - earlier).T):
        if not (differences > 0).any():
            observed = values[:, column].astype(np.float64)
            observed = observed[~np.isnan(observed)]
            differences = abs(np.diff(observed))
            if not differences.any():
                differences = abs(observed[:1])
        differences = np.sort(differences[differences > 0])
        scales[column] = differences[(len(differences) - 1) // 2] if len(differences) else 1.0
    return scales


def compute_centers(values: Floats) -> Floats:
    """Return the median of a sample of each column of `values` (T, D), or 0 if it is missing."""
    sample = values[:: max(len(values) // _SAMPLE_STEPS, 1)]
    columns = (column[~np.isnan(column)] for column in sample.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in columns])
