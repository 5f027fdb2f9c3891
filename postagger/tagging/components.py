"""Training the components that run after a model's decoder: features and lemmas."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from postagger.corpus.annotations import TAGSETS, Column
from postagger.corpus.corpus import Corpus
from postagger.crf.adagrad import Progress
from postagger.tagging.crf_training import NO_HOOKS, TrainingHooks, train_crf
from postagger.tagging.labels import LabelledCorpus
from postagger.tagging.model import TaggerModel
from postagger.text.spans import Spans
lazy from postagger.morphology.training import train_lemmatizer


def add_feature_model(
    model: TaggerModel,
    labelled: LabelledCorpus,
    *,
    hooks: TrainingHooks = NO_HOOKS,
    progress: Progress = lambda fraction: None,
) -> TaggerModel:
    """Return `model` with a new or adapted CRF that predicts features from its tags."""
    corpus = _replace_columns(labelled, TAGSETS)
    corpus = corpus.take(np.flatnonzero(corpus.find_annotated_sentences("features")))
    feature_model = train_crf(
        LabelledCorpus.from_corpus(corpus, with_features=True),
        progress,
        base=model.load_feature_model and model.load_feature_model(),
        is_feature_model=True,
        hooks=hooks,
    )
    return replace(model, load_feature_model=lambda: feature_model)


def add_lemmatizer(
    model: TaggerModel,
    labelled: LabelledCorpus,
    *,
    extra_lemmas: Iterable[Any] = (),
    progress: Progress = lambda fraction: None,
) -> TaggerModel:
    """Return `model` with a lemmatizer that reads its labels. An existing one is adapted."""
    lemmatizer = train_lemmatizer(
        _replace_columns(labelled, (*TAGSETS, "features")),
        base=model.load_lemmatizer and model.load_lemmatizer(),
        extra_lemmas=extra_lemmas,
        progress=progress,
    )
    return replace(model, load_lemmatizer=lambda: lemmatizer)


def _replace_columns(labelled: LabelledCorpus, names: Iterable[str]) -> Corpus:
    """Return the corpus with the columns `names`, the first fields of a label, from its labels."""
    columns = {
        name: Column(Spans.from_strings([]), labelled.label_ids).with_values(
            label[field] for label in labelled.labels
        )
        for field, name in enumerate(names)
    }
    return labelled.corpus.with_annotations({**labelled.corpus.annotations, **columns})
