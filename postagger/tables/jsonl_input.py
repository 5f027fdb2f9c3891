"""Reading records from JSON Lines as table columns."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from postagger.errors import InputError
from postagger.storage.documents import Document
from postagger.storage.text_input import ReadCallback, ignore_progress, split_lines
from postagger.tables.selection import (
    MAX_RECORD_CHARACTERS,
    Selection,
    collect_rows,
    create_missing_column_error,
)

_MAX_EXACT_INTEGER = 2**53  # in a float64


class Number(str):
    """A JSON number, as it was spelled."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number)


def read_jsonl_records(
    document: Document, selection: Selection, encoding: str, batch_bytes: int, on_read: ReadCallback
) -> Iterator[pa.RecordBatch]:
    """Yield the selected keys as strings, with other types as JSON. A missing key is null."""
    assert selection.field is not None
    field, keep = selection.field, selection.keep or ()

    def read_rows() -> Iterator[list[str | None]]:
        unseen, first_keys = {field, *keep}, None
        for line_number, record in _parse_records(document, encoding, on_read):
            if unseen:
                unseen -= record.keys()
                first_keys = first_keys or list(record)
            text = record.get(field)
            if text is not None and type(text) is not str:
                raise InputError(
                    f"{document.name}, line {line_number}: {field!r} is not a string or null; "
                    "pass the key of the text as `field`"
                )
            yield [text, *(format_value(record.get(name)) for name in keep)]
        if unseen and first_keys is not None:
            name, parameter = (field, "field") if field in unseen else (min(unseen), "keep")
            raise create_missing_column_error(first_keys, name, parameter, document.name)

    return collect_rows([field, *keep], read_rows(), batch_bytes)


def infer_json_types(
    documents: Sequence[Document], names: Sequence[str], encoding: str
) -> list[pa.DataType]:
    """Read `documents`, and return for each key in `names` the type that holds all its values."""
    kinds: list[set[str]] = [set() for _ in names]
    for document in documents:
        for _, record in _parse_records(document, encoding, ignore_progress):
            for name, seen in zip(names, kinds, strict=True):
                if (value := record.get(name)) is not None:
                    seen.add(_classify_value(value))
    types = [
        ({"boolean"}, pa.bool_()),
        ({"integer", "long integer"}, pa.int64()),
        ({"integer", "float"}, pa.float64()),
    ]
    return [next((t for held, t in types if seen and seen <= held), pa.string()) for seen in kinds]


def _classify_value(value: object) -> str:
    if not isinstance(value, Number):
        return "boolean" if isinstance(value, bool) else "other"
    if not value.lstrip("-").isdecimal():
        return "float"
    if len(value) > len(str(-(2**63))) or abs(int(value)) >= 2**63:
        return "other"
    return "integer" if abs(int(value)) <= _MAX_EXACT_INTEGER else "long integer"


def format_value(value: object) -> str | None:
    """Return a string or None unchanged, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else _dump_json(value)


def _dump_json(value: object) -> str:
    match value:
        case Number():
            return value
        case list() | tuple():
            return f"[{','.join(map(_dump_json, value))}]"
        case dict():
            return (
                "{" + ",".join(f"{_dump_json(k)}:{_dump_json(v)}" for k, v in value.items()) + "}"
            )
        case float() if not math.isfinite(value):
            return "null"
    return json.dumps(value, ensure_ascii=False, default=str)


def format_json_lines(records: pa.RecordBatch, field: str) -> str:
    """Return `records` as JSON Lines, with `field` as the key of the first column.

    Dates and other types that JSON lacks become strings.
    """
    records = records.rename_columns([field, *records.schema.names[1:]])
    return "".join(_dump_json(record) + "\n" for record in records.to_pylist())


def _parse_records(
    document: Document, encoding: str, on_read: ReadCallback
) -> Iterator[tuple[int, dict[str, Any]]]:
    blocks = document.read_blocks(encoding, on_read=on_read)
    for line_number, line in enumerate(
        split_lines(blocks, document.name, MAX_RECORD_CHARACTERS), 1
    ):
        if line.isspace():
            continue
        try:
            record = _DECODER.decode(line)
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{document.name}, line {line_number}: this is not a complete JSON object; "
                "put one on each line, with no array around them, or pass `source_format`"
            )
        yield line_number, record
