"""Writing a tagger's predictions into spaCy's Docs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.parts_of_speech import IDS as POS_IDS
from spacy.tokens import Doc

from postagger.containers.array_types import Ints
from postagger.corpus.annotations import MISSING, Column
from postagger.corpus.tagsets import TWELVE_TO_UPOS
from postagger.integrations.spacy_alignment import align_docs
from postagger.tagging.tagger import Tagger


def annotate_docs(
    tagger: Tagger, docs: list[Doc], *, lemmas: bool, features: bool, overwrite: bool
) -> None:
    """Set the tags of `docs`, which share a vocabulary, and on request their lemmas and features.

    A lemma or features that a token already has are replaced only with `overwrite`.
    """
    vocab: Any = docs[0].vocab
    words, word_indices = align_docs(docs, tagger.get_tokenizer())
    annotations = tagger.annotate(words, lemmas=lemmas, features=features).annotations
    columns = {
        "POS": _encode_column(annotations["universal"], _get_pos_id, "SPACE")[word_indices],
        "TAG": _encode_column(annotations["fine"], vocab.strings.add, "_SP")[word_indices],
    }
    if lemmas or features:
        old = [doc.to_array(["ORTH", "LEMMA", "MORPH"]) for doc in docs]
        orths, old_lemmas, old_features = np.concatenate(old).T
        if lemmas:
            new = _encode_column(annotations["lemma"], vocab.strings.add, "")[word_indices]
            new = np.where(word_indices < 0, orths, new)  # white space is its own lemma
            columns["LEMMA"] = np.where(overwrite | (old_lemmas == 0), new, old_lemmas)
        if features:
            new = _encode_column(annotations["features"], vocab.morphology.add, MISSING)
            is_replaced = overwrite | (old_features == 0)
            columns["MORPH"] = np.where(is_replaced, new[word_indices], old_features)
    rows: Any = np.column_stack(list(columns.values()))
    start = 0
    for doc in docs:
        doc.from_array(list(columns), rows[start : start + len(doc)])
        start += len(doc)


def _encode_column(column: Column, encode: Callable[[str], int], space_value: str) -> Ints:
    """Return spaCy's ID for each word's value and then `space_value`, shape (word count + 1,)."""
    value_ids, inverse = np.unique(column.ids, return_inverse=True)
    values = [*column.values.take(value_ids).to_strings(), space_value]
    return np.array(list(map(encode, values)), np.uint64)[np.append(inverse, -1)]


def _get_pos_id(tag: str) -> int:
    """`Token.pos_` accepts only UPOS; any other tag leaves it unset."""
    return int(POS_IDS.get(TWELVE_TO_UPOS.get(tag, tag), 0))
