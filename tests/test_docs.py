"""The examples in the README and docs/ print what they show, and their links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "corpora" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULE_PATTERNS = {
    "matplotlib": r"\.(png|svg)\b",
    "spacy": r"import spacy",
    "statsmodels": r"from statsmodels",
    "pyarrow": r"tag_texts|\.parquet|--field",
    "pandas": r"pandas",
    "polars": r"polars",
}


def find_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def parametrize_pages(language):
    pages = [page for page in PAGES if find_code_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def prepare_directory(examples, request, directory):
    for module, pattern in MODULE_PATTERNS.items():
        if re.search(pattern, examples):
            pytest.importorskip(module)
    if re.search(r"brown:|nltk\.corpus|word_tokenize|postagger evaluate$", examples, re.MULTILINE):
        request.getfixturevalue("data")
    shutil.copytree(ROOT / "corpora", directory / "corpora")


@parametrize_pages("console")
def test_shell_examples(page, request, tmp_path):
    examples = "".join(find_code_blocks(page, "console"))
    prepare_directory(examples, request, tmp_path)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    for example in re.split(r"^\$ ", examples, flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        process = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
        )  # fmt: skip
        output = re.sub(r"^Compiling for this machine.*\n", "", process.stdout, flags=re.MULTILINE)
        assert doctest.OutputChecker().check_output(expected, output, DOCTEST_FLAGS), (
            f"$ {command}\n{output}"
        )
        assert (process.returncode != 0) == ("Error" in expected), command


@parametrize_pages("pycon")
def test_python_examples(page, request, tmp_path, monkeypatch):
    examples = "\n".join(find_code_blocks(page, "pycon"))
    prepare_directory(examples, request, tmp_path)
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)
    results = doctest.DocTestRunner(verbose=False, optionflags=DOCTEST_FLAGS).run(test)
    assert (results.failed, results.attempted > 0) == (0, True)


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("postagger/models/*.md"))], ids=lambda page: page.name
)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
            ]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


def test_each_command_has_an_example_in_its_help(run):
    from postagger.cli import COMMANDS

    assert [
        name for name in COMMANDS if f"  postagger {name} " not in run(name, "--help").stdout
    ] == []
