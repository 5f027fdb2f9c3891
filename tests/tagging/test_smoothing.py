"""An HMM's two estimators: add-k, and Witten-Bell with probability mass for unseen tags."""

import math
from itertools import product

import numpy as np
import pytest

import postagger
from postagger import InputError, Tagger
from postagger.text import Tokens

CORPUS = [
    [("the", "D"), ("dog", "N"), ("runs", "V")],
    [("the", "D"), ("runs", "N")],
    [("dog", "N"), ("runs", "V")],
]
# Counted by hand from CORPUS.
EMISSIONS = {"D": {"the": 2}, "N": {"dog": 2, "runs": 1}, "V": {"runs": 2}}
TRANSITIONS = {"<": {"D": 2, "N": 1}, "D": {"N": 2}, "N": {"V": 2, ">": 1}, "V": {">": 2}}


def compute_joint_probability(words, tags, k):
    def estimate(counts, outcome, outcome_count):
        return (counts.get(outcome, 0) + k) / (sum(counts.values()) + k * outcome_count)

    emissions = (estimate(EMISSIONS[tag], word, 3) for word, tag in zip(words, tags, strict=True))
    pairs = zip(["<", *tags], [*tags, ">"], strict=True)
    transitions = (estimate(TRANSITIONS[a], b, 3 if a == "<" else 4) for a, b in pairs)
    return math.prod(emissions) * math.prod(transitions)


@pytest.mark.parametrize(
    ("k", "words"),
    [(1, "the runs"), (0.1, "the cat runs"), (1, "The dog runs"), (0, "the dog runs")],
)
def test_add_k_probabilities_are_the_textbook_ones(k, words, execution_mode):
    words = words.split()
    tagger = Tagger.from_bytes(
        postagger.train(CORPUS, smoothing="add-k", pseudo_count=k).to_bytes()
    )
    joint = {
        tags: compute_joint_probability(words, tags, k)
        for tags in product("DNV", repeat=len(words))
    }
    expected = {tags: p / sum(joint.values()) for tags, p in joint.items() if p}
    [paths] = tagger.n_best([words], 100)
    assert {tuple(tags): p for tags, p in paths} == pytest.approx(expected, rel=1e-5)
    assert tuple(tagger.predict([words])[0]) == max(expected, key=expected.get)


def test_add_one_lattice_has_the_worked_values():
    tagger = postagger.train(CORPUS, smoothing="add-k")
    lattice, transitions = tagger.build_lattice(Tokens.from_sentences([["runs"]]))
    tags = [tagger.model.labels[state].universal for state in lattice.states]
    assert dict(zip(tags, np.exp(lattice.scores), strict=True)) == pytest.approx(
        {"D": 1 / 5, "N": 2 / 6, "V": 3 / 5}
    )
    noun, verb = (lattice.states[tags.index(tag)] for tag in "NV")
    assert np.exp(transitions.general[noun, verb]) == pytest.approx(3 / 7)


def test_second_order_add_k_sees_two_tags_back():
    corpus = [[("a", "A"), ("m", "M"), ("x", "P")], [("b", "B"), ("m", "M"), ("x", "Q")]] * 5
    tagger = postagger.train(corpus, order=2, pseudo_count=0.1)
    assert [tags[-1] for tags in tagger.predict([list("amx"), list("bmx")])] == ["P", "Q"]


@pytest.mark.parametrize("words", [["the", "cat"], ["runs", "the"]], ids=["word", "transition"])
def test_an_unsmoothed_model_reports_an_impossible_sentence(words, execution_mode):
    tagger, sentences = postagger.train(CORPUS, pseudo_count=0), [["dog", "runs"], [], words]
    for method in tagger.predict, tagger.probabilities:
        with pytest.raises(InputError, match=f"'{' '.join(words)}' is impossible"):
            method(sentences)
    predictions = tagger.annotate(Tokens.from_sentences(sentences), allow_impossible=True)
    assert predictions.is_impossible.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smoothing": "laplace"}, "witten-bell, add-k"),
        ({"pseudo_count": -1}, "must be 0, or"),
        ({"pseudo_count": math.nan}, "must be 0, or"),
        ({"smoothing": "witten-bell", "pseudo_count": 1}, "only when"),
        ({"smoothing": "add-k", "method": "crf"}, "only to an HMM"),
    ],
)
def test_invalid_smoothing_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        postagger.train(CORPUS, **options)


def test_add_k_accuracy_is_close_to_nltk_lidstone(data):
    import nltk

    corpus = postagger.read_corpus("brown:dev").tagged_sentences()
    training, test = corpus[:2000], corpus[-100:]
    peer = nltk.HiddenMarkovModelTrainer().train_supervised(
        training, lambda counts, bins: nltk.LidstoneProbDist(counts, 0.1, bins)
    )
    ours = postagger.train(training, pseudo_count=0.1)
    assert ours.accuracy(test) == pytest.approx(peer.accuracy(test), abs=0.01)


@pytest.mark.parametrize("method", ["hmm", "crf"])
def test_context_gives_a_known_word_a_tag_that_it_never_had(method):
    nouns, verbs = [f"noun{i}" for i in "abcdefgh"], [f"verb{i}" for i in "abcdefgh"]
    frame = "we/PRON will/AUX {}/VERB the/DET {}/NOUN"
    lines = [frame.format(verb, noun) for verb in verbs for noun in nouns] * 8
    lines += [frame.format(noun, "nouna") for noun in nouns[4:]]
    tagger = postagger.train(
        [[tuple(t.split("/")) for t in line.split()] for line in lines], method
    )
    [triples] = tagger.probabilities([["we", "will", "nounb", "the", "nounc"]])
    assert triples[2][1] == "VERB"
    assert triples[2][2] < 1
