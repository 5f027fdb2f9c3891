"""Forward-backward on scaled probabilities: the fast path, in O(K ** 2) per step.

Every factor is 0 or at least MIN_FACTOR, to which a smaller one is rounded up. So a product is 0
only if it is impossible, and rounding adds about MIN_FACTOR to a sum. That is negligible in a sum
of at least MIN_ACCURATE_SUM. A smaller sum raises `UnderflowError`, and `extended` takes over.
"""

import math
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.dense.batching import Batch
from postagger.hmm.dense.dynamics import MIN_FACTOR, Dynamics
from postagger.hmm.dense.inference_input import InferenceInput, PackedSequences, get_optional
from postagger.hmm.dense.vector_ops import (
    UNROLL,
    allocate_aligned,
    allocate_zeros,
    multiply_row,
    sum_product,
    vector_exp,
)
from postagger.hmm.results import NO_STATE
from postagger.runtime.jit import inline_kernel, kernel, prefetch, unsigned
from postagger.runtime.simd import (
    LANES,
    Vector,
    any_greater,
    broadcast,
    load,
    load_masked,
    maximum,
    minimum,
    multiply_add,
    select_greater,
    store,
    store_masked,
    sum_lanes,
)

MIN_ACCURATE_SUM = 1e-130
_RESCALE_BELOW = 1e-25  # early, so that MIN_FACTOR stays far below any count that EM may increase
_GROUP_SIZE = 4  # sequences advance in turn, so that the processor overlaps their recurrences
_MAX_NARROW_SIZE = 2 * LANES  # with more states, `multiply_row` is faster than `sum_product`
_TILE_STEPS = 32  # so that the rows of a tile stay in the L1 cache


class UnderflowError(ArithmeticError):
    """A possible state is too improbable for scaled arithmetic."""


class _Tables(NamedTuple):
    matrices: Floats  # the transitions for going forward, or their transposes for going backward
    predicted: Floats  # (T, W)
    alpha: Floats  # (T, W)
    product: Floats  # (1, W): scratch space
    state_count: int
    is_continued: bool


class ScaledTrellis:
    """The forward pass over `batch`. `carry` comes from the segment before it, if any.

    Each row is known only up to a constant factor:
    predicted[t](j) = P(o[:t], j at t), on the scale of alpha[t - 1]
    alpha[t](j) = P(o[:t + 1], j at t)
    """

    def __init__(self, inference_input: InferenceInput, batch: Batch, carry: Floats | None) -> None:
        self.batch, self._dynamics = batch, inference_input.dynamics
        factors = self._dynamics.factors
        size = batch.step_count
        rows = allocate_aligned(3 * size + 1, self._dynamics.width)
        self._buffer, self._predicted = rows[:size], rows[size : 2 * size]
        self._alpha, self._product = rows[2 * size : -1], rows[-1:]
        self.log_likelihoods = np.zeros(batch.steps.sequence_count)
        scores = inference_input.scores
        emissions = probabilities = scores.get_probability_table()
        if emissions is None:
            emissions = scores.build_log_table(batch, self._buffer, self.log_likelihoods)
        start, has_logs = factors.start if carry is None else carry, probabilities is None
        arguments = emissions, has_logs, start, self._get_tables(factors.transitions)
        if not _forward(batch.steps, *arguments, self.log_likelihoods):
            raise UnderflowError

    def get_carry(self) -> Floats:
        return self._predicted[-1:].copy()

    def write_filtered(self, filtered: Floats) -> None:
        _normalize_rows(self._alpha, filtered)

    def run_backward(self, last_gamma: Floats | None) -> Floats:
        """Return gamma, (T, K). `last_gamma` (K,) comes from the next segment, if there is one."""
        shape = self.batch.step_count, self._dynamics.state_count
        gamma = self._buffer.ravel()[: math.prod(shape)].reshape(shape)
        if last_gamma is not None:
            gamma[-1] = last_gamma
        _backward(self.batch.steps, gamma, self._get_tables(self._dynamics.factors.transposed))
        return gamma

    def write_pairs(self, pair_indices: Ints, pairs: Floats) -> None:
        """After `run_backward`, write the xi that leads into step t to pairs[pair_indices[t]]."""
        tables = self._get_tables(self._dynamics.factors.transitions)
        _store_pairs(
            self.batch.steps, pairs.reshape(-1, pairs.shape[2]), tables, pair_indices, False
        )

    def sum_pairs(self) -> Floats:
        """After `run_backward`, return the sums of xi over time, for `unpack_pair_sums`."""
        steps, size, width = self.batch.steps, self._dynamics.state_count, self._dynamics.width
        if len(steps.inputs):
            sums = allocate_zeros(len(self._dynamics.stack) * size, width)
            tables = self._get_tables(self._dynamics.factors.transitions)
            _store_pairs(steps, sums, tables, steps.inputs, True)
            return sums.reshape(-1, size, width)[:, :, :size]
        sums = allocate_zeros(width, width)
        _add_outer_products(self._alpha, self._predicted, size, sums)
        sums *= self._dynamics.factors.transitions[:width]
        return sums[None, :size, :size]

    @staticmethod
    def unpack_pair_sums(dynamics: Dynamics, sums: Floats) -> Floats:
        return sums

    def sample_backward(self, uniforms: Floats, paths: Ints) -> None:
        """Fill `paths` (T, N), whose last row is given if the batch is continued."""
        tables = self._get_tables(self._dynamics.factors.transposed)
        _sample_backward(self.batch.steps, tables, uniforms, paths)

    def _get_tables(self, matrices: Floats) -> _Tables:
        state_count, is_continued = self._dynamics.state_count, self.batch.is_continued
        return _Tables(
            matrices, self._predicted, self._alpha, self._product, state_count, is_continued
        )


