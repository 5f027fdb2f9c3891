"""The result of induction, and its summary statistics."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from postagger.containers.ragged import split_rows
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.corpus import Corpus
from postagger.induction.e_step import compute_held_out_log_likelihood
from postagger.induction.iterations import ModelBuilder, Step
from postagger.storage.paths import PathLike
from postagger.tagging.model import TaggerModel
from postagger.tagging.tagger import Tagger

MIN_SECOND_TAG_PROBABILITY = 0.05  # for a word to count as ambiguous
MIN_RELATIVE_FREQUENCY = 0.002  # of a listed word, relative to its class's most frequent word


class Summary(NamedTuple):
    """The statistics of one model. Log likelihoods are in nats per token."""

    log_likelihood: float
    held_out_log_likelihood: float | None
    ambiguous_words: int


class WordClass(NamedTuple):
    tag: str
    share: float  # the fraction of all tokens
    words: list[str]  # by descending frequency in the class


@dataclass(frozen=True)
class Induction:
    """An induced tagger and its training history."""

    tagger: Tagger
    steps: list[Step]  # of every run
    kept_run: int
    before: Summary
    after: Summary
    held_out: str | None  # the name of the held-out corpus
    _build_initial_model: ModelBuilder = field(repr=False)

    @cached_property
    def start(self) -> Tagger:
        """The tagger before the first iteration."""
        return Tagger(self._build_initial_model())

    def save(self, path: PathLike) -> None:
        self.tagger.save(path)

    def classes(self, words: int = 10) -> list[WordClass]:
        """Return each class or universal tag, with up to `words` of its most frequent words."""
        model = self.tagger.model
        tags, forms, counts = model.tags("universal"), model.vocabulary.words, _count_tags(model)
        by_tag = SparseCounts.from_triples(counts.states, counts.rows, counts.counts, len(tags))
        fractions = by_tag.sum_rows() / by_tag.counts.sum(dtype=float)
        frequent = by_tag.prune_rows(MIN_RELATIVE_FREQUENCY, words)
        word_lists = split_rows([forms[word_id] for word_id in frequent.states], frequent.starts)
        return list(map(WordClass, tags, fractions.tolist(), word_lists, strict=True))


def summarize_model(
    model: TaggerModel, log_likelihood: float, held_out: Corpus | None, thread_count: int
) -> Summary:
    counts = _count_tags(model)
    probable = counts.filter_entries(counts.normalize_rows() >= MIN_SECOND_TAG_PROBABILITY)
    held_out_score = None
    if held_out is not None:
        total = compute_held_out_log_likelihood(model, held_out, thread_count)
        held_out_score = total / held_out.word_count
    ambiguous_count = int(np.count_nonzero(np.diff(probable.starts) > 1))
    return Summary(log_likelihood, held_out_score, ambiguous_count)


def _count_tags(model: TaggerModel) -> SparseCounts:
    """Return the counts of `model` by word and universal tag."""
    counts = model.vocabulary.word_counts
    tag_ids = model.tag_ids("universal")[counts.states]
    return SparseCounts.from_triples(counts.rows, tag_ids, counts.counts, counts.row_count)
