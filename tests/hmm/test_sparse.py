"""The sparse algorithms against enumeration of every path."""

from itertools import product

import numpy as np
import pytest

from postagger.containers.ragged import compute_row_offsets
from postagger.hmm.sparse import Lattice, Transitions, forward_backward, n_best, viterbi

STATE_COUNT = 4
pytestmark = pytest.mark.usefixtures("execution_mode")


def draw_scores(generator, shape):
    """Few distinct values, so that ties and forbidden steps are common."""
    return generator.choice([0.0, -0.5, -1.0, -2.25, -np.inf], shape, p=[0.25, 0.25, 0.2, 0.2, 0.1])


def draw_transitions(generator, kind):
    """Transitions of the given kind, and the full [before, previous, state] table they mean."""
    size = STATE_COUNT + 1
    if kind == "dense":
        table = draw_scores(generator, (size, size))
        transitions = Transitions.dense(table)
    elif kind == "bigram":
        general, backoff = draw_scores(generator, (2, size))
        table = backoff[:, None] + general
        pairs = np.argwhere(generator.random(table.shape) < 0.4)
        table[tuple(pairs.T)] = scores = draw_scores(generator, len(pairs))
        transitions = Transitions.backed_off(general, backoff, pairs, scores)
    else:
        general, contexts = draw_scores(generator, (12, size)), generator.integers(0, 12, (3, size))
        classes = generator.integers(0, 3, size)
        table = general[contexts[classes]]
        transitions = Transitions.by_context(general, contexts, classes)
    return transitions, np.broadcast_to(table, (size,) * 3)


@pytest.fixture(params=product(["dense", "bigram", "trigram"], range(8)), ids=str)
def random_lattice(request):
    """A lattice, its transitions, and for each sequence the score of every possible path."""
    kind, seed = request.param
    generator = np.random.default_rng(seed)
    transitions, table = draw_transitions(generator, kind)
    lengths = generator.integers(0, 6, 5)
    steps = [
        generator.permutation(STATE_COUNT)[: generator.integers(1, 4)] for _ in range(lengths.sum())
    ]
    states = np.concatenate(steps).astype(np.int32)
    step_starts = compute_row_offsets([len(step) for step in steps])
    lattice = Lattice(
        compute_row_offsets(lengths), step_starts, states, draw_scores(generator, len(states))
    )
    sequences = []
    for first, length in zip(lattice.sequence_starts, lengths, strict=False):
        scores = {}
        for path in product(
            *(range(*step_starts[t : t + 2]) for t in range(first, first + length))
        ):
            padded = [STATE_COUNT, STATE_COUNT, *states[list(path)], STATE_COUNT]
            score = (
                lattice.scores[list(path)].sum()
                + table[padded[:-2], padded[1:-1], padded[2:]].sum()
            )
            if score > -np.inf:
                scores[path] = score
        sequences.append(scores)
    return lattice, transitions, sequences


def group_paths(lattice, ranked):
    lengths = np.diff(lattice.sequence_starts)
    paths = np.split(ranked.candidates, np.cumsum(lengths[ranked.sequences]))
    result = [[] for _ in lengths]
    for sequence, score, path in zip(ranked.sequences, ranked.log_scores, paths, strict=False):
        result[sequence].append((tuple(path), score))
    return result


def test_viterbi_finds_a_best_path_or_reports_none(random_lattice):
    lattice, transitions, sequences = random_lattice
    best = viterbi(lattice, transitions, np.inf)
    paths = np.split(best.candidates, lattice.sequence_starts[1:-1])
    for scores, path, score in zip(sequences, paths, best.log_scores, strict=True):
        assert score == max(scores.values(), default=-np.inf)
        assert scores[tuple(path)] == score if scores else (path == -1).all()


def test_posteriors_sum_over_all_paths(random_lattice):
    lattice, transitions, sequences = random_lattice
    expected = np.zeros(len(lattice.states))
    totals = [np.exp(list(scores.values())).sum() for scores in sequences]
    for scores, total in zip(sequences, totals, strict=True):
        for path, score in scores.items():
            expected[list(path)] += np.exp(score) / total
    result = forward_backward(lattice, transitions, np.inf)
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-12)
    np.testing.assert_allclose(np.exp(result.log_totals), totals)


@pytest.mark.parametrize("n", [1, 4, 500])
@pytest.mark.parametrize(
    "labels", [np.arange(STATE_COUNT), np.arange(STATE_COUNT) % 2], ids=["own", "shared"]
)
def test_n_best_ranks_the_distinct_label_sequences(random_lattice, n, labels):
    lattice, transitions, sequences = random_lattice
    ranked = n_best(lattice, transitions, np.inf, n, labels, 500)
    for scores, paths in zip(sequences, group_paths(lattice, ranked), strict=True):
        path_labels = {path: tuple(labels[lattice.states[list(path)]]) for path in scores}
        best_scores = {path_labels[path]: scores[path] for path in sorted(scores, key=scores.get)}
        assert [score for _, score in paths] == sorted(best_scores.values(), reverse=True)[:n]
        assert all(scores[path] == score == best_scores[path_labels[path]] for path, score in paths)
        assert len({path_labels[path] for path, _ in paths}) == len(paths)


def test_all_three_search_the_same_paths_under_a_beam(random_lattice):
    lattice, transitions, _ = random_lattice
    best = viterbi(lattice, transitions, 0.75)
    totals = forward_backward(lattice, transitions, 0.75).log_totals
    ranked = n_best(lattice, transitions, 0.75, 500, np.arange(STATE_COUNT), 500)
    for sequence, paths in enumerate(group_paths(lattice, ranked)):
        scores = [score for _, score in paths]
        assert max(scores, default=-np.inf) == best.log_scores[sequence]
        assert np.exp(scores).sum() == pytest.approx(np.exp(totals[sequence]))
