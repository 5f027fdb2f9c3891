"""String columns stored as spans of a byte buffer, and vectorized operations on them."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple, cast

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.runtime.jit import kernel

_WORD_BYTES = 8  # of a machine word, the unit of copying
_MIN_JOINED_ROWS = 64  # fewer rows are converted sooner one at a time
_PADDING = np.zeros(2 * _WORD_BYTES, np.uint8)  # the most that a copy reads or writes past a span


class Spans(NamedTuple):
    data: Bytes  # UTF-8, read-only
    starts: Ints  # int64: row i is data[starts[i]:ends[i]]
    ends: Ints

    @staticmethod
    def from_strings(strings: Iterable[str | bytes]) -> Spans:
        strings = list(strings)
        if len(strings) >= _MIN_JOINED_ROWS and set(map(type, strings)) == {str}:
            lines = "\n".join([*cast(list[str], strings), ""]).encode("utf-8", "surrogatepass")
            newlines = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
            if len(newlines) == len(strings):
                offsets = np.append(0, newlines - np.arange(len(newlines)))
                data = np.frombuffer(lines.replace(b"\n", b""), np.uint8)
                return Spans(data, offsets[:-1], offsets[1:])
        encoded = [s.encode("utf-8", "surrogatepass") if isinstance(s, str) else s for s in strings]
        row_offsets = compute_row_offsets(list(map(len, encoded)))
        return Spans(np.frombuffer(b"".join(encoded), np.uint8), row_offsets[:-1], row_offsets[1:])

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints | Bools) -> Spans:
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def where(self, condition: Bools) -> Spans:
        """Return this column with empty rows where `condition` is false."""
        return self._replace(ends=np.where(condition, self.ends, self.starts))

    def scatter(self, rows: Ints, size: int) -> Spans:
        """Return a column of `size` rows with these at indices `rows`, otherwise empty."""
        starts, ends = np.zeros((2, size), np.int64)
        starts[rows], ends[rows] = self.starts, self.ends
        return Spans(self.data, starts, ends)

    def group(self, row_starts: Ints) -> Spans:
        """Return one span that covers each non-empty range of rows given by `row_starts`."""
        return Spans(self.data, self.starts[row_starts[:-1]], self.ends[row_starts[1:] - 1])

    def get_bytes(self, offset: int) -> Bytes:
        """Return each row's byte at `offset` (from the end if negative), or 0 in a shorter row."""
        offsets = (self.starts if offset >= 0 else self.ends) + offset
        is_inside = (offsets >= self.starts) & (offsets < self.ends)
        return (
            self.data.take(offsets, mode="clip") * is_inside
            if is_inside.any()
            else is_inside.view(np.uint8)
        )

    def to_strings(self) -> list[str]:
        if self.size >= _MIN_JOINED_ROWS:
            lines = str(join_columns(self, "\n").data.data, "utf-8", "surrogatepass").split("\n")
            if len(lines) == self.size + 1:
                return lines[:-1]
        data = self.data.data
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [str(data[start:end], "utf-8", "surrogatepass") for start, end in spans]


def join_columns(*columns: Spans | str) -> Spans:
    """Concatenate the columns row by row, into a buffer that contains only the rows, in order."""
    size = next(column.size for column in columns if isinstance(column, Spans))
    spans = [_create_constant_column(c) if isinstance(c, str) else c for c in columns if c != ""]
    starts, lengths = np.empty((2, len(spans), size), np.int64)
    offset = 0
    for index, column in enumerate(spans):
        np.add(column.starts, offset, out=starts[index])
        np.subtract(column.ends, column.starts, out=lengths[index])
        offset += len(column.data)
    source = np.concatenate([*(column.data for column in spans), _PADDING])
    data = np.empty(lengths.sum() + len(_PADDING), np.uint8)
    row_offsets = _copy_rows(
        _view_machine_words(source), starts, lengths, _view_machine_words(data)
    )
    data.flags.writeable = False
    return Spans(data[: row_offsets[-1]], row_offsets[:-1], row_offsets[1:])


