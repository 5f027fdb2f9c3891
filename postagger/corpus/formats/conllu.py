"""CoNLL-U, the format of Universal Dependencies, and its relatives CoNLL-U Plus and CoNLL-X."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_indices
from postagger.corpus.annotations import (
    COLUMN_NAMES,
    MISSING,
    TAGSETS,
    Label,
    Predictions,
    is_missing,
)
from postagger.corpus.formats.column_roles import FORM, SKIP, parse_roles
from postagger.corpus.formats.fields import Table, compute_sentence_starts, split_table
from postagger.corpus.formats.output_columns import (
    fit_on_line,
    format_labels,
    format_paths,
    format_probability_column,
    format_tags,
    get_morphology,
    quote_source_name,
    spread_to_first_words,
)
from postagger.corpus.formats.span_editing import (
    Edits,
    apply_edits,
    classify_rows,
    contains_any,
    equals,
    find_first,
    is_empty,
    map_rows,
    parse_integers,
    replace_rows,
    starts_with,
    strip_leading_spaces,
)
from postagger.corpus.sentence_batch import Chunk, ReadOptions, SentenceBatch, WriteOptions
from postagger.corpus.structure import MultiwordTokens, Structure
from postagger.text import Tokens
from postagger.text.normalization import convert_to_nfc
from postagger.text.number_columns import format_integers
from postagger.text.spans import Spans, join_columns, select_strings
from postagger.text.tokens import compute_character_offsets

MISC = "misc"
STANDARD_ROLES = (SKIP, FORM, "lemma", "universal", "fine", "features", SKIP, SKIP, SKIP, MISC)

_STANDARD_NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_GLOBAL_COLUMNS = re.compile(r"\s*# *global\.columns *=(.*)")
_PROBABILITY_KEY = "TagProb="
_NO_SPACE_AFTER = "SpaceAfter=No"
_PATH_TEMPLATE = "# path_<<rank>> = <<probability>> <<tags>>\n"
_PATH_COMMENT = re.compile(r"# path_\d+ = [\d.e+-]+ .*")
_SENT_ID, _TEXT, _NEWDOC, _NEWPAR, _COLUMNS = range(1, 6)
_COMMENT_KINDS = {
    "sent_id": _SENT_ID, "text": _TEXT, "newdoc": _NEWDOC, "newdoc id": _NEWDOC,
    "newpar": _NEWPAR, "newpar id": _NEWPAR, "global.columns": _COLUMNS,
}  # fmt: skip


class _Layout(NamedTuple):
    """The rows of a chunk, by kind."""

    table: Table
    roles: tuple[str, ...]
    words: Ints
    ranges: Ints  # such as 1-2: one surface token that stands for several words
    comments: Ints

    def get_column(self, rows: Ints, role: str) -> Spans:
        return self.table.get_column(rows, self.roles.index(role))


def detect_roles(sample: Chunk, text: str, options: ReadOptions) -> tuple[str, ...]:
    """Return each column's role: from `options.columns`, `# global.columns` or the standard."""
    roles: tuple[str, ...] = STANDARD_ROLES
    if match := _GLOBAL_COLUMNS.match(text):
        roles = _parse_global_columns(match[1])
        if options.columns is None and (FORM not in roles or match[1].split()[0].upper() != "ID"):
            raise sample.create_error(0, "`# global.columns` must start with ID and include FORM")
    if options.columns is not None:
        named = parse_roles(options.columns, options.with_tags)
        roles = (*named, *(role if role == MISC else SKIP for role in roles[len(named) :]))
    return roles


def _parse_global_columns(names: str) -> tuple[str, ...]:
    roles_by_name = dict(zip(_STANDARD_NAMES, STANDARD_ROLES, strict=True))
    return tuple(roles_by_name.get(name.upper(), SKIP) for name in names.split())


