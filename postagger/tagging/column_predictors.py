"""The columns that are predicted after the tags: features and lemmas."""

from collections.abc import Sequence

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import ABSENT, HASH_MULTIPLIER, build_hash_table, find_indices
from postagger.corpus.annotations import MISSING, Column
from postagger.corpus.span_encoding import concatenate_spans
from postagger.tagging.decoder import Decoder
from postagger.tagging.labels import group_labels
from postagger.tagging.lexicon.user_lexicon import LexiconEntry
from postagger.tagging.model import TaggerModel
from postagger.text import Tokens
from postagger.text.spans import Spans
from postagger.text.word_hashes import compute_word_keys


class FeaturePredictor:
    """Gives the features of words whose labels in `model` are known."""

    def __init__(self, model: TaggerModel) -> None:
        self._decoder, labels = None, model.labels
        if model.load_feature_model is not None:
            feature_model = model.load_feature_model()
            self._decoder, labels = Decoder(feature_model.scorer), feature_model.labels
            groups = group_labels(labels, [0, 1])[1]
            self._groups = np.array([groups.get(label[:2], -1) for label in model.labels], np.int32)
        self._values = Spans.from_strings([*(label.features for label in labels), MISSING])

    def predict(self, tokens: Tokens, label_ids: Ints) -> Column:
        if self._decoder is None:
            return Column(self._values, label_ids)
        groups = self._groups[label_ids]
        predicted = self._decoder.decode_tokens(tokens, groups)
        # Tags that the feature model was never trained on have no features.
        return Column(self._values, np.where(groups < 0, self._values.size - 1, predicted))


class LemmaPredictor:
    """Gives the lemmas of words whose labels in `model` are known. The user's `entries` win."""

    def __init__(self, model: TaggerModel, entries: Sequence[LexiconEntry]) -> None:
        assert model.load_lemmatizer is not None
        self._lemmatizer = model.load_lemmatizer().bind(model.labels)
        tag_labels: dict[str, list[int]] = {}
        for index, label in enumerate(model.labels):
            for tag in set(label[:2]):
                tag_labels.setdefault(tag, []).append(index)
        # Of equal keys a table keeps the first, and of the user's entries the last should win.
        pairs = [(e, label) for e in entries[::-1] if e.lemma for label in tag_labels[e.tag]]
        self._user_lemmas = Spans.from_strings(entry.lemma or "" for entry, _ in pairs)
        words = Spans.from_strings(entry.word for entry, _ in pairs)
        self._user_table = build_hash_table(
            _compute_keys(words, np.array([label for _, label in pairs], np.int64))
        )

    def predict(self, tokens: Tokens, label_ids: Ints) -> Column:
        lemmas = self._lemmatizer.lemmatize(tokens, label_ids)
        if not self._user_lemmas.size:
            return lemmas
        entries = find_indices(self._user_table, _compute_keys(tokens.spans, label_ids))
        ids = np.where(entries == ABSENT, lemmas.ids, lemmas.values.size + entries)
        return Column(concatenate_spans([lemmas.values, self._user_lemmas]), ids)


def _compute_keys(words: Spans, label_ids: Ints) -> Ints:
    return compute_word_keys(words).exact * HASH_MULTIPLIER + label_ids
