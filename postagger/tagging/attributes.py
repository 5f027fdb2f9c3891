"""The attributes of a word in its sentence, which feature templates combine.

Saved models depend on the index and the value of every attribute.
"""

import math
from collections.abc import Sequence

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.hash_table import ABSENT, HASH_MULTIPLIER, find_index
from postagger.crf.cascade import BOUNDARY_SYMBOL
from postagger.crf.feature_hashing import narrow_hash
from postagger.crf.local_scores import CrfInput
from postagger.hmm.sparse import Lattice
from postagger.runtime.jit import inline_kernel, internal_kernel, unsigned
from postagger.tagging.labels import Label, group_labels
from postagger.tagging.lexicon.lexicon import TaggerLexicon
from postagger.tagging.lexicon.lookup import CASING_MASK, FIRST
from postagger.tagging.lexicon.unknown_words import find_head, find_stem
from postagger.text.characters import find_next_character, fold_character, get_code_point
from postagger.text.spans import Spans
from postagger.text.word_hashes import (
    CASE,
    DIGITS,
    HASH_SEED,
    LETTERS,
    LOWER_CASE,
    UPPER_CASE,
    compute_key_and_shape,
    extend_hash,
    extend_suffix_hash,
)

# Attributes of the word alone.
WORD, PREFIX1, PREFIX2, PREFIX3, SUFFIX1, SUFFIX2, SUFFIX3, SUFFIX4, SUFFIX5, SUFFIX6 = range(10)
SHAPE = 10
FREQUENCY = 11  # in the lexicon, from 0 (unknown) to _FREQUENT
FREQUENT_WORD = 12  # the word if it is frequent, else 0
TOP_LABEL, LABEL_SET = 13, 14  # the lexicon's most probable label, and its set of probable ones
TOP_TAG, TAG_SET = 15, 16  # the same for their universal tags
STEM_LABEL, STEM_SUFFIX = 17, 18  # the top label of known words with its stem, and what follows it
LOG_FREQUENCY = 19  # selects the weights of the lexicon's probabilities
HEAD_LABEL = 20  # the top label of the longest known word that ends it, as in a compound
FOLDED_LABEL = 21  # if it has capitals, the top label of the same word without them
IS_FIRST = 22
WORD_ATTRIBUTE_COUNT = 23
# Attributes that depend on the rest of its sentence.
LAST_WORD = 23
PREVIOUS_VERB, NEXT_VERB = 24, 25  # the nearest verbs: the label, or an auxiliary's word
PREVIOUS_ADPOSITION = 26
DECODED_TAGS = 27  # where features are predicted for given tags, those tags
ZERO = 28  # fills the unused slots of a template
ATTRIBUTE_COUNT = 29
ROW_LENGTH = 32  # of one word's attributes in memory: two cache lines

MARGIN = 3  # rows of zeros around each sentence, so the largest offset that a template may have
LOG_FREQUENCY_COUNT = 8

# The columns of `label_properties`, and the word classes that matter here.
UNIVERSAL_TAG, WORD_CLASS, GROUP_SIZE = range(3)
OPEN_CLASS, VERB, AUXILIARY, ADPOSITION, OTHER_CLOSED_CLASS = range(5)
_WORD_CLASSES = {"VERB": VERB, "AUX": AUXILIARY, "ADP": ADPOSITION} | dict.fromkeys(
    [".", "CCONJ", "CONJ", "DET", "PART", "PRON", "PRT", "PUNCT", "SCONJ"], OTHER_CLOSED_CLASS
)

_FREQUENT = 4
_MIN_LOG_RATIO = math.log(0.08)  # of a probable label to the most probable one
_MAX_ADPOSITION_DISTANCE = 4


def tabulate_label_properties(labels: Sequence[Label], label_groups: Ints) -> Ints:
    """Return an int32 array (label count, 3) of UNIVERSAL_TAG, WORD_CLASS and GROUP_SIZE."""
    word_classes = [_WORD_CLASSES.get(label.universal, OPEN_CLASS) for label in labels]
    columns = group_labels(labels, [0])[0], word_classes, np.bincount(label_groups)[label_groups]
    return np.column_stack(columns).astype(np.int32)


@internal_kernel
def fill_word_attributes(
    lexicon: TaggerLexicon,
    label_properties: Ints,
    words: Spans,
    contexts: Ints,
    priors: Lattice,
    lexicon_rows: Ints,
    attributes: Ints,
) -> None:
    """Fill `attributes`, of shape (word count, ROW_LENGTH), from what `fill_candidates` gives."""
    for index, row in enumerate(lexicon_rows):
        own, start, end = attributes[index], words.starts[index], words.ends[index]
        own[:] = 0
        own[IS_FIRST] = contexts[index] & FIRST != 0
        _fill_spelling(lexicon, words.data, start, end, contexts[index] & CASING_MASK, own)
        frequency = 0.0 if row == ABSENT else lexicon.totals[row]
        _fill_lexical(label_properties, priors, index, frequency, own)


@internal_kernel
def fill_attributes(
    label_properties: Ints, word_attributes: Ints, observed: CrfInput, attributes: Ints
) -> None:
    """Fill `observed.offsets`, and `attributes`, which is a view of `observed.attributes` as rows.

    `word_attributes` has a row for each of `observed.symbol_ids`.
    """
    bounds = observed.sequence_starts
    for sentence in range(len(bounds)):
        first, shift = bounds[sentence], MARGIN * (sentence + 1)
        for row in range(first + shift - MARGIN, first + shift):
            _copy_row(word_attributes[BOUNDARY_SYMBOL], attributes[unsigned(row)])
        if sentence + 1 < len(bounds):
            for step in range(first, bounds[sentence + 1]):
                word = unsigned(observed.symbol_ids[unsigned(step)])
                _copy_row(word_attributes[word], attributes[unsigned(step + shift)])
                observed.offsets[unsigned(step)] = (step + shift) * ROW_LENGTH
            rows = attributes[first + shift : bounds[sentence + 1] + shift]
            _fill_positional(label_properties, rows)


