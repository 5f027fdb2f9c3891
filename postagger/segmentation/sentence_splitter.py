"""The classifier of gaps between the rules' tokens: does a sentence end here?

It decides from left to right and reads nothing before the current sentence or past a blank line.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.crf.feature_hashing import hash_feature
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel, unsigned
from postagger.segmentation.dictionary import (
    CASING_BITS,
    FREQUENCY_BITS,
    LOWER_CASING,
    WordDictionary,
    get_entry,
    get_fold,
    hash_word,
)
from postagger.segmentation.linear_model import (
    NO_LABELS,
    Examples,
    LinearModel,
    add_example,
    predict_class,
)
from postagger.segmentation.token_attributes import (
    MAX_WORD_BYTES,
    TOKEN_ATTRIBUTE_COUNT,
    fill_token_attributes,
    name_token_attributes,
)
from postagger.text.characters import (
    IDEOGRAPH,
    LOWER,
    TERMINAL,
    UPPER,
    find_previous_character,
    fold_character,
    get_category,
    get_category_at,
    get_code_point,
    skip_whitespace,
)
from postagger.text.rule_tokenizer.sentence_gaps import find_next_gap, get_gap_class
from postagger.text.rule_tokenizer.sentence_rules import ends_sentence
from postagger.text.rule_tokenizer.word_rules import NEUTRAL
from postagger.text.spans import Spans

# What decides the gaps of a class. With 0, no sentence ends there.
BY_RULES, BY_CLASSIFIER = 1, 2

# The tokens before the gap are left3, left2 and left1, and those after it right1 and right2.
ATTRIBUTE_NAMES = [
    "constant", "spacing", "length", "brackets", "abbreviation",
    *name_token_attributes("left3", "left2", "left1", "right1", "right2"),
]  # fmt: skip
_SPACING, _LENGTH, _BRACKETS, _ABBREVIATION, _TOKENS = range(1, 6)
_ATTRIBUTE_COUNT = len(ATTRIBUTE_NAMES)
_MAX_LOOKAHEAD_BYTES = 96  # from the start of right1 to that of right2
SIGNATURE_COUNT = 1 << 14

UNTRAINED_MODEL = LinearModel.from_templates(
    ATTRIBUTE_NAMES,
    """left1.word left2.word+left1.word left1.word+right1.word right1.word right1.word+right2.word
    left1.shape+right1.shape+spacing left2.shape+left1.word+spacing
    left2.shape+left1.shape+right1.shape left3.word+left2.shape+left1.shape
    left3.shape+left2.shape+left1.shape left3.word+left2.word+left1.shape
    right1.shape+right2.shape+spacing right1.shape+right2.word right1.word+right2.shape
    left1.shape+right1.case+right1.tag right1.shape+right1.case right1.tag+right2.tag+right2.case
    left1.tag+left1.case+right1.case left2.tag+left1.tag left1.tag+right1.tag
    left2.tag+left1.tag+right1.tag left1.tag+right1.tag+right2.tag left2.tag+left2.shape+left1.word
    left2.word left2.shape left2.word+right1.case left1.suffix right1.suffix
    abbreviation+left1.word abbreviation+right1.case abbreviation+left2.shape length+left1.shape
    length+left1.tag brackets+left1.word+right1.shape brackets+right1.word+spacing brackets""",
)


class SentenceSplitter(NamedTuple):
    model: LinearModel
    candidates: Bytes  # (GAP_CLASS_COUNT,): 0, BY_RULES or BY_CLASSIFIER
    # (SIGNATURE_COUNT,): nonzero where the rules were right in training, so scoring is skipped.
    is_settled: Bytes


class GoldSentences(NamedTuple):
    """Both arrays have one item per token in training, and none in prediction."""

    labels: Ints  # int32: 1 if it starts a sentence
    signatures: Ints  # int32: receives 2 * signature + the rules' decision, for the gap before it


def split_sentences(
    splitter: SentenceSplitter,
    dictionary: WordDictionary,
    tokens: Spans,
    convention: int,
    line_ends: Ints,
) -> Ints:
    """Return the index of each sentence's first token, and then the token count.

    `line_ends` has token indices that no sentence or feature crosses, ending with the token count.
    """
    sentence_starts = np.empty(tokens.size + 1, np.int64)
    examples = Examples.allocate(splitter.model)
    gold = GoldSentences(NO_LABELS, NO_LABELS)
    count = classify_gaps(
        splitter, dictionary, tokens, convention, line_ends, gold, examples, sentence_starts
    )
    return sentence_starts[: count + 1]


@kernel(cost=lambda splitter, dictionary, tokens, *_: 50 * len(tokens.starts))
def classify_gaps(
    splitter: SentenceSplitter,
    dictionary: WordDictionary,
    tokens: Spans,
    convention: int,
    line_ends: Ints,
    gold: GoldSentences,
    examples: Examples,
    sentence_starts: Ints,
) -> int:
    """Fill `sentence_starts`. Return the sentence count, or in training the example count."""
    attributes = np.zeros(_ATTRIBUTE_COUNT, np.int64)
    return _score_gaps(
        splitter,
        dictionary,
        tokens,
        convention,
        line_ends,
        gold,
        examples,
        sentence_starts,
        attributes,
    )


@internal_kernel
def _score_gaps(
    splitter: SentenceSplitter,
    dictionary: WordDictionary,
    tokens: Spans,
    convention: int,
    line_ends: Ints,
    gold: GoldSentences,
    examples: Examples,
    sentence_starts: Ints,
    attributes: Ints,
) -> int:
    data, all_starts, all_ends = tokens
    is_training = len(gold.labels) > 0
    sentence_starts[0] = sentence_count = example_count = first = following = scanned = line = 0
    brackets = np.int64(0)
    while following < len(all_starts):
        line += following == line_ends[line]
        starts, ends = all_starts[: line_ends[line]], all_ends[: line_ends[line]]
        tokens = Spans(data, starts, ends)
        end, following, is_forced = find_next_gap(
            tokens, first, following, splitter.candidates, convention, False
        )
        is_boundary, by_rules, signature = is_forced, False, np.int64(-1)
        # A corpus may have a paragraph per sentence, so paragraph ends are examples too.
        if following < len(starts) and (is_training or not is_forced):
            start = starts[following]
            by_rules = ends_sentence(data, starts[first:end], ends[first:end], start, convention)
            is_boundary |= by_rules
            if (by_rules or not is_forced) and _is_classified(
                splitter, tokens, end, start, convention
            ):
                signature = _compute_signature(dictionary, tokens, first, end, following, by_rules)
        if signature >= 0 and (is_training or not splitter.is_settled[signature]):
            brackets, scanned = _count_brackets(tokens, scanned, end, brackets), end
            attributes[_BRACKETS] = brackets
            _fill_attributes(dictionary, tokens, first, end, following, by_rules, attributes)
            model = splitter.model
            row = add_example(model, attributes, int(by_rules), following, examples, example_count)
            example_count += 1
            if is_training:
                gold.signatures[following] = 2 * signature + int(by_rules)
                is_boundary = is_forced or gold.labels[following] != 0
            else:
                is_boundary = predict_class(model.weights, examples.features[row], 2) > 0
        if is_boundary:
            sentence_count, brackets = sentence_count + 1, np.int64(0)
            sentence_starts[sentence_count] = first = scanned = following
    return int(example_count if is_training else sentence_count)


@inline_kernel
def _is_classified(
    splitter: SentenceSplitter, tokens: Spans, end: int, offset: int, convention: int
) -> bool:
    """Test whether the classifier may decide a gap. English rules know more abbreviations."""
    data, left_start, left_end = tokens.data, tokens.starts[end - 1], tokens.ends[end - 1]
    is_abbreviation = data[left_end - 1] == ord(".") and get_category_at(data, left_start) <= LOWER
    if is_abbreviation and convention != NEUTRAL:
        return False
    return bool(splitter.candidates[get_gap_class(data, left_end, offset)] == BY_CLASSIFIER)


@inline_kernel
def _compute_signature(
    dictionary: WordDictionary, tokens: Spans, first: int, end: int, following: int, by_rules: bool
) -> np.int64:
    """Hash a few attributes of a gap that are much cheaper than its features."""
    data, starts, ends = tokens
    start, last = (
        starts[following],
        get_code_point(data, find_previous_character(data, ends[end - 1])),
    )
    gap_class = 2 * get_gap_class(data, ends[end - 1], start) + int(by_rules)
    context = np.int64(end - first > 3) + np.int64(end - first > 7)
    if by_rules and end - first > 1:
        is_short = ends[end - 2] - starts[end - 2] <= (3 if data[starts[end - 2]] < 0x80 else 6)
        context += 4 * int(is_short) + 8 * get_category_at(data, starts[end - 2])
    elif get_category_at(data, start) == UPPER and 1 < ends[following] - start <= MAX_WORD_BYTES:
        key = hash_word(data, start, ends[following])
        entry = get_entry(dictionary, key, get_fold(dictionary, start, len(data)))
        context += 4 + 4 * int(entry & CASING_BITS == LOWER_CASING)
    symbol = last if get_category(last) > IDEOGRAPH else np.int64(0)
    return hash_feature(0, gap_class, context, symbol) & (SIGNATURE_COUNT - 1)


@inline_kernel
def _count_brackets(tokens: Spans, first: int, end: int, state: np.int64) -> np.int64:
    """Update `state`, whose bit 0 is an open quotation and bit 1 an open parenthesis."""
    for index in range(first, end):
        start = tokens.starts[unsigned(index)]
        if tokens.ends[unsigned(index)] - start <= 3:
            code = fold_character(get_code_point(tokens.data, start))
            state ^= code == ord('"')
            state = (state | 2 * (code == ord("("))) & ~(2 * (code == ord(")")))
    return state


@internal_kernel
def _fill_attributes(
    dictionary: WordDictionary,
    tokens: Spans,
    first: int,
    end: int,
    following: int,
    by_rules: bool,
    attributes: Ints,
) -> None:
    data, starts, ends = tokens
    second = following + 1
    if (
        second == len(starts)
        or starts[second] - starts[following] > _MAX_LOOKAHEAD_BYTES
        or skip_whitespace(data, ends[following])[1] > 1
    ):
        second = -1
    for slot in range(5):
        index = end - 3 + slot if slot < 3 else following if slot == 3 else second
        offset = _TOKENS + slot * TOKEN_ATTRIBUTE_COUNT
        fill_token_attributes(
            dictionary, tokens, index if index >= first else -1, attributes, offset
        )

    # Whether a space follows an ideographic full stop depends on how the corpus was joined.
    has_space = by_rules or starts[following] > ends[end - 1]
    is_attached = end - first > 1 and ends[end - 2] == starts[end - 1]
    is_second_attached = second >= 0 and ends[following] == starts[second]
    attributes[_SPACING] = int(has_space) + 2 * int(is_attached) + 4 * int(is_second_attached)
    length = end - first
    attributes[_LENGTH] = length if length < 5 else 5 if length < 8 else min(6 + length // 12, 9)
    attributes[_ABBREVIATION] = 0
    is_terminal = get_category_at(data, find_previous_character(data, ends[end - 1])) == TERMINAL
    if is_attached and is_terminal and ends[end - 1] - starts[end - 2] <= MAX_WORD_BYTES:
        key = hash_word(data, starts[end - 2], ends[end - 1])
        fold = get_fold(dictionary, starts[end - 2], len(data))
        attributes[_ABBREVIATION] = 1 + (get_entry(dictionary, key, fold) & FREQUENCY_BITS)


@kernel
def compute_gap_classes(tokens: Spans) -> Ints:
    """Return the class of the gap before each token but the first."""
    classes = np.empty(len(tokens.starts) - 1, np.int64)
    for index in range(len(classes)):
        classes[index] = get_gap_class(tokens.data, tokens.ends[index], tokens.starts[index + 1])
    return classes
