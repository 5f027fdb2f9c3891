"""The source model: word bigrams and letter n-grams, estimated from a lexicon's counts."""

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Floats, Ints
from postagger.hmm.sparse import Transitions
from postagger.hmm.sparse.lattice import get_transition_score
from postagger.runtime.jit import kernel
from postagger.spelling.letters import ALPHABET_SIZE, PADDING
from postagger.spelling.lexicon import SpellingLexicon

DISCOUNT = 0.75  # subtracted from every bigram count
CONTEXT_PSEUDO_COUNT = 10.0  # added to the backoff mass of every preceding word
LETTER_PSEUDO_COUNT = 20  # the weight of the next lower order in the letter model


def compute_log_priors(lexicon: SpellingLexicon) -> Floats:
    """Return log P(word), of shape (word_count,)."""
    counts = lexicon.counts.astype(np.float64)
    return np.log(counts / counts.sum())


def estimate_word_bigrams(lexicon: SpellingLexicon) -> Transitions:
    """Return log P(word | previous word) by absolute discounting, interpolated with P(word)."""
    word_count, log_priors = len(lexicon.counts), compute_log_priors(lexicon)
    first_ids, second_ids = np.divmod(lexicon.bigram_keys, word_count)
    discounted = np.maximum(lexicon.bigram_counts - DISCOUNT, 0.0)
    discounted_totals = np.bincount(first_ids, discounted, word_count)
    totals = np.maximum(lexicon.counts, discounted_totals) + CONTEXT_PSEUDO_COUNT
    backoff_mass = 1 - discounted_totals / totals
    log_bigrams = np.log(
        discounted / totals[first_ids] + backoff_mass[first_ids] * np.exp(log_priors[second_ids])
    )
    pairs = np.column_stack((first_ids, second_ids))
    return Transitions.backed_off(log_priors[None], np.log(backoff_mass)[None], pairs, log_bigrams)


@kernel(cost=lambda _, first_ids, __: 4 * len(first_ids))
def score_bigrams(bigrams: Transitions, first_ids: Ints, second_ids: Ints) -> Floats:
    """Return log P(second_ids[i] | first_ids[i]) for each i."""
    scores = np.empty(len(first_ids))
    for i in range(len(first_ids)):
        scores[i] = get_transition_score(bigrams, 0, first_ids[i], second_ids[i])
    return scores


def count_letter_ngrams(rows: Bytes, weights: Floats, order: int) -> Floats:
    """Return weighted n-gram counts, of shape (ALPHABET_SIZE,) * order. PADDING ends a word."""
    ngrams, is_in_word = _encode_letter_ngrams(rows, order)
    weights = np.broadcast_to(weights[:, None], ngrams.shape)
    counts = np.bincount(ngrams[is_in_word], weights[is_in_word], ALPHABET_SIZE**order)
    return counts.astype(np.float64).reshape([ALPHABET_SIZE] * order)


def estimate_letter_trigrams(lexicon: SpellingLexicon) -> Floats:
    """Return log P(letter | previous two letters), from a quarter of the word types."""
    rows = lexicon.letters[np.flatnonzero(lexicon.is_candidate)[::4]]
    counts = count_letter_ngrams(rows, np.ones(len(rows)), 3)
    probabilities = np.full(ALPHABET_SIZE, 1 / ALPHABET_SIZE)
    for ngram_counts in (counts.sum((0, 1)), counts.sum(0), counts):
        totals = ngram_counts.sum(-1, keepdims=True) + LETTER_PSEUDO_COUNT
        probabilities = (ngram_counts + LETTER_PSEUDO_COUNT * probabilities) / totals
    return np.log(probabilities)


def score_letters(letter_trigrams: Floats, rows: Bytes) -> Floats:
    """Return each row's log probability under `letter_trigrams`, of shape (row_count,)."""
    ngrams, is_in_word = _encode_letter_ngrams(rows, 3)
    return (letter_trigrams.ravel()[ngrams] * is_in_word).sum(1)


def _encode_letter_ngrams(rows: Bytes, order: int) -> tuple[Ints, Bools]:
    """Return the flat index of the n-gram that ends at each column, and whether it is in the word.

    Both have shape (row_count, ROW_WIDTH - 1).
    """
    padded = np.pad(rows, ((0, 0), (order - 2, 0))).astype(np.int32)
    ngrams = np.zeros_like(padded[:, order - 1 :])
    for offset in range(order):
        ngrams = ngrams * ALPHABET_SIZE + padded[:, offset : offset + ngrams.shape[1]]
    return ngrams, (rows[:, :-1] != PADDING) | (rows[:, 1:] != PADDING)
