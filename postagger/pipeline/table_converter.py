"""Tagging documents into a CSV or Parquet table with one row per word."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_indices
from postagger.corpus.sentence_batch import Chunk
from postagger.errors import InputError
from postagger.pipeline.chunk_input import read_chunks, read_records
from postagger.pipeline.ordered_executor import run_in_order
from postagger.pipeline.tag_options import TagOptions, annotate_tokens
from postagger.storage.documents import Document
from postagger.storage.output import Write
from postagger.storage.paths import STANDARD_STREAM
from postagger.storage.text_input import BOM, ReadCallback, ignore_progress
from postagger.tables.arrays import convert_numbers, convert_strings, view_as_numbers, view_as_spans
from postagger.tables.arrow import build_word_table, segment_texts, split_by_size
from postagger.tables.jsonl_input import infer_json_types
from postagger.tables.output import open_table_writer
from postagger.tagging.tagger import Tagger
from postagger.text import Tokens
from postagger.text.tokens import compute_character_offsets

_LONG_CELL_CHUNKS = 4  # a cell longer than this many chunks is split, as a file would be
_MAX_KEPT_BYTES = 8 << 20  # of kept cells that are repeated at a time

type _Segmented = tuple[Tokens, dict[str, Ints]]  # as `segment_texts` returns


class _Batch(NamedTuple):
    """Consecutive records of one file, or a chunk of one file or record."""

    file_index: int
    first_index: int  # the document index of its first record
    kept: pa.RecordBatch | None  # the kept columns, with one row per record
    segment: Callable[[], _Segmented]


@dataclass(frozen=True)
class TableConverter:
    """A `Converter` from documents to a table."""

    tagger: Tagger
    options: TagOptions

    def __call__(
        self, documents: Sequence[Document], write: Write, jobs: int, on_read: ReadCallback
    ) -> None:
        with open_table_writer(self.options.target_format, write) as write_rows:
            assembler = _RowAssembler(documents, self.options.has_source_column, write_rows)
            has_records = self.options.read_options.field is not None
            read = self._read_record_batches if has_records else self._read_chunk_batches
            batches = read(documents, on_read)
            run_in_order(self._tag_batch, batches, lambda pair: assembler.add(*pair), jobs)

    def _tag_batch(self, batch: _Batch) -> tuple[_Batch, pa.RecordBatch]:
        words, positions = batch.segment()
        predictions = annotate_tokens(self.tagger, words, self.options, "text")
        return batch, build_word_table(words, positions, predictions)

    def _read_chunk_batches(
        self, documents: Sequence[Document], on_read: ReadCallback
    ) -> Iterator[_Batch]:
        """Yield an empty batch, so that even a table without rows has columns, then each chunk."""
        tokenizer = self.options.read_options.tokenizer
        yield _Batch(0, 0, None, partial(segment_texts, tokenizer, convert_strings([]), 0))
        for index, document in enumerate(documents):
            for chunk in read_chunks(document, self.options, on_read):
                yield _Batch(
                    index, index, None, partial(_segment_chunk, self.options, chunk, index)
                )

    def _read_record_batches(
        self, documents: Sequence[Document], on_read: ReadCallback
    ) -> Iterator[_Batch]:
        options = self.options
        kept_types = self._infer_kept_types(documents)
        for file_index, document in enumerate(documents):
            first_index = 0
            for records in read_records(document, options, options.keep, on_read):
                kept = records.remove_column(0) if options.keep else None
                if kept is not None and kept_types is not None:
                    kept = kept.cast(pa.schema(zip(options.keep, kept_types, strict=True)))
                for start, stop, segment in self._split_long_cells(records[0], first_index):
                    rows = None if kept is None else kept[start:stop]
                    yield _Batch(file_index, first_index + start, rows, segment)
                first_index += len(records)

    def _infer_kept_types(self, documents: Sequence[Document]) -> list[pa.DataType] | None:
        """JSON has no schema, so typed Parquet columns need a first pass over the files."""
        options = self.options
        is_needed = options.target_format == "parquet" and options.keep
        if is_needed and all(
            options.get_source_format(document.path) == "jsonl" and document.path.is_file()
            for document in documents
        ):
            return infer_json_types(documents, options.keep, options.encoding)
        return None

    def _split_long_cells(
        self, texts: pa.Array, first_index: int
    ) -> Iterator[tuple[int, int, Callable[[], _Segmented]]]:
        """Yield ranges of `texts`, each with a function that segments all of it or one chunk."""
        read_options, cells, start = self.options.read_options, view_as_spans(texts), 0
        options = self.options._replace(
            source_format="text", read_options=read_options._replace(field=None)
        )
        is_long = cells.ends - cells.starts > _LONG_CELL_CHUNKS * options.chunk_bytes
        for row in [*np.flatnonzero(is_long).tolist(), len(texts)]:
            arguments = read_options.tokenizer, texts[start:row], first_index + start
            yield start, row, partial(segment_texts, *arguments)
            start = row + 1
            if row < len(texts):
                text = texts[row].as_py()
                cell = Document("cell", Path(STANDARD_STREAM), text)
                for chunk in read_chunks(cell, options, ignore_progress):
                    shifted = chunk._replace(offset=chunk.offset + text.startswith(BOM))
                    segment = partial(_segment_chunk, options, shifted, first_index + row)
                    yield row, start, segment


def _segment_chunk(options: TagOptions, chunk: Chunk, document_index: int) -> _Segmented:
    """Return the words of `chunk` and their positions. Only running text has offsets."""
    batch = chunk.format.read(chunk, options.read_options)
    sentence_indices = compute_row_indices(batch.tokens.sentence_starts)
    positions = {
        "document_index": np.full_like(sentence_indices, document_index),
        "sentence_index": sentence_indices,
    }
    if (source := batch.source) is not None:
        offsets = compute_character_offsets(source.data, np.stack((source.starts, source.ends)))
        positions["start"], positions["end"] = offsets + chunk.offset
    return batch.tokens, positions


class _RowAssembler:
    """Completes tagged batches, in order, with what depends on other batches or on the record."""

    def __init__(
        self,
        documents: Sequence[Document],
        has_source_column: bool,
        write_rows: Callable[[pa.RecordBatch], None],
    ) -> None:
        self._names = convert_strings(document.name for document in documents)
        self._has_source_column, self._write_rows = has_source_column, write_rows
        self._kept_schema: pa.Schema | None = None
        self._previous_document, self._sentence_count = (-1, -1), 0

    def add(self, batch: _Batch, words: pa.RecordBatch) -> None:
        words = self._continue_sentence_indices(batch, words)
        if self._has_source_column:
            words = words.add_column(
                0, "source", pa.repeat(self._names[batch.file_index], len(words))
            )
        if batch.kept is None:
            self._write_rows(words)
            return
        kept = self._match_schema(batch.kept, batch.file_index)
        names = words.schema.names
        for name in kept.schema.names:
            while name in names or name == "probability":
                name = f"record_{name}"
            names.append(name)
        rows = view_as_numbers(words["document_index"]) - batch.first_index
        for start, stop in split_by_size(_estimate_row_bytes(kept)[rows], _MAX_KEPT_BYTES):
            repeated = kept.take(convert_numbers(rows[start:stop]))
            columns = [*words[start:stop].columns, *repeated.columns]
            self._write_rows(pa.RecordBatch.from_arrays(columns, names))

    def _continue_sentence_indices(self, batch: _Batch, words: pa.RecordBatch) -> pa.RecordBatch:
        """Number the sentences of a chunk from the start of its document."""
        if not len(words):
            return words
        document = batch.file_index, batch.first_index
        indices = view_as_numbers(words["sentence_index"])
        if document == self._previous_document:
            indices = indices + self._sentence_count
            words = words.set_column(1, "sentence_index", convert_numbers(indices))
        self._previous_document, self._sentence_count = document, indices[-1] + 1
        return words

    def _match_schema(self, kept: pa.RecordBatch, file_index: int) -> pa.RecordBatch:
        """Give `kept` the column names and types of the first file."""
        if self._kept_schema is None:
            self._kept_schema = kept.schema
        if kept.schema == self._kept_schema:
            return kept
        try:
            return kept.rename_columns(self._kept_schema.names).cast(self._kept_schema)
        except pa.ArrowException as error:
            raise InputError(
                f"{self._names[file_index]}: a column in `keep` has another type than in "
                f"{self._names[0]} ({error}); pass a directory as `output`"
            ) from None


def _estimate_row_bytes(batch: pa.RecordBatch) -> Ints:
    """Return the size of each row, shape (row count,): exact for strings, else the mean."""
    sizes = np.zeros(len(batch), np.int64)
    for array in batch.columns:
        if array.type in (pa.string(), pa.large_string()):
            cells = view_as_spans(array)
            sizes += cells.ends - cells.starts
        else:
            sizes += array.nbytes // max(len(array), 1)
    return sizes
