"""Several systems on one corpus, with a paired significance test for two."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.tagsets import TWELVE_TAGS
from postagger.errors import InputError
from postagger.evaluation.accuracy import Evaluation
from postagger.evaluation.end_to_end import RawEvaluation
from postagger.evaluation.significance import compute_paired_p_value
from postagger.evaluation.tagset_comparison import MAPPING_WARNING, map_to_twelve_tags


class ConfusionDifference(NamedTuple):
    gold: str
    predicted: str
    counts: tuple[int, int]  # the number of such errors by each of the two systems


@dataclass(frozen=True)
class Comparison:
    """Evaluations on the same words and gold tags."""

    evaluations: list[Evaluation]

    @cached_property
    def p_value(self) -> float | None:
        """The paired test's p-value of equal accuracy, or None unless there are two systems."""
        if len(self.evaluations) != 2:
            return None
        first, second = self.evaluations
        return compute_paired_p_value(first.correct_counts - second.correct_counts)

    def list_differences(self, max_count: int | None = 10) -> list[ConfusionDifference]:
        """Return the confusions whose counts differ most, or none unless there are two systems."""
        if len(self.evaluations) != 2:
            return []
        first, second = (
            Counter({cell[:2]: cell[2] for cell in evaluation.confusions(None)})
            for evaluation in self.evaluations
        )
        differences = [
            ConfusionDifference(*tags, (first[tags], second[tags]))
            for tags in first | second
            if first[tags] != second[tags]
        ]
        return sorted(differences, key=lambda row: -abs(row.counts[0] - row.counts[1]))[:max_count]

    def to_json(self) -> dict[str, Any]:
        return {
            "models": [evaluation.to_json() for evaluation in self.evaluations],
            "p_value": self.p_value,
            "differences": [
                {"gold": gold, "predicted": predicted, "counts": list(counts)}
                for gold, predicted, counts in self.list_differences()
            ],
        }


@dataclass(frozen=True)
class RawComparison:
    """Evaluations from the same untokenized text, in one tag set."""

    evaluations: list[RawEvaluation]

    def to_json(self) -> dict[str, Any]:
        return {"models": [evaluation.to_json() for evaluation in self.evaluations]}


def compare_raw(*evaluations: RawEvaluation) -> RawComparison:
    """Collect results of `evaluate_raw`. Raise InputError unless they share a tag set."""
    for other in evaluations[1:]:
        if other.tagset != evaluations[0].tagset:
            raise _create_tagset_error(evaluations[0], other)
    return RawComparison(list(evaluations))


def compare(*evaluations: Evaluation) -> Comparison:
    """Compare results of `evaluate`, `evaluate_predictions` or `cross_validate` on one corpus.

    If some are in UPOS and others in the 12 universal tags, all are scored in the latter.
    """
    if len(evaluations) < 2 or not all(isinstance(item, Evaluation) for item in evaluations):
        raise InputError("compare takes two or more results of evaluate, as separate arguments")
    if {evaluation.tagset for evaluation in evaluations} == {"UPOS", TWELVE_TAGS}:
        evaluations = tuple(map(_map_to_twelve_tags, evaluations))
    for other in evaluations[1:]:
        _check_same_gold(evaluations[0], other)
    return Comparison(list(evaluations))


def _map_to_twelve_tags(evaluation: Evaluation) -> Evaluation:
    if evaluation.tagset == TWELVE_TAGS:
        return evaluation
    results = evaluation.results.rename_tags(map_to_twelve_tags(evaluation.tags), IdEncoder())
    mistakes = None
    if evaluation.mistakes is not None:  # they keep their UPOS tags, as do their probabilities
        mistakes = [
            mistake
            for mistake in evaluation.mistakes
            if len(set(map_to_twelve_tags([mistake.gold, mistake.predicted]))) == 2
        ]
    return replace(
        evaluation,
        tagset=TWELVE_TAGS,
        results=results._replace(gold_probabilities=None, predicted_probabilities=None),
        notes=[MAPPING_WARNING, *evaluation.notes],
        mistakes=mistakes,
    )


def _check_same_gold(first: Evaluation, second: Evaluation) -> None:
    words, tags = IdEncoder[str](), IdEncoder[str]()
    pair = first, second
    first_words, second_words = (words.encode(e.gold.words)[e.gold.word_ids] for e in pair)
    if not np.array_equal(first.gold.sentence_starts, second.gold.sentence_starts) or (
        not np.array_equal(first_words, second_words)
    ):
        raise InputError(
            f"{first.model} and {second.model} were evaluated on different sentences "
            f"({first.corpus} and {second.corpus}); evaluate both on one corpus"
        )
    first_tags, second_tags = (tags.encode(e.tags)[e.results.gold_ids] for e in pair)
    if not np.array_equal(first_tags, second_tags):
        raise _create_tagset_error(first, second)


def _create_tagset_error[Result: Evaluation | RawEvaluation](
    first: Result, second: Result
) -> InputError:
    return InputError(
        f"{first.model} is scored in {first.tagset} and {second.model} in {second.tagset}, "
        "which cannot be compared; try the other `tagset`, or evaluate them separately"
    )
