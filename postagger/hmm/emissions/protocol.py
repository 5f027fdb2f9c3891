"""The interface between an emission family and the algorithms, which know nothing else about it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.training.priors import as_pseudo_counts

CHUNK_STEPS = 4096

type Family = Emissions | type[Emissions]


class Emissions(ABC):
    """P(observation | state) for each state.

    A subclass sets `n_states` and defines the four abstract methods. They are called on batches of
    steps, possibly from several threads, and must not modify the object or their arguments.
    """

    n_states: int
    n_features: int = 1
    n_parameters: int | None = None  # the free parameters, for AIC and BIC
    parameter_names: tuple[str, ...] = ()  # what `fixed` may name
    handles_missing: bool = False  # if false, the methods never see NaN
    has_valid_scores: bool = False  # if true, nothing checks the result of `compute_log_scores`

    @abstractmethod
    def compute_log_scores(self, observations: Any) -> Floats:
        """Return log P(observation t | state j), of shape (T, K), for `observations` (T, D)."""

    @abstractmethod
    def accumulate_statistics(self, observations: Any, posteriors: Floats) -> Any:
        """Return sufficient statistics: a tuple of sums over steps, weighted by `posteriors`."""

    @abstractmethod
    def maximize_parameters(self, statistics: Any, constraints: Constraints) -> Self:
        """Return new emissions, from the totals of this object's statistics: the M-step."""

    @abstractmethod
    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> NDArray[Any]:
        """Return one observation for each of `states`. Sequences begin at `starts`, (S + 1,)."""

    @classmethod
    def create_template(cls, n_states: int, values: NDArray[Any]) -> Self:
        """Return valid emissions with the shapes that `values` need, for a fit to start from."""
        raise InputError(f"family must be an instance of {cls.__name__}, not the class")

    def prepare_observations(self, values: NDArray[Any], starts: Ints) -> Any:
        """Validate `values`, and return what the other methods receive, indexable by step."""
        return as_feature_matrix(values, self.n_features)

    def merge_statistics(self, total: Any | None, statistics: Any) -> Any:
        """Return `total` plus `statistics`. It may modify `total`, but not `statistics`."""
        if total is None:
            return statistics
        return tuple(left + right for left, right in zip(total, statistics, strict=True))

    def initialize_parameters(
        self,
        observations: Any,
        posteriors: Floats,
        constraints: Constraints,
        generator: np.random.Generator,
    ) -> Self:
        """Return a starting point for EM, in which the states explain these `posteriors`."""
        family = self
        for _ in range(2):  # statistics are centered on the means, which the first pass corrects
            statistics = collect_statistics(family, observations, posteriors)
            family = family.maximize_parameters(
                family.merge_statistics(None, statistics), constraints
            )
        return family

    def prepare_prior(self, name: str, value: ArrayLike) -> Floats:
        """Validate the pseudo-counts `value`, and return what `evaluate_prior` receives."""
        return as_pseudo_counts(name, value, (self.n_states,))

    def evaluate_prior(self, pseudo_counts: Floats, observations: Any) -> tuple[Any, float]:
        """Return the statistics of the prior, and its log density up to a constant.

        State j gets pseudo_counts[j] extra observations, spread evenly over all `observations`.
        """
        total, log_prior = None, 0.0
        for start in range(0, max(len(observations), 1), CHUNK_STEPS):
            chunk = observations[start : start + CHUNK_STEPS]
            log_scores = score_observations(self, chunk)
            is_possible = log_scores > -np.inf
            weights = is_possible * pseudo_counts / max(len(observations), 1)
            total = self.merge_statistics(total, collect_statistics(self, chunk, weights))
            log_prior += float((weights * np.where(is_possible, log_scores, 0.0)).sum())
        return total, log_prior


def score_observations(family: Emissions, observations: Any) -> Floats:
    """Call `compute_log_scores`, and validate its result. A missing step scores log 1."""
    if (is_observed := _find_observed_steps(family, observations)) is not None:
        log_scores: Floats = np.zeros((len(observations), family.n_states))
        log_scores[is_observed] = score_observations(family, observations[is_observed])
        return log_scores
    if family.has_valid_scores:
        return family.compute_log_scores(observations)
    name = f"{type(family).__name__}.compute_log_scores(...)"
    log_scores = validation.as_log_scores(
        name, family.compute_log_scores(observations), family.n_states
    )
    validation.check_step_count(name, log_scores, len(observations))
    return log_scores


def collect_statistics(family: Emissions, observations: Any, posteriors: Floats) -> Any:
    """Call `accumulate_statistics`, without the missing steps if `family` cannot handle them."""
    if (is_observed := _find_observed_steps(family, observations)) is not None:
        observations, posteriors = observations[is_observed], posteriors[is_observed]
    return family.accumulate_statistics(observations, posteriors)


def get_feature_count(family: Family) -> int | None:
    """Return D, or None if `family` is a class that takes D from the data."""
    if isinstance(family, Emissions):
        return family.n_features
    if not (isinstance(family, type) and issubclass(family, Emissions)):
        raise InputError(f"family must be a class such as Gaussian, or an instance, not {family!r}")
    return vars(family).get("n_features")


def resolve_family(
    family: Family, n_states: int, values: NDArray[Any], options: Mapping[str, Any]
) -> Emissions:
    """Return `family` if it is an instance, or else its template with these `options`."""
    get_feature_count(family)
    if isinstance(family, Emissions):
        if options or family.n_states != n_states:
            raise InputError(f"family is an instance, so it needs {n_states} states and no options")
        return family
    try:
        inspect.signature(family.create_template).bind(n_states, values, **options)
    except TypeError as error:
        raise InputError(f"the options do not suit family {family.__name__}: {error}") from None
    return family.create_template(n_states, values, **options)


def _find_observed_steps(family: Emissions, observations: Any) -> Bools | None:
    """Return a mask of the steps that `family` may see, or None if it may see them all."""
    if family.handles_missing or not (is_missing := np.isnan(observations)).any():
        return None
    if (is_missing != is_missing[:, :1]).any():
        raise InputError(
            f"observations has a step that is only partly missing, which {type(family).__name__} "
            "cannot marginalize; mask the whole step"
        )
    return ~is_missing[:, 0]
