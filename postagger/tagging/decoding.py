"""From tokens to states: score a lattice, by an HMM's counts or a CRF's weights, and search it."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_indices, compute_row_offsets
from postagger.crf.cascade import Exits, fill_local_scores
from postagger.crf.local_scores import Pruning
from postagger.hmm.sparse import BestPaths, Lattice
from postagger.hmm.sparse.lattice import allocate_lattice
from postagger.hmm.sparse.viterbi import NO_NODE, fill_best_paths
from postagger.runtime.jit import (
    allocating_kernel,
    inline_kernel,
    internal_kernel,
    kernel,
    shared_kernel,
    unsigned,
)
from postagger.tagging.crf_input import allocate_crf_input, fill_crf_input
from postagger.tagging.lexicon.unseen_states import MAX_ADDED, append_unseen_states, is_anomalous
from postagger.tagging.scorer import Scorer
from postagger.tagging.word_table import OVERREAD, WordTable, encode_words
from postagger.text import Tokens
from postagger.text.normalization import may_need_normalization
from postagger.text.string_lists import copy_words, fill_rows
from postagger.text.tokens import split_words

BATCH_TOKENS = 512  # so that a lattice stays in the processor's cache
IMPOSSIBLE = -1  # the state of each word of a sentence that has no path
NO_GROUPS = np.zeros(0, np.int32)


class Search(NamedTuple):
    """How much of the full trellis is searched."""

    pruning: Pruning  # of a CRF's labels
    exits: Exits  # of its cascade
    is_exhaustive: bool  # whether even words whose state is nearly certain get rival candidates


BEST_PATH_SEARCH = Search(Pruning(6, 5.0), Exits(5.5, 4.25), False)
N_BEST_SEARCH = Search(Pruning(10, 23.0), Exits(), True)
POSTERIOR_SEARCH = Search(Pruning(10, 23.0, tail_margin=16.0), Exits(), True)


def compute_lattice_width(scorer: Scorer, search: Search) -> int:
    """Return the most candidates that one word can have."""
    return scorer.lexicon.max_width + max(MAX_ADDED, search.pruning.max_candidates)


_compute_width = inline_kernel(compute_lattice_width)  # the same, for kernels


def add_missing_labels(lattice: Lattice, label_count: int, state_labels: Ints) -> Lattice:
    """Return `lattice` with every label at every word. Those that it lacked score -inf."""
    steps = compute_row_indices(lattice.step_starts)
    is_missing = np.ones((len(lattice.step_starts) - 1, label_count), np.bool_)
    is_missing[steps, state_labels[lattice.states]] = False
    missing_steps, missing_labels = np.nonzero(is_missing)
    indices = lattice.step_starts[missing_steps + 1]
    return Lattice(
        lattice.sequence_starts,
        lattice.step_starts + compute_row_offsets(is_missing.sum(1)),
        np.insert(lattice.states, indices, missing_labels),
        np.insert(lattice.scores, indices, -np.inf),
    )


def estimate_cost(scorer: Scorer, token_count: int) -> int:
    """Return the microseconds in which the interpreter would decode `token_count` tokens."""
    per_token = 250 + len(scorer.crf.structure.parents) if len(scorer.crf.templates) else 60
    return token_count * (per_token + scorer.lexicon.max_width**2 // 4)


@shared_kernel(
    cost=lambda scorer, *arguments: estimate_cost(scorer, arguments[-1].sequence_starts[-1])
)
def fill_lattice(
    scorer: Scorer, table: WordTable, tokens: Tokens, groups: Ints, search: Search, lattice: Lattice
) -> None:
    """Write the scored candidates of `tokens`, of which there are fewer than `table` holds."""
    if len(scorer.crf.templates):
        observed = allocate_crf_input(lattice.sequence_starts, table.symbols)
        fill_crf_input(scorer, table, tokens, groups, search.is_exhaustive, observed)
        fill_local_scores(
            scorer.crf,
            observed,
            table.sums,
            search.exits,
            search.pruning,
            scorer.inverse_temperature,
            lattice,
        )
    else:
        word_ids = np.empty(lattice.sequence_starts[-1], np.int32)
        encode_words(scorer, table, tokens, word_ids)
        _fill_emissions(scorer, table, word_ids, search.is_exhaustive, lattice)


@internal_kernel
def _fill_emissions(
    scorer: Scorer, table: WordTable, word_ids: Ints, is_exhaustive: bool, lattice: Lattice
) -> None:
    """Write an HMM's candidates: each word's own, and in an anomalous context its unseen states."""
    lexicon, priors, size = scorer.lexicon, table.symbols.priors, 0
    for sentence in range(len(lattice.sequence_starts) - 1):
        previous = len(lexicon.log_priors)
        for step in range(lattice.sequence_starts[sentence], lattice.sequence_starts[sentence + 1]):
            word, first = word_ids[unsigned(step)], size
            size = _copy_step(priors, word, lattice, first)
            if lexicon.has_unseen_states:
                state = lattice.states[unsigned(first)]
                if is_exhaustive or is_anomalous(lexicon, scorer.transitions, previous, state):
                    size = append_unseen_states(lexicon, table.rows[word], lattice, first, size)
                previous = state
            lattice.step_starts[unsigned(step + 1)] = size


@inline_kernel
def _copy_step(source: Lattice, step: int, target: Lattice, size: int) -> int:
    """Append the candidates of `step` to a `target` that has `size`, and return its new size."""
    first, last = source.step_starts[unsigned(step)], source.step_starts[unsigned(step + 1)]
    for offset in range(OVERREAD + 1):  # a constant count avoids a mispredicted branch
        target.states[unsigned(size + offset)] = source.states[unsigned(first + offset)]
        target.scores[unsigned(size + offset)] = source.scores[unsigned(first + offset)]
    offset = OVERREAD + 1
    while offset < last - first:
        target.states[unsigned(size + offset)] = source.states[unsigned(first + offset)]
        target.scores[unsigned(size + offset)] = source.scores[unsigned(first + offset)]
        offset += 1
    return int(size + last - first)


@allocating_kernel
def score_batch(
    scorer: Scorer, table: WordTable, tokens: Tokens, groups: Ints, search: Search, first: int
) -> Lattice:
    """Return the lattice of the sentences from index `first` on that have about BATCH_TOKENS."""
    starts, last = tokens.sentence_starts, first + 1
    while last < len(starts) - 1 and starts[last] - starts[first] < BATCH_TOKENS:
        last += 1
    batch = Tokens(tokens.data, tokens.starts, tokens.ends, starts[first : last + 1])
    lattice = allocate_lattice(batch.sentence_starts, _compute_width(scorer, search))
    fill_lattice(scorer, table, batch, groups[starts[first] :], search, lattice)
    return lattice


@shared_kernel(cost=lambda scorer, _, tokens, *__: estimate_cost(scorer, len(tokens.starts)))
def fill_states(
    scorer: Scorer, table: WordTable, tokens: Tokens, groups: Ints, states: Ints
) -> None:
    """Write each token's state on the Viterbi path of its sentence, or IMPOSSIBLE.

    `groups` is empty, or confines a CRF: token i takes a label of `label_groups` `groups[i]`, or
    any label if that is negative.
    """
    starts, first = tokens.sentence_starts, 0
    while first < len(starts) - 1:
        lattice = score_batch(scorer, table, tokens, groups, BEST_PATH_SEARCH, first)
        last = first + len(lattice.sequence_starts) - 1
        best = BestPaths(states[starts[first] : starts[last]], np.empty(last - first))
        fill_best_paths(lattice, scorer.transitions, scorer.beam, best)
        for step, candidate in enumerate(best.candidates):
            is_possible = candidate != NO_NODE
            best.candidates[step] = lattice.states[candidate] if is_possible else IMPOSSIBLE
        first = last


@kernel(cost=lambda *_: 0, interpreted=lambda *_: False)
def fill_tag_lists(
    scorer: Scorer,
    table: WordTable,
    sentences: int,
    names: int,
    rows: int,
    sentence_count: int,
    with_words: bool,
) -> bool:
    """Do `join_words`, `fill_states` and `build_rows` in one call, given the lists' addresses.

    Fail if any of them would, if a word may need normalizing, or if `table` may be too small.
    """
    lengths = np.empty(sentence_count, np.int64)
    data = copy_words(sentences, lengths)
    if not 0 < len(data) < len(table.rows):
        return False
    tokens = split_words(data, lengths)
    for token in range(len(tokens.starts)):
        if may_need_normalization(data, tokens.starts[token], tokens.ends[token]):
            return False
    states = np.empty(len(tokens.starts), np.int64)
    fill_states(scorer, table, tokens, np.empty(0, np.int32), states)
    return fill_rows(rows, names, states, lengths, sentences if with_words else 0)
