"""The unknown-word model: the probability of a correctly spelled word that the lexicon lacks."""

import numpy as np

from postagger.containers.array_types import Bytes, Floats
from postagger.containers.hash_table import ABSENT, build_hash_table, find_index
from postagger.runtime.jit import kernel
from postagger.spelling.candidates import (
    SearchTables,
    count_letters,
    find_candidate_id,
    hash_substring,
)
from postagger.spelling.language_model import score_letters
from postagger.spelling.letters import ALPHABET, PADDING, encode_words, hash_words

_PREFIXES = "anti auto bio co de hyper inter meta micro mis multi non over post pre re semi sub un"
_SUFFIXES = "able ed er ers esque ful ing ise ised ish ism ist ize ized less like ly ness s wise y"
PREFIX_TABLE = build_hash_table(hash_words(encode_words(_PREFIXES.split())))
SUFFIX_TABLE = build_hash_table(hash_words(encode_words(_SUFFIXES.split())))
MIN_STEM_LENGTH = 3
_VOWEL_CODES = [ALPHABET.index(vowel) for vowel in "aeiouy"]

LETTER_MODEL_WEIGHT = 0.7  # below 1, because new words have less regular spellings
NEW_WORD_COST = 7.3
ABBREVIATION_COST = 15.0  # of any word that has under four letters or no vowel
MAX_COST = 29.0  # keeps a random string from being corrected to a distant word
AFFIX_COST = 9.0
COMPOUND_COST = 9.0


def score_unknown_words(tables: SearchTables, letter_trigrams: Floats, rows: Bytes) -> Floats:
    """Return each row's log probability, of shape (row_count,).

    It is the maximum over four analyses: letter trigrams, affix and stem, compound, abbreviation.
    """
    letter_scores = LETTER_MODEL_WEIGHT * score_letters(letter_trigrams, rows) - NEW_WORD_COST
    morpheme_scores = _score_morphemes(tables, rows) - (AFFIX_COST, COMPOUND_COST)
    is_abbreviation = (rows[:, 4] == PADDING) | ~np.isin(rows, _VOWEL_CODES).any(1)
    min_scores = np.where(is_abbreviation, -ABBREVIATION_COST, -MAX_COST)
    return np.column_stack((letter_scores, morpheme_scores, min_scores)).max(1)


@kernel(cost=lambda _, rows: 400 * len(rows))
def _score_morphemes(tables: SearchTables, rows: Bytes) -> Floats:
    """Return shape (row_count, 2): log P(stem) if affixed, log P(rarer half) if compound."""
    scores = np.full((len(rows), 2), -np.inf)
    log_priors = tables.bigrams.general[0]
    for row in range(len(rows)):
        length = count_letters(rows[row])
        for split in range(1, length):
            head = hash_substring(rows[row], 0, split)
            tail = hash_substring(rows[row], split, length)
            first = find_candidate_id(tables, head) if split >= MIN_STEM_LENGTH else ABSENT
            second = (
                find_candidate_id(tables, tail) if length - split >= MIN_STEM_LENGTH else ABSENT
            )
            if first != ABSENT and find_index(SUFFIX_TABLE, tail) != ABSENT:
                scores[row, 0] = max(scores[row, 0], log_priors[first])
            if second != ABSENT and find_index(PREFIX_TABLE, head) != ABSENT:
                scores[row, 0] = max(scores[row, 0], log_priors[second])
            if first != ABSENT and second != ABSENT:
                scores[row, 1] = max(scores[row, 1], min(log_priors[first], log_priors[second]))
    return scores
