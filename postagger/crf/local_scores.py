"""The local scores of a linear-chain CRF, and the candidate labels that they select at each step.

score(label) = bias(label) + prior term(label) + sum over features and components of their weight
"""

from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.crf.feature_hashing import hash_feature, sum_weights
from postagger.crf.label_structure import LabelStructure
from postagger.hmm.sparse import Lattice
from postagger.hmm.sparse.lattice import insert_candidate
from postagger.runtime import blocks
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.runtime.jit import inline_kernel, prefetch, unsigned

# A step's constraint is one of these, a label, or the label count plus a value of `label_groups`.
ANY_LABEL = -1
PRIOR_LABELS = -2  # only the labels that the prior lists

_MIN_RIVALS = 2


class Symbols(NamedTuple):
    """The distinct observations, such as words."""

    priors: Lattice  # a step per symbol: some labels, with log probabilities from another model
    prior_classes: Ints  # int32 (symbol count,): the row of `prior_weights` that applies


class CrfInput(NamedTuple):
    """What the CRF observes of some sequences."""

    sequence_starts: Ints  # int64 (sequence count + 1,): row offsets into the arrays by step
    attributes: Ints  # int32, flat: the values that feature templates combine
    offsets: Ints  # int64 (step count,): the index in `attributes` that templates are relative to
    constraints: Ints  # int32 (step count,)
    symbol_ids: Ints  # int32 (step count,)
    symbols: Symbols


class LocalModel(NamedTuple):
    """The parameters of local scores: int8 `weights` for prediction, float32 in training."""

    templates: Ints  # int64 (template count, 4): the offsets of three attributes, and a hash id
    stage_starts: Ints  # int64: row offsets into `templates`, by the stage of `cascade`
    weights: Ints | Floats  # a power of two, plus `structure.dense_count`
    scale: float  # converts a sum of `weights` or `biases` to a log score
    biases: Ints | Floats  # (label count,)
    prior_weights: Floats  # (class count, 2): the prior term's intercept and slope in log P
    structure: LabelStructure
    label_groups: Ints  # int32 (label count,): the first label of each label's group
    group_successors: Ints  # int32 (label count,): the next label of its group, or -1


def link_groups(label_groups: Ints) -> Ints:
    """Return the `group_successors` of `label_groups`."""
    order = np.argsort(label_groups, kind="stable")
    successors = np.full(len(order), -1, np.int32)
    has_successor = np.diff(label_groups[order]) == 0
    successors[order[:-1][has_successor]] = order[1:][has_successor]
    return successors


class Pruning(NamedTuple):
    max_candidates: int
    margin: float  # a label whose local score is this far below the best is not a candidate
    tail_margin: float = np.inf  # a narrower margin for all but the best and _MIN_RIVALS more


@inline_kernel
def is_fixed(model: LocalModel, constraint: int) -> bool:
    return 0 <= constraint < len(model.biases)


@inline_kernel
def get_weight_count(model: LocalModel) -> int:
    """Return the power of two that features are reduced modulo."""
    return len(model.weights) - model.structure.dense_count


@inline_kernel
def extract_features(
    model: LocalModel, attributes: Ints, offset: int, first: int, last: int, features: Ints
) -> None:
    """Write the indices into `model.weights` of templates `first` to `last`, and prefetch them."""
    mask, line_length = get_weight_count(model) - 1, 64 // model.weights.itemsize
    for row in range(unsigned(first), unsigned(last)):
        features[row] = index = mask & hash_feature(
            model.templates[row, 3],
            attributes[unsigned(offset + model.templates[row, 0])],
            attributes[unsigned(offset + model.templates[row, 1])],
            attributes[unsigned(offset + model.templates[row, 2])],
        )
        prefetch(model.weights, index)
        prefetch(model.weights, index + line_length - 1)


@inline_kernel
def score_label(model: LocalModel, sums: Ints | Floats, label: int) -> float:
    """Return the bias of `label` plus its dense components. `score_labels` describes `sums`."""
    structure, index = model.structure, unsigned(label)
    score = np.int64(0) + model.biases[index]
    for entry in range(structure.starts[index], structure.starts[index + unsigned(1)]):
        score += sums[unsigned(min(structure.components[unsigned(entry)], structure.dense_count))]
    return score


@inline_kernel
def score_labels(
    model: LocalModel, sums: Ints | Floats, constraint: int, scores: Ints | Floats
) -> None:
    """Write each label's bias plus its dense components to the end of `scores`, which is by node.

    `sums` has the score of each dense component, and then a zero. If `constraint` is a group, only
    its labels are written.
    """
    structure = model.structure
    label_scores = scores[-len(model.biases) :]
    if constraint >= 0:
        label = constraint - len(label_scores)
        while label >= 0:
            label_scores[label] = score_label(model, sums, label)
            label = model.group_successors[label]
    elif structure.is_flat:
        add_arrays(sums, model.biases, label_scores)
    else:
        for node in range(1, len(scores)):
            parent, component = structure.parents[node], structure.node_components[node]
            scores[unsigned(node)] = scores[unsigned(parent)] + sums[unsigned(component)]
        add_arrays(label_scores, model.biases, label_scores)


