"""Sentences and predictions as JSON text."""

import json
from collections.abc import Sequence

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_indices
from postagger.corpus.annotations import Label, Predictions
from postagger.corpus.formats.output_columns import (
    format_labels,
    format_paths,
    format_probability_column,
    format_tags,
    get_morphology,
)
from postagger.corpus.sentence_batch import SentenceBatch, WriteOptions
from postagger.text.number_columns import format_integers
from postagger.text.spans import Spans, join_columns, replace_characters, select_strings
from postagger.text.tokens import compute_character_offsets

_ESCAPES = {
    character: json.dumps(character)[1:-1] for character in [*map(chr, range(32)), '"', "\\"]
}
_PATH_TEMPLATE = '{"probability":<<probability>>,"tags":[<<tags>>]},'


def write(batch: SentenceBatch, predictions: Predictions, options: WriteOptions) -> bytes:
    """Write a sentence per line. Offsets index the file, or if it was tokenized, the sentence."""
    if (source := batch.source) is None:
        source, offsets = compute_sentence_offsets(batch)
    else:
        offsets = batch.chunk.offset + compute_character_offsets(source.data, np.stack(source[1:]))
    head = f'{{"source":{_dump_string(batch.chunk.source)},'
    sentences = join_columns(
        head, *format_sentences(batch, source, offsets, predictions, options), "}\n"
    )
    return escape_line_separators(sentences.data.tobytes())


def compute_sentence_offsets(batch: SentenceBatch) -> tuple[Spans, Ints]:
    """Lay out tokenized sentences as text.

    Return each word's span in it, and its character offsets in its sentence, of shape (2, words).
    """
    words, sentence_starts = batch.tokens.spans, batch.tokens.sentence_starts
    fused_tokens = batch.multiword_tokens.drop_concatenations(words)
    source = fused_tokens.compute_spaced_text(words, batch.compute_no_space_after())
    origins = source.starts[sentence_starts[compute_row_indices(sentence_starts)]]
    return source, compute_relative_offsets(source, origins)


def compute_relative_offsets(source: Spans, origins: Ints) -> Ints:
    """Return the (2, word count) character offsets of `source` from the byte offsets `origins`."""
    offsets = compute_character_offsets(
        source.data, np.stack((source.starts, source.ends, origins))
    )
    return offsets[:2] - offsets[2]


def format_sentences(
    batch: SentenceBatch,
    source: Spans,
    offsets: Ints,
    predictions: Predictions,
    options: WriteOptions,
) -> list[Spans | str]:
    """Return the columns that spell each sentence's members, without its braces."""
    sentence_starts = batch.tokens.sentence_starts
    starts, ends = map(format_integers, offsets)
    tokens = join_columns(
        '{"text":"',
        replace_characters(batch.tokens.spans, _ESCAPES),
        '","start":',
        starts,
        ',"end":',
        ends,
        *format_predictions(predictions, options),
        select_strings(["},", "}]"], batch.tokens.mark_sentence_ends()),
    )
    return [
        '"start":',
        starts.take(sentence_starts[:-1]),
        ',"end":',
        ends.take(sentence_starts[1:] - 1),
        ',"text":"',
        replace_characters(source.group(sentence_starts), _ESCAPES),
        '","tokens":[',
        tokens.group(sentence_starts),
        format_paths_member(batch, predictions, options),
    ]


def format_predictions(predictions: Predictions, options: WriteOptions) -> list[Spans | str]:
    """Return the columns that spell each word's predicted members, each after a comma."""
    columns: list[Spans | str] = [format_labels(_format_tag_members, predictions, options)]
    for name, column in get_morphology(predictions).items():
        columns += f',"{name}":"', replace_characters(column, _ESCAPES), '"'
    return [*columns, *format_probability_column(predictions, ',"probability":')]


def format_paths_member(
    batch: SentenceBatch, predictions: Predictions, options: WriteOptions
) -> Spans | str:
    """Return each sentence's `paths` member after a comma, or "" if there are no paths."""
    paths = format_paths(batch, predictions, options, _format_path_tags, _PATH_TEMPLATE)
    return (
        paths
        if isinstance(paths, str)
        else join_columns(',"paths":[', drop_last_commas(paths), "]")
    )


def drop_last_commas(lists: Spans) -> Spans:
    """Return `lists`, in which a comma follows every element, without the final commas."""
    return lists._replace(ends=np.maximum(lists.starts, lists.ends - 1))


def escape_line_separators(output: bytes) -> bytes:
    """Escape the line separators that JSON allows in a string, but at which some readers split."""
    if not output.isascii():
        for character in "\x85\u2028\u2029":
            if character.encode()[-1:] in output:
                output = output.replace(character.encode(), json.dumps(character)[1:-1].encode())
    return output


def _format_tag_members(labels: Sequence[Label], options: WriteOptions) -> list[str]:
    return [
        f',"universal":{_dump_string(upos)},"fine":{_dump_string(xpos)}' for upos, xpos in labels
    ]


def _format_path_tags(labels: Sequence[Label], options: WriteOptions) -> list[str]:
    return [f"{_dump_string(tag)}," for tag in format_tags(labels, options)]


def _dump_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
