"""The emission scores of a batch as a table of width W, looked up by symbol or computed per step.

No score in a table exceeds log 1.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.dense.batching import Batch
from postagger.hmm.distributions import compute_log
from postagger.runtime.jit import kernel
from postagger.runtime.simd import (
    LANES,
    load_masked,
    max_lanes,
    maximum,
    store,
)


class EmissionScores(Protocol):
    def build_log_table(self, batch: Batch, buffer: Floats, offsets: Floats) -> Floats:
        """Return the log scores that `batch.steps.rows` indexes, possibly in `buffer` (T, W).

        Whatever is subtracted from the log scores of a sequence is added to `offsets`, (S,).
        """

    def get_probability_table(self) -> Floats | None:
        """Return the same table as probabilities, if it exists in that form."""


class StepScores(NamedTuple):
    """A table with a row per step, computed one batch at a time so that memory stays bounded."""

    compute_log_scores: Callable[[slice], Floats]  # returns (steps in the slice, K)

    def build_log_table(self, batch: Batch, buffer: Floats, offsets: Floats) -> Floats:
        log_scores = self.compute_log_scores(batch.span)
        log_scores = log_scores if log_scores.flags.carray else log_scores.copy()
        _subtract_maxima(log_scores, batch.steps.starts, batch.is_continued, buffer, offsets)
        return buffer

    def get_probability_table(self) -> None:
        return None


class SymbolScores:
    """A table of `probabilities` with a row per symbol."""

    def __init__(self, probabilities: Floats) -> None:
        self._probabilities = probabilities

    @cached_property
    def log_table(self) -> Floats:
        return compute_log(self._probabilities)

    def build_log_table(self, batch: Batch, buffer: Floats, offsets: Floats) -> Floats:
        return self.log_table

    def get_probability_table(self) -> Floats:
        return self._probabilities


@kernel(cost=lambda log_scores, *_: 2 * log_scores.size + 10 * len(log_scores))
def _subtract_maxima(
    log_scores: Floats, starts: Ints, is_continued: bool, table: Floats, offsets: Floats
) -> None:
    """Fill `table` with each row of `log_scores` less its maximum, and sum those in `offsets`."""
    block_count = table.shape[1] // LANES
    for sequence in range(len(offsets)):
        total = offset = 0.0
        for t in range(starts[sequence], starts[sequence + 1]):
            leading = largest = load_masked(log_scores, t, 0, -np.inf)
            for block in range(1, block_count):
                largest = maximum(largest, load_masked(log_scores, t, LANES * block, -np.inf))
            total += offset
            offset = max_lanes(largest)
            offset = offset if offset > -np.inf else 0.0
            store(table, t, 0, leading - offset)
            for block in range(1, block_count):
                j = LANES * block
                store(table, t, j, load_masked(log_scores, t, j, -np.inf) - offset)
        offsets[sequence] += total if is_continued else total + offset
