"""One path per sequence: Viterbi decoding, and posterior decoding."""

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.dense.batching import Batch, run_batches
from postagger.hmm.dense.dynamics import Diagonals, PaddedParameters
from postagger.hmm.dense.forward_backward import run_forward_backward
from postagger.hmm.dense.inference_input import InferenceInput, PackedSequences, get_optional
from postagger.hmm.dense.scaled import estimate_pass_cost
from postagger.hmm.dense.vector_ops import allocate_aligned, allocate_zeros, max_sum
from postagger.hmm.results import NO_STATE, Paths
from postagger.hmm.validation import NO_INDICES
from postagger.runtime.jit import inline_kernel, kernel, unsigned
from postagger.runtime.simd import (
    LANES,
    broadcast,
    load,
    load_masked,
    max_lanes,
    maximum,
    select_greater,
    store,
    store_masked,
)

_NO_DIAGONALS = Diagonals(NO_INDICES, NO_INDICES, *np.zeros((3, 0, LANES)))  # for dense matrices
_LANE_INDICES = np.arange(float(LANES))[None].copy()


def decode_viterbi(inference_input: InferenceInput, threads: int) -> Paths:
    """Return the most probable path of each sequence."""
    dynamics = inference_input.dynamics
    logs, width = dynamics.logs, dynamics.width
    incoming = dynamics.incoming if dynamics.is_sparse else _NO_DIAGONALS
    paths = _allocate_paths(inference_input)

    def process(batch: Batch) -> None:
        validation.check_size("the longest sequence", batch.step_count, dynamics.state_count)
        trellis = np.empty((batch.step_count, dynamics.state_count))
        scores = paths.log_probabilities[batch.sequences]
        scratch = allocate_zeros(2, width + 2 * LANES)
        for segment in batch.split_segments(width):
            buffer = allocate_aligned(segment.step_count, width)
            log_emissions = inference_input.scores.build_log_table(segment, buffer, scores)
            offset = segment.span.start - batch.span.start
            rows = trellis[offset : offset + segment.step_count]
            _viterbi(segment.steps, log_emissions, logs, incoming, offset > 0, scratch, rows)
        _backtrack(
            batch.steps, logs.transposed, incoming, trellis, paths.states[batch.span], scores
        )

    run_batches(process, inference_input, threads)
    return paths


def decode_posterior(inference_input: InferenceInput, threads: int) -> Paths:
    """Return the most probable state at each step. The path may use a forbidden transition."""
    logs, width = inference_input.dynamics.logs, inference_input.dynamics.width
    paths = _allocate_paths(inference_input)
    log_likelihoods = np.empty(len(paths.log_probabilities))

    def process(batch: Batch) -> None:
        for _, span, gamma in run_forward_backward(inference_input, batch, log_likelihoods):
            paths.states[span] = gamma.argmax(axis=1)
        scores = paths.log_probabilities[batch.sequences]
        for segment in batch.split_segments(width):
            buffer = allocate_aligned(segment.step_count, width)
            log_emissions = inference_input.scores.build_log_table(segment, buffer, scores)
            is_resumed, states = segment.span.start > batch.span.start, paths.states[segment.span]
            _add_path_scores(segment.steps, log_emissions, logs, is_resumed, states, scores)

    run_batches(process, inference_input, threads)
    if (is_impossible := np.isneginf(log_likelihoods)).any():
        paths.states[np.repeat(is_impossible, np.diff(inference_input.steps.starts))] = NO_STATE
    return paths


def _allocate_paths(inference_input: InferenceInput) -> Paths:
    steps = inference_input.steps
    return Paths(np.empty(steps.step_count, np.int64), np.zeros(steps.sequence_count))


