"""The common tag set in which a system's output and a gold corpus are compared."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.annotations import TAGSETS, Column, get_column_index
from postagger.corpus.corpus import Corpus
from postagger.corpus.tagsets import DISTINCTIVE_TAGS, TWELVE_TAGS, UPOS_TO_TWELVE, identify_tagset
from postagger.errors import InputError
from postagger.tagging.tagger import Tagger
from postagger.text.spans import Spans

MIN_COVERAGE = 0.8  # the fraction of tokens whose tag must occur in the other side's tag set
MAPPING_WARNING = (
    f"UPOS was mapped to {TWELVE_TAGS}. "
    "The two annotate some words differently, which lowers accuracy by a few points."
)


class TagsetMatch(NamedTuple):
    """Which tag column of the system is scored against which of the corpus."""

    name: str
    system_column: str
    gold_column: str
    is_mapped: bool = False  # whether both sides are mapped from UPOS to the 12 universal tags

    @property
    def warnings(self) -> list[str]:
        return [MAPPING_WARNING] if self.is_mapped else []

    def map_tags(self, tags: Iterable[str]) -> list[str]:
        return map_to_twelve_tags(tags) if self.is_mapped else list(tags)

    def encode_column(self, column: Column, encoder: IdEncoder[str]) -> Ints:
        """Return the id in `encoder` of each word's mapped tag, shape (word count,)."""
        return encoder.encode(self.map_tags(column.values.to_strings()))[column.ids]


def get_tag_column(corpus: Corpus, tagset: str) -> Column:
    """Return the tags of `tagset`. A word that has only the other tag is given that one."""
    index = get_column_index(tagset)
    return Column(Spans.from_strings(label[index] for label in corpus.labels), corpus.label_ids)


def map_to_twelve_tags(tags: Iterable[str]) -> list[str]:
    return [UPOS_TO_TWELVE.get(tag, tag) for tag in tags]


def match_model_tagset(tagger: Tagger, corpus: Corpus, tagset: str) -> TagsetMatch:
    """Match the tags of `tagger` with those of `corpus`. Raise InputError if they differ."""
    model = tagger.model
    if not model.provenance.has_named_tags:
        return match_own_tagset(corpus, tagset)
    has_two_columns = any(label[0] != label[1] for label in model.labels)
    columns = _order_columns(tagset)[: 1 + has_two_columns]
    inventories = {column: dict.fromkeys(model.tags(column), 0.0) for column in columns}
    return _match_tagsets(tagger.name, inventories, corpus, tagset)


def match_output_tagset(output: Corpus, corpus: Corpus, tagset: str) -> TagsetMatch:
    """Match the tags of another tagger's `output` with those of `corpus`, or raise InputError."""
    return _match_tagsets(output.name, _compute_tag_frequencies(output, tagset), corpus, tagset)


def match_own_tagset(corpus: Corpus, tagset: str) -> TagsetMatch:
    """Return the match of `corpus` with a model that is trained on part of it."""
    tags = get_tag_column(corpus, tagset).values.to_strings()
    return TagsetMatch(identify_tagset(tags), tagset, tagset)


def _order_columns(tagset: str) -> list[str]:
    """Return both tag columns, `tagset` first."""
    return [tagset, TAGSETS[1 - get_column_index(tagset)]]


def _compute_tag_frequencies(corpus: Corpus, tagset: str) -> dict[str, dict[str, float]]:
    """Return the relative frequency of each tag in each distinct tag column, `tagset` first."""
    result = {}
    for name in _order_columns(tagset)[: 1 + corpus.has_both_tagsets]:
        values, ids = get_tag_column(corpus, name)
        encoder = IdEncoder[str]()
        counts = np.bincount(
            encoder.encode(values.to_strings()), np.bincount(ids, None, values.size)
        )
        result[name] = {
            tag: count / len(ids)
            for tag, count in zip(encoder.values, counts.tolist(), strict=True)
            if count
        }
    return result


def _match_tagsets(
    system_name: str, system_columns: dict[str, dict[str, float]], corpus: Corpus, tagset: str
) -> TagsetMatch:
    """If one side has a single tag column, match it with either column of the other side.

    `system_columns` has the tags' relative frequencies, or zeros for a model, which has none.
    """
    gold_columns = _compute_tag_frequencies(corpus, tagset)
    pairs = list(product(system_columns, gold_columns))
    if len(system_columns) == len(gold_columns):
        pairs = pairs[:1]
    for system_column, gold_column in pairs:
        system, gold = system_columns[system_column], gold_columns[gold_column]
        names = {identify_tagset(system), identify_tagset(gold)}
        is_nested = gold.keys() <= system.keys() or system.keys() <= gold.keys()
        name = identify_tagset(gold if system.keys() <= gold.keys() else system)
        match = TagsetMatch(name, system_column, gold_column)
        if names == {"UPOS", TWELVE_TAGS} and not is_nested:
            match = match._replace(name=TWELVE_TAGS, is_mapped=True)
        coverage = max(
            _compute_coverage(gold, system, match), _compute_coverage(system, gold, match)
        )
        if coverage >= MIN_COVERAGE and names != set(DISTINCTIVE_TAGS):
            return match
    system, gold = system_columns[pairs[0][0]], gold_columns[pairs[0][1]]
    raise InputError(
        f"{system_name} has {_describe_tags(system)} but {corpus.name} has {_describe_tags(gold)}, "
        "which cannot be compared; try the other `tagset`, or another model"
    )


def _compute_coverage(
    frequencies: dict[str, float], other_tags: Iterable[str], match: TagsetMatch
) -> float:
    """Return the total frequency of the tags that are among `other_tags` after mapping."""
    covered = set(match.map_tags(other_tags))
    pairs = zip(match.map_tags(frequencies), frequencies.values(), strict=True)
    return sum(frequency for tag, frequency in pairs if tag in covered)


def _describe_tags(tags: dict[str, float]) -> str:
    examples = [tag for tag in tags if tag[:1].isalpha()] or list(tags)
    return f"{identify_tagset(tags)} ({' '.join(examples[:4])} ...)"
