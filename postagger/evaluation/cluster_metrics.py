"""Scores of induced word classes, from their contingency table against gold tags."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints

_UNASSIGNED = -1


class ClassScores(NamedTuple):
    many_to_one: float  # accuracy when each class is mapped to its most frequent gold tag
    one_to_one: float  # accuracy under the optimal assignment of classes to tags
    v_measure: float

    def to_json(self) -> dict[str, float]:
        return {
            "many_to_one": self.many_to_one,
            "one_to_one": self.one_to_one,
            "v_measure": self.v_measure,
        }


def build_contingency_table(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Ints:
    """Return the table of the given `shape` that counts each pair (`rows[i]`, `columns[i]`)."""
    row_count, column_count = shape
    cells = rows.astype(np.int64) * column_count + columns
    return np.bincount(cells, minlength=row_count * column_count).reshape(shape)


def compute_class_scores(table: Ints) -> ClassScores:
    """Score a clustering. `table[c, t]` counts the tokens of class c whose gold tag is t."""
    joint = table / table.sum()
    entropy_sum = _compute_entropy(joint.sum(1)) + _compute_entropy(joint.sum(0))
    mutual_information = entropy_sum - _compute_entropy(joint.ravel())
    return ClassScores(
        many_to_one=float(joint.max(1).sum()),
        one_to_one=find_best_assignment(table) / int(table.sum()),
        v_measure=2 * mutual_information / entropy_sum if entropy_sum else 1.0,
    )


def _compute_entropy(probabilities: Floats) -> float:
    probabilities = probabilities[probabilities > 0]
    return float(-(probabilities * np.log(probabilities)).sum())


def find_best_assignment(table: Ints) -> int:
    """Return the maximum sum of cells with no two in one row or column (the Hungarian method)."""
    costs = -(table if len(table) <= table.shape[1] else table.T).astype(np.int64)
    row_count, column_count = costs.shape
    root = column_count  # a virtual column at which each augmenting path starts
    row_potentials, column_potentials = np.zeros(row_count), np.zeros(column_count + 1)
    assigned_rows = np.full(column_count + 1, _UNASSIGNED)
    for row in range(row_count):
        # Grow a tree of minimum-cost alternating paths until it reaches an unassigned column.
        assigned_rows[root], column = row, root
        slack = np.full(column_count + 1, np.inf)
        predecessors = np.zeros(column_count + 1, np.int64)
        is_visited = np.zeros(column_count + 1, np.bool_)
        while (source := assigned_rows[column]) != _UNASSIGNED:
            is_visited[column] = True
            reduced = np.append(costs[source] - row_potentials[source], np.inf) - column_potentials
            is_improved = ~is_visited & (reduced < slack)
            slack[is_improved], predecessors[is_improved] = reduced[is_improved], column
            column = int(np.where(is_visited, np.inf, slack).argmin())
            delta = slack[column]
            row_potentials[assigned_rows[is_visited]] += delta
            column_potentials[is_visited] -= delta
            slack[~is_visited] -= delta
        while column != root:
            predecessor = predecessors[column]
            assigned_rows[column], column = assigned_rows[predecessor], predecessor
    columns = np.flatnonzero(assigned_rows[:root] != _UNASSIGNED)
    return -int(costs[assigned_rows[columns], columns].sum())
