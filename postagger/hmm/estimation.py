"""Estimate an HMM from data alone: by EM, or by counting where the states are known."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.dense.inference_input import PackedSequences
from postagger.hmm.distributions import normalize_rows
from postagger.hmm.emissions.categorical import Categorical, count_symbols
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.emissions.gaussian import Gaussian
from postagger.hmm.emissions.protocol import Emissions, Family, get_feature_count, resolve_family
from postagger.hmm.model import HMM
from postagger.hmm.observations import as_optional_indices, concatenate_steps, pack_sequences
from postagger.hmm.training.convergence import Fit, Progress
from postagger.hmm.training.counts import count_dynamics, count_emissions
from postagger.hmm.training.em import Trainer
from postagger.hmm.training.initialization import initialize_emissions
from postagger.hmm.training.priors import (
    PriorLike,
    check_prior_names,
    get_pseudo_counts,
    select_prior,
)
from postagger.hmm.validation import NO_INDICES, Seed

_LABELLED_ITERATIONS = 100  # only mixtures and missing values need more than two
# What a template sets to a value that is worth keeping: uniform or 0.
_TEMPLATE_PARAMETERS = frozenset({"start", "transitions", "weights", "intercepts"})


def fit_hmm(
    observations: Any,
    n_states: int,
    lengths: ArrayLike | None = None,
    *,
    family: Family = Gaussian,
    iterations: int = 100,
    tolerance: float = 1e-4,
    method: str = "baum-welch",
    prior: PriorLike = 0.0,
    fixed: str | Collection[str] = (),
    restarts: int = 4,
    seed: Seed = 0,
    known_states: ArrayLike | None = None,
    threads: int = 1,
    callback: Callable[[Progress[HMM]], object] | None = None,
    **family_options: Any,
) -> Fit[HMM]:
    """Fit an HMM with `n_states` states, from 1 + `restarts` seeded starting points.

    `family` is a class such as `Gaussian`, with `family_options` such as `covariance_type`; or an
    instance, which gives the shapes and any `fixed` parameters. The rest is as for `HMM.fit`.
    """
    n_states = validation.validate_count("n_states", n_states, minimum=1)
    validation.check_size("n_states", n_states, n_states)
    values, starts = pack_sequences(
        "observations", observations, lengths, get_feature_count(family)
    )
    if not len(values):
        raise InputError("observations is empty, so there is nothing to fit")
    template = _create_uniform_model(resolve_family(family, n_states, values, family_options))
    data = template.prepare_data(values, np.diff(starts), None, known_states)
    trainer = Trainer(template, data, method, prior, fixed, threads)
    if isinstance(family, type) and (names := sorted(trainer.fixed - _TEMPLATE_PARAMETERS)):
        raise InputError(f"fixed names {names[0]!r}, so family must be an instance with its values")
    return trainer.fit(iterations, tolerance, restarts, seed, callback, is_template=True)


class LabelledData(NamedTuple):
    """The validated arguments of `HMM.from_labelled`."""

    values: NDArray[Any]
    states: Ints
    steps: PackedSequences
    transitions_shape: tuple[int, ...]

    @classmethod
    def from_arguments(
        cls,
        family: Family,
        observations: Any,
        states: Any,
        lengths: ArrayLike | None,
        n_states: int | None,
        inputs: ArrayLike | None,
        n_inputs: int | None,
    ) -> Self:
        feature_count = get_feature_count(family)
        values, starts = pack_sequences("observations", observations, lengths, feature_count)
        states = concatenate_steps("states", states)
        path, n_states = validation.as_labels("states", states, "n_states", n_states)
        validation.check_step_count("states", path, len(values))
        input_ids, shape = NO_INDICES, [n_states, n_states]
        if inputs is not None:
            flat_inputs = concatenate_steps("inputs", inputs)
            input_ids, n_inputs = validation.as_labels("inputs", flat_inputs, "n_inputs", n_inputs)
            validation.check_step_count("inputs", input_ids, len(values))
            shape.insert(0, n_inputs)
        validation.check_size("the states", *shape)
        return cls(values, path, PackedSequences(starts, NO_INDICES, input_ids), tuple(shape))

    def estimate_parameters(
        self, family: Family, options: Mapping[str, Any], prior: PriorLike, seed: Seed
    ) -> tuple[Floats, Floats, Floats | Emissions]:
        """Return the arguments of `HMM`."""
        check_prior_names(prior, ("start", "transitions", "emissions"))
        table_counts = count_dynamics(self.states, self.steps, self.transitions_shape)
        start, transitions = (
            normalize_rows(counts + get_pseudo_counts(prior, name, counts.shape))
            for name, counts in zip(("start", "transitions"), table_counts, strict=True)
        )
        if family is Categorical and options.keys() <= {"n_symbols"}:
            return start, transitions, self._estimate_symbols(options.get("n_symbols"), prior)
        template = resolve_family(family, len(start), self.values, options)
        return start, transitions, self._estimate_family(template, prior, seed)

    def _estimate_symbols(self, n_symbols: int | None, prior: PriorLike) -> Floats:
        if self.values.dtype.kind == "f" and (np.floor(self.values) < self.values).any():
            raise InputError("observations are not symbols, so pass a family such as Gaussian")
        state_count = self.transitions_shape[-1]
        symbol_count = count_symbols(self.values, n_symbols)
        validation.check_size("the states and observations", state_count, symbol_count)
        symbols = as_optional_indices("observations", self.values, symbol_count, symbol_count)
        counts = count_emissions(symbols, self.states, state_count, symbol_count + 1)[:, :-1]
        return normalize_rows(counts + get_pseudo_counts(prior, "emissions", counts.shape))

    def _estimate_family(self, template: Emissions, prior: PriorLike, seed: Seed) -> Emissions:
        """Run EM on the emissions alone, with every state known."""
        model, lengths = _create_uniform_model(template), np.diff(self.steps.starts)
        data = model.prepare_data(self.values, lengths, None, self.states)
        constraints = Constraints(frozenset(), self.values)
        generator = validation.create_generator(seed)
        model = _create_uniform_model(initialize_emissions(template, data, constraints, generator))
        emission_prior = {"emissions": select_prior(prior, "emissions")[1]}
        trainer = Trainer(model, data, "baum-welch", emission_prior, ("start", "transitions"), 1)
        return trainer.fit(_LABELLED_ITERATIONS, 1e-6, 0, seed, None).model.family


def _create_uniform_model(family: Emissions) -> HMM:
    start = np.full(family.n_states, 1 / family.n_states)
    return HMM(start, np.tile(start, (family.n_states, 1)), family)
