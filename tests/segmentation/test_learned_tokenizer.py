import html
import io
import pickle
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postagger.corpus.corpus import Corpus
from postagger.corpus.sources import read_corpus
from postagger.errors import InputError
from postagger.runtime import jit
from postagger.segmentation import LearnedTokenizer, select_tokenizer, train_tokenizer
from postagger.segmentation.gold_segments import align_words
from postagger.segmentation.multiword_expander import PREFIX, SUFFIX, WHOLE, ExpansionRule
from postagger.segmentation.selection import compute_word_f1
from postagger.storage.archive import Archive, pack_strings, write_archive
from postagger.text import encode
from postagger.text.rule_tokenizer import RuleTokenizer

# Tokens are separated by a space, or by | where the text has none. _ is a space inside a word, and
# a multi-word token is followed by its words, as in du=de+le.
FRENCH = [
    "L'|enfant dort|.",
    "Il ouvre l'|armoire du=de+le voisin|.",
    "Elle n'|aime pas l'|hiver|.",
    "Il parle d'|amour au=à+le roi|.",
    "Elle mange des pommes|.",
    "Il achète des livres|.",
    "La fin des=de+les vacances arrive|.",
    "Le prix des=de+les livres monte|.",
    "Il a 12_000 livres|, elle 3_500|.",
    "Voir le chap. Deux|.",
    "Lire le chap. Trois|.",
    "Du=De+le pain|, merci|.",
]
CLITICS = [
    "Ele pode aliar-se=aliar+se a nós|.",
    "Ela vai deitar-se=deitar+se cedo|.",
    "Ele quer sentar-se=sentar+se aqui|.",
    "O guarda-chuva caiu|.",
    "Quiero darle=dar+le pan|.",
    "Quiero mandarle=mandar+le agua|.",
]
CHINESE = ["我们|喜欢|北京|。", "他们|喜欢|上海|。", "北京|很|大|。", "我|去|上海|了|。"]

FRAGMENTS = [
    *"aL 7.,'\"-/@:#(?!\n\r\té\u0301\u200d\u2029\u00a0。👍\ud83d",
    *["du ", "Du", "des ", "l'", "12 000", "chap. ", "Il ", "北京", "喜欢", "ar-se", "arle", ". "],
    *["\n\n", "&#39;", "<br />", "[1]", "**", "-\n", "http://", "n't", "Dr."],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join) | st.text()


def write_conllu(path, sentences):
    lines = []
    for sentence in sentences:
        tokens = sentence.replace("|", "| ").split()
        surface = [token.rstrip("|").partition("=")[0].replace("_", " ") for token in tokens]
        spaces = ["" if token.endswith("|") else " " for token in tokens]
        lines.append("# text = " + "".join(map(str.__add__, surface, spaces, strict=True)).strip())
        number = 1
        for token, form, space in zip(tokens, surface, spaces, strict=True):
            misc = "_" if space else "SpaceAfter=No"
            words = token.rstrip("|").partition("=")[2].split("+") if "=" in token else [form]
            if len(words) > 1:
                lines.append(
                    f"{number}-{number + len(words) - 1}\t{form}" + "\t_" * 7 + f"\t{misc}"
                )
            for word in words:
                lines.append(f"{number}\t{word}\t_\tX" + "\t_" * 5 + f"\t{misc}")
                number += 1
        lines.append("")
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


@pytest.fixture(scope="module")
def build_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.conllu"
    return lambda sentences: read_corpus(write_conllu(path, sentences))


@pytest.fixture(scope="module")
def tokenizer(build_corpus):
    return train_tokenizer(build_corpus(FRENCH + CLITICS + CHINESE), "neutral")


def split_text(tokenizer, text, **options):
    return tokenizer.segment(encode(text), keep_bom=True, **options).words.sentences()


def format_words(tokenizer, text):
    return " ‖ ".join(map("|".join, split_text(tokenizer, text)))


def save_and_load(fields, arrays):
    file = io.BytesIO()
    write_archive(file, "test", 1, {}, {}, components={"tokenizer": (fields, arrays)})
    file.seek(0)
    return LearnedTokenizer.from_archive(Archive(file, "a", "test", 1).get_component("tokenizer"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Elle n’ouvre pas l’école.", "Elle|n’|ouvre|pas|l’|école|."),
        ("Elle achète des pommes.", "Elle|achète|des|pommes|."),
        ("La fin des livres.", "La|fin|de|les|livres|."),
        ("Au roi. AU ROI.", "À|le|roi|. ‖ À|LE|ROI|."),
        ("Elle a 45 000 pommes.", "Elle|a|45 000|pommes|."),
        ("Il lit le chap. Six. Elle dort.", "Il|lit|le|chap.|Six|. ‖ Elle|dort|."),
        ("Ela pode calar-se.", "Ela|pode|calar|se|."),
        ("Quiero hablarle.", "Quiero|hablar|le|."),
        ("他们去北京了。我们喜欢上海。", "他们|去|北京|了|。 ‖ 我们|喜欢|上海|。"),
        (" \n", ""),
    ],
)
def test_conventions_of_the_corpus_apply_to_new_text(tokenizer, text, expected, execution_mode):
    assert format_words(tokenizer, text) == expected


