"""The running text from which unigrams and bigrams are counted."""

import re
from collections import Counter
from pathlib import Path

from open_text import open_sentences

# A space that the tokenizer inserted within what the corrector treats as one word.
CLITIC_BOUNDARY = re.compile(
    r"(?<=\w) (?=n'?t\b|'(?:s|m|d|re|ve|ll)\b)|(?<=\bgon) (?=na\b)|(?<=\bwan) (?=na\b)"
    r"|(?<=\bgot) (?=ta\b)|(?<=\bout) (?=ta\b)",
    re.IGNORECASE,
)


def read_open_text(corpora: Path, treebanks: Path) -> list[str]:
    """Return each source's sentences, one per line, each after a period as its left context."""
    return [
        join_sentences(list(map(" ".join, sentences)))
        for _, sentences in open_sentences(corpora, treebanks)
    ]


def join_sentences(sentences: list[str]) -> str:
    text = "\n".join(f". {sentence}" for sentence in sentences).replace("’", "'")
    return CLITIC_BOUNDARY.sub("", re.sub(r" ' (?=(?:t|s|m|d|re|ve|ll) )", "'", text))


def find_frequent_possessives(texts: list[str], min_count: int = 5) -> list[str]:
    counts = Counter(word for text in texts for word in re.findall(r"\b[a-z]{3,20}'s\b", text))
    return sorted(word for word, count in counts.items() if count >= min_count)


def read_treebank(path: Path) -> str:
    """Return a treebank's sentences, with its annotated typos corrected."""
    sentences = [
        " ".join(
            "".join(re.findall(r"CorrectForm=([^|]+)", rest)) or form
            for form, rest in re.findall(r"^\d+\t([^\t]+)\t(.*)", block, re.MULTILINE)
        )
        for block in path.read_text("utf-8").split("\n\n")
    ]
    return join_sentences(list(dict.fromkeys(sentences)))


def find_usual_names(texts: list[str]) -> list[str]:
    """Return the words that are usually capitalized in mid-sentence, in cased text."""
    cased = "\n".join(line for text in texts for line in text.splitlines() if not line.islower())
    counts = Counter(re.findall(r"(?<=[a-z,] )[A-Za-z][a-z]+\b", cased))
    return [word for word, count in counts.items() if count > 2 + 4 * counts[word.lower()]]
