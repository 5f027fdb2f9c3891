"""Clustering and the E-step against brute force."""

import math
import random
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from postagger.containers.sparse_counts import SparseCounts
from postagger.hmm.sparse import Transitions
from postagger.induction import e_step
from postagger.induction.clustering.agglomerative import cluster_words, compute_merge_gains
from postagger.induction.clustering.exchange import (
    CLASS_WEIGHT,
    FEATURE_PSEUDO_COUNT,
    ClusterCounts,
    exchange_words,
)
from postagger.induction.clustering.word_statistics import FEATURE_WEIGHTS, compute_word_statistics
from postagger.induction.untagged_corpus import UntaggedReader

WORDS = ["a", "an", "ran", "can", "is", "his", "12", "32", ",", "."]
CLASS_COUNT = 3


def build_corpus(sentences):
    return UntaggedReader().read_corpus(sentences, None)[0]


def create_random_clustering(seed):
    """Return word IDs with boundaries, their statistics, and a random class for each ID."""
    generator = random.Random(seed)
    sentences = [WORDS] + [generator.choices(WORDS, k=generator.randint(1, 6)) for _ in range(12)]
    statistics, word_ids = compute_word_statistics(build_corpus(sentences), CLASS_COUNT)
    tokens = [len(WORDS)]
    for sentence in sentences:
        tokens += [word_ids[WORDS.index(word)] for word in sentence] + [len(WORDS)]
    classes = generator.sample([word % CLASS_COUNT for word in range(len(WORDS))], len(WORDS))
    return tokens, statistics, np.array([*classes, CLASS_COUNT])


def sum_x_log_x(values):
    return sum(count * math.log(count) for count in Counter(values).values())


def compute_bigram_log_likelihood(tokens, classes):
    path = classes[tokens].tolist()
    return sum_x_log_x(pairwise(path)) - 2 * sum_x_log_x(path[1:])


@pytest.mark.parametrize("seed", range(8))
def test_a_word_moves_to_the_class_that_scores_best(seed, execution_mode):
    tokens, statistics, classes = create_random_clustering(seed)
    counts = ClusterCounts.from_classes(statistics, classes, CLASS_COUNT)

    def score_move(word, target):
        moved = classes.copy()
        moved[word] = target
        others = np.delete(statistics.features, word, 0)[np.delete(moved[:-1], word) == target]
        match_counts = (others == statistics.features[word]).sum(axis=0)
        probabilities = (match_counts + FEATURE_PSEUDO_COUNT) / (
            len(others) + FEATURE_PSEUDO_COUNT * statistics.feature_sizes
        )
        form = CLASS_WEIGHT * math.log(len(others) + 1) + FEATURE_WEIGHTS @ np.log(probabilities)
        return compute_bigram_log_likelihood(tokens, moved) + form

    for word in range(len(WORDS)):
        is_alone, old = np.sum(classes == classes[word]) == 1, classes[word]
        scores = [score_move(word, target) for target in range(CLASS_COUNT)]
        exchange_words(statistics, counts, classes, np.array([word]))
        assert scores[classes[word]] == pytest.approx(scores[old] if is_alone else max(scores))
    for updated, recounted in zip(
        counts, ClusterCounts.from_classes(statistics, classes, CLASS_COUNT), strict=True
    ):
        assert np.array_equal(updated, recounted)


@pytest.mark.parametrize("seed", range(8))
def test_the_gain_of_a_merge_is_the_change_in_the_objective(seed, execution_mode):
    tokens, statistics, classes = create_random_clustering(seed)

    def compute_objective(classes):
        path, words = classes[tokens[1:]].tolist(), classes[:-1].tolist()
        punctuation = sum_x_log_x(
            zip(path, statistics.punctuation_counts[tokens[1:]] > 0, strict=True)
        ) - sum_x_log_x(path)
        forms = [
            sum_x_log_x(zip(words, column, strict=True)) - sum_x_log_x(words)
            for column in statistics.features.T
        ]
        sizes = CLASS_WEIGHT * sum_x_log_x(words)
        return (
            compute_bigram_log_likelihood(tokens, classes)
            + punctuation
            + FEATURE_WEIGHTS @ forms
            + sizes
        )

    gains = compute_merge_gains(
        statistics, ClusterCounts.from_classes(statistics, classes, CLASS_COUNT), classes
    )
    for a, b in combinations(range(CLASS_COUNT), 2):
        change = compute_objective(np.where(classes == b, a, classes)) - compute_objective(classes)
        assert gains[a, b] == pytest.approx(change)


@pytest.mark.parametrize("class_count", range(1, 7))
def test_no_class_is_empty_even_if_words_differ_only_in_case(class_count):
    corpus = build_corpus([["The", "the", "a"], ["A", "b"], ["THE"]])
    classes = cluster_words(corpus, class_count, np.random.default_rng(0)).classes
    assert set(classes.tolist()) == set(range(class_count))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("power", [1.0, 2.0])
def test_expected_counts_are_sums_over_all_paths(order, power, execution_mode, monkeypatch):
    monkeypatch.setattr(e_step, "BEAM", np.inf)
    monkeypatch.setattr(e_step, "BATCH_TOKENS", 5)
    generator, boundary = np.random.default_rng(order), 3
    corpus = build_corpus([["a", "b", "c", "b"], ["c"], ["b", "b"], ["a", "c", "c"]])
    candidates = SparseCounts(
        np.array([0, 1, 4, 6]), np.array([2, 0, 1, 2, 1, 0], np.int32), np.ones(6)
    )
    emissions = generator.uniform(-1, 0, 6)
    table = generator.uniform(-1, 0, (4,) * (order + 1))
    contexts, histories = np.arange(4**order).reshape(-1, 4), np.arange(4) * (order - 1)
    transitions = Transitions.by_context(table.reshape(-1, 4), contexts, histories)
    hmm = e_step.SparseHmm(candidates, emissions, transitions, order).scale_scores(power)

    gamma, xi, total = np.zeros(6), np.zeros_like(table), 0.0
    for first, last in pairwise(corpus.sentence_starts):
        choices = [
            range(*candidates.starts[word : word + 2]) for word in corpus.word_ids[first:last]
        ]
        paths = []
        for entries in map(list, product(*choices)):
            states = [boundary] * order + candidates.states[entries].tolist() + [boundary]
            ngram_states = tuple(np.lib.stride_tricks.sliding_window_view(states, order + 1).T)
            paths.append(
                (
                    entries,
                    ngram_states,
                    math.exp(emissions[entries].sum() + table[ngram_states].sum()) ** power,
                )
            )
        mass = sum(weight for *_, weight in paths)
        total += math.log(mass)
        for entries, ngram_states, weight in paths:
            np.add.at(gamma, entries, weight / mass)
            np.add.at(xi, ngram_states, weight / mass)

    emission_counts, ngrams = e_step.compute_expected_counts(hmm, corpus, 2)
    actual = np.zeros_like(table)
    actual[tuple(ngrams.states.T)] = ngrams.counts
    assert emission_counts == pytest.approx(gamma)
    assert actual == pytest.approx(xi, abs=3 * e_step.MIN_ARC_POSTERIOR)
    assert e_step.compute_log_likelihood(hmm, corpus, 2) == pytest.approx(total)