def estimate_pass_cost(steps: PackedSequences, table: Floats, *_: object) -> float:
    """Return the microseconds of one interpreted pass. `table` has a column per state."""
    return steps.step_count * (60 + table.shape[1] ** 2)


@inline_kernel
def _apply_emission(
    predicted: Vector, emissions: Floats, has_logs: bool, row: int, column: int
) -> Vector:
    """Return predicted * b(o | j) as a factor: at least MIN_FACTOR, unless either is 0."""
    scores, impossible = load(emissions, row, column), -np.inf if has_logs else 0.0
    factors = vector_exp(scores) if has_logs else select_greater(scores, MIN_FACTOR, scores, 0.0)
    lower_bound = select_greater(predicted, 0.0, MIN_FACTOR, 0.0)
    return maximum(predicted * factors, select_greater(scores, impossible, lower_bound, 0.0))


@inline_kernel
def _invert(values: Vector) -> Vector:
    return select_greater(values, 0.0, 1.0 / values, 0.0)


@inline_kernel
def _sum_row(table: Floats, row: int) -> float:
    total = broadcast(0.0)
    for j in range(0, table.shape[1], LANES):
        total = total + load(table, row, j)
    return sum_lanes(total)


@inline_kernel
def _get_group(starts: Ints, first_sequence: int) -> tuple[int, int]:
    """Return the end of the group that starts at `first_sequence`, and its longest length."""
    last_sequence, max_length = min(first_sequence + _GROUP_SIZE, len(starts) - 1), 0
    for sequence in range(first_sequence, last_sequence):
        max_length = max(max_length, starts[sequence + 1] - starts[sequence])
    return last_sequence, max_length


@kernel(cost=estimate_pass_cost)
def _forward(
    steps: PackedSequences,
    emissions: Floats,
    has_logs: bool,
    start: Floats,
    tables: _Tables,
    log_likelihoods: Floats,
) -> bool:
    """Fill `tables`, and add to `log_likelihoods`. Return False on underflow."""
    starts, alpha, state_count = steps.starts, tables.alpha, tables.state_count
    arguments = steps, emissions, has_logs, start, tables, log_likelihoods
    if state_count <= LANES:  # a constant size lets the compiler remove the loops over states
        is_accurate = _fill_alpha(*arguments, int(LANES))
    else:
        is_accurate = _fill_alpha(*arguments, state_count)
    if tables.is_continued or not is_accurate:
        return is_accurate

    # P(o) = sum over j of alpha[T](j)
    for sequence in range(len(log_likelihoods)):
        if starts[sequence] < starts[sequence + 1]:
            total = _sum_row(alpha, starts[sequence + 1] - 1)
            is_accurate &= not 0 < total < MIN_ACCURATE_SUM
            log_likelihoods[sequence] += math.log(total) if total > 0 else -np.inf
    return is_accurate


