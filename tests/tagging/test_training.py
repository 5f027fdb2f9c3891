"""Training by counting and by gradient."""

from unicodedata import normalize

import numpy as np
import pytest

import postagger
from postagger import InputError
from postagger.corpus.corpus import Corpus
from postagger.tagging.inspection import END, emissions_of, transitions_from
from postagger.tagging.labels import MAX_LABELS, LabelledCorpus
from postagger.tagging.training import select_convention

METHODS = ["hmm", "crf"]


def parse_sentences(*lines):
    return [[tuple(item.rsplit("/", 1)) for item in line.split()] for line in lines]


def test_a_model_learns_both_tagsets_of_its_corpus(small, harbour):
    for tagset in ("universal", "fine"):
        assert postagger.evaluate(small, harbour, tagset).accuracy > 0.95
    assert {
        (t.universal, t.fine) for s in small.tag_text("Zebras outran the odd boat.") for t in s
    } <= set(harbour.labels)


@pytest.mark.parametrize("method", METHODS)
def test_the_same_corpus_gives_the_same_file(harbour, method):
    assert (
        postagger.train(harbour, method).to_bytes() == postagger.train(harbour, method).to_bytes()
    )


@pytest.mark.parametrize("order", [1, 2])
def test_every_context_of_an_hmm_has_a_distribution(harbour, order):
    repeated = Corpus.concatenate([harbour] * 12)
    general = postagger.train(repeated, order=order).model.scorer.transitions.general
    assert (len(general) > general.shape[1]) == (order == 2)
    np.testing.assert_allclose(np.exp(general).sum(1), 1, rtol=1e-5)


def test_first_order_is_the_textbook_model():
    corpus = parse_sentences("the/D dog/N runs/V", "the/D runs/N end/V", "dogs/N run/V") * 1000
    model = postagger.train(corpus, order=1).model
    assert len(model.state_labels) == 3
    assert transitions_from(model, "D")["N"] == pytest.approx(1, abs=0.01)
    assert transitions_from(model, "V")[END] == pytest.approx(1, abs=0.01)
    assert [
        (e.label[0], e.word_given_tag, e.tag_given_word) for e in emissions_of(model, "runs")
    ] == [
        ("N", pytest.approx(1 / 3), 0.5),
        ("V", pytest.approx(1 / 3), 0.5),
    ]


def test_tokens_with_no_tag_are_left_out(caplog):
    tagger = postagger.train([[("a", "D"), ("?", None), ("cat", "N")], [("?", "")]])
    assert sorted(tagger.model.vocabulary.words) == ["a", "cat"]
    assert "Left out 2 tokens" in caplog.text


def test_second_order_sees_two_tags_back():
    corpus = parse_sentences("a/A m/M x/P", "b/B m/M x/Q") * 20
    sentences = [["a", "m", "x"], ["b", "m", "x"]]
    assert [tags[-1] for tags in postagger.train(corpus).predict(sentences)] == ["P", "Q"]
    assert len({tags[-1] for tags in postagger.train(corpus, order=1).predict(sentences)}) == 1


@pytest.mark.parametrize("method", METHODS)
def test_unknown_words_are_tagged_by_suffix_and_shape(method):
    stems = ["bal", "cor", "dun", "fip", "gat", "hol", "jek", "kum", "lar", "mos"]
    patterns = [("{}ing", "V"), ("{}ness", "N"), ("X{}", "NAME"), ("{}", "OTHER")]
    corpus = [[("so", "S"), (form.format(stem), tag)] for stem in stems for form, tag in patterns]
    corpus += [[("so", "S"), (str(number), "NUM")] for number in range(30, 40)]
    words = ["wuging", "wugness", "Wug", "1987"]
    tags = postagger.train(corpus, method).predict([["so", word] for word in words])
    assert [pair[1] for pair in tags] == ["V", "N", "NAME", "NUM"]


def test_a_crf_can_use_the_next_word():
    corpus = parse_sentences("x/P then/T one/W", "x/Q then/T two/W") * 30
    tags = postagger.train(corpus, "crf").predict([["x", "then", "one"], ["x", "then", "two"]])
    assert [first for first, *_ in tags] == ["P", "Q"]


