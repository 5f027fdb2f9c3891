"""Forward-backward in extended range: no underflow, and time proportional to the non-zero entries.

A probability is mantissa * 2 ** exponent, where the exponent is an integer held in a float64 and
is -inf for 0. That has the range of logarithms, and a sum needs no exp or log. A left-to-right
model needs it: late in a long sequence its first states are less probable than any float64, and a
later observation can still make them certain.
"""

import math

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.dense.batching import Batch
from postagger.hmm.dense.dynamics import MIN_FACTOR, Diagonals, Dynamics
from postagger.hmm.dense.inference_input import InferenceInput, PackedSequences, get_optional
from postagger.hmm.dense.vector_ops import LOG_2, allocate_aligned, allocate_zeros, split_exp
from postagger.hmm.results import NO_STATE
from postagger.runtime.jit import inline_kernel, kernel
from postagger.runtime.simd import (
    LANES,
    MIN_EXPONENT,
    broadcast,
    floor_log2,
    load,
    load_masked,
    max_lanes,
    maximum,
    multiply_add,
    power_of_two,
    select_greater,
    store,
    store_masked,
    sum_lanes,
)

_NORMALIZATION_INTERVAL = 8  # steps; each changes a mantissa by a factor from 1 / 4 to 2 * K


class ExtendedTrellis:
    """The forward pass over `batch`, with the methods of `ScaledTrellis`.

    predicted[t](j) = P(o[:t], j at t), and alpha[t](j) = P(o[:t + 1], j at t). In both tables, row
    2 * t holds the mantissas of step t and row 2 * t + 1 the exponents.
    """

    def __init__(self, inference_input: InferenceInput, batch: Batch, carry: Floats | None) -> None:
        self.batch, self._dynamics = batch, inference_input.dynamics
        width = self._dynamics.width
        tables = allocate_aligned(5, batch.step_count, width)
        self._buffer = tables[0]
        self._predicted, self._alpha = tables[1:3].reshape(-1, width), tables[3:].reshape(-1, width)
        self._scratch = allocate_zeros(4, width + 2 * LANES)  # two steps, padded for `Diagonals`
        self.log_likelihoods = np.zeros(batch.steps.sequence_count)
        log_emissions = inference_input.scores.build_log_table(
            batch, self._buffer, self.log_likelihoods
        )
        _forward(
            batch.steps,
            self._dynamics.incoming,
            self._dynamics.split_start if carry is None else carry,
            log_emissions,
            batch.is_continued,
            self._predicted,
            self._alpha,
            self._scratch,
            self.log_likelihoods,
        )

    def get_carry(self) -> Floats:
        return self._predicted[-2:].copy()

    def write_filtered(self, filtered: Floats) -> None:
        _normalize_steps(self._alpha, filtered)

    def run_backward(self, last_gamma: Floats | None) -> Floats:
        shape = self.batch.step_count, self._dynamics.state_count
        self._gamma = self._buffer.ravel()[: math.prod(shape)].reshape(shape)
        if last_gamma is not None:
            self._gamma[-1] = last_gamma
        self._sums = self._sum_groups(self.batch.steps.inputs, len(self._dynamics.stack))
        return self._gamma

    def write_pairs(self, pair_indices: Ints, pairs: Floats) -> None:
        step_count = self.batch.step_count
        sums = self._sum_groups(np.arange(step_count), step_count)
        steps = np.delete(np.arange(step_count), self.batch.steps.get_first_steps())[:, None]
        sources, targets = self._dynamics.edges
        pairs[pair_indices[steps], sources, targets] = sums[steps, self._dynamics.outgoing[1]]

    def sum_pairs(self) -> Floats:
        return self._sums

    @staticmethod
    def unpack_pair_sums(dynamics: Dynamics, sums: Floats) -> Floats:
        """Return the result of `sum_pairs`, or a sum of such results, as (M, K, K)."""
        counts = np.zeros(dynamics.stack.shape)
        counts[:, *dynamics.edges] = sums[:, dynamics.outgoing[1]]
        return counts

    def sample_backward(self, uniforms: Floats, paths: Ints) -> None:
        incoming, batch = self._dynamics.incoming, self.batch
        _sample_backward(
            batch.steps, incoming, batch.is_continued, self._alpha, self._predicted, uniforms, paths
        )

    def _sum_groups(self, groups: Ints, group_count: int) -> Floats:
        """Run the backward pass. Return the sums of xi by group, in the layout of `outgoing`."""
        outgoing = self._dynamics.outgoing[0]
        sums = allocate_zeros(group_count * len(outgoing.columns), LANES)
        _backward(
            self.batch.steps,
            outgoing,
            self.batch.is_continued,
            self._predicted,
            self._alpha,
            self._scratch,
            self._gamma,
            groups,
            sums,
        )
        return sums.reshape(group_count, len(outgoing.columns) * LANES)


