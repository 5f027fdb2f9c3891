"""K-fold cross-validation."""

import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np

from postagger.containers.ragged import take_rows
from postagger.evaluation.accuracy import Evaluation, TaggedText, convert_to_corpus
from postagger.evaluation.folds import (
    ProgressCallback,
    ShuffledUnits,
    evaluate_splits,
    select_training_columns,
)
from postagger.evaluation.misclassifications import (
    compute_annotation_error_scores,
    list_misclassifications,
)
from postagger.evaluation.word_results import merge_word_results


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidation(Evaluation):
    """The metrics of the whole corpus, each word tagged by the model that held it out."""

    folds: list[Evaluation]
    split_by: str  # "document" or "sentence"
    seed: int

    @property
    def standard_deviation(self) -> float:
        """The sample standard deviation of the folds' accuracies."""
        return statistics.stdev(fold.accuracy for fold in self.folds)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "split_by": self.split_by,
            "seed": self.seed,
            "standard_deviation": self.standard_deviation,
            "folds": [
                {"sentences": fold.sentences, "tokens": fold.tokens, "accuracy": fold.accuracy}
                for fold in self.folds
            ],
        }


def cross_validate(
    corpus: TaggedText,
    fold_count: int = 10,
    tagset: str = "universal",
    *,
    mistakes: bool = False,
    lemmas: bool = False,
    features: bool = False,
    by_sentence: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: ProgressCallback | None = None,
    **training_options: Any,
) -> CrossValidation:
    """Score each fold of `corpus` with a model that `train(**training_options)` fits to the rest.

    Folds consist of whole documents if the corpus has several, unless `by_sentence`. With
    `mistakes`, the misclassified words are listed with the most likely annotation errors first.
    `lemmas` and `features` train and score those columns too, which takes longer.
    `jobs` is the number of threads, and `progress` receives the completed fraction.
    """
    corpus = select_training_columns(convert_to_corpus(corpus), lemmas, features, training_options)
    units = ShuffledUnits.from_corpus(corpus, by_sentence, seed)
    splits = units.create_splits(fold_count, corpus.name)
    folds = evaluate_splits(
        corpus,
        splits,
        tagset,
        training_options,
        probabilities=mistakes,
        jobs=jobs,
        progress=progress,
    )
    _, word_indices = take_rows(corpus.sentence_starts, np.concatenate([s.test for s in splits]))
    results = merge_word_results([fold.results for fold in folds], word_indices)
    ranked_mistakes = None
    if mistakes:
        scores = compute_annotation_error_scores(results)
        ranked_mistakes = list_misclassifications(corpus, results, scores)
    return CrossValidation(
        model=folds[0].model,
        tagset=folds[0].tagset,
        gold=corpus,
        results=results,
        notes=folds[0].notes,
        mistakes=ranked_mistakes,
        folds=folds,
        split_by=units.name,
        seed=int(seed),
    )
