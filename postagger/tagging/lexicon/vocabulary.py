"""The counts that a lexicon is built from: each word's, and those derived from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.sparse_counts import SparseCounts
from postagger.runtime.jit import kernel
from postagger.storage.archive import SEPARATOR, pack_strings, unpack_strings
from postagger.tagging.lexicon.lexicon import (
    ANY_CASE,
    EMPTY_STEM_KEY,
    EMPTY_SUFFIX_KEY,
    NOT_DERIVED_KEY,
    Smoothing,
    TaggerLexicon,
)
from postagger.tagging.lexicon.unknown_words import (
    MAX_AFFIX_LENGTH,
    SUFFIX_LEVELS,
    compute_derivation_key,
    compute_stem_key,
    extend_suffix_key,
)
from postagger.text.characters import find_previous_character
from postagger.text.spans import Spans
from postagger.text.word_hashes import DIGITS, LETTERS, WordKeys, compute_word_keys, extend_hash

MAX_RARE_FREQUENCY = 20  # words up to this frequency are the sample for unknown words

_SUFFIX_PSEUDO_COUNT = 3.0  # the weight, in word types, of a suffix's next shorter suffix
_MIN_RELATIVE_COUNT, _MAX_STATES = 0.004, 14  # what a suffix's row keeps
_MAX_SUFFIXES = 4000  # of each length


class WordCounts(NamedTuple):
    words: list[str]
    counts: SparseCounts  # by word and state

    def add(self, other: WordCounts) -> WordCounts:
        """Return the sum, in which the words that only `other` has come last."""
        encoder = IdEncoder(self.words)
        rows = encoder.encode(other.words)[other.counts.rows]
        words = encoder.values
        added = SparseCounts.from_triples(
            rows, other.counts.states, other.counts.counts, len(words)
        )
        return WordCounts(words, self.counts.add_counts(added))


@dataclass(frozen=True)
class Vocabulary:
    """Rows of counts and their keys: the words by descending frequency, then all other rows."""

    packed_words: Bytes
    keys: Ints
    rows: SparseCounts

    @cached_property
    def words(self) -> list[str]:
        return unpack_strings(self.packed_words)

    @property
    def word_counts(self) -> SparseCounts:
        return self.rows.take(np.arange(np.count_nonzero(self.packed_words == SEPARATOR[0])))

    def get_spans(self) -> Spans:
        return _split_packed(self.packed_words)

    def build_lexicon(self, log_priors: Floats, smoothing: Smoothing) -> TaggerLexicon:
        return TaggerLexicon.from_counts(self.keys, self.rows, log_priors, smoothing)

    def with_words(self, words: list[str], counts: SparseCounts) -> Vocabulary:
        """Return a vocabulary of `words` that has this one's unknown-word model."""
        kept = np.arange(np.argmax(self.keys == EMPTY_SUFFIX_KEY), len(self.keys))
        return _list_words(words, counts)[0].with_rows(self.keys[kept], self.rows.take(kept))

    def with_rows(self, keys: Ints, rows: SparseCounts) -> Vocabulary:
        """Return this vocabulary with more rows at its end."""
        keys, rows = np.concatenate((self.keys, keys)), SparseCounts.stack([self.rows, rows])
        return Vocabulary(self.packed_words, keys, rows)


def _split_packed(packed: Bytes) -> Spans:
    data, ends = packed.view(), np.flatnonzero(packed == SEPARATOR[0])
    data.flags.writeable = False
    return Spans(data, np.append(0, ends + 1)[:-1], ends)


def build_exact_vocabulary(words: list[str], counts: SparseCounts) -> Vocabulary:
    """Return the rows of `words` alone, without an unknown-word model."""
    return _list_words(words, counts)[0]


def build_vocabulary(
    words: list[str], counts: SparseCounts, open_states: Ints, *, with_stems: bool = False
) -> Vocabulary:
    """Return the rows of `words` and of the unknown-word model that they imply.

    `open_states` maps each state to itself, or a lexicalized state to its label's general state.
    """
    known, word_keys = _list_words(words, counts)
    counts, spans = known.word_counts, known.get_spans()
    totals, shapes = counts.sum_rows(), word_keys.shapes
    # Few punctuation marks are rare, so all of them are in the sample.
    is_rare = totals <= totals.min().clip(MAX_RARE_FREQUENCY)
    rare = np.flatnonzero(is_rare | (shapes & (LETTERS | DIGITS) == 0))
    types = SparseCounts(counts.starts, open_states[counts.states], counts.normalize_rows())
    sample, rare_spans = types.take(rare), spans.take(rare)
    lexicon = known.build_lexicon(np.zeros(len(open_states)), Smoothing(0.0, 0.0, 0.0, 0))
    keys = _compute_keys(lexicon, rare_spans, shapes[rare])
    vocabulary = known.with_rows(*_count_suffixes(keys[:, :SUFFIX_LEVELS], sample))
    vocabulary = vocabulary.with_rows(*_count_derivations(keys[:, SUFFIX_LEVELS], sample))
    return vocabulary.with_rows(*_count_stems(spans, types)) if with_stems else vocabulary