def _estimate_pass_cost(steps: PackedSequences, diagonals: Diagonals, *_: object) -> float:
    return steps.step_count * (80 * len(diagonals.block_starts) + 25 * len(diagonals.columns))


@inline_kernel
def _sum_step(table: Floats, t: int) -> tuple[float, float]:
    """Return the mantissa and the exponent of the sum over the states at step `t`."""
    largest, total = broadcast(-np.inf), broadcast(0.0)
    for j in range(0, table.shape[1], LANES):
        largest = maximum(largest, load(table, 2 * t + 1, j))
    exponent = max_lanes(largest)
    for j in range(0, table.shape[1], LANES):
        total = total + load(table, 2 * t, j) * power_of_two(load(table, 2 * t + 1, j) - exponent)
    return sum_lanes(total), exponent


@inline_kernel
def _normalize_step(alpha: Floats, t: int, probabilities: Floats) -> None:
    total, exponent = _sum_step(alpha, t)
    scale = 1 / total if total > 0 else 0.0
    for j in range(0, alpha.shape[1], LANES):
        weights = load(alpha, 2 * t, j) * power_of_two(load(alpha, 2 * t + 1, j) - exponent)
        store_masked(probabilities, t, j, weights * scale)


@kernel(cost=_estimate_pass_cost)
def _forward(
    steps: PackedSequences,
    incoming: Diagonals,
    start: Floats,
    log_emissions: Floats,
    is_continued: bool,
    predicted: Floats,
    alpha: Floats,
    scratch: Floats,
    log_likelihoods: Floats,
) -> None:
    """Fill `predicted` and `alpha`, and add to `log_likelihoods`."""
    starts, rows, inputs = steps
    block_starts, columns, _, mantissas, exponents = incoming
    for sequence in range(len(log_likelihoods)):
        first, last = starts[sequence], starts[sequence + 1]
        for t in range(first, last):
            row, first_row = get_optional(rows, t, t), get_optional(inputs, t, 0) * len(columns)
            current, previous = 2 * (t & 1), 2 - 2 * (t & 1)  # the rows of alpha in `scratch`
            for block in range(len(block_starts) - 1):
                # predicted[t](j) = sum over i of alpha[t - 1](i) * a(i, j)
                j = LANES * block
                if t == first:
                    mantissa, exponent = load(start, 0, j), load(start, 1, j)
                else:
                    mantissa, exponent = broadcast(0.0), broadcast(-np.inf)
                    for n in range(block_starts[block], block_starts[block + 1]):
                        source = load(scratch, previous + 1, columns[n])
                        exponent = maximum(exponent, source + load(exponents, first_row + n, 0))
                    for n in range(block_starts[block], block_starts[block + 1]):
                        source = load(scratch, previous + 1, columns[n])
                        shift = (source + load(exponents, first_row + n, 0)) - exponent
                        weight = load(mantissas, first_row + n, 0)
                        term = load(scratch, previous, columns[n]) * weight
                        mantissa = multiply_add(term, power_of_two(shift), mantissa)
                store(predicted, 2 * t, j, mantissa)
                store(predicted, 2 * t + 1, j, exponent)

                # alpha[t](j) = predicted[t](j) * b(o[t] | j)
                emission_mantissa, emission_exponent = split_exp(load(log_emissions, row, j))
                mantissa, exponent = mantissa * emission_mantissa, exponent + emission_exponent
                if (t - first) % _NORMALIZATION_INTERVAL == 0:
                    excess = floor_log2(mantissa)
                    mantissa, exponent = mantissa * power_of_two(0.0 - excess), exponent + excess
                store(alpha, 2 * t, j, mantissa)
                store(alpha, 2 * t + 1, j, exponent)
                store(scratch, current, LANES + j, mantissa)
                store(scratch, current + 1, LANES + j, exponent)

        if last > first and not is_continued:
            total, total_exponent = _sum_step(alpha, last - 1)
            log_total = math.log(total) + total_exponent * LOG_2 if total > 0 else -np.inf
            log_likelihoods[sequence] += log_total


