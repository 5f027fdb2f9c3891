"""Splitting a chunk into rows of fields, and rows into sentences."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.corpus.formats.span_editing import equals
from postagger.runtime.jit import inline_kernel, kernel
from postagger.text.rule_tokenizer.scanner import MAX_SENTENCE_TOKENS
from postagger.text.spans import Spans

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE = b'\t\n\r "'
_CLOSERS = {"''", "'", '"', "”", "’", "»", ")", "]", "}"}


class Table(NamedTuple):
    """Rows of fields, without the spaces around each field. A blank row has no fields."""

    fields: Spans
    row_starts: Ints  # (row count + 1,): row i has the fields [i] to [i + 1]

    @property
    def widths(self) -> Ints:
        return np.diff(self.row_starts)

    def get_column(self, rows: Ints, index: int | Ints) -> Spans:
        """Return field `index` of `rows`, all of which must have it."""
        return self.fields.take(self.row_starts[rows] + index)

    def get_padded_column(self, rows: Ints, index: int) -> Spans:
        """Return field `index` of the non-blank `rows`, empty where a row is too short."""
        fields, row_ends = self.row_starts[rows] + index, self.row_starts[rows + 1]
        return self.fields.take(np.minimum(fields, row_ends - 1)).where(fields < row_ends)

    def get_rows(self, rows: Ints) -> Spans:
        """Return the non-blank `rows`, each from its first field to its last."""
        ends = self.fields.ends[self.row_starts[rows + 1] - 1]
        return self.get_column(rows, 0)._replace(ends=ends)


def split_table(data: Bytes, *, at_spaces: bool) -> Table:
    """Split lines at runs of tabs, or of tabs and spaces. No field is empty."""
    starts, ends = np.empty((2, len(data) // 2 + 1), np.int64)
    row_starts = np.empty(np.count_nonzero(data == _NEWLINE) + 2, np.int64)
    _split_at_blanks(data, at_spaces, starts, ends, row_starts)
    return Table(Spans(data, starts[: row_starts[-1]], ends[: row_starts[-1]]), row_starts)


@kernel(cost=lambda data, *_: len(data))
def _split_at_blanks(
    data: Bytes, at_spaces: bool, starts: Ints, ends: Ints, row_starts: Ints
) -> None:
    row_starts[0] = field_count = row_count = offset = 0
    while offset < len(data):
        if _is_blank(data[offset]):
            if data[offset] == _NEWLINE:
                row_count += 1
                row_starts[row_count] = field_count
            offset += 1
            continue
        starts[field_count] = end = offset
        while offset < len(data):
            if not _is_blank(data[offset]):
                end = offset + 1
            elif at_spaces or data[offset] != _SPACE:
                break
            offset += 1
        ends[field_count] = end
        field_count += 1
    row_starts[row_count + 1] = field_count


@inline_kernel
def _is_blank(byte: int) -> bool:
    return byte <= _SPACE and byte in (_SPACE, _TAB, _NEWLINE, _RETURN)


def split_delimited(
    data: Bytes, delimiter: str, *, is_quoted: bool, width: int, form_index: int
) -> Table:
    """Split rows at every `delimiter`, keeping empty fields except at the end of a row.

    With `is_quoted`, a field in RFC 4180 quotes spans what is inside them. In a row of more than
    `width` fields, an unquoted comma or semicolon from column `form_index` on is itself a value.
    The csv module is too slow for a row per word, and reports no offsets.
    """
    line_count = np.count_nonzero(data == _NEWLINE) + 1
    starts, ends = np.empty((2, np.count_nonzero(data == ord(delimiter)) + line_count), np.int64)
    row_starts = np.zeros(line_count + 1, np.int64)
    row_count = _split_at_delimiters(
        data, ord(delimiter), is_quoted, width, form_index, starts, ends, row_starts
    )
    field_count = row_starts[row_count]
    return Table(Spans(data, starts[:field_count], ends[:field_count]), row_starts[: row_count + 1])


@kernel(cost=lambda data, *_: 2 * len(data))
def _split_at_delimiters(
    data: Bytes, delimiter: int, is_quoted: bool, width: int, form_index: int,
    starts: Ints, ends: Ints, row_starts: Ints,
) -> int:  # fmt: skip
    """Fill the last three arguments, and return the number of rows."""
    field_count = row_count = offset = 0
    while offset <= len(data):
        start = end = offset = _skip_padding(data, offset, delimiter)
        if is_quoted and offset < len(data) and data[offset] == _QUOTE:
            end = _find_closing_quote(data, offset, delimiter)
        if end > start:
            start, offset = start + 1, _skip_padding(data, end + 1, delimiter)
        while not _ends_field(data, offset, delimiter):
            offset += 1
            if not _is_blank(data[offset - 1]):
                end = offset
        starts[field_count], ends[field_count] = start, end
        field_count += 1
        if offset == len(data) or data[offset] == _NEWLINE:
            first = row_starts[row_count]
            if delimiter != _TAB and field_count > first + width:
                field_count = _merge_empty_pairs(
                    starts, ends, first + form_index, field_count, first + width
                )
            while field_count > first and starts[field_count - 1] == ends[field_count - 1]:
                field_count -= 1
            row_count += 1
            row_starts[row_count] = field_count
        offset += 1
    return row_count


@inline_kernel
def _skip_padding(data: Bytes, offset: int, delimiter: int) -> int:
    while not _ends_field(data, offset, delimiter) and _is_blank(data[offset]):
        offset += 1
    return offset


@inline_kernel
def _ends_field(data: Bytes, offset: int, delimiter: int) -> bool:
    return offset >= len(data) or data[offset] == delimiter or data[offset] == _NEWLINE


@inline_kernel
def _find_closing_quote(data: Bytes, start: int, delimiter: int) -> int:
    """Return the offset of the quote that ends the field opened at `start`, else `start`."""
    may_be_word = _ends_field(data, start + 1, delimiter)  # an unescaped quotation mark
    offset = start + 1
    while offset < len(data) and not (may_be_word and data[offset] == _NEWLINE):
        if data[offset] == _QUOTE:
            if offset + 1 == len(data) or data[offset + 1] != _QUOTE:
                is_closed = _ends_field(data, _skip_padding(data, offset + 1, delimiter), delimiter)
                return offset if is_closed else start
            offset += 1
        offset += 1
    return start


@inline_kernel
def _merge_empty_pairs(starts: Ints, ends: Ints, first: int, end: int, expected_end: int) -> int:
    """Merge each leading pair of empty fields into the delimiter between. Return the new `end`."""
    while end > max(expected_end, first + 1):
        if starts[first] < ends[first] or starts[first + 1] < ends[first + 1]:
            break
        ends[first] += 1
        first, end = first + 1, end - 1
        for field in range(first, end):
            starts[field], ends[field] = starts[field + 1], ends[field + 1]
    return end


def compute_sentence_starts(is_word: Bools, is_break: Bools) -> Ints:
    """Return the sentence starts of a table, given its word rows and the rows that begin one."""
    sentence_ids = np.cumsum(is_break)[is_word]
    return np.flatnonzero(np.diff(sentence_ids, prepend=-1, append=len(is_break) + 1))


def split_long_sentences(sentence_starts: Ints) -> Ints:
    """Return `sentence_starts` with no empty sentence, and none over MAX_SENTENCE_TOKENS."""
    starts = sentence_starts[np.diff(sentence_starts, prepend=-1) > 0]
    too_long = np.flatnonzero(np.diff(starts) > MAX_SENTENCE_TOKENS)
    splits = [np.arange(starts[i], starts[i + 1], MAX_SENTENCE_TOKENS)[1:] for i in too_long]
    return np.sort(np.concatenate([starts, *splits]))


def find_words_after_terminators(words: Spans, tags: Spans, terminator: str) -> Ints:
    """Return the index of each word that follows the tag `terminator` and any closing marks."""
    is_terminator = equals(tags, terminator)
    indices = np.flatnonzero(is_terminator[:-1] & ~is_terminator[1:]) + 1
    pending = np.arange(len(indices))
    for _ in range(3):  # as in ." and .')
        pending = pending[indices[pending] < words.size]
        closes = [
            word in _CLOSERS and tag != "``" and (word != '"' or tag == "''")
            for word, tag in zip(
                *(c.take(indices[pending]).to_strings() for c in (words, tags)), strict=True
            )
        ]
        pending = pending[np.array(closes, np.bool_)]
        indices[pending] += 1
    return indices[indices < words.size]
