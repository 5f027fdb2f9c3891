import random
from pathlib import Path

import pytest

import postagger

SAMPLE = Path(__file__).parents[2] / "corpora" / "samples" / "harbour.conllu"


@pytest.fixture(scope="session")
def harbour():
    return postagger.read_corpus(SAMPLE)


@pytest.fixture(scope="session", params=["hmm 1", "hmm 2", "crf 1"])
def small(request, harbour):
    """A model of each kind, trained on the sample corpus."""
    method, order = request.param.split()
    return postagger.train(harbour, method, order=int(order))


@pytest.fixture(scope="session")
def inflected_sentences():
    """An artificial language. A noun's number shows only on its article and its verb."""
    generator = random.Random(0)
    stems = [first + last for first in ("ba", "ko", "di", "mu", "se") for last in ("lan", "rit")]

    def generate_sentence():
        article, suffix, number = generator.choice([("un", "e", "Sing"), ("des", "ont", "Plur")])
        noun, verb, features = generator.choice(stems), generator.choice(stems), f"Number={number}"
        return [
            (article, "DET", "D", "un", features),
            (noun, "NOUN", "N", noun, features),
            (verb + suffix, "VERB", "V", verb + "er", f"{features}|Tense=Pres"),
            (".", "PUNCT", "P", ".", "_"),
        ]

    return [generate_sentence() for _ in range(120)]


@pytest.fixture(scope="session", params=["hmm", "crf"])
def inflected(request, inflected_sentences):
    """A model of each method that has lemmas and features."""
    return postagger.train(inflected_sentences, request.param)


@pytest.fixture(scope="session", params=["en", "en-hmm", "brown"])
def shipped(request):
    return postagger.load(request.param)


@pytest.fixture(scope="session")
def en():
    return postagger.load("en")
