"""Markov chains of any order."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_indices
from postagger.errors import InputError
from postagger.hmm import contexts, validation
from postagger.hmm.distributions import (
    compute_cdf,
    compute_log,
    compute_stationary,
    normalize_rows,
    propagate_distributions,
)
from postagger.hmm.observations import pack_sequences
from postagger.hmm.persistence import Persistent
from postagger.hmm.sampling import sample_chain
from postagger.hmm.training.counts import count_cells
from postagger.hmm.training.priors import PriorLike, check_prior_names, get_pseudo_counts

MAX_ORDER = 30
MAX_TABLE_CELLS = 2**27
MAX_SQUARED_CONTEXTS = 2**10  # a chain with more is propagated one step at a time
MAX_STEPPING_OPERATIONS = 2**32  # steps times cells


class EncodedSequences(NamedTuple):
    """Sequences as the cell that each step uses in a table of contexts."""

    cells: Ints  # (T,)
    sequence_ids: Ints  # (T,)
    sequence_count: int
    table_shape: tuple[int, int]

    def compute_log_probabilities(self, log_table: Floats) -> Floats:
        """Return the log probability of each sequence, of shape (S,)."""
        return count_cells(self.sequence_ids, (self.sequence_count,), log_table.ravel()[self.cells])

    def compute_counts(self, sequence_weights: Floats | None = None) -> Floats:
        weights = None if sequence_weights is None else sequence_weights[self.sequence_ids]
        return count_cells(self.cells, self.table_shape, weights)


def encode_sequences(
    states: Any, lengths: ArrayLike | None, n_states: int | None, order: int
) -> EncodedSequences:
    values, starts = pack_sequences("states", states, lengths)
    path, n_states = validation.as_labels("states", values, "n_states", n_states)
    order = validation.validate_count("order", order)
    if order > MAX_ORDER:
        raise InputError(f"order must be at most {MAX_ORDER}, not {order}")
    validation.check_size(
        "this order and these states", n_states**order, n_states, limit=MAX_TABLE_CELLS
    )
    cells = contexts.compute_cell_indices(path, starts, n_states, order)
    shape = contexts.count_short_contexts(n_states, order + 1), n_states
    return EncodedSequences(cells, compute_row_indices(starts), len(starts) - 1, shape)


def build_prior_table(prior: PriorLike, state_count: int, order: int) -> Floats:
    """Return pseudo-counts for a table of contexts. Those of `start` serve each short context."""
    check_prior_names(prior, ("start", "transitions"))
    start_shape = contexts.count_short_contexts(state_count, order), state_count
    start = get_pseudo_counts(prior, "start", start_shape)
    transitions = get_pseudo_counts(prior, "transitions", (state_count,) * (order + 1))
    return np.concatenate((start, transitions.reshape(-1, state_count)))


class MarkovChain(Persistent):
    """K observed states, each depending on the `order` states before it."""

    start: Floats  # (K,) * order: the joint distribution of the first states
    transitions: Floats  # (K,) * (order + 1): the earlier states, oldest first, and then the next

    def __init__(self, start: ArrayLike, transitions: ArrayLike) -> None:
        joint = validation.as_weights("start", start)
        size = len(joint) if joint.ndim else "states"
        validation.check_shape("start", joint, (size or "states",) * joint.ndim)
        table = validation.as_distributions("transitions", transitions, (size,) * (joint.ndim + 1))
        flat_start = validation.as_distributions("start", joint.ravel(), (joint.size,))
        self._set_attributes(start=flat_start.reshape(joint.shape), transitions=table)

    def get_arguments(self) -> dict[str, Any]:
        return {"start": self.start, "transitions": self.transitions}

    @property
    def order(self) -> int:
        return self.start.ndim

    @property
    def n_states(self) -> int:
        return self.transitions.shape[-1]

    @cached_property
    def log_table(self) -> Floats:
        """log P(state | context), with the rows that `contexts` describes."""
        return compute_log(contexts.build_table(self.start, self.transitions))

    @cached_property
    def _cdfs(self) -> Floats:
        return compute_cdf(contexts.build_table(self.start, self.transitions))

    @classmethod
    def fit(
        cls,
        states: Any,
        lengths: ArrayLike | None = None,
        *,
        order: int = 1,
        prior: PriorLike = 0.0,
        n_states: int | None = None,
    ) -> Self:
        """Estimate a chain by counting. A context without counts gets a uniform row."""
        encoded = encode_sequences(states, lengths, n_states, order)
        counts = encoded.compute_counts() + build_prior_table(prior, encoded.table_shape[1], order)
        return cls(*contexts.split_table(normalize_rows(counts), order))

    def log_probabilities(self, states: Any, lengths: ArrayLike | None = None) -> Floats:
        """Return the log probability of each sequence, of shape (S,)."""
        encoded = encode_sequences(states, lengths, self.n_states, self.order)
        return encoded.compute_log_probabilities(self.log_table)

    def log_probability(self, states: Any, lengths: ArrayLike | None = None) -> float:
        """Return the sum over all sequences."""
        return float(self.log_probabilities(states, lengths).sum())

    def probability(self, states: Any, lengths: ArrayLike | None = None) -> float:
        return math.exp(self.log_probability(states, lengths))

    def sample(self, lengths: ArrayLike, *, seed: validation.Seed = None) -> Ints:
        """Sample one sequence, or one for each of several `lengths`, concatenated."""
        starts = validation.as_sample_starts(lengths)
        uniforms = validation.create_generator(seed).random(int(starts[-1]))
        return sample_chain(self._cdfs, self.order, starts, validation.NO_INDICES, uniforms)

    def distribution_after(self, steps: int) -> Floats:
        """Return P(state) after `steps` transitions, of shape (K,)."""
        steps = validation.validate_count("steps", steps)
        joint = self.start.ravel()
        if self.order == 0:
            return self.transitions.copy()
        if len(joint) <= MAX_SQUARED_CONTEXTS:
            joint = propagate_distributions(joint, self._build_context_matrix(), steps)
            return self._marginalize_oldest(joint)
        validation.check_size("steps", steps, self.transitions.size, limit=MAX_STEPPING_OPERATIONS)
        for _ in range(steps):
            joint = self._propagate_contexts(joint)
        return self._marginalize_oldest(joint)

    def stationary(self) -> Floats:
        """Return the stationary distribution (K,). Of several, the one reached from `start`."""
        joint = self.start.ravel()
        if self.order == 0:
            return self.transitions.copy()
        if len(joint) <= MAX_SQUARED_CONTEXTS:
            return self._marginalize_oldest(compute_stationary(joint, self._build_context_matrix()))
        max_steps = MAX_STEPPING_OPERATIONS // self.transitions.size
        for _ in range(max_steps):
            joint, previous = normalize_rows(joint + self._propagate_contexts(joint)), joint
            if abs(joint - previous).sum() < 1e-14:
                return self._marginalize_oldest(joint)
        raise InputError(
            f"transitions do not converge in {max_steps:,} steps, the limit at this size"
        )

    def _propagate_contexts(self, joint: Floats) -> Floats:
        """Return the distribution of the context one step after `joint`, (K ** order,)."""
        table = self.transitions.reshape(self.n_states, -1, self.n_states)
        return np.einsum("ic,icj->cj", joint.reshape(self.n_states, -1), table).ravel()

    def _build_context_matrix(self) -> Floats:
        """Return the transition matrix of the equivalent first-order chain over contexts."""
        context_count = self.start.size
        successors = np.arange(self.transitions.size).reshape(context_count, -1) % context_count
        matrix = np.zeros((context_count, context_count))
        np.put_along_axis(matrix, successors, self.transitions.reshape(context_count, -1), axis=1)
        return matrix

    def _marginalize_oldest(self, joint: Floats) -> Floats:
        """Return the distribution of the oldest state of a context."""
        return joint.reshape(self.n_states, -1).sum(axis=1)
