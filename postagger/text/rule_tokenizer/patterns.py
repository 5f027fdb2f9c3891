"""Tokens that are not words: URLs, e-mail addresses, emoji, emoticons, HTML tags and punctuation.

A `match_` function returns the end of its pattern at byte offset `start`, or `start` if it does not
match. A failed match has bounded lookahead, which keeps tokenization linear in time.
"""

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.runtime.jit import inline_kernel, internal_kernel
from postagger.text.characters import (
    CLOSER,
    DIGIT,
    EMOJI,
    IDEOGRAPH,
    LOWER,
    MARK,
    SPACE,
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
    is_digit,
    is_in_set,
    is_space,
    skip_categories,
)
from postagger.text.rule_tokenizer.word_lists import (
    BLOCK_TAG,
    INLINE_TAG,
    SCHEME,
    TOP_LEVEL_DOMAIN,
    get_word_flags,
)

NO_TAG, INLINE_START_TAG, INLINE_END_TAG, BLOCK_START_TAG, BLOCK_END_TAG = range(5)

_MAX_TAG_BYTES = 12
_MAX_MAILBOX_BYTES = 64
_MAX_ENTITY_BYTES = 10
_ZERO_WIDTH_JOINER = 0x200D
_REGIONAL_INDICATORS = 0x1F1E6, 0x1F1FF

_NEVER_IN_URL = build_ascii_set('<>"`')
_NEVER_LAST_IN_URL = build_ascii_set(".,;:!?'*")
_BEFORE_URL_SEGMENT = build_ascii_set("/=#_-:(")
_SIGILS = build_ascii_set("#@&")
_OPENING = build_ascii_set("([{")
_IN_MAILBOX = build_ascii_set("._%+-")
_IN_HOST = build_ascii_set("._-")
_EYES = build_ascii_set(":;=")
_NOSES = build_ascii_set("-'")
_MOUTHS = build_ascii_set(")(DPpO/|]")
_WIDE_EYES = build_ascii_set("^-><;")
_REPEATING = build_ascii_set("-*=_+<>~#$^`'/\\|,")
_SHAFTS = build_ascii_set("-=")


@internal_kernel
def match_url(data: Bytes, start: int, word_end: int) -> int:
    """Match a URL whose first run of letters ends at `word_end`."""
    separator = get_byte(data, word_end)
    has_slashes = get_byte(data, word_end + 1) == get_byte(data, word_end + 2) == ord("/")
    has_scheme = separator == ord(":") and (
        has_slashes or get_word_flags(data, start, word_end) == SCHEME
    )
    is_www = separator == ord(".") and word_end - start == 3 and is_alphanumeric(data, word_end + 1)
    for offset in range(start, start + 3):
        is_www = is_www and get_byte(data, offset) | 0x20 == ord("w")
    return match_url_path(data, word_end) if has_scheme or is_www else start


@internal_kernel
def match_url_path(data: Bytes, start: int) -> int:
    """Match the rest of a URL. It includes a closing bracket only after an opening one."""
    end = offset = start
    depth, category = 0, np.int64(SPACE)
    while True:
        previous_category, category = category, get_category_at(data, offset)
        if category == IDEOGRAPH != previous_category and not is_in_set(
            _BEFORE_URL_SEGMENT, data, offset - 1
        ):
            return end  # text without spaces continues after the URL
        is_ascii = get_byte(data, offset) < 0x80
        if (
            category >= SPACE
            or is_in_set(_NEVER_IN_URL, data, offset)
            or not (is_ascii or category < EMOJI)
        ):
            return end
        if is_in_set(_OPENING, data, offset):
            depth += 1
        elif not is_in_set(_NEVER_LAST_IN_URL, data, offset):
            depth -= category == CLOSER
            if depth < 0:
                return end
            end = find_next_character(data, offset)
        offset = find_next_character(data, offset)


@inline_kernel
def match_email_address(data: Bytes, start: int) -> int:
    offset = start
    while offset - start < _MAX_MAILBOX_BYTES and (
        is_alphanumeric(data, offset) or is_in_set(_IN_MAILBOX, data, offset)
    ):
        offset = find_next_character(data, offset)
    if get_byte(data, offset) != ord("@") or not is_alphanumeric(data, offset + 1):
        return start
    offset = skip_categories(data, offset + 1, UNCASED, MARK)
    while is_in_set(_IN_HOST, data, offset) and is_alphanumeric(data, offset + 1):
        offset = skip_categories(data, offset + 1, UNCASED, MARK)
    return offset


