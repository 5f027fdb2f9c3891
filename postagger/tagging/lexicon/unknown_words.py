"""The unknown-word model: P(state | word) for a rare or unknown word, by linear interpolation.

It mixes the word's own counts, those of its case variants, those of rare words derived in the same
way from known words, and those of rare words with its shape and suffix.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Floats, Ints
from postagger.containers.hash_table import ABSENT, find_index, prefetch_slot
from postagger.runtime.jit import inline_kernel, internal_kernel, unsigned
from postagger.tagging.lexicon.lexicon import (
    ANY_CASE,
    EMPTY_STEM_KEY,
    EMPTY_SUFFIX_KEY,
    NOT_DERIVED_KEY,
    TaggerLexicon,
    find_caseless_row,
)
from postagger.text.characters import (
    find_next_character,
    find_previous_character,
    fold_character,
    get_code_point,
)
from postagger.text.word_hashes import (
    ALL_CAPITALS,
    CAPITALIZED,
    CASE,
    DIGITS,
    EMPTY_WORD_KEY,
    HASH_SEED,
    HYPHEN,
    LETTERS,
    compute_exact_key,
    compute_key_and_shape,
    extend_hash,
    extend_suffix_hash,
    extend_word_key,
)

SUFFIX_LEVELS = 11  # all rare words, their rough shape, their full shape, then a character each
_PREFETCHED_LEVELS = 9
_MIN_STEM_LENGTH, MAX_AFFIX_LENGTH, _MAX_HEAD_LENGTH = 3, 4, 12


class InterpolationBuffer(NamedTuple):
    """A workspace for one word's distribution."""

    probabilities: Floats  # by state; all zero between words
    states: Ints  # those with non-zero probability, plus one spare entry


@internal_kernel
def interpolate_distributions(
    lexicon: TaggerLexicon,
    data: Bytes,
    start: int,
    end: int,
    row: int,
    is_initial: bool,
    is_caseless: bool,
    buffer: InterpolationBuffer,
) -> int:
    """Add the distribution of `data[start:end]` to `buffer`, and return its number of states."""
    folded, shape = compute_key_and_shape(data, start, end)
    # The weights of the word's case variants, and of the suffixes of words in the opposite case.
    if is_caseless:
        shape, opposite_shape = shape & ~CASE, shape & ~CASE | CAPITALIZED
        case_variant_weight, opposite_case_weight = 0.0, 0.35
    else:
        opposite_shape = shape & ~CASE
        if not shape & CASE:
            is_folded = shape & LETTERS and compute_exact_key(data, start, end) == folded
            case_variant_weight, opposite_case_weight = 0.4 if is_folded else 1.0, 0.0
        elif is_initial:
            case_variant_weight, opposite_case_weight = 0.95, 0.4
        else:
            case_variant_weight, opposite_case_weight = (
                (0.5, 0.1) if shape & ALL_CAPITALS else (0.2, 0.0)
            )

    _prefetch_suffixes(lexicon, data, start, end, shape)
    state_count, backoff_mass, frequency = 0, 1.0, 0.0
    if row != ABSENT:
        frequency = lexicon.totals[row]
        backoff_mass = lexicon.smoothing.backoff_weight / (
            frequency + lexicon.smoothing.backoff_weight
        )
        state_count = _add_row(lexicon, row, 1.0 - backoff_mass, buffer, state_count)
    variants_row = find_caseless_row(lexicon, folded) if case_variant_weight > 0 else ABSENT
    if (
        variants_row != ABSENT
        and lexicon.totals[variants_row] > frequency
        and variants_row >= lexicon.user_row_count
    ):
        variant_frequency = lexicon.totals[variants_row] - frequency
        weight = (
            backoff_mass
            * case_variant_weight
            * variant_frequency
            / (variant_frequency + lexicon.smoothing.backoff_weight)
        )
        state_count, backoff_mass = (
            _add_row(lexicon, variants_row, weight, buffer, state_count),
            backoff_mass - weight,
        )
    derivation_row = find_index(
        lexicon.table, compute_derivation_key(lexicon, data, start, end, shape)
    )
    if derivation_row != ABSENT:
        weight = (
            backoff_mass
            * 0.5
            * lexicon.totals[derivation_row]
            / (lexicon.totals[derivation_row] + 5)
        )
        state_count, backoff_mass = (
            _add_row(lexicon, derivation_row, weight, buffer, state_count),
            backoff_mass - weight,
        )
    if opposite_case_weight > 0 and shape & LETTERS:
        suffix_row = _find_suffix_row(lexicon, data, start, end, opposite_shape)
        state_count, backoff_mass = (
            _add_row(lexicon, suffix_row, backoff_mass * opposite_case_weight, buffer, state_count),
            backoff_mass * (1 - opposite_case_weight),
        )
    return _add_row(
        lexicon,
        _find_suffix_row(lexicon, data, start, end, shape),
        backoff_mass,
        buffer,
        state_count,
    )


@inline_kernel
def extend_suffix_key(
    key: np.int64, level: int, shape: int, data: Bytes, start: int, end: int
) -> tuple[np.int64, int]:
    """Return the key of a word's suffix at `level`, given the previous one, and its start."""
    if level > 2:
        return extend_suffix_hash(key, data, start, end)
    return extend_hash(key, shape if level == 2 else shape & (LETTERS | DIGITS)), end


