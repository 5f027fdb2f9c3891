"""Words and predictions as string columns, for the writers to join."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
lazy from urllib.parse import quote

import numpy as np
lazy from rich.color import Color

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.corpus.annotations import (
    TAGSETS,
    Label,
    NBestTagSequences,
    Predictions,
    get_column_index,
)
from postagger.corpus.formats.span_editing import WHITE_SPACE, contains_any, map_rows
from postagger.corpus.sentence_batch import SentenceBatch, WriteOptions
from postagger.storage.output import ESCAPE_PLACEHOLDER
from postagger.text.number_columns import format_integers, format_probabilities
from postagger.text.spans import Spans, join_columns

type LabelFormatter = Callable[[Sequence[Label], WriteOptions], Sequence[str | bytes]]

_TAGS_BY_COLOR = {
    "blue": "NOUN PROPN",
    "red": "VERB AUX",
    "green": "ADJ",
    "yellow": "ADV",
    "magenta": "PRON DET",
    "cyan": "ADP PART PRT CONJ CCONJ SCONJ",
    "bright_black": "PUNCT . SYM X",
}
_LINE_END_HYPHEN = re.compile(r"(?<=\S)[-\u2010\u00ad][ \t]*[\r\n]\s*")
_WHITE_SPACE_RUN = re.compile(f"[{WHITE_SPACE}]+")


def format_tags(labels: Sequence[Label], options: WriteOptions, separator: str = "\t") -> list[str]:
    """Return each label's tag in `options.tagset`, or both tags with `separator` between."""
    if options.tagset == "both":
        return list(map(separator.join, labels))
    column_index = get_column_index(options.tagset)
    return [label[column_index] for label in labels]


@dataclass(frozen=True)
class _TagTables:
    """A tagger's per-label tags, hashable by content."""

    content: tuple[bytes, ...]
    tables: list[Spans] = field(compare=False)


def format_label_table(
    formatter: LabelFormatter, predictions: Predictions, options: WriteOptions
) -> Spans:
    """Return the rows that `formatter` makes of the labels. They are cached, for small inputs."""
    tables = [predictions.annotations[name].values for name in TAGSETS]
    content = tuple(array.tobytes() for table in tables for array in table)
    return _build_label_table(formatter, _TagTables(content, tables), options)


@lru_cache(maxsize=16)
def _build_label_table(formatter: LabelFormatter, tags: _TagTables, options: WriteOptions) -> Spans:
    universal, fine = (table.to_strings() for table in tags.tables)
    return Spans.from_strings(formatter(list(zip(universal, fine, strict=True)), options))


def format_labels(
    formatter: LabelFormatter, predictions: Predictions, options: WriteOptions
) -> Spans:
    """Return each word's label as `formatter` writes it."""
    table = format_label_table(formatter, predictions, options)
    return table.take(predictions.annotations["universal"].ids)


def colorize_labels(
    texts: list[str], labels: Sequence[Label], options: WriteOptions
) -> list[bytes]:
    """Encode one text per label, in the color of its universal tag if `options.has_colors`."""
    if not options.has_colors:
        return [text.encode() for text in texts]
    colors = {tag: color for color, tags in _TAGS_BY_COLOR.items() for tag in tags.split()}
    result = []
    for text, (tag, _) in zip(texts, labels, strict=True):
        fallback = list(_TAGS_BY_COLOR)[zlib.crc32(tag.encode()) % len(_TAGS_BY_COLOR)]
        code = ";".join(Color.parse(colors.get(tag, fallback)).get_ansi_codes())
        result.append(ESCAPE_PLACEHOLDER + f"[{code}m{text}".encode() + ESCAPE_PLACEHOLDER + b"[0m")
    return result


def fit_on_line(spans: Spans, space: str = " ") -> Spans:
    """Return `spans` without line-end hyphenation, and with `space` for other white space."""

    def replace_white_space(text: str) -> str:
        return _WHITE_SPACE_RUN.sub(space, _LINE_END_HYPHEN.sub("", text).strip(WHITE_SPACE))

    return map_rows(spans, contains_any(spans, WHITE_SPACE), replace_white_space)


def get_morphology(predictions: Predictions) -> dict[str, Spans]:
    """Return each word's lemma and features, in that order, where `predictions` has them."""
    annotations = predictions.annotations
    return {n: annotations[n].to_spans() for n in ("lemma", "features") if n in annotations}


def format_probability_column(predictions: Predictions, prefix: str) -> tuple[Spans | str, ...]:
    """Return the columns that spell `prefix` and each tag's probability, if there is one."""
    if predictions.probabilities is None:
        return ()
    return prefix, format_probabilities(predictions.probabilities)


def format_path_probabilities(paths: NBestTagSequences) -> Spans:
    """Return each path's probability with four significant digits."""
    text = "%.4g " * len(paths.probabilities) % tuple(paths.probabilities.tolist())
    data = np.frombuffer(text.encode(), np.uint8)
    ends = np.flatnonzero(data == ord(" "))
    return Spans(data, np.append(0, ends + 1)[:-1], ends)


def format_paths(
    batch: SentenceBatch,
    predictions: Predictions,
    options: WriteOptions,
    formatter: LabelFormatter,
    template: str,
) -> Spans | str:
    """Return each sentence's N-best paths, or "" if there are none.

    Each path is `template` with `<<rank>>`, `<<probability>>` and `<<tags>>` filled in. `formatter`
    must end each tag with a one-byte separator, which is dropped after the last.
    """
    if (paths := predictions.paths) is None:
        return ""
    sentence_starts = batch.tokens.sentence_starts
    path_starts = np.searchsorted(paths.sentences, np.arange(len(sentence_starts)))
    tags = join_columns(format_label_table(formatter, predictions, options).take(paths.label_ids))
    tags = tags.group(compute_row_offsets(np.diff(sentence_starts)[paths.sentences]))
    values = {
        "rank": format_integers(
            np.arange(1, len(paths.sentences) + 1) - path_starts[paths.sentences]
        ),
        "probability": format_path_probabilities(paths),
        "tags": tags._replace(ends=tags.ends - 1),
    }
    parts = re.split(r"<<(\w+)>>", template)
    rows = join_columns(*(values[part] if index % 2 else part for index, part in enumerate(parts)))
    return group_rows(rows, path_starts)


def group_rows(rows: Spans, group_starts: Ints) -> Spans:
    """Return one span for each range of the contiguous `rows`. A range may be empty."""
    offsets = np.append(0, rows.ends)[group_starts]
    return Spans(rows.data, offsets[:-1], offsets[1:])


def spread_to_first_words(batch: SentenceBatch, column: Spans | str) -> Spans | str:
    """Convert a column with a row per sentence, or "", to one with a row per word."""
    if isinstance(column, str):
        return column
    return column.scatter(batch.tokens.sentence_starts[:-1], len(batch.tokens.starts))


def quote_source_name(source: str) -> str:
    """Percent-encode what a `sent_id` cannot contain. Distinct names stay distinct."""
    source = source.encode(errors="backslashreplace").decode()
    return re.sub(r"[\s/%\0-\x1f]", lambda match: quote(match[0], safe=""), source)
