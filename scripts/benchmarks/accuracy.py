"""Accuracy on the test splits, and training time, beside peers trained on the same column."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial

import nltk
import numpy as np
from benchmarks import peers
from benchmarks.measure import Cost, Score, Timing, get_data_directory, time_call, time_calls

import postagger
from postagger.corpus.corpus import Corpus

TITLE = "Accuracy and training"
HEADLINES = ["EWT test*", "EWT, *", "Brown, *", "A CRF trained on*", "train *"]

GENRES = ["answers", "email", "newsgroup", "reviews", "weblog"]
ADAPTATION_SENTENCE_COUNT = 400
TREEBANKS = {
    "English EWT": ("en_ewt", "train"),
    "French Sequoia": ("fr_sequoia", "train"),
    "Portuguese Bosque": ("pt_bosque", "train"),
    "Russian GSD (dev)": ("ru_gsd", "dev"),
    "German GSD (dev)": ("de_gsd", "dev"),
}


@cache
def load_corpus(name: str) -> Corpus:
    """Return a Brown split, or the treebank file whose name starts with `name`."""
    return postagger.read_corpus(
        name if ":" in name else next(get_data_directory().glob(f"ud/{name}*"))
    )


@cache
def train_once(train: Callable, corpus_name: str, tagset: str = "universal") -> tuple[object, Cost]:
    """Return the model that `train` makes from one tag column, and the cost of training it."""
    sentences, models = load_corpus(corpus_name).tagged_sentences(tagset), []
    cost = time_call(lambda: models.append(train(sentences)), budget=1e-9)
    return models[0], cost


def train_crf(sentences: peers.Tagged) -> postagger.Tagger:
    return postagger.train(sentences, "crf")


def compute_accuracy(predict: peers.Predict, test: Corpus, tagset: str) -> float:
    gold = np.concatenate(peers.get_tags(test.tagged_sentences(tagset)))
    return 100 * float((np.concatenate(predict(test.sentences())) == gold).mean())


def read_genres(split: str) -> np.ndarray:
    text = (get_data_directory() / "ud" / f"en_ewt-ud-{split}.conllu").read_text("utf-8")
    return np.array(re.findall(r"^# sent_id = (\w+)", text, re.MULTILINE))


def compare_trainers(
    task: str, training: str, test: str, *, with_crfsuite: bool
) -> Iterator[Score | Timing]:
    """Give every system the same single tag column. Times are for the universal one."""
    systems = {
        "postagger HMM": (postagger.train, lambda model: model.predict),
        "postagger CRF": (train_crf, lambda model: model.predict),
        "NLTK TnT": (peers.train_tnt, lambda model: lambda s: peers.get_tags(model.tag_sents(s))),
        "rustling HMM": (peers.train_rustling, lambda model: model),
    }
    if with_crfsuite:
        systems["python-crfsuite"] = peers.train_crfsuite, peers.crfsuite_predict
    for system, (train, get_predict) in systems.items():
        is_fast = system in ("postagger HMM", "NLTK TnT")
        for tagset in ("universal", "fine")[: 1 + is_fast]:
            predict = get_predict(train_once(train, training, tagset)[0])
            yield Score(task, tagset, system, compute_accuracy(predict, load_corpus(test), tagset))

    sentences, size = load_corpus(training).tagged_sentences(), load_corpus(training).word_count
    trainers = postagger.train, peers.train_tnt, peers.train_rustling
    cost, *peer_costs = time_calls(*(partial(train, sentences) for train in trainers), rounds=3)
    for peer, peer_cost in zip(("NLTK TnT", "rustling HMM"), peer_costs, strict=True):
        yield Timing("train an HMM", "Python", size, "tokens", cost, peer, peer_cost)
    if with_crfsuite:
        cost, peer_cost = (
            train_once(t, training, "universal")[1] for t in (train_crf, peers.train_crfsuite)
        )
        yield Timing("train a CRF", "Python", size, "tokens", cost, "python-crfsuite", peer_cost)


def score_treebanks() -> Iterator[Score | Timing]:
    for name, (treebank, split) in TREEBANKS.items():
        training, taggers = load_corpus(f"{treebank}-ud-{split}"), []
        train = partial(postagger.train, training, "crf", tokenizer="neutral")
        cost = time_call(lambda train=train, taggers=taggers: taggers.append(train()), budget=1e-9)
        result = postagger.evaluate(taggers[0], load_corpus(f"{treebank}-ud-test"))
        for measure, value in [
            ("UPOS", 100 * result.accuracy),
            ("UFeats", 100 * result.features_accuracy),
            ("lemmas", 100 * result.lemma_accuracy),
            ("calibration error", 100 * result.calibration_error),
            ("training seconds", cost.seconds),
            ("added MB", cost.megabytes),
        ]:
            yield Score("A CRF trained on one treebank", measure, name, value)


def score_shipped_models() -> Iterator[Score]:
    task, test, genres = (
        "EWT test, shipped models",
        load_corpus("en_ewt-ud-test"),
        read_genres("test"),
    )
    for name in ("en", "en-hmm"):
        tagger = postagger.load(name)
        yield from score_tagger(task, name, tagger, test)
        raw = postagger.evaluate_raw(tagger, test)
        scores = {"token F1": raw.token_f1, "sentence F1": raw.sentence_f1, "UPOS F1": raw.tag_f1}
        for measure, f1 in scores.items():
            yield Score("EWT test from raw text", measure, name, 100 * f1)
        subsets = {genre: test.take(np.flatnonzero(genres == genre)) for genre in GENRES}
        subsets["lower case"] = test.with_words(map(str.lower, test.words))
        subsets["upper case"] = test.with_words(map(str.upper, test.words))
        for measure, subset in subsets.items():
            accuracy = postagger.evaluate(tagger, subset).accuracy
            yield Score("EWT test by genre and case, UPOS", measure, name, 100 * accuracy)
    for system, tagset, predict in [
        ("spaCy en_core_web_sm", "universal", peers.load_spacy("pos_")),
        ("spaCy en_core_web_sm", "fine", peers.load_spacy()),
        ("nltk.pos_tag", "fine", lambda sentences: peers.get_tags(nltk.pos_tag_sents(sentences))),
    ]:
        yield Score(task, tagset, system, compute_accuracy(predict, test, tagset))


def score_tagger(task: str, system: str, tagger: postagger.Tagger, test: Corpus) -> Iterator[Score]:
    universal, fine = (postagger.evaluate(tagger, test, tagset) for tagset in ("universal", "fine"))
    yield Score(task, "universal", system, 100 * universal.accuracy)
    yield Score(task, "fine", system, 100 * fine.accuracy)
    yield Score(task, "unknown words", system, 100 * universal.unknown_accuracy)
    yield Score(task, "calibration error", system, 100 * universal.calibration_error)


def score_adaptation(genre: str) -> Iterator[Score]:
    """Hold `genre` out of a base model, and adapt that with a few hundred of its sentences."""
    training, test = load_corpus("en_ewt-ud-train"), load_corpus("en_ewt-ud-test")
    training = training.with_annotations({"universal": training.annotations["universal"]})
    is_genre, is_test_genre = read_genres("train") == genre, read_genres("test") == genre
    generator = np.random.default_rng(0)
    sample = training.take(
        generator.choice(np.flatnonzero(is_genre), ADAPTATION_SENTENCE_COUNT, replace=False)
    )
    train = partial(postagger.train, method="crf", tokenizer="ud")
    base = train(training.take(np.flatnonzero(~is_genre)))
    task = f"A CRF without one EWT genre, given {ADAPTATION_SENTENCE_COUNT} of its sentences"
    taggers = {"base": base, "from scratch": train(sample), "--init base": train(sample, init=base)}
    for system, tagger in taggers.items():
        for measure, mask in ((genre, is_test_genre), (f"all but {genre}", ~is_test_genre)):
            accuracy = postagger.evaluate(tagger, test.take(np.flatnonzero(mask))).accuracy
            yield Score(task, measure, system, 100 * accuracy)


def run() -> Iterator[Score | Timing]:
    warm_up = load_corpus("de_gsd-ud-dev").take(range(100))
    for method in ("hmm", "crf"):
        postagger.train(warm_up, method)
    yield from score_shipped_models()
    yield from score_treebanks()
    yield from compare_trainers(
        "Russian GSD, one column", "ru_gsd-ud-dev", "ru_gsd-ud-test", with_crfsuite=True
    )
    yield from compare_trainers(
        "EWT, one column", "en_ewt-ud-train", "en_ewt-ud-test", with_crfsuite=True
    )
    yield from compare_trainers(
        "Brown, one column", "brown:train", "brown:test", with_crfsuite=False
    )
    yield from score_tagger(
        "Brown, shipped model", "brown", postagger.load("brown"), load_corpus("brown:test")
    )
    yield from score_adaptation("email")
