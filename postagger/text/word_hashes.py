"""Hashes of a word's form and suffixes, and its shape. The word is `data[start:end]`.

Saved models contain these hashes, so changing one requires a new model format and a migration.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.hash_table import ABSENT, HASH_MULTIPLIER, build_hash_table, find_index
from postagger.runtime.jit import inline_kernel, kernel, unsigned
from postagger.text import characters
from postagger.text.characters import (
    build_ascii_set,
    find_next_character,
    find_previous_character,
    fold_character,
    get_byte,
    get_category,
    get_code_point,
)
from postagger.text.spans import Spans
from postagger.text.tokens import Tokens

# A shape is a bitwise OR of these flags.
LETTERS = 1
DIGITS = 2
CAPITALIZED = 4
ALL_CAPITALS = 8
INNER_CAPITAL = 16
HYPHEN = 32
SYMBOLS = 64
EMOJI = 128
LEADING_SYMBOL = 256
NOT_LATIN = 512
CASE = CAPITALIZED | ALL_CAPITALS | INNER_CAPITAL

# The casing of a sentence. Capitalization indicates proper nouns only in SENTENCE_CASE.
SENTENCE_CASE, LOWER_CASE, UPPER_CASE, TITLE_CASE = range(4)

HASH_SEED = np.int64(-0x340D631B7BDDDCDB)  # the constants of the FNV-1a hash
_PRIME = np.int64(0x100000001B3)
_SIGN = np.int64(-(2**63))
EMPTY_WORD_KEY = np.int64(1)

# Penn Treebank escapes, and the character that each is looked up as.
_ESCAPES = {
    "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}",
    "``": "“", "''": "”", "--": "—", "...": "…",
}  # fmt: skip
_ESCAPE_STARTS = build_ascii_set("-`'.")
_ESCAPE_TABLE = build_hash_table(np.array([int.from_bytes(escape.encode()) for escape in _ESCAPES]))
_UNESCAPED = np.array([ord(code) for code in _ESCAPES.values()])
_FIRST_NOT_LATIN = 0x370
_MIN_TITLE_WORDS = 3  # fewer long capitalized words are probably a proper noun


class WordKeys(NamedTuple):
    """Each array is int64 (word count,)."""

    exact: Ints
    folded: Ints  # the key after `fold_character`
    shapes: Ints


@inline_kernel
def extend_hash(key: np.int64, value: int | np.integer) -> np.int64:
    """Return the FNV-1a hash `key` extended by `value`."""
    return (key ^ value) * _PRIME


@inline_kernel
def extend_word_key(key: np.int64, code: int | np.integer) -> np.int64:
    """Return the word key `key` extended by the code point `code`.

    A key of up to seven ASCII characters is their bytes after a leading 1. Other keys are negative.
    """
    if 0 <= key < 1 << 55 and code < 0x80:
        return (key << 8) | code
    mixed = key * HASH_MULTIPLIER
    return extend_hash(mixed ^ (mixed >> 31), code) | _SIGN


@inline_kernel
def _unescape_word(data: Bytes, start: int, end: int) -> int:
    """Return the code point for which the word is a Penn Treebank escape, or 0."""
    if not _ESCAPE_STARTS[get_byte(data, start)] & (end - start >= 2) & (end - start <= 5):
        return 0
    packed = np.int64(0)
    for offset in range(start, end):
        packed = (packed << 8) | np.int64(data[offset])
    escape = find_index(_ESCAPE_TABLE, packed)
    return 0 if escape == ABSENT else _UNESCAPED[escape]


@inline_kernel
def compute_exact_key(data: Bytes, start: int, end: int) -> np.int64:
    """Return the key of the word without folding."""
    code = _unescape_word(data, start, end)
    if code > 0:
        return extend_word_key(EMPTY_WORD_KEY, code)
    key, offset = EMPTY_WORD_KEY, start
    if start + 8 <= len(data):  # one 64-bit load replaces seven iterations of the loop below
        packed, size = np.int64(0), min(end - start, 7)
        for index in range(8):
            packed = (packed << 8) | np.int64(data[unsigned(start) + unsigned(index)])
        packed = (packed >> 8 >> 8 * (7 - size)) & ((1 << 8 * size) - 1)
        if not packed & 0x80_8080_8080_8080:
            key, offset = packed | (1 << 8 * size), start + size
    while offset < end:
        key, offset = (
            extend_word_key(key, get_code_point(data, offset)),
            find_next_character(data, offset),
        )
    return key


@inline_kernel
def compute_key_and_shape(data: Bytes, start: int, end: int) -> tuple[np.int64, int]:
    """Return the key of the word's folded form, and its shape."""
    unescaped = _unescape_word(data, start, end)
    if unescaped > 0:
        return extend_word_key(EMPTY_WORD_KEY, fold_character(np.int64(unescaped))), LEADING_SYMBOL
    key = EMPTY_WORD_KEY
    shape = length = upper_count = lower_count = 0
    offset = start
    while offset < end:
        code = get_code_point(data, offset)
        category, folded = get_category(code), fold_character(code)
        if category == characters.LOWER:
            shape, lower_count = shape | LETTERS, lower_count + 1
        elif category == characters.UPPER:
            shape |= LETTERS | (INNER_CAPITAL if length else CAPITALIZED)
            upper_count += 1
        elif category == characters.DIGIT:
            shape |= DIGITS
        elif category == characters.EMOJI:
            shape |= EMOJI
        elif category > characters.EMOJI:
            shape |= LEADING_SYMBOL if not length else HYPHEN if folded == ord("-") else SYMBOLS
        elif category != characters.MARK:
            shape |= LETTERS
        if code >= _FIRST_NOT_LATIN and category <= characters.LOWER:
            shape |= NOT_LATIN
        if folded:
            key, length = extend_word_key(key, folded), length + 1
        offset = find_next_character(data, offset)
    if upper_count > 1 and not lower_count:
        shape = shape & ~CASE | ALL_CAPITALS
    return key, shape


