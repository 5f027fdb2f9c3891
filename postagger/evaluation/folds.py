"""Seeded splits of a corpus, and training and scoring a model on each split in parallel."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_indices
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.evaluation.accuracy import Evaluation, get_overlap_warnings
from postagger.evaluation.tagset_comparison import match_model_tagset, match_own_tagset
from postagger.evaluation.word_results import compute_word_results
from postagger.tagging.model import TaggerModel
from postagger.tagging.tagger import Tagger, load
from postagger.tagging.training import train

type ProgressCallback = Callable[[float], None]

MAX_FOLD_COUNT = 1000


class Split(NamedTuple):
    training: Ints  # sentence indices, ascending
    test: Ints


class ShuffledUnits(NamedTuple):
    """A random order of a corpus's documents or sentences. Unit i is in fold i mod K."""

    name: str  # "document" or "sentence"
    unit_count: int
    ranks: Ints  # (sentence count,): the position in that order of each sentence's unit

    @staticmethod
    def from_corpus(corpus: Corpus, by_sentence: bool, seed: int) -> ShuffledUnits:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"`seed` must be a non-negative integer, not {seed!r}")
        name, unit_ids = "document", compute_row_indices(corpus.document_starts)
        if by_sentence or unit_ids[-1] == 0:
            name, unit_ids = "sentence", np.arange(len(corpus))
        count = int(unit_ids[-1]) + 1
        return ShuffledUnits(name, count, np.random.default_rng(seed).permutation(count)[unit_ids])

    def create_splits(self, fold_count: int, corpus_name: str) -> list[Split]:
        """Return the K-fold splits. Raise InputError unless every fold can have a unit."""
        if not isinstance(fold_count, int | np.integer) or fold_count < 2:
            raise InputError(f"`fold_count` must be an integer of at least 2, not {fold_count!r}")
        if fold_count > self.unit_count:
            remedy = "fewer folds" if self.unit_count > 1 else "a larger corpus"
            remedy += ", or `by_sentence=True`" * (self.name == "document")
            units = f"{self.unit_count:,} {self.name}{'s' * (self.unit_count > 1)}"
            raise InputError(
                f"{corpus_name} has {units}, too few for {fold_count:,} folds; use {remedy}"
            )
        if fold_count > MAX_FOLD_COUNT:
            raise InputError(f"`fold_count` must be at most {MAX_FOLD_COUNT:,}, not {fold_count:,}")
        folds = self.ranks % fold_count
        return [
            Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for fold in range(fold_count)
        ]


def select_training_columns(
    corpus: Corpus, lemmas: bool, features: bool, training_options: dict[str, Any]
) -> Corpus:
    """Return `corpus` without the lemmas and features that need not be learned.

    A CRF keeps the features, which are part of its labels and so affect its tags.
    """
    is_requested = {"lemma": lemmas, "features": features}
    for name, parameter in (("lemma", "lemmas"), ("features", "features")):
        if is_requested[name] and name not in corpus.annotations:
            raise InputError(f"{corpus.name} has no {parameter}; omit `{parameter}`")
    if training_options.get("method") == "crf" or training_options.get("init") is not None:
        is_requested["features"] = True
    columns = {name: c for name, c in corpus.annotations.items() if is_requested.get(name, True)}
    return corpus.with_annotations(columns)


def evaluate_splits(
    corpus: Corpus,
    splits: Sequence[Split],
    tagset: str,
    training_options: dict[str, Any],
    *,
    probabilities: bool = False,
    jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> list[Evaluation]:
    """For each split, train with `training_options` and score the test sentences."""
    if jobs is not None and jobs < 1:
        raise InputError(f"`jobs` must be at least 1, not {jobs!r}")
    own_match, warnings = match_own_tagset(corpus, tagset), []
    # Only gold words are tagged, so training a tokenizer would be wasted.
    options: dict[str, Any] = training_options | {"tokenizer": "neutral"}
    if (base := options.get("init")) is not None:
        base = options["init"] = base if isinstance(base, Tagger) else load(base)
        warnings = get_overlap_warnings(base, corpus)
    lock, is_cancelled, fractions = threading.Lock(), threading.Event(), np.zeros(len(splits))
    weights = [len(split.training) for split in splits]

    def evaluate_split(index: int) -> Evaluation:
        def report(fraction: float) -> None:
            if is_cancelled.is_set():
                raise CancelledError
            with lock:
                fractions[index] = fraction
                if progress is not None:
                    progress(float(np.average(fractions, weights=weights)))

        tagger = train(corpus.take(splits[index].training), progress=report, **options)
        test = corpus.take(splits[index].test)
        match = own_match if base is None else match_model_tagset(tagger, corpus, tagset)
        results = compute_word_results(
            tagger,
            test,
            match,
            predicted_probabilities=probabilities,
            gold_probabilities=probabilities,
        )
        report(1.0)
        name = _describe_method(tagger.model)
        return Evaluation(name, match.name, test, results, match.warnings + warnings)

    with ThreadPoolExecutor(jobs or os.process_cpu_count()) as executor:
        try:
            return list(executor.map(evaluate_split, range(len(splits))))
        finally:
            is_cancelled.set()  # after an error or an interrupt, stops the running trainers


def _describe_method(model: TaggerModel) -> str:
    if model.method == "crf":
        return "CRF"
    pseudo_count = model.smoothing.pseudo_count
    prefix = "unsmoothed " if pseudo_count == 0 else f"add-{pseudo_count:g} " * (pseudo_count > 0)
    return f"{prefix}HMM of order {model.order}"
