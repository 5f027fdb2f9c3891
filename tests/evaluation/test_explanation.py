"""The trellis of `explain`: its values, tables and figures."""

import math
import sys

import pytest

import postagger
from postagger import InputError
from tests.evaluation.conftest import assert_error, parse_corpus, read_svg_texts

TEXT = "Time flies like an arrow. They can fish."


@pytest.fixture(scope="module")
def toy_corpus():
    return parse_corpus("fish/N swim/V", "fish/V fish/N", "fish/N")


def test_full_trellis_has_the_textbook_viterbi_values(toy_corpus):
    tagger = postagger.train(toy_corpus, order=1, smoothing="add-k", pseudo_count=0)
    [[first, second]] = postagger.explain(tagger, "fish fish", full=True)
    # P(N | start) = 2/3, P(V | N) = 1/3, P(N | V) = 1/2, P(fish | N) = 1, P(fish | V) = 1/2
    actual = [
        (c.name, math.exp(c.path_score), c.previous) for c in first.candidates + second.candidates
    ]
    assert actual == [
        ("N", pytest.approx(2 / 3), None),
        ("V", pytest.approx(1 / 6), None),
        ("N", pytest.approx(1 / 12), 1),
        ("V", pytest.approx(1 / 9), 0),
    ]


def test_an_impossible_sentence_is_reported(toy_corpus):
    tagger = postagger.train(toy_corpus, order=1, smoothing="add-k", pseudo_count=0)
    for full in (False, True):
        with pytest.raises(InputError, match="'swim swim' is impossible"):
            postagger.explain(tagger, "fish swim\n\nswim swim", full=full)


@pytest.mark.parametrize("name", ["en", "en-hmm", "brown"])
def test_full_trellis_has_every_tag_at_every_word(name):
    tagger = postagger.load(name)
    columns = [*sentence for sentence in postagger.explain(tagger, TEXT, full=True)]
    tokens = [*sentence for sentence in tagger.tag_text(TEXT)]
    for column, token in zip(columns, tokens, strict=True):
        assert [c.name for c in column.candidates] == tagger.model.tags("universal")
        assert [c.name for c in column.candidates if c.is_chosen] == [token.tag]
        assert sum(c.probability for c in column.candidates) == pytest.approx(1)


@pytest.mark.parametrize("options", [[], ["--full"]])
def test_the_table_marks_the_viterbi_path(options, run):
    lines = run("explain", "Dogs bark.", *options).stdout.splitlines()[:-1]
    words = {word for line in lines if "* " in line for word in line.split()}
    assert words & set(postagger.load("en").model.tags("universal")) >= {"NOUN", "VERB", "PUNCT"}
    assert sum(line.count("* ") for line in lines) == 3
    assert run("explain", "", *options).stdout == ""
    assert "\x1b" not in run("explain", "a \x1b[2J b", *options).stdout


def test_limits_of_the_full_trellis(run):
    assert_error(run("explain", "a " * 61, "--full"), "61 tokens", "limit of 60")
    result = run("explain", "a", "-m", "brown", "--full", "--tagset", "fine")
    assert_error(result, "at most 64 tags", "--tagset universal")


@pytest.mark.parametrize("options", [[], ["--full"]])
def test_words_and_tags_are_drawn_literally(options, run, tmp_path):
    pytest.importorskip("matplotlib")
    model, image = tmp_path / "model", tmp_path / "trellis.svg"
    postagger.train([[("a", "$x$"), ("b", "<b>")]]).save(model)
    run("explain", "a http://b.c/$x$ \x01 犬", "-m", model, "-o", image, *options)
    assert {"http://b.c/$x$", "\\x01", "犬", "$x$"} <= read_svg_texts(image)


def test_image_formats_and_limits(run, tmp_path):
    pytest.importorskip("matplotlib")
    run("explain", "Time flies.", "-o", tmp_path / "trellis.png")
    assert (tmp_path / "trellis.png").read_bytes().startswith(b"\x89PNG")
    assert_error(run("explain", "a", "-o", tmp_path / "trellis.gif"), ".png, .svg")
    assert_error(run("explain", "a " * 61, "-o", tmp_path / "trellis.svg"), "1 to 60 tokens")


def test_a_missing_matplotlib_names_the_extra(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert_error(run("explain", "a", "-o", tmp_path / "a.png"), "pip install", "[plot]")
