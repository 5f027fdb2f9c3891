"""Estimation of edit costs from pairs of a misspelling and the intended word, by hard EM.

Each iteration aligns every pair under the current costs, counts the edits, and divides each count
by the number of opportunities for that edit.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from postagger.containers.array_types import Bytes, Floats, Ints
from postagger.runtime.jit import kernel
from postagger.spelling.error_model import (
    INFINITE_COST,
    UNITS_PER_NAT,
    EditCosts,
    allocate_alignment,
    compute_edit_cost,
)
from postagger.spelling.language_model import count_letter_ngrams
from postagger.spelling.letters import ALPHABET_SIZE, PADDING, encode_words

ITERATION_COUNT = 3
PSEUDO_COUNT = 4.0  # shrinks a context's rate towards that of a wider context
DIGRAPH_DISCOUNT = 0.7  # subtracted from the count of every digraph edit
SHAPES = [(ALPHABET_SIZE,) * 4, (ALPHABET_SIZE,) * 3, (ALPHABET_SIZE,) * 4]
SUBSTITUTION, INSERTION, DIGRAPH = range(3)


def estimate_edit_costs(pairs: Sequence[tuple[str, str]], weights: Floats) -> EditCosts:
    """Return the costs for the (typed, intended) `pairs`, each with one of `weights`."""
    typed, intended = (encode_words(words) for words in zip(*pairs, strict=True))
    trigrams = count_letter_ngrams(intended, weights, 3)
    edit_costs = _convert_to_costs(
        [np.full(shape, np.exp(-n)) for shape, n in zip(SHAPES, (5, 5, 9), strict=True)]
    )
    for _ in range(ITERATION_COUNT):
        counts = [np.zeros(shape) for shape in SHAPES]
        for misspelled, correct, weight in zip(typed, intended, weights, strict=True):
            for table, cell in _trace_edits(edit_costs, correct, misspelled):
                counts[table][cell] += weight
        edit_costs = _convert_to_costs(_estimate_rates(counts, trigrams))
    return edit_costs


@kernel
def _compute_alignment(edit_costs: EditCosts, intended: Bytes, typed: Bytes, length: int) -> Ints:
    alignment = allocate_alignment()
    compute_edit_cost(edit_costs, intended, typed, length, INFINITE_COST, alignment)
    return alignment


def _trace_edits(
    edit_costs: EditCosts, intended: Bytes, typed: Bytes
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yield the table and the cell of each edit in the best alignment, last first."""
    i, j = int(np.count_nonzero(intended)), int(np.count_nonzero(typed))
    alignment = _compute_alignment(edit_costs, intended, typed, j)
    word, keys = intended.tolist(), typed.tolist()
    while i or j:
        (before, letter, after), last, key = (
            (word[i - 1], word[i], word[i + 1]),
            keys[j - 1],
            keys[j],
        )
        for up, left, table, cell in (
            (1, 1, SUBSTITUTION, (before, letter, after, key)),
            (1, 0, SUBSTITUTION, (before, letter, after, PADDING)),
            (0, 1, INSERTION, (letter, after, key)),
            (2, 2, DIGRAPH, (before, letter, last, key)),
            (2, 1, DIGRAPH, (before, letter, PADDING, key)),
            (1, 2, DIGRAPH, (PADDING, letter, last, key)),
        ):
            source_cost = alignment.item(i + 1 - up, j + 1 - left)
            if source_cost + edit_costs[table].item(cell) == alignment.item(i + 1, j + 1):
                break
        if word[i - up + 1 : i + 1] != keys[j - left + 1 : j + 1]:
            yield table, cell
        i, j = i - up, j - left


def _estimate_rates(counts: Sequence[Floats], trigrams: Floats) -> list[Floats]:
    trigrams = trigrams.copy()
    bigrams = trigrams.sum(0)
    trigrams[:, PADDING] = 0
    substitution = _fit_rates(
        counts[SUBSTITUTION],
        trigrams[..., None],
        [(3,), (1,), (1, 3), (0,), (2,), (0, 3), (2, 3), (0, 1, 3), (1, 2, 3), (0, 1, 2, 3)],
    )
    insertion = _fit_rates(
        counts[INSERTION], bigrams[..., None], [(2,), (0,), (1,), (0, 2), (1, 2), (0, 1, 2)]
    )
    opportunities = bigrams.copy()
    opportunities[PADDING] = bigrams.sum(0)
    digraph = np.maximum(counts[DIGRAPH] - DIGRAPH_DISCOUNT, 0) / (
        opportunities[..., None, None] + 20
    )
    # Any two letters may be transposed, even if the data has no example.
    first, second = np.indices((ALPHABET_SIZE - 1, ALPHABET_SIZE - 1)) + 1
    transpositions = first, second, second, first
    digraph[transpositions] = _fit_rates(
        counts[DIGRAPH][transpositions], bigrams[1:, 1:], [(0,), (1,), (0, 1)]
    )
    return [substitution, insertion, digraph]


def _fit_rates(counts: Floats, opportunities: Floats, contexts: list[tuple[int, ...]]) -> Floats:
    """Return each cell's rate, as a product of one factor per set of axes in `contexts`."""
    opportunities = np.broadcast_to(opportunities, counts.shape)
    rates = np.full(counts.shape, counts.sum() / opportunities.sum())
    for axes in contexts:
        others = tuple(axis for axis in range(counts.ndim) if axis not in axes)
        observed, expected = (
            table.sum(others, keepdims=True) for table in (counts, rates * opportunities)
        )
        rates = rates * (observed + PSEUDO_COUNT) / (expected + PSEUDO_COUNT)
    return rates


def _convert_to_costs(rates: list[Floats]) -> EditCosts:
    with np.errstate(divide="ignore"):
        edit_costs = EditCosts(
            *(
                np.clip(-np.log(r) * UNITS_PER_NAT, UNITS_PER_NAT, 255).round().astype(np.uint8)
                for r in rates
            )
        )
    codes = np.arange(1, ALPHABET_SIZE)
    edit_costs.substitution[:, codes, :, codes] = 0
    return edit_costs
