"""Scoring other taggers' output, and comparing systems."""

import pytest

import postagger
from postagger import InputError
from postagger.evaluation.comparison import compare
from postagger.evaluation.predictions import evaluate_predictions
from tests.evaluation.conftest import SAMPLE, parse_corpus


def test_a_taggers_output_file_scores_as_the_tagger_does(sample_corpus, tmp_path):
    tagger, path = postagger.train(sample_corpus.take(range(6))), tmp_path / "output.conllu"
    postagger.tag_files(tagger, SAMPLE, path)
    for tagset in ("universal", "fine"):
        direct = postagger.evaluate(tagger, sample_corpus, tagset)
        from_file = evaluate_predictions(postagger.read_corpus(path), sample_corpus, tagset)
        assert from_file.accuracy == direct.accuracy < 1
        assert from_file.per_tag == direct.per_tag
        comparison = compare(direct, from_file)
        assert (comparison.p_value, comparison.list_differences()) == (1, [])


def test_a_constant_tagger_is_scored_whatever_its_sentence_boundaries():
    gold = parse_corpus("The/DET cat/NOUN ./.", "It/PRON sat/VERB")
    result = evaluate_predictions(parse_corpus("The/NOUN cat/NOUN ./NOUN It/NOUN sat/NOUN"), gold)
    assert (result.accuracy, result.sentences, result.warnings) == (0.2, 2, [])
    assert result.to_json()["unknown_tokens"] is None


def test_only_universal_features_and_given_lemmas_are_compared():
    gold = [[("a", "X", "x", "_", "Number=Sing|Typo=Yes"), ("b", "X", "x", "b", "Case=Nom")]]
    system = [[("a", "X", "x", "z", "Number=Sing"), ("b", "X", "x", "B", "Case=Acc")]]
    result = evaluate_predictions(system, gold)
    assert (result.lemma_accuracy, result.features_accuracy) == (0.5, 0.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a/X b/X\nc/X e/X", r"system.slash, line 2 has 'e', but .*gold.tsv, line 5 has 'd'"),
        ("a/X b/X\nc/X", r"system.slash, line 2 has the last word, but .*line 5 has 'd'"),
        ("a/X b/X\nc/X d/X\ne/X", r"line 3 has 'e', but .*gold.tsv, line 5 has the last word"),
    ],
)
def test_predictions_with_other_words_are_rejected_by_line(content, message, tmp_path):
    (tmp_path / "gold.tsv").write_text("a\tX\nb\tX\n\nc\tX\nd\tX\n")
    (tmp_path / "system.slash").write_text(content)
    system, gold = (postagger.read_corpus(tmp_path / n) for n in ("system.slash", "gold.tsv"))
    with pytest.raises(InputError, match=message):
        evaluate_predictions(system, gold)


def test_p_value_and_differences_of_two_systems():
    gold = parse_corpus(*["a/D b/N"] * 8)
    first = evaluate_predictions(parse_corpus(*["a/D b/N"] * 7, "a/N b/N"), gold)
    second = evaluate_predictions(parse_corpus(*["a/D b/D"] * 7, "a/D b/N"), gold)
    result = compare(first, second).to_json()
    assert result["p_value"] == pytest.approx(2 * 9 / 256)  # a sign test with 7 wins of 8
    assert result["differences"] == [
        {"gold": "N", "predicted": "D", "counts": [0, 7]},
        {"gold": "D", "predicted": "N", "counts": [1, 0]},
    ]
    assert compare(first, second, first).p_value is None


def test_upos_and_twelve_tag_models_are_both_scored_in_twelve_tags(en):
    gold = parse_corpus("She/PRON has/VERB left/VERB ./PUNCT")
    results = [postagger.evaluate(t, gold, mistakes=True) for t in (en, postagger.load("brown"))]
    assert results[0].accuracy == 3 / 4
    first, second = compare(*results).evaluations
    assert (first.tagset, first.accuracy, first.mistakes) == (second.tagset, 1, [])


def test_incomparable_evaluations_are_rejected(sample_corpus):
    universal, fine = (
        evaluate_predictions(sample_corpus.tagged_sentences(tagset), sample_corpus)
        for tagset in ("universal", "fine")
    )
    with pytest.raises(InputError, match=r"UPOS and .* Penn tags, which cannot be compared"):
        compare(universal, fine)
    with pytest.raises(InputError, match="different sentences"):
        compare(universal, evaluate_predictions(*[parse_corpus("a/DET")] * 2))
    with pytest.raises(InputError, match="two or more"):
        compare([universal, fine])
