"""A corpus in memory, as dictionary-encoded columns."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Bools, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.ragged import compute_row_offsets, split_rows, take_rows
from postagger.corpus.annotations import (
    COLUMN_NAMES,
    MISSING,
    TAGSETS,
    Annotations,
    Column,
    Label,
    get_column_index,
    is_missing,
    normalize_features,
)
from postagger.corpus.sentence_batch import SentenceBatch
from postagger.corpus.span_encoding import concatenate_spans
from postagger.corpus.structure import NO_MULTIWORD_TOKENS, MultiwordTokens, SentenceMetadata
from postagger.errors import InputError
from postagger.text import Tokens
from postagger.text.spans import Spans, join_columns

type TaggedSentence = Sequence[tuple[str, ...]]

_PYTHON_SOURCE = "sentences from Python"


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Sentences of syntactic words, with the annotations and structure that their source has."""

    name: str
    forms: Column  # one row per word, with distinct values
    sentence_starts: Ints  # (sentence count + 1,): sentence i has the words [i] to [i + 1]
    # Only the columns that the corpus has, with distinct values. MISSING where a word has none.
    annotations: Annotations
    metadata: SentenceMetadata
    lines: Ints  # (word count,): the line number in the sentence's file, or 0
    no_space_after: Bools | None = None  # (word count,), or None if no file records spacing
    multiword_tokens: MultiwordTokens = NO_MULTIWORD_TOKENS

    @staticmethod
    def from_columns(
        name: str, forms: Column, sentence_starts: Ints, annotations: Annotations | None = None
    ) -> Corpus:
        """Build a corpus from columns that have one row per word and distinct values."""
        metadata = SentenceMetadata.create_default(name, len(sentence_starts) - 1)
        lines = np.broadcast_to(np.int32(0), forms.ids.shape)
        corpus = Corpus(name, forms, sentence_starts, {}, metadata, lines)
        return corpus.with_annotations(annotations or {})

    @staticmethod
    def from_sentences(sentences: Iterable[TaggedSentence], name: str = _PYTHON_SOURCE) -> Corpus:
        """Build a corpus from tuples (word, tag) or (word, universal, fine[, lemma[, features]]).

        A token whose tag is None or empty, as in some of NLTK's corpora, is omitted.
        """
        try:
            rows = [row if isinstance(row, list) else list(row) for row in sentences]
            tokens = list(chain.from_iterable(rows))
            [width] = set(map(len, tokens)) or {2}
            if str in set(map(type, tokens)) or not 2 <= width <= 1 + len(COLUMN_NAMES):
                raise TypeError
            encoders = [IdEncoder[Any]() for _ in range(width)]
            ids = [encoder.encode(map(itemgetter(i), tokens)) for i, encoder in enumerate(encoders)]
            values = [encoder.values for encoder in encoders]
            if any(tag in (None, "") for tag in chain(*values[1:3])):
                tagged = [[token for token in row if all(token[1:3])] for row in rows]
                omitted_count = len(tokens) - sum(map(len, tagged))
                logging.getLogger(__name__).warning(
                    "Left out %d tokens with no tag.", omitted_count
                )
                return Corpus.from_sentences(tagged, name)
            values[3:] = [[value or MISSING for value in column] for column in values[3:]]
            "".join(chain(*values))  # raises TypeError unless all are strings
        except TypeError, KeyError, ValueError:
            raise InputError(
                "expected sentences that are all lists of (word, tag), or all lists of "
                "(word, universal tag, fine tag[, lemma[, features]]), each of them a string"
            ) from None
        forms, *columns = map(Column, map(Spans.from_strings, values), ids, strict=True)
        columns[2:] = [Column.concatenate([column]) for column in columns[2:]]
        starts = compute_row_offsets([len(row) for row in rows if row])
        return Corpus.from_columns(
            name, forms, starts, dict(zip(COLUMN_NAMES, columns, strict=False))
        )

    @staticmethod
    def from_batches(batches: Iterable[SentenceBatch], name: str) -> Corpus:
        """Build a corpus from the batches of one or more files, annotated or not."""
        parts = [Corpus.from_sentences([], name)]
        starts_document, starts_paragraph = [np.zeros(0, np.bool_)], [np.zeros(0, np.bool_)]
        file, is_new_file = None, True
        for batch in batches:
            is_new_file |= batch.chunk.source != file
            file = batch.chunk.source
            parts.append(_convert_batch(batch))
            flags = np.zeros((2, len(parts[-1])), np.bool_)
            if batch.structure is not None:
                flags[:] = batch.structure.starts_document, batch.structure.starts_paragraph
            flags[0, :1] |= is_new_file
            is_new_file &= not len(parts[-1])
            starts_document.append(flags[0])
            starts_paragraph.append(flags[0] | flags[1])
        corpus = Corpus.concatenate(parts)
        metadata = corpus.metadata._replace(
            document_ids=np.cumsum(np.concatenate(starts_document)) - 1,
            paragraph_ids=np.cumsum(np.concatenate(starts_paragraph)) - 1,
            has_spacing=corpus.metadata.find_in_same_file(corpus.metadata.has_spacing),
        )
        return replace(corpus, name=name, metadata=metadata)

    @staticmethod
    def concatenate(corpora: Sequence[Corpus]) -> Corpus:
        """Return the sentences of all `corpora`, with every column that any of them has."""
        word_counts = [corpus.word_count for corpus in corpora]
        annotations = {
            name: Column.concatenate(
                [
                    corpus.annotations.get(name) or Column.from_constant(MISSING, corpus.word_count)
                    for corpus in corpora
                    if corpus.word_count
                ]
            )
            for name in COLUMN_NAMES
            if any(name in corpus.annotations for corpus in corpora)
        }
        no_space_after = None
        if any(corpus.no_space_after is not None for corpus in corpora):
            no_space_after = np.concatenate(
                [
                    np.zeros(c.word_count, np.bool_)
                    if c.no_space_after is None
                    else c.no_space_after
                    for c in corpora
                ]
            )
        return Corpus(
            ", ".join(dict.fromkeys(corpus.name for corpus in corpora)),
            Column.concatenate([corpus.forms for corpus in corpora]),
            compute_row_offsets(np.concatenate([np.diff(c.sentence_starts) for c in corpora])),
            {},
            SentenceMetadata.concatenate([corpus.metadata for corpus in corpora]),
            np.concatenate([corpus.lines for corpus in corpora]),
            no_space_after,
            MultiwordTokens.concatenate(
                [corpus.multiword_tokens for corpus in corpora], compute_row_offsets(word_counts)
            ),
        ).with_annotations(annotations)

    def __len__(self) -> int:
        """Return the number of sentences."""
        return len(self.sentence_starts) - 1

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {len(self):,} sentences, {self.word_count:,} words>"

    @property
    def word_count(self) -> int:
        return len(self.forms.ids)

    @cached_property
    def words(self) -> list[str]:
        """The distinct word forms."""
        return self.forms.values.to_strings()

    @property
    def word_ids(self) -> Ints:
        """Each word's index in `words`, of shape (word count,)."""
        return self.forms.ids

    @property
    def labels(self) -> list[Label]:
        """The distinct (universal, fine) pairs, in order of first appearance.

        Where a word has one tag, it stands for both. An untagged corpus has the label ("", "").
        """
        return self._encoded_labels[0]

    @property
    def label_ids(self) -> Ints:
        """Each word's index in `labels`, of shape (word count,)."""
        return self._encoded_labels[1]

    @cached_property
    def _encoded_labels(self) -> tuple[list[Label], Ints]:
        columns = [self.annotations[name] for name in TAGSETS if name in self.annotations]
        if not columns:
            return [("", "")], np.broadcast_to(np.int32(0), self.word_count)
        universal, fine = columns[0], columns[-1]
        keys = universal.ids.astype(np.int64) * fine.values.size + fine.ids
        key_count = universal.values.size * fine.values.size
        if key_count > 4 * len(keys):  # too sparse for a dense table
            keys, key_count = np.unique(keys, return_inverse=True)[1], len(keys)
        first_words = np.full(key_count, len(keys))
        np.minimum.at(first_words, keys, np.arange(len(keys)))
        first_words = np.sort(first_words[first_words < len(keys)])
        pairs = zip(
            *(c.values.take(c.ids[first_words]).to_strings() for c in (universal, fine)),
            strict=True,
        )
        labels, ids_by_key = IdEncoder[Label](), np.zeros(key_count, np.int32)
        ids_by_key[keys[first_words]] = labels.encode(
            (xpos if upos == MISSING else upos, upos if xpos == MISSING else xpos)
            for upos, xpos in pairs
        )
        return labels.values, ids_by_key[keys]

    @property
    def has_both_tagsets(self) -> bool:
        return any(universal != fine for universal, fine in self.labels)

    @property
    def document_starts(self) -> Ints:
        """The index of each document's first sentence, and then the sentence count."""
        return np.flatnonzero(np.diff(self.metadata.document_ids, prepend=-1, append=-1))

    @property
    def paragraph_starts(self) -> Ints:
        """The index of each paragraph's first sentence, and then the sentence count."""
        return np.flatnonzero(np.diff(self.metadata.paragraph_ids, prepend=-1, append=-1))

    def find_annotated_sentences(self, column_name: str) -> Bools:
        """Return a mask of the sentences whose file has the column.

        In `features`, MISSING means "no features" in these sentences and "unknown" in the others.
        """
        if column_name not in self.annotations:
            return np.zeros(len(self), np.bool_)
        has_value = ~self.annotations[column_name].find_missing()
        return self.metadata.find_in_same_file(
            np.logical_or.reduceat(has_value, self.sentence_starts[:-1])
        )

    def describe_location(self, word_index: int) -> str:
        """Return a word's file and line, or its sentence number if it is not from a file."""
        sentence = np.searchsorted(self.sentence_starts, [word_index], "right") - 1
        [file] = self.metadata.files.take(sentence).to_strings()
        line = self.lines[word_index]
        return f"{file}, line {line}" if line else f"{file}, sentence {sentence[0] + 1}"

    def take(self, sentences: ArrayLike) -> Corpus:
        """Return the sentences at these indices, with only the values that they use."""
        sentences = np.asarray(sentences, np.int64)
        starts, words = take_rows(self.sentence_starts, sentences)
        return Corpus(
            self.name,
            self.forms.take(words),
            starts,
            {name: column.take(words) for name, column in self.annotations.items()},
            self.metadata.take(sentences),
            self.lines[words],
            None if self.no_space_after is None else self.no_space_after[words],
            self.multiword_tokens.take(self.sentence_starts, sentences, starts),
        )

    def with_words(self, words: Iterable[str] | Spans) -> Corpus:
        """Replace each of `self.words` in order. `# text`, which would disagree, is dropped."""
        texts = self.metadata.texts
        metadata = self.metadata._replace(texts=texts._replace(ends=texts.starts))
        return replace(self, forms=self.forms.with_values(words), metadata=metadata)

    def with_annotations(self, annotations: Annotations) -> Corpus:
        """Replace all annotations with these columns, whose values must be distinct.

        Features are validated and sorted. A column with no value, or a copy of `universal`, is
        dropped.
        """
        columns = {name: c for name, c in annotations.items() if not is_missing(c.values).all()}
        if all(name in columns for name in TAGSETS) and _are_equal(
            columns["universal"], columns["fine"]
        ):
            del columns["fine"]
        if features := columns.get("features"):
            normalized = list(map(normalize_features, values := features.values.to_strings()))
            if None in normalized:
                value_id = normalized.index(None)
                raise InputError(
                    f"{self.describe_location(int(np.argmax(features.ids == value_id)))}: "
                    f"malformed features {values[value_id][:60]!r}; write distinct Attribute=Value "
                    "pairs joined by |, or _ for none"
                )
            if normalized != values:
                columns["features"] = features.with_values(filter(None, normalized))
        return replace(self, annotations=columns)

    def tokens(self) -> Tokens:
        return Tokens(*self.forms.to_spans(), self.sentence_starts)

    def sentences(self) -> list[list[str]]:
        return split_rows(self.forms.to_strings(), self.sentence_starts)

    def tagged_sentences(self, tagset: str = "universal") -> list[list[tuple[str, str]]]:
        column_index = get_column_index(tagset)
        tags = np.array([label[column_index] for label in self.labels], object)[self.label_ids]
        pairs = list(zip(self.forms.to_strings(), tags.tolist(), strict=True))
        return split_rows(pairs, self.sentence_starts)


