"""Openly licensed English from conda-forge's nltk_data, split into UD tokens.

The shipped English and spelling models are trained on this text. MASC and EWT share some e-mail,
so a sentence is excluded if it is in a held-out text or shares a word n-gram with one.
"""

import html
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from postagger.text import encode, tokenize

type Reader = Callable[[Path], Iterator[str]]  # yields the paragraphs of one source

SHARED_NGRAM_LENGTH = 8
MAX_SENTENCE_LENGTH = 80
BOOKS = "austen-persuasion bryant-stories carroll-alice chesterton-brown chesterton-thursday"
PENN_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "``": '"', "''": '"'}


def read_files(directory: Path, pattern: str, encoding: str = "cp1252") -> Iterator[str]:
    for path in sorted(directory.glob(pattern)):
        yield path.read_text(encoding, errors="ignore")


def read_masc(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "masc_tagged", "*/*.txt", "utf-8"):
        yield from re.sub(r"_[^_\s]*(?=\s)", "", text).splitlines()


def read_wordnet_examples(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "wordnet", "data.*"):
        yield from re.findall(r'(?<=[;|] )"([^"\n]+)"', text)


def read_wordnet_glosses(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "wordnet", "data.*"):
        yield from re.findall(r'\| ([^;"\n]+)', text)


def read_framenet(corpora: Path) -> Iterator[str]:
    """Yield the lexicographic examples, which have a source position, without the full texts."""
    for text in read_files(corpora / "framenet_v17", "lu/*.xml", "utf-8"):
        yield from re.findall(r'<sentence sentNo="\d+" aPos="[1-9][^>]*>\s*<text>([^<]*)', text)


def read_speeches(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "state_union", "*.txt"):
        yield from text.splitlines()


def read_books(corpora: Path, names: str = BOOKS) -> Iterator[str]:
    for name in names.split():
        yield from read_files(corpora / "gutenberg", f"{name}.txt")


def read_product_reviews(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora, "product_reviews_?/*.txt"):
        yield from re.findall(r"(?:##|^\[t\])(.+)", text, re.MULTILINE)
    for text in read_files(corpora / "comparative_sentences", "labeledSentences.txt"):
        yield from re.findall(r"^(?![<*]|\d_|\(\w+\)$).+", text, re.MULTILINE)


def read_pros_and_cons(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "pros_cons", "Integrated*.txt"):
        yield from re.findall(r"<(?:Pros|Cons)>(.+)</", text)


def read_movie_reviews(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "movie_reviews", "*/*.txt"):
        yield from text.splitlines()


def read_plots(corpora: Path) -> Iterator[str]:
    for text in read_files(corpora / "subjectivity", "plot.*"):
        yield from text.splitlines()


MAX_TOKEN_COUNTS: dict[Reader, int] = {
    read_masc: 700_000,
    read_product_reviews: 400_000,
    read_pros_and_cons: 200_000,
    read_wordnet_examples: 400_000,
    read_wordnet_glosses: 300_000,
    read_framenet: 3_000_000,
    read_speeches: 300_000,
    read_books: 300_000,
    read_movie_reviews: 1_200_000,
    read_plots: 150_000,
}


def compute_checksum(sentence: list[str]) -> int:
    return zlib.crc32(" ".join(sentence).encode())


def extract_ngrams(text: str) -> set[tuple[str, ...]]:
    """Return the word n-grams of `text`, and all its letters as a key that ignores tokenization."""
    words = re.findall(r"\w+", text.lower().replace(" n't", "n't"))
    ngrams = zip(*(words[offset:] for offset in range(SHARED_NGRAM_LENGTH)), strict=False)
    return {("".join(words),), *ngrams}


def read_held_out_texts(treebanks: Path) -> Iterator[str]:
    """Yield the sentences of en_ewt-ud-dev.conllu and en_ewt-ud-test.conllu in `treebanks`."""
    for split in ("dev", "test"):
        treebank = (treebanks / f"en_ewt-ud-{split}.conllu").read_text("utf-8")
        yield from re.findall(r"^# text = (.*)", treebank, re.MULTILINE)


class SentenceSampler:
    """Draws sentences that are distinct across sources and share nothing with `held_out_texts`."""

    def __init__(self, held_out_texts: Iterable[str]) -> None:
        self._held_out_ngrams = {*extract_ngrams(text) for text in held_out_texts}
        self._checksums: set[int] = set()

    def sample_sentences(self, paragraphs: Iterable[str], max_token_count: int) -> list[list[str]]:
        """Return sentences in checksum order, so that a tokenizer change alters few of them."""
        text = html.unescape("\n\n".join(paragraphs))
        text = re.sub("|".join(PENN_ESCAPES), lambda match: PENN_ESCAPES[match[0]], text)
        sample, token_count = [], 0
        for sentence in sorted(tokenize(encode(text)).sentences(), key=compute_checksum):
            if token_count >= max_token_count:
                break
            line, checksum = " ".join(sentence), compute_checksum(sentence)
            if (
                len(sentence) <= MAX_SENTENCE_LENGTH
                and line.isprintable()
                and checksum not in self._checksums
                and self._held_out_ngrams.isdisjoint(extract_ngrams(line))
            ):
                self._checksums.add(checksum)
                sample.append(sentence)
                token_count += len(sentence)
        return sample


def open_sentences(corpora: Path, treebanks: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield each source's name and sentences. `corpora` is nltk_data/corpora."""
    sampler = SentenceSampler(read_held_out_texts(treebanks))
    for reader, max_token_count in MAX_TOKEN_COUNTS.items():
        name = reader.__name__.removeprefix("read_")
        yield name, sampler.sample_sentences(reader(corpora), max_token_count)
