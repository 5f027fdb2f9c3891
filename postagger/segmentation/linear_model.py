"""What the three classifiers share: feature templates over an array of attributes, and weights.

Each classifier has one kernel for prediction and training. Given gold labels, it follows them in
place of its predictions, and keeps each example's features instead of overwriting one row.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from postagger.containers.array_types import Ints
from postagger.crf.feature_hashing import MAX_TEMPLATES, hash_feature
from postagger.runtime.jit import inline_kernel, unsigned
from postagger.storage.archive import Archive

# A feature has separate weights in each context, such as each prediction of the rules.
MAX_CONTEXTS, MAX_CLASSES = 5, 4
# The first features are biases with fixed indices. Several, so that dropout seldom omits all.
BIAS_COUNT = 3
NO_LABELS = np.zeros(0, np.int32)


class LinearModel(NamedTuple):
    templates: Ints  # uint8 (template count, 3): the indices of the attributes that each combines
    weights: Ints  # int8, with a power-of-two length

    @staticmethod
    def from_templates(attribute_names: Sequence[str], templates: str) -> LinearModel:
        """Return an untrained model. `templates` is like "a a+b+c"; attribute 0 is a constant."""
        rows = [list(map(attribute_names.index, names.split("+"))) for names in templates.split()]
        padded = np.array([[*row, 0, 0][:3] for row in rows], np.uint8)
        return LinearModel(padded, np.zeros(MAX_CLASSES, np.int8))

    @staticmethod
    def from_archive(archive: Archive, prefix: str, attribute_count: int) -> LinearModel:
        templates = archive.read_array(
            f"{prefix}_templates", np.uint8, (None, 3), (0, attribute_count - 1)
        )
        weights = archive.read_array(f"{prefix}_weights", np.int8)
        archive.require(len(templates) <= MAX_TEMPLATES, f"{prefix}_templates")
        is_power_of_two = len(weights).bit_count() == 1
        archive.require(is_power_of_two and len(weights) >= MAX_CLASSES, f"{prefix}_weights")
        return LinearModel(templates, weights)

    @property
    def is_trained(self) -> bool:
        return len(self.weights) > MAX_CLASSES

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {f"{prefix}_templates": self.templates, f"{prefix}_weights": self.weights}


class Examples(NamedTuple):
    """What a kernel records. Examples past the capacity overwrite the last row."""

    features: Ints  # int32 (capacity, BIAS_COUNT + template count)
    positions: Ints  # int64 (capacity,): each example's index in the array of gold labels

    @staticmethod
    def allocate(model: LinearModel, capacity: int = 1) -> Examples:
        features = np.empty((capacity, BIAS_COUNT + len(model.templates)), np.int32)
        return Examples(features, np.empty(capacity, np.int64))


@inline_kernel
def add_example(
    model: LinearModel, attributes: Ints, context: int, position: int, examples: Examples, row: int
) -> int:
    """Hash the 32-bit `attributes` into row `row` of `examples`. Return the row that was used."""
    row = min(row, len(examples.positions) - 1)
    examples.positions[row] = position
    features, templates, shift = examples.features[row], model.templates, MAX_CLASSES * context
    for index in range(BIAS_COUNT):
        features[index] = index * MAX_CONTEXTS * MAX_CLASSES + shift
    for index in range(len(templates)):
        first, second, third = (
            attributes[templates[index, 0]],
            attributes[templates[index, 1]],
            attributes[templates[index, 2]],
        )
        feature = hash_feature(index, first, second, third) & -MAX_CLASSES
        features[unsigned(BIAS_COUNT + index)] = feature + shift
    return row


@inline_kernel
def predict_class(weights: Ints, features: Ints, class_count: int) -> int:
    """Return the class with the highest score. `class_count` is 2 or 3."""
    mask = len(weights) - MAX_CLASSES  # each feature is a multiple of MAX_CLASSES
    first = second = third = np.int64(0)
    for index in range(len(features)):
        feature = unsigned(features[index] & mask)
        first += weights[feature]
        second += weights[feature + unsigned(1)]
        if class_count > 2:
            third += weights[feature + unsigned(2)]
    return 2 if class_count > 2 and third > max(first, second) else int(second > first)
