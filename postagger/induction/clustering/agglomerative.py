"""Word clustering: start with extra classes, then alternate merging with the exchange algorithm."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.corpus.corpus import Corpus
from postagger.hmm.distributions import normalize_rows
from postagger.induction.clustering.exchange import (
    CLASS_WEIGHT,
    ClusterCounts,
    exchange_words,
    x_log_x,
)
from postagger.induction.clustering.word_statistics import (
    FEATURE_WEIGHTS,
    WordStatistics,
    compute_word_statistics,
)
from postagger.runtime.jit import inline_kernel, kernel

EXTRA_CLASS_COUNT = 52  # initially, in addition to those requested
MERGED_FRACTION = 0.2  # of the classes, per round
INITIAL_PASS_COUNT, FINAL_PASS_COUNT = 3, 5  # over all words, before the merging and after it


class Clustering(NamedTuple):
    """Class IDs descend by token count."""

    classes: Ints  # (word_count,)
    features: Ints  # (word_count, len(FEATURE_WEIGHTS))
    feature_counts: Floats  # (feature_count, class_count)
    class_sizes: Floats  # (class_count,): the number of word types

    def predict_from_features(self, mask: Bools) -> Floats:
        """Return leave-one-out P(class | features), of shape (mask.sum(), class_count)."""
        priors = normalize_rows(self.class_sizes)
        own_classes = np.eye(len(priors))[self.classes[mask]]
        scores = np.tile(priors, (len(own_classes), 1))
        for features, weight in zip(self.features[mask].T, FEATURE_WEIGHTS, strict=True):
            scores *= (
                normalize_rows(self.feature_counts[features] - own_classes + priors) / priors
            ) ** weight
        return normalize_rows(scores)


def cluster_words(corpus: Corpus, class_count: int, generator: np.random.Generator) -> Clustering:
    """Return `class_count` non-empty classes. `corpus` needs at least as many distinct words."""
    statistics, word_ids = compute_word_statistics(corpus, class_count)
    word_count = len(statistics.features)

    def run_exchange_passes(active_count: int, pass_count: int) -> None:
        for _ in range(pass_count):  # in roughly descending order of frequency
            order = np.argsort(np.arange(active_count) * generator.uniform(0.5, 1.5, active_count))
            exchange_words(statistics, counts, classes, order)

    # Each of the most frequent words starts a class, and the others are added in growing batches.
    current_count = min(word_count, class_count + EXTRA_CLASS_COUNT)
    classes = np.append(
        np.where(np.arange(word_count) < current_count, np.arange(word_count), current_count + 1),
        current_count,
    )
    counts, assigned_count = (
        ClusterCounts.from_classes(statistics, classes, current_count),
        2 * current_count,
    )
    while assigned_count < word_count:
        run_exchange_passes(assigned_count, 2)
        assigned_count *= 3
    run_exchange_passes(word_count, INITIAL_PASS_COUNT)

    while current_count > class_count:
        merge_count = min(
            current_count - class_count, max(1, round(MERGED_FRACTION * current_count))
        )
        classes = _merge_best_pairs(compute_merge_gains(statistics, counts, classes), merge_count)[
            classes
        ]
        current_count -= merge_count
        counts = ClusterCounts.from_classes(statistics, classes, current_count)
        run_exchange_passes(word_count, 1)
    run_exchange_passes(word_count, FINAL_PASS_COUNT)
    order = np.argsort(-counts.tokens[:current_count], kind="stable")
    ranked_classes = np.argsort(order)[classes[word_ids]]
    return Clustering(
        ranked_classes,
        statistics.features[word_ids],
        counts.features[:, order],
        counts.types[order],
    )


def _merge_best_pairs(gains: Floats, merge_count: int) -> Ints:
    """Return the new IDs of the classes and the boundary after merging the best disjoint pairs."""
    targets, merged = np.arange(len(gains) + 1), set[int]()
    pairs = np.column_stack(np.triu_indices(len(gains), 1))
    for a, b in pairs[np.argsort(-gains[tuple(pairs.T)], kind="stable")].tolist():
        if len(merged) < 2 * merge_count and merged.isdisjoint((a, b)):
            merged |= {a, b}
            targets[b] = a
    return np.unique(targets, return_inverse=True)[1]


def compute_merge_gains(statistics: WordStatistics, counts: ClusterCounts, classes: Ints) -> Floats:
    """Return, at [a, b] with a < b, the change in the objective from merging those classes.

    By context alone, a comma resembles a preposition. So here each token also adds the log
    probability, given its class, of being punctuation or not.
    """
    class_count, punctuation = (
        len(counts.tokens) - 2,
        np.bincount(classes, statistics.punctuation_counts, len(counts.tokens)),
    )
    terms: list[tuple[Floats, Floats | float]] = [
        (np.vstack((counts.bigrams, counts.bigrams.T)), 1.0),
        (counts.features, np.repeat(FEATURE_WEIGHTS, statistics.feature_sizes)),
        (counts.types[None], CLASS_WEIGHT - FEATURE_WEIGHTS.sum()),
        (np.vstack((punctuation, counts.tokens - punctuation)), 1.0),
        (counts.tokens[None], -3.0),
    ]
    rows = np.ascontiguousarray(np.vstack([table[:, :class_count] for table, _ in terms]))
    weights = np.concatenate([np.broadcast_to(weight, len(table)) for table, weight in terms])
    return _compute_column_merge_gains(rows, weights, counts.bigrams)


@kernel(cost=lambda rows, *_: np.square(np.count_nonzero(rows, axis=1)).sum() + 5 * len(rows))
def _compute_column_merge_gains(rows: Floats, weights: Floats, bigrams: Floats) -> Floats:
    """Return, at [a, b], the change in the weighted sum of x log x from adding column b to a."""
    class_count = rows.shape[1]
    gains = np.zeros((class_count, class_count))
    for row in range(len(rows)):
        columns = np.flatnonzero(rows[row])
        for index, i in enumerate(columns):
            for j in columns[index + 1 :]:
                gains[i, j] += weights[row] * _compute_cell_merge_gain(rows[row, i], rows[row, j])
    # The four bigrams within a and b become one cell, but were merged above by row and by column.
    for a in range(class_count):
        for b in range(a + 1, class_count):
            aa, ab, ba, bb = bigrams[a, a], bigrams[a, b], bigrams[b, a], bigrams[b, b]
            gains[a, b] += (
                _compute_cell_merge_gain(aa + ab, ba + bb)
                - _compute_cell_merge_gain(aa, ba)
                - _compute_cell_merge_gain(ab, bb)
            )
    return gains


@inline_kernel
def _compute_cell_merge_gain(x: float, y: float) -> float:
    return x_log_x(x + y) - x_log_x(x) - x_log_x(y)
