import random
from itertools import pairwise, product

import numpy as np
import pytest

from postagger.errors import InputError
from postagger.spelling import StubbyFingers
from postagger.spelling.keyboard_demo.constrained_decoding import (
    KeyboardVocabulary,
    decode_constrained,
)
from postagger.spelling.keyboard_demo.keyboard import KEYS, NEIGHBORS, compute_log_emissions
from postagger.spelling.letters import decode_word

EMISSIONS = compute_log_emissions()


@pytest.fixture(scope="module")
def demo(model):
    return StubbyFingers(model.lexicon)


@pytest.fixture(scope="module")
def vocabulary(model):
    dictionary = KeyboardVocabulary.from_lexicon(model.lexicon)
    return dictionary, dict(
        zip(map(decode_word, dictionary.letters), dictionary.log_priors, strict=True)
    )


def enumerate_intended_texts(typed):
    """Yield each text that could produce `typed`, with log P(typed | text)."""
    for keys in product(*(key + NEIGHBORS[key] for key in typed)):
        pairs = zip(map(KEYS.index, keys), map(KEYS.index, typed), strict=True)
        yield "".join(keys), sum(EMISSIONS[pair] for pair in pairs)


def test_keyboard():
    assert [NEIGHBORS[key] for key in "gqv "] == ["bfhtvy", "aw", " bcfg", "bcmnvxz"]
    assert np.exp(EMISSIONS).sum(1) == pytest.approx(1)


def test_a_word_is_found_among_the_n_best_paths(demo, execution_mode):
    decoding = demo.decode("KezrNinh")
    assert (decoding.answer, decoding.source, len(decoding.paths)) == ("learning", "n-best", 200)
    assert {"learning", "me thing"} <= {path.text for path in decoding.paths if path.is_words}


def test_a_sentence_needs_constrained_decoding(demo, execution_mode):
    decoding = demo.decode("rgenmonleunosbpnntje vrancg")
    assert (decoding.answer, decoding.source) == ("the monkey is on the branch", "dictionary")


def test_paths_match_an_enumeration(demo, vocabulary):
    counts = np.full((len(KEYS), len(KEYS)), 1e-7)
    for word, log_prior in vocabulary[1].items():
        for pair in pairwise(map(KEYS.index, f" {word} ")):
            counts[pair] += np.exp(log_prior)
    bigrams = np.log(counts / counts.sum(1, keepdims=True))
    scores = {
        text: score + sum(bigrams[pair] for pair in pairwise(map(KEYS.index, text)))
        for text, score in enumerate_intended_texts("tge ")
    }
    total = np.logaddexp.reduce(list(scores.values()))
    paths = demo.decode("tge ", 5000).paths
    found = {path.text: path.log_posterior for path in paths}
    assert found == pytest.approx({text: score - total for text, score in scores.items()})
    assert all(a.log_posterior >= b.log_posterior for a, b in pairwise(paths))


@pytest.mark.parametrize("intended", ["a cat", "to be", "horse", "i am", "a"])
def test_constrained_decoding_matches_an_enumeration(vocabulary, intended):
    dictionary, log_priors = vocabulary
    generator = random.Random(1)
    typed = "".join(generator.choice(key * 9 + NEIGHBORS[key]) for key in intended)
    scores = {
        text: score + sum(log_priors.get(word, -np.inf) for word in text.split(" "))
        for text, score in enumerate_intended_texts(typed)
    }
    emissions = EMISSIONS[:, [KEYS.index(key) for key in typed]].T
    assert decode_constrained(dictionary, emissions) == max(scores, key=scores.get)


def test_extra_spaces_and_keys_that_match_no_word(demo):
    assert demo.decode("hello  world ").answer == "hello  world "
    assert demo.decode("the brown fox ", 1).answer == "the brown fox "
    decoding = demo.decode("qqqqqqqq")
    assert (decoding.answer, decoding.source) == (decoding.paths[0].text, "letters")


def test_command(run):
    lines = run("typo", "kezrninh").stdout.splitlines()
    assert lines[-1] == "learning"
    assert any(line.endswith("learning  <- words") for line in lines)
    lines = run("typo", "rgenmonleunosbpnntje", "vrancg", "--n-best", 3).stdout.splitlines()
    assert "constrained to the dictionary" in lines[-2]
    assert (len(lines), lines[-1]) == (7, "the monkey is on the branch")


@pytest.mark.parametrize(
    ("typed", "n", "message"),
    [
        ("it's 4é", 5, "\"'\", '4', 'é'"),
        ("\u212aey", 5, "'\u212a'"),
        ("", 5, "non-empty"),
        ("a" * 201, 5, "limit of 200"),
        ("cat", 0, "1 to 50,000"),
        ("cat", 10**30, "1 to 50,000"),
    ],
)
def test_bad_input(demo, typed, n, message):
    with pytest.raises(InputError, match=message):
        demo.decode(typed, n)