@pytest.mark.parametrize(
    "token",
    ["https://a.org/l'eau-se?x=12", "l.darle@mail.fr", "darle.com", "👩\u200d👩\u200d👧", "🇫🇷"],
)
def test_urls_addresses_and_emoji_stay_whole(tokenizer, token):
    assert token in split_text(tokenizer, f"Il ouvre {token} ici.")[0]
    assert token in split_text(tokenizer, f"北京{token}上海。")[0]


def test_words_have_their_own_offsets_only_in_a_concatenative_token(tokenizer):
    words, source, ranges = tokenizer.segment(encode("\ufeffQuiero darle du pan aliar-se"))
    assert words.words() == ["Quiero", "dar", "le", "de", "le", "pan", "aliar", "se"]
    assert source.to_strings() == ["Quiero", "dar", "le", "du", "du", "pan", "aliar-se", "aliar-se"]
    assert ranges.tolist() == [[1, 3], [3, 5], [6, 8]]


def test_decomposed_and_escaped_text_is_split_as_plain_text(tokenizer):
    text = "Elle achète l'été du roi."
    expected = format_words(tokenizer, text)
    decomposed = format_words(tokenizer, unicodedata.normalize("NFD", text))
    assert unicodedata.normalize("NFC", decomposed) == expected
    assert html.unescape(format_words(tokenizer, html.escape(text))) == expected


def test_each_line_is_a_sentence_with_by_line(tokenizer):
    sentences = split_text(tokenizer, "Il dort. Il a 12\n000 livres", by_line=True)
    assert sentences == [["Il", "dort", ".", "Il", "a", "12"], ["000", "livres"]]


@given(texts, texts)
def test_lines_are_independent_with_by_line(tokenizer, first, second):
    first, second, both = (
        split_text(tokenizer, text, by_line=True) for text in (first, second, f"{first}\n{second}")
    )
    assert both == first + second


@settings(max_examples=300)
@given(texts, st.booleans())
def test_tokens_cover_all_but_white_space(tokenizer, text, by_line):
    words, source, ranges = tokenizer.segment(encode(text), by_line=by_line, keep_bom=True)
    tokens = source.take(np.flatnonzero(np.diff(source.starts, prepend=-1))).to_strings()
    assert "".join("".join(tokens).split()) == "".join(text.split())
    assert all(token and token == token.strip() for token in tokens)
    assert (np.diff(words.sentence_starts) > 0).all()
    is_multiword = np.zeros(source.size, np.bool_)
    for first, end in ranges:
        is_multiword[first:end] = True
        assert not np.isin(words.sentence_starts, range(first + 1, end)).any()
    assert words.spans.take(~is_multiword).to_strings() == source.take(~is_multiword).to_strings()


@settings(max_examples=200)
@given(texts)
def test_restarting_at_any_sentence_gives_the_same_result(tokenizer, text):
    words, source, _ = tokenizer.segment(encode(text), keep_bom=True)
    for index, first in enumerate(words.sentence_starts[:-1]):
        rest = tokenizer.segment(source.data[source.starts[first] :], keep_bom=True)
        assert rest.words.sentences() == words.sentences()[index:]


@settings(max_examples=200)
@given(texts, texts)
def test_paragraphs_are_independent(tokenizer, first, second):
    expected = split_text(tokenizer, first) + split_text(tokenizer, second)
    assert split_text(tokenizer, f"{first}\n\n{second}") == expected


@given(texts)
def test_interpreted_and_compiled_kernels_agree(tokenizer, text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "interpreter_budget_us", float("inf"))
        interpreted = split_text(tokenizer, text)
    with jit.force_compilation():
        assert split_text(tokenizer, text) == interpreted


def test_batches_do_not_change_the_result(tokenizer):
    text = "Il ouvre l'armoire du voisin. 北京很大。 "
    assert split_text(tokenizer, text * 5000) == split_text(tokenizer, text) * 5000


@pytest.mark.parametrize(
    "unit", ["北", "l'", "1 ", "arle", "a.", "\u0301", "é\u0301", ".[", "&amp"]
)
def test_no_text_is_lost_from_a_long_run(tokenizer, unit):
    source = tokenizer.segment(encode(unit * 100_000)).source
    assert "".join(source.to_strings()).replace(" ", "") == unit.strip() * 100_000