@inline_kernel
def _fill_alpha(
    steps: PackedSequences,
    emissions: Floats,
    has_logs: bool,
    start: Floats,
    tables: _Tables,
    log_scales: Floats,
    size: int,
) -> bool:
    starts, rows, inputs = steps
    transitions, predicted, alpha, product, _, _ = tables
    width = alpha.shape[1]
    for first_sequence in range(0, len(log_scales), _GROUP_SIZE):
        last_sequence, max_length = _get_group(starts, first_sequence)
        for position in range(max_length):
            for sequence in range(first_sequence, last_sequence):
                t = starts[unsigned(sequence)] + position
                if t >= starts[unsigned(sequence + 1)]:
                    continue

                # predicted[t](j) = sum over i of alpha[t - 1](i) * a(i, j)
                # alpha[t](j) = predicted[t](j) * b(o[t] | j)
                row, first_row = get_optional(rows, t, t), get_optional(inputs, t, 0) * width
                if position > 0 and size > _MAX_NARROW_SIZE:
                    multiply_row(alpha, t - 1, transitions, first_row, size, product)
                smallest = broadcast(1.0)
                for j in range(0, size, LANES):
                    if position == 0:
                        arriving = load(start, 0, j)
                    elif size > _MAX_NARROW_SIZE:
                        arriving = load(product, 0, j)
                    else:
                        arriving = sum_product(alpha, t - 1, transitions, first_row, j, size)
                    store(predicted, t, j, arriving)
                    store(alpha, t, j, _apply_emission(arriving, emissions, has_logs, row, j))
                    smallest = select_greater(arriving, 0.0, minimum(smallest, arriving), smallest)
                    if size > LANES:
                        next_row = get_optional(rows, min(t + 1, len(alpha) - 1), t)
                        prefetch(emissions, next_row * width + j)

                if position > 0 and any_greater(_RESCALE_BELOW, smallest):
                    if any_greater(MIN_ACCURATE_SUM, smallest):
                        return False
                    log_scales[sequence] += _rescale_step(tables, t, emissions, has_logs, row)
    return True


@inline_kernel
def _rescale_step(tables: _Tables, t: int, emissions: Floats, has_logs: bool, row: int) -> float:
    """Normalize alpha[t - 1], update step `t` to match, and return the log of the divisor."""
    predicted, alpha = tables.predicted, tables.alpha
    total = _sum_row(alpha, t - 1)
    for j in range(0, alpha.shape[1], LANES):
        arriving = load(predicted, t, j) * (1 / total)
        store(alpha, t - 1, j, load(alpha, t - 1, j) * (1 / total))
        store(predicted, t, j, arriving)
        store(alpha, t, j, _apply_emission(arriving, emissions, has_logs, row, j))
    return math.log(total)


@kernel(cost=estimate_pass_cost)
def _backward(steps: PackedSequences, gamma: Floats, tables: _Tables) -> None:
    """Fill `gamma`, and replace predicted[t] by b(o[t]) * beta[t], or by 0 at a first step.

    Beta is scaled so that alpha * beta sums to 1 at every step, or to 0 if there is no path.
    """
    if tables.state_count <= LANES:
        _fill_gamma(steps, gamma, tables, int(LANES))
    else:
        _fill_gamma(steps, gamma, tables, tables.state_count)


@inline_kernel
def _fill_gamma(steps: PackedSequences, gamma: Floats, tables: _Tables, size: int) -> None:
    starts, _, inputs = steps
    transposed, predicted, alpha, product, _, is_continued = tables
    width = alpha.shape[1]
    for first_sequence in range(0, len(starts) - 1, _GROUP_SIZE):
        last_sequence, max_length = _get_group(starts, first_sequence)
        for distance in range(max_length):  # from the end of each sequence
            for sequence in range(first_sequence, last_sequence):
                first, t = starts[unsigned(sequence)], starts[unsigned(sequence + 1)] - 1 - distance
                if t < first:
                    continue

                # beta[t](i) = sum over j of a(i, j) * b(o[t + 1] | j) * beta[t + 1](j)
                # gamma[t](i) = alpha[t](i) * beta[t](i)
                first_row = get_optional(inputs, t + 1, 0) * width if distance > 0 else 0
                if distance > 0 and size > _MAX_NARROW_SIZE:
                    multiply_row(predicted, t + 1, transposed, first_row, size, product)
                for i in range(0, size, LANES):
                    if distance > 0 and size > _MAX_NARROW_SIZE:
                        posterior: Vector = load(alpha, t, i) * load(product, 0, i)
                        prefetch(alpha, (t - 1) * width + i)
                        prefetch(predicted, (t - 1) * width + i)
                        prefetch(gamma, (t - 1) * size + i)
                    elif distance > 0:
                        beta = sum_product(predicted, t + 1, transposed, first_row, i, size)
                        posterior = load(alpha, t, i) * beta
                    elif is_continued:
                        posterior = load_masked(gamma, t, i, 0.0)
                    else:
                        posterior = load(alpha, t, i) * _invert(broadcast(_sum_row(alpha, t)))
                    posterior = select_greater(posterior, MIN_FACTOR, posterior, 0.0)
                    store_masked(gamma, t, i, posterior)

                    # b(o[t] | i) * beta[t](i) = gamma[t](i) / predicted[t](i)
                    inverse = _invert(load(predicted, t, i))
                    store(predicted, t, i, posterior * inverse if t > first else broadcast(0.0))


