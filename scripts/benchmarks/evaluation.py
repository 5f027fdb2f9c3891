"""Cross-validation against the same loop with NLTK's TnT, and finding planted annotation errors."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from benchmarks import peers
from benchmarks.measure import Score, Timing, get_data_directory, time_call, use_all_cores

import postagger
from postagger.corpus.annotations import Column
from postagger.corpus.corpus import Corpus
from postagger.evaluation.cross_validation import cross_validate
from postagger.evaluation.folds import ShuffledUnits

TITLE = "Evaluation"
HEADLINES = ["ten-fold*", "Annotation review*"]

FOLD_COUNT = 10
PLANTED_FRACTION = 0.01
REVIEWED_COUNT = 200


def run() -> Iterator[Timing | Score]:
    yield from time_cross_validation(postagger.read_corpus("brown"))
    ewt = postagger.read_corpus(get_data_directory() / "ud" / "en_ewt-ud-train.conllu")
    yield Score(
        "Annotation review, EWT train with 1% of UPOS tags changed",
        f"planted errors among the first {REVIEWED_COUNT}",
        "postagger HMM",
        100 * measure_planted_error_precision(ewt),
    )


def time_cross_validation(corpus: Corpus) -> Iterator[Timing]:
    """Both systems use the same folds, and neither is timed reading the corpus."""
    sentences = corpus.tagged_sentences()
    splits = ShuffledUnits.from_corpus(corpus, False, 0).create_splits(FOLD_COUNT, corpus.name)

    def cross_validate_tnt() -> list[float]:
        return [
            peers.train_tnt([sentences[i] for i in training]).accuracy([sentences[i] for i in test])
            for training, test in splits
        ]

    peer_cost = time_call(cross_validate_tnt, 1e-9)
    cross_validate(corpus, 2)  # loads the kernels
    call = partial(cross_validate, corpus, FOLD_COUNT)
    costs = {"one core": time_call(partial(call, jobs=1), 6)}
    with use_all_cores():
        costs["every core"] = time_call(call, 6)
    for cores, cost in costs.items():
        feature = f"ten-fold cross-validation of the HMM on Brown, {cores}"
        yield Timing(feature, "Python", corpus.word_count, "tokens", cost, "NLTK TnT", peer_cost)


def measure_planted_error_precision(corpus: Corpus, seed: int = 0) -> float:
    """Return the fraction of the top-ranked words whose UPOS was changed at random.

    A changed word receives another tag that its form has elsewhere in `corpus`.
    """
    rng, words = np.random.default_rng(seed), corpus.forms.to_strings()
    tags, tags_by_word = corpus.annotations["universal"].to_strings(), defaultdict(set)
    for word, tag in zip(words, tags, strict=True):
        tags_by_word[word].add(tag)
    ambiguous = [index for index, word in enumerate(words) if len(tags_by_word[word]) > 1]
    planted = rng.choice(ambiguous, round(PLANTED_FRACTION * len(words)), replace=False)
    for index in planted:
        tags[index] = str(rng.choice(sorted(tags_by_word[words[index]] - {tags[index]})))
    columns = {**corpus.annotations, "universal": Column.from_strings(tags)}
    result = cross_validate(corpus.with_annotations(columns), FOLD_COUNT, mistakes=True)
    reviewed = [
        corpus.sentence_starts[mistake.sentence_index] + mistake.word_index
        for mistake in (result.mistakes or [])[:REVIEWED_COUNT]
    ]
    return float(np.isin(reviewed, planted).mean())
