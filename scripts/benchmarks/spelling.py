"""Spelling, beside Aspell (Debian's aspell and aspell-en) and symspellpy with editdistpy."""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from itertools import islice
from pathlib import Path

import conllu
from benchmarks.measure import (
    POSTAGGER,
    Score,
    Timing,
    get_data_directory,
    measure_interleaved,
    time_call,
    time_calls,
    time_command,
    time_commands,
)
from symspellpy import SymSpell, Verbosity  # type: ignore[import-untyped]
from symspellpy.editdistance import DistanceAlgorithm, EditDistance  # type: ignore[import-untyped]

from postagger.corpus.brown import read_brown
from postagger.spelling import Change, Corrector, StubbyFingers
from postagger.spelling.keyboard_demo.keyboard import ACCURACY, NEIGHBORS

TITLE = "Spelling"
HEADLINES = ["spelling, *", "typo, *", "suggest, common.tsv", "spell", "load the corrector"]

NOVELS = ("austen-emma", "burgess-busterbrown", "melville-moby_dick")  # not trained or tuned on
ASPELL = ["aspell", "-a", "--lang=en_US", "--encoding=utf-8"]
SENTENCE = "It happend becuase the commitee did not recieve teh letter.\n"
SYMSPELL_WORDS = str(files("symspellpy") / "frequency_dictionary_en_82_765.txt")

type Suggester = Callable[[list[str]], list[list[str]]]
is_lower_case = re.compile("[a-z]+").fullmatch


def run() -> Iterator[Timing | Score]:
    corrector, symspell = Corrector.load(), load_symspell()
    peers: dict[str, Suggester] = {
        "Aspell": query_aspell,
        "symspellpy": lambda words: [
            [item.term for item in symspell.lookup(word, Verbosity.ALL, 2)] for word in words
        ],
    }
    sentences = read_brown_sentences()
    yield from score_suggestions(
        {"postagger": lambda words: list(map(corrector.suggest, words)), **peers}
    )
    yield from score_running_text(corrector, peers)
    yield from score_edited_text(corrector, sentences)
    yield from score_demo(sentences)
    yield from time_suggestions(corrector, symspell)
    yield from time_running_text(corrector, sentences)
    yield from time_loading()


def load_symspell() -> SymSpell:
    symspell = SymSpell(2, distance_comparer=EditDistance(DistanceAlgorithm.DAMERAU_OSA_FAST))
    symspell.load_dictionary(SYMSPELL_WORDS, 0, 1)
    return symspell


def query_aspell(words: list[str]) -> list[list[str]]:
    request = "".join(f"^{word}\n" for word in words)
    reply = subprocess.run(ASPELL, input=request, capture_output=True, text=True, check=True).stdout
    ranked = dict(re.findall(r"^[&#] (\S+) [\d ]+:? ?(.*)", reply, re.MULTILINE))
    return [(ranked.get(word) or word).split(", ") for word in words]


def read_misspellings(name: str) -> list[tuple[str, str]]:
    lines = (get_data_directory() / "spelling" / name).read_text("utf-8").lower().splitlines()
    rows = (line.split("\t") for line in lines)
    return [(typed, intended) for typed, intended in rows if is_lower_case(typed + intended)]


def read_brown_sentences() -> list[str]:
    """Return Brown detokenized. The corrector was neither trained nor tuned on it."""
    lines = "\n".join(map(" ".join, read_brown().sentences()))
    lines = re.sub(r" ([;?!]) \1", r" \1", lines).replace("`` ", '"').replace(" ''", '"')
    return re.sub(r" (?=[.,;:?!)])|(?<=\() ", "", lines).splitlines()


def score_suggestions(systems: dict[str, Suggester]) -> Iterator[Score]:
    for name in ("common.tsv", "hard.tsv"):
        typed, intended = zip(*read_misspellings(name), strict=True)
        for system, suggest in systems.items():
            ranked = [[text.lower() for text in texts[:5]] for texts in suggest(list(typed))]
            for measure, n in (("first suggestion right, %", 1), ("among the first five, %", 5)):
                hit_count = sum(
                    word in texts[:n] for word, texts in zip(intended, ranked, strict=True)
                )
                yield Score(f"spelling, {name}", measure, system, 100 * hit_count / len(intended))


def read_treebank_words() -> tuple[str, dict[int, tuple[str, str]]]:
    """Return the text of EWT dev and test, and by offset each lower-case word and its correction.

    A contraction is one word. A word whose error is annotated in another way is omitted.
    """
    text, words = "", {}
    for split in ("dev", "test"):
        treebank = (get_data_directory() / "ud" / f"en_ewt-ud-{split}.conllu").read_text("utf-8")
        for sentence in conllu.parse(treebank):
            offset, text = len(text), f"{text}{sentence.metadata['text']}\n"
            for typed, parts in iterate_surface_tokens(sentence):
                start = text.index(typed, offset)
                offset = start + len(typed)
                intended = "".join((p["misc"] or {}).get("CorrectForm") or p["form"] for p in parts)
                is_typo = any((part["feats"] or {}).get("Typo") for part in parts)
                is_fragment = parts[0]["deprel"] == "goeswith"
                if (
                    is_lower_case(typed)
                    and is_typo == (intended.lower() != typed)
                    and not is_fragment
                ):
                    words[start] = typed, intended.lower()
    return text, words


def iterate_surface_tokens(sentence: conllu.TokenList) -> Iterator[tuple[str, list[conllu.Token]]]:
    by_id = {token["id"]: token for token in sentence}
    last_covered_id = 0
    for number, token in by_id.items():
        first, mark, last = (number, "-", number) if isinstance(number, int) else number
        if mark == "-" and first > last_covered_id:
            last_covered_id = last
            yield token["form"], [by_id[part] for part in range(first, last + 1)]


