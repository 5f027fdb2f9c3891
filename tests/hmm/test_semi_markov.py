"""Explicit durations, against enumeration of all segmentations."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from postagger.hmm import HMM, Gaussian, SemiMarkovHMM, fit_hmm
from postagger.hmm.dense import batching
from tests import naive
from tests.hmm.families import create_model, flatten_parameters


def enumerate_segmentations(model, symbols, segments=(), probability=1.0):
    """Yield each tuple of (state, duration) with its probability. The last may overrun the end."""
    if not len(symbols):
        yield segments, probability
        return
    row = model.transitions[segments[-1][0]] if segments else model.start
    for (state, index), weight in np.ndenumerate(row[:, None] * model.durations):
        weight *= probability * model.emissions[state, symbols[: index + 1]].prod()
        if weight:
            extended = (*segments, (state, index + 1))
            yield from enumerate_segmentations(model, symbols[index + 1 :], extended, weight)


def expand_segments(segments, step_count):
    return tuple(state for state, duration in segments for _ in range(duration))[:step_count]


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("seed", range(8))
def test_inference_and_one_update_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    state_count, step_count = ((2, 6), (3, 5), (1, 4), (9, 3))[seed % 4]
    shapes = [(state_count,), *((state_count, size) for size in (state_count, 3, 3))]
    model = SemiMarkovHMM(*(naive.sample_rows(rng, *shape) for shape in shapes))
    symbols = model.sample(step_count, seed=seed).observations
    segmentations = dict(enumerate_segmentations(model, symbols))
    total = sum(segmentations.values())

    paths, censored = Counter(), Counter()
    start, transitions, emissions, durations = map(np.zeros, shapes)
    for segments, probability in segmentations.items():
        path = expand_segments(segments, step_count)
        paths[path] += probability / total
        censored[segments[:-1], path] += probability
        states, lengths = np.array(segments).T
        start[states[0]] += probability
        np.add.at(transitions, (states[:-1], states[1:]), probability)
        np.add.at(emissions, (path, symbols), probability)
        np.add.at(durations, (states, lengths - 1), probability)

    beliefs = model.smooth([[], symbols, symbols])
    gamma = sum(np.eye(state_count)[list(path)] * weight for path, weight in paths.items())
    assert_allclose(beliefs.log_likelihoods, np.log([1, total, total]), atol=1e-12)
    assert_allclose(beliefs.probabilities, np.vstack((gamma, gamma)), atol=1e-12)

    states, [score] = model.viterbi(symbols)
    best = max(weight for (_, path), weight in censored.items() if path == tuple(states))
    assert_allclose([np.exp(score), best], max(censored.values()))

    if seed < 3:
        frequencies = Counter(map(tuple, model.sample_paths(symbols, n=150, seed=0).tolist()))
        assert set(frequencies) <= set(paths)
        assert_allclose(
            [frequencies[path] / 150 for path in paths], list(paths.values()), atol=0.12
        )

    updated = model.fit(symbols, iterations=1).model.get_arguments().values()
    for actual, counts in zip(updated, (start, transitions, emissions, durations), strict=True):
        assert_allclose(
            actual * counts.sum(axis=-1, keepdims=True) / total, counts / total, atol=1e-12
        )


@pytest.mark.parametrize("name", ["full", "autoregressive", "product"])
def test_durations_of_one_step_give_the_plain_hmm(name, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_CELLS", 1)
    plain, lengths = create_model(name), [150, 20, 30]
    model = SemiMarkovHMM(plain.start, plain.transitions, plain.emissions, [[1], [1]])
    observations = plain.sample(lengths, seed=0).observations
    actual, expected = (each.fit(observations, lengths, 2, threads=2) for each in (model, plain))
    assert_allclose(actual.log_likelihoods, expected.log_likelihoods)
    assert_allclose(
        flatten_parameters(actual.model.family), flatten_parameters(expected.model.family)
    )
    assert_array_equal(model.viterbi(observations).states, plain.viterbi(observations).states)


def test_em_recovers_durations_that_are_not_geometric():
    durations = [[0, 0, 0.2, 0.8, 0, 0], [0.5, 0, 0, 0, 0, 0.5]]
    model = SemiMarkovHMM([1, 0], [[0, 1], [1, 0]], Gaussian([0, 3], [1, 1]), durations)
    observations = model.sample(5000, seed=0).observations
    plain = fit_hmm(observations, 2, restarts=0).model
    fit = SemiMarkovHMM.from_hmm(plain, 6).fit(observations, prior={"durations": 0.01})
    assert np.diff(fit.objectives).min() > -1e-8
    order = np.argsort(fit.model.emissions.means[:, 0])
    assert_allclose(fit.model.durations[order], durations, atol=0.05)
    assert fit.model.bic(observations) < plain.bic(observations)


def test_an_impossible_sequence_and_an_outlier():
    model = SemiMarkovHMM([1, 0], [[0, 1], [1, 0]], np.eye(2), [[0, 1], [1, 0]])
    sequences = [[0, 1], [0, 0, 1]]
    assert model.viterbi(sequences).states.tolist() == [-1, -1, 0, 0, 1]
    assert model.sample_paths(sequences).tolist() == [[-1, -1, 0, 0, 1]]
    assert model.smooth(sequences).probabilities.sum(axis=1).tolist() == [0, 0, 1, 1, 1]
    plain = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], Gaussian([0, 3], [1, 2]))
    beliefs = SemiMarkovHMM.from_hmm(plain, 4).smooth([0, 1e12, 1e12, 1e12, 1e12, 1e12, 3])
    assert_allclose(beliefs.probabilities.sum(axis=1), 1)
