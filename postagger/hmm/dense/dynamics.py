"""The start and transition probabilities of a model, in the layouts that the kernels read."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.dense.vector_ops import allocate_zeros, compute_padded_width, pad_array
from postagger.hmm.distributions import compute_log
from postagger.runtime.simd import LANES

MIN_FACTOR = 1e-150  # the product of two factors is never denormal; see `scaled`
_DIAGONAL_COST = 3  # the time that one of `Diagonals` takes, relative to a vector of a dense row


class PaddedParameters(NamedTuple):
    """Probabilities or their logarithms. Matrix m occupies W rows from row m * W."""

    start: Floats  # (1, W): pi in the textbook
    transitions: Floats  # (M * W, W): a, as [from, to]
    transposed: Floats  # (M * W, W): a, as [to, from]


class Diagonals(NamedTuple):
    """The non-zero transitions, as N diagonal segments of LANES entries.

    Segment n of block b links the states b * LANES + lane to their neighbours, the states
    columns[n] - LANES + lane. So one load at columns[n] reads all those neighbours from a row of
    state values that has LANES elements of padding at each end. N is at most the number of non-zero
    transitions, and 1 / LANES of it in a banded matrix. Matrix m occupies N rows from row m * N.
    """

    block_starts: Ints  # (W / LANES + 1,): the segments of block b are [b] to [b + 1]
    columns: Ints  # (N,)
    logs: Floats  # (M * N, LANES): the log probabilities
    mantissas: Floats  # (M * N, LANES): the probabilities are mantissas * 2 ** exponents
    exponents: Floats  # (M * N, LANES): -inf for a probability of 0


class Dynamics:
    """Validated `start` (K,) and `transitions` (K, K) or (M, K, K). Layouts are built on demand."""

    def __init__(self, start: Floats, transitions: Floats) -> None:
        self.start = start
        self.transitions = transitions
        self.state_count = len(start)
        self.width = compute_padded_width(len(start))
        self.stack = transitions.reshape(-1, len(start), len(start))

    @cached_property
    def logs(self) -> PaddedParameters:
        with np.errstate(divide="ignore"):
            return PaddedParameters(*(np.log(table, out=table) for table in self._pad_tables()))

    @cached_property
    def factors(self) -> PaddedParameters:
        """The probabilities, with those between 0 and MIN_FACTOR rounded up."""
        tables = self._pad_tables()
        for table in tables:
            np.maximum(table, MIN_FACTOR, out=table, where=table > 0)
        return PaddedParameters(*tables)

    @cached_property
    def split_start(self) -> Floats:
        """The mantissas and the exponents of `start`, of shape (2, W)."""
        return np.concatenate(_split_probabilities(pad_array(self.start[None], 1, self.width)))

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        """The (sources, targets) of the E transitions that any of the matrices allows."""
        sources, targets = np.nonzero(self.stack.any(axis=0))
        return sources, targets

    @cached_property
    def is_sparse(self) -> bool:
        """Whether recursions over `Diagonals` are faster than those over whole matrices."""
        max_segment_count = self.state_count * self.width // (LANES * _DIAGONAL_COST)
        if self.width == LANES or np.count_nonzero(self.stack[0]) > LANES * max_segment_count:
            return False
        return len(self.incoming.columns) < max_segment_count

    @cached_property
    def incoming(self) -> Diagonals:
        """The transitions grouped by target, with the sources as neighbours."""
        sources, targets = self.edges
        return self._build_diagonals(targets, sources)[0]

    @cached_property
    def outgoing(self) -> tuple[Diagonals, Ints]:
        """The transitions grouped by source, and the flat index of each of `edges` in a matrix."""
        return self._build_diagonals(*self.edges)

    def _pad_tables(self) -> list[Floats]:
        width = self.width
        matrices = [
            pad_array(stack, len(stack), width, width).reshape(-1, width)
            for stack in (self.stack, self.stack.mT)
        ]
        return [pad_array(self.start[None], 1, width), *matrices]

    def _build_diagonals(self, states: Ints, neighbours: Ints) -> tuple[Diagonals, Ints]:
        blocks, lanes = np.divmod(states, LANES)
        stride = self.width + LANES
        keys = blocks * stride + (neighbours - lanes + LANES)
        keys, segments = np.unique(keys, return_inverse=True)
        block_starts = np.searchsorted(keys, np.arange(self.width // LANES + 1) * stride)
        cells = segments * LANES + lanes
        table = allocate_zeros(len(self.stack), len(keys) * LANES)
        table[:, cells] = self.stack[:, *self.edges]
        table = table.reshape(-1, LANES)
        forms = compute_log(table), *_split_probabilities(table)
        aligned_forms = (pad_array(form, *form.shape) for form in forms)
        return Diagonals(block_starts, keys % stride, *aligned_forms), cells


def _split_probabilities(probabilities: Floats) -> tuple[Floats, Floats]:
    mantissas, exponents = np.frexp(probabilities)
    return mantissas, np.where(probabilities > 0, exponents, -np.inf)
