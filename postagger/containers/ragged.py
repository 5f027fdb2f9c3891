"""Ragged arrays: rows of unequal length in one flat array.

Row i is `flat[row_offsets[i]:row_offsets[i + 1]]`, so `row_offsets` has shape (row_count + 1,).
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Ints


def compute_row_offsets(lengths: ArrayLike) -> Ints:
    """Return the int64 offsets of rows with these `lengths`, shape (row_count + 1,)."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.concatenate((np.zeros(1, np.int64), ends))


def compute_row_indices(row_offsets: Ints) -> Ints:
    """Return the row index of each item, shape (item_count,)."""
    return np.repeat(np.arange(len(row_offsets) - 1), np.diff(row_offsets))


def take_rows(row_offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the offsets of the ragged array made of `rows`, and the source index of each item."""
    lengths = row_offsets[rows + 1] - row_offsets[rows]
    new_offsets = compute_row_offsets(lengths)
    shifts = np.repeat(row_offsets[rows] - new_offsets[:-1], lengths)
    return new_offsets, np.arange(new_offsets[-1]) + shifts


def split_rows[Item](flat: list[Item], row_offsets: Ints) -> list[list[Item]]:
    """Return each row of `flat` as a list."""
    return [flat[start:end] for start, end in pairwise(row_offsets.tolist())]