@kernel(cost=_estimate_pass_cost)
def _backward(
    steps: PackedSequences,
    outgoing: Diagonals,
    is_continued: bool,
    predicted: Floats,
    alpha: Floats,
    scratch: Floats,
    gamma: Floats,
    groups: Ints,
    sums: Floats,
) -> None:
    """Fill `gamma`, and add the xi that leads into step t to the N rows of group groups[t].

    xi[t](i, j) = alpha[t - 1](i) * a(i, j) * gamma[t](j) / predicted[t](j)
    gamma[t - 1](i) = sum over j of xi[t](i, j)
    """
    starts, _, inputs = steps
    block_starts, columns, _, mantissas, exponents = outgoing
    for sequence in range(len(starts) - 1):
        first, last = starts[sequence], starts[sequence + 1]
        if last > first and not is_continued:
            _normalize_step(alpha, last - 1, gamma)
        for t in range(last - 1, first - 1, -1):
            current, following = 2 * (t & 1), 2 - 2 * (t & 1)  # rows of gamma / predicted
            for block in range(len(block_starts) - 1):
                i = LANES * block
                if t == last - 1:
                    posterior = load_masked(gamma, t, i, 0.0)
                else:
                    first_row = get_optional(inputs, t + 1, 0) * len(columns)
                    first_sum = get_optional(groups, t + 1, 0) * len(columns)
                    mantissa, exponent = load(alpha, 2 * t, i), load(alpha, 2 * t + 1, i)
                    posterior = broadcast(0.0)
                    for n in range(block_starts[block], block_starts[block + 1]):
                        target = load(scratch, following + 1, columns[n])
                        shift = (exponent + load(exponents, first_row + n, 0)) - target
                        term = mantissa * load(mantissas, first_row + n, 0) * power_of_two(shift)
                        xi = term * load(scratch, following, columns[n])
                        store(sums, first_sum + n, 0, load(sums, first_sum + n, 0) + xi)
                        posterior = posterior + xi
                posterior = select_greater(posterior, MIN_FACTOR, posterior, 0.0)
                store_masked(gamma, t, i, posterior)
                inverse = 1.0 / maximum(load(predicted, 2 * t, i), MIN_FACTOR)
                store(scratch, current, LANES + i, posterior * inverse)
                store(scratch, current + 1, LANES + i, load(predicted, 2 * t + 1, i))


@kernel(cost=lambda alpha, _: 3 * alpha.size)
def _normalize_steps(alpha: Floats, filtered: Floats) -> None:
    for t in range(len(filtered)):
        _normalize_step(alpha, t, filtered)


@inline_kernel
def _scale_term(mantissa: float, shift: float) -> float:
    return mantissa * 2.0**shift if shift > MIN_EXPONENT else 0.0


@kernel(cost=lambda _, incoming, *arguments: 3 * arguments[-1].size * len(incoming.columns))
def _sample_backward(
    steps: PackedSequences,
    incoming: Diagonals,
    is_continued: bool,
    alpha: Floats,
    predicted: Floats,
    uniforms: Floats,
    paths: Ints,
) -> None:
    """P(i at t | j at t + 1, observations) = alpha[t](i) * a(i, j) / predicted[t + 1](j)"""
    starts, _, inputs = steps
    block_starts, columns, _, mantissas, exponents = incoming
    for sequence in range(len(starts) - 1):
        first, last = starts[sequence], starts[sequence + 1]
        if last == first:
            continue
        total, exponent = _sum_step(alpha, last - 1)
        for path in range(paths.shape[1] if total > 0 and not is_continued else 0):
            remaining = uniforms[last - 1, path] * total
            for i in range(alpha.shape[1]):
                weight = _scale_term(alpha[2 * last - 2, i], alpha[2 * last - 1, i] - exponent)
                if weight > 0 and remaining >= 0:
                    paths[last - 1, path] = i
                remaining -= weight

        for t in range(last - 2, first - 1, -1):
            first_row = get_optional(inputs, t + 1, 0) * len(columns)
            for path in range(paths.shape[1]):
                j = paths[t + 1, path]
                if j == NO_STATE:
                    continue
                remaining, lane = uniforms[t, path] * predicted[2 * t + 2, j], j % LANES
                for n in range(block_starts[j // LANES], block_starts[j // LANES + 1]):
                    if mantissas[first_row + n, lane] > 0 and remaining >= 0:
                        i = columns[n] - LANES + lane
                        shift = alpha[2 * t + 1, i] + exponents[first_row + n, lane]
                        term = alpha[2 * t, i] * mantissas[first_row + n, lane]
                        weight = _scale_term(term, shift - predicted[2 * t + 3, j])
                        if weight > 0:
                            paths[t, path] = i
                        remaining -= weight
