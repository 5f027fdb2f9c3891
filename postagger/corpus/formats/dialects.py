"""Choosing a file's reader from its first lines, where an extension leaves several possible."""

import re
from functools import partial

from postagger.corpus.formats import column_reader, conllu, plain, ptb, slash
from postagger.corpus.formats.column_roles import SENTENCE
from postagger.corpus.formats.column_schema import Schema, detect_schema
from postagger.corpus.sentence_batch import Chunk, Format, ReadOptions

_CONLL_ROW = re.compile(
    r"^\d+(?:[-.]\d+)?(?:\t[^\t\n]+){4}\t([^\t\n]+)(?:\t[^\t\n]+){4}[ \t\r]*$", re.MULTILINE
)
_UD_FEATURES = re.compile(r"_|[A-Z][^=|]*=.*")  # CoNLL-X allows any other notation
_CONTENT_LINE = re.compile(r"^[ \t]*[^#\s].*", re.MULTILINE)


def detect_slash_dialect(sample: Chunk, options: ReadOptions) -> Format | None:
    """A `.pos` file may also be the Penn Treebank's, or have a word and a tag on each line."""
    text = _decode(sample)
    if not (lines := [line.strip() for line in text.split("\n") if line.strip()]):
        return None
    if dialect := ptb.detect_dialect(sample, options):
        return dialect
    if 2 * sum("\t" in line and options.separator not in line for line in lines) > len(lines):
        return detect_column_dialect(sample, options)
    return sample.format._replace(read=partial(slash.read, roles=slash.detect_roles(text, options)))


def detect_ptb_dialect(sample: Chunk, options: ReadOptions) -> Format:
    has_tagged_words = options.separator in _decode(sample)
    return ptb.detect_dialect(sample, options) or (
        ptb.TAGGED_TEXT if has_tagged_words else ptb.TREES
    )


def detect_conllu_dialect(sample: Chunk, options: ReadOptions) -> Format | None:
    if not (text := _decode(sample)).strip():
        return None
    return sample.format._replace(
        read=partial(conllu.read, roles=conllu.detect_roles(sample, text, options))
    )


def detect_column_dialect(sample: Chunk, options: ReadOptions) -> Format | None:
    """A file with one word per row may be CoNLL-X or CoNLL-U, whatever its extension."""
    text = _decode(sample)
    features = _CONLL_ROW.findall(text)
    if text.startswith("# global.columns") or (
        features and 2 * len(features) > len(_CONTENT_LINE.findall(text))
    ):
        has_ud_features = options.columns is not None or all(map(_UD_FEATURES.fullmatch, features))
        roles = conllu.detect_roles(sample, text, options)
        read = partial(conllu.read, roles=roles, has_ud_features=has_ud_features)
        return Format("conllu", (), read, break_pattern=plain.BLANK_LINE)
    schema = detect_schema(sample, options)
    return schema and apply_schema(sample.format, schema)


def apply_schema(format: Format, schema: Schema) -> Format:
    """Return `format` with the reader and the sentence boundaries of `schema`."""
    has_pattern = schema.has_breaks and not schema.is_quoted and SENTENCE not in schema.roles
    return format._replace(
        read=partial(column_reader.read, schema=schema),
        break_pattern=column_reader.BREAK if has_pattern else None,
        find_boundary=partial(column_reader.find_boundary, schema=schema),
    )


def _decode(sample: Chunk) -> str:
    return sample.data.tobytes().decode(errors="replace")
