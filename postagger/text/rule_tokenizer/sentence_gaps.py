"""The second pass: find the gaps between tokens at which a sentence may or must end.

The rules and the learned sentence splitter both decide only the gaps that `find_next_gap` returns.
"""

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel, unsigned
from postagger.text.characters import (
    CLOSER,
    DIGIT,
    EMOJI,
    LINE_BREAK,
    LOWER,
    MARK,
    SPACE,
    SYMBOL,
    TERMINAL,
    UNCASED,
    UPPER,
    build_ascii_set,
    find_next_character,
    find_previous_character,
    get_byte,
    get_category_at,
    get_code_point,
    is_alphanumeric,
    is_in_set,
    is_space,
    skip_categories,
    skip_whitespace,
)
from postagger.text.rule_tokenizer.patterns import (
    BLOCK_END_TAG,
    BLOCK_START_TAG,
    INLINE_END_TAG,
    NO_TAG,
    match_html_tag,
)
from postagger.text.rule_tokenizer.scanner import (
    MAX_SENTENCE_BYTES,
    MAX_SENTENCE_TOKENS,
    is_word_prefix,
)
from postagger.text.rule_tokenizer.sentence_rules import ends_at_line_break, ends_sentence
from postagger.text.spans import Spans

# A gap's class is the category on each side of it, and whether it contains white space.
CATEGORY_COUNT = LINE_BREAK + 1
GAP_CLASS_COUNT = 2 * CATEGORY_COUNT**2

# Nonzero for each gap class in which `ends_sentence` can be true.
_left, _right, _ = np.indices((CATEGORY_COUNT, CATEGORY_COUNT, 2)).reshape(3, -1)
RULE_CANDIDATES = (
    np.isin(_left, (MARK, EMOJI, TERMINAL, CLOSER))
    | (_right == UPPER)
    | ((_left == SYMBOL) & (_right == UNCASED))
).astype(np.uint8)

_MAX_FOOTNOTE_BYTES = 24
_MAX_MARKUP_BYTES = 96
_EMPHASIS = build_ascii_set("*_`~")
_FOOTNOTE_SYMBOLS = np.array(list(map(ord, "¹²³⁰⁴⁵⁶⁷⁸⁹†‡")))


@kernel(cost=lambda tokens, *_: 12 * len(tokens.starts))
def split_sentences(tokens: Spans, convention: int, by_line: bool) -> Ints:
    """Return the index of each sentence's first token, and then the token count."""
    data, starts, ends = tokens
    candidates = RULE_CANDIDATES[:]
    sentence_starts = np.empty(len(starts) + 1, np.int64)
    sentence_starts[0] = sentence_count = first = following = 0
    while following < len(starts):
        end, following, is_forced = find_next_gap(
            tokens, first, following, candidates, convention, by_line
        )
        if is_forced or ends_sentence(
            data, starts[first:end], ends[first:end], starts[following], convention
        ):
            sentence_count += 1
            sentence_starts[sentence_count] = first = following
    return sentence_starts[: sentence_count + 1]


@inline_kernel
def get_gap_class(data: Bytes, end: int, start: int) -> np.int64:
    """Return the class of the gap from byte offset `end` to `start`."""
    left = get_category_at(data, find_previous_character(data, end))
    return 2 * (left * CATEGORY_COUNT + get_category_at(data, start)) + (start > end)


