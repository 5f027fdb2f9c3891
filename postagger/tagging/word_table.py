"""The word table: all that is computed once for each distinct word, and reused for its tokens.

A word is a spelling in a context, which is its sentence's casing and whether it starts the
sentence. The table changes the time of decoding, never the result. It is not thread-safe.
"""

import math
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import intern_key
from postagger.crf.cascade import BOUNDARY_SYMBOL, NEIGHBORHOOD_SIZE, fill_symbol_sums
from postagger.crf.local_scores import Symbols
from postagger.hmm.sparse import Lattice
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.runtime.jit import (
    allocating_kernel,
    internal_kernel,
    prefetch,
    shared_kernel,
    unsigned,
)
from postagger.tagging.attributes import LOG_FREQUENCY, ROW_LENGTH, fill_word_attributes
from postagger.tagging.lexicon.lookup import FIRST, INITIAL, count_initial_tokens, fill_candidates
from postagger.tagging.scorer import Scorer
from postagger.text import Tokens
from postagger.text.span_hashing import hash_span
from postagger.text.spans import Spans
from postagger.text.word_hashes import classify_casing

OVERREAD = 2  # a reader may copy this many candidates past a word's first without a bounds test

_LINE_BYTES = 64
_ATTRIBUTE_LINE_COUNT = ROW_LENGTH * 4 // _LINE_BYTES
_SUM_LINE_COUNT = NEIGHBORHOOD_SIZE * BLOCK_WIDTH * 2 // _LINE_BYTES  # all, if the labels are flat
_MAX_CAPACITY = 1 << 17
_MAX_BYTES = 96 << 20  # of address space; only the entries in use take memory


class WordTable(NamedTuple):
    """Arrays by word id. The id BOUNDARY_SYMBOL is the padding around a sentence."""

    slots: Ints  # int64: for `intern_key`
    size: Ints  # int64 (1,): the number of ids in use
    rows: Ints  # int64: the word's row in the lexicon, or ABSENT
    symbols: Symbols  # the lexicon's candidates, and for a CRF their class
    attributes: Ints  # int32 (capacity, ROW_LENGTH), with no columns for an HMM
    sums: Ints  # int16 (capacity, NEIGHBORHOOD_SIZE, dense count): from `fill_symbol_sums`


def compute_table_capacity(scorer: Scorer) -> int:
    """Return the number of words that a long-lived table holds."""
    sample = allocate_word_table(scorer, 1)
    word_bytes = sum(array.nbytes for array in (*sample.symbols.priors[2:], *sample[4:]))
    return min(_MAX_CAPACITY, _MAX_BYTES // word_bytes)


def allocate_word_table(scorer: Scorer, capacity: int) -> WordTable:
    """Return an empty table for the ids below `capacity`."""
    candidate_count = capacity * scorer.lexicon.max_width + OVERREAD
    priors = Lattice(
        np.zeros(1, np.int64),
        np.zeros(capacity + 1, np.int64),
        np.empty(candidate_count, np.int32),
        np.empty(candidate_count),
    )
    return WordTable(
        np.zeros(2 << int(capacity - 1).bit_length(), np.int64),
        np.zeros(1, np.int64),
        np.empty(capacity, np.int64),
        Symbols(priors, np.empty(capacity, np.int32)),
        _allocate_aligned((capacity, ROW_LENGTH if len(scorer.crf.templates) else 0), np.int32),
        _allocate_aligned(
            (capacity, NEIGHBORHOOD_SIZE, scorer.crf.structure.dense_count), np.int16
        ),
    )


def _allocate_aligned(shape: tuple[int, ...], dtype: type) -> Ints:
    """Return an uninitialized array that starts at a cache line."""
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _LINE_BYTES)


