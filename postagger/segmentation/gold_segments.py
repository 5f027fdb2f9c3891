"""A corpus as the classifiers' targets: its text, its segments, and the rules that expand them."""

from functools import cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.ragged import take_rows
from postagger.corpus.corpus import Corpus
from postagger.corpus.token_alignment import TokenAlignment
from postagger.segmentation.multiword_expander import (
    MAX_AFFIX_LENGTH,
    NO_RULE,
    PREFIX,
    SUFFIX,
    WHOLE,
    ExpansionRule,
)
from postagger.segmentation.word_segmenter import Segments
from postagger.text.normalization import normalize_word
from postagger.text.normalized_text import NormalizedText
from postagger.text.tokens import Tokens

_MIN_STEM_LENGTH = 3  # with a shorter one, a rule for the whole token generalizes as well


class GoldSegments(NamedTuple):
    text: NormalizedText
    segments: Segments  # spans of `text.data`
    first_words: Ints  # (segment count,): the index in the corpus of each one's first word
    rules: list[ExpansionRule]
    rule_ids: Ints  # (segment count,): the rule that gives each one's words, or NO_RULE

    @staticmethod
    def from_corpus(corpus: Corpus) -> GoldSegments:
        _, source, ranges = TokenAlignment.from_corpus(corpus).segmentation
        starts, ends = source.starts.copy(), source.ends.copy()
        rule_ids = np.full(corpus.word_count, NO_RULE)
        is_continuation = np.zeros(corpus.word_count, np.bool_)

        row_starts, words = take_rows(ranges.ravel(), np.arange(0, ranges.size, 2))
        forms, rules = corpus.forms.take(words).to_strings(), IdEncoder[ExpansionRule]()

        @cache
        def encode_alignment(token: str, *token_words: str) -> list[tuple[int, int, int]]:
            """Return each word's byte span in `token` and its rule ID."""
            rows, end = [], 0
            for text, rule in align_words(token, token_words):
                start, end = end, end + len(text.encode("utf-8", "surrogatepass"))
                rows.append((start, end, NO_RULE if rule is None else rules.encode([rule])[0]))
            return rows + [(0, 0, NO_RULE)] * (len(token_words) - len(rows))

        tokens = source.take(ranges[:, 0]).to_strings()
        rows = [
            row
            for token, first, end in zip(tokens, row_starts, row_starts[1:], strict=False)
            for row in encode_alignment(token, *forms[first:end])
        ]
        relative_starts, relative_ends, rule_ids[words] = np.array(rows, np.int64).reshape(-1, 3).T
        starts[words], ends[words] = starts[words] + relative_starts, starts[words] + relative_ends
        is_continuation[words] = relative_starts > 0

        text = NormalizedText.from_bytes(source.data, keep_bom=True)
        if len(text.replacement_ends):
            input_offsets = text.restore_offsets(np.arange(len(text.data) + 1))
            starts, ends = np.searchsorted(input_offsets, (starts, ends))
        kept = np.flatnonzero(ends > starts)
        sentence_starts = np.unique(np.searchsorted(kept, corpus.sentence_starts))
        segments = Segments(
            Tokens(text.data, starts[kept], ends[kept], sentence_starts), is_continuation[kept]
        )
        return GoldSegments(text, segments, kept, rules.values, rule_ids[kept])


def align_words(token: str, words: tuple[str, ...]) -> list[tuple[str, ExpansionRule | None]]:
    """Split a multi-word `token` into one segment per word, or else keep it as one segment.

    Return each segment with the rule that turns it into its words, if it differs from them.
    """
    segments: list[tuple[str, ExpansionRule | None]] = []
    rest, first, end = token, 0, len(words)
    while (
        end > 1 and len(rest) > len(word := words[end - 1]) and rest.lower().endswith(word.lower())
    ):
        segments.insert(0, (rest[-len(word) :], None))
        rest, end = rest[: -len(word)], end - 1
    while (
        first < end - 1
        and len(rest) > len(word := words[first])
        and rest.lower().startswith(word.lower())
    ):
        segments.insert(first, (rest[: len(word)], None))
        rest, first = rest[len(word) :], first + 1
    if first == end - 1:
        written, word = _normalize_form(rest), _normalize_form(words[first])
        rule = _derive_affix_rule(written, word, first > 0, end < len(words))
        if written == word or rule is not None:
            segments.insert(first, (rest, rule))
            return segments
    return [
        (token, ExpansionRule(WHOLE, _normalize_form(token), tuple(map(_normalize_form, words))))
    ]


def _normalize_form(form: str) -> str:
    return " ".join(normalize_word(form).lower().split()) or "_"


def _derive_affix_rule(
    written: str, word: str, may_lose_prefix: bool, may_lose_suffix: bool
) -> ExpansionRule | None:
    """Return a rule that turns `written` into a different `word` and keeps a stem, or None."""
    for part, step, is_allowed in ((SUFFIX, 1, may_lose_suffix), (PREFIX, -1, may_lose_prefix)):
        source, target = written[::step], word[::step]
        stem_length = sum(takewhile(bool, map(eq, source[:-1], target, strict=False)))
        is_affix = stem_length >= max(_MIN_STEM_LENGTH, len(source) - MAX_AFFIX_LENGTH)
        if is_allowed and is_affix and written != word:
            return ExpansionRule(
                part, source[stem_length:][::step], (target[stem_length:][::step],)
            )
    return None
