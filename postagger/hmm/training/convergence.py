"""The stopping rule of EM, and the selection of the best of several runs."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats
from postagger.errors import InputError
from postagger.hmm import validation


class Progress[Model](NamedTuple):
    """An intermediate model of an EM run, and its scores."""

    iteration: int  # the number of updates that produced `model`: 0 for the initial model
    model: Model
    log_likelihood: float
    objective: float  # the log likelihood plus the log prior, which no update decreases


class Fit[Model](NamedTuple):
    """The result of an EM run."""

    model: Model
    log_likelihoods: Floats  # [0] scores the initial model, and [-1] scores `model`
    converged: bool  # False if the run stopped at the iteration limit
    objectives: Floats  # `log_likelihoods` plus the log prior


class ConvergenceMonitor[Model]:
    """Stops each EM run when it converges, and keeps the run with the highest objective.

    `best_run` is valid after every iteration, so a caller may abandon a run at any time.
    """

    def __init__(self) -> None:
        self.run_count = 0
        self._runs: list[Run[Model]] = []  # the best earlier run, if any, and the current run

    @property
    def best_run(self) -> Run[Model] | None:
        return max(self._runs, key=lambda run: run.last.objective, default=None)

    def track_run(
        self,
        iterations: Iterable[Progress[Model]],
        tolerance: float,
        *,
        stop_on_decrease: bool = False,
    ) -> Iterator[Progress[Model]]:
        """Yield `iterations` until one changes the objective by less than `tolerance`.

        With `stop_on_decrease`, the signed change is compared and not its absolute value.
        """
        earlier_runs = [] if self.best_run is None else [self.best_run]
        run = None
        for progress in iterations:
            if run is None:
                run = Run(self.run_count, progress)
                self.run_count += 1
                self._runs = [*earlier_runs, run]
            else:
                gain = progress.objective - run.last.objective
                run.converged = bool((gain if stop_on_decrease else abs(gain)) < tolerance)
                run.last = progress
            run.scores.append((progress.log_likelihood, progress.objective))
            yield progress
            if run.converged:
                break


class Run[Model]:
    """The state of one EM run. `index` counts runs from 0."""

    def __init__(self, index: int, first: Progress[Model]) -> None:
        self.index = index
        self.first = self.last = first
        self.converged = False
        self.scores: list[tuple[float, float]] = []  # (log likelihood, objective) per iteration


def select_best_fit[Model](
    runs: Iterable[Iterable[Progress[Model]]],
    tolerance: float,
    callback: Callable[[Progress[Model]], object] | None,
) -> Fit[Model]:
    """Run each of `runs` until it ends or converges. Return the one with the best objective."""
    if validation.as_weights("tolerance", tolerance).ndim:
        raise InputError("tolerance must be one number")
    monitor = ConvergenceMonitor[Model]()
    for run in runs:
        for progress in monitor.track_run(run, tolerance):
            if callback is not None:
                callback(progress)
    best = monitor.best_run
    assert best is not None
    log_likelihoods, objectives = np.array(best.scores).T
    return Fit(best.last.model, log_likelihoods, best.converged, objectives)
