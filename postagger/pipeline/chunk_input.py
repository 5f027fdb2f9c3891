"""Reading the documents of `tag_files` as chunks of whole sentences, or as batches of records."""

import sys
from collections.abc import Iterator

lazy import pyarrow as pa

from postagger.corpus.chunking import split_into_chunks
from postagger.corpus.formats import FORMATS
from postagger.corpus.sentence_batch import Chunk
from postagger.errors import require_extra
from postagger.pipeline.tag_options import TagOptions
from postagger.storage.documents import Document
from postagger.storage.text_input import ReadCallback
lazy from postagger.tables.csv_input import read_csv_records
lazy from postagger.tables.jsonl_input import format_json_lines, read_jsonl_records
lazy from postagger.tables.parquet_input import read_parquet_records
lazy from postagger.tables.selection import Selection


def read_chunks(document: Document, options: TagOptions, on_read: ReadCallback) -> Iterator[Chunk]:
    """Yield the chunks of `document`. Those of a pipe or terminal come as soon as they can.

    The records of a CSV or Parquet file come as JSON Lines.
    """
    size, name = options.chunk_bytes, options.get_source_format(document.path)
    if name == "parquet" or (name != "jsonl" and options.read_options.field is not None):
        require_extra("tables", "pyarrow")
        keep = None if options.target_format == "jsonl" and not options.keep else options.keep
        batches = read_records(document, options, keep, on_read)
        format = FORMATS["jsonl"]
        blocks: Iterator[str] = (
            format_json_lines(batch, options.read_options.field or "") for batch in batches
        )
    else:
        format, blocks = FORMATS[name], document.read_blocks(options.encoding, size, on_read)
    if name == "text" and document.is_stdin and sys.stdin.isatty():
        format = format._replace(break_pattern=FORMATS["lines"].break_pattern)
    min_size = size // 2 if document.text is not None or document.path.is_file() else 0
    read_options = options.read_options
    return split_into_chunks(blocks, document.name, format, read_options, size, min_size)


def read_records(
    document: Document, options: TagOptions, keep: tuple[str, ...] | None, on_read: ReadCallback
) -> Iterator[pa.RecordBatch]:
    """Yield batches of the text column followed by the columns `keep`; if that is None, all."""
    match options.get_source_format(document.path):
        case "parquet":
            read = read_parquet_records
        case "jsonl":
            read = read_jsonl_records
        case _:
            read = read_csv_records
    selection = Selection(options.read_options.field, keep)
    return read(document, selection, options.encoding, options.chunk_bytes, on_read)
