"""The `train`, `info` and `sample` commands."""

import json

import pytest

import postagger
from tests.evaluation.conftest import SAMPLE, assert_error


@pytest.mark.parametrize("options", [[], ["--order", 1], ["--method", "crf"], ["--init", "en"]])
def test_a_trained_model_works_in_other_commands(run, tmp_path, options):
    model = tmp_path / "model.npz"
    tokenizer = "learned" if "--init" in options else "ud"
    assert f"tokenizer is {tokenizer}" in run("train", SAMPLE, "-o", model, *options).stderr
    assert (
        run("tag", "-m", model, "--text", "The ferry left.").stdout
        == "The/DET ferry/NOUN left/VERB ./PUNCT\n"
    )
    assert "harbour.conllu" in run("info", model).stdout
    result = json.loads(run("evaluate", SAMPLE, "-m", model, "--json", "--errors").stdout)
    assert (result["model"], result["tagset"]) == (str(model), "UPOS")
    assert len(result["errors"]) == round(result["tokens"] * (1 - result["accuracy"]))


def test_failed_training_preserves_the_existing_model(run, tmp_path):
    model, corpus = tmp_path / "model.npz", tmp_path / "corpus.txt"
    model.write_bytes(b"old")
    corpus.write_text("The/DT dog/NN\nbarks/VBZ loudly\n")
    assert_error(run("train", corpus, "-o", model), "corpus.txt, line 2", "loudly")
    corpus.write_text("\n")
    assert_error(run("train", corpus, "-o", model), "no tagged sentences")
    assert_error(run("train", SAMPLE, corpus, "-o", corpus), "also an input")
    assert_error(run("train", SAMPLE, "-o", tmp_path / "no" / "model"), "does not exist")
    assert (model.read_bytes(), len(list(tmp_path.iterdir()))) == (b"old", 2)


def test_info_shows_transitions_and_emissions(run):
    output = run("info", "brown", "--tag", "DET", "--word", "flies").stdout.splitlines()
    assert output[2].split()[0] == "NOUN"
    assert [line.split()[:2] for line in output[-2:]] == [["NOUN", "NNS"], ["VERB", "VBZ"]]
    assert_error(run("info", "brown", "--tag", "NOPE"), "no tag 'NOPE'")
    assert_error(run("info", "brown", "--word", "zzz"), "not in the model's vocabulary")
    assert_error(run("info", "en", "--tag", "DET"), "CRF")
    assert_error(run("info", SAMPLE), "not a postagger model")


@pytest.mark.parametrize("order", [1, 2])
def test_info_shows_add_k_probabilities(run, tmp_path, order):
    corpus, model = tmp_path / "corpus.slash", tmp_path / "model.npz"
    corpus.write_text("a/D cat/N\n" * 2)
    run("train", corpus, "-o", model, "--smoothing", "add-k", "--order", order)
    assert "add-k, k = 1" in run("info", model).stdout
    rows = [
        row.split() for row in run("info", model, "--tag", "D", "--word", "a").stdout.split("\n")
    ]
    assert ["N", "0.6000"] in rows  # (2 + 1) / (2 + 3), where the outcomes are D, N and the end
    assert ["D", "D", "2", "0.75", "1.0000"] in rows  # (2 + 1) / (2 + 2)


@pytest.mark.parametrize("method", ["hmm", "crf"])
def test_info_describes_lemmas_and_features(run, tmp_path, method):
    sentences = [[("cats", "NOUN", "NNS", "cat", "Case=Nom|Number=Plur")]]
    postagger.train(sentences, method).save(tmp_path / "model.npz")
    output = " ".join(run("info", tmp_path / "model.npz").stdout.split())
    assert "Lemmas yes Features 1 combination" in output
    assert "tags Case Number Universal tags" in output
    assert "Lemmas no Features no" in " ".join(run("info", "brown").stdout.split())


def test_sample_is_seeded(run):
    first, again, other = (run("sample", "-n", 3, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other
    assert len(first.splitlines()) == 3
