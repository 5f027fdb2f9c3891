"""Inference under any emission model, given as a matrix of log scores.

Each function takes the probabilities `start` (K,) and `transitions` (K, K), and `log_scores`
(T, K), where `log_scores[t, j]` is log P(observation t | state j), or any other score.
`lengths` divides the steps into S sequences. With a stack of `transitions` (M, K, K), `inputs[t]`
selects the matrix that leads into step t.
"""

from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats, Ints
from postagger.hmm import validation
from postagger.hmm.dense import forward as dense_forward
from postagger.hmm.dense import forward_backward as dense_forward_backward
from postagger.hmm.dense import n_best as dense_n_best
from postagger.hmm.dense import viterbi as dense_viterbi
from postagger.hmm.dense.dynamics import Dynamics
from postagger.hmm.dense.emission_scores import StepScores
from postagger.hmm.dense.inference_input import InferenceInput, PackedSequences
from postagger.hmm.results import Beliefs, Paths, Ranking
from postagger.hmm.validation import NO_INDICES, Seed


def log_likelihood(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> float:
    """Return log P(observations), summed over all sequences."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return float(dense_forward.compute_log_likelihoods(inference_input, threads).sum())


def log_likelihoods(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Floats:
    """Return log P(observations) of each sequence, of shape (S,)."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_forward.compute_log_likelihoods(inference_input, threads)


def forward(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Beliefs:
    """Run filtering. Return P(state at t | observations up to t), of shape (T, K)."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_forward.filter_states(inference_input, threads)


def predict(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    steps: int = 1,
    next_inputs: ArrayLike | None = None,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Beliefs:
    """Return P(state `steps` after a sequence's last | its observations), of shape (S, K)."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_forward.predict_states(inference_input, steps, next_inputs, threads)


def forward_backward(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Beliefs:
    """Run smoothing. Return P(state at t | its whole sequence), of shape (T, K)."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_forward_backward.smooth_states(inference_input, threads)


def pairwise(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Beliefs:
    """Return P(i at t, j at t + 1 | their whole sequence), of shape (pairs, K, K)."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_forward_backward.smooth_pairs(inference_input, threads)


def viterbi(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Paths:
    """Return the most probable path of each sequence."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_viterbi.decode_viterbi(inference_input, threads)


def posterior_decode(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Paths:
    """Return the most probable state at each step."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_viterbi.decode_posterior(inference_input, threads)


def sample_paths(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    n: int = 1,
    seed: Seed = None,
    inputs: ArrayLike | None = None,
    threads: int = 1,
) -> Ints:
    """Return `n` draws from P(path | observations), of shape (n, T)."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_forward_backward.sample_posterior_paths(inference_input, n, seed, threads)


def n_best(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    n: int,
    *,
    inputs: ArrayLike | None = None,
) -> Ranking:
    """Return the `n` most probable paths of one sequence, or all that it has."""
    inference_input = _build_input(start, transitions, log_scores, None, inputs)
    return dense_n_best.rank_paths(inference_input, n)[0]


def n_best_each(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike,
    n: int,
    *,
    inputs: ArrayLike | None = None,
) -> list[Ranking]:
    """Return the `n` most probable paths of each sequence."""
    inference_input = _build_input(start, transitions, log_scores, lengths, inputs)
    return dense_n_best.rank_paths(inference_input, n)


def _build_input(
    start: ArrayLike,
    transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None,
    inputs: ArrayLike | None,
) -> InferenceInput:
    start, transitions = validation.as_dynamics(start, transitions)
    scores = validation.as_log_scores("log_scores", log_scores, len(start))
    starts = validation.as_starts(lengths, len(scores))
    input_ids = validation.as_inputs("inputs", inputs, transitions, len(scores))
    steps = PackedSequences(starts, NO_INDICES, input_ids)
    return InferenceInput(Dynamics(start, transitions), steps, StepScores(scores.__getitem__))
