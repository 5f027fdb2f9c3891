"""The Tagger's interface, on the shipped models and on small ones."""

import gc
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import postagger
from postagger import InputError, Tagger
from postagger.runtime import jit
from postagger.tagging.decoder import Decoder
from postagger.text import Tokens

SENTENCE = ["The", "old", "dog", "barked", "at", "the", "moon", "."]
TAGS = ["DET", "ADJ", "NOUN", "VERB", "ADP", "DET", "NOUN"]
WORD_TYPES = [
    "the", "The", "THE", "flies", "Zorblat", "unwalked", "well-known", "3.75", "-LRB-", "``", "“",
    "n’t", "n't", "café", "cafe\u0301", "собака", "犬", "🎉", "", " ", "a\0b", "\ud800", ".", "I",
    "Harbour", "anchored", "x" * 300,
]  # fmt: skip
SENTENCES = st.lists(
    st.lists(st.sampled_from(WORD_TYPES) | st.text(max_size=9), max_size=7), max_size=4
)


def test_every_method_gives_the_same_tags(shipped):
    tags = shipped.predict([SENTENCE])[0]
    assert tags[:-1] == TAGS
    assert shipped.tag(SENTENCE) == list(zip(SENTENCE, tags, strict=True))
    assert shipped.tag_sents(iter([iter(SENTENCE), []])) == [shipped.tag(SENTENCE), []]
    [tokens] = shipped.tag_text("The old dog barked at the moon.")
    assert [(token.text, token.tag) for token in tokens] == shipped.tag(SENTENCE)
    assert [token.fine for token in tokens] == shipped.predict([SENTENCE], "fine")[0]
    assert shipped.with_tagset("fine").tag(SENTENCE) == shipped.tag(SENTENCE, tagset="fine")


@pytest.mark.parametrize("set_gc_state", [gc.enable, gc.disable])
def test_the_garbage_collector_is_left_as_it_was(en, set_gc_state):
    set_gc_state()
    try:
        en.tag_sents([SENTENCE] * 2)
        assert gc.isenabled() == (set_gc_state is gc.enable)
    finally:
        gc.enable()


def test_a_crf_scores_a_phrase_alike_wherever_it_falls_in_a_long_sentence(en):
    phrase = "and Mary saw that the old flies like time"
    [steps] = postagger.explain(en, " ".join([phrase] * 12))
    scores = [[candidate.word_score for candidate in step.candidates] for step in steps]
    assert scores[9:-18] == scores[18:-9]


def test_offsets_index_the_python_string(en):
    text = "\ufeffÉlan 🎉 came.\r\n\r\nSo did Zoë."
    sentences = en.tag_text(text)
    assert [[text[t.start : t.end] for t in tokens] for tokens in sentences] == [
        ["Élan", "🎉", "came", "."],
        ["So", "did", "Zoë", "."],
    ]


def test_empty_input_gives_empty_output(small):
    assert small.tag([]) == small.tag_sents([]) == small.predict([]) == small.tag_text(" \n") == []
    assert small.predict([[], ["ferry"], []])[::2] == [[], []]
    assert small.probabilities([]) == small.n_best([], 3) == []
    assert small.probabilities([[]]) == [[]]


@pytest.mark.parametrize("unusual", ["", " ", "\0", "qzxv", "\ud800"], ids=ascii)
def test_an_unusual_token_does_not_affect_its_neighbors(shipped, unusual):
    tags = shipped.predict([[*SENTENCE[:2], unusual, *SENTENCE[2:]]])[0]
    assert [*tags[:2], *tags[3:-1]] == TAGS


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda tagger: tagger.tag("Time flies"), "tag_text"),
        (lambda tagger: tagger.tag_sents(["Time", "flies"]), "tag_text"),
        (lambda tagger: tagger.predict("Time flies"), "tag_text"),
        (lambda tagger: tagger.predict(""), "tag_text"),
        (lambda tagger: tagger.tag([["Time", "flies"]]), "tag_sents"),
        (lambda tagger: tagger.tag(["Time", 3]), "string"),
        (lambda tagger: tagger.tag_text(["Time", "flies"]), "use tag"),
    ],
)
def test_the_wrong_shape_of_input_says_what_to_call(en, call, remedy):
    with pytest.raises(TypeError, match=remedy):
        call(en)


def test_unknown_names_are_refused(en):
    with pytest.raises(InputError, match="'universal' or 'fine'"):
        en.tag(SENTENCE, tagset="penn")
    with pytest.raises(InputError, match="'universal' or 'fine'"):
        en.tag_text("Hello.", tagset="penn")
    with pytest.raises(InputError, match="en, en-hmm, brown"):
        postagger.load("english")


