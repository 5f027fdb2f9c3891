"""Probabilities far below the smallest float still count."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from postagger import hmm
from postagger.hmm.dense import batching
from postagger.hmm.dense.dynamics import Dynamics
from postagger.hmm.dense.vector_ops import vector_exp, vector_log
from postagger.runtime.jit import kernel
from postagger.runtime.simd import load, store
from tests import naive


def assert_matches_log_space(start, transitions, scores):
    total, filtered, gamma, xi = naive.forward_backward(start, transitions, scores)
    problem = start, transitions, scores
    assert hmm.log_likelihood(*problem) == pytest.approx(total, rel=1e-11)
    assert_allclose(hmm.forward(*problem).probabilities, filtered, atol=1e-8)
    assert_allclose(hmm.forward_backward(*problem).probabilities, gamma, atol=1e-8)
    assert_allclose(hmm.pairwise(*problem).probabilities, xi, atol=1e-8)
    for path in hmm.sample_paths(*problem, n=3, seed=0):
        assert (xi[np.arange(len(xi)), path[:-1], path[1:]] > 1e-12).all()


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("seed", range(24))
def test_extreme_parameters_and_scores(seed):
    rng = np.random.default_rng(seed)
    state_count = rng.choice([2, 3, 6])
    values = (0, 0, 1, 1, 1e-45, 1e-125, 1e-140, 1e-200, 1e-320)
    start, transitions = (
        naive.sample_rows(rng, *s, values=values)
        for s in ([state_count], [state_count, state_count])
    )
    scores = rng.normal(size=(30, state_count)) * rng.choice([1, 60, 300, 1000])
    assert_matches_log_space(start, transitions, scores)


@pytest.mark.parametrize("state_count", [7, 12, 17, 30, 45])
def test_wide_models_on_a_sequence_that_needs_rescaling(state_count):
    model = hmm.HMM.random(state_count, 500, seed=state_count)
    symbols = model.sample(150, seed=0).observations
    scores = np.log(model.emissions.T[symbols])
    assert_matches_log_space(model.start, model.transitions, scores)
    total, _, gamma, xi = naive.forward_backward(model.start, model.transitions, scores)
    counts, log_likelihoods = model.expected_counts(symbols)
    assert_allclose(log_likelihoods, [total])
    assert_allclose(counts.transitions, xi.sum(axis=0))
    assert_allclose(counts.emissions, gamma.T @ np.eye(500)[symbols])
    assert (model.viterbi(symbols).states == model.n_best(symbols, 1).states[0]).all()


def test_a_left_to_right_model_recovers_a_state_below_the_float_range():
    model = hmm.HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.1, 0.9], [1, 0]])
    symbols = [0] * 5000 + [1]
    expected = 5000 * np.log(0.1 * 0.5) + np.log(0.9)
    assert model.log_likelihood(symbols) == pytest.approx(expected, rel=1e-11)
    assert_allclose(model.smooth(symbols).probabilities[:, 0], 1)
    assert not model.sample_paths(symbols, seed=0).any()
    assert_allclose(model.expected_counts(symbols)[0].transitions, [[5000, 0], [0, 0]])


def test_scores_of_any_size_give_distributions():
    scores = np.array([[0, -1e300, -1e300], [-np.inf, 1e90, 1e90]])
    transitions = [[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]
    beliefs = hmm.forward_backward([0.5, 0.25, 0.25], transitions, scores)
    assert_allclose(beliefs.probabilities, [[0, 0.5, 0.5]] * 2)
    assert beliefs.log_likelihood == pytest.approx(-1e300)


@pytest.mark.parametrize("seed", range(8))
def test_segmenting_a_long_sequence_changes_no_result(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    values = (0, 1, 1, 1e-200)
    model = hmm.HMM(*(naive.sample_rows(rng, *s, values=values) for s in ([5], [2, 5, 5], [5, 3])))
    lengths = [3, 64, 65, 127, 128, 0, 300]
    inputs = rng.integers(0, 2, sum(lengths))
    symbols = model.sample(lengths, inputs=inputs, seed=seed).observations
    symbols[-150] = seed % 3  # impossible in some of the models, and very improbable in others

    def compute_results():
        for method in (model.filter, model.smooth, model.pairwise):
            yield from method(symbols, lengths, inputs=inputs)
        yield from model.expected_counts(symbols, lengths, inputs=inputs)[0]
        yield model.viterbi(symbols, lengths, inputs=inputs).log_probabilities
        yield model.sample_paths(symbols, lengths, inputs=inputs, seed=0)

    unsegmented = list(compute_results())
    monkeypatch.setattr(batching, "BATCH_CELLS", 1)
    for actual, expected in zip(compute_results(), unsegmented, strict=True):
        assert_allclose(actual, expected, atol=1e-10, equal_nan=False)


def test_a_long_sequence_that_becomes_impossible():
    model = hmm.HMM([0.5, 0.5], np.eye(2), np.eye(2))
    symbols = np.zeros(60_000, int)
    symbols[20_000] = 1
    filtered, smoothed = model.filter(symbols), model.smooth(symbols)
    assert filtered.log_likelihood == smoothed.log_likelihood == -np.inf
    assert filtered.probabilities.sum() == filtered.probabilities[:20_000, 0].sum() == 20_000
    assert not smoothed.probabilities.any()


@pytest.mark.parametrize("pattern", ["left-to-right", "random"])
def test_sparse_transitions_use_only_their_non_zero_entries(pattern):
    rng, state_count = np.random.default_rng(0), 70
    weights = np.eye(state_count) + np.eye(state_count, k=1)
    if pattern == "random":
        weights = np.eye(state_count) + np.eye(state_count)[rng.permutation(state_count)]
    transitions = weights / weights.sum(axis=1, keepdims=True)
    start, scores = np.eye(state_count)[0], 50 * rng.normal(size=(100, state_count))
    dynamics = Dynamics(start, transitions)
    assert dynamics.is_sparse
    assert len(dynamics.incoming.columns) <= (18 if pattern == "left-to-right" else 2 * state_count)
    assert_matches_log_space(start, transitions, scores)
    best = hmm.n_best(start, transitions, scores, 1)
    assert (hmm.viterbi(start, transitions, scores).states == best.states[0]).all()


@pytest.mark.usefixtures("execution_mode")
def test_vector_exp_and_log_are_accurate_to_rounding():
    logs = np.linspace(-270, 270, 800).reshape(-1, 8)
    exponentials, logarithms = logs.copy(), np.exp(logs)
    apply_exp_and_log(exponentials, logarithms)
    assert_allclose(exponentials, np.exp(logs), rtol=1e-13)  # as accurate as `logs` itself
    assert_allclose(exponentials[49:51], np.exp(logs[49:51]), rtol=2e-15)
    assert_allclose(logarithms, logs, rtol=1e-15, atol=1e-15)


@kernel(cost=lambda *_: 0)
def apply_exp_and_log(exponentials, logarithms):
    for row in range(len(exponentials)):
        store(exponentials, row, 0, vector_exp(load(exponentials, row, 0)))
        store(logarithms, row, 0, vector_log(load(logarithms, row, 0)))
