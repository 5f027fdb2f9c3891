"""Categorical emissions over V symbols. Symbol V stands for a missing observation."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.dense.emission_scores import SymbolScores
from postagger.hmm.dense.vector_ops import (
    allocate_aligned,
    allocate_zeros,
    compute_padded_width,
    pad_array,
)
from postagger.hmm.distributions import compute_cdf, compute_log_prior
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observations import as_optional_indices
from postagger.hmm.persistence import Persistent
from postagger.hmm.sampling import sample_categories
from postagger.hmm.training.priors import as_pseudo_counts
from postagger.hmm.validation import MAX_CELLS
from postagger.runtime.jit import kernel, prefetch
from postagger.runtime.simd import LANES, any_greater, load, load_masked, select_greater, store

_PREFETCH_DISTANCE = 8  # steps


class WeightedSymbols(NamedTuple):
    """The statistics of one batch. A table of counts per batch would cost O(V) each time."""

    symbols: Ints  # (T,)
    posteriors: Floats  # (T, K)


class Categorical(Emissions, Persistent):
    """`probabilities` (K, V) are P(symbol | state): b in the textbook.

    Its tables of probabilities, counts and pseudo-counts all have shape (V + 1, W), by symbol.
    """

    n_features = 1
    handles_missing = True
    probabilities: Floats
    n_symbols: int
    scores: SymbolScores
    _table: Floats

    def __init__(self, probabilities: ArrayLike) -> None:
        rows = validation.as_distributions("probabilities", probabilities, ("states", "symbols"))
        self._set_table(_transpose_padded(rows), len(rows))

    def _set_table(self, table: Floats, state_count: int) -> None:
        table[-1, :state_count] = 1.0
        self._set_attributes(
            _table=table,
            scores=SymbolScores(table),
            probabilities=validation.make_read_only(table[:-1, :state_count].T),
            n_states=state_count,
            n_symbols=len(table) - 1,
            n_parameters=state_count * (len(table) - 2),
        )

    def get_arguments(self) -> dict[str, Any]:
        return {"probabilities": self.probabilities}

    @cached_property
    def _cdfs(self) -> Floats:
        return compute_cdf(self.probabilities)

    def get_counts(self, statistics: Floats) -> Floats:
        """Return merged statistics as counts of shape (K, V)."""
        return statistics[:-1, : self.n_states].T

    @classmethod
    def create_template(
        cls, n_states: int, values: NDArray[Any], *, n_symbols: int | None = None
    ) -> Self:
        n_symbols = count_symbols(values, n_symbols)
        validation.check_size("the states and observations", n_states, n_symbols)
        return cls(np.full((n_states, n_symbols), 1 / n_symbols))

    def prepare_observations(self, values: NDArray[Any], starts: Ints) -> Ints:
        return as_optional_indices("observations", values, self.n_symbols, self.n_symbols)

    def compute_log_scores(self, observations: Ints) -> Floats:
        return self.scores.log_table[observations, : self.n_states]

    def accumulate_statistics(self, observations: Ints, posteriors: Floats) -> WeightedSymbols:
        return WeightedSymbols(observations, np.ascontiguousarray(posteriors))

    def merge_statistics(
        self, total: Floats | None, statistics: Floats | WeightedSymbols
    ) -> Floats:
        total = allocate_zeros(*self._table.shape) if total is None else total
        if isinstance(statistics, WeightedSymbols):
            _add_rows(statistics.symbols, statistics.posteriors, total)
        else:
            total += statistics
        return total

    def maximize_parameters(self, statistics: Floats, constraints: Constraints) -> Self:
        family, table = type(self).__new__(type(self)), allocate_aligned(*statistics.shape)
        totals = allocate_zeros(1, table.shape[1])
        _normalize_columns(statistics, totals, table)
        for state in np.flatnonzero(totals[0, : self.n_states] == 0):
            table[:, state] = self._table[:, state]
        family._set_table(table, self.n_states)
        return family

    def initialize_parameters(
        self,
        observations: Ints,
        posteriors: Floats,
        constraints: Constraints,
        generator: np.random.Generator,
    ) -> Self:
        noise = generator.exponential(size=self._table.shape)
        counts = self.merge_statistics(noise, self.accumulate_statistics(observations, posteriors))
        return self.maximize_parameters(counts * (self._table > 0), constraints)

    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> Ints:
        return sample_categories(self._cdfs, states, generator.random(len(states)))

    def prepare_prior(self, name: str, value: ArrayLike) -> Floats:
        """Return Dirichlet pseudo-counts. A probability of 0 is structural, and gets none."""
        pseudo_counts = as_pseudo_counts(name, value, self.probabilities.shape)
        return _transpose_padded(pseudo_counts * (self.probabilities > 0))

    def evaluate_prior(self, pseudo_counts: Floats, observations: Ints) -> tuple[Floats, float]:
        log_prior = compute_log_prior(self.get_counts(pseudo_counts), self.probabilities)
        return pseudo_counts, log_prior


def as_family(
    emissions: ArrayLike | Emissions, state_count: int, name: str = "emissions"
) -> Emissions:
    """Return `emissions` as a family of `state_count` states. An array is categorical."""
    if isinstance(emissions, Emissions):
        if (found := getattr(emissions, "n_states", None)) != state_count:
            raise InputError(f"{name} must have n_states = {state_count}, not {found}")
        return emissions
    family = Categorical.__new__(Categorical)
    rows = validation.as_distributions(name, emissions, (state_count, "symbols"))
    family._set_table(_transpose_padded(rows), state_count)
    return family


def count_symbols(values: NDArray[Any], n_symbols: int | None) -> int:
    """Return `n_symbols`, or else the largest symbol in `values` plus 1."""
    if n_symbols is not None:
        return validation.validate_count("n_symbols", n_symbols, minimum=1)
    symbols = as_optional_indices("observations", values, MAX_CELLS, MAX_CELLS)
    if (largest := int(symbols.max(initial=-1, where=symbols < MAX_CELLS))) < 0:
        raise InputError("observations is empty, so n_symbols must be given")
    return largest + 1


def _transpose_padded(rows: Floats) -> Floats:
    state_count, symbol_count = rows.shape
    return pad_array(rows.T, symbol_count + 1, compute_padded_width(state_count))


@kernel(cost=lambda symbols, _, counts: len(symbols) * counts.shape[1])
def _add_rows(symbols: Ints, posteriors: Floats, counts: Floats) -> None:
    width = counts.shape[1]
    for t in range(len(symbols)):
        row, upcoming_row = symbols[t], symbols[min(t + _PREFETCH_DISTANCE, len(symbols) - 1)]
        for j in range(0, width, LANES):
            prefetch(counts, upcoming_row * width + j)
            store(counts, row, j, load(counts, row, j) + load_masked(posteriors, t, j, 0.0))


@kernel(cost=lambda counts, *_: counts.size * 1.5)
def _normalize_columns(counts: Floats, totals: Floats, table: Floats) -> None:
    """Fill `totals` (1, W) with the column sums, and `table` with `counts` divided by them."""
    symbol_count, block_count = len(counts) - 1, counts.shape[1] // LANES
    for row in range(symbol_count):
        for block in range(block_count):
            j = LANES * block
            store(totals, 0, j, load(totals, 0, j) + load(counts, row, j))
    for row in range(symbol_count + 1):
        for block in range(block_count):
            j = LANES * block
            values = load(counts, row, j)
            if any_greater(values, 0.0):
                values = select_greater(values, 0.0, values / load(totals, 0, j), 0.0)
            store(table, row, j, values)
