"""A system's result at each word of a gold corpus, from which every metric is computed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.annotations import Predictions
from postagger.corpus.corpus import Corpus
from postagger.evaluation.cluster_metrics import (
    ClassScores,
    build_contingency_table,
    compute_class_scores,
)
from postagger.evaluation.column_metrics import SCORED_COLUMNS, compare_columns
from postagger.evaluation.tagset_comparison import TagsetMatch, get_tag_column
from postagger.tagging.model import TaggerModel
from postagger.tagging.tagger import Tagger
from postagger.text import Tokens
from postagger.text.normalization import normalize_words
from postagger.text.word_hashes import compute_word_keys

IMPOSSIBLE_TAG = "(impossible)"  # predicted throughout a sentence whose probability is zero

_TAG_ID_FIELDS = ("gold_ids", "predicted_ids", "baseline_ids")


class WordResults(NamedTuple):
    """Each array has shape (word count,), and is None where the system does not provide it."""

    tags: list[str]
    gold_ids: Ints  # indices into `tags`
    predicted_ids: Ints
    baseline_ids: Ints | None = None  # each word's most frequent tag in the training corpus
    frequencies: Floats | None = None  # each word's count in the training corpus
    gold_probabilities: Floats | None = None  # posteriors, given the sentence
    predicted_probabilities: Floats | None = None
    is_lemma_correct: Bools | None = None
    are_features_correct: Bools | None = None
    class_scores: ClassScores | None = None  # if unnamed classes were mapped to `tags` many-to-one

    @property
    def is_correct(self) -> Bools:
        return self.gold_ids == self.predicted_ids

    def rename_tags(self, names: list[str], encoder: IdEncoder[str]) -> WordResults:
        """Return these results with tag i renamed `names[i]`, as ids of `encoder`."""
        new_ids = encoder.encode(names)
        fields = {name: getattr(self, name) for name in _TAG_ID_FIELDS}
        fields = {name: new_ids[ids] for name, ids in fields.items() if ids is not None}
        return self._replace(tags=encoder.values, **fields)


def merge_word_results(parts: Sequence[WordResults], word_indices: Ints) -> WordResults:
    """Concatenate `parts`, then move each word i to position `word_indices[i]`."""
    encoder = IdEncoder[str]()
    parts = [part.rename_tags(part.tags, encoder) for part in parts]
    merged: dict[str, Any] = {"tags": encoder.values}
    for name, arrays in zip(WordResults._fields, zip(*parts, strict=True), strict=True):
        if all(isinstance(array, np.ndarray) for array in arrays):
            values = np.concatenate(arrays)
            merged[name] = np.empty_like(values)
            merged[name][word_indices] = values
    return WordResults(**merged)


def describe_impossible_sentences(sentence_count: int) -> str:
    subject = "1 sentence is" if sentence_count == 1 else f"{sentence_count:,} sentences are"
    return (
        f"{subject} impossible: the model gives every tag sequence probability 0. "
        "All words of such a sentence count as errors."
    )


def predict_scored_columns(tagger: Tagger, tokens: Tokens, corpus: Corpus) -> Predictions:
    """Annotate `tokens` with every column that both `tagger` and `corpus` have."""
    lemmas, features = (
        name in corpus.annotations and name in tagger.model.columns for name in SCORED_COLUMNS
    )
    return tagger.annotate(tokens, lemmas=lemmas, features=features, allow_impossible=True)


def compute_word_results(
    tagger: Tagger,
    corpus: Corpus,
    match: TagsetMatch,
    *,
    predicted_probabilities: bool = False,
    gold_probabilities: bool = False,
) -> WordResults:
    """Tag the words of `corpus`, and compute the posteriors that are requested."""
    model, tokens, column = tagger.model, corpus.tokens(), match.system_column
    predictions = predict_scored_columns(tagger, tokens, corpus)
    encoder, model_tags = IdEncoder[str](), model.tags(column)
    gold_ids = match.encode_column(get_tag_column(corpus, match.gold_column), encoder)
    values, value_ids = predictions.annotations[column]
    model_tag_ids = IdEncoder(model_tags).encode(values.to_strings())[value_ids]

    class_scores = None
    if model.provenance.has_named_tags:
        tag_map = encoder.encode(match.map_tags(model_tags))
    else:
        shape = len(model_tags), len(encoder.values)
        table = build_contingency_table(model_tag_ids, gold_ids, shape)
        tag_map, class_scores = table.argmax(1), compute_class_scores(table)
    predicted_ids = tag_map[model_tag_ids]

    is_possible = np.ones(len(gold_ids), np.bool_)
    if predictions.is_impossible is not None and predictions.is_impossible.any():
        is_possible = np.repeat(~predictions.is_impossible, np.diff(corpus.sentence_starts))
        predicted_ids[~is_possible] = encoder.encode([IMPOSSIBLE_TAG])[0]

    def compute_posteriors(tag_ids: Ints) -> Floats:
        return _sum_posteriors(tagger, tokens, column, tag_map, tag_ids)

    columns = compare_columns(corpus.annotations, predictions.annotations)
    columns = {name: is_correct & is_possible for name, is_correct in columns.items()}
    frequencies, baseline_ids = _look_up_words(model, tag_map[model.tag_ids(column)], corpus)
    return WordResults(
        encoder.values,
        gold_ids,
        predicted_ids,
        baseline_ids[corpus.word_ids],
        frequencies[corpus.word_ids],
        compute_posteriors(gold_ids) if gold_probabilities else None,
        compute_posteriors(predicted_ids) if predicted_probabilities else None,
        columns.get("lemma"),
        columns.get("features"),
        class_scores,
    )


def _sum_posteriors(
    tagger: Tagger, tokens: Tokens, column: str, tag_map: Ints, tag_ids: Ints
) -> Floats:
    """Return at word i the posterior sum of the model tags t with `tag_map[t] == tag_ids[i]`."""
    order = np.argsort(tag_map, kind="stable")
    starts = np.searchsorted(tag_map[order], tag_ids)
    counts = np.searchsorted(tag_map[order], tag_ids, "right") - starts
    posteriors = np.zeros(len(tag_ids))
    for rank in range(counts.max()):
        model_tag_ids = order.take(starts + rank, mode="clip")
        posteriors += tagger.compute_tag_posteriors(tokens, model_tag_ids, column) * (rank < counts)
    return np.minimum(posteriors, 1.0)


def _look_up_words(model: TaggerModel, state_tag_ids: Ints, corpus: Corpus) -> tuple[Floats, Ints]:
    """Return the training frequency and the most frequent tag of each of `corpus.words`.

    An unknown word has frequency 0 and the tag that is most frequent overall.
    """
    words = Tokens(*corpus.forms.values, np.array([0, corpus.forms.values.size]))
    keys = compute_word_keys((normalize_words(words) if model.normalizes_words else words).spans)
    counts = model.vocabulary.word_counts
    known_keys = model.vocabulary.keys[: counts.row_count]
    order = np.argsort(known_keys)
    rows = order.take(np.searchsorted(known_keys[order], keys.exact), mode="clip")
    is_known, found = known_keys[rows] == keys.exact, counts.take(rows)
    by_tag = SparseCounts.from_triples(
        found.rows, state_tag_ids[found.states], found.counts, found.row_count
    )
    default_tag_id = np.bincount(state_tag_ids[counts.states], counts.counts).argmax()
    tag_ids = np.where(is_known, by_tag.states[by_tag.starts[:-1]], default_tag_id)
    return found.sum_rows() * is_known, tag_ids
