"""The table of file formats."""

from pathlib import Path

from postagger.corpus.chunking import find_boundary_by_reading
from postagger.corpus.formats import (
    conllu,
    dialects,
    json_field,
    json_output,
    jsonl,
    plain,
    ptb,
    slash,
    tsv,
)
from postagger.corpus.formats.column_schema import Schema
from postagger.corpus.sentence_batch import Format, Writer
from postagger.errors import InputError
from postagger.storage.paths import PathLike

__all__ = ["FORMATS", "Format", "choose_format", "detect_format"]


def _create_column_format(
    name: str, extensions: tuple[str, ...], serialize: Writer | None
) -> Format:
    format = Format(
        name,
        extensions,
        plain.read_tokens,
        serialize,
        detect_dialect=dialects.detect_column_dialect,
    )
    return dialects.apply_schema(format, Schema(has_entities=name == "vertical"))


FORMATS = {
    format.name: format
    for format in [
        plain.TEXT,
        plain.LINES,
        plain.TOKENS,
        Format(
            "slash",
            (".slash", ".pos"),
            slash.read,
            slash.write,
            plain.LINE_END,
            find_boundary_by_reading,
            dialects.detect_slash_dialect,
        ),
        _create_column_format("tsv", (".tsv", ".conll", ".conllx"), tsv.write),
        _create_column_format("vertical", (".vertical", ".vert", ".vrt"), tsv.write_vertical),
        Format(
            "conllu",
            (".conllu", ".conllup"),
            conllu.read,
            conllu.write,
            plain.BLANK_LINE,
            detect_dialect=dialects.detect_conllu_dialect,
        ),
        Format(
            "jsonl",
            (".jsonl", ".ndjson"),
            jsonl.read,
            json_output.write,
            plain.LINE_END,
            split_chunk=json_field.split_large_records,
        ),
        _create_column_format("csv", (".csv",), None),
        ptb.TREES._replace(extensions=(".mrg", ".ptb"), detect_dialect=dialects.detect_ptb_dialect),
    ]
}


def detect_format(path: PathLike) -> Format | None:
    """Return the format that the extension of `path` stands for, ignoring .gz."""
    extension = Path(str(path).lower().removesuffix(".gz")).suffix
    return next((format for format in FORMATS.values() if extension in format.extensions), None)


def choose_format(name: str | None, path: PathLike, default: str) -> Format:
    """Return the format `name`, else that of the extension of `path`, else the format `default`."""
    if name is not None and name not in FORMATS:
        raise InputError(f"`source_format` must be one of {', '.join(FORMATS)}, not {name!r}")
    return FORMATS[name] if name else detect_format(path) or FORMATS[default]
