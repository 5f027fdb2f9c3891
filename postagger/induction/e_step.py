"""The E-step over sparse lattices: expected counts and log likelihoods, computed in batches."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.ragged import compute_row_indices, take_rows
from postagger.containers.sparse_counts import SparseCounts, sum_by_key
from postagger.corpus.corpus import Corpus
from postagger.hmm.dense.batching import map_steps
from postagger.hmm.dense.inference_input import PackedSequences
from postagger.hmm.sparse import Lattice, Transitions, forward_backward
from postagger.hmm.sparse.forward_backward import accumulate_posteriors
from postagger.hmm.sparse.viterbi import allocate_trellis, fill_trellis, list_arcs
from postagger.runtime.jit import kernel
from postagger.tagging.decoder import Decoder
from postagger.tagging.model import TaggerModel
from postagger.tagging.ngrams import NGrams
from postagger.text import Tokens

BATCH_TOKENS = 8192
BEAM = 8.0
MIN_ARC_POSTERIOR = 0.002  # a less probable transition is not counted


class SparseHmm(NamedTuple):
    """An HMM over the words of one corpus, each of which has a few candidate states."""

    candidates: SparseCounts  # by word ID
    log_emissions: Floats  # log P(word | state), per entry of `candidates`
    transitions: Transitions
    order: int

    def build_lattice(self, batch: PackedSequences) -> tuple[Lattice, Ints]:
        """Return the lattice of `batch`, and each of its candidates' entry in `candidates`."""
        step_starts, entries = take_rows(self.candidates.starts, batch.rows)
        states, scores = self.candidates.states[entries], self.log_emissions[entries]
        return Lattice(batch.starts, step_starts, states, scores), entries

    def scale_scores(self, factor: float) -> SparseHmm:
        """Return a copy in which every path's probability is raised to the power `factor`."""
        transitions = self.transitions.scaled(factor)
        return self._replace(log_emissions=factor * self.log_emissions, transitions=transitions)


def compute_log_likelihood(hmm: SparseHmm, corpus: Corpus, thread_count: int) -> float:
    def score_batch(batch: PackedSequences) -> float:
        return _sum_log_totals(hmm.build_lattice(batch)[0], hmm.transitions)

    return sum(_map_batches(score_batch, corpus, thread_count))


def compute_expected_counts(
    hmm: SparseHmm, corpus: Corpus, thread_count: int
) -> tuple[Floats, NGrams]:
    """Return the expected count of each entry of `hmm.candidates`, and of each state n-gram."""

    def count_batch(batch: PackedSequences) -> tuple[Ints, Floats, tuple[Ints, Floats]]:
        lattice, entries = hmm.build_lattice(batch)
        gamma = np.zeros(len(entries))
        keys, xi = _list_arc_posteriors(lattice, hmm.transitions, hmm.order, BEAM, gamma).T
        return entries, gamma, sum_by_key(keys.astype(np.int64), xi)

    emission_counts, accumulator = np.zeros(len(hmm.log_emissions)), _SparseAccumulator()
    for entries, gamma, ngram_counts in _map_batches(count_batch, corpus, thread_count):
        np.add.at(emission_counts, entries, gamma)
        accumulator.add_counts(*ngram_counts)
    (keys, counts), radix = accumulator.compute_totals(), hmm.transitions.general.shape[1]
    states = np.column_stack(np.unravel_index(keys, (radix,) * (hmm.order + 1)))
    return emission_counts, NGrams.from_rows(states, counts, radix - 1)


@kernel(cost=lambda lattice, *_: 40 * len(lattice.states))
def _list_arc_posteriors(
    lattice: Lattice, transitions: Transitions, order: int, beam: float, gamma: Floats
) -> Floats:
    """Add each candidate's posterior to `gamma`, and return the arcs, of shape (arc_count, 2).

    A row is the arc's state n-gram as a key, which float64 holds exactly, and its posterior xi.
    """
    radix, trellis = transitions.general.shape[1], allocate_trellis(lattice, transitions)
    rows, row_count = np.empty((0, 2)), 0
    for sentence in range(len(lattice.sequence_starts) - 1):
        end = fill_trellis(trellis, lattice, transitions, sentence, beam)
        arcs = list_arcs(trellis, lattice, transitions, end)
        xi = accumulate_posteriors(trellis, arcs, gamma).arcs
        if row_count + len(xi) > len(rows):
            grown = np.empty((2 * (row_count + len(xi)), 2))
            for row in range(row_count):
                grown[row, 0], grown[row, 1] = rows[row, 0], rows[row, 1]
            rows = grown
        for node in range(1, end + 1):
            for arc in range(arcs.starts[node], arcs.starts[node + 1]):
                source = arcs.sources[arc]
                before = np.int64(trellis.states[trellis.sources[source]] if order == 2 else 0)
                history = before * radix + trellis.states[source]
                rows[row_count, 0] = history * radix + trellis.states[node]
                rows[row_count, 1] = xi[arc]
                row_count += int(xi[arc] >= MIN_ARC_POSTERIOR)
    return rows[:row_count]


