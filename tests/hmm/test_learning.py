"""Counting, Baum-Welch and Viterbi training."""

import pickle
import tracemalloc
from itertools import islice, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from postagger.containers.ragged import compute_row_offsets
from postagger.hmm import HMM, Prior
from tests import naive

PARAMETERS = ("start", "transitions", "emissions")
TRUE_MODEL = HMM([0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], [[0.7, 0.25, 0.05], [0.1, 0.2, 0.7]])
LENGTHS = [40] * 100


@pytest.fixture(scope="module")
def symbols():
    return TRUE_MODEL.sample(LENGTHS, seed=0).observations


def enumerate_counts(model, symbols, lengths, inputs):
    counts = [np.zeros(getattr(model, name).shape) for name in PARAMETERS]
    for first, last in pairwise(compute_row_offsets(lengths)):
        input_ids = None if inputs is None else inputs[first:last]
        scores = naive.compute_log(model.emissions.T[symbols[first:last]])
        paths = naive.enumerate_paths(model.start, model.transitions, scores, input_ids)
        total = naive.sum_paths(paths)
        for path, score in paths.items():
            for t, state in enumerate(path):
                table = counts[1] if inputs is None else counts[1][input_ids[t]]
                (table[path[t - 1]] if t else counts[0])[state] += np.exp(score - total)
                counts[2][state, symbols[first + t]] += np.exp(score - total)
    return counts


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("seed", range(12))
def test_one_iteration_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    state_count, lengths = (3, 5)[seed % 3 == 0], rng.integers(0, 5, 6)
    inputs = rng.integers(0, 2, lengths.sum()) if seed % 2 else None
    shapes = (
        (state_count,),
        (2, state_count, state_count) if seed % 2 else (state_count, state_count),
        (state_count, 6),
    )
    model = HMM(*(naive.sample_rows(rng, *shape) for shape in shapes))
    symbols = model.sample(lengths, inputs=inputs, seed=seed).observations
    prior = Prior(*(rng.random(shape) * (seed >= 6) for shape in shapes))

    step = next(model.baum_welch(symbols, lengths, prior=prior, inputs=inputs))
    expected = enumerate_counts(model, symbols, lengths, inputs)
    for name, counts, pseudo_counts in zip(PARAMETERS, expected, prior, strict=True):
        assert_allclose(getattr(step.counts, name), counts, atol=1e-12)
        before = getattr(model, name)
        counts += pseudo_counts * (before > 0)
        counts += before * (counts.sum(axis=-1, keepdims=True) == 0)
        after = getattr(step.updated, name)
        assert_allclose(after, counts / counts.sum(axis=-1, keepdims=True), atol=1e-12)
        assert not after[before == 0].any()


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
@pytest.mark.parametrize("prior", [0, 2.5])
def test_no_update_lowers_the_objective(symbols, method, prior):
    fit = HMM.random(3, 3).fit(symbols, LENGTHS, 30, 0, method=method, prior=prior)
    assert len(fit.objectives) == 31
    assert np.diff(fit.objectives).min() > -1e-8
    assert fit.objectives[-1] > fit.objectives[0]
    assert (fit.objectives == fit.log_likelihoods).all() == (prior == 0)


@pytest.mark.parametrize(("iterations", "converged"), [(0, False), (2, False), (500, True)])
def test_the_history_runs_from_the_starting_model_to_the_returned_one(
    symbols, iterations, converged
):
    model, history = HMM.random(2, 3), []
    fit = model.fit(symbols, LENGTHS, iterations, callback=history.append)
    assert fit.converged is converged
    assert fit.log_likelihoods[0] == pytest.approx(model.log_likelihood(symbols, LENGTHS))
    assert fit.log_likelihoods[-1] == pytest.approx(fit.model.log_likelihood(symbols, LENGTHS))
    assert [(p.iteration, p.log_likelihood) for p in history] == list(
        enumerate(fit.log_likelihoods)
    )


def test_the_generator_takes_the_same_steps_as_fit(symbols):
    model = HMM.random(2, 3)
    steps = list(islice(model.baum_welch(symbols, LENGTHS, prior=0.5), 4))
    fit = model.fit(symbols, LENGTHS, 4, 0, prior=0.5)
    assert [step.objective for step in steps] == fit.objectives[:4].tolist()
    assert_array_equal(steps[-1].updated.emissions, fit.model.emissions)


def test_restarts_break_symmetry_and_recover_the_model(symbols):
    flat = HMM([0.5, 0.5], np.full((2, 2), 0.5), np.full((2, 3), 1 / 3))
    symmetric = flat.fit(symbols, LENGTHS).model
    assert_allclose(symmetric.emissions[0], symmetric.emissions[1])
    first, again = (flat.fit(symbols, LENGTHS, 200, restarts=3, seed=5).model for _ in range(2))
    assert_array_equal(first.emissions, again.emissions)
    order = np.argsort(-first.emissions[:, 0])
    assert_allclose(first.emissions[order], TRUE_MODEL.emissions, atol=0.05)
    assert_allclose(first.transitions[order][:, order], TRUE_MODEL.transitions, atol=0.05)


