"""The misclassified words of an evaluation, and their ranking as likely annotation errors."""

from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Floats
from postagger.corpus.corpus import Corpus
from postagger.evaluation.word_results import WordResults

CONTEXT_WORD_COUNT = 4  # on each side of a misclassified word


class Misclassification(NamedTuple):
    """A field is None where the corpus or the system does not provide it."""

    before: str
    word: str
    after: str
    gold: str
    predicted: str
    gold_probability: float | None
    predicted_probability: float | None
    file: str | None
    line: int | None
    sent_id: str | None
    sentence_index: int  # in the corpus, from 0
    word_index: int  # in the sentence, from 0
    annotation_error_score: float | None  # from cross-validation only

    def to_json(self) -> dict[str, Any]:
        return {
            "before": self.before,
            "word": self.word,
            "after": self.after,
            "gold": self.gold,
            "predicted": self.predicted,
            "gold_probability": self.gold_probability,
            "predicted_probability": self.predicted_probability,
            "file": self.file,
            "line": self.line,
            "sent_id": self.sent_id,
            "sentence_index": self.sentence_index,
            "word_index": self.word_index,
            "annotation_error_score": self.annotation_error_score,
        }


def compute_annotation_error_scores(results: WordResults) -> Floats:
    """Return a score of at most 1 for each word, high where its gold tag is probably wrong.

    It is the posterior margin of the predicted tag over the gold tag, times (n + 1) / (n + 2) for
    a word seen n times in training. That factor, Laplace's rule of succession, discounts rare
    words, which may have a legitimate tag that the model has not seen with them.
    """
    assert results.predicted_probabilities is not None
    assert results.gold_probabilities is not None
    assert results.frequencies is not None
    margins = results.predicted_probabilities - results.gold_probabilities
    return margins * (results.frequencies + 1) / (results.frequencies + 2)


def list_misclassifications(
    corpus: Corpus, results: WordResults, scores: Floats | None = None
) -> list[Misclassification]:
    """Return the misclassified words in corpus order, or by descending `scores` if given."""
    indices = np.flatnonzero(~results.is_correct)
    if scores is not None:
        indices = indices[np.argsort(-scores[indices], kind="stable")]
    sentence_indices = np.searchsorted(corpus.sentence_starts, indices, "right") - 1
    sentence_starts = corpus.sentence_starts.tolist()
    words = corpus.forms.to_strings()
    files, sentence_ids = corpus.metadata.files.to_strings(), corpus.metadata.ids.to_strings()

    def get_value(values: Floats | None, index: int) -> float | None:
        return None if values is None else float(values[index])

    misclassifications = []
    for index, sentence_index in zip(indices.tolist(), sentence_indices.tolist(), strict=True):
        start, end = sentence_starts[sentence_index : sentence_index + 2]
        line = int(corpus.lines[index])
        misclassifications.append(
            Misclassification(
                before=" ".join(words[max(start, index - CONTEXT_WORD_COUNT) : index]),
                word=words[index],
                after=" ".join(words[index + 1 : min(end, index + 1 + CONTEXT_WORD_COUNT)]),
                gold=results.tags[results.gold_ids[index]],
                predicted=results.tags[results.predicted_ids[index]],
                gold_probability=get_value(results.gold_probabilities, index),
                predicted_probability=get_value(results.predicted_probabilities, index),
                file=files[sentence_index] if line else None,
                line=line or None,
                sent_id=sentence_ids[sentence_index] or None,
                sentence_index=sentence_index,
                word_index=index - start,
                annotation_error_score=get_value(scores, index),
            )
        )
    return misclassifications
