"""The rules for a sentence boundary between two tokens. None reads before the sentence."""

from postagger.containers.array_types import Bytes, Ints
from postagger.runtime.jit import inline_kernel, internal_kernel
from postagger.text.characters import (
    CLOSER,
    DIGIT,
    EMOJI,
    IDEOGRAPH,
    LOWER,
    MARK,
    SYMBOL,
    TERMINAL,
    UNCASED,
    UPPER,
    build_ascii_set,
    find_next_character,
    get_byte,
    get_category_at,
    get_code_point,
    is_alphanumeric,
    is_digit,
    is_in_set,
    is_space,
    skip_categories,
)
from postagger.text.rule_tokenizer.patterns import match_emoticon, match_url
from postagger.text.rule_tokenizer.word_lists import SENTENCE_STARTER, TITLE, get_word_flags
from postagger.text.rule_tokenizer.word_rules import NEUTRAL, is_short_word

_MAX_CLOSER_COUNT = 4
_MAX_WORD_BYTES = 16
_MIN_HORIZONTAL_RULE_BYTES = 8
_ELLIPSIS = ord("…")
_BULLET = ord("•")
_FIRST_WIDE_TERMINAL = ord("。")

_CONTINUING = build_ascii_set(",;:")
_OPERATORS = build_ascii_set("/%=")
_QUOTES = build_ascii_set("\"'")
_BULLETS = build_ascii_set("*-+")
_AFTER_ITEM_NUMBER = build_ascii_set(".)")


@internal_kernel
def ends_sentence(data: Bytes, starts: Ints, ends: Ints, offset: int, convention: int) -> bool:
    """Test whether a sentence with the tokens `starts` to `ends` ends before byte `offset`."""
    last = len(starts) - 1
    while last > 0 and len(starts) - last <= _MAX_CLOSER_COUNT and _is_trailing(data, starts[last]):
        last -= 1
    has_closers = last < len(starts) - 1
    is_terminal = get_category_at(data, starts[last]) == TERMINAL
    is_period = get_byte(data, ends[last] - 1) == ord(".")
    if not (is_terminal or is_period or has_closers):
        return _ends_unpunctuated(data, starts, ends, offset)

    is_attached = offset == ends[-1]
    opens_quote = (
        is_in_set(_QUOTES, data, offset) and not is_attached and not is_space(data, offset + 1)
    )
    if is_in_set(_CONTINUING, data, offset) or get_category_at(data, offset) == TERMINAL:
        return False
    if is_in_set(_OPERATORS, data, offset) and is_space(data, offset + 1):
        return False
    if _is_trailing(data, offset) and not opens_quote:
        return False
    word = offset
    while (
        word < offset + 6 and not is_space(data, word) and get_category_at(data, word) > IDEOGRAPH
    ):
        word = find_next_character(data, word)
    next_category = get_category_at(data, word)

    if not is_terminal:
        if not is_period:  # an emoticon or emoji can replace a period
            return bool(next_category == UPPER and get_category_at(data, starts[-1]) != CLOSER)
        return not is_attached and _ends_at_abbreviation(data, starts[last], ends[last], word)
    if get_code_point(data, starts[last]) >= _FIRST_WIDE_TERMINAL:
        return True
    if is_attached:  # a missing space.Like this
        follows_word = last > 0 and ends[last - 1] - starts[last - 1] > 1 and not has_closers
        return (
            follows_word
            and is_alphanumeric(data, starts[last - 1])
            and get_category_at(data, offset) == UPPER
            and get_category_at(data, find_next_character(data, offset)) == LOWER
        )
    if last == 0 or _is_item_number(data, starts, ends, last - 1):
        return False
    if get_code_point(data, starts[last]) == _ELLIPSIS or (
        is_period and ends[last] - starts[last] > 1
    ):
        return bool(next_category == UPPER)
    if next_category == LOWER:
        # "Why?" he asked. A lower-case first word shows that the text does not capitalize.
        if get_category_at(data, starts[-1]) == CLOSER:
            return False
        if get_category_at(data, starts[0]) == LOWER:
            return True
        return convention != NEUTRAL and not _may_be_abbreviation(
            data, starts[last - 1], ends[last - 1]
        )
    if next_category == DIGIT and convention == NEUTRAL:
        return not _may_be_abbreviation(data, starts[last - 1], ends[last - 1])
    return True


