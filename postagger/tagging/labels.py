"""Joint labels: a word's tags and morphological features, predicted together so that they agree."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.ragged import split_rows, take_rows
from postagger.corpus.annotations import MISSING
from postagger.corpus.corpus import Corpus
from postagger.crf.label_structure import LabelStructure
from postagger.errors import InputError
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.text import Tokens
from postagger.text.normalization import normalize_words

MAX_LABELS = 4096

_MAX_MERGED_FRACTION = 0.02  # of the words may have labels beyond MAX_LABELS
_SHARED_PRIORITY = 20  # how much more a component is worth if several labels have it


class Label(NamedTuple):
    universal: str
    fine: str
    features: str = MISSING


def is_valid_tag(tag: object) -> bool:
    return isinstance(tag, str) and tag.strip() != "" and tag.isprintable()


def _encode_labels(corpus: Corpus, with_features: bool) -> tuple[list[Label], Ints]:
    """Return the corpus's distinct labels, most frequent first, and each word's index into them."""
    labels, label_ids = [Label(*pair) for pair in corpus.labels], corpus.label_ids
    if with_features and "features" in corpus.annotations:
        column = corpus.annotations["features"]
        values = column.values.to_strings()
        keys = label_ids.astype(np.int64) * len(values) + column.ids
        keys, label_ids = np.unique(keys, return_inverse=True)
        labels = [
            labels[key // len(values)]._replace(features=values[key % len(values)])
            for key in keys.tolist()
        ]
    for label in labels:
        if not all(map(is_valid_tag, label)):
            raise InputError(
                f"{corpus.name} has the tags {tuple(label)!r}, one of which is empty or contains "
                "a control character; correct it in the corpus"
            )
    frequencies = np.bincount(label_ids, minlength=len(labels))
    order = np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
    ranks = np.zeros(len(labels), np.int32)
    ranks[order] = np.arange(len(order))
    return [labels[index] for index in order], ranks.take(label_ids)


def _limit_labels(
    labels: list[Label], label_ids: Ints, corpus_name: str
) -> tuple[list[Label], Ints]:
    """Replace each label past MAX_LABELS by the first that has its tags, or its universal tag."""
    if len(labels) <= MAX_LABELS:
        return labels, label_ids
    first_with: dict[tuple[str, ...], int] = {}
    for index, label in enumerate(labels[:MAX_LABELS]):
        first_with.setdefault(label[:2], index)
        first_with.setdefault(label[:1], index)
    merged = [
        first_with.get(label[:2], first_with.get(label[:1], -1)) for label in labels[MAX_LABELS:]
    ]
    if -1 in merged or np.mean(label_ids >= MAX_LABELS) > _MAX_MERGED_FRACTION:
        raise InputError(
            f"{corpus_name} has {len(labels):,} different tags, over the limit of {MAX_LABELS:,}; "
            "check that its word and tag columns are in the right order"
        )
    return labels[:MAX_LABELS], np.array([*range(MAX_LABELS), *merged], np.int32)[label_ids]


def group_labels(
    labels: Sequence[Label], fields: Sequence[int]
) -> tuple[Ints, dict[tuple[str, ...], int]]:
    """Group the labels that are equal in `fields`. A group's id is the index of its first label.

    Return each label's group, and the groups by the values of those fields.
    """
    groups: dict[tuple[str, ...], int] = {}
    keys = [tuple(label[field] for field in fields) for label in labels]
    return np.array([groups.setdefault(key, i) for i, key in enumerate(keys)], np.int32), groups


def factor_labels(labels: Sequence[Label], frequencies: Ints) -> LabelStructure:
    """Choose the components of `labels`, numbered so that the most useful ones are dense."""
    if len(labels) <= BLOCK_WIDTH:
        return LabelStructure.from_rows([[index] for index in range(len(labels))], BLOCK_WIDTH)
    members = sorted(
        dict.fromkeys(_list_members(labels).values()),
        key=lambda group: -frequencies[list(group)].sum() * (_SHARED_PRIORITY if group[1:] else 1),
    )
    rows: list[list[int]] = [[] for _ in labels]
    for component, group in enumerate(members):
        for label in group:
            rows[label].append(component)
    return LabelStructure.from_rows(rows, BLOCK_WIDTH * (2 if len(labels) <= 512 else 3))


def extend_structure(structure: LabelStructure, labels: Sequence[Label]) -> LabelStructure:
    """Add the `labels` past those that `structure` has. They share the components that apply."""
    rows = split_rows(structure.components.tolist(), structure.starts)
    known_count, members = len(rows), defaultdict(list)
    for label, row in enumerate(rows):
        for component in row:
            members[component].append(label)
    components = {tuple(group): component for component, group in members.items()}
    shared = {
        name: components[group]
        for name, group in _list_members(labels[:known_count]).items()
        if group[1:] and group in components
    }
    for own, added in enumerate(labels[known_count:], max(members) + 1):
        rows.append([*{shared[name] for name in _name_components(added) if name in shared}, own])
    return LabelStructure.from_rows(rows, structure.dense_count)


def _list_members(labels: Sequence[Label]) -> dict[str, tuple[int, ...]]:
    """Return the indices of the labels that have each component, by the component's name."""
    members = defaultdict(list)
    for index, label in enumerate(labels):
        for name in _name_components(label):
            members[name].append(index)
    return {name: tuple(group) for name, group in members.items()}


def _name_components(label: Label) -> list[str]:
    """Name the label itself, its tags, the ends of a tag such as `NNG+JKS`, and each feature."""
    names = ["\t".join(("label", *label)), f"universal\t{label.universal}", f"fine\t{label.fine}"]
    parts = re.split(r"(?<=\w)[+-](?=\w)", label.fine)
    names += [f"first\t{parts[0]}", f"last\t{parts[-1]}"]
    if label.features != MISSING:
        names += [f"feature\t{feature}" for feature in label.features.split("|")]
    return list(dict.fromkeys(names))


class LabelledCorpus(NamedTuple):
    """A corpus whose words are numbered by a model's labels."""

    corpus: Corpus
    labels: list[Label]
    label_ids: Ints  # (word count,)

    @staticmethod
    def from_corpus(corpus: Corpus, *, with_features: bool = False) -> LabelledCorpus:
        """Number the labels of `corpus` by descending frequency, and normalize its words."""
        if not len(corpus):
            raise InputError("there are no tagged sentences to train on")
        labels, label_ids = _encode_labels(corpus, with_features)
        forms = Tokens(*corpus.forms.values, np.array([0, corpus.forms.values.size]))
        if (normalized := normalize_words(forms)) is not forms:
            corpus = corpus.with_words(normalized.spans)
        return LabelledCorpus(corpus, *_limit_labels(labels, label_ids, corpus.name))

    def take(self, sentences: Ints) -> LabelledCorpus:
        words = take_rows(self.corpus.sentence_starts, sentences)[1]
        return LabelledCorpus(self.corpus.take(sentences), self.labels, self.label_ids[words])

    def renumber(self, first_labels: Sequence[Label]) -> LabelledCorpus:
        """Return this corpus with `first_labels` numbered first, and any others after them."""
        encoder = IdEncoder(first_labels)
        label_ids = encoder.encode(self.labels)[self.label_ids]
        return LabelledCorpus(
            self.corpus, *_limit_labels(encoder.values, label_ids, self.corpus.name)
        )
