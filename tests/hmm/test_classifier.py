"""Classification of sequences with one model per class."""

import numpy as np
from numpy.testing import assert_allclose

from postagger.hmm import HMM, Categorical, Gaussian, SequenceClassifier


def test_memberships_follow_bayes_rule():
    models = [HMM([1], [[1]], [row]) for row in ([0.5, 0.5, 0], [1, 0, 0])]
    classifier = SequenceClassifier(["fair", "biased"], models, [0.75, 0.25])
    sequences = [[0, 0, 0], [0, 1], [2]]
    expected = [[3 / 11, 8 / 11], [1, 0], [0, 0]]
    assert_allclose(classifier.memberships(sequences).probabilities, expected)
    assert classifier.classify(sequences) == ["biased", "fair", None]


def test_classes_that_differ_only_in_their_dynamics():
    family, sequences, labels = Gaussian([0, 3], [1, 1]), [], ["slow", "fast", "fast"] * 20
    for seed, label in enumerate(labels):
        stay = 0.9 if label == "slow" else 0.1
        model = HMM([0.5, 0.5], [[stay, 1 - stay], [1 - stay, stay]], family)
        sequences.append(model.sample(30 + seed, seed=seed).observations)
    classifier = SequenceClassifier.fit(sequences[:30], np.array(labels[:30]), 2)
    assert_allclose(classifier.weights, [1 / 3, 2 / 3])
    assert classifier.classify(sequences[30:]) == labels[30:]


def test_a_symbol_that_one_class_lacks_stays_possible():
    classifier = SequenceClassifier.fit([[0, 0, 0], [1, 2, 1]], [7, 8], 1, family=Categorical)
    assert classifier.classify([[0, 0, 0, 0, 2], [1, 1, 0]]) == [7, 8]
