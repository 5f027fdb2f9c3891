"""The EM driver: Baum-Welch and Viterbi training, for any `StateModel` and emission family."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Floats
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.distributions import compute_log_prior, normalize_rows
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.observed_data import ObservedData
from postagger.hmm.training.convergence import Fit, Progress, select_best_fit
from postagger.hmm.training.initialization import create_starting_model
from postagger.hmm.training.priors import (
    PriorLike,
    check_prior_names,
    get_pseudo_counts,
    select_prior,
)
lazy from postagger.hmm.state_model import StateModel


class Iteration[Model](NamedTuple):
    """One E-step and one M-step."""

    model: Model  # the input of the E-step
    log_likelihood: float  # of the observations under `model`
    objective: float  # `log_likelihood` plus the log prior
    counts: Any  # expected under `model`, without the prior
    updated: Model  # the result of the M-step


class Trainer[Model: StateModel]:
    """Everything that stays the same during a fit. `model` gives the shapes and the zeros."""

    def __init__(
        self,
        model: Model,
        data: ObservedData,
        method: str,
        prior: PriorLike,
        fixed: str | Collection[str],
        threads: int,
    ) -> None:
        self._model, self._data = model, data
        self._method = validation.validate_choice("method", method, model.training_methods)
        self._threads = validation.validate_count("threads", threads, minimum=1)
        tables = model.get_tables()
        names = [*dict(tables), "emissions"]
        check_prior_names(prior, names)
        self.fixed = _validate_fixed(fixed, [*names, *model.family.parameter_names])
        self._constraints = Constraints(self.fixed, data.values)

        self._table_priors: list[Floats | None] = []
        for name, table in tables:
            pseudo_counts = get_pseudo_counts(prior, name, table.shape)
            has_prior = name not in self.fixed and pseudo_counts.any()
            self._table_priors.append(pseudo_counts * (table > 0) if has_prior else None)
        name, value = select_prior(prior, "emissions")
        self._emission_prior = None
        if validation.as_weights(name, value).any() and "emissions" not in self.fixed:
            self._emission_prior = model.family.prepare_prior(name, value)

    def iterate(self, model: Model) -> Iterator[Iteration[Model]]:
        """Yield iterations without end. Their `counts` are `Expectations`."""
        while True:
            # E-step: sum gamma and xi over all sequences, or count along the best paths.
            expectations = model.compute_expectations(self._data, self._method, self._threads)
            validation.check_possible("observations", expectations.log_likelihoods)
            prior_statistics, log_prior = self._evaluate_priors(model)

            # M-step: normalize the counts of each table. A row without counts is kept.
            tables = []
            for (name, table), counts, pseudo_counts in zip(
                model.get_tables(), expectations.table_counts, self._table_priors, strict=True
            ):
                counts = counts if pseudo_counts is None else counts + pseudo_counts
                tables.append(table if name in self.fixed else normalize_rows(counts, table))
            family, statistics = model.family, expectations.statistics
            if prior_statistics is not None:
                prior_copy = family.merge_statistics(None, prior_statistics)
                statistics = family.merge_statistics(prior_copy, statistics)
            if "emissions" not in self.fixed:
                family = family.maximize_parameters(statistics, self._constraints)

            updated = model.replace_parameters(tables, family)
            score = float(expectations.log_likelihoods.sum())
            yield Iteration(model, score, score + log_prior, expectations, updated)
            model = updated

    def fit(
        self,
        iterations: int,
        tolerance: float,
        restarts: int,
        seed: validation.Seed,
        callback: Callable[[Progress[Model]], object] | None,
        is_template: bool = False,
    ) -> Fit[Model]:
        """Return the best of 1 + `restarts` runs. A template is not itself a starting point."""
        iterations = validation.validate_count("iterations", iterations)
        restarts = validation.validate_count("restarts", restarts)
        generator = validation.create_generator(seed)
        new_models = (
            create_starting_model(self._model, self._data, self._constraints, generator, index)
            for index in range(restarts + is_template)
        )
        models = chain([] if is_template else [self._model], new_models)
        runs = (self._run_iterations(model, iterations) for model in models)
        return select_best_fit(runs, tolerance, callback)

    def _run_iterations(self, model: Model, iterations: int) -> Iterator[Progress[Model]]:
        """Yield the initial model, and the result of each of `iterations` updates."""
        for index, iteration in enumerate(islice(self.iterate(model), min(iterations, 2**62))):
            yield Progress(index, model, iteration.log_likelihood, iteration.objective)
            model = iteration.updated
        scores = model.compute_scores(self._data, self._method, self._threads)
        validation.check_possible("observations", scores)
        score = float(np.sum(scores))
        yield Progress(iterations, model, score, score + self._evaluate_priors(model)[1])

    def _evaluate_priors(self, model: Model) -> tuple[Any, float]:
        """Return the statistics of the emissions' prior or None, and the whole log prior."""
        statistics, log_prior = None, 0.0
        if self._emission_prior is not None:
            prepared = self._data.prepared
            statistics, log_prior = model.family.evaluate_prior(self._emission_prior, prepared)
        for (_, table), pseudo_counts in zip(model.get_tables(), self._table_priors, strict=True):
            if pseudo_counts is not None:
                log_prior += compute_log_prior(pseudo_counts, table)
        return statistics, log_prior


def _validate_fixed(fixed: str | Collection[str], parameters: list[str]) -> frozenset[str]:
    names = list(fixed) if isinstance(fixed, Collection) and not isinstance(fixed, str) else [fixed]
    for name in names:
        if not isinstance(name, str) or name not in parameters:
            raise InputError(f"fixed may name {', '.join(parameters)}, but not {name!r}")
    return frozenset(names)
