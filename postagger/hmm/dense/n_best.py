"""The N best paths, by converting each sequence to a lattice for the sparse search."""

import math

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.hmm import sparse, validation
from postagger.hmm.dense.batching import Batch, select_batch
from postagger.hmm.dense.dynamics import Dynamics
from postagger.hmm.dense.emission_scores import StepScores
from postagger.hmm.dense.forward import compute_log_likelihoods
from postagger.hmm.dense.inference_input import InferenceInput
from postagger.hmm.dense.vector_ops import allocate_aligned
from postagger.hmm.results import Ranking

MAX_SEARCH_CELLS = 2**27  # the arcs of one sequence, and the states of its N paths
MAX_SEARCH_OPERATIONS = 2**38  # paths times arcs, since each path may scan every arc
_COUNT_PATHS_ABOVE = 2**20  # cells
_PATH_OVERHEAD = 8  # cells per path in the search tree


def rank_paths(inference_input: InferenceInput, n: int) -> list[Ranking]:
    """Return the `n` most probable paths of each sequence, or all that it has."""
    n = validation.validate_count("n", n)
    dynamics, steps, _ = inference_input
    used_inputs, inputs = np.unique(steps.inputs, return_inverse=True)
    transitions = _build_transitions(dynamics, used_inputs if len(inputs) else np.zeros(1, int))
    labels = np.arange(max(len(used_inputs), 1) * dynamics.state_count + 1)

    rankings = []
    for sequence in range(steps.sequence_count):
        batch = select_batch(steps, sequence, sequence + 1)
        log_scores, offset = _compute_log_scores(inference_input, batch)
        path_count, path_cells = n, batch.step_count + _PATH_OVERHEAD
        if n * path_cells > _COUNT_PATHS_ABOVE:
            path_count = min(n, _bound_path_count(dynamics, batch, log_scores))
            validation.check_size("n paths", path_count, path_cells, limit=MAX_SEARCH_CELLS)
        lattice = _build_lattice(log_scores, inputs[batch.span], path_count)
        ranked = sparse.n_best(lattice, transitions, np.inf, path_count, labels, path_count)
        states = (lattice.states.astype(np.int64) % dynamics.state_count)[ranked.candidates]
        paths = states.reshape(len(ranked.log_scores), batch.step_count)
        rankings.append(Ranking(paths, ranked.log_scores + offset))
    return rankings


def _compute_log_scores(inference_input: InferenceInput, batch: Batch) -> tuple[Floats, float]:
    """Return the log scores of one sequence, (T, K), and the offset subtracted from their sum."""
    dynamics, offsets = inference_input.dynamics, np.zeros(1)
    shape = batch.step_count, dynamics.width
    validation.check_size("N-best on this sequence", *shape, limit=MAX_SEARCH_CELLS)
    table = inference_input.scores.build_log_table(batch, allocate_aligned(*shape), offsets)
    rows = batch.steps.rows if len(batch.steps.rows) else slice(batch.step_count)
    return table[rows, : dynamics.state_count], offsets[0]


def _build_transitions(dynamics: Dynamics, used_inputs: Ints) -> sparse.Transitions:
    """Return the transitions between (input, state) pairs, with the boundary state last."""
    state_count, width = dynamics.state_count, dynamics.width
    size = len(used_inputs) * state_count + 1
    validation.check_size("N-best over these inputs", size, size, limit=MAX_SEARCH_CELLS)
    stack = dynamics.logs.transitions.reshape(-1, width, width)
    incoming = np.concatenate(stack[used_inputs, :state_count, :state_count], axis=1)
    matrix = np.zeros((size, size))
    matrix[:-1, :-1] = np.tile(incoming, (len(used_inputs), 1))
    matrix[-1, :-1] = np.tile(dynamics.logs.start[0, :state_count], len(used_inputs))
    return sparse.Transitions.dense(matrix)


def _build_lattice(log_scores: Floats, inputs: Ints, path_count: int) -> sparse.Lattice:
    """Return a lattice whose candidates at each step are the states that can emit it."""
    step_count, state_count = log_scores.shape
    steps, states = np.nonzero(log_scores > -np.inf)
    candidate_counts = np.bincount(steps, minlength=step_count)
    arc_count = int(candidate_counts[:-1] @ candidate_counts[1:])
    validation.check_size("N-best on this sequence", arc_count, limit=MAX_SEARCH_CELLS)
    validation.check_size("n paths", path_count, arc_count, limit=MAX_SEARCH_OPERATIONS)
    pairs = states + inputs[steps] * state_count if len(inputs) else states
    return sparse.Lattice(
        compute_row_offsets([step_count]),
        compute_row_offsets(candidate_counts),
        pairs.astype(np.int32),
        log_scores[steps, states],
    )


def _bound_path_count(dynamics: Dynamics, batch: Batch, log_scores: Floats) -> int:
    """Return a tight upper bound on the number of possible paths.

    If every possible step has probability 1 / K, the likelihood is that number over K ** T.
    """
    state_count = dynamics.state_count
    uniform = Dynamics((dynamics.start > 0) / state_count, (dynamics.transitions > 0) / state_count)
    scores = StepScores(np.where(log_scores > -np.inf, 0.0, -np.inf).__getitem__)
    steps = batch.steps._replace(rows=validation.NO_INDICES)
    log_likelihood = compute_log_likelihoods(InferenceInput(uniform, steps, scores), 1)[0]
    log_path_count = log_likelihood + batch.step_count * math.log(state_count)
    return math.ceil(1.001 * math.exp(min(log_path_count, 700)))