@inline_kernel
def find_next_gap(
    tokens: Spans, first: int, index: int, candidates: Bytes, convention: int, by_line: bool
) -> tuple[int, int, bool]:
    """Find the first gap after token `index` that may end the sentence starting at token `first`.

    Return (end, following, is_forced): the gap is before token `following`, and the tokens from
    `end` to `following` are markup that the decision ignores. `candidates` is nonzero for each gap
    class to return. The end of `tokens` is a forced gap.
    """
    data, starts, ends = tokens
    max_index, max_offset = first + MAX_SENTENCE_TOKENS, starts[first] + MAX_SENTENCE_BYTES
    while index + 1 < len(starts):
        index += 1
        end, start = ends[unsigned(index - 1)], starts[unsigned(index)]
        is_too_long = index >= max_index or start >= max_offset
        is_candidate = not by_line and candidates[unsigned(get_gap_class(data, end, start))] != 0
        is_plain = (start == end) | ((start == end + 1) & (data[unsigned(end)] == ord(" ")))
        has_tag = (data[unsigned(end - 1)] == ord(">")) | (data[unsigned(start)] == ord("<"))
        if is_plain & (not (is_candidate | has_tag | is_too_long)):
            continue
        if start == end and _depends_on_previous_token(data, start, convention):
            continue
        line_break_count = 0 if is_plain else skip_whitespace(data, end)[1]
        if is_too_long or line_break_count > (0 if by_line else 1):
            return index, index, True
        if by_line:
            continue
        previous_tag = next_tag = NO_TAG
        if has_tag:
            previous_tag = match_html_tag(data, starts[index - 1])[1]
            next_tag = match_html_tag(data, start)[1]
        if next_tag == BLOCK_END_TAG or previous_tag == BLOCK_START_TAG:
            continue
        if previous_tag == BLOCK_END_TAG or next_tag == BLOCK_START_TAG:
            return index, index, True
        if line_break_count and ends_at_line_break(data, starts[index - 1], start):
            return index, index, True
        if is_candidate or next_tag == INLINE_END_TAG:
            following = _skip_markup(tokens, first, index) if start == end else index
            if following == index:
                return index, index, False
            if following < min(len(starts), max_index) and _is_plain_gap(tokens, following):
                return index, following, False
            index = min(following, max_index) - 1
    return len(starts), len(starts), True


@inline_kernel
def _depends_on_previous_token(data: Bytes, start: int, convention: int) -> bool:
    """Test whether a scan that restarts at `start` could give another token, as in "a-5"."""
    previous_category = get_category_at(data, find_previous_character(data, start))
    return bool(previous_category <= MARK) and is_word_prefix(data, start, convention)


@internal_kernel
def _is_plain_gap(tokens: Spans, index: int) -> bool:
    """Test that no blank line or HTML tag decides the gap before token `index`."""
    data, start = tokens.data, tokens.starts[index]
    _, line_break_count = skip_whitespace(data, tokens.ends[index - 1])
    if line_break_count and ends_at_line_break(data, tokens.starts[index - 1], start):
        return False
    tag = match_html_tag(data, start)[1]
    return line_break_count < 2 and tag != BLOCK_END_TAG and tag != BLOCK_START_TAG


@internal_kernel
def _skip_markup(tokens: Spans, first: int, index: int) -> int:
    """Skip footnote markers, closing emphasis and closing tags attached to final punctuation."""
    data, starts, ends = tokens
    offset = starts[index]
    category = get_category_at(data, find_previous_character(data, offset))
    if category != TERMINAL and category != CLOSER:
        return index
    visible = data[: offset + _MAX_MARKUP_BYTES]
    while True:
        end = _match_markup(visible, offset)
        if end == offset:
            break
        offset = skip_categories(visible, end, CLOSER, CLOSER)
    if offset == starts[index] and index - first >= 2 and ends[index] - offset <= 2:
        # A footnote number that has lost its superscript, as in "in spring.4 It".
        word, word_end = starts[index - 2], offset - 1
        is_word = word_end - word > 3 and skip_categories(data, word, LOWER, LOWER) == word_end
        number_end = skip_categories(visible, offset, DIGIT, DIGIT)
        offset = number_end if is_word and is_space(data, number_end) else offset
    following = index
    while following < len(starts) and starts[following] < offset:
        following += 1
    return following


@inline_kernel
def _match_markup(data: Bytes, start: int) -> int:
    """Return the end of [1], [note 2], ¹, **, </b> or &nbsp; at `start`, or else `start`."""
    end, tag = match_html_tag(data, start)
    if tag == INLINE_END_TAG:
        return end
    code, end = get_code_point(data, start), start
    if code == ord("[") or code == ord("&"):
        terminator = ord("]") if code == ord("[") else ord(";")
        end = skip_categories(data[: start + _MAX_FOOTNOTE_BYTES], start, UNCASED, SPACE)
        for offset in range(start + 2, min(end, len(data))):
            if data[offset] == terminator:
                return offset + 1
        return start
    for symbol in _FOOTNOTE_SYMBOLS:
        if code == symbol:
            return find_next_character(data, start)
    while is_in_set(_EMPHASIS, data, end) and get_byte(data, end) == code:
        end += 1
    return start if is_alphanumeric(data, end) else end
