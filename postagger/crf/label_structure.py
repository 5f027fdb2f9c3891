"""Labels factored into components, so that similar labels share weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_indices, compute_row_offsets
from postagger.runtime.blocks import BLOCK_WIDTH


class LabelStructure(NamedTuple):
    """A label's score is the sum of its components' scores.

    The first `dense_count` components are scored at every step, and decide which labels are
    candidates. The others are scored only for candidates. Sums of dense components are computed
    along a prefix tree, whose root is node 0 and whose last nodes are the labels.
    """

    starts: Ints  # int64 (label count + 1,): row offsets into `components`
    components: Ints  # int32: each label's components, in ascending order
    dense_count: int  # a multiple of BLOCK_WIDTH
    parents: Ints  # int32 (node count,)
    node_components: Ints  # int32 (node count,): `dense_count` for a node that adds nothing
    is_flat: bool  # whether label i has only the dense component i, so that the tree is not needed

    @staticmethod
    def from_rows(rows: Sequence[Sequence[int]], dense_count: int) -> LabelStructure:
        """Build the structure in which label i has the components `rows[i]`."""
        rows = list(map(sorted, rows))
        nodes = {(0, dense_count): 0}  # by (parent, component)
        leaves = []
        for row in rows:
            *prefix, last = [c for c in row if c < dense_count] or [dense_count]
            parent = 0
            for component in prefix:
                parent = nodes.setdefault((parent, component), len(nodes))
            leaves.append((parent, last))
        parents, node_components = np.array([*nodes, *leaves], np.int32).T.copy()
        starts = compute_row_offsets(list(map(len, rows)))
        components = np.array([*row for row in rows], np.int32)
        is_flat = len(rows) <= dense_count == BLOCK_WIDTH and rows == [
            [label] for label in range(len(rows))
        ]
        return LabelStructure(starts, components, dense_count, parents, node_components, is_flat)

    def expand_transitions(self, component_transitions: Floats) -> Floats:
        """Return label transitions as sums over pairs of components.

        Both matrices are `[previous, next]` with the boundary last. Components that are not in
        `component_transitions` contribute nothing.
        """
        size = len(component_transitions)
        membership = np.zeros((len(self.starts), size), np.float32)
        is_used = self.components < size - 1
        membership[compute_row_indices(self.starts)[is_used], self.components[is_used]] = 1
        membership[-1, -1] = 1
        return membership @ component_transitions @ membership.T
