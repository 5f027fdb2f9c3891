"""Forward-backward: the posteriors of states and of pairs, and their sums for Baum-Welch.

gamma[t](i) = P(i at t | observations), and xi[t](i, j) = P(i at t - 1, j at t | observations).
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.dense.batching import Batch, map_batches, run_batches
from postagger.hmm.dense.forward import Trellis, allocate_beliefs, iterate_trellises_backward
from postagger.hmm.dense.inference_input import InferenceInput
from postagger.hmm.results import NO_STATE, Beliefs


class StatisticsAccumulator(Protocol):
    """The emissions' part of an E-step."""

    def accumulate(self, span: slice, posteriors: Floats) -> Any:
        """Return the sufficient statistics of the steps in `span`."""

    def merge(self, total: Any | None, statistics: Any) -> Any:
        """Return `total` plus `statistics`. It may modify `total`."""


class Expectations(NamedTuple):
    """The result of an E-step."""

    table_counts: list[Floats]  # the expected counts of each table of probabilities
    statistics: Any  # of the emissions, merged
    log_likelihoods: Floats  # (S,)


def run_forward_backward(
    inference_input: InferenceInput, batch: Batch, log_likelihoods: Floats
) -> Iterator[tuple[Trellis, slice, Floats]]:
    """Yield (trellis, span, gamma of that span) for each segment, from the last to the first."""
    last_gamma = None
    for trellis in iterate_trellises_backward(inference_input, batch, log_likelihoods):
        gamma, start = trellis.run_backward(last_gamma), trellis.batch.span.start
        last_gamma = gamma[0] if len(gamma) else None
        step_count = len(gamma) - trellis.batch.is_continued  # the next segment has its last step
        yield trellis, slice(start, start + step_count), gamma[:step_count]


def smooth_states(inference_input: InferenceInput, threads: int) -> Beliefs:
    """Return gamma, of shape (T, K)."""
    dynamics, steps, _ = inference_input
    beliefs = allocate_beliefs(inference_input, steps.step_count, dynamics.state_count)

    def process(batch: Batch) -> None:
        for _, span, gamma in run_forward_backward(inference_input, batch, beliefs.log_likelihoods):
            beliefs.probabilities[span] = gamma

    run_batches(process, inference_input, threads)
    return beliefs


def smooth_pairs(inference_input: InferenceInput, threads: int) -> Beliefs:
    """Return xi for every step but the first of each sequence, of shape (pairs, K, K)."""
    state_count, starts = inference_input.dynamics.state_count, inference_input.steps.starts
    has_pair = np.ones(starts[-1] + 1, np.int64)
    has_pair[starts] = 0
    pair_indices = np.cumsum(has_pair) - 1
    beliefs = allocate_beliefs(inference_input, int(pair_indices[-1]) + 1, state_count, state_count)

    def process(batch: Batch) -> None:
        for trellis, *_ in run_forward_backward(inference_input, batch, beliefs.log_likelihoods):
            trellis.write_pairs(pair_indices[trellis.batch.span], beliefs.probabilities)

    run_batches(process, inference_input, threads)
    return beliefs


def compute_expectations(
    inference_input: InferenceInput, accumulator: StatisticsAccumulator, threads: int
) -> Expectations:
    """Run the E-step of Baum-Welch on at least one sequence. The tables are start, transitions."""
    dynamics = inference_input.dynamics
    log_likelihoods = np.empty(inference_input.steps.sequence_count)

    def process(batch: Batch) -> tuple[Floats, type[Trellis], Floats, Any]:
        pair_sums: Any = 0.0
        statistics = None
        for trellis, span, gamma in run_forward_backward(inference_input, batch, log_likelihoods):
            pair_sums += trellis.sum_pairs()
            addend = accumulator.accumulate(span, gamma)
            is_whole_batch = trellis.batch is batch
            statistics = addend if is_whole_batch else accumulator.merge(statistics, addend)
        start_counts = gamma[batch.steps.get_first_steps()].sum(axis=0)
        return start_counts, type(trellis), pair_sums, statistics

    start, transitions = np.zeros(dynamics.state_count), np.zeros(dynamics.stack.shape)
    pair_totals: dict[type[Trellis], Any] = {}
    total = None
    for start_counts, kind, pair_sums, statistics in map_batches(process, inference_input, threads):
        start += start_counts
        pair_totals[kind] = pair_totals.get(kind, 0.0) + pair_sums
        total = accumulator.merge(total, statistics)
    for kind, pair_sums in pair_totals.items():
        transitions += kind.unpack_pair_sums(dynamics, pair_sums)
    table_counts: list[Floats] = [start, transitions.reshape(dynamics.transitions.shape)]
    return Expectations(table_counts, total, log_likelihoods)


def sample_posterior_paths(
    inference_input: InferenceInput, n: int, seed: validation.Seed, threads: int
) -> Ints:
    """Return `n` draws from P(path | observations) by forward filtering and backward sampling.

    The shape is (n, T), with NO_STATE throughout an impossible sequence.
    """
    n, step_count = validation.validate_count("n", n), inference_input.steps.step_count
    validation.check_size("n paths", n, max(step_count, 1))
    uniforms = validation.create_generator(seed).random((step_count, n))
    paths = np.full((step_count, n), NO_STATE, np.int64)
    log_likelihoods = np.empty(inference_input.steps.sequence_count)

    def process(batch: Batch) -> None:
        for trellis in iterate_trellises_backward(inference_input, batch, log_likelihoods):
            trellis.sample_backward(uniforms[trellis.batch.span], paths[trellis.batch.span])

    run_batches(process, inference_input, threads)
    return np.ascontiguousarray(paths.T)