@kernel(cost=lambda alpha, *_: alpha.size * alpha.shape[1] / 3)
def _add_outer_products(alpha: Floats, weighted_beta: Floats, size: int, sums: Floats) -> None:
    """Add the sum over t of alpha[t](i) * weighted_beta[t + 1](j) to sums[i, j], for i < size."""
    for first in range(0, len(alpha) - 1, _TILE_STEPS):
        for block in range((size + UNROLL - 1) // UNROLL):
            i = UNROLL * block
            for j in range(0, sums.shape[1], LANES):
                a, b = load(sums, i, j), load(sums, i + 1, j)
                c, d = load(sums, i + 2, j), load(sums, i + 3, j)
                for t in range(first, min(first + _TILE_STEPS, len(alpha) - 1)):
                    following, row = load(weighted_beta, t + 1, j), unsigned(t)
                    a = multiply_add(alpha[row, i], following, a)
                    b = multiply_add(alpha[row, i + 1], following, b)
                    c = multiply_add(alpha[row, i + 2], following, c)
                    d = multiply_add(alpha[row, i + 3], following, d)
                store(sums, i, j, a)
                store(sums, i + 1, j, b)
                store(sums, i + 2, j, c)
                store(sums, i + 3, j, d)


@kernel(cost=estimate_pass_cost)
def _store_pairs(
    steps: PackedSequences, pairs: Floats, tables: _Tables, groups: Ints, accumulate: bool
) -> None:
    """Write xi[t] to the K rows of `pairs` from groups[t] * K, or add it to rows of width W.

    xi[t](i, j) = alpha[t - 1](i) * a(i, j) * b(o[t] | j) * beta[t](j)
    """
    starts, _, inputs = steps
    transitions, weighted_beta, alpha, _, state_count, _ = tables
    width = alpha.shape[1]
    for sequence in range(len(starts) - 1):
        for t in range(starts[sequence] + 1, starts[sequence + 1]):
            first_row, first_pair = get_optional(inputs, t, 0) * width, groups[t] * state_count
            for j in range(0, width, LANES):
                following = load(weighted_beta, t, j)
                for i in range(state_count):
                    xi = alpha[t - 1, i] * following * load(transitions, first_row + i, j)
                    if accumulate:
                        xi = xi + load(pairs, first_pair + i, j)
                    store_masked(pairs, first_pair + i, j, xi)


@kernel(cost=lambda alpha, _: 2 * alpha.size)
def _normalize_rows(alpha: Floats, filtered: Floats) -> None:
    for t in range(len(filtered)):
        total = _sum_row(alpha, t)
        scale = 1 / total if total > 0 else 0.0
        for j in range(0, alpha.shape[1], LANES):
            store_masked(filtered, t, j, load(alpha, t, j) * scale)


@kernel(cost=lambda _, tables, uniforms, __: uniforms.size * tables.alpha.shape[1])
def _sample_backward(
    steps: PackedSequences, tables: _Tables, uniforms: Floats, paths: Ints
) -> None:
    """P(i at t | j at t + 1, observations) = alpha[t](i) * a(i, j) / predicted[t + 1](j)"""
    starts, _, inputs = steps
    transposed, predicted, alpha, _, _, is_continued = tables
    width = alpha.shape[1]
    for sequence in range(len(starts) - 1):
        first, last = starts[sequence], starts[sequence + 1]
        if last == first or _sum_row(alpha, last - 1) == 0:
            continue
        for t in range(last - 1 - int(is_continued), first - 1, -1):
            is_last = t == last - 1
            first_row = 0 if is_last else get_optional(inputs, t + 1, 0) * width
            for path in range(paths.shape[1]):
                j = 0 if is_last else paths[t + 1, path]
                if j == NO_STATE:  # a later segment is impossible
                    return
                total = _sum_row(alpha, t) if is_last else predicted[t + 1, j]
                remaining, state = uniforms[t, path] * total, 0
                for i in range(width):
                    weight = alpha[t, i] * (1.0 if is_last else transposed[first_row + j, i])
                    state = i if (weight > 0) & (remaining >= 0) else state
                    remaining -= weight
                paths[t, path] = state
