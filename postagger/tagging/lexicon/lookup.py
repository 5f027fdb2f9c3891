"""From words to a lattice of their candidate states, scored by the lexicon.

A frequent word has its relative frequencies. Any other has those of `unknown_words`.
"""

import math

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import ABSENT, find_index, prefetch_slot
from postagger.hmm.sparse import Lattice
from postagger.hmm.sparse.lattice import insert_candidate
from postagger.runtime.jit import (
    bind_kernel,
    inline_kernel,
    internal_kernel,
    prefetch,
    shared_kernel,
    unsigned,
)
from postagger.tagging.lexicon.lexicon import TaggerLexicon, find_caseless_row, is_user_row
from postagger.tagging.lexicon.unknown_words import InterpolationBuffer, interpolate_distributions
from postagger.text import Tokens
from postagger.text.characters import is_letter
from postagger.text.spans import Spans
from postagger.text.word_hashes import (
    LETTERS,
    SENTENCE_CASE,
    compute_exact_key,
    compute_key_and_shape,
)

# A word's context is its sentence's casing, in a bitwise OR with any of the two flags.
CASING_MASK = 3
INITIAL = 4  # it is among the tokens that `count_initial_tokens` counts
FIRST = 8


def look_up_words(lexicon: TaggerLexicon, words: Spans) -> tuple[Lattice, Ints]:
    """Return the lattice of `words`, most probable state first, and each word's row or ABSENT.

    Each word is taken to be in the middle of a sentence in SENTENCE_CASE.
    """
    lattice = Lattice.allocate(np.array([0, words.size]), lexicon.max_width)
    rows = np.empty(words.size, np.int64)
    bind_kernel(fill_candidates, lexicon)(words, np.full(words.size, SENTENCE_CASE), rows, lattice)
    return lattice.trim(), rows


@shared_kernel(cost=lambda lexicon, words, *_: (50 + lexicon.max_width) * words.size)
def fill_candidates(
    lexicon: TaggerLexicon, words: Spans, contexts: Ints, rows: Ints, lattice: Lattice
) -> None:
    """Write each word's row to `rows`, and its candidates to `lattice` from `step_starts[0]` on."""
    _find_rows(lexicon, words, rows)
    if lexicon.smoothing.pseudo_count >= 0:
        _fill_add_k(lexicon, rows, lattice)
    else:
        state_count = len(lexicon.log_priors)
        buffer = InterpolationBuffer(np.zeros(state_count), np.empty(state_count + 1, np.int64))
        _fill_interpolated(lexicon, words, contexts, rows, buffer, lattice)


@internal_kernel
def _find_rows(lexicon: TaggerLexicon, words: Spans, rows: Ints) -> None:
    """Find each word's exact spelling. Each pass prefetches what the next one reads."""
    for index in range(len(rows)):
        rows[index] = compute_exact_key(words.data, words.starts[index], words.ends[index])
        prefetch_slot(lexicon.table, rows[index])
    for index in range(len(rows)):
        rows[index] = row = find_index(lexicon.table, rows[index])
        prefetch(lexicon.starts, row)
        prefetch(lexicon.totals, row)
    for row in rows:
        prefetch(lexicon.states, lexicon.starts[row])
        prefetch(lexicon.counts, lexicon.starts[row])


@internal_kernel
def _fill_add_k(lexicon: TaggerLexicon, rows: Ints, lattice: Lattice) -> None:
    """P(word | state) = (count(word, state) + k) / (count(state) + k * vocabulary size).

    The candidates are the states that the word was seen in, and the first `max_candidates` states.
    """
    size, pseudo_count = lattice.step_starts[0], lexicon.smoothing.pseudo_count
    unseen_count = (
        min(lexicon.smoothing.max_candidates, len(lexicon.log_priors)) if pseudo_count > 0 else 0
    )
    for step in range(len(rows)):
        row, first = rows[step], size
        if is_user_row(lexicon, row):
            size = _copy_row(lexicon, row, lattice, size)
        else:
            # `lexicon.log_priors` holds the logarithm of each state's denominator.
            if row != ABSENT:
                for entry in range(lexicon.starts[row], lexicon.starts[row + 1]):
                    lattice.states[size] = lexicon.states[entry]
                    lattice.scores[size] = math.log(
                        np.float64(lexicon.counts[entry]) + pseudo_count
                    )
                    size += 1
            seen_end = size
            for state in range(unseen_count):
                if not has_state(lattice, first, seen_end, state):
                    lattice.states[size], lattice.scores[size] = state, math.log(pseudo_count)
                    size += 1
            for candidate in range(first, size):
                lattice.scores[candidate] -= lexicon.log_priors[lattice.states[candidate]]
        lattice.step_starts[step + 1] = size


