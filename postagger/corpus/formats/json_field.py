"""JSON Lines records with one field of running text to tag."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_indices
from postagger.corpus.annotations import Predictions
from postagger.corpus.chunking import split_into_chunks
from postagger.corpus.formats import plain
from postagger.corpus.formats.json_output import (
    compute_relative_offsets,
    drop_last_commas,
    escape_line_separators,
    format_sentences,
)
from postagger.corpus.formats.json_scanner import ABSENT, ARRAY, NULL, OBJECT, STRING, JsonTable
from postagger.corpus.formats.output_columns import group_rows, quote_source_name
from postagger.corpus.formats.span_editing import apply_edits, is_empty, replace_rows
from postagger.corpus.sentence_batch import Chunk, ReadOptions, SentenceBatch, WriteOptions
from postagger.corpus.structure import Structure
from postagger.storage.text_input import BOM
from postagger.text.number_columns import format_integers
from postagger.text.spans import Spans, join_columns

SENTENCES_KEY = "sentences"

_RECORD_END = b"]}\n"
_MIN_LARGE_RECORD_BYTES = 1 << 20


class _Part(NamedTuple):
    """A chunk of one large record's field."""

    name: Spans  # (1,): the record's name
    line: int
    head: bytes | None  # in the first part, the record up to its first sentence
    is_last: bool


