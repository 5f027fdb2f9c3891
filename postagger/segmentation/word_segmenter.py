"""The classifier of gaps between a sentence's characters: no boundary, a token's or a word's.

It scores only candidate gaps, which resemble gaps where the rules were wrong in training.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.crf.feature_hashing import narrow_hash
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel, unsigned
from postagger.segmentation.character_gaps import (
    FIXED,
    LABEL_BITS,
    LABEL_COUNT,
    NO_BOUNDARY,
    PADDING_LENGTH,
    TOKEN_BOUNDARY,
    WORD_BOUNDARY,
    Characters,
    find_left_character,
    get_candidate_keys,
)
from postagger.segmentation.dictionary import (
    FREQUENCY_BITS,
    PADDING,
    TAG_SHIFT,
    TYPE_BITS,
    WordDictionary,
    get_entry,
    get_fold,
)
from postagger.segmentation.linear_model import (
    NO_LABELS,
    Examples,
    LinearModel,
    add_example,
    predict_class,
)
from postagger.text.characters import IDEOGRAPH, SPACE
from postagger.text.tokens import Tokens
from postagger.text.word_hashes import HASH_SEED, extend_hash

MAX_WORD_LENGTH = 24  # characters that a feature reads
_BATCH_WORDS = 1 << 14
# The other contexts are the rules' labels. The final one is before a sentence's last character.
_SPACED_CONTEXT, _FINAL_CONTEXT = LABEL_COUNT, LABEL_COUNT + 1

# l2 and l1 are the characters before the gap, r1 and r2 those after it, and lt and rt their types.
# left1 and right1 are the rules' tokens, or their parts, on each side, and left2 and right2 the
# next ones. `word` is the text since the last predicted boundary, and `previous` the word before.
# `starting` and `crossing` are the longest dictionary words that start at and contain the gap.
ATTRIBUTE_NAMES = [
    "constant",
    "l1",
    "r1",
    "lt1",
    "rt1",
    "l2",
    "r2",
    "lt2",
    "rt2",
    "left2",
    "left2.shape",
    "left2.entry",
    "left1",
    "left1.shape",
    "left1.entry",
    "right1",
    "right1.shape",
    "right1.entry",
    "right2",
    "right2.shape",
    "right2.entry",
    "word",
    "word.shape",
    "word.entry",
    "previous",
    "previous.shape",
    "previous.entry",
    "starting.length",
    "starting.tag",
    "crossing.length",
    "crossing.frequency",
]
_LEFT2, _LEFT1, _RIGHT1, _RIGHT2, _WORD, _PREVIOUS, _MATCHES = map(
    ATTRIBUTE_NAMES.index,
    ["left2", "left1", "right1", "right2", "word", "previous", "starting.length"],
)
_ATTRIBUTE_COUNT = len(ATTRIBUTE_NAMES)
_STARTING, _CROSSING = range(2)

UNTRAINED_MODEL = LinearModel.from_templates(
    ATTRIBUTE_NAMES,
    """l1 r1 r2 l2+l1 l1+r1 r1+r2 l2+l1+r1 l1+r1+r2 lt2+lt1+rt1 lt1+rt1+rt2 l1+rt1+rt2 lt2+lt1+r1
    left1+right1 left1+right1.shape right1+left1.shape left2+left1 right1+right2
    left1.shape+right2.shape+r1 right1.entry+left1 left1.entry+right1.entry
    word word+r1 word.shape+r1 word.entry+word.shape word+starting.tag previous+word.shape
    previous.entry+word.entry word.entry+starting.tag+crossing.length
    crossing.length+crossing.frequency starting.length+starting.tag
    word.shape+starting.length+crossing.length""",
)
# Where nearly every gap is scored and the rules' tokens are single characters, fewer suffice.
UNTRAINED_IDEOGRAPH_MODEL = LinearModel.from_templates(
    ATTRIBUTE_NAMES,
    """l1 r1 r2 l2+l1 l1+r1 r1+r2 lt1+rt1+rt2 l1+rt1+rt2 lt2+lt1+r1
    word word+r1 word.shape+r1 word.entry+word.shape word+starting.tag previous+word.shape
    word.entry+starting.tag+crossing.length crossing.length+crossing.frequency
    starting.length+starting.tag word.shape+starting.length+crossing.length""",
)


class WordSegmenter(NamedTuple):
    model: LinearModel
    candidates: Bytes  # (CANDIDATE_TABLE_SIZE,): nonzero for the keys of the gaps to score
    max_match_length: int  # of a dictionary word, in characters


class Segments(NamedTuple):
    """Words as they are written, before any is expanded to other forms."""

    words: Tokens
    is_continuation: Bools  # (word count,): whether it is in the same token as the word before it


class _Workspace(NamedTuple):
    is_candidate: Bools  # (character count,)
    matches: Ints  # (character count, 2): the dictionary words at _STARTING and _CROSSING
    attributes: Ints


def segment_words(
    segmenter: WordSegmenter, dictionary: WordDictionary, rules: Segments
) -> Segments:
    """Correct the segments that the `rules` produced, within each sentence."""
    data, starts, ends, sentence_starts = rules.words
    examples = Examples.allocate(segmenter.model)
    firsts = np.searchsorted(sentence_starts, np.arange(0, len(starts), _BATCH_WORDS))
    batches = []
    for first, end in pairwise(np.unique(np.append(firsts, len(sentence_starts) - 1)).tolist()):
        words = slice(sentence_starts[first], sentence_starts[end])
        batch = Tokens(
            data, starts[words], ends[words], sentence_starts[first : end + 1] - words.start
        )
        characters = Characters.from_words(batch, rules.is_continuation[words])
        labels = np.empty_like(characters.rule_labels)
        classify_gaps(segmenter, dictionary, characters, len(data), NO_LABELS, examples, labels)
        batches.append(_collect_segments(characters, labels))
    if not batches:
        return rules
    new_starts, new_ends, word_labels = np.concatenate(batches).T.copy()
    new_sentence_starts = np.searchsorted(new_starts, starts[sentence_starts[:-1]])
    new_words = Tokens(data, new_starts, new_ends, np.append(new_sentence_starts, len(new_starts)))
    return Segments(new_words, word_labels == WORD_BOUNDARY)


@kernel(cost=lambda characters, labels: len(labels))
def _collect_segments(characters: Characters, labels: Bytes) -> Ints:
    """Return (segment count, 3): each one's start, its end, and the label of the gap before it."""
    segments = np.empty((len(labels), 3), np.int64)
    count = 0
    for gap in range(PADDING_LENGTH, len(labels)):
        if labels[unsigned(gap)] != NO_BOUNDARY:
            left = find_left_character(characters, gap)
            if characters.types[unsigned(left)] != PADDING:
                segments[count - 1, 1] = characters.offsets[unsigned(left + 1)]
            segments[count, 0], segments[count, 2] = characters.offsets[gap], labels[gap]
            count += int(characters.types[unsigned(gap)] != PADDING)
    return segments[:count]


