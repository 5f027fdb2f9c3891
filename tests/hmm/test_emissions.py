"""Every method on every emission family: against enumeration, other libraries and known values."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from postagger import hmm
from postagger.errors import InputError
from postagger.hmm import HMM, Autoregressive, Gaussian, GaussianMixture, Poisson, fit_hmm
from postagger.hmm.dense import batching
from postagger.hmm.emissions.covariance import COVARIANCE_TYPES
from postagger.runtime import jit
from tests import naive
from tests.hmm.families import (
    FAMILIES,
    MATRICES,
    MEANS,
    START,
    TRANSITIONS,
    Exponential,
    create_model,
    flatten_parameters,
    get_family_options,
)

each_family = pytest.mark.parametrize("name", FAMILIES)


def compute_log_scores(model, observations):
    prepared = model.family.prepare_observations(observations, np.array([0, len(observations)]))
    return model.family.compute_log_scores(prepared)


def test_densities_equal_those_of_scipy():
    stats = pytest.importorskip("scipy.stats")
    points = np.random.default_rng(0).normal(size=(5, 2))
    covariances = {
        "full": MATRICES,
        "diagonal": [[1, 0.5], [0.7, 2]],
        "spherical": [1, 0.5],
        "tied": MATRICES[[0, 0]],
    }
    for name, matrices in covariances.items():
        expected = [stats.multivariate_normal(MEANS[j], matrices[j]).logpdf(points) for j in (0, 1)]
        assert_allclose(compute_log_scores(create_model(name), points).T, expected)

    mixture = FAMILIES["mixture"][0]
    for j, actual in enumerate(mixture.compute_log_scores(points).T):
        gaussians = map(
            stats.multivariate_normal, mixture.means[j], mixture.covariances[j], strict=True
        )
        assert_allclose(
            np.exp(actual), mixture.weights[j] @ [each.pdf(points) for each in gaussians]
        )

    counts, rates = np.array([[0.0, 3], [255, 0], [256, 10**6]]), np.array([[1, 8], [300, 0]])
    expected = stats.poisson.logpmf(counts[:, None], rates).sum(axis=2)
    assert_allclose(Poisson(rates).compute_log_scores(counts), expected, rtol=1e-12)


def test_the_switching_ar_likelihood_equals_that_of_statsmodels():
    api = pytest.importorskip("statsmodels.tsa.api")
    family = FAMILIES["autoregressive"][0]
    model = HMM(hmm.MarkovChain(START, TRANSITIONS).stationary(), TRANSITIONS, family)
    series = model.sample(300, seed=0).observations[:, 0]
    coefficients = family.coefficients[:, :, 0, 0].T.ravel()

    lags = np.column_stack((series[1:-1], series[:-2]))
    peer = api.MarkovRegression(series[2:], 2, exog=lags, switching_variance=True)
    parameters = np.r_[0.95, 0.1, family.intercepts[:, 0], coefficients, family.covariances]
    assert model.log_likelihood(series) == pytest.approx(peer.loglike(parameters), rel=1e-10)
    expected = peer.smooth(parameters).smoothed_marginal_probabilities
    assert_allclose(model.smooth(series).probabilities[2:], expected, atol=1e-9)


def test_one_autoregressive_state_is_least_squares():
    series = 1e6 + create_model("autoregressive").sample(500, seed=0).observations[:, 0]
    family = fit_hmm(series, 1, family=Autoregressive, order=2, restarts=0).model.emissions
    centered = series - 1e6
    design = np.column_stack((centered[1:-1], centered[:-2], np.ones(498)))
    solution, [squared_error], *_ = np.linalg.lstsq(design, centered[2:])
    assert_allclose(family.coefficients.ravel(), solution[:2], rtol=1e-6)
    assert_allclose(family.covariances.ravel(), squared_error / 498, rtol=1e-6)


@pytest.mark.usefixtures("execution_mode")
@each_family
def test_inference_equals_enumeration(name):
    model = create_model(name)
    observations = model.sample(5, seed=1).observations
    paths = naive.enumerate_paths(
        model.start, model.transitions, compute_log_scores(model, observations)
    )
    ranked = sorted(paths, key=paths.get, reverse=True)
    assert model.log_likelihood(observations) == pytest.approx(naive.sum_paths(paths))
    gamma = np.array([naive.compute_marginal(paths, 2, t) for t in range(5)])
    assert_allclose(model.smooth(observations).probabilities, gamma, atol=1e-12)
    assert_allclose(model.filter(observations).probabilities[-1], gamma[-1], atol=1e-12)
    assert_allclose(model.predict(observations).probabilities[0], gamma[-1] @ TRANSITIONS)
    assert_allclose(model.pairwise(observations).probabilities.sum(axis=2), gamma[:-1], atol=1e-12)
    assert tuple(model.viterbi(observations).states) == ranked[0]
    states, [score] = model.posterior_decode(observations)
    assert (states.tolist(), score) == (
        gamma.argmax(axis=1).tolist(),
        pytest.approx(paths[*states]),
    )
    assert_allclose(model.n_best(observations, 3).log_probabilities, [paths[p] for p in ranked[:3]])
    sampled = model.sample_paths(observations, n=200, seed=0)
    assert_allclose(sampled.mean(axis=0), gamma[:, 1], atol=0.12)


@each_family
def test_counting_and_em_recover_the_sampled_parameters(name):
    model, lengths = create_model(name), [200] * 60
    states, observations = model.sample(lengths, seed=0)
    options = get_family_options(name)
    counted = HMM.from_labelled(observations, states, lengths, **options)
    fit = fit_hmm(observations, 2, lengths, restarts=1, tolerance=0.01, **options)
    assert fit.converged
    for estimate in (counted, fit.model):
        # Sorting removes the arbitrary order of the states and the mixture components.
        for attribute, tolerance in ("family", 0.2), ("transitions", 0.02):
            actual, expected = (
                flatten_parameters(getattr(m, attribute)) for m in (estimate, model)
            )
            assert_allclose(np.sort(actual), np.sort(expected), atol=tolerance)
        gain = estimate.log_likelihood(observations, lengths) - model.log_likelihood(
            observations, lengths
        )
        assert -15 < gain < 40


@each_family
@pytest.mark.parametrize(
    ("method", "prior"), [("baum-welch", 0), ("baum-welch", 3), ("viterbi", 1)]
)
def test_no_update_lowers_the_objective_even_with_missing_values(name, method, prior):
    observations = 1.0 * create_model(name).sample(300, seed=0).observations
    observations[np.random.default_rng(0).random(observations.shape) < 0.1] = np.nan
    options = get_family_options(name) | {"method": method, "prior": prior}
    fit = fit_hmm(observations, 2, [100, 0, 200], iterations=8, tolerance=0, restarts=0, **options)
    assert np.diff(fit.objectives).min() > -1e-8
    assert fit.objectives[-1] > fit.objectives[0]


def test_a_prior_adds_observations_like_those_of_the_whole_data():
    model = HMM.from_labelled([0, 2, 10, 12], [0, 0, 1, 1], family=Gaussian, prior={"emissions": 2})
    assert_allclose(model.emissions.means.ravel(), [(2 + 2 * 6) / 4, (22 + 2 * 6) / 4])


@pytest.mark.parametrize(
    "name", ["full", "diagonal", "mixture", "poisson", "vector autoregressive"]
)
def test_each_parameter_of_a_family_can_be_fixed(name):
    model = create_model(name)
    observations = model.sample(200, seed=0).observations
    for fixed in model.family.parameter_names:
        fit = model.fit(observations, iterations=3, fixed=fixed, restarts=2, prior=0.5)
        assert np.diff(fit.objectives).min() > -1e-8
        for parameter in model.family.parameter_names:
            before, after = (getattr(each.family, parameter) for each in (model, fit.model))
            assert np.array_equal(before, after) == (parameter == fixed)
    assert model.fit(observations, iterations=1, fixed="emissions").model.family is model.family


@each_family
def test_results_do_not_depend_on_threads_or_batches(name, monkeypatch):
    model, lengths = create_model(name), [30, 0, 200, 5, 64, 65]
    observations = model.sample(lengths, seed=0).observations

    def compute_results(threads):
        fitted = model.fit(observations, lengths, 2, threads=threads).model
        decoders = model.viterbi, model.posterior_decode
        paths = [np.r_[*decode(observations, lengths, threads=threads)] for decode in decoders]
        return np.concatenate([flatten_parameters(fitted), *paths])

    expected = compute_results(1)
    monkeypatch.setattr(batching, "BATCH_CELLS", 1)
    assert_allclose(compute_results(1), expected, atol=1e-12)
    assert_array_equal(compute_results(3), compute_results(1))


@each_family
def test_interpreted_and_compiled_kernels_give_the_same_bits(name, monkeypatch):
    model = create_model(name)
    observations = model.sample(40, seed=0).observations
    results = []
    for budget in (np.inf, 0):
        monkeypatch.setattr(jit, "interpreter_budget_us", budget)
        results.append(flatten_parameters(model.fit(observations, iterations=2, prior=1).model))
    assert_array_equal(*results)


@each_family
def test_empty_input_and_pickling(name):
    model = pickle.loads(pickle.dumps(create_model(name)))
    assert model.log_likelihood([]) == 0
    assert model.smooth([], [0, 0]).probabilities.shape == (0, 2)
    assert len(model.sample(0).observations) == 0


def create_degenerate_data(case):
    observations = create_model("full").sample(120, seed=0).observations
    match case:
        case "constant column":
            observations[:, 1] = 7.3
        case "all zeros":
            observations[:] = 0
        case "duplicate points":
            observations = np.tile(observations[:2], (60, 1))
        case "collinear columns":
            observations[:, 1] = 3 * observations[:, 0]
        case "outlier":
            observations[50] = 1e12
        case "outlier in one column":
            observations[50, 0] = -1e12
        case "large offset":
            observations += 1e12
        case "mixed scales":
            observations *= 1e-9, 1e9
        case "missing column":
            observations[:, 0] = np.nan
        case "one step":
            observations = observations[:1]
    return observations


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", [Gaussian, GaussianMixture, Autoregressive])
@pytest.mark.parametrize(
    "case",
    [
        *("constant column", "all zeros", "duplicate points", "collinear columns", "outlier"),
        *("outlier in one column", "large offset", "mixed scales", "missing column", "one step"),
    ],
)
def test_degenerate_data_leaves_a_valid_model(family, case):
    observations = create_degenerate_data(case)
    for covariance_type in COVARIANCE_TYPES:
        options = {"family": family, "covariance_type": covariance_type}
        fit = fit_hmm(observations, 4, iterations=6, restarts=1, **options)
        assert np.isfinite(fit.log_likelihoods).all()
        assert np.isfinite(flatten_parameters(fit.model)).all()
        assert_allclose(fit.model.smooth(observations).probabilities.sum(axis=1), 1)


def test_an_outlier_takes_one_state_and_leaves_the_others_accurate():
    observations = create_model("full").sample(2000, seed=0).observations
    observations[500] = 1e12
    family = fit_hmm(observations, 3).model.emissions
    order = np.argsort(family.means[:, 0])[:2]
    assert_allclose(family.means[order], MEANS, atol=0.15)
    assert_allclose(family.covariances[order], MATRICES, atol=0.2)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("case", ["ordinary", "duplicate points", "constant column"])
def test_a_fit_and_its_variance_floor_scale_with_the_data(scale, case):
    observations = create_degenerate_data(case)
    original, scaled = (
        fit_hmm(observations * factor, 2, restarts=0, covariance_type="diagonal").model.emissions
        for factor in (1, scale)
    )
    assert_allclose(scaled.means / scale, original.means, rtol=1e-5)
    assert_allclose(scaled.covariances / scale**2, original.covariances, rtol=1e-5)


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
def test_an_empty_state_or_component_keeps_its_parameters(method):
    means = [[[0.0], [1e6]], [[-1e6], [2e6]]]
    model = HMM(START, TRANSITIONS, GaussianMixture([[0.5, 0.5]] * 2, means, np.ones((2, 2))))
    family = model.fit(np.linspace(-1, 3, 20), method=method).model.emissions
    assert_allclose(family.means.ravel(), [1, 1e6, -1e6, 2e6])
    assert_allclose(family.weights, [[1, 0], [0.5, 0.5]])


def test_aic_and_bic_follow_their_formulas_and_find_the_number_of_states():
    model = create_model("full")
    observations = model.sample(400, seed=0).observations
    deviance = -2 * model.log_likelihood(observations)
    assert model.n_parameters == 1 + 2 + 2 * (2 + 3)
    assert model.aic(observations) == pytest.approx(deviance + 2 * 13)
    assert model.bic(observations) == pytest.approx(deviance + np.log(400) * 13)
    scores = [fit_hmm(observations, n, restarts=1).model.bic(observations) for n in (1, 2, 3)]
    assert np.argmin(scores) == 1


def test_restarts_find_states_that_differ_only_in_variance():
    model = HMM(START, [[0.98, 0.02], [0.02, 0.98]], Gaussian([0, 0], [1, 9]))
    family = fit_hmm(model.sample(3000, seed=0).observations, 2).model.emissions
    assert_allclose(np.sort(family.covariances.ravel()), [1, 9], rtol=0.15)


def test_memory_does_not_grow_with_steps_times_states():
    family = Gaussian(np.arange(32.0), np.ones(32))
    model = HMM(np.full(32, 1 / 32), np.full((32, 32), 1 / 32), family)
    observations = model.sample(300_000, seed=0).observations
    model.fit(observations[:5000], iterations=1)
    tracemalloc.start()
    model.fit(observations, iterations=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(observations) * 32 * 8 / 10


def test_the_scores_of_a_custom_family_are_validated():
    with pytest.raises(InputError, match=r"Exponential.compute_log_scores\(...\)\[0, 1\] is nan"):
        HMM(START, TRANSITIONS, Exponential([1, np.nan])).viterbi([1.0])
