"""Coupled and factorial chains, against enumeration of every variable's path."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from postagger.hmm import CoupledHMM, Gaussian, Poisson
from tests import naive

SIZES = (2, 3)


def compute_probability(model, path, symbols):
    """`path` has a tuple with the state of each variable for each step."""
    probability = 1.0
    for t, states in enumerate(path):
        for variable, (state, table) in enumerate(zip(states, model.transitions, strict=True)):
            previous = path[t - 1][variable] if table.ndim == 2 else path[t - 1]
            probability *= (table[previous] if t else model.start[variable])[state]
        if symbols.ndim == 1:
            probability *= model.emissions[np.ravel_multi_index(states, SIZES), symbols[t]]
        else:
            for part, state, symbol in zip(model.emissions.parts, states, symbols[t], strict=True):
                probability *= part.probabilities[state, symbol]
    return probability


@pytest.mark.parametrize("seed", range(8))
def test_marginals_viterbi_and_one_update_equal_enumeration(seed):
    rng, per_variable = np.random.default_rng(seed), bool(seed & 4)
    start = [naive.sample_rows(rng, size) for size in SIZES]
    transitions = [
        naive.sample_rows(rng, *(SIZES if seed >> variable & 1 else [size]), size)
        for variable, size in enumerate(SIZES)
    ]
    parts = [naive.sample_rows(rng, size, 3) for size in SIZES]
    emissions = parts if per_variable else naive.sample_rows(rng, 6, 3)
    model = CoupledHMM(start, transitions, emissions, per_variable=per_variable)
    symbols = model.sample(3, seed=seed).observations
    paths = list(product(np.ndindex(SIZES), repeat=3))
    weights = np.array([compute_probability(model, path, symbols) for path in paths])

    marginals, updated = model.smooth(symbols), model.fit(symbols, iterations=1).model
    assert marginals.log_likelihood == pytest.approx(np.log(weights.sum()))
    for variable, size in enumerate(SIZES):
        one_hot = np.eye(size)[np.array(paths)[:, :, variable]]
        expected = np.average(one_hot, axis=0, weights=weights)
        assert_allclose(marginals.probabilities[variable], expected, atol=1e-12)
        assert_allclose(model.filter(symbols).probabilities[variable][-1], expected[-1], atol=1e-12)
        assert_allclose(updated.start[variable], expected[0], atol=1e-12)
        counts = np.zeros(transitions[variable].shape)
        for (path, weight), t in product(zip(paths, weights, strict=True), (1, 2)):
            previous = path[t - 1][variable] if counts.ndim == 2 else path[t - 1]
            counts[previous][path[t][variable]] += weight
        actual = updated.transitions[variable] * counts.sum(axis=-1, keepdims=True)
        assert_allclose(actual, counts, atol=1e-12)
    best = tuple(map(tuple, model.viterbi(symbols).states))
    assert compute_probability(model, best, symbols) == pytest.approx(weights.max())


def test_em_learns_that_one_variable_follows_another():
    emissions = [Gaussian([0, 3], [1, 1]), Poisson([1, 9])]
    leader, follower = [[0.9, 0.1], [0.2, 0.8]], [[[0.9, 0.1]] * 2, [[0.2, 0.8]] * 2]
    start, uniform = [[0.5, 0.5]] * 2, [np.full((2, 2), 0.5), np.full((2, 2, 2), 0.5)]
    model = CoupledHMM(start, [leader, follower], emissions, per_variable=True)
    observations = model.sample(5000, seed=0).observations
    initial = CoupledHMM(
        start, uniform, [Gaussian([1, 2], [2, 2]), Poisson([3, 5])], per_variable=True
    )
    fitted = initial.fit(observations).model
    assert_allclose(fitted.transitions[1], follower, atol=0.06)
    assert_allclose(fitted.emissions.parts[1].rates.ravel(), [1, 9], atol=0.2)
    restarted = initial.fit(observations, iterations=3, restarts=2, prior=0.1, method="viterbi")
    assert np.diff(restarted.objectives).min() > -1e-8