@kernel(cost=lambda segmenter, dictionary, characters, *_: 60 * len(characters.types))
def classify_gaps(
    segmenter: WordSegmenter,
    dictionary: WordDictionary,
    characters: Characters,
    byte_count: int,
    gold: Ints,
    examples: Examples,
    labels: Bytes,
) -> int:
    """Fill `labels`, from `gold` if that is not empty. Return the number of gaps scored."""
    workspace = _Workspace(
        np.zeros(len(labels), np.bool_),
        np.zeros((len(labels), 2), np.int32),
        np.zeros(_ATTRIBUTE_COUNT, np.int64),
    )
    return _score_gaps(
        segmenter, dictionary, characters, byte_count, gold, examples, labels, workspace
    )


@internal_kernel
def _score_gaps(
    segmenter: WordSegmenter,
    dictionary: WordDictionary,
    characters: Characters,
    byte_count: int,
    gold: Ints,
    examples: Examples,
    labels: Bytes,
    workspace: _Workspace,
) -> int:
    is_candidate, matches, attributes = workspace
    for gap in range(len(labels)):
        rule_label = characters.rule_labels[gap]
        labels[gap] = rule_label & LABEL_BITS
        if not rule_label & FIXED:
            gap_class, trigram = get_candidate_keys(characters, gap)
            table = segmenter.candidates
            is_candidate[gap] = (table[unsigned(gap_class)] | table[unsigned(trigram)]) != 0

    example_count = matched_end = 0
    for gap in range(len(labels)):
        if not is_candidate[gap]:
            continue
        fold = get_fold(dictionary, characters.offsets[gap], byte_count)
        for start in range(max(matched_end, gap - segmenter.max_match_length), gap + 1):
            if is_candidate[start] or characters.rule_labels[start] & LABEL_BITS:
                _match_words(segmenter, dictionary, characters, is_candidate, start, fold, matches)
        matched_end = gap + 1
        _fill_attributes(dictionary, characters, labels, matches, gap, fold, attributes)
        is_spaced = characters.types[gap - 1] == SPACE
        context = _SPACED_CONTEXT if is_spaced else int(labels[gap])
        if context == TOKEN_BOUNDARY and characters.types[gap + 1] == PADDING:
            context = _FINAL_CONTEXT
        row = add_example(segmenter.model, attributes, context, gap, examples, example_count)
        example_count += 1
        if len(gold):
            labels[gap] = gold[gap]
        else:
            labels[gap] = predict_class(
                segmenter.model.weights, examples.features[row], LABEL_COUNT
            )
    return example_count


