"""Coupled and factorial HMMs: a few hidden variables, with exact inference over their product."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.dense.forward_backward import Expectations
from postagger.hmm.emissions.categorical import as_family
from postagger.hmm.emissions.product import Product
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.model import HMM
from postagger.hmm.observed_data import ObservedData
from postagger.hmm.results import NO_STATE, Beliefs, Marginals, Paths, Sample
from postagger.hmm.state_model import StateModel

MAX_JOINT_STATES = 4096


class VariableProduct(Product):
    """Emissions of the joint state, in which part v depends on variable v alone."""

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        return tuple(part.n_states for part in self.parts)

    def _count_states(self, parts: list[Emissions]) -> int:
        return math.prod(part.n_states for part in parts)

    def _map_states(self, index: int) -> Ints:
        return _list_joint_states(self._sizes)[index]

    def _marginalize(self, posteriors: Floats, index: int) -> Floats:
        return _marginalize(posteriors, self._sizes, index)


class CoupledHMM(StateModel):
    """V hidden variables, of K[v] states each, that are independent given the previous step.

    `start[v]` is (K[v],). `transitions[v]` is (K[v], K[v]) if variable v depends only on its own
    previous state, as in a factorial HMM, or else (K[0], ..., K[V - 1], K[v]). `emissions` are
    those of the joint state, numbered in C order. Or, with `per_variable`, they are a list in which
    variable v emits the next columns. `known_states` are joint states.
    """

    start: tuple[Floats, ...]
    transitions: tuple[Floats, ...]
    sizes: tuple[int, ...]

    def __init__(
        self,
        start: Sequence[ArrayLike],
        transitions: Sequence[ArrayLike],
        emissions: Any,
        *,
        per_variable: bool = False,
    ) -> None:
        starts = [
            validation.as_distributions(f"start[{index}]", values, ("states",))
            for index, values in enumerate(_as_variable_list("start", start, None))
        ]
        sizes = tuple(map(len, starts))
        validation.check_size("the joint states of start", *sizes, limit=MAX_JOINT_STATES)
        tables = [
            validation.as_distributions(
                f"transitions[{index}]", values, (sizes[index],) * 2, (*sizes, sizes[index])
            )
            for index, values in enumerate(
                _as_variable_list("transitions", transitions, len(sizes))
            )
        ]
        if per_variable:
            parts = enumerate(_as_variable_list("emissions", emissions, len(sizes)))
            emissions = VariableProduct(
                [as_family(part, sizes[index], f"emissions[{index}]") for index, part in parts]
            )
        family = as_family(emissions, math.prod(sizes))
        self._set_attributes(
            start=tuple(starts), transitions=tuple(tables), sizes=sizes, family=family
        )

    def get_arguments(self) -> dict[str, Any]:
        per_variable = isinstance(self.family, VariableProduct)
        return {
            "start": self.start,
            "transitions": self.transitions,
            "emissions": self.emissions.parts if per_variable else self.emissions,
            "per_variable": per_variable,
        }

    @cached_property
    def joint(self) -> HMM:
        """The equivalent HMM over joint states, which has every other method."""
        joint_states, state_count = _list_joint_states(self.sizes), self.family.n_states
        start, transitions = np.ones(state_count), np.ones((state_count, state_count))
        for states, first, table in zip(joint_states, self.start, self.transitions, strict=True):
            rows = table[states] if table.ndim == 2 else table.reshape(state_count, -1)
            start *= first[states]
            transitions *= rows[:, states]
        return HMM.from_valid_parameters(start, transitions, self.family)

    def filter(
        self, observations: Any, lengths: ArrayLike | None = None, **options: Any
    ) -> Marginals:
        """Return P(variable at t | observations up to t). `options` are those of `HMM.filter`."""
        return self._compute_marginals(self.joint.filter(observations, lengths, **options))

    def smooth(
        self, observations: Any, lengths: ArrayLike | None = None, **options: Any
    ) -> Marginals:
        """Return P(variable at t | its whole sequence). `options` are those of `HMM.smooth`."""
        return self._compute_marginals(self.joint.smooth(observations, lengths, **options))

    def viterbi(self, observations: Any, lengths: ArrayLike | None = None, **options: Any) -> Paths:
        """Return the most probable joint path, with `states` of shape (T, V)."""
        states, log_probabilities = self.joint.viterbi(observations, lengths, **options)
        return Paths(self._split_states(states), log_probabilities)

    def sample(self, lengths: ArrayLike, *, seed: validation.Seed = None) -> Sample:
        """Sample sequences, with `states` of shape (T, V)."""
        states, observations = self.joint.sample(lengths, seed=seed)
        return Sample(self._split_states(states), observations)

    def get_tables(self) -> list[tuple[str, Floats]]:
        starts = [("start", table) for table in self.start]
        return starts + [("transitions", table) for table in self.transitions]

    def replace_parameters(self, tables: list[Floats], family: Emissions) -> Self:
        return type(self)(tables[: len(self.sizes)], tables[len(self.sizes) :], family)

    def prepare_data(self, *arguments: Any) -> ObservedData:
        return self.joint.prepare_data(*arguments)

    def compute_expectations(self, data: ObservedData, method: str, threads: int) -> Expectations:
        expectations = self.joint.compute_expectations(data, method, threads)
        joint_start, joint_transitions = expectations.table_counts
        starts, transitions = [], []
        for index, table in enumerate(self.transitions):
            starts.append(_marginalize(joint_start, self.sizes, index))
            counts = _marginalize(joint_transitions, self.sizes, index)
            if table.ndim == 2:
                counts = _marginalize(counts.T, self.sizes, index).T
            transitions.append(counts.reshape(table.shape))
        return expectations._replace(table_counts=starts + transitions)

    def compute_scores(self, data: ObservedData, method: str, threads: int) -> Floats:
        return self.joint.compute_scores(data, method, threads)

    def _compute_marginals(self, beliefs: Beliefs) -> Marginals:
        indices = range(len(self.sizes))
        marginals = [_marginalize(beliefs.probabilities, self.sizes, index) for index in indices]
        return Marginals(marginals, beliefs.log_likelihoods)

    def _split_states(self, states: Ints) -> Ints:
        variables = _list_joint_states(self.sizes).T[states]
        return np.where(states[:, None] == NO_STATE, NO_STATE, variables)


def _as_variable_list(name: str, values: Any, variable_count: int | None) -> list[Any]:
    items = list(values) if isinstance(values, Sequence) or np.ndim(values) else []
    if not items or len(items) != (variable_count or len(items)):
        raise InputError(f"{name} must be a list with one item for each hidden variable")
    return items


def _list_joint_states(sizes: tuple[int, ...]) -> Ints:
    """Return the state of each variable in each joint state, of shape (V, K)."""
    return np.indices(sizes).reshape(len(sizes), -1)


def _marginalize(values: Floats, sizes: tuple[int, ...], index: int) -> Floats:
    """Sum the last axis of `values`, which lists joint states, by the state of variable `index`."""
    return values @ np.eye(sizes[index])[_list_joint_states(sizes)[index]]
