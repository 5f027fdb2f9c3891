"""What the library accepts, and the errors for invalid arguments."""

import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from postagger import hmm
from postagger.errors import InputError
from postagger.hmm import HMM, ChainMixture, Gaussian, MarkovChain, Poisson, Prior

START, TRANSITIONS, EMISSIONS = [0.2, 0.8], [[0.5, 0.5], [0.4, 0.6]], [[0.5, 0.5, 0], [0.2, 0.8, 0]]
MODEL, STACKED = (
    HMM(START, TRANSITIONS, EMISSIONS),
    HMM(START, [TRANSITIONS, TRANSITIONS], EMISSIONS),
)
CHAIN = MarkovChain(START, TRANSITIONS)
MEANS = [[0, 0], [1, 1]]
GAUSSIAN = HMM(START, TRANSITIONS, Gaussian(MEANS, [1, 1]))

INVALID_CALLS = {
    "start sums to 0.9": lambda: HMM([0.1, 0.8], TRANSITIONS, EMISSIONS),
    "start[0] is nan": lambda: HMM([np.nan, 1], TRANSITIONS, EMISSIONS),
    "start[1] is -0.5": lambda: HMM([1.5, -0.5], TRANSITIONS, EMISSIONS),
    "start must have shape (states,), not (0,)": lambda: HMM([], TRANSITIONS, EMISSIONS),
    "start must hold real numbers": lambda: HMM(None, TRANSITIONS, EMISSIONS),
    "transitions[1] sums to 2": lambda: HMM(START, [[1, 0], [1, 1]], EMISSIONS),
    "transitions must have shape (2, 2) or": lambda: HMM(START, np.eye(3), EMISSIONS),
    "transitions has rows of unequal": lambda: HMM(START, [[1], [0, 1]], EMISSIONS),
    "emissions must have shape (2, symbols)": lambda: HMM(START, TRANSITIONS, np.eye(3)),
    "emissions[0, 0] is inf": lambda: HMM(START, TRANSITIONS, [[np.inf], [1]]),
    "observations[1] is 3, and must be from 0 to 2": lambda: MODEL.viterbi([0, 3]),
    "observations[0] is -1": lambda: MODEL.smooth([-1]),
    "observations[0] is 18446744073709551615": lambda: MODEL.smooth([2**64 - 1]),
    "observations must hold integers": lambda: MODEL.filter([0.5]),
    "observations must be one flat": lambda: MODEL.fit(np.eye(2, dtype=int)),
    "lengths add up to 3, but there are 2": lambda: MODEL.viterbi([0, 1], [1, 2]),
    "lengths[0] is -1": lambda: MODEL.viterbi([0, 1], [-1, 3]),
    "lengths[0] is 1000000000000": lambda: MODEL.sample(10**12),
    "inputs choose among": lambda: MODEL.viterbi([0], inputs=[0]),
    "inputs must say": lambda: STACKED.viterbi([0]),
    "inputs must have one entry for each of 2": lambda: STACKED.viterbi([0, 1], inputs=[0]),
    "inputs[0] is 2": lambda: STACKED.sample(1, inputs=[2]),
    "next_inputs must say": lambda: STACKED.predict([0], inputs=[0]),
    "log_scores[0, 1] is nan": lambda: hmm.viterbi(START, TRANSITIONS, [[0, np.nan]]),
    "log_scores[0, 0] is inf": lambda: hmm.forward(START, TRANSITIONS, [[np.inf, 0]]),
    "log_scores must have shape (steps, 2)": lambda: hmm.pairwise(START, TRANSITIONS, [[0, 0, 0]]),
    "steps must be an integer of at least 1": lambda: MODEL.predict([0], steps=0),
    "threads must be": lambda: MODEL.viterbi([0], threads=0),
    "n must be": lambda: MODEL.n_best([0], -1),
    "n paths would need 1,000,000,000 x": lambda: MODEL.n_best([0] * 100, 10**9),
    "n paths would need 10,000,000,000 x": lambda: MODEL.sample_paths([0], n=10**10),
    "N-best on this sequence": lambda: HMM.random(400, 1).n_best([0] * 1000, 1),
    "n paths would need 100,000 x 9,990,000": lambda: HMM.random(100, 1).n_best([0] * 1000, 10**5),
    "seed must be": lambda: MODEL.sample(1, seed=-1),
    "sequence 1 of observations is impossible": lambda: MODEL.fit([0, 2], [1, 1]),
    "sequence 0 of observations is impossible": lambda: MODEL.fit([2], method="viterbi"),
    "method must be": lambda: MODEL.fit([0], method="em"),
    "fixed may name": lambda: MODEL.baum_welch([0], fixed=["means"]),
    "iterations must be": lambda: MODEL.fit([0], iterations=1.5),
    "tolerance is nan": lambda: MODEL.fit([0], tolerance=np.nan),
    "restarts must be": lambda: MODEL.fit([0], restarts=-1),
    "prior is -1": lambda: MODEL.fit([0], prior=-1),
    "prior must be one number": lambda: MODEL.fit([0], prior=[1, 1, 1]),
    "prior.emissions has shape (2,)": lambda: MODEL.fit([0], prior=Prior(emissions=[1, 1])),
    "states must have one entry": lambda: HMM.from_labelled([0, 1], [0]),
    "n_symbols must be given": lambda: HMM.from_labelled([], [], n_states=1),
    "the states would need": lambda: HMM.from_labelled([0], [10**6]),
    "start must have shape (2, 2)": lambda: MarkovChain(np.full((2, 3), 1 / 6), TRANSITIONS),
    "transitions must have shape (2, 2), not": lambda: MarkovChain(
        START, [TRANSITIONS, TRANSITIONS]
    ),
    "states[0] is 2": lambda: CHAIN.probability([2]),
    "order must be at most": lambda: MarkovChain.fit([0], order=10**9),
    "this order and these states": lambda: MarkovChain.fit([26], order=9),
    "weights must have shape (1,)": lambda: ChainMixture(START, [CHAIN]),
    "chains must be at least one": lambda: ChainMixture(START, [CHAIN, MarkovChain(1, START)]),
    "so lengths must be None": lambda: MODEL.viterbi([[0, 1], [1]], [2, 1]),
    "use n_best_each": lambda: MODEL.n_best([[0, 1], [1]], 1),
    "observations must be a sequence": lambda: MODEL.viterbi(3),
    "known_states[1] is 2": lambda: MODEL.viterbi([0, 1], known_states=[-1, 2]),
    "known_states must have one entry": lambda: MODEL.viterbi([0, 1], known_states=[0]),
    "log_scores[0, 0] is nan": lambda: hmm.viterbi(START, TRANSITIONS, np.ma.masked_all((1, 2))),
    "prior may name": lambda: MODEL.fit([0], prior={"durations": 1}),
    "covariances[1] must be symmetric and": lambda: Gaussian(MEANS, [np.eye(2), [[1, 2], [2, 1]]]),
    "covariances[0] must be symmetric and": lambda: Gaussian(MEANS, [[[1, 0.5], [0, 1]]] * 2),
    "covariances must be symmetric and": lambda: Gaussian(MEANS, np.ones((2, 2)), "tied"),
    "covariances[0, 1] is 0.0, and must be positive": lambda: Gaussian(MEANS, np.eye(2)),
    "covariances[1] is inf": lambda: Gaussian(MEANS, [1, np.inf]),
    "covariances must have shape (2, 2, 2) or (2, 2) or": lambda: Gaussian(MEANS, np.eye(3)),
    "covariance_type must be 'full' or": lambda: Gaussian(MEANS, [1, 1], "diag"),
    "means[0] is nan": lambda: Gaussian([np.nan], [1]),
    "means must have shape (1, 1, features)": lambda: hmm.GaussianMixture([[1]], MEANS, [[1]]),
    "weights[0] sums to 2": lambda: hmm.GaussianMixture([[2]], [[[0]]], [[1]]),
    "rates[0] is -1": lambda: Poisson([-1]),
    "coefficients must have shape": lambda: hmm.Autoregressive([0.5], [1]),
    "emissions must have n_states = 2, not 1": lambda: HMM(START, TRANSITIONS, Poisson([1])),
    "parts must all have the same": lambda: hmm.Product([Poisson([1]), EMISSIONS]),
    "observations[0, 1] is inf": lambda: GAUSSIAN.smooth([[np.nan, np.inf]]),
    "observations must have shape (steps, 2), not (2,)": lambda: GAUSSIAN.smooth([1.0, 2.0]),
    "observations must hold real numbers": lambda: GAUSSIAN.smooth([["a", "b"]]),
    "observations has rows of unequal": lambda: GAUSSIAN.smooth([[1, 2], [3]]),
    "steps of one shape": lambda: GAUSSIAN.smooth([np.zeros((2, 2)), np.zeros((2, 3))]),
    "observations[1, 0] is -2.0": lambda: hmm.fit_hmm([1, -2], 1, family=Poisson),
    "observations[0, 0] is 0.5": lambda: hmm.fit_hmm([0.5], 1, family=Poisson),
    "could be 2 sequences or 2 steps": lambda: hmm.fit_hmm([[1.0, 2, 3], [4, 5, 6]], 2),
    "observations is empty": lambda: hmm.fit_hmm([], 2),
    "fixed names 'means', so family": lambda: hmm.fit_hmm([1.0], 1, fixed="means"),
    "pass a family such as Gaussian": lambda: HMM.from_labelled([[0.5, 1.5]], [0, 1]),
    "family must be a class": lambda: hmm.fit_hmm([1.0], 1, family="gaussian"),
    "unexpected keyword argument 'order'": lambda: hmm.fit_hmm([1.0], 1, order=2),
    "parts have 0 columns": lambda: hmm.fit_hmm([1.0], 1, family=hmm.Product),
    "durations[0] sums to 2": lambda: hmm.SemiMarkovHMM([1], [[1]], [[1]], [[1, 1]]),
    "transitions must be a list with one": lambda: hmm.CoupledHMM([START], [], EMISSIONS),
    "the joint states of start": lambda: hmm.CoupledHMM([START] * 13, [], EMISSIONS),
    "labels must have one entry": lambda: hmm.SequenceClassifier.fit([1.0], "ab", 1),
    "n_clusters must be": lambda: ChainMixture.fit([0], [1], 0),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_bad_input_is_named(message):
    with pytest.raises(InputError, match=re.escape(message)):
        INVALID_CALLS[message]()


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize(
    "symbols",
    [
        (1, 0, 1),
        np.array([1, 0, 1], np.uint8),
        np.array([1, 0, 1], np.uint64),
        np.array([1, 0, 1], ">i8"),
        np.array([True, False, True]),
        np.array([[1], [0], [1]]),
        np.array([1, 9, 0, 9, 1])[::2],
        np.frombuffer(np.array([1, 0, 1]).tobytes(), int),
    ],
    ids=["tuple", "uint8", "uint64", "big-endian", "bool", "column", "strided", "read-only"],
)
def test_integers_of_any_kind(symbols):
    assert MODEL.log_likelihood(symbols, np.uint8([2, 1])) == MODEL.log_likelihood(
        [1, 0, 1], [2, 1]
    )


@pytest.mark.usefixtures("execution_mode")
@pytest.mark.parametrize("lengths", [None, [], [0, 0]])
def test_empty_input(lengths):
    assert (
        MODEL.log_likelihood([], lengths)
        == hmm.log_likelihood(START, TRANSITIONS, [], lengths)
        == 0
    )
    assert MODEL.viterbi([], lengths).states.shape == (0,)
    assert MODEL.posterior_decode([], lengths).log_probability == 0
    assert MODEL.smooth([], lengths).probabilities.shape == (0, 2)
    assert MODEL.pairwise([], lengths).probabilities.shape == (0, 2, 2)
    assert MODEL.sample_paths([], lengths, n=3).shape == (3, 0)
    assert MODEL.sample(lengths or 0).observations.shape == (0,)
    assert (MODEL.predict([], lengths).probabilities == START).all()
    assert CHAIN.probability([], lengths) == 1
    for method in ("baum-welch", "viterbi"):
        assert_array_equal(MODEL.fit([], lengths, method=method).model.emissions, EMISSIONS)


def test_arguments_are_neither_modified_nor_aliased():
    start, transitions, scores = np.array(START), np.array(TRANSITIONS), np.full((3, 2), -5.0)
    model = HMM(start, transitions, transitions)
    hmm.forward_backward(start, transitions, scores)
    assert (start.tolist(), transitions.tolist(), scores.tolist()) == (
        START,
        TRANSITIONS,
        [[-5, -5]] * 3,
    )
    transitions[0] = 1, 0
    assert model.transitions.tolist() == model.emissions.tolist() == TRANSITIONS
    with pytest.raises(ValueError, match="read-only"):
        model.emissions[0, 0] = 1


def test_probabilities_normalized_in_float32_are_accepted():
    emissions = HMM.random(2, 50_000).emissions.astype(np.float32)
    assert_array_equal(HMM(START, TRANSITIONS, emissions).emissions, emissions)


def test_the_package_imports_little_and_a_small_problem_needs_no_compiler():
    script = """
import sys
from postagger import hmm
assert "postagger.hmm.model" not in sys.modules
assert all(getattr(hmm, name).__name__ == name for name in hmm.__all__)
hmm.HMM.random(2, 3).fit([0, 1, 2]).model.viterbi([0, 1])
print([name for name in ("numba", "concurrent.futures") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
