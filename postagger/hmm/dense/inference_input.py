"""What the dense algorithms read: a model's dynamics, some sequences, and their emission scores."""

from typing import NamedTuple

from postagger.containers.array_types import Ints
from postagger.hmm.dense.dynamics import Dynamics
from postagger.runtime.jit import inline_kernel, unsigned
lazy from postagger.hmm.dense.emission_scores import EmissionScores


class PackedSequences(NamedTuple):
    """Concatenated sequences."""

    starts: Ints  # (S + 1,): sequence s has the steps starts[s] to starts[s + 1]
    rows: Ints  # (T,): each step's row in the table of emission scores; empty if that is row t
    inputs: Ints  # (T,): the transition matrix that leads into each step; empty if M is 1

    @property
    def step_count(self) -> int:
        return int(self.starts[-1])

    @property
    def sequence_count(self) -> int:
        return len(self.starts) - 1

    def get_first_steps(self) -> Ints:
        """Return the first step of each sequence that is not empty."""
        return self.starts[:-1][self.starts[:-1] < self.starts[1:]]


class InferenceInput(NamedTuple):
    dynamics: Dynamics
    steps: PackedSequences
    scores: EmissionScores


@inline_kernel
def get_optional(indices: Ints, t: int, default: int) -> int:
    """Return `indices[t]`, or `default` if `indices` is empty."""
    return indices[unsigned(t)] if len(indices) else default
