"""A sparse matrix of state counts, with one row per word or suffix."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.ragged import compute_row_indices, compute_row_offsets, take_rows

# While the key range is under this multiple of the key count, `bincount` is faster than sorting.
_MAX_BINCOUNT_SPARSITY = 4


class SparseCounts(NamedTuple):
    """Compressed sparse rows. Each row lists its states in descending order of count."""

    starts: Ints  # (row_count + 1,): row offsets into `states` and `counts`
    states: Ints  # (entry_count,)
    counts: Floats  # (entry_count,)

    @staticmethod
    def from_triples(
        rows: Ints, states: Ints, counts: Floats | None, row_count: int
    ) -> SparseCounts:
        """Sum (row, state, count) triples. If `counts` is None, each count is 1."""
        state_count = int(states.max(initial=0)) + 1
        keys: Ints = rows.astype(np.int32 if row_count * state_count < 2**31 else np.int64)
        keys *= state_count
        keys += states
        cells, sums = sum_by_key(keys, counts)
        cells, sums = cells[sums > 0].astype(np.int64), sums[sums > 0].astype(np.float32)
        rows = cells // state_count
        # Positive floats have the same order as their bit patterns.
        order = np.argsort((rows << 32) - sums.view(np.int32), kind="stable")
        starts = compute_row_offsets(np.bincount(rows, minlength=row_count))
        return SparseCounts(starts, (cells % state_count)[order].astype(np.int32), sums[order])

    @staticmethod
    def stack(matrices: list[SparseCounts]) -> SparseCounts:
        """Concatenate the rows of `matrices`."""
        return SparseCounts(
            compute_row_offsets(np.concatenate([np.diff(matrix.starts) for matrix in matrices])),
            np.concatenate([matrix.states for matrix in matrices]),
            np.concatenate([matrix.counts for matrix in matrices]),
        )

    @property
    def row_count(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> Ints:
        """The row index of each entry, shape (entry_count,)."""
        return compute_row_indices(self.starts)

    def sum_rows(self) -> Floats:
        """Return each row's total count, shape (row_count,)."""
        return np.asarray(np.bincount(self.rows, self.counts, self.row_count), np.float64)

    def normalize_rows(self) -> Floats:
        """Return each count divided by its row's total, shape (entry_count,)."""
        return self.counts / np.repeat(self.sum_rows(), np.diff(self.starts))

    def take(self, rows: Ints) -> SparseCounts:
        """Return the matrix of these `rows`."""
        starts, entries = take_rows(self.starts, rows)
        return SparseCounts(starts, self.states[entries], self.counts[entries])

    def filter_entries(self, mask: Bools) -> SparseCounts:
        """Keep the entries where `mask`, shape (entry_count,), is true."""
        starts = compute_row_offsets(mask)[self.starts]
        return SparseCounts(starts, self.states[mask], self.counts[mask])

    def prune_rows(self, min_ratio: float, max_entries: int) -> SparseCounts:
        """Keep each row's first `max_entries` counts that reach `min_ratio` times its largest."""
        row_starts = self.starts[self.rows]
        ranks = np.arange(len(row_starts)) - row_starts
        is_frequent = self.counts >= min_ratio * self.counts[row_starts]
        return self.filter_entries((ranks < max_entries) & is_frequent)

    def add_counts(self, other: SparseCounts) -> SparseCounts:
        """Return the elementwise sum with `other`."""
        return SparseCounts.from_triples(
            np.concatenate((self.rows, other.rows)),
            np.concatenate((self.states, other.states)),
            np.concatenate((self.counts, other.counts)),
            max(self.row_count, other.row_count),
        )


def sum_by_key(keys: Ints, counts: Floats | None = None) -> tuple[Ints, Floats]:
    """Return the distinct `keys` in ascending order, and the sum of `counts` for each.

    No key is negative. If `counts` is None, each count is 1.
    """
    if len(keys) and keys.max() < _MAX_BINCOUNT_SPARSITY * len(keys):
        distinct = np.flatnonzero(occurrences := np.bincount(keys))
        sums = occurrences if counts is None else np.bincount(keys, counts)
        return distinct, sums[distinct].astype(np.float64)
    if counts is None:
        distinct, occurrences = np.unique(keys, return_counts=True)
        return distinct, occurrences.astype(np.float64)
    index_bits = len(keys).bit_length()
    if len(keys) and int(keys.max()).bit_length() + index_bits < 64:
        # Sorting keys with their indices in the low bits is several times faster than argsort.
        packed = np.sort(keys.astype(np.int64) << index_bits | np.arange(len(keys)))
        keys, counts = packed >> index_bits, counts[packed & ((1 << index_bits) - 1)]
        is_first = np.diff(keys, prepend=-1) != 0
        return keys[is_first], np.bincount(np.cumsum(is_first) - 1, counts).astype(np.float64)
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(inverse, counts, len(distinct)).astype(np.float64)
