"""Tagging a column of short reviews, from Python and from the shell."""

import csv
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import spacy
from benchmarks import peers
from benchmarks.measure import (
    POSTAGGER,
    Score,
    Timing,
    measure_interleaved,
    time_call,
    time_command,
    time_new_input,
)
from pyarrow import parquet

import postagger

TITLE = "Tables"
HEADLINES = ["tag_texts*", "tag --from csv*"]

REVIEW_COUNT = 50_000
PEER_REVIEW_COUNT = 1000


def run() -> Iterator[Timing | Score]:
    reviews = read_reviews()
    yield from time_tag_texts(reviews)
    with tempfile.TemporaryDirectory() as name:
        yield from time_files(reviews, Path(name))


def read_reviews() -> list[str]:
    """Return lines of about 23 words from NLTK's film reviews."""
    corpora = Path(os.environ["POSTAGGER_BENCHMARK_TEXT"])
    paths = sorted(corpora.glob("movie_reviews/*/*.txt"))
    lines = [line for path in paths for line in path.read_text("latin-1").splitlines()]
    return list(islice(filter(None, map(str.strip, lines)), REVIEW_COUNT))


def copy_tag_texts(tagger: postagger.Tagger, lemmas: bool) -> Callable[[list[str]], object]:
    return partial(tagger.with_tagset(tagger.tagset).tag_texts, lemmas=lemmas)


def time_tag_texts(reviews: list[str]) -> Iterator[Timing]:
    def tag_with_nltk(texts: list[str]) -> object:
        return peers.nltk_tag_text("\n\n".join(texts))

    tagger, sample = postagger.load(), reviews[:: len(reviews) // PEER_REVIEW_COUNT]
    nlp = spacy.load("en_core_web_sm", exclude=["parser", "ner"])
    cases: list[tuple[str, bool, str, Callable[[list[str]], object]]] = [
        ("tag_texts", False, "NLTK", tag_with_nltk),
        ("tag_texts with lemmas", True, "spaCy nlp.pipe", lambda texts: list(nlp.pipe(texts))),
    ]
    for feature, lemmas, peer, tag_with_peer in cases:
        tag_with_peer(sample[:10])
        word_count = len(tagger.tag_texts(reviews, lemmas=lemmas))
        create_call = partial(copy_tag_texts, tagger, lemmas)
        cost, peer_cost = measure_interleaved(
            partial(time_new_input, create_call, sample[:1], reviews),
            partial(time_call, partial(tag_with_peer, sample), 0.1),
        )
        peer_size = len(tagger.tag_texts(sample))
        yield Timing(feature, "Python", word_count, "tokens", cost, peer, peer_cost, peer_size)


def write_reviews(path: Path, reviews: list[str]) -> None:
    if path.suffix == ".parquet":
        parquet.write_table(pa.table({"body": reviews}), path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([("id", "body"), *enumerate(reviews)])
        else:
            file.writelines(json.dumps({"body": review}) + "\n" for review in reviews)


def time_files(reviews: list[str], directory: Path) -> Iterator[Timing | Score]:
    """Each reader beside the TSV reader on the same words, and memory at ten times the input."""
    tagger, words = postagger.load(), directory / "words.tsv"
    postagger.tag_files(tagger, output=words, text="\n\n".join(reviews))
    word_count = len(tagger.tag_texts(reviews))
    command = [POSTAGGER, "tag", "--to", "parquet"]
    tsv_cost = time_command([*command, words])
    for name in ("csv", "parquet", "jsonl"):
        write_reviews(path := directory / f"reviews.{name}", reviews)
        cost = time_command([*command, path, "--field", "body"])
        feature = f"tag --from {name} --field body --to parquet"
        yield Timing(feature, "shell", word_count, "tokens", cost, "--from tsv", tsv_cost)
        write_reviews(path, reviews * 10)
        peak = time_command([*command, path, "--field", "body"], budget=1e-9).megabytes
        yield Score(feature, "peak memory at 10x the input, %", "en", 100 * peak / cost.megabytes)
