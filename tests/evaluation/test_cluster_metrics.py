"""Scores of induced word classes."""

from itertools import permutations

import numpy as np
import pytest

from postagger.evaluation.cluster_metrics import compute_class_scores, find_best_assignment


@pytest.mark.parametrize("seed", range(30))
def test_best_assignment_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, 6, rng.integers(1, 6, 2))
    wide = table if len(table) <= table.shape[1] else table.T
    assignments = permutations(range(wide.shape[1]), len(wide))
    assert find_best_assignment(table) == max(
        wide[range(len(wide)), list(columns)].sum() for columns in assignments
    )


def test_class_scores():
    # One tag is split evenly between two classes: homogeneity 1, completeness 1 / 1.5.
    assert compute_class_scores(np.array([[2, 0], [2, 0], [0, 4]])) == pytest.approx((1, 0.75, 0.8))
    assert compute_class_scores(np.array([[5]])) == (1, 1, 1)