def _are_equal(first: Column, second: Column) -> bool:
    if first.values.size != second.values.size:
        return False
    value_ids = Column.from_spans(concatenate_spans([first.values, second.values])).ids
    return np.array_equal(value_ids[first.ids], value_ids[first.values.size :][second.ids])


def _convert_batch(batch: SentenceBatch) -> Corpus:
    """Return `batch` as one paragraph, with annotations that are not yet validated."""
    tokens, chunk, structure = batch.tokens, batch.chunk, batch.structure
    metadata = SentenceMetadata.create_default(chunk.source, len(tokens.sentence_starts) - 1)
    if structure is not None and structure.ids is not None:
        metadata = metadata._replace(ids=join_columns(structure.ids))
    if structure is not None and structure.texts is not None and structure.text_offsets is not None:
        text_lines = chunk.compute_line_numbers(structure.text_offsets)
        metadata = metadata._replace(texts=join_columns(structure.texts), text_lines=text_lines)
    no_space_after = batch.compute_no_space_after()
    has_spacing = no_space_after.any() or (metadata.texts.ends > metadata.texts.starts).any()
    metadata.has_spacing[:] = has_spacing
    return Corpus(
        chunk.source,
        Column.from_spans(tokens.spans),
        tokens.sentence_starts,
        {name: Column.from_spans(spans) for name, spans in (batch.annotations or {}).items()},
        metadata,
        chunk.compute_line_numbers(batch.byte_offsets),
        no_space_after if has_spacing else None,
        batch.multiword_tokens._replace(forms=join_columns(batch.multiword_tokens.forms)),
    )
