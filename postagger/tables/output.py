"""Writing record batches as CSV or Parquet."""

import io
from collections.abc import Buffer, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import pyarrow as pa
lazy from pyarrow import parquet

from postagger.corpus.formats.formula_escaping import FORMULA_INITIALS, escape_formula
from postagger.storage.output import Write
from postagger.tables.arrays import convert_spans, convert_strings, view_as_numbers, view_as_spans
from postagger.tables.jsonl_input import format_value
from postagger.text.number_columns import format_probabilities
from postagger.text.spans import Spans, join_columns

_ROW_GROUP_ROWS = 1 << 17
_MAX_ROW_GROUP_BYTES = 64 << 20

# A spreadsheet in another locale splits cells at ";" or a tab, and would evaluate what follows.
_QUOTED_CHARACTERS = ',"\r\n;\t'
_IS_FORMULA_INITIAL = np.isin(np.arange(256), list(FORMULA_INITIALS.encode()))


type WriteRows = Callable[[pa.RecordBatch], None]


def open_table_writer(format: str, write: Write) -> AbstractContextManager[WriteRows]:
    """Provide a function to call with at least one batch of rows, all with the same schema."""
    return _open_parquet_writer(write) if format == "parquet" else _open_csv_writer(write)


@contextmanager
def _open_csv_writer(write: Write) -> Iterator[WriteRows]:
    header: bytes | None = None  # withheld until the first row, so that bad input prints nothing

    def write_rows(batch: pa.RecordBatch) -> None:
        nonlocal header
        if header is None:
            header = (",".join(map(_format_cell, batch.schema.names)) + "\n").encode()
        if len(batch):
            write(header + _format_csv_rows(batch))
            header = b""

    yield write_rows
    if header:
        write(header)


def _format_csv_rows(batch: pa.RecordBatch) -> bytes:
    """Return RFC 4180 rows, with LF line ends and formulas escaped."""
    pieces: list[Spans | str] = []
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        if name == "probability":
            pieces += [format_probabilities(view_as_numbers(array)), ","]
        else:
            pieces += [_format_column(array), ","]
    return join_columns(*pieces[:-1], "\n").data.tobytes()


def _format_column(array: pa.Array) -> Spans:
    """Only the distinct cells that may need quoting or escaping become Python strings."""
    if pa.types.is_integer(array.type):
        return view_as_spans(array.cast(pa.string()))
    try:
        cells = view_as_spans(array.cast(pa.large_string()))
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # lists, structs and binary data
        cells = view_as_spans(convert_strings(map(format_value, array.to_pylist())))
    is_special = _IS_FORMULA_INITIAL[cells.get_bytes(0)]
    is_quoted = np.any([cells.data == byte for byte in _QUOTED_CHARACTERS.encode()], axis=0)
    is_special[np.searchsorted(cells.starts, np.flatnonzero(is_quoted), "right") - 1] = True
    rows = np.flatnonzero(is_special)
    if not len(rows):
        return cells
    encoded = convert_spans(cells.take(rows)).dictionary_encode()
    distinct = Spans.from_strings(map(_format_cell, encoded.dictionary.to_pylist()))
    formatted = distinct.take(view_as_numbers(encoded.indices))
    starts, ends = cells.starts.copy(), cells.ends.copy()
    starts[rows], ends[rows] = formatted.starts + len(cells.data), formatted.ends + len(cells.data)
    return Spans(np.concatenate((cells.data, formatted.data)), starts, ends)


def _format_cell(cell: str) -> str:
    cell = escape_formula(cell)
    if any(character in cell for character in _QUOTED_CHARACTERS):
        return '"' + cell.replace('"', '""') + '"'
    return cell


class _OutputStream(io.RawIOBase):
    """A file object that passes its bytes to `forward`."""

    def __init__(self, forward: Write) -> None:
        self.forward = forward

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        self.forward(content := bytes(data))
        return len(content)


@contextmanager
def _open_parquet_writer(write: Write) -> Iterator[WriteRows]:
    """The size of a row group does not depend on how its rows were batched."""
    stream = _OutputStream(write)
    writer: parquet.ParquetWriter | None = None
    pending: list[pa.RecordBatch] = []
    row_count = byte_count = 0

    def write_row_group() -> None:
        nonlocal writer, pending, row_count, byte_count
        table = pa.Table.from_batches(pending)
        writer = writer or parquet.ParquetWriter(stream, table.schema)
        writer.write_table(table[:_ROW_GROUP_ROWS].combine_chunks())
        rest = table[_ROW_GROUP_ROWS:]
        pending, row_count, byte_count = rest.to_batches(), len(rest), rest.nbytes

    def write_rows(batch: pa.RecordBatch) -> None:
        nonlocal row_count, byte_count
        pending.append(batch)
        row_count, byte_count = row_count + len(batch), byte_count + batch.nbytes
        while row_count >= _ROW_GROUP_ROWS or byte_count > _MAX_ROW_GROUP_BYTES:
            write_row_group()

    try:
        yield write_rows
        if row_count or writer is None:
            write_row_group()
    except BaseException:
        stream.forward = len  # without its footer, partial output cannot pass for complete
        raise
    finally:
        if writer is not None:
            writer.close()
