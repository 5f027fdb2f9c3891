"""Unsupervised word classes by Baum-Welch, initialized from a clustering or at random."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.hmm.distributions import normalize_rows
from postagger.hmm.model import HMM
from postagger.hmm.training.counts import Counts, count_labelled
from postagger.hmm.training.em import Iteration
from postagger.induction.clustering.agglomerative import cluster_words
from postagger.induction.iterations import IterationResult, ModelBuilder, TrainingRun
from postagger.induction.untagged_corpus import create_provenance
from postagger.tagging.hmm_training import build_hmm
from postagger.tagging.model import TaggerModel
from postagger.tagging.ngrams import NGrams
from postagger.text.tokenizer import Tokenizer

MAX_CLASS_COUNT = 500
MAX_EMISSION_CELLS = 2**25  # classes times symbols, in the dense emission matrix

MAX_CLUSTER_ITERATIONS, MAX_RANDOM_ITERATIONS = 4, 50
MIN_AMBIGUOUS_FREQUENCY = 5  # a rarer word keeps the one class of its cluster
INITIAL_SMOOTHING_WEIGHT = 0.2  # the fraction of a word's count added to P(class | its features)
CLUSTER_PSEUDO_COUNT = 5.0  # added to a word's count in its own cluster, in the prior
_TRANSITION_PSEUDO_COUNT = 0.1  # Baum-Welch cannot raise a probability of zero
_MIN_RELATIVE_COUNT = 0.005  # of a class, relative to its word's most frequent class


def check_class_count(corpus: Corpus, class_count: int) -> None:
    if class_count > len(corpus.words):
        raise InputError(
            f"`states` is {class_count}, more than the {len(corpus.words):,} distinct words of "
            f"{corpus.name}; use fewer states, or more text"
        )


def start_from_clusters(
    corpus: Corpus,
    class_count: int,
    tokenizer: Tokenizer,
    generator: np.random.Generator,
    thread_count: int,
) -> TrainingRun:
    """Start Baum-Welch from a clustering, whose counts are also the prior."""
    frequencies = np.bincount(corpus.word_ids)
    is_rare = frequencies < MIN_AMBIGUOUS_FREQUENCY
    _check_emission_size(class_count, class_count + np.count_nonzero(~is_rare))
    clustering = cluster_words(corpus, class_count, generator)

    # The rare words of a class stay in it, so they share one symbol.
    symbols = np.where(is_rare, clustering.classes, class_count + np.cumsum(~is_rare) - 1)
    observations, states = symbols[corpus.word_ids], clustering.classes[corpus.word_ids]
    symbol_counts = np.bincount(symbols, frequencies, class_count)
    log_words_given_symbols = float(frequencies @ np.log(frequencies / symbol_counts[symbols]))

    initial = count_labelled(
        observations, states, corpus.sentence_starts, class_count, len(symbol_counts)
    )
    prior = Counts(
        initial.start + _TRANSITION_PSEUDO_COUNT,
        initial.transitions + _TRANSITION_PSEUDO_COUNT,
        initial.emissions + CLUSTER_PSEUDO_COUNT * (initial.emissions > 0),
    )
    smoothing = np.zeros_like(initial.emissions)
    by_features = clustering.predict_from_features(~is_rare).T
    smoothing[:, class_count:] = INITIAL_SMOOTHING_WEIGHT * frequencies[~is_rare] * by_features
    hmm = HMM(*map(normalize_rows, (prior.start, prior.transitions, initial.emissions + smoothing)))

    lengths = np.diff(corpus.sentence_starts)
    iterations = hmm.baum_welch(observations, lengths, prior=prior, threads=thread_count)
    build_model = partial(_build_model, corpus, symbols, tokenizer)
    results = _convert_iterations(
        iterations,
        partial(build_model, initial),
        lambda counts: build_model(Counts(*map(np.add, counts, prior, strict=True))),
        log_words_given_symbols,
    )
    return TrainingRun(results, MAX_CLUSTER_ITERATIONS)


def start_from_random(
    corpus: Corpus,
    class_count: int,
    tokenizer: Tokenizer,
    generator: np.random.Generator,
    thread_count: int,
) -> TrainingRun:
    """Start textbook Baum-Welch: random parameters, and no prior."""
    _check_emission_size(class_count, len(corpus.words))
    hmm = HMM.random(class_count, len(corpus.words), seed=generator)
    initial = Counts(
        len(corpus) * hmm.start,
        (corpus.word_count - len(corpus)) / class_count * hmm.transitions,
        corpus.word_count / class_count * hmm.emissions,
    )
    lengths = np.diff(corpus.sentence_starts)
    iterations = hmm.baum_welch(corpus.word_ids, lengths, threads=thread_count)
    build_model = partial(_build_model, corpus, np.arange(len(corpus.words)), tokenizer)
    results = _convert_iterations(iterations, partial(build_model, initial), build_model, 0.0)
    # The likelihood plateaus before it rises, so only a decrease stops the run.
    return TrainingRun(results, MAX_RANDOM_ITERATIONS, tolerance=0.0)


def _check_emission_size(class_count: int, symbol_count: int | np.integer) -> None:
    if class_count * symbol_count > MAX_EMISSION_CELLS:
        raise InputError(
            f"{class_count} states for {symbol_count:,} distinct words need too large a matrix; "
            f"set `states` to at most {MAX_EMISSION_CELLS // symbol_count}, or use less text"
        )


def _convert_iterations(
    iterations: Iterator[Iteration[HMM]],
    build_initial_model: ModelBuilder,
    build_from_counts: Callable[[Counts], TaggerModel],
    log_likelihood_offset: float,
) -> Iterator[IterationResult]:
    """Pair each log likelihood with the model that it scores: that of the previous counts."""
    build_model = build_initial_model
    for iteration in iterations:
        yield IterationResult(iteration.log_likelihood + log_likelihood_offset, build_model)
        build_model = partial(build_from_counts, iteration.counts)


def _build_model(
    corpus: Corpus, symbols: Ints, tokenizer: Tokenizer, counts: Counts
) -> TaggerModel:
    """Return a model from `counts`, rescaled to the size of `corpus`. Word i is `symbols[i]`."""
    class_count, frequencies = len(counts.start), np.bincount(corpus.word_ids)
    posteriors = normalize_rows(counts.emissions.T)  # P(class | symbol)
    min_posteriors = _MIN_RELATIVE_COUNT * posteriors.max(axis=1, keepdims=True)
    rows, states = np.nonzero(posteriors >= min_posteriors)
    by_symbol = SparseCounts.from_triples(rows, states, posteriors[rows, states], len(posteriors))
    emissions = by_symbol.take(symbols)
    emissions = emissions._replace(counts=emissions.normalize_rows() * frequencies[emissions.rows])

    # The count of a class at a sentence end is its total less its outgoing transitions.
    class_totals = np.bincount(emissions.states, emissions.counts, class_count)
    bigrams = np.zeros((class_count + 1, class_count + 1))
    bigrams[-1, :-1], bigrams[:-1, :-1] = counts.start, counts.transitions
    bigrams *= corpus.word_count / bigrams.sum()
    bigrams[:-1, -1] = np.maximum(class_totals - bigrams[:-1].sum(axis=1), 0)
    ngrams = NGrams.from_rows(np.argwhere(bigrams), bigrams[bigrams > 0], class_count)

    names = [f"C{number:0{len(str(class_count))}}" for number in range(1, class_count + 1)]
    provenance = create_provenance(corpus, "classes induced from", has_named_tags=False)
    labels, states = [(name, name) for name in names], np.arange(class_count)
    return build_hmm(labels, states, corpus.words, emissions, ngrams, tokenizer, provenance)
