"""What a trained model consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.corpus.annotations import MISSING, TAGSETS, get_column_index
from postagger.crf.label_structure import LabelStructure
from postagger.crf.local_scores import LocalModel, link_groups
from postagger.hmm.sparse import Transitions
from postagger.tagging.attributes import tabulate_label_properties
from postagger.tagging.feature_templates import arrange_templates
from postagger.tagging.labels import Label, group_labels
from postagger.tagging.lexicon.lexicon import Smoothing
from postagger.tagging.lexicon.vocabulary import Vocabulary
from postagger.tagging.ngrams import NGrams, smooth_add_k, smooth_witten_bell
from postagger.tagging.provenance import Provenance
from postagger.tagging.scorer import Scorer
from postagger.text.tokenizer import Tokenizer
lazy from postagger.morphology.lemmatizer import Lemmatizer

MAX_SECOND_ORDER_ADD_K_LABELS = 64


class CrfParameters(NamedTuple):
    """A CRF's parameters. `crf.local_scores.LocalModel` describes most of them."""

    templates: Ints  # int8 (template count, 3, 2): each term's word offset and attribute
    weights: Ints  # int8
    scale: float
    biases: Ints  # int32
    prior_weights: Floats  # float64 (LOG_FREQUENCY_COUNT, 2)
    structure: LabelStructure
    transitions: Floats  # float32 `[previous, next]` over the first components, the boundary last
    inverse_temperature: float  # multiplies every score, which calibrates probabilities
    uses_context: bool = True  # False confines each word to the labels that the lexicon lists

    def to_local_model(self, label_groups: Ints) -> LocalModel:
        templates, stage_starts = arrange_templates(self.templates)
        successors = link_groups(label_groups)
        return LocalModel(templates, stage_starts, *self[1:6], label_groups, successors)


_NO_CRF = CrfParameters(
    np.zeros((0, 3, 2), np.int8),
    np.zeros(0, np.int8),
    1.0,
    np.zeros(0, np.int32),
    np.zeros((0, 2)),
    LabelStructure.from_rows([], 0),
    np.zeros((1, 1), np.float32),
    1.0,
)


@dataclass(frozen=True)
class TaggerModel:
    """An HMM if its `parameters` are n-gram counts, and a CRF if they are weights.

    State i is label i. In an HMM, each further state is a label on one frequent word. The optional
    components are functions, so that a model file's are parsed only when they are used.
    """

    labels: list[Label]
    state_labels: Ints
    vocabulary: Vocabulary
    parameters: NGrams | CrfParameters
    smoothing: Smoothing
    beam: float
    tokenizer: Tokenizer
    provenance: Provenance
    normalizes_words: bool = True  # False if the vocabulary has words that are not in NFC
    # A CRF that predicts features given the tags, for a model whose own labels have none.
    load_feature_model: Callable[[], TaggerModel] | None = None
    load_lemmatizer: Callable[[], Lemmatizer] | None = None

    @property
    def method(self) -> str:
        return "hmm" if isinstance(self.parameters, NGrams) else "crf"

    @property
    def order(self) -> int:
        return self.parameters.order if isinstance(self.parameters, NGrams) else 1

    @cached_property
    def has_joint_features(self) -> bool:
        """Whether the labels themselves include morphological features."""
        return any(label.features != MISSING for label in self.labels)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The annotation columns that the model predicts."""
        has_features = self.has_joint_features or self.load_feature_model is not None
        return (
            TAGSETS + ("lemma",) * (self.load_lemmatizer is not None) + ("features",) * has_features
        )

    def tags(self, tagset: str) -> list[str]:
        """Return the tags of the column `tagset`, sorted."""
        column = get_column_index(tagset)
        return sorted({label[column] for label in self.labels})

    def tag_ids(self, tagset: str) -> Ints:
        """Return each state's index into `tags(tagset)`."""
        column, ids = get_column_index(tagset), {tag: i for i, tag in enumerate(self.tags(tagset))}
        return np.array([ids[label[column]] for label in self.labels], np.int64)[self.state_labels]

    @cached_property
    def scorer(self) -> Scorer:
        """The model as kernels read it.

        An HMM scores a word by P(state | word) / P(state), which is P(word | state) / P(word), or
        under add-k smoothing by P(word | state) itself.
        """
        state_count, parameters = len(self.state_labels), self.parameters
        pseudo_count, crf = self.smoothing.pseudo_count, _NO_CRF
        log_priors: Floats
        if isinstance(parameters, CrfParameters):
            crf, log_priors = parameters, np.zeros(state_count)
            scores = crf.structure.expand_transitions(crf.transitions)
            transitions = Transitions.dense(
                scores * np.float32(crf.inverse_temperature), np.float32
            )
        elif pseudo_count >= 0:
            counts = self.vocabulary.word_counts
            totals = np.bincount(counts.states, counts.counts, state_count)
            log_priors = np.log(np.maximum(totals + pseudo_count * counts.row_count, 1e-300))
            transitions = smooth_add_k(parameters, state_count, pseudo_count)
        else:
            log_priors = parameters.compute_log_priors(state_count)[:state_count]
            universal_ids = self.tag_ids("universal")[: len(self.labels)]
            transitions = smooth_witten_bell(parameters, self.state_labels, universal_ids)
        label_groups = group_labels(self.labels, [0, 1])[0]
        return Scorer(
            self.vocabulary.build_lexicon(log_priors, self.smoothing),
            transitions,
            self.beam,
            crf.to_local_model(label_groups),
            crf.inverse_temperature,
            crf.uses_context,
            tabulate_label_properties(self.labels, label_groups),
        )
