"""Validated data for one model, and its emission scores and statistics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.dense.inference_input import PackedSequences
from postagger.hmm.emissions.protocol import (
    CHUNK_STEPS,
    Emissions,
    collect_statistics,
    score_observations,
)
from postagger.hmm.observations import as_optional_indices, concatenate_steps, pack_sequences
from postagger.hmm.results import NO_STATE
from postagger.hmm.validation import NO_INDICES


class ObservedData(NamedTuple):
    values: NDArray[Any]  # the observations as given, concatenated
    prepared: Any  # the same, from `Emissions.prepare_observations`
    steps: PackedSequences  # without rows
    known_states: Ints  # (T,), with NO_STATE where it is unknown; or empty


def prepare_data(
    family: Emissions,
    transitions: Floats,
    observations: Any,
    lengths: ArrayLike | None,
    inputs: ArrayLike | None,
    known_states: ArrayLike | None,
) -> ObservedData:
    values, starts = pack_sequences("observations", observations, lengths, family.n_features)
    prepared = family.prepare_observations(values, starts)
    inputs = concatenate_steps("inputs", inputs)
    input_ids = validation.as_inputs("inputs", inputs, transitions, len(values))
    known = NO_INDICES
    if known_states is not None:
        flat = concatenate_steps("known_states", known_states)
        known = as_optional_indices("known_states", flat, family.n_states, NO_STATE)
        validation.check_step_count("known_states", known, len(values))
    return ObservedData(values, prepared, PackedSequences(starts, NO_INDICES, input_ids), known)


class BoundEmissions(NamedTuple):
    """A family applied to slices of the data. It is the `StatisticsAccumulator` of an E-step."""

    family: Emissions
    data: ObservedData

    def compute_log_scores(self, span: slice) -> Floats:
        """Return the log scores of `span`, (T, K), with -inf where another state is known."""
        log_scores = score_observations(self.family, self.data.prepared[span])
        if not len(self.data.known_states):
            return log_scores
        known = self.data.known_states[span, None]
        is_allowed = (known == NO_STATE) | (known == np.arange(self.family.n_states))
        return np.where(is_allowed, log_scores, -np.inf)

    def accumulate(self, span: slice, posteriors: Floats) -> Any:
        return collect_statistics(self.family, self.data.prepared[span], posteriors)

    def merge(self, total: Any | None, statistics: Any) -> Any:
        return self.family.merge_statistics(total, statistics)

    def sum_statistics(self, span: slice, get_posteriors: Callable[[slice], Floats]) -> Any:
        """Return the merged statistics of `span`. `get_posteriors` indexes from its start."""
        total, step_count = None, span.stop - span.start
        for first in range(0, max(step_count, 1), CHUNK_STEPS):
            last = min(first + CHUNK_STEPS, step_count)
            chunk = slice(span.start + first, span.start + last)
            total = self.merge(total, self.accumulate(chunk, get_posteriors(slice(first, last))))
        return total
