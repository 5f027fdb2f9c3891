"""Split sequences into batches that fit the processor's cache, and process them in threads.

The batches do not depend on the number of threads, and results are returned in order. So sums over
batches are bit-identical for any number of threads.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np

from postagger.hmm import validation
from postagger.hmm.dense.inference_input import InferenceInput, PackedSequences

BATCH_CELLS = 2**16  # steps times states; a longer sequence is a batch of its own
_MIN_BATCH_STEPS = 64


class Batch(NamedTuple):
    """Consecutive whole sequences, or a segment of one long sequence."""

    steps: PackedSequences  # indexed from the start of the batch
    sequences: slice  # the indices of its sequences in the whole input
    span: slice  # the indices of its steps in the whole input
    is_continued: bool = False  # whether its last step is also the first of another segment

    @property
    def step_count(self) -> int:
        return self.span.stop - self.span.start

    def split_segments(self, width: int) -> list[Batch]:
        """Return the batch itself or, if it is one long sequence, segments that share a step."""
        step_count, max_steps = self.step_count, compute_batch_size(width)
        if step_count <= max_steps:
            return [self]
        return [
            self._select_segment(first, min(first + max_steps, step_count))
            for first in range(0, step_count - 1, max_steps - 1)
        ]

    def _select_segment(self, first: int, last: int) -> Batch:
        _, rows, inputs = self.steps
        steps = PackedSequences(np.array([0, last - first]), rows[first:last], inputs[first:last])
        span = slice(self.span.start + first, self.span.start + last)
        return Batch(steps, self.sequences, span, last < self.step_count)


def compute_batch_size(width: int) -> int:
    return max(BATCH_CELLS // width, _MIN_BATCH_STEPS)


def select_batch(steps: PackedSequences, first: int, last: int) -> Batch:
    """Return the batch of the sequences from `first` up to `last`."""
    starts = steps.starts[first : last + 1]
    span = slice(int(starts[0]), int(starts[-1]))
    selected = PackedSequences(starts - span.start, steps.rows[span], steps.inputs[span])
    return Batch(selected, slice(first, last), span)


def split_batches(steps: PackedSequences, max_steps: int) -> Iterator[Batch]:
    """Yield batches of at most `max_steps` steps, or else of a single sequence."""
    starts, first = steps.starts, 0
    while first < len(starts) - 1:
        last = max(int(starts.searchsorted(starts[first] + max_steps, "right")) - 1, first + 1)
        yield select_batch(steps, first, last)
        first = last


def map_steps[Result](
    process: Callable[[Batch], Result], steps: PackedSequences, max_steps: int, threads: int
) -> Iterator[Result]:
    """Yield the result of each batch, in order. At most 2 * `threads` results are pending."""
    _warm_allocator()
    batches = split_batches(steps, max_steps)
    if threads == 1 or steps.step_count <= max_steps:
        yield from map(process, batches)
    else:
        with ThreadPoolExecutor(threads) as executor:
            yield from executor.map(process, batches, buffersize=2 * threads)


@cache
def _warm_allocator() -> None:
    """Allocate and free one untouched array that is larger than the temporaries of a batch.

    glibc sizes its thresholds by the largest block freed so far. Below this size it would return
    each batch's memory to the system, and the page faults would cost more than the arithmetic.
    """
    np.empty(16 * BATCH_CELLS)


def map_batches[Result](
    process: Callable[[Batch], Result], inference_input: InferenceInput, threads: int
) -> Iterator[Result]:
    threads = validation.validate_count("threads", threads, minimum=1)
    max_steps = compute_batch_size(inference_input.dynamics.width)
    return map_steps(process, inference_input.steps, max_steps, threads)


def run_batches(
    process: Callable[[Batch], None], inference_input: InferenceInput, threads: int
) -> None:
    """Call `process`, which writes its own part of the result, on every batch."""
    deque(map_batches(process, inference_input, threads), maxlen=0)