@pytest.mark.parametrize("fixed", ["start", ["transitions"], {"emissions", "start"}, PARAMETERS])
def test_fixed_parameters_and_zeros_survive_priors_and_restarts(symbols, fixed):
    model = HMM([0.5, 0.5], [[0.5, 0.5], [0, 1]], [[0.5, 0.5, 0], [0.2, 0.3, 0.5]])
    learned = model.fit(symbols, LENGTHS, 5, fixed=fixed, prior=1, restarts=2).model
    for name in PARAMETERS:
        assert np.array_equal(getattr(learned, name), getattr(model, name)) == (name in fixed)
    assert learned.transitions[1, 0] == learned.emissions[0, 2] == 0


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
def test_a_state_that_is_never_visited_keeps_its_rows(method):
    model = HMM([1, 0], [[1, 0], [0.3, 0.7]], [[0.5, 0.5, 0], [0.1, 0.1, 0.8]])
    learned = model.fit([0, 0, 0, 1], method=method).model
    assert_array_equal(learned.transitions, model.transitions)
    assert_allclose(learned.emissions, [[0.75, 0.25, 0], [0.1, 0.1, 0.8]])


def test_viterbi_training_counts_along_the_best_paths(symbols):
    best = TRUE_MODEL.viterbi(symbols, LENGTHS)
    fit = TRUE_MODEL.fit(symbols, LENGTHS, 1, method="viterbi")
    assert fit.log_likelihoods[0] == best.log_probability
    counted = HMM.from_labelled(symbols, best.states, LENGTHS)
    for name in PARAMETERS:
        assert_allclose(getattr(fit.model, name), getattr(counted, name))


def test_counting_does_not_cross_the_ends_of_sequences():
    data = [0, 1, 1, 0, 1], [0, 0, 1, 1, 0], [3, 0, 2]
    model = HMM.from_labelled(*data, n_states=3)
    assert_allclose(model.start, [0.5, 0.5, 0])
    assert_allclose(model.transitions, [[0.5, 0.5, 0], [1, 0, 0], [1 / 3] * 3])
    assert_allclose(model.emissions, [[1 / 3, 2 / 3], [0.5, 0.5], [0.5, 0.5]])
    smoothed = HMM.from_labelled(*data, prior=Prior(transitions=[1, 2]))
    assert_allclose(smoothed.transitions, [[0.4, 0.6], [0.5, 0.5]])


@pytest.mark.usefixtures("execution_mode")
def test_samples_follow_the_model():
    model = HMM([0.3, 0.7], [[[0.9, 0.1], [0.4, 0.6]], [[0, 1], [1, 0]]], TRUE_MODEL.emissions)
    lengths, inputs = [3] * 3000, np.random.default_rng(0).integers(0, 2, 9000)
    states, symbols = model.sample(lengths, inputs=inputs, seed=1)
    counted = HMM.from_labelled(symbols, states, lengths, inputs=inputs)
    for name in PARAMETERS:
        assert_allclose(getattr(counted, name), getattr(model, name), atol=0.03)
    assert_array_equal(counted.transitions[1], model.transitions[1])


def test_any_number_of_threads_gives_the_same_bits():
    model = HMM.random(20, 50)
    lengths = [*np.random.default_rng(0).integers(0, 40, 900), 7000, 3]
    symbols = model.sample(lengths, seed=0).observations

    def compute_results(threads):
        fit = model.fit(symbols, lengths, 2, threads=threads)
        yield from (fit.log_likelihoods, *(getattr(fit.model, name) for name in PARAMETERS))
        for method in (model.viterbi, model.posterior_decode, model.smooth, model.filter):
            yield from method(symbols, lengths, threads=threads)
        yield model.sample_paths(symbols, lengths, seed=0, threads=threads)

    for one, two, five in zip(*map(compute_results, (1, 2, 5)), strict=True):
        assert one.tobytes() == two.tobytes() == five.tobytes()


@pytest.mark.parametrize("lengths", [[20] * 10_000, [200_000]], ids=["many", "one"])
def test_memory_does_not_grow_with_steps_times_states(lengths):
    model = HMM.random(48, 100)
    symbols = model.sample(lengths, seed=0).observations
    model.fit(symbols[:5000], iterations=1)
    tracemalloc.start()
    model.fit(symbols, lengths, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(symbols) * 48 * 8 / 10


def test_a_fit_survives_pickling(symbols):
    fit = HMM.random(5, 3).fit(symbols, LENGTHS, 2)
    restored = pickle.loads(pickle.dumps(fit))
    assert restored.model.log_likelihood(symbols, LENGTHS) == fit.log_likelihoods[-1]
    assert not restored.model.emissions.flags.writeable
