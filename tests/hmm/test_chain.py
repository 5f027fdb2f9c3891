"""Markov chains of each order against enumeration, and mixtures of them."""

import pickle
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from postagger.hmm import ChainMixture, MarkovChain, Prior
from postagger.hmm import chain as chain_module
from tests import naive


@pytest.fixture(params=range(4))
def chain(request):
    order, rng = request.param, np.random.default_rng(request.param)
    start = naive.sample_rows(rng, 3**order).reshape((3,) * order)
    return MarkovChain(start, naive.sample_rows(rng, *(3,) * (order + 1)))


def compute_joint(chain, length):
    """Return the probability of every sequence of that length, with an axis for each step."""
    table = chain.start
    while table.ndim < length:
        table = table[..., None] * chain.transitions
    return table.sum(axis=tuple(range(length, table.ndim)))


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("length", range(6))
def test_probability(chain, length):
    sequences = np.array(list(product(range(3), repeat=length)), int)
    actual = chain.log_probabilities(sequences.ravel(), [length] * len(sequences))
    assert_allclose(np.exp(actual), compute_joint(chain, length).ravel())


@pytest.mark.parametrize("max_squared_contexts", [0, 1000])
def test_distributions(chain, monkeypatch, max_squared_contexts):
    monkeypatch.setattr(chain_module, "MAX_SQUARED_CONTEXTS", max_squared_contexts)
    for steps in range(8):
        expected = compute_joint(chain, steps + 1).reshape(-1, 3).sum(axis=0)
        assert_allclose(chain.distribution_after(steps), expected)
    late = [chain.distribution_after(steps) for steps in range(600, 606)]
    assert_allclose(chain.stationary(), np.mean(late, axis=0), atol=1e-9)


@pytest.mark.parametrize(
    ("start", "transitions", "expected"),
    [
        ([1, 0], [[0, 1], [1, 0]], [0.5, 0.5]),
        ([0, 1, 0], [[1, 0, 0], [0.1, 0.6, 0.3], [0, 0, 1]], [0.25, 0, 0.75]),
        ([1, 0], [[1, 3e-40], [1e-40, 1]], [0.25, 0.75]),
    ],
    ids=["periodic", "absorbing", "weakly linked"],
)
def test_stationary(start, transitions, expected):
    assert_allclose(MarkovChain(start, transitions).stationary(), expected, atol=1e-12)


def test_fitting_samples_recovers_the_chain(chain):
    lengths = [5, 1, 0, 2] * 20_000
    fitted = MarkovChain.fit(chain.sample(lengths, seed=0), lengths, order=chain.order)
    assert_allclose(compute_joint(fitted, 4), compute_joint(chain, 4), atol=0.01)
    assert not compute_joint(fitted, 4)[compute_joint(chain, 4) == 0].any()


def test_fitting_with_a_prior():
    fitted = MarkovChain.fit([0, 0, 1, 1, 0], [3, 2], prior=1, n_states=3)
    assert_allclose(fitted.start, [0.4, 0.4, 0.2])
    assert_allclose(fitted.transitions, [[0.4, 0.4, 0.2], [0.5, 0.25, 0.25], [1 / 3] * 3])
    sticky = MarkovChain.fit([0, 1, 0], prior=Prior(transitions=3 * np.eye(2)))
    assert_allclose(sticky.transitions, [[0.75, 0.25], [0.25, 0.75]])


STAYING = MarkovChain([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]])
SWITCHING = MarkovChain([1, 0], [[0.2, 0.8], [0.8, 0.2]])
MIXTURE = ChainMixture([0.3, 0.7], [STAYING, SWITCHING])


def test_memberships_follow_bayes_rule():
    beliefs = pickle.loads(pickle.dumps(MIXTURE)).memberships([0, 1, 1], [2, 1, 0])
    joints = np.array([[0.3 * 0.5 * 0.1, 0.7 * 0.8], [0.3 * 0.5, 0], [0.3, 0.7]])
    assert_allclose(np.exp(beliefs.log_likelihoods), joints.sum(axis=1))
    assert_allclose(beliefs.probabilities, joints / joints.sum(axis=1, keepdims=True))
    assert ChainMixture([1], [SWITCHING]).cluster([0, 1], [1, 1]).tolist() == [0, -1]


@pytest.mark.parametrize(("order", "prior"), [(1, 0), (2, 0.5)])
def test_a_mixture_finds_the_clusters(order, prior):
    lengths = [30] * 200
    states, clusters = MIXTURE.sample(lengths, seed=0)
    fit = ChainMixture.fit(states, lengths, 2, order=order, prior=prior)
    assert fit.converged
    assert np.diff(fit.objectives).min() > -1e-8
    assert (fit.model.cluster(states, lengths) == clusters).mean() in (0, 1)
    assert_allclose(sorted(fit.model.weights), MIXTURE.weights, atol=0.06)


def test_more_clusters_than_sequences_leave_a_valid_mixture():
    fit = ChainMixture.fit([0, 1, 0, 1], [4], 3)
    assert fit.log_likelihoods[-1] == pytest.approx(0)
