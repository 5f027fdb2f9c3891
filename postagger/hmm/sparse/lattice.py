"""The input of the sparse algorithms: scored candidate states, and transition scores."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.hash_table import ABSENT, build_hash_table, find_index
from postagger.runtime.jit import allocating_kernel, inline_kernel, prefetch, unsigned


class Lattice(NamedTuple):
    """The candidate states at each step of many sequences, concatenated."""

    sequence_starts: Ints  # int64: sequence i has the steps from entry i to entry i + 1
    step_starts: Ints  # int64: step t has the candidates from entry t to entry t + 1
    states: Ints  # int32: each candidate's state
    scores: Floats  # float64: each candidate's log score, log b(o) in the textbook

    @staticmethod
    def allocate(sequence_starts: Ints, max_width: int) -> Lattice:
        """Return an empty lattice with capacity for `max_width` candidates at each step."""
        return _allocate(sequence_starts, max_width)

    def trim(self) -> Lattice:
        """Return this lattice without its unused capacity."""
        size = self.step_starts[-1]
        return Lattice(self[0], self[1], self.states[:size], self.scores[:size])


def _allocate(sequence_starts: Ints, max_width: int) -> Lattice:
    step_count = sequence_starts[-1] - sequence_starts[0]
    relative_starts = sequence_starts.copy()
    for sequence in range(len(relative_starts)):
        relative_starts[sequence] -= sequence_starts[0]
    return Lattice(
        relative_starts,
        np.zeros(step_count + 1, np.int64),
        np.empty(step_count * max_width, np.int32),
        np.empty(step_count * max_width),
    )


allocate_lattice = allocating_kernel(_allocate)  # `Lattice.allocate`, for kernels


class Transitions(NamedTuple):
    """Log scores of a state given the one or two before it.

    Those states select a context, which is a row of `general`. In a backoff bigram model over many
    states, `general` has one row, `backoff[previous]` is added to it, and the pairs in `listed`
    have explicit scores instead.

    The last state is the boundary, which precedes and follows every sequence.
    """

    general: Floats  # (context count, state count)
    contexts: Ints  # int32 [classes[before], previous]; at first order it has one row
    classes: Ints  # int32 (state count,): the history class of the state two steps back
    backoff: Floats  # (state count,), or empty if no pairs are listed
    listed: Ints  # a hash table from previous * state count + state to an index
    listed_scores: Floats  # by that index

    @staticmethod
    def dense(log_scores: Floats, dtype: type = np.float64) -> Transitions:
        """First order, from a full `[previous, state]` matrix."""
        size = len(log_scores)
        general: Floats = np.ascontiguousarray(log_scores, dtype)
        return Transitions.by_context(general, np.arange(size)[None], np.zeros(size, int))

    @staticmethod
    def by_context(general: Floats, contexts: Ints, classes: Ints) -> Transitions:
        unlisted = np.zeros(0), build_hash_table(np.zeros(0, int)), np.zeros(0)
        return Transitions(general, contexts.astype(np.int32), classes.astype(np.int32), *unlisted)

    @staticmethod
    def backed_off(general: Floats, backoff: Floats, pairs: Ints, scores: Floats) -> Transitions:
        """First order, from a score for each state and for each (previous, state) in `pairs`."""
        size = general.size
        shared = np.ascontiguousarray(general, np.float64).reshape(1, size)
        return Transitions.by_context(
            shared, np.zeros((1, size), int), np.zeros(size, int)
        )._replace(
            backoff=np.ascontiguousarray(backoff, np.float64).ravel(),
            listed=build_hash_table(pairs[:, 0].astype(np.int64) * size + pairs[:, 1]),
            listed_scores=np.ascontiguousarray(scores, np.float64),
        )

    def scaled(self, factor: float) -> Transitions:
        """Return these transitions with every log score multiplied by the positive `factor`."""
        return self._replace(
            general=factor * self.general,
            backoff=factor * self.backoff,
            listed_scores=factor * self.listed_scores,
        )


@inline_kernel
def get_boundary_state(transitions: Transitions) -> int:
    return transitions.general.shape[1] - 1


@inline_kernel
def is_second_order(transitions: Transitions) -> bool:
    return len(transitions.contexts) > 1


@inline_kernel
def get_context(transitions: Transitions, before: int, previous: int) -> int:
    return transitions.contexts[unsigned(transitions.classes[unsigned(before)]), unsigned(previous)]


@inline_kernel
def get_score_in_context(
    transitions: Transitions, context: int, previous: int, state: int
) -> float:
    """log a(state | context), where `previous` is the last state of that context."""
    score = np.float64(transitions.general[unsigned(context), unsigned(state)])
    if len(transitions.backoff):
        pair = find_index(transitions.listed, np.int64(previous) * len(transitions.backoff) + state)
        return (
            score + transitions.backoff[previous]
            if pair == ABSENT
            else transitions.listed_scores[pair]
        )
    return score


@inline_kernel
def prefetch_transitions(transitions: Transitions, lattice: Lattice, first: int, last: int) -> None:
    """Prefetch the scores between the top two candidates of the steps from `first` to `last`."""
    before = previous = other_previous = get_boundary_state(transitions)
    for step in range(first, last):
        low, high = lattice.step_starts[step], lattice.step_starts[step + 1]
        if low < high:
            state, other = int(lattice.states[low]), int(lattice.states[min(low + 1, high - 1)])
            for source in (previous, other_previous):
                row = (
                    np.int64(get_context(transitions, before, source))
                    * transitions.general.shape[1]
                )
                prefetch(transitions.general, row + state)
                prefetch(transitions.general, row + other)
            before, previous, other_previous = previous, state, other


@inline_kernel
def get_transition_score(transitions: Transitions, before: int, previous: int, state: int) -> float:
    """log a(state | before, previous)."""
    return get_score_in_context(
        transitions, get_context(transitions, before, previous), previous, state
    )


@inline_kernel
def insert_candidate(
    lattice: Lattice, first: int, size: int, limit: int, state: int, score: float
) -> int:
    """Insert `state` among the candidates `first` to `size`, which have descending scores.

    The worst is dropped if they would pass the index `limit`. Return the new `size`.
    """
    states, scores = lattice.states, lattice.scores
    if size == limit and score <= scores[unsigned(limit - 1)]:
        return size
    size = min(size + 1, limit)
    index = size - 1
    while index > first and scores[unsigned(index - 1)] < score:
        states[unsigned(index)] = states[unsigned(index - 1)]
        scores[unsigned(index)] = scores[unsigned(index - 1)]
        index -= 1
    states[unsigned(index)], scores[unsigned(index)] = state, score
    return size
