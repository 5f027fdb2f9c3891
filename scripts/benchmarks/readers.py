"""`read_corpus` on the same words and tags in each format, with TSV as the peer."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Timing, get_data_directory, time_calls

import postagger

TITLE = "Corpus readers"
HEADLINES = ["read CoNLL-2003", "read CSV", "read Penn trees", "read JSON Lines, parallel lists"]

type Sentence = list[tuple[str, str]]


def format_csv(number: int, sentence: Sentence) -> str:
    csv.writer(text := io.StringIO()).writerows((number, *token) for token in sentence)
    return text.getvalue()


def format_tree(number: int, sentence: Sentence) -> str:
    brackets = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
    leaves = "".join(f"\n  (XP ({tag} {word.translate(brackets)}))" for word, tag in sentence)
    return f"( (S{leaves}))\n"


def format_json_lists(number: int, sentence: Sentence) -> str:
    words, tags = zip(*sentence, strict=True)
    return json.dumps({"id": number, "tokens": words, "pos_tags": tags}) + "\n"


def format_json_objects(number: int, sentence: Sentence) -> str:
    return json.dumps({"tokens": [{"text": word, "fine": tag} for word, tag in sentence]}) + "\n"


def format_rows(row: str, end: str, number: int, sentence: Sentence) -> str:
    rows = (row.format(index=i, word=word, tag=tag) for i, (word, tag) in enumerate(sentence, 1))
    return "".join(rows) + end


# By name: the file's extension, its first lines, and a function that formats a sentence.
FILES: dict[str, tuple[str, str, Callable[[int, Sentence], str]]] = {
    "TSV": ("tsv", "", partial(format_rows, "{word}\t{tag}\n", "\n")),
    "CoNLL-2003": ("conll", "", partial(format_rows, "{word} {tag} B-NP O\n", "\n")),
    "CoNLL-X": (
        "conll",
        "",
        partial(format_rows, "{index}\t{word}\t_\t{tag}\t{tag}\t_\t0\tdep\t_\t_\n", "\n"),
    ),
    "CoNLL-U Plus": (
        "conllup",
        "# global.columns = ID FORM XPOS\n",
        partial(format_rows, "{index}\t{word}\t{tag}\n", "\n"),
    ),
    "vertical": ("vrt", "<s>\n", partial(format_rows, "{word}\t{tag}\t{word}\n", "</s>\n<s>\n")),
    "CSV": ("csv", "sentence,word,tag\n", format_csv),
    "Penn tagged text": ("pos", "", partial(format_rows, "[ {word}/{tag} ]\n", "\n=======\n\n")),
    "Penn trees": ("mrg", "", format_tree),
    "JSON Lines, parallel lists": ("jsonl", "", format_json_lists),
    "JSON Lines, token objects": ("jsonl", "", format_json_objects),
}


def run() -> Iterator[Timing]:
    corpus = postagger.read_corpus(get_data_directory() / "ud" / "en_ewt-ud-train.conllu")
    sentences = corpus.tagged_sentences("fine")
    with tempfile.TemporaryDirectory() as directory:
        readers = []
        for name, (extension, head, format_sentence) in FILES.items():
            path = Path(directory, f"{name}.{extension}")
            text = "".join(format_sentence(*numbered) for numbered in enumerate(sentences))
            path.write_text(head + text, "utf-8")
            readers.append(partial(postagger.read_corpus, path))
            assert readers[-1]().word_count == corpus.word_count, name
        costs = dict(zip(FILES, time_calls(*readers, budget=0.05, rounds=4), strict=True))
    tsv_cost = costs.pop("TSV")
    for name, cost in costs.items():
        yield Timing(
            f"read {name}", "Python", corpus.word_count, "tokens", cost, "our TSV reader", tsv_cost
        )
