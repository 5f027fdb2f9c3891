"""Text that no model here was trained or tuned on: news, science, forums, debates and novels."""

import os
import random
from functools import cache
from pathlib import Path

from postagger.text import encode, tokenize

SENTENCE = "The quick brown fox didn't jump over the lazy dog, but it tried twice on Monday."
_FILES = [
    "abc/*.txt",
    "europarl_raw/english/*",
    "gutenberg/austen-emma.txt",
    "gutenberg/austen-sense.txt",
    "gutenberg/chesterton-ball.txt",
    "gutenberg/edgeworth-parents.txt",
    "gutenberg/melville-moby_dick.txt",
    "reuters/*/*",
    "webtext/*.txt",
]
_LINES_PER_PARAGRAPH = 12


@cache
def paragraphs() -> list[str]:
    """Return about 22 MB, shuffled, from the corpora directory of conda-forge's nltk_data."""
    corpora = Path(os.environ["POSTAGGER_BENCHMARK_TEXT"])
    result = []
    for path in (path for pattern in _FILES for path in sorted(corpora.glob(pattern))):
        lines = path.read_text("utf-8", errors="ignore").splitlines()
        starts = range(0, len(lines), _LINES_PER_PARAGRAPH)
        result += [
            "\n".join(lines[start : start + _LINES_PER_PARAGRAPH]) + "\n\n" for start in starts
        ]
    random.Random(0).shuffle(result)
    return result


def text(megabytes: float, seed: int = 0) -> str:
    """Return this much text. Paragraphs repeat, in a new order, only after all have been used."""
    rng, parts, size = random.Random(seed), [], 0
    while True:
        for paragraph in rng.sample(paragraphs(), len(paragraphs())):
            if size >= megabytes * 1e6:
                return "".join(parts)
            parts.append(paragraph)
            size += len(paragraph)


def earlier_text(megabytes: float) -> str:
    """Return this much text that shares no paragraph with `text` of up to half the collection."""
    parts = random.Random(0).sample(paragraphs(), len(paragraphs()))
    return "".join(parts)[-int(megabytes * 1e6) :]


def sentences(running_text: str) -> list[list[str]]:
    return tokenize(encode(running_text)).sentences()


def count_tokens(running_text: str) -> int:
    return len(tokenize(encode(running_text)).starts)
