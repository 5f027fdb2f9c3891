"""Mixtures of Markov chains, for clustering sequences."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import contexts, validation
from postagger.hmm.chain import MAX_TABLE_CELLS, Events, MarkovChain, as_events, prior_table
from postagger.hmm.dense.forward import Beliefs
from postagger.hmm.dense.viterbi import NO_STATE
from postagger.hmm.distributions import log_of, log_prior, normalize_rows, random_rows
from postagger.hmm.training.convergence import Fit, Progress, select_best_fit
from postagger.hmm.training.counts import Prior


@dataclass(frozen=True, eq=False, init=False)
class ChainMixture:
    """Each sequence comes whole from one of several chains."""

    weights: Floats  # P(chain)
    chains: tuple[MarkovChain, ...]

    def __init__(self, weights: ArrayLike, chains: Sequence[MarkovChain]) -> None:
        if not isinstance(chains, Sequence) or not all(isinstance(c, MarkovChain) for c in chains):
            raise InputError("chains must be a list of MarkovChain")
        if len({chain.transitions.shape for chain in chains}) != 1:
            raise InputError("chains must be at least one, all with the same states and order")
        weights = validation.as_distributions("weights", weights, (len(chains),))
        vars(self).update(weights=weights, chains=tuple(chains))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weights, self.chains)

    @classmethod
    def fit(
        cls,
        states: ArrayLike,
        lengths: ArrayLike,
        n_clusters: int,
        *,
        order: int = 1,
        prior: float | Prior = 0.0,
        n_states: int | None = None,
        iterations: int = 100,
        tolerance: float = 1e-4,
        restarts: int = 4,
        seed: validation.Seed = 0,
        callback: Callable[[Progress[ChainMixture]], object] | None = None,
    ) -> Fit[ChainMixture]:
        """Expectation-maximisation from 1 + `restarts` random starts. The best run is returned."""
        events = as_events(states, lengths, n_states, order)
        n_clusters = validation.validate_count("n_clusters", n_clusters, least=1)
        validation.check_size("n_clusters", n_clusters, *events.shape, limit=MAX_TABLE_CELLS)
        validation.check_size("n_clusters", n_clusters, events.n_sequences)
        iterations, generator = (
            validation.validate_count("iterations", iterations),
            validation.create_generator(seed),
        )
        pseudo_counts = prior_table(prior, events.shape[1], order)

        def run() -> Iterator[Progress[ChainMixture]]:
            memberships = random_rows(np.ones((events.n_sequences, n_clusters)), generator)
            for done in range(iterations + 1):
                # M-step: each chain counts every sequence as far as it belongs to that chain.
                tables = [
                    normalize_rows(events.tally(part) + pseudo_counts) for part in memberships.T
                ]
                chains = [MarkovChain(*contexts.from_table(table, order)) for table in tables]
                mixture = cls(normalize_rows(memberships.sum(axis=0)), chains)

                # E-step: P(chain | sequence)
                beliefs = mixture._weigh(events)
                memberships, score = beliefs.probabilities, beliefs.log_likelihood
                penalty = sum(log_prior(pseudo_counts, table) for table in tables)
                yield Progress(done, mixture, score, score + penalty)

        runs = (run() for _ in range(1 + validation.validate_count("restarts", restarts)))
        return select_best_fit(runs, tolerance, callback)

    def memberships(self, states: ArrayLike, lengths: ArrayLike | None = None) -> Beliefs:
        """P(chain | sequence), as (sequences, chains), and each sequence's log likelihood."""
        chain = self.chains[0]
        return self._weigh(as_events(states, lengths, chain.n_states, chain.order))

    def cluster(self, states: ArrayLike, lengths: ArrayLike | None = None) -> Ints:
        """The most probable chain for each sequence; -1 if none can produce it."""
        probabilities, log_likelihoods = self.memberships(states, lengths)
        return np.where(log_likelihoods > -np.inf, probabilities.argmax(axis=1), NO_STATE)

    def sample(self, lengths: ArrayLike, *, seed: validation.Seed = None) -> tuple[Ints, Ints]:
        """Sequences end to end, and the chain that each was drawn from."""
        sizes, generator = (
            np.diff(validation.as_new_starts(lengths)),
            validation.create_generator(seed),
        )
        clusters = generator.choice(len(self.chains), len(sizes), p=normalize_rows(self.weights))
        owners = np.repeat(clusters, sizes)
        states = np.empty(len(owners), np.int64)
        for cluster, chain in enumerate(self.chains):
            states[owners == cluster] = chain.sample(sizes[clusters == cluster], seed=generator)
        return states, clusters

    def _weigh(self, events: Events) -> Beliefs:
        scores = [events.log_probabilities(chain.log_table) for chain in self.chains]
        log_joint = np.column_stack(scores) + log_of(self.weights)
        log_likelihoods = np.logaddexp.reduce(log_joint, axis=1)
        divisors = np.where(log_likelihoods > -np.inf, log_likelihoods, 0.0)
        return Beliefs(np.exp(log_joint - divisors[:, None]), log_likelihoods)