@shared_kernel()
def encode_words(scorer: Scorer, table: WordTable, tokens: Tokens, word_ids: Ints) -> None:
    """Write the id of each token of the sentences of `tokens` to `word_ids`, adding new words.

    `table` has a capacity above `len(word_ids)`. It is emptied first if it might overflow.
    """
    first_id = table.size[0]
    if first_id + len(word_ids) > len(table.rows):
        table.slots[:], first_id = 0, 0
    scratch = np.empty((4, len(word_ids)), np.int64)
    keys, contexts, starts, ends = scratch[0], scratch[1], scratch[2], scratch[3]
    _hash_tokens(table.slots, tokens, keys, contexts)
    next_id = max(first_id, BOUNDARY_SYMBOL + 1)
    count = _assign_ids(table, tokens, next_id, scratch, word_ids)
    if count or not first_id:
        words = Spans(tokens.data, starts[:count], ends[:count])
        _add_words(scorer, table, words, contexts, next_id)
        if len(scorer.crf.templates):
            table.attributes[BOUNDARY_SYMBOL] = 0
            table.symbols.prior_classes[BOUNDARY_SYMBOL] = 0
            fill_symbol_sums(
                scorer.crf, table.symbols, table.attributes, first_id, next_id + count, table.sums
            )
    table.size[0] = next_id + count
    _prefetch_candidates(table.symbols.priors, word_ids)


@internal_kernel
def _hash_tokens(slots: Ints, tokens: Tokens, keys: Ints, contexts: Ints) -> None:
    data, bounds, step = tokens.data, tokens.sentence_starts, unsigned(0)
    for sentence in range(len(bounds) - 1):
        casing, first = classify_casing(tokens, sentence), bounds[sentence]
        initial_end = first + count_initial_tokens(tokens, sentence)
        for token in range(first, bounds[sentence + 1]):
            start, end = tokens.starts[unsigned(token)], tokens.ends[unsigned(token)]
            contexts[step] = context = (
                casing | INITIAL * int(token < initial_end) | FIRST * int(token == first)
            )
            keys[step] = key = hash_span(data, start, end, context)
            prefetch(slots, key & (len(slots) - 1))
            step += unsigned(1)


@internal_kernel
def _assign_ids(
    table: WordTable, tokens: Tokens, next_id: int, scratch: Ints, word_ids: Ints
) -> int:
    """Fill `word_ids`, and return the number of new words.

    The rows of `scratch` are keys, contexts, starts and ends. The last three receive the new words.
    """
    count, first_token, priors = 0, tokens.sentence_starts[0], table.symbols.priors
    has_attributes, sum_count = table.attributes.size > 0, table.sums[0].size
    for step in range(len(word_ids)):
        word_ids[step] = word = intern_key(table.slots, scratch[0, step], next_id + count)
        prefetch(priors.step_starts, word)
        if has_attributes:
            for line in range(_ATTRIBUTE_LINE_COUNT):
                prefetch(table.attributes, word * ROW_LENGTH + line * _LINE_BYTES // 4)
            for line in range(_SUM_LINE_COUNT):
                prefetch(table.sums, word * sum_count + line * _LINE_BYTES // 2)
        if word == next_id + count:
            scratch[1, count] = scratch[1, step]
            scratch[2, count] = tokens.starts[first_token + step]
            scratch[3, count] = tokens.ends[first_token + step]
            count += 1
    return count


@internal_kernel
def _prefetch_candidates(priors: Lattice, word_ids: Ints) -> None:
    for word in word_ids:
        prefetch(priors.states, priors.step_starts[unsigned(word)])
        prefetch(priors.scores, priors.step_starts[unsigned(word)])


@allocating_kernel
def _add_words(scorer: Scorer, table: WordTable, words: Spans, contexts: Ints, first: int) -> None:
    """Fill the candidates and attributes of `words`, whose ids start at `first`."""
    last, priors = first + len(words.starts), table.symbols.priors
    rows = table.rows[first:last]
    added = Lattice(
        priors.sequence_starts, priors.step_starts[first:], priors.states, priors.scores
    )
    fill_candidates(scorer.lexicon, words, contexts, rows, added)
    if len(scorer.crf.templates):
        attributes = table.attributes[first:last]
        fill_word_attributes(
            scorer.lexicon, scorer.label_properties, words, contexts, added, rows, attributes
        )
        for word in range(first, last):
            table.symbols.prior_classes[word] = table.attributes[word, LOG_FREQUENCY]
