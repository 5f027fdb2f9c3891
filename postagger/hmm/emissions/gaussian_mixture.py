"""Emissions that are a mixture of M Gaussians in each state."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.distributions import compute_cdf, compute_log, normalize_rows
from postagger.hmm.emissions import covariance
from postagger.hmm.emissions.constraints import Constraints, compute_centers, compute_scales
from postagger.hmm.emissions.gaussian import Gaussian, GaussianStatistics, estimate_gaussians
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.persistence import Persistent
from postagger.hmm.sampling import sample_categories
from postagger.hmm.training.kmeans import cluster_points, standardize_points
from postagger.hmm.validation import MAX_MAGNITUDE

_MIN_LOG_RATIO = -300.0  # between components: exp is slow on denormals


class GaussianMixture(Emissions, Persistent):
    """`weights` (K, M) are P(component | state), and `means` are (K, M, D).

    `covariances` are (K, M, D, D) full, (K, M, D) diagonal or (K, M) spherical; or (K, D, D),
    shared by the components of each state, with `covariance_type="tied"`.
    """

    parameter_names = ("weights", "means", "covariances")
    handles_missing = True
    weights: Floats
    means: Floats
    covariances: Floats
    covariance_type: str

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        covariance_type: str | None = None,
    ) -> None:
        weights = validation.as_distributions("weights", weights, ("states", "components"))
        shape = (*weights.shape, "features")
        means = validation.as_parameter("means", means, shape, limit=2 * MAX_MAGNITUDE)
        covariances, kind = covariance.as_covariances(
            covariances, covariance_type, weights.shape, means.shape[2]
        )
        gaussian_count = means.size + covariance.count_parameters(covariances, kind)
        self._set_attributes(
            weights=weights,
            means=means,
            covariances=covariances,
            covariance_type=kind,
            n_states=len(weights),
            n_features=means.shape[2],
            n_parameters=weights.size - len(weights) + gaussian_count,
        )

    def get_arguments(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "means": self.means,
            "covariances": self.covariances,
            "covariance_type": self.covariance_type,
        }

    @classmethod
    def create_template(
        cls,
        n_states: int,
        values: NDArray[Any],
        *,
        n_components: int = 2,
        covariance_type: str = "full",
    ) -> Self:
        values = as_feature_matrix(values, None)
        shape = n_states, validation.validate_count("n_components", n_components, minimum=1)
        covariances = covariance.create_covariances(covariance_type, shape, compute_scales(values))
        means = np.tile(compute_centers(values), (*shape, 1))
        return cls(np.full(shape, 1 / n_components), means, covariances, covariance_type)

    @cached_property
    def _components(self) -> list[Gaussian]:
        """Component m of all the states, for each m."""
        is_tied = self.covariance_type == "tied"
        return [
            Gaussian(self.means[:, m], self.covariances if is_tied else self.covariances[:, m])
            for m in range(self.weights.shape[1])
        ]

    def compute_log_scores(self, observations: Floats) -> Floats:
        ratios, largest = self._score_components(observations)
        return largest + compute_log(ratios.sum(axis=0))

    def accumulate_statistics(self, observations: Floats, posteriors: Floats) -> tuple[Floats, ...]:
        ratios = self._score_components(observations)[0]
        ratios *= posteriors / np.maximum(ratios.sum(axis=0), 1.0)
        return self._accumulate_components(observations, ratios)

    def maximize_parameters(self, statistics: Any, constraints: Constraints) -> Self:
        counts, *gaussian_statistics = statistics
        means, covariances = estimate_gaussians(
            self, GaussianStatistics(*gaussian_statistics), constraints
        )
        weights = self.weights
        if "weights" not in constraints.fixed:
            is_used = counts.sum(axis=1, keepdims=True) > covariance.MIN_WEIGHT
            weights = normalize_rows(counts * (weights > 0) * is_used, fallback=weights)
        return type(self)(weights, means, covariances, self.covariance_type)

    def initialize_parameters(
        self,
        observations: Floats,
        posteriors: Floats,
        constraints: Constraints,
        generator: np.random.Generator,
    ) -> Self:
        """Divide the steps of each state among its components by k-means."""
        component_count = self.weights.shape[1]
        shares = np.full((component_count, *posteriors.shape), 1 / component_count)
        for state, is_member in enumerate(posteriors.T > 0.5):
            points = standardize_points(observations[is_member])
            labels = cluster_points(points, component_count, generator)
            shares[:, is_member, state] = np.eye(component_count)[:, labels]
        family = self
        for _ in range(2):
            statistics = family._accumulate_components(observations, shares * posteriors)
            family = family.maximize_parameters(statistics, constraints)
        return family

    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> Floats:
        choices = sample_categories(
            compute_cdf(self.weights), states, generator.random(len(states))
        )
        observations = np.empty((len(states), self.n_features))
        for index, component in enumerate(self._components):
            steps = np.flatnonzero(choices == index)
            observations[steps] = component.sample_observations(states[steps], starts, generator)
        return observations

    def _score_components(self, observations: Floats) -> tuple[Floats, Floats]:
        """Return P(component, o | state) over its maximum, (M, T, K), and the log maximum."""
        log_joint = np.empty((len(self._components), len(observations), self.n_states))
        for index, log_weights in enumerate(compute_log(self.weights).T):
            log_scores = self._components[index].compute_log_scores(observations)
            np.add(log_scores, log_weights, out=log_joint[index])
        largest = log_joint.max(axis=0)
        log_joint -= np.where(largest > -np.inf, largest, 0.0)
        is_significant = log_joint > _MIN_LOG_RATIO
        np.exp(np.maximum(log_joint, _MIN_LOG_RATIO, out=log_joint), out=log_joint)
        log_joint *= is_significant
        return log_joint, largest

    def _accumulate_components(self, observations: Floats, weights: Floats) -> tuple[Floats, ...]:
        """Return the counts (K, M), and each of the `GaussianStatistics` as (K, M, ...)."""
        parts = [
            component.accumulate_statistics(observations, posteriors)
            for component, posteriors in zip(self._components, weights, strict=True)
        ]
        counts = (np.ones(len(observations)) @ weights).T
        return counts, *(np.stack(arrays, axis=1) for arrays in zip(*parts, strict=True))
