"""The copy of running text that tokenizers read, and the mapping of its offsets to the input.

In the copy, each of these sequences is one character: an HTML entity, a decomposed letter, a keycap
emoji, and a line-end or soft hyphen with the letter after it. So no tokenizer needs rules for them.
"""

import unicodedata
from codecs import BOM_UTF8
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.runtime.jit import inline_kernel, internal_kernel, kernel
from postagger.text.characters import (
    DIGIT,
    LOWER,
    MARK,
    SPACE,
    UPPER,
    find_next_character,
    find_previous_character,
    get_byte,
    get_category_at,
    get_code_point,
    skip_categories,
    skip_whitespace,
)
from postagger.text.normalization import (
    BLOCK_BYTES,
    HYPHEN,
    KEYCAP,
    decode_entities,
    find_unnormalized_character,
    flag_special_bytes,
)
from postagger.text.spans import Spans, join_columns
from postagger.text.tokenizer import Segmentation
from postagger.text.tokens import Tokens

_SOFT_HYPHEN = 0xAD
_HYPHENS = "-", chr(HYPHEN), chr(_SOFT_HYPHEN)
_KEYCAP_TEN = "🔟"  # the only keycap that is one code point
_MAX_SEQUENCE_BYTES = 80
_FIRST_VOWEL_JAMO, _LAST_JAMO = 0x1160, 0x11FF
_NO_OFFSETS = np.zeros(0, np.int64)


class NormalizedText(NamedTuple):
    source: Bytes  # the input
    data: Bytes
    replacement_ends: Ints  # (replacement count,): offsets in `data`
    shifts: Ints  # (replacement count + 1,): input offset minus `data` offset, between replacements

    @staticmethod
    def from_bytes(data: Bytes, *, by_line: bool = False, keep_bom: bool = False) -> NormalizedText:
        """Normalize UTF-8 `data`. With `by_line`, no word continues across a line break."""
        has_bom = not keep_bom and data[: len(BOM_UTF8)].tobytes() == BOM_UTF8
        shift = len(BOM_UTF8) * has_bom
        source, data = data, data[shift:]
        bounds = _find_sequences(data, by_line)
        if not len(bounds):
            return NormalizedText(source, data, _NO_OFFSETS, np.array([shift]))
        starts, ends = bounds.reshape(-1, 2).T.copy()
        sequences = Spans(data, starts, ends).to_strings()
        characters = {sequence: _contract_sequence(sequence) for sequence in set(sequences)}
        replacements = Spans.from_strings([*map(characters.__getitem__, sequences), ""])
        unchanged = Spans(data, np.append(0, ends), np.append(starts, len(data)))
        joined = join_columns(unchanged, replacements)
        replacement_ends = joined.ends[:-1]
        shifts = np.append(0, ends - replacement_ends) + shift
        return NormalizedText(source, joined.data, replacement_ends, shifts)

    def restore_offsets(self, offsets: Ints) -> Ints:
        """Convert non-decreasing `offsets` in `self.data` to offsets in the input."""
        if not len(self.replacement_ends):
            return offsets + self.shifts[0] if self.shifts[0] else offsets
        run_starts = np.searchsorted(offsets, self.replacement_ends)
        return offsets + np.repeat(self.shifts, np.diff(run_starts, prepend=0, append=len(offsets)))

    def restore_segmentation(self, segmentation: Segmentation) -> Segmentation:
        """Convert `segmentation`, whose words are spans of `self.data`, to spans of the input."""
        _, starts, ends, sentence_starts = segmentation.words
        source = Spans(self.source, self.restore_offsets(starts), self.restore_offsets(ends))
        return Segmentation(Tokens(*source, sentence_starts), source, segmentation.multiword_tokens)


def _contract_sequence(sequence: str) -> str:
    """Return the one character that stands for `sequence`, or else `sequence` itself."""
    if sequence.startswith(_HYPHENS) and sequence[-1].isalpha():
        return sequence[-1]
    if sequence[0] in "#*0123456789" and sequence.endswith(chr(KEYCAP)):
        return _KEYCAP_TEN
    character = unicodedata.normalize("NFC", decode_entities(sequence))
    return character if len(character) == 1 else sequence


@kernel(cost=lambda data, _: len(data))
def _find_sequences(data: Bytes, by_line: bool) -> Ints:
    """Return the start and end, alternating, of each disjoint sequence that may be replaced."""
    bounds = np.empty(2 * len(data), np.int64)
    bound_count = offset = previous_end = 0
    while offset < len(data):
        if offset + BLOCK_BYTES <= len(data) and not flag_special_bytes(data, offset):
            offset += BLOCK_BYTES
            continue
        # The block must not start at a combining mark, or the check would miss its base.
        block_end = min(offset + BLOCK_BYTES, len(data))
        offset = max(find_previous_character(data, offset), previous_end)
        offset = find_unnormalized_character(data, offset, block_end, len(data))
        if offset < block_end:
            start, end = _find_sequence(data, offset, by_line)
            if previous_end <= start < end:
                bounds[bound_count], bounds[bound_count + 1] = start, end
                bound_count, previous_end = bound_count + 2, end
            offset = previous_end = max(previous_end, find_next_character(data, offset))
    return bounds[:bound_count]


@internal_kernel
def _find_sequence(data: Bytes, offset: int, by_line: bool) -> tuple[int, int]:
    """Return the span of the sequence that contains `offset`, which is empty if there is none."""
    code, end = get_code_point(data, offset), find_next_character(data, offset)
    visible = data[: offset + _MAX_SEQUENCE_BYTES]
    start = find_previous_character(data, offset)
    previous_category = get_category_at(data, start)
    if code == ord("&"):
        while True:
            name = end + (get_byte(visible, end) == ord("#"))
            semicolon = skip_categories(visible, name, UPPER, DIGIT)
            if get_byte(visible, semicolon) != ord(";"):
                return offset, end if end > offset + 1 else offset
            is_ampersand = semicolon == end + 3 and data[end] == ord("a")
            is_ampersand = is_ampersand and data[end + 1] == ord("m") and data[end + 2] == ord("p")
            end = semicolon + 1
            if not is_ampersand:  # &amp;#39; was escaped twice
                return offset, end
    if code in (ord("-"), HYPHEN, _SOFT_HYPHEN):
        following, line_break_count = skip_whitespace(visible, end)
        category = get_category_at(data, following)
        is_split = (line_break_count == 1 and not by_line) or following == end
        follows_letter = previous_category <= LOWER or previous_category == MARK
        continues = category <= LOWER and (category != UPPER or previous_category == UPPER)
        is_joined = is_split and follows_letter and continues
        return offset, find_next_character(data, following) if is_joined else offset
    if not _extends_character(data, offset):
        return offset, end if get_category_at(data, offset) < SPACE else offset
    while start > offset - _MAX_SEQUENCE_BYTES and _extends_character(data, start):
        start = find_previous_character(data, start)
    while _extends_character(visible, end):
        end = find_next_character(data, end)
    return start, end if get_category_at(data, start) < SPACE else start


@inline_kernel
def _extends_character(data: Bytes, offset: int) -> bool:
    code = get_code_point(data, offset)
    is_mark = get_category_at(data, offset) == MARK and code != _SOFT_HYPHEN
    return bool(is_mark or _FIRST_VOWEL_JAMO <= code <= _LAST_JAMO)
