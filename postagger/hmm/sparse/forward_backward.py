"""Forward-backward: posterior probabilities over a lattice."""

import math
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats
from postagger.hmm.sparse.lattice import Lattice, Transitions
from postagger.hmm.sparse.viterbi import (
    NO_NODE,
    Arcs,
    Trellis,
    allocate_trellis,
    fill_trellis,
    list_arcs,
)
from postagger.runtime.jit import allocating_kernel, kernel


class Posteriors(NamedTuple):
    probabilities: Floats  # of each candidate, given its whole sequence; 0 if that is impossible
    log_totals: Floats  # of each sequence: log of the sum over its paths


class TrellisPosteriors(NamedTuple):
    """The probability that the path passes through each node and arc of one trellis."""

    nodes: Floats  # gamma in the textbook
    arcs: Floats  # xi
    log_total: float


def forward_backward(lattice: Lattice, transitions: Transitions, beam: float) -> Posteriors:
    """Sum over the paths that Viterbi keeps at the same `beam`. At np.inf it is exact."""
    sequence_count = len(lattice.sequence_starts) - 1
    result = Posteriors(np.zeros(len(lattice.states)), np.empty(sequence_count))
    fill_posteriors(lattice, transitions, beam, result)
    return result


@kernel(cost=lambda lattice, *_: 30 * len(lattice.states))
def fill_posteriors(
    lattice: Lattice, transitions: Transitions, beam: float, result: Posteriors
) -> None:
    """Write the result of `forward_backward` to `result`, whose `probabilities` are zero."""
    trellis = allocate_trellis(lattice, transitions)
    for sequence in range(len(result.log_totals)):
        result.log_totals[sequence] = -np.inf
        end = fill_trellis(trellis, lattice, transitions, sequence, beam)
        if end != NO_NODE:
            arcs = list_arcs(trellis, lattice, transitions, end)
            posteriors = accumulate_posteriors(trellis, arcs, result.probabilities)
            result.log_totals[sequence] = posteriors.log_total


@allocating_kernel
def accumulate_posteriors(trellis: Trellis, arcs: Arcs, totals: Floats) -> TrellisPosteriors:
    """Run forward-backward on one trellis, and add each candidate's posterior to `totals`."""
    node_count = len(arcs.starts) - 1

    # alpha(n) = sum over arcs m -> n of alpha(m) * score(m -> n), stored as a logarithm.
    # Each arc's fraction of that sum is P(m -> n | n).
    log_alpha = np.zeros(node_count)
    xi = np.ones(len(arcs.sources))
    for node in range(1, node_count):
        first, last = arcs.starts[node], arcs.starts[node + 1]
        max_score = -np.inf
        for arc in range(first, last):
            max_score = max(max_score, log_alpha[arcs.sources[arc]] + arcs.scores[arc])
        log_alpha[node] = max_score
        if last - first > 1:
            total = 0.0
            for arc in range(first, last):
                xi[arc] = math.exp(log_alpha[arcs.sources[arc]] + arcs.scores[arc] - max_score)
                total += xi[arc]
            for arc in range(first, last):
                xi[arc] /= total
            log_alpha[node] += math.log(total)

    # xi(m -> n) = gamma(n) * P(m -> n | n), and gamma(m) = sum over n of xi(m -> n).
    gamma = np.zeros(node_count)
    gamma[-1] = 1.0
    for node in range(node_count - 1, 0, -1):
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            xi[arc] *= gamma[node]
            gamma[arcs.sources[arc]] += xi[arc]
    for node in range(1, node_count - 1):
        totals[trellis.candidates[node]] += gamma[node]
    return TrellisPosteriors(gamma, xi, log_alpha[-1])
