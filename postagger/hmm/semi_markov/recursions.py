"""Segmental forward-backward, Viterbi and sampling, in O(T * K * (K + D)) for durations up to D.

A segment is one visit to a state. In logarithms, with one state in each SIMD lane:

begin[t](j) = P(o[:t], a segment of j begins at t) = sum over i of end[t - 1](i) * a(i, j)
end[t](j) = P(o[:t + 1], a segment of j ends at t)
          = sum over d of begin[t - d + 1](j) * P(duration d | j) * b(o[t - d + 1:t + 1] | j)

The last segment is censored: it lasts at least d steps, so it takes P(duration >= d | j).
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.dense.vector_ops import vector_exp, vector_log
from postagger.hmm.sampling import search_cdf
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel
from postagger.runtime.simd import (
    LANES,
    Vector,
    broadcast,
    load,
    maximum,
    store,
    store_masked,
    sum_lanes,
)


class SegmentTables(NamedTuple):
    """Log probabilities, or their expected counts."""

    start: Floats  # (1, W)
    transitions: Floats  # (K, W)
    durations: Floats  # (2 * D, W): the durations 1 to D, then the same as lower bounds


class SegmentTrellis(NamedTuple):
    log_scores: Floats  # (T, W)
    begin: Floats  # (T, W)
    end: Floats  # (T, W)
    terms: Floats  # (max(K, D), LANES): the terms of one sum


def _estimate_cost(starts: Ints, logs: SegmentTables, *_: object) -> float:
    return 5.0 * starts[-1] * (logs.transitions.size + logs.durations.size)


@inline_kernel
def _list_arrivals(log_transitions: Floats, trellis: SegmentTrellis, t: int, j: int) -> int:
    """Set terms[i] to the term of begin[t] for the previous state i. Return their number."""
    for i in range(len(log_transitions)):
        store(trellis.terms, i, 0, trellis.end[t - 1, i] + load(log_transitions, i, j))
    return len(log_transitions)


@inline_kernel
def _list_segments(
    log_durations: Floats, trellis: SegmentTrellis, first: int, last: int, t: int, j: int
) -> int:
    """Set terms[d - 1] to the term of end[t] for the duration d. Return their number."""
    max_duration = len(log_durations) // 2
    first_row, count = max_duration * (t == last - 1), min(max_duration, t - first + 1)
    emitted = broadcast(0.0)
    for age in range(count):
        emitted = emitted + load(trellis.log_scores, t - age, j)
        entered = load(trellis.begin, t - age, j) + load(log_durations, first_row + age, j)
        store(trellis.terms, age, 0, entered + emitted)
    return count


@inline_kernel
def _list_final_states(state_count: int, trellis: SegmentTrellis, last: int) -> int:
    for i in range(state_count):
        store(trellis.terms, i, 0, broadcast(trellis.end[last - 1, i]))
    return state_count


@internal_kernel
def _combine_terms(terms: Floats, count: int, maximize: bool) -> Vector:
    """Return the largest term, or else the log of the sum, and replace each term by its share."""
    largest, total = broadcast(-np.inf), broadcast(0.0)
    for row in range(count):
        largest = maximum(largest, load(terms, row, 0))
    if maximize:
        return largest
    for row in range(count):
        weight = vector_exp(load(terms, row, 0) - largest)
        store(terms, row, 0, weight)
        total = total + weight
    scale = 1.0 / maximum(total, 1.0)
    for row in range(count):
        store(terms, row, 0, load(terms, row, 0) * scale)
    return largest + vector_log(total)


@kernel(cost=_estimate_cost)
def fill_trellis(
    starts: Ints, logs: SegmentTables, trellis: SegmentTrellis, maximize: bool, scores: Floats
) -> None:
    """Run the forward pass or, with `maximize`, Viterbi. Add each sequence's result to `scores`."""
    log_start, log_transitions, log_durations = logs
    _, begin, end, terms = trellis
    for sequence in range(len(scores)):
        first, last = starts[sequence], starts[sequence + 1]
        for t in range(first, last):
            for j in range(0, begin.shape[1], LANES):
                if t == first:
                    store(begin, t, j, load(log_start, 0, j))
                else:
                    count = _list_arrivals(log_transitions, trellis, t, j)
                    store(begin, t, j, _combine_terms(terms, count, maximize))
                count = _list_segments(log_durations, trellis, first, last, t, j)
                store(end, t, j, _combine_terms(terms, count, maximize))
        if last > first:
            count = _list_final_states(len(log_transitions), trellis, last)
            store(terms, 0, 0, _combine_terms(terms, count, maximize))
            scores[sequence] += terms[0, 0]


