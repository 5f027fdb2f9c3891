"""The word-bigram lattice of one batch, and its decoding into text.

The lattice has one step per token that has hypotheses, and one sequence per line. Each hypothesis
is its own state, because a two-word hypothesis is entered by one word and left by the other. The
bigram with a neighbor that has no hypotheses is added to the hypothesis's own score.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_indices, take_rows
from postagger.hmm.sparse import Lattice, Transitions, forward_backward, n_best, viterbi
from postagger.spelling.batching import TextBatch
from postagger.spelling.classified_tokens import ClassifiedTokens, classify_tokens
from postagger.spelling.hypotheses import Hypotheses, generate_hypotheses
from postagger.spelling.language_model import score_bigrams
from postagger.spelling.letters import decode_word, normalize_apostrophes
from postagger.spelling.lexicon import NO_WORD, UNKNOWN_WORD
from postagger.spelling.model import SpellingModel
from postagger.spelling.rewrite_costs import compute_rewrite_cost
from postagger.text.tokens import compute_character_offsets


class Alternative(NamedTuple):
    text: str
    probability: float  # the posterior, given the whole line


class CorrectionLattice:
    """Two scorings of the same hypotheses.

    The suggestion lattice has the noisy-channel scores. The rewrite lattice, which determines the
    corrected text, also subtracts the rewrite costs, unless `apply_suggestions` is set.
    """

    def __init__(
        self, model: SpellingModel, batch: TextBatch, caution: float, apply_suggestions: bool
    ) -> None:
        self._model, self._text, self._is_markdown = model, batch.text, batch.is_markdown
        text = classify_tokens(batch.masked_text, model.tables.word_table)
        self._hypotheses = hypotheses = generate_hypotheses(model, text, caution)
        lattice, self._transitions = build_lattice(model.tables.bigrams, text, hypotheses)
        data, starts, ends = text.tokens.spans.take(hypotheses.token_indices)
        self._spans = compute_character_offsets(data, np.column_stack((starts, ends))).tolist()
        self._suggestion_lattice = self._rewrite_lattice = lattice
        if not apply_suggestions:
            scores = lattice.scores.copy()
            for start, end in pairwise(lattice.step_starts.tolist()):
                best = start + 1 + int(scores[start + 1 : end].argmax())
                scores[start + 1 : end] -= self._compute_rewrite_cost(start, best)
            self._rewrite_lattice = lattice._replace(scores=scores)

    def decode_text(self) -> str:
        """Return the corrected text."""
        return self._format_path(self._find_best_path(self._rewrite_lattice))

    def list_changes(self) -> Iterator[tuple[int, int, list[Alternative], bool]]:
        """Yield each change's start, end and alternatives, and whether it is only a suggestion."""
        step_starts = self._rewrite_lattice.step_starts
        rewritten = self._find_best_path(self._rewrite_lattice)
        is_kept = rewritten == step_starts[:-1]
        path = np.where(is_kept, self._find_best_path(self._suggestion_lattice), rewritten)
        posteriors = forward_backward(self._suggestion_lattice, self._transitions, np.inf)
        probabilities = posteriors.probabilities.tolist()
        for step in (path != step_starts[:-1]).nonzero()[0].tolist():
            ranked = sorted(
                range(step_starts[step], step_starts[step + 1]),
                key=lambda index: (index != path[step], -probabilities[index]),
            )
            alternatives = [Alternative(self._format_word(i), probabilities[i]) for i in ranked]
            start, end = self._spans[path[step]]
            yield start, end, alternatives, is_kept.item(step)

    def list_readings(self, n: int) -> list[Alternative]:
        """Return the `n` most probable versions of the whole batch."""
        step_count = len(self._rewrite_lattice.step_starts) - 1
        lattice = self._rewrite_lattice._replace(
            sequence_starts=np.array([0, step_count], np.int64)
        )
        labels = np.arange(len(lattice.states) + 1)
        paths = n_best(lattice, self._transitions, np.inf, n, labels, n)
        log_total = forward_backward(lattice, self._transitions, np.inf).log_totals[0]
        probabilities = np.exp(paths.log_scores - log_total).tolist()
        rows = paths.candidates.reshape(len(probabilities), step_count)
        return list(map(Alternative, map(self._format_path, rows), probabilities, strict=True))

    def _compute_rewrite_cost(self, typed_index: int, best_index: int) -> float:
        """Return the cost of a step's best correction. It applies to all, so their order holds."""
        first_ids = self._hypotheses.first_ids
        if first_ids[typed_index] != UNKNOWN_WORD:
            return 0.0 if self._model.lexicon.is_forbidden(first_ids[typed_index]) else np.inf
        typed, correction = (
            normalize_apostrophes(self._format_word(index).lower())
            for index in (typed_index, best_index)
        )
        is_rare = self._model.is_name_or_rare(first_ids.item(best_index))
        return compute_rewrite_cost(typed, correction, is_rare, self._is_markdown)

    def _find_best_path(self, lattice: Lattice) -> Ints:
        return viterbi(lattice, self._transitions, np.inf).candidates

    def _format_path(self, path: Ints) -> str:
        pieces: list[str] = []
        offset = 0
        for index in path[path != self._rewrite_lattice.step_starts[:-1]].tolist():
            start, end = self._spans[index]
            pieces += self._text[offset:start], self._format_word(index)
            offset = end
        return "".join([*pieces, self._text[offset:]])

    def _format_word(self, index: int) -> str:
        """Return hypothesis `index` with the case and the apostrophe style of the typed word."""
        token_indices, first_ids, second_ids, _ = self._hypotheses
        typed = self._text[slice(*self._spans[index])]
        if index == 0 or token_indices[index - 1] != token_indices[index]:
            return typed
        letters = self._model.lexicon.letters
        words = (
            f"{decode_word(letters[first_ids[index]])} {decode_word(letters[second_ids[index]])}"
        )
        words = words.rstrip().replace("'", "’" if "’" in typed else "'")
        return words if typed.islower() else words.capitalize()


