"""Held-out accuracy as a function of the size of the training corpus."""

from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.evaluation.accuracy import Evaluation, TaggedText, convert_to_corpus
from postagger.evaluation.folds import (
    ProgressCallback,
    ShuffledUnits,
    Split,
    evaluate_splits,
    select_training_columns,
)
from postagger.evaluation.word_results import merge_word_results

MAX_POINT_COUNT = 10  # each point has half the training data of the next
_DEFAULT_FOLD_COUNT = 10


class LearningCurvePoint(NamedTuple):
    training_sentence_count: int  # both counts are means over the folds
    training_token_count: int
    evaluation: Evaluation

    def to_json(self) -> dict[str, Any]:
        return {
            "training_sentences": self.training_sentence_count,
            "training_tokens": self.training_token_count,
            "accuracy": self.evaluation.accuracy,
            "accuracy_interval": list(self.evaluation.accuracy_interval),
            "known_accuracy": self.evaluation.known_accuracy,
            "unknown_accuracy": self.evaluation.unknown_accuracy,
            "unknown_tokens": self.evaluation.unknown_tokens,
            "impossible_sentences": self.evaluation.impossible_sentences,
            "baseline_accuracy": self.evaluation.baseline_accuracy,
            "lemma_accuracy": self.evaluation.lemma_accuracy,
            "features_accuracy": self.evaluation.features_accuracy,
        }


@dataclass(frozen=True)
class LearningCurve:
    points: list[LearningCurvePoint]  # by ascending size, all on the same test sentences
    split_by: str  # "document" or "sentence"
    seed: int

    def to_json(self) -> dict[str, Any]:
        last = self.points[-1].evaluation
        return {
            "model": last.model,
            "corpus": last.corpus,
            "tagset": last.tagset,
            "sentences": last.sentences,
            "tokens": last.tokens,
            "accuracy": last.accuracy,
            "warnings": last.warnings,
            "split_by": self.split_by,
            "seed": self.seed,
            "learning_curve": [point.to_json() for point in self.points],
        }


def compute_learning_curve(
    corpus: TaggedText,
    fold_count: int | None = None,
    tagset: str = "universal",
    *,
    lemmas: bool = False,
    features: bool = False,
    by_sentence: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: ProgressCallback | None = None,
    **training_options: Any,
) -> LearningCurve:
    """Train on nested random subsets of `corpus` that double in size, and score each model.

    The test set is a tenth of the corpus. With `fold_count`, each point is cross-validated
    instead. The other parameters are those of `cross_validate`.
    """
    corpus = select_training_columns(convert_to_corpus(corpus), lemmas, features, training_options)
    units = ShuffledUnits.from_corpus(corpus, by_sentence, seed)
    if fold_count is None:
        default_count = max(2, min(_DEFAULT_FOLD_COUNT, units.unit_count))
        folds = units.create_splits(default_count, corpus.name)[:1]
    else:
        folds = units.create_splits(fold_count, corpus.name)
    point_count = min(MAX_POINT_COUNT, min(len(fold.training) for fold in folds).bit_length())
    # The largest come first, so that the threads finish together.
    splits = [
        Split(_take_prefix(fold.training, units.ranks, len(fold.training) >> halvings), fold.test)
        for halvings in range(point_count)
        for fold in folds
    ]
    evaluations = evaluate_splits(
        corpus, splits, tagset, training_options, jobs=jobs, progress=progress
    )

    test = corpus.take(np.concatenate([fold.test for fold in folds]))
    lengths, points = np.diff(corpus.sentence_starts), []
    for group in batched(zip(splits, evaluations, strict=True), len(folds), strict=True):
        sentences = np.concatenate([split.training for split, _ in group])
        parts = [evaluation.results for _, evaluation in group]
        results = merge_word_results(parts, np.arange(len(test.word_ids)))
        points.append(
            LearningCurvePoint(
                round(len(sentences) / len(folds)),
                round(int(lengths[sentences].sum()) / len(folds)),
                replace(evaluations[0], gold=test, results=results),
            )
        )
    return LearningCurve(points[::-1], units.name, int(seed))


def _take_prefix(sentences: Ints, ranks: Ints, count: int) -> Ints:
    """Return, in ascending order, the `count` of `sentences` that have the lowest `ranks`."""
    return np.sort(sentences[np.argsort(ranks[sentences], kind="stable")[:count]])