@kernel(cost=_estimate_cost)
def add_posteriors(
    starts: Ints,
    logs: SegmentTables,
    trellis: SegmentTrellis,
    pending: Floats,
    counts: SegmentTables,
    gamma: Floats,
) -> None:
    """After the forward pass, fill `gamma` (T, K) and add the expected `counts`.

    The posterior of each sum is divided among its terms, from the last step to the first. `pending`
    (2 * T + 1, W) starts as zeros. Rows t and T + t collect the posteriors that a state begins and
    is occupied at step t. The last row holds the posterior that it ends at the current step.
    """
    _, log_transitions, log_durations = logs
    start_counts, transition_counts, duration_counts = counts
    terms, step_count, width = trellis.terms, len(gamma), pending.shape[1]
    ending_row = 2 * step_count
    for sequence in range(len(starts) - 1):
        first, last = starts[sequence], starts[sequence + 1]
        if last > first:
            _combine_terms(terms, _list_final_states(len(log_transitions), trellis, last), False)
            for i in range(len(log_transitions)):
                pending[ending_row, i] = terms[i, 0]
        for t in range(last - 1, first - 1, -1):
            first_row = len(log_durations) // 2 * (t == last - 1)
            for j in range(0, width, LANES):
                count = _list_segments(log_durations, trellis, first, last, t, j)
                _combine_terms(terms, count, False)
                ending, occupied = load(pending, ending_row, j), broadcast(0.0)
                for age in range(count - 1, -1, -1):
                    posterior = ending * load(terms, age, 0)
                    occupied = occupied + posterior
                    _add_vector(duration_counts, first_row + age, j, posterior)
                    _add_vector(pending, t - age, j, posterior)
                    _add_vector(pending, step_count + t - age, j, occupied)
                store_masked(gamma, t, j, load(pending, step_count + t, j))
                store(pending, ending_row, j, broadcast(0.0))

            for j in range(0, width, LANES):
                beginning = load(pending, t, j)
                if t == first:
                    _add_vector(start_counts, 0, j, beginning)
                    continue
                _combine_terms(terms, _list_arrivals(log_transitions, trellis, t, j), False)
                for i in range(len(log_transitions)):
                    posterior = beginning * load(terms, i, 0)
                    _add_vector(transition_counts, i, j, posterior)
                    pending[ending_row, i] += sum_lanes(posterior)


@inline_kernel
def _add_vector(matrix: Floats, row: int, column: int, vector: Vector) -> None:
    store(matrix, row, column, load(matrix, row, column) + vector)


@internal_kernel
def _choose_term(terms: Floats, count: int, lane: int, uniforms: Floats, index: int) -> int:
    """Return a term sampled with `uniforms[index]`, or the largest if `uniforms` is empty."""
    choice = 0
    if not len(uniforms):
        for row in range(count):
            choice = row if terms[row, lane] > terms[choice, lane] else choice
        return choice
    _combine_terms(terms, count, False)
    remaining = uniforms[index]
    for row in range(count):
        choice = row if terms[row, lane] > 0 and remaining >= 0 else choice
        remaining -= terms[row, lane]
    return choice


@kernel(cost=_estimate_cost)
def trace_segments(
    starts: Ints,
    logs: SegmentTables,
    trellis: SegmentTrellis,
    scores: Floats,
    uniforms: Floats,
    states: Ints,
) -> None:
    """Fill `states` for each possible sequence, by sampling with `uniforms` (2 * T,) or Viterbi."""
    terms = trellis.terms
    for sequence in range(len(scores)):
        first, last = starts[sequence], starts[sequence + 1]
        t, state = last - 1, 0
        while t >= first and scores[sequence] > -np.inf:
            if t == last - 1:
                count = _list_final_states(len(logs.transitions), trellis, last)
            else:
                count = _list_arrivals(logs.transitions, trellis, t + 1, state - state % LANES)
            state = _choose_term(terms, count, state % LANES, uniforms, 2 * t)
            count = _list_segments(logs.durations, trellis, first, last, t, state - state % LANES)
            for _ in range(1 + _choose_term(terms, count, state % LANES, uniforms, 2 * t + 1)):
                states[t] = state
                t -= 1


@kernel(cost=lambda starts, *_: 10 * starts[-1])
def sample_states(
    starts: Ints, state_cdfs: Floats, duration_cdfs: Floats, uniforms: Floats
) -> Ints:
    """Return states (T,). Row 0 of `state_cdfs` is the start, and `uniforms` is (T, 2)."""
    states = np.empty(len(uniforms), np.int64)
    for sequence in range(len(starts) - 1):
        state, remaining = -1, 0
        for t in range(starts[sequence], starts[sequence + 1]):
            if remaining == 0:
                state = search_cdf(state_cdfs[state + 1], uniforms[t, 0])
                remaining = 1 + search_cdf(duration_cdfs[state], uniforms[t, 1])
            states[t] = state
            remaining -= 1
    return states
