"""A model's record of its training data, with a sample of hashes that recognizes that text."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.corpus.corpus import Corpus
from postagger.text.word_hashes import compute_word_keys

_SAMPLE_SIZE = 16_384
_MIN_SENTENCE_LENGTH = 5  # shorter sentences recur by coincidence


class Provenance(NamedTuple):
    description: str
    sentences: int
    tokens: int
    fingerprints: Ints  # int64: the _SAMPLE_SIZE smallest hashes of its labelled sentences
    has_named_tags: bool = True  # false for word classes induced without labels

    @staticmethod
    def from_corpus(corpus: Corpus) -> Provenance:
        # With `return_counts`, np.unique sorts, which is much faster than its hash table.
        fingerprints = np.unique(_hash_sentences(corpus), return_counts=True)[0][:_SAMPLE_SIZE]
        return Provenance(corpus.name, len(corpus), corpus.word_count, fingerprints)

    def extend(self, later: Provenance) -> Provenance:
        """Return the record of training on this data and then on `later`."""
        return Provenance(
            f"{self.description}; then {later.description}",
            self.sentences + later.sentences,
            self.tokens + later.tokens,
            np.union1d(self.fingerprints, later.fingerprints)[:_SAMPLE_SIZE],
            self.has_named_tags,
        )

    def estimate_overlap(self, corpus: Corpus) -> float:
        """Estimate the fraction of the sentences of `corpus` that the model was trained on."""
        hashes = _hash_sentences(corpus)
        if len(self.fingerprints) == _SAMPLE_SIZE:
            hashes = hashes[hashes <= self.fingerprints[-1]]
        return float(np.isin(hashes, self.fingerprints).mean()) if len(hashes) else 0.0


def _hash_sentences(corpus: Corpus) -> Ints:
    starts, lengths = corpus.sentence_starts[:-1], np.diff(corpus.sentence_starts)
    keys = compute_word_keys(corpus.forms.values).exact[corpus.word_ids]
    keys += np.arange(len(keys))
    keys -= np.repeat(starts, lengths)
    keys *= HASH_MULTIPLIER
    keys ^= keys >> 31
    sums = np.add.reduceat(keys, starts) * HASH_MULTIPLIER
    return sums[lengths >= min(_MIN_SENTENCE_LENGTH, lengths.max())]
