"""The four covariance types: their shapes, validation, factorization and M-step.

`leading` is the shape of a set of Gaussians: (K,), or (K, M) for mixtures. Tied covariances are
shared along its last axis.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.emissions.constraints import MIN_VARIANCE

COVARIANCE_TYPES = ("full", "diagonal", "spherical", "tied")
LOG_SQRT_2_PI = math.log(2 * math.pi) / 2
MIN_WEIGHT = 1e-10  # parameters with less posterior weight keep their values
_MAX_COVARIANCE = 1e250
_SYMMETRY_TOLERANCE = 1e-6  # in correlations
_MIN_RELATIVE_EIGENVALUE = 1e-12  # of a correlation matrix, so that its Cholesky factor exists


def is_diagonal(covariance_type: str) -> bool:
    return covariance_type in ("diagonal", "spherical")


def get_shape(covariance_type: str, leading: tuple[int, ...], size: int) -> tuple[int, ...]:
    """Return the shape of the covariances of `size` features."""
    return {
        "full": (*leading, size, size),
        "diagonal": (*leading, size),
        "spherical": leading,
        "tied": (*leading[:-1], size, size),
    }[validation.validate_choice("covariance_type", covariance_type, COVARIANCE_TYPES)]


def count_parameters(covariances: Floats, covariance_type: str) -> int:
    if is_diagonal(covariance_type):
        return covariances.size
    size = covariances.shape[-1]
    return covariances.size // size * (size + 1) // 2


def as_covariances(
    values: ArrayLike, covariance_type: str | None, leading: tuple[int, ...], size: int
) -> tuple[Floats, str]:
    """Return validated covariances and their type, which their shape gives unless it is tied."""
    types = COVARIANCE_TYPES[:3] if covariance_type is None else (covariance_type,)
    shapes = [get_shape(name, leading, size) for name in types]
    covariances = validation.as_parameter("covariances", values, *shapes, limit=_MAX_COVARIANCE)
    covariance_type = types[shapes.index(covariances.shape)]
    if is_diagonal(covariance_type):
        validation.check_elements("covariances", covariances, covariances > 0, "positive")
    elif not _is_positive_definite(covariances):
        indices = np.ndindex(covariances.shape[:-2])
        index = next(index for index in indices if not _is_positive_definite(covariances[index]))
        item = validation.format_item("covariances", index)
        raise InputError(f"{item} must be symmetric and positive definite")
    return covariances, covariance_type


def create_covariances(covariance_type: str, leading: tuple[int, ...], scales: Floats) -> Floats:
    """Return uncorrelated covariances, with the standard deviations `scales` (D,)."""
    shape = get_shape(covariance_type, leading, len(scales))
    variances = np.maximum(scales**2, MIN_VARIANCE)
    validation.check_size("the covariances", *shape)
    if covariance_type == "spherical":
        return np.full(shape, variances.mean())
    return np.broadcast_to(variances if is_diagonal(covariance_type) else np.diag(variances), shape)


def expand_covariances(covariances: Floats, covariance_type: str, count: int, size: int) -> Floats:
    """Return those of `count` Gaussians: variances (count, D), or matrices (count, D, D)."""
    if is_diagonal(covariance_type):
        return np.broadcast_to(covariances.reshape(count, -1), (count, size))
    return np.broadcast_to(covariances, (count, size, size))


def as_matrices(covariances: Floats) -> Floats:
    """Return expanded covariances as matrices, (count, D, D)."""
    if covariances.ndim == 3:
        return covariances
    return covariances[..., None] * np.eye(covariances.shape[-1])


def compute_whitening(matrices: Floats) -> tuple[Floats, Floats]:
    """Return the inverse Cholesky factors (K, D, D), and the log densities at the means (K,)."""
    scales, correlations = _split_correlations(matrices)
    whitening = np.tril(np.linalg.inv(np.linalg.cholesky(correlations))) / scales[..., None, :]
    log_diagonals = np.log(np.diagonal(whitening, axis1=-2, axis2=-1))
    return whitening, (log_diagonals - LOG_SQRT_2_PI).sum(axis=-1)


def estimate_covariances(
    scatter: Floats, weights: Floats, previous: Floats, covariance_type: str, floor: Floats
) -> Floats:
    """Return the maximum likelihood covariances that are at least `floor` (D,) in every direction.

    `scatter` sums the weighted squared deviations: (*leading, D) for a diagonal type, or else
    (*leading, D, D). `weights` (*leading, D) sums the weights of each feature.
    """
    if covariance_type == "spherical":
        scatter, weights = scatter.sum(axis=-1), weights.sum(axis=-1)
        floor = floor.min(keepdims=True)
    elif covariance_type == "tied":
        scatter, weights = scatter.sum(axis=-3), weights.sum(axis=-2)
    if not is_diagonal(covariance_type):
        weights = weights[..., :1, None]
    estimate = scatter / np.maximum(weights, MIN_WEIGHT)
    clip = np.maximum if is_diagonal(covariance_type) else _clip_eigenvalues
    return np.where(weights > MIN_WEIGHT, clip(estimate, floor), previous)


def _clip_eigenvalues(matrices: Floats, floor: Floats) -> Floats:
    """Raise the eigenvalues of `matrices` to at least 1, in units in which `floor` is 1."""
    magnitudes = abs(np.diagonal(matrices, axis1=-2, axis2=-1))
    units = np.sqrt(np.maximum(floor, _MIN_RELATIVE_EIGENVALUE * magnitudes))
    outer_units = units[..., :, None] * units[..., None, :]
    # Cancellation can leave an entry larger than its diagonals permit.
    limit = 1 / _MIN_RELATIVE_EIGENVALUE
    scaled = np.clip(matrices, -limit * outer_units, limit * outer_units) / outer_units
    eigenvalues, vectors = np.linalg.eigh(scaled)
    scaled += (vectors * np.maximum(1 - eigenvalues, 0)[..., None, :]) @ vectors.mT
    return (scaled + scaled.mT) / 2 * outer_units


def _split_correlations(matrices: Floats) -> tuple[Floats, Floats]:
    scales = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
    return scales, matrices / scales[..., :, None] / scales[..., None, :]


def _is_positive_definite(matrices: Floats) -> bool:
    with np.errstate(all="ignore"):
        correlations = _split_correlations(matrices)[1]
        if not (abs(correlations - correlations.mT) <= _SYMMETRY_TOLERANCE).all():
            return False
    try:
        np.linalg.cholesky(correlations)
    except np.linalg.LinAlgError:
        return False
    return True