@inline_kernel(interpreted=lambda source, target: np.copyto(target, source))
def _copy_row(source: Ints, target: Ints) -> None:
    for column in range(len(target)):
        target[column] = source[column]


@inline_kernel
def _fill_spelling(
    lexicon: TaggerLexicon, data: Bytes, start: int, end: int, casing: int, attributes: Ints
) -> None:
    word, shape = compute_key_and_shape(data, start, end)
    if casing in (LOWER_CASE, UPPER_CASE):
        casing, shape = LOWER_CASE, shape & ~CASE
    attributes[WORD] = narrow_hash(word)
    attributes[SHAPE] = shape | (casing + 1) << 12
    if shape & CASE:
        attributes[FOLDED_LABEL] = _get_top_label(lexicon, find_index(lexicon.table, word))
    if shape & LETTERS and lexicon.has_stems:
        stem_row, stem_suffix = find_stem(lexicon, data, start, end)
        attributes[STEM_LABEL] = _get_top_label(lexicon, stem_row)
        attributes[STEM_SUFFIX] = 0 if stem_row == ABSENT else narrow_hash(stem_suffix)
        attributes[HEAD_LABEL] = _get_top_label(lexicon, find_head(lexicon, data, start, end))
    # Punctuation is its own prefix, so that an escape such as -LRB- equals what it represents.
    prefix, byte_offset = (HASH_SEED, start) if shape & (LETTERS | DIGITS) else (word, end)
    for column in range(PREFIX1, PREFIX3 + 1):
        if byte_offset < end:
            prefix = extend_hash(prefix, fold_character(get_code_point(data, byte_offset)))
            byte_offset = find_next_character(data, byte_offset)
        attributes[column] = narrow_hash(prefix)
    suffix = HASH_SEED
    for column in range(SUFFIX1, SUFFIX6 + 1):
        suffix, end = extend_suffix_hash(suffix, data, start, end)
        attributes[column] = narrow_hash(suffix)


@inline_kernel
def _get_top_label(lexicon: TaggerLexicon, row: int) -> int:
    """Return 1 more than the most frequent label of `row`, or 0 if that is ABSENT."""
    return 0 if row == ABSENT else lexicon.states[lexicon.starts[row]] + 1


@internal_kernel
def _fill_lexical(
    label_properties: Ints, priors: Lattice, step: int, frequency: float, attributes: Ints
) -> None:
    first = priors.step_starts[step]
    label_set = tag_set = np.int64(0)
    for candidate in range(first, priors.step_starts[step + 1]):
        if priors.scores[candidate] >= priors.scores[first] + _MIN_LOG_RATIO:
            label = priors.states[candidate]
            mixed = extend_hash(HASH_SEED, label) * HASH_MULTIPLIER >> 33
            label_set += mixed * mixed
            tag_set |= np.int64(1) << np.int64(label_properties[label, UNIVERSAL_TAG] % 61)
    attributes[TOP_LABEL], attributes[LABEL_SET] = priors.states[first] + 1, narrow_hash(label_set)
    attributes[TOP_TAG] = label_properties[priors.states[first], UNIVERSAL_TAG] + 1
    attributes[TAG_SET] = narrow_hash(tag_set)
    level = int(frequency > 0) + int(frequency > 1.5) + int(frequency > 5) + int(frequency > 30)
    attributes[FREQUENCY] = level
    attributes[LOG_FREQUENCY] = (
        level + int(frequency > 150) + int(frequency > 1000) + int(frequency > 10_000)
    )
    attributes[FREQUENT_WORD] = attributes[WORD] if level == _FREQUENT else 0
    if frequency == 0:  # otherwise training memorizes the word and learns nothing of unknown ones
        attributes[WORD] = 1


@inline_kernel
def _fill_positional(label_properties: Ints, sentence: Ints) -> None:
    """Fill the attributes that depend on the other rows of `sentence`."""
    verb = adposition = adposition_end = 0
    for index in range(len(sentence)):
        own = sentence[index]
        own[LAST_WORD] = sentence[len(sentence) - 1, WORD]
        own[PREVIOUS_VERB] = verb
        own[PREVIOUS_ADPOSITION] = adposition if index < adposition_end else 0
        word_class = label_properties[unsigned(own[TOP_LABEL] - 1), WORD_CLASS]
        verb = own[WORD] if word_class == AUXILIARY else verb
        verb = own[TOP_LABEL] if word_class == VERB else verb
        adposition = own[WORD] if word_class == ADPOSITION else adposition
        is_adposition = word_class == ADPOSITION
        adposition_end = index + 1 + _MAX_ADPOSITION_DISTANCE if is_adposition else adposition_end
    verb = 0
    for index in range(len(sentence) - 1, -1, -1):
        own = sentence[index]
        own[NEXT_VERB] = verb
        word_class = label_properties[unsigned(own[TOP_LABEL] - 1), WORD_CLASS]
        verb = own[TOP_LABEL] if (word_class == VERB) | (word_class == AUXILIARY) else verb
