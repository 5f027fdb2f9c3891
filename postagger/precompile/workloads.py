"""Small calls of the public API that between them reach every kernel with the types users give it.

Each workload takes an empty directory. Inputs are small, because most calls are interpreted. The
models that are adapted are small too, since adapting one hashes all of its words.
"""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import postagger
from postagger import hmm, spelling
from postagger.choices import TABLE_FORMATS, TAGGED_FORMATS, UNTAGGED_FORMATS
from postagger.text import encode, tokenize
lazy from postagger.integrations.spacy import Component

type Workload = Callable[[Path], None]

TEXT = "The old dog didn't sleep. It can watch the rain, and we can't.\n\nZorblat & Zoë fly.\n"
SENTENCES = [["The", "old", "dog", "slept", "."], ["Zorblat", "can", "watch", "it", "."]]
CONTRACTION = (  # in CoNLL-U: a multi-word token that is not the concatenation of its words
    "1-2 du _ _ _ _ _ _ _ _\n1 de de ADP IN _ _ _ _ _\n2 le le DET DT _ _ _ _ _\n\n"
).replace(" ", "\t")
START, TRANSITIONS = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]


def tag_sentences(directory: Path) -> None:
    tagger = postagger.load("en")
    tagger.tag_sents(SENTENCES)
    tagger.tag(SENTENCES[0])
    tagger.lemmatize(SENTENCES)


def tag_text(directory: Path) -> None:
    tagger = postagger.load("en")
    tokenize(encode(TEXT)).sentences()
    tagger.tag_text(TEXT, probabilities=True, lemmas=True, features=True)
    for target_format in _list_available_formats(*TAGGED_FORMATS, *TABLE_FORMATS):
        postagger.tag_files(tagger, [], directory / "out", text=TEXT, target_format=target_format)


def tag_with_options(directory: Path) -> None:
    for name in "en", "en-hmm":
        tagger = postagger.load(name)
        for variant in tagger, tagger.with_lexicon({"Zorblat": "PROPN"}):
            variant.predict(SENTENCES)
            variant.tag_text(TEXT, probabilities=True)
            variant.probabilities(SENTENCES)
            variant.n_best(SENTENCES, 2)
        postagger.explain(tagger, "Time flies.")
    postagger.explain(tagger, "Time flies.", full=True)
    postagger.sample(tagger, 2, "universal", seed=0)
    if find_spec("spacy"):
        import spacy

        Component("en")(spacy.blank("en")(TEXT))


def convert_formats(directory: Path) -> None:
    tagger, output = postagger.load("en"), directory / "out"
    for source_format in UNTAGGED_FORMATS:
        postagger.tag_files(tagger, [], output, text=TEXT, source_format=source_format)
    for name in TAGGED_FORMATS:
        source = directory / f"source.{name}"
        postagger.tag_files(tagger, [], source, text=TEXT, target_format=name, probabilities=True)
        postagger.evaluate(tagger, postagger.read_corpus(source), mistakes=True)
        for target_format in TAGGED_FORMATS:
            postagger.tag_files(tagger, source, output, target_format=target_format, n_best=2)
    (directory / "corpus.csv").write_text("word,tag\ndog,NOUN\n")
    postagger.read_corpus(directory / "corpus.csv")
    (directory / "records.jsonl").write_text('{"text": "Dogs ran."}\n')
    postagger.tag_files(tagger, directory / "records.jsonl", output, field="text")
    if find_spec("pyarrow"):
        tagger.tag_texts([TEXT], lemmas=True, features=True, probabilities=True)


def train_taggers(directory: Path) -> None:
    path = directory / "corpus.conllu"
    postagger.tag_files(postagger.load("en"), [], path, text=TEXT * 20)
    with path.open("a", encoding="utf-8") as file:
        file.write(CONTRACTION * 20)
    corpus = postagger.read_corpus(path)
    for method, tokenizer in ("hmm", None), ("crf", "learned"):
        tagger = postagger.train(corpus, method, tokenizer=tokenizer)
        postagger.evaluate_raw(tagger, corpus)
    postagger.train(corpus, init=tagger)


def induce_taggers(directory: Path) -> None:
    sentences = SENTENCES * 20
    postagger.induce(sentences, states=3, iterations=1)
    postagger.induce(sentences, lexicon={"dog": "NOUN", "slept": "VERB"}, iterations=1)
    base = postagger.train(postagger.load("en").tag_sents(SENTENCES))
    postagger.induce(sentences, init=base, iterations=1)


def correct_spelling(directory: Path) -> None:
    corrector, text = spelling.Corrector.load(), TEXT + "I stayed beacuse it rained."
    corrector.suggest("beacuse")
    corrector.correct(text)
    corrector.readings(text)
    corrector.trained([TEXT])
    spelling.StubbyFingers.load().decode("hwllo")


def run_hmm_algorithms(directory: Path) -> None:
    symbols = np.arange(12) % 2
    _run_hmm_methods(hmm.HMM.random(3, 2), symbols)
    # Probabilities that would underflow take the extended-range kernels.
    _run_hmm_methods(hmm.HMM(START, np.eye(2), [[1, 1e-300], [1e-300, 1]]), np.sort(symbols))
    hmm.forward_backward(START, TRANSITIONS, np.zeros((3, 2)))
    chain = hmm.MarkovChain.fit(symbols)
    chain.log_probability(chain.sample([5]))
    hmm.ChainMixture.fit(symbols, [6, 6], 2).model.sample([5])


def run_hmm_families(directory: Path) -> None:
    means, variances = np.eye(2), np.ones((2, 2))
    observations = np.random.default_rng(0).integers(5, size=(12, 2))
    for family in (
        hmm.Gaussian(means, variances),
        hmm.Gaussian(means, [np.eye(2)] * 2),
        hmm.GaussianMixture(TRANSITIONS, [means] * 2, [variances] * 2),
        hmm.Poisson(means + 1),
        hmm.Autoregressive(np.zeros((2, 1, 2, 2)), [np.eye(2)] * 2),
    ):
        _run_hmm_methods(hmm.HMM(START, TRANSITIONS, family), observations)
    segmental = hmm.SemiMarkovHMM(START, 1 - np.eye(2), TRANSITIONS, TRANSITIONS)
    symbols = segmental.sample([12], seed=0).observations
    segmental.smooth(symbols)
    segmental.viterbi(symbols)
    segmental.sample_paths(symbols)
    segmental.fit(symbols, iterations=1)


def _run_hmm_methods(model: hmm.HMM, observations: np.ndarray) -> None:
    model.log_likelihood(observations)
    model.filter(observations)
    model.predict(observations)
    model.smooth(observations)
    model.pairwise(observations)
    model.viterbi(observations)
    model.posterior_decode(observations)
    model.sample_paths(observations)
    model.n_best(observations, 2)
    model.sample([5])
    model.fit(observations, iterations=1)
    model.fit(observations, iterations=1, method="viterbi")


def _list_available_formats(*formats: str) -> list[str]:
    return [name for name in formats if name not in TABLE_FORMATS or find_spec("pyarrow")]


# Tagging English text to any format. The package build compiles these.
TAGGING_WORKLOADS: list[Workload] = [tag_sentences, tag_text]
ALL_WORKLOADS: list[Workload] = [
    *TAGGING_WORKLOADS,
    tag_with_options,
    convert_formats,
    train_taggers,
    induce_taggers,
    correct_spelling,
    run_hmm_algorithms,
    run_hmm_families,
]
