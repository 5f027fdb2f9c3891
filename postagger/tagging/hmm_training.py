"""Supervised training of an HMM, which is counting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.sparse_counts import SparseCounts
from postagger.errors import InputError
from postagger.tagging.labels import MAX_LABELS, Label, LabelledCorpus
from postagger.tagging.lexicon.lexicon import Smoothing
from postagger.tagging.lexicon.unseen_states import estimate_unseen_states
from postagger.tagging.lexicon.vocabulary import build_exact_vocabulary, build_vocabulary
from postagger.tagging.model import MAX_SECOND_ORDER_ADD_K_LABELS, TaggerModel
from postagger.tagging.ngrams import NGrams, count_ngrams
from postagger.tagging.provenance import Provenance
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.tokenizer import Tokenizer
from postagger.text.word_hashes import compute_word_keys

SMOOTHING = Smoothing(
    min_trusted_frequency=8.0, backoff_weight=0.3, min_relative_probability=0.004, max_candidates=6
)

_BEAM = 8.0
# A large tag set has many rare variants of each tag, which cost time and are seldom correct.
_LARGE_LABEL_COUNT, _LARGE_SET_MIN_PROBABILITY, _LARGE_SET_BEAM = 200, 0.02, 6.0
_LEXICALIZED_WORD_COUNT = 200
_MIN_LEXICALIZED_FREQUENCY = 60
_ADD_K_CANDIDATES = 24  # in a large tag set, the most frequent labels that any word may take
_EXACT_BEAM, _ADD_K_BEAM = 1e4, 10.0


def train_hmm(labelled: LabelledCorpus, order: int) -> TaggerModel:
    """Train with Witten-Bell smoothing. At `order` 2, frequent ambiguous words are lexicalized."""
    corpus, plain = labelled.corpus, (labelled.label_ids, np.arange(len(labelled.labels)))
    states, state_labels = _lexicalize(labelled) if order == 2 else plain
    model = build_hmm(
        labelled.labels,
        state_labels,
        corpus.words,
        SparseCounts.from_triples(corpus.word_ids, states, None, len(corpus.words)),
        count_ngrams(states, corpus.sentence_starts, order, len(state_labels)),
        RuleTokenizer(),
        Provenance.from_corpus(corpus),
    )
    unseen = estimate_unseen_states(model.vocabulary.word_counts, state_labels)
    return replace(model, vocabulary=model.vocabulary.with_rows(*unseen))


def train_add_k_hmm(labelled: LabelledCorpus, order: int, pseudo_count: float) -> TaggerModel:
    """Train the textbook HMM, which adds `pseudo_count` to every transition and emission count."""
    corpus, labels, label_ids = labelled
    is_small = len(labels) <= MAX_SECOND_ORDER_ADD_K_LABELS
    if order == 2 and not is_small:
        raise InputError(
            f"add-k smoothing at `order` 2 takes at most {MAX_SECOND_ORDER_ADD_K_LABELS} tags, and "
            f"{corpus.name} has {len(labels):,}; use `order` 1"
        )
    counts = SparseCounts.from_triples(corpus.word_ids, label_ids, None, len(corpus.words))
    return TaggerModel(
        labels,
        np.arange(len(labels)),
        build_exact_vocabulary(corpus.words, counts),
        count_ngrams(label_ids, corpus.sentence_starts, order, len(labels)),
        SMOOTHING._replace(
            max_candidates=len(labels) if is_small else _ADD_K_CANDIDATES,
            pseudo_count=float(pseudo_count),
        ),
        _EXACT_BEAM if pseudo_count == 0 or len(labels) ** order <= 400 else _ADD_K_BEAM,
        RuleTokenizer(),
        Provenance.from_corpus(corpus),
    )


def build_hmm(
    labels: Sequence[tuple[str, ...]],
    state_labels: Ints,
    words: list[str],
    emissions: SparseCounts,
    ngrams: NGrams,
    tokenizer: Tokenizer,
    provenance: Provenance,
) -> TaggerModel:
    """Build an HMM from observed or expected counts of each word's states, and of state n-grams."""
    smoothing, beam = SMOOTHING, _BEAM
    if len(labels) > _LARGE_LABEL_COUNT:
        smoothing = smoothing._replace(min_relative_probability=_LARGE_SET_MIN_PROBABILITY)
        beam = _LARGE_SET_BEAM
    return TaggerModel(
        [Label(*label) for label in labels],
        state_labels,
        build_vocabulary(words, emissions, state_labels),
        ngrams,
        smoothing,
        beam,
        tokenizer,
        provenance,
    )


def _lexicalize(labelled: LabelledCorpus) -> tuple[Ints, Ints]:
    """Give frequent ambiguous words states of their own. Return each word's state and its label."""
    corpus, label_count = labelled.corpus, len(labelled.labels)
    forms, form_ids = np.unique(compute_word_keys(corpus.forms.values).folded, return_inverse=True)
    word_forms = form_ids.astype(np.int32).take(corpus.word_ids)
    counts = SparseCounts.from_triples(word_forms, labelled.label_ids, None, len(forms))
    totals = counts.sum_rows()
    minority_counts = totals - counts.counts[counts.starts[:-1]]
    is_eligible = (totals >= _MIN_LEXICALIZED_FREQUENCY) & (minority_counts > 0)
    priorities = np.where(is_eligible, minority_counts + 0.3 * totals, 0)
    chosen_count = min(_LEXICALIZED_WORD_COUNT, int(is_eligible.sum()))
    chosen = np.argsort(-priorities, kind="stable")[:chosen_count]
    own = counts.take(chosen)
    entries = np.argsort(-own.counts, kind="stable")  # frequent states share cache lines
    entries = entries[: min(np.count_nonzero(own.counts >= 3), MAX_LABELS - label_count)]

    form_ranks = np.full(len(forms), chosen_count)
    form_ranks[chosen] = np.arange(chosen_count)
    states = np.tile(np.arange(label_count, dtype=np.int32), (chosen_count + 1, 1))
    states[own.rows[entries], own.states[entries]] = label_count + np.arange(len(entries))
    state_labels = np.concatenate((np.arange(label_count), own.states[entries]))
    cells = (form_ranks * label_count).take(word_forms) + labelled.label_ids
    return states.take(cells), state_labels
