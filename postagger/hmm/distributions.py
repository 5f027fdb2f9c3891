"""Arithmetic on rows of probabilities."""

import numpy as np

from postagger.containers.array_types import Floats

_MIN_PROBABILITY = np.finfo(np.float64).tiny
_MAX_SQUARINGS = 1100  # 2 ** 1100 steps exceed the reciprocal of the smallest float64


def normalize_rows(counts: Floats, fallback: Floats | None = None) -> Floats:
    """Scale the last axis to sum to 1. A row of zeros is taken from `fallback`, or is uniform."""
    totals = counts.sum(axis=-1, keepdims=True)
    if totals.all():
        return counts / totals
    result = counts / np.where(totals > 0, totals, 1.0)
    np.copyto(result, 1 / counts.shape[-1] if fallback is None else fallback, where=totals == 0)
    return result


def compute_log(probabilities: Floats) -> Floats:
    """Return the logarithms, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def compute_log_prior(pseudo_counts: Floats, probabilities: Floats) -> float:
    """Return the log density of a Dirichlet prior, up to a constant."""
    return float((pseudo_counts * np.log(np.maximum(probabilities, _MIN_PROBABILITY))).sum())


def compute_cdf(probabilities: Floats) -> Floats:
    """Return the cumulative sums along the last axis, which end in exactly 1."""
    totals = np.cumsum(np.ascontiguousarray(probabilities), axis=-1)
    return totals / totals[..., -1:]


def sample_distributions(support: Floats, generator: np.random.Generator) -> Floats:
    """Draw each row uniformly from the distributions that are 0 where `support` is 0."""
    return normalize_rows(generator.exponential(size=support.shape) * (support > 0))


def propagate_distributions(distributions: Floats, matrix: Floats, step_count: int) -> Floats:
    """Return `distributions @ matrix ** step_count`, squaring `matrix` while that is cheaper."""
    while step_count > len(matrix):
        if step_count % 2:
            distributions = distributions @ matrix
        matrix, step_count = normalize_rows(matrix @ matrix), step_count // 2
    for _ in range(step_count):
        distributions = distributions @ matrix
    return distributions


def compute_stationary(start: Floats, matrix: Floats) -> Floats:
    """Return the stationary distribution of `matrix` that is reached from `start`.

    The lazy chain (matrix + I) / 2 has the same stationary distributions and is aperiodic, so its
    powers converge. Squaring involves no subtraction, and stays accurate for weakly linked states.
    """
    power: Floats = (matrix + np.eye(len(matrix))) / 2
    for _ in range(_MAX_SQUARINGS):
        power, previous = normalize_rows(power @ power), power
        if np.allclose(power, previous, rtol=1e-10, atol=_MIN_PROBABILITY):
            break
    return start @ power
