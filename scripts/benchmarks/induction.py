"""Training without labels: accuracy before and after EM, beside hmmlearn given the same time.

hmmlearn runs with `implementation="scaling"`, its fastest setting. Timings use one core.
"""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from benchmarks.measure import POSTAGGER, Score, Timing, get_data_directory, time_call, time_command
from hmmlearn.hmm import CategoricalHMM

import postagger
from postagger.corpus.corpus import Corpus
from postagger.evaluation.cluster_metrics import (
    ClassScores,
    build_contingency_table,
    compute_class_scores,
)
from postagger.induction import Induction, induce

TITLE = "Induction"
HEADLINES = [
    "induce --states 45*",
    "induce --lexicon*",
    "induce --init",
    "induce --init, from 200*",
]

SINGLE_RUN_BUDGET = 1e-9  # seconds
TINY_SENTENCE_COUNT = 10
SEED_SENTENCE_COUNT = 200


def run() -> Iterator[Timing | Score]:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    train, dev, test = (postagger.read_corpus(f"brown:{part}") for part in ("train", "dev", "test"))
    web = postagger.read_corpus(get_data_directory() / "ud" / "en_ewt-ud-train.conllu")
    yield from compare_classes(web, "EWT train", 17)
    yield from compare_classes(train, "brown:train", 45)

    result = induce(train, lexicon=build_dictionary(train))
    yield from score_result("induce --lexicon, brown:train and its dictionary", result, train)
    seed_tagger = postagger.train(train.take(np.arange(SEED_SENTENCE_COUNT)))
    result = induce(train.take(np.arange(SEED_SENTENCE_COUNT, len(train))), init=seed_tagger)
    task = f"induce --init, from {SEED_SENTENCE_COUNT} tagged sentences, on brown:test"
    yield from score_result(task, result, test)
    result = induce(dev, init=postagger.train(train))
    task = "induce --init, from brown:train to brown:dev, on brown:test"
    yield from score_result(task, result, test)

    for sentence_count in (TINY_SENTENCE_COUNT, len(train) // 10):
        yield from time_modes(train.take(np.arange(sentence_count)), seed_tagger)


def score_result(task: str, result: Induction, corpus: Corpus) -> Iterator[Score]:
    for stage, tagger in (("start", result.start), ("refined", result.tagger)):
        evaluation, system = postagger.evaluate(tagger, corpus), f"postagger, {stage}"
        if evaluation.class_scores:
            yield from list_class_scores(task, system, evaluation.class_scores)
        else:
            yield Score(task, "accuracy", system, 100 * evaluation.accuracy)


def list_class_scores(task: str, system: str, scores: ClassScores) -> Iterator[Score]:
    yield Score(task, "many-to-one", system, 100 * scores.many_to_one)
    yield Score(task, "one-to-one", system, 100 * scores.one_to_one)
    yield Score(task, "V-measure", system, 100 * scores.v_measure)


def compare_classes(corpus: Corpus, name: str, state_count: int) -> Iterator[Timing | Score]:
    """Run hmmlearn on the same text, for whole iterations, until it has used at least our time."""
    task, results = f"induce --states {state_count}, {name}", []
    induce(corpus.take(np.arange(200)), states=state_count)
    cost = time_call(lambda: results.append(induce(corpus, states=state_count)), SINGLE_RUN_BUDGET)
    yield from score_result(task, results[0], corpus)
    yield Timing(task, "Python", corpus.word_count, "tokens", cost)

    peer = CategoricalHMM(state_count, n_iter=1, implementation="scaling", random_state=0)
    observations, lengths = corpus.word_ids[:, None], np.diff(corpus.sentence_starts)
    peer_seconds = 0.0
    while peer_seconds < cost.seconds:
        peer_seconds += time_call(
            partial(peer.fit, observations, lengths), SINGLE_RUN_BUDGET
        ).seconds
        peer.init_params = ""
    tags = corpus.annotations["universal"]
    shape = state_count, tags.values.size
    table = build_contingency_table(peer.predict(observations, lengths), tags.ids, shape)
    yield from list_class_scores(task, "hmmlearn, in the same time", compute_class_scores(table))


def build_dictionary(corpus: Corpus) -> dict[str, list[str]]:
    """Return the universal tags that each word has in `corpus`."""
    lexicon: dict[str, list[str]] = {}
    for word, tag in dict.fromkeys(*sentence for sentence in corpus.tagged_sentences()):
        lexicon.setdefault(word, []).append(tag)
    return lexicon


def time_modes(corpus: Corpus, base: postagger.Tagger) -> Iterator[Timing]:
    sentences, lexicon = corpus.sentences(), build_dictionary(corpus)
    with tempfile.TemporaryDirectory() as directory:
        text_path, lexicon_path, base_path, output_path = (
            Path(directory, name) for name in ("a.tokens", "a.tsv", "base.npz", "output.npz")
        )
        text_path.write_text("".join(f"{' '.join(words)}\n" for words in sentences))
        lexicon_path.write_text(
            "".join(f"{word}\t{tag}\n" for word, tags in lexicon.items() for tag in tags)
        )
        base.save(base_path)
        induce(text_path, lexicon=lexicon_path, iterations=1)  # compiles the readers
        for feature, option, value, argument in [
            ("induce --states 45", "states", 45, 45),
            ("induce --lexicon", "lexicon", lexicon, lexicon_path),
            ("induce --init", "init", base, base_path),
        ]:
            cost = time_call(partial(induce, sentences, **{option: value}), 0.3)
            yield Timing(feature, "Python", corpus.word_count, "tokens", cost)
            options = ["-o", output_path, f"--{option}", argument, "--jobs", 1]
            cost = time_command([POSTAGGER, "induce", text_path, *options], budget=1.0)
            yield Timing(feature, "shell", corpus.word_count, "tokens", cost)
