"""Gaussian emissions, with full, diagonal, spherical or tied covariances.

The kernels hold one state in each SIMD lane, so their tables have the states on the last axis.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.hmm import validation
from postagger.hmm.dense.vector_ops import allocate_zeros, compute_padded_width, pad_array
from postagger.hmm.emissions import covariance
from postagger.hmm.emissions.constraints import Constraints, compute_centers, compute_scales
from postagger.hmm.emissions.covariance import LOG_SQRT_2_PI, MIN_WEIGHT
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.persistence import Persistent
from postagger.hmm.validation import MAX_MAGNITUDE
from postagger.runtime.jit import kernel, unsigned
from postagger.runtime.simd import (
    LANES,
    any_greater,
    broadcast,
    load,
    load_masked,
    multiply_add,
    store,
    store_masked,
)

_TILE_STEPS = 64  # so that the posteriors stay in the L1 cache for all the features


class GaussianStatistics(NamedTuple):
    """Weighted sums of the deviations from the current means, which avoid cancellation."""

    weights: Floats  # (K, D): of the observed values of each feature
    deviations: Floats  # (K, D)
    squares: Floats  # (K, D) for a diagonal type, otherwise outer products (K, D, D)


class Gaussian(Emissions, Persistent):
    """`means` are (K, D), or (K,) for D = 1.

    `covariances` are (K, D, D) full, (K, D) diagonal or (K,) spherical; or (D, D), shared by all
    states, with `covariance_type="tied"`.
    """

    parameter_names = ("means", "covariances")
    handles_missing = has_valid_scores = True
    means: Floats
    covariances: Floats
    covariance_type: str
    _expanded: Floats  # (K, D) or (K, D, D)

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike, covariance_type: str | None = None
    ) -> None:
        shapes = ("states", "features"), ("states",)
        means = validation.as_parameter("means", means, *shapes, limit=2 * MAX_MAGNITUDE)
        means = means.reshape(len(means), -1)
        state_count, size = means.shape
        covariances, kind = covariance.as_covariances(
            covariances, covariance_type, (state_count,), size
        )
        self._set_attributes(
            means=means,
            covariances=covariances,
            covariance_type=kind,
            n_states=state_count,
            n_features=size,
            n_parameters=means.size + covariance.count_parameters(covariances, kind),
            _expanded=covariance.expand_covariances(covariances, kind, state_count, size),
        )

    def get_arguments(self) -> dict[str, Any]:
        return {
            "means": self.means,
            "covariances": self.covariances,
            "covariance_type": self.covariance_type,
        }

    @classmethod
    def create_template(
        cls, n_states: int, values: NDArray[Any], *, covariance_type: str = "full"
    ) -> Self:
        values = as_feature_matrix(values, None)
        scales = compute_scales(values)
        covariances = covariance.create_covariances(covariance_type, (n_states,), scales)
        return cls(np.tile(compute_centers(values), (n_states, 1)), covariances, covariance_type)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats]:
        """The means, the whitening factors over sqrt(2) and the log normalizers, states last."""
        if self._expanded.ndim == 2:
            whitening: Floats = 1 / np.sqrt(self._expanded)
            log_normalizers: Floats = np.log(whitening) - LOG_SQRT_2_PI
        else:
            whitening, log_normalizers = covariance.compute_whitening(self._expanded)
        return _to_lanes(self.means), _to_lanes(whitening / np.sqrt(2)), _to_lanes(log_normalizers)

    def compute_log_scores(self, observations: Floats) -> Floats:
        log_scores = np.empty((len(observations), self.n_states))
        if self._expanded.ndim == 2:
            _score_diagonal(observations, *self._tables, log_scores)
            return log_scores
        _score_full(observations, *self._tables, log_scores)
        for steps, _, whitened, _, log_normalizers in self._whiten_incomplete(observations):
            log_scores[steps] = log_normalizers - 0.5 * (whitened**2).sum(axis=2).T
        return log_scores

    def accumulate_statistics(self, observations: Floats, posteriors: Floats) -> GaussianStatistics:
        means, shape = self._tables[0], self._expanded.shape
        sums = allocate_zeros(2 * len(means) + len(self._tables[1]), means.shape[1])
        tables = sums[: len(means)], sums[len(means) : 2 * len(means)], sums[2 * len(means) :]
        weights, deviations, squares = (table[:, : self.n_states].T for table in tables)
        posteriors = np.ascontiguousarray(posteriors)
        if len(shape) == 2:
            _accumulate_diagonal(observations, posteriors, means, *tables)
            return GaussianStatistics(weights, deviations, squares)
        _accumulate_full(observations, posteriors, means, *tables)
        lower = squares.reshape(shape)
        statistics = GaussianStatistics(weights, deviations, lower + np.tril(lower, -1).mT)
        self._add_incomplete(observations, posteriors, statistics)
        return statistics

    def maximize_parameters(self, statistics: Any, constraints: Constraints) -> Self:
        means, covariances = estimate_gaussians(self, GaussianStatistics(*statistics), constraints)
        return type(self)(means, covariances, self.covariance_type)

    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> Floats:
        noise = generator.standard_normal((len(states), self.n_features))
        if self._expanded.ndim == 2:
            return self.means[states] + noise * np.sqrt(self._expanded)[states]
        for state, factor in enumerate(np.linalg.cholesky(self._expanded)):
            noise[states == state] = noise[states == state] @ factor.T
        return self.means[states] + noise

    def _whiten_incomplete(
        self, observations: Floats
    ) -> Iterator[tuple[Ints, Bools, Floats, Floats, Floats]]:
        """Yield the marginals of each pattern of missing values, with N steps and O features.

        Each is (steps (N,), is_observed (D,), whitened deviations (K, N, O), whitening (K, O, O),
        log normalizers (K,)).
        """
        if not (is_missing := np.isnan(observations)).any():
            return
        incomplete = np.flatnonzero(is_missing.any(axis=1))
        patterns, indices, counts = np.unique(
            ~is_missing[incomplete], axis=0, return_inverse=True, return_counts=True
        )
        groups = np.split(incomplete[np.argsort(indices, stable=True)], np.cumsum(counts)[:-1])
        for is_observed, steps in zip(patterns, groups, strict=True):
            marginals = self._expanded[:, is_observed][:, :, is_observed]
            whitening, log_normalizers = covariance.compute_whitening(marginals)
            deviations = observations[steps][:, is_observed] - self.means[:, None, is_observed]
            yield steps, is_observed, deviations @ whitening.mT, whitening, log_normalizers

    def _add_incomplete(
        self, observations: Floats, posteriors: Floats, statistics: GaussianStatistics
    ) -> None:
        """Add the expected statistics of the incomplete steps, given their observed values."""
        total_weights, total_deviations, total_squares = statistics
        for steps, is_observed, whitened, whitening, _ in self._whiten_incomplete(observations):
            if is_observed.any():
                regression = whitening @ self._expanded[:, is_observed]
                deviations, weights = whitened @ regression, posteriors[steps].T[..., None]
                conditional_covariances = self._expanded - regression.mT @ regression
                total_weights += weights.sum(axis=1)
                total_deviations += (weights * deviations).sum(axis=1)
                total_squares += (weights * deviations).mT @ deviations
                total_squares += weights.sum(axis=1, keepdims=True) * conditional_covariances


def estimate_gaussians(
    previous: Any, statistics: GaussianStatistics, constraints: Constraints
) -> tuple[Floats, Floats]:
    """Return the M-step's (means, covariances). `previous` is a Gaussian or a GaussianMixture."""
    weights, deviations, squares = statistics
    shifts = np.zeros(deviations.shape)
    if "means" not in constraints.fixed:
        np.divide(deviations, weights, out=shifts, where=weights > MIN_WEIGHT)
    covariances, kind = previous.covariances, previous.covariance_type
    if "covariances" not in constraints.fixed:
        if covariance.is_diagonal(kind):
            scatter = squares - shifts * deviations
        else:
            scatter = squares - shifts[..., :, None] * deviations[..., None, :]
        floor = constraints.variance_floor
        covariances = covariance.estimate_covariances(scatter, weights, covariances, kind, floor)
    return previous.means + shifts, covariances


