"""What a CRF observes of some tokens: their attributes, the lexicon's labels, and constraints."""

import numpy as np

from postagger.containers.array_types import Ints
from postagger.crf.local_scores import ANY_LABEL, PRIOR_LABELS, CrfInput, Symbols
from postagger.hmm.sparse import Lattice
from postagger.runtime.jit import (
    allocating_kernel,
    bind_kernel,
    inline_kernel,
    internal_kernel,
    kernel,
    unsigned,
)
from postagger.tagging.attributes import (
    DECODED_TAGS,
    GROUP_SIZE,
    LOG_FREQUENCY,
    MARGIN,
    ROW_LENGTH,
    TOP_LABEL,
    VERB,
    WORD_CLASS,
    fill_attributes,
)
from postagger.tagging.lexicon.lexicon import is_user_row
from postagger.tagging.scorer import Scorer
from postagger.tagging.word_table import WordTable, allocate_word_table, encode_words
from postagger.text import Tokens

# A word is not scored if the lexicon lists one permitted label for it, and its LOG_FREQUENCY is:
_CERTAIN_IF_CLOSED_CLASS = 5
_CERTAIN_IF_TAGS_GIVEN = 3


def build_crf_input(scorer: Scorer, tokens: Tokens, groups: Ints) -> CrfInput:
    """Return the input for training on `tokens`, in which no closed-class word is skipped."""
    table = allocate_word_table(scorer, len(tokens.starts) + 1)
    observed = _allocate(tokens.sentence_starts, table.symbols)
    bind_kernel(fill_crf_input, scorer, table)(tokens, groups, True, observed)
    priors, size = table.symbols.priors, table.size[0]
    used = priors._replace(step_starts=priors.step_starts[: size + 1]).trim()
    used = Lattice._make(array.copy() for array in used)  # so that the table can be freed
    return observed._replace(symbols=Symbols(used, table.symbols.prior_classes[:size].copy()))


def _allocate(sequence_starts: Ints, symbols: Symbols) -> CrfInput:
    step_count = sequence_starts[-1]
    return CrfInput(
        sequence_starts,
        np.empty((step_count + MARGIN * len(sequence_starts)) * ROW_LENGTH, np.int32),
        np.empty(step_count, np.int64),
        np.empty(step_count, np.int32),
        np.empty(step_count, np.int32),
        symbols,
    )


allocate_crf_input = allocating_kernel(_allocate)


@kernel(cost=lambda _, __, tokens, *___: 200 * len(tokens.starts))
def fill_crf_input(
    scorer: Scorer,
    table: WordTable,
    tokens: Tokens,
    groups: Ints,
    is_exhaustive: bool,
    observed: CrfInput,
) -> None:
    """Fill `observed`. `groups` is empty, or has one for each of its steps."""
    encode_words(scorer, table, tokens, observed.symbol_ids)
    attributes = observed.attributes.reshape(-1, ROW_LENGTH)
    fill_attributes(scorer.label_properties, table.attributes, observed, attributes)
    _fill_constraints(scorer, table, groups, is_exhaustive, observed)


@internal_kernel
def _fill_constraints(
    scorer: Scorer, table: WordTable, groups: Ints, is_exhaustive: bool, observed: CrfInput
) -> None:
    priors, attributes = table.symbols.priors, observed.attributes
    may_confine = scorer.lexicon.user_row_count > 0 or not scorer.uses_context
    for step in range(len(observed.offsets)):
        word, offset = observed.symbol_ids[step], observed.offsets[step]
        level = attributes[unsigned(offset + LOG_FREQUENCY)]
        if len(groups) and groups[step] >= 0:
            attributes[unsigned(offset + DECODED_TAGS)] = groups[step] + 1
            constraint = _constrain_to_group(scorer, priors, word, level, groups[step])
        else:
            label = attributes[unsigned(offset + TOP_LABEL)] - 1
            width = priors.step_starts[unsigned(word + 1)] - priors.step_starts[unsigned(word)]
            is_closed = scorer.label_properties[unsigned(label), WORD_CLASS] > VERB
            is_certain = is_closed & (level >= _CERTAIN_IF_CLOSED_CLASS) & (not is_exhaustive)
            is_confined = may_confine and (
                is_user_row(scorer.lexicon, table.rows[word]) or not scorer.uses_context
            )
            constraint = PRIOR_LABELS if is_confined else ANY_LABEL
            constraint = label if (width == 1) & (is_confined | is_certain) else constraint
        observed.constraints[step] = constraint


@inline_kernel
def _constrain_to_group(scorer: Scorer, priors: Lattice, word: int, level: int, group: int) -> int:
    if scorer.label_properties[unsigned(group), GROUP_SIZE] == 1:
        return group
    label = match_count = 0
    for entry in range(priors.step_starts[word], priors.step_starts[word + 1]):
        state = priors.states[unsigned(entry)]
        is_member = scorer.crf.label_groups[unsigned(state)] == group
        label, match_count = state if is_member else label, match_count + is_member
    if match_count == 1 and level >= _CERTAIN_IF_TAGS_GIVEN:
        return label
    return len(scorer.label_properties) + group
