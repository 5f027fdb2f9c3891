"""The error model: a weighted edit distance that approximates -log P(typed | intended)."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.runtime.jit import allocating_kernel, inline_kernel
from postagger.spelling.letters import PADDING, ROW_WIDTH, Row

UNITS_PER_NAT = 8
INFINITE_COST = 1 << 20


class EditCosts(NamedTuple):
    """The cost of each edit, in 1 / UNITS_PER_NAT nats, indexed by letter codes."""

    substitution: Bytes  # [previous, intended, next, typed]; typed PADDING is a deletion
    insertion: Bytes  # [previous, next, typed]
    digraph: Bytes  # [intended, intended, typed, typed]; (PADDING, x) is the single letter x


@allocating_kernel
def allocate_alignment() -> Ints:
    """Return the table of `compute_edit_cost`, of shape (ROW_WIDTH, ROW_WIDTH).

    Cell [i + 1, j + 1] holds the cost of typing the first j letters for the first i intended ones.
    """
    return np.full((ROW_WIDTH, ROW_WIDTH), INFINITE_COST, np.int32)


@inline_kernel
def compute_edit_cost(
    costs: EditCosts, intended: Bytes, typed: Row, typed_length: int, max_cost: int, table: Ints
) -> int:
    """Return the minimum cost of the edits that turn `intended` into `typed`.

    Return INFINITE_COST as soon as the result is certain to exceed `max_cost`.
    """
    substitution, insertion, digraph = costs.substitution, costs.insertion, costs.digraph
    table[1, 1] = 0
    for j in range(1, typed_length + 1):
        table[1, j + 1] = table[1, j] + insertion[PADDING, intended[1], typed[j]]
    i, previous_minimum = 1, 0
    while intended[i] != PADDING:
        before, letter, after = intended[i - 1], intended[i], intended[i + 1]
        substituted, inserted = substitution[before, letter, after], insertion[letter, after]
        from_letter, from_digraph = digraph[PADDING, letter], digraph[before, letter]
        two_above, above, row = table[i - 1], table[i], table[i + 1]
        row[1] = minimum = cost = above[1] + substituted[PADDING]
        for j in range(typed_length):
            previous_code, code = typed[j], typed[j + 1]
            row[j + 2] = cost = min(
                above[j + 1] + substituted[code],
                above[j + 2] + substituted[PADDING],
                above[j] + from_letter[previous_code, code],
                two_above[j + 1] + from_digraph[PADDING, code],
                two_above[j] + from_digraph[previous_code, code],
                cost + inserted[code],
            )
            minimum = min(minimum, cost)
        if min(minimum, previous_minimum) > max_cost:
            return INFINITE_COST
        i, previous_minimum = i + 1, minimum
    return table[i, typed_length + 1]