@pytest.fixture(scope="module")
def cached(shipped):
    """A tagger whose word table already has words."""
    tagger = Tagger(shipped.model)
    tagger.predict([SENTENCE] * 1000)
    return tagger


@settings(max_examples=40)
@given(sentences=SENTENCES)
def test_results_do_not_depend_on_compilation_caching_or_batching(shipped, cached, sentences):
    results = []
    for tagger, budget_us in (
        (Tagger(shipped.model), float("inf")),
        (Tagger(shipped.model), 0),
        (cached, 0),
    ):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(jit, "interpreter_budget_us", budget_us)
            results.append((tagger.probabilities(sentences, "fine"), tagger.n_best(sentences, 3)))
    assert results[0] == results[1] == results[2]
    assert cached.predict(sentences) == [cached.predict([words])[0] for words in sentences]


@pytest.mark.parametrize("capacity", [1, 8, 256], ids=["too small", "overflowing", "ample"])
def test_the_word_table_changes_no_result(shipped, execution_mode, capacity):
    words = ["Zorblat", "zorblat", "Unwalked", "blicks", "--", "—", "“", "``", "ZORBLAT"]
    frames = ["{} met the dog", "The dog met {}", "( {} met the dog", "the {} met", "THE {} MET"]
    scorer = shipped.model.scorer
    reused = Decoder(scorer, capacity)
    for sentence in [frame.format(word).split() for word in words for frame in frames] * 2:
        tokens = Tokens.from_sentences([sentence])
        expected = Decoder(scorer, 8).build_lattice(tokens)
        actual = reused.build_lattice(tokens)
        assert [part.tolist() for part in actual] == [part.tolist() for part in expected]
    tables = [workspace._leading[1] for workspace in reused._idle]
    assert any(table.slots.any() for table in tables) == (capacity > 1)


@pytest.mark.parametrize("capacity", [4, 600])
def test_sentences_longer_than_the_word_table_are_decoded(shipped, capacity):
    sentences = [[f"dog{index}" for index in range(length)] for length in (3, 500, 700, 0, 2)]
    tokens, scorer = Tokens.from_sentences(sentences), shipped.model.scorer
    expected = Decoder(scorer).decode_tokens(tokens)
    assert Decoder(scorer, capacity).decode_tokens(tokens).tolist() == expected.tolist()


def test_a_used_word_table_agrees_with_a_new_one_on_known_words(shipped, cached):
    words = shipped.model.vocabulary.words[::7]
    sentences = [words[index : index + 9] for index in range(0, len(words), 9)]
    assert Tagger(shipped.model).probabilities(sentences, "fine") == cached.probabilities(
        sentences, "fine"
    )


@pytest.mark.parametrize(
    ("plain", "variant"),
    [
        ("He ( a cook ) left .", "He -LRB- a cook -RRB- left ."),
        ("She said “ no ” .", "She said `` no '' ."),
    ],
)
def test_escapes_are_tagged_as_what_they_represent(shipped, plain, variant):
    first, second = Tagger(shipped.model).probabilities([plain.split(), variant.split()], "fine")
    assert [token[1:] for token in first] == [token[1:] for token in second]


def test_brown_is_given_its_own_tokens():
    [tokens] = postagger.load("brown").tag_text("The man’s well-known dog didn't bark.", "fine")
    assert [f"{t.text}/{t.tag}" for t in tokens[1:5]] == [
        "man’s/NN$",
        "well-known/JJ",
        "dog/NN",
        "didn't/DOD*",
    ]


def test_different_words_have_different_keys(shipped):
    vocabulary = shipped.model.vocabulary
    escapes = 10  # such as -LRB-, which share the key of what they stand for
    assert len(set(vocabulary.keys.tolist())) >= len(vocabulary.keys) - escapes


def test_a_tagger_is_a_tagger_i_whenever_nltk_is_imported_and_adds_no_import_hook():
    script = """
import sys
import postagger
finders = list(sys.meta_path)
tagger = postagger.load("brown")
tagger.tag(["Dogs"])
assert sys.meta_path == finders and "nltk" not in sys.modules
from nltk.tag.api import TaggerI
assert isinstance(tagger, TaggerI) and type(tagger) is postagger.Tagger
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_the_digest_depends_on_the_model_and_the_lexicon(small, en, tmp_path):
    small.save(tmp_path / "model")
    assert postagger.load(tmp_path / "model").compute_digest() == small.compute_digest()
    taggers = small, en, small.with_lexicon({"a": "NOUN"}), small.with_lexicon({"a": "VERB"})
    assert len({tagger.compute_digest() for tagger in taggers}) == 4
