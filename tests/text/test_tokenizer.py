import html
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postagger.errors import InputError
from postagger.runtime import jit
from postagger.text import CONVENTIONS, encode, tokenize
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.rule_tokenizer.scanner import MAX_SENTENCE_TOKENS, MAX_TOKEN_BYTES
from postagger.text.tokens import compute_character_offsets

LABELLED_CASES = (
    Path(__file__).with_name("model_labelled_tokens.jsonl").read_text("utf-8").splitlines()
)
FAMILY = "👩\u200d👩\u200d👧"

# Text, and its tokens separated by spaces, with ‖ between sentences.
ANY_CONVENTION = [
    ("(See https://a.org/Bank_(river), now)", "( See https://a.org/Bank_(river) , now )"),
    ("At www.a.com/b?c=1&d=2. Or a.org/path.", "At www.a.com/b?c=1&d=2 . ‖ Or a.org/path ."),
    ("<mailto:a@b.org> a.b+c@mail.co.uk;", "< mailto:a@b.org > a.b+c@mail.co.uk ;"),
    (f"Hi{FAMILY}👍🏽🇫🇷🇩🇪❤\ufe0f", f"Hi {FAMILY} 👍🏽 🇫🇷 🇩🇪 ❤\ufe0f"),
    ("ok :-) <3 #topic @name &amp;", "ok :-) <3 #topic @name &amp;"),
    ("nai\u0308ve co\u00adoperate", "nai\u0308ve co\u00adoperate"),
    ("3.14, 1,000,000 or -5 on 2001-09-30", "3.14 , 1,000,000 or -5 on 2001-09-30"),
    ("C++, F# and AT&T, not i++", "C++ , F# and AT&T , not i ++"),
    ("Dr. Weber kam. Er ging.", "Dr. Weber kam . ‖ Er ging ."),
    ('"Why?" he asked... Well?! Yes', '" Why ? " he asked ... ‖ Well ?! ‖ Yes'),
    ("A line is\nwrapped here\n\nand ends", "A line is wrapped here ‖ and ends"),
    ("Bring:\n- tea\n- bread", "Bring : ‖ - tea ‖ - bread"),
    ("\ufeffHello", "Hello"),
    ("Привет, мир! Как дела?", "Привет , мир ! ‖ Как дела ?"),
    ("你好，世界。再见！", "你 好 ， 世 界 。 ‖ 再 见 ！"),
    ("नमस्ते दुनिया। आप कैसे हैं?", "नमस्ते दुनिया । ‖ आप कैसे हैं ?"),
    ("مرحبا، كيف حالك؟ أنا بخير.", "مرحبا ، كيف حالك ؟ ‖ أنا بخير ."),
    ("¿Qué tal? ¡Bien! «Oui.» Non.", "¿ Qué tal ? ‖ ¡ Bien ! ‖ « Oui . » ‖ Non ."),
    ("见https://a.org/wiki/北京，或a.org/b了解", "见 https://a.org/wiki/北京 ， 或 a.org/b 了 解"),
    ("1️⃣Heat Step1️⃣ #️⃣2⃣ ❤️#up", "1️⃣ Heat Step 1️⃣ #️⃣ 2⃣ ❤️ #up"),
    ('צה"ל צה״ל ג׳ון וכו׳ "כן" col·lecció', 'צה"ל צה״ל ג׳ון וכו׳ " כן " col·lecció'),
    ("caf&eacute; AT&amp;T &quot;Go.&quot; So", "caf&eacute; AT&amp;T &quot; Go . &quot; ‖ So"),
    ("It is.&nbsp;So is this.", "It is . &nbsp; ‖ So is this ."),
    ("care-\r\n  fully, anti-\n\nbody, 5-\n6", "care-\r\n  fully , anti - ‖ body , 5 - 6"),
    ("Cold.<br /><BR>hot<p>Tea</p>\nno", "Cold . <br /> <BR> ‖ hot ‖ <p> Tea </p> ‖ no"),
    ("<b>Stop.</b> Then go", "<b> Stop . </b> ‖ Then go"),
    ("Oak.[1][note 2] Elm.²³ Ash", "Oak . [ 1 ] [ note 2 ] ‖ Elm . ² ³ ‖ Ash"),
    ("In spring.4 It grew", "In spring . 4 ‖ It grew"),
    ('**Go.** *"Do!"* _No._ Yes', '** Go . ** ‖ * " Do ! " * ‖ _ No . _ ‖ Yes'),
]
CITATIONS = [
    "It is barred by Fed. R. Civ. P. 9(b).",
    "See Alder v. Birch, 12 F. Supp. 2d 34 (D. Mass. 1999).",
    "See Cal. Civ. Proc. Code § 425.16 and Tex. Penal Code Ann. § 22.01.",
    "See Oak v. The Mill, 98 So. 2d 7 (Fla. Dist. Ct. App. 1957), 4 Harv. L. Rev. 193.",
    "It passed as Pub. L. No. 111-148, 124 Stat. 119, and 75 Fed. Reg. 100.",
]
FRAGMENTS = [
    *"aAzM 7.,'’\"-/@:#&;()?!_\n\r\t\0é\u0301\u200d\u2029\u00a0世。👍🇫\ud83d",
    *["the ", "The ", "cannot ", "so, ", "n't", "Dr.", "5 PM ", "http://", "www.", ". ", "\n\n"],
    *["&amp;", "&#39;", "#39;", "&nbsp;", "<br>", "<p>", "</b>", "[1]", "**", "-\n", "\u20e3"],
    *["its ", "not ", "w/", "=", ">", ".pdf"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join) | st.text()
conventions = st.sampled_from(CONVENTIONS)


def split_text(text, convention="ud", **options):
    return tokenize(encode(text), convention, **options).sentences()


def format_tokens(text, convention="ud"):
    return " ‖ ".join(map(" ".join, split_text(text, convention)))


@pytest.mark.parametrize("case", [*map(json.loads, LABELLED_CASES)], ids=lambda case: case["kind"])
def test_model_labelled_cases(case, execution_mode):
    assert split_text(case["text"]) == case["sentences"]


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize(("text", "expected"), ANY_CONVENTION)
def test_token_types(text, expected, convention, execution_mode):
    assert format_tokens(text, convention) == expected


@pytest.mark.parametrize(
    ("convention", "expected"),
    [
        ("ud", "I can not say Jo 's well - off girls ' $ 20 is n’t 8 % of 5 km"),
        ("brown", "I cannot say Jo's well-off girls' $20 isn’t 8% of 5km"),
        ("neutral", "I cannot say Jo's well-off girls ' $ 20 isn’t 8 % of 5km"),
    ],
)
def test_conventions(convention, expected, execution_mode):
    assert (
        format_tokens("I cannot say Jo's well-off girls' $20 isn’t 8% of 5km", convention)
        == expected
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("its a pity your not here", "it s a pity you r not here"),
        ("its no-fly zone and your A grade", "its no - fly zone and your A grade"),
        ("alot w/ cream, atleast w/o milk", "a lot w/ cream , at least w/o milk"),
        ("a -> b <=> c >= d ==-- e", "a -> b <=> c >= d ==-- e"),
        ("x=-1 and y<-2 --3", "x = -1 and y < -2 -- 3"),
        ("a .pdf from Example.Com", "a .pdf from Example.Com"),
        ("the vice-chair", "the vice-chair"),
    ],
)
def test_informal_spellings(text, expected, execution_mode):
    assert format_tokens(text) == expected


