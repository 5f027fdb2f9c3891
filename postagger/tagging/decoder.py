"""A model's scorer, with the word tables that make it faster as it is used."""

from collections.abc import Callable
from typing import Any

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.crf.cascade import Exits
from postagger.crf.local_scores import Pruning
from postagger.hmm.sparse import Lattice
from postagger.runtime.jit import bind_kernel
from postagger.tagging.decoding import (
    BATCH_TOKENS,
    BEST_PATH_SEARCH,
    NO_GROUPS,
    Search,
    add_missing_labels,
    compute_lattice_width,
    fill_lattice,
    fill_states,
    fill_tag_lists,
)
from postagger.tagging.posteriors import compute_tag_probabilities
from postagger.tagging.scorer import Scorer
from postagger.tagging.word_table import allocate_word_table, compute_table_capacity
from postagger.text import Tokens


class _Workspace(dict[Callable[..., Any], Callable[..., Any]]):
    """Maps a kernel to its binding to the scorer and to one word table."""

    def __init__(self, scorer: Scorer, capacity: int) -> None:
        self._leading = scorer, allocate_word_table(scorer, capacity)

    def __missing__(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        return self.setdefault(kernel, bind_kernel(kernel, *self._leading))


class Decoder:
    """The one owner of a model's mutable state. No result depends on that state.

    Each call borrows an idle workspace, so there are as many as there have been concurrent calls.
    One whose call is interrupted is dropped, since its table may be incomplete.
    """

    def __init__(self, scorer: Scorer, capacity: int | None = None) -> None:
        self.scorer = scorer
        self._capacity = capacity or compute_table_capacity(scorer)
        self._idle: list[_Workspace] = []

    def decode_tokens(self, tokens: Tokens, groups: Ints = NO_GROUPS) -> Ints:
        """Return the states that `fill_states` writes."""
        states = np.empty(len(tokens.starts), np.int64)
        self._call_kernel(fill_states, self._compute_max_batch_size(tokens), tokens, groups, states)
        return states

    def tag_lists(
        self, sentences: list[list[str]], names: list[str], with_words: bool
    ) -> list[list[Any]] | None:
        """Return the lists that `fill_tag_lists` writes, or None if it fails."""
        rows: list[Any] = [None] * len(sentences)
        addresses = id(sentences), id(names), id(rows)
        is_filled = self._call_kernel(fill_tag_lists, 0, *addresses, len(rows), with_words)
        return rows if is_filled else None

    def compute_tag_probabilities(
        self, tokens: Tokens, state_tags: Ints, word_tags: Ints
    ) -> Floats:
        batch_size = self._compute_max_batch_size(tokens)
        return self._call_kernel(
            compute_tag_probabilities, batch_size, tokens, state_tags, word_tags
        )

    def build_lattice(self, tokens: Tokens, search: Search = BEST_PATH_SEARCH) -> Lattice:
        """Return the scored candidates of `tokens`."""
        width = compute_lattice_width(self.scorer, search)
        lattice = Lattice.allocate(tokens.sentence_starts, width)
        step_count = lattice.sequence_starts[-1]
        self._call_kernel(fill_lattice, step_count, tokens, NO_GROUPS, search, lattice)
        return lattice.trim()

    def build_full_lattice(self, tokens: Tokens, state_labels: Ints) -> Lattice:
        """Return a lattice with every label at every word. One that is ruled out scores -inf."""
        label_count = len(self.scorer.label_properties)
        lattice = self.build_lattice(tokens, Search(Pruning(label_count, 1e4), Exits(), True))
        return add_missing_labels(lattice, label_count, state_labels)

    def _compute_max_batch_size(self, tokens: Tokens) -> int:
        """Return an upper bound on the number of `tokens` that `score_batch` takes at once."""
        if len(tokens.starts) < self._capacity:
            return len(tokens.starts)
        return BATCH_TOKENS + int(np.diff(tokens.sentence_starts).max())

    def _call_kernel[Result](
        self, kernel: Callable[..., Result], batch_size: int, *arguments: object
    ) -> Result:
        """Return `kernel(scorer, table, *arguments)`, with a table for `batch_size` words."""
        if batch_size >= self._capacity:
            return _Workspace(self.scorer, batch_size + 1)[kernel](*arguments)
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(self.scorer, self._capacity)
        result = workspace[kernel](*arguments)
        self._idle.append(workspace)
        return result
