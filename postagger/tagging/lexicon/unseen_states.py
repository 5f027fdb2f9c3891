"""An HMM's probability mass for states that a word was never seen in.

By the Good-Turing estimate, a word of frequency n takes a new state with probability N1 / n, where
N1 is the expected number of its singleton states. N1 is estimated per pair of a word's top state
and the new one, so nouns may become verbs, and determiners rarely become anything.
"""

import math

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import ABSENT, find_index
from postagger.containers.sparse_counts import SparseCounts
from postagger.hmm.sparse import Lattice, Transitions
from postagger.runtime.jit import inline_kernel, internal_kernel, unsigned
from postagger.tagging.lexicon.lexicon import FIRST_UNSEEN_KEY, TaggerLexicon, is_user_row
from postagger.tagging.lexicon.lookup import has_state

_MAX_UNSEEN = 4
_MAX_PRUNED = 3  # states that the word was seen in, but too rarely to be candidates
MAX_ADDED = _MAX_UNSEEN + _MAX_PRUNED

_MIN_FREQUENCY = 8.0  # of a word that informs the estimate; rarer words count as this frequent
_PRIOR_WEIGHT = 0.3
_MIN_ASSOCIATION = -3.0  # the pointwise mutual information of adjacent states that is expected


def estimate_unseen_states(
    word_counts: SparseCounts, state_labels: Ints
) -> tuple[Ints, SparseCounts]:
    """Return a lexicon key and a row of N1 by label for each state that has any."""
    label_count, totals = int(state_labels.max()) + 1, word_counts.sum_rows()
    labels, rows = state_labels[word_counts.states], word_counts.rows
    top_labels, is_informative = labels[word_counts.starts[:-1]], totals >= _MIN_FREQUENCY
    is_singleton = (word_counts.counts < 1.5) & is_informative[rows]
    # The labels of the most word types are a prior, which matters in a small corpus.
    type_counts = np.bincount(labels, minlength=label_count)
    open_labels = np.argsort(-type_counts, kind="stable")[: _MAX_UNSEEN + 1]
    prior = _PRIOR_WEIGHT * type_counts[open_labels] / len(labels)
    sources = np.append(top_labels[rows[is_singleton]], np.repeat(range(label_count), len(prior)))
    targets = np.append(labels[is_singleton], np.tile(open_labels, label_count))
    counts = np.append(np.ones(is_singleton.sum()), np.tile(prior, label_count))
    word_totals = np.bincount(top_labels[is_informative], minlength=label_count) + 1
    rates = counts * (sources != targets) / word_totals[sources]
    unseen = SparseCounts.from_triples(sources, targets, rates, label_count).prune_rows(
        0, _MAX_UNSEEN
    )
    states = np.flatnonzero(np.diff(unseen.starts)[state_labels])
    return FIRST_UNSEEN_KEY + states, unseen.take(state_labels[states])


@inline_kernel
def is_anomalous(
    lexicon: TaggerLexicon, transitions: Transitions, previous: int, state: int
) -> bool:
    """Return whether `state` is so unexpected after `previous` that unseen states may be right."""
    log_bigram = np.float64(transitions.general[unsigned(previous), unsigned(state)])
    return bool(log_bigram - lexicon.log_priors[unsigned(state)] < _MIN_ASSOCIATION)


@internal_kernel
def append_unseen_states(
    lexicon: TaggerLexicon, row: int, lattice: Lattice, first: int, size: int
) -> int:
    """Extend the candidates `first` to `size` of the word in `row`. Return the new `size`."""
    if is_user_row(lexicon, row):
        return size
    frequency = _MIN_FREQUENCY
    if row != ABSENT:
        frequency = max(frequency, lexicon.totals[row])
        size = _append_row(lexicon, row, frequency, lattice, first, size, size + _MAX_PRUNED)
    unseen_row = find_index(lexicon.table, FIRST_UNSEEN_KEY + lattice.states[first])
    if unseen_row != ABSENT:
        size = _append_row(lexicon, unseen_row, frequency, lattice, first, size, size + _MAX_UNSEEN)
    return size


@inline_kernel
def _append_row(
    lexicon: TaggerLexicon,
    row: int,
    denominator: float,
    lattice: Lattice,
    first: int,
    size: int,
    limit: int,
) -> int:
    for entry in range(lexicon.starts[row], lexicon.starts[row + 1]):
        state, count = lexicon.states[entry], np.float64(lexicon.counts[entry])
        if size < limit and not has_state(lattice, first, size, state):
            lattice.states[size] = state
            lattice.scores[size] = math.log(count / denominator) - lexicon.log_priors[state]
            size += 1
    return size
