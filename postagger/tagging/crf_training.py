"""Training a CRF tagger on a corpus, from scratch or from another CRF."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.annotations import MISSING
from postagger.corpus.corpus import Corpus
from postagger.crf.adagrad import OptimizerConfig, Progress
from postagger.crf.linear_chain import CrfConfig
from postagger.crf.local_scores import CrfInput, Pruning
from postagger.crf.training import LinearChain, concatenate_inputs, train_linear_chain
from postagger.tagging.attributes import LOG_FREQUENCY_COUNT
from postagger.tagging.crf_input import build_crf_input
from postagger.tagging.decoding import NO_GROUPS
from postagger.tagging.feature_templates import (
    FEATURE_TEMPLATES,
    MORPHOLOGY_TEMPLATES,
    TAG_TEMPLATES,
    parse_templates,
)
from postagger.tagging.labels import LabelledCorpus, extend_structure, factor_labels
from postagger.tagging.lexicon.lexicon import Smoothing
from postagger.tagging.lexicon.vocabulary import Vocabulary, WordCounts, build_vocabulary
from postagger.tagging.model import CrfParameters, TaggerModel
from postagger.tagging.provenance import Provenance
from postagger.text.rule_tokenizer import RuleTokenizer

SMOOTHING = Smoothing(
    min_trusted_frequency=40.0,
    backoff_weight=0.4,
    min_relative_probability=0.002,
    max_candidates=12,
)

_BEAM = 7.0
# Weights trained with a margin are overconfident, and more so the more components a label has.
_FLAT_INVERSE_TEMPERATURE, _TAG_INVERSE_TEMPERATURE, _FEATURE_INVERSE_TEMPERATURE = 0.58, 0.5, 0.35
_ADAPTATION_ACCUMULATOR = 60.0  # small steps keep what the base model knows of other domains
_ADAPTATION_WORD_WEIGHT = 2.0
_MAX_TRANSITION_COMPONENTS = 512
_FOLD_COUNT = 10
_MAX_FOLD_RUN = 1500  # consecutive sentences that go to one fold


class TrainingHooks(NamedTuple):
    """What a script may change to build a better model from a large, mixed corpus."""

    # From the word counts of the corpus, or of all but one fold, to the model's vocabulary.
    build_vocabulary: Callable[[WordCounts], Vocabulary] | None = None
    # From the corpus and the sentence indices of one fold to the text to train on in their place.
    augment: Callable[[Corpus, Ints], Corpus] | None = None
    # From the default configuration for this corpus to the one to use.
    configure: Callable[[CrfConfig], CrfConfig] = lambda config: config
    templates: str | None = None
    weight_bits: int | None = None  # the base-2 logarithm of the number of weights
    inverse_temperature: float | None = None


NO_HOOKS = TrainingHooks()


def train_crf(
    labelled: LabelledCorpus,
    progress: Progress = lambda fraction: None,
    *,
    base: TaggerModel | None = None,
    is_feature_model: bool = False,
    hooks: TrainingHooks = NO_HOOKS,
) -> TaggerModel:
    """Train a CRF, or adapt `base`. A feature model learns to choose labels given their tags."""
    provenance = Provenance.from_corpus(labelled.corpus)
    if base is None:
        parameters = _initialize_parameters(labelled, is_feature_model, hooks)
        states = np.arange(len(labelled.labels))
        create_vocabulary = hooks.build_vocabulary or (
            lambda counts: build_vocabulary(*counts, states, with_stems=True)
        )
    else:
        labelled, provenance = labelled.renumber(base.labels), base.provenance.extend(provenance)
        parameters = _extend_parameters(base, labelled)
        create_vocabulary = partial(_adapt_vocabulary, base.vocabulary)
    model = TaggerModel(
        labelled.labels,
        np.arange(len(labelled.labels)),
        create_vocabulary(_count_words(labelled, np.ones(len(labelled.corpus), np.bool_))),
        parameters,
        SMOOTHING,
        _BEAM,
        RuleTokenizer(),
        provenance,
    )
    observed, label_ids = _jackknife(model, labelled, create_vocabulary, is_feature_model, hooks)
    config = hooks.configure(_choose_config(len(label_ids), base is not None, model))
    initial = LinearChain(model.scorer.crf, parameters.transitions)
    local, transitions = train_linear_chain(initial, observed, label_ids, config, progress)
    parameters = parameters._replace(
        weights=np.asarray(local.weights, np.int8),
        scale=local.scale,
        biases=np.asarray(local.biases, np.int32),
        prior_weights=local.prior_weights,
        transitions=transitions,
    )
    return replace(model, parameters=parameters)


def _choose_config(word_count: int, is_adapting: bool, model: TaggerModel) -> CrfConfig:
    """A small corpus takes more epochs at a lower rate, since it is otherwise soon memorized.

    Labels with features gain from the mean of several short runs, and from a higher cost for wrong
    tags. Tags alone are learned better in one long run.
    """
    size, rate_factor = (
        np.log10(word_count / 1e5),
        float(np.clip(word_count / 2e5, 0.04, 1)) ** 0.25,
    )
    optimizer = OptimizerConfig(dropout=0.4)
    if is_adapting:
        optimizer = optimizer._replace(initial_accumulator=_ADAPTATION_ACCUMULATOR)
    pruning = Pruning(8 if model.scorer.uses_context else SMOOTHING.max_candidates, 8.0)
    if model.has_joint_features:
        epoch_count = int(np.clip(round(3.4 - 1.7 * size), 2, 8))
        optimizer = optimizer._replace(epoch_count=epoch_count, learning_rate=0.2 * rate_factor)
        return CrfConfig(optimizer, pruning, run_count=3)
    epoch_count = int(np.clip(round(8 - 2.5 * size), 4, 12))
    optimizer = optimizer._replace(epoch_count=epoch_count, learning_rate=0.15 * rate_factor)
    return CrfConfig(optimizer, pruning, group_cost=1.5)


def _initialize_parameters(
    labelled: LabelledCorpus, is_feature_model: bool, hooks: TrainingHooks
) -> CrfParameters:
    labels, word_count = labelled.labels, len(labelled.label_ids)
    structure = factor_labels(labels, np.bincount(labelled.label_ids, minlength=len(labels)))
    has_features = any(label.features != MISSING for label in labels)
    templates = MORPHOLOGY_TEMPLATES if has_features else TAG_TEMPLATES
    inverse_temperature = _FEATURE_INVERSE_TEMPERATURE if has_features else _TAG_INVERSE_TEMPERATURE
    if structure.is_flat:
        inverse_temperature = _FLAT_INVERSE_TEMPERATURE
    default_bits = np.log2(word_count) + (3 if is_feature_model else 8.5)
    weight_bits = hooks.weight_bits or int(np.clip(default_bits, 14, 23))
    size = _count_transition_components(int(structure.components.max()) + 1) + 1
    return CrfParameters(
        parse_templates(hooks.templates or (FEATURE_TEMPLATES if is_feature_model else templates)),
        np.zeros((1 << weight_bits) + structure.dense_count, np.int8),
        1.0,
        np.zeros(len(labels), np.int32),
        np.tile([2.0, 0.3], (LOG_FREQUENCY_COUNT, 1)),
        structure,
        np.zeros((size, size), np.float32),
        hooks.inverse_temperature or inverse_temperature,
    )


def _count_transition_components(component_count: int) -> int:
    return min(component_count, _MAX_TRANSITION_COMPONENTS)


def _extend_parameters(base: TaggerModel, labelled: LabelledCorpus) -> CrfParameters:
    """Return the parameters of `base`, with zeros for the labels that only `labelled` has."""
    parameters = base.parameters
    assert isinstance(parameters, CrfParameters)
    structure = extend_structure(parameters.structure, labelled.labels)
    known_count = len(parameters.transitions) - 1
    boundary = max(known_count, _count_transition_components(int(structure.components.max()) + 1))
    transitions, known = np.zeros((boundary + 1,) * 2, np.float32), [*range(known_count), boundary]
    transitions[np.ix_(known, known)] = parameters.transitions
    biases = np.pad(parameters.biases, (0, len(labelled.labels) - len(base.labels)))
    return parameters._replace(structure=structure, transitions=transitions, biases=biases)


def _adapt_vocabulary(base: Vocabulary, added: WordCounts) -> Vocabulary:
    known = WordCounts(base.words, base.word_counts)
    frequencies = dict(zip(known.words, known.counts.sum_rows().tolist(), strict=True))
    # An occurrence in the new domain must be able to outweigh thousands in the old one.
    weights = _ADAPTATION_WORD_WEIGHT + np.array([frequencies.get(w, 0) for w in added.words]) / 200
    counts = added.counts._replace(counts=added.counts.counts * weights[added.counts.rows])
    return base.with_words(*known.add(WordCounts(added.words, counts)))


def _count_words(labelled: LabelledCorpus, sentence_mask: Bools) -> WordCounts:
    corpus = labelled.corpus
    mask = np.repeat(sentence_mask, np.diff(corpus.sentence_starts))
    word_ids, label_ids = corpus.word_ids[mask], labelled.label_ids[mask]
    counts = SparseCounts.from_triples(word_ids, label_ids, None, len(corpus.words))
    return WordCounts(corpus.words, counts)


def _jackknife(
    model: TaggerModel,
    labelled: LabelledCorpus,
    create_vocabulary: Callable[[WordCounts], Vocabulary],
    is_feature_model: bool,
    hooks: TrainingHooks,
) -> tuple[CrfInput, Ints]:
    """Look each fold up in a lexicon of the others, so that training sees unknown words too.

    Return the input of all the folds, and the correct label of each of its words.
    """
    sentence_count = len(labelled.corpus)
    run_length = np.clip(sentence_count // _FOLD_COUNT, 1, _MAX_FOLD_RUN)
    folds = np.arange(sentence_count) // run_length % _FOLD_COUNT
    inputs, label_ids = [], []
    for fold in np.unique(folds):
        vocabulary = create_vocabulary(
            _count_words(labelled, (folds != fold) | (sentence_count == 1))
        )
        lexicon = vocabulary.build_lexicon(np.zeros(len(model.labels)), SMOOTHING)
        scorer = model.scorer._replace(lexicon=lexicon)
        sentences = np.flatnonzero(folds == fold)
        if hooks.augment is None:
            part = labelled.take(sentences)
        else:
            augmented = hooks.augment(labelled.corpus, sentences)
            part = LabelledCorpus.from_corpus(augmented, with_features=model.has_joint_features)
            part = part.renumber(model.labels)
            assert len(part.labels) == len(model.labels), "`hooks.augment` added a label"
        groups = scorer.crf.label_groups[part.label_ids] if is_feature_model else NO_GROUPS
        inputs.append(build_crf_input(scorer, part.corpus.tokens(), groups))
        label_ids.append(part.label_ids)
    return concatenate_inputs(inputs), np.concatenate(label_ids).astype(np.int32)