@inline_kernel
def extend_suffix_hash(key: np.int64, data: Bytes, start: int, end: int) -> tuple[np.int64, int]:
    """Extend the suffix hash `key` by the folded character before `end`. Return it and the new end.

    Every digit hashes as 0. Past `start`, the suffix is padded with a boundary symbol.
    """
    unescaped = _unescape_word(data, start, end)
    if unescaped > 0:
        return extend_hash(key, fold_character(np.int64(unescaped))), start
    while end > start:
        end = find_previous_character(data, end)
        code = get_code_point(data, end)
        if fold_character(code):
            is_digit = get_category(code) == characters.DIGIT
            return extend_hash(key, ord("0") if is_digit else fold_character(code)), end
    return extend_hash(key, 1), start


@inline_kernel
def classify_casing(tokens: Tokens, sentence: int) -> int:
    """Return the casing of sentence number `sentence`, such as SENTENCE_CASE."""
    data = tokens.data
    capitalized_count = mixed_count = long_mixed_count = lower_count = long_lower_count = 0
    for token in range(tokens.sentence_starts[sentence], tokens.sentence_starts[sentence + 1]):
        start, end = tokens.starts[token], tokens.ends[token]
        category = get_category(get_code_point(data, start)) if start < end else characters.SPACE
        if category == characters.UPPER and not (end == start + 1 and data[start] == ord("I")):
            last = get_code_point(data, find_previous_character(data, end))
            is_mixed = get_category(last) == characters.LOWER
            capitalized_count, mixed_count = capitalized_count + 1, mixed_count + is_mixed
            long_mixed_count += is_mixed and end - start > 3
        elif category == characters.LOWER:
            lower_count, long_lower_count = lower_count + 1, long_lower_count + (end - start > 3)
        if capitalized_count and long_lower_count:  # a title has only short words in lower case
            return SENTENCE_CASE
    if not capitalized_count:
        return LOWER_CASE if lower_count else SENTENCE_CASE
    if not (lower_count or mixed_count):
        return UPPER_CASE
    is_title = long_mixed_count >= _MIN_TITLE_WORDS and capitalized_count > lower_count
    return TITLE_CASE if is_title else SENTENCE_CASE


def compute_word_keys(words: Spans) -> WordKeys:
    keys = WordKeys(*np.empty((3, words.size), np.int64))
    _fill_word_keys(words, keys)
    return keys


@kernel(cost=lambda words, _: 20 * len(words.starts))
def _fill_word_keys(words: Spans, keys: WordKeys) -> None:
    for word in range(len(words.starts)):
        start, end = words.starts[word], words.ends[word]
        keys.exact[word] = compute_exact_key(words.data, start, end)
        keys.folded[word], keys.shapes[word] = compute_key_and_shape(words.data, start, end)
