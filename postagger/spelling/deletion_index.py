"""A symmetric-deletion index, which retrieves words with a similar spelling or pronunciation.

Each word is indexed under its key, and under that key with any one symbol deleted. Two keys that
differ by an insertion, a deletion, a substitution or a transposition then share an indexed form.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.runtime.jit import inline_kernel
from postagger.spelling import letters
from postagger.spelling.letters import PHONETIC_KEY_LENGTH, SPELLING_KEY_LENGTH, SYMBOL_BITS
from postagger.spelling.lexicon import WORD_ID_BITS, SpellingLexicon

# Key types.
SPELLING, PHONETIC, SHORTENED_PHONETIC = range(3)

# Columns of `DeletionIndex.attributes`.
PHONETIC_KEY, LETTER_SET, LENGTH, IS_NAME = range(4)

_KEY_HASH_BITS = SYMBOL_BITS * SPELLING_KEY_LENGTH + 2
_BUCKET_BITS = 19


class DeletionIndex(NamedTuple):
    postings: Ints  # int64, ascending: key hash << WORD_ID_BITS | word ID
    bucket_starts: Ints  # int32: the offsets of `postings`, grouped by their top _BUCKET_BITS
    attributes: Ints  # int32 (word_count, 4); zero for a word that is not a candidate


def _hash_key(key_type: int, key: Any) -> Any:
    """Return a collision-free hash: multiplication by an odd number is a bijection."""
    return (key << 2 | key_type) * HASH_MULTIPLIER & (1 << _KEY_HASH_BITS) - 1


hash_key = inline_kernel(_hash_key)


def build_deletion_index(lexicon: SpellingLexicon) -> DeletionIndex:
    (word_ids,) = lexicon.is_candidate.nonzero()
    columns = letters.transpose_rows(lexicon.letters[word_ids])
    phonetic_keys = letters.compute_phonetic_key(columns)
    attributes = np.zeros((len(lexicon.counts), 4), np.int32)
    attributes[word_ids, PHONETIC_KEY] = phonetic_keys
    attributes[word_ids, LETTER_SET] = letters.compute_letter_set(columns)
    attributes[word_ids, LENGTH] = np.count_nonzero(columns, 0)
    attributes[word_ids, IS_NAME] = lexicon.case_masks[word_ids] > 0

    postings = np.empty(len(word_ids) * (SPELLING_KEY_LENGTH + PHONETIC_KEY_LENGTH + 2), np.int64)
    count = 0
    spelling_keys = letters.compute_spelling_key(columns)
    for key_type, keys, ids in _generate_keys(word_ids, spelling_keys, phonetic_keys):
        postings[count : count + len(keys)] = _hash_key(key_type, keys) << WORD_ID_BITS | ids
        count += len(keys)
    postings = postings[:count]
    postings.sort()
    lower_bounds = np.arange(1 << _BUCKET_BITS) << _KEY_HASH_BITS + WORD_ID_BITS - _BUCKET_BITS
    bucket_starts = np.append(postings.searchsorted(lower_bounds), count).astype(np.int32)
    return DeletionIndex(postings, bucket_starts, attributes)


def _generate_keys(
    word_ids: Ints, spelling_keys: Ints, phonetic_keys: Ints
) -> Iterator[tuple[int, Ints, Ints]]:
    """Yield a key type, keys of that type, and the ID of the word that each key indexes."""
    for key_type, shortened_type, keys, key_length in (
        (SPELLING, SPELLING, spelling_keys, SPELLING_KEY_LENGTH),
        (PHONETIC, SHORTENED_PHONETIC, phonetic_keys, PHONETIC_KEY_LENGTH),
    ):
        yield key_type, keys, word_ids
        for index in range(key_length):
            has_index = keys >> SYMBOL_BITS * index != 0
            yield shortened_type, letters.delete_symbol(keys[has_index], index), word_ids[has_index]


@inline_kernel
def get_bucket_range(index: DeletionIndex, key_hash: int) -> tuple[int, int]:
    """Return the range of `index.postings` that contains every posting of `key_hash`."""
    bucket = key_hash >> _KEY_HASH_BITS - _BUCKET_BITS
    return index.bucket_starts[bucket], index.bucket_starts[bucket + 1]
