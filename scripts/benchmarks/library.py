"""The HMM library beside hmmlearn, on Brown's sentences and on sampled sequences.

hmmlearn runs with `implementation="scaling"`, its fastest setting, and without its initialization.
Both use one core. Our `fit` also scores the model that it returns, which is one more forward pass.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from benchmarks.measure import Score, Timing, time_call, time_calls
from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM
from nltk.corpus import brown

from postagger import hmm
from postagger.containers.array_types import Ints
from postagger.hmm import HMM, ChainMixture, Gaussian, GaussianMixture, MarkovChain, Poisson

TITLE = "The HMM library"
HEADLINES = [
    "HMM agreement",
    "HMM EM x *",
    "HMM Viterbi, 12 states, Brown",
    "HMM Baum-Welch x 3, 45 states, Brown",
    "HMM Baum-Welch x 3, 10 states, left to right",
]
LONG_STEPS = 10**6
MAX_PEER_OPERATIONS = 150_000_000  # steps times states squared: hmmlearn gets only that prefix
ITERATIONS = 3  # of categorical Baum-Welch in each timing

type Call = Callable[[], object]


class Sequences(NamedTuple):
    observations: np.ndarray
    lengths: Ints

    def take_prefix(self, max_steps: int) -> Sequences:
        """Return the whole sequences within `max_steps`, or that much of the only one."""
        lengths = self.lengths[np.cumsum(self.lengths) <= max_steps]
        lengths = lengths if len(lengths) else np.array([max_steps])
        return Sequences(self.observations[: lengths.sum()], lengths)


def run() -> Iterator[Timing | Score]:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    for name, model in create_continuous_models():
        yield measure_agreement(name, model, sample_sequences(model, [100] * 20))
        yield compare_em(f"{name}, 500 sequences", model, [100] * 500, 10)
        iterations = 1 if isinstance(model.family, GaussianMixture) else 2  # hmmlearn is slow
        yield compare_em(f"{name}, one sequence", model, [LONG_STEPS], iterations)

    file_ids = sorted(brown.fileids())
    medium, large = read_brown(file_ids[8::10]), read_brown(file_ids)
    texts = [medium.take_prefix(medium.lengths[0]), medium, large]
    for state_count in (12, 45):
        for text in texts:
            symbol_count = int(max(text.observations.max(), medium.observations.max())) + 1
            model = HMM.random(state_count, symbol_count)
            yield from compare_categorical(model, text, f"{state_count} states, Brown")
    model = HMM.random(12, int(medium.observations.max()) + 1)
    yield measure_agreement("categorical", model, medium.take_prefix(10_000))
    for n in (10, 20_000, 200_000):
        model.n_best(medium.observations[:20], 1)
        cost = time_call(partial(model.n_best, medium.observations[:20], n), 0.15)
        yield Timing("HMM N-best, 12 states, 20 steps", "Python", n, "paths", cost)

    models = {f"{count} states, one sequence": HMM.random(count, 30) for count in (4, 64)}
    models |= {
        f"{count} states, left to right": create_left_to_right(count) for count in (5, 10, 64)
    }
    for setting, model in models.items():
        yield from compare_categorical(model, sample_sequences(model, [LONG_STEPS]), setting)
    for text in texts[::2]:
        yield from time_without_peer(HMM.random(12, int(large.observations.max()) + 1), text)
    yield from time_other_models()


def read_brown(file_ids: list[str]) -> Sequences:
    lines = [line.split() for line in brown.raw(file_ids).splitlines() if line.strip()]
    ids: dict[str, int] = {}
    words = [ids.setdefault(token.rpartition("/")[0], len(ids)) for line in lines for token in line]
    return Sequences(np.array(words), np.array([len(line) for line in lines]))


def sample_sequences(model: HMM, lengths: list[int]) -> Sequences:
    return Sequences(model.sample(lengths, seed=0).observations, np.array(lengths))


def create_continuous_models() -> Iterator[tuple[str, HMM]]:
    """Yield models with 8 states and 4 features."""
    generator, base = np.random.default_rng(0), HMM.random(8, 1)
    means = 2 * generator.normal(size=(8, 3, 4))
    families = {
        "diagonal Gaussian": Gaussian(means[:, 0], np.ones((8, 4))),
        "full Gaussian": Gaussian(means[:, 0], np.tile(np.eye(4), (8, 1, 1))),
        "3 diagonal Gaussians": GaussianMixture(np.full((8, 3), 1 / 3), means, np.ones((8, 3, 4))),
        "Poisson": Poisson(generator.uniform(1, 10, (8, 4))),
    }
    for name, family in families.items():
        yield name, HMM(base.start, 0.8 * np.eye(8) + 0.2 * base.transitions, family)


def create_left_to_right(state_count: int) -> HMM:
    """Return a model that passes through its states in about LONG_STEPS steps."""
    advance = state_count / LONG_STEPS
    transitions = (1 - advance) * np.eye(state_count) + advance * np.eye(state_count, k=1)
    transitions[-1, -1] = 1
    return HMM(np.eye(state_count)[0], transitions, HMM.random(state_count, 30).emissions)


def convert_to_hmmlearn(model: HMM, iterations: int = 1) -> Any:
    options = {"n_iter": iterations, "tol": -np.inf, "implementation": "scaling"}
    family, state_count = model.family, len(model.start)
    match family:
        case Gaussian():
            peer = GaussianHMM(state_count, family.covariance_type[:4], covars_prior=0, **options)
            peer.means_, peer.covars_ = family.means.copy(), family.covariances.copy()
        case GaussianMixture():
            peer = GMMHMM(state_count, family.weights.shape[1], **options)
            peer.weights_, peer.means_ = family.weights.copy(), family.means.copy()
            peer.covars_ = family.covariances.copy()
        case Poisson():
            peer = PoissonHMM(state_count, **options)
            peer.lambdas_ = family.rates.copy()
        case _:
            peer = CategoricalHMM(state_count, n_features=model.emissions.shape[1], **options)
            peer.emissionprob_ = model.emissions.copy()
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.copy()
    peer._init = lambda *_: None  # GMMHMM would run k-means even with init_params=""
    return peer


def fit_peer(model: HMM, iterations: int, data: Sequences) -> Any:
    columns = data.observations.reshape(len(data.observations), -1)
    return convert_to_hmmlearn(model, iterations).fit(columns, data.lengths)


def measure_agreement(name: str, model: HMM, data: Sequences) -> Score:
    """Compare the log likelihoods of five EM iterations from the same start.

    hmmlearn centers a mixture's covariances on its previous means, so its iterations differ from
    EM's. There it scores each of our models instead.
    """
    history: list[hmm.Progress[HMM]] = []
    model.fit(*data, iterations=4, tolerance=0, callback=history.append)
    if isinstance(model.family, GaussianMixture):
        expected = [convert_to_hmmlearn(progress.model).score(*data) for progress in history]
    else:
        expected = list(fit_peer(model, 5, data).monitor_.history)
    ratios = np.array([progress.log_likelihood for progress in history]) / expected
    measure = "relative difference from hmmlearn's log likelihood"
    return Score("HMM agreement", measure, name, float(abs(ratios - 1).max()))


def compare_em(setting: str, model: HMM, lengths: list[int], iterations: int) -> Timing:
    data = sample_sequences(model, lengths)
    is_peer_slow = len(lengths) > 1 and not isinstance(model.family, Gaussian)
    peer_data = data.take_prefix(len(data.observations) // 10) if is_peer_slow else data
    model.fit(data.observations[:2], iterations=1)
    ours = partial(model.fit, *data, iterations=iterations, tolerance=0)
    theirs = partial(fit_peer, model, iterations, peer_data)
    rounds = 3 if len(lengths) > 1 else 1
    return compare_calls(f"EM x {iterations}, {setting}", ours, data, theirs, peer_data, rounds)


def compare_categorical(model: HMM, data: Sequences, setting: str) -> Iterator[Timing]:
    step_count = len(data.observations)
    peer_data = data.take_prefix(MAX_PEER_OPERATIONS // max(len(model.start) ** 2, 200))
    peer, column = convert_to_hmmlearn(model), peer_data.observations[:, None]
    features: dict[str, tuple[Callable[..., object], Call]] = {
        "likelihood": (model.log_likelihood, partial(peer.score, column, peer_data.lengths)),
        "Viterbi": (model.viterbi, partial(peer.decode, column, peer_data.lengths)),
        "smoothing": (model.smooth, partial(peer.predict_proba, column, peer_data.lengths)),
        f"Baum-Welch x {ITERATIONS}": (
            partial(model.fit, iterations=ITERATIONS, tolerance=0),
            partial(fit_peer, model, ITERATIONS, peer_data),
        ),
    }
    if step_count < LONG_STEPS:
        decode = partial(peer.decode, column, peer_data.lengths, algorithm="map")
        features["posterior decoding"] = model.posterior_decode, decode
    for name, (ours, theirs) in features.items():
        ours(data.observations[:1000])
        rounds = 1 if step_count >= LONG_STEPS else 2
        yield compare_calls(
            f"{name}, {setting}", partial(ours, *data), data, theirs, peer_data, rounds
        )
    model.sample(2)
    peer_data = data.take_prefix(2000)
    theirs = partial(peer.sample, len(peer_data.observations))
    sample = partial(model.sample, data.lengths)
    yield compare_calls(f"sampling, {setting}", sample, data, theirs, peer_data, 1)


def compare_calls(
    feature: str, ours: Call, data: Sequences, theirs: Call, peer_data: Sequences, rounds: int
) -> Timing:
    size, peer_size = len(data.observations), len(peer_data.observations)
    cost, peer_cost = time_calls(ours, theirs, budget=0.1 if size > 100 else 0.02, rounds=rounds)
    prefix_size = peer_size if peer_size != size else None
    return Timing(
        f"HMM {feature}", "Python", size, "steps", cost, "hmmlearn", peer_cost, prefix_size
    )


def time_without_peer(model: HMM, text: Sequences) -> Iterator[Timing]:
    words, lengths = text
    states = model.viterbi(words, lengths).states
    scored = model.start, model.transitions, np.log(model.emissions.T[words]), lengths
    chain = MarkovChain.fit(states, lengths, order=2, prior=0.1)
    features: dict[str, Call] = {
        "HMM filtering": partial(model.filter, *text),
        "HMM prediction": partial(model.predict, *text),
        "HMM pairwise posteriors": partial(model.pairwise, *text),
        "HMM posterior sampling": partial(model.sample_paths, *text),
        "HMM Viterbi on log scores": partial(hmm.viterbi, *scored),
        "HMM smoothing on log scores": partial(hmm.forward_backward, *scored),
        "HMM counting": partial(HMM.from_labelled, words, states, lengths),
        "HMM Viterbi training x 1": partial(model.fit, *text, iterations=1, method="viterbi"),
        "Chain fitting, order 2": partial(MarkovChain.fit, states, lengths, order=2),
        "Chain probability, order 2": partial(chain.log_probability, states, lengths),
        "Chain sampling, order 2": partial(chain.sample, lengths),
        "Mixture of 4 chains x 5": partial(
            ChainMixture.fit, states, lengths, 4, iterations=5, tolerance=0, restarts=0
        ),
    }
    for name, call in features.items():
        [cost] = time_calls(call, budget=0.05, rounds=2)
        yield Timing(f"{name}, 12 states", "Python", len(words), "steps", cost)


def time_other_models() -> Iterator[Timing]:
    _, model = next(create_continuous_models())
    data = sample_sequences(model, [1000] * 50)
    autoregressive = hmm.fit_hmm(
        data.observations, 8, family=hmm.Autoregressive, order=2, iterations=1, restarts=0
    )
    features: dict[str, Call] = {
        "HMM from data alone, 5 runs x 20": partial(
            hmm.fit_hmm, data.observations, 8, data.lengths, iterations=20, tolerance=0
        ),
        "Switching AR(2) EM x 1": partial(autoregressive.model.fit, *data, iterations=1),
    }
    for max_duration in (20, 200):
        semi_markov = hmm.SemiMarkovHMM.from_hmm(model, max_duration)
        features[f"Semi-Markov Viterbi, durations to {max_duration}"] = partial(
            semi_markov.viterbi, *data
        )
        features[f"Semi-Markov EM x 1, durations to {max_duration}"] = partial(
            semi_markov.fit, *data, 1
        )
    for name, call in features.items():
        [cost] = time_calls(call, budget=0.05, rounds=2)
        yield Timing(f"{name}, 8 states", "Python", len(data.observations), "steps", cost)
