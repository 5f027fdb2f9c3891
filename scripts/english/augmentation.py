"""Which sentences are rewritten by which of the variants, and how many."""

import random

import numpy as np
import variants
from variants import DIGITS, UNRELIABLE_FORMS, Variant, Word, to_corpus, to_sentences

from postagger.containers.array_types import Bools, Ints
from postagger.corpus.corpus import Corpus

# The fraction of sentences that each variant replaces, so that the lexicon learns its words too.
VARIANT_RATES: dict[Variant, float] = {
    variants.add_emoji: 0.005,
    variants.add_hashtags: 0.004,
    variants.add_mention: 0.003,
    variants.add_list_marker: 0.008,
    variants.add_signs: 0.01,
    variants.make_archaic: 0.015,
}
JOINED_COMPOUND_RATE = 0.25  # of the sentences with a hyphen
LONE_NUMBER_COUNT = 3000

# The fractions of sentences that the CRF's weights learn again with other capitalization.
LOWER_CASE_RATE, HEADLINE_RATE = 0.15, 0.12
MAX_HEADLINE_LENGTH = 13
CRF_TREEBANK_REPEATS, HMM_TREEBANK_REPEATS = 8, 5


def apply_variant(corpus: Corpus, sentences: Ints, variant: Variant) -> Corpus:
    rng = random.Random(0)
    return to_corpus([variant(sentence, rng) for sentence in to_sentences(corpus.take(sentences))])


def find_sentences_with_tag(corpus: Corpus, fine_tag: str) -> Bools:
    column = corpus.annotations["fine"]
    has_tag = (np.array(column.values.to_strings()) == fine_tag)[column.ids]
    return np.logical_or.reduceat(has_tag, corpus.sentence_starts[:-1])


def rewrite_silver(silver: Corpus) -> Corpus:
    """Return `silver` shuffled, with some sentences dropped and some replaced by variants."""
    generator = np.random.default_rng(0)
    # A lone number is a list marker in EWT's few cases, but seldom in what people paste.
    is_lone_marker = (np.diff(silver.sentence_starts) == 1) & find_sentences_with_tag(silver, "LS")
    is_unreliable = np.array([word.lower() in UNRELIABLE_FORMS for word in silver.words])
    is_dropped = np.logical_or.reduceat(is_unreliable[silver.word_ids], silver.sentence_starts[:-1])
    is_unchanged, parts = ~(is_lone_marker | is_dropped), []
    hyphen_rates = JOINED_COMPOUND_RATE * find_sentences_with_tag(silver, "HYPH")
    for variant, rate in [*VARIANT_RATES.items(), (variants.join_compounds, hyphen_rates)]:
        is_chosen = is_unchanged & (generator.random(len(silver)) < rate)
        parts.append(apply_variant(silver, np.flatnonzero(is_chosen), variant))
        is_unchanged &= ~is_chosen
    numbers = generator.geometric(0.06, LONE_NUMBER_COUNT)
    parts.append(to_corpus([[Word(str(number), "NUM", "CD", DIGITS)] for number in numbers]))
    corpus = Corpus.concatenate([silver.take(np.flatnonzero(is_unchanged)), *parts])
    return corpus.take(generator.permutation(len(corpus)))


def repeat_treebank(sentences: Ints, treebank_size: int, repeat_count: int) -> Ints:
    """Repeat the indices below `treebank_size`, which are those of the gold sentences."""
    return np.repeat(sentences, np.where(sentences < treebank_size, repeat_count, 1))


def augment_fold(corpus: Corpus, sentences: Ints, treebank_size: int) -> Corpus:
    """Return the text that the CRF's weights learn from in place of `sentences`."""
    generator = np.random.default_rng(sentences[0])
    sentences = repeat_treebank(sentences, treebank_size, CRF_TREEBANK_REPEATS)
    lower_case = corpus.take(sentences[generator.random(len(sentences)) < LOWER_CASE_RATE])
    is_short = np.diff(corpus.sentence_starts)[sentences] <= MAX_HEADLINE_LENGTH
    headlines = sentences[is_short & (generator.random(len(sentences)) < HEADLINE_RATE)]
    return Corpus.concatenate([
        corpus.take(sentences),
        lower_case.with_words(map(str.lower, lower_case.words)),
        apply_variant(corpus, headlines, variants.make_headline),
    ])  # fmt: skip
