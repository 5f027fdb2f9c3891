"""A two-state example of each emission family, and an emission family as a user would write it."""

import numpy as np

from postagger import hmm
from postagger.hmm import Autoregressive, Categorical, Gaussian, GaussianMixture, Poisson, Product

START, TRANSITIONS = [0.6, 0.4], [[0.95, 0.05], [0.1, 0.9]]


class Exponential(hmm.Emissions):
    def __init__(self, rates):
        self.rates = np.asarray(rates, float)
        self.n_states = self.n_parameters = len(rates)

    def get_arguments(self):
        return {"rates": self.rates}

    def compute_log_scores(self, observations):
        return np.log(self.rates) - observations * self.rates

    def accumulate_statistics(self, observations, posteriors):
        return posteriors.sum(axis=0), observations[:, 0] @ posteriors

    def maximize_parameters(self, statistics, constraints):
        weights, totals = statistics
        return Exponential(weights / totals)

    def sample_observations(self, states, starts, generator):
        return generator.exponential(1 / self.rates[states, None])


MEANS = np.array([[0.0, 1.0], [4.0, -2.0]])
MATRICES = np.array([[[1.0, 0.6], [0.6, 0.8]], [[0.5, -0.3], [-0.3, 1.5]]])
WEIGHTS, COMPONENT_MEANS = [[0.3, 0.7], [0.6, 0.4]], [[[0, 0], [4, 1]], [[9, 12], [13, 15]]]
COEFFICIENTS = [[[[0.8, 0.1], [0, 0.5]]], [[[-0.5, 0], [0.3, -0.2]]]]
SYMBOLS = [[0.8, 0.15, 0.05], [0.1, 0.2, 0.7]]

# name: (emissions, the options with which `fit_hmm` builds the same shapes)
FAMILIES = {
    "full": (Gaussian(MEANS, MATRICES), {}),
    "diagonal": (Gaussian(MEANS, [[1, 0.5], [0.7, 2]]), {"covariance_type": "diagonal"}),
    "spherical": (Gaussian(MEANS, [1, 0.5]), {"covariance_type": "spherical"}),
    "tied": (Gaussian(MEANS, MATRICES[0], "tied"), {"covariance_type": "tied"}),
    "mixture": (GaussianMixture(WEIGHTS, COMPONENT_MEANS, [MATRICES, MATRICES[::-1]]), {}),
    "diagonal mixture": (
        GaussianMixture(WEIGHTS, COMPONENT_MEANS, [[[1, 0.5], [0.7, 1]]] * 2),
        {"covariance_type": "diagonal"},
    ),
    "tied mixture": (
        GaussianMixture(WEIGHTS, COMPONENT_MEANS, MATRICES, "tied"),
        {"covariance_type": "tied"},
    ),
    "poisson": (Poisson([[1, 8], [6, 0.5]]), {}),
    "autoregressive": (
        Autoregressive([[1.2, -0.5], [-0.6, 0.1]], [0.3, 1], [0.5, -1]),
        {"order": 2},
    ),
    "vector autoregressive": (Autoregressive(COEFFICIENTS, MATRICES, MEANS), {}),
    "categorical": (Categorical(SYMBOLS), {}),
    "product": (
        Product([Gaussian(MEANS, MATRICES), SYMBOLS, Poisson([1, 4])]),
        {"parts": [(Gaussian, 2), (Categorical, 1), (Poisson, 1, {})]},
    ),
    "custom": (Exponential([2.0, 0.25]), None),
}


def create_model(name):
    return hmm.HMM(START, TRANSITIONS, FAMILIES[name][0])


def get_family_options(name):
    emissions, options = FAMILIES[name]
    return (
        {"family": Exponential([1, 1])}
        if options is None
        else {"family": type(emissions)} | options
    )


def flatten_parameters(value):
    """Return every number among the constructor arguments of a model, in one array."""
    if hasattr(value, "get_arguments"):
        value = list(value.get_arguments().values())
    if isinstance(value, list | tuple):
        return np.concatenate([flatten_parameters(item) for item in value])
    return np.ravel(value) if isinstance(value, np.ndarray) else np.zeros(0)
