"""The first pass: split running text into tokens, omitting only white space."""

import numpy as np

from postagger.choices import RULE_TOKENIZERS
from postagger.containers.array_types import Bytes, Ints
from postagger.errors import InputError
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel, unsigned
from postagger.text.characters import (
    EMOJI,
    IDEOGRAPH,
    MARK,
    SPACE,
    UNCASED,
    build_ascii_set,
    find_next_character,
    find_previous_character,
    get_category_at,
    get_code_point,
    is_digit,
    is_in_set,
    is_letter,
    skip_categories,
    skip_whitespace,
)
from postagger.text.rule_tokenizer.patterns import (
    match_emoji,
    match_emoticon,
    match_html_tag,
    match_punctuation,
)
from postagger.text.rule_tokenizer.word_lists import may_be_fused
from postagger.text.rule_tokenizer.word_rules import (
    BROWN,
    NEUTRAL,
    UD,
    is_apostrophe,
    is_extension,
    match_clipped_word,
    match_word,
)
from postagger.text.spans import Spans

CONVENTIONS = RULE_TOKENIZERS

# Longer sentences and tokens are split, never refused.
MAX_SENTENCE_TOKENS = 1000
MAX_SENTENCE_BYTES = MAX_TOKEN_BYTES = 1 << 20

_MINUS = ord("−")
_SIGNS = build_ascii_set("-+.")
_SIGILS = build_ascii_set("#@")


def get_convention_index(convention: str) -> int:
    if convention not in CONVENTIONS:
        raise InputError(f"unknown `tokenizer` {convention!r}; use one of {', '.join(CONVENTIONS)}")
    return CONVENTIONS.index(convention)


def scan_tokens(data: Bytes, convention: int, by_line: bool) -> Spans:
    """Return the tokens of `data`. With `by_line`, no rule looks past a line break."""
    starts, ends = np.empty((2, len(data) + 1), np.int64)
    token_count = _scan_tokens(data, convention, by_line, starts, ends)
    return Spans(data, starts[:token_count], ends[:token_count])


@kernel(cost=lambda data, *_: 6 * len(data))
def _scan_tokens(data: Bytes, convention: int, by_line: bool, starts: Ints, ends: Ints) -> int:
    return _fill_tokens(data, convention, by_line, starts, ends)  # which counts no references


@internal_kernel
def _fill_tokens(data: Bytes, convention: int, by_line: bool, starts: Ints, ends: Ints) -> int:
    offset = token_count = 0
    horizon = 0 if by_line else len(data)  # no rule reads past this offset
    while True:
        offset, _ = skip_whitespace(data, offset)
        if offset >= len(data):
            return token_count
        if offset >= horizon:
            horizon = skip_categories(data, offset, UNCASED, SPACE)
        starts[token_count] = offset
        offset, token_count = _scan_plain_words(data, convention, starts, ends, token_count)
        limit = offset + MAX_TOKEN_BYTES
        visible = data[: horizon if horizon <= limit else find_previous_character(data, limit + 1)]
        follows_word = bool(
            token_count > 0
            and ends[token_count - 1] == offset
            and get_category_at(data, find_previous_character(data, offset)) <= MARK
            and get_category_at(data, starts[token_count - 1]) != EMOJI
        )
        starts[token_count] = offset
        ends[token_count] = offset = _match_token(visible, offset, follows_word, convention)
        token_count += 1


@inline_kernel
def _scan_plain_words(
    data: Bytes, convention: int, starts: Ints, ends: Ints, token_count: int
) -> tuple[int, int]:
    """The fast path for repetitions of: ASCII letters, an optional comma, and one space.

    Scan from `starts[token_count]`. Return the offset of the next token, and the new token count.
    """
    offset = starts[token_count]
    limit = min(len(data), offset + MAX_TOKEN_BYTES) - 3
    while True:
        end = offset
        while end < limit and ord("a") <= data[unsigned(end)] | 0x20 <= ord("z"):
            end += 1
        if end == offset:
            break
        has_comma = int(data[unsigned(end)] == ord(","))
        space = end + has_comma
        following = data[unsigned(space + 1)]
        if data[unsigned(space)] != ord(" ") or not ord("!") <= following <= ord("~"):
            break
        if convention == UD and may_be_fused(data, offset, end):
            break
        starts[unsigned(token_count)], ends[unsigned(token_count)] = offset, end
        starts[unsigned(token_count + 1)], ends[unsigned(token_count + 1)] = end, space
        offset, token_count = space + 1, token_count + 1 + has_comma
    return offset, token_count


@internal_kernel
def _match_token(data: Bytes, start: int, follows_word: bool, convention: int) -> int:
    category, second = get_category_at(data, start), find_next_character(data, start)
    word = start
    if category == IDEOGRAPH:
        return skip_categories(data, second, MARK, MARK)
    if category == EMOJI:
        return match_emoji(data, start)
    if category > MARK:
        if convention != NEUTRAL and is_apostrophe(data, start):
            end = match_clipped_word(data, start)
        else:
            end = max(match_emoticon(data, start), match_html_tag(data, start)[0])
        if end > start:
            return skip_categories(data, end, MARK, MARK)
        if follows_word or not is_word_prefix(data, start, convention):
            return match_punctuation(data, start)
        word = second
    return skip_categories(data, match_word(data, word, convention), MARK, MARK)


@internal_kernel
def is_word_prefix(data: Bytes, start: int, convention: int) -> bool:
    """Test for the first symbol of -3.75, .5, .pdf, #topic and @name; in Brown, also of $20."""
    code, second = get_code_point(data, start), find_next_character(data, start)
    if is_digit(data, second):
        is_price = convention == BROWN and code == ord("$")
        return bool(is_in_set(_SIGNS, data, start) or code == _MINUS or is_price)
    if code == ord("."):
        return is_extension(data, second)
    return is_in_set(_SIGILS, data, start) and is_letter(data, second)
