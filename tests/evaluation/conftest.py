import io
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import postagger
from postagger.corpus.corpus import Corpus

SAMPLE = Path(__file__).parents[2] / "corpora" / "samples" / "harbour.conllu"


def parse_corpus(*lines):
    """Return the corpus of sentences written as word/tag."""
    return Corpus.from_sentences(
        [tuple(item.split("/")) for item in line.split()] for line in lines
    )


def assert_error(result, *fragments):
    """Assert that a command failed with one line that contains all `fragments`."""
    [line] = result.stderr.splitlines()
    assert result.exit_code != 0
    assert [fragment for fragment in fragments if fragment not in line] == [], line


def read_svg_texts(path):
    return {node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


def compute_official_scores(gold_path, system_path):
    """Return F1 by metric name. The scorer requires trees, so every head is set to word 1."""
    udeval = pytest.importorskip("udtools.udeval")

    def load(path):
        rows = [line.split("\t") for line in path.read_text("utf-8").split("\n")]
        for row in rows:
            if row[0].isdigit():
                row[6:9] = ["0", "root", "_"] if row[0] == "1" else ["1", "dep", "_"]
        text = "\n".join("\t".join(row) for row in rows if not re.fullmatch(r"\d+\.\d+", row[0]))
        return udeval.load_conllu(io.StringIO(text.rstrip("\n") + "\n\n"), str(path), {})

    scores = udeval.evaluate(load(gold_path), load(system_path))
    return {name: score.f1 for name, score in scores.items()}


@pytest.fixture(scope="session")
def sample_corpus():
    return postagger.read_corpus(SAMPLE)


@pytest.fixture(scope="session")
def en():
    return postagger.load("en")
