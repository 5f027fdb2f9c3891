"""Priors, given as pseudo-counts."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.training.counts import Counts

MAX_PSEUDO_COUNT = 1e100  # so that no row's total overflows


class Prior(NamedTuple):
    """Pseudo-counts: for each parameter, a number or an array that broadcasts to its shape."""

    start: ArrayLike = 0.0
    transitions: ArrayLike = 0.0
    emissions: ArrayLike = 0.0


type PriorLike = float | Prior | Counts | Mapping[str, ArrayLike]


def select_prior(prior: PriorLike, parameter: str) -> tuple[str, ArrayLike]:
    """Return the part of `prior` for `parameter`, preceded by its name for error messages."""
    if isinstance(prior, Prior | Counts):
        prior = {
            "start": prior.start,
            "transitions": prior.transitions,
            "emissions": prior.emissions,
        }
    if isinstance(prior, Mapping):
        return f"prior.{parameter}", prior.get(parameter, 0.0)
    if validation.as_floats("prior", prior).ndim:
        raise InputError("prior must be one number, or a Prior(start, transitions, emissions)")
    return "prior", prior


def check_prior_names(prior: PriorLike, parameters: Collection[str]) -> None:
    for name in prior if isinstance(prior, Mapping) else ():
        if name not in parameters:
            raise InputError(f"prior may name {', '.join(parameters)}, but not {name!r}")


def as_pseudo_counts(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Return validated pseudo-counts, broadcast to `shape`."""
    weights = validation.as_weights(name, value)
    if weights.max(initial=0) > MAX_PSEUDO_COUNT:
        raise InputError(f"{name} must be at most {MAX_PSEUDO_COUNT}")
    try:
        return np.broadcast_to(weights, shape)
    except ValueError as error:
        raise InputError(f"{name} has shape {weights.shape}, and must fit {shape}") from error


def get_pseudo_counts(prior: PriorLike, parameter: str, shape: tuple[int, ...]) -> Floats:
    return as_pseudo_counts(*select_prior(prior, parameter), shape)
