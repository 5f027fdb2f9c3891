import random
from functools import cache
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger.errors import InputError
from postagger.runtime.jit import kernel
from postagger.spelling import Corrector, letters
from postagger.spelling.candidates import find_candidates
from postagger.spelling.error_model import INFINITE_COST, allocate_alignment, compute_edit_cost
from postagger.spelling.letters import PADDING, decode_word, encode_word, encode_words

words = st.text("abeilst'", min_size=1, max_size=7)


@kernel(cost=lambda *_: 0)
def compute_cost(edit_costs, intended, typed, length, limit):
    return compute_edit_cost(edit_costs, intended, typed, length, limit, allocate_alignment())


def compute_naive_cost(edit_costs, intended, typed):
    substitution, insertion, digraph = (table.item for table in edit_costs)
    word, keys = encode_word(intended), encode_word(typed)

    @cache
    def compute_suffix_cost(i, j):
        """Return the cost of the suffixes after i intended and j typed letters."""
        if i > len(intended) or j > len(typed):
            return INFINITE_COST
        if (i, j) == (len(intended), len(typed)):
            return 0
        (before, a, b), (x, y) = word[i : i + 3], keys[j + 1 : j + 3]
        return min(
            substitution(before, a, b, x) + compute_suffix_cost(i + 1, j + 1),
            substitution(before, a, b, PADDING) + compute_suffix_cost(i + 1, j),
            insertion(before, a, x) + compute_suffix_cost(i, j + 1),
            digraph(a, b, x, y) + compute_suffix_cost(i + 2, j + 2),
            digraph(a, b, PADDING, x) + compute_suffix_cost(i + 2, j + 1),
            digraph(PADDING, a, x, y) + compute_suffix_cost(i + 1, j + 2),
        )

    return compute_suffix_cost(0, 0)


@given(words, words)
def test_edit_cost_matches_the_naive_recursion(model, intended, typed):
    expected = compute_naive_cost(model.edit_costs, intended, typed)
    assert (
        compute_cost(model.edit_costs, *encode_words([intended, typed]), len(typed), expected)
        == expected
    )
    assert (expected == 0) == (intended == typed)


def generate_single_edits(word, generator):
    index, key = generator.randrange(len(word) - 1), generator.choice(ascii_lowercase)
    head, tail = word[:index], word[index:]
    return [
        head + tail[1:],
        head + key + tail,
        head + key + tail[1:],
        head + tail[1::-1] + tail[2:],
    ]


def test_every_word_is_found_from_one_edit_away(tiny_path):
    tiny, generator = Corrector.load(tiny_path), random.Random(0)
    for word in ["the", "letter", "committee", "misunderstanding"] * 20:
        for typed in generate_single_edits(word, generator):
            assert word in tiny.suggest(typed, 100), typed


def test_pruning_never_changes_the_ranking(model, corrector):
    generator = random.Random(0)
    for word in map(decode_word, model.lexicon.letters[2000:40000:400]):
        for typed in generate_single_edits(
            generator.choice(generate_single_edits(f"{word}es", generator)), generator
        ):
            many = corrector.suggest(typed, 30)
            assert len(set(many)) == len(many)
            assert [corrector.suggest(typed, n) for n in (1, 5)] == [many[:1], many[:5]]


@pytest.mark.parametrize("typed", ["teh", "fonetik", "alot", "x", "q" * 24])
def test_interpreted_and_compiled_search_agree(model, typed):
    arguments = model.tables, encode_word(typed), 3, 0.75, -np.inf
    with np.errstate(over="ignore"):
        interpreted = find_candidates.interpreted(*arguments)
    assert np.array_equal(interpreted, find_candidates.compiled(*arguments))


@pytest.mark.parametrize(
    "key", [letters.compute_spelling_key, letters.compute_phonetic_key, letters.compute_letter_set]
)
def test_keys_are_the_same_for_one_word_and_for_many(model, key):
    rows = model.lexicon.letters[::3000]
    assert key(letters.transpose_rows(rows)).tolist() == [key(row) for row in rows]


@pytest.mark.parametrize(
    ("typed", "intended"),
    [
        ("beacuse", "because"),
        ("becaus", "because"),
        ("becauuse", "because"),
        ("becsuse", "because"),
        ("fotograf", "photograph"),
        ("sykology", "psychology"),
        ("nollege", "knowledge"),
        ("ofthe", "of the"),
        ("alot", "a lot"),
        ("atleast", "at least"),
        ("didnt", "didn't"),
        ("Beacuse", "Because"),
        ("BEACUSE", "BECAUSE"),
        ("britian", "Britain"),
        ("form", "form"),
        ("colour", "colour"),
        ("don’t", "don't"),
    ],
)
def test_first_suggestion(corrector, typed, intended):
    assert corrector.suggest(typed)[0] == intended


@pytest.mark.parametrize("word", ["", " ", "x86", "два", "café", "a b", "teh\n", "a" * 25])
def test_no_suggestions_for_what_is_not_an_english_word(corrector, word):
    assert corrector.suggest(word) == []
    assert word not in corrector


@pytest.mark.parametrize(("word", "n"), [("teh", 0), ("teh", 10**12), ("teh", 1.5), (b"teh", 1)])
def test_invalid_arguments_are_rejected(corrector, word, n):
    with pytest.raises(InputError):
        corrector.suggest(word, n)
