"""Training on running text: unigram counts, bigram counts and new words."""

from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.sparse_counts import sum_by_key
from postagger.errors import InputError
from postagger.spelling.candidates import (
    COST,
    FIRST_ID,
    SCORE,
    SECOND_ID,
    find_candidates_in_batch,
)
from postagger.spelling.classified_tokens import PROTECTED, classify_tokens
from postagger.spelling.letters import encode_words, is_encodable, normalize_apostrophes
from postagger.spelling.lexicon import (
    FIRST_WORD_ID,
    MAX_WORD_COUNT,
    NO_WORD,
    UNKNOWN_WORD,
    SpellingLexicon,
)
from postagger.spelling.model import SpellingModel

BATCH_LENGTH = 1 << 22
MIN_NEW_WORD_COUNT = 2
MAX_ERROR_RATE_RATIO = 20.0  # of a misspelling's observed rate to the error model's prediction
MAX_MISSING_SPACE_RATE = 0.2  # above this rate, two words without a space are a new word


class TextCounts(NamedTuple):
    """The counts of a text. The IDs of `new_words` follow the lexicon's last ID."""

    new_words: list[str]
    unigram_counts: Ints  # (word_count + len(new_words),)
    bigram_keys: Ints  # (bigram_count,): first ID * MAX_WORD_COUNT + second ID
    bigram_counts: Floats  # (bigram_count,)


def train_model(model: SpellingModel, texts: Iterable[str], weight: int) -> SpellingModel:
    """Return `model` with the counts of `texts`, multiplied by `weight`, added to its own."""
    counts = count_ngrams(model.lexicon, texts)
    new_words = select_new_words(model, counts)
    lexicon = add_counts(model.lexicon, counts, new_words, weight, add_candidates=True)
    return SpellingModel(lexicon, model.edit_costs)


def select_new_words(model: SpellingModel, counts: TextCounts) -> set[str]:
    """Return the new words that recur too often to be misspellings of a known word."""
    known_count, unigram_counts = len(model.lexicon.counts), counts.unigram_counts
    (recurring,) = (unigram_counts[known_count:] >= MIN_NEW_WORD_COUNT).nonzero()
    words = [counts.new_words[index] for index in recurring]
    min_scores = np.full(len(words), -25.0)
    rankings = find_candidates_in_batch(model.tables, encode_words(words), 3, min_scores)
    costs, is_split = rankings[..., COST], rankings[..., SECOND_ID] != NO_WORD
    prior_counts = unigram_counts.sum() * np.exp(rankings[..., SCORE] + costs)
    observed_counts = unigram_counts[rankings[..., FIRST_ID].astype(np.int64)] * ~is_split
    error_rates = np.where(is_split, MAX_MISSING_SPACE_RATE, MAX_ERROR_RATE_RATIO * np.exp(-costs))
    error_counts = np.maximum(prior_counts, observed_counts) * np.minimum(error_rates, 1)
    return set(compress(words, unigram_counts[known_count + recurring] > error_counts.max(1)))


def count_ngrams(lexicon: SpellingLexicon, texts: Iterable[str]) -> TextCounts:
    word_table, known_count = lexicon.build_word_table(), len(lexicon.counts)
    new_ids: dict[str, int] = {}
    spellings: dict[str, str] = {}
    unigram_counts = np.zeros(MAX_WORD_COUNT, np.int64)
    bigram_keys: Ints = np.zeros(0, np.int64)
    bigram_counts: Floats = np.zeros(0)
    for text in _join_batches(texts):
        tokens, word_ids, classes = classify_tokens(text, word_table)
        (unknown,) = ((word_ids == UNKNOWN_WORD) & (classes >= PROTECTED)).nonzero()
        words = map(normalize_apostrophes, tokens.spans.take(unknown).to_strings())
        for token_index, word in zip(unknown.tolist(), words, strict=True):
            if is_encodable(word) and not word.endswith("'"):
                folded = word.lower()
                spellings[folded] = max(word, spellings.get(folded, ""))  # Lower case sorts last.
                word_ids[token_index] = new_ids.setdefault(folded, known_count + len(new_ids))
        if known_count + len(new_ids) > MAX_WORD_COUNT:
            raise InputError(
                f"the training text has over {MAX_WORD_COUNT:,} distinct words; train on less"
            )
        np.add.at(unigram_counts, word_ids, 1)
        keys = (word_ids[:-1] * MAX_WORD_COUNT + word_ids[1:])[~tokens.mark_sentence_ends()[:-1]]
        bigram_keys, bigram_counts = sum_by_key(
            np.concatenate((bigram_keys, keys)), np.concatenate((bigram_counts, np.ones(len(keys))))
        )
    if not unigram_counts[FIRST_WORD_ID:].any():
        raise InputError("the training text has no words; pass English prose")
    unigram_counts = unigram_counts[: known_count + len(new_ids)]
    return TextCounts(list(spellings.values()), unigram_counts, bigram_keys, bigram_counts)


def _join_batches(texts: Iterable[str]) -> Iterator[str]:
    """Join short `texts` as lines, because each batch is merged with all the earlier counts."""
    batch, length = [], 0
    for text in texts:
        batch.append(text)
        length += len(text) + 1
        if length >= BATCH_LENGTH:
            yield "\n".join(batch)
            batch, length = [], 0
    yield "\n".join(batch)


def add_counts(
    lexicon: SpellingLexicon,
    counts: TextCounts,
    accepted_words: Collection[str],
    weight: int,
    *,
    add_candidates: bool,
) -> SpellingLexicon:
    """Return `lexicon` plus `counts`. New words outside `accepted_words` count as UNKNOWN_WORD.

    With `add_candidates`, every word that recurs in the text becomes a candidate unless forbidden.
    """
    known_count = len(lexicon.counts)
    is_accepted = np.array([word in accepted_words for word in counts.new_words], np.bool_)
    lexicon, new_ids = lexicon.append_words(list(compress(counts.new_words, is_accepted)))
    word_ids = np.concatenate((np.arange(known_count), np.full(len(is_accepted), UNKNOWN_WORD)))
    word_ids[known_count:][is_accepted] = new_ids
    word_ids[lexicon.is_forbidden(word_ids)] = UNKNOWN_WORD
    np.add.at(lexicon.counts, word_ids, (weight * counts.unigram_counts).astype(np.float32))
    if add_candidates:
        is_recurring = counts.unigram_counts >= MIN_NEW_WORD_COUNT
        lexicon.is_candidate[word_ids[is_recurring & (word_ids >= FIRST_WORD_ID)]] = True
    first_ids, second_ids = word_ids[np.array(np.divmod(counts.bigram_keys, MAX_WORD_COUNT))]
    bigram_counts = weight * counts.bigram_counts.astype(np.float32)
    return lexicon.with_bigrams(first_ids, second_ids, bigram_counts).sort_by_count()
