"""Candidate search for one word, under the noisy-channel model.

A candidate scores `prior_weight * log P(intended) - cost`. The cost is the edit cost, raised to a
lower bound that needs no alignment, plus penalties. The bound prunes most words before alignment,
and makes the ranking independent of the number of candidates requested.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Floats, Ints
from postagger.containers.hash_table import ABSENT, find_index
from postagger.hmm.sparse import Transitions
from postagger.hmm.sparse.lattice import get_transition_score
from postagger.runtime.jit import inline_kernel, kernel
from postagger.spelling import letters
from postagger.spelling.deletion_index import (
    IS_NAME,
    LENGTH,
    LETTER_SET,
    PHONETIC,
    PHONETIC_KEY,
    SHORTENED_PHONETIC,
    SPELLING,
    DeletionIndex,
    get_bucket_range,
    hash_key,
)
from postagger.spelling.error_model import (
    UNITS_PER_NAT,
    EditCosts,
    allocate_alignment,
    compute_edit_cost,
)
from postagger.spelling.letters import PADDING, SYMBOL_BITS, Row
from postagger.spelling.lexicon import FIRST_WORD_ID, MAX_WORD_COUNT, NO_WORD, WORD_ID_BITS

PRIOR_WEIGHT = 0.75  # below 1, because rare words are misspelled at a higher rate

# Index probes, nearest first: the key type, the number of symbols deleted from the typed key, and
# the minimum edit cost, in nats, of a word that this probe retrieves first.
PROBES = np.array(
    [
        (SPELLING, 0, 0),
        (PHONETIC, 0, 0),
        (SPELLING, 1, 0),
        (SHORTENED_PHONETIC, 0, 5),
        (PHONETIC, 1, 5),
        (SPELLING, 2, 6),
        (SHORTENED_PHONETIC, 1, 8),
        (PHONETIC, 2, 12),
        (SHORTENED_PHONETIC, 2, 16),
    ]
)
MIN_COST_PER_LETTER = 2.0  # per letter that occurs in only one of the two words
MIN_COST_PER_LENGTH = 1.0  # per letter of difference in length
LETTER_PENALTY = 0.6  # per letter that occurs in only one of the two words
PHONETIC_PENALTY = 1.5  # for different phonetic keys
NAME_PENALTY = 1.5
MISSING_SPACE_COST = 9.0
MAX_COLLOCATION_BONUS = 4.0  # caps the pointwise mutual information of a pair such as `a lot`
RARE_WORD_COST = 3.0  # of keeping a word that the lexicon accepts but that is not a candidate
MAX_COST = 28.0

# Columns of a ranking. SECOND_ID is NO_WORD unless the candidate is two words.
FIRST_ID, SECOND_ID, COST, SCORE = range(4)

_compute_spelling_key = inline_kernel(letters.compute_spelling_key)
_compute_phonetic_key = inline_kernel(letters.compute_phonetic_key)
_compute_letter_set = inline_kernel(letters.compute_letter_set)
_delete_symbol = inline_kernel(letters.delete_symbol)
_extend_hash = inline_kernel(letters.extend_hash)


class SearchTables(NamedTuple):
    """The read-only tables of the candidate search."""

    letters: Bytes  # (word_count, ROW_WIDTH)
    is_forbidden: Bools  # (word_count,)
    word_table: Ints  # from word hash to word ID
    deletion_index: DeletionIndex
    edit_costs: EditCosts
    bigrams: Transitions


class _SearchState(NamedTuple):
    typed: Row
    length: int
    phonetic_key: int
    letter_set: int
    prior_weight: float
    ranking: Floats  # (n, 4), descending by SCORE
    aligned_ids: Ints  # direct-mapped cache of the word IDs already aligned
    alignment: Ints


@kernel(cost=lambda _, __, n, *___: 10_000 + 10_000 * n)
def find_candidates(
    tables: SearchTables, typed: Row, n: int, prior_weight: float, min_score: float
) -> Floats:
    """Return the ranking, of shape (at most n, 4), of the candidates above `min_score`."""
    ranking = np.zeros((n, 4))
    ranking[:, SCORE] = min_score
    search = _SearchState(
        typed,
        count_letters(typed),
        _compute_phonetic_key(typed),
        _compute_letter_set(typed),
        prior_weight,
        ranking,
        np.zeros(256, np.int32),
        allocate_alignment(),
    )
    _rank_typed_word(tables, search)
    _rank_similar_words(tables, search)
    _rank_splits(tables, search)
    while n and ranking[n - 1, FIRST_ID] == NO_WORD:
        n -= 1
    return ranking[:n]


@kernel(cost=lambda _, rows, *__: 10_000 * len(rows))
def find_candidates_in_batch(
    tables: SearchTables, rows: Bytes, n: int, min_scores: Floats
) -> Floats:
    """Return each row's ranking at prior weight 1, padded with NO_WORD: shape (row_count, n, 4)."""
    rankings = np.zeros((len(rows), n, 4))
    rankings[:, :, SCORE] = -np.inf
    for row in range(len(rows)):
        ranking = find_candidates(tables, rows[row], n, 1.0, min_scores[row])
        for rank in range(len(ranking)):
            for column in range(4):
                rankings[row, rank, column] = ranking[rank, column]
    return rankings


