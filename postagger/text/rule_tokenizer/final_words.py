"""The last pass, which needs sentences: detach final periods, and group contractions."""

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.runtime.jit import inline_kernel, kernel, unsigned
from postagger.text.characters import (
    LOWER,
    build_ascii_set,
    find_next_character,
    find_previous_character,
    get_category_at,
    is_digit,
    is_letter,
)
from postagger.text.rule_tokenizer.scanner import MAX_SENTENCE_TOKENS
from postagger.text.rule_tokenizer.word_lists import CLITIC, get_word_flags
from postagger.text.rule_tokenizer.word_rules import UD, is_apostrophe
from postagger.text.tokenizer import Segmentation
from postagger.text.tokens import Tokens

# The first byte of the second part of a contraction is a letter, an apostrophe or not ASCII.
_CONTINUATION_BYTES = build_ascii_set("'`") | (np.arange(256) >= ord("A"))


def finalize_words(tokens: Tokens, convention: int) -> Segmentation:
    """Return the words of the scanned `tokens`, as spans of the same data."""
    capacity = len(tokens.starts) + len(tokens.sentence_starts)
    starts, ends = np.empty((2, capacity), np.int64)
    words = Tokens(tokens.data, starts, ends, tokens.sentence_starts.copy())
    multiword_tokens = _fill_words(tokens, convention, words)
    word_count = words.sentence_starts[-1]
    words = Tokens(tokens.data, starts[:word_count], ends[:word_count], words.sentence_starts)
    return Segmentation(words, words.spans, multiword_tokens.reshape(-1, 2))


@kernel(cost=lambda tokens, *_: 3 * len(tokens.starts))
def _fill_words(tokens: Tokens, convention: int, words: Tokens) -> Ints:
    """Fill `words`. Return each multi-word token's first and end word index, alternating."""
    data, starts, ends, sentence_starts = tokens
    bounds = np.empty(len(starts) + 1, np.int64)
    word_count = bound_count = 0
    for sentence in range(len(sentence_starts) - 1):
        first, last = sentence_starts[sentence], sentence_starts[sentence + 1] - 1
        previous_end, scanned, is_quoted = -1, first, False
        for token in range(first, last + 1):
            start, end = starts[unsigned(token)], ends[unsigned(token)]
            may_continue = (start == previous_end) & (
                _CONTINUATION_BYTES[data[unsigned(start)]] != 0
            )
            if may_continue and convention == UD:
                is_continuation = _continues_token(data, start, end)
                if _is_single_quote(tokens, token) and data[start - 1] == ord("s"):
                    for earlier in range(scanned, token):
                        is_quoted ^= _is_single_quote(tokens, earlier)
                    is_continuation, scanned = not is_quoted, token + 1
                    is_quoted = False
                if is_continuation:
                    if not bound_count or bounds[bound_count - 1] != word_count:
                        bounds[bound_count] = word_count - 1
                        bound_count += 2
                    bounds[bound_count - 1] = word_count + 1
            words.starts[unsigned(word_count)], words.ends[unsigned(word_count)] = start, end
            word_count, previous_end = word_count + 1, end
        if 0 < last - first < MAX_SENTENCE_TOKENS - 1 and _has_final_period(
            data, starts[last], ends[last], convention
        ):
            words.ends[word_count - 1] = words.starts[word_count] = ends[last] - 1
            words.ends[word_count] = ends[last]
            word_count += 1
        words.sentence_starts[sentence + 1] = word_count
    return bounds[:bound_count]


@inline_kernel
def _continues_token(data: Bytes, start: int, end: int) -> bool:
    """Test for the second part of did|n't, can|not or Jo|'s."""
    previous = find_previous_character(data, start)
    follows_letter = bool(get_category_at(data, previous) <= LOWER)
    if not is_apostrophe(data, start):
        return follows_letter and is_letter(data, start)
    is_clitic = get_word_flags(data, find_next_character(data, start), end) & CLITIC != 0
    return is_clitic and (follows_letter or is_digit(data, previous))


@inline_kernel
def _is_single_quote(tokens: Tokens, index: int) -> bool:
    """Test for a lone apostrophe. In girls|', outside a quotation, it continues the token."""
    data, start = tokens.data, tokens.starts[index]
    return find_next_character(data, start) == tokens.ends[index] and is_apostrophe(data, start)


@inline_kernel
def _has_final_period(data: Bytes, start: int, end: int, convention: int) -> bool:
    """Test whether a sentence's last token includes the sentence's period.

    UD detaches it from any abbreviation; the other conventions from one letter, as in "so did I."
    """
    if data[end - 1] != ord(".") or not is_letter(data, start):
        return False
    return convention == UD or find_next_character(data, start) == end - 1
