"""Values from Jurafsky and Martin, appendix A, and from Barber, chapter 23."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from postagger.hmm import HMM, MarkovChain

pytestmark = pytest.mark.usefixtures("execution_mode")
ICE_CREAM = HMM([0.2, 0.8], [[0.5, 0.5], [0.4, 0.6]], [[0.5, 0.4, 0.1], [0.2, 0.4, 0.4]])
OBSERVATIONS = [2, 0, 2]


def test_weather():
    chain = MarkovChain([0.1, 0.7, 0.2], [[0.6, 0.1, 0.3], [0.1, 0.8, 0.1], [0.3, 0.1, 0.6]])
    assert_allclose([chain.probability([0] * 4), chain.probability([1, 0, 1, 0])], [0.0216, 0.0007])
    expected = [chain.start, (0.19, 0.59, 0.22), (0.239, 0.513, 0.248), (0.2691, 0.4591, 0.2718)]
    assert_allclose([chain.distribution_after(steps) for steps in range(4)], expected)
    assert_allclose([chain.stationary(), chain.distribution_after(10**30)], 1 / 3)


def test_ice_cream_forward_and_backward():
    totals = np.exp([[ICE_CREAM.log_likelihood(OBSERVATIONS[:t])] for t in (1, 2, 3)])
    alpha = ICE_CREAM.filter(OBSERVATIONS).probabilities * totals
    assert_allclose(alpha, [[0.02, 0.32], [0.069, 0.0404], [0.005066, 0.023496]])
    gamma = ICE_CREAM.smooth(OBSERVATIONS).probabilities
    assert_allclose(gamma[:, 1], [0.936629, 0.396051, 0.822631], atol=1e-6)
    assert_allclose(gamma[1] * 0.028562 / alpha[1], [0.25, 0.28])
    assert_allclose(ICE_CREAM.pairwise(OBSERVATIONS).probabilities[0, 1, 0], 0.560185, atol=1e-6)


def test_ice_cream_paths():
    states, log_probabilities = ICE_CREAM.n_best(OBSERVATIONS, 100)
    names = ["".join("CH"[state] for state in path) for path in states]
    assert names == ["HCH", "HHH", "HCC", "HHC", "CCH", "CHH", "CCC", "CHC"]
    expected = [0.0128, 0.009216, 0.0032, 0.001536, 0.001, 0.00048, 0.00025, 0.00008]
    assert_allclose(np.exp(log_probabilities), expected)
    assert_allclose(np.exp(ICE_CREAM.viterbi(OBSERVATIONS).log_probability), 0.0128)


def test_a_later_observation_changes_the_path_or_makes_it_impossible():
    model = HMM([0.8, 0.1, 0.1], [[0.9, 0.1, 0], [0, 0, 1], [0, 0, 1]], [[1, 0], [1, 0], [0, 1]])
    paths = model.viterbi([0, 0, 0, 1, 0, 0, 0, 0, 1], [3, 2, 4])
    assert paths.states.tolist() == [0, 0, 0, -1, -1, 0, 0, 1, 2]
    assert np.isneginf(paths.log_probabilities).tolist() == [False, True, False]
    assert paths.log_probability == model.log_likelihood([1, 0]) == -np.inf
    assert model.n_best([1, 0], 5).states.shape == (0, 2)
