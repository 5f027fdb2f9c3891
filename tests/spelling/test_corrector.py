import math
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger.errors import InputError
from postagger.spelling import Corrector, batching
from postagger.spelling.classified_tokens import classify_tokens
from postagger.spelling.hypotheses import generate_hypotheses
from postagger.spelling.language_model import score_bigrams
from postagger.spelling.lexicon import NO_WORD

PIECES = [
    *"teh Teh becuase the better then there food I no. Mr. ``` ~~~ ... --".split(),  # noqa: SIM905
    *("<pre>", "</pre>", "<!--", "-->", "**"),
    "    ",
    "- ",
    "> ",
    "\n\n",
    *"3é`.=[]*_-()'’      \n\n\r\t\ufeff\0\ud800\u2028—",
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("typed", "intended"),
    [
        ("It happend becuase of teh rain.", "It happened because of the rain."),
        ("Teh cat ate alot of food.", "The cat ate a lot of food."),
        ("Becuase I can.", "Because I can."),
        ("I dont know, and she doens’t care.", "I don't know, and she doesn’t care."),
        ("I does'nt think im late.", "I doesn't think i'm late."),
        ("a peice of cake, a peice of mind", "a piece of cake, a piece of mind"),
        ("in the fisrt place; a strnog wind", "in the first place; a strong wind"),
        ('\ufeff  ("wierd"),\t“wierd”…\r\nwierd!\r', '\ufeff  ("weird"),\t“weird”…\r\nweird!\r'),
        ("so--wierd--so...wierd—so", "so--weird--so...weird—so"),
        ("Привет 😀 café, teh end", "Привет 😀 café, the end"),
        ("```\nteh\n```\nteh `teh` teh", "```\nteh\n```\nthe `teh` the"),
    ],
)
def test_corrections(corrector, execution_mode, typed, intended):
    assert corrector.correct(typed) == intended


@pytest.mark.parametrize(
    ("text", "typed", "suggestion"),
    [
        ("This is better then that.", "then", "than"),
        ("My sister is coming too.", "too", "to"),
        ("It is hard to develope a plan.", "develope", "develop"),
        ("I am sure it will sarve him well.", "sarve", "serve"),
    ],
)
def test_suggestions_are_listed_and_not_applied(model, corrector, text, typed, suggestion):
    assert corrector.correct(text) == corrector.readings(text)[0].text == text
    (change,) = corrector.changes(text)
    assert (change.typed, change.correction, change.is_suggestion) == (typed, suggestion, True)
    eager = Corrector(model, apply_suggestions=True).with_words(["zebu"])
    assert eager.correct(text) == text.replace(typed, suggestion)
    assert not eager.changes(text)[0].is_suggestion


def test_context_chooses_the_correction(corrector):
    assert corrector.correct("we will tahe care of it") == "we will take care of it"
    assert corrector.correct("at tahe end") == "at the end"


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \r\n\n",
        "Ask Dr. Wierd, Anna Recieve or TEH board. Teh Ching Hai is here. Kowalczyk said so.",
        "See https://example.com/teh/wierd?becuase=1, www.recieve.org or teh@wierd.com now.",
        "Open /usr/teh, ./wierd, C:\\teh\\wierd or recieve.txt with --wierd and -teh.",
        "Call recieve() on teh_value, tehValue, self.wierd, _teh, $teh, <teh> or my-wierd-app.",
        "lenght = widht",
        "Thanks @teh for #wierd, 3rd, 1,000, 0x1f, teh2 and v1.2.",
        "The colour and color of the centre, center, theatre and aluminium tyres we organised.",
        "We analyse and analyze the programme, travelling and traveling by aeroplane.",
        "Это тест. 这是teh测试。 Ελληνικά. A naïve cafe\u0301 in Zürich.",
        "Nous avons un grand probleme avec le gouvernement de notre pays.",
        "Das ist eine sehr gute Idee und wir werden sie nicht vergessen.",
        "The dogs' bowls, the 'wierds' and the zookeeper's keys, lol.",
        "It is unmockable, rescoped and blockwise in the tilemap, said london's mayor.",
        "The dog will keep you company.",
        "We were fishin' all day and nothin' was bitin’ at all, and he was goin home.",
        "'Twould be a'most a shame, ma'm, and I sha'n't have it; he answer'd and turn'd.",
        "The publick hath a superiour claim, and thou givest it; she teazed him to chuse.",
        "I am sartain that the marster will sarve.",
        "He was wor-\nried about the sys-\r\n  tem and went no fur-\n\nther, nor fur- ther.",
        "The repr of a falsy mixin is not in the repl.",
        "The sequence acgtacgtggctaacgt and qzxwvkjhgfdq.",
    ],
)
def test_correct_text_is_unchanged(corrector, text):
    assert corrector.correct(text) == text


@given(texts)
def test_only_the_listed_words_change(corrector, text):
    expected = text
    for change in reversed(corrector.changes(text)):
        assert text[change.start : change.end] == change.typed != change.correction
        line = text.removeprefix("\ufeff").split("\n")[change.line - 1]
        assert line[change.column - 1 :].startswith(change.typed)
        assert change.typed in dict(change.alternatives)
        assert sum(dict(change.alternatives).values()) == pytest.approx(1)
        if not change.is_suggestion:
            assert change.typed not in corrector
            expected = expected[: change.start] + change.correction + expected[change.end :]
    assert corrector.correct(text) == expected


@given(texts, st.integers(1, 9), st.sampled_from([8, batching.MAX_LINE_LENGTH]))
def test_the_size_of_blocks_does_not_matter(corrector, text, size, max_line_length):
    blocks = [text[index : index + size] for index in range(0, len(text), size)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batching, "MAX_LINE_LENGTH", max_line_length)
        assert "".join(corrector.correct_stream(blocks)) == corrector.correct(text)
        assert list(corrector.changes_in_stream(blocks)) == corrector.changes(text)


