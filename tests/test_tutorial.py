"""The tutorial's pictures. Run this file as a script to redraw them."""

import doctest
import os
import re
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).resolve().parent.parent / "docs"


def run_examples(page):
    """Check a page's interactive examples, and return the names that they define."""
    examples = doctest.DocTestParser().get_doctest(read_page(page), {}, page, page, 0)
    results = doctest.DocTestRunner(verbose=False).run(examples, clear_globs=False)
    assert results.attempted
    assert not results.failed
    return examples.globs


def draw_pictures():
    namespace = run_examples("tutorial.md")
    for code in re.findall(r"```python\n(.*?)```", read_page("tutorial.md"), re.DOTALL):
        exec(code, namespace)


def read_page(page):
    return (DOCS_DIRECTORY / page).read_text(encoding="utf-8")


def test_the_tutorial_draws_the_pictures_that_it_shows(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    pytest.importorskip("statsmodels")
    monkeypatch.chdir(tmp_path)
    draw_pictures()
    linked_names = set(re.findall(r"\(images/(.*?)\)", read_page("tutorial.md")))
    assert {path.name for path in tmp_path.iterdir()} == linked_names
    assert all((DOCS_DIRECTORY / "images" / name).is_file() for name in linked_names)


if __name__ == "__main__":
    os.chdir(DOCS_DIRECTORY / "images")
    draw_pictures()
