"""The accuracy that the default settings must reach on real text."""

import numpy as np
import pytest

import postagger
from postagger.induction import induce


@pytest.fixture(scope="module")
def brown(data):
    path = data / "nltk_data" / "corpora" / "brown.zip"
    path = path if path.exists() else path.with_suffix("")
    return {split: postagger.read_corpus(f"{path}:{split}") for split in ("train", "dev", "test")}


def compute_accuracy(tagger, corpus):
    return 100 * postagger.evaluate(tagger, corpus).accuracy


@pytest.mark.parametrize(("states", "minimum"), [(45, 86), (12, 72)])
def test_classes_of_brown(brown, states, minimum):
    assert (
        compute_accuracy(induce(brown["train"], states=states, jobs=2).tagger, brown["train"])
        >= minimum
    )


def test_refinement_improves_the_classes_of_web_text(data):
    corpus = postagger.read_corpus(data / "ud" / "en_ewt-ud-train.conllu")
    result = induce(corpus, states=17)
    assert compute_accuracy(result.tagger, corpus) >= max(
        70, compute_accuracy(result.start, corpus)
    )
    assert result.after.ambiguous_words > 100


def test_the_dictionary_of_brown(brown):
    corpus, lexicon = brown["train"], {}
    for word, label in sorted(
        set(zip(corpus.word_ids.tolist(), corpus.label_ids.tolist(), strict=True))
    ):
        lexicon.setdefault(corpus.words[word], []).append(corpus.labels[label][0])
    assert compute_accuracy(induce(corpus, lexicon=lexicon, jobs=2).tagger, corpus) >= 94


def test_adapting_helps_a_weak_model_and_does_not_harm_a_strong_one(brown):
    train, test = brown["train"], brown["test"]
    weak, strong = postagger.train(train.take(np.arange(200))), postagger.train(train)
    adapted = induce(train.take(np.arange(200, len(train))), init=weak, jobs=2).tagger
    assert 100 - compute_accuracy(adapted, test) <= 0.9 * (100 - compute_accuracy(weak, test))
    assert (
        compute_accuracy(induce(brown["dev"], init=strong).tagger, test)
        >= compute_accuracy(strong, test) - 0.1
    )
