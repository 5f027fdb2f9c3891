"""Reading records from a Parquet file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyarrow import parquet

from postagger.errors import InputError
from postagger.storage.documents import Document
from postagger.storage.text_input import ReadCallback
from postagger.tables.arrays import decode_column, view_as_spans
from postagger.tables.arrow import check_text_column, split_by_size
from postagger.tables.selection import Selection

_MAX_READ_ROWS = 2048
_READ_BYTES = 1 << 20


def read_parquet_records(
    document: Document, selection: Selection, encoding: str, batch_bytes: int, on_read: ReadCallback
) -> Iterator[pa.RecordBatch]:
    """Yield the selected columns with their own types, in at least one batch."""
    with _open_parquet(document) as (file, file_bytes):
        schema, row_count = file.schema_arrow, file.metadata.num_rows
        names = [schema.names[i] for i in selection.find_indices(schema.names, document.name)]
        read_rows = min(_MAX_READ_ROWS, _READ_BYTES * row_count // file_bytes + 1)
        batches = (
            file.iter_batches(read_rows, columns=list(dict.fromkeys(names)), use_threads=False)
            if row_count
            else [pa.RecordBatch.from_pylist([], schema)]
        )
        for batch in batches:
            texts = check_text_column(batch[names[0]], f"{document.name}: column {names[0]!r}")
            kept = [decode_column(batch[name]) for name in names[1:]]
            records = pa.RecordBatch.from_arrays([texts, *kept], names)
            records.validate(full=True)
            cells = view_as_spans(texts)
            for start, stop in split_by_size(cells.ends - cells.starts, batch_bytes):
                yield records[start:stop]
            on_read(file_bytes * len(batch) // max(row_count, 1))


@contextmanager
def _open_parquet(document: Document) -> Iterator[tuple[parquet.ParquetFile, int]]:
    """Yield the file and its size. A pipe is read whole, since the metadata is at the end."""
    if document.text is not None:
        raise InputError("Parquet is a binary format; pass a file instead of `text`")
    if document.is_stdin:
        source = pa.BufferReader(sys.stdin.buffer.read())
    elif document.path.is_file():
        source = pa.PythonFile(document.path.open("rb"), "r")
    else:
        source = pa.BufferReader(document.path.read_bytes())
    try:
        with source:
            file_bytes = source.size()
            yield parquet.ParquetFile(source, buffer_size=_READ_BYTES, pre_buffer=False), file_bytes
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{document.name} is not a readable Parquet file ({reason}); export it again"
        ) from None
