"""How often each parameter of an HMM is used along known states."""

import math
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.dense.inference_input import PackedSequences
from postagger.hmm.validation import NO_INDICES


class Counts(NamedTuple):
    """Observed or expected counts, in the shapes of the parameters."""

    start: Floats
    transitions: Floats
    emissions: Any  # (K, V) for symbols; otherwise the sufficient statistics of the family


def count_dynamics(states: Ints, steps: PackedSequences, shape: tuple[int, ...]) -> list[Floats]:
    """Return the counts of the first states, (K,), and of the transitions, of `shape`."""
    state_count, first_steps = shape[-1], steps.get_first_steps()
    cells = np.roll(states, 1) * state_count + states
    if len(steps.inputs):
        cells += steps.inputs * state_count**2
    start_counts = count_cells(states[first_steps], (state_count,))
    return [start_counts, count_cells(np.delete(cells, first_steps), shape)]


def count_labelled(
    symbols: Ints, states: Ints, starts: Ints, state_count: int, symbol_count: int
) -> Counts:
    """Return the counts along the known `states`, of shapes (K,), (K, K) and (K, V)."""
    steps = PackedSequences(starts, symbols, NO_INDICES)
    start, transitions = count_dynamics(states, steps, (state_count, state_count))
    return Counts(start, transitions, count_emissions(symbols, states, state_count, symbol_count))


def count_emissions(symbols: Ints, states: Ints, state_count: int, symbol_count: int) -> Floats:
    """Return the count of each symbol in each state, of shape (K, V)."""
    return count_cells(symbols * np.int64(state_count) + states, (symbol_count, state_count)).T


def count_cells(cells: Ints, shape: tuple[int, ...], weights: Floats | None = None) -> Floats:
    """Return the total of `weights`, by default 1, at each flat index into a table of `shape`."""
    counts = np.bincount(cells, weights, minlength=math.prod(shape))
    return counts.reshape(shape).astype(np.float64, copy=False)
