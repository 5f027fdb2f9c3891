"""One sentence per line, as word/TAG."""

from collections.abc import Sequence

import numpy as np

from postagger.containers.array_types import Ints
from postagger.corpus.annotations import COLUMN_NAMES, Label, Predictions
from postagger.corpus.formats.column_roles import (
    FORM,
    SKIP,
    classify_column,
    is_header,
    parse_roles,
)
from postagger.corpus.formats.fields import split_table
from postagger.corpus.formats.output_columns import (
    colorize_labels,
    fit_on_line,
    format_label_table,
    format_path_probabilities,
    format_probability_column,
    format_tags,
    get_morphology,
)
from postagger.corpus.formats.plain import NO_BREAK_SPACE, convert_spaced_words, restore_spaces
from postagger.corpus.formats.span_editing import contains_any, is_empty
from postagger.corpus.sentence_batch import Chunk, ReadOptions, SentenceBatch, WriteOptions
from postagger.errors import InputError
from postagger.text.number_columns import is_probability
from postagger.text.spans import Spans, find_last, join_columns, select_strings

DEFAULT_ROLES = (FORM, "universal")

_MAX_SAMPLE_ITEMS = 300
_ROLES_BY_KIND = {
    "lemma": "lemma",
    "features": "features",
    "empty": "features",
    "probability": SKIP,
}


def check_separator(separator: str) -> None:
    if len(separator) != 1 or not "!" <= separator <= "~" or separator.isalnum():
        raise InputError(
            f"`separator` must be one ASCII punctuation mark, such as _, not {separator!r}"
        )


def detect_roles(sample: str, options: ReadOptions) -> tuple[str, ...]:
    """Return the parts of an item: word and tag, then any lemma and features that all have."""
    if options.columns is not None:
        return parse_roles(options.columns, options.with_tags)
    check_separator(options.separator)
    items = [item.split(options.separator) for item in sample.split()[:_MAX_SAMPLE_ITEMS]]
    width = min(map(len, items), default=0)
    if width <= len(DEFAULT_ROLES):
        return DEFAULT_ROLES
    forms, _, *others = zip(*(item for item in items if len(item) == width), strict=True)
    roles = [_ROLES_BY_KIND.get(classify_column(column, forms), "") for column in others]
    is_recognized = all(roles) and roles[0] != SKIP and len(set(roles)) == len(roles)
    return (*DEFAULT_ROLES, *roles) if is_recognized else DEFAULT_ROLES


def read(
    chunk: Chunk, options: ReadOptions, roles: tuple[str, ...] = DEFAULT_ROLES
) -> SentenceBatch:
    table = split_table(chunk.data, at_spaces=True)
    columns, line_starts = (
        split_items(chunk, table.fields, options.separator, roles),
        table.row_starts,
    )
    if roles == DEFAULT_ROLES and len(
        headers := _find_headers(columns, line_starts[:-1][table.widths == 1])
    ):
        kept = np.delete(np.arange(table.fields.size), headers)
        columns = {role: column.take(kept) for role, column in columns.items()}
        line_starts = np.searchsorted(kept, line_starts)
    batch = convert_spaced_words(chunk, columns[FORM], line_starts)
    if not options.with_tags:
        return batch
    return batch._replace(
        annotations={n: restore_spaces(columns[n]) for n in COLUMN_NAMES if n in columns}
    )


def split_items(
    chunk: Chunk, items: Spans, separator: str, roles: tuple[str, ...] = DEFAULT_ROLES
) -> dict[str, Spans]:
    """Split `items` at their last separators, and return the parts by role."""
    check_separator(separator)
    parts = _split_from_end(items, separator, len(roles))
    if roles == DEFAULT_ROLES and (has_probability := is_probability(parts[1])).any():
        ends = np.where(has_probability, parts[0].ends, items.ends)
        parts = _split_from_end(items._replace(ends=ends), separator, len(roles))
    if "lemma" in roles:
        _rebalance_lemmas(items, parts, separator, roles)
    if len(invalid := np.flatnonzero(np.any(list(map(is_empty, parts)), axis=0))):
        [item] = items.take(invalid[:1]).to_strings()
        expected = separator.join(("word", "TAG") if roles == DEFAULT_ROLES else roles)
        raise chunk.create_error(
            items.starts[invalid[0]],
            f"{item[:40]!r} is not {expected}; correct it, or pass `source_format` or `separator`",
        )
    return dict(zip(roles, parts, strict=True))