def read(
    chunk: Chunk,
    options: ReadOptions,
    roles: tuple[str, ...] = STANDARD_ROLES,
    has_ud_features: bool = True,
) -> SentenceBatch:
    layout = _classify_rows(chunk, roles)
    table, words = layout.table, layout.words
    is_word, is_break = np.zeros(len(table.widths), np.bool_), table.widths == 0
    is_word[words] = True
    is_break[words[equals(table.get_column(words, 0), "1")]] = True  # even without a blank line
    tokens = Tokens(*layout.get_column(words, FORM), compute_sentence_starts(is_word, is_break))
    multiword_tokens = _read_multiword_tokens(chunk, layout, tokens.sentence_starts)
    annotations = _read_annotations(chunk, layout) if options.with_tags else None
    if annotations and not has_ud_features:
        annotations.pop("features", None)
    can_retag = any(name in roles for name in TAGSETS)
    return SentenceBatch(
        chunk,
        tokens,
        tokens.starts,
        annotations=annotations,
        no_space_after=_read_spacing(layout, multiword_tokens) if MISC in roles else None,
        multiword_tokens=multiword_tokens,
        structure=_read_comments(chunk, layout, tokens.sentence_starts, options),
        rewriters={"conllu": partial(_retag, layout)} if can_retag else {},
    )


def _classify_rows(chunk: Chunk, roles: tuple[str, ...]) -> _Layout:
    table = split_table(chunk.data, at_spaces=False)
    rows = np.flatnonzero(table.widths)
    ids = table.get_column(rows, 0)
    first_bytes = ids.get_bytes(0)
    is_comment = first_bytes == ord("#")
    may_be_header = first_bytes | 0x20 == ord("i")
    is_comment[may_be_header] = classify_rows(
        ids.take(may_be_header), lambda name: name.upper() == "ID"
    )
    is_valid = (
        (table.widths[rows] == len(roles)) & (first_bytes >= ord("0")) & (first_bytes <= ord("9"))
    )
    if len(invalid := rows[~(is_comment | is_valid)]):
        raise chunk.create_error(
            table.get_column(invalid, 0).starts[0],
            f"a CoNLL-U line has an ID and {len(roles) - 1} more columns between tabs, but this "
            f"has {table.widths[invalid[0]]} in all; correct it, with _ for an empty one, or pass "
            "`source_format`",
        )
    comments, rows, ids = rows[is_comment], rows[~is_comment], ids.take(~is_comment)
    separators = ids._replace(starts=find_first(ids, "-.")).get_bytes(0)
    return _Layout(table, roles, rows[separators == 0], rows[separators == ord("-")], comments)


def _read_multiword_tokens(chunk: Chunk, layout: _Layout, sentence_starts: Ints) -> MultiwordTokens:
    ids = layout.table.get_column(layout.ranges, 0)
    hyphens = find_first(ids, "-")
    sizes = (
        parse_integers(ids._replace(starts=hyphens + 1))
        - parse_integers(ids._replace(ends=hyphens))
        + 1
    )
    firsts = np.searchsorted(layout.words, layout.ranges)
    sentence_ends = sentence_starts.take(
        np.searchsorted(sentence_starts, firsts, "right"), mode="clip"
    )
    is_invalid = (sizes < 1) | (
        firsts + sizes > np.minimum(sentence_ends, np.append(firsts[1:], len(layout.words)))
    )
    if is_invalid.any():
        invalid = ids.take(is_invalid)
        range_id = invalid.to_strings()[0][:20]
        message = f"the range {range_id!r} does not match the words after it; correct it"
        raise chunk.create_error(invalid.starts[0], message)
    return MultiwordTokens(
        np.stack((firsts, firsts + sizes), 1), layout.get_column(layout.ranges, FORM)
    )


def _read_annotations(chunk: Chunk, layout: _Layout) -> dict[str, Spans]:
    columns = {
        name: layout.get_column(layout.words, name) for name in COLUMN_NAMES if name in layout.roles
    }
    is_untagged = np.ones(len(layout.words), np.bool_)
    for name in columns.keys() & TAGSETS:
        is_untagged &= is_missing(columns[name])
    if is_untagged.any():
        offset = layout.get_column(layout.words[is_untagged], FORM).starts[0]
        raise chunk.create_error(offset, "this word has no tag; fill in its UPOS or XPOS")
    return columns


def _read_spacing(layout: _Layout, multiword_tokens: MultiwordTokens) -> Bools:
    def find_marked(rows: Ints) -> Bools:
        misc = layout.get_column(rows, MISC)
        mask = misc.ends - misc.starts >= len(_NO_SPACE_AFTER)
        mask[mask] = classify_rows(misc.take(mask), lambda text: _NO_SPACE_AFTER in text.split("|"))
        return mask

    no_space_after = find_marked(layout.words)
    no_space_after[multiword_tokens.ranges[:, 1] - 1] |= find_marked(layout.ranges)
    return no_space_after


