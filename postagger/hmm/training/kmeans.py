"""k-means with k-means++ seeding, for the starting points of EM."""

import math

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.emissions.constraints import compute_centers
from postagger.hmm.results import NO_STATE

_MAX_ITERATIONS = 20
_CLIPPED_FRACTION = 0.002  # of the values at each end of a column


def standardize_points(values: Floats) -> Floats:
    """Return `values` (N, D) with unit variance, outliers clipped, and the median for NaN."""
    if not len(values):
        return values
    points = np.nan_to_num(values - compute_centers(values))
    rank = min(math.ceil(_CLIPPED_FRACTION * len(points)), len(points) // 8)
    ordered = np.sort(points, axis=0)
    points = points.clip(ordered[rank], ordered[-1 - rank])
    scales = points.std(axis=0)
    return points / np.where(scales > 0, scales, 1.0)


def cluster_points(
    points: Floats, cluster_count: int, generator: np.random.Generator, known: Ints | None = None
) -> Ints:
    """Return a cluster for each of `points` (N, D). `known` (N,) gives some, or NO_STATE."""
    known = np.full(len(points), NO_STATE) if known is None else known
    if (known != NO_STATE).all():
        return known
    centers = _choose_centers(points, cluster_count, generator, known)
    labels = known
    for _ in range(_MAX_ITERATIONS):
        distances = (centers**2).sum(axis=1) - 2 * points @ centers.T  # less each point's own norm
        labels, previous = np.where(known == NO_STATE, distances.argmin(axis=1), known), labels
        if (labels == previous).all():
            break
        members = np.eye(cluster_count)[labels]
        sizes = members.sum(axis=0)[:, None]
        np.divide(members.T @ points, sizes, out=centers, where=sizes > 0)
    return labels


def _choose_centers(
    points: Floats, cluster_count: int, generator: np.random.Generator, known: Ints
) -> Floats:
    """Greedy k-means++: of a few points drawn by squared distance, take the one that helps most."""
    centers = np.empty((cluster_count, points.shape[1]))
    distances = np.full(len(points), np.inf)
    has_members = np.isin(np.arange(cluster_count), known)
    for cluster in np.argsort(~has_members, stable=True):
        if has_members[cluster]:
            candidates = points[known == cluster].mean(axis=0, keepdims=True)
        else:
            total = distances.sum()
            weights = distances / total if 0 < total < np.inf else None
            candidates = generator.choice(points, 2 + int(math.log(cluster_count)), p=weights)
        outcomes = np.minimum(distances, ((points - candidates[:, None]) ** 2).sum(axis=2))
        best = outcomes.sum(axis=1).argmin()
        centers[cluster], distances = candidates[best], outcomes[best]
    return centers