def _to_lanes(parameters: Floats) -> Floats:
    """Return `parameters` (K, ...) as a table of shape (-1, W)."""
    table = parameters.reshape(len(parameters), -1).T
    return pad_array(table, len(table), compute_padded_width(len(parameters)))


@kernel(cost=lambda observations, means, *_: len(observations) * means.size * 1.5)
def _score_diagonal(
    observations: Floats, means: Floats, whitening: Floats, log_normalizers: Floats, scores: Floats
) -> None:
    for j in range(0, means.shape[1], LANES):
        constant = broadcast(0.0)
        for d in range(len(means)):
            constant = constant - load(log_normalizers, d, j)
        for t in range(len(observations)):
            total = constant
            for d in range(len(means)):
                whitened = (observations[t, d] - load(means, d, j)) * load(whitening, d, j)
                total = multiply_add(whitened, whitened, total)
            if not any_greater(np.inf, total):  # a missing value has made every lane NaN
                total = broadcast(0.0)
                for d in range(len(means)):
                    if not np.isnan(observations[t, d]):
                        whitened = (observations[t, d] - load(means, d, j)) * load(whitening, d, j)
                        total = total + (whitened * whitened - load(log_normalizers, d, j))
            store_masked(scores, t, j, 0.0 - total)


@kernel(cost=lambda observations, _, whitening, *__: len(observations) * whitening.size)
def _score_full(
    observations: Floats, means: Floats, whitening: Floats, log_normalizers: Floats, scores: Floats
) -> None:
    """Fill `scores`. Those of a step with a missing value are NaN."""
    size = len(means)
    for j in range(0, means.shape[1], LANES):
        for t in range(len(observations)):
            total = broadcast(0.0)
            for d in range(size):
                whitened = broadcast(0.0)
                for e in range(d + 1):
                    deviation = observations[t, e] - load(means, e, j)
                    whitened = multiply_add(deviation, load(whitening, d * size + e, j), whitened)
                total = multiply_add(whitened, whitened, total)
            store_masked(scores, t, j, load(log_normalizers, 0, j) - total)


