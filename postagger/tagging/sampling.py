"""Ancestral sampling of tagged sentences from an HMM."""

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.ragged import compute_row_offsets, split_rows
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.annotations import get_column_index
from postagger.errors import InputError
from postagger.hmm.sparse.lattice import Transitions, get_boundary_state, get_transition_score
from postagger.runtime.jit import kernel
from postagger.tagging.tagger import Tagger

MAX_SENTENCES = 10_000
MAX_SENTENCE_LENGTH = 200


def sample(
    tagger: Tagger, sentences: int = 5, tagset: str = "universal", *, seed: int | None = None
) -> list[list[tuple[str, str]]]:
    """Sample `sentences` state sequences, and for each state a word that it emitted in training."""
    model, column, rng = tagger.model, get_column_index(tagset), np.random.default_rng(seed)
    if model.method != "hmm":
        raise InputError(
            f"{tagger.name} is a CRF, which cannot generate text; use an HMM, such as en-hmm"
        )
    if not 0 <= sentences <= MAX_SENTENCES:
        raise InputError(f"`sentences` must be from 0 to {MAX_SENTENCES:,}, not {sentences!r}")
    counts = model.vocabulary.word_counts
    emissions = SparseCounts.from_triples(
        counts.states, counts.rows, counts.counts, len(model.state_labels)
    )
    uniforms, lengths = rng.random((sentences, MAX_SENTENCE_LENGTH)), np.zeros(sentences, np.int64)
    can_emit = np.diff(emissions.starts) > 0
    states = _sample_states(model.scorer.transitions, can_emit, uniforms, lengths)

    # Inverse transform sampling. Each state's row spans one unit of the cumulative sum.
    cumulative = np.cumsum(emissions.normalize_rows())
    lower_bounds = np.append(0, cumulative)[emissions.starts[states]]
    entries = np.searchsorted(cumulative, lower_bounds + rng.random(len(states)), "right")
    word_ids = emissions.states[np.minimum(entries, emissions.starts[states + 1] - 1)]
    pairs = [
        (model.vocabulary.words[word_id], model.labels[label_id][column])
        for word_id, label_id in zip(word_ids, model.state_labels[states], strict=True)
    ]
    return split_rows(pairs, compute_row_offsets(lengths))


@kernel(cost=lambda _, can_emit, uniforms, __: 100 * len(can_emit) * len(uniforms))
def _sample_states(
    transitions: Transitions, can_emit: Bools, uniforms: Floats, lengths: Ints
) -> Ints:
    """Return the concatenated states of one sentence per row of `uniforms`, and fill `lengths`.

    `can_emit` has shape (state count,), and `lengths` (sentence count,) must be zero on entry.
    """
    boundary = get_boundary_state(transitions)
    states, cumulative = np.empty(uniforms.size, np.int64), np.empty(boundary + 1)
    state_count = 0
    for sentence in range(len(uniforms)):
        before = previous = boundary
        for uniform in uniforms[sentence]:
            total = 0.0
            for state in range(boundary + 1):
                if can_emit[state] if state < boundary else previous != boundary:
                    total += np.exp(get_transition_score(transitions, before, previous, state))
                cumulative[state] = total
            sampled = min(np.searchsorted(cumulative, uniform * total, side="right"), boundary)
            if sampled == boundary:
                break
            before, previous = previous, sampled
            states[state_count] = sampled
            state_count += 1
            lengths[sentence] += 1
    return states[:state_count]
