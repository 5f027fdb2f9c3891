"""Sentences as one array of characters, with the rules' label for the gap before each."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.runtime.jit import inline_kernel, kernel, unsigned
from postagger.segmentation.dictionary import PADDING, TYPE_BITS, get_character_type, get_symbol
from postagger.text.characters import (
    LOWER,
    MARK,
    SPACE,
    find_next_character,
    get_code_point,
)
from postagger.text.rule_tokenizer.patterns import is_indivisible
from postagger.text.tokens import Tokens

# A gap's label. WORD_BOUNDARY is between the words of a multi-word token.
NO_BOUNDARY, TOKEN_BOUNDARY, WORD_BOUNDARY = range(3)
LABEL_COUNT = 3
LABEL_BITS = 0b11
FIXED = 0b100  # a flag: the rules' label is final
PADDING_LENGTH = 3  # between sentences, so that no feature reads another sentence

# The table of candidate gaps is indexed by gap classes, and after those by character trigrams.
GAP_CLASS_COUNT = 1 << 2 * TYPE_BITS + 3
_TRIGRAM_BITS = 17
CANDIDATE_TABLE_SIZE = GAP_CLASS_COUNT + (1 << _TRIGRAM_BITS)


class Characters(NamedTuple):
    """One item per character, per run of white space, and per position of padding."""

    symbols: Ints  # int32: the results of `get_symbol`
    types: Bytes  # the results of `get_character_type`
    offsets: Ints  # int64: byte offsets. That of padding is the end of the sentence before it.
    rule_labels: Bytes  # of the gap before the character, with any white space; may have FIXED

    @staticmethod
    def from_words(words: Tokens, is_continuation: Bools) -> Characters:
        """Decode the rules' `words`. `is_continuation` marks those after a WORD_BOUNDARY."""
        byte_count = int((words.ends - words.starts).sum())
        size = byte_count + len(words.starts) + PADDING_LENGTH * len(words.sentence_starts)
        dtypes = np.int32, np.uint8, np.int64, np.uint8
        characters = Characters._make(np.empty(size, dtype) for dtype in dtypes)
        size = _decode_characters(words, is_continuation, characters)
        return Characters._make(array[:size] for array in characters)


@kernel(cost=lambda words, *_: 50 * len(words.starts))
def _decode_characters(words: Tokens, is_continuation: Bools, characters: Characters) -> int:
    data, starts, ends, sentence_starts = words
    size = end = 0
    for sentence in range(len(sentence_starts)):
        for _ in range(PADDING_LENGTH):
            size = _append_character(characters, size, 0, PADDING, end, FIXED | TOKEN_BOUNDARY)
        if sentence == len(sentence_starts) - 1:
            break
        is_fixed = True
        for word in range(sentence_starts[sentence], sentence_starts[sentence + 1]):
            offset = starts[word]
            if word > sentence_starts[sentence] and offset > end:
                size = _append_character(characters, size, ord(" "), SPACE, end, FIXED)
            first, end, max_type = size, ends[word], 0
            while offset < end:
                code = get_code_point(data, offset)
                symbol, character_type = int(get_symbol(code)), int(get_character_type(code))
                label = FIXED if character_type in (MARK, SPACE) else NO_BOUNDARY
                size = _append_character(characters, size, symbol, character_type, offset, label)
                offset, max_type = find_next_character(data, offset), max(max_type, character_type)
            label = WORD_BOUNDARY if is_continuation[word] else TOKEN_BOUNDARY
            was_fixed = is_fixed
            is_fixed = max_type > LOWER and is_indivisible(data, starts[word], end)
            for index in range(first, size if is_fixed else first):
                characters.rule_labels[index] = FIXED
            characters.rule_labels[first] |= label | FIXED * was_fixed
    return size


@inline_kernel
def _append_character(
    characters: Characters, size: int, symbol: int, character_type: int, offset: int, label: int
) -> int:
    index = unsigned(size)
    characters.symbols[index], characters.types[index] = symbol, character_type
    characters.offsets[index], characters.rule_labels[index] = offset, label
    return size + 1


@inline_kernel
def find_left_character(characters: Characters, gap: int) -> int:
    """Return the index of the character before `gap`, skipping white space."""
    return gap - 1 - int(characters.types[unsigned(gap - 1)] == SPACE)


@inline_kernel
def get_candidate_keys(characters: Characters, gap: int) -> tuple[np.int64, np.int64]:
    """Return the two indices of `gap` in the table of candidates: its class and its trigram."""
    symbols, types, left = (
        characters.symbols,
        characters.types,
        find_left_character(characters, gap),
    )
    context = 2 * np.int64(characters.rule_labels[unsigned(gap)] & LABEL_BITS) + (gap - left - 1)
    gap_class = (context << TYPE_BITS | types[unsigned(left)]) << TYPE_BITS | types[unsigned(gap)]
    trigram = (np.int64(symbols[unsigned(left)]) << 20) + symbols[unsigned(gap)]
    trigram = (((trigram << 20) + symbols[unsigned(gap + 1)]) << 3) + context
    slot = (trigram * HASH_MULTIPLIER >> 64 - _TRIGRAM_BITS) & (1 << _TRIGRAM_BITS) - 1
    return gap_class, GAP_CLASS_COUNT + slot


@kernel
def compute_candidate_keys(characters: Characters, gaps: Ints) -> Ints:
    """Return `get_candidate_keys` for each of `gaps`, as int32 (gap count, 2)."""
    keys = np.empty((len(gaps), 2), np.int32)
    for index in range(len(gaps)):
        keys[index, 0], keys[index, 1] = get_candidate_keys(characters, gaps[index])
    return keys
