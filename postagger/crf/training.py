"""The training loop of a linear-chain CRF, from initial parameters to quantized ones."""

from functools import partial
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.crf.adagrad import AdaGradState, Progress, iterate_batches, quantize_weights
from postagger.crf.linear_chain import CrfConfig, CrfState, train_sequences
from postagger.crf.local_scores import CrfInput, LocalModel, Symbols
from postagger.hmm.sparse import Lattice, Transitions


class LinearChain(NamedTuple):
    local: LocalModel
    transitions: Floats  # float32 `[previous, next]` over the first components, the boundary last


def train_linear_chain(
    initial: LinearChain, observed: CrfInput, labels: Ints, config: CrfConfig, progress: Progress
) -> LinearChain:
    """Fit a CRF to the `labels` of `observed`. `initial` and the result are ready to predict."""
    totals: list[Floats] = []
    for run in range(config.run_count):
        parts = _train_once(
            initial, observed, labels, config, run, partial(_report_run, progress, config, run)
        )
        totals = list(map(np.add, totals, parts, strict=True)) if totals else parts
    weights, biases, prior_weights, transitions = (total / config.run_count for total in totals)
    values, scale = quantize_weights(weights, config.optimizer)
    trained = initial.local._replace(
        weights=values,
        scale=scale,
        biases=np.rint(biases / scale).astype(np.int32),
        prior_weights=prior_weights.reshape(-1, 2).astype(np.float64) * (1 - config.prior_dropout),
    )
    return LinearChain(trained, transitions.reshape(initial.transitions.shape))


def _report_run(progress: Progress, config: CrfConfig, run: int, fraction: float) -> None:
    progress((run + fraction) / config.run_count)


def _train_once(
    initial: LinearChain,
    observed: CrfInput,
    labels: Ints,
    config: CrfConfig,
    run: int,
    progress: Progress,
) -> list[Floats]:
    """Return the weights, biases, prior weights and transitions of one run, each flattened."""
    model, state = create_state(initial, config)
    sequence_count = len(observed.sequence_starts) - 1
    for seed, batch, decayed in iterate_batches(sequence_count, config.optimizer, progress, run):
        train_sequences(
            model, state, observed, labels, batch, config._replace(optimizer=decayed), seed
        )
    return [part.weights for part in state[:4]]


def create_state(initial: LinearChain, config: CrfConfig) -> tuple[LocalModel, CrfState]:
    """Return `initial` in float32 and scaled for dropout, and the state that updates it."""
    local, optimizer, structure = initial.local, config.optimizer, initial.local.structure
    weights, biases, prior_weights, transitions = (
        AdaGradState.from_weights(parameters.ravel(), optimizer)
        for parameters in (
            local.weights * np.float32(local.scale / (1 - optimizer.dropout)),
            local.biases * local.scale,
            local.prior_weights / (1 - config.prior_dropout),
            initial.transitions,
        )
    )
    boundary = len(initial.transitions) - 1
    is_used = structure.components < boundary
    starts = compute_row_offsets(is_used)[structure.starts]
    state = CrfState(
        weights,
        biases,
        prior_weights,
        transitions,
        np.append(starts, starts[-1] + 1),
        np.append(structure.components[is_used], boundary).astype(np.int64),
        Transitions.dense(np.zeros((len(starts), len(starts))), np.float32),
    )
    model = local._replace(
        weights=weights.weights,
        scale=1.0,
        biases=biases.weights,
        prior_weights=prior_weights.weights.reshape(-1, 2),
    )
    return model, state


def concatenate_inputs(parts: list[CrfInput]) -> CrfInput:
    """Return the sequences of all `parts` as one input."""
    priors = [part.symbols.priors for part in parts]
    classes = [part.symbols.prior_classes for part in parts]
    attribute_shifts = compute_row_offsets([len(part.attributes) for part in parts]).tolist()
    symbol_shifts = compute_row_offsets(list(map(len, classes))).tolist()
    return CrfInput(
        _concatenate_offsets([part.sequence_starts for part in parts]),
        np.concatenate([part.attributes for part in parts]),
        np.concatenate([part.offsets + attribute_shifts[i] for i, part in enumerate(parts)]),
        np.concatenate([part.constraints for part in parts]),
        np.concatenate([part.symbol_ids + symbol_shifts[i] for i, part in enumerate(parts)]),
        Symbols(
            Lattice(
                priors[0].sequence_starts,
                _concatenate_offsets([lattice.step_starts for lattice in priors]),
                np.concatenate([lattice.states for lattice in priors]),
                np.concatenate([lattice.scores for lattice in priors]),
            ),
            np.concatenate(classes),
        ),
    )


def _concatenate_offsets(parts: list[Ints]) -> Ints:
    return compute_row_offsets(np.concatenate(list(map(np.diff, parts))))
