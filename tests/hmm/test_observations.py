"""Missing observations, known states and lists of sequences."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from postagger import hmm
from postagger.hmm import HMM, Gaussian, MarkovChain, fit_hmm
from tests import naive
from tests.hmm.families import MATRICES, MEANS, START, TRANSITIONS, create_model

MODEL = HMM([0.7, 0.3], [[0.8, 0.2], [0.3, 0.7]], [[0.9, 0.1], [0.2, 0.8]])


@pytest.mark.parametrize(
    "observations",
    [
        np.ma.array([1, 99, 1], mask=[0, 1, 0]),
        np.ma.array([[1], [0], [1]], mask=[0, 1, 0]),
        [np.ma.array([1, 0, 1], mask=[0, 1, 0])],
        [1, None, 1],
        [1, np.nan, 1],
    ],
    ids=["masked", "masked column", "list of masked", "None", "NaN"],
)
def test_a_missing_symbol_is_marginalized(observations):
    expected = np.logaddexp.reduce([MODEL.log_likelihood([1, symbol, 1]) for symbol in range(2)])
    assert MODEL.log_likelihood(observations) == pytest.approx(expected)


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("seed", range(4))
def test_posteriors_with_missing_symbols_equal_enumeration_of_their_values(seed):
    rng = np.random.default_rng(seed)
    model = HMM(*(naive.sample_rows(rng, *shape) for shape in ([3], [3, 3], [3, 3])))
    symbols, missing = model.sample(5, seed=seed).observations, rng.choice(5, 2, replace=False)
    joint = np.zeros((5, 3))
    for symbols[missing] in product(range(3), repeat=2):
        beliefs = model.smooth(symbols)
        joint += beliefs.probabilities * np.exp(beliefs.log_likelihood)
    actual = model.smooth(np.ma.array(symbols, mask=np.isin(range(5), missing)))
    assert_allclose(actual.probabilities * np.exp(actual.log_likelihood), joint, atol=1e-15)


@pytest.mark.parametrize("name", ["full", "diagonal", "tied", "mixture", "poisson", "product"])
def test_a_missing_feature_is_integrated_out(name):
    model = create_model(name)
    observations = 1.0 * model.sample(3, seed=0).observations
    spacing = 1 if name == "poisson" else 0.25
    grid = np.arange(0 if name == "poisson" else -20, 40, spacing)
    completions = np.tile(observations, (len(grid), 1, 1))
    completions[:, 1, 0], observations[1, 0] = grid, np.nan
    expected = np.logaddexp.reduce(model.log_likelihoods(completions)) + np.log(spacing)
    assert model.log_likelihood(observations) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["full", "diagonal", "mixture", "poisson", "product", "custom"])
def test_a_missing_step_only_advances_the_chain(name):
    model = create_model(name)
    observations = np.ma.array(model.sample(4, seed=0).observations)
    observations[3] = np.ma.masked
    filtered, predicted = model.filter(observations), model.predict(observations[:3])
    assert_allclose(filtered.probabilities[3], predicted.probabilities[0])
    assert filtered.log_likelihood == pytest.approx(predicted.log_likelihood)


def test_autoregression_restarts_its_conditioning_after_a_missing_value():
    model = HMM([1], [[1]], hmm.Autoregressive([[0.5]], [1]))
    actual = model.log_likelihood([1, 2, np.nan, 4, 3])
    assert actual == pytest.approx(model.log_likelihood([[1, 2], [4, 3]]))


def test_em_is_unbiased_when_missingness_depends_on_another_feature():
    model = HMM([1], [[1]], Gaussian(MEANS[:1], MATRICES[:1]))
    observations = model.sample(6000, seed=0).observations
    observations[observations[:, 0] > 0.3, 1] = np.nan
    family = fit_hmm(observations, 1, restarts=0).model.emissions
    assert_allclose(family.means, MEANS[:1], atol=0.05)
    assert_allclose(family.covariances, MATRICES[:1], atol=0.06)


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("known", [[-1, 1, -1, 0], [None, 1, np.nan, 0]])
def test_known_states_restrict_the_paths(known):
    symbols = [0, 0, 1, 1]
    paths = naive.enumerate_paths(
        MODEL.start, MODEL.transitions, np.log(MODEL.emissions.T[symbols])
    )
    paths = {path: score for path, score in paths.items() if path[1::2] == (1, 0)}
    beliefs = MODEL.smooth(symbols, known_states=known)
    assert beliefs.log_likelihood == pytest.approx(naive.sum_paths(paths))
    assert_allclose(beliefs.probabilities, [naive.compute_marginal(paths, 2, t) for t in range(4)])
    assert tuple(MODEL.viterbi(symbols, known_states=known).states) == max(paths, key=paths.get)
    assert set(map(tuple, MODEL.n_best(symbols, 99, known_states=known).states)) == set(paths)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_known_states_fix_the_numbering_of_a_fit(seed):
    states, observations = create_model("full").sample(600, seed=0)
    known = np.where(np.arange(600) % 50 == 0, states, -1)
    model = fit_hmm(observations, 2, known_states=known, seed=seed, restarts=0).model
    assert_allclose(model.emissions.means, MEANS, atol=0.2)


def test_em_with_every_state_known_is_counting():
    states, symbols = MODEL.sample([20, 30], seed=0)
    fitted = MODEL.fit(symbols, [20, 30], 1, known_states=states).model
    assert_allclose(fitted.emissions, HMM.from_labelled(symbols, states, [20, 30]).emissions)


@pytest.mark.parametrize("name", ["categorical", "full", "autoregressive"])
@pytest.mark.parametrize("lengths", [[3, 2, 4], [0, 3, 1], [4, 4], [5]])
def test_a_list_of_sequences_equals_lengths(name, lengths):
    model = create_model(name)
    states, observations = model.sample(lengths, seed=0)
    expected = model.log_likelihoods(observations, lengths, known_states=states)
    sequences, paths = (np.split(flat, np.cumsum(lengths)[:-1]) for flat in (observations, states))
    variants = [sequences, tuple(sequence.tolist() for sequence in sequences)]
    if name == "autoregressive":
        variants.append([sequence[:, 0] for sequence in sequences])
    for variant in variants:
        assert_array_equal(model.log_likelihoods(variant, known_states=paths), expected)


def test_every_estimator_accepts_a_list_of_sequences():
    sequences, flat, lengths = [[0, 1, 1], [1, 0]], [0, 1, 1, 1, 0], [3, 2]
    for estimate in (
        lambda *data: MODEL.fit(*data).model,
        lambda *data: HMM.from_labelled(data[0], *data),
        lambda *data: fit_hmm(data[0], 2, *data[1:], iterations=2).model,
        MarkovChain.fit,
    ):
        assert_array_equal(estimate(sequences).transitions, estimate(flat, lengths).transitions)


def test_data_frames_and_other_memory_layouts():
    pandas = pytest.importorskip("pandas")
    model = HMM(START, TRANSITIONS, Gaussian(MEANS, MATRICES))
    values = np.array([[1, 2], [np.nan, 3], [0, 4]])
    frame = pandas.DataFrame(values)
    for variant in (frame, [frame], np.asfortranarray(values), values.astype(">f4"), list(values)):
        assert model.log_likelihood(variant) == model.log_likelihood(values)
    assert MODEL.log_likelihoods(pandas.Series([[0, 1], [1]])).shape == (2,)