def estimate_state_distributions(
    model: TaggerModel, corpus: Corpus, thread_count: int
) -> SparseCounts:
    """Return P(state | word) under the emission model of `model`, for each word of `corpus`."""
    log_priors, state_count = model.scorer.lexicon.log_priors, len(model.state_labels)
    decoder = Decoder(model.scorer)

    def count_batch(batch: PackedSequences) -> tuple[Ints, Floats]:
        lattice = _build_model_lattice(decoder, corpus, batch)
        word_ids = batch.rows[compute_row_indices(lattice.step_starts)].astype(np.int64)
        probabilities = np.exp(lattice.scores + log_priors[lattice.states])
        return sum_by_key(word_ids * state_count + lattice.states, probabilities)

    accumulator = _SparseAccumulator()
    for counts in _map_batches(count_batch, corpus, thread_count):
        accumulator.add_counts(*counts)
    keys, totals = accumulator.compute_totals()
    word_ids, states = np.divmod(keys, state_count)
    distributions = SparseCounts.from_triples(word_ids, states, totals, len(corpus.words))
    return distributions._replace(counts=distributions.normalize_rows())


def compute_held_out_log_likelihood(model: TaggerModel, corpus: Corpus, thread_count: int) -> float:
    """Return the log likelihood of `corpus`, which may have unknown words, under `model`.

    A lattice scores P(word | state) / P(word), so log P(word) is added. All unknown words are one
    event, whose Good-Turing count is the number of singletons.
    """
    decoder, transitions = Decoder(model.scorer), model.scorer.transitions

    def score_batch(batch: PackedSequences) -> float:
        return _sum_log_totals(_build_model_lattice(decoder, corpus, batch), transitions)

    frequencies = model.vocabulary.word_counts.sum_rows()
    unknown_count = frequencies[frequencies < 1.5].sum() + 1
    by_word = dict(zip(model.vocabulary.words, frequencies.tolist(), strict=True))
    counts = np.array([by_word.get(word, unknown_count) for word in corpus.words])
    log_unigrams = np.log(counts / (frequencies.sum() + unknown_count))[corpus.word_ids]
    return sum(_map_batches(score_batch, corpus, thread_count)) + float(log_unigrams.sum())


def _build_model_lattice(decoder: Decoder, corpus: Corpus, batch: PackedSequences) -> Lattice:
    return decoder.build_lattice(Tokens(*corpus.forms.values.take(batch.rows), batch.starts))


def _sum_log_totals(lattice: Lattice, transitions: Transitions) -> float:
    return float(forward_backward(lattice, transitions, BEAM).log_totals.sum())


def _map_batches[Result](
    function: Callable[[PackedSequences], Result], corpus: Corpus, thread_count: int
) -> Iterator[Result]:
    sequences = PackedSequences(corpus.sentence_starts, corpus.word_ids, np.zeros(0, np.int64))
    return map_steps(lambda batch: function(batch.steps), sequences, BATCH_TOKENS, thread_count)


class _SparseAccumulator:
    """Sums counts by key, in memory proportional to the number of distinct keys."""

    def __init__(self) -> None:
        self._parts: list[tuple[Ints, Floats]] = []

    def add_counts(self, keys: Ints, counts: Floats) -> None:
        self._parts.append((keys, counts))
        if sum(len(keys) for keys, _ in self._parts) > 4 * len(self._parts[0][0]):
            self._parts = [self.compute_totals()]

    def compute_totals(self) -> tuple[Ints, Floats]:
        return sum_by_key(*map(np.concatenate, zip(*self._parts, strict=True)))
