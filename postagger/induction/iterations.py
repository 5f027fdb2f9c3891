"""The sequence of EM iterations that each mode of induction produces."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from postagger.hmm.training.convergence import ConvergenceMonitor, Progress
from postagger.tagging.model import TaggerModel

type ModelBuilder = Callable[[], TaggerModel]


class IterationResult(NamedTuple):
    """The initial parameters, or those after one iteration."""

    log_likelihood: float  # of the whole corpus
    build_model: ModelBuilder  # deferred, because most iterations never need a model


class TrainingRun(NamedTuple):
    results: Iterator[IterationResult]  # infinite
    max_iterations: int
    tolerance: float = 1e-4  # the minimum gain per iteration, in nats per token


class Step(NamedTuple):
    run: int  # counted from 0; only random restarts have more than one
    iteration: int  # 0 for the initial model
    log_likelihood: float  # of the text, in nats per token


def track_run(
    monitor: ConvergenceMonitor[ModelBuilder],
    run: TrainingRun,
    token_count: int,
    iteration_count: int | None,
) -> Iterator[Step]:
    """Run exactly `iteration_count` iterations or, if it is None, until `run` says to stop."""
    if iteration_count is not None:
        run = run._replace(max_iterations=iteration_count, tolerance=-np.inf)
    iterations = (
        Progress(index, build_model, log_likelihood, log_likelihood / token_count)
        for index, (log_likelihood, build_model) in enumerate(run.results)
    )
    iterations_in_limit = islice(iterations, run.max_iterations + 1)
    for progress in monitor.track_run(iterations_in_limit, run.tolerance, stop_on_decrease=True):
        yield Step(monitor.run_count - 1, progress.iteration, progress.objective)
