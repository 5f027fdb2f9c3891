"""The words of the training corpus, as features: frequency, casing and most frequent tag."""

import zlib
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.hash_table import (
    HASH_MULTIPLIER,
    build_hash_table,
    compute_first_slot,
    find_index,
)
from postagger.runtime.jit import inline_kernel, kernel, unsigned
from postagger.text.characters import (
    DIGIT,
    IDEOGRAPH,
    LINE_BREAK,
    SPACE,
    UNCASED,
    find_next_character,
    fold_character,
    get_category,
    get_code_point,
)
from postagger.text.spans import Spans
from postagger.text.word_hashes import HASH_SEED, extend_hash

FOLD_COUNT = 10
_FILTER_BYTES_PER_KEY = 12

# An entry is 0 for an unknown word, else: tag hash << 4 | casing << 2 | frequency bucket.
FREQUENCY_BITS, CASING_BITS, TAG_SHIFT = 0b11, 0b1100, 4
LOWER_CASING = 0b100  # nearly always in lower case, except at a sentence start
_FREQUENCY_THRESHOLDS = 1, 3, 12

# A character's type is its category, or one of these.
PADDING, HIRAGANA, KATAKANA, APOSTROPHE, HYPHEN, PERIOD, COMMA, QUOTE = range(
    LINE_BREAK, LINE_BREAK + 8
)
TYPE_BITS = 5
_PUNCTUATION_TYPES = np.zeros(128, np.uint8)
_PUNCTUATION_TYPES[list(b"'-.,\"")] = APOSTROPHE, HYPHEN, PERIOD, COMMA, QUOTE


class WordDictionary(NamedTuple):
    """A training example must not see its own words, so each fold has entries from the others."""

    keys: Ints  # int64 (word count,): the results of `hash_word`
    table: Ints  # the hash table of `keys`
    bloom_filter: Bytes  # with one hash; it rejects most unknown words without probing `table`
    entries: Ints  # int16 (word count + 1, fold count): the last row is for unknown words

    @staticmethod
    def from_entries(keys: Ints, entries: Ints) -> WordDictionary:
        padded = np.pad(entries.astype(np.int16), ((0, 1), (0, 0)))
        bloom_filter = np.zeros(1 << (_FILTER_BYTES_PER_KEY * len(keys)).bit_length(), np.uint8)
        bloom_filter[(keys * HASH_MULTIPLIER >> 32) & (len(bloom_filter) - 1)] = 1
        return WordDictionary(keys, build_hash_table(keys), bloom_filter, padded)


class WordOccurrences(NamedTuple):
    """Each array has one item per word of the corpus."""

    keys: Ints
    folds: Ints
    tags: Ints  # the results of `hash_tag`
    casings: Ints  # 0 at a sentence start, else 1 for lower case and 2 for a capital


def hash_tag(tag: str) -> int:
    return zlib.crc32(tag.encode("utf-8", "surrogatepass")) % 2047 + 1


def build_dictionaries(
    occurrences: WordOccurrences, base: WordDictionary | None
) -> tuple[WordDictionary, WordDictionary]:
    """Return the dictionary for training, and that for prediction. Words of `base` keep entries."""
    base_keys = occurrences.keys[:0] if base is None else base.keys
    keys, ids = np.unique(np.append(occurrences.keys, base_keys), return_inverse=True)
    ids, base_ids = np.split(ids, [len(occurrences.keys)])

    # Column FOLD_COUNT has no occurrences, so the other folds' counts are the totals there.
    cells = (ids * (FOLD_COUNT + 1) + occurrences.folds) * 3 + occurrences.casings
    shape = len(keys), FOLD_COUNT + 1, 3
    counts = np.bincount(cells, minlength=np.prod(shape)).astype(np.int32).reshape(shape)
    initial, lower, upper = np.moveaxis(counts.sum(1, np.int32, keepdims=True) - counts, 2, 0)
    frequencies = np.digitize(initial + lower + upper, _FREQUENCY_THRESHOLDS)
    casings = (4 * lower > upper) + 2 * (4 * upper > lower)

    pairs, pair_counts = np.unique(ids << 11 | occurrences.tags, return_counts=True)
    pairs = pairs[np.argsort(pair_counts, kind="stable")]
    tags = np.zeros(len(keys), np.int64)
    tags[pairs >> 11] = pairs & 2047  # the most frequent is assigned last
    entries = (tags[:, None] << TAG_SHIFT | casings << 2 | frequencies) * (frequencies > 0)
    if base is not None:
        entries[base_ids] = base.entries[:-1]
    training = WordDictionary.from_entries(keys, entries[:, :-1])
    return training, training._replace(
        entries=np.append(entries[:, -1], 0).astype(np.int16)[:, None]
    )


@inline_kernel
def get_fold(dictionary: WordDictionary, offset: int, byte_count: int) -> int:
    """Return the fold of byte `offset` in a text of `byte_count` bytes; 0 in prediction."""
    fold_count = dictionary.entries.shape[1]
    return 0 if fold_count == 1 else offset * fold_count // byte_count


@inline_kernel
def get_entry(dictionary: WordDictionary, key: np.int64, fold: int) -> np.int64:
    if not dictionary.bloom_filter[unsigned(compute_first_slot(dictionary.bloom_filter, key))]:
        return np.int64(0)
    return np.int64(dictionary.entries[find_index(dictionary.table, key), fold])


@inline_kernel
def get_symbol(code: np.int64) -> np.int64:
    """Return `code` in lower case, with one symbol for all digits and one for all white space."""
    category = get_category(code)
    if category == DIGIT or category >= SPACE:
        return np.int64(ord("0") if category == DIGIT else ord(" "))
    folded = fold_character(code)
    return folded if folded else code


@inline_kernel
def get_character_type(code: np.int64) -> np.int64:
    category = get_category(code)
    if 0x3040 <= code <= 0x30FF and category in (UNCASED, IDEOGRAPH):
        return np.int64(HIRAGANA if code < 0x30A0 else KATAKANA)
    if category <= DIGIT:
        return category
    folded = fold_character(code)
    is_common = folded < len(_PUNCTUATION_TYPES) and _PUNCTUATION_TYPES[folded] != 0
    return np.int64(_PUNCTUATION_TYPES[folded]) if is_common else min(category, np.int64(SPACE))


@inline_kernel
def hash_word(data: Bytes, start: int, end: int) -> np.int64:
    """Return the hash of the symbols of `data[start:end]`."""
    key = HASH_SEED
    while start < end:
        key = extend_hash(key, get_symbol(get_code_point(data, start)))
        start = find_next_character(data, start)
    return key


@kernel(cost=lambda words: 20 * len(words.starts))
def hash_words(words: Spans) -> Ints:
    keys = np.empty(len(words.starts), np.int64)
    for index in range(len(keys)):
        keys[index] = hash_word(words.data, words.starts[index], words.ends[index])
    return keys
