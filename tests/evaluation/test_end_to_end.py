"""F1 scores from raw text, against the official UD scorer."""

import gzip
import random
import shutil
from itertools import pairwise

import pytest

import postagger
from postagger import InputError
from postagger.evaluation.end_to_end import evaluate_raw_predictions
from tests.evaluation.conftest import SAMPLE, compute_official_scores

FEATURES = ["_", "Number=Sing", "Number=Sing|Typo=Yes", "Number[psor]=Sing", "Case=Nom|Number=Sing"]


def assert_agreement(result, gold_path, system_path):
    official = compute_official_scores(gold_path, system_path)
    actual = {
        "Words": result.token_f1,
        "Sentences": result.sentence_f1,
        "UPOS": result.tag_f1,
        "Lemmas": result.lemma_f1,
        "UFeats": result.features_f1,
    }
    actual = {name: f1 for name, f1 in actual.items() if f1 is not None}
    assert actual == pytest.approx({name: official[name] for name in actual}, abs=1e-12)


def evaluate_with_both_scorers(tagger, gold_path, tokenizer, directory):
    text = ""
    for line in gold_path.read_text("utf-8").split("\n"):
        if line.startswith(("# newdoc", "# newpar")):
            text += "\n\n"
        elif line.startswith("# text = "):
            text += line.removeprefix("# text = ") + " "
    postagger.tag_files(tagger, (), directory / "system.conllu", text=text, tokenizer=tokenizer)
    result = postagger.evaluate_raw(tagger, postagger.read_corpus(gold_path), tokenizer=tokenizer)
    assert_agreement(result, gold_path, directory / "system.conllu")
    return result


def split_randomly(rng, items, probability):
    boundaries = [index for index in range(1, len(items)) if rng.random() < probability]
    return [items[start:end] for start, end in pairwise([0, *boundaries, len(items)])]


def write_random_conllu(rng, text, path):
    """Segment `text` at random, with multi-word tokens whose words are unrelated to their form."""
    lines = []
    for tokens in split_randomly(rng, split_randomly(rng, text, 0.6), 0.3):
        word_id = 1
        for token in tokens:
            words = [token]
            if rng.random() < 0.3:
                words = rng.choices(["a", "b", "A", "ab"], k=rng.randint(2, 3))
                lines.append(f"{word_id}-{word_id + len(words) - 1}\t{token}" + "\t_" * 8)
            for word in words:
                lemma, tag = rng.choice("xy_"), rng.choice(["NOUN", "VERB"])
                fields = [word_id, word, lemma, tag, "_", rng.choice(FEATURES), *"____"]
                lines.append("\t".join(map(str, fields)))
                word_id += 1
        lines.append("")
    path.write_text("\n".join(lines) + "\n", "utf-8")


@pytest.mark.parametrize("seed", range(40))
def test_random_segmentations_agree_with_the_official_scorer(seed, tmp_path):
    rng = random.Random(seed)
    text, paths = "".join(rng.choices("aabé", k=150)), [tmp_path / f"{n}.conllu" for n in "gs"]
    for path in paths:
        write_random_conllu(rng, text, path)
    gold, system = map(postagger.read_corpus, paths)
    result = evaluate_raw_predictions(system, gold)
    assert None not in (result.lemma_f1, result.features_f1)
    assert_agreement(result, *paths)


@pytest.mark.parametrize("tokenizer", ["ud", "brown"])
def test_sample_agrees_with_the_official_scorer(tokenizer, sample_corpus, tmp_path):
    result = evaluate_with_both_scorers(postagger.train(sample_corpus), SAMPLE, tokenizer, tmp_path)
    assert (result.token_f1 == 1) == (tokenizer == "ud")


@pytest.mark.parametrize("name", ["en_ewt-ud-dev.conllu", "fr_sequoia-ud-dev.conllu.gz"])
def test_treebank_agrees_with_the_official_scorer(name, data, tmp_path):
    content, path = (data / "ud" / name).read_bytes(), tmp_path / "gold.conllu"
    path.write_bytes(gzip.decompress(content) if name.endswith(".gz") else content)
    tagger = postagger.train(postagger.read_corpus(path).take(range(150)))
    result = evaluate_with_both_scorers(tagger, path, None, tmp_path)
    assert None not in (result.lemma_f1, result.features_f1)


def test_the_corpus_file_is_not_read_again(tmp_path):
    corpus = postagger.read_corpus(shutil.copy(SAMPLE, tmp_path))
    (tmp_path / SAMPLE.name).unlink()
    result = postagger.evaluate_raw(postagger.load("brown"), corpus, tokenizer="ud")
    assert result.token_f1 == 1
    assert not any("rebuilt" in warning for warning in result.warnings)


def test_a_corpus_without_spacing_gives_a_warning():
    corpus = postagger.read_corpus(SAMPLE.with_suffix(".tsv"))
    result = postagger.evaluate_raw(postagger.train(corpus), corpus)
    assert result.token_f1 == 1
    assert any("rebuilt" in warning for warning in result.warnings)


def test_predictions_for_another_text_are_rejected_by_line(tmp_path):
    (tmp_path / "gold.tsv").write_text("can\tX\nnot\tX\ngo\tX\n")
    (tmp_path / "system.tsv").write_text("cannot\tX\ndo\tX\n")
    gold, system = (postagger.read_corpus(tmp_path / f"{n}.tsv") for n in ("gold", "system"))
    with pytest.raises(InputError, match=r"system.tsv, line 2 has 'do'.*gold.tsv, line 3 has 'go'"):
        evaluate_raw_predictions(system, gold)