def _read_comments(
    chunk: Chunk, layout: _Layout, sentence_starts: Ints, options: ReadOptions
) -> Structure:
    comments = layout.table.get_rows(layout.comments)
    equals_signs = find_first(comments, "=")
    kinds = classify_rows(
        comments._replace(ends=equals_signs), lambda key: _COMMENT_KINDS.get(key[1:].strip(), 0)
    )
    values = comments._replace(starts=np.minimum(equals_signs + 1, comments.ends))
    declared = values.take(kinds == _COLUMNS)
    for offset, names in zip(declared.starts, declared.to_strings(), strict=True):
        if options.columns is None and _parse_global_columns(names) != layout.roles:
            raise chunk.create_error(
                offset, "`# global.columns` must be the first line; split the file here"
            )

    sentence_count = len(sentence_starts) - 1
    sentences = np.searchsorted(layout.words[sentence_starts[:-1]], layout.comments)
    kinds[sentences == sentence_count] = 0
    ids, texts = (
        values.take(kinds == kind).scatter(sentences[kinds == kind], sentence_count)
        for kind in (_SENT_ID, _TEXT)
    )
    flags = np.zeros((2, sentence_count), np.bool_)
    flags[0, sentences[kinds == _NEWDOC]] = flags[1, sentences[kinds == _NEWPAR]] = True
    return Structure(
        flags[0], flags[1], strip_leading_spaces(ids), strip_leading_spaces(texts), texts.starts
    )


def write(batch: SentenceBatch, predictions: Predictions, options: WriteOptions) -> bytes:
    """Write sentences that came in another format, in NFC as the specification requires."""
    words, sentence_starts = fit_on_line(batch.tokens.spans), batch.tokens.sentence_starts
    multiword_tokens = batch.multiword_tokens._replace(
        forms=fit_on_line(batch.multiword_tokens.forms)
    )
    firsts, ends = multiword_tokens.ranges.T
    no_space_after = batch.compute_no_space_after()
    text = multiword_tokens.compute_spaced_text(words, no_space_after).group(sentence_starts)
    comments = join_columns(
        *_format_boundary_comments(batch),
        "# sent_id = ",
        _format_sentence_ids(batch),
        "\n# text = ",
        text,
        "\n",
        format_paths(batch, predictions, options, _format_path_tags, _PATH_TEMPLATE),
    )

    # A multi-word token's spacing is on its range line, and not on its words.
    numbers = np.arange(1, words.size + 1) - sentence_starts[compute_row_indices(sentence_starts)]
    ids = format_integers(np.arange(numbers.max(initial=0) + 1))
    range_lines = join_columns(
        ids.take(numbers[firsts]),
        "-",
        ids.take(numbers[ends - 1]),
        "\t",
        multiword_tokens.forms,
        select_strings(
            ("\t_" * 7 + f"\t{misc}\n" for misc in (MISSING, _NO_SPACE_AFTER)),
            no_space_after[ends - 1],
        ),
    )
    no_space_after[firsts] = no_space_after[multiword_tokens.find_continuations(words.size)] = False
    miscs = (
        [MISSING, _NO_SPACE_AFTER]
        if predictions.probabilities is None
        else ["", f"{_NO_SPACE_AFTER}|"]
    )
    morphology = get_morphology(predictions)
    rows = join_columns(
        spread_to_first_words(batch, comments),
        range_lines.scatter(firsts, words.size),
        join_columns(ids, "\t").take(numbers),
        words,
        *(("\t", fit_on_line(morphology["lemma"])) if "lemma" in morphology else ("\t_",)),
        format_labels(_format_both_tags, predictions, options),
        morphology.get("features", MISSING),
        select_strings(("\t_\t_\t_\t" + misc for misc in miscs), no_space_after),
        *format_probability_column(predictions, _PROBABILITY_KEY),
        select_strings(["\n", "\n\n"], batch.tokens.mark_sentence_ends()),
    )
    return convert_to_nfc(rows.data.tobytes())


