"""Words as rows of letter codes, and the hashes and keys computed from them.

A row is PADDING, the word's letter codes, and PADDING up to ROW_WIDTH. Each key function accepts
one row inside a kernel, or the result of `transpose_rows`, for which NumPy computes all keys.
"""

import re
from collections.abc import Iterable
from string import ascii_lowercase
from typing import Any

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.hash_table import HASH_MULTIPLIER

ALPHABET = f" {ascii_lowercase}'"
PADDING = 0
APOSTROPHE = ALPHABET.index("'")
ALPHABET_SIZE = len(ALPHABET)
MAX_WORD_LENGTH = 24
ROW_WIDTH = MAX_WORD_LENGTH + 2

type Row = Bytes | bytes

SYMBOL_BITS = 5  # per letter or sound of a key
SPELLING_KEY_LENGTH = 8
PHONETIC_KEY_LENGTH = 6

is_encodable = re.compile(f"[A-Za-z][A-Za-z']{{0,{MAX_WORD_LENGTH - 1}}}").fullmatch

_ENCODING = bytes.maketrans((ALPHABET + ALPHABET.upper()).encode(), bytes(range(ALPHABET_SIZE)) * 2)
_DECODING = bytes.maketrans(bytes(range(ALPHABET_SIZE)), ALPHABET.encode())


def normalize_apostrophes(word: str) -> str:
    return word.replace("’", "'")


def encode_word(word: str) -> bytes:
    """Return the row of `word`, which must satisfy `is_encodable`."""
    return f" {word}".ljust(ROW_WIDTH).encode().translate(_ENCODING)


def encode_words(words: Iterable[str]) -> Bytes:
    """Return the rows of `words`, of shape (word_count, ROW_WIDTH)."""
    return np.frombuffer(bytearray().join(map(encode_word, words)), np.uint8).reshape(-1, ROW_WIDTH)


def decode_word(row: Bytes) -> str:
    return row.tobytes().translate(_DECODING).decode().strip()


def compute_case_mask(word: str) -> int:
    """Return a bit mask in which bit i is set if letter i of `word` is upper case."""
    return 0 if word.islower() else sum(char.isupper() << i for i, char in enumerate(word))


def apply_case_mask(word: str, case_mask: int) -> str:
    if not case_mask:
        return word
    return "".join(char.upper() if case_mask >> i & 1 else char for i, char in enumerate(word))


def transpose_rows(rows: Bytes) -> Ints:
    """Return `rows` with shape (ROW_WIDTH, word_count), for the vectorized key functions."""
    return np.ascontiguousarray(rows.T)


def extend_hash(word_hash: Any, code: Any) -> Any:
    """Return `word_hash` extended by one letter code. The hash of the empty word is 0."""
    return ((word_hash ^ (word_hash >> 29)) + code) * HASH_MULTIPLIER


def hash_words(rows: Bytes) -> Ints:
    """Return the hash of each row, of shape (word_count,)."""
    hashes = np.zeros(len(rows), np.int64)
    for column in transpose_rows(rows):
        (unfinished,) = column.nonzero()
        hashes[unfinished] = extend_hash(hashes[unfinished], column[unfinished])
    return hashes


def compute_spelling_key(row: Any) -> Any:
    """Return the first SPELLING_KEY_LENGTH letters, packed into an integer."""
    key = np.int64(0)
    for i in range(1, SPELLING_KEY_LENGTH + 1):
        key = (key << SYMBOL_BITS * (row[i] != PADDING)) | row[i]
    return key


def compute_letter_set(row: Any) -> Any:
    """Return a bit mask of the letter codes that occur in `row`."""
    mask = np.int64(0)
    for i in range(ROW_WIDTH):
        mask = mask | (np.int64(1) << row[i])
    return mask


def _build_sound_table() -> Ints:
    """Return the consonant class, or 0, of each [previous letter, letter, next letter]."""
    any_letter, vowels = ALPHABET, "aeiouy"
    consonants = "bcdfgjklmnpqrstvxz"
    rules = [  # Later rules override earlier ones.
        *((any_letter, letter, any_letter, letter) for letter in consonants),
        (" ", vowels, any_letter, "a"),
        (" ", "h", any_letter, "h"),
        (" ", "w", vowels + "h", "w"),
        (any_letter, "cqx", any_letter, "k"),
        (any_letter, "c", "eiy", "s"),
        (any_letter, "z", any_letter, "s"),
        (any_letter, "j", any_letter, "g"),
        (any_letter, "v", any_letter, "f"),
        (any_letter, "p", "h", "f"),
        (vowels + "cnpr", "t", "i", "s"),
        (vowels, "t", "c", " "),
        (vowels, "d", "gj", " "),
        (vowels, "g", "h", " "),
        (" ", "gkp", "n", " "),
        (" ", "p", "s", " "),
        ("m", "bn", " ", " "),
    ]
    table = np.zeros((ALPHABET_SIZE,) * 3, np.uint8)
    for *context, sound in rules:
        cells = np.ix_(*([ALPHABET.index(char) for char in chars] for chars in context))
        table[cells] = ALPHABET.index(sound)
    return table


SOUND_TABLE = _build_sound_table()


def compute_phonetic_key(row: Any) -> Any:
    """Return the first consonant sounds, packed into an integer. `fonetik` matches `phonetic`."""
    key = np.int64(0)
    for i in range(1, 17):
        sound = SOUND_TABLE[row[i - 1], row[i], row[i + 1]]
        has_capacity = key >> SYMBOL_BITS * (PHONETIC_KEY_LENGTH - 1) == 0
        is_appended = (sound != 0) & (sound != key & 31) & has_capacity
        key = (key << SYMBOL_BITS * is_appended) | sound * is_appended
    return key


def delete_symbol(key: Any, index: int) -> Any:
    """Return `key` without its letter or sound at `index`, counted from the end."""
    shift = SYMBOL_BITS * index
    return (key >> shift + SYMBOL_BITS << shift) | (key & (1 << shift) - 1)
