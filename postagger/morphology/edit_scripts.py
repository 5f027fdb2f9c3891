"""Edit scripts, which turn a word form into its lemma.

An edit replaces a prefix, an infix and a suffix of the lower-cased form; a casing then restores
capitals. A script is the integer `edit id * CASING_COUNT + casing`, and script 0 is the identity.
"""

from collections.abc import Iterable
from itertools import combinations, pairwise, takewhile
from operator import eq
from typing import NamedTuple
lazy from difflib import SequenceMatcher

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.runtime.jit import inline_kernel, internal_kernel
from postagger.text.characters import find_next_character, get_code_point

# ORIGINAL_CASE copies the form's capitals to the positions whose letter the edit left in place.
ORIGINAL_CASE, LOWER_CASE, TITLE_CASE, UPPER_CASE = range(4)
CASING_COUNT = 4
IDENTITY_SCRIPT = 0

MAX_WORD_BYTES = 256  # a longer word is its own lemma
MAX_LEMMA_LENGTH = 4 * MAX_WORD_BYTES  # a stem, and three replacements of MAX_WORD_BYTES or fewer
CASE_TABLE_SIZE = 0x2200  # code points: Latin, Greek, Cyrillic, Armenian, Georgian, punctuation


class Edit(NamedTuple):
    """`old_infix` is replaced at its last occurrence between the prefix and the suffix."""

    old_prefix: str = ""
    new_prefix: str = ""
    old_infix: str = ""
    new_infix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""


PART_COUNT = len(Edit())
OLD_PREFIX, NEW_PREFIX, OLD_INFIX, NEW_INFIX, OLD_SUFFIX, NEW_SUFFIX = range(PART_COUNT)


class EditTable(NamedTuple):
    """The parts of each edit, as a ragged array of code points, and the case mappings."""

    characters: Ints  # int32
    part_starts: Ints  # int32 (edit count * PART_COUNT + 1,)
    lower_case: Ints  # uint16 (CASE_TABLE_SIZE,): by code point
    upper_case: Ints  # uint16 (CASE_TABLE_SIZE,)

    def to_edits(self) -> list[Edit]:
        text = self.characters.tobytes().decode("utf-32-le", "surrogatepass")
        parts = [text[start:end] for start, end in pairwise(self.part_starts.tolist())]
        return [Edit(*parts[i : i + PART_COUNT]) for i in range(0, len(parts), PART_COUNT)]


class WordBuffers(NamedTuple):
    """The code points of the word being lemmatized. All are int32."""

    form: Ints
    lower_form: Ints
    lemma: Ints


def encode_code_points(strings: Iterable[str]) -> tuple[Ints, Ints]:
    """Return `strings` as a ragged array: int32 code points, and int32 row offsets."""
    strings = list(strings)
    code_points = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.int32)
    return code_points.copy(), compute_row_offsets(list(map(len, strings))).astype(np.int32)


def build_case_tables(lemma_text: str) -> tuple[Ints, Ints]:
    """Return the lower- and upper-case mappings that suit the lemmas joined in `lemma_text`."""
    characters = list(map(chr, range(CASE_TABLE_SIZE)))
    lower_case, upper_case = (
        np.array(
            [
                ord(mapped) if len(mapped) == 1 and ord(mapped) < CASE_TABLE_SIZE else code
                for code, mapped in enumerate(map(convert, characters))
            ],
            np.uint16,
        )
        for convert in (str.lower, str.upper)
    )
    lower_case[ord("İ")] = ord("i")
    if lemma_text.count("\N{LATIN SMALL LETTER DOTLESS I}") * 20 > lemma_text.count("i"):
        lower_case[ord("I")] = ord("\N{LATIN SMALL LETTER DOTLESS I}")
        upper_case[ord("i")] = ord("İ")
    apostrophes = ["'", "\N{RIGHT SINGLE QUOTATION MARK}"]
    lower_case[list(map(ord, apostrophes))] = ord(max(apostrophes, key=lemma_text.count))
    return lower_case, upper_case


