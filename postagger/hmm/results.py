"""The results of inference. T counts steps, S sequences and K states."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from postagger.containers.array_types import Floats, Ints

NO_STATE = -1


class Beliefs(NamedTuple):
    """Probabilities of hidden states. Those conditioned on an impossible event are all 0."""

    probabilities: Floats
    log_likelihoods: Floats  # (S,): -inf for an impossible sequence

    @property
    def log_likelihood(self) -> float:
        """The sum over all sequences."""
        return float(self.log_likelihoods.sum())


class Paths(NamedTuple):
    """One state path per sequence."""

    states: Ints  # (T,): NO_STATE throughout an impossible sequence
    log_probabilities: Floats  # (S,): log P(path, observations)

    @property
    def log_probability(self) -> float:
        """The sum over all sequences."""
        return float(self.log_probabilities.sum())


class Ranking(NamedTuple):
    """The N best paths of one sequence, best first. An impossible sequence has none."""

    states: Ints  # (N, T)
    log_probabilities: Floats  # (N,): log P(path, observations)


class Sample(NamedTuple):
    """Sequences sampled from a model, concatenated."""

    states: Ints  # (T,)
    observations: NDArray[Any]  # (T,) for symbols, otherwise (T, D)


class Marginals(NamedTuple):
    """Probabilities of each hidden variable of a coupled model."""

    probabilities: list[Floats]  # for each variable, (T, its states)
    log_likelihoods: Floats  # (S,)

    @property
    def log_likelihood(self) -> float:
        """The sum over all sequences."""
        return float(self.log_likelihoods.sum())


def apply_bayes_rule(log_joint: Floats) -> Beliefs:
    """Return P(class | sequence), given log P(class, sequence) of shape (S, classes)."""
    log_likelihoods = np.logaddexp.reduce(log_joint, axis=1)
    largest = np.where(log_likelihoods > -np.inf, log_joint.max(axis=1), 0.0)
    weights = np.exp(log_joint - largest[:, None])
    return Beliefs(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1.0), log_likelihoods)