@inline_kernel
def _rank_typed_word(tables: SearchTables, search: _SearchState) -> None:
    """Rank the typed word itself. If it is a candidate it ranks first, whatever its frequency."""
    word_hash = hash_substring(search.typed, 0, search.length)
    word_id = find_index(tables.word_table, word_hash)
    if word_id != ABSENT and not tables.is_forbidden[word_id]:
        score = search.prior_weight * tables.bigrams.general[0, word_id] - RARE_WORD_COST
        is_candidate = find_candidate_id(tables, word_hash) == word_id
        _insert_candidate(search.ranking, word_id, NO_WORD, 0.0, 0.0 if is_candidate else score)


@inline_kernel
def _rank_similar_words(tables: SearchTables, search: _SearchState) -> None:
    spelling_key = _compute_spelling_key(search.typed)
    max_prior = search.prior_weight * tables.bigrams.general[0, FIRST_WORD_ID]
    for probe in range(len(PROBES)):
        key_type, deletion_count, probe_cost = PROBES[probe, 0], PROBES[probe, 1], PROBES[probe, 2]
        if max_prior - _compute_min_cost(probe_cost) <= search.ranking[-1, SCORE]:
            return
        key, key_length = spelling_key if key_type == SPELLING else search.phonetic_key, 0
        while key >> SYMBOL_BITS * key_length:
            key_length += 1
        for first in range(key_length if deletion_count else 1):
            shortened = _delete_symbol(key, first) if deletion_count else key
            for second in range(first if deletion_count == 2 else 1):
                probe_key = _delete_symbol(shortened, second) if deletion_count == 2 else shortened
                _rank_postings(tables, search, hash_key(key_type, probe_key), probe_cost)


@inline_kernel
def _compute_min_cost(probe_cost: float) -> float:
    """Add the phonetic penalty: the probes of cost 0 retrieve every word with an equal key."""
    return probe_cost + PHONETIC_PENALTY if probe_cost else 0.0


