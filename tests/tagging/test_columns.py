"""Lemmas and morphological features, from training to each way of asking for them."""

import pickle

import pytest

import postagger
from postagger import InputError, Tagger, Token
from postagger.corpus.corpus import Corpus

TEXT = "des zomat fupiront ."


def analyze(tagger, text=TEXT):
    [tokens] = tagger.tag_text(text, lemmas=True, features=True)
    return [(token.tag, token.lemma, token.features) for token in tokens]


def test_unknown_words_get_lemmas_and_features_that_agree(inflected, execution_mode):
    assert inflected.model.columns == ("universal", "fine", "lemma", "features")
    assert analyze(inflected) == [
        ("DET", "un", "Number=Plur"),
        ("NOUN", "zomat", "Number=Plur"),
        ("VERB", "fupirer", "Number=Plur|Tense=Pres"),
        ("PUNCT", ".", "_"),
    ]
    assert analyze(inflected, "un balan korite .")[1] == ("NOUN", "balan", "Number=Sing")
    assert inflected.lemmatize([[], TEXT.split()]) == [[], ["un", "zomat", "fupirer", "."]]


def test_a_token_has_only_the_requested_columns(inflected):
    plain, with_lemma = (inflected.tag_text(TEXT, lemmas=flag)[0][0] for flag in (False, True))
    assert (len(plain), plain.lemma, plain.features) == (7, None, None)
    assert (with_lemma[:7], with_lemma.lemma, with_lemma.features) == (plain, "un", None)
    assert isinstance(with_lemma, Token)
    assert pickle.loads(pickle.dumps(with_lemma)).lemma == "un"


def test_saving_and_pickling_keep_every_column(inflected):
    assert analyze(Tagger.from_bytes(inflected.to_bytes())) == analyze(inflected)
    assert pickle.loads(pickle.dumps(inflected)).to_bytes() == inflected.to_bytes()


def test_tagging_alone_loads_no_other_component(inflected):
    tagger = Tagger.from_bytes(inflected.to_bytes())
    tagger.tag_text(TEXT, probabilities=True)
    loaders = filter(None, [tagger.model.load_lemmatizer, tagger.model.load_feature_model])
    assert {load.cache_info().misses for load in loaders} == {0}


@pytest.mark.parametrize("column", ["lemmas", "features"])
def test_a_missing_column_names_a_model_that_has_it(column):
    with pytest.raises(InputError, match=f"brown has no {column}; use the model en"):
        postagger.load("brown").tag_text("Dogs bark.", **{column: True})


def test_a_lexicon_lemma_wins_for_its_tag(inflected, tmp_path):
    (tmp_path / "words.tsv").write_text("word\ttag\tlemma\nzomat\tNOUN\tzom\nzomat\tVERB\tzomer\n")
    for lexicon in tmp_path / "words.tsv", {"zomat": {"NOUN": "zom", "VERB": "zomer"}}:
        lemmas = inflected.with_lexicon(lexicon).lemmatize([TEXT.split()])
        assert lemmas == [["un", "zom", "fupirer", "."]]


@pytest.mark.parametrize("method", ["hmm", "crf"])
def test_sentences_without_a_column_do_not_teach_that_it_is_empty(inflected_sentences, method):
    tags_only = [[token[:3] for token in sentence] for sentence in inflected_sentences * 3]
    corpora = [Corpus.from_sentences(inflected_sentences, "a"), Corpus.from_sentences(tags_only)]
    tagger = postagger.train(Corpus.concatenate(corpora), method)
    assert analyze(tagger)[2] == ("VERB", "fupirer", "Number=Plur|Tense=Pres")


@pytest.mark.parametrize("method", ["hmm", "crf"])
def test_underscores_and_long_words_train(inflected_sentences, method):
    extra = [("_", "PUNCT", "P", "_", "_"), ("a" * 10_000, "NOUN", "N", "b", "Number=Sing")]
    tagger = postagger.train([*inflected_sentences, extra], method)
    assert all(tagger.lemmatize([["_", "a" * 10_000, "c" * 10_000]])[0])


def test_adapting_keeps_and_extends_the_columns(inflected_sentences):
    base = postagger.train(inflected_sentences, "crf")
    past = [
        [*sentence[:2], (sentence[2][3][:-2] + "ait", *sentence[2][1:4], "Tense=Past"), sentence[3]]
        for sentence in inflected_sentences[:60]
    ]
    adapted = postagger.train(past, init=base)
    assert analyze(adapted, "un zomat fupirait .")[2] == ("VERB", "fupirer", "Tense=Past")
    tags_only = [[token[:2] for token in sentence] for sentence in inflected_sentences]
    assert analyze(postagger.train(tags_only, init=base)) == analyze(base)


def test_adapting_adds_columns_that_the_base_lacks(inflected_sentences):
    base = postagger.train([[token[:3] for token in s] for s in inflected_sentences], "crf")
    adapted = postagger.train(inflected_sentences, init=base)
    assert analyze(adapted)[2] == ("VERB", "fupirer", "Number=Plur|Tense=Pres")


@pytest.mark.parametrize(
    ("training", "test", "minimums"),
    [
        ("fr_sequoia-ud-train.conllu.gz", "fr_sequoia-ud-test.conllu.gz", (98.0, 96.8, 98.6)),
        ("ru_gsd-ud-dev.conllu", "ru_gsd-ud-test.conllu", (93.6, 79.8, 90.8)),
    ],
    ids=["French", "Russian"],
)
def test_accuracy_on_treebanks(data, training, test, minimums):
    training, test = (postagger.read_corpus(data / "ud" / name) for name in (training, test))
    tagger = postagger.train(training, "crf", tokenizer="neutral")
    predicted = tagger.annotate(test.tokens(), lemmas=True, features=True).annotations
    for column, minimum in zip(("universal", "features", "lemma"), minimums, strict=True):
        pairs = zip(
            predicted[column].to_strings(), test.annotations[column].to_strings(), strict=True
        )
        assert 100 * sum(ours == gold for ours, gold in pairs) / test.word_count >= minimum
