"""Reading files with one word per row: TSV, vertical, CSV, CoNLL-2000 and CoNLL-2003."""

import re
from functools import partial

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.corpus.annotations import COLUMN_NAMES, MISSING, TAGSETS, Column
from postagger.corpus.formats import tsv
from postagger.corpus.formats.column_roles import (
    DOCUMENT,
    FORM,
    INDEX,
    SENTENCE,
    UNKNOWN_LEMMAS,
    format_roles,
)
from postagger.corpus.formats.column_schema import DOCUMENT_MARKER, Schema
from postagger.corpus.formats.fields import (
    Table,
    compute_sentence_starts,
    find_words_after_terminators,
    split_delimited,
    split_long_sentences,
    split_table,
)
from postagger.corpus.formats.formula_escaping import unescape_formula
from postagger.corpus.formats.markup import LineKind, classify_line, decode_entities, get_element_id
from postagger.corpus.formats.span_editing import (
    classify_rows,
    contains_any,
    equals,
    is_empty,
    map_rows,
    replace_rows,
    starts_with,
)
from postagger.corpus.sentence_batch import Boundary, Chunk, ReadOptions, SentenceBatch
from postagger.corpus.structure import Structure
from postagger.text import Tokens
from postagger.text.rule_tokenizer.scanner import MAX_SENTENCE_TOKENS
from postagger.text.spans import Spans

# A blank line after a word, or an end tag. Start tags thus stay in the chunk of their sentence.
BREAK = re.compile(
    rb"^(?:(?!-DOCSTART-)[^<\s][^\n]*\n[ \t\r]*|</(?:s|p|doc|text)>\r?)\n", re.MULTILINE
)


_TAIL_BYTES = 1 << 13


def read(chunk: Chunk, options: ReadOptions, schema: Schema) -> SentenceBatch:
    table, roles = _split_rows(chunk, schema), schema.roles
    kinds, is_word, is_markup = _classify_rows(chunk, table, schema)
    rows = np.flatnonzero(is_word)
    if options.with_tags or roles[0] != FORM or schema.delimiter != "\t":
        _check_widths(chunk, table, rows, schema)

    def read_column(role: str) -> Spans:
        cells = _unquote(table.get_padded_column(rows, roles.index(role)), schema)
        return decode_entities(cells) if schema.has_entities else cells

    raw_forms, forms = table.get_padded_column(rows, roles.index(FORM)), read_column(FORM)
    _check_present(chunk, raw_forms, is_empty(raw_forms), "this row has no word")
    is_break = _find_breaks(table, kinds, rows, schema)
    if schema.terminator:
        tags = read_column(next(name for name in TAGSETS if name in roles))
        is_break[rows[find_words_after_terminators(forms, tags, schema.terminator)]] = True
    sentence_starts = split_long_sentences(compute_sentence_starts(is_word, is_break))
    batch = SentenceBatch(chunk, Tokens(*forms, sentence_starts), raw_forms.starts)
    if options.with_tags:
        columns = {name: read_column(name) for name in COLUMN_NAMES if name in roles}
        batch = batch._replace(annotations=_fill_missing(chunk, raw_forms, columns))
    if not (kinds.any() or schema.has_sentence_elements):
        return batch
    return _add_markup(batch, table, rows, kinds, is_markup, schema)


def _split_rows(chunk: Chunk, schema: Schema) -> Table:
    if not schema.keeps_empty_fields:
        return split_table(chunk.data, at_spaces=schema.delimiter == " ")
    return split_delimited(
        chunk.data,
        schema.delimiter,
        is_quoted=schema.is_quoted,
        width=len(schema.roles),
        form_index=schema.roles.index(FORM),
    )


def _classify_rows(chunk: Chunk, table: Table, schema: Schema) -> tuple[Ints, Bools, Bools]:
    """Return each row's LineKind, and masks of the words and of the markup to pass through."""
    widths = table.widths
    kinds, is_word = np.zeros(len(widths), np.int8), widths > 0
    rows = np.flatnonzero(is_word)
    cells = table.get_column(rows, 0)
    first_bytes = cells.get_bytes(0)

    elements = rows[first_bytes == ord("<")]
    elements = elements[(widths[elements] == 1) | (schema.delimiter != "\t")]
    may_be_word = len(schema.roles) == 1 and not schema.has_entities
    kinds[elements] = classify_rows(
        table.get_rows(elements), partial(classify_line, may_be_word=may_be_word)
    )
    is_markup = (kinds != LineKind.WORD) & (kinds != LineKind.PATH)
    dashes = np.flatnonzero(first_bytes == ord("-"))
    kinds[rows[dashes[starts_with(cells.take(dashes), DOCUMENT_MARKER)]]] = LineKind.DOCUMENT
    is_word &= kinds == LineKind.WORD

    if schema.roles[0] == INDEX:  # comments, multi-word ranges and empty nodes
        is_word[rows[(first_bytes == ord("#")) | contains_any(cells, "-.")]] = False
    elif schema.delimiter == "\t" and len(schema.roles) > 1:
        is_word[rows[(widths[rows] == 1) & starts_with(cells, "# ")]] = False
    if chunk.line < schema.first_line:
        is_word[rows[chunk.compute_line_numbers(cells.starts) < schema.first_line]] = False
    if schema.header:
        for index, heading in enumerate(schema.header):
            if heading:
                rows = rows[equals(table.get_padded_column(rows, index), heading)]
        is_word[rows] = False
    return kinds, is_word, is_markup


def _check_widths(chunk: Chunk, table: Table, rows: Ints, schema: Schema) -> None:
    widths, expected_width = table.widths[rows], len(schema.roles)
    is_invalid = widths > expected_width if schema.keeps_empty_fields else widths != expected_width
    if is_invalid.any():
        row = table.get_rows(rows[is_invalid][:1])
        raise chunk.create_error(
            row.starts[0],
            f"expected the {expected_width} columns {format_roles(schema.roles)}, not "
            f"{row.to_strings()[0][:60]!r}; correct or remove this line",
        )


