"""Search over a sparse lattice: a few scored candidates at each step, out of many states.

The taggers and the spelling corrector differ in how they score a `Lattice` and its `Transitions`.
They share these algorithms. Nothing here checks its arguments.
"""

from postagger.hmm.sparse.forward_backward import Posteriors, forward_backward
from postagger.hmm.sparse.lattice import Lattice, Transitions
from postagger.hmm.sparse.n_best import RankedPaths, n_best
from postagger.hmm.sparse.viterbi import BestPaths, viterbi

__all__ = [
    "BestPaths",
    "Lattice",
    "Posteriors",
    "RankedPaths",
    "Transitions",
    "forward_backward",
    "n_best",
    "viterbi",
]