@inline_kernel(interpreted=lambda a, b, out: np.add(a[: len(out)], b, out, casting="unsafe"))
def add_arrays(first: Ints | Floats, second: Ints | Floats, result: Ints | Floats) -> None:
    for index in range(len(result)):
        result[index] = first[index] + second[index]


@inline_kernel
def add_weight_rows(weights: Ints | Floats, features: Ints, sums: Ints | Floats) -> None:
    """Add `weights[feature + c]` to `sums[c]` for each of `features`."""
    for start in range(0, len(sums), BLOCK_WIDTH):
        total = blocks.load(sums, start)
        for index in range(len(features)):
            total = total + blocks.load(weights, start + features[index])
        blocks.store(sums, start, total)


@inline_kernel
def compute_prior_term(model: LocalModel, symbols: Symbols, symbol: int, entry: int) -> float:
    weights = model.prior_weights[unsigned(symbols.prior_classes[unsigned(symbol)])]
    return np.float64(weights[0]) + np.float64(weights[1]) * symbols.priors.scores[unsigned(entry)]


@inline_kernel
def add_prior_terms(
    model: LocalModel, symbols: Symbols, symbol: int, factor: float, label_scores: Ints | Floats
) -> None:
    """Add `factor` times the prior term of each label that `symbol` lists to `label_scores`."""
    priors = symbols.priors
    for entry in range(priors.step_starts[symbol], priors.step_starts[symbol + 1]):
        term = factor * compute_prior_term(model, symbols, symbol, entry) / model.scale
        label = unsigned(priors.states[unsigned(entry)])
        label_scores[label] = np.float64(label_scores[label]) + term


@inline_kernel
def add_candidates(
    model: LocalModel,
    observed: CrfInput,
    step: int,
    prior_factor: float,
    pruning: Pruning,
    label_scores: Ints | Floats,
    lattice: Lattice,
    size: int,
) -> int:
    """Append the candidates of `step` to a lattice that has `size`, and return its new size.

    The prior terms count `prior_factor` times. `label_scores` may be changed.
    """
    symbols, symbol = observed.symbols, observed.symbol_ids[step]
    priors, constraint = symbols.priors, observed.constraints[step]
    if constraint == PRIOR_LABELS:
        for entry in range(priors.step_starts[symbol], priors.step_starts[symbol + 1]):
            lattice.states[size] = label = priors.states[entry]
            term = prior_factor * compute_prior_term(model, symbols, symbol, entry)
            lattice.scores[size] = model.scale * np.float64(label_scores[label]) + term
            size += 1
        return size
    if prior_factor:
        add_prior_terms(model, symbols, symbol, prior_factor, label_scores)
    first = size
    if constraint == ANY_LABEL:
        size = _add_best_labels(label_scores, model.scale, pruning, lattice, first)
    else:
        member = constraint - len(label_scores)
        while member >= 0:
            score = model.scale * np.float64(label_scores[member])
            size = insert_candidate(
                lattice, first, size, first + pruning.max_candidates, member, score
            )
            member = model.group_successors[member]
    while size - first > 1:
        margin = (
            pruning.margin
            if size - first <= _MIN_RIVALS + 1
            else min(pruning.margin, pruning.tail_margin)
        )
        if lattice.scores[size - 1] >= lattice.scores[first] - margin:
            break
        size -= 1
    return size


@inline_kernel
def _add_best_labels(
    label_scores: Ints | Floats, scale: float, pruning: Pruning, lattice: Lattice, first: int
) -> int:
    lowest = np.float64(_find_max(label_scores)) - pruning.margin / scale
    threshold = label_scores.dtype.type(max(lowest, -32768.0))
    size, limit, label = first, first + pruning.max_candidates, 0
    # Labels are in order of frequency, so this seldom reads far.
    for _ in range(_count_at_least(label_scores, threshold)):
        while label_scores[unsigned(label)] < threshold:
            label += 1
        score = scale * np.float64(label_scores[unsigned(label)])
        size, label = insert_candidate(lattice, first, size, limit, label, score), label + 1
    return size


@inline_kernel(interpreted=lambda values: values.max())
def _find_max(values: Ints | Floats) -> float:
    maximum = values[0]
    for index in range(len(values)):
        maximum = max(maximum, values[index])
    return maximum


@inline_kernel(interpreted=lambda values, threshold: np.count_nonzero(values >= threshold))
def _count_at_least(values: Ints | Floats, threshold: Any) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] >= threshold
    return count


@inline_kernel
def add_sparse_components(
    model: LocalModel, features: Ints, lattice: Lattice, first: int, last: int
) -> None:
    """Add the components that are not dense to the scores of the candidates `first` to `last`."""
    structure, weights = model.structure, model.weights[: get_weight_count(model)]
    for candidate in range(first, last):
        label = lattice.states[candidate]
        for entry in range(structure.starts[label], structure.starts[label + 1]):
            component = structure.components[entry]
            if component >= structure.dense_count:
                lattice.scores[candidate] += model.scale * sum_weights(weights, features, component)
