"""The classifier that rewrites a segment whose words are not substrings of it: `du` as `de le`."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.containers.hash_table import ABSENT, build_hash_table, find_index
from postagger.containers.ragged import compute_row_offsets, take_rows
from postagger.crf.feature_hashing import sum_weights
from postagger.runtime.jit import inline_kernel, kernel
from postagger.segmentation.dictionary import WordDictionary, hash_word, hash_words
from postagger.segmentation.linear_model import Examples, LinearModel, add_example
from postagger.segmentation.token_attributes import (
    MAX_WORD_BYTES,
    TOKEN_ATTRIBUTE_COUNT,
    fill_token_attributes,
    name_token_attributes,
)
from postagger.segmentation.word_segmenter import Segments
from postagger.text.characters import (
    UPPER,
    find_next_character,
    find_previous_character,
    get_category_at,
)
from postagger.text.normalized_text import NormalizedText
from postagger.text.spans import Spans, join_columns
from postagger.text.tokenizer import Segmentation
from postagger.text.tokens import Tokens

# The part of a segment that a rule replaces. Affix rules apply only inside a multi-word token.
WHOLE, PREFIX, SUFFIX = range(3)
MAX_AFFIX_LENGTH = 6
MAX_CANDIDATES = 8  # for one segment, of which the first is to leave it unchanged
NO_RULE = -1

# The columns of a decision.
_SEGMENT, _RULE, _STEM_START, _STEM_END, _CASING = range(5)

ATTRIBUTE_NAMES = [
    "constant", "position", *name_token_attributes("left2", "left1", "this", "right1", "right2"),
]  # fmt: skip
_POSITION, _TOKENS = 1, 2
_ATTRIBUTE_COUNT = len(ATTRIBUTE_NAMES)

UNTRAINED_MODEL = LinearModel.from_templates(
    ATTRIBUTE_NAMES,
    """constant position this.word this.shape+position this.tag this.suffix
    left1.word left1.tag left1.suffix left1.shape left1.tag+left1.suffix left2.word
    left2.tag+left1.tag left2.word+left1.word left2.word+left1.tag left2.tag+left1.word right1.word
    right1.tag right1.shape right1.suffix right2.word right1.tag+right2.tag left1.tag+right1.tag""",
)


class ExpansionRule(NamedTuple):
    part: int  # WHOLE, PREFIX or SUFFIX
    pattern: str  # in lower case
    words: tuple[str, ...]  # the replacement: one string for an affix

    @staticmethod
    def from_string(text: str) -> ExpansionRule:
        """Raise ValueError unless `text` is a result of `to_string`."""
        part, pattern, *words = text.split("\t")
        rule = ExpansionRule(int(part), pattern, tuple(words))
        is_affix = rule.part in (PREFIX, SUFFIX) and len(words) == 1
        if not (is_affix or (rule.part == WHOLE and words and all(words))):
            raise ValueError(text)
        return rule

    def to_string(self) -> str:
        return "\t".join([str(self.part), self.pattern, *self.words])


class RuleIndex(NamedTuple):
    """The rules, as the kernel reads them. Rules with the same key are adjacent."""

    table: Ints  # from a key to the index of its first rule
    keys: Ints  # (rule count + 1,): the hash of the pattern plus the part, and then a sentinel
    offsets: (
        Ints  # int32 (rule count,): of each rule's weights. Add 1 for those of not applying it.
    )


class MultiwordExpander(NamedTuple):
    model: LinearModel
    rules: list[ExpansionRule]
    rule_index: RuleIndex
    parts: Ints  # (rule count,)
    # Row 3 * rule + casing has the rule's words in lower case, capitalized or in upper case.
    replacements: Spans
    replacement_starts: Ints

    @staticmethod
    def from_rules(model: LinearModel, rules: Sequence[ExpansionRule]) -> MultiwordExpander:
        parts = np.array([rule.part for rule in rules], np.int64)
        keys = hash_words(Spans.from_strings(rule.pattern for rule in rules)) + parts
        order = np.argsort(keys, kind="stable")
        rules, keys = [rules[index] for index in order], keys[order]
        encoded = (rule.to_string().encode("utf-8", "surrogatepass") for rule in rules)
        offsets = np.array([zlib.crc32(text) >> 4 for text in encoded], np.int32)
        variants = [
            words
            for part, _, (first, *rest) in rules
            for words in (
                [first, *rest],
                [first if part == SUFFIX else first.capitalize(), *rest],
                [first.upper(), *map(str.upper, rest)],
            )
        ]
        return MultiwordExpander(
            model,
            rules,
            RuleIndex(build_hash_table(keys), np.append(keys, ~keys[-1:]), offsets),
            parts[order],
            Spans.from_strings(word for words in variants for word in words),
            compute_row_offsets(list(map(len, variants))),
        )


def expand_segments(
    expander: MultiwordExpander,
    dictionary: WordDictionary,
    segments: Segments,
    text: NormalizedText,
) -> Segmentation:
    """Return the words of `segments`, which are spans of `text.data`, aligned with the input."""
    words, is_continuation = segments
    starts, ends = text.restore_offsets(words.starts), text.restore_offsets(words.ends)
    decisions: Ints = np.zeros((0, 5), np.int64)
    if expander.rules:
        examples, candidates = (
            Examples.allocate(expander.model),
            np.empty((1, MAX_CANDIDATES), np.int32),
        )
        decisions = classify_segments(
            expander.model, expander.rule_index, dictionary, segments, examples, candidates
        )
        decisions = decisions[decisions[:, _RULE] != NO_RULE]
    if not len(decisions):
        words = Tokens(text.source, starts, ends, words.sentence_starts)
        return Segmentation(words, words.spans, _find_multiword_tokens(is_continuation))

    rewritten, rules, stem_starts, stem_ends, casings = decisions.T
    row_starts, rows = take_rows(expander.replacement_starts, 3 * rules + casings)
    row_lengths = np.diff(row_starts)
    stems = Spans(words.data, stem_starts.repeat(row_lengths), stem_ends.repeat(row_lengths))
    is_suffix = (expander.parts[rules] == SUFFIX).repeat(row_lengths)
    forms = join_columns(
        stems.where(is_suffix), expander.replacements.take(rows), stems.where(~is_suffix)
    )

    word_counts = np.ones(len(starts), np.int64)
    word_counts[rewritten] = row_lengths
    first_words = compute_row_offsets(word_counts)
    _, new_words = take_rows(first_words, rewritten)
    continues = np.ones(first_words[-1], np.bool_)
    continues[first_words[:-1]] = is_continuation
    source = Spans(text.source, starts.repeat(word_counts), ends.repeat(word_counts))
    data = np.concatenate((text.source, forms.data))
    data.flags.writeable = False
    words = Tokens(
        data, source.starts.copy(), source.ends.copy(), first_words[words.sentence_starts]
    )
    words.starts[new_words] = forms.starts + len(text.source)
    words.ends[new_words] = forms.ends + len(text.source)

    # Every word of a token that has a rewritten word gets the token's span.
    token_starts = np.append(np.flatnonzero(~continues), len(continues))
    tokens = np.searchsorted(token_starts, first_words[rewritten], "right") - 1
    row_starts, token_words = take_rows(token_starts, tokens)
    source.starts[token_words] = source.starts[token_starts[tokens]].repeat(np.diff(row_starts))
    source.ends[token_words] = source.ends[token_starts[tokens + 1] - 1].repeat(np.diff(row_starts))
    return Segmentation(words, source, _find_multiword_tokens(continues))


def _find_multiword_tokens(is_continuation: Bools) -> Ints:
    """Return (token count, 2): the first and the end word index of each multi-word token."""
    changes = np.flatnonzero(np.diff(is_continuation, append=False))
    return changes.reshape(-1, 2) + np.array([0, 1])


@kernel(cost=lambda model, rule_index, dictionary, segments, *_: 50 * len(segments.is_continuation))
def classify_segments(
    model: LinearModel,
    rule_index: RuleIndex,
    dictionary: WordDictionary,
    segments: Segments,
    examples: Examples,
    candidates: Ints,
) -> Ints:
    """Return (count, 5): a decision for each segment that a rule matches.

    `candidates`, int32 (example capacity, MAX_CANDIDATES), receives each example's rules: NO_RULE,
    the matching rules, and NO_RULE as padding. No decision depends on another, so none needs gold.
    """
    (data, starts, ends, sentence_starts), is_continuation = segments
    spans = Spans(data, starts, ends)
    decisions = np.empty((len(starts), 5), np.int64)
    attributes = np.zeros(_ATTRIBUTE_COUNT, np.int64)
    matches = np.zeros((MAX_CANDIDATES, 3), np.int64)
    count = sentence = 0
    for segment in range(len(starts)):
        is_continued = segment + 1 < len(starts) and is_continuation[segment + 1]
        start, end = starts[segment], ends[segment]
        match_count = _match_rules(
            rule_index, data, start, end, is_continuation[segment], is_continued, matches
        )
        if match_count == 1:
            continue
        while sentence_starts[sentence + 1] <= segment:
            sentence += 1
        attributes[_POSITION] = int(is_continuation[segment]) + 2 * int(is_continued)
        for slot in range(5):
            index = segment - 2 + slot
            is_inside = sentence_starts[sentence] <= index < sentence_starts[sentence + 1]
            offset = _TOKENS + slot * TOKEN_ATTRIBUTE_COUNT
            fill_token_attributes(dictionary, spans, index if is_inside else -1, attributes, offset)
        row = add_example(model, attributes, 0, segment, examples, count)

        features, best = examples.features[row], 0
        best_score = sum_weights(model.weights, features, rule_index.offsets[matches[1, 0]] + 1)
        for index in range(MAX_CANDIDATES):
            candidates[row, index] = NO_RULE
            if 0 < index < match_count:
                candidates[row, index] = matches[index, 0]
                score = sum_weights(model.weights, features, rule_index.offsets[matches[index, 0]])
                if score > best_score:
                    best, best_score = index, score
        decision = decisions[count]
        decision[_SEGMENT], decision[_RULE] = segment, candidates[row, best]
        decision[_STEM_START], decision[_STEM_END] = matches[best, 1], matches[best, 2]
        is_capitalized = get_category_at(data, start) == UPPER
        second = find_next_character(data, start)
        is_upper = is_capitalized and second < end and get_category_at(data, second) == UPPER
        decision[_CASING] = int(is_capitalized) + int(is_upper)
        count += 1
    return decisions[:count]


@inline_kernel
def _match_rules(
    rule_index: RuleIndex,
    data: Bytes,
    start: int,
    end: int,
    may_lose_prefix: bool,
    may_lose_suffix: bool,
    matches: Ints,
) -> int:
    """Fill `matches` from row 1 with (rule, stem start, stem end). Return the next free row."""
    if end - start > MAX_WORD_BYTES:
        return 1
    count = _append_matches(
        rule_index, hash_word(data, start, end) + WHOLE, start, start, matches, 1
    )
    prefix_end, suffix_start = start, end
    for _ in range(MAX_AFFIX_LENGTH if may_lose_prefix or may_lose_suffix else 0):
        prefix_end = find_next_character(data, prefix_end)
        suffix_start = find_previous_character(data, suffix_start)
        if suffix_start <= start:
            break
        if may_lose_prefix:
            key = hash_word(data, start, prefix_end) + PREFIX
            count = _append_matches(rule_index, key, prefix_end, end, matches, count)
        if may_lose_suffix:
            key = hash_word(data, suffix_start, end) + SUFFIX
            count = _append_matches(rule_index, key, start, suffix_start, matches, count)
    return count


@inline_kernel
def _append_matches(
    rule_index: RuleIndex, key: np.int64, stem_start: int, stem_end: int, matches: Ints, count: int
) -> int:
    rule = find_index(rule_index.table, key)
    while rule != ABSENT and rule_index.keys[rule] == key and count < MAX_CANDIDATES:
        matches[count, 0], matches[count, 1], matches[count, 2] = rule, stem_start, stem_end
        rule, count = rule + 1, count + 1
    return count
