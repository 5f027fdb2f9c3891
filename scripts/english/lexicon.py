"""The English vocabulary: the corpus's counts, pruned, with pseudo-counts from WordNet."""

from pathlib import Path

import numpy as np
from wordnet import list_allowed_tags

from postagger.containers.sparse_counts import SparseCounts
from postagger.tagging.crf_training import SMOOTHING
from postagger.tagging.labels import Label
from postagger.tagging.lexicon.lookup import look_up_words
from postagger.tagging.lexicon.vocabulary import Vocabulary, WordCounts
from postagger.text.spans import Spans

PSEUDO_COUNT = 0.6  # of each tag that WordNet allows
MAX_FREQUENCY = 40  # of a word that gets pseudo-counts
MAX_GUESSED_PROBABILITY = 0.55  # of an unknown word's WordNet tags; above it, the form suffices
UNIVERSAL_BY_INITIAL = {"N": "NOUN", "V": "VERB", "J": "ADJ", "R": "ADV"}


def compute_wordnet_counts(
    wordnet: Path, labels: list[Label], vocabulary: Vocabulary
) -> WordCounts:
    """Return pseudo-counts for rare words, and for unknown ones whose form is misleading."""
    allowed_tags = list_allowed_tags(wordnet)
    words = sorted(allowed_tags)
    lexicon = vocabulary.build_lexicon(np.zeros(len(labels)), SMOOTHING)
    lattice, rows = look_up_words(lexicon, Spans.from_strings(words))
    frequencies = np.where(rows >= 0, lexicon.totals[rows], 0)
    step_starts = lattice.step_starts.tolist()
    states, probabilities = lattice.states.tolist(), np.exp(lattice.scores).tolist()
    label_ids = {label[:2]: index for index, label in enumerate(labels)}
    entries = []
    for row, word in enumerate(words):
        allowed = [label_ids[UNIVERSAL_BY_INITIAL[tag[0]], tag] for tag in allowed_tags[word]]
        candidates = range(step_starts[row], step_starts[row + 1])
        guessed = sum(probabilities[index] for index in candidates if states[index] in allowed)
        if frequencies[row] < MAX_FREQUENCY and (
            frequencies[row] or guessed < MAX_GUESSED_PROBABILITY
        ):
            entries += [(row, state) for state in sorted(allowed)]
    counts = np.full(len(entries), PSEUDO_COUNT)
    return WordCounts(words, SparseCounts.from_triples(*np.array(entries).T, counts, len(words)))


def revise_vocabulary(
    vocabulary: Vocabulary, added: WordCounts, kept_words: set[str]
) -> Vocabulary:
    """Drop the singleton words that are not in `kept_words`, and add the counts of `added`."""
    counts = WordCounts(vocabulary.words, vocabulary.word_counts)
    return vocabulary.with_words(*drop_rare_words(counts, kept_words, 2).add(added))


def drop_rare_words(counts: WordCounts, kept_words: set[str], min_count: int) -> WordCounts:
    """Empty the rows of the words that occur under `min_count` times and are not `kept_words`."""
    words, rows = counts
    is_kept = (rows.sum_rows() >= min_count) | np.array([word in kept_words for word in words])
    return WordCounts(words, rows.filter_entries(is_kept[rows.rows]))
