"""The lemmatizer's arrays, the keys that index them, and their place in a model file.

A key is the sum of a string's hash and a tag's hash. Saved models depend on both hashes.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.corpus.annotations import MISSING
from postagger.morphology.edit_scripts import (
    CASE_TABLE_SIZE,
    CASING_COUNT,
    MAX_WORD_BYTES,
    PART_COUNT,
    EditTable,
    encode_code_points,
)
from postagger.runtime.jit import inline_kernel, kernel
from postagger.storage.archive import Archive, Component
from postagger.text.word_hashes import HASH_SEED, extend_hash

type FullLabel = tuple[str, str, str]  # universal tag, fine tag, features

# The columns of a label's keys: three backoff levels, then the label's components.
FULL_LABEL, UNIVERSAL_AND_FEATURES, UNIVERSAL = range(3)
LEVEL_COUNT = 3
COMPONENT_COUNT = 8

MAX_EDIT_COUNT = 1 << 22

# A fold mask has a bit for each fold of word forms in which something was observed. Training
# clears the bit of the example's own fold, so that it looks like an unseen word.
FOLD_COUNT = 15
EXTERNAL_FOLD = 1 << FOLD_COUNT  # observed in a word list, and not in the corpus


class LemmatizerModel(NamedTuple):
    edits: EditTable
    edit_keys: Ints  # int64 (edit count,): a hash of each edit
    dictionary_keys: Ints  # int64: (form, label level) and (lower-cased form, label level)
    dictionary_scripts: Ints  # int32, one per dictionary key
    suffix_keys: Ints  # int64, sorted, with repeats: (an edit's old suffix, universal tag)
    suffix_edits: Ints  # int32, one per suffix key
    suffix_folds: Ints  # uint16, one fold mask per suffix key
    observed_keys: Ints  # int32, narrowed: lemmas, edits and casings, alone or with a label level
    observed_folds: Ints  # uint16, one fold mask per observed key
    weights: Ints  # int8: the ranker's hashed feature weights


@inline_kernel
def hash_suffix(characters: Ints, start: int, end: int) -> np.int64:
    """Hash `characters[start:end]` backwards, so that `extend_hash` lengthens the suffix."""
    key = HASH_SEED
    for index in range(end - 1, start - 1, -1):
        key = extend_hash(key, characters[index])
    return key


@kernel(cost=lambda characters, starts: len(characters) + len(starts))
def _hash_rows(characters: Ints, starts: Ints) -> Ints:
    keys = np.empty(len(starts) - 1, np.int64)
    for row in range(len(keys)):
        keys[row] = hash_suffix(characters, starts[row], starts[row + 1])
    return keys


def hash_strings(strings: Sequence[str]) -> Ints:
    """Return `hash_suffix` of each whole string, as int64 of shape (string count,)."""
    return _hash_rows(*encode_code_points(strings))


def hash_fields(*fields: str) -> int:
    digest = hashlib.blake2b("\t".join(fields).encode("utf-8", "surrogatepass"), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)


def compute_label_keys(labels: Sequence[FullLabel]) -> Ints:
    """Return int64 of shape (label count, LEVEL_COUNT + COMPONENT_COUNT), padded with zeros."""
    hash_cached = cache(hash_fields)
    keys = np.zeros((len(labels), LEVEL_COUNT + COMPONENT_COUNT), np.int64)
    for row, (universal, fine, features) in zip(keys, labels, strict=True):
        fields = [(universal, fine, features), (universal, features), (universal,), (fine, "")]
        if features != MISSING:
            fields += [("", feature) for feature in features.split("|")[: COMPONENT_COUNT - 1]]
        row[: len(fields)] = [hash_cached(*field) for field in fields]
    return keys


def serialize_model(model: LemmatizerModel) -> Component:
    return {}, {
        "edit_characters": model.edits.characters,
        "edit_starts": model.edits.part_starts,
        "lower_case": model.edits.lower_case,
        "upper_case": model.edits.upper_case,
        "edit_keys": model.edit_keys,
        "dictionary_keys": model.dictionary_keys,
        "dictionary_scripts": model.dictionary_scripts,
        "suffix_keys": model.suffix_keys,
        "suffix_edits": model.suffix_edits,
        "suffix_folds": model.suffix_folds,
        "observed_keys": model.observed_keys,
        "observed_folds": model.observed_folds,
        "weights": model.weights,
    }


def deserialize_model(archive: Archive) -> LemmatizerModel:
    """Read what `serialize_model` wrote, checking every index that a kernel will follow."""
    edit_keys = archive.read_array("edit_keys", np.int64)
    edit_count = len(edit_keys)
    archive.require(0 < edit_count <= MAX_EDIT_COUNT, "edit_keys")
    characters = archive.read_array("edit_characters", np.int32, within=(0, 0x10FFFF))
    part_starts = archive.read_row_offsets("edit_starts", edit_count * PART_COUNT, len(characters))
    archive.require(part_starts[PART_COUNT] == 0, "edit_starts")  # edit 0 is the identity
    archive.require(np.diff(part_starts).max() <= MAX_WORD_BYTES, "edit_starts")
    lower_case = archive.read_array("lower_case", np.uint16, (CASE_TABLE_SIZE,))
    upper_case = archive.read_array("upper_case", np.uint16, (CASE_TABLE_SIZE,))
    dictionary_keys = archive.read_array("dictionary_keys", np.int64)
    suffix_keys = archive.read_array("suffix_keys", np.int64)
    observed_keys = archive.read_array("observed_keys", np.int32)
    weights = archive.read_array("weights", np.int8)
    archive.require(len(weights).bit_count() == 1, "weights")
    max_script = edit_count * CASING_COUNT - 1
    return LemmatizerModel(
        EditTable(characters, part_starts, lower_case, upper_case),
        edit_keys,
        dictionary_keys,
        archive.read_array("dictionary_scripts", np.int32, dictionary_keys.shape, (0, max_script)),
        suffix_keys,
        archive.read_array("suffix_edits", np.int32, suffix_keys.shape, (0, edit_count - 1)),
        archive.read_array("suffix_folds", np.uint16, suffix_keys.shape),
        observed_keys,
        archive.read_array("observed_folds", np.uint16, observed_keys.shape),
        weights,
    )
