import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postagger.runtime.jit import force_compilation
from postagger.text import Tokens
from postagger.text.normalization import (
    _find_unnormalized_words,
    normalize_word,
    normalize_words,
)

LOOKUP_FORMS = {
    "cafe\u0301": "café",
    "мои\u0306": "мой",
    unicodedata.normalize("NFD", "한국"): "한국",
    "di\ufb03cult": "difficult",
    "n&#39;t": "n't",
    "n&amp;#x27;t": "n't",
    "caf&eacute;": "café",
    "&amp;": "&",
    "care-\r\n  fully": "carefully",
    "co\u00adoperate": "cooperate",
}
UNCHANGED = ["", "AT&T", "&notit;", "&nbsp;", "well-off", "pre-", "\u00ad", "12 000", "x²", "œuf"]
ALPHABET = [*"ae&#;-\n é\u0301\u0323\u0316\u00ad\u2010\u09c7\u09be\u1100\u1161\u11a8가\ufb01"]
words = st.lists(st.sampled_from([*ALPHABET, "amp", "39", "\U0002f800"]), max_size=10).map("".join)


def test_lookup_forms(execution_mode):
    tokens = Tokens.from_sentences([list(LOOKUP_FORMS), UNCHANGED])
    assert normalize_words(tokens).sentences() == [list(LOOKUP_FORMS.values()), UNCHANGED]


@pytest.mark.parametrize(
    "text", ["It's a well-known fact", "Мой ёж", "你好", "বাংলা हिन्दी 한국 தமிழ்"]
)
def test_ordinary_words_are_not_passed_to_python(text, execution_mode):
    tokens = Tokens.from_sentences([text.split()])
    assert not len(_find_unnormalized_words(*tokens[:3]))
    assert normalize_words(tokens) is tokens


@settings(max_examples=300)
@given(st.lists(words | st.text(max_size=4), max_size=8))
def test_quick_check_misses_no_word(sentence):
    with force_compilation():
        normalized = normalize_words(Tokens.from_sentences([sentence]))
    assert normalized.words() == list(map(normalize_word, sentence))


def test_every_decomposed_character_is_composed():
    characters = [chr(code) for code in range(0x30000) if unicodedata.decomposition(chr(code))]
    sentence = characters + [unicodedata.normalize("NFD", character) for character in characters]
    with force_compilation():
        normalized = normalize_words(Tokens.from_sentences([sentence]))
    assert normalized.words() == list(map(normalize_word, sentence))