def find_edits(form: str, lemma: str) -> list[Edit]:
    """Return alternative edits from `form` to `lemma`, the suffix replacement first."""
    stem_length = sum(takewhile(bool, map(eq, form, lemma, strict=False)))
    old_suffix, new_suffix = form[stem_length:], lemma[stem_length:]
    edits = [Edit(old_suffix=old_suffix, new_suffix=new_suffix)]
    if set(old_suffix).isdisjoint(new_suffix):
        return edits
    blocks = SequenceMatcher(None, form, lemma, autojunk=False).get_matching_blocks()[:-1]
    for first, last in [*zip(blocks, blocks, strict=True), *combinations(blocks, 2)]:
        form_end, lemma_end = last.a + last.size, last.b + last.size
        edit = Edit(form[: first.a], lemma[: first.b], "", "", form[form_end:], lemma[lemma_end:])
        if first is last:
            edits.append(edit)
            continue
        # An insertion or an ambiguous infix needs context: one character on either side.
        for left, right in ((0, 0), (0, 1), (1, 0), (1, 1)):
            start = first.a + first.size - left
            old_infix = form[start : last.a + right]
            if old_infix and form.rfind(old_infix, first.a, form_end) == start:
                new_infix = lemma[first.b + first.size - left : last.b + right]
                edits.append(edit._replace(old_infix=old_infix, new_infix=new_infix))
    return list(dict.fromkeys(edits))


@inline_kernel
def decode_form(table: EditTable, data: Bytes, start: int, end: int, buffers: WordBuffers) -> int:
    """Fill `buffers.form` and `buffers.lower_form` from UTF-8, and return their length."""
    length = 0
    while start < end:
        code = get_code_point(data, start)
        buffers.form[length] = code
        buffers.lower_form[length] = table.lower_case[code] if code < CASE_TABLE_SIZE else code
        start, length = find_next_character(data, start), length + 1
    return length


@inline_kernel
def get_part_length(table: EditTable, part: int) -> int:
    return int(table.part_starts[part + 1]) - int(table.part_starts[part])


@inline_kernel
def _matches_part(table: EditTable, part: int, characters: Ints, offset: int) -> bool:
    start = int(table.part_starts[part])
    for index in range(get_part_length(table, part)):
        if characters[offset + index] != table.characters[start + index]:
            return False
    return True


@inline_kernel
def _append_range(source: Ints, start: int, end: int, target: Ints, length: int) -> int:
    for index in range(start, end):
        target[length] = source[index]
        length += 1
    return length


@inline_kernel
def _append_part(table: EditTable, part: int, target: Ints, length: int) -> int:
    start, end = int(table.part_starts[part]), int(table.part_starts[part + 1])
    return _append_range(table.characters, start, end, target, length)


@internal_kernel
def apply_script(table: EditTable, script: int, buffers: WordBuffers, form_length: int) -> int:
    """Fill `buffers.lemma` and return its length, or 0 if `script` gives no valid lemma."""
    form, lemma, part = buffers.lower_form, buffers.lemma, script // CASING_COUNT * PART_COUNT
    stem_start = get_part_length(table, part + OLD_PREFIX)
    stem_end = form_length - get_part_length(table, part + OLD_SUFFIX)
    infix_length = get_part_length(table, part + OLD_INFIX)
    infix_start = stem_end - infix_length
    if not (
        stem_start <= infix_start
        and _matches_part(table, part + OLD_PREFIX, form, 0)
        and _matches_part(table, part + OLD_SUFFIX, form, stem_end)
    ):
        return 0
    while not _matches_part(table, part + OLD_INFIX, form, infix_start):
        infix_start -= 1
        if infix_start < stem_start:
            return 0
    length = _append_part(table, part + NEW_PREFIX, lemma, 0)
    length = _append_range(form, stem_start, infix_start, lemma, length)
    length = _append_part(table, part + NEW_INFIX, lemma, length)
    length = _append_range(form, infix_start + infix_length, stem_end, lemma, length)
    length = _append_part(table, part + NEW_SUFFIX, lemma, length)

    casing = script % CASING_COUNT
    if casing == ORIGINAL_CASE:
        for index in range(min(length, form_length)):
            if lemma[index] == form[index]:
                lemma[index] = buffers.form[index]
    elif casing != LOWER_CASE:
        for index in range(length if casing == UPPER_CASE else min(length, 1)):
            if lemma[index] < CASE_TABLE_SIZE:
                lemma[index] = table.upper_case[lemma[index]]
    return 0 if length == 1 and lemma[0] == ord("_") else length
