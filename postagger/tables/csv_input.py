"""Reading records from a delimited text file with a header row."""

import csv
import importlib.util
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa

from postagger.corpus.formats.formula_escaping import unescape_formula
from postagger.errors import InputError
from postagger.storage.documents import Document
from postagger.storage.text_input import ReadCallback, split_lines
from postagger.tables.selection import MAX_RECORD_CHARACTERS, Selection, collect_rows, match_column

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\ud800"  # for a file of one column; decoded text has no lone surrogate
_MAX_HEADER_LINE = 30
_OWN_COLUMNS = {"document_index", "sentence_index", "text"}  # of the files that `tag` writes


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    line_count: int  # of the header and any title rows above it
    is_padded: bool  # whether a space follows each delimiter


def read_csv_records(
    document: Document, selection: Selection, encoding: str, batch_bytes: int, on_read: ReadCallback
) -> Iterator[pa.RecordBatch]:
    """Yield the selected columns as strings."""
    blocks = document.read_blocks(encoding, on_read=on_read)
    lines = split_lines(blocks, document.name, MAX_RECORD_CHARACTERS)
    first_lines = list(islice(lines, _MAX_HEADER_LINE))
    header = _find_header(first_lines, selection.field)
    if header is None:
        raise InputError(f"{document.name} has no header row; add one that names the columns")
    is_escaped = _OWN_COLUMNS.issubset(header.names)
    if is_escaped:
        header = header._replace(names=list(map(unescape_formula, header.names)))
    indices = selection.find_indices(header.names, document.name)
    rows = _read_rows(chain(first_lines[header.line_count :], lines), header, document.name)
    selected = ([row[index] for index in indices] for row in rows)
    if is_escaped:
        selected = (list(map(unescape_formula, row)) for row in selected)
    return collect_rows([header.names[index].strip() for index in indices], selected, batch_bytes)


@cache
def _load_csv_module() -> Any:
    """Return a private instance of the C parser, whose field size limit is otherwise global."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.field_size_limit(MAX_RECORD_CHARACTERS)
    return module


def _find_header(lines: list[str], field: str | None) -> Header | None:
    """Return the most probable header among `lines`, or None if they are all blank.

    A header has more cells than any row above it, or follows only one-cell titles. One that has
    `field` is preferred, then one that is as wide as the next row, then the earliest.
    """
    candidates: list[tuple[tuple[int, ...], Header]] = []
    for delimiter in _DELIMITERS:
        reader, rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), []
        with suppress(csv.Error):  # a cell over the size limit, which is not in a header
            for row in reader:
                if any(map(str.strip, row)):
                    line = lines[reader.line_num - 1].rstrip(f"{delimiter}\r\n")
                    is_padded = line.count(delimiter) == line.count(f"{delimiter} ") > 0
                    rows.append(Header(row, delimiter, reader.line_num, is_padded))
        max_cell_count = 1
        for header, following in zip(rows, [*rows[1:], *rows[-1:]], strict=True):
            cell_count, width = sum(map(bool, map(str.strip, header.names))), len(header.names)
            if cell_count > max_cell_count or max_cell_count == 1:
                has_field = bool(match_column(header.names, field))
                is_aligned = len(following.names) == width > 1
                is_exact = header is rows[0] and field in header.names
                rank = has_field, is_exact, is_aligned, cell_count > 1, -header.line_count, width
                candidates.append((rank, header))
            max_cell_count = max(max_cell_count, cell_count)
    if not candidates:
        return None
    header = max(candidates, key=lambda candidate: candidate[0])[1]
    return header if len(header.names) > 1 else header._replace(delimiter=_NO_DELIMITER)


def _read_rows(lines: Iterable[str], header: Header, source: str) -> Iterator[list[str]]:
    """Yield the rows below `header`. A blank line is a record only in a file of one column."""
    parser = _load_csv_module()
    reader = parser.reader(
        lines, delimiter=header.delimiter, strict=True, skipinitialspace=header.is_padded
    )
    width = len(header.names)
    min_width = max(index for index, name in enumerate(header.names) if name.strip()) + 1
    line_number = header.line_count + 1
    try:
        for row in reader:
            if len(row) == width or (len(row) >= min_width and not any(row[min_width:])):
                yield row
            elif width == 1:
                yield [""]
            elif any(map(str.strip, row)):
                raise InputError(
                    f"{source}, line {line_number}: this row has {len(row)} cells, but the header "
                    f"has {min_width}; put any cell with {header.delimiter!r} or a line break "
                    "in double quotes"
                )
            line_number = header.line_count + reader.line_num + 1
    except parser.Error as error:
        raise InputError(
            f"{source}, line {line_number}: malformed quoting ({error}); a cell that starts with "
            "a double quote must end with one, and have any others doubled"
        ) from None