def _split_from_end(items: Spans, separator: str, part_count: int) -> list[Spans]:
    parts = [items._replace(starts=items.starts.copy(), ends=items.ends.copy())]
    while len(parts) < part_count:
        offsets = find_last(parts[0], separator)
        parts[:1] = (
            parts[0]._replace(ends=np.maximum(offsets, items.starts)),
            parts[0]._replace(starts=offsets + 1),
        )
    return parts


def _rebalance_lemmas(
    items: Spans, parts: list[Spans], separator: str, roles: tuple[str, ...]
) -> None:
    """Give the lemma half of an item's surplus separators, as in and/or/CCONJ/and/or."""
    for row in np.flatnonzero(contains_any(parts[0], separator)).tolist():
        start, end = items.starts[row], items.ends[row]
        offsets = [
            start - 1,
            *(start + np.flatnonzero(items.data[start:end] == ord(separator))),
            end,
        ]
        surplus, index = len(offsets) - 1 - len(roles), 0
        for role, part in zip(roles, parts, strict=True):
            part.starts[row] = offsets[index] + 1
            index += 1 + {FORM: surplus - surplus // 2, "lemma": surplus // 2}.get(role, 0)
            part.ends[row] = offsets[index]


def _find_headers(columns: dict[str, Spans], lone_items: Ints) -> Ints:
    """Return those of the items that are alone on a line which say `word/tag`."""
    pairs = zip(*(column.take(lone_items).to_strings() for column in columns.values()), strict=True)
    return lone_items[np.array([is_header(*pair) for pair in pairs], np.bool_)]


def write(batch: SentenceBatch, predictions: Predictions, options: WriteOptions) -> bytes:
    words, separator = fit_on_line(batch.tokens.spans, NO_BREAK_SPACE), options.separator
    if predictions.paths is not None:
        return _write_paths(batch, words, predictions, options)
    columns: list[Spans | str] = []
    for name, column in get_morphology(predictions).items():
        if name == "features" and contains_any(column, separator).any():
            raise InputError(f"features contain {separator!r}; pass another `separator`")
        columns += separator, fit_on_line(column, NO_BREAK_SPACE)
    columns += format_probability_column(predictions, separator)

    table = format_label_table(_format_tags, predictions, options)
    label_ids, counts = predictions.annotations["universal"].ids, batch.line_end_counts
    last_words = batch.tokens.sentence_starts[1:] - 1
    if counts is None:
        counts = np.append(0, np.ones_like(last_words))
    if not columns and (counts[1:] == 1).all():  # the usual case, in two columns
        items = join_columns(
            words, table.take(label_ids + table.size // 2 * batch.tokens.mark_sentence_ends())
        )
    else:
        # Each gap is a span of one space followed by line ends.
        gaps = Spans.from_strings([" " + "\n" * counts[1:].max(initial=0)])
        starts, ends = np.zeros(words.size, np.int64), np.ones(words.size, np.int64)
        starts[last_words], ends[last_words] = counts[1:] > 0, counts[1:] + 1
        tags = table._replace(ends=table.ends - 1).take(label_ids)
        items = join_columns(words, tags, *columns, Spans(gaps.data, starts, ends))
    return b"\n" * counts[0] + items.data.tobytes()


def _write_paths(
    batch: SentenceBatch, words: Spans, predictions: Predictions, options: WriteOptions
) -> bytes:
    """Write a line for each path, and a blank line after each sentence."""
    paths = predictions.paths
    assert paths is not None
    repeated, indices = batch.tokens.take(paths.sentences)
    tags = format_label_table(_format_tags, predictions, options).take(paths.label_ids)
    items = join_columns(words.take(indices), tags).group(repeated.sentence_starts)
    return join_columns(
        format_path_probabilities(paths),
        "\t",
        items._replace(ends=items.ends - 1),
        select_strings(["\n", "\n\n"], np.diff(paths.sentences, append=-1) != 0),
    ).data.tobytes()


def _format_tags(labels: Sequence[Label], options: WriteOptions) -> list[bytes]:
    """Return each tag followed by a space, and then each followed by a line end."""
    check_separator(options.separator)
    tags = format_tags(labels, options)
    if invalid := next((tag for tag in tags if options.separator in tag), None):
        raise InputError(
            f"the tag {invalid!r} contains {options.separator!r}; pass another `separator`"
        )
    texts = [options.separator + tag.replace(" ", NO_BREAK_SPACE) for tag in tags]
    return [tag + gap for gap in (b" ", b"\n") for tag in colorize_labels(texts, labels, options)]
