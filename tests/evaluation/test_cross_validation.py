"""Cross-validation, learning curves and the ranking of annotation errors."""

from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pytest

import postagger
from postagger import InputError
from postagger.corpus.corpus import Corpus
from postagger.evaluation.cross_validation import cross_validate
from postagger.evaluation.learning_curve import compute_learning_curve
from tests.evaluation.conftest import parse_corpus


@pytest.fixture
def documents():
    """Six documents of five sentences. Each has a noun that occurs in no other."""
    return Corpus.concatenate([parse_corpus(*[f"the/D {noun}/N"] * 5) for noun in "uvwxyz"])


@pytest.mark.parametrize("options", [{}, {"method": "crf"}, {"order": 1, "smoothing": "add-k"}])
def test_cross_validation_equals_a_loop_of_train_and_evaluate(options, sample_corpus):
    result = cross_validate(sample_corpus, 3, "fine", by_sentence=True, mistakes=True, **options)
    sentences, expected_errors = sample_corpus.sentences(), set()
    held_out = [[sentences.index(s) for s in fold.gold.sentences()] for fold in result.folds]
    assert sorted(chain(*held_out)) == list(range(len(sentences)))
    for fold, test in zip(result.folds, held_out, strict=True):
        training = sample_corpus.take(np.setdiff1d(range(len(sentences)), test))
        tagger = postagger.train(training, **options)
        expected = postagger.evaluate(tagger, sample_corpus.take(test), "fine", mistakes=True)
        for name in ("accuracy", "unknown_tokens", "baseline_accuracy"):
            assert getattr(fold, name) == getattr(expected, name)
        expected_errors |= {(m.line, m.predicted, m.gold_probability) for m in expected.mistakes}
    assert {(m.line, m.predicted, m.gold_probability) for m in result.mistakes} == expected_errors
    assert result.accuracy == pytest.approx(1 - len(expected_errors) / result.tokens)


def test_lemmas_and_features_are_cross_validated_on_request():
    corpus = [[("cats", "NOUN", "NNS", "cat", "Number=Plur")]] * 4
    default, full = (
        cross_validate(corpus, 2, lemmas=flag, features=flag) for flag in (False, True)
    )
    assert (default.lemma_accuracy, default.features_accuracy) == (None, None)
    assert (full.lemma_accuracy, full.features_accuracy) == (1, 1)


def test_adaptation_is_cross_validated_in_the_matching_tag_column(sample_corpus):
    base = postagger.train(sample_corpus, "crf", tokenizer="ud")
    result = cross_validate(sample_corpus.tagged_sentences("fine"), 2, init=base)
    assert result.tagset == "Penn tags"
    assert result.accuracy > 0.9
    assert "training text" in result.warnings[0]


def test_documents_are_not_split_across_folds(documents):
    by_document, by_sentence = (cross_validate(documents, 3, by_sentence=b) for b in (False, True))
    assert (by_document.split_by, by_document.unknown_tokens) == ("document", 30)
    assert (by_sentence.split_by, by_sentence.unknown_tokens) == ("sentence", 0)


def test_results_depend_on_the_seed_and_not_on_the_thread_count(sample_corpus):
    first, again, other = (
        cross_validate(sample_corpus, 4, by_sentence=True, seed=seed, jobs=jobs).to_json()
        for seed, jobs in ((1, 1), (1, 4), (2, 1))
    )
    assert first == again
    assert first["folds"] != other["folds"]


def test_progress_increases_to_one(documents):
    fractions = []
    cross_validate(documents, 3, progress=fractions.append)
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fold_count": 7}, "6 documents, too few for 7 folds; use fewer folds, or `by_sentence"),
        ({"fold_count": 31, "by_sentence": True}, "30 sentences, too few for 31 folds"),
        ({"fold_count": 1}, "at least 2"),
        ({"fold_count": 2, "seed": -1}, "`seed`"),
        ({"fold_count": 2, "lemmas": True}, "has no lemmas"),
        ({"fold_count": 2, "jobs": 0}, "`jobs`"),
        ({"fold_count": 2, "method": "svm"}, "svm"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message, documents):
    for function in (cross_validate, compute_learning_curve):
        with pytest.raises(InputError, match=message):
            function(documents, **arguments)


def test_learning_curve_doubles_the_training_data(documents):
    curve = compute_learning_curve(documents)
    assert [point[:2] for point in curve.points] == [(1, 2), (3, 6), (6, 12), (12, 24), (25, 50)]
    assert {point.evaluation.sentences for point in curve.points} == {5}


def test_a_cross_validated_learning_curve_ends_at_the_cross_validation(sample_corpus):
    curve = compute_learning_curve(sample_corpus, 3, by_sentence=True)
    results = [point.evaluation for point in curve.points]
    expected = cross_validate(sample_corpus, 3, by_sentence=True)
    assert results[-1].accuracy == expected.accuracy > results[0].accuracy
    assert results[-1].accuracy_interval == pytest.approx(expected.accuracy_interval)
    assert all(a.unknown_tokens >= b.unknown_tokens for a, b in pairwise(results))


def test_planted_annotation_errors_are_ranked_first(data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    from benchmarks.evaluation import measure_planted_error_precision

    corpus = postagger.read_corpus(data / "ud" / "en_ewt-ud-train.conllu")
    assert measure_planted_error_precision(corpus) >= 0.7
