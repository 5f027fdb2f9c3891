"""Agreement of lemmas and morphological features, as the official UD scorer defines it."""

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.annotations import MISSING, Annotations, Column

SCORED_COLUMNS = ("lemma", "features")

# The attributes that the CoNLL 2018 metric UFeats counts.
UNIVERSAL_ATTRIBUTES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
})  # fmt: skip


def compare_columns(
    gold: Annotations,
    predicted: Annotations,
    gold_indices: Ints | slice = slice(None),
    predicted_indices: Ints | slice = slice(None),
) -> dict[str, Bools]:
    """Return, for each of SCORED_COLUMNS that both sides have, which aligned words are correct.

    Word `gold_indices[i]` is aligned with word `predicted_indices[i]`. Any lemma is correct where
    the gold lemma is missing, and features are compared on UNIVERSAL_ATTRIBUTES only.
    """
    results = {}
    for name in SCORED_COLUMNS:
        if name in gold and name in predicted:
            encoder = IdEncoder([MISSING])
            gold_ids = _encode_column(name, gold[name], encoder)[gold_indices]
            predicted_ids = _encode_column(name, predicted[name], encoder)[predicted_indices]
            results[name] = gold_ids == predicted_ids
            if name == "lemma":
                results[name] |= gold_ids == encoder.encode([MISSING])
    return results


def _encode_column(name: str, column: Column, encoder: IdEncoder[str]) -> Ints:
    """Return each word's value as an id of `encoder`, shape (word count,)."""
    values = column.values.to_strings()
    value_ids = encoder.encode(map(_normalize_features, values) if name == "features" else values)
    return np.take(value_ids, column.ids)


def _normalize_features(features: str) -> str:
    pairs = features.split("|")
    return "|".join(sorted(p for p in pairs if p.partition("=")[0] in UNIVERSAL_ATTRIBUTES))
