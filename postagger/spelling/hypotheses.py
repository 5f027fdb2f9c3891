"""Hypothesis generation: which tokens may be errors, and the alternatives for each."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.ragged import compute_row_indices, take_rows
from postagger.spelling.candidates import (
    COST,
    FIRST_ID,
    PRIOR_WEIGHT,
    SCORE,
    SECOND_ID,
    find_candidates_in_batch,
)
from postagger.spelling.classified_tokens import (
    FOREIGN,
    LOWERCASE,
    SENTENCE_INITIAL,
    ClassifiedTokens,
)
from postagger.spelling.language_model import score_bigrams, score_letters
from postagger.spelling.letters import APOSTROPHE, PADDING, encode_words, normalize_apostrophes
from postagger.spelling.lexicon import NO_WORD, UNKNOWN_WORD
from postagger.spelling.model import SpellingModel
from postagger.spelling.unknown_words import score_unknown_words

MAX_CANDIDATE_COUNT = 5  # per token
CONTEXT_MARGIN = 5.0  # how far a candidate may trail the typed word before bigrams are scored

# Log odds against an error, in addition to its edit cost.
ERROR_COST = 2.0
CAPITALIZED_COST = 2.5  # extra for a capitalized word, which may be a name
CAPITALIZED_EDIT_SCALE = 1.5  # multiplies the edit cost of a capitalized word
RARE_WORD_COST = 3.0  # extra for a word that the lexicon accepts but that is not a candidate
CONFUSION_COST = 4.5  # the total for a word of a confusion set
APOSTROPHE_BONUS = 5.0  # subtracted for an omitted apostrophe, as in `im`

FORBIDDEN_WORD_SCORE = -60.0  # the log probability of a word that the user has forbidden
TYPICAL_LOG_PRIOR = -9.0  # of a word that is misspelled at the average rate

MAX_LANGUAGE_EVIDENCE = 3.0  # per token, in log odds that its line is not English
FOREIGN_LINE_THRESHOLD = 3.0


class Hypotheses(NamedTuple):
    """Arrays of shape (hypothesis_count,), by token. A token's first is the typed word."""

    token_indices: Ints
    first_ids: Ints
    second_ids: Ints  # NO_WORD unless the hypothesis is two words
    scores: Floats  # log P(typed | hypothesis)


def generate_hypotheses(model: SpellingModel, text: ClassifiedTokens, caution: float) -> Hypotheses:
    """Return the hypotheses of `text`. `caution` is added to the log odds against every error."""
    searched, token_scores = _generate_by_search(model, text, caution)
    confused = _generate_from_confusion_sets(model, text, caution)
    hypotheses = Hypotheses._make(map(np.append, searched, confused, strict=True))
    order = np.argsort(hypotheses.token_indices, kind="stable")
    lines = np.unique(text.get_line_indices(searched.token_indices))
    foreign_lines = lines[_detect_foreign_lines(model, text, lines, token_scores)]
    order = order[~np.isin(text.get_line_indices(hypotheses.token_indices[order]), foreign_lines)]
    return Hypotheses._make(column[order] for column in hypotheses)


def _generate_by_search(
    model: SpellingModel, text: ClassifiedTokens, caution: float
) -> tuple[Hypotheses, Floats]:
    """Return the hypotheses of unknown and rare words, and each token's best score as English."""
    log_priors = model.tables.bigrams.general[0]
    is_rewritable = (text.word_ids == UNKNOWN_WORD) | model.lexicon.is_forbidden(text.word_ids)
    is_correctable = text.classes >= np.where(is_rewritable, SENTENCE_INITIAL, LOWERCASE)
    (token_indices,) = (is_correctable & model.needs_search[text.word_ids]).nonzero()
    rows, first_occurrences, type_ids = _find_word_types(text, token_indices)
    word_ids, is_known = text.word_ids[first_occurrences], ~is_rewritable[first_occurrences]
    is_capitalized = text.classes[first_occurrences] == SENTENCE_INITIAL

    typed_scores = score_unknown_words(model.tables, model.letter_trigrams, rows)
    typed_scores = np.where(is_known, np.maximum(typed_scores, log_priors[word_ids]), typed_scores)
    typed_scores[model.lexicon.is_forbidden(word_ids)] = FORBIDDEN_WORD_SCORE
    odds = caution + ERROR_COST + RARE_WORD_COST * is_known + CAPITALIZED_COST * is_capitalized
    rankings = find_candidates_in_batch(
        model.tables, rows, MAX_CANDIDATE_COUNT, typed_scores + odds - CONTEXT_MARGIN
    )
    token_scores = log_priors[text.word_ids]
    token_scores[token_indices] = np.maximum(typed_scores, rankings[:, 0, SCORE])[type_ids]

    # Shape (type_count, 1 + MAX_CANDIDATE_COUNT), where column 0 is the typed word.
    first_ids = np.column_stack((word_ids, rankings[..., FIRST_ID].astype(np.int64)))
    second_ids = np.pad(rankings[..., SECOND_ID].astype(np.int64), ((0, 0), (1, 0)))
    costs = rankings[..., COST] * np.where(is_capitalized, CAPITALIZED_EDIT_SCALE, 1.0)[:, None]
    scores = np.column_stack((typed_scores - log_priors[word_ids], -costs - odds[:, None]))
    rarity = (TYPICAL_LOG_PRIOR - log_priors[first_ids[:, 1:]]).clip(-3, 6)
    scores[:, 1:] += (1 - PRIOR_WEIGHT) * rarity
    scores[:, 1:] += APOSTROPHE_BONUS * _lacks_apostrophe(
        rows, model.lexicon.letters[first_ids[:, 1:]]
    )
    is_valid = (first_ids != NO_WORD) & (first_ids != word_ids[:, None])
    is_valid &= ~(is_capitalized[:, None] & model.is_name(first_ids))
    is_valid[:, 0] = is_valid.any(1)
    occurrences, ranks = is_valid[type_ids].nonzero()
    cells = type_ids[occurrences], ranks
    return (
        Hypotheses(token_indices[occurrences], first_ids[cells], second_ids[cells], scores[cells]),
        token_scores,
    )


