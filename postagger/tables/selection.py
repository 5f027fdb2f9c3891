"""Choosing a table's columns by name, and collecting rows into Arrow batches."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from postagger.errors import InputError
from postagger.tables.arrays import convert_strings

MAX_RECORD_CHARACTERS = 64 << 20

_MAX_LISTED_COLUMNS = 30
_MAX_LISTED_NAME_LENGTH = 40


class Selection(NamedTuple):
    """The columns to read. Each batch has `field` first, then `keep`."""

    field: str | None  # the column of text; None gives an error that lists the columns
    keep: tuple[str, ...] | None = ()  # None for all the other columns

    def find_indices(self, header: Sequence[str], source: str) -> list[int]:
        """Return the index in `header` of each selected column."""
        field_index = _find_index(header, self.field, "field", source)
        if self.keep is None:
            others = [index for index, name in enumerate(header) if index != field_index and name]
            return [field_index, *others]
        return [field_index, *(_find_index(header, name, "keep", source) for name in self.keep)]


def match_column(header: Sequence[str], name: str | None) -> list[int]:
    """Return the indices of `name` in `header`; if there are none, ignoring case and padding."""
    if name is None:
        return []
    exact = [index for index, other in enumerate(header) if other == name]
    key = _normalize_name(name)
    return exact or [index for index, other in enumerate(header) if _normalize_name(other) == key]


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def _find_index(header: Sequence[str], name: str | None, parameter: str, source: str) -> int:
    match match_column(header, name):
        case [index]:
            return index
        case []:
            raise create_missing_column_error(header, name, parameter, source)
    raise InputError(f"{source} has more than one column named {name!r}; rename one")


def create_missing_column_error(
    header: Sequence[str], name: str | None, parameter: str, source: str
) -> InputError:
    names = [" ".join(other.split())[:_MAX_LISTED_NAME_LENGTH] for other in header if other.strip()]
    listed = ", ".join(names[:_MAX_LISTED_COLUMNS]) + ", ..." * (len(names) > _MAX_LISTED_COLUMNS)
    problem = "is a table" if name is None else f"has no column {name!r}"
    return InputError(f"{source} {problem}; pass `{parameter}` with one of its columns: {listed}")


def collect_rows(
    names: Sequence[str], rows: Iterable[Sequence[str | None]], batch_bytes: int
) -> Iterator[pa.RecordBatch]:
    """Yield `rows` as at least one batch of string columns, each of about `batch_bytes`."""
    pending: list[Sequence[str | None]] = []
    size = 0

    def build_batch() -> pa.RecordBatch:
        arrays = [convert_strings([row[index] for row in pending]) for index in range(len(names))]
        return pa.RecordBatch.from_arrays(arrays, list(names))

    for row in rows:
        if size >= batch_bytes:
            yield build_batch()
            pending, size = [], 0
        pending.append(row)
        size += sum(map(len, filter(None, row))) + 8 * len(row)
    yield build_batch()
