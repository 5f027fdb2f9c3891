"""The hidden semi-Markov model."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.dense.batching import Batch, compute_batch_size, map_steps
from postagger.hmm.dense.emission_scores import StepScores
from postagger.hmm.dense.forward_backward import Expectations
from postagger.hmm.dense.vector_ops import (
    allocate_aligned,
    allocate_zeros,
    compute_padded_width,
    pad_array,
)
from postagger.hmm.distributions import compute_cdf, compute_log, normalize_rows
from postagger.hmm.emissions.categorical import as_family
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.model import HMM
from postagger.hmm.observed_data import BoundEmissions, ObservedData, prepare_data
from postagger.hmm.results import NO_STATE, Beliefs, Paths, Sample
from postagger.hmm.semi_markov import recursions
from postagger.hmm.semi_markov.recursions import SegmentTables, SegmentTrellis
from postagger.hmm.state_model import StateModel
from postagger.hmm.validation import Seed
from postagger.runtime.simd import LANES

_UNIFORM_DURATION_WEIGHT = 0.1  # in `from_hmm`, so that EM can reach any duration


class ForwardPass(NamedTuple):
    batch: Batch
    trellis: SegmentTrellis
    scores: Floats  # (S,)


class SemiMarkovHMM(StateModel):
    """An HMM in which a visit to state j lasts d steps with probability `durations[j, d - 1]`.

    `transitions` (K, K) choose the next state when a visit ends. A sequence starts at the beginning
    of a visit, and may end at any point of one.
    """

    training_methods = ("baum-welch",)
    start: Floats  # (K,)
    transitions: Floats  # (K, K)
    durations: Floats  # (K, D)

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emissions: ArrayLike | Emissions,
        durations: ArrayLike,
    ) -> None:
        start = validation.as_distributions("start", start, ("states",))
        size = len(start)
        self._set_attributes(
            start=start,
            transitions=validation.as_distributions("transitions", transitions, (size, size)),
            family=as_family(emissions, size),
            durations=validation.as_distributions("durations", durations, (size, "durations")),
        )

    def get_arguments(self) -> dict[str, Any]:
        return {
            "start": self.start,
            "transitions": self.transitions,
            "emissions": self.emissions,
            "durations": self.durations,
        }

    @classmethod
    def from_hmm(cls, model: HMM, max_duration: int) -> Self:
        """Return a starting point for `fit`, with durations near the geometric ones of `model`."""
        max_duration = validation.validate_count("max_duration", max_duration, minimum=1)
        if not isinstance(model, HMM) or model.transitions.ndim != 2:
            raise InputError("model must be an HMM with one transition matrix")
        validation.check_size("max_duration", len(model.start), max_duration)
        identity = np.eye(len(model.start))
        geometric = normalize_rows(np.diag(model.transitions)[:, None] ** np.arange(max_duration))
        durations = normalize_rows(geometric + _UNIFORM_DURATION_WEIGHT / max_duration)
        transitions = normalize_rows(model.transitions * (1 - identity), fallback=identity)
        return cls(model.start, transitions, model.family, durations)

    def smooth(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Beliefs:
        """Return P(state at t | its whole sequence), of shape (T, K)."""
        data = self.prepare_data(observations, lengths, None, known_states)
        shape = data.steps.step_count, len(self.start)
        validation.check_size("the probabilities of all steps", *shape)
        gamma = np.empty(shape)

        def process(forward: ForwardPass) -> Floats:
            self._run_backward(forward, gamma[forward.batch.span])
            return forward.scores

        return Beliefs(gamma, _concatenate_scores(self._map_forward(process, data, threads)))

    def viterbi(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Paths:
        """Return the states of the most probable segmentation of each sequence."""
        data = self.prepare_data(observations, lengths, None, known_states)
        states = np.full(data.steps.step_count, NO_STATE, np.int64)

        def process(forward: ForwardPass) -> Floats:
            self._trace_segments(forward, np.zeros(0), states)
            return forward.scores

        scores = self._map_forward(process, data, threads, maximize=True)
        return Paths(states, _concatenate_scores(scores))

    def sample_paths(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        n: int = 1,
        seed: Seed = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Ints:
        """Return `n` draws from P(path | observations), of shape (n, T)."""
        data = self.prepare_data(observations, lengths, None, known_states)
        n, step_count = validation.validate_count("n", n), data.steps.step_count
        validation.check_size("n paths", n, 2 * max(step_count, 1))
        uniforms = validation.create_generator(seed).random((n, step_count, 2))
        paths = np.full((n, step_count), NO_STATE, np.int64)

        def process(forward: ForwardPass) -> None:
            for path, path_uniforms in zip(paths, uniforms[:, forward.batch.span], strict=True):
                self._trace_segments(forward, path_uniforms.ravel(), path)

        list(self._map_forward(process, data, threads))
        return paths

    def sample(self, lengths: ArrayLike, *, seed: Seed = None) -> Sample:
        """Sample one sequence, or one for each of several `lengths`."""
        starts, generator = validation.as_sample_starts(lengths), validation.create_generator(seed)
        validation.check_size("lengths", int(starts[-1]), max(self.family.n_features, 2))
        cdfs = compute_cdf(np.vstack((self.start, self.transitions))), compute_cdf(self.durations)
        states = recursions.sample_states(starts, *cdfs, generator.random((starts[-1], 2)))
        return Sample(states, self.family.sample_observations(states, starts, generator))

    def get_tables(self) -> list[tuple[str, Floats]]:
        return [
            ("start", self.start),
            ("transitions", self.transitions),
            ("durations", self.durations),
        ]

    def replace_parameters(self, tables: list[Floats], family: Emissions) -> Self:
        start, transitions, durations = tables
        return type(self)(start, transitions, family, durations)

    def prepare_data(self, *arguments: Any) -> ObservedData:
        return prepare_data(self.family, self.transitions, *arguments)

    def compute_expectations(self, data: ObservedData, method: str, threads: int) -> Expectations:
        emissions, size = BoundEmissions(self.family, data), len(self.start)

        def process(forward: ForwardPass) -> tuple[SegmentTables, Any, Floats]:
            gamma = np.empty((forward.batch.step_count, size))
            counts = self._run_backward(forward, gamma)
            statistics = emissions.sum_statistics(forward.batch.span, gamma.__getitem__)
            return counts, statistics, forward.scores

        totals, scores = self._allocate_counts(), []
        total_statistics = emissions.sum_statistics(slice(0, 0), lambda _: np.zeros((0, size)))
        for counts, statistics, batch_scores in self._map_forward(process, data, threads):
            for total, table in zip(totals, counts, strict=True):
                total += table
            total_statistics = emissions.merge(total_statistics, statistics)
            scores.append(batch_scores)

        # A visit censored after d steps counts for each duration from d on, by its probability.
        complete, censored = np.split(totals.durations[:, :size].T, 2, axis=1)
        ratios = np.divide(
            censored, self._survival, out=np.zeros(censored.shape), where=censored > 0
        )
        durations = complete + self.durations * np.cumsum(ratios, axis=1)
        table_counts = [totals.start[0, :size], totals.transitions[:, :size], durations]
        return Expectations(table_counts, total_statistics, _concatenate_scores(iter(scores)))

    def compute_scores(self, data: ObservedData, method: str, threads: int) -> Floats:
        return _concatenate_scores(self._map_forward(lambda forward: forward.scores, data, threads))

    @cached_property
    def _survival(self) -> Floats:
        """P(duration >= d | state), of shape (K, D)."""
        return np.cumsum(self.durations[:, ::-1], axis=1)[:, ::-1]

    @cached_property
    def _logs(self) -> SegmentTables:
        width = compute_padded_width(len(self.start))
        tables = self.start[None], self.transitions, np.vstack((self.durations.T, self._survival.T))
        return SegmentTables(
            *(compute_log(pad_array(table, len(table), width)) for table in tables)
        )

    def _map_forward[Result](
        self,
        process: Callable[[ForwardPass], Result],
        data: ObservedData,
        threads: int,
        maximize: bool = False,
    ) -> Iterator[Result]:
        """Yield the result of `process` on the forward pass of each batch."""
        logs, width = self._logs, self._logs.start.shape[1]
        step_scores = StepScores(BoundEmissions(self.family, data).compute_log_scores)

        def run_forward(batch: Batch) -> Result:
            validation.check_size("the longest sequence", 3, batch.step_count, width)
            log_scores, begin, end = allocate_aligned(3, batch.step_count, width)
            terms = allocate_aligned(max(self.durations.shape), LANES)
            trellis = SegmentTrellis(log_scores, begin, end, terms)
            scores = np.zeros(batch.steps.sequence_count)
            for part in batch.split_segments(width):
                rows = log_scores[part.span.start - batch.span.start :][: part.step_count]
                step_scores.build_log_table(part, rows, scores)
            recursions.fill_trellis(batch.steps.starts, logs, trellis, maximize, scores)
            return process(ForwardPass(batch, trellis, scores))

        threads = validation.validate_count("threads", threads, minimum=1)
        return map_steps(run_forward, data.steps, compute_batch_size(width), threads)

    def _allocate_counts(self) -> SegmentTables:
        return SegmentTables(*(allocate_zeros(*table.shape) for table in self._logs))

    def _run_backward(self, forward: ForwardPass, gamma: Floats) -> SegmentTables:
        """Fill `gamma`, and return the expected counts."""
        pending = allocate_zeros(2 * len(gamma) + 1, self._logs.start.shape[1])
        counts, starts = self._allocate_counts(), forward.batch.steps.starts
        recursions.add_posteriors(starts, self._logs, forward.trellis, pending, counts, gamma)
        return counts

    def _trace_segments(self, forward: ForwardPass, uniforms: Floats, states: Ints) -> None:
        batch, trellis, scores = forward
        starts = batch.steps.starts
        recursions.trace_segments(starts, self._logs, trellis, scores, uniforms, states[batch.span])


def _concatenate_scores(batch_scores: Iterator[Floats]) -> Floats:
    return np.concatenate([np.zeros(0), *batch_scores])
