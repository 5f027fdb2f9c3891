"""Viterbi over a lattice of keys in which every path consists of dictionary words.

Words are independent, so only the best word of each span matters. A state then encodes only the
number of letters that remain in its word, and whether it is the first letter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Floats
from postagger.containers.ragged import compute_row_offsets
from postagger.hmm.sparse import Lattice, Transitions, viterbi
from postagger.spelling.language_model import compute_log_priors
from postagger.spelling.letters import (
    APOSTROPHE,
    MAX_WORD_LENGTH,
    PADDING,
    decode_word,
    encode_words,
)
from postagger.spelling.lexicon import SpellingLexicon

MIN_WORD_COUNT = 2.0
MIN_TWO_LETTER_WORD_COUNT = 100.0  # most two-letter entries are abbreviations
EXTRA_SPACE_SCORE = -10.0  # the log score of a space that does not separate two words

# States. FIRST_LETTER + r and LATER_LETTER + r are letters with r letters remaining.
FIRST_LETTER, LATER_LETTER = 0, MAX_WORD_LENGTH
SPACE, BOUNDARY = 2 * MAX_WORD_LENGTH, 2 * MAX_WORD_LENGTH + 1


class KeyboardVocabulary(NamedTuple):
    letters: Bytes  # (word_count, ROW_WIDTH)
    log_priors: Floats  # (word_count,)

    @staticmethod
    def from_lexicon(lexicon: SpellingLexicon) -> KeyboardVocabulary:
        """Select the frequent words that can be typed on 27 keys."""
        (word_ids,) = (lexicon.is_candidate & (lexicon.counts >= MIN_WORD_COUNT)).nonzero()
        rows, counts = lexicon.letters[word_ids], lexicon.counts[word_ids]
        is_kept = (rows != APOSTROPHE).all(1)
        is_kept &= (rows[:, 3] != PADDING) | (counts >= MIN_TWO_LETTER_WORD_COUNT)
        is_kept &= (rows[:, 2] != PADDING) | np.isin(rows[:, 1], encode_words("ai")[:, 1])
        return KeyboardVocabulary(rows[is_kept], compute_log_priors(lexicon)[word_ids[is_kept]])


def decode_constrained(vocabulary: KeyboardVocabulary, scores: Floats) -> str | None:
    """Return the most probable words, or None. `scores[t, key]` is log P(typed[t] | key)."""
    # The candidates of each step: a state, a log score and the text that it outputs.
    steps = [[(SPACE, step_scores[PADDING], " ")] for step_scores in scores]
    max_end = 0  # of the words that start earlier
    for start, step in enumerate(steps):
        step += [(LATER_LETTER + remaining, 0.0, "") for remaining in range(max_end - start)]
        for score, word in _find_best_word_per_length(vocabulary, scores[start:]):
            step.append((FIRST_LETTER + len(word) - 1, score, word))
            max_end = max(max_end, start + len(word))
    states, log_scores, texts = zip(*(entry for step in steps for entry in step), strict=True)
    lattice = Lattice(
        compute_row_offsets([len(steps)]),
        compute_row_offsets(list(map(len, steps))),
        np.array(states, np.int32),
        np.array(log_scores),
    )
    best = viterbi(lattice, _build_transitions(), np.inf)
    return None if best.log_scores[0] == -np.inf else "".join(texts[c] for c in best.candidates)


def _find_best_word_per_length(
    vocabulary: KeyboardVocabulary, scores: Floats
) -> Iterator[tuple[float, str]]:
    """Yield the log score and the text of the best word for each prefix of `scores`."""
    word_ids, totals = np.arange(len(vocabulary.letters)), vocabulary.log_priors
    for column, step_scores in enumerate(scores[:MAX_WORD_LENGTH], 1):
        totals = totals + step_scores[vocabulary.letters[word_ids, column]]
        word_ids, totals = word_ids[totals > -np.inf], totals[totals > -np.inf]
        is_complete = vocabulary.letters[word_ids, column + 1] == PADDING
        if is_complete.any():
            best = np.where(is_complete, totals, -np.inf).argmax()
            yield totals.item(best), decode_word(vocabulary.letters[word_ids[best]])
        word_ids, totals = word_ids[~is_complete], totals[~is_complete]


def _build_transitions() -> Transitions:
    log_scores = np.full((BOUNDARY + 1, BOUNDARY + 1), -np.inf)
    log_scores[SPACE:, FIRST_LETTER:LATER_LETTER] = 0
    log_scores[SPACE:, SPACE:] = EXTRA_SPACE_SCORE
    remaining = np.arange(1, MAX_WORD_LENGTH)
    for letter in (FIRST_LETTER, LATER_LETTER):
        log_scores[letter + remaining, LATER_LETTER + remaining - 1] = 0
        log_scores[letter, SPACE:] = 0
    return Transitions.dense(log_scores)