@internal_kernel
def ends_at_line_break(data: Bytes, last: int, offset: int) -> bool:
    """Test whether a line break between the tokens at bytes `last` and `offset` ends a sentence.

    It does before a list item, and before a word that is capitalized only at a sentence start.
    """
    if get_code_point(data, offset) == _BULLET:
        return True
    if get_category_at(data, offset) == UPPER:
        is_unfinished = is_in_set(_CONTINUING, data, last) or _has_word_flag(
            data, last, SENTENCE_STARTER | TITLE
        )
        is_starter = get_category_at(data, offset + 1) == LOWER and _has_word_flag(
            data, offset, SENTENCE_STARTER
        )
        return is_starter and not is_unfinished
    if is_in_set(_BULLETS, data, offset):
        return is_space(data, offset + 1) and not is_space(data, offset + 2)
    end = offset + 1 + is_digit(data, offset + 1)
    is_numbered = is_digit(data, offset) and is_in_set(_AFTER_ITEM_NUMBER, data, end)
    return is_numbered and is_space(data, end + 1) and get_category_at(data, end + 2) == UPPER


@internal_kernel
def _is_trailing(data: Bytes, offset: int) -> bool:
    """Test whether the token at `offset` belongs to the preceding sentence, after its period."""
    category = get_category_at(data, offset)
    return bool(
        category in (CLOSER, EMOJI) or (category > EMOJI and match_emoticon(data, offset) > offset)
    )


@inline_kernel
def _ends_at_abbreviation(data: Bytes, start: int, end: int, word: int) -> bool:
    if get_category_at(data, word) != UPPER or get_word_flags(data, start, end - 1) & TITLE:
        return False
    is_lower = get_category_at(data, start) == LOWER
    is_latin = end - start == 4 and data[start + 1] == ord(".") and data[start + 2] != ord("m")
    if is_lower and (is_latin or end - start == 2):  # e.g., i.e. and v., but not p.m.
        return False
    word_end = skip_categories(data[: word + _MAX_WORD_BYTES], word, UNCASED, MARK)
    is_abbreviated = bool(get_byte(data, word_end) == ord("."))  # A. or No.
    return _has_word_flag(data, word, SENTENCE_STARTER) and not is_abbreviated


@inline_kernel
def _ends_unpunctuated(data: Bytes, starts: Ints, ends: Ints, offset: int) -> bool:
    """Test for a capital after a horizontal rule, URL or time stamp, as in e-mail and posts."""
    start, end = starts[-1], ends[-1]
    if offset == end or get_category_at(data, offset) != UPPER:
        return False
    is_horizontal_rule = (
        end - start >= _MIN_HORIZONTAL_RULE_BYTES
        and get_category_at(data, start) == SYMBOL
        and data[start] == data[end - 1]
    )
    is_url = match_url(data, start, skip_categories(data, start, LOWER, LOWER)) > start
    is_time = len(starts) > 2 and end - start == 2 and get_byte(data, end - 1) == ord("M")
    is_stamp = is_time and is_digit(data, starts[-2]) and is_digit(data, starts[-3])
    return is_horizontal_rule or is_url or (is_stamp and get_category_at(data, offset + 1) != UPPER)


@inline_kernel
def _is_item_number(data: Bytes, starts: Ints, ends: Ints, token: int) -> bool:
    """Test for the 1 of "1." at the start of a sentence, or after "as follows:"."""
    size = ends[token] - starts[token]
    is_first = token == 0 or (
        get_byte(data, starts[token - 1]) == ord(":")
        and data[starts[token]] == ord("1")
        and size == 1
    )
    return bool(is_first and size <= 2) and is_digit(data, starts[token])


@internal_kernel
def _has_word_flag(data: Bytes, word: int, flags: int) -> bool:
    end = skip_categories(data[: word + _MAX_WORD_BYTES], word, UNCASED, MARK)
    return get_word_flags(data, word, end) & flags != 0


@internal_kernel
def _may_be_abbreviation(data: Bytes, start: int, end: int) -> bool:
    """Test for a short word, not a SENTENCE_STARTER, that a period directly follows."""
    is_short = is_short_word(data, start, end, 4)
    is_unlisted = (
        is_alphanumeric(data, start) and not get_word_flags(data, start, end) & SENTENCE_STARTER
    )
    return is_short and is_unlisted and bool(get_byte(data, end) == ord("."))
