"""The exchange algorithm: move each word to the class that maximizes the objective.

With n(c, d) the count of class d after class c, a class bigram model has the log likelihood

    sum over c, d of f(n(c, d)) - 2 * sum over c of f(n(c)) + a constant,  where f(x) = x log x.

Each word type adds log P(class) + log P(features | class) once, whatever its frequency. So context
determines the class of a frequent word, and features that of a rare one.
"""

import math
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_indices
from postagger.induction.clustering.word_statistics import (
    FEATURE_WEIGHTS,
    Neighbors,
    WordStatistics,
)
from postagger.runtime.jit import inline_kernel, kernel

CLASS_WEIGHT = 1.2  # of log P(class), which attracts rare words to the open classes
FEATURE_PSEUDO_COUNT = 0.3  # the pseudo-count of each feature in each class


class ClusterCounts(NamedTuple):
    """Counts by class. The last two of the `size` classes are the boundary and unassigned words."""

    bigrams: Floats  # (size, size): [class, next class]
    tokens: Floats  # (size,)
    types: Floats  # (size,)
    features: Floats  # (feature_count, size)

    @staticmethod
    def from_classes(statistics: WordStatistics, classes: Ints, class_count: int) -> ClusterCounts:
        size, right = class_count + 2, statistics.right
        bigrams, features = np.zeros((size, size)), np.zeros((statistics.feature_sizes.sum(), size))
        np.add.at(
            bigrams,
            (classes[compute_row_indices(right.starts)], classes[right.word_ids]),
            right.counts,
        )
        np.add.at(bigrams, (classes, classes), statistics.repeat_counts)
        np.add.at(features, (statistics.features, classes[:-1, None]), 1.0)
        types = np.bincount(classes[:-1], minlength=size).astype(np.float64)
        return ClusterCounts(bigrams, bigrams.sum(axis=1), types, features)


class _CachedScores(NamedTuple):
    """The terms of the objective, cached because a move changes few of them."""

    bigrams: Floats  # f(n(c, d))
    tokens: Floats  # f(n(c))
    types: Floats  # log P(class), minus the logs of its features' denominators
    features: Floats  # the logs of their numerators


class _NeighborCounts(NamedTuple):
    """The counts of one word's neighbors by class, each of shape (size,)."""

    left: Floats
    right: Floats


@inline_kernel
def x_log_x(x: float) -> float:
    return x * math.log(x) if x > 1e-6 else 0.0


@kernel(cost=lambda _, counts, __, order: 12 * len(order) * len(counts.tokens))
def exchange_words(
    statistics: WordStatistics, counts: ClusterCounts, classes: Ints, order: Ints
) -> None:
    """Move the words in `order`, updating `classes` and `counts`. No class becomes empty."""
    size = len(counts.tokens)
    scores = _CachedScores(
        np.empty((size, size)), np.empty(size), np.empty(size), np.empty_like(counts.features)
    )
    for c in range(size):
        _update_class_scores(statistics, counts, scores, c)
        for d in range(size):
            scores.bigrams[c, d] = x_log_x(counts.bigrams[c, d])
        for feature in range(len(counts.features)):
            scores.features[feature, c] = math.log(
                counts.features[feature, c] + FEATURE_PSEUDO_COUNT
            )

    neighbor_counts, gains = _NeighborCounts(np.empty(size), np.empty(size)), np.empty(size - 2)
    for word_id in order:
        if classes[word_id] < len(gains) and counts.types[classes[word_id]] == 1:
            continue
        _count_neighbors(statistics.left, word_id, classes, neighbor_counts.left)
        frequency = _count_neighbors(statistics.right, word_id, classes, neighbor_counts.right)
        frequency += statistics.repeat_counts[word_id]
        _add_word(
            statistics, counts, scores, neighbor_counts, word_id, classes[word_id], frequency, -1.0
        )
        classes[word_id] = _find_best_class(
            statistics, counts, scores, neighbor_counts, word_id, frequency, gains
        )
        _add_word(
            statistics, counts, scores, neighbor_counts, word_id, classes[word_id], frequency, 1.0
        )


