"""Metrics on gold words against worked values, and the matching of tag sets."""

import numpy as np
import pytest

import postagger
from postagger import InputError
from postagger.evaluation.accuracy import compute_calibration_error
from postagger.runtime import jit
from tests.evaluation.conftest import SAMPLE, compute_official_scores, parse_corpus


def test_each_metric_of_a_small_evaluation():
    training = parse_corpus(*["a/D cat/N", "a/D dog/N", "cat/N"] * 50, "a/D yak/N", "a/D gnu/N")
    gold = parse_corpus("a/D cat/N", "a/D dog/D", "a/D emu/N")
    result = postagger.evaluate(postagger.train(training), gold, mistakes=True)
    assert (result.tokens, result.unknown_tokens, result.sentences) == (6, 1, 3)
    assert (result.accuracy, result.known_accuracy, result.unknown_accuracy) == (5 / 6, 4 / 5, 1)
    assert (result.sentence_accuracy, result.baseline_accuracy) == (2 / 3, 5 / 6)
    # The design effect is 1.2, so this is Wilson's interval for 5/6 with a sample size of 5.
    assert result.accuracy_interval == pytest.approx((0.4033, 0.9737), abs=1e-4)
    assert (result.lemma_accuracy, result.features_accuracy) == (None, None)
    assert result.per_tag == [("D", 4, 1, 3 / 4), ("N", 2, 2 / 3, 1)]
    assert result.confusions() == [("D", "N", 1)]
    [mistake] = result.mistakes
    assert mistake[:5] == ("a", "dog", "", "D", "N")
    assert (mistake.sentence_index, mistake.word_index, mistake.line) == (1, 1, None)
    assert mistake.gold_probability + mistake.predicted_probability == pytest.approx(1)


def test_a_list_of_tagged_sentences_is_accepted(en):
    assert postagger.evaluate(en, [[("She", "PRON"), ("left", "VERB")]]).accuracy == 1
    with pytest.raises(InputError, match="no tagged sentences"):
        postagger.evaluate(en, [])


def test_errors_have_their_file_line_and_sent_id(sample_corpus):
    tagger = postagger.train(sample_corpus.take(range(5)))
    lines = SAMPLE.read_text("utf-8").splitlines()
    mistakes = postagger.evaluate(tagger, sample_corpus, mistakes=True).mistakes
    assert len(mistakes) > 5
    for mistake in mistakes:
        assert mistake.file == str(SAMPLE)
        assert lines[mistake.line - 1].split("\t")[1:4:2] == [mistake.word, mistake.gold]
        sent_id_lines = [line for line in lines[: mistake.line] if line.startswith("# sent_id")]
        assert sent_id_lines[-1] == f"# sent_id = {mistake.sent_id}"


def test_throughput_is_measured_on_compiled_code(en, sample_corpus, monkeypatch):
    budgets, annotate = [], postagger.Tagger.annotate

    def record_budget(*args, **kwargs):
        budgets.append(jit.interpreter_budget_us)
        return annotate(*args, **kwargs)

    monkeypatch.setattr(jit, "interpreter_budget_us", float("inf"))
    monkeypatch.setattr(postagger.Tagger, "annotate", record_budget)
    postagger.evaluate(en, sample_corpus)
    assert budgets[-1] == 0


def test_impossible_sentences_are_reported_and_count_as_errors():
    tagger = postagger.train(parse_corpus("a/D cat/N"), order=1, smoothing="add-k", pseudo_count=0)
    gold = parse_corpus("a/D cat/N", "cat/N a/D", "a/D emu/N")
    result = postagger.evaluate(tagger, gold, mistakes=True)
    assert (result.impossible_sentences, result.accuracy) == (2, 1 / 3)
    assert "2 sentences are impossible" in result.warnings[-1]
    assert {(m.predicted, m.gold_probability) for m in result.mistakes} == {("(impossible)", 0)}
    raw = postagger.evaluate_raw(tagger, parse_corpus("a/D emu/N"))
    assert (raw.token_f1, raw.tag_f1) == (1, 0)
    assert "1 sentence is impossible" in raw.warnings[-1]