@kernel(cost=estimate_pass_cost)
def _viterbi(
    steps: PackedSequences,
    log_emissions: Floats,
    logs: PaddedParameters,
    incoming: Diagonals,
    is_resumed: bool,
    scratch: Floats,
    trellis: Floats,
) -> None:
    """Fill `trellis` (T, K). If `is_resumed`, the previous segment has filled its first row.

    v[t](j) = max over i of v[t - 1](i) + log a(i, j) + log b(o[t] | j)
    """
    starts, rows, inputs = steps
    log_start, log_transitions, _ = logs
    block_starts, columns, diagonals, _, _ = incoming
    width, state_count = log_start.shape[1], trellis.shape[1]
    for sequence in range(len(starts) - 1):
        first = starts[sequence]
        for t in range(first, starts[sequence + 1]):
            row, input_id = get_optional(rows, t, t), get_optional(inputs, t, 0)
            current, previous = t & 1, 1 - (t & 1)  # the rows of v in `scratch`
            for block in range(width // LANES):
                j = LANES * block
                if t == first:
                    best = load(log_start, 0, j)
                elif len(columns):
                    best = broadcast(-np.inf)
                    for n in range(block_starts[block], block_starts[block + 1]):
                        weights = load(diagonals, input_id * len(columns) + n, 0)
                        best = maximum(best, load(scratch, previous, columns[n]) + weights)
                else:
                    first_row = input_id * width
                    best = max_sum(scratch, previous, log_transitions, first_row, j, state_count)
                best = best + load(log_emissions, row, j)
                if is_resumed and t == first:
                    best = load_masked(trellis, t, j, -np.inf)
                store(scratch, current, LANES + j, best)
                store_masked(trellis, t, j, best)


@inline_kernel
def _find_best_source(trellis: Floats, t: int, log_transposed: Floats, row: int) -> int:
    """Return the lowest i that maximizes trellis[t, i] + log_transposed[row, i]."""
    best, indices, lanes = broadcast(-np.inf), broadcast(0.0), load(_LANE_INDICES, 0, 0)
    for i in range(0, log_transposed.shape[1], LANES):
        scores = load_masked(trellis, t, i, -np.inf) + load(log_transposed, row, i)
        indices = select_greater(scores, best, lanes + i, indices)
        best = maximum(scores, best)
    return -int(max_lanes(select_greater(max_lanes(best), best, -np.inf, 0.0 - indices)))


@kernel(cost=lambda steps, transposed, *_: 2 * steps.step_count * transposed.shape[1])
def _backtrack(
    steps: PackedSequences,
    log_transposed: Floats,
    incoming: Diagonals,
    trellis: Floats,
    states: Ints,
    scores: Floats,
) -> None:
    """Fill `states`, and add each best path's score to `scores`. Ties go to the lower state.

    Finding the one back pointer that the path uses is cheaper than storing all of them.
    """
    starts, _, inputs = steps
    block_starts, columns, diagonals, _, _ = incoming
    width, state_count = log_transposed.shape[1], trellis.shape[1]
    for sequence in range(len(scores)):
        first, last = starts[sequence], starts[sequence + 1]
        if first == last:
            continue
        best, state = -np.inf, NO_STATE
        for i in range(state_count):
            if trellis[last - 1, i] > best:
                best, state = trellis[last - 1, i], i
        scores[sequence] += best
        states[last - 1] = state
        for t in range(last - 1, first, -1):
            input_id, best = get_optional(inputs, t, 0), -np.inf
            if state != NO_STATE and len(columns):
                block, lane = state // LANES, state % LANES
                for n in range(block_starts[block], block_starts[block + 1]):
                    i = columns[n] - LANES + lane
                    weight = diagonals[input_id * len(columns) + n, lane]
                    if weight > -np.inf and trellis[t - 1, i] + weight > best:
                        best, state = trellis[t - 1, i] + weight, i
            elif state != NO_STATE and width > LANES:
                state = _find_best_source(trellis, t - 1, log_transposed, input_id * width + state)
            elif state != NO_STATE:
                row = unsigned(input_id * width + state)
                for i in range(state_count):
                    score = trellis[t - 1, i] + log_transposed[row, i]
                    if score > best:
                        best, state = score, i
            states[t - 1] = state


@kernel(cost=lambda steps, *_: 3 * steps.step_count)
def _add_path_scores(
    steps: PackedSequences,
    log_emissions: Floats,
    logs: PaddedParameters,
    is_resumed: bool,
    states: Ints,
    scores: Floats,
) -> None:
    """Add log P(path, observations) to `scores`, without the first step if `is_resumed`."""
    starts, rows, inputs = steps
    log_start, log_transitions, _ = logs
    for sequence in range(len(scores)):
        first, score = starts[sequence], 0.0
        for t in range(first + int(is_resumed), starts[sequence + 1]):
            if t == first:
                score += log_start[0, states[t]]
            else:
                first_row = get_optional(inputs, t, 0) * log_start.shape[1]
                score += log_transitions[first_row + states[t - 1], states[t]]
            score += log_emissions[get_optional(rows, t, t), states[t]]
        scores[sequence] += score