def test_a_line_is_output_before_the_next_is_read(corrector):
    blocks = iter(["teh cat\nsat on", " teh mat\n"])
    assert next(corrector.correct_stream(blocks)) == "the cat\n"
    assert list(blocks) == [" teh mat\n"]


@pytest.mark.parametrize(
    "length", [25, batching.MAX_LINE_LENGTH - 3, batching.MAX_LINE_LENGTH, 400_000]
)
def test_a_long_token_passes_through(corrector, length):
    token = "a" * length + "teh"
    assert corrector.correct(f"teh cat {token} teh cat") == f"the cat {token} the cat"


def test_a_long_run_after_an_unusual_space(corrector):
    text = "\f" + "a" * batching.MAX_LINE_LENGTH
    assert corrector.correct(f"{text} teh cat") == f"{text} the cat"


def test_a_long_line_is_corrected_in_bounded_parts(corrector):
    parts = list(corrector.correct_stream(["it is teh end " * 20_000]))
    assert max(map(len, parts)) <= batching.MAX_LINE_LENGTH
    assert "".join(parts) == "it is the end " * 20_000


def test_readings_match_an_enumeration_of_every_path(model):
    corrector = Corrector(model, apply_suggestions=True)
    text = "we ate alot teh wierd food, and tae too"
    classified = classify_tokens(text, model.word_table)
    options = [[([word], 0.0)] for word in classified.word_ids]
    hypotheses = generate_hypotheses(model, classified, 0.0)
    for token in set(hypotheses.token_indices):
        options[token] = [
            ([first, second] if second else [first], score)
            for index, first, second, score in zip(*hypotheses, strict=True)
            if index == token
        ]
    scores = []
    for path in product(*options):
        words = [NO_WORD, *(word for choice, _ in path for word in choice), NO_WORD]
        pairs = np.array(list(pairwise(words))).T.copy()
        scores.append(sum(s for _, s in path) + score_bigrams(model.tables.bigrams, *pairs).sum())
    expected = np.exp(np.sort(scores)[::-1] - np.logaddexp.reduce(scores))

    readings = corrector.readings(text, 50)
    assert [reading.probability for reading in readings] == pytest.approx(expected[:50].tolist())
    assert readings[0].text == corrector.correct(text)


@pytest.mark.parametrize("text", ["", "All is well."])
def test_a_text_without_hypotheses_has_one_reading(corrector, execution_mode, text):
    assert corrector.readings(text) == [(text, 1.0)]


@pytest.mark.parametrize("previous", [0, 1, 4, 500, 200_000])
def test_bigram_probabilities_sum_to_one(model, previous):
    words = np.arange(len(model.lexicon.counts))
    scores = score_bigrams(model.tables.bigrams, np.full_like(words, previous), words)
    assert np.exp(scores).sum() == pytest.approx(1)


def test_caution(model):
    text = "It is better then that by teh way."
    assert [len(Corrector(model, caution).changes(text)) for caution in (0, 100)] == [2, 0]
    with pytest.raises(InputError, match="caution"):
        Corrector(model, math.nan)


def test_personal_words_are_kept_and_become_candidates(corrector):
    personalized = corrector.with_words(["teh", "Zorblax", "then", "два"])
    text = "It is better then that by teh way."
    assert personalized.correct(text) == text != corrector.correct(text)
    assert personalized.suggest("zorblaxx")[0] == "Zorblax"
    assert "zorblax" in personalized
    assert "zorblax" not in corrector


def test_a_forbidden_word_is_corrected_and_never_proposed(corrector, tmp_path):
    american = corrector.with_words(["*colour", "*teh", "*then"])
    american.trained(["the colour of the colour"]).save(tmp_path / "american")
    for each in (american, Corrector.load(tmp_path / "american")):
        assert each.correct("Colour is the colour of teh sky.") == "Color is the color of the sky."
        assert "colour" not in each
        assert "colour" not in each.suggest("colouur", 20) + each.suggest("colour", 20)


def test_a_word_takes_the_affixes_of_its_model(corrector):
    extended = corrector.with_words(["frobnicate/create", "zorbly/carry", "glorp/glorpless"])
    for word in ("frobnicated", "refrobnicating", "frobnication", "zorblies", "glorp"):
        assert word in extended
    for word in ("frobnicateness", "glorps", "glorpless"):
        assert word not in extended


def test_training_learns_words_and_bigrams_but_not_typos(corrector):
    notes = (
        "We compile the kernel with numba. Then we feed the bat.\n" * 30 + "It is teh end.\n" * 2
    )
    trained = corrector.trained([notes])
    assert trained.correct("a numba of teh kernels") == "a numba of the kernels"
    assert trained.suggest("nummba")[0] == "numba"
    assert trained.correct("we feed the baet.") == "we feed the bat."
    assert corrector.correct("we feed the baet.") != "we feed the bat."


def test_training_makes_a_recurring_rare_word_a_candidate(corrector):
    assert "silkie" not in corrector.suggest("silkiie")
    assert corrector.trained(["a silkie", "the silkie"]).suggest("silkiie")[0] == "silkie"


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("with_words", "word", "put it in a list"),
        ("trained", "some text", "put it in a list"),
        ("trained", ["1 2 3", ""], "no words"),
        ("correct", b"teh", "not bytes"),
        ("changes", None, "not NoneType"),
        pytest.param("readings", "a " * 40_000, "65,536", id="readings"),
    ],
)
def test_bad_arguments(corrector, method, argument, message):
    with pytest.raises(InputError, match=message):
        getattr(corrector, method)(argument)
