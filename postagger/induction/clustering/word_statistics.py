"""The input of clustering: each word's neighbors in the corpus, its suffixes and its shape."""

import re
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.ragged import compute_row_offsets
from postagger.containers.sparse_counts import sum_by_key
from postagger.corpus.corpus import Corpus
from postagger.text.word_hashes import CAPITALIZED, CASE, DIGITS, LETTERS, compute_word_keys

# The weights of the shape and of the suffixes of one, two and three characters, which overlap.
FEATURE_WEIGHTS = np.array([1.0, 0.5, 0.5, 0.5])

_DIGIT = re.compile(r"\d")


class Neighbors(NamedTuple):
    """A ragged array with one row per word: the other words that occur on one side of it."""

    starts: Ints
    word_ids: Ints
    counts: Floats


class WordStatistics(NamedTuple):
    """Word IDs descend by frequency, and the sentence boundary has the ID word_count."""

    left: Neighbors
    right: Neighbors
    repeat_counts: Floats  # (word_count + 1,): how often each word follows itself
    punctuation_counts: Floats  # (word_count + 1,): the frequency of punctuation, or else 0
    features: Ints  # (word_count, len(FEATURE_WEIGHTS)); no two columns share a feature ID
    feature_sizes: Ints  # (len(FEATURE_WEIGHTS),): the number of distinct values in each column


def find_capitalized_words(corpus: Corpus) -> Bools:
    """Return a mask of the capitalized words that are mostly not sentence-initial."""
    shapes = compute_word_keys(corpus.forms.values).shapes
    first_tokens = corpus.sentence_starts[:-1]
    is_punctuation = _is_punctuation(shapes[corpus.word_ids[first_tokens]])
    first_tokens = first_tokens + (is_punctuation & (np.diff(corpus.sentence_starts) > 1))
    initial_counts = np.bincount(corpus.word_ids[first_tokens], minlength=len(corpus.words))
    return (shapes & CASE > 0) & (2 * initial_counts < np.bincount(corpus.word_ids))


def compute_word_statistics(corpus: Corpus, min_word_count: int) -> tuple[WordStatistics, Ints]:
    """Return the statistics, and the ID in them of each of `corpus.words`.

    `The` and `the` share an ID, unless that would leave fewer than `min_word_count` IDs.
    """
    _, folded_keys, shapes = compute_word_keys(corpus.forms.values)
    is_capitalized = find_capitalized_words(corpus)
    keys = np.where(is_capitalized, ~folded_keys, folded_keys)
    _, representatives, group_ids = np.unique(keys, return_index=True, return_inverse=True)
    if len(representatives) < min_word_count:
        representatives = group_ids = np.arange(len(corpus.words))
    order = np.lexsort((representatives, -np.bincount(group_ids, np.bincount(corpus.word_ids))))
    word_ids, representatives = np.argsort(order)[group_ids], representatives[order]

    forms = [_DIGIT.sub("0", corpus.words[index].lower()) for index in representatives.tolist()]
    shapes = (shapes & ~CASE | CAPITALIZED * is_capitalized)[representatives]
    columns = [
        np.unique(shapes, return_inverse=True)[1],
        *(IdEncoder[str]().encode(form[-length:] for form in forms) for length in (1, 2, 3)),
    ]
    feature_sizes = np.array([column.max() + 1 for column in columns], np.int64)
    features = np.column_stack(columns) + compute_row_offsets(feature_sizes)[:-1]

    id_count = len(representatives) + 1
    tokens = word_ids.astype(np.int32)[corpus.word_ids]
    tokens = np.insert(tokens, corpus.sentence_starts, id_count - 1)
    bigram_keys, counts = sum_by_key(tokens[:-1] * np.int64(id_count) + tokens[1:])
    first_ids, second_ids = np.divmod(bigram_keys, id_count)
    repeat_counts, is_repeat = np.zeros(id_count), first_ids == second_ids
    repeat_counts[first_ids[is_repeat]] = counts[is_repeat]
    statistics = WordStatistics(
        _group_neighbors(second_ids, first_ids, counts, id_count),
        _group_neighbors(first_ids, second_ids, counts, id_count),
        repeat_counts,
        np.bincount(first_ids, counts) * np.append(_is_punctuation(shapes), True),
        features,
        feature_sizes,
    )
    return statistics, word_ids


def _is_punctuation(shapes: Ints) -> Bools:
    return shapes & (LETTERS | DIGITS) == 0


def _group_neighbors(
    word_ids: Ints, neighbor_ids: Ints, counts: Floats, id_count: int
) -> Neighbors:
    pairs = np.flatnonzero(word_ids != neighbor_ids)
    pairs = pairs[np.argsort(word_ids[pairs], kind="stable")]
    starts = compute_row_offsets(np.bincount(word_ids[pairs], minlength=id_count))
    return Neighbors(starts, neighbor_ids[pairs], counts[pairs])
