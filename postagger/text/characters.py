"""Unicode character properties, read from UTF-8 `data` at a byte `offset`.

An offset outside `data` reads as a space.
"""

from pathlib import Path

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.runtime.jit import inline_kernel

# Character categories, ordered so that each predicate below is one comparison.
UNCASED = 0  # a letter that has no case
UPPER = 1
LOWER = 2
DIGIT = 3
MARK = 4  # combining or invisible: extends the preceding character
IDEOGRAPH = 5  # of a script written without spaces, where each character is a token
EMOJI = 6
TERMINAL = 7  # can end a sentence
CLOSER = 8  # a closing bracket or quote
SYMBOL = 9
SPACE = 10
LINE_BREAK = 11

_PARAGRAPH_SEPARATOR = 0x2029

with np.load(Path(__file__).with_suffix(".npz")) as _table:
    _CATEGORIES = _table["kinds"]
    _FOLDED = np.arange(len(_CATEGORIES), dtype=np.int32)
    _FOLDED[_table["changed"]] = _table["folded"]
    _BASE_LETTERS = _table["latin"]
    COMBINING_CLASSES = _table["combining_classes"]
    NORMALIZATION_FLAGS = _table["normalization_flags"]


@inline_kernel
def get_byte(data: Bytes, offset: int) -> np.int64:
    return np.int64(data[offset]) if 0 <= offset < len(data) else np.int64(32)


@inline_kernel
def get_code_point(data: Bytes, offset: int) -> np.int64:
    """Return the code point that starts at `offset`."""
    lead = get_byte(data, offset)
    if lead < 0x80:
        return lead
    width = find_next_character(data, offset) - offset
    code = lead & (0x7F >> width)
    for index in range(offset + 1, offset + width):
        code = (code << 6) | (get_byte(data, index) & 0x3F)
    return code


@inline_kernel
def find_next_character(data: Bytes, offset: int) -> int:
    """Return the offset of the character after the one at `offset`."""
    lead = get_byte(data, offset)
    return offset + (1 if lead < 0xC0 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4)


@inline_kernel
def find_previous_character(data: Bytes, offset: int) -> int:
    """Return the offset of the character that contains byte `offset - 1`."""
    offset -= 1
    while get_byte(data, offset) & 0xC0 == 0x80:
        offset -= 1
    return offset


@inline_kernel
def get_category(code: np.int64) -> np.int64:
    if code < len(_CATEGORIES):
        return np.int64(_CATEGORIES[code])
    return np.int64(IDEOGRAPH if code < 0x40000 else MARK if code >> 16 == 0xE else SYMBOL)


@inline_kernel
def get_category_at(data: Bytes, offset: int) -> np.int64:
    return get_category(get_code_point(data, offset))


@inline_kernel
def fold_character(code: np.int64) -> np.int64:
    """Fold case, quotes and hyphens for lookup. Return 0 for an ignorable character."""
    return np.int64(_FOLDED[code]) if code < len(_FOLDED) else code


@inline_kernel
def strip_accent(code: np.int64) -> np.int64:
    """Return the lower-case ASCII base letter of `code`, or 0 if it has none."""
    return np.int64(_BASE_LETTERS[code]) if code < len(_BASE_LETTERS) else np.int64(0)


@inline_kernel
def is_letter(data: Bytes, offset: int) -> bool:
    return bool(get_category_at(data, offset) <= LOWER)


@inline_kernel
def is_digit(data: Bytes, offset: int) -> bool:
    return bool(get_category_at(data, offset) == DIGIT)


@inline_kernel
def is_alphanumeric(data: Bytes, offset: int) -> bool:
    return bool(get_category_at(data, offset) <= DIGIT)


@inline_kernel
def is_space(data: Bytes, offset: int) -> bool:
    return bool(get_category_at(data, offset) >= SPACE)


def build_ascii_set(characters: str) -> Bytes:
    """Return the (256,) membership table of `characters`, for `is_in_set`."""
    members = np.zeros(256, np.uint8)
    members[list(characters.encode("ascii"))] = 1
    return members


@inline_kernel
def is_in_set(members: Bytes, data: Bytes, offset: int) -> bool:
    return bool(members[get_byte(data, offset)] != 0)


@inline_kernel
def skip_categories(data: Bytes, offset: int, lowest: int, highest: int) -> int:
    """Return the end of the run of characters with categories from `lowest` to `highest`."""
    while offset < len(data):
        lead = np.int64(data[offset])
        if lead < 0x80:
            if not lowest <= _CATEGORIES[lead] <= highest:
                break
            offset += 1
        elif lowest <= get_category_at(data, offset) <= highest:
            offset = find_next_character(data, offset)
        else:
            break
    return offset


@inline_kernel
def skip_whitespace(data: Bytes, offset: int) -> tuple[int, int]:
    """Return the end of the white space at `offset`, and its line break count."""
    line_break_count = 0
    while offset < len(data):
        code = get_code_point(data, offset)
        category = get_category(code)
        if category < SPACE:
            break
        if category == LINE_BREAK and not (
            code == ord("\r") and get_byte(data, offset + 1) == ord("\n")
        ):
            line_break_count += 2 if code == _PARAGRAPH_SEPARATOR else 1
        offset = find_next_character(data, offset)
    return offset, line_break_count