def _check_present(chunk: Chunk, forms: Spans, is_absent: Bools, problem: str) -> None:
    if is_absent.any():
        raise chunk.create_error(forms.starts[is_absent][0], f"{problem}; correct or remove it")


def _unquote(cells: Spans, schema: Schema) -> Spans:
    if schema.is_quoted:
        cells = map_rows(cells, contains_any(cells, '"'), lambda cell: cell.replace('""', '"'))
    return map_rows(cells, starts_with(cells, "'"), unescape_formula) if schema.is_csv else cells


def _fill_missing(chunk: Chunk, forms: Spans, columns: dict[str, Spans]) -> dict[str, Spans]:
    masks = {name: is_empty(column) for name, column in columns.items()}
    is_untagged = np.ones(forms.size, np.bool_)
    for name in masks.keys() & TAGSETS:
        is_untagged &= masks[name]
    _check_present(chunk, forms, is_untagged, "this row has no tag")
    if "lemma" in columns:
        rows = np.flatnonzero(np.isin(columns["lemma"].get_bytes(0), list(b"<@")))
        masks["lemma"][rows] = classify_rows(
            columns["lemma"].take(rows), UNKNOWN_LEMMAS.__contains__
        )
    return {name: replace_rows(column, masks[name], MISSING) for name, column in columns.items()}


def _find_breaks(table: Table, kinds: Ints, rows: Ints, schema: Schema) -> Bools:
    """Return a mask of the rows that begin a sentence or lie between two."""
    is_break = kinds >= LineKind.BREAK
    if SENTENCE not in schema.roles:
        is_break |= table.widths == 0
    for index, role in enumerate(schema.roles):
        if role == INDEX:
            is_break[rows[equals(table.get_padded_column(rows, index), schema.first_index)]] = True
        elif role in (SENTENCE, DOCUMENT):  # an empty cell continues the value above it
            cells = table.get_padded_column(rows, index)
            has_changed = np.diff(Column.from_spans(cells).ids, prepend=-1) != 0
            is_break[rows[has_changed & ~is_empty(cells)]] = True
    return is_break


def _add_markup(
    batch: SentenceBatch, table: Table, rows: Ints, kinds: Ints, is_markup: Bools, schema: Schema
) -> SentenceBatch:
    """Add the spacing and structure that markup gives, and writers that pass it through."""
    is_last = batch.tokens.mark_sentence_ends()
    no_space_after = np.zeros(len(rows) + 1, np.bool_)
    no_space_after[np.searchsorted(rows, np.flatnonzero(kinds == LineKind.GLUE))] = True

    first_rows = rows[batch.tokens.sentence_starts[:-1]]
    flags = np.zeros((2, len(first_rows) + 1), np.bool_)
    for mask, kind in zip(flags, (LineKind.DOCUMENT, LineKind.PARAGRAPH), strict=True):
        mask[np.searchsorted(first_rows, np.flatnonzero(kinds == kind))] = True
    documents = np.flatnonzero(kinds == LineKind.DOCUMENT)
    names = Spans.from_strings(map(get_element_id, table.get_rows(documents).to_strings()))
    names = names.scatter(np.searchsorted(first_rows, documents), len(first_rows) + 1)
    structure = Structure(
        flags[0, :-1], flags[1, :-1], document_names=names.take(np.arange(len(first_rows)))
    )

    # Where the first break after a sentence is an element, it replaces the blank line.
    breaks = np.flatnonzero((kinds >= LineKind.BREAK) | (table.widths == 0))[::-1]
    has_element_after = np.zeros(len(rows) + 1, np.bool_)
    has_element_after[np.searchsorted(rows, breaks)] = is_markup[breaks]
    markup_rows = np.flatnonzero(is_markup)
    markup = tsv.Markup(
        table.get_rows(markup_rows),
        np.searchsorted(rows, markup_rows),
        has_element_after[1:],
        table.get_padded_column(rows, schema.roles.index(FORM))
        if schema.has_sentence_elements
        else None,
    )
    return batch._replace(
        no_space_after=no_space_after[1:] & ~is_last,
        structure=structure,
        rewriters={
            "tsv": partial(tsv.write, markup=markup),
            "vertical": partial(tsv.write_vertical, markup=markup),
        },
    )


def find_boundary(chunk: Chunk, options: ReadOptions, schema: Schema) -> Boundary | None:
    """Return the start of a row that begins a late sentence, reading only the tail if possible."""
    line_ends = np.flatnonzero(chunk.data == ord("\n"))
    if schema.is_quoted:
        quotes = np.flatnonzero(chunk.data == ord('"'))
        line_ends = line_ends[np.searchsorted(quotes, line_ends) % 2 == 0]
    row_starts = np.append(0, line_ends + 1)
    chunk = chunk._replace(data=chunk.data[: row_starts[-1]])
    tail_start = int(row_starts[np.searchsorted(row_starts, row_starts[-1] - _TAIL_BYTES)])
    for start in dict.fromkeys((tail_start, 0)):
        batch = read(chunk.skip_bytes(start), options._replace(with_tags=False), schema)
        sentence_starts = batch.tokens.sentence_starts
        # In a tail, a split at the length limit would not be one that the whole file has.
        if len(sentence_starts) > 2 and (start == 0 or sentence_starts[1] < MAX_SENTENCE_TOKENS):
            offset = start + batch.sentence_byte_offsets[-1]
            return Boundary(int(row_starts[np.searchsorted(row_starts, offset, "right") - 1]))
    return None
