"""Rebuild the corrector's model. From scripts/:

python -m build_spelling SCOWL CODESPELL NLTK_CORPORA DATA ../postagger/models/spelling.npz
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from build_spelling.error_model import estimate_edit_costs
from build_spelling.misspellings import read_codespell, read_evaluation_words
from build_spelling.phonetic_misspellings import generate_phonetic_misspellings
from build_spelling.scowl import read_scowl
from build_spelling.text import (
    find_frequent_possessives,
    find_usual_names,
    read_open_text,
    read_treebank,
)
from postagger.spelling.error_model import EditCosts
from postagger.spelling.letters import decode_word, is_encodable
from postagger.spelling.lexicon import SpellingLexicon
from postagger.spelling.model import SpellingModel, save_model
from postagger.spelling.training import add_counts, count_ngrams, select_new_words

SYNTHETIC_WEIGHT = 0.2  # of a synthetic misspelling; the real ones average 1
TREEBANK_WEIGHT = 2  # because it is the closest to typed text
MIN_BIGRAM_COUNT = 2

# Intentional spellings that SCOWL lacks.
INFORMAL_WORDS = """
afaik ahh argh aww brb bruh btw c'mon cya doh ftw fwiw gimme haha hahaha hehe hmm hmmm idk iirc
ikr imho imo irl lemme lmao lmk lol meh mmm nah ngl nope nvm ohh omg oof pls plz ppl rofl smh
tbh thx tldr ttyl ugh uhh umm welp woah wtf y'all yay"""
TECHNICAL_WORDS = """
args argc argv async attrs bool cmake config configs const dataclass dataframe dataset datasets
dev devops dict enum env eval func gitignore goto grep init iter json kubectl kwargs lib linter
localhost malloc mkdir nginx npm nullptr numpy openssl param params passwd printf pytest regex
regexes repo repos rsync scipy sizeof sql src ssh stderr stdin stdout str struct sudo systemd
tmp todo toml typedef uint utf uuid venv webhook yaml"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scowl", type=Path, help="SCOWL's lists, as in /usr/share/dict/scowl")
    parser.add_argument("codespell", type=Path, help="codespell's dictionary.txt")
    parser.add_argument("corpora", type=Path, help="nltk_data/corpora")
    parser.add_argument("data", type=Path, help="the directory that contains ud/ and spelling/")
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--no-treebank", action="store_true", help="leave out EWT train, to tune on it"
    )
    options = parser.parse_args()

    held_out = read_evaluation_words(options.data)
    pairs = [pair for pair in read_codespell(options.codespell) if held_out.isdisjoint(pair)]
    texts = read_open_text(options.corpora, options.data / "ud")
    lexicon = read_scowl(options.scowl).with_words(find_frequent_possessives(texts), 0.1)
    lexicon = lexicon.with_words(f"{INFORMAL_WORDS} {TECHNICAL_WORDS}".split(), 0.2)
    lexicon = lexicon.with_words(sorted({intended for _, intended in pairs}), 0.05)
    known_words = set(map(decode_word, lexicon.letters))
    lexicon, names = lexicon.append_words(
        [name for name in find_usual_names(texts) if name.lower() in known_words]
    )
    lexicon.case_masks[names] |= 1

    counted_lexicon = add_counts(lexicon, count_ngrams(lexicon, texts), (), 1, add_candidates=False)
    edit_costs = train_error_model(
        pairs, counted_lexicon, options.corpora / "cmudict" / "cmudict", held_out
    )
    misspelled = {typed for typed, _ in pairs}
    lexicon = add_text(SpellingModel(counted_lexicon, edit_costs), lexicon, texts, 1, misspelled)
    if not options.no_treebank:
        treebank = read_treebank(options.data / "ud" / "en_ewt-ud-train.conllu")
        lexicon = add_text(
            SpellingModel(lexicon, edit_costs), lexicon, [treebank], TREEBANK_WEIGHT, misspelled
        )
    is_kept = lexicon.bigram_counts >= MIN_BIGRAM_COUNT
    lexicon = lexicon._replace(
        bigram_keys=lexicon.bigram_keys[is_kept], bigram_counts=lexicon.bigram_counts[is_kept]
    )
    save_model(SpellingModel(lexicon, edit_costs), options.output)
    print(f"{len(lexicon.counts):,} words, {is_kept.sum():,} pairs, {len(pairs):,} misspellings")


def train_error_model(
    pairs: list[tuple[str, str]], lexicon: SpellingLexicon, cmudict: Path, held_out: set[str]
) -> EditCosts:
    """The total weight of a word's misspellings is the square root of their number."""
    misspelling_counts = Counter(intended for _, intended in pairs)
    weights = np.array([misspelling_counts[intended] ** -0.5 for _, intended in pairs])
    frequent_words = map(
        decode_word, lexicon.letters[(lexicon.counts >= 4) & (lexicon.case_masks == 0)]
    )
    words = {word for word in frequent_words if len(word) > 3 and word.isalpha()}
    synthetic = [
        pair
        for pair in generate_phonetic_misspellings(cmudict, words)
        if held_out.isdisjoint(pair) and is_encodable(pair[0])
    ]
    weights = np.append(weights / weights.mean(), np.full(len(synthetic), SYNTHETIC_WEIGHT))
    return estimate_edit_costs(pairs + synthetic, weights)


def add_text(
    reference_model: SpellingModel,
    lexicon: SpellingLexicon,
    texts: list[str],
    weight: int,
    misspelled: set[str],
) -> SpellingLexicon:
    """Add the counts of `texts`. `reference_model` separates new words from misspellings."""
    accepted = select_new_words(reference_model, count_ngrams(reference_model.lexicon, texts))
    accepted = {word for word in accepted if word.lower() not in misspelled}
    counts = count_ngrams(lexicon, texts)
    return add_counts(lexicon, counts, accepted, weight, add_candidates=False)


if __name__ == "__main__":
    main()
