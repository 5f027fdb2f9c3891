"""The N best tag sequences of each sentence, with their probabilities."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from postagger.containers.array_types import Ints
from postagger.corpus.annotations import NBestTagSequences
from postagger.errors import InputError
from postagger.hmm.sparse import forward_backward, n_best
from postagger.tagging.decoder import Decoder
from postagger.tagging.decoding import N_BEST_SEARCH
from postagger.tagging.posteriors import MIN_POSTERIOR_BEAM
from postagger.tagging.scorer import Scorer
from postagger.text import Tokens

MAX_N_BEST = 1000

_EXPANSIONS_PER_PATH = 40  # how many paths the search may examine per distinct one requested
_BATCH_CANDIDATES = 1 << 17


def check_n_best(n: int) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_N_BEST:
        raise InputError(f"`n_best` must be from 1 to {MAX_N_BEST:,}, not {n!r}")


def find_best_paths(
    decoder: Decoder, tokens: Tokens, state_tags: Ints, state_labels: Ints, n: int
) -> NBestTagSequences:
    """Return up to `n` paths per sentence that differ in their `state_tags`."""
    scorer = decoder.scorer
    batches, beam, transitions = [], max(scorer.beam, MIN_POSTERIOR_BEAM), scorer.transitions
    for first, batch in _split_batches(scorer, tokens):
        lattice = decoder.build_lattice(batch, N_BEST_SEARCH)
        log_totals = forward_backward(lattice, transitions, beam).log_totals
        if scorer.lexicon.has_unseen_states:  # so that an HMM's first path is the one it decodes
            lattice = decoder.build_lattice(batch)
        ranked = n_best(lattice, transitions, beam, n, state_tags, _EXPANSIONS_PER_PATH * n)
        probabilities = np.minimum(np.exp(ranked.log_scores - log_totals[ranked.sequences]), 1.0)
        label_ids = state_labels[lattice.states[ranked.candidates]]
        batches.append((ranked.sequences + first, probabilities, label_ids))
    return NBestTagSequences(*map(np.concatenate, zip(*batches, strict=True)))


def _split_batches(scorer: Scorer, tokens: Tokens) -> Iterator[tuple[int, Tokens]]:
    """Yield at least one batch of sentences, each with the index of its first sentence."""
    starts, batch_size = tokens.sentence_starts, _BATCH_CANDIDATES // scorer.lexicon.max_width
    cuts = []
    if starts[-1] > batch_size:
        cuts = np.unique(
            np.searchsorted(starts, range(batch_size, starts[-1], batch_size))
        ).tolist()
    for first, last in pairwise([0, *cuts, len(starts) - 1]):
        yield first, tokens._replace(sentence_starts=starts[first : last + 1])
