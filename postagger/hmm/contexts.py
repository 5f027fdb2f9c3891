"""A Markov chain of any order as one table of P(state | context), with a row per context.

A context is the previous `order` states, or fewer at the start of a sequence. Rows are sorted by
the length of their context: the empty context, then the K of length 1, then the K * K of length 2.
"""

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.distributions import normalize_rows
from postagger.runtime.jit import inline_kernel, kernel


def count_short_contexts(state_count: int, order: int) -> int:
    """Return the number of contexts that are shorter than `order`."""
    return sum(state_count**length for length in range(order))


def build_table(start: Floats, transitions: Floats) -> Floats:
    """Return the table, given the joint distribution `start` of the first states."""
    state_count = transitions.shape[-1]
    tables = [transitions.reshape(-1, state_count)]
    while start.ndim:
        tables.append(normalize_rows(start.reshape(-1, state_count)))
        start = start.sum(axis=-1)
    return np.concatenate(tables[::-1])


def split_table(table: Floats, order: int) -> tuple[Floats, Floats]:
    """Return (start, transitions): the inverse of `build_table`."""
    state_count = table.shape[1]
    start = np.ones(())
    for _ in range(order):
        rows, table = table[: start.size], table[start.size :]
        start = start[..., None] * rows.reshape(*start.shape, state_count)
    return start, table.reshape(*start.shape, state_count)


@inline_kernel
def get_context_row(states: Ints, first: int, t: int, state_count: int, order: int) -> int:
    """Return the row for step `t` of the sequence that starts at step `first`."""
    row = 0
    for earlier in range(max(first, t - order), t):
        row = row * state_count + states[earlier] + 1
    return row


@kernel(cost=lambda states, *_: 2 * len(states))
def compute_cell_indices(states: Ints, starts: Ints, state_count: int, order: int) -> Ints:
    """Return each step's index into the flattened table, of shape (T,)."""
    cells = np.empty(len(states), np.int64)
    for sequence in range(len(starts) - 1):
        for t in range(starts[sequence], starts[sequence + 1]):
            row = get_context_row(states, starts[sequence], t, state_count, order)
            cells[t] = row * state_count + states[t]
    return cells
