"""The forward algorithm: likelihood, filtering and prediction.

The recurrence itself is in `scaled` and `extended`. This module chooses between them, and runs a
long sequence one segment at a time.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats
from postagger.hmm import validation
from postagger.hmm.dense.batching import Batch, run_batches
from postagger.hmm.dense.extended import ExtendedTrellis
from postagger.hmm.dense.inference_input import InferenceInput
from postagger.hmm.dense.scaled import ScaledTrellis, UnderflowError
from postagger.hmm.distributions import propagate_distributions
from postagger.hmm.results import Beliefs

type Trellis = ScaledTrellis | ExtendedTrellis
type Checkpoint = tuple[Batch, Floats | None]  # a segment, and the carry that it starts from


def run_forward(
    inference_input: InferenceInput,
    batch: Batch,
    log_likelihoods: Floats,
    visit: Callable[[Trellis], None] | None = None,
) -> tuple[Trellis, list[Checkpoint]]:
    """Set the batch's entries of `log_likelihoods`, and call `visit` on each segment's trellis.

    Return the last trellis and the checkpoints of the others. After an underflow the pass
    restarts, so `visit` may see a segment twice.
    """

    def run_segments(trellis_type: type[Trellis]) -> tuple[Trellis, list[Checkpoint]]:
        checkpoints: list[Checkpoint] = []
        carry, totals = None, log_likelihoods[batch.sequences]
        totals.fill(0.0)
        for segment in batch.split_segments(inference_input.dynamics.width):
            trellis = trellis_type(inference_input, segment, carry)
            totals += trellis.log_likelihoods
            if visit is not None:
                visit(trellis)
            if segment.is_continued:
                checkpoints.append((segment, carry))
                carry = trellis.get_carry()
        return trellis, checkpoints

    if not inference_input.dynamics.is_sparse:
        with suppress(UnderflowError):
            return run_segments(ScaledTrellis)
    return run_segments(ExtendedTrellis)


def iterate_trellises_backward(
    inference_input: InferenceInput, batch: Batch, log_likelihoods: Floats
) -> Iterator[Trellis]:
    """Run the forward pass, and yield the trellis of each segment from the last to the first.

    Only the carry of each segment is kept, and its forward pass is repeated when it is needed.
    That is faster than writing and reading tables that do not fit the cache.
    """
    trellis, checkpoints = run_forward(inference_input, batch, log_likelihoods)
    yield trellis
    for segment, carry in reversed(checkpoints):
        trellis = type(trellis)(inference_input, segment, carry)
        yield trellis


def compute_log_likelihoods(inference_input: InferenceInput, threads: int) -> Floats:
    """Return log P(observations) of each sequence, of shape (S,)."""
    log_likelihoods = np.empty(inference_input.steps.sequence_count)

    def process(batch: Batch) -> None:
        run_forward(inference_input, batch, log_likelihoods)

    run_batches(process, inference_input, threads)
    return log_likelihoods


def filter_states(inference_input: InferenceInput, threads: int) -> Beliefs:
    """Return P(state at t | observations up to t), of shape (T, K)."""
    dynamics, steps, _ = inference_input
    beliefs = allocate_beliefs(inference_input, steps.step_count, dynamics.state_count)

    def visit(trellis: Trellis) -> None:
        trellis.write_filtered(beliefs.probabilities[trellis.batch.span])

    def process(batch: Batch) -> None:
        run_forward(inference_input, batch, beliefs.log_likelihoods, visit)

    run_batches(process, inference_input, threads)
    return beliefs


def predict_states(
    inference_input: InferenceInput, horizon: int, next_inputs: ArrayLike | None, threads: int
) -> Beliefs:
    """Return P(state `horizon` steps after the last | observations), of shape (S, K)."""
    dynamics, starts = inference_input.dynamics, inference_input.steps.starts
    horizon = validation.validate_count("steps", horizon, minimum=1)
    inputs = validation.as_inputs("next_inputs", next_inputs, dynamics.transitions, horizon)
    filtered = filter_states(inference_input, threads)

    # The step after an empty sequence is a first step, which no transition leads into.
    has_steps = np.diff(starts) > 0
    predicted = np.tile(dynamics.start, (len(has_steps), 1))
    latest = filtered.probabilities[starts[1:][has_steps] - 1]
    predicted[has_steps] = latest @ dynamics.stack[inputs[0] if len(inputs) else 0]
    if not len(inputs):
        predicted = propagate_distributions(predicted, dynamics.stack[0], horizon - 1)
    for input_id in inputs[1:]:
        predicted = predicted @ dynamics.stack[input_id]
    return Beliefs(predicted, filtered.log_likelihoods)


def allocate_beliefs(inference_input: InferenceInput, *shape: int) -> Beliefs:
    validation.check_size("the probabilities of all steps", *shape)
    return Beliefs(np.zeros(shape), np.empty(inference_input.steps.sequence_count))
