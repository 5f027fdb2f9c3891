"""The confidence interval and the paired test, against closed forms and simulation."""

from itertools import product

import numpy as np
import pytest

from postagger.evaluation import significance
from postagger.evaluation.significance import compute_confidence_interval, compute_paired_p_value


def simulate_correct_counts(rng, lengths, error_rates):
    return lengths - rng.binomial(lengths, error_rates)


def simulate_sentences(rng, sentence_count):
    """Return lengths, and error rates with mean 0.05 that vary widely between sentences."""
    return rng.integers(3, 40, sentence_count), rng.beta(0.5, 9.5, sentence_count)


@pytest.mark.parametrize(
    ("correct_count", "token_count", "expected"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1))],
)
def test_interval_of_one_cluster_is_the_wilson_interval(correct_count, token_count, expected):
    interval = compute_confidence_interval(np.array([correct_count]), np.array([token_count]))
    assert interval == pytest.approx(expected, abs=1e-4)


def test_interval_covers_95_percent_when_errors_cluster_by_sentence():
    rng = np.random.default_rng(0)
    covered_count = 0
    for _ in range(2000):
        lengths, error_rates = simulate_sentences(rng, 300)
        correct_counts = simulate_correct_counts(rng, lengths, error_rates)
        lower, upper = compute_confidence_interval(correct_counts, lengths)
        covered_count += lower <= 0.95 <= upper
    assert covered_count / 2000 == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("seed", range(20))
def test_p_value_equals_enumeration_of_all_signs(seed):
    differences = np.random.default_rng(seed).integers(-3, 5, 10)
    sums = np.array(list(product([-1, 1], repeat=10))) @ differences
    expected = (np.abs(sums) >= abs(differences.sum())).mean()
    assert compute_paired_p_value(differences) == pytest.approx(expected)


def test_identical_systems_have_p_value_one():
    assert compute_paired_p_value(np.zeros(50, int)) == 1


def test_equally_accurate_systems_are_rejected_at_the_significance_level():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(1000):
        lengths, error_rates = simulate_sentences(rng, 500)
        first, second = (simulate_correct_counts(rng, lengths, error_rates) for _ in range(2))
        p_values.append(compute_paired_p_value(first - second))
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.015)


def test_normal_approximation_matches_the_exact_test(monkeypatch):
    differences = np.random.default_rng(1).integers(-3, 4, 2000)
    differences[:20] = 3
    exact = compute_paired_p_value(differences)
    monkeypatch.setattr(significance, "MAX_EXACT_DIFFERENCE_SUM", 0)
    assert compute_paired_p_value(differences) == pytest.approx(exact, rel=0.01)
