"""A CRF's members of the model file, and their migration from format 1."""

import numpy as np

from postagger.containers.ragged import split_rows
from postagger.crf.feature_hashing import MAX_TEMPLATES
from postagger.crf.label_structure import LabelStructure
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.storage.archive import Archive, Component
from postagger.tagging.attributes import ATTRIBUTE_COUNT, LOG_FREQUENCY_COUNT, MARGIN
from postagger.tagging.feature_templates import FORMAT_1_TEMPLATES, parse_templates
from postagger.tagging.labels import MAX_LABELS
from postagger.tagging.model import CrfParameters

_FORMAT_1_PRIOR_WEIGHT = 0.65
_MAX_DENSE_COUNT = 16 * BLOCK_WIDTH
_SCORE_RANGE = -1e4, 1e4


def export_crf(parameters: CrfParameters) -> Component:
    structure = parameters.structure
    header = {
        "scale": parameters.scale,
        "inverse_temperature": float(parameters.inverse_temperature),
        "dense_count": structure.dense_count,
        "uses_context": parameters.uses_context,
    }
    return header, {
        "templates": parameters.templates,
        "weights": parameters.weights,
        "biases": parameters.biases,
        "prior_weights": parameters.prior_weights,
        "component_starts": structure.starts.astype(np.int32),
        "components": structure.components,
        "transitions": parameters.transitions,
    }


def read_crf(archive: Archive, label_count: int) -> CrfParameters:
    dense_count = archive.get_field("dense_count", int)
    archive.require(dense_count in range(0, _MAX_DENSE_COUNT + 1, BLOCK_WIDTH), "dense_count")
    templates = archive.read_array(
        "templates", np.int8, (None, 3, 2), (-MARGIN, ATTRIBUTE_COUNT - 1)
    )
    archive.require(0 < len(templates) <= MAX_TEMPLATES, "templates")
    archive.require(templates[..., 0].max() <= MARGIN and templates[..., 1].min() >= 0, "templates")
    components = archive.read_array("components", np.int32, within=(0, 64 * MAX_LABELS))
    starts = archive.read_row_offsets("component_starts", label_count, len(components))
    archive.require(0 < np.diff(starts).min() <= np.diff(starts).max() <= 256, "component_starts")
    transitions = archive.read_array("transitions", np.float32, (None, None), _SCORE_RANGE)
    archive.require(0 < len(transitions) == transitions.shape[1] <= MAX_LABELS + 1, "transitions")
    return CrfParameters(
        templates,
        _read_weights(archive, dense_count),
        _read_factor(archive, "scale"),
        archive.read_array("biases", np.int32, (label_count,), (-(1 << 20), 1 << 20)),
        archive.read_array("prior_weights", np.float64, (LOG_FREQUENCY_COUNT, 2), (-100, 100)),
        LabelStructure.from_rows(split_rows(components.tolist(), starts), int(dense_count)),
        transitions,
        _read_factor(archive, "inverse_temperature"),
        archive.get_field("uses_context", bool),
    )


def migrate_crf(archive: Archive, label_count: int) -> CrfParameters:
    """Read format 1, which has one component per label and only the lexicon's candidates."""
    return CrfParameters(
        parse_templates(FORMAT_1_TEMPLATES),
        _read_weights(archive, 0),
        _read_factor(archive, "scale"),
        np.zeros(label_count, np.int32),
        np.tile([0.0, _FORMAT_1_PRIOR_WEIGHT], (LOG_FREQUENCY_COUNT, 1)),
        LabelStructure.from_rows([[label] for label in range(label_count)], 0),
        archive.read_array("transitions", np.float32, (label_count + 1,) * 2, _SCORE_RANGE),
        _read_factor(archive, "sharpness"),
        uses_context=False,
    )


def _read_weights(archive: Archive, dense_count: int) -> np.ndarray:
    weights = archive.read_array("weights", np.int8)
    weight_count = len(weights) - dense_count
    archive.require(weight_count > 0 and weight_count.bit_count() == 1, "weights")
    return weights


def _read_factor(archive: Archive, name: str) -> float:
    archive.require(1e-3 <= archive.get_field(name, float) < 1e3, name)
    return archive.header[name]
