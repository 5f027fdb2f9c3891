"""The test by which the cascade decides a step: its best label has a given lead over all others."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.crf.local_scores import (
    ANY_LABEL,
    CrfInput,
    LocalModel,
    compute_prior_term,
    is_fixed,
    score_label,
)
from postagger.runtime import blocks
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.runtime.jit import inline_kernel, internal_kernel, unsigned

WINDOW_STEPS = 128  # so that a window's sums stay in the processor's first-level cache
LOWEST_SCORE = -(1 << 14)


class Window(NamedTuple):
    """A workspace for consecutive steps, in which step t has the row `t % WINDOW_STEPS`.

    With a flat structure, `sums` includes biases and prior terms, and so has the label scores.
    """

    undecided: Ints  # int64: the steps that are still being scored
    sums: Ints  # int16: by dense component, followed by a zero
    features: Ints  # int32: by template
    node_scores: Ints  # int16 (node count,): for `score_labels`
    lanes: Ints  # int16: `node_scores` and then `sums`, with a column for each of `lane_steps`
    lane_steps: Ints  # int64 (BLOCK_WIDTH,)


@inline_kernel
def decide_steps(
    model: LocalModel, observed: CrfInput, margin: float, window: Window, count: int
) -> int:
    """Fix each of `count` undecided steps whose best label leads by more than `margin`.

    Return the number that remain, which are moved to the start of `window.undecided`.
    """
    lead, steps = int(margin / model.scale), window.undecided[:count]
    if model.structure.is_flat:
        _decide_flat(model, observed, lead, window, steps)
    else:
        _decide_in_tree(model, observed, lead, window, steps)
        _decide_in_groups(model, observed, lead, window, steps)
    remaining_count = 0
    for step in steps:
        window.undecided[unsigned(remaining_count)] = step
        remaining_count += not is_fixed(model, observed.constraints[unsigned(step)])
    return remaining_count


@internal_kernel
def _decide_flat(
    model: LocalModel, observed: CrfInput, lead: int, window: Window, steps: Ints
) -> None:
    for step in steps:
        if observed.constraints[unsigned(step)] == ANY_LABEL:
            scores = blocks.load(window.sums[unsigned(step % WINDOW_STEPS)], 0)
            label = blocks.find_only_lane(scores, blocks.max_lanes(scores) - lead)
            observed.constraints[unsigned(step)] = label if is_fixed(model, label) else ANY_LABEL


@internal_kernel
def _decide_in_groups(
    model: LocalModel, observed: CrfInput, lead: int, window: Window, steps: Ints
) -> None:
    """Decide among the labels of a step's group that its prior lists."""
    symbols, priors = observed.symbols, observed.symbols.priors
    for step in steps:
        group = observed.constraints[unsigned(step)] - len(model.biases)
        if group < 0:
            continue
        symbol, sums = observed.symbol_ids[unsigned(step)], window.sums[step % WINDOW_STEPS]
        best, best_score, second_score = 0, -np.inf, -np.inf
        for entry in range(priors.step_starts[symbol], priors.step_starts[symbol + 1]):
            label = priors.states[unsigned(entry)]
            if model.label_groups[unsigned(label)] == group:
                term = compute_prior_term(model, symbols, symbol, entry) / model.scale
                score = score_label(model, sums, label) + term
                best = label if score > best_score else best
                best_score, second_score = (
                    max(best_score, score),
                    max(second_score, min(best_score, score)),
                )
        if best_score > second_score + lead:
            observed.constraints[unsigned(step)] = best


@internal_kernel
def _decide_in_tree(
    model: LocalModel, observed: CrfInput, lead: int, window: Window, steps: Ints
) -> None:
    """Score BLOCK_WIDTH steps at a time, so that each node of the tree is one vector addition."""
    lane_count, component_lanes = 0, window.lanes[len(window.node_scores) :]
    for index, step in enumerate(steps):
        if observed.constraints[unsigned(step)] == ANY_LABEL:
            window.lane_steps[lane_count] = step
            _set_column(component_lanes, lane_count, window.sums[step % WINDOW_STEPS])
            lane_count += 1
        if lane_count == BLOCK_WIDTH or (lane_count and index == len(steps) - 1):
            _score_lanes(model, observed, window.lane_steps[:lane_count], window.lanes)
            _decide_lanes(model, observed, lead, window.lane_steps[:lane_count], window.lanes)
            lane_count = 0


@inline_kernel(interpreted=lambda matrix, i, values: np.copyto(matrix[:, i], values[: len(matrix)]))
def _set_column(matrix: Ints, column: int, values: Ints) -> None:
    for row in range(len(matrix)):
        matrix[row, unsigned(column)] = values[row]


@internal_kernel
def _score_lanes(model: LocalModel, observed: CrfInput, steps: Ints, lanes: Ints) -> None:
    """Fill the nodes' rows of `lanes` from the components' rows, and add the prior terms."""
    structure, priors = model.structure, observed.symbols.priors
    node_count = len(structure.parents)
    blocks.store(lanes[0], 0, blocks.broadcast(0))
    for node in range(1, node_count):
        parent = lanes[unsigned(structure.parents[unsigned(node)])]
        component = lanes[unsigned(node_count + structure.node_components[unsigned(node)])]
        blocks.store(lanes[unsigned(node)], 0, blocks.load(parent, 0) + blocks.load(component, 0))
    label_lanes = lanes[node_count - len(model.biases) :]
    for lane, step in enumerate(steps):
        symbol = observed.symbol_ids[step]
        for entry in range(priors.step_starts[symbol], priors.step_starts[symbol + 1]):
            term = compute_prior_term(model, observed.symbols, symbol, entry) / model.scale
            label_lanes[unsigned(priors.states[unsigned(entry)]), lane] += np.int16(term)


@internal_kernel
def _decide_lanes(
    model: LocalModel, observed: CrfInput, lead: int, steps: Ints, lanes: Ints
) -> None:
    """Find the best two labels in each column of `lanes`, whose first row is then overwritten."""
    label_lanes = lanes[len(model.structure.parents) - len(model.biases) :]
    best = second = blocks.broadcast(LOWEST_SCORE)
    labels = blocks.broadcast(ANY_LABEL)
    for label in range(len(model.biases)):
        scores = blocks.load(label_lanes[label], 0) + np.int16(model.biases[label])
        labels = blocks.select_greater(scores, best, blocks.broadcast(label), labels)
        second = blocks.maximum(second, blocks.minimum(best, scores))
        best = blocks.maximum(best, scores)
    unclear = blocks.broadcast(ANY_LABEL)
    blocks.store(lanes[0], 0, blocks.select_greater(best, second + np.int16(lead), labels, unclear))
    for lane, step in enumerate(steps):
        observed.constraints[step] = lanes[0, lane]