@pytest.mark.parametrize("citation", CITATIONS)
def test_no_sentence_ends_inside_a_citation(citation):
    sentences = split_text(f"I met Ann. J. Lee left. {citation} We agree.")
    assert len(sentences) == 4
    assert "".join(sentences[2]) == citation.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I didn't say Jo’s cannot", [["did", "n't"], ["Jo", "’s"], ["can", "not"]]),
        ("Ask Acme Inc. You shouldn't've", [["should", "n't", "'ve"]]),
        ("the girls' 5km 'walks' wasn&#39;t", [["girls", "'"], ["was", "n&#39;t"]]),
    ],
)
def test_contractions_are_multiword_tokens(text, expected, execution_mode):
    segmentation = RuleTokenizer("ud").segment(encode(text))
    words = segmentation.words.words()
    assert [words[first:end] for first, end in segmentation.multiword_tokens] == expected


@given(st.text("ab '\".,&é<>!A", max_size=30), conventions)
def test_entities_are_tokenized_as_their_characters(text, convention):
    escaped = html.escape(text).replace("é", "&#233;")
    sentences = [list(map(html.unescape, sentence)) for sentence in split_text(escaped, convention)]
    assert sentences == split_text(text, convention)


def test_unknown_convention():
    with pytest.raises(InputError, match="ud, brown, neutral"):
        split_text("a", "penn")


