"""Training of a linear-chain CRF over the candidates that its own local scores select.

The objective is the CRF's conditional log likelihood plus that of a softmax over the dense local
scores alone. The second term teaches those scores to keep the correct label among the candidates.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.crf.adagrad import (
    AdaGradState,
    OptimizerConfig,
    apply_gradient,
    compute_softmax,
    draw_dropout,
    drop_features,
)
from postagger.crf.local_scores import (
    CrfInput,
    LocalModel,
    Pruning,
    add_candidates,
    add_sparse_components,
    add_weight_rows,
    extract_features,
    get_weight_count,
    is_fixed,
    score_labels,
)
from postagger.hmm.sparse import Lattice, Transitions
from postagger.hmm.sparse.forward_backward import accumulate_posteriors
from postagger.hmm.sparse.lattice import allocate_lattice
from postagger.hmm.sparse.viterbi import (
    NO_NODE,
    Arcs,
    Trellis,
    allocate_trellis,
    fill_trellis,
    list_arcs,
)
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel, unsigned


class CrfState(NamedTuple):
    """The parameters being trained. The first three are views of a `LocalModel`'s arrays."""

    weights: AdaGradState
    biases: AdaGradState
    prior_weights: AdaGradState  # flattened
    transitions: AdaGradState  # flattened `[previous, next]` over components, the boundary last
    transition_starts: Ints  # (label count + 2,): row offsets by label, the boundary last
    transition_components: Ints  # the rows and columns of `transitions` that each label uses
    label_transitions: Transitions  # a workspace: only the current sequence's entries are valid


class CrfConfig(NamedTuple):
    optimizer: OptimizerConfig
    pruning: Pruning  # `max_candidates` is at least the width of a PRIOR_LABELS step
    run_count: int = 1  # of independent runs, whose parameters are averaged
    local_loss_weight: float = 0.2
    prior_dropout: float = 0.25
    cost: float = 1.5  # added to the score of each incorrect label: the softmax-margin loss
    group_cost: float = 2.5  # also added if its `label_groups` entry is incorrect


class _Sequence(NamedTuple):
    """The forward pass over one sequence."""

    first_step: int  # its index in the `CrfInput`
    lattice: Lattice
    features: Ints  # (step count, template count): those that dropout kept come first
    feature_counts: Ints  # (step count,)
    prior_factors: Floats  # (step count,): 0 where dropout removed the prior
    is_gold: Bools  # by candidate
    local_posteriors: Floats  # by candidate: the softmax of the dense local scores
    posteriors: Floats  # by candidate: the CRF's marginals


class _Workspace(NamedTuple):
    """The two arrays that `score_labels` takes."""

    component_scores: Floats
    node_scores: Floats


class _SparseGradient(NamedTuple):
    """A workspace whose `values` are all zero between uses."""

    values: Floats
    is_touched: Bools
    indices: Ints  # those that are touched


@kernel
def train_sequences(
    model: LocalModel,
    state: CrfState,
    observed: CrfInput,
    labels: Ints,
    sequences: Ints,
    config: CrfConfig,
    seed: int,
) -> float:
    """Take one gradient step per index in `sequences`, and return the CRF's log likelihood of them.

    `labels` has the correct label of each step of `observed`.
    """
    structure, transitions = model.structure, state.label_transitions
    workspace = _Workspace(
        np.zeros(structure.dense_count + 1, np.float32),
        np.zeros(len(structure.parents), np.float32),
    )
    size = max(len(state.transitions.weights), structure.components.max() + 1)
    gradient = _SparseGradient(
        np.zeros(size), np.zeros(size, np.bool_), np.empty(size + 1, np.int64)
    )
    log_likelihood = 0.0
    for index in sequences:
        bounds = observed.sequence_starts[index : index + 2]
        lattice, length = (
            allocate_lattice(bounds, config.pruning.max_candidates + 1),
            bounds[1] - bounds[0],
        )
        sequence = _Sequence(
            bounds[0],
            lattice,
            np.empty((length, len(model.templates)), np.int32),
            np.zeros(length, np.int64),
            np.zeros(length),
            np.zeros(len(lattice.states), np.bool_),
            np.empty(len(lattice.states)),
            np.zeros(len(lattice.states)),
        )
        seed = _score_sequence(model, observed, labels, sequence, config, workspace, seed)
        _refresh_transitions(state, lattice)
        trellis = allocate_trellis(lattice, transitions)
        end = fill_trellis(trellis, lattice, transitions, 0, np.inf)
        arcs = list_arcs(trellis, lattice, transitions, end)
        marginals = accumulate_posteriors(trellis, arcs, sequence.posteriors)

        # Each gradient is a count on the correct path minus the expected count.
        for step in range(length):
            if lattice.step_starts[step + 1] - lattice.step_starts[step] > 1:
                _update_local(model, state, observed, sequence, step, config, gradient)
        gold_score = _update_transitions(
            state, sequence, trellis, arcs, marginals.arcs, config.optimizer, gradient
        )
        log_likelihood += gold_score - marginals.log_total
    return log_likelihood


