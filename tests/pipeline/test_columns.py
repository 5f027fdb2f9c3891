"""Which of lemmas and features `tag` writes, and `--columns`."""

from pathlib import Path

import pytest

import postagger

pytestmark = pytest.mark.usefixtures("working_directory")

GOLD = "1\tDogs\thound\tX\tX\tCase=Nom\t0\troot\t_\t_\n\n"


@pytest.fixture
def tag(run):
    postagger.train([[("Dogs", "NOUN", "NNS", "dog", "Number=Plur")]] * 5).save("model.npz")

    def run_tag(options, stdin="Dogs"):
        result = run("tag", "-m", "model.npz", *options.split(), stdin=stdin)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return run_tag


@pytest.mark.parametrize(
    ("options", "stdin", "expected"),
    [
        ("", "Dogs", "dog\tNOUN\tNNS\tNumber=Plur"),
        ("--no-features", "Dogs", "dog\tNOUN\tNNS\t_"),
        ("-m brown", "Dogs bark", "_\tNOUN"),
        ("--from conllu", GOLD, "hound\tNOUN\tNNS\tCase=Nom"),
        ("--from conllu --lemmas", GOLD, "dog\tNOUN\tNNS\tCase=Nom"),
        ("--from conllu --features", GOLD, "hound\tNOUN\tNNS\tNumber=Plur"),
    ],
)
def test_conllu(tag, options, stdin, expected):
    assert f"1\tDogs\t{expected}\t" in tag(f"--to conllu {options}", stdin)


@pytest.mark.parametrize("target_format", ["slash", "tsv", "jsonl"])
@pytest.mark.parametrize("options", ["", "--lemmas", "--features", "--lemmas --features"])
def test_other_formats_have_only_what_is_requested(tag, target_format, options):
    output = tag(f"--to {target_format} {options}")
    assert ("dog" in output, "Number=Plur" in output) == (
        "lemmas" in options,
        "features" in options,
    )


def test_a_missing_column_is_one_error_for_many_files(run):
    Path("a").write_text("Dogs")
    Path("b").write_text("Dogs")
    result = run("tag", "a", "b", "-o", "out/", "-m", "brown", "--lemmas")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert not Path("out").exists()


def test_columns_name_the_form(tag):
    assert tag("--from tsv --columns _,_,form", "a\tb\tDogs\n") == "Dogs/NOUN\n"