def score_running_text(corrector: Corrector, peers: dict[str, Suggester]) -> Iterator[Score]:
    text, words = read_treebank_words()
    corrections = list_corrections(corrector, text)
    changes = {"postagger": {change.start: change.correction for change in corrections}}
    distinct = sorted({typed for typed, _ in words.values()})
    for peer, suggest in peers.items():
        best = {
            word: [*texts, word][0] for word, texts in zip(distinct, suggest(distinct), strict=True)
        }
        changes[peer] = {start: best[typed] for start, (typed, _) in words.items()}
    for system, changed in changes.items():
        outcomes = Counter(
            (typed != intended, changed.get(start, typed).lower() == intended)
            for start, (typed, intended) in words.items()
        )
        fixed, missed = outcomes[True, True], outcomes[True, False]
        broken, kept = outcomes[False, False], outcomes[False, True]
        for measure, value in (
            ("words fixed", fixed),
            ("words broken", broken),
            ("typos fixed, %", 100 * fixed / (fixed + missed)),
            ("right words changed, %", 100 * broken / (broken + kept)),
        ):
            yield Score("spelling, EWT dev and test", measure, system, value)


def list_corrections(corrector: Corrector, text: str) -> list[Change]:
    return [change for change in corrector.changes(text) if not change.is_suggestion]


def score_edited_text(corrector: Corrector, brown_sentences: list[str]) -> Iterator[Score]:
    directory = Path(os.environ["POSTAGGER_BENCHMARK_TEXT"], "gutenberg")
    novels = [(directory / f"{name}.txt").read_text("latin-1") for name in NOVELS]
    for name, parts in (("Brown", brown_sentences), ("three novels", novels)):
        text = "\n".join(parts)
        rate = 10_000 * len(list_corrections(corrector, text)) / len(text.split())
        yield Score(
            "spelling, edited text", f"words changed in {name}, per 10,000", "postagger", rate
        )


def mistype(word: str, generator: random.Random) -> str:
    """Sample typed keys for `word` from the demo's emission model."""
    return "".join(
        key if generator.random() < ACCURACY else generator.choice(NEIGHBORS[key]) for key in word
    )


def score_demo(sentences: list[str]) -> Iterator[Score | Timing]:
    """Decode 1,000 distinct words of Brown, each with at least one wrong key."""
    demo, generator = StubbyFingers.load(), random.Random(0)
    words = [word for line in sentences for word in line.split() if is_lower_case(word)]
    generator.shuffle(words)
    attempts = ((mistype(word, generator), word) for word in dict.fromkeys(words))
    typos = list(islice(((typed, word) for typed, word in attempts if typed != word), 1000))
    decodings = [(demo.decode(typed), word) for typed, word in typos]
    for measure, hit_count in (
        ("answer right, %", sum(found.answer == word for found, word in decodings)),
        ("best path right, %", sum(found.paths[0].text == word for found, word in decodings)),
    ):
        yield Score(
            "typo, 1,000 generated typos", measure, "postagger", 100 * hit_count / len(typos)
        )
    yield Timing("typo", "Python", 8, "keys", time_call(partial(demo.decode, "kezrninh"), 0.2))
    yield Timing(
        "typo", "shell", 8, "keys", time_command([POSTAGGER, "typo", "kezrninh"], budget=1)
    )


def time_suggestions(corrector: Corrector, symspell: SymSpell) -> Iterator[Timing]:
    for name in ("common.tsv", "hard.tsv"):
        words = sorted({typed for typed, _ in read_misspellings(name)})
        random.Random(0).shuffle(words)
        ours, theirs = time_calls(
            partial(call_for_each, corrector.suggest, words, 1),
            partial(call_for_each, symspell.lookup, words, Verbosity.TOP, 2),
            rounds=10,
        )
        yield Timing(f"suggest, {name}", "Python", len(words), "words", ours, "symspellpy", theirs)


def call_for_each(
    function: Callable[..., object], words: list[str], *options: object
) -> list[object]:
    return [function(word, *options) for word in words]


def time_running_text(corrector: Corrector, sentences: list[str]) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as directory:
        ours, theirs = Path(directory, "text"), Path(directory, "quoted")
        for lines in ([SENTENCE], sentences[::10], sentences):
            text = "\n".join(lines)
            ours.write_text(text, "utf-8")
            # Terse mode, and a ^ so that no line is taken for a command.
            theirs.write_text("!\n" + "".join(f"^{line}\n" for line in lines), "utf-8")
            aspell, *costs = measure_interleaved(
                partial(time_command, ASPELL, theirs, 0.1),
                partial(time_call, partial(corrector.correct, text), 0.1),
                partial(time_command, [POSTAGGER, "spell", ours], None, 0.1),
                rounds=2,
            )
            for interface, cost in zip(("Python", "shell"), costs, strict=True):
                yield Timing("spell", interface, len(text.split()), "words", cost, "Aspell", aspell)


def time_loading() -> Iterator[Timing]:
    """Time whole processes, up to the first answer."""
    ours = "from postagger.spelling import Corrector; Corrector.load().suggest('beacuse')"
    theirs = (
        "from symspellpy import SymSpell; symspell = SymSpell(2);"
        f"symspell.load_dictionary({SYMSPELL_WORDS!r}, 0, 1); symspell.lookup('beacuse', 0)"
    )
    cost, peer_cost = time_commands(*([sys.executable, "-c", code] for code in (ours, theirs)))
    yield Timing("load the corrector", "Python", 1, "word", cost, "symspellpy", peer_cost)
