"""The Viterbi trellis behind a tagger's output, word by word."""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_indices, compute_row_offsets, split_rows
from postagger.corpus.annotations import Label
from postagger.errors import InputError
from postagger.hmm.sparse import Lattice, forward_backward, viterbi
from postagger.hmm.sparse.viterbi import NO_NODE, compute_viterbi_table
from postagger.tagging.decoding import POSTERIOR_SEARCH
from postagger.tagging.tagger import Tagger
from postagger.text import Tokens, encode

MAX_TOKENS = 1000
MAX_FULL_TOKENS = 60
MAX_FULL_TAGS = 64
# Exact inference costs (states per word) ** (order + 1) per word, which this bounds.
_MAX_ARCS_PER_WORD = MAX_FULL_TAGS**3
_MIN_RIVAL_PROBABILITY = 0.001  # of a candidate that is shown although tagging prunes it


class Candidate(NamedTuple):
    """A node of the trellis. It merges the states that have the same `name`."""

    label: Label  # of the merged state with the highest `path_score`
    word_score: float  # the log emission score, or in a CRF the sum of the feature weights
    path_score: float  # the log score of the best path that ends here: v in the textbook
    previous: int | None  # the backpointer: an index into the previous word's candidates
    probability: float  # the posterior, given the whole sentence
    is_chosen: bool  # whether it is on the Viterbi path, which is the tagger's output
    name: str  # its tag in a full trellis, and otherwise both of its tags


class TrellisColumn(NamedTuple):
    word: str
    candidates: list[Candidate]
    is_full: bool = False  # whether `candidates` has every tag, in alphabetical order


def explain(
    tagger: Tagger, text: str, tagset: str | None = None, *, full: bool = False
) -> list[list[TrellisColumn]]:
    """Return the trellis of each sentence of `text`, with each word's plausible candidates.

    With `full`, every word instead has one candidate for each tag of `tagset`.
    """
    model, tagset = tagger.model, tagset or tagger.tagset
    tags, tokens = model.tags(tagset), tagger.get_tokenizer().segment(encode(text)).words
    words, max_token_count = tokens.words(), MAX_FULL_TOKENS if full else MAX_TOKENS
    if len(words) > max_token_count:
        raise InputError(
            f"`text` has {len(words):,} tokens, over the limit of {max_token_count:,}; "
            "pass a sentence or two"
        )
    if full and len(tags) > MAX_FULL_TAGS:
        raise InputError(
            f"`full` takes at most {MAX_FULL_TAGS} tags, and {tagger.name} has {len(tags):,} "
            f"{tagset} tags" + "; use `tagset='universal'`" * (tagset == "fine")
        )
    searched, transitions = tagger.build_lattice(tokens)
    best_path = viterbi(searched, transitions, model.beam).candidates
    if (best_path == NO_NODE).any():
        raise InputError(_describe_impossible_sentence(tagger, tokens, best_path))
    labels = [model.labels[label_id][:2] for label_id in model.state_labels.tolist()]
    lattice, _ = tagger.build_lattice(tokens, None if full else POSTERIOR_SEARCH)
    if full:
        tag_ids, width = model.tag_ids(tagset), round(_MAX_ARCS_PER_WORD ** (1 / (model.order + 1)))
        lattice = _filter_candidates(lattice, _find_best_candidates(lattice, tag_ids, width))
        state_names = [tags[tag_id] for tag_id in tag_ids]
    else:
        state_names = [" ".join(dict.fromkeys(label)) for label in labels]
    probabilities = forward_backward(lattice, transitions, np.inf).probabilities
    if not full:
        keys, searched_keys = (_compute_node_keys(x, len(labels)) for x in (lattice, searched))
        is_shown = np.isin(keys, searched_keys) | (probabilities >= _MIN_RIVAL_PROBABILITY)
        lattice, probabilities = _filter_candidates(lattice, is_shown), probabilities[is_shown]
    path_scores, sources = compute_viterbi_table(lattice, transitions)

    columns, node_indices = [], np.zeros(len(lattice.states), np.int64)
    for step, word in enumerate(words):
        groups: dict[str, list[int]] = {tag: [] for tag in tags} if full else {}
        for index in range(lattice.step_starts[step], lattice.step_starts[step + 1]):
            groups.setdefault(state_names[lattice.states[index]], []).append(index)
        candidates: list[Candidate] = []
        for name, members in groups.items():
            node_indices[members] = len(candidates)
            best = max(members, key=lambda index: (path_scores[index], lattice.scores[index]))
            candidates.append(
                Candidate(
                    label=labels[lattice.states[best]],
                    word_score=float(lattice.scores[best]),
                    path_score=float(path_scores[best]),
                    previous=None if sources[best] == NO_NODE else int(node_indices[sources[best]]),
                    probability=min(1.0, float(probabilities[members].sum())),
                    is_chosen=name == state_names[searched.states[best_path[step]]],
                    name=name,
                )
            )
        columns.append(TrellisColumn(word, candidates, full))
    return split_rows(columns, tokens.sentence_starts)


def _compute_node_keys(lattice: Lattice, state_count: int) -> Ints:
    return compute_row_indices(lattice.step_starts) * state_count + lattice.states


def _find_best_candidates(lattice: Lattice, tag_ids: Ints, max_count: int) -> Bools:
    """Mask `max_count` states per word: the best-scoring state of each tag, then the next best."""
    steps = compute_row_indices(lattice.step_starts)
    by_score = np.argsort(-lattice.scores, kind="stable")
    nodes = steps * (tag_ids.max() + 1) + tag_ids[lattice.states]
    priorities = lattice.scores.copy()
    priorities[by_score[np.unique(nodes[by_score], return_index=True)[1]]] = np.inf
    order = np.lexsort((-priorities, steps))
    is_kept = np.empty(len(order), np.bool_)
    is_kept[order] = np.arange(len(order)) - lattice.step_starts[steps] < max_count
    return is_kept


def _filter_candidates(lattice: Lattice, is_kept: Bools) -> Lattice:
    return lattice._replace(
        step_starts=compute_row_offsets(is_kept)[lattice.step_starts],
        states=lattice.states[is_kept],
        scores=lattice.scores[is_kept],
    )


def _describe_impossible_sentence(tagger: Tagger, tokens: Tokens, best_path: Ints) -> str:
    index = int(compute_row_indices(tokens.sentence_starts)[np.argmax(best_path == NO_NODE)])
    return (
        f"the sentence {' '.join(tokens.sentences()[index])[:60]!r} is impossible: {tagger.name} "
        "gives every tag sequence probability 0; train with a pseudo-count above 0"
    )
