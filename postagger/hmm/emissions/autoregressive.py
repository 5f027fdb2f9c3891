"""Autoregressive emissions: a switching AR model, or plain AR with one state.

In state j, o[t] = intercepts[j] + sum over l of coefficients[j, l] @ o[t - 1 - l] + Gaussian noise.
The likelihood is conditional on the first P steps of each sequence, and of each run of steps
without missing values: those score log 1.
"""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.emissions import covariance
from postagger.hmm.emissions.constraints import Constraints, compute_scales
from postagger.hmm.emissions.covariance import MIN_WEIGHT
from postagger.hmm.emissions.gaussian import Gaussian
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.persistence import Persistent
from postagger.hmm.validation import MAX_MAGNITUDE
from postagger.runtime.jit import kernel

_MAX_PARAMETER = 1e20 * MAX_MAGNITUDE
_RANK_TOLERANCE = 1e-12  # relative: a direction with less variance is constant


class Moments(NamedTuple):
    """The weighted moments of the vector (residual, lagged observations), of size N."""

    weights: Floats  # (K,)
    means: Floats  # (K, N)
    scatter: Floats  # (K, N, N): about `means`


class Autoregressive(Emissions, Persistent):
    """`coefficients` are (K, P, D, D), or (K, P) for D = 1, and `intercepts` (K, D), by default 0.

    `covariances` are those of the noise, as for `Gaussian`.
    """

    parameter_names = ("coefficients", "intercepts", "covariances")
    handles_missing = True
    coefficients: Floats
    intercepts: Floats
    covariances: Floats
    covariance_type: str
    order: int

    def __init__(
        self,
        coefficients: ArrayLike,
        covariances: ArrayLike,
        intercepts: ArrayLike | None = None,
        covariance_type: str | None = None,
    ) -> None:
        array = validation.as_floats("coefficients", coefficients)
        size = max(array.shape[-1], 1) if array.ndim == 4 else 1
        shapes = ("states", "order", size, size), ("states", "order")
        array = validation.as_parameter("coefficients", array, *shapes, limit=_MAX_PARAMETER)
        state_count, order = array.shape[:2]
        intercepts = validation.as_parameter(
            "intercepts",
            np.zeros((state_count, size)) if intercepts is None else intercepts,
            *([(state_count, size)] + [(state_count,)] * (size == 1)),
            limit=_MAX_PARAMETER,
        )
        covariances, kind = covariance.as_covariances(
            covariances, covariance_type, (state_count,), size
        )
        self._set_attributes(
            coefficients=array.reshape(state_count, order, size, size),
            intercepts=intercepts.reshape(state_count, size),
            covariances=covariances,
            covariance_type=kind,
            order=order,
            n_states=state_count,
            n_features=size,
            n_parameters=array.size
            + intercepts.size
            + covariance.count_parameters(covariances, kind),
        )

    def get_arguments(self) -> dict[str, Any]:
        return {
            "coefficients": self.coefficients,
            "covariances": self.covariances,
            "intercepts": self.intercepts,
            "covariance_type": self.covariance_type,
        }

    @classmethod
    def create_template(
        cls, n_states: int, values: NDArray[Any], *, order: int = 1, covariance_type: str = "full"
    ) -> Self:
        values = as_feature_matrix(values, None)
        order = validation.validate_count("order", order, 1)
        size = values.shape[1]
        validation.check_size("order", n_states, (order + 1) * size, (order + 1) * size)
        scales = compute_scales(values)
        covariances = covariance.create_covariances(covariance_type, (n_states,), scales)
        return cls(np.zeros((n_states, order, size, size)), covariances, None, covariance_type)

    @cached_property
    def _regression(self) -> Floats:
        """The coefficients as (K, P * D, D), to multiply a row of lagged observations."""
        return self.coefficients.mT.reshape(self.n_states, -1, self.n_features).copy()

    @cached_property
    def _whitening(self) -> tuple[Floats, Floats]:
        expanded = covariance.expand_covariances(
            self.covariances, self.covariance_type, self.n_states, self.n_features
        )
        return covariance.compute_whitening(covariance.as_matrices(expanded))

    def prepare_observations(self, values: NDArray[Any], starts: Ints) -> Floats:
        """Return rows (o[t], o[t - 1], ..., o[t - P]), with NaN before the start of a sequence."""
        values = as_feature_matrix(values, self.n_features)
        shape = len(values), self.order + 1, self.n_features
        validation.check_size("observations and order", *shape)
        positions = np.arange(len(values)) - np.repeat(starts[:-1], np.diff(starts))
        windows = np.full(shape, np.nan)
        for lag in range(min(self.order + 1, len(values))):
            windows[lag:, lag] = values[: len(values) - lag]
        windows[positions < self.order, 1:] = np.nan
        return windows.reshape(len(values), shape[1] * shape[2])

    def compute_log_scores(self, observations: Floats) -> Floats:
        is_complete = ~np.isnan(observations).any(axis=1)
        windows = observations[is_complete]
        log_scores = np.zeros((len(observations), self.n_states))
        for state, (whitening, log_normalizer) in enumerate(zip(*self._whitening, strict=True)):
            whitened = self._compute_residuals(windows, state) @ whitening.T
            squares = np.einsum("td,td->t", whitened, whitened)
            log_scores[is_complete, state] = log_normalizer - 0.5 * squares
        return log_scores

    def accumulate_statistics(self, observations: Floats, posteriors: Floats) -> Moments:
        is_complete = ~np.isnan(observations).any(axis=1)
        windows, weights = observations[is_complete], posteriors[is_complete].T
        size, vectors = windows.shape[1], windows.copy()
        moments = Moments(
            weights.sum(axis=1),
            np.zeros((len(weights), size)),
            np.zeros((len(weights), size, size)),
        )
        for state in np.flatnonzero(moments.weights).tolist():
            vectors[:, : self.n_features] = self._compute_residuals(windows, state)
            moments.means[state] = weights[state] @ vectors / moments.weights[state]
            deviations = vectors - moments.means[state]
            moments.scatter[state] = (deviations.T * weights[state]) @ deviations
        return moments

    def merge_statistics(self, total: Moments | None, statistics: Moments) -> Moments:
        """Combine moments about different means, which needs no subtraction of large sums."""
        if total is None:
            return statistics
        weights, differences = total.weights + statistics.weights, statistics.means - total.means
        shifts = differences * (statistics.weights / np.where(weights > 0, weights, 1.0))[:, None]
        between = total.weights[:, None, None] * shifts[:, :, None] * differences[:, None, :]
        return Moments(weights, total.means + shifts, total.scatter + statistics.scatter + between)

    def maximize_parameters(self, statistics: Moments, constraints: Constraints) -> Self:
        """Regress the current residuals on the lagged observations, and add the solution."""
        (weights, means, scatter), size = statistics, self.n_features
        is_used = (weights > MIN_WEIGHT)[:, None, None]
        mean_residuals, mean_lags = means[:, None, :size], means[:, None, size:]
        raw_moments = weights[:, None, None] * means[:, :, None] * means[:, None, :]
        learns_intercepts = "intercepts" not in constraints.fixed
        moments = scatter if learns_intercepts else scatter + raw_moments

        slopes = np.zeros(self._regression.shape)
        if "coefficients" not in constraints.fixed:
            # A lag that varies by less than its rounding error is constant.
            noise = _RANK_TOLERANCE**2 * np.diagonal(raw_moments, axis1=1, axis2=2)[:, size:]
            slopes = is_used * _solve_normal_equations(moments, size, noise)
        shifts = is_used * learns_intercepts * (mean_residuals - mean_lags @ slopes)

        covariances, kind = self.covariances, self.covariance_type
        if "covariances" not in constraints.fixed:
            projection = np.concatenate(
                (np.tile(np.eye(size), (len(slopes), 1, 1)), -slopes), axis=1
            )
            residual = projection.mT @ moments @ projection
            covariances = covariance.estimate_covariances(
                np.diagonal(residual, axis1=1, axis2=2)
                if covariance.is_diagonal(kind)
                else residual,
                np.tile(weights[:, None], size),
                covariances,
                kind,
                constraints.variance_floor,
            )
        coefficients = self.coefficients + slopes.reshape(self.coefficients.shape).mT
        return type(self)(coefficients, covariances, self.intercepts + shifts[:, 0], kind)

    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> Floats:
        """Sample with observations of 0 before the start of each sequence."""
        innovations = Gaussian(self.intercepts, self.covariances, self.covariance_type)
        observations = innovations.sample_observations(states, starts, generator)
        _add_lagged_terms(self._regression, states, starts, observations)
        return observations

    def _compute_residuals(self, windows: Floats, state: int) -> Floats:
        current, lagged = windows[:, : self.n_features], windows[:, self.n_features :]
        return current - lagged @ self._regression[state] - self.intercepts[state]


def _solve_normal_equations(moments: Floats, size: int, min_moments: Floats) -> Floats:
    """Return the least squares slopes of the first `size` variables on the others."""
    gram = moments[:, size:, size:]
    diagonals = np.diagonal(gram, axis1=1, axis2=2)
    scales = np.sqrt(np.where(diagonals > min_moments, diagonals, np.inf))[:, :, None]
    inverse = np.linalg.pinv(gram / scales / scales.mT, rtol=_RANK_TOLERANCE, hermitian=True)
    return inverse @ (moments[:, size:, :size] / scales) / scales


@kernel(cost=lambda regression, states, *_: len(states) * regression[0].size)
def _add_lagged_terms(regression: Floats, states: Ints, starts: Ints, observations: Floats) -> None:
    size = observations.shape[1]
    for sequence in range(len(starts) - 1):
        for t in range(starts[sequence], starts[sequence + 1]):
            for row in range(min(regression.shape[1], (t - starts[sequence]) * size)):
                lagged = observations[t - 1 - row // size, row % size]
                for d in range(size):
                    observations[t, d] += lagged * regression[states[t], row, d]
