"""The candidate scripts of a word, and the hashed features by which they are ranked.

Saved models depend on every feature template here.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import ABSENT, build_hash_table, find_index, prefetch_slot
from postagger.crf.feature_hashing import hash_feature, narrow_hash
from postagger.morphology.edit_scripts import (
    CASE_TABLE_SIZE,
    CASING_COUNT,
    IDENTITY_SCRIPT,
    MAX_LEMMA_LENGTH,
    MAX_WORD_BYTES,
    OLD_SUFFIX,
    ORIGINAL_CASE,
    PART_COUNT,
    WordBuffers,
    apply_script,
    get_part_length,
)
from postagger.morphology.model import (
    COMPONENT_COUNT,
    EXTERNAL_FOLD,
    FOLD_COUNT,
    FULL_LABEL,
    LEVEL_COUNT,
    UNIVERSAL,
    UNIVERSAL_AND_FEATURES,
    LemmatizerModel,
    hash_suffix,
)
from postagger.runtime.jit import allocating_kernel, inline_kernel, internal_kernel, prefetch
from postagger.text.word_hashes import HASH_SEED, extend_hash

MAX_CANDIDATES = 96
ALL_FOLDS = 2 * EXTERNAL_FOLD - 1

_FORM_SUFFIX_COUNT = 8
_TAGGED_SUFFIX_COUNT = 4
_FORM_PREFIX_COUNT = 3
_LEMMA_SUFFIX_COUNT = 5
_MIN_HEAD_LENGTH = 3
_MAX_SUFFIX_LENGTH = 16  # of a candidate edit
WORD_FEATURE_COUNT = (
    LEVEL_COUNT
    + COMPONENT_COUNT
    + _FORM_SUFFIX_COUNT
    + _TAGGED_SUFFIX_COUNT
    + _FORM_PREFIX_COUNT
    + 2
)
CANDIDATE_FEATURE_COUNT = _LEMMA_SUFFIX_COUNT + 13

# The values of Word.shape.
_NO_CAPITAL, _INITIAL_CAPITAL, _MIXED_CAPITALS, _ALL_CAPITALS = range(4)


class LemmatizerTables(NamedTuple):
    """A model, with hash tables over its three arrays of keys."""

    model: LemmatizerModel
    dictionary: Ints
    suffixes: Ints
    observed: Ints

    @staticmethod
    def from_model(model: LemmatizerModel) -> LemmatizerTables:
        keys = model.dictionary_keys, model.suffix_keys, model.observed_keys
        return LemmatizerTables(model, *map(build_hash_table, keys))


class Word(NamedTuple):
    """The word in a workspace's buffers."""

    length: int
    shape: int
    is_sentence_initial: bool
    visible_folds: int  # a fold mask: observations in other folds are ignored
    head_length: int  # of its longest proper suffix in the dictionary, as in a compound; or 0
    head_edit: int  # that suffix's edit


class Workspace(NamedTuple):
    buffers: WordBuffers
    word_features: Ints  # int32 (WORD_FEATURE_COUNT,): conjoined with each candidate's edit
    scripts: Ints  # int32 (MAX_CANDIDATES,)
    lemma_keys: Ints  # int64 (MAX_CANDIDATES,)
    candidate_features: Ints  # int32 (MAX_CANDIDATES, CANDIDATE_FEATURE_COUNT)

    @staticmethod
    def allocate() -> Workspace:
        return _allocate()


def _allocate() -> Workspace:
    return Workspace(
        WordBuffers(
            np.empty(MAX_WORD_BYTES, np.int32),
            np.empty(MAX_WORD_BYTES, np.int32),
            np.empty(MAX_LEMMA_LENGTH, np.int32),
        ),
        np.empty(WORD_FEATURE_COUNT, np.int32),
        np.empty(MAX_CANDIDATES, np.int32),
        np.empty(MAX_CANDIDATES, np.int64),
        np.empty((MAX_CANDIDATES, CANDIDATE_FEATURE_COUNT), np.int32),
    )


allocate_workspace = allocating_kernel(_allocate)  # `Workspace.allocate`, for kernels


@inline_kernel
def find_script(tables: LemmatizerTables, form_key: np.int64, label_keys: Ints) -> int:
    """Return the dictionary's script at the most specific label level, or ABSENT."""
    for level in range(LEVEL_COUNT):
        index = find_index(tables.dictionary, form_key + label_keys[level])
        if index != ABSENT:
            return int(tables.model.dictionary_scripts[index])
    return ABSENT


@inline_kernel
def _classify_shape(model: LemmatizerModel, buffers: WordBuffers, length: int) -> int:
    capital_count, has_lower_case = 0, False
    for index in range(length):
        code, lower_code = buffers.form[index], buffers.lower_form[index]
        if lower_code < CASE_TABLE_SIZE and model.edits.upper_case[lower_code] != lower_code:
            capital_count += int(code != lower_code)
            has_lower_case = has_lower_case or code == lower_code
    if capital_count == 0:
        return _NO_CAPITAL
    if capital_count == 1 and buffers.form[0] != buffers.lower_form[0]:
        return _INITIAL_CAPITAL
    return _MIXED_CAPITALS if has_lower_case else _ALL_CAPITALS


