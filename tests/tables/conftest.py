import pytest

import postagger

SENTENCES = [
    [
        ("The", "DET", "DT", "the", "Definite=Def"),
        ("dogs", "NOUN", "NNS", "dog", "Number=Plur"),
        ("ran", "VERB", "VBD", "run", "Mood=Ind|Tense=Past"),
        (".", "PUNCT", ".", ".", "_"),
    ],
    [("Go", "VERB", "VB", "go", "Mood=Imp"), ("!", "PUNCT", ".", "!", "_")],
]


@pytest.fixture(scope="session")
def tagger():
    """A small model with lemmas and features."""
    return postagger.train(SENTENCES * 5, tokenizer="ud")
