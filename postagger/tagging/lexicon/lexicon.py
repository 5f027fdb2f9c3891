"""Counts of states for words, case-folded words and suffixes, in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.hash_table import ABSENT, build_hash_table, find_index
from postagger.containers.sparse_counts import SparseCounts
from postagger.runtime.jit import inline_kernel
from postagger.text.word_hashes import HASH_SEED, extend_hash

MAX_CANDIDATES = 64
NO_PSEUDO_COUNT = -1.0

ANY_CASE = 1 << 21  # extends a folded key; it is beyond Unicode, so no word ends with it
# The keys of rows that are not words.
EMPTY_SUFFIX_KEY = HASH_SEED + 1  # all rare words
NOT_DERIVED_KEY = HASH_SEED + 2  # never has a row
EMPTY_STEM_KEY = HASH_SEED + 3  # present if the lexicon has stems
FIRST_UNSEEN_KEY = HASH_SEED + 16  # plus a state: the unseen states of words that mostly have it


class Smoothing(NamedTuple):
    """How P(state | word) is estimated, and which states are candidates."""

    min_trusted_frequency: float  # a word this frequent is not interpolated with other evidence
    backoff_weight: float  # the pseudo-count of that evidence
    min_relative_probability: float  # of a candidate to the most probable state
    max_candidates: int
    pseudo_count: float = NO_PSEUDO_COUNT  # if not negative, add-k replaces the first three


class TaggerLexicon(NamedTuple):
    table: Ints  # a hash table from a key to its row
    starts: Ints  # int64 (row count + 1,): row offsets into `states` and `counts`
    states: Ints  # int32
    counts: Floats  # float32
    totals: Floats  # (row count,)
    log_priors: Floats  # (state count,): subtracted from log P(state | word) to give a score
    user_row_count: int  # the first rows are the user's entries, which apply in any casing
    max_width: int  # an upper bound on one word's candidates
    has_stems: bool
    has_unseen_states: bool
    smoothing: Smoothing

    @staticmethod
    def from_counts(
        keys: Ints,
        rows: SparseCounts,
        log_priors: Floats,
        smoothing: Smoothing,
        user_row_count: int = 0,
    ) -> TaggerLexicon:
        """Build the lexicon in which `keys[i]` has the counts of row i of `rows`."""
        frequency, weight, probability, max_candidates, pseudo_count = map(float, smoothing)
        max_width = int(max_candidates)
        if pseudo_count >= 0:
            max_width += int(np.diff(rows.starts).max())
        return TaggerLexicon(
            build_hash_table(keys),
            rows.starts.astype(np.int64, copy=False),
            rows.states.astype(np.int32, copy=False),
            rows.counts.astype(np.float32, copy=False),
            np.add.reduceat(rows.counts.astype(np.float64), rows.starts[:-1]),
            log_priors,
            user_row_count,
            int(np.diff(rows.starts[: user_row_count + 1]).max(initial=max_width)),
            EMPTY_STEM_KEY in keys,
            FIRST_UNSEEN_KEY in keys,
            Smoothing(frequency, weight, probability, int(max_candidates), pseudo_count),
        )


@inline_kernel
def find_caseless_row(lexicon: TaggerLexicon, folded_key: np.int64) -> int:
    """Return the row that pools a word's case variants, or its own row if it has none."""
    row = find_index(lexicon.table, extend_hash(folded_key, ANY_CASE))
    return row if row != ABSENT else find_index(lexicon.table, folded_key)


@inline_kernel
def is_user_row(lexicon: TaggerLexicon, row: int) -> bool:
    return 0 <= row < lexicon.user_row_count
