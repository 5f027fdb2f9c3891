"""The N best paths through a lattice, by enumeration of sidetrack edges (Eppstein, 1998).

Traced from its end, every path follows Viterbi's back pointers except at a few arcs, its
sidetracks, and its loss against the best path is the sum of theirs. So the paths form a tree, in
which a child is its parent with one more sidetrack nearer the start. A path ranks below its parent
and its better siblings, so each path popped from the heap pushes at most two: its best child and
its next sibling.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.hmm.sparse.lattice import Lattice, Transitions
from postagger.hmm.sparse.viterbi import (
    NO_NODE,
    Arcs,
    Trellis,
    allocate_trellis,
    fill_trellis,
    list_arcs,
)
from postagger.runtime.jit import inline_kernel, kernel


class RankedPaths(NamedTuple):
    """Paths in order of sequence and then of rank. An impossible sequence has none."""

    sequences: Ints  # (path count,): the index of each path's sequence
    log_scores: Floats  # (path count,)
    candidates: Ints  # int32: the paths concatenated, each as long as its sequence


class _PathTree(NamedTuple):
    """The paths ranked so far, each as its parent and the sidetrack edge that it adds."""

    parents: Ints
    heads: Ints  # the node that the sidetrack enters
    tails: Ints  # the node that it leaves, before which the path has no sidetrack
    losses: Floats  # the best path's score minus this path's


def n_best(
    lattice: Lattice,
    transitions: Transitions,
    beam: float,
    n: int,
    labels: Ints,
    max_expansions: int,
) -> RankedPaths:
    """Return up to `n` paths per sequence, among those that Viterbi keeps at the same `beam`.

    `labels` (int64) has one entry per state. Of paths with equal labels only the best is returned,
    and at most `max_expansions` paths per sequence are examined. With distinct labels,
    `max_expansions = n` and an infinite beam, the result is exact.
    """
    starts = lattice.sequence_starts
    capacity = n * (len(starts) - 1)
    paths = RankedPaths(
        np.empty(capacity, np.int64), np.empty(capacity), np.empty(n * starts[-1], np.int32)
    )
    path_count = _fill_paths(lattice, transitions, beam, n, labels, max_expansions, paths)
    sequences = paths.sequences[:path_count]
    step_count = (starts[sequences + 1] - starts[sequences]).sum()
    return RankedPaths(sequences, paths.log_scores[:path_count], paths.candidates[:step_count])


@kernel(cost=lambda lattice, _, __, n, *___: (30 + 4 * n) * len(lattice.states))
def _fill_paths(
    lattice: Lattice,
    transitions: Transitions,
    beam: float,
    n: int,
    labels: Ints,
    max_expansions: int,
    paths: RankedPaths,
) -> int:
    """Write the result of `n_best` to `paths`, and return the number of paths."""
    starts = lattice.sequence_starts
    trellis = allocate_trellis(lattice, transitions)
    tree = _PathTree(
        np.empty(max_expansions, np.int64),
        np.empty(max_expansions, np.int64),
        np.empty(max_expansions, np.int64),
        np.empty(max_expansions),
    )
    path_count = step_count = 0
    for sequence in range(len(starts) - 1):
        end = fill_trellis(trellis, lattice, transitions, sequence, beam)
        if end == NO_NODE:
            continue
        arcs = list_arcs(trellis, lattice, transitions, end)
        length = starts[sequence + 1] - starts[sequence]
        stack = np.empty(length + 2, np.int64)
        label_hashes = {np.int64(0)}
        heap: list[tuple[float, Any, Any, Any]] = [
            (0.0, np.int64(NO_NODE), np.int64(NO_NODE), np.int64(end))
        ]
        for path in range(max_expansions):
            if not heap or len(label_hashes) > n:
                break
            loss, parent, arc, node = heapq.heappop(heap)
            tree.parents[path], tree.heads[path], tree.losses[path] = parent, node, loss
            tree.tails[path] = end if path == 0 else arcs.sources[arc]

            candidates = paths.candidates[step_count : step_count + length]
            _trace_path(trellis, tree, path, stack, candidates)
            label_hash = _hash_labels(lattice, labels, candidates)
            if label_hash not in label_hashes:
                label_hashes.add(label_hash)
                paths.sequences[path_count] = sequence
                paths.log_scores[path_count] = trellis.scores[end] - loss
                path_count, step_count = path_count + 1, step_count + length

            for base, previous_arc in ((np.int64(path), np.int64(NO_NODE)), (parent, arc)):
                if base != NO_NODE:
                    arc_loss, sidetrack, head = _find_next_sidetrack(
                        trellis, arcs, tree.tails[base], previous_arc, node
                    )
                    if sidetrack != NO_NODE:
                        heapq.heappush(heap, (tree.losses[base] + arc_loss, base, sidetrack, head))
    return path_count


@inline_kernel
def _compute_loss(trellis: Trellis, arcs: Arcs, arc: int | np.integer, node: int) -> float:
    return max(0.0, trellis.scores[node] - trellis.scores[arcs.sources[arc]] - arcs.scores[arc])


@inline_kernel
def _find_next_sidetrack(
    trellis: Trellis, arcs: Arcs, tail: int, previous_arc: int | np.integer, previous_head: int
) -> tuple[float, int, int]:
    """Return (loss, arc, head) of the sidetrack that ranks next after `previous_arc`.

    Only sidetracks into the best path to `tail` are considered.
    """
    lower_bound = -1.0
    if previous_arc != NO_NODE:
        lower_bound = _compute_loss(trellis, arcs, previous_arc, previous_head)
    min_loss, best_arc, best_head = np.inf, NO_NODE, NO_NODE
    node = tail
    while node != 0:
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            loss = _compute_loss(trellis, arcs, arc, node)
            if (
                (loss < min_loss or (loss == min_loss and arc < best_arc))
                and (loss > lower_bound or (loss == lower_bound and arc > previous_arc))
                and arcs.sources[arc] != trellis.sources[node]
            ):
                min_loss, best_arc, best_head = loss, arc, node
        node = trellis.sources[node]
    return min_loss, best_arc, best_head


@inline_kernel
def _trace_path(
    trellis: Trellis, tree: _PathTree, path: int, stack: Ints, candidates: Ints
) -> None:
    """Write `path` to `candidates`. `stack` is a workspace for the path and its ancestors."""
    depth = 0
    while path != 0:
        stack[depth] = path
        depth, path = depth + 1, tree.parents[path]
    node = tree.tails[0]
    for step in range(len(candidates) - 1, -1, -1):
        if depth and tree.heads[stack[depth - 1]] == node:
            depth -= 1
            node = tree.tails[stack[depth]]
        else:
            node = trellis.sources[node]
        candidates[step] = trellis.candidates[node]


@inline_kernel
def _hash_labels(lattice: Lattice, labels: Ints, candidates: Ints) -> np.int64:
    """Return a hash of a path's labels. It is odd, so never the zero that seeds the set."""
    key = HASH_MULTIPLIER
    for candidate in candidates:
        key = (key ^ labels[lattice.states[candidate]]) * HASH_MULTIPLIER
        key ^= key >> 29
    return (key << 1) | 1