def test_labels_past_the_limit_merge_into_frequent_ones():
    corpus = [[("a", "X", f"T{tag}")] for tag in [*range(MAX_LABELS + 10), *range(MAX_LABELS)]]
    labelled = LabelledCorpus.from_corpus(Corpus.from_sentences(corpus))
    assert len(labelled.labels) == MAX_LABELS
    assert labelled.label_ids[MAX_LABELS : MAX_LABELS + 10].tolist() == [0] * 10


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_are_normalized_in_training_and_tagging(method, form):
    corpus = parse_sentences(normalize(form, "café/A office/B thé/C x/D"), "x/D x/D") * 10
    words = ["cafe\u0301", "o\ufb03ce", "th&eacute;"]
    assert postagger.train(corpus, method).tag(words) == list(zip(words, "ABC", strict=True))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "corpus",
    [
        parse_sentences("a/X b/X", "c/X"),
        parse_sentences("One/NUM sentence/NOUN"),
        parse_sentences("a/X"),
        [[("", "X"), ("a b", "Y Z")]],
        [[(f"w{i + j}", f"T{i + j}") for j in range(10)] for i in range(0, 2000, 10)] * 2,
    ],
    ids=["one tag", "one sentence", "one word", "odd words", "2,000 tags"],
)
def test_unusual_corpora_train_and_save(corpus, method):
    tagger = postagger.Tagger.from_bytes(postagger.train(corpus, method).to_bytes())
    words = [word for word, _ in corpus[0]]
    assert tagger.tag(words) == tagger.tag(words, "fine") == corpus[0]
    assert tagger.predict([["Unseen"]])[0][0] in tagger.model.tags("fine")


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "no tagged sentences"),
        ([[]], {}, "no tagged sentences"),
        (["ab cd"], {}, r"\(word, tag\)"),
        ([("the", "DT"), ("to", "TO")], {}, r"\(word, tag\)"),
        ([[("a", "X"), ("b", "X", "Y")]], {}, r"\(word, tag\)"),
        ([[("a", " ")]], {}, "empty"),
        ([[("a", "X\x1b")]], {}, "control character"),
        ([[("a", str(tag)) for tag in range(MAX_LABELS + 1)]], {}, "limit of 4,096"),
        (parse_sentences("a/X"), {"method": "svm"}, "hmm, crf"),
        (parse_sentences("a/X"), {"order": 3}, "1 or 2 for an HMM"),
        (parse_sentences("a/X"), {"method": "crf", "order": 2}, "1 for a CRF"),
        (parse_sentences("a/X"), {"tokenizer": "penn"}, "neutral"),
        (parse_sentences("a/X"), {"init": "brown"}, "adapts a CRF"),
        (parse_sentences("a/Q b/R"), {"init": "en"}, "not tagged in en's tags"),
    ],
)
def test_invalid_corpora_and_options_are_named(corpus, options, message):
    with pytest.raises(InputError, match=message):
        postagger.train(corpus, **options)


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("the man 's dog did n't bark", "ud"),
        ("the man's dog didn't bark", "brown"),
        ("the dog and the cat", "ud"),
        ("собака не лаяла", "neutral"),
        ("der Hund bellte in a", "neutral"),
    ],
)
def test_the_tokenizer_fits_the_corpus(text, tokenizer):
    assert (
        select_convention(Corpus.from_sentences([[(word, "X") for word in text.split()]]))
        == tokenizer
    )


def test_adapting_with_one_tagset_keeps_both_and_can_add_a_tag(en):
    domain = parse_sentences(
        "Run/VERB the/DET make/NOUN again/ADV ./PUNCT",
        "A/DET make/NOUN failed/VERB in/ADP foo_bar/CODE ./PUNCT",
        "We/PRON call/VERB foo_bar/CODE twice/ADV ./PUNCT",
    )
    adapted = postagger.train(domain * 10, init=en)
    assert adapted.tag(["They", "call", "foo_bar", "."])[2] == ("foo_bar", "CODE")
    assert adapted.predict([["She", "walked", "home", "."]], "fine")[0][:2] == ["PRP", "VBD"]
    assert "CODE" not in en.model.tags("universal")


def test_adapting_beats_the_base_and_training_from_scratch(data):
    train, dev = (
        postagger.read_corpus(data / "ud" / f"en_ewt-ud-{split}.conllu")
        for split in ("train", "dev")
    )
    # The treebank is in order of genre, with weblogs first and reviews last.
    base = postagger.train(train.take(np.arange(3000)), "crf")
    domain = train.take(np.arange(len(train) - 400, len(train)))
    adapted, from_scratch = postagger.train(domain, init=base), postagger.train(domain, "crf")
    reviews, weblogs = dev.take(np.arange(len(dev) - 500, len(dev))), dev.take(np.arange(200))

    def compute_accuracy(tagger, corpus):
        return postagger.evaluate(tagger, corpus).accuracy

    assert compute_accuracy(adapted, reviews) > max(
        compute_accuracy(base, reviews), compute_accuracy(from_scratch, reviews)
    )
    assert compute_accuracy(adapted, weblogs) > compute_accuracy(base, weblogs) - 0.005


@pytest.mark.parametrize(
    ("method", "train", "test", "universal", "fine"),
    [
        ("hmm", "en_ewt-ud-train", "en_ewt-ud-test", 0.950, 0.942),
        ("crf", "en_ewt-ud-train", "en_ewt-ud-test", 0.959, 0.95),
        ("crf", "ru_gsd-ud-dev", "ru_gsd-ud-test", 0.936, 0.92),
    ],
)
def test_accuracy_on_treebanks(data, method, train, test, universal, fine):
    train, test = (postagger.read_corpus(data / "ud" / f"{name}.conllu") for name in (train, test))
    tagger = postagger.train(train, method)
    assert postagger.evaluate(tagger, test).accuracy >= universal
    assert postagger.evaluate(tagger, test, "fine").accuracy >= fine


def test_a_crf_on_one_tag_column_is_calibrated(data):
    training, test = (
        postagger.read_corpus(data / "ud" / f"fr_sequoia-ud-{split}.conllu.gz")
        for split in ("train", "dev")
    )
    tagger = postagger.train(training.tagged_sentences(), "crf")
    assert postagger.evaluate(tagger, test).calibration_error < 0.01