def build_lattice(
    bigrams: Transitions, text: ClassifiedTokens, hypotheses: Hypotheses
) -> tuple[Lattice, Transitions]:
    """Return the lattice of `hypotheses`, and the transitions between those of adjacent tokens."""
    token_indices, first_ids, second_ids, scores = hypotheses
    step_starts = _find_run_starts(token_indices)
    steps, step_tokens = compute_row_indices(step_starts), token_indices[step_starts[:-1]]
    lines = text.get_line_indices(step_tokens)
    is_adjacent = (np.diff(step_tokens) == 1) & (np.diff(lines) == 0)  # to the next step
    has_previous = np.insert(is_adjacent, 0, False)[steps]
    has_next = np.append(is_adjacent, False)[steps]

    left_ids, right_ids = text.get_neighbor_ids(token_indices)
    is_split = second_ids != NO_WORD
    last_ids = np.where(is_split, second_ids, first_ids)
    scores = scores + is_split * score_bigrams(bigrams, first_ids, second_ids)
    scores += ~has_previous * score_bigrams(bigrams, left_ids, first_ids)
    scores += ~has_next * score_bigrams(bigrams, last_ids, right_ids)

    (sources,) = has_next.nonzero()
    arc_starts, targets = take_rows(step_starts, steps[sources] + 1)
    sources = sources[compute_row_indices(arc_starts)]
    arcs = np.column_stack((sources, targets))
    arc_scores = score_bigrams(bigrams, last_ids[sources], first_ids[targets])
    zeros = np.zeros((1, len(token_indices) + 1))
    states = np.arange(len(token_indices), dtype=np.int32)
    return (
        Lattice(_find_run_starts(lines), step_starts, states, scores),
        Transitions.backed_off(zeros, zeros, arcs, arc_scores),
    )


def _find_run_starts(values: Ints) -> Ints:
    """Return the offsets of the runs of equal non-negative `values`, of shape (run_count + 1,)."""
    return np.diff(values, prepend=-1, append=-2).nonzero()[0]
