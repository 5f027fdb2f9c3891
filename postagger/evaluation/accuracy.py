"""The accuracy of a tagger on the gold words of a corpus."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.corpus.annotations import TAGSETS
from postagger.corpus.corpus import Corpus, TaggedSentence
from postagger.errors import InputError
from postagger.evaluation.cluster_metrics import ClassScores, build_contingency_table
from postagger.evaluation.misclassifications import Misclassification, list_misclassifications
from postagger.evaluation.significance import compute_confidence_interval
from postagger.evaluation.tagset_comparison import match_model_tagset
from postagger.evaluation.word_results import (
    IMPOSSIBLE_TAG,
    WordResults,
    compute_word_results,
    describe_impossible_sentences,
)
from postagger.runtime.jit import force_compilation
from postagger.tagging.tagger import Tagger
from postagger.text import Tokens

type TaggedText = Corpus | Iterable[TaggedSentence]

_OVERLAP_THRESHOLD = 0.2  # up to this fraction of sentences can recur in independent corpora
_CALIBRATION_BIN_COUNT = 15
_TIMED_TOKEN_COUNT = 20_000  # a smaller corpus is timed repeatedly, and the best run counts
_MAX_TIMED_RUN_COUNT = 10


class TagScore(NamedTuple):
    tag: str
    support: int  # its count in the gold corpus
    precision: float | None  # None if it is never predicted
    recall: float | None  # None if `support` is 0

    def to_json(self) -> dict[str, Any]:
        return {
            "tag": self.tag,
            "support": self.support,
            "precision": self.precision,
            "recall": self.recall,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The metrics of one system: fractions from 0 to 1, or None where undefined."""

    model: str
    tagset: str
    gold: Corpus
    results: WordResults
    notes: list[str]  # on the validity of the metrics
    tokens_per_second: float | None = None
    mistakes: list[Misclassification] | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.model} on {self.corpus}: {self.accuracy:.2%}>"

    @property
    def corpus(self) -> str:
        return self.gold.name

    @property
    def sentences(self) -> int:
        return len(self.gold)

    @property
    def tokens(self) -> int:
        return len(self.results.gold_ids)

    @property
    def tags(self) -> list[str]:
        return self.results.tags

    @property
    def class_scores(self) -> ClassScores | None:
        """The scores of a model of unnamed classes, whose `accuracy` is many-to-one."""
        return self.results.class_scores

    @cached_property
    def correct_counts(self) -> Ints:
        """The number of correct tags in each sentence, shape (sentence count,)."""
        starts = self.gold.sentence_starts[:-1]
        return np.add.reduceat(self.results.is_correct, starts, dtype=np.int64)

    @property
    def accuracy(self) -> float:
        return int(self.correct_counts.sum()) / self.tokens

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `accuracy`."""
        return compute_confidence_interval(self.correct_counts, np.diff(self.gold.sentence_starts))

    @property
    def sentence_accuracy(self) -> float:
        return float((self.correct_counts == np.diff(self.gold.sentence_starts)).mean())

    @property
    def impossible_sentences(self) -> int:
        """The number of sentences of probability zero, all of whose words count as errors."""
        if IMPOSSIBLE_TAG not in self.tags:
            return 0
        first_tag_ids = self.results.predicted_ids[self.gold.sentence_starts[:-1]]
        return int((first_tag_ids == self.tags.index(IMPOSSIBLE_TAG)).sum())

    @property
    def warnings(self) -> list[str]:
        if count := self.impossible_sentences:
            return [*self.notes, describe_impossible_sentences(count)]
        return self.notes

    @property
    def unknown_tokens(self) -> int | None:
        frequencies = self.results.frequencies
        return None if frequencies is None else int((frequencies == 0).sum())

    @property
    def known_accuracy(self) -> float | None:
        frequencies = self.results.frequencies
        return (
            None if frequencies is None else _compute_mean(self.results.is_correct[frequencies > 0])
        )

    @property
    def unknown_accuracy(self) -> float | None:
        frequencies = self.results.frequencies
        return (
            None
            if frequencies is None
            else _compute_mean(self.results.is_correct[frequencies == 0])
        )

    @property
    def baseline_accuracy(self) -> float | None:
        """The accuracy of giving each word its most frequent tag in the training corpus."""
        baseline_ids = self.results.baseline_ids
        return (
            None if baseline_ids is None else _compute_mean(baseline_ids == self.results.gold_ids)
        )

    @property
    def lemma_accuracy(self) -> float | None:
        return _compute_mean(self.results.is_lemma_correct)

    @property
    def features_accuracy(self) -> float | None:
        return _compute_mean(self.results.are_features_correct)

    @property
    def calibration_error(self) -> float | None:
        probabilities = self.results.predicted_probabilities
        if probabilities is None or self.class_scores is not None:
            return None
        return compute_calibration_error(probabilities, self.results.is_correct)

    @cached_property
    def confusion_matrix(self) -> Ints:
        """Token counts by [gold tag, predicted tag], both indices into `tags`."""
        shape = len(self.tags), len(self.tags)
        return build_contingency_table(self.results.gold_ids, self.results.predicted_ids, shape)

    @property
    def per_tag(self) -> list[TagScore]:
        """Each tag's scores, by descending support."""
        matrix = self.confusion_matrix
        counts = np.stack((matrix.diagonal(), matrix.sum(1), matrix.sum(0)), axis=1).tolist()
        scores = [
            TagScore(
                tag, support, _compute_ratio(correct, predicted), _compute_ratio(correct, support)
            )
            for tag, (correct, support, predicted) in zip(self.tags, counts, strict=True)
            if (support or predicted) and tag != IMPOSSIBLE_TAG
        ]
        return sorted(scores, key=lambda score: -score.support)

    def confusions(self, max_count: int | None = 10) -> list[tuple[str, str, int]]:
        """Return the most frequent errors as (gold tag, predicted tag, token count)."""
        cells = [
            (self.tags[gold], self.tags[predicted], int(self.confusion_matrix[gold, predicted]))
            for gold, predicted in np.argwhere(self.confusion_matrix).tolist()
            if gold != predicted
        ]
        return sorted(cells, key=lambda cell: -cell[2])[:max_count]

    def to_json(self) -> dict[str, Any]:
        result = {
            "model": self.model,
            "corpus": self.corpus,
            "tagset": self.tagset,
            "sentences": self.sentences,
            "tokens": self.tokens,
            "unknown_tokens": self.unknown_tokens,
            "impossible_sentences": self.impossible_sentences,
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.accuracy_interval),
            "known_accuracy": self.known_accuracy,
            "unknown_accuracy": self.unknown_accuracy,
            "sentence_accuracy": self.sentence_accuracy,
            "baseline_accuracy": self.baseline_accuracy,
            "lemma_accuracy": self.lemma_accuracy,
            "features_accuracy": self.features_accuracy,
            "calibration_error": self.calibration_error,
            "tokens_per_second": self.tokens_per_second,
            "warnings": self.warnings,
            **(self.class_scores.to_json() if self.class_scores else {}),
            "per_tag": [score.to_json() for score in self.per_tag],
            "confusions": [
                {"gold": gold, "predicted": predicted, "count": count}
                for gold, predicted, count in self.confusions()
            ],
        }
        if self.mistakes is not None:
            result["errors"] = [mistake.to_json() for mistake in self.mistakes]
        return result


