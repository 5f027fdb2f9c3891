"""`postagger tag` as a whole process, including start-up and file handling, beside NLTK."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks import peers, texts
from benchmarks.measure import POSTAGGER, Cost, Timing, time_call, time_command, time_commands

TITLE = "Tagging from the shell"
HEADLINES = ["tag*"]

# Input sizes in megabytes.
NOVEL, USUAL, LARGE = 1, 20, 200
NLTK_SAMPLE = 0.3

SMALL_FILE_COUNT, SMALL_FILE_CHARACTERS = 10_000, 1000
SINGLE_RUN = 1e-9  # a time budget that allows one run


def run() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as name:
        for measure in (time_one_sentence, time_large_files, time_small_files):
            yield from measure(Path(name))


@cache
def write_text_file(directory: Path, megabytes: float) -> tuple[Path, int]:
    """Return the path and token count of a new file of running text."""
    text, path = texts.text(megabytes), directory / f"{megabytes}.txt"
    path.write_text(text, "utf-8")
    pieces = (text[start : start + 10**7] for start in range(0, len(text), 10**7))
    return path, sum(map(texts.count_tokens, pieces))


@cache
def time_nltk() -> tuple[str, Cost, int]:
    """Return the peer fields of a row. NLTK's start-up is excluded, which favours it."""
    peers.nltk_tag_text(texts.SENTENCE)
    sample = texts.text(NLTK_SAMPLE)
    return "NLTK", time_call(partial(peers.nltk_tag_text, sample), 5), texts.count_tokens(sample)


def time_one_sentence(directory: Path) -> Iterator[Timing]:
    (path := directory / "sentence.txt").write_text(texts.SENTENCE)
    *costs, peer_cost = time_commands(
        [POSTAGGER, "tag", path],
        [POSTAGGER, "tag", path, "--to", "conllu"],
        [sys.executable, peers.__file__, "tokens", path],
    )
    token_count = texts.count_tokens(texts.SENTENCE)
    for feature, cost in zip(["tag", "tag --to conllu"], costs, strict=True):
        yield Timing(feature, "shell", token_count, "tokens", cost, "NLTK", peer_cost)


def time_large_files(directory: Path) -> Iterator[Timing]:
    for options, megabytes in [
        ("", NOVEL),
        ("", LARGE),
        ("-m en-hmm", USUAL),
        ("--to conllu", USUAL),
        ("--to jsonl", USUAL),
        ("--probabilities", USUAL),
    ]:
        command = [POSTAGGER, "tag", *options.split()]
        warm_up = [*command, write_text_file(directory, NOVEL)[0]]
        subprocess.run(warm_up, stdout=subprocess.DEVNULL, check=True)
        path, token_count = write_text_file(directory, megabytes)
        cost = time_command([*command, path])
        yield Timing(f"tag {options}".strip(), "shell", token_count, "tokens", cost, *time_nltk())


def time_small_files(directory: Path) -> Iterator[Timing]:
    source, target, size = directory / "small", directory / "tagged", SMALL_FILE_CHARACTERS
    source.mkdir()
    text = texts.text(SMALL_FILE_COUNT * size / 1e6)
    for index in range(SMALL_FILE_COUNT):
        (source / f"{index}.txt").write_text(text[index * size : (index + 1) * size], "utf-8")
    costs = []
    for _ in range(2):
        costs.append(time_command([POSTAGGER, "tag", source, "-o", target], budget=SINGLE_RUN))
        shutil.rmtree(target)
    feature = f"tag, {SMALL_FILE_COUNT:,} small files into a directory"
    yield Timing(feature, "shell", texts.count_tokens(text), "tokens", min(costs), *time_nltk())
