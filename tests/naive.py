"""Slow reference implementations of the HMM algorithms."""

from itertools import product

import numpy as np


def compute_log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def list_log_transitions(transitions, inputs, steps):
    """Return the log transition matrix that leads into each step."""
    return compute_log(np.array([transitions] * steps if inputs is None else transitions[inputs]))


def enumerate_paths(start, transitions, log_scores, inputs=None):
    """Return the log probability of every possible path."""
    log_transitions = list_log_transitions(transitions, inputs, len(log_scores))
    scores = {}
    for path in product(range(len(start)), repeat=len(log_scores)):
        score = sum(
            (log_transitions[t, path[t - 1], state] if t else compute_log(start[state]))
            + log_scores[t, state]
            for t, state in enumerate(path)
        )
        if score > -np.inf:
            scores[path] = score
    return scores


def sum_paths(scores):
    return np.logaddexp.reduce([-np.inf, *scores.values()])


def compute_marginal(scores, state_count, *steps):
    """Return the joint posterior of the states at `steps`, or zeros if there is no path."""
    result, total = np.zeros((state_count,) * len(steps)), sum_paths(scores)
    for path, score in scores.items():
        result[tuple(path[t] for t in steps)] += np.exp(score - total)
    return result


def forward_backward(start, transitions, log_scores):
    """Return the log likelihood, filtered states, gamma and xi, computed in log space."""
    log_transitions, logsumexp = compute_log(transitions), np.logaddexp.reduce
    alpha, beta = np.zeros_like(log_scores), np.zeros_like(log_scores)
    alpha[0] = compute_log(start) + log_scores[0]
    for t in range(1, len(alpha)):
        alpha[t] = logsumexp(alpha[t - 1][:, None] + log_transitions, axis=0) + log_scores[t]
        beta[-t - 1] = logsumexp(log_transitions + log_scores[-t] + beta[-t], axis=1)
    total = logsumexp(alpha[-1])
    xi = alpha[:-1, :, None] + log_transitions + (log_scores + beta)[1:, None, :]
    filtered = alpha - logsumexp(alpha, axis=1, keepdims=True)
    return total, np.exp(filtered), np.exp(alpha + beta - total), np.exp(xi - total)


def sample_rows(rng, *shape, values=(0, 1, 1, 2, 4)):
    """Return distributions from few distinct weights, so that zeros and ties are common."""
    weights = rng.choice(np.array(values, float), shape)
    weights[..., 0] += weights.sum(axis=-1) == 0
    return weights / weights.sum(axis=-1, keepdims=True)