@inline_kernel
def _match_words(
    segmenter: WordSegmenter,
    dictionary: WordDictionary,
    characters: Characters,
    is_candidate: Bools,
    start: int,
    fold: int,
    matches: Ints,
) -> None:
    """Record the longest dictionary word at `start` in `matches`, as length << 16 | entry."""
    key, longest = HASH_SEED, np.int64(0)
    for gap in range(start + 1, start + segmenter.max_match_length + 1):
        if characters.types[unsigned(gap - 1)] == PADDING:
            break
        key = extend_hash(key, characters.symbols[unsigned(gap - 1)])
        end = unsigned(gap + int(characters.types[unsigned(gap)] == SPACE))
        if is_candidate[end] or characters.rule_labels[end] & LABEL_BITS:
            entry = get_entry(dictionary, key, fold)
            longest = max(longest, ((gap - start) << 16 | entry) * (entry > 0))
            if not is_candidate[end]:
                break
    matches[start, _STARTING] = longest
    for inner in range(start + 1, start + (longest >> 16)):
        matches[unsigned(inner), _CROSSING] = max(matches[unsigned(inner), _CROSSING], longest)


@inline_kernel
def _fill_attributes(
    dictionary: WordDictionary,
    characters: Characters,
    labels: Bytes,
    matches: Ints,
    gap: int,
    fold: int,
    attributes: Ints,
) -> None:
    symbols, types, _, rule_labels = characters
    left = find_left_character(characters, gap)
    for distance in range(2):
        before, after, offset = unsigned(left - distance), unsigned(gap + distance), 4 * distance
        attributes[offset + 1], attributes[offset + 2] = symbols[before], symbols[after]
        attributes[offset + 3], attributes[offset + 4] = types[before], types[after]

    if types[unsigned(left)] == IDEOGRAPH == types[unsigned(gap)]:
        for index in range(_LEFT2, _WORD):  # each token is one character, so these add nothing
            attributes[index] = 0
    else:
        start = _describe_left(dictionary, characters, rule_labels, gap, fold, attributes, _LEFT1)
        if types[left] > IDEOGRAPH and start < left:  # in well-|off, left2 is "well"
            start = left
        _describe_left(dictionary, characters, rule_labels, start, fold, attributes, _LEFT2)
        end = _describe_right(dictionary, characters, gap, fold, attributes, _RIGHT1)
        if types[gap] > IDEOGRAPH and types[gap + 1] != SPACE:  # in well|-off, right2 is "off"
            end = gap + 1
        _describe_right(dictionary, characters, end, fold, attributes, _RIGHT2)
    start = _describe_left(dictionary, characters, labels, gap, fold, attributes, _WORD)
    _describe_left(dictionary, characters, labels, start, fold, attributes, _PREVIOUS)

    starting, crossing = matches[unsigned(gap), _STARTING], matches[unsigned(gap), _CROSSING]
    attributes[_MATCHES] = min(starting >> 16, 6)
    attributes[_MATCHES + 1] = (starting & 0xFFFF) >> TAG_SHIFT
    attributes[_MATCHES + 2] = min(crossing >> 16, 6)
    attributes[_MATCHES + 3] = crossing & FREQUENCY_BITS


@inline_kernel
def _describe_left(
    dictionary: WordDictionary,
    characters: Characters,
    labels: Bytes,
    gap: int,
    fold: int,
    attributes: Ints,
    offset: int,
) -> int:
    """Describe the text from the last boundary in `labels` to `gap`. Return where it starts."""
    end = find_left_character(characters, gap) + 1
    start = end - 1
    while not labels[unsigned(start)] & LABEL_BITS and end - start < MAX_WORD_LENGTH:
        start -= 1
    _describe_span(dictionary, characters, start, end, fold, attributes, offset)
    return start


@inline_kernel
def _describe_right(
    dictionary: WordDictionary,
    characters: Characters,
    gap: int,
    fold: int,
    attributes: Ints,
    offset: int,
) -> int:
    """Describe the text from `gap` to the rules' next boundary. Return that boundary."""
    next_gap = gap + 1
    while (
        not characters.rule_labels[unsigned(next_gap)] & LABEL_BITS
        and next_gap - gap < MAX_WORD_LENGTH
    ):
        next_gap += 1
    end = find_left_character(characters, next_gap) + 1
    _describe_span(dictionary, characters, gap, end, fold, attributes, offset)
    return next_gap


@inline_kernel
def _describe_span(
    dictionary: WordDictionary,
    characters: Characters,
    start: int,
    end: int,
    fold: int,
    attributes: Ints,
    offset: int,
) -> None:
    """Write the hash, shape and dictionary entry of the characters to `attributes[offset:]`."""
    key = HASH_SEED
    for index in range(start, end):
        key = extend_hash(key, characters.symbols[unsigned(index)])
    attributes[offset] = narrow_hash(key)
    attributes[offset + 1] = min(end - start, 6) << TYPE_BITS | np.int64(
        characters.types[unsigned(start)]
    )
    attributes[offset + 2] = get_entry(dictionary, key, fold)
