"""Viterbi with beam pruning. Forward-backward and N-best read the trellis that it fills."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.sparse.lattice import (
    Lattice,
    Transitions,
    get_boundary_state,
    get_context,
    get_score_in_context,
    is_second_order,
    prefetch_transitions,
)
from postagger.runtime.jit import allocating_kernel, inline_kernel, kernel, unsigned

NO_NODE = -1


class BestPaths(NamedTuple):
    candidates: Ints  # the candidate taken at each step; NOWHERE in an impossible sequence
    log_scores: Floats  # of each sequence's best path; -inf if it is impossible


class Trellis(NamedTuple):
    """One sequence's surviving hypotheses, in columns: the start, one per step, and the end.

    A node represents all paths that end in its candidate or, at second order, in its candidate
    and one candidate before it.
    """

    column_starts: Ints  # the first node of each column
    candidates: Ints  # by node, as are the rest: an index into the lattice
    states: Ints
    contexts: Ints  # the row of `Transitions.general` for the next step
    sources: Ints  # the node before it on its best path: the back pointer
    scores: Floats  # the log score of that path: v in the textbook


def viterbi(lattice: Lattice, transitions: Transitions, beam: float) -> BestPaths:
    """Decode each sequence, pruning paths that are `beam` below the best. At np.inf it is exact."""
    starts = lattice.sequence_starts
    best = BestPaths(np.empty(starts[-1], np.int64), np.empty(len(starts) - 1))
    fill_best_paths(lattice, transitions, beam, best)
    return best


@kernel(cost=lambda lattice, *_: 12 * len(lattice.states))
def fill_best_paths(
    lattice: Lattice, transitions: Transitions, beam: float, best: BestPaths
) -> None:
    """Write the result of `viterbi` to `best`."""
    starts = lattice.sequence_starts
    trellis = allocate_trellis(lattice, transitions)
    for sequence in range(len(starts) - 1):
        node = fill_trellis(trellis, lattice, transitions, sequence, beam)
        is_possible = node != NO_NODE
        best.log_scores[sequence] = trellis.scores[node] if is_possible else -np.inf
        for step in range(starts[sequence + 1] - 1, starts[sequence] - 1, -1):
            node = trellis.sources[unsigned(node)] if is_possible else 0
            best.candidates[unsigned(step)] = trellis.candidates[unsigned(node)]


@allocating_kernel
def allocate_trellis(lattice: Lattice, transitions: Transitions) -> Trellis:
    """Return a workspace that is large enough for any one sequence of `lattice`."""
    max_steps = max_nodes = 0
    for sequence in range(len(lattice.sequence_starts) - 1):
        first, last = lattice.sequence_starts[sequence], lattice.sequence_starts[sequence + 1]
        node_count, history_count = 0, 1
        for step in range(first, last):
            width = lattice.step_starts[step + 1] - lattice.step_starts[step]
            node_count += width * history_count
            history_count = width if is_second_order(transitions) else 1
        max_steps, max_nodes = max(max_steps, last - first), max(max_nodes, node_count)
    return Trellis(
        np.empty(max_steps + 3, np.int64),
        np.empty(max_nodes + 2, np.int64),
        np.empty(max_nodes + 2, np.int64),
        np.empty(max_nodes + 2, np.int64),
        np.empty(max_nodes + 2, np.int64),
        np.empty(max_nodes + 2, np.float64),
    )


@inline_kernel
def fill_trellis(
    trellis: Trellis, lattice: Lattice, transitions: Transitions, sequence: int, beam: float
) -> int:
    """Run the recurrence over one sequence. Return the end node, or NOWHERE if no path exists."""
    boundary = get_boundary_state(transitions)
    keep_history = is_second_order(transitions)
    first, last = lattice.sequence_starts[sequence], lattice.sequence_starts[sequence + 1]
    if keep_history:
        prefetch_transitions(transitions, lattice, first, last)
    trellis.candidates[0], trellis.sources[0], trellis.scores[0] = NO_NODE, 0, 0.0
    trellis.states[0], trellis.contexts[0] = boundary, get_context(transitions, boundary, boundary)
    trellis.column_starts[0] = low = 0
    trellis.column_starts[1] = high = 1
    for step in range(first, last):
        # v[t](j, k) = max over i of v[t - 1](i, j) + log a(k | i, j) + log b(o[t] | k)
        next_node, column_max = high, -np.inf
        for candidate in range(lattice.step_starts[step], lattice.step_starts[step + 1]):
            state, emission = (
                lattice.states[unsigned(candidate)],
                lattice.scores[unsigned(candidate)],
            )
            best, best_source = -np.inf, low
            for source in range(low, high):
                score = trellis.scores[unsigned(source)] + _score_transition(
                    trellis, transitions, source, state
                )
                best_source = source if score > best else best_source
                best = max(best, score)
                if source + 1 == high or (keep_history and _ends_history(trellis, source)):
                    best += emission
                    _set_node(trellis, transitions, next_node, candidate, state, best_source, best)
                    next_node += best > column_max - beam
                    column_max, best = max(column_max, best), -np.inf
        if next_node == high:
            return NO_NODE
        low, high = high, next_node
        trellis.column_starts[step - first + 2] = high

    best, best_source = -np.inf, low
    for source in range(low, high):
        score = trellis.scores[source] + _score_transition(trellis, transitions, source, boundary)
        if score > best:
            best, best_source = score, source
    _set_node(trellis, transitions, high, NO_NODE, boundary, best_source, best)
    trellis.column_starts[last - first + 2] = high + 1
    return high if best > -np.inf else NO_NODE


@inline_kernel
def _score_transition(trellis: Trellis, transitions: Transitions, node: int, state: int) -> float:
    index = unsigned(node)
    return get_score_in_context(transitions, trellis.contexts[index], trellis.states[index], state)


@inline_kernel
def _ends_history(trellis: Trellis, node: int) -> bool:
    return trellis.candidates[unsigned(node + 1)] != trellis.candidates[unsigned(node)]


@inline_kernel
def _set_node(
    trellis: Trellis,
    transitions: Transitions,
    node: int,
    candidate: int,
    state: int,
    source: int,
    score: float,
) -> None:
    index = unsigned(node)
    trellis.candidates[index] = candidate
    trellis.states[index] = state
    trellis.contexts[index] = get_context(transitions, trellis.states[unsigned(source)], state)
    trellis.sources[index] = source
    trellis.scores[index] = score


class Arcs(NamedTuple):
    """All the incoming arcs of each node. The trellis itself stores only the best one."""

    starts: Ints  # row offsets by node
    sources: Ints
    scores: Floats  # transition plus emission


@allocating_kernel
def list_arcs(trellis: Trellis, lattice: Lattice, transitions: Transitions, end: int) -> Arcs:
    """Return the arcs of a filled trellis whose end node is `end`."""
    starts = np.zeros(end + 2, np.int64)
    first_sources = np.zeros(end + 1, np.int64)
    column = 0
    for node in range(1, end + 1):
        column += node == trellis.column_starts[column + 1]
        low, high = trellis.column_starts[column - 1], trellis.column_starts[column]
        if is_second_order(transitions) and node != end:
            history = trellis.candidates[trellis.sources[node]]
            while trellis.candidates[low] != history:
                low += 1
            while trellis.candidates[high - 1] != history:
                high -= 1
        first_sources[node] = low
        starts[node + 1] = starts[node] + high - low

    arcs = Arcs(starts, np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float64))
    for node in range(1, end + 1):
        emission = lattice.scores[trellis.candidates[node]] if node != end else 0.0
        for arc in range(starts[node], starts[node + 1]):
            source = first_sources[node] + arc - starts[node]
            arcs.sources[arc] = source
            arcs.scores[arc] = (
                _score_transition(trellis, transitions, source, trellis.states[node]) + emission
            )
    return arcs


def compute_viterbi_table(lattice: Lattice, transitions: Transitions) -> tuple[Floats, Ints]:
    """Return the score of the best path that ends in each candidate, and its back pointer."""
    scores, sources = np.full(len(lattice.states), -np.inf), np.full(len(lattice.states), NO_NODE)
    _fill_viterbi_table(lattice, transitions, scores, sources)
    return scores, sources


@kernel(cost=lambda lattice, *_: 40 * len(lattice.states))
def _fill_viterbi_table(
    lattice: Lattice, transitions: Transitions, scores: Floats, sources: Ints
) -> None:
    trellis = allocate_trellis(lattice, transitions)
    for sequence in range(len(lattice.sequence_starts) - 1):
        for node in range(1, fill_trellis(trellis, lattice, transitions, sequence, np.inf)):
            candidate = trellis.candidates[node]
            if trellis.scores[node] > scores[candidate]:
                scores[candidate] = trellis.scores[node]
                sources[candidate] = trellis.candidates[trellis.sources[node]]
