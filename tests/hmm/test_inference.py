"""Every algorithm against enumeration of all paths, through the model and through the functions."""

from collections import Counter
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from postagger import hmm
from postagger.containers.ragged import compute_row_offsets
from tests import naive

pytestmark = pytest.mark.usefixtures("execution_mode", "arithmetic")
assert_close = partial(assert_allclose, rtol=1e-9, atol=1e-12)
FUNCTIONS = {"filter": "forward", "smooth": "forward_backward"}


@pytest.fixture(scope="module", params=range(16))
def case(request):
    """Seeds alternate between symbols and log scores, and between one matrix and a stack."""
    seed = request.param
    rng = np.random.default_rng(seed)
    state_count = (3, 2, 5, 1)[seed // 4]
    rows = partial(naive.sample_rows, rng, values=(0, 0, 0, 1, 1, 2) if seed % 3 else (0, 1, 1, 2))
    lengths = rng.integers(0, 5, 6)
    symbols = rng.integers(0, 3, lengths.sum())
    inputs = rng.integers(0, 3, len(symbols)) if seed & 1 else None
    start, transitions = (
        rows(state_count),
        rows(3, state_count, state_count) if seed & 1 else rows(state_count, state_count),
    )
    model = hmm.HMM(start, transitions, rows(state_count, 3))
    scores = naive.compute_log(model.emissions.T[symbols])
    if seed & 2:
        scores = scores + rng.choice([0, 3, -400, 900], scores.shape, p=[0.6, 0.2, 0.1, 0.1])

    def call(name, *arguments, **options):
        if seed & 2:
            function = partial(getattr(hmm, FUNCTIONS.get(name, name)), start, transitions, scores)
        else:
            function = partial(getattr(model, name), symbols)
        return function(lengths, *arguments, inputs=inputs, **options)

    def enumerate_span(first, last):
        input_ids = None if inputs is None else inputs[first:last]
        return naive.enumerate_paths(start, transitions, scores[first:last], input_ids)

    spans = list(pairwise(compute_row_offsets(lengths)))
    sequences = [(first, last, enumerate_span(first, last)) for first, last in spans]
    return SimpleNamespace(
        call=call,
        enumerate_span=enumerate_span,
        sequences=sequences,
        state_count=state_count,
        model=model,
        inputs=inputs,
    )


def test_likelihood(case):
    expected = [naive.sum_paths(paths) for *_, paths in case.sequences]
    assert_close(case.call("log_likelihoods"), expected)
    assert_close(case.call("log_likelihood"), sum(expected))
    for name in ("filter", "smooth", "pairwise"):
        assert_close(case.call(name).log_likelihoods, expected)


def test_filtering(case):
    expected = [
        naive.compute_marginal(case.enumerate_span(first, t + 1), case.state_count, -1)
        for first, last, _ in case.sequences
        for t in range(first, last)
    ]
    assert_close(case.call("filter").probabilities, expected)


def test_prediction(case):
    input_ids = None if case.inputs is None else [2, 0, 1]
    matrices = np.exp(naive.list_log_transitions(case.model.transitions, input_ids, 3))
    actual = case.call("predict", steps=3, next_inputs=input_ids).probabilities
    for row, (first, last, paths) in zip(actual, case.sequences, strict=True):
        following = case.model.start
        if last > first:
            following = naive.compute_marginal(paths, case.state_count, -1) @ matrices[0]
        assert_close(row, following @ matrices[1] @ matrices[2])


@pytest.mark.parametrize(("name", "step_count"), [("smooth", 1), ("pairwise", 2)])
def test_posteriors(case, name, step_count):
    expected = [
        naive.compute_marginal(paths, case.state_count, *range(t, t + step_count))
        for first, last, paths in case.sequences
        for t in range(last - first - step_count + 1)
    ]
    assert_close(case.call(name).probabilities, expected)


def test_viterbi(case):
    states, scores = case.call("viterbi")
    for score, (first, last, paths) in zip(scores, case.sequences, strict=True):
        assert_close(score, max(paths.values(), default=-np.inf))
        if paths:
            assert_close(paths[tuple(states[first:last])], score)
        else:
            assert (states[first:last] == -1).all()


def test_posterior_decoding(case):
    states, scores = case.call("posterior_decode")
    for score, (first, last, paths) in zip(scores, case.sequences, strict=True):
        assert_close(score, paths.get(tuple(states[first:last]), -np.inf))
        for t, state in enumerate(states[first:last]):
            gamma = naive.compute_marginal(paths, case.state_count, t)
            assert gamma[state] == pytest.approx(gamma.max())
            assert (state == -1) == (not paths)


@pytest.mark.parametrize("n", [0, 1, 7, 10**15])
def test_n_best(case, n):
    for ranking, (*_, paths) in zip(case.call("n_best_each", n), case.sequences, strict=True):
        actual = [tuple(path) for path in ranking.states]
        assert len(set(actual)) == len(actual)
        assert_close(ranking.log_probabilities, sorted(paths.values(), reverse=True)[:n])
        assert_close(ranking.log_probabilities, [paths[path] for path in actual])


def test_sampled_paths_follow_the_posterior(case):
    sampled = case.call("sample_paths", n=500, seed=1)
    for first, last, paths in case.sequences:
        counts = Counter(map(tuple, sampled[:, first:last].tolist()))
        assert set(counts) <= (set(paths) or {(-1,) * (last - first)})
        total = naive.sum_paths(paths)
        for path, score in paths.items():
            assert counts[path] / 500 == pytest.approx(np.exp(score - total), abs=0.09)