@internal_kernel
def _score_sequence(
    model: LocalModel,
    observed: CrfInput,
    labels: Ints,
    sequence: _Sequence,
    config: CrfConfig,
    workspace: _Workspace,
    seed: int,
) -> int:
    """Select and score the candidates, the correct one among them. Return the next `seed`."""
    lattice, size = sequence.lattice, 0
    label_scores = workspace.node_scores[-len(model.biases) :]
    for step in range(len(sequence.features)):
        if not is_fixed(model, observed.constraints[sequence.first_step + step]):
            offset, features = observed.offsets[sequence.first_step + step], sequence.features[step]
            extract_features(model, observed.attributes, offset, 0, len(features), features)
    for step in range(len(sequence.features)):
        first, source, features = size, sequence.first_step + step, sequence.features[step]
        if not is_fixed(model, observed.constraints[source]):
            sequence.feature_counts[step], seed = drop_features(
                features, config.optimizer.dropout, seed, features
            )
            is_kept, seed = draw_dropout(config.prior_dropout, seed)
            sequence.prior_factors[step] = factor = 1.0 if is_kept else 0.0
            kept = features[: sequence.feature_counts[step]]
            sums = workspace.component_scores
            sums[:] = 0
            add_weight_rows(model.weights, kept, sums[:-1])
            score_labels(model, sums, observed.constraints[source], workspace.node_scores)
            size = add_candidates(
                model, observed, source, factor, config.pruning, label_scores, lattice, size
            )
        gold = first
        while gold < size and lattice.states[gold] != labels[source]:
            gold += 1
        if gold == size:
            lattice.states[gold] = labels[source]
            lattice.scores[gold] = label_scores[labels[source]] if size > first else 0.0
            size += 1
        sequence.is_gold[gold], lattice.step_starts[step + 1] = True, size
        lattice.scores[gold] -= config.cost
        for candidate in range(first, size):
            if model.label_groups[lattice.states[candidate]] != model.label_groups[labels[source]]:
                lattice.scores[candidate] += config.group_cost
        compute_softmax(lattice.scores[first:size], sequence.local_posteriors[first:size])
        if size - first > 1:
            kept = features[: sequence.feature_counts[step]]
            add_sparse_components(model, kept, lattice, first, size)
    return seed


@inline_kernel
def _get_transition_components(state: CrfState, label: int) -> tuple[int, int]:
    return state.transition_starts[label], state.transition_starts[label + 1]


@internal_kernel
def _refresh_transitions(state: CrfState, lattice: Lattice) -> None:
    """Compute `state.label_transitions` for each pair of adjacent candidates in `lattice`."""
    general, components = state.label_transitions.general, state.transition_components
    boundary, step_count, size = len(general) - 1, len(lattice.step_starts) - 1, components[-1] + 1
    for step in range(step_count + 1):
        middle = lattice.step_starts[step]
        for source in range(lattice.step_starts[step - 1] if step else -1, middle):
            previous = lattice.states[source] if step else boundary
            first, last = _get_transition_components(state, previous)
            for target in range(
                middle, lattice.step_starts[step + 1] if step < step_count else middle + 1
            ):
                label = lattice.states[target] if step < step_count else boundary
                low, high = _get_transition_components(state, label)
                total = 0.0
                for row in components[first:last]:
                    for column in components[low:high]:
                        total += state.transitions.weights[unsigned(row * size + column)]
                general[previous, label] = total