@internal_kernel
def describe_word(
    tables: LemmatizerTables,
    label_keys: Ints,
    buffers: WordBuffers,
    length: int,
    is_sentence_initial: bool,
    visible_folds: int,
) -> Word:
    key, head_length, head_edit = HASH_SEED, 0, 0
    for size in range(1, length):
        key = extend_hash(key, buffers.lower_form[length - size])
        script = find_script(tables, key, label_keys) if size >= _MIN_HEAD_LENGTH else ABSENT
        if script != ABSENT:
            head_length, head_edit = size, script // CASING_COUNT
    shape = _classify_shape(tables.model, buffers, length)
    return Word(length, shape, is_sentence_initial, visible_folds, head_length, head_edit)


@inline_kernel
def get_edit_offset(model: LemmatizerModel, script: int) -> np.int64:
    """Return the class offset at which `script` reads the weights of the word features."""
    return model.edit_keys[script // CASING_COUNT] >> 36


@inline_kernel
def _find_folds(tables: LemmatizerTables, key: np.int64, word: Word) -> int:
    index = find_index(tables.observed, narrow_hash(key))
    return 0 if index == ABSENT else int(tables.model.observed_folds[index]) & word.visible_folds


@inline_kernel
def _count_folds(folds: int) -> int:
    count = 0
    for fold in range(FOLD_COUNT):
        count += (folds >> fold) & 1
    return count


@inline_kernel
def _classify_lemma(tables: LemmatizerTables, key: np.int64, word: Word) -> int:
    """Return 0 to 5: observed in no fold, one or more, and whether in a word list."""
    folds = _find_folds(tables, key, word)
    return min(_count_folds(folds), 2) + (3 if folds & EXTERNAL_FOLD else 0)


@inline_kernel
def _classify_frequency(tables: LemmatizerTables, key: np.int64, word: Word) -> int:
    count = _count_folds(_find_folds(tables, key, word))
    return count if count < 3 else 3 if count < 6 else 4 if count < 11 else 5


@internal_kernel
def _extract_word_features(label_keys: Ints, word: Word, workspace: Workspace) -> None:
    """Fill `workspace.word_features`. `label_keys` is one row of `compute_label_keys`."""
    features, form = workspace.word_features, workspace.buffers.lower_form
    count = 0
    for column in range(LEVEL_COUNT + COMPONENT_COUNT):
        key = label_keys[column]  # padding takes its own template, so that it does not repeat
        features[count] = hash_feature(0 if key else count, narrow_hash(key), 0, 0)
        count += 1
    universal, key = narrow_hash(label_keys[UNIVERSAL]), HASH_SEED
    for size in range(1, _FORM_SUFFIX_COUNT + 1):
        key = extend_hash(key, form[word.length - size] if size <= word.length else -1)
        features[count] = hash_feature(count, narrow_hash(key), 0, 0)
        count += 1
        if size <= _TAGGED_SUFFIX_COUNT:
            tags = universal if size % 2 == 0 else narrow_hash(label_keys[FULL_LABEL])
            features[count] = hash_feature(count, narrow_hash(key), tags, 0)
            count += 1
    for size in range(1, _FORM_PREFIX_COUNT + 1):
        key = hash_suffix(form, 0, min(size, word.length))
        features[count] = hash_feature(count, narrow_hash(key), universal, 0)
        count += 1
    features[count] = hash_feature(count, word.shape, universal, 0)
    features[count + 1] = hash_feature(count + 1, min(word.length, 10), 0, 0)


@internal_kernel
def _extract_candidate_features(
    tables: LemmatizerTables,
    label_keys: Ints,
    word: Word,
    workspace: Workspace,
    candidate: int,
    lemma_length: int,
) -> None:
    features, buffers = workspace.candidate_features[candidate], workspace.buffers
    script, lemma_key = int(workspace.scripts[candidate]), workspace.lemma_keys[candidate]
    edit, casing = script // CASING_COUNT, script % CASING_COUNT
    universal, label = narrow_hash(label_keys[UNIVERSAL]), narrow_hash(label_keys[FULL_LABEL])
    is_unedited = int(edit == 0)

    prefetch_slot(tables.observed, narrow_hash(lemma_key + label_keys[UNIVERSAL]))
    prefetch_slot(tables.observed, narrow_hash(lemma_key))
    features[2] = min(lemma_length, 6)  # for `_extract_lemma_features`

    edit_key = tables.model.edit_keys[edit]
    by_label = _classify_frequency(tables, edit_key + label_keys[FULL_LABEL], word)
    by_features = _classify_frequency(tables, edit_key + label_keys[UNIVERSAL_AND_FEATURES], word)
    by_universal = _classify_frequency(tables, edit_key + label_keys[UNIVERSAL], word)
    features[4] = hash_feature(68, by_label, by_features, 0)
    features[5] = hash_feature(69, by_label, by_universal, 0)
    suffix_length = get_part_length(tables.model.edits, edit * PART_COUNT + OLD_SUFFIX)
    features[6] = hash_feature(70, suffix_length, min(by_label, 1), min(by_universal, 3))
    features[7] = hash_feature(71, min(word.length - suffix_length, 4), is_unedited, 0)

    recasing = casing * 4 + word.shape
    features[8] = hash_feature(72, recasing, universal, 0)
    features[9] = hash_feature(73, recasing, label, int(word.is_sentence_initial))
    features[10] = hash_feature(74, recasing, universal, min(word.length, 6))
    features[11] = hash_feature(75, min(word.head_length, 7), int(edit == word.head_edit), 0)

    key = HASH_SEED
    for size in range(1, _LEMMA_SUFFIX_COUNT + 1):
        key = extend_hash(key, buffers.lemma[lemma_length - size] if size <= lemma_length else -1)
        features[12 + size] = hash_feature(76 + size, narrow_hash(key), universal, 0)
        if size == 2:
            features[12] = hash_feature(76, narrow_hash(key), label, 0)


@internal_kernel
def _extract_lemma_features(
    tables: LemmatizerTables, label_keys: Ints, word: Word, workspace: Workspace, candidate: int
) -> None:
    """Fill a candidate's first features, which tell whether its lemma is known."""
    features, lemma_key = workspace.candidate_features[candidate], workspace.lemma_keys[candidate]
    script, universal = int(workspace.scripts[candidate]), narrow_hash(label_keys[UNIVERSAL])
    is_unedited, casing = int(script < CASING_COUNT), script % CASING_COUNT
    tagged_lemma = _classify_lemma(tables, lemma_key + label_keys[UNIVERSAL], word)
    any_lemma = _classify_lemma(tables, lemma_key, word)
    features[0] = hash_feature(64, tagged_lemma, 0, 0)
    features[1] = hash_feature(65, tagged_lemma, universal, is_unedited)
    features[2] = hash_feature(66, tagged_lemma, any_lemma, np.int64(features[2]))
    features[3] = hash_feature(67, any_lemma, universal, 2 * casing + is_unedited)


@internal_kernel
def complete_features(
    tables: LemmatizerTables, label_keys: Ints, word: Word, workspace: Workspace, count: int
) -> None:
    """Extract the features that are needed only if there are several candidates, `count` in all.

    By now the entries for their lemmas have been prefetched.
    """
    _extract_word_features(label_keys, word, workspace)
    weights, mask = tables.model.weights, len(tables.model.weights) - 1
    for candidate in range(count):
        offset = get_edit_offset(tables.model, workspace.scripts[candidate])
        for feature in workspace.word_features:
            prefetch(weights, (feature + offset) & mask)
        _extract_lemma_features(tables, label_keys, word, workspace, candidate)


@internal_kernel
def add_edit_candidates(
    tables: LemmatizerTables,
    label_keys: Ints,
    word: Word,
    workspace: Workspace,
    edit: int,
    count: int,
) -> int:
    """Append the casings of `edit` that give new lemmas to `count` candidates. Return the total."""
    for casing in range(CASING_COUNT):
        casing_key = label_keys[UNIVERSAL] + 2 * casing + int(word.shape == _NO_CAPITAL)
        if casing != ORIGINAL_CASE and not _find_folds(tables, casing_key, word):
            continue
        script = edit * CASING_COUNT + casing
        lemma_length = apply_script(tables.model.edits, script, workspace.buffers, word.length)
        if lemma_length == 0 or count == MAX_CANDIDATES:
            break
        lemma_key = hash_suffix(workspace.buffers.lemma, 0, lemma_length)
        workspace.scripts[count], workspace.lemma_keys[count] = script, lemma_key
        first_equal = 0
        while workspace.lemma_keys[first_equal] != lemma_key:
            first_equal += 1
        if first_equal == count:
            _extract_candidate_features(tables, label_keys, word, workspace, count, lemma_length)
            count += 1
    return count


@internal_kernel
def generate_candidates(
    tables: LemmatizerTables, label_keys: Ints, word: Word, workspace: Workspace
) -> int:
    """Fill `workspace` with the identity and the edits seen with the word's universal tag.

    Return the candidate count. Edits of longer suffixes come first, in case of MAX_CANDIDATES.
    """
    model, form = tables.model, workspace.buffers.lower_form
    count = add_edit_candidates(tables, label_keys, word, workspace, IDENTITY_SCRIPT, 0)
    for start in range(max(0, word.length - _MAX_SUFFIX_LENGTH), word.length + 1):
        key = hash_suffix(form, start, word.length) + label_keys[UNIVERSAL]
        index = int(find_index(tables.suffixes, key))
        while 0 <= index < len(model.suffix_keys) and model.suffix_keys[index] == key:
            if int(model.suffix_folds[index]) & word.visible_folds:
                edit = int(model.suffix_edits[index])
                count = add_edit_candidates(tables, label_keys, word, workspace, edit, count)
            index += 1
    return count