def test_lemmas_and_features_agree_with_the_official_scorer(data, tmp_path):
    gold_path, system_path = data / "ud" / "ru_gsd-ud-dev.conllu", tmp_path / "system.conllu"
    gold = postagger.read_corpus(gold_path)
    tagger = postagger.train(gold.take(range(100)), tokenizer="neutral")
    postagger.tag_files(tagger, gold_path, system_path, lemmas=True, features=True)
    official, result = (
        compute_official_scores(gold_path, system_path),
        postagger.evaluate(tagger, gold),
    )
    assert (result.accuracy, result.lemma_accuracy, result.features_accuracy) == pytest.approx(
        [official[name] for name in ("UPOS", "Lemmas", "UFeats")], abs=1e-12
    )


def test_calibration_error_is_the_mean_gap_within_bins():
    probabilities, is_correct = np.array([0.95, 0.95, 0.5, 0.5]), np.array([True, False] * 2)
    assert compute_calibration_error(probabilities, is_correct) == pytest.approx(0.45 / 2)


@pytest.mark.parametrize("method", ["hmm", "crf"])
def test_overlap_with_the_training_corpus_gives_a_warning(method, sample_corpus):
    tagger = postagger.train(sample_corpus, method)
    overlapping = sample_corpus.tagged_sentences()[2:9]
    assert "training text" in postagger.evaluate(tagger, overlapping).warnings[0]
    unseen = parse_corpus("The/DET boat/NOUN left/VERB the/DET bay/NOUN")
    assert not postagger.evaluate(tagger, unseen).warnings


def test_overlap_gives_a_warning_for_the_shipped_models(data, en):
    for tagger, source in (
        (en, data / "ud" / "en_ewt-ud-train.conllu"),
        (postagger.load("brown"), "brown:train"),
    ):
        corpus = postagger.read_corpus(source).take(range(5000))
        assert "training text" in postagger.evaluate(tagger, corpus).warnings[0]


def test_upos_is_mapped_to_the_twelve_tags(en, sample_corpus):
    result = postagger.evaluate(postagger.load("brown"), sample_corpus)
    assert "mapped" in result.warnings[0]
    assert "12" in result.tagset
    assert not {"PUNCT", "AUX"} & set(result.tags)
    assert postagger.evaluate(en, parse_corpus("Ann/NOUN has/VERB left/VERB ./.")).accuracy == 1


def test_the_posterior_of_a_mapped_tag_is_the_sum_over_its_upos_tags(en):
    gold = parse_corpus("Ann/VERB has/NOUN left/VERB ./.")
    mistakes = postagger.evaluate(en, gold, mistakes=True).mistakes
    assert [mistake.predicted for mistake in mistakes] == ["NOUN", "VERB"]
    assert all(m.gold_probability < 0.01 < 0.99 < m.predicted_probability for m in mistakes)


def test_tags_common_to_both_universal_tag_sets_are_scored_as_upos(en):
    result = postagger.evaluate(en, parse_corpus("Dogs/NOUN chase/VERB Ann/NOUN"))
    assert (result.tagset, result.accuracy) == ("UPOS", 2 / 3)


def test_a_single_tag_column_is_scored_against_the_matching_column(en):
    result = postagger.evaluate(en, parse_corpus("She/PRP met/VBD Ann/NNP ./."))
    assert (result.tagset, result.accuracy) == ("Penn tags", 1)


def test_different_tag_sets_are_rejected(en, sample_corpus):
    with pytest.raises(InputError, match=r"Brown tags.*Penn tags"):
        postagger.evaluate(postagger.load("brown"), sample_corpus, "fine")
    with pytest.raises(InputError, match="cannot be compared"):
        postagger.evaluate(en, parse_corpus("Der/ART Hund/SUBST"))