@internal_kernel
def _update_transitions(
    state: CrfState,
    sequence: _Sequence,
    trellis: Trellis,
    arcs: Arcs,
    xi: Floats,
    config: OptimizerConfig,
    gradient: _SparseGradient,
) -> float:
    """Update the transition weights. Return the score of the correct path."""
    components, gold_score, touched_count = state.transition_components, 0.0, 0
    size = components[-1] + 1
    for node in range(1, len(arcs.starts) - 1):
        low, high = _get_transition_components(state, trellis.states[node])
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            source = arcs.sources[arc]
            is_gold = _is_gold(sequence, trellis, source) and _is_gold(sequence, trellis, node)
            gold_score += arcs.scores[arc] if is_gold else 0.0
            if abs(is_gold - xi[arc]) > config.min_gradient:
                first, last = _get_transition_components(state, trellis.states[source])
                for row in components[first:last]:
                    for column in components[low:high]:
                        index, value = row * size + column, is_gold - xi[arc]
                        touched_count = _accumulate(gradient, touched_count, index, value)
    for index in gradient.indices[:touched_count]:
        value = _pop_gradient(gradient, index)
        apply_gradient(state.transitions, index, value, config.learning_rate)
    return gold_score


@inline_kernel
def _is_gold(sequence: _Sequence, trellis: Trellis, node: int) -> bool:
    return trellis.candidates[node] == NO_NODE or sequence.is_gold[trellis.candidates[node]]


@internal_kernel
def _update_local(
    model: LocalModel,
    state: CrfState,
    observed: CrfInput,
    sequence: _Sequence,
    step: int,
    config: CrfConfig,
    gradient: _SparseGradient,
) -> None:
    """Update the weights, biases and prior weights that score the candidates of `step`."""
    structure, lattice, priors = model.structure, sequence.lattice, observed.symbols.priors
    symbol, rate = observed.symbol_ids[sequence.first_step + step], config.optimizer.learning_rate
    touched_count, intercept_gradient, slope_gradient = 0, 0.0, 0.0
    for candidate in range(lattice.step_starts[step], lattice.step_starts[step + 1]):
        label, target = lattice.states[candidate], sequence.is_gold[candidate]
        sparse_value = target - sequence.posteriors[candidate]
        local_value = config.local_loss_weight * (target - sequence.local_posteriors[candidate])
        dense_value = sparse_value + local_value
        for entry in range(structure.starts[label], structure.starts[label + 1]):
            component = structure.components[entry]
            value = dense_value if component < structure.dense_count else sparse_value
            touched_count = _accumulate(gradient, touched_count, component, value)
        apply_gradient(state.biases, label, dense_value, rate)
        for entry in range(priors.step_starts[symbol], priors.step_starts[symbol + 1]):
            if priors.states[entry] == label:
                intercept_gradient += dense_value
                slope_gradient += dense_value * priors.scores[entry]
    if sequence.prior_factors[step] > 0:
        row = 2 * observed.symbols.prior_classes[symbol]
        apply_gradient(state.prior_weights, row, intercept_gradient, rate)
        apply_gradient(state.prior_weights, row + 1, slope_gradient, rate)
    for component in gradient.indices[:touched_count]:
        value = _pop_gradient(gradient, component)
        if abs(value) > config.optimizer.min_gradient:
            mask = -1 if component < structure.dense_count else get_weight_count(model) - 1
            for feature in sequence.features[step][: sequence.feature_counts[step]]:
                apply_gradient(state.weights, (feature + component) & mask, value, rate)


@inline_kernel
def _accumulate(gradient: _SparseGradient, touched_count: int, index: int, value: float) -> int:
    """Add `value` at `index`, and return the new number of touched indices."""
    gradient.values[index] += value
    gradient.indices[touched_count] = index
    is_new, gradient.is_touched[index] = not gradient.is_touched[index], True
    return touched_count + is_new


@inline_kernel
def _pop_gradient(gradient: _SparseGradient, index: int) -> float:
    value = gradient.values[index]
    gradient.values[index], gradient.is_touched[index] = 0.0, False
    return value