def _lacks_apostrophe(rows: Bytes, candidate_rows: Bytes) -> Bools:
    """Return shape (type_count, candidate_count): whether a candidate only adds an apostrophe."""
    is_apostrophe = candidate_rows == APOSTROPHE
    order = np.argsort(is_apostrophe, kind="stable")
    stripped = np.take_along_axis(np.where(is_apostrophe, PADDING, candidate_rows), order, -1)
    return (stripped == rows[:, None]).all(-1)


def _generate_from_confusion_sets(
    model: SpellingModel, text: ClassifiedTokens, caution: float
) -> Hypotheses:
    """Return the hypotheses of the confusable words for which another word fits the context."""
    typed_ids, intended_ids = model.confusion_pairs.T
    pair_starts = np.searchsorted(typed_ids, np.arange(typed_ids.max(initial=0) + 3))
    is_confusable = (np.diff(pair_starts) > 0).take(text.word_ids, mode="clip")
    (token_indices,) = (is_confusable & (text.classes >= SENTENCE_INITIAL)).nonzero()
    token_starts, pairs = take_rows(pair_starts, text.word_ids[token_indices])
    token_indices = token_indices[compute_row_indices(token_starts)]

    bigrams, (left_ids, right_ids) = model.tables.bigrams, text.get_neighbor_ids(token_indices)
    typed_scores, intended_scores = (
        score_bigrams(bigrams, left_ids, word_ids) + score_bigrams(bigrams, word_ids, right_ids)
        for word_ids in (typed_ids[pairs], intended_ids[pairs])
    )
    cost = caution + CONFUSION_COST
    is_better = intended_scores - cost > typed_scores
    flagged = np.unique(token_indices[is_better])
    first_ids = np.concatenate((text.word_ids[flagged], intended_ids[pairs[is_better]]))
    return Hypotheses(
        np.concatenate((flagged, token_indices[is_better])),
        first_ids,
        np.full_like(first_ids, NO_WORD),
        np.where(np.arange(len(first_ids)) < len(flagged), 0.0, -cost),
    )


def _detect_foreign_lines(
    model: SpellingModel, text: ClassifiedTokens, lines: Ints, token_scores: Floats
) -> Bools:
    """Return whether each of `lines` is more probable under letter trigrams than as English."""
    line_starts, token_indices = take_rows(text.tokens.sentence_starts, lines)
    classes = text.classes[token_indices]
    evidence = MAX_LANGUAGE_EVIDENCE * (classes == FOREIGN)
    lowercase = token_indices[classes == LOWERCASE]
    rows, _, type_ids = _find_word_types(text, lowercase)
    log_odds = score_letters(model.letter_trigrams, rows)[type_ids] - token_scores[lowercase]
    min_evidence = np.where(text.word_ids[lowercase] == UNKNOWN_WORD, 0.0, -MAX_LANGUAGE_EVIDENCE)
    evidence[classes == LOWERCASE] = log_odds.clip(min_evidence, MAX_LANGUAGE_EVIDENCE)
    totals = np.bincount(compute_row_indices(line_starts), evidence, len(lines))
    return totals > FOREIGN_LINE_THRESHOLD


def _find_word_types(text: ClassifiedTokens, token_indices: Ints) -> tuple[Bytes, Ints, Ints]:
    """Return the rows of the distinct words, the first token of each, and each token's type ID."""
    encoder = IdEncoder[str]()
    type_ids = encoder.encode(text.tokens.spans.take(token_indices).to_strings())
    first_occurrences = token_indices[np.unique(type_ids, return_index=True)[1]]
    return encode_words(map(normalize_apostrophes, encoder.values)), first_occurrences, type_ids
