"""Annotation columns: what a corpus records, or a tagger predicts, about each word."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.span_encoding import compact_ids, concatenate_spans, encode_spans
from postagger.errors import InputError
from postagger.text.spans import Spans
from postagger.text.string_lists import build_rows

type Label = tuple[str, str]  # a token's universal tag and its fine one

TAGSETS = ("universal", "fine")
COLUMN_NAMES = (*TAGSETS, "lemma", "features")
MISSING = "_"  # an empty set of features, or a value that a corpus does not give

_FEATURE = re.compile(r"([^\s=|]+)=([^\s=|]+)")


class Column(NamedTuple):
    """A dictionary-encoded column: word i has `values[ids[i]]`. `values` may repeat."""

    values: Spans
    ids: Ints

    @staticmethod
    def from_strings(strings: Iterable[str]) -> Column:
        """Encode one string per row. The values are distinct, in order of first appearance."""
        encoder = IdEncoder[str]()
        ids = encoder.encode(strings)
        return Column(Spans.from_strings(encoder.values), ids)

    @staticmethod
    def from_spans(spans: Spans) -> Column:
        """Encode one span per row. The values are distinct, in order of first appearance."""
        return Column(*encode_spans(spans))

    @staticmethod
    def from_constant(value: str, row_count: int) -> Column:
        return Column(Spans.from_strings([value]), np.zeros(row_count, np.int32))

    @staticmethod
    def concatenate(columns: Sequence[Column]) -> Column:
        """Return the rows of all `columns`, with distinct values."""
        merged = Column.from_spans(concatenate_spans([column.values for column in columns]))
        ends = np.cumsum([column.values.size for column in columns])
        ids = [
            merged.ids[end - column.values.size : end][column.ids]
            for column, end in zip(columns, ends, strict=True)
        ]
        return Column(merged.values, np.concatenate([merged.ids[:0], *ids]))

    def to_spans(self) -> Spans:
        return self.values.take(self.ids)

    def to_strings(self) -> list[str]:
        """Return each row's value."""
        return build_rows(self.values.to_strings(), self.ids, np.array([len(self.ids)]))[0]

    def take(self, rows: Ints) -> Column:
        """Return `rows`, with only the values that they use."""
        used_ids, ids = compact_ids(self.ids[rows], self.values.size)
        return Column(self.values.take(used_ids), ids)

    def with_values(self, values: Iterable[str] | Spans) -> Column:
        """Replace each of `self.values` in order, merging those that become equal."""
        merged = (
            Column.from_spans(values) if isinstance(values, Spans) else Column.from_strings(values)
        )
        return Column(merged.values, merged.ids[self.ids])

    def find_missing(self) -> Bools:
        """Return a mask of the rows whose value is MISSING."""
        return is_missing(self.values)[self.ids]


type Annotations = Mapping[str, Column]  # by a name in COLUMN_NAMES


class NBestTagSequences(NamedTuple):
    """The best tag sequences of each sentence, in order of sentence and then of rank."""

    sentences: Ints  # (sequence count,): the index of each one's sentence
    probabilities: Floats  # (sequence count,)
    label_ids: Ints  # all the sequences concatenated: indices into a tag column's `values`


class Predictions(NamedTuple):
    """A tagger's output. Both tag columns are always present, and share their `ids`."""

    annotations: Annotations
    probabilities: Floats | None = None  # (word count,): the posterior of each word's tag
    paths: NBestTagSequences | None = None
    is_impossible: Bools | None = None  # (sentence count,), from a model without smoothing


def get_column_index(tagset: str) -> int:
    """Return the index of `tagset` in a `Label`. Raise InputError if it is not in TAGSETS."""
    if tagset not in TAGSETS:
        raise InputError(f"`tagset` must be 'universal' or 'fine', not {tagset!r}")
    return TAGSETS.index(tagset)


def is_missing(spans: Spans) -> Bools:
    """Return a mask of the rows that equal MISSING."""
    return (spans.ends - spans.starts == 1) & (spans.get_bytes(0) == ord(MISSING))


def normalize_features(features: str) -> str | None:
    """Return FEATS with attributes and values sorted, ignoring case, or None if it is malformed."""
    if features == MISSING:
        return features
    values_by_attribute = {}
    for feature in features.split("|"):
        match = _FEATURE.fullmatch(feature)
        if not match or match[1] in values_by_attribute or "" in match[2].split(","):
            return None
        values_by_attribute[match[1]] = ",".join(sorted(match[2].split(","), key=str.lower))
    return "|".join(sorted(map("=".join, values_by_attribute.items()), key=str.lower))
