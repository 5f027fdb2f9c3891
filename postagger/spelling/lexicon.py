"""The corrector's vocabulary, with unigram and bigram counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Floats, Ints
from postagger.containers.hash_table import ABSENT, build_hash_table, find_indices
from postagger.containers.sparse_counts import sum_by_key
from postagger.errors import InputError
from postagger.spelling.letters import (
    ROW_WIDTH,
    apply_case_mask,
    compute_case_mask,
    decode_word,
    encode_words,
    hash_words,
)

# Reserved word IDs. Their rows have no letters.
NO_WORD = 0  # beyond either end of a line
SENTENCE_END = 1
OTHER_PUNCTUATION = 2
UNKNOWN_WORD = 3  # also a number or an identifier
FIRST_WORD_ID = 4

WORD_ID_BITS = 21
MAX_WORD_COUNT = 1 << WORD_ID_BITS


class SpellingLexicon(NamedTuple):
    """One entry per case-folded word. From FIRST_WORD_ID on, entries descend by count."""

    letters: Bytes  # (word_count, ROW_WIDTH)
    case_masks: Ints  # int32 (word_count,): the letters that are always upper case, as in `Paris`
    counts: Floats  # float32 (word_count,), positive: an unseen word has a pseudo-count
    is_candidate: Bools  # (word_count,): may be a correction; other words are only accepted
    is_personal: Bools  # (word_count,): listed by the user; forbidden unless also a candidate
    bigram_keys: Ints  # int64 (bigram_count,), ascending: first ID * word_count + second ID
    bigram_counts: Floats  # float32 (bigram_count,)

    @staticmethod
    def create_empty() -> SpellingLexicon:
        return SpellingLexicon(
            np.zeros((FIRST_WORD_ID, ROW_WIDTH), np.uint8),
            np.zeros(FIRST_WORD_ID, np.int32),
            np.ones(FIRST_WORD_ID, np.float32),
            np.zeros(FIRST_WORD_ID, np.bool_),
            np.zeros(FIRST_WORD_ID, np.bool_),
            np.zeros(0, np.int64),
            np.zeros(0, np.float32),
        )

    def format_word(self, word_id: int) -> str:
        return apply_case_mask(decode_word(self.letters[word_id]), self.case_masks.item(word_id))

    def is_forbidden(self, word_ids: Ints | int | slice) -> Bools:
        return self.is_personal[word_ids] & ~self.is_candidate[word_ids]

    def build_word_table(self) -> Ints:
        """Return a hash table from the hash of a word to its ID."""
        return build_hash_table(hash_words(self.letters))

    def with_words(
        self, words: Sequence[str], min_count: float, *, is_candidate: bool = True
    ) -> SpellingLexicon:
        """Return a copy in which each of the encodable `words` has at least `min_count`."""
        lexicon, word_ids = self.append_words(words)
        lexicon.counts[word_ids] = np.maximum(lexicon.counts[word_ids], min_count)
        lexicon.is_candidate[word_ids] |= is_candidate
        return lexicon.sort_by_count()

    def append_words(self, words: Sequence[str]) -> tuple[SpellingLexicon, Ints]:
        """Return an unsorted copy with the new `words` appended at count 0, and each word's ID."""
        # Lower case sorts last, so the spelling with the fewest leading capitals is kept.
        spellings = {word.lower(): word for word in sorted(words)}
        rows = encode_words(spellings)
        word_ids = find_indices(self.build_word_table(), hash_words(rows))
        is_new = word_ids == ABSENT
        new_count, old_count = int(is_new.sum()), len(self.counts)
        if old_count + new_count > MAX_WORD_COUNT:
            raise InputError(f"a corrector holds at most {MAX_WORD_COUNT:,} words; add fewer")
        word_ids[is_new] = np.arange(old_count, old_count + new_count)
        case_masks = np.array([compute_case_mask(word) for word in spellings.values()], np.int32)
        lexicon = SpellingLexicon(
            np.concatenate((self.letters, rows[is_new])),
            np.concatenate((self.case_masks, case_masks[is_new])),
            np.pad(self.counts, (0, new_count)),
            np.pad(self.is_candidate, (0, new_count)),
            np.pad(self.is_personal, (0, new_count)),
            self.bigram_keys + self.bigram_keys // old_count * new_count,
            self.bigram_counts,
        )
        ids_by_word = dict(zip(spellings, word_ids.tolist(), strict=True))
        return lexicon, np.array([ids_by_word[word.lower()] for word in words], np.int64)

    def with_bigrams(self, first_ids: Ints, second_ids: Ints, counts: Floats) -> SpellingLexicon:
        """Return a copy with `counts` added to the bigrams (`first_ids`, `second_ids`)."""
        keys, totals = sum_by_key(
            np.concatenate((self.bigram_keys, first_ids * len(self.counts) + second_ids)),
            np.concatenate((self.bigram_counts, counts)),
        )
        return self._replace(bigram_keys=keys, bigram_counts=totals.astype(np.float32))

    def sort_by_count(self) -> SpellingLexicon:
        """Return a copy whose word IDs descend by count."""
        order = np.arange(len(self.counts))
        word_counts = self.counts[FIRST_WORD_ID:]
        order[FIRST_WORD_ID:] = FIRST_WORD_ID + np.argsort(-word_counts, kind="stable")
        new_ids = np.empty_like(order)
        new_ids[order] = np.arange(len(order))
        first_ids, second_ids = np.divmod(self.bigram_keys, len(order))
        return SpellingLexicon(
            self.letters[order],
            self.case_masks[order],
            self.counts[order],
            self.is_candidate[order],
            self.is_personal[order],
            self.bigram_keys[:0],
            self.bigram_counts[:0],
        ).with_bigrams(new_ids[first_ids], new_ids[second_ids], self.bigram_counts)
