"""Multinomial logistic regression over each example's own candidates: a classifier or a ranker."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.crf.adagrad import (
    AdaGradState,
    OptimizerConfig,
    Progress,
    QuantizedWeights,
    apply_gradient,
    compute_softmax,
    drop_features,
    iterate_batches,
    quantize_weights,
)
from postagger.crf.feature_hashing import sum_weights
from postagger.runtime.jit import inline_kernel, kernel


class ClassifierExamples(NamedTuple):
    """A candidate scores `sum_weights(features, offset) + sum_weights(candidate_features, 0)`."""

    features: Ints  # int32 (example count, F): hashed features that all its candidates share
    candidate_starts: Ints  # int64 (example count + 1,): row offsets into the next two arrays
    offsets: Ints  # int32 (candidate count,): the class number, or a hash of the class
    candidate_features: Ints  # int32 (candidate count, G): G may be 0
    gold: Ints  # int64 (example count,): the index of the correct candidate within its example


def train_classifier(
    examples: ClassifierExamples,
    initial_weights: np.ndarray,
    config: OptimizerConfig,
    progress: Progress = lambda fraction: None,
) -> QuantizedWeights:
    """Maximize the likelihood of `examples.gold`. `initial_weights` has a power-of-two length."""
    state = AdaGradState.from_weights(initial_weights, config)
    max_candidates = int(np.diff(examples.candidate_starts).max(initial=0))
    for seed, batch, decayed in iterate_batches(len(examples.gold), config, progress):
        _train_batch(state, examples, batch, decayed, max_candidates, seed)
    return quantize_weights(state.weights, config)


@kernel
def _train_batch(
    state: AdaGradState,
    examples: ClassifierExamples,
    batch: Ints,
    config: OptimizerConfig,
    max_candidates: int,
    seed: int,
) -> None:
    shared = np.empty(examples.features.shape[1], np.int32)
    own = np.empty((max_candidates, examples.candidate_features.shape[1]), np.int32)
    scores = np.empty(max_candidates)
    for example in batch:
        first = examples.candidate_starts[example]
        candidate_count = examples.candidate_starts[example + 1] - first
        shared_count, seed = drop_features(examples.features[example], config.dropout, seed, shared)
        own_count, next_seed = 0, seed
        for index in range(candidate_count):
            # One seed for all the candidates drops the same templates from each.
            own_count, next_seed = drop_features(
                examples.candidate_features[first + index], config.dropout, seed, own[index]
            )
            scores[index] = sum_weights(
                state.weights, shared[:shared_count], examples.offsets[first + index]
            ) + sum_weights(state.weights, own[index][:own_count], 0)
        seed = next_seed
        compute_softmax(scores[:candidate_count], scores[:candidate_count])
        for index in range(candidate_count):
            gradient = (index == examples.gold[example]) - scores[index]
            if abs(gradient) > config.min_gradient:
                offset = examples.offsets[first + index]
                _update_weights(state, shared[:shared_count], offset, gradient, config)
                _update_weights(state, own[index][:own_count], 0, gradient, config)


@inline_kernel
def _update_weights(
    state: AdaGradState, features: Ints, offset: int, gradient: float, config: OptimizerConfig
) -> None:
    mask = len(state.weights) - 1
    for feature in features:
        apply_gradient(state, (feature + offset) & mask, gradient, config.learning_rate)