@internal_kernel
def is_indivisible(data: Bytes, start: int, end: int) -> bool:
    """Test whether a token is a URL, domain, address, hashtag, emoji, HTML tag or entity."""
    if get_category_at(data, start) == EMOJI or match_html_tag(data, start)[0] == end:
        return True
    if is_in_set(_SIGILS, data, start):
        return find_next_character(data, start) < end and is_alphanumeric(data, start + 1)
    word_end = skip_categories(data[:end], start, UNCASED, MARK)
    if word_end in (start, end):
        return False
    if max(match_url(data, start, word_end), match_email_address(data, start)) >= end:
        return True
    for offset in range(word_end, end):
        if data[offset] == ord(".") and offset - start > 1:
            label_end = skip_categories(data[:end], offset + 1, LOWER, LOWER)
            if get_byte(data[:end], label_end) == ord("/") or (
                get_word_flags(data, offset + 1, label_end) & TOP_LEVEL_DOMAIN
            ):
                return True
    return False


@internal_kernel
def match_emoji(data: Bytes, start: int) -> int:
    """Match a flag, or an emoji with its modifiers and zero-width-joiner sequence."""
    offset = find_next_character(data, start)
    first, last = _REGIONAL_INDICATORS
    if (
        first <= get_code_point(data, start) <= last
        and first <= get_code_point(data, offset) <= last
    ):
        offset = find_next_character(data, offset)
    offset = skip_categories(data, offset, MARK, MARK)
    while (
        get_code_point(data, find_previous_character(data, offset)) == _ZERO_WIDTH_JOINER
        and get_category_at(data, offset) == EMOJI
    ):
        offset = skip_categories(data, find_next_character(data, offset), MARK, MARK)
    return offset


@internal_kernel
def match_emoticon(data: Bytes, start: int) -> int:
    """Match an emoticon such as :) ;-P <3 or ^_^."""
    end = start
    if is_in_set(_EYES, data, start):
        mouth = start + 1 + is_in_set(_NOSES, data, start + 1)
        if is_in_set(_MOUTHS, data, mouth):
            end = mouth + 1
            while end < mouth + 4 and get_byte(data, end) == get_byte(data, mouth) == ord(")"):
                end += 1
    if get_byte(data, start) == ord("<") and get_byte(data, start + 1) == ord("3"):
        end = start + 2
    has_two_eyes = is_in_set(_WIDE_EYES, data, start) and is_in_set(_WIDE_EYES, data, start + 2)
    if has_two_eyes and get_byte(data, start + 1) == ord("_"):
        end = start + 3
    return end if is_space(data, end) or get_category_at(data, end) == TERMINAL else start


@internal_kernel
def match_html_tag(data: Bytes, start: int) -> tuple[int, int]:
    """Match a common tag that has no attributes. Also return its type, such as BLOCK_END_TAG."""
    if get_byte(data, start) != ord("<"):
        return start, NO_TAG
    is_closing = get_byte(data, start + 1) == ord("/")
    name = start + 1 + is_closing
    name_end = skip_categories(data[: start + _MAX_TAG_BYTES], name, UPPER, DIGIT)
    end = name_end + (get_byte(data, name_end) == ord(" "))
    end += get_byte(data, end) == ord("/")
    flags = get_word_flags(data, name, name_end)
    if get_byte(data, end) != ord(">") or not flags & (INLINE_TAG | BLOCK_TAG):
        return start, NO_TAG
    if flags & INLINE_TAG:
        return end + 1, INLINE_END_TAG if is_closing else INLINE_START_TAG
    is_void = data[name_end - 1] | 0x20 == ord("r") and data[name] | 0x20 != ord("t")  # br, hr
    return end + 1, BLOCK_END_TAG if is_closing or is_void else BLOCK_START_TAG


@inline_kernel
def _match_arrow(data: Bytes, start: int) -> int:
    """Match a run of - and = with any arrowheads, or a comparison: ->, <=>, --==, >=."""
    if get_byte(data, start) == ord(">") and get_byte(data, start + 1) == ord("="):
        return start + 2
    end = shaft = start + (get_byte(data, start) == ord("<"))
    while is_in_set(_SHAFTS, data, end):
        end += 1
    if get_byte(data, end - 1) == ord("-") != get_byte(data, start) and is_digit(data, end):
        end -= 1  # the sign in x=-1
    return end + int(get_byte(data, end) == ord(">")) if end > shaft else start


@internal_kernel
def match_punctuation(data: Bytes, start: int) -> int:
    """Match one symbol, a run such as ... ?! or -->, or an entity such as &nbsp;. Never fails."""
    end = find_next_character(data, start)
    if get_byte(data, start) == ord("&"):
        name = end + (get_byte(data, end) == ord("#"))
        semicolon = skip_categories(data[: start + _MAX_ENTITY_BYTES], name, LOWER, DIGIT)
        if semicolon > name + 1 and get_byte(data, semicolon) == ord(";"):
            return semicolon + 1
    if get_category_at(data, start) == TERMINAL:
        end = skip_categories(data, end, TERMINAL, TERMINAL)
    elif _match_arrow(data, start) > start:
        end = _match_arrow(data, start)
    elif is_in_set(_REPEATING, data, start):
        while get_byte(data, end) == get_byte(data, start):
            end += 1
    return skip_categories(data, end, MARK, MARK)
