"""`induce` from Python, on an invented language and on arbitrary text."""

import io
import math
import signal
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import postagger
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.hmm.dense import batching
from postagger.induction import e_step, induce, tag_dictionary, unsupervised
from postagger.tagging.lexicon.lexicon import FIRST_UNSEEN_KEY
from postagger.tagging.serialization import read_model


def compute_accuracy(tagger, tagged):
    return postagger.evaluate(tagger, Corpus.from_sentences(tagged)).accuracy


def test_classes_match_the_tags_and_refinement_splits_an_ambiguous_word(tagged, sentences):
    result = induce(sentences, states=5)
    assert 0.95 < compute_accuracy(result.start, tagged) < compute_accuracy(result.tagger, tagged)
    assert (result.before.ambiguous_words, result.after.ambiguous_words) == (0, 1)
    [known, ambiguous, unseen] = result.tagger.predict(
        [["ta", "balon", "balez", "."], ["ta", "wug", "wug", "."], ["ta", "zorkon", "zorkez", "."]]
    )
    assert known == ambiguous == unseen
    assert len(set(known)) == 4


def test_classes_are_listed_with_their_typical_words(sentences):
    classes = induce(sentences, states=5).classes(words=3)
    assert {"ta", "se", "ko"} in [set(word_class.words) for word_class in classes]
    assert [word_class.tag for word_class in classes] == ["C1", "C2", "C3", "C4", "C5"]
    assert classes[0].share > classes[-1].share
    assert sum(word_class.share for word_class in classes) == pytest.approx(1)


def test_held_out_likelihood_prefers_the_true_number_of_classes(sentences):
    scores = {n: induce(sentences, states=n).after.held_out_log_likelihood for n in (2, 5, 60)}
    assert max(scores, key=scores.get) == 5


def test_one_class_scores_the_text_as_a_bag_of_words(sentences):
    counts = Counter(word for sentence in sentences for word in sentence)
    expected = sum(n * math.log(n / counts.total()) for n in counts.values()) / counts.total()
    result = induce(sentences, states=1, held_out=sentences[:3])
    assert result.before.log_likelihood == pytest.approx(expected, abs=1e-3)


def test_held_out_words_are_in_the_final_model(sentences):
    text = [[f"once{number}", *sentence] for number, sentence in enumerate(sentences)]
    result = induce(text, states=5)
    assert result.held_out is not None
    assert set(result.tagger.model.vocabulary.words) == {word for words in text for word in words}
    assert result.tagger.model.provenance.sentences == len(text)


def test_random_restarts_increase_the_likelihood_and_the_best_is_kept(sentences):
    result = induce(sentences, states=5, start="random", restarts=2, iterations=8)
    runs = [[step.log_likelihood for step in result.steps if step.run == n] for n in range(3)]
    assert all(len(run) == 9 and all(a < b for a, b in pairwise(run)) for run in runs)
    assert result.after.log_likelihood == runs[result.kept_run][-1] == max(r[-1] for r in runs)
    assert len({run[0] for run in runs}) == 3


def test_a_whole_dictionary_gives_the_tags(tagged, sentences, lexicon):
    tagger = induce(sentences, lexicon=lexicon | {"absent": "ADJ", "balon": "ADJ"}).tagger
    assert tagger.predict([["ta", "wug", "wug", "."]]) == [["DET", "NOUN", "VERB", "PUNCT"]]
    assert tagger.predict([["ta", "absent", "balon", "."]]) == [["DET", "ADJ", "ADJ", "PUNCT"]]
    assert compute_accuracy(induce(sentences, lexicon=lexicon).tagger, tagged) == 1


def test_unlisted_words_are_predicted(tagged, sentences, lexicon):
    partial_lexicon = {word: lexicon[word] for word in [*list(lexicon)[::9], "ta", "balish", "."]}
    tagger = induce(sentences, lexicon=partial_lexicon).tagger
    assert compute_accuracy(tagger, tagged) > 0.97
    assert tagger.predict([["se", "zorkon", "zorkez", "."]]) == [["DET", "NOUN", "VERB", "PUNCT"]]


