"""Tagging documents chunk by chunk into a text format, such as slash or CoNLL-U."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.corpus.annotations import Column, Predictions
from postagger.corpus.formats import FORMATS, conllu
from postagger.corpus.sentence_batch import Chunk
from postagger.pipeline.chunk_input import read_chunks
from postagger.pipeline.ordered_executor import run_in_order
from postagger.pipeline.tag_options import TagOptions, annotate_tokens
from postagger.storage.documents import Document
from postagger.storage.output import Write
from postagger.storage.text_input import ReadCallback, ignore_progress
from postagger.tagging.tagger import Tagger
from postagger.text import Tokens

_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")


class _DocumentChunk(NamedTuple):
    document_index: int
    chunk: Chunk


@dataclass(frozen=True)
class TextConverter:
    """A `BatchConverter` from documents to tagged text."""

    tagger: Tagger
    options: TagOptions

    def __call__(
        self, documents: Sequence[Document], write: Write, jobs: int, on_read: ReadCallback
    ) -> None:
        joiner = _ChunkJoiner(self.options.target_format, write)
        run_in_order(
            lambda item: (item, self._tag_chunks([item.chunk])[0]),
            self._read_chunks(documents, on_read),
            lambda result: joiner.add(*result),
            jobs,
            lambda item: len(item.chunk.data) < self.options.chunk_bytes // 32,
        )

    def convert_separately(self, documents: Sequence[Document]) -> list[bytes]:
        """Return each document's own output, calling the tagger once for all of them."""
        outputs: list[list[bytes]] = [[] for _ in documents]
        joiners = [_ChunkJoiner(self.options.target_format, output.append) for output in outputs]
        all_items = self._read_chunks(documents, ignore_progress)
        for _, group in groupby(all_items, lambda item: item.chunk.format.name):
            items = list(group)
            for item, output in zip(items, self._tag_chunks([i.chunk for i in items]), strict=True):
                joiners[item.document_index].add(item, output)
        return list(map(b"".join, outputs))

    def _read_chunks(
        self, documents: Sequence[Document], on_read: ReadCallback
    ) -> Iterator[_DocumentChunk]:
        for index, document in enumerate(documents):
            for chunk in read_chunks(document, self.options, on_read):
                yield _DocumentChunk(index, chunk)

    def _tag_chunks(self, chunks: list[Chunk]) -> list[bytes]:
        """Return the output of each of `chunks`, which have the same format."""
        options, format_name = self.options, chunks[0].format.name
        batches = [chunk.format.read(chunk, options.read_options) for chunk in chunks]
        parts = [batch.tokens for batch in batches]
        if len(parts) == 1 or options.n_best is not None:
            predictions = [annotate_tokens(self.tagger, p, options, format_name) for p in parts]
        else:
            tokens, word_offsets = _concatenate_tokens(parts)
            combined = annotate_tokens(self.tagger, tokens, options, format_name)
            predictions = [_slice_predictions(combined, *span) for span in pairwise(word_offsets)]
        write = FORMATS[options.target_format].write
        return [
            _escape_surrogates(write(batch, prediction, options.write_options))
            for batch, prediction in zip(batches, predictions, strict=True)
        ]


class _ChunkJoiner:
    """Writes the tagged chunks of one output, with what its format needs between documents."""

    def __init__(self, target_format: str, write: Write) -> None:
        self._target_format, self._write = target_format, write
        self._previous_index, self._previous_tail = -1, b"\n\n"

    def add(self, item: _DocumentChunk, output: bytes) -> None:
        if not output:
            return
        if self._previous_index < 0 and output.startswith(BOM_UTF8):
            self._write(BOM_UTF8)  # for readers to drop, instead of the first token's own U+FEFF
        if item.document_index != self._previous_index and self._target_format == "conllu":
            name = None if item.chunk.format.name == "conllu" else item.chunk.source
            output = conllu.start_document(self._previous_tail, output, name)
        self._previous_index = item.document_index
        self._previous_tail = (self._previous_tail + output[-4:])[-4:]
        self._write(output)


def _concatenate_tokens(parts: list[Tokens]) -> tuple[Tokens, list[int]]:
    """Return `parts` as one, and the index of each part's first word followed by the word count."""
    data = np.concatenate([part.data for part in parts])
    data.flags.writeable = False
    starts, ends = [], []
    sentence_starts: list[Ints] = [np.zeros(1, np.int64)]
    byte_offset, word_offsets = 0, [0]
    for part in parts:
        starts.append(part.starts + byte_offset)
        ends.append(part.ends + byte_offset)
        sentence_starts.append(part.sentence_starts[1:] + word_offsets[-1])
        byte_offset += len(part.data)
        word_offsets.append(word_offsets[-1] + len(part.starts))
    columns = (np.concatenate(column) for column in (starts, ends, sentence_starts))
    return Tokens(data, *columns), word_offsets


def _slice_predictions(predictions: Predictions, start: int, stop: int) -> Predictions:
    """Return the columns and probabilities of the words from index `start` to `stop`."""
    annotations, probabilities = predictions.annotations, predictions.probabilities
    return predictions._replace(
        annotations={name: Column(c.values, c.ids[start:stop]) for name, c in annotations.items()},
        probabilities=None if probabilities is None else probabilities[start:stop],
    )


def _escape_surrogates(output: bytes) -> bytes:
    """Escape lone surrogates, which JSON and file names can hold but UTF-8 cannot."""

    def escape(match: re.Match[bytes]) -> bytes:
        return match[0].decode("utf-8", "surrogatepass").encode("utf-8", "backslashreplace")

    return _SURROGATE.sub(escape, output) if b"\xed" in output else output