def _format_boundary_comments(batch: SentenceBatch) -> list[Spans]:
    """Return the columns that spell `# newdoc` and `# newpar` before each sentence."""
    if (structure := batch.structure) is None:
        return []
    documents = select_strings(["", "# newdoc\n"], structure.starts_document)
    if (names := structure.document_names) is not None:
        has_name = ~is_empty(names := fit_on_line(names))
        documents = replace_rows(
            documents, has_name, join_columns("# newdoc id = ", names.take(has_name), "\n")
        )
    return [documents, select_strings(["", "# newpar\n"], structure.starts_paragraph)]


def _format_sentence_ids(batch: SentenceBatch) -> Spans:
    """Return the ids that the reader gave, or else the file's name and a character offset."""
    chunk, ids = batch.chunk, batch.structure.ids if batch.structure else None
    if ids is not None and not is_empty(ids).any():
        return ids
    offsets = chunk.offset + compute_character_offsets(chunk.data, batch.sentence_byte_offsets)
    return join_columns(f"{quote_source_name(chunk.source)}:", format_integers(offsets))


def _format_both_tags(labels: Sequence[Label], options: WriteOptions) -> list[str]:
    return [f"\t{universal}\t{fine}\t" for universal, fine in labels]


def _format_path_tags(labels: Sequence[Label], options: WriteOptions) -> list[str]:
    return [f"{tag} " for tag in format_tags(labels, options, "|")]


def start_document(previous_output: bytes, output: bytes, name: str | None) -> bytes:
    """Return a file's first `output`, after any missing blank line and a `# newdoc` with `name`."""
    line_end_count = previous_output[len(previous_output.rstrip(b"\r\n")) :].count(b"\n")
    if name is not None and not output.startswith(b"# newdoc id"):
        header = unicodedata.normalize("NFC", f"# newdoc id = {' '.join(name.split())}\n")
        output = header.encode(errors="replace") + output.removeprefix(b"# newdoc\n")
    return b"\n" * (2 - line_end_count) + output


def _retag(
    layout: _Layout, batch: SentenceBatch, predictions: Predictions, options: WriteOptions
) -> bytes:
    """Return the chunk with the predicted columns replaced, and no earlier probability or path."""
    table, words, data = layout.table, layout.words, batch.chunk.data
    comments = table.get_rows(layout.comments)
    stale = comments.take(starts_with(comments, "# path_"))
    stale = stale.take(classify_rows(stale, lambda text: bool(_PATH_COMMENT.fullmatch(text))) > 0)
    edits = [
        Edits(
            stale.starts, find_first(stale._replace(ends=np.full(stale.size, len(data))), "\n") + 1
        )
    ]
    if isinstance(
        paths := format_paths(batch, predictions, options, _format_path_tags, _PATH_TEMPLATE), Spans
    ):
        offsets = table.get_column(_find_first_rows(layout, batch.tokens.sentence_starts), 0).starts
        edits.append(Edits(offsets, offsets, paths))
    for name, column in predictions.annotations.items():
        if name in layout.roles:
            replacements = fit_on_line(column.to_spans()) if name == "lemma" else column.to_spans()
            edits.append(Edits(*layout.get_column(words, name)[1:], replacements))
    if MISC in layout.roles:
        edits.append(_replace_probabilities(layout.get_column(words, MISC), predictions))
    return apply_edits(data, edits)


def _find_first_rows(layout: _Layout, sentence_starts: Ints) -> Ints:
    """Return each sentence's first row, which may be a range or an empty node."""
    is_barrier = layout.table.widths == 0
    is_barrier[layout.comments] = is_barrier[layout.words] = True
    barriers = np.append(-1, np.flatnonzero(is_barrier))
    return barriers[np.searchsorted(barriers, layout.words[sentence_starts[:-1]]) - 1] + 1


def _replace_probabilities(misc: Spans, predictions: Predictions) -> Edits:
    def remove_probability(text: str) -> str:
        items = text.split("|")
        return "|".join(item for item in items if not item.startswith(_PROBABILITY_KEY)) or MISSING

    may_be_stale = contains_any(misc, _PROBABILITY_KEY[0])
    kept = map_rows(misc, may_be_stale, remove_probability)
    if predictions.probabilities is None:
        return Edits(*misc.take(may_be_stale)[1:], kept.take(may_be_stale))
    has_items = ~is_missing(kept)
    probabilities = format_probability_column(predictions, _PROBABILITY_KEY)
    return Edits(
        *misc[1:],
        join_columns(kept.where(has_items), select_strings(["", "|"], has_items), *probabilities),
    )
