"""Reading and retagging tokenized sentences in JSON Lines."""

from functools import partial
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_indices, compute_row_offsets
from postagger.corpus.annotations import MISSING, TAGSETS, Predictions
from postagger.corpus.formats import json_field
from postagger.corpus.formats.json_output import (
    compute_sentence_offsets,
    escape_line_separators,
    format_paths_member,
    format_predictions,
)
from postagger.corpus.formats.json_scanner import ABSENT, ARRAY, OBJECT, STRING, JsonTable
from postagger.corpus.formats.span_editing import (
    WHITE_SPACE,
    Edits,
    apply_edits,
    classify_rows,
    is_empty,
    map_rows,
    parse_integers,
    replace_rows,
)
from postagger.corpus.sentence_batch import Chunk, ReadOptions, SentenceBatch, WriteOptions
from postagger.corpus.structure import NO_MULTIWORD_TOKENS, MultiwordTokens
from postagger.text import Tokens
from postagger.text.number_columns import format_integers
from postagger.text.spans import Spans, join_columns, select_strings

# The keys of each column, in a token or as a list beside `tokens`. The first that is present wins.
_KEYS_BY_COLUMN = {
    "universal": ("universal", "upos", "upos_tags", "pos_tags", "pos", "tags"),
    "fine": ("fine", "xpos", "xpos_tags", "tag"),
    "lemma": ("lemma", "lemmas"),
    "features": ("features", "feats"),
}


class _Nodes(NamedTuple):
    table: JsonTable
    sentences: Ints  # (sentence count,): the objects that have at least one token
    token_lists: Ints  # (sentence count,)
    tokens: Ints  # (word count,): strings or objects
    forms: Ints  # (word count,): the token itself, or its `text`
    starts: Ints  # (word count,): its `start`, or ABSENT
    ends: Ints