def test_sentences_only_keeps_the_words_of_the_rules(build_corpus, execution_mode):
    corpus = build_corpus(["I like it", "We do|n't", "It is fine", "We like it", "It is"] * 4)
    tokenizer = train_tokenizer(corpus, "ud", sentences_only=True)
    loaded = save_and_load(*tokenizer.to_component())
    words, _, ranges = loaded.segment(encode("I can't like it We like it"))
    assert words.sentences() == [["I", "ca", "n't", "like", "it"], ["We", "like", "it"]]
    assert ranges.tolist() == [[1, 3]]


def test_training_from_a_base_keeps_what_it_learned(build_corpus):
    base = train_tokenizer(build_corpus(FRENCH), "neutral")
    adapted = train_tokenizer(build_corpus(CLITICS), "ud", base=base)
    assert adapted.convention == "neutral"
    assert format_words(adapted, "L'eau du roi calar-se") == "L'|eau|de|le|roi|calar|se"


def test_saving_and_pickling_preserve_the_result(tokenizer):
    text = "Il a 12 000 livres du roi. Ele pode aliar-se. 北京很大。"
    for copy in (save_and_load(*tokenizer.to_component()), pickle.loads(pickle.dumps(tokenizer))):
        assert split_text(copy, text) == split_text(tokenizer, text)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("convention", "penn"),
        ("max_match_length", 1000),
        ("word_templates", np.full((1, 3), 200, np.uint8)),
        ("word_weights", np.zeros(12, np.int8)),
        ("sentence_weights", np.zeros(2, np.int8)),
        ("sentence_candidates", np.zeros(3, np.uint8)),
        ("word_candidates", np.zeros(3, np.uint8)),
        ("dictionary_entries", np.zeros((1, 1), np.int16)),
        ("expansion_rules", pack_strings(["0\tdu"])),
    ],
)
def test_a_damaged_component_is_refused(tokenizer, name, value):
    fields, arrays = tokenizer.to_component()
    (fields if name in fields else arrays)[name] = value
    with pytest.raises(InputError, match=name):
        save_and_load(fields, arrays)


@pytest.mark.parametrize(
    ("token", "words", "expected"),
    [
        ("Darle", "dar le", [("Dar", None), ("le", None)]),
        ("pelo", "por o", [("pelo", (WHOLE, "pelo", ("por", "o")))]),
        ("haciéndolo", "haciendo lo", [("haciéndo", (SUFFIX, "éndo", ("endo",))), ("lo", None)]),
        ("للبيت", "ل البيت", [("ل", None), ("لبيت", (PREFIX, "ل", ("ال",)))]),
    ],
)
def test_align_words(token, words, expected):
    assert align_words(token, tuple(words.split())) == expected
    for _, rule in expected:
        assert rule is None or ExpansionRule.from_string(ExpansionRule(*rule).to_string()) == rule


def test_the_rules_are_selected_without_spacing_or_where_they_fit(build_corpus):
    unspaced = Corpus.from_sentences([[("l'", "DET"), ("eau", "NOUN")]])
    assert select_tokenizer(unspaced, "neutral") == (RuleTokenizer("neutral"), None)
    with pytest.raises(InputError, match="does not record the spacing"):
        train_tokenizer(unspaced, "neutral")
    english = build_corpus(["I do|n't know|.", "It is well|-|known|."] * 10)
    assert select_tokenizer(english, "ud") == (RuleTokenizer("ud"), 1)
    assert select_tokenizer(english, "brown").tokenizer.name == "learned"


def test_selection_reports_held_out_f1_and_progress(build_corpus):
    fractions = []
    selection = select_tokenizer(build_corpus(FRENCH * 3), "neutral", progress=fractions.append)
    assert (selection.tokenizer.name, selection.held_out_word_f1) == ("learned", 1)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert select_tokenizer(build_corpus(CHINESE), "neutral").held_out_word_f1 is None


@pytest.mark.parametrize(
    ("treebank", "min_f1"),
    [("fr_sequoia", 0.98), ("de_gsd", 0.99), ("zh_gsdsimp", 0.83), ("he_iahltwiki", 0.88)],
)
def test_treebanks_and_twenty_of_their_sentences(data, treebank, min_f1):
    training, test = (
        read_corpus(data / "ud" / f"{treebank}-ud-{split}.conllu.gz") for split in ("dev", "test")
    )
    small = train_tokenizer(training.take(np.arange(20)), "neutral")
    assert compute_word_f1(small, test) > compute_word_f1(RuleTokenizer("neutral"), test)
    assert compute_word_f1(train_tokenizer(training, "neutral"), test) > min_f1
