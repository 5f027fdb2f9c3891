"""Lists of strings to bytes and back, by compiled code and by its equivalent in Python."""

import sys

import numpy as np
import pytest

from postagger.text.string_lists import build_rows, join_words


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        [[], []],
        [["a", ""], [], ["\0", "é", "日本", "😀"]],
        [["lone", "\ud800"]],
        [["x" * 5000, "y"], ["z"] * 3000],
        [[np.str_("subclass")]],
    ],
    ids=["none", "empty", "mixed", "surrogate", "long", "subclass"],
)
def test_words_are_joined_in_utf8(execution_mode, sentences):
    data, lengths = join_words(sentences)
    expected = [word.encode("utf-8", "surrogatepass") for words in sentences for word in words]
    assert data.tobytes().split(b"\xff") == [*expected, b""]
    assert lengths.tolist() == list(map(len, sentences))


@pytest.mark.parametrize("token", [None, 3, b"bytes", ["nested"]], ids=repr)
def test_a_token_that_is_no_string_is_refused(execution_mode, token):
    with pytest.raises(TypeError, match="each token must be a string"):
        join_words([["a"], ["b", token]])


def test_rows_have_values_or_pairs_and_leak_no_reference(execution_mode):
    values, words = ["".join("NOUN"), "".join("VERB")], [["".join("dogs"), "run"], [], ["go"]]
    ids, lengths = np.array([0, 1, 1]), np.array([2, 0, 1])
    counts = sys.getrefcount(values[1]), sys.getrefcount(words[0][0])
    rows, pairs = build_rows(values, ids, lengths), build_rows(values, ids, lengths, words)
    assert repr(rows) == "[['NOUN', 'VERB'], [], ['VERB']]"
    assert repr(pairs) == "[[('dogs', 'NOUN'), ('run', 'VERB')], [], [('go', 'VERB')]]"
    del rows, pairs
    counts_after = sys.getrefcount(values[1]), sys.getrefcount(words[0][0])
    assert counts_after == counts


def test_words_that_another_thread_removed_raise_an_error(execution_mode):
    with pytest.raises(ValueError, match="zip"):
        build_rows(["NOUN"], np.array([0, 0]), np.array([2]), [["one"]])
