"""The form under which a word is looked up: NFC, without HTML entities, ligatures or hyphenation.

A kernel finds the few words that may change, and the standard library normalizes those.
"""

import re
import unicodedata
lazy from html import entities, unescape

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel, unsigned
from postagger.text.characters import (
    COMBINING_CLASSES,
    NORMALIZATION_FLAGS,
    find_next_character,
    find_previous_character,
    get_byte,
    get_code_point,
    is_alphanumeric,
    is_space,
)
from postagger.text.span_hashing import BLOCK_BYTES, load_block
from postagger.text.spans import Spans
from postagger.text.tokens import Tokens

# The bits of NORMALIZATION_FLAGS.
ALWAYS_CHANGES = 1
COMPOSES_WITH_PREVIOUS = 2
COMPOSES_WITH_NEXT = 4

HYPHEN = 0x2010
KEYCAP = 0x20E3

_ENTITY = r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,30};)"
_HYPHENATION = r"(?<=.)(?:[-\u2010]\s+(?=\w)|\u00ad\s*)"
# Latin, Armenian and Hebrew ligatures, and Arabic presentation forms.
_LIGATURES = r"[\u0132\u0133\u01c4-\u01cc\ufb00-\ufc5d\ufe80-\ufefc]+"
_COMPATIBILITY_IDEOGRAPH_BLOCK = 0x2F800 >> 11
_LOW_BITS = np.int64(0x0101_0101_0101_0101)
_HIGH_BITS = np.int64(-0x7F7F_7F7F_7F7F_7F80)


def normalize_word(word: str) -> str:
    """Return the lookup form of `word`."""
    if word.isascii() and word.isalnum():
        return word
    word = re.sub(_HYPHENATION, "", decode_entities(word))
    word = re.sub(_LIGATURES, lambda match: unicodedata.normalize("NFKC", match[0]), word)
    return unicodedata.normalize("NFC", word)


def decode_entities(text: str) -> str:
    """Decode the HTML entities in `text`, except those for white space and control characters."""
    return re.sub(_ENTITY, _decode_entity, text) if "&" in text else text


def _decode_entity(match: re.Match[str]) -> str:
    name = match[1]
    decoded = unescape(f"&{name}") if name[0] == "#" else entities.html5.get(name, "")
    if len(decoded) == 1 and decoded > " " and not decoded.isspace():
        return decoded
    return f"&{name}" if decoded else match[0]


def convert_to_nfc(text: bytes) -> bytes:
    """Return the UTF-8 `text` in NFC, decoding it only if it may change."""
    if text.isascii() or not _may_change(np.frombuffer(text, np.uint8)):
        return text
    decoded = text.decode("utf-8", "surrogatepass")
    return unicodedata.normalize("NFC", decoded).encode("utf-8", "surrogatepass")


@kernel(cost=lambda data: len(data))
def _may_change(data: Bytes) -> bool:
    for start in range(0, len(data), BLOCK_BYTES):
        end = min(start + BLOCK_BYTES, len(data))
        if end - start < BLOCK_BYTES or load_block(data, start) & _HIGH_BITS:
            previous = max(find_previous_character(data, start), 0)
            if find_unnormalized_character(data, previous, end, 0) < end:
                return True
    return False


def normalize_words(tokens: Tokens) -> Tokens:
    """Return `tokens` with each word in its lookup form, or `tokens` itself if none changes.

    Changed forms are appended to a copy of `tokens.data`, so their spans do not index the input.
    """
    indices = _find_unnormalized_words(tokens.data, tokens.starts, tokens.ends)
    if not len(indices):
        return tokens
    words = tokens.spans.take(indices).to_strings()
    forms = {word: normalize_word(word) for word in set(words)}
    if all(word == form for word, form in forms.items()):
        return tokens
    appended = Spans.from_strings(map(forms.__getitem__, words))
    data = np.concatenate((tokens.data, appended.data))
    data.flags.writeable = False
    starts, ends = tokens.starts.copy(), tokens.ends.copy()
    starts[indices] = appended.starts + len(tokens.data)
    ends[indices] = appended.ends + len(tokens.data)
    return Tokens(data, starts, ends, tokens.sentence_starts)


@kernel(cost=lambda data, starts, ends: 8 * len(starts))
def _find_unnormalized_words(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    indices = np.empty(len(starts), np.int64)
    count = 0
    for index in range(len(starts)):
        if may_need_normalization(data, starts[index], ends[index]):
            indices[count] = index
            count += 1
    return indices[:count]


@inline_kernel
def may_need_normalization(data: Bytes, start: int, end: int) -> bool:
    """Return False only if `normalize_word` leaves the word `data[start:end]` unchanged."""
    is_short = 0 < end - start <= BLOCK_BYTES and start + BLOCK_BYTES <= len(data)
    if is_short and not flag_special_bytes(data, start) << 8 * (BLOCK_BYTES - (end - start)):
        return False
    return find_unnormalized_character(data, start, end, end) < end


@inline_kernel
def flag_special_bytes(data: Bytes, offset: int) -> np.int64:
    """Test 8 bytes at once. The lowest set bit is in the first that is "&", "-" or not ASCII."""
    block = load_block(data, offset)
    ampersands, hyphens = block ^ _LOW_BITS * ord("&"), block ^ _LOW_BITS * ord("-")
    return (block | (ampersands - _LOW_BITS) | (hyphens - _LOW_BITS)) & _HIGH_BITS


@internal_kernel
def find_unnormalized_character(data: Bytes, offset: int, end: int, text_end: int) -> int:
    """Return the offset of the first character that normalization may change, or at least `end`.

    This is the NFC quick check of Unicode Standard Annex 15, plus entities, keycaps, and
    hyphens before white space that lies before `text_end`.
    """
    previous_class = previous_flags = np.int64(0)
    while offset < end:
        code, following = get_code_point(data, offset), find_next_character(data, offset)
        if code == ord("&"):
            if is_alphanumeric(data, following) or get_byte(data, following) == ord("#"):
                break
        elif code == ord("-") or code == HYPHEN:
            if following < text_end and is_space(data, following):
                break
        elif code == KEYCAP or code >> 11 == _COMPATIBILITY_IDEOGRAPH_BLOCK:
            break
        index = unsigned(min(int(code), len(NORMALIZATION_FLAGS) - 1))
        flags, combining = np.int64(NORMALIZATION_FLAGS[index]), np.int64(COMBINING_CLASSES[index])
        if flags & ALWAYS_CHANGES or 0 < combining < previous_class:
            break
        if flags & COMPOSES_WITH_PREVIOUS and (
            previous_class or previous_flags & COMPOSES_WITH_NEXT
        ):
            break
        offset, previous_class, previous_flags = following, combining, flags
    return offset
