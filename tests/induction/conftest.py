"""A small invented language whose tags are known."""

import random

import pytest

STEMS = [a + b + c for a in "bdgkmp" for b in "aeiu" for c in "lnr"]
AMBIGUOUS = "wug"  # a noun and a verb
WORDS = {
    "DET": ["ta", "se", "ko"],
    "ADJ": [stem + "ish" for stem in STEMS[:20]],
    "NOUN": [stem + "on" for stem in STEMS] + [AMBIGUOUS] * 6,
    "VERB": [stem + "ez" for stem in STEMS[:40]] + [AMBIGUOUS] * 4,
    "PUNCT": [".", "!"],
}


@pytest.fixture(scope="session")
def tagged():
    choice = random.Random(0).choice

    def sample_phrase():
        return choice([["DET", "NOUN"], ["DET", "NOUN"], ["DET", "ADJ", "NOUN"]])

    patterns = [
        [*sample_phrase(), "VERB", *choice([sample_phrase(), []]), "PUNCT"] for _ in range(600)
    ]
    return [[(choice(WORDS[tag]), tag) for tag in pattern] for pattern in patterns]


@pytest.fixture(scope="session")
def sentences(tagged):
    return [[word for word, _ in sentence] for sentence in tagged]


@pytest.fixture(scope="session")
def lexicon():
    words = sorted({word for words in WORDS.values() for word in words})
    return {word: [tag for tag in WORDS if word in WORDS[tag]] for word in words}


@pytest.fixture(params=["states", "random", "lexicon", "init"])
def mode(request, tagged, lexicon):
    """The arguments of each mode of induction."""
    import postagger

    return {
        "states": {"states": 5},
        "random": {"states": 5, "start": "random", "restarts": 1},
        "lexicon": {"lexicon": dict(list(lexicon.items())[::2])},
        "init": {"init": postagger.train(tagged[:5])},
    }[request.param]
