"""A CRF's local scores for prediction, as a cascade: a step is decided as early as it is clear.

Stage 0 has the templates that read one symbol, at the step or next to it. Their weights are summed
once per symbol. Each later stage adds more templates, for the steps that are still undecided.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.crf.early_exit import LOWEST_SCORE, WINDOW_STEPS, Window, decide_steps
from postagger.crf.local_scores import (
    CrfInput,
    LocalModel,
    Pruning,
    Symbols,
    add_arrays,
    add_candidates,
    add_prior_terms,
    add_sparse_components,
    add_weight_rows,
    extract_features,
    is_fixed,
    score_labels,
)
from postagger.hmm.sparse import Lattice
from postagger.runtime import blocks
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.runtime.jit import allocating_kernel, internal_kernel, unsigned

BOUNDARY_SYMBOL = 0  # precedes and follows each sequence
NEIGHBORHOOD_SIZE = 3  # `LocalModel.stage_starts` has a range of templates for each of -1, 0 and 1
EARLY_STAGE, LAST_STAGE = NEIGHBORHOOD_SIZE, NEIGHBORHOOD_SIZE + 1  # its other two ranges

_SUMS_PER_LINE = 32  # of int16 in a cache line


class Exits(NamedTuple):
    """The lead in local score that decides a step before each of the later stages."""

    first: float = np.inf
    second: float = np.inf


@allocating_kernel
def fill_symbol_sums(
    model: LocalModel, symbols: Symbols, attributes: Ints, first: int, last: int, sums: Ints
) -> None:
    """Fill rows `first` to `last` of `sums`, given the same rows of the symbols' `attributes`.

    `sums[symbol, 1 + d]` is what the symbol adds to a step from which it is at offset `d`. With a
    flat structure, `sums[symbol, 1]` also has the biases and prior terms, and rules out the
    components that are no label.
    """
    row_length, bounds, flat = attributes.shape[1], model.stage_starts, attributes.ravel()
    features = np.empty((min(last - first, WINDOW_STEPS), bounds[EARLY_STAGE]), np.int32)
    for start in range(first, last, WINDOW_STEPS):
        end = min(start + WINDOW_STEPS, last)
        for symbol in range(start, end):
            for slot in range(NEIGHBORHOOD_SIZE):
                offset, own = (symbol + 1 - slot) * row_length, features[symbol - start]
                extract_features(model, flat, offset, bounds[slot], bounds[slot + 1], own)
        for symbol in range(start, end):
            sums[symbol] = 0
            for slot in range(NEIGHBORHOOD_SIZE):
                own = features[symbol - start][bounds[slot] : bounds[slot + 1]]
                add_weight_rows(model.weights, own, sums[symbol, slot])
            if model.structure.is_flat:
                scores = sums[symbol, 1]
                add_arrays(scores, model.biases, scores[: len(model.biases)])
                scores[len(model.biases) :] = LOWEST_SCORE
                add_prior_terms(model, symbols, symbol, 1.0, scores)


@allocating_kernel
def fill_local_scores(
    model: LocalModel,
    observed: CrfInput,
    symbol_sums: Ints,
    exits: Exits,
    pruning: Pruning,
    inverse_temperature: float,
    lattice: Lattice,
) -> None:
    """Write each step's candidates to `lattice`, scored with `inverse_temperature` as a factor.

    The constraint of a step that is decided early is replaced by its label.
    """
    step_count = len(observed.offsets)
    size, structure = min(step_count, WINDOW_STEPS), model.structure
    lane_row_count = 0 if structure.is_flat else len(structure.parents) + structure.dense_count + 1
    window = Window(
        np.empty(size + 1, np.int64),
        np.empty((size, structure.dense_count + _SUMS_PER_LINE), np.int16),
        np.empty((size, len(model.templates)), np.int32),
        np.zeros(len(structure.parents), np.int16),
        np.empty((lane_row_count, BLOCK_WIDTH), np.int16),
        np.empty(BLOCK_WIDTH, np.int64),
    )
    neighbors = np.empty((2, step_count + 1), np.int32)
    _list_neighbors(observed, neighbors)
    for first in range(0, step_count, WINDOW_STEPS):
        last = min(first + WINDOW_STEPS, step_count)
        count = _sum_symbols(model, observed, symbol_sums, neighbors, first, last, window)
        for stage in range(EARLY_STAGE, LAST_STAGE + 1):
            margin = exits.first if stage == EARLY_STAGE else exits.second
            if margin < np.inf:
                count = decide_steps(model, observed, margin, window, count)
            _add_stage(model, observed, stage, window, count)
        _append_candidates(model, observed, pruning, first, last, window, lattice)
    for candidate in range(lattice.step_starts[-1]):
        lattice.scores[candidate] *= inverse_temperature


@internal_kernel
def _list_neighbors(observed: CrfInput, neighbors: Ints) -> None:
    """Write the symbol before each step to row 0, and the one after step t to `[1, t + 1]`."""
    for step in range(len(observed.symbol_ids)):
        neighbors[0, step + 1] = neighbors[1, step] = observed.symbol_ids[step]
    for step in observed.sequence_starts:
        neighbors[0, step] = neighbors[1, step] = BOUNDARY_SYMBOL


@internal_kernel
def _sum_symbols(
    model: LocalModel,
    observed: CrfInput,
    symbol_sums: Ints,
    neighbors: Ints,
    first: int,
    last: int,
    window: Window,
) -> int:
    """Run stage 0 on the steps from `first` to `last`. Return how many of them are undecided."""
    count, width = 0, symbol_sums.shape[2]
    for step in range(first, last):
        window.undecided[unsigned(count)] = step
        count += not is_fixed(model, observed.constraints[unsigned(step)])
    for step in window.undecided[:count]:
        previous = symbol_sums[unsigned(neighbors[0, unsigned(step)]), 0]
        own = symbol_sums[unsigned(observed.symbol_ids[unsigned(step)]), 1]
        following = symbol_sums[unsigned(neighbors[1, unsigned(step + 1)]), 2]
        sums = window.sums[unsigned(step - first)]
        for start in range(0, width, BLOCK_WIDTH):
            context = blocks.load(previous, start) + blocks.load(following, start)
            blocks.store(sums, start, blocks.load(own, start) + context)
        sums[unsigned(width)] = 0
    return count


@internal_kernel
def _add_stage(
    model: LocalModel, observed: CrfInput, stage: int, window: Window, count: int
) -> None:
    """Add the templates of `stage` to the sums of the first `count` undecided steps."""
    first, last = model.stage_starts[stage], model.stage_starts[stage + 1]
    for step in window.undecided[:count]:
        features = window.features[unsigned(step % WINDOW_STEPS)]
        offset = observed.offsets[unsigned(step)]
        extract_features(model, observed.attributes, offset, first, last, features)
    for step in window.undecided[:count]:
        row = unsigned(step % WINDOW_STEPS)
        sums = window.sums[row][: model.structure.dense_count]
        add_weight_rows(model.weights, window.features[row][first:last], sums)


@internal_kernel
def _append_candidates(
    model: LocalModel,
    observed: CrfInput,
    pruning: Pruning,
    first: int,
    last: int,
    window: Window,
    lattice: Lattice,
) -> None:
    """Append the candidates of the steps from `first` to `last` to `lattice`."""
    size, is_flat = lattice.step_starts[first], model.structure.is_flat
    for step in range(first, last):
        constraint, start = observed.constraints[unsigned(step)], size
        if is_fixed(model, constraint):
            lattice.states[unsigned(size)], lattice.scores[unsigned(size)] = constraint, 0.0
            size += 1
        else:
            sums, label_count = window.sums[step - first], len(model.biases)
            if not is_flat:
                score_labels(model, sums, constraint, window.node_scores)
            scores = sums[:label_count] if is_flat else window.node_scores[-label_count:]
            size = add_candidates(
                model, observed, step, 0.0 if is_flat else 1.0, pruning, scores, lattice, size
            )
            if size - start > 1 and not is_flat:
                features, offset = window.features[step - first], observed.offsets[step]
                summed_count = model.stage_starts[EARLY_STAGE]
                extract_features(model, observed.attributes, offset, 0, summed_count, features)
                add_sparse_components(model, features, lattice, start, size)
        lattice.step_starts[unsigned(step + 1)] = size
