"""Fitting a `LinearModel` to recorded examples, with the shared learner."""

from collections.abc import Callable

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.crf.adagrad import OptimizerConfig, Progress
from postagger.crf.classifier import ClassifierExamples, train_classifier
from postagger.segmentation.linear_model import (
    BIAS_COUNT,
    MAX_CLASSES,
    MAX_CONTEXTS,
    Examples,
    LinearModel,
)

OPTIMIZER = OptimizerConfig(
    epoch_count=6, learning_rate=0.15, dropout=0.15, initial_accumulator=0.05
)
# Smaller steps, so that a trained model keeps what the new corpus does not contradict.
ADAPTATION_OPTIMIZER = OPTIMIZER._replace(initial_accumulator=2.0)
RULE_PRIOR = 1.0  # the initial weight of each bias for the class that the rules predict

_MIN_STEPS, _MAX_EPOCHS = 100_000, 30  # a small corpus gets more epochs
_MIN_WEIGHT_BITS, _MAX_WEIGHT_BITS = 14, 22
_WEIGHTS_PER_EXAMPLE = 32


def extract_examples(model: LinearModel, classify: Callable[[Examples], int]) -> Examples:
    """Run a kernel once to count its examples, and again to record them."""
    examples = Examples.allocate(model, classify(Examples.allocate(model)))
    classify(examples)
    return examples


def fit_classes(
    model: LinearModel,
    examples: Examples,
    labels: Ints,
    rule_classes: tuple[int, ...],
    progress: Progress = lambda fraction: None,
) -> LinearModel:
    """Fit `labels[examples.positions]`. `rule_classes` has the rules' class in each context."""
    example_count, class_count = len(examples.positions), max(rule_classes) + 1
    candidate_starts = np.arange(example_count + 1) * class_count
    offsets = np.tile(np.arange(class_count, dtype=np.int32), example_count)
    gold = labels[examples.positions].astype(np.int64)
    return fit_candidates(model, examples, candidate_starts, offsets, gold, rule_classes, progress)


def fit_candidates(
    model: LinearModel,
    examples: Examples,
    candidate_starts: Ints,
    offsets: Ints,
    gold: Ints,
    rule_classes: tuple[int, ...] = (),
    progress: Progress = lambda fraction: None,
) -> LinearModel:
    """Fit the candidates that `ClassifierExamples` describes, starting from a trained `model`.

    An untrained one starts from weights that reproduce `rule_classes`.
    """
    weights, config = _resize_weights(model, len(gold)), ADAPTATION_OPTIMIZER
    if not model.is_trained:
        biases = weights[: BIAS_COUNT * MAX_CONTEXTS * MAX_CLASSES]
        for context, rule_class in enumerate(rule_classes):
            biases.reshape(BIAS_COUNT, MAX_CONTEXTS, -1)[:, context, rule_class] = RULE_PRIOR
        epoch_count = min(max(_MIN_STEPS // max(len(gold), 1), OPTIMIZER.epoch_count), _MAX_EPOCHS)
        config = OPTIMIZER._replace(epoch_count=epoch_count)
    no_features = np.zeros((len(offsets), 0), np.int32)
    data = ClassifierExamples(examples.features, candidate_starts, offsets, no_features, gold)
    return model._replace(weights=train_classifier(data, weights, config, progress).values)


def _resize_weights(model: LinearModel, example_count: int) -> Floats:
    """Return the weights of `model` as floats, in a table large enough for the examples."""
    bit_count = (example_count * _WEIGHTS_PER_EXAMPLE).bit_length()
    size = max(1 << min(max(bit_count, _MIN_WEIGHT_BITS), _MAX_WEIGHT_BITS), len(model.weights))
    # A feature's index is its hash modulo the size, so repetition preserves every score.
    weights = np.tile(model.weights, size // len(model.weights))
    return weights * np.float32(OPTIMIZER.quantization_step)