@internal_kernel(interpreted=lambda *_: None)
def _prefetch_suffixes(
    lexicon: TaggerLexicon, data: Bytes, start: int, end: int, shape: int
) -> None:
    key = EMPTY_SUFFIX_KEY
    for level in range(1, _PREFETCHED_LEVELS):
        key, end = extend_suffix_key(key, level, shape, data, start, end)
        prefetch_slot(lexicon.table, key)


@inline_kernel
def _find_suffix_row(lexicon: TaggerLexicon, data: Bytes, start: int, end: int, shape: int) -> int:
    """Return the row of the longest suffix that `lexicon` has for a word of this `shape`."""
    key, row = EMPTY_SUFFIX_KEY, find_index(lexicon.table, EMPTY_SUFFIX_KEY)
    for level in range(1, SUFFIX_LEVELS):
        key, end = extend_suffix_key(key, level, shape, data, start, end)
        longer_row = find_index(lexicon.table, key)
        if longer_row == ABSENT:
            break
        row = longer_row
    return row


@inline_kernel
def compute_derivation_key(
    lexicon: TaggerLexicon, data: Bytes, start: int, end: int, shape: int
) -> np.int64:
    """Return a key common to words derived in the same way from known words of one state.

    A derivation is a hyphen before the known word, or else a short suffix after it. Any other word
    has NOT_DERIVED_KEY.
    """
    if not shape & LETTERS:
        return NOT_DERIVED_KEY
    offset = end if shape & HYPHEN else start
    while offset > start and data[offset - 1] != ord("-"):
        offset -= 1
    min_stem_end, affix_start = offset + _MIN_STEM_LENGTH, end
    for _ in range(MAX_AFFIX_LENGTH):
        affix_start = find_previous_character(data, affix_start)
    is_compound, stem, affix, row = offset > start, EMPTY_WORD_KEY, HASH_SEED, ABSENT
    while offset < end:
        char, offset = (
            fold_character(get_code_point(data, offset)),
            find_next_character(data, offset),
        )
        if char:
            stem, affix = extend_word_key(stem, char), extend_hash(affix, char)
        if is_compound if offset >= end else offset >= max(min_stem_end, affix_start):
            stem_row = find_index(lexicon.table, stem)
            if stem_row == ABSENT and offset < end:
                stem_row = find_index(
                    lexicon.table, extend_word_key(stem, ord("e"))
                )  # bake in baking
            if stem_row != ABSENT:
                row, affix = stem_row, HASH_SEED
    if row == ABSENT:
        return NOT_DERIVED_KEY
    return extend_hash(
        extend_hash(affix, ANY_CASE + 1 + shape), lexicon.states[lexicon.starts[row]]
    )


@inline_kernel
def compute_stem_key(data: Bytes, start: int, end: int) -> np.int64:
    """Return the key of the folded stem `data[start:end]`, or 0 if it is too short."""
    key, length = EMPTY_STEM_KEY, 0
    while start < end:
        key = extend_hash(key, fold_character(get_code_point(data, start)))
        start, length = find_next_character(data, start), length + 1
    return key if length >= _MIN_STEM_LENGTH else np.int64(0)


@internal_kernel
def find_stem(lexicon: TaggerLexicon, data: Bytes, start: int, end: int) -> tuple[int, np.int64]:
    """Return the row of the longest stem shared with known words, and a hash of the remainder."""
    row, suffix = ABSENT, HASH_SEED
    for _ in range(MAX_AFFIX_LENGTH + 1):
        key = compute_stem_key(data, start, end)
        row = find_index(lexicon.table, key) if key else ABSENT
        if row != ABSENT or not key:
            break
        suffix, end = extend_suffix_hash(suffix, data, start, end)
    return row, suffix


@internal_kernel
def find_head(lexicon: TaggerLexicon, data: Bytes, start: int, end: int) -> int:
    """Return the row of the longest known word, in any case, that is a suffix of this one."""
    row, head_start = ABSENT, end
    for length in range(1, _MAX_HEAD_LENGTH + 1):
        head_start = find_previous_character(data, head_start)
        if head_start <= start + 1:
            break
        if length > _MIN_STEM_LENGTH:
            head_row = find_caseless_row(lexicon, compute_key_and_shape(data, head_start, end)[0])
            row = row if head_row == ABSENT else head_row
    return row


@inline_kernel
def _add_row(
    lexicon: TaggerLexicon, row: int, weight: float, buffer: InterpolationBuffer, state_count: int
) -> int:
    weight /= lexicon.totals[row]
    for entry in range(lexicon.starts[row], lexicon.starts[row + 1]):
        state, mass = (
            lexicon.states[unsigned(entry)],
            weight * np.float64(lexicon.counts[unsigned(entry)]),
        )
        buffer.states[unsigned(state_count)] = state
        state_count += (buffer.probabilities[unsigned(state)] == 0) & (mass > 0)
        buffer.probabilities[unsigned(state)] += mass
    return state_count
