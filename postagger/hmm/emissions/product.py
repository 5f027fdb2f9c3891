"""Emissions whose groups of columns belong to different families, independent given the state."""

from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.emissions.categorical import Categorical
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.emissions.protocol import (
    Emissions,
    collect_statistics,
    resolve_family,
    score_observations,
)
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.persistence import Persistent


class ColumnGroups:
    """The prepared observations of each part, indexed by step together."""

    def __init__(self, groups: list[Any]) -> None:
        self.groups = groups

    def __len__(self) -> int:
        return len(self.groups[0])

    def __getitem__(self, steps: Any) -> ColumnGroups:
        return ColumnGroups([group[steps] for group in self.groups])


class Product(Emissions, Persistent):
    """Each of `parts` emits the next `n_features` columns. An array (K, V) is categorical."""

    handles_missing = True
    parts: tuple[Emissions, ...]
    _columns: list[slice]

    def __init__(self, parts: Sequence[Emissions | ArrayLike]) -> None:
        if not isinstance(parts, Sequence) or not parts:
            raise InputError("parts must be a list of at least one emission family")
        families = [part if isinstance(part, Emissions) else Categorical(part) for part in parts]
        ends = np.cumsum([part.n_features for part in families]).tolist()
        counts: list[Any] = [part.n_parameters for part in families]
        self._set_attributes(
            parts=tuple(families),
            n_states=self._count_states(families),
            n_features=ends[-1],
            n_parameters=None if None in counts else sum(counts),
            parameter_names=tuple({name: 0 for part in families for name in part.parameter_names}),
            _columns=list(starmap(slice, pairwise([0, *ends]))),
        )

    def get_arguments(self) -> dict[str, Any]:
        return {"parts": self.parts}

    @classmethod
    def create_template(
        cls, n_states: int, values: NDArray[Any], *, parts: Sequence[tuple[Any, ...]] = ()
    ) -> Self:
        """Each of `parts` is (family, number of columns), or those and a dict of its options."""
        values, templates, first = as_feature_matrix(values, None), [], 0
        for part in parts:
            if not isinstance(part, tuple) or len(part) not in (2, 3):
                raise InputError(f"parts must hold (family, column count[, options]), not {part!r}")
            family, count, options = part[0], part[1], part[2] if len(part) == 3 else {}
            last = first + validation.validate_count("a column count in parts", count, minimum=1)
            if last <= values.shape[1]:
                templates.append(resolve_family(family, n_states, values[:, first:last], options))
            first = last
        if first != values.shape[1]:
            raise InputError(f"parts have {first} columns, but observations has {values.shape[1]}")
        return cls(templates)

    def prepare_observations(self, values: NDArray[Any], starts: Ints) -> ColumnGroups:
        values, groups = as_feature_matrix(values, self.n_features), []
        for part, columns in zip(self.parts, self._columns, strict=True):
            try:
                groups.append(part.prepare_observations(values[:, columns], starts))
            except InputError as error:
                raise InputError(f"in columns {columns.start}:{columns.stop}, {error}") from None
        return ColumnGroups(groups)

    def compute_log_scores(self, observations: ColumnGroups) -> Floats:
        log_scores = np.zeros((len(observations), self.n_states))
        for index, group in enumerate(observations.groups):
            log_scores += score_observations(self.parts[index], group)[:, self._map_states(index)]
        return log_scores

    def accumulate_statistics(self, observations: ColumnGroups, posteriors: Floats) -> list[Any]:
        return [
            collect_statistics(self.parts[index], group, self._marginalize(posteriors, index))
            for index, group in enumerate(observations.groups)
        ]

    def merge_statistics(self, total: list[Any] | None, statistics: list[Any]) -> list[Any]:
        triples = zip(self.parts, total or [None] * len(self.parts), statistics, strict=True)
        return [part.merge_statistics(left, right) for part, left, right in triples]

    def maximize_parameters(self, statistics: list[Any], constraints: Constraints) -> Self:
        parts = [
            part.maximize_parameters(totals, constraints.select_columns(columns))
            for part, totals, columns in zip(self.parts, statistics, self._columns, strict=True)
        ]
        return type(self)(parts)

    def initialize_parameters(
        self,
        observations: ColumnGroups,
        posteriors: Floats,
        constraints: Constraints,
        generator: np.random.Generator,
    ) -> Self:
        parts = [
            self.parts[index].initialize_parameters(
                group,
                self._marginalize(posteriors, index),
                constraints.select_columns(self._columns[index]),
                generator,
            )
            for index, group in enumerate(observations.groups)
        ]
        return type(self)(parts)

    def sample_observations(
        self, states: Ints, starts: Ints, generator: np.random.Generator
    ) -> NDArray[Any]:
        all_states = np.arange(self.n_states)
        groups = [
            part.sample_observations(all_states[self._map_states(index)][states], starts, generator)
            for index, part in enumerate(self.parts)
        ]
        return np.column_stack(groups)

    # `coupled.VariableProduct` overrides these three, to give each part states of its own.

    def _count_states(self, parts: list[Emissions]) -> int:
        if len(counts := {part.n_states for part in parts}) > 1:
            raise InputError(f"parts must all have the same number of states, not {sorted(counts)}")
        return parts[0].n_states

    def _map_states(self, index: int) -> Ints | slice:
        """Return the state of part `index` in each state of the product."""
        return slice(None)

    def _marginalize(self, posteriors: Floats, index: int) -> Floats:
        """Return the posteriors of the states of part `index`."""
        return posteriors
