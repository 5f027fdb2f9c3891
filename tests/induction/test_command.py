"""`postagger induce`, and the other commands on what it writes."""

import json
from pathlib import Path

import pytest

import postagger


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, tagged, sentences, lexicon):
    monkeypatch.chdir(tmp_path)
    contents = {
        "text.txt": [" ".join(sentence) for sentence in sentences],
        "gold.slash": [" ".join(map("/".join, sentence)) for sentence in tagged],
        "lexicon.tsv": [f"{word}\t{tag}" for word, tags in lexicon.items() for tag in tags],
        "empty.txt": [" "],
        "malformed.tsv": ["ta\tDET", "balon"],
        "reversed.tsv": ["DET\tta"],
        "tiny.txt": ["one two one"],
    }
    for name, lines in contents.items():
        Path(name).write_text("\n".join(lines) + "\n")
    postagger.train(tagged[:5]).save("hmm.npz")


@pytest.mark.parametrize(
    "mode", [("--states", 5), ("--lexicon", "lexicon.tsv"), ("--init", "hmm.npz")]
)
def test_the_result_is_an_ordinary_model(run, mode):
    result = run("induce", "text.txt", "--from", "tokens", "-o", "model.npz", *mode)
    assert result.exit_code == 0
    assert "Iteration 1: log likelihood -" in result.stderr
    assert all(part in result.stdout for part in ("Typical words", " ko ", "Start", "Refined"))
    assert ("Held-out log likelihood" in result.stdout) == ("--states" in mode)

    scores = json.loads(run("evaluate", "gold.slash", "-m", "model.npz", "--json").stdout)
    assert scores["accuracy"] > 0.97
    assert ("v_measure" in scores) == ("--states" in mode)
    assert "zorkon/" in run("tag", "--text", "ta zorkon balez.", "-m", "model.npz").stdout
    assert "zorkon" in run("explain", "ta zorkon balez.", "-m", "model.npz").stdout
    assert "/" in run("sample", "-m", "model.npz").stdout


def test_tagged_files_and_pipes_give_the_same_classes_as_plain_tokens(run):
    common = ["-o", "model.npz", "--states", 5]
    plain = run("induce", "text.txt", "--from", "tokens", *common).stdout
    assert run("induce", "gold.slash", *common).stdout == plain
    assert (
        run("induce", "-", "--from", "tokens", *common, stdin=Path("text.txt").read_text()).stdout
        == plain
    )


def test_running_text_is_segmented_by_the_tokenizer_that_the_model_keeps(run):
    Path("text.txt").write_text("Ta kal-on don't balez. Se buron gilez.")
    for options, tokenizer in [((), "neutral"), (("--tokenizer", "ud"), "ud")]:
        run("induce", "text.txt", "-o", "model.npz", "--states", 2, *options)
        tagger = postagger.load("model.npz")
        tokens = {token.text for s in tagger.tag_text(Path("text.txt").read_text()) for token in s}
        assert (tagger.model.tokenizer.name, set(tagger.model.vocabulary.words)) == (
            tokenizer,
            tokens,
        )


def test_a_pipe_is_tokenized_like_a_file(run):
    Path("text.txt").write_text(text := "Ta kal-on don't balez. Se buron gilez.")
    expected = run("induce", "text.txt", "-o", "file.npz", "--states", 2).stdout
    assert run("induce", "-", "-o", "pipe.npz", "--states", 2, stdin=text).stdout == expected
    assert postagger.load("pipe.npz").model.tokenizer.name == "neutral"


def test_restarts_are_reported_and_plotted(run):
    pytest.importorskip("matplotlib")
    options = (
        "--states 3 --start random --restarts 1 --iterations 2 --plot plot.svg --held-out tiny.txt"
    )
    result = run("induce", "text.txt", "-o", "model.npz", *options.split())
    assert "Restart 1, iteration 2:" in result.stderr
    assert "Held out: tiny.txt" in result.stdout
    assert "Of 2 runs" in result.stdout
    assert "Log likelihood per token" in Path("plot.svg").read_text()


def test_a_missing_file_does_not_point_to_an_option_of_another_command(run):
    result = run("induce", "my text.txt", "--states", 2, "-o", "model.npz")
    assert result.stderr == "Error: my text.txt: no such file or directory\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("empty.txt --states 2", "empty.txt: there is no text"),
        ("missing.txt --states 2", "missing.txt: no such file"),
        ("tiny.txt --states 3", "more than the 2 distinct words"),
        ("tiny.txt --states 0", "at least 1"),
        ("text.txt", "exactly one of"),
        ("text.txt --states 2 --lexicon lexicon.tsv", "--states and --lexicon conflict"),
        ("text.txt --init hmm.npz --lexicon lexicon.tsv", "--lexicon and --init conflict"),
        ("text.txt --init hmm.npz --start random", "conflicts with --init"),
        ("text.txt --states 2 --restarts 3", "add --start random"),
        ("text.txt --states 2 --iterations -1", "at least 0"),
        ("text.txt --states 2 --seed -1", "seed"),
        ("text.txt --lexicon empty.txt", "lists no words"),
        ("text.txt --lexicon malformed.tsv", "malformed.tsv, line 2"),
        ("text.txt --lexicon reversed.tsv", "no word of text.txt is in the lexicon"),
        ("text.txt --lexicon missing.tsv", "missing.tsv"),
        ("text.txt --init text.txt", "text.txt"),
        ("text.txt --states 2 -o text.txt", "also an input"),
        ("text.txt --lexicon lexicon.tsv -o lexicon.tsv", "also an input"),
        ("text.txt --states 2 -o nowhere/model.npz", "does not exist"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(run, arguments, message):
    result = run("induce", "-o", "model.npz", *arguments.split())
    assert result.exit_code != 0
    [line] = result.output.splitlines()
    assert message in line
    assert not Path("model.npz").exists()


def test_a_crf_is_rejected(run, tagged):
    postagger.train(tagged[:20], "crf").save("crf.npz")
    result = run("induce", "text.txt", "-o", "model.npz", "--init", "crf.npz")
    assert result.exit_code == 1
    assert "crf.npz is a CRF" in result.stderr