@inline_kernel
def _count_neighbors(neighbors: Neighbors, word_id: int, classes: Ints, counts: Floats) -> float:
    """Fill `counts` with the neighbors of `word_id` by class, and return their sum."""
    for c in range(len(counts)):
        counts[c] = 0.0
    total = 0.0
    for index in range(neighbors.starts[word_id], neighbors.starts[word_id + 1]):
        counts[classes[neighbors.word_ids[index]]] += neighbors.counts[index]
        total += neighbors.counts[index]
    return total


@inline_kernel
def _find_best_class(
    statistics: WordStatistics,
    counts: ClusterCounts,
    scores: _CachedScores,
    neighbor_counts: _NeighborCounts,
    word_id: int,
    frequency: float,
    gains: Floats,
) -> int:
    """Return the class in which the unassigned `word_id` adds most to the objective."""
    for c in range(len(gains)):
        gains[c] = scores.types[c] - 2 * (x_log_x(counts.tokens[c] + frequency) - scores.tokens[c])
        within_class_count = (
            neighbor_counts.left[c] + neighbor_counts.right[c] + statistics.repeat_counts[word_id]
        )
        if within_class_count > 0:
            gains[c] += x_log_x(counts.bigrams[c, c] + within_class_count) - scores.bigrams[c, c]
    for d in range(len(counts.tokens)):
        for c in range(len(gains) if neighbor_counts.left[d] > 0 else 0):
            if c != d:
                gains[c] += (
                    x_log_x(counts.bigrams[d, c] + neighbor_counts.left[d]) - scores.bigrams[d, c]
                )
        for c in range(len(gains) if neighbor_counts.right[d] > 0 else 0):
            if c != d:
                gains[c] += (
                    x_log_x(counts.bigrams[c, d] + neighbor_counts.right[d]) - scores.bigrams[c, d]
                )
    for column in range(len(FEATURE_WEIGHTS)):
        for c in range(len(gains)):
            gains[c] += (
                FEATURE_WEIGHTS[column] * scores.features[statistics.features[word_id, column], c]
            )
    best = 0
    for c in range(len(gains)):
        best = c if gains[c] > gains[best] else best
    return best


@inline_kernel
def _add_word(
    statistics: WordStatistics,
    counts: ClusterCounts,
    scores: _CachedScores,
    neighbor_counts: _NeighborCounts,
    word_id: int,
    c: int,
    frequency: float,
    sign: float,
) -> None:
    """Add `word_id` to class `c`, or remove it if `sign` is -1."""
    counts.bigrams[c, c] += sign * statistics.repeat_counts[word_id]
    for d in range(len(counts.tokens)):
        if neighbor_counts.left[d] > 0 or neighbor_counts.right[d] > 0 or d == c:
            counts.bigrams[d, c] += sign * neighbor_counts.left[d]
            counts.bigrams[c, d] += sign * neighbor_counts.right[d]
            scores.bigrams[d, c] = x_log_x(counts.bigrams[d, c])
            scores.bigrams[c, d] = x_log_x(counts.bigrams[c, d])
    for feature in statistics.features[word_id]:
        counts.features[feature, c] += sign
        scores.features[feature, c] = math.log(counts.features[feature, c] + FEATURE_PSEUDO_COUNT)
    counts.tokens[c] += sign * frequency
    counts.types[c] += sign
    _update_class_scores(statistics, counts, scores, c)


@inline_kernel
def _update_class_scores(
    statistics: WordStatistics, counts: ClusterCounts, scores: _CachedScores, c: int
) -> None:
    scores.tokens[c] = x_log_x(counts.tokens[c])
    scores.types[c] = CLASS_WEIGHT * math.log(counts.types[c] + 1)
    for column in range(len(FEATURE_WEIGHTS)):
        denominator = counts.types[c] + FEATURE_PSEUDO_COUNT * statistics.feature_sizes[column]
        scores.types[c] -= FEATURE_WEIGHTS[column] * math.log(denominator)
