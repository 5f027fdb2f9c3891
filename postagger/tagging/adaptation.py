"""Expressing a corpus in the labels of the CRF that is to be adapted to it."""

import numpy as np

from postagger.containers.array_types import Ints
from postagger.crf.local_scores import link_groups
from postagger.errors import InputError
from postagger.tagging.attributes import tabulate_label_properties
from postagger.tagging.decoder import Decoder
from postagger.tagging.labels import LabelledCorpus, group_labels
from postagger.tagging.model import TaggerModel

_MAX_NEW_FRACTION = 0.5  # of the words may have a label that the base model lacks
_UNLISTED_PENALTY = 20.0


def complete_labels(
    base: TaggerModel, base_name: str, labelled: LabelledCorpus, has_features: bool
) -> LabelledCorpus:
    """Fill in the tag column and features that `base` has and the corpus lacks, by decoding.

    The result's labels start with those of `base`.
    """
    corpus, labels, label_ids = labelled
    fields = [0, 1]
    if not corpus.has_both_tagsets:
        frequencies = np.bincount(label_ids)
        tags = [label.universal for label in labels]
        coverage = [frequencies[np.isin(tags, base.tags(t))].sum() for t in ("universal", "fine")]
        fields = [int(np.argmax(coverage))]
    fields += [2] * (has_features and base.has_joint_features)
    label_groups, groups = group_labels(base.labels, fields)
    keys = (tuple(label[field] for field in fields) for label in labels)
    word_groups = np.array([groups.get(key, -1) for key in keys], np.int32)[label_ids]
    if (word_groups < 0).mean() > _MAX_NEW_FRACTION:
        raise InputError(f"{corpus.name} is not tagged in {base_name}'s tags; train without `init`")
    decoded = _decode_within_groups(base, labelled, label_groups, word_groups)
    all_ids = np.where(word_groups < 0, len(base.labels) + label_ids, decoded)
    used, used_ids = np.unique(all_ids, return_inverse=True)
    all_labels = base.labels + labels
    return LabelledCorpus(corpus, [all_labels[i] for i in used], used_ids).renumber(base.labels)


def _decode_within_groups(
    base: TaggerModel, labelled: LabelledCorpus, label_groups: Ints, word_groups: Ints
) -> Ints:
    crf = base.scorer.crf._replace(
        label_groups=label_groups, group_successors=link_groups(label_groups)
    )
    if not base.scorer.uses_context:  # its scores assume that only listed labels compete
        crf = crf._replace(prior_weights=crf.prior_weights + np.array([_UNLISTED_PENALTY, 0]))
    properties = tabulate_label_properties(base.labels, label_groups)
    scorer = base.scorer._replace(crf=crf, label_properties=properties)
    return Decoder(scorer).decode_tokens(labelled.corpus.tokens(), word_groups)