def read(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    table = JsonTable(chunk)
    fields = _find_fields(chunk, table, options)
    texts = join_columns(table.get_text(fields), "\n\n")  # no sentence crosses a blank line
    batch = plain.convert_segmentation(chunk, options.tokenizer.segment(texts.data, keep_bom=True))
    assert batch.source is not None
    word_records = np.searchsorted(texts.ends, batch.source.starts, "right")
    offsets = compute_relative_offsets(batch.source, texts.starts[word_records])
    first_words = batch.tokens.sentence_starts[:-1]
    records = word_records[first_words]
    lines = chunk.compute_line_numbers(table.starts[table.records])
    structure = describe_records(chunk, table, records)._replace(
        starts_paragraph=plain.find_paragraph_starts(batch),
        ids=_format_sentence_ids(chunk, lines[records], offsets[0, first_words]),
    )
    return batch._replace(
        byte_offsets=table.starts[table.records[word_records]],
        structure=structure,
        line_end_counts=count_record_line_ends(records, len(fields)),
        rewriters={"jsonl": partial(_rewrite_records, table, fields, records, offsets)},
    )


def _find_fields(chunk: Chunk, table: JsonTable, options: ReadOptions) -> Ints:
    """Return the node of each record's field, which must be a string or null."""
    fields = table.find_members(table.records, options.field or "")
    if len(invalid := table.records[~np.isin(table.kinds[fields], (STRING, NULL))][:1]):
        names = [
            key for key in table.keys if table.kinds[table.find_members(invalid, key)] == STRING
        ]
        remedy = (
            f"`field` may be one of: {', '.join(names)[:200]}"
            if names
            else "give it a string or null"
        )
        raise chunk.create_error(
            table.starts[invalid[0]], f"no text in {options.field!r}; {remedy}"
        )
    return fields


def describe_records(
    chunk: Chunk, table: JsonTable, records: Ints, is_document: Bools | bool = True
) -> Structure:
    """Return the structure in which sentence i is in the document `table.records[records[i]]`."""
    is_first = (np.diff(records, prepend=-1) != 0) & is_document
    return Structure(
        is_first,
        is_first,
        document_names=_format_record_names(chunk, table).take(records).where(is_first),
        ends_document=(np.diff(records, append=-1) != 0) & is_document,
    )


def _format_record_names(chunk: Chunk, table: JsonTable) -> Spans:
    """Return each record's `id`, or else its file and line."""
    ids = table.find_members(table.records, "id")
    names = table.get_text(np.where(np.isin(table.kinds[ids], (OBJECT, ARRAY)), ABSENT, ids))
    lines = chunk.compute_line_numbers(table.starts[table.records[is_empty(names)]])
    return replace_rows(
        names, is_empty(names), join_columns(f"{chunk.source}:", format_integers(lines))
    )


def _format_sentence_ids(chunk: Chunk, lines: Ints, offsets: Ints) -> Spans:
    return join_columns(
        f"{quote_source_name(chunk.source)}:", format_integers(lines), ":", format_integers(offsets)
    )


def count_record_line_ends(records: Ints, record_count: int) -> Ints:
    """Return `line_end_counts` for a line per sentence, and a blank line after every record."""
    counts = np.diff(records, prepend=0, append=record_count)
    counts[1:] += 1
    return counts


def _rewrite_records(
    table: JsonTable, fields: Ints, records: Ints, offsets: Ints,
    batch: SentenceBatch, predictions: Predictions, options: WriteOptions,
) -> bytes:  # fmt: skip
    assert batch.source is not None
    sentences = join_columns(
        "{", *format_sentences(batch, batch.source, offsets, predictions, options), "},"
    )
    lists = group_rows(sentences, np.searchsorted(records, np.arange(len(fields) + 1)))
    return _add_sentences(batch.chunk, table, fields, drop_last_commas(lists))


def _add_sentences(chunk: Chunk, table: JsonTable, fields: Ints, lists: Spans) -> bytes:
    """Return each record as it came, with its row of `lists` in place of any earlier sentences."""
    earlier = table.find_members(table.records, SENTENCES_KEY)
    row_starts, elements = table.find_elements(earlier)
    is_foreign = (earlier != ABSENT) & (table.kinds[earlier] != ARRAY)
    for key in ("tokens", "start", "end"):
        is_foreign[compute_row_indices(row_starts)[table.find_members(elements, key) == ABSENT]] = (
            True
        )
    if is_foreign.any():
        message = f"the tags would overwrite the field {SENTENCES_KEY!r}; rename it"
        raise chunk.create_error(table.starts[earlier[is_foreign][0]], message)
    edits = [
        table.delete_members(earlier, fields),
        table.append_members(table.records, join_columns(f',"{SENTENCES_KEY}":[', lists, "]")),
        *table.normalize_line_ends(),
    ]
    return escape_line_separators(apply_edits(table.data, edits))


def split_large_records(chunk: Chunk, options: ReadOptions, chunk_bytes: int) -> Iterator[Chunk]:
    """Yield `chunk`, with each large record as several chunks, so that its output is streamed."""
    if options.field is not None and len(chunk.data) > _MIN_LARGE_RECORD_BYTES:
        lengths = np.diff(
            np.flatnonzero(chunk.data == ord("\n")), prepend=-1, append=len(chunk.data) - 1
        )
        pending_bytes = 0
        for length in lengths.tolist():
            if length <= _MIN_LARGE_RECORD_BYTES:
                pending_bytes += length
                continue
            if pending_bytes:
                yield chunk._replace(data=chunk.data[:pending_bytes])
            chunk, pending_bytes = chunk.skip_bytes(pending_bytes), 0
            yield from _split_record(chunk._replace(data=chunk.data[:length]), options, chunk_bytes)
            chunk = chunk.skip_bytes(length)
    if len(chunk.data):
        yield chunk


def _split_record(chunk: Chunk, options: ReadOptions, chunk_bytes: int) -> Iterator[Chunk]:
    table = JsonTable(chunk)
    fields = _find_fields(chunk, table, options)
    text = "".join(table.get_text(fields).to_strings())
    # The chunker drops one leading BOM, and the field's own must stay.
    blocks = chain(
        [BOM], (text[start : start + chunk_bytes] for start in range(0, len(text), chunk_bytes))
    )
    pieces = split_into_chunks(
        blocks, chunk.source, plain.TEXT, options, chunk_bytes, chunk_bytes // 2
    )
    segmented = (
        piece._replace(
            segmentation=piece.segmentation or options.tokenizer.segment(piece.data, keep_bom=True)
        )
        for piece in pieces
    )
    pieces = (piece for piece in segmented if piece.segmentation and piece.segmentation.source.size)
    if (piece := next(pieces, None)) is None:
        yield chunk
        return
    head: bytes | None = _add_sentences(
        chunk, table, fields, Spans.from_strings([""])
    ).removesuffix(_RECORD_END)
    name = join_columns(_format_record_names(chunk, table))
    for following in chain(pieces, [None]):
        assert piece is not None
        part = _Part(name, chunk.line, head, following is None)
        yield piece._replace(format=chunk.format._replace(read=partial(_read_part, part)))
        piece, head = following, None


def _read_part(part: _Part, chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    batch = plain.read_text(chunk, options)
    assert batch.source is not None
    assert batch.structure is not None
    offsets = chunk.offset + compute_relative_offsets(
        batch.source, np.zeros_like(batch.source.starts)
    )
    first_words = batch.tokens.sentence_starts[:-1]
    starts_document, ends_document = np.zeros((2, len(first_words)), np.bool_)
    starts_document[0], ends_document[-1] = part.head is not None, part.is_last
    structure = batch.structure._replace(
        starts_document=starts_document,
        ids=_format_sentence_ids(
            chunk, np.full_like(first_words, part.line), offsets[0, first_words]
        ),
        document_names=part.name.take(np.zeros_like(first_words)).where(starts_document),
        ends_document=ends_document,
    )
    return batch._replace(
        structure=structure,
        line_end_counts=np.append(0, 1 + ends_document),
        rewriters={"jsonl": partial(_rewrite_part, part, offsets)},
    )


def _rewrite_part(
    part: _Part,
    offsets: Ints,
    batch: SentenceBatch,
    predictions: Predictions,
    options: WriteOptions,
) -> bytes:
    assert batch.source is not None
    sentences = join_columns(
        ",{", *format_sentences(batch, batch.source, offsets, predictions, options), "}"
    )
    output = escape_line_separators(sentences.data.tobytes())
    if part.head is not None:
        output = part.head + output.removeprefix(b",")
    return output + _RECORD_END if part.is_last else output