@kernel(cost=lambda observations, _, means, *__: len(observations) * means.size * 1.5)
def _accumulate_diagonal(
    observations: Floats,
    posteriors: Floats,
    means: Floats,
    weights: Floats,
    deviations: Floats,
    squares: Floats,
) -> None:
    for first in range(0, len(observations), _TILE_STEPS):
        last = min(first + _TILE_STEPS, len(observations))
        for j in range(0, means.shape[1], LANES):
            for d in range(len(means)):
                mean, total = load(means, d, j), load(weights, d, j)
                linear, quadratic = load(deviations, d, j), load(squares, d, j)
                for t in range(unsigned(first), unsigned(last)):
                    if not np.isnan(observations[t, d]):
                        weight = load_masked(posteriors, t, j, 0.0)
                        deviation = observations[t, d] - mean
                        weighted = weight * deviation
                        total, linear = total + weight, linear + weighted
                        quadratic = multiply_add(weighted, deviation, quadratic)
                store(weights, d, j, total)
                store(deviations, d, j, linear)
                store(squares, d, j, quadratic)


@kernel(cost=lambda observations, *tables: len(observations) * tables[-1].size * 2)
def _accumulate_full(
    observations: Floats,
    posteriors: Floats,
    means: Floats,
    weights: Floats,
    deviations: Floats,
    squares: Floats,
) -> None:
    """Add the steps without missing values. Only the lower triangle of `squares` is updated."""
    size = len(means)
    for t in range(len(observations)):
        is_complete = True
        for d in range(size):
            is_complete &= not np.isnan(observations[t, d])
        for j in range(0, means.shape[1] if is_complete else 0, LANES):
            weight = load_masked(posteriors, t, j, 0.0)
            for d in range(size):
                weighted = weight * (observations[t, d] - load(means, d, j))
                store(weights, d, j, load(weights, d, j) + weight)
                store(deviations, d, j, load(deviations, d, j) + weighted)
                for e in range(d + 1):
                    product = weighted * (observations[t, e] - load(means, e, j))
                    store(squares, d * size + e, j, load(squares, d * size + e, j) + product)
