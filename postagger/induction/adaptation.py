"""MAP adaptation of an HMM to untagged text, with the model's own counts as the prior.

Unregularized Baum-Welch reassigns rare tags to whatever raises the likelihood. Three things prevent
that: the prior; an E-step at an inverse temperature above 1, so that improbable paths accumulate
little mass; and a leave-one-out discount of each word's counts, so that a singleton cannot
reinforce its own tag.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.induction.e_step import (
    SparseHmm,
    compute_expected_counts,
    compute_log_likelihood,
    estimate_state_distributions,
)
from postagger.induction.iterations import IterationResult, TrainingRun
from postagger.induction.untagged_corpus import create_provenance
from postagger.tagging.lexicon.lexicon import FIRST_UNSEEN_KEY
from postagger.tagging.lexicon.vocabulary import build_vocabulary
from postagger.tagging.model import TaggerModel
from postagger.tagging.ngrams import NGrams
from postagger.tagging.tagger import Tagger

MAX_ITERATIONS = 3
INVERSE_TEMPERATURE = 3.0
INITIAL_PSEUDO_COUNT = 1.0  # the weight of a word's initial state distribution
_MIN_RELATIVE_COUNT = 0.002  # of a state, relative to its word's most frequent state


def check_adaptable(tagger: Tagger) -> None:
    if tagger.model.method != "hmm":
        raise InputError(
            f"{tagger.name} is a CRF, which learns only from tagged text; "
            "`init` must be an HMM, such as en-hmm, or adapt the CRF with train"
        )
    if tagger.model.smoothing.pseudo_count >= 0:
        raise InputError(
            f"{tagger.name} has add-k smoothing, and so no unknown-word model; "
            "`init` must be an HMM that was trained with the default smoothing"
        )


def start_from_model(model: TaggerModel, corpus: Corpus, thread_count: int) -> TrainingRun:
    provenance = model.provenance.extend(create_provenance(corpus, "adapted to"))
    distributions = estimate_state_distributions(model, corpus, thread_count)
    initial = replace(model, provenance=provenance)
    results = iterate_map_em(initial, corpus, distributions, INVERSE_TEMPERATURE, thread_count)
    return TrainingRun(results, MAX_ITERATIONS)


def iterate_map_em(
    initial: TaggerModel,
    corpus: Corpus,
    distributions: SparseCounts,
    inverse_temperature: float,
    thread_count: int,
) -> Iterator[IterationResult]:
    """Yield `initial`, then the result of each iteration.

    `distributions` holds P(state | word) for each word of `corpus`. A word takes no other state.
    """
    assert isinstance(initial.parameters, NGrams)
    prior, state_count = initial.parameters, len(initial.state_labels)
    encoder, prior_counts = IdEncoder(initial.vocabulary.words), initial.vocabulary.word_counts
    model_ids = encoder.encode(corpus.words)
    words = encoder.values

    # One value per entry of `distributions`.
    entry_ids = model_ids[distributions.rows]
    frequencies = np.bincount(corpus.word_ids)[distributions.rows]
    prior_frequencies = np.bincount(prior_counts.rows, prior_counts.counts, len(words))[entry_ids]
    pseudo_counts = distributions.counts * (INITIAL_PSEUDO_COUNT + prior_frequencies)
    emission_counts: Floats = np.zeros(len(entry_ids))

    is_absent = ~np.isin(prior_counts.rows, model_ids)
    absent_totals = np.bincount(prior_counts.states, prior_counts.counts * is_absent, state_count)
    model, build_model = initial, partial(replace, initial)
    while True:
        counts = pseudo_counts + emission_counts * (1 - 1 / frequencies)
        joint = distributions._replace(counts=counts).normalize_rows()
        joint = joint * (frequencies + prior_frequencies)
        state_totals = np.bincount(distributions.states, joint, state_count) + absent_totals
        log_emissions = np.log(joint / state_totals[distributions.states])
        hmm = SparseHmm(distributions, log_emissions, model.scorer.transitions, prior.order)
        yield IterationResult(compute_log_likelihood(hmm, corpus, thread_count), build_model)

        emission_counts, ngrams = compute_expected_counts(
            hmm.scale_scores(inverse_temperature), corpus, thread_count
        )
        ngram_states = np.vstack((prior.states, ngrams.states))
        ngram_counts = np.append(prior.counts, ngrams.counts)
        ngrams = NGrams.from_rows(ngram_states, ngram_counts, state_count)
        model = replace(initial, parameters=ngrams)
        triples = entry_ids, distributions.states, emission_counts
        build_model = partial(_add_emission_counts, model, words, *triples)


def _add_emission_counts(
    model: TaggerModel, words: list[str], word_ids: Ints, states: Ints, counts: Floats
) -> TaggerModel:
    """Return `model` with the (word ID, state, count) triples added. `words` extends its words."""
    added = SparseCounts.from_triples(word_ids, states, counts, len(words))
    added = added.prune_rows(_MIN_RELATIVE_COUNT, len(model.state_labels))
    previous = model.vocabulary
    vocabulary = build_vocabulary(words, previous.word_counts.add_counts(added), model.state_labels)
    # The estimates of unseen states need labelled singletons, so they are carried over.
    rows = np.flatnonzero(
        np.isin(previous.keys, FIRST_UNSEEN_KEY + np.arange(len(model.state_labels)))
    )
    vocabulary = vocabulary.with_rows(previous.keys[rows], previous.rows.take(rows))
    return replace(model, vocabulary=vocabulary)
