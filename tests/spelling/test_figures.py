"""The shipped data's accuracy, and the script that builds it."""

import numpy as np
import pytest

from postagger.spelling.letters import ALPHABET


@pytest.fixture
def benchmark(data, scripts):
    pytest.importorskip("symspellpy")
    return pytest.importorskip("benchmarks.spelling")


def test_suggestions(benchmark, corrector):
    scores = benchmark.score_suggestions({"": lambda words: list(map(corrector.suggest, words))})
    for score, minimum in zip(scores, (89, 97, 68, 86), strict=True):
        assert score.value >= minimum, score


def test_running_text(benchmark, corrector):
    scores = {score.measure: score.value for score in benchmark.score_running_text(corrector, {})}
    assert scores["words fixed"] >= 85
    assert scores["words broken"] <= 30


def test_brown_is_almost_unchanged(benchmark, corrector):
    text = "\n".join(benchmark.read_brown_sentences())
    assert len(benchmark.list_corrections(corrector, text)) <= 0.0003 * len(text.split())


def test_the_error_model_learns_the_observed_edits(scripts):
    from build_spelling.error_model import estimate_edit_costs

    pairs = [
        ("foto", "photo"),
        ("graf", "graph"),
        ("teh", "the"),
        ("hapy", "happy"),
        ("cart", "cat"),
    ]
    pairs = [*pairs, ("dag", "dog")] * 5
    substitution, insertion, digraph = estimate_edit_costs(pairs, np.ones(len(pairs)))

    def cost(table, cell):
        return table[tuple(map(ALPHABET.index, cell))]

    assert cost(digraph, "ph f") < cost(digraph, "ph g")
    assert cost(digraph, "heeh") < cost(digraph, "otto")
    assert cost(substitution, "doga") < cost(substitution, "dogu")
    assert cost(insertion, "atr") < cost(insertion, "atx")
    assert cost(substitution, "dogo") == 0


def test_the_words_of_every_evaluation_set_are_held_out(scripts, tmp_path):
    from build_spelling.misspellings import read_evaluation_words

    for name, text in {
        "spelling/common.tsv": "Teh\tThe\nalot\ta lot\n",
        "ud/en_ewt-ud-dev.conllu": "1\twierd\t_\tCorrectForm=weird|SpaceAfter=No\n2\tcat\t_\t_\n",
        "ud/en_ewt-ud-test.conllu": "1\tthen\t_\tCorrectForm=than\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_evaluation_words(tmp_path) == {
        "teh",
        "the",
        "alot",
        "a",
        "lot",
        "wierd",
        "weird",
        "then",
        "than",
    }