@inline_kernel
def _rank_postings(
    tables: SearchTables, search: _SearchState, key_hash: int, probe_cost: float
) -> None:
    postings, attributes = tables.deletion_index.postings, tables.deletion_index.attributes
    start, end = get_bucket_range(tables.deletion_index, key_hash)
    for index in range(start, end):
        if postings[index] >> WORD_ID_BITS != key_hash:
            continue
        word_id = postings[index] & MAX_WORD_COUNT - 1
        prior = search.prior_weight * tables.bigrams.general[0, word_id]
        max_cost = min(prior - search.ranking[-1, SCORE], MAX_COST)
        if max_cost <= _compute_min_cost(probe_cost):
            return  # The remaining postings have lower priors.
        mismatch_count = _count_bits(search.letter_set ^ attributes[word_id, LETTER_SET])
        penalty = (
            PHONETIC_PENALTY * (attributes[word_id, PHONETIC_KEY] != search.phonetic_key)
            + LETTER_PENALTY * mismatch_count
            + NAME_PENALTY * attributes[word_id, IS_NAME]
        )
        length_difference = abs(attributes[word_id, LENGTH] - search.length)
        lower_bound = max(
            probe_cost,
            MIN_COST_PER_LETTER * mismatch_count + MIN_COST_PER_LENGTH * length_difference,
        )
        if max_cost > penalty + lower_bound and search.aligned_ids[word_id & 255] != word_id:
            search.aligned_ids[word_id & 255] = word_id
            max_units = int((max_cost - penalty) * UNITS_PER_NAT)
            intended = tables.letters[word_id]
            units = compute_edit_cost(
                tables.edit_costs,
                intended,
                search.typed,
                search.length,
                max_units,
                search.alignment,
            )
            if units <= max_units:
                cost = penalty + max(lower_bound, units / UNITS_PER_NAT)
                _insert_candidate(search.ranking, word_id, NO_WORD, cost, prior - cost)


@inline_kernel
def _rank_splits(tables: SearchTables, search: _SearchState) -> None:
    """Rank each split of the typed word into two words."""
    log_priors = tables.bigrams.general[0]
    for split in range(1, search.length):
        first = find_candidate_id(tables, hash_substring(search.typed, 0, split))
        if first != ABSENT:
            second = find_candidate_id(tables, hash_substring(search.typed, split, search.length))
            if second != ABSENT:
                log_bigram = get_transition_score(tables.bigrams, 0, first, second)
                bonus = min(max(log_bigram - log_priors[second], 0.0), MAX_COLLOCATION_BONUS)
                cost = MISSING_SPACE_COST - bonus
                prior = search.prior_weight * (log_priors[first] + log_bigram)
                _insert_candidate(search.ranking, first, second, cost, prior - cost)


@inline_kernel
def hash_substring(row: Row, start: int, end: int) -> np.int64:
    """Return the hash of the letters [start, end) of a word."""
    word_hash = np.int64(0)
    for index in range(start, end):
        word_hash = _extend_hash(word_hash, row[index + 1])
    return word_hash


@inline_kernel
def find_candidate_id(tables: SearchTables, word_hash: np.int64) -> int:
    """Return the ID of the word with `word_hash` if it is a candidate, or else ABSENT."""
    word_id = find_index(tables.word_table, word_hash)
    is_candidate = word_id != ABSENT and tables.deletion_index.attributes[word_id, LENGTH] > 0
    return word_id if is_candidate else ABSENT


@inline_kernel
def _insert_candidate(ranking: Floats, first: int, second: int, cost: float, score: float) -> None:
    """Insert a candidate by `score`, unless it is a duplicate or ranks below the last row."""
    rank = 0
    while rank < len(ranking) and ranking[rank, SCORE] >= score:
        if ranking[rank, FIRST_ID] == first and ranking[rank, SECOND_ID] == second:
            return
        rank += 1
    if rank < len(ranking):
        for lower_rank in range(len(ranking) - 1, rank, -1):
            for column in range(4):
                ranking[lower_rank, column] = ranking[lower_rank - 1, column]
        ranking[rank, FIRST_ID], ranking[rank, SECOND_ID] = first, second
        ranking[rank, COST], ranking[rank, SCORE] = cost, score


@inline_kernel
def count_letters(row: Row) -> int:
    length = 0
    while row[length + 1] != PADDING:
        length += 1
    return length


@inline_kernel
def _count_bits(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count
