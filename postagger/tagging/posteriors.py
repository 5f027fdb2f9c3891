"""The posterior probability of each word's tag."""

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.sparse.forward_backward import Posteriors, fill_posteriors
from postagger.runtime.jit import kernel
from postagger.tagging.decoding import POSTERIOR_SEARCH, estimate_cost, score_batch
from postagger.tagging.scorer import Scorer
from postagger.tagging.word_table import WordTable
from postagger.text import Tokens

MIN_POSTERIOR_BEAM = 12.0  # so that a pruned path cannot affect the fourth decimal of a probability


@kernel(cost=lambda scorer, _, tokens, *__: 3 * estimate_cost(scorer, len(tokens.starts)))
def compute_tag_probabilities(
    scorer: Scorer, table: WordTable, tokens: Tokens, state_tags: Ints, word_tags: Ints
) -> Floats:
    """Return the posterior of each word's tag in `word_tags`, summed over the states that have it.

    `state_tags` has each state's tag.
    """
    starts, totals, first = tokens.sentence_starts, np.zeros(len(word_tags)), 0
    while first < len(starts) - 1:
        lattice = score_batch(scorer, table, tokens, np.empty(0, np.int32), POSTERIOR_SEARCH, first)
        sentence_count = len(lattice.sequence_starts) - 1
        result = Posteriors(np.zeros(lattice.step_starts[-1]), np.empty(sentence_count))
        fill_posteriors(lattice, scorer.transitions, max(scorer.beam, MIN_POSTERIOR_BEAM), result)
        for step in range(lattice.sequence_starts[-1]):
            word, total = starts[first] + step, 0.0
            for candidate in range(lattice.step_starts[step], lattice.step_starts[step + 1]):
                if state_tags[lattice.states[candidate]] == word_tags[word]:
                    total += result.probabilities[candidate]
            totals[word] = min(total, 1.0)
        first += sentence_count
    return totals