def evaluate(
    tagger: Tagger, corpus: TaggedText, tagset: str = "universal", *, mistakes: bool = False
) -> Evaluation:
    """Score `tagger` on `corpus`. With `mistakes`, also list each misclassified word.

    Different tag sets are mapped to a common one, or raise InputError.
    """
    corpus = convert_to_corpus(corpus)
    match = match_model_tagset(tagger, corpus, tagset)
    results = compute_word_results(
        tagger,
        corpus,
        match,
        predicted_probabilities=mistakes or tagger.model.provenance.has_named_tags,
        gold_probabilities=mistakes,
    )
    return Evaluation(
        model=tagger.name,
        tagset=match.name,
        gold=corpus,
        results=results,
        notes=match.warnings + get_overlap_warnings(tagger, corpus),
        tokens_per_second=_measure_throughput(tagger, corpus.tokens()),
        mistakes=list_misclassifications(corpus, results) if mistakes else None,
    )


def convert_to_corpus(text: TaggedText) -> Corpus:
    """Return `text` as a Corpus. Raise InputError if it has no tagged sentence."""
    corpus = text if isinstance(text, Corpus) else Corpus.from_sentences(text)
    if not len(corpus) or corpus.annotations.keys().isdisjoint(TAGSETS):
        raise InputError(f"{corpus.name}: there are no tagged sentences to evaluate")
    return corpus


def get_overlap_warnings(tagger: Tagger, corpus: Corpus) -> list[str]:
    """Return a warning if `tagger` was trained on a substantial part of `corpus`."""
    if (overlap := tagger.model.provenance.estimate_overlap(corpus)) <= _OVERLAP_THRESHOLD:
        return []
    return [
        f"About {overlap:.0%} of these sentences are in the model's training text, "
        "so this overstates its accuracy."
    ]


def compute_calibration_error(probabilities: Floats, is_correct: Bools) -> float:
    """Return the expected calibration error of `probabilities`, in bins of equal width."""
    bins = np.minimum(probabilities * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1)
    gaps = np.bincount(bins.astype(np.int64), probabilities - is_correct)
    return float(np.abs(gaps).sum() / len(bins))


def _measure_throughput(tagger: Tagger, tokens: Tokens) -> float:
    """Return the tokens per second of compiled tagging, excluding compilation."""
    token_count, durations = len(tokens.starts), []
    with force_compilation():
        tagger.annotate(tokens.take(np.zeros(1, np.int64))[0], allow_impossible=True)
        for _ in range(min(1 + _TIMED_TOKEN_COUNT // token_count, _MAX_TIMED_RUN_COUNT)):
            start = time.perf_counter()
            tagger.annotate(tokens, allow_impossible=True)
            durations.append(time.perf_counter() - start)
    return token_count / min(durations)


def _compute_mean(values: Bools | None) -> float | None:
    return None if values is None else _compute_ratio(int(values.sum()), len(values))


def _compute_ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None