def read(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    if options.field is not None:
        return json_field.read(chunk, options)
    table = JsonTable(chunk)
    sentences, is_nested = _find_sentences(chunk, table)
    token_lists = table.find_members(sentences, "tokens", "words")
    _check_nodes(
        chunk,
        table,
        sentences,
        table.kinds[token_lists] != ARRAY,
        'this record has no "tokens"; pass `field` to name its text',
    )
    row_starts, tokens = table.find_elements(token_lists)
    has_tokens = np.diff(row_starts) > 0
    form_nodes = np.where(
        table.kinds[tokens] == OBJECT, table.find_members(tokens, "text", "form", "word"), tokens
    )
    offset_nodes = (table.find_members(tokens, key) for key in ("start", "end"))
    nodes = _Nodes(
        table, sentences[has_tokens], token_lists[has_tokens], tokens, form_nodes, *offset_nodes
    )

    forms = table.get_text(form_nodes)
    is_invalid = (table.kinds[form_nodes] != STRING) | _is_blank(forms)
    _check_nodes(
        chunk, table, tokens, is_invalid, 'a token has no "text"; give it one, or remove it'
    )
    words = Tokens(*forms, row_starts[np.append(True, has_tokens)])
    batch = SentenceBatch(
        chunk, words, table.starts[tokens], rewriters={"jsonl": partial(_retag, nodes)}
    )
    if options.with_tags:
        batch = batch._replace(annotations=_read_annotations(chunk, nodes, words.sentence_starts))
    batch = _add_record_boundaries(batch, nodes, is_nested)
    return _add_spacing(batch, nodes) if (nodes.starts != ABSENT).any() else batch


def _find_sentences(chunk: Chunk, table: JsonTable) -> tuple[Ints, Bools]:
    """Return the sentence objects, and a mask of the records that hold a list of them."""
    lists = table.find_members(table.records, json_field.SENTENCES_KEY)
    is_nested = (table.find_members(table.records, "tokens", "words") == ABSENT) & (
        table.kinds[lists] == ARRAY
    )
    if not is_nested.any():
        return table.records, is_nested
    return np.sort(
        np.append(table.records[~is_nested], table.find_elements(lists[is_nested])[1])
    ), is_nested


def _add_record_boundaries(batch: SentenceBatch, nodes: _Nodes, is_nested: Bools) -> SentenceBatch:
    """Make each list of sentences a document. It, or an empty record, adds a blank line."""
    records = np.searchsorted(nodes.table.records, nodes.sentences, "right") - 1
    has_blank_after = is_nested | (np.bincount(records, minlength=len(is_nested)) == 0)
    blank_counts = compute_row_offsets(has_blank_after)
    counts = json_field.count_record_line_ends(blank_counts[records], blank_counts[-1])
    if not is_nested.any():
        return batch._replace(line_end_counts=counts)
    structure = json_field.describe_records(batch.chunk, nodes.table, records, is_nested[records])
    return batch._replace(line_end_counts=counts, structure=structure)


def _check_nodes(
    chunk: Chunk, table: JsonTable, nodes: Ints, is_invalid: Bools, message: str
) -> None:
    if is_invalid.any():
        raise chunk.create_error(table.starts[nodes[is_invalid][0]], message)


def _is_blank(spans: Spans) -> Bools:
    mask = spans.get_bytes(0) <= ord(" ")
    mask[mask] = classify_rows(spans.take(mask), lambda text: not text.strip(WHITE_SPACE))
    return mask


def _read_annotations(chunk: Chunk, nodes: _Nodes, sentence_starts: Ints) -> dict[str, Spans]:
    table, lengths = nodes.table, np.diff(sentence_starts)
    has_own_tags = table.find_members(nodes.tokens, *TAGSETS) != ABSENT
    columns, is_untagged = {}, np.ones(len(nodes.tokens), np.bool_)
    for name, keys in _KEYS_BY_COLUMN.items():
        values, lists = (
            table.find_members(nodes.tokens, *keys),
            table.find_members(nodes.sentences, *keys),
        )
        if (has_list := table.kinds[lists] == ARRAY).any():
            # A list that is only metadata, as `tags` may be, does not matter beside tagged tokens.
            has_list &= ~has_own_tags[sentence_starts[:-1]]
            row_starts, elements = table.find_elements(lists[has_list])
            message = (
                f'the list of {name} values and "tokens" differ in length; correct one of them'
            )
            _check_nodes(
                chunk, table, lists[has_list], np.diff(row_starts) != lengths[has_list], message
            )
            values[has_list[compute_row_indices(sentence_starts)]] = elements
        if (values == ABSENT).all():
            continue
        column = table.get_text(np.where(table.kinds[values] | 0x20 == OBJECT, ABSENT, values))
        is_padded = (
            (column.get_bytes(0) <= ord(" ")) | (column.get_bytes(-1) <= ord(" "))
        ) & ~is_empty(column)
        column = map_rows(column, is_padded, lambda text: text.strip(WHITE_SPACE))
        if name in TAGSETS:
            is_untagged &= is_empty(column)
        columns[name] = replace_rows(column, is_empty(column), MISSING)
    _check_nodes(
        chunk,
        table,
        nodes.tokens,
        is_untagged,
        'a token has no tag; give it "universal" or "fine", or add a "pos_tags" list',
    )
    return columns


def _add_spacing(batch: SentenceBatch, nodes: _Nodes) -> SentenceBatch:
    """Add what offsets imply. Consecutive words with the same offsets are a multi-word token."""
    table, sentence_starts = nodes.table, batch.tokens.sentence_starts
    starts, ends = (_read_integers(table, column) for column in (nodes.starts, nodes.ends))
    has_next = ~batch.tokens.mark_sentence_ends() & (starts >= 0) & (ends > starts)
    shares_span = has_next & (starts == np.roll(starts, -1)) & (ends == np.roll(ends, -1))
    multiword_tokens = NO_MULTIWORD_TOKENS
    if shares_span.any():
        ranges = np.flatnonzero(np.diff(shares_span, prepend=False)).reshape(-1, 2) + np.arange(2)
        firsts = ranges[:, 0]
        sentences = nodes.sentences[np.searchsorted(sentence_starts, firsts, "right") - 1]
        texts = table.get_text(table.find_members(sentences, "text")).to_strings()
        origins = np.maximum(_read_integers(table, table.find_members(sentences, "start")), 0)
        spans = zip(
            texts,
            (starts[firsts] - origins).tolist(),
            (ends[firsts] - origins).tolist(),
            strict=True,
        )
        forms = Spans.from_strings(text[start:end] for text, start, end in spans)
        is_valid = ~_is_blank(forms)
        multiword_tokens = MultiwordTokens(ranges[is_valid], forms.take(is_valid))
    return batch._replace(
        no_space_after=has_next & (ends == np.roll(starts, -1)), multiword_tokens=multiword_tokens
    )


def _read_integers(table: JsonTable, nodes: Ints) -> Ints:
    return parse_integers(Spans(table.data, table.starts[nodes], table.ends[nodes]))


def _retag(
    nodes: _Nodes, batch: SentenceBatch, predictions: Predictions, options: WriteOptions
) -> bytes:
    """Return the records as they came, with predictions in place of those of an earlier run."""
    table, tokens = nodes.table, nodes.tokens
    earlier = {
        name: table.find_members(tokens, name) for name in (*predictions.annotations, "probability")
    }
    if predictions.probabilities is None:  # without both of our tags beside it, it is not ours
        earlier["probability"][(earlier["universal"] == ABSENT) | (earlier["fine"] == ABSENT)] = (
            ABSENT
        )
    edits = [table.delete_members(members, nodes.forms) for members in earlier.values()]

    members: list[Spans | str] = []
    if (nodes.starts == ABSENT).any() or (nodes.ends == ABSENT).any():
        offsets = compute_sentence_offsets(batch)[1]
        for key, values, present in zip(
            ("start", "end"), offsets, (nodes.starts, nodes.ends), strict=True
        ):
            members.append(
                join_columns(f',"{key}":', format_integers(values)).where(present == ABSENT)
            )
    is_string = table.kinds[tokens] == STRING
    members = [
        *members,
        *format_predictions(predictions, options),
        select_strings(["", "}"], is_string),
    ]
    string_starts, insertions = table.starts[tokens[is_string]], table.ends[tokens] - ~is_string
    edits += (
        Edits(string_starts, string_starts, '{"text":'),
        Edits(insertions, insertions, join_columns(*members)),
    )

    paths = table.find_members(nodes.sentences, "paths")
    first_paths = np.where(table.kinds[paths] == ARRAY, paths + 1, ABSENT)
    is_ours = table.parents[first_paths] == paths
    for key in ("probability", "tags"):
        is_ours &= table.find_members(first_paths, key) != ABSENT
    edits.append(table.delete_members(np.where(is_ours, paths, ABSENT), nodes.token_lists))
    if isinstance(new_paths := format_paths_member(batch, predictions, options), Spans):
        message = 'the N-best paths would overwrite the key "paths"; rename it'
        _check_nodes(batch.chunk, table, paths, (paths != ABSENT) & ~is_ours, message)
        edits.append(table.append_members(nodes.sentences, new_paths))
    return escape_line_separators(apply_edits(table.data, [*edits, *table.normalize_line_ends()]))