@lru_cache(maxsize=64)
def _create_constant_column(text: str) -> Spans:
    return Spans.from_strings([text])


def _view_machine_words(data: Bytes) -> Ints:
    """Return a view whose item i is the machine word that starts at byte i of `data`."""
    return np.ndarray(len(data) - _WORD_BYTES + 1, np.uint64, data, strides=(1,))


@kernel(cost=lambda source, starts, lengths, target: 2 * starts.size + len(target) / 16)
def _copy_rows(source: Ints, starts: Ints, lengths: Ints, target: Ints) -> Ints:
    """Copy the (column count, row count) spans of `source` to `target`. Return the row offsets.

    Always copying at least two machine words avoids a mispredicted branch per span; the next span
    overwrites the excess. Unsigned indices skip Numba's check for negative indices.
    """
    column_count, row_count = starts.shape
    row_offsets = np.empty(row_count + 1, np.int64)
    row_offsets[0] = offset = 0
    for row in range(row_count):
        for column in range(column_count):
            start, length = starts[column, row], lengths[column, row]
            copied = 0
            while copied == 0 or copied < length:
                target[np.uint64(offset + copied)] = source[np.uint64(start + copied)]
                target[np.uint64(offset + copied + _WORD_BYTES)] = source[
                    np.uint64(start + copied + _WORD_BYTES)
                ]
                copied += 2 * _WORD_BYTES
            offset += length
        row_offsets[row + 1] = offset
    return row_offsets


def select_strings(options: Iterable[str | bytes], choices: Ints | Bools) -> Spans:
    """Return the column whose row i is `options[choices[i]]`."""
    return Spans.from_strings(options).take(
        choices.view(np.uint8) if choices.dtype == bool else choices
    )


def replace_characters(spans: Spans, replacements: Mapping[str, str]) -> Spans:
    """Replace ASCII characters, as `str.translate` would."""
    row_offsets = np.zeros(spans.size + 1, np.int64)
    data = _translate_bytes(spans, _build_translation_table(*replacements.items()), row_offsets)
    data.flags.writeable = False
    return Spans(data, row_offsets[:-1], row_offsets[1:])


@cache
def _build_translation_table(*replacements: tuple[str, str]) -> Spans:
    by_byte = {ord(old): new for old, new in replacements}
    return Spans.from_strings(by_byte.get(byte, bytes([byte])) for byte in range(256))


@kernel(cost=lambda spans, *_: 2 * (spans.ends - spans.starts).sum())
def _translate_bytes(spans: Spans, table: Spans, row_offsets: Ints) -> Bytes:
    """Return the rows with each byte replaced by its row of `table`, and fill `row_offsets`."""
    max_width = byte_count = 0
    for byte in range(len(table.starts)):
        max_width = max(max_width, table.ends[byte] - table.starts[byte])
    for row in range(len(spans.starts)):
        byte_count += spans.ends[row] - spans.starts[row]
    data = np.empty(byte_count * max_width, np.uint8)
    size = 0
    for row in range(len(spans.starts)):
        for offset in range(spans.starts[row], spans.ends[row]):
            index, end = table.starts[spans.data[offset]], table.ends[spans.data[offset]]
            data[size] = table.data[index]
            size += 1
            while index + 1 < end:
                index += 1
                data[size] = table.data[index]
                size += 1
        row_offsets[row + 1] = size
    return data[:size]


def find_last(spans: Spans, character: str) -> Ints:
    """Return the offset of each row's last ASCII `character`, or the row's start minus 1."""
    offsets = spans.ends - 1
    _search_backwards(spans, ord(character), offsets)
    return offsets


@kernel(cost=lambda spans, *_: len(spans.starts))
def _search_backwards(spans: Spans, byte: int, offsets: Ints) -> None:
    for row in range(len(offsets)):
        while offsets[row] >= spans.starts[row] and spans.data[offsets[row]] != byte:
            offsets[row] -= 1
