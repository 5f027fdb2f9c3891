"""The optimizer of every linear model: AdaGrad with feature dropout."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.runtime.jit import inline_kernel, unsigned

type Progress = Callable[[float], object]

_REPORT_COUNT = 100


class OptimizerConfig(NamedTuple):
    epoch_count: int = 10
    learning_rate: float = 0.1
    final_rate_factor: float = 0.1  # the learning rate decays linearly to this multiple of it
    dropout: float = 0.25  # the probability that a feature is omitted from one example
    initial_accumulator: float = 0.3  # a larger value makes the first steps smaller
    min_gradient: float = 0.005  # a smaller gradient is not applied
    quantization_step: float = 0.02  # weights are stored as int8 multiples of this


class QuantizedWeights(NamedTuple):
    values: Ints  # int8
    scale: float  # converts a sum of `values` to a log score


class AdaGradState(NamedTuple):
    weights: Floats  # float32 (weight count,)
    squared_gradients: Floats  # float32 (weight count,): each weight's running sum

    @staticmethod
    def from_weights(weights: Floats, config: OptimizerConfig) -> AdaGradState:
        weights = weights.astype(np.float32)
        return AdaGradState(weights, np.full_like(weights, config.initial_accumulator))


def quantize_weights(weights: Floats, config: OptimizerConfig) -> QuantizedWeights:
    """Return trained `weights` for prediction, scaled for the absence of dropout."""
    values = np.clip(np.rint(weights / config.quantization_step), -127, 127)
    return QuantizedWeights(values.astype(np.int8), config.quantization_step * (1 - config.dropout))


def iterate_batches(
    example_count: int, config: OptimizerConfig, progress: Progress, run: int = 0
) -> Iterator[tuple[int, Ints, OptimizerConfig]]:
    """Yield (seed, example indices, `config` with its decayed rate) through shuffled epochs."""
    generator = np.random.default_rng(run)
    batch_count = max(1, _REPORT_COUNT // config.epoch_count)
    for epoch in range(config.epoch_count):
        batches = np.array_split(generator.permutation(example_count), batch_count)
        for index, batch in enumerate(batches, epoch * batch_count + 1):
            fraction = index / (config.epoch_count * batch_count)
            rate = config.learning_rate * (1 - fraction * (1 - config.final_rate_factor))
            yield run << 32 | index, batch, config._replace(learning_rate=rate)
            progress(fraction)


@inline_kernel
def apply_gradient(state: AdaGradState, index: int, gradient: float, learning_rate: float) -> None:
    """Take one step of gradient ascent on `state.weights[index]`."""
    position, step = unsigned(index), np.float32(gradient)
    accumulator = state.squared_gradients[position] + step * step
    state.squared_gradients[position] = accumulator
    state.weights[position] += np.float32(learning_rate) * step / math.sqrt(accumulator)


@inline_kernel
def compute_softmax(scores: Floats, probabilities: Floats) -> None:
    """Write the softmax of `scores` to `probabilities`, which may be the same array."""
    max_score, total = -np.inf, 0.0
    for score in scores:
        max_score = max(max_score, score)
    for index in range(len(scores)):
        probabilities[index] = math.exp(scores[index] - max_score)
        total += probabilities[index]
    for index in range(len(scores)):
        probabilities[index] /= total


@inline_kernel
def draw_dropout(dropout: float, seed: int) -> tuple[bool, int]:
    """Return False with probability `dropout`, and the next `seed`."""
    seed = seed * HASH_MULTIPLIER + 1  # type: ignore[assignment]
    return (seed >> 40) & 65535 >= int(dropout * 65536), seed


@inline_kernel
def drop_features(features: Ints, dropout: float, seed: int, kept: Ints) -> tuple[int, int]:
    """Copy a random subset of `features` to `kept`. Return its size and the next `seed`."""
    kept_count = 0
    for feature in features:
        is_kept, seed = draw_dropout(dropout, seed)
        kept[kept_count] = feature
        kept_count += is_kept
    return kept_count, seed
