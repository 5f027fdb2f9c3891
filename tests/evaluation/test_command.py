"""The `evaluate` command."""

import json

import pytest

from tests.evaluation.conftest import SAMPLE, assert_error, read_svg_texts


def test_the_default_is_the_brown_model_on_the_brown_test_split(run, data):
    output = run("evaluate").stdout
    assert output.startswith("brown on brown:test: NLTK's 12 universal tags, 115,803 tokens")
    assert all(row in output for row in ("95% interval", "Unknown", "baseline", "confusions"))


def test_two_models_give_one_table_and_a_p_value(run):
    arguments = "evaluate", SAMPLE, "-m", "en-hmm", "-m", "brown"
    result = json.loads(run(*arguments, "--json").stdout)
    assert [model["model"] for model in result["models"]] == ["en-hmm", "brown"]
    rows = [line.split() for line in run(*arguments).stdout.splitlines()]
    assert ["Accuracy", *(f"{model['accuracy']:.2%}" for model in result["models"])] in rows
    assert any(f"{result['p_value']:.4f}" in row for row in rows)
    assert_error(run(*arguments, "--tagset", "fine"), "cannot be compared", "--tagset")


@pytest.mark.parametrize(("options", "key"), [([], "accuracy"), (["--raw"], "tag_f1")])
def test_predictions_are_scored_alone_or_beside_a_model(options, key, run):
    arguments = "evaluate", SAMPLE, "--predictions", SAMPLE.with_suffix(".tsv"), *options
    assert json.loads(run(*arguments, "--json").stdout)[key] == 1
    result = json.loads(run(*arguments, "-m", "en-hmm", "--json").stdout)
    assert [model["model"] for model in result["models"]] == ["en-hmm", "harbour.tsv"]
    assert "100.00%" in run(*arguments, "-m", "en-hmm").stdout


def test_predictions_have_their_own_column_list(run, tmp_path):
    (tmp_path / "gold.slash").write_text("a/D cats/N\n")
    (tmp_path / "system.tsv").write_text("a\ta\tD\ncats\tcat\tD\n")
    result = run(
        *("evaluate", tmp_path / "gold.slash", "--predictions", tmp_path / "system.tsv"),
        *("--predictions-columns", "form,lemma,universal", "--json"),
    )
    assert json.loads(result.stdout)["accuracy"] == 0.5


def test_cross_validation_lists_ranked_errors_with_locations(run):
    arguments = "evaluate", SAMPLE, "--cross-validate", 3, "--by-sentence", "--order", 1, "--errors"
    result = json.loads(run(*arguments, "--json").stdout)
    assert (result["model"], len(result["folds"])) == ("HMM of order 1", 3)
    assert len(result["errors"]) == round(result["tokens"] * (1 - result["accuracy"]))
    scores = [error["annotation_error_score"] for error in result["errors"]]
    assert scores == sorted(scores, reverse=True)
    first = result["errors"][0]
    assert f"Context\n{SAMPLE}:{first['line']} {first['sent_id']} " in run(*arguments).stdout


def test_learning_curve_as_table_json_and_figure(run, tmp_path):
    pytest.importorskip("matplotlib")
    arguments = "evaluate", SAMPLE, "--learning-curve", "--by-sentence"
    points = json.loads(run(*arguments, "--json").stdout)["learning_curve"]
    sizes = [str(point["training_tokens"]) for point in points]
    lines = run(*arguments, "--plot", tmp_path / "curve.svg").stdout.splitlines()
    assert [line.split()[0] for line in lines[-len(sizes) :]] == sizes
    assert {"Training tokens", *sizes} <= read_svg_texts(tmp_path / "curve.svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cross-validate 99", "too few for 99 folds"),
        ("--cross-validate 0", "--cross-validate must be an integer of at least 2"),
        ("--cross-validate 2 -m en", "--model does not apply to --cross-validate"),
        ("--learning-curve --errors", "--errors does not apply"),
        ("--seed 0", "--seed needs --cross-validate"),
        ("--pseudo-count 0", "--pseudo-count needs --cross-validate"),
        ("--raw --errors", "omit --raw"),
        ("--tokenizer ud", "with --raw"),
        ("-m en -m brown --plot matrix.png", "one tagger"),
        ("--predictions missing.tsv", "missing.tsv"),
    ],
)
def test_invalid_options_give_one_error_line(options, message, run):
    assert_error(run("evaluate", SAMPLE, *options.split()), message)


def test_user_text_is_printed_literally(run, tmp_path):
    corpus = tmp_path / "[bold]corpus.tsv"
    corpus.write_text("[red]x[/red]\tPRON\n\x1b[2J\tPRON\n:smile:\tPRON\n")
    output = run("evaluate", corpus, "--errors").stdout
    assert all(text in output for text in ("[bold]corpus", "[[red]x[/red]]", "\\x1b[2J", ":smile:"))
    assert "\x1b" not in output


def test_tags_are_drawn_literally(run, tmp_path):
    pytest.importorskip("matplotlib")
    corpus, image = tmp_path / "corpus.tsv", tmp_path / "matrix.svg"
    corpus.write_text("a\t$x$\nb\t<b>\n")
    run("evaluate", corpus, "--predictions", corpus, "--plot", image)
    assert {"$x$", "<b>"} <= read_svg_texts(image)
