"""Tokenization, lexicon lookup, and the classification of tokens as correctable or not."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.hash_table import ABSENT, find_index
from postagger.runtime.jit import inline_kernel, kernel
from postagger.spelling.letters import APOSTROPHE, MAX_WORD_LENGTH, extend_hash
from postagger.spelling.lexicon import NO_WORD, OTHER_PUNCTUATION, SENTENCE_END, UNKNOWN_WORD
from postagger.text import Tokens, encode, tokenize
from postagger.text.characters import (
    MARK,
    TERMINAL,
    UPPER,
    build_ascii_set,
    find_next_character,
    find_previous_character,
    fold_character,
    get_byte,
    get_category_at,
    get_code_point,
    is_in_set,
    is_space,
    strip_accent,
)

# Token classes. Only the last two are correctable.
PUNCTUATION = 0
LITERAL = 1  # a number, an address, an identifier, a compound, or a word in another script
FOREIGN = 2  # an unknown lower-case word with an accent
PROTECTED = 3  # a name, or a word adjacent to code or to an apostrophe
SENTENCE_INITIAL = 4  # a capitalized word that starts a sentence
LOWERCASE = 5

_OPENING_MARKS = build_ascii_set("([\"'")
_CLOSING_MARKS = build_ascii_set(")]\"'.,;:!?")
_APOSTROPHES = build_ascii_set("'")
_OPERATORS = build_ascii_set("={}|\\")
_SEPARATOR_CODE_POINTS = (ord("–"), ord("—"), ord("…"), 0xFEFF)
_MAX_MARK_COUNT = 6  # between a word and the separator on either side

_extend_hash = inline_kernel(extend_hash)


class ClassifiedTokens(NamedTuple):
    tokens: Tokens  # one sentence per line
    word_ids: Ints  # (token_count,)
    classes: Bytes  # (token_count,)

    def get_line_indices(self, token_indices: Ints) -> Ints:
        return np.searchsorted(self.tokens.sentence_starts, token_indices, "right") - 1

    def get_neighbor_ids(self, token_indices: Ints) -> tuple[Ints, Ints]:
        """Return the word IDs before and after each of `token_indices`, within its line."""
        is_last = self.tokens.mark_sentence_ends()
        line_start = np.where(
            self.classes[token_indices] == SENTENCE_INITIAL, SENTENCE_END, NO_WORD
        )
        left = np.where(is_last[token_indices - 1], line_start, self.word_ids[token_indices - 1])
        right = self.word_ids.take(token_indices + 1, mode="clip")
        return left, np.where(is_last[token_indices], NO_WORD, right)


def classify_tokens(text: str, word_table: Ints) -> ClassifiedTokens:
    """Tokenize `text` by the Brown convention, which keeps `don't` whole, and classify it."""
    tokens = tokenize(encode(text), "brown", by_line=True)
    word_ids = np.empty(len(tokens.starts), np.int64)
    classes = np.empty(len(tokens.starts), np.uint8)
    _fill_classes(tokens, word_table, word_ids, classes)
    return ClassifiedTokens(tokens, word_ids, classes)


@kernel(cost=lambda tokens, *_: 40 * len(tokens.starts))
def _fill_classes(tokens: Tokens, word_table: Ints, word_ids: Ints, classes: Bytes) -> None:
    data, line_starts = tokens.data, tokens.sentence_starts
    for line in range(len(line_starts) - 1):
        is_sentence_start = True
        for token in range(line_starts[line], line_starts[line + 1]):
            start, end = tokens.starts[token], tokens.ends[token]
            word_id, token_class = _look_up_token(data, start, end, word_table)
            if token_class == PUNCTUATION:
                is_sentence_start |= word_id == SENTENCE_END
            else:
                is_name = token_class == SENTENCE_INITIAL and not is_sentence_start
                if is_name or (token_class > PROTECTED and not _is_delimited(data, start, end)):
                    token_class = PROTECTED
                # A capitalized word is part of a name unless a lower-case word or `I` follows.
                is_pronoun = end - start == 1 and data[start] == ord("I")
                follows_initial = (
                    token > line_starts[line] and classes[token - 1] == SENTENCE_INITIAL
                )
                if follows_initial and token_class != LOWERCASE and not is_pronoun:
                    classes[token - 1] = PROTECTED
                is_sentence_start = False
            word_ids[token], classes[token] = word_id, token_class


@inline_kernel
def _look_up_token(data: Bytes, start: int, end: int, word_table: Ints) -> tuple[int, int]:
    """Return the word ID of `data[start:end]`, and its class without regard to context."""
    category = get_category_at(data, start)
    if category > MARK and get_category_at(data, find_previous_character(data, end)) > MARK:
        return (SENTENCE_END if category == TERMINAL else OTHER_PUNCTUATION), PUNCTUATION
    token_class = SENTENCE_INITIAL if category == UPPER else LOWERCASE
    word_hash = stem_hash = np.int64(0)
    offset, length, stem_length, is_accented = start, 0, -MAX_WORD_LENGTH, False
    while offset < end:
        byte = np.int64(data[offset])
        if ord("a") <= byte <= ord("z"):
            code = byte & 31
        elif ord("A") <= byte <= ord("Z"):
            code, token_class = byte & 31, PROTECTED if length else token_class
        elif length and get_code_point(data, offset) in (ord("'"), ord("’")):
            code, stem_hash, stem_length = np.int64(APOSTROPHE), word_hash, length
        elif strip_accent(get_code_point(data, offset)) > 0:
            code, is_accented = strip_accent(get_code_point(data, offset)) & 31, True
        else:
            return UNKNOWN_WORD, LITERAL
        word_hash, length = _extend_hash(word_hash, code), length + 1
        offset = find_next_character(data, offset)
    if length > MAX_WORD_LENGTH:
        return UNKNOWN_WORD, LITERAL
    word_id = find_index(word_table, word_hash)
    if stem_length == length - 1:  # The apostrophe may be a closing quote.
        word_id, token_class = find_index(word_table, stem_hash), PROTECTED
    elif word_id == ABSENT and stem_length == length - 2 and data[end - 1] | 32 == ord("s"):
        word_id = find_index(word_table, stem_hash)  # a possessive
        token_class = token_class if word_id == ABSENT else PROTECTED
    if is_accented:
        token_class = FOREIGN if word_id == ABSENT and token_class == LOWERCASE else LITERAL
    return (UNKNOWN_WORD if word_id == ABSENT else word_id), token_class


@inline_kernel
def _is_delimited(data: Bytes, start: int, end: int) -> bool:
    """Return whether only prose punctuation lies between a word and a separator on each side."""
    left, right = find_previous_character(data, start), end
    if _is_separator(data, left, -1) and _is_separator(data, right, 1):
        return True
    if _is_mark(_APOSTROPHES, data, left) or _is_mark(_APOSTROPHES, data, right):
        return False  # It may mark an elision, as in `'twould` and `nothin'`.
    for _ in range(_MAX_MARK_COUNT):
        if not _is_mark(_OPENING_MARKS, data, left):
            break
        left = find_previous_character(data, left)
    for _ in range(_MAX_MARK_COUNT):
        if not _is_mark(_CLOSING_MARKS, data, right):
            break
        right = find_next_character(data, right)
    return _is_separator(data, left, -1) and _is_separator(data, right, 1)


@inline_kernel
def _is_mark(marks: Bytes, data: Bytes, offset: int) -> bool:
    """Return whether the character at `offset` is in `marks`, or is a typographic form of one."""
    if get_byte(data, offset) < 0x80:
        return is_in_set(marks, data, offset)
    folded = fold_character(get_code_point(data, offset))
    return bool(folded < 0x80 and marks[folded] != 0)


@inline_kernel
def _is_separator(data: Bytes, offset: int, direction: int) -> bool:
    """Return whether `offset` holds a dash, an ellipsis, or a space with no operator beyond it."""
    byte = get_byte(data, offset)
    if byte == ord(" "):
        return not is_in_set(_OPERATORS, data, offset + direction)
    if byte == get_byte(data, offset + direction):
        beyond = get_byte(data, offset + 2 * direction)
        if byte == ord(".") == beyond or (byte == ord("-") and ord("a") <= beyond | 32 <= ord("z")):
            return True
    return is_space(data, offset) or get_code_point(data, offset) in _SEPARATOR_CODE_POINTS
