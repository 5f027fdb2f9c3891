"""Searching and editing string columns, with Python calls only for the rows that need them."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.corpus.annotations import Column
from postagger.runtime.jit import kernel
from postagger.text.spans import Spans, join_columns

WHITE_SPACE = " \t\r\n"

_MAX_DIGIT_COUNT = 18
_BLOCK_BYTES = 8


class Edits(NamedTuple):
    """Byte ranges of a buffer, and what replaces each."""

    starts: Ints
    ends: Ints
    replacements: Spans | str = ""


def apply_edits(data: Bytes, edit_groups: Iterable[Edits]) -> bytes:
    """Return `data` with disjoint ranges replaced. Insertions at one offset keep their order."""
    groups = [group for group in edit_groups if len(group.starts)]
    if not groups:
        return data.tobytes()
    columns = [
        Spans.from_strings([text]).take(np.zeros_like(starts)) if isinstance(text, str) else text
        for starts, _, text in groups
    ]
    shifts = np.cumsum([0, *(len(column.data) for column in columns[:-1])])
    starts = np.concatenate([group.starts for group in groups])
    order = np.argsort(starts, kind="stable")
    replacements = Spans(
        np.concatenate([column.data for column in columns]),
        np.concatenate([c.starts + shift for c, shift in zip(columns, shifts, strict=True)]),
        np.concatenate([c.ends + shift for c, shift in zip(columns, shifts, strict=True)]),
    )
    kept_starts = np.append(0, np.concatenate([group.ends for group in groups])[order])
    edited = join_columns(Spans(data, kept_starts[:-1], starts[order]), replacements.take(order))
    return b"".join((edited.data.data, data[kept_starts[-1] :].data))


def find_first(spans: Spans, characters: str) -> Ints:
    """Return the offset of each row's first byte among the ASCII `characters`, or the row's end."""
    offsets = spans.starts.copy()
    _search_forwards(spans.data, offsets, np.ascontiguousarray(spans.ends), _build_mask(characters))
    return offsets


@cache
def _build_mask(characters: str) -> Bools:
    return np.isin(np.arange(256), list(characters.encode()))


@kernel(cost=lambda data, offsets, ends, mask: 4 * len(offsets) + (ends - offsets).sum() / 4)
def _search_forwards(data: Bytes, offsets: Ints, ends: Ints, mask: Bools) -> None:
    for row in range(len(offsets)):
        offset, end = offsets[row], ends[row]
        # Most rows are short and have no match. Testing a whole block avoids a mispredicted branch.
        if end - offset <= _BLOCK_BYTES <= len(data) - offset:
            matches = np.int64(0)
            for index in range(_BLOCK_BYTES):
                matches |= np.int64(mask[data[np.uint64(offset + index)]]) << index
            if not matches & (1 << max(end - offset, 0)) - 1:
                offset = max(offset, end)
        while offset < end and not mask[data[np.uint64(offset)]]:
            offset += 1
        offsets[row] = offset


def contains_any(spans: Spans, characters: str) -> Bools:
    """Return a mask of the rows that contain one of the ASCII `characters`."""
    return find_first(spans, characters) < spans.ends


def starts_with(spans: Spans, prefix: str) -> Bools:
    """Return a mask of the rows that start with the non-empty `prefix`."""
    encoded = np.frombuffer(prefix.encode("utf-8", "surrogatepass"), np.uint8)
    mask = (spans.ends - spans.starts >= len(encoded)) & (spans.get_bytes(0) == encoded[0])
    if len(encoded) > 1:
        mask[mask] = (
            spans.data[spans.starts[mask, None] + np.arange(len(encoded))] == encoded
        ).all(1)
    return mask


def equals(spans: Spans, text: str) -> Bools:
    """Return a mask of the rows that equal the non-empty `text`."""
    length = len(text.encode("utf-8", "surrogatepass"))
    return starts_with(spans, text) & (spans.ends - spans.starts == length)


def is_empty(spans: Spans) -> Bools:
    return spans.ends <= spans.starts


def strip_leading_spaces(spans: Spans) -> Spans:
    spans = spans._replace(starts=spans.starts + (spans.get_bytes(0) == ord(" ")))
    return map_rows(spans, spans.get_bytes(0) == ord(" "), str.lstrip)


def replace_rows(spans: Spans, rows: Ints | Bools, replacements: Spans | str) -> Spans:
    """Return `spans` with `replacements` at `rows`."""
    if not len(spans.starts[rows]):
        return spans
    if isinstance(replacements, str):
        replacements = Spans.from_strings([replacements])
    data = np.concatenate((spans.data, replacements.data))
    data.flags.writeable = False
    starts, ends = spans.starts.copy(), spans.ends.copy()
    starts[rows] = replacements.starts + len(spans.data)
    ends[rows] = replacements.ends + len(spans.data)
    return Spans(data, starts, ends)


def map_rows(spans: Spans, mask: Bools, function: Callable[[str], str]) -> Spans:
    """Apply `function` to the rows in `mask`, once for each distinct value."""
    if not mask.any():
        return spans
    values, ids = Column.from_spans(spans.take(mask))
    return replace_rows(
        spans, mask, Spans.from_strings(map(function, values.to_strings())).take(ids)
    )


def classify_rows(spans: Spans, function: Callable[[str], int]) -> Ints:
    """Return `function` of each row, calling it once for each distinct value."""
    if not spans.size:
        return np.zeros(0, np.int64)
    values, ids = Column.from_spans(spans)
    return np.fromiter(map(function, values.to_strings()), np.int64)[ids]


def parse_integers(spans: Spans) -> Ints:
    """Return each row as a non-negative decimal integer, or -1 if it is not one."""
    return _parse_digits(*spans)


@kernel(cost=lambda data, starts, ends: 3 * len(starts))
def _parse_digits(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    numbers = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        number, offset = np.int64(0), starts[row]
        end = min(ends[row], offset + _MAX_DIGIT_COUNT)
        while offset < end and ord("0") <= data[offset] <= ord("9"):
            number = 10 * number + np.int64(data[offset]) - ord("0")
            offset += 1
        numbers[row] = number if starts[row] < offset == ends[row] else -1
    return numbers