def test_every_unicode_space_separates_words():
    spaces = [char for char in map(chr, range(sys.maxunicode)) if char.isspace()]
    words = tokenize(encode("ab".join(spaces))).words()
    assert words == ["ab"] * (len(spaces) - 1)


def test_by_line():
    assert split_text("One. Two\nthree", by_line=True) == [["One", ".", "Two"], ["three"]]
    assert split_text("a<br>care-\nfully", by_line=True) == [["a", "<br>", "care", "-"], ["fully"]]


@settings(max_examples=300)
@given(texts, conventions, st.booleans())
def test_tokens_rebuild_the_input(text, convention, by_line):
    tokens = tokenize(encode(text), convention, by_line=by_line)
    words = tokens.words()
    assert all(words)
    assert words == list(map(str.strip, words))
    assert "".join("".join(words).split()) == "".join(text.removeprefix("\ufeff").split())
    starts, ends = compute_character_offsets(tokens.data, np.stack((tokens.starts, tokens.ends)))
    assert [text[start:end] for start, end in zip(starts, ends, strict=True)] == words
    assert (np.diff(tokens.sentence_starts) > 0).all()


@settings(max_examples=300)
@given(texts, conventions)
def test_restarting_at_any_sentence_gives_the_same_result(text, convention):
    tokens = tokenize(encode(text), convention, keep_bom=True)
    for index, first in enumerate(tokens.sentence_starts[:-1]):
        rest = tokenize(tokens.data[tokens.starts[first] :], convention, keep_bom=True)
        assert rest.sentences() == tokens.sentences()[index:]


@settings(max_examples=300)
@given(texts, texts, conventions)
def test_paragraphs_are_independent(first, second, convention):
    first, second, both = (
        split_text(text, convention, keep_bom=True)
        for text in (first, second, f"{first}\n\n{second}")
    )
    assert both == first + second


@given(texts, conventions, st.booleans())
def test_interpreted_and_compiled_kernels_agree(text, convention, by_line):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "interpreter_budget_us", float("inf"))
        interpreted = split_text(text, convention, by_line=by_line)
        patch.setattr(jit, "interpreter_budget_us", 0)
        assert split_text(text, convention, by_line=by_line) == interpreted


@given(texts, conventions)
def test_the_fast_path_for_plain_words_changes_nothing(text, convention):
    """The fast path applies before a space, but not before a tab."""
    assert split_text(text, convention) == split_text(text.replace(" ", "\t"), convention)


@pytest.mark.parametrize("unit", ["word ", "so, ", "so, on "])
def test_an_overlong_sentence_is_split(unit):
    lengths = [len(sentence) for sentence in split_text(unit * 2500)]
    assert set(lengths[:-1]) == {MAX_SENTENCE_TOKENS}


@pytest.mark.parametrize(
    ("unit", "repeat_count"),
    [("a", 400_000), ("é", MAX_TOKEN_BYTES), ("7.", 50_000), ("a@", 50_000), ("a'", 50_000)],
)
def test_no_text_is_lost_from_a_long_run(unit, repeat_count):
    tokens = tokenize(encode(unit * repeat_count))
    assert "".join(tokens.words()) == unit * repeat_count
    assert (tokens.ends - tokens.starts).max() <= MAX_TOKEN_BYTES
