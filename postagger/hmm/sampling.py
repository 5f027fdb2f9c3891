"""Ancestral sampling from tables of cumulative probabilities, given uniform random numbers."""

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.contexts import get_context_row
from postagger.runtime.jit import inline_kernel, kernel


@inline_kernel
def search_cdf(cdf: Floats, uniform: float) -> int:
    """Return the first index where `cdf` exceeds `uniform`, by a branchless binary search."""
    low, size = 0, len(cdf)
    while size > 1:
        half = size // 2
        low += half * (cdf[low + half - 1] <= uniform)
        size -= half
    return low


@kernel(cost=lambda cdfs, order, starts, inputs, uniforms: 10 * len(uniforms))
def sample_chain(cdfs: Floats, order: int, starts: Ints, inputs: Ints, uniforms: Floats) -> Ints:
    """Return states of shape (T,), from `cdfs` with one row per context (see `contexts`).

    With `inputs`, `order` is 1 and `cdfs` has K rows of transitions for each input.
    """
    state_count = cdfs.shape[1]
    states = np.empty(len(uniforms), np.int64)
    for sequence in range(len(starts) - 1):
        for t in range(starts[sequence], starts[sequence + 1]):
            row = get_context_row(states, starts[sequence], t, state_count, order)
            if row and len(inputs):
                row += inputs[t] * state_count
            states[t] = search_cdf(cdfs[row], uniforms[t])
    return states


@kernel(cost=lambda cdfs, rows, uniforms: 10 * len(uniforms))
def sample_categories(cdfs: Floats, rows: Ints, uniforms: Floats) -> Ints:
    """Return one draw from each of the given `rows` of `cdfs`."""
    categories = np.empty(len(rows), np.int64)
    for t in range(len(rows)):
        categories[t] = search_cdf(cdfs[rows[t]], uniforms[t])
    return categories
