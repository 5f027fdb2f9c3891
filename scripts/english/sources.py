"""Text for the tagger alone: manuals, dialogue, science, verse and older English."""

import re
from collections.abc import Iterator
from pathlib import Path

from open_text import BOOKS, Reader, read_books, read_files

# The other novels in nltk_data are the benchmarks' text, so no model may be trained on them.
NOVELS = f"{BOOKS} burgess-busterbrown"
# Within the unpacked Debian packages' usr/share/doc: a glob, and the maximum token count.
MANUALS = {
    "python": ("python3.*/html/[fhltur]*/*.html", 350_000),
    "django": ("python-django-doc/html/[fhit]*/**/*.html", 200_000),
    "rust": ("rust-doc/html/book/ch*.html", 150_000),
    "postgresql": ("postgresql-doc-*/html/*.html", 150_000),
    "sqlite": ("sqlite3/*.html", 100_000),
}


def read_manual(documentation: Path, pattern: str) -> Iterator[str]:
    """Yield the paragraphs and headings of the HTML files that match `pattern`."""
    for page in read_files(documentation, pattern, "utf-8"):
        for _, markup in re.findall(r"<(p|h\d)\b[^>]*>(.{1,3000}?)</\1>", page, re.DOTALL):
            if "<pre" not in markup:
                yield " ".join(re.sub(r"<[^>]*>|¶", "", markup).split())


def read_dialogue(corpora: Path) -> Iterator[str]:
    for text in read_books(corpora, NOVELS):
        yield from re.findall(r'(?<!\S)"(\w[^"]{1,600})"', text.replace("_", ""))


def read_plays(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "shakespeare", "*.xml"):
        for speech in re.findall(r"<SPEECH>.*?</SPEECH>", text, re.DOTALL):
            yield " ".join(re.findall(r"<LINE>([^<]*)</LINE>", speech))


def read_verse(corpora: Path) -> Iterator[str]:
    return read_books(corpora, "blake-poems milton-paradise whitman-leaves")


def read_bible(corpora: Path) -> Iterator[str]:
    for text in read_books(corpora, "bible-kjv"):
        yield from re.split(r"\d+:\d+", text)


def read_inaugural_addresses(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "inaugural", "*.txt", "utf-8"):
        yield from text.splitlines()


def read_abstracts(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "biocreative_ppi", "bc_sentences.xml"):
        yield from re.sub(r"<[^>]*>", "", text).splitlines()


def read_review_snippets(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "sentence_polarity", "rt-polarity.*"):
        yield from text.splitlines()


MAX_TOKEN_COUNTS: dict[Reader, int] = {
    read_dialogue: 300_000,
    read_plays: 80_000,
    read_verse: 100_000,
    read_bible: 40_000,
    read_inaugural_addresses: 80_000,
    read_abstracts: 100_000,
    read_review_snippets: 100_000,
}