@inline_kernel
def has_state(lattice: Lattice, first: int, last: int, state: int) -> bool:
    """Return whether one of the candidates `first` to `last` has `state`."""
    while first < last and lattice.states[first] != state:
        first += 1
    return first < last


@internal_kernel
def _fill_interpolated(
    lexicon: TaggerLexicon,
    words: Spans,
    contexts: Ints,
    rows: Ints,
    buffer: InterpolationBuffer,
    lattice: Lattice,
) -> None:
    size, data = lattice.step_starts[0], words.data
    for index in range(len(rows)):
        row, start, end = rows[index], words.starts[index], words.ends[index]
        is_initial = contexts[index] & INITIAL != 0
        is_caseless = contexts[index] & CASING_MASK != SENTENCE_CASE
        if is_caseless and not _is_dictionary_row(lexicon, row):
            folded_key, shape = compute_key_and_shape(data, start, end)
            rows[index] = row = find_caseless_row(lexicon, folded_key) if shape & LETTERS else row
        if row != ABSENT and _is_trusted(lexicon, row):
            size = _copy_row(lexicon, row, lattice, size)
        else:
            state_count = interpolate_distributions(
                lexicon, data, start, end, row, is_initial, is_caseless, buffer
            )
            size = _copy_buffer(lexicon, buffer, state_count, lattice, size)
        lattice.step_starts[index + 1] = size


@inline_kernel
def _is_dictionary_row(lexicon: TaggerLexicon, row: int) -> bool:
    """Return whether `row` is a user entry, or is from a tag dictionary, which trusts all rows."""
    is_dictionary = lexicon.smoothing.min_trusted_frequency < 1
    return is_user_row(lexicon, row) or (row != ABSENT and is_dictionary)


@inline_kernel
def _is_trusted(lexicon: TaggerLexicon, row: int) -> bool:
    return lexicon.totals[row] >= lexicon.smoothing.min_trusted_frequency or is_user_row(
        lexicon, row
    )


@inline_kernel
def count_initial_tokens(tokens: Tokens, sentence: int) -> int:
    """Return how many tokens count as sentence-initial: two if the first is punctuation."""
    token = tokens.sentence_starts[sentence]
    if token == tokens.sentence_starts[sentence + 1]:
        return 0
    start, end = tokens.starts[token], tokens.ends[token]
    if start < end and is_letter(tokens.data, start):
        return 1
    return 1 if compute_key_and_shape(tokens.data, start, end)[1] & LETTERS else 2


@inline_kernel
def _copy_row(lexicon: TaggerLexicon, row: int, lattice: Lattice, size: int) -> int:
    """Append the relative frequencies of `row` to `lattice`, and return its new `size`."""
    first, last = lexicon.starts[row], lexicon.starts[row + 1]
    min_count = 0.0
    if not is_user_row(lexicon, row):
        min_count = lexicon.smoothing.min_relative_probability * np.float64(lexicon.counts[first])
        last = min(last, first + lexicon.smoothing.max_candidates)
    for entry in range(first, last):
        state, count = lexicon.states[entry], np.float64(lexicon.counts[entry])
        if count >= min_count:
            lattice.states[size] = state
            lattice.scores[size] = math.log(count / lexicon.totals[row]) - lexicon.log_priors[state]
            size += 1
    return size


@inline_kernel
def _copy_buffer(
    lexicon: TaggerLexicon,
    buffer: InterpolationBuffer,
    state_count: int,
    lattice: Lattice,
    first: int,
) -> int:
    """Move the most probable states of `buffer` to `lattice`, and return its new size."""
    max_probability = 0.0
    for state in buffer.states[:state_count]:
        max_probability = max(max_probability, buffer.probabilities[unsigned(state)])
    size, limit = first, first + lexicon.smoothing.max_candidates
    for state in buffer.states[:state_count]:
        probability = buffer.probabilities[unsigned(state)]
        buffer.probabilities[unsigned(state)] = 0.0
        if probability >= lexicon.smoothing.min_relative_probability * max_probability:
            size = insert_candidate(lattice, first, size, limit, state, probability)
    for index in range(first, size):
        log_prior = lexicon.log_priors[lattice.states[index]]
        lattice.scores[index] = math.log(lattice.scores[index]) - log_prior
    return size
