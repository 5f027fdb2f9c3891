"""Writing one word per line: TSV, and the vertical format of CWB and Sketch Engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.corpus.annotations import Label, Predictions
from postagger.corpus.formats.markup import PATH_TEMPLATE, escape_entities, escape_text
from postagger.corpus.formats.output_columns import (
    colorize_labels,
    fit_on_line,
    format_labels,
    format_paths,
    format_probability_column,
    format_tags,
    get_morphology,
    group_rows,
    spread_to_first_words,
)
from postagger.corpus.sentence_batch import SentenceBatch, WriteOptions
from postagger.text.spans import Spans, join_columns, select_strings


class Markup(NamedTuple):
    """The XML lines of the input, to be written again."""

    lines: Spans
    next_words: Ints  # (line count,): the index of the word after each line
    has_element_after: Bools  # (word count,): whether a line, and no blank, ends the sentence
    escaped_forms: Spans | None  # the words as they came, if the input has `<s>` elements


def write(
    batch: SentenceBatch,
    predictions: Predictions,
    options: WriteOptions,
    markup: Markup | None = None,
) -> bytes:
    """Write a blank line after each sentence, unless the input's markup ends it."""
    has_blank_after = batch.tokens.mark_sentence_ends()
    if markup is not None:
        has_blank_after &= ~markup.has_element_after
    is_escaped = markup is not None and markup.escaped_forms is not None
    rows = _format_rows(batch, predictions, options, markup, is_escaped)
    return _join_with_markup(batch, markup, *rows, select_strings(["\n", "\n\n"], has_blank_after))


def write_vertical(
    batch: SentenceBatch,
    predictions: Predictions,
    options: WriteOptions,
    markup: Markup | None = None,
) -> bytes:
    """Write each sentence as an `<s>` element, with `<g/>` where no space follows a word."""
    if markup is not None and markup.escaped_forms is not None:
        return write(batch, predictions, options, markup)
    is_last = batch.tokens.mark_sentence_ends()
    is_glued = batch.compute_no_space_after() & ~is_last & (markup is None)
    fused_tokens = batch.multiword_tokens.drop_concatenations(batch.tokens.spans)
    is_glued[:-1] &= ~fused_tokens.find_continuations(len(is_last))[1:]
    return _join_with_markup(
        batch,
        markup,
        select_strings(["", "<s>\n"], np.roll(is_last, 1)),
        *_format_rows(batch, predictions, options, markup, is_escaped=True),
        select_strings(["\n", "\n<g/>\n", "\n</s>\n"], is_glued + 2 * is_last),
    )


def _format_rows(
    batch: SentenceBatch,
    predictions: Predictions,
    options: WriteOptions,
    markup: Markup | None,
    is_escaped: bool,
) -> list[Spans | str]:
    """Return the columns of each word's line, without its line end, after any N-best paths."""

    def format_text(spans: Spans) -> Spans:
        return escape_entities(fit_on_line(spans)) if is_escaped else fit_on_line(spans)

    paths = format_paths(batch, predictions, options, _format_path_tags, PATH_TEMPLATE)
    columns: list[Spans | str] = [
        spread_to_first_words(batch, paths),
        (markup and markup.escaped_forms) or format_text(batch.tokens.spans),
        format_labels(_format_escaped_tags if is_escaped else _format_tags, predictions, options),
    ]
    for column in get_morphology(predictions).values():
        columns += "\t", format_text(column)
    return [*columns, *format_probability_column(predictions, "\t")]


def _join_with_markup(batch: SentenceBatch, markup: Markup | None, *columns: Spans | str) -> bytes:
    """Join `columns`, inside the input's markup or a `<doc>` element for each record."""
    word_count, structure = len(batch.tokens.starts), batch.structure
    if markup is not None:
        lines = join_columns(markup.lines, "\n")
        line_starts = np.searchsorted(markup.next_words, np.arange(word_count + 2))
        rows = join_columns(group_rows(lines, line_starts[:-1]), *columns)
        return rows.data.tobytes() + group_rows(lines, line_starts[-2:]).to_strings()[0].encode()
    if structure and structure.ends_document is not None and structure.document_names:
        start_tags = join_columns(
            '<doc id="', escape_entities(fit_on_line(structure.document_names)), '">\n'
        )
        ends_document = np.zeros(word_count, np.bool_)
        ends_document[batch.tokens.sentence_starts[1:] - 1] = structure.ends_document
        columns = (
            spread_to_first_words(batch, start_tags.where(structure.starts_document)),
            *columns,
            select_strings(["", "</doc>\n"], ends_document),
        )
    return join_columns(*columns).data.tobytes()


def _format_tags(labels: Sequence[Label], options: WriteOptions) -> list[bytes]:
    return [b"\t" + tag for tag in colorize_labels(format_tags(labels, options), labels, options)]


def _format_escaped_tags(labels: Sequence[Label], options: WriteOptions) -> list[bytes]:
    return _format_tags([(escape_text(upos), escape_text(xpos)) for upos, xpos in labels], options)


def _format_path_tags(labels: Sequence[Label], options: WriteOptions) -> list[str]:
    return [f"{escape_text(tag)} " for tag in format_tags(labels, options, "|")]
