"""A confidence interval for accuracy, and a paired significance test.

Errors within a sentence are correlated, so the sentence is the sampling unit of both.
"""

import math

import numpy as np

from postagger.containers.array_types import Ints

Z_95 = 1.959963984540054  # the 97.5th percentile of the standard normal distribution
# The exact test is quadratic in the sum of the absolute differences. Above this sum it is replaced
# by its normal approximation.
MAX_EXACT_DIFFERENCE_SUM = 20_000


def compute_confidence_interval(correct_counts: Ints, token_counts: Ints) -> tuple[float, float]:
    """Return the 95% Wilson score interval of accuracy, for a sample clustered by sentence.

    Both arguments have shape (sentence count,). The token count in Wilson's formula is divided by
    Kish's design effect: the variance of accuracy across sentences over its binomial variance.
    """
    token_count, sentence_count = int(token_counts.sum()), len(token_counts)
    accuracy = int(correct_counts.sum()) / token_count
    binomial_variance = token_count * accuracy * (1 - accuracy)
    design_effect = 1.0
    if binomial_variance > 0 and sentence_count > 1:
        residuals = correct_counts - accuracy * token_counts
        variance = float(np.square(residuals).sum()) * sentence_count / (sentence_count - 1)
        design_effect = max(1.0, variance / binomial_variance)
    shrinkage = Z_95**2 * design_effect / token_count
    center = (accuracy + shrinkage / 2) / (1 + shrinkage)
    radius = math.sqrt(shrinkage * (accuracy * (1 - accuracy) + shrinkage / 4)) / (1 + shrinkage)
    return max(0.0, min(center - radius, accuracy)), min(1.0, max(center + radius, accuracy))


def compute_paired_p_value(differences: Ints) -> float:
    """Return the two-sided p-value of the paired permutation test.

    `differences` has shape (sentence count,): one system's correct tokens minus the other's. Under
    the null hypothesis the systems are exchangeable, so each difference has a random sign.
    """
    magnitudes = np.sort(np.abs(differences[differences != 0]))
    observed, total = abs(int(differences.sum())), int(magnitudes.sum())
    if observed == 0:
        return 1.0
    if total > MAX_EXACT_DIFFERENCE_SUM:
        # Attainable sums are 2 apart, so the continuity correction is 1.
        return math.erfc((observed - 1) / math.sqrt(2 * np.square(magnitudes, dtype=float).sum()))

    # distribution[s] = P(the differences that receive a positive sign sum to s)
    distribution, length = np.zeros(total + 1), 1
    distribution[0] = 1.0
    for magnitude in magnitudes.tolist():
        distribution[magnitude : length + magnitude] += distribution[:length]
        length += magnitude
        distribution[:length] /= 2
    return min(1.0, 2 * float(distribution[(total + observed) // 2 :].sum()))
