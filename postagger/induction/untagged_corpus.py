"""The input of induction: a Corpus that has word forms and no annotations."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.corpus.annotations import Column
from postagger.corpus.corpus import Corpus
from postagger.corpus.sentence_batch import ReadOptions, SentenceBatch
from postagger.corpus.sources import read_batches, read_if_brown
from postagger.errors import InputError
from postagger.storage.paths import PathLike, get_display_name
from postagger.tagging.provenance import Provenance
from postagger.tagging.training import select_convention
from postagger.text import Tokens
from postagger.text.normalization import normalize_words
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.tokenizer import Tokenizer

type Source = Corpus | PathLike | Iterable[PathLike] | Iterable[Sequence[str]]

HELD_OUT_INTERVAL = 20  # sentences
MIN_HELD_OUT_COUNT, MAX_HELD_OUT_COUNT = 5, 1000


class UntaggedReader(NamedTuple):
    format: str | None = None
    encoding: str = "utf-8"
    separator: str = "/"
    normalizes_words: bool = True

    def read_corpus(self, source: Source, tokenizer: Tokenizer | None) -> tuple[Corpus, Tokenizer]:
        """Return the words of `source`, and `tokenizer` or else the rules that suit those words."""
        source = materialize_source(source)
        if isinstance(source, Corpus):
            corpus = _remove_annotations(source)
        elif paths := get_paths(source):
            corpus, tokenizer = self._read_paths(paths, tokenizer)
        else:
            corpus = _encode_sentences(source)
        if not len(corpus):
            raise InputError(f"{corpus.name}: there is no text here; pass at least one sentence")
        tokenizer = tokenizer or RuleTokenizer(select_convention(corpus))
        forms = Tokens(*corpus.forms.values, np.array([0, corpus.forms.values.size]))
        if self.normalizes_words and (normalized := normalize_words(forms)) is not forms:
            corpus = corpus.with_words(normalized.words())
        return corpus, tokenizer

    def _read_paths(
        self, paths: list[PathLike], tokenizer: Tokenizer | None
    ) -> tuple[Corpus, Tokenizer]:
        """Read each path once. Without `tokenizer`, running text is kept to be segmented again."""
        options = ReadOptions(tokenizer or RuleTokenizer("ud"), self.separator)
        parts: list[Corpus] = []
        running_text = {}  # chunks, by their index in `parts`
        for path in paths:
            if (brown := read_if_brown(path)) is not None:
                parts.append(_remove_annotations(brown))
                continue
            name = Path(get_display_name(path)).name or str(path)
            parts.append(_encode_sentences([], name))  # names the source even if it is empty
            for batch in read_batches(path, self.format, self.encoding, options):
                if tokenizer is None and batch.chunk.format.name in ("text", "lines"):
                    running_text[len(parts)] = batch.chunk
                parts.append(_encode_batch(batch, name))
        corpus = Corpus.concatenate(parts)
        tokenizer = tokenizer or RuleTokenizer(select_convention(corpus))
        if running_text and tokenizer.name != "ud":
            for index, chunk in running_text.items():
                batch = chunk.format.read(chunk, options._replace(tokenizer=tokenizer))
                parts[index] = _encode_batch(batch, parts[index].name)
            corpus = Corpus.concatenate(parts)
        return corpus, tokenizer


def materialize_source(source: Source) -> Corpus | list[Any]:
    """Return `source` in a form that can be iterated more than once."""
    if isinstance(source, Corpus):
        return source
    is_single = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
    return [source] if is_single else list(cast(Iterable[Any], source))


def get_paths(source: Corpus | list[Any]) -> list[PathLike]:
    """Return `source` if it is a list of paths, or else an empty list."""
    if isinstance(source, Corpus) or not all(isinstance(s, str | os.PathLike) for s in source):
        return []
    return source


def split_held_out(corpus: Corpus, min_vocabulary_size: int) -> tuple[Corpus, Corpus | None]:
    """Return a training part and evenly spaced held-out sentences, or None if `corpus` is small."""
    count = min(len(corpus) // HELD_OUT_INTERVAL, MAX_HELD_OUT_COUNT)
    is_held_out = np.zeros(len(corpus), np.bool_)
    is_held_out[np.linspace(0, len(corpus), count, endpoint=False).astype(np.int64)] = True
    training = _select_sentences(corpus, ~is_held_out, corpus.name)
    if count < MIN_HELD_OUT_COUNT or len(training.words) < min_vocabulary_size:
        return corpus, None
    return training, _select_sentences(
        corpus, is_held_out, f"{count:,} sentences set aside from it"
    )


def create_provenance(corpus: Corpus, method: str, has_named_tags: bool = True) -> Provenance:
    """Return a provenance without fingerprints, which only labelled sentences have."""
    description = f"{method} the words of {corpus.name}"
    no_fingerprints = np.zeros(0, np.int64)
    return Provenance(description, len(corpus), corpus.word_count, no_fingerprints, has_named_tags)


def _encode_sentences(sentences: list[Any], name: str = "sentences from Python") -> Corpus:
    try:
        if any(isinstance(sentence, str) for sentence in sentences):
            raise TypeError
        rows = [row if isinstance(row, list) else list(row) for row in sentences]
        forms = Column.from_strings(chain.from_iterable(rows))
    except TypeError, AttributeError:
        raise InputError("expected paths, or sentences that are lists of untagged words") from None
    return _build_corpus(name, forms, np.array(list(map(len, rows)), np.int64))


def _encode_batch(batch: SentenceBatch, name: str) -> Corpus:
    tokens = batch.tokens
    return _build_corpus(name, Column.from_spans(tokens.spans), np.diff(tokens.sentence_starts))


def _remove_annotations(corpus: Corpus) -> Corpus:
    return Corpus.from_columns(corpus.name, corpus.forms, corpus.sentence_starts)


def _select_sentences(corpus: Corpus, mask: Bools, name: str) -> Corpus:
    lengths = np.diff(corpus.sentence_starts)
    forms = corpus.forms.take(np.flatnonzero(np.repeat(mask, lengths)))
    return _build_corpus(name, forms, lengths[mask])


def _build_corpus(name: str, forms: Column, lengths: Ints) -> Corpus:
    return Corpus.from_columns(name, forms, compute_row_offsets(lengths[lengths > 0]))