def _list_words(words: list[str], counts: SparseCounts) -> tuple[Vocabulary, WordKeys]:
    """Return a row per word that has counts, then a row per set of case variants."""
    totals = counts.sum_rows()
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    packed, counts = pack_strings([words[index] for index in order.tolist()]), counts.take(order)
    exact, folded, _ = word_keys = compute_word_keys(_split_packed(packed))
    pooled_keys = np.unique(folded[folded != exact], return_counts=True)[0]  # sorts: faster
    members = np.flatnonzero(np.isin(folded, pooled_keys))
    variants = counts.take(members)
    pools = np.searchsorted(pooled_keys, folded[members])[variants.rows]
    pooled = SparseCounts.from_triples(pools, variants.states, variants.counts, len(pooled_keys))
    vocabulary = Vocabulary(packed, exact, counts)
    return vocabulary.with_rows(_compute_caseless_keys(pooled_keys), pooled), word_keys


def _count_derivations(keys: Ints, sample: SparseCounts) -> tuple[Ints, SparseCounts]:
    """Return the keys of frequent derivations, and the states of the rare words that have each."""
    distinct, rows, type_counts = np.unique(keys, return_inverse=True, return_counts=True)
    kept = np.flatnonzero((type_counts >= 3) & (distinct != NOT_DERIVED_KEY))
    counts = SparseCounts.from_triples(
        rows[sample.rows], sample.states, sample.counts, len(distinct)
    )
    return distinct[kept], counts.take(kept).prune_rows(_MIN_RELATIVE_COUNT, _MAX_STATES)


def _count_stems(words: Spans, types: SparseCounts) -> tuple[Ints, SparseCounts]:
    """Return the keys of the words' stems, and the most frequent state among each one's words."""
    keys = _compute_stem_keys(words)
    distinct, rows = np.unique(np.where(keys, keys, EMPTY_STEM_KEY), return_inverse=True)
    entries = types.take(np.repeat(np.arange(len(keys)), keys.shape[1]))
    counts = SparseCounts.from_triples(
        rows.ravel()[entries.rows], entries.states, entries.counts, len(distinct)
    )
    return distinct, counts.prune_rows(0, 1)


def _count_suffixes(keys: Ints, sample: SparseCounts) -> tuple[Ints, SparseCounts]:
    """Estimate P(state | suffix) level by level, smoothing each towards the next shorter suffix."""
    level_keys: list[Ints] = []
    level_counts: list[SparseCounts] = []
    words, parents = np.arange(sample.row_count), np.zeros(sample.row_count, np.int64)
    for level in range(SUFFIX_LEVELS):
        distinct, suffixes, type_counts = np.unique(
            keys[words, level], return_inverse=True, return_counts=True
        )
        cutoff = np.sort(type_counts)[-_MAX_SUFFIXES:][:1].sum() + (len(distinct) > _MAX_SUFFIXES)
        is_frequent = type_counts >= max(1 if level < 3 else 2, cutoff)
        is_kept, distinct = is_frequent[suffixes], distinct[is_frequent]
        words, parents = words[is_kept], parents[is_kept]
        suffixes = (np.cumsum(is_frequent) - 1)[suffixes[is_kept]]
        own = sample.take(words)
        counts = SparseCounts.from_triples(
            suffixes[own.rows], own.states, own.counts, len(distinct)
        )
        if level:
            suffix_parents = np.zeros(len(distinct), np.int64)
            suffix_parents[suffixes] = parents
            prior = level_counts[-1].take(suffix_parents)
            pseudo_count = _SUFFIX_PSEUDO_COUNT if level > 2 else 0.5
            counts = counts.add_counts(prior._replace(counts=pseudo_count * prior.normalize_rows()))
        level_keys.append(distinct)
        max_states = _MAX_STATES if level > 2 else 4 * _MAX_STATES
        level_counts.append(counts.prune_rows(_MIN_RELATIVE_COUNT, max_states))
        parents = suffixes
    return np.concatenate(level_keys), SparseCounts.stack(level_counts)


@kernel(cost=lambda _, words, __: 160 * len(words.starts))
def _compute_keys(lexicon: TaggerLexicon, words: Spans, shapes: Ints) -> Ints:
    """Return each word's SUFFIX_LEVELS suffix keys, followed by its derivation key."""
    keys = np.empty((len(shapes), SUFFIX_LEVELS + 1), np.int64)
    for word in range(len(shapes)):
        start, end, shape = words.starts[word], words.ends[word], shapes[word]
        keys[word, 0] = EMPTY_SUFFIX_KEY
        keys[word, SUFFIX_LEVELS] = compute_derivation_key(lexicon, words.data, start, end, shape)
        for level in range(1, SUFFIX_LEVELS):
            keys[word, level], end = extend_suffix_key(
                keys[word, level - 1], level, shape, words.data, start, end
            )
    return keys


@kernel(cost=lambda words: 100 * len(words.starts))
def _compute_stem_keys(words: Spans) -> Ints:
    """Return the key of each word less 0 to MAX_AFFIX_LENGTH characters, or 0 if too short."""
    keys = np.empty((len(words.starts), MAX_AFFIX_LENGTH + 1), np.int64)
    for word in range(len(keys)):
        end = words.ends[word]
        for length in range(MAX_AFFIX_LENGTH + 1):
            keys[word, length] = compute_stem_key(words.data, words.starts[word], end)
            end = find_previous_character(words.data, end)
    return keys


@kernel(cost=len)
def _compute_caseless_keys(folded_keys: Ints) -> Ints:
    keys = np.empty_like(folded_keys)
    for word in range(len(keys)):
        keys[word] = extend_hash(folded_keys[word], ANY_CASE)
    return keys
