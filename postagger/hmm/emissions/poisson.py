"""Poisson emissions: D counts per step, independent given the state."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.emissions.covariance import LOG_SQRT_2_PI, MIN_WEIGHT
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.persistence import Persistent

MAX_COUNT = 2**53  # the integers that a float64 holds exactly
MIN_RATE = 1e-10  # of an estimate, so that no count becomes impossible
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(256)])


class Poisson(Emissions, Persistent):
    """`rates` are the mean counts: (K, D), or (K,) for D = 1. A rate of 0 stays 0."""

    parameter_names = ("rates",)
    handles_missing = True
    rates: Floats

    def __init__(self, rates: ArrayLike) -> None:
        shapes = ("states", "features"), ("states",)
        rates = validation.as_weights("rates", rates)
        rates = validation.as_parameter("rates", rates, *shapes, limit=2 * MAX_COUNT)
        rates = rates.reshape(len(rates), -1)
        self._set_attributes(
            rates=rates, n_states=len(rates), n_features=rates.shape[1], n_parameters=rates.size
        )

    def get_arguments(self) -> dict[str, Any]:
        return {"rates": self.rates}

    @classmethod
    def create_template(cls, n_states: int, values: NDArray[Any]) -> Self:
        return cls(np.ones((n_states, as_feature_matrix(values, None).shape[1])))

    def prepare_observations(self, values: NDArray[Any], starts: Ints) -> Floats:
        counts = as_feature_matrix(values, self.n_features)
        is_invalid = (counts < 0) | (counts > MAX_COUNT)
        if values.dtype.kind == "f":
            is_invalid |= np.floor(counts) < counts
        requirement = "a count: an integer from 0 to 2 ** 53"
        validation.check_elements("observations", counts, ~is_invalid, requirement)
        return counts

    def compute_log_scores(self, observations: Floats) -> Floats:
        """log P(count | rate) = count * log(rate) - rate - log(count!)"""
        counts, is_observed = _split_missing(observations)
        is_zero = self.rates.T == 0
        log_scores = counts @ np.log(self.rates.T + is_zero)
        log_scores -= is_observed @ self.rates.T
        log_scores -= _compute_log_factorials(counts) @ np.ones(is_zero.shape)
        if is_zero.any():
            log_scores[counts @ is_zero > 0] = -np.inf
        return log_scores

    def accumulate_statistics(self, observations: Floats, posteriors: Floats) -> tuple[Floats, ...]:
        counts, is_observed = _split_missing(observations)
        return posteriors.T @ is_observed, posteriors.T @ counts

    def maximize_parameters(self, statistics: Any, constraints: Constraints) -> Self:
        if "rates" in constraints.fixed:
            return self
        weights, counts = statistics
        estimate = np.maximum(counts / np.maximum(weights, MIN_WEIGHT), MIN_RATE)
        return type(self)(np.where((weights > MIN_WEIGHT) & (self.rates > 0), estimate, self.rates))

    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> Ints:
        return generator.poisson(self.rates[states])


def _split_missing(observations: Floats) -> tuple[Floats, Floats]:
    """Return the counts with 0 for NaN, and 1.0 where a count is observed."""
    return np.fmax(observations, 0.0), 1.0 - np.isnan(observations)


def _compute_log_factorials(counts: Floats) -> Floats:
    result = _LOG_FACTORIALS.take(counts.astype(np.int64), mode="clip")
    if (is_large := counts >= len(_LOG_FACTORIALS)).any():
        large = counts[is_large]  # Stirling's series, which is exact to rounding from here on
        correction = 1 / (12 * large) - 1 / (360 * large**3)
        result[is_large] = (large + 0.5) * np.log(large) - large + LOG_SQRT_2_PI + correction
    return result