def test_a_capital_that_only_starts_sentences_shares_the_entry(sentences, lexicon):
    text = [[first.title(), *rest] for first, *rest in sentences]
    tagger = induce(text, lexicon=lexicon | {"ko": "ODD"}).tagger
    assert tagger.predict([["Ko", "balon", "balez", "."]])[0][0] == "ODD"


def test_a_very_ambiguous_dictionary_gives_a_first_order_model(sentences, lexicon):
    tags = list("ABCDEFGHIJKL")
    tagger = induce(sentences[:50], lexicon=dict.fromkeys(lexicon, tags)).tagger
    assert (tagger.model.order, tagger.model.tags("fine")) == (1, tags)


def test_adapting_keeps_both_tagsets_and_the_labelled_counts(tagged, sentences):
    base = postagger.train([[(word, tag, tag.lower()) for word, tag in s] for s in tagged[:4]])
    result = induce(sentences, init=base)
    assert result.tagger.model.labels == base.model.labels
    assert (
        compute_accuracy(result.tagger, tagged)
        > compute_accuracy(base, tagged)
        == compute_accuracy(result.start, tagged)
    )

    def count_emissions(tagger):
        words, word_counts = tagger.model.vocabulary.words, tagger.model.vocabulary.word_counts
        cells = zip(word_counts.rows, word_counts.states, word_counts.counts, strict=True)
        return Counter({(words[row], state): count for row, state, count in cells})

    assert count_emissions(result.tagger) > count_emissions(base)
    assert np.array_equal(
        result.tagger.model.provenance.fingerprints, base.model.provenance.fingerprints
    )


def test_adapting_keeps_the_tokenizer_features_and_lemmatizer(tagged, sentences, tmp_path):
    rows = [
        f"{index}\t{word}\t{word[:3]}\t{tag}\t_\t{'Number=Sing' if tag == 'NOUN' else '_'}"
        f"\t_\t_\t_\t{'SpaceAfter=No' if index == len(sentence) - 1 else '_'}\n"
        + "\n"
        * (index == len(sentence))
        for sentence in tagged[:60]
        for index, (word, tag) in enumerate(sentence, 1)
    ]
    (tmp_path / "base.conllu").write_text("".join(rows))
    base = postagger.train(postagger.read_corpus(tmp_path / "base.conllu"), tokenizer="learned")
    result = induce(sentences, init=base, output=tmp_path / "adapted.npz")
    assert result.tagger.model.tokenizer is base.model.tokenizer
    adapted = postagger.load(tmp_path / "adapted.npz")
    assert adapted.model.tokenizer.name == "learned"
    [[_, noun, _, _]] = adapted.tag_text("ta balon balez.", lemmas=True, features=True)
    assert (noun.lemma, noun.features) == ("bal", "Number=Sing")
    assert FIRST_UNSEEN_KEY in base.model.vocabulary.keys
    assert FIRST_UNSEEN_KEY in adapted.model.vocabulary.keys


def test_an_add_k_model_is_rejected(tagged, sentences):
    with pytest.raises(InputError, match="add-k"):
        induce(sentences, init=postagger.train(tagged[:5], pseudo_count=0))


def test_words_are_normalized_as_in_tagging():
    text = [["ta", "cafe\u0301"], ["ta", "caf\xe9"]]
    tagger = induce(text, lexicon={"ta": "DET", "cafe\u0301": "NOUN"}).tagger
    assert sorted(tagger.model.vocabulary.words) == ["caf\xe9", "ta"]
    assert tagger.predict(text) == [["DET", "NOUN"]] * 2


def test_the_model_depends_on_the_seed_alone_and_not_on_threads(sentences, mode, monkeypatch):
    monkeypatch.setattr(e_step, "BATCH_TOKENS", 500)
    monkeypatch.setattr(batching, "BATCH_CELLS", 4000)
    one, three = (
        induce(iter(sentences), jobs=jobs, seed=7, iterations=2, **mode) for jobs in (1, 3)
    )
    assert one.steps == three.steps
    assert one.tagger.to_bytes() == three.tagger.to_bytes()


