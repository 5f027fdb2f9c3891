"""A model's transition and emission probabilities, aggregated from states to tags."""

from typing import NamedTuple

import numpy as np

from postagger.corpus.annotations import TAGSETS, Label
from postagger.errors import InputError
from postagger.tagging.labels import group_labels
from postagger.tagging.model import TaggerModel
from postagger.tagging.ngrams import NGrams

END = "(end of sentence)"


class Emission(NamedTuple):
    label: Label
    frequency: float
    word_given_tag: float
    tag_given_word: float


def transitions_from(model: TaggerModel, tag: str) -> dict[str, float]:
    """Return an HMM's smoothed P(next tag | `tag`), descending, in the tag set that has `tag`."""
    if not isinstance(ngrams := model.parameters, NGrams):
        raise InputError(
            "a CRF has weights, not transition probabilities; name an HMM, such as en-hmm"
        )
    tagset = next((tagset for tagset in TAGSETS if tag in model.tags(tagset)), None)
    if tagset is None:
        raise InputError(f"the model has no tag {tag!r}; `postagger info` lists its tags")
    tags, transitions = [*model.tags(tagset), END], model.scorer.transitions
    tag_ids = np.append(model.tag_ids(tagset), len(tags) - 1)  # the boundary state is last
    has_tag = tag_ids == tags.index(tag)
    if model.smoothing.pseudo_count >= 0:  # no backoff rows: average over the observed contexts
        is_selected = has_tag[ngrams.states[:, -2]]
        states, weights = ngrams.states[is_selected], ngrams.counts[is_selected]
        rows = transitions.contexts[transitions.classes[states[:, 0]], states[:, -2]]
    else:
        rows = np.flatnonzero(has_tag)
        weights = np.exp(model.scorer.lexicon.log_priors[rows])
    sums = np.bincount(tag_ids, np.average(np.exp(transitions.general[rows]), 0, weights))
    return {tags[index]: float(sums[index]) for index in np.argsort(-sums, kind="stable")}


def emissions_of(model: TaggerModel, word: str) -> list[Emission]:
    """Return the pairs of tags that `word` had in training, by descending frequency.

    The probabilities are relative frequencies, except that P(word | tag) has any add-k smoothing.
    """
    vocabulary, pseudo_count = model.vocabulary, max(model.smoothing.pseudo_count, 0)
    if word not in vocabulary.words:
        raise InputError(
            f"{word!r} is not in the model's vocabulary; `postagger explain` shows how it is scored"
        )
    counts, pair_ids = vocabulary.word_counts, group_labels(model.labels, [0, 1])[0]
    pair_ids = pair_ids[model.state_labels]
    totals = np.bincount(pair_ids[counts.states], counts.counts) + pseudo_count * counts.row_count
    word_counts = counts.take(np.array([vocabulary.words.index(word)]))
    frequencies = np.bincount(pair_ids[word_counts.states], word_counts.counts)
    return [
        Emission(
            model.labels[index][:2],
            float(frequencies[index]),
            float((frequencies[index] + pseudo_count) / totals[index]),
            float(frequencies[index] / frequencies.sum()),
        )
        for index in np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
    ]
