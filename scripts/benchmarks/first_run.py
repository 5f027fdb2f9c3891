"""A fresh install with an empty cache: the time to build it, and its first novel beside NLTK."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks import peers, texts
from benchmarks.measure import Score, Timing, time_commands, use_all_cores

TITLE = "The first run"
HEADLINES = ["*"]

_TAG_FROM_PYTHON = "import postagger, sys; postagger.load().tag_text(open(sys.argv[1]).read())"


def time_installation(target: Path, *variables: str) -> float:
    """Return the seconds that pip takes to build and install postagger without its dependencies."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target]
    command = ["env", "--unset=NUMBA_CACHE_DIR", *variables, *pip, Path(__file__).parents[2]]
    start_time = time.perf_counter()
    with use_all_cores():
        subprocess.run(command, check=True)
    return time.perf_counter() - start_time


def run() -> Iterator[Score | Timing]:
    novel = Path(os.environ["POSTAGGER_BENCHMARK_TEXT"], "gutenberg/austen-emma.txt").resolve()
    token_count = texts.count_tokens(novel.read_text("utf-8"))
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        package, cache = Path(directory, "package"), Path(directory, "cache")
        for system, seconds in {
            "without compiling": time_installation(Path("unused"), "HATCH_BUILD_NO_HOOKS=true"),
            "by default": time_installation(package),
        }.items():
            yield Score("pip install, all cores", "seconds", system, seconds)

        python = ["env", f"PYTHONPATH={package}", f"NUMBA_CACHE_DIR={cache}", sys.executable]
        commands = {
            (f"first novel, tag --to {name}", "shell"): ["-m", "postagger", "tag", "--to", name]
            for name in ("slash", "conllu", "jsonl")
        } | {("first novel, tag_text", "Python"): ["-c", _TAG_FROM_PYTHON]}
        peer_cost, *costs = time_commands(
            [sys.executable, peers.__file__, "text", novel],
            *([*python, *arguments, novel] for arguments in commands.values()),
            rounds=2,
        )
        assert not cache.exists(), "a run compiled something, so the next was not a first run"
    for (feature, interface), cost in zip(commands, costs, strict=True):
        yield Timing(feature, interface, token_count, "tokens", cost, "NLTK", peer_cost)