def test_tags_in_a_corpus_are_ignored(tagged, sentences, mode):
    corpus = Corpus.from_sentences(tagged)
    assert induce(corpus, **mode).tagger.to_bytes() == induce(sentences, **mode).tagger.to_bytes()


@pytest.fixture
def default_sigint_handler():
    """A test run in the background would otherwise ignore the signal."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def test_ctrl_c_saves_the_last_iteration_beside_the_output(
    sentences, mode, tmp_path, default_sigint_handler
):
    def interrupt(step):
        if step.iteration == 1:
            signal.raise_signal(signal.SIGINT)

    output, mode = tmp_path / "model.npz", mode | {"restarts": 0, "held_out": sentences[:2]}
    output.write_text("older")
    with pytest.raises(KeyboardInterrupt):
        induce(sentences, output=output, progress=interrupt, **mode)
    assert output.read_text() == "older"
    expected = induce(sentences, iterations=1, **mode).tagger
    assert postagger.load(f"{output}.partial").to_bytes() == expected.to_bytes()


TOKENS = st.sampled_from(
    ["a", "A", "b", "the", "The", "ran", ".", "--", "—", "7", "", "é", "語", "x y"]
)


@settings(max_examples=40)
@given(st.lists(st.lists(TOKENS, max_size=8), min_size=1, max_size=8).filter(any), st.data())
def test_any_text_gives_finite_likelihoods_and_a_model_that_loads(text, data):
    words = sorted({word for sentence in text for word in sentence})
    states = data.draw(st.integers(1, len(words)))
    for mode in (
        {"states": states},
        {"states": states, "start": "random"},
        {"lexicon": {words[0]: ["X", "Y"], "other": "Z"}},
        {"init": postagger.train([[("a", "X"), ("b", "Y")]])},
    ):
        result = induce(
            text, held_out=[["a", "new"]], iterations=data.draw(st.integers(0, 3)), **mode
        )
        scores = [step.log_likelihood for step in result.steps]
        assert all(-math.inf < score < 1e-6 for score in scores)
        assert math.isfinite(result.after.held_out_log_likelihood)
        tagger = postagger.Tagger(read_model(io.BytesIO(result.tagger.to_bytes()), "model"))
        assert set(tagger.predict([[*words, "new"]])[0]) <= set(tagger.model.tags("universal"))


TEXT = [["a", "b", "c"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ([], {"states": 2}, "no text"),
        ([[], []], {"states": 2}, "no text"),
        ([[("a", "X")]], {"states": 1}, "lists of untagged words"),
        ([["a"], "b c"], {"states": 1}, "lists of untagged words"),
        (5, {"states": 1}, "lists of untagged words"),
        (TEXT, {"states": 2.5}, "must be an integer"),
        (TEXT, {"states": unsupervised.MAX_CLASS_COUNT + 1}, "at most 500"),
        (TEXT, {"states": 2, "start": "warm"}, "`start` must be one of"),
        (TEXT, {"states": 2, "tokenizer": "penn"}, "penn"),
        (TEXT, {"states": 2, "tokenizer": "learned"}, "only from `init`"),
        (TEXT, {"states": 2, "held_out": []}, "no text"),
        (TEXT, {"lexicon": {}}, "lists no words"),
        (TEXT, {"lexicon": {1: "X"}}, "must be strings"),
        (TEXT, {"lexicon": {"a": " "}}, "empty or unprintable"),
        (TEXT, {"lexicon": {"a": map(str, range(65))}}, "65 tags, over the limit"),
        (
            TEXT,
            {"lexicon": {f"w{n}": str(n) for n in range(tag_dictionary.MAX_LABELS + 1)}},
            "limit",
        ),
        ([list(map(str, range(70_000)))], {"states": 500, "start": "random"}, "at most 479"),
    ],
)
def test_invalid_arguments_are_rejected(text, options, message):
    with pytest.raises(InputError, match=message):
        induce(text, **options)
