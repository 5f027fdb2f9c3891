"""Pairs of a misspelling and the intended word."""

import re
from collections.abc import Iterator
from pathlib import Path

from postagger.spelling.letters import is_encodable


def read_codespell(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the entries of codespell's dictionary.txt that have one correction, of one word."""
    for line in path.read_text("utf-8").lower().splitlines():
        typed, intended = line.split("->")
        if is_encodable(typed) and is_encodable(intended):
            yield typed, intended


def read_evaluation_words(data: Path) -> set[str]:
    """Return every word of the evaluation sets and of EWT's dev and test typos."""
    lines = [path.read_text("utf-8") for path in sorted((data / "spelling").glob("*.tsv"))]
    for split in ("dev", "test"):
        treebank = (data / "ud" / f"en_ewt-ud-{split}.conllu").read_text("utf-8")
        for pair in re.findall(r"^\d+\t([^\t]+)\t.*CorrectForm=([^|\n]+)", treebank, re.MULTILINE):
            lines += pair
    return set(re.findall(r"[a-z']+", "\n".join(lines).lower()))
