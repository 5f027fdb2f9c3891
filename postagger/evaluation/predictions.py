"""The accuracy of another tagger, from its output."""

import unicodedata

import numpy as np

from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.evaluation.accuracy import Evaluation, TaggedText, convert_to_corpus
from postagger.evaluation.column_metrics import compare_columns
from postagger.evaluation.misclassifications import list_misclassifications
from postagger.evaluation.tagset_comparison import get_tag_column, match_output_tagset
from postagger.evaluation.word_results import WordResults


def evaluate_predictions(
    predictions: TaggedText,
    corpus: TaggedText,
    tagset: str = "universal",
    *,
    mistakes: bool = False,
) -> Evaluation:
    """Score `predictions`, which must have the words of `corpus` in the same order.

    Their sentence boundaries are ignored. With `mistakes`, also list each misclassified word.
    """
    predictions, corpus = convert_to_corpus(predictions), convert_to_corpus(corpus)
    _check_same_words(predictions, corpus)
    match, encoder = match_output_tagset(predictions, corpus, tagset), IdEncoder[str]()
    gold_ids = match.encode_column(get_tag_column(corpus, match.gold_column), encoder)
    predicted_ids = match.encode_column(get_tag_column(predictions, match.system_column), encoder)
    columns = compare_columns(corpus.annotations, predictions.annotations)
    results = WordResults(
        encoder.values,
        gold_ids,
        predicted_ids,
        is_lemma_correct=columns.get("lemma"),
        are_features_correct=columns.get("features"),
    )
    return Evaluation(
        model=predictions.name,
        tagset=match.name,
        gold=corpus,
        results=results,
        notes=match.warnings,
        mistakes=list_misclassifications(corpus, results) if mistakes else None,
    )


def describe_word(corpus: Corpus, index: int) -> str:
    """Return the location and the form of word `index`, which may be one past the last word."""
    if index == corpus.word_count:
        return f"{corpus.describe_location(index - 1)} has the last word"
    return f"{corpus.describe_location(index)} has {corpus.words[corpus.word_ids[index]]!r}"


def _check_same_words(predictions: Corpus, corpus: Corpus) -> None:
    encoder = IdEncoder[str]()
    predicted, gold = (
        encoder.encode(map(_normalize_form, side.words))[side.word_ids]
        for side in (predictions, corpus)
    )
    if np.array_equal(predicted, gold):
        return
    common_count = min(len(predicted), len(gold))
    index = int(np.append(predicted[:common_count] != gold[:common_count], True).argmax())
    raise InputError(
        f"the words of `predictions` differ from the corpus's: {describe_word(predictions, index)}"
        f", but {describe_word(corpus, index)}; tag the corpus's own words"
    )


def _normalize_form(form: str) -> str:
    """Writers may normalize a form to NFC, or replace its spaces with no-break spaces."""
    return " ".join(unicodedata.normalize("NFC", form).split())
