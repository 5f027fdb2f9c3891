"""The attributes of a token that is the context of a decision."""

import numpy as np

from postagger.containers.array_types import Ints
from postagger.crf.feature_hashing import narrow_hash
from postagger.runtime.jit import internal_kernel
from postagger.segmentation.dictionary import (
    CASING_BITS,
    TAG_SHIFT,
    TYPE_BITS,
    WordDictionary,
    get_character_type,
    get_entry,
    get_fold,
    hash_word,
)
from postagger.text.characters import find_previous_character, get_code_point
from postagger.text.spans import Spans

_NAMES = "word", "shape", "suffix", "tag", "case"
TOKEN_ATTRIBUTE_COUNT = len(_NAMES)
MAX_WORD_BYTES = 48  # of a longer token, only a prefix is read


def name_token_attributes(*tokens: str) -> list[str]:
    """Return the names, such as "next.tag", of what `fill_token_attributes` writes."""
    return [f"{token}.{name}" for token in tokens for name in _NAMES]


@internal_kernel
def fill_token_attributes(
    dictionary: WordDictionary, tokens: Spans, index: int, attributes: Ints, offset: int
) -> None:
    """Describe token `index` at `attributes[offset:]`. A negative `index` means no token."""
    word = shape = suffix = entry = np.int64(0)
    if index >= 0:
        data, start, end = tokens.data, tokens.starts[index], tokens.ends[index]
        if end - start > MAX_WORD_BYTES:
            end = find_previous_character(data, start + MAX_WORD_BYTES)
        key, last = hash_word(data, start, end), find_previous_character(data, end)
        word, entry = (
            narrow_hash(key),
            get_entry(dictionary, key, get_fold(dictionary, start, len(data))),
        )
        last_code = get_code_point(data, last)
        length = min(-((start - end) // (end - last)), 5)  # in characters as wide as the last
        shape = length << TYPE_BITS | get_character_type(get_code_point(data, start))
        shape = shape << TYPE_BITS | get_character_type(last_code)
        suffix = last_code
        if last > start:
            suffix += get_code_point(data, find_previous_character(data, last)) << 10
    attributes[offset], attributes[offset + 1], attributes[offset + 2] = word, shape, suffix
    attributes[offset + 3] = entry >> TAG_SHIFT
    attributes[offset + 4] = (entry & CASING_BITS) + (entry > 0)
