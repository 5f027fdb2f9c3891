"""From tagged sentences to a Tagger: its decoder, features, lemmatizer and tokenizer."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real

import numpy as np

from postagger.choices import RULE_TOKENIZERS, SMOOTHING_METHODS, TOKENIZERS, TRAINING_METHODS
from postagger.corpus.corpus import Corpus, TaggedSentence
from postagger.crf.adagrad import Progress
from postagger.errors import InputError
from postagger.storage.paths import PathLike
from postagger.tagging.adaptation import complete_labels
from postagger.tagging.components import add_feature_model, add_lemmatizer
from postagger.tagging.crf_training import train_crf
from postagger.tagging.hmm_training import train_add_k_hmm, train_hmm
from postagger.tagging.labels import LabelledCorpus
from postagger.tagging.tagger import Tagger, load
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.tokenizer import Tokenizer
lazy from postagger.segmentation import LearnedTokenizer, select_tokenizer, train_tokenizer

_ENGLISH_WORDS = {"the", "and", "that", "you", "with"}
_CLITICS = ("'s", "n't", "'m", "'re", "'ll")


def train(
    sentences: Corpus | Iterable[TaggedSentence],
    method: str | None = None,
    *,
    order: int | None = None,
    tokenizer: str | None = None,
    init: Tagger | PathLike | None = None,
    smoothing: str | None = None,
    pseudo_count: float | None = None,
    progress: Progress = lambda fraction: None,
) -> Tagger:
    """Train on a Corpus, or on sentences of (word, tag) or (word, universal, fine, ...).

    The model predicts the lemmas and features too if the corpus has them. `method` is "hmm", the
    default, or "crf". `init` is a CRF to adapt. An HMM's `smoothing` is "witten-bell", with `order`
    2 by default, or "add-k", with `order` 1 and `pseudo_count` 1. `tokenizer` is chosen from the
    corpus unless given. `progress` receives the fraction of the work that is done.
    """
    method = method or ("hmm" if init is None else "crf")
    smoothing = smoothing or (None if pseudo_count is None else "add-k")
    _check_options(method, order, tokenizer, smoothing, pseudo_count)
    corpus = sentences if isinstance(sentences, Corpus) else Corpus.from_sentences(sentences)
    base = init if init is None or isinstance(init, Tagger) else load(init)
    if base is not None and not method == base.model.method == "crf":
        raise InputError(
            "`init` adapts a CRF; train an HMM on both corpora at once, or adapt it with induce"
        )
    base_model = None if base is None else base.model
    has_features = corpus.find_annotated_sentences("features")
    is_joint = method == "crf" and bool(has_features.all())
    is_joint &= base_model is None or base_model.has_joint_features
    labelled = LabelledCorpus.from_corpus(corpus, with_features=is_joint)
    if base is not None:
        labelled = complete_labels(base.model, base.name, labelled, is_joint)

    if method == "crf":
        model = train_crf(labelled, _scale_progress(progress, 0.0, 0.6), base=base_model)
    elif smoothing == "add-k":
        model = train_add_k_hmm(labelled, order or 1, 1.0 if pseudo_count is None else pseudo_count)
    else:
        model = train_hmm(labelled, order or 2)
    if base_model is not None:
        model = replace(
            base_model,
            labels=model.labels,
            state_labels=model.state_labels,
            vocabulary=model.vocabulary,
            parameters=model.parameters,
            provenance=model.provenance,
        )
    if has_features.any() and not model.has_joint_features:
        model = add_feature_model(model, labelled, progress=_scale_progress(progress, 0.6, 0.7))
    if "lemma" in corpus.annotations:
        model = add_lemmatizer(model, labelled, progress=_scale_progress(progress, 0.7, 0.8))
    chosen = _choose_tokenizer(corpus, tokenizer, base, _scale_progress(progress, 0.8, 1.0))
    progress(1.0)
    return Tagger(replace(model, tokenizer=chosen))


def _check_options(
    method: str,
    order: int | None,
    tokenizer: str | None,
    smoothing: str | None,
    pseudo_count: float | None,
) -> None:
    for name, value, choices in [
        ("method", method, TRAINING_METHODS),
        ("tokenizer", tokenizer, TOKENIZERS),
        ("smoothing", smoothing, SMOOTHING_METHODS),
    ]:
        if value is not None and value not in choices:
            raise InputError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}")
    if order not in ((None, 1, 2) if method == "hmm" else (None, 1)):
        raise InputError(f"`order` must be 1 or 2 for an HMM, and 1 for a CRF, not {order!r}")
    if smoothing is not None and method != "hmm":
        raise InputError("`smoothing` and `pseudo_count` apply only to an HMM; omit them")
    if pseudo_count is not None and smoothing != "add-k":
        raise InputError("`pseudo_count` applies only when `smoothing` is add-k; omit one of them")
    if pseudo_count is not None and not (
        isinstance(pseudo_count, Real) and (pseudo_count == 0 or 1e-12 <= pseudo_count <= 1e12)
    ):
        raise InputError(f"`pseudo_count` must be 0, or from 1e-12 to 1e12, not {pseudo_count!r}")


def _scale_progress(progress: Progress, start: float, end: float) -> Progress:
    return lambda fraction: progress(start + fraction * (end - start))


def _choose_tokenizer(
    corpus: Corpus, name: str | None, base: Tagger | None, progress: Progress
) -> Tokenizer:
    if name in RULE_TOKENIZERS:
        return RuleTokenizer(name)
    if base is not None:
        own = base.model.tokenizer
        if own.name == "learned" and corpus.metadata.has_spacing.any():
            assert isinstance(own, LearnedTokenizer)
            return train_tokenizer(corpus, own.convention, base=own, progress=progress)
        if name in (None, own.name):
            return own
    convention = select_convention(corpus)
    if name == "learned":
        return train_tokenizer(corpus, convention, progress=progress)
    if not corpus.metadata.has_spacing.any():
        return RuleTokenizer(convention)
    tokenizer, word_f1 = select_tokenizer(corpus, convention, progress=progress)
    if word_f1 is not None:
        message = "The %s tokenizer has a word F1 of %.2f on held-out sentences."
        logging.getLogger(__name__).info(message, tokenizer.name, 100 * word_f1)
    return tokenizer


def select_convention(corpus: Corpus) -> str:
    """Return the English convention that splits contractions as `corpus` does, or "neutral"."""
    counts = np.bincount(corpus.word_ids, minlength=corpus.forms.values.size)
    frequent = np.argsort(-counts, kind="stable")[:2000]
    words = (
        word.lower().replace("’", "'") for word in corpus.forms.values.take(frequent).to_strings()
    )
    frequencies = list(zip(words, counts[frequent].tolist(), strict=True))
    if sum(count for word, count in frequencies if word in _ENGLISH_WORDS) < 0.02 * counts.sum():
        return "neutral"
    split_count = sum(count for word, count in frequencies if word in _CLITICS)
    whole_count = sum(
        count for word, count in frequencies if len(word) > 3 and word.endswith(_CLITICS[:2])
    )
    return "brown" if whole_count > split_count else "ud"
