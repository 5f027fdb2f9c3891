"""Counts of state n-grams, and an HMM's transition probabilities smoothed from them."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.containers.sparse_counts import sum_by_key
from postagger.hmm.sparse import Transitions

# Witten-Bell smoothing gives a context this backoff mass per distinct state seen after it.
_TRIGRAM_BACKOFF_WEIGHT = 9.0
_BIGRAM_BACKOFF_WEIGHT = 7.0
_TAG_BACKOFF_WEIGHT = 20.0
_MIN_CONTEXT_COUNT, _MAX_CELLS = 5, 1_500_000  # limit the pairs of states that have their own row
_MIN_HISTORY_COUNT = 5000  # a rarer label, two steps back, counts only as its universal tag


class NGrams(NamedTuple):
    """State bigrams or trigrams, most frequent first. The boundary is the state after the last."""

    states: Ints  # (n-gram count, order + 1)
    counts: Floats  # (n-gram count,)

    @staticmethod
    def from_rows(states: Ints, counts: Floats | None, boundary: int) -> NGrams:
        """Sum the `counts` of equal rows of `states`. Without `counts`, each is 1."""
        shape = (boundary + 1,) * states.shape[1]
        return NGrams.from_keys(
            np.asarray(np.ravel_multi_index(tuple(states.T), shape)), counts, shape
        )

    @staticmethod
    def from_keys(keys: Ints, counts: Floats | None, shape: tuple[int, ...]) -> NGrams:
        """Sum the `counts` of equal `keys`, which are flat indices into an array of `shape`."""
        keys, sums = sum_by_key(keys, counts)
        sums = sums.astype(np.float32)
        order = np.argsort(-sums, kind="stable")[: np.count_nonzero(sums)]
        return NGrams(np.stack(np.unravel_index(keys[order], shape), axis=1), sums[order])

    @property
    def order(self) -> int:
        return self.states.shape[1] - 1

    def compute_log_priors(self, boundary: int) -> Floats:
        """Return log P(state), of shape (boundary + 1,)."""
        counts = np.bincount(self.states[:, -1], self.counts, boundary + 1) + 0.5
        return np.log(counts / counts.sum())


def count_ngrams(states: Ints, sentence_starts: Ints, order: int, boundary: int) -> NGrams:
    """Count the n-grams of sentences, each padded with the `boundary` state."""
    size, padded = boundary + 1, np.insert(states, np.repeat(sentence_starts, order), boundary)
    dtype = np.int32 if size ** (order + 1) < 2**31 else np.int64  # narrow keys sort faster
    keys: Ints = padded[:-order].astype(dtype)
    for offset in range(1, order + 1):
        keys *= size
        keys += padded[offset : len(keys) + offset]
    is_padding = (padded[order - 1 : -1] == boundary) & (padded[order:] == boundary)
    return NGrams.from_keys(keys[~is_padding], None, (size,) * (order + 1))


def smooth_add_k(ngrams: NGrams, boundary: int, pseudo_count: float) -> Transitions:
    """P(state | context) = (count(context, state) + k) / (count(context) + k * outcome count).

    The outcomes are the states and the end of the sentence, which cannot follow its start.
    """
    size = boundary + 1
    counts = np.full((size,) * (ngrams.order + 1), pseudo_count, np.float32)
    np.add.at(counts, tuple(ngrams.states.T), ngrams.counts)
    counts[..., boundary, boundary] = 0
    counts = counts.reshape(-1, size)
    with np.errstate(divide="ignore"):
        general = np.log(counts / np.maximum(counts.sum(1, keepdims=True), np.float32(1e-30)))
    classes = np.arange(size) * (ngrams.order == 2)
    return Transitions.by_context(general, np.arange(len(general)).reshape(-1, size), classes)


def smooth_witten_bell(ngrams: NGrams, state_labels: Ints, universal_ids: Ints) -> Transitions:
    """Interpolate each context with a shorter one. `universal_ids` has each label's universal tag.

    The first rows of the result's `general` are the bigram contexts, by previous state.
    """
    labels = np.append(state_labels, len(universal_ids)).astype(np.int64)
    groups = np.append(universal_ids, universal_ids.max() + 1)
    bigrams = _smooth_bigrams(ngrams, labels, groups)
    np.maximum(bigrams, 1e-30, out=bigrams)  # so that underflow makes no sentence impossible
    size = len(labels)
    if ngrams.order == 1:
        return Transitions.dense(np.log(bigrams), np.float32)

    label_counts = np.bincount(labels[ngrams.states[:, -1]], ngrams.counts, len(groups))
    histories = np.where(label_counts >= _MIN_HISTORY_COUNT, -1 - np.arange(len(groups)), groups)
    classes = np.unique(histories, return_inverse=True)[1][labels]
    before, previous, following = ngrams.states.T
    cells, counts = sum_by_key(
        (classes[before] * size + previous) * size + following, ngrams.counts
    )
    pairs, following = np.divmod(cells, size)
    masses, totals = _compute_backoff_mass(
        pairs, counts, int(classes.max() + 1) * size, _TRIGRAM_BACKOFF_WEIGHT
    )

    # The most frequent pairs have rows of their own. All the others use a bigram row.
    frequencies = totals - masses
    frequent = np.flatnonzero(frequencies >= _MIN_CONTEXT_COUNT)
    frequent = frequent[np.argsort(-frequencies[frequent], kind="stable")[: _MAX_CELLS // size]]
    contexts = np.tile(np.arange(size), classes.max() + 1)
    contexts[frequent] = size + np.arange(len(frequent))
    general = np.log(bigrams)[np.append(np.arange(size), frequent % size)]
    general[size:] += np.log(masses / totals, dtype=np.float32)[frequent, None]
    trigrams = (counts + masses[pairs] * bigrams[pairs % size, following]) / totals[pairs]
    has_row = contexts[pairs] >= size
    general[contexts[pairs][has_row], following[has_row]] = np.log(trigrams[has_row])
    return Transitions.by_context(general, contexts.reshape(-1, size), classes)


def _smooth_bigrams(ngrams: NGrams, labels: Ints, groups: Ints) -> Floats:
    """Return P(state | previous state), interpolated from P(label) through ever finer contexts."""
    previous, following = ngrams.states[:, -2].astype(np.int64), ngrams.states[:, -1]
    priors = np.exp(ngrams.compute_log_priors(len(labels) - 1))
    label_priors = np.bincount(labels, priors)

    def interpolate(coarse: Floats, contexts: Ints, outcomes: Ints, weight: float) -> Floats:
        width = coarse.shape[1]
        cells, counts = sum_by_key(contexts * width + outcomes, ngrams.counts)
        masses, totals = _compute_backoff_mass(cells // width, counts, len(coarse), weight)
        coarse *= (masses / totals).astype(np.float32)[:, None]
        coarse.ravel()[cells] += counts / totals[cells // width]
        return coarse

    table = np.tile(label_priors.astype(np.float32), (groups.max() + 1, 1))
    table = interpolate(table, groups[labels[previous]], labels[following], _TAG_BACKOFF_WEIGHT)
    table = interpolate(table[groups], labels[previous], labels[following], _TAG_BACKOFF_WEIGHT)
    table = table.take(labels, axis=1) * (priors / label_priors[labels]).astype(np.float32)
    table = interpolate(table, labels[previous], following, _BIGRAM_BACKOFF_WEIGHT)
    if len(labels) > len(groups):  # some states are lexicalized
        table = interpolate(table[labels], previous, following, _BIGRAM_BACKOFF_WEIGHT)
    return table


def _compute_backoff_mass(
    context_ids: Ints, counts: Floats, context_count: int, backoff_weight: float
) -> tuple[Floats, Floats]:
    """Return each context's backoff mass and its normalizer, both of shape (context_count,).

    The mass is `backoff_weight` times the number of distinct successors. The normalizer adds the
    context's `counts`.
    """
    masses = backoff_weight * np.bincount(context_ids, np.minimum(counts, 1), context_count) + 1e-9
    return masses, np.asarray(np.bincount(context_ids, counts, context_count) + masses, np.float64)
