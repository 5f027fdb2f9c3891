"""The untagged formats: running text, a sentence per line, and tokens between spaces."""

import re

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.corpus.chunking import find_boundary_by_reading, find_last_white_space
from postagger.corpus.formats.fields import split_long_sentences, split_table
from postagger.corpus.formats.span_editing import map_rows
from postagger.corpus.sentence_batch import Boundary, Chunk, Format, ReadOptions, SentenceBatch
from postagger.corpus.structure import MultiwordTokens, Structure
from postagger.text import Tokens
from postagger.text.rule_tokenizer.scanner import MAX_SENTENCE_BYTES, MAX_TOKEN_BYTES
from postagger.text.spans import Spans
from postagger.text.tokenizer import Segmentation

NO_BREAK_SPACE = "\u00a0"
LINE_END = re.compile(rb"\n")
BLANK_LINE = re.compile(rb"\n[ \t\r\f\v]*\n")

# Each space is as long in UTF-8 as its separator, so offsets are unchanged.
_SPACES_BY_SEPARATOR = dict(zip("\r\v\f\x85\u2028\u2029", "   \u00a0\u2003\u2003", strict=True))


def read_text(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    batch = convert_segmentation(
        chunk, chunk.segmentation or options.tokenizer.segment(chunk.data, keep_bom=True)
    )
    starts_paragraph = find_paragraph_starts(batch)
    return batch._replace(structure=Structure(np.zeros_like(starts_paragraph), starts_paragraph))


def read_lines(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    batch = convert_segmentation(chunk, chunk.segmentation or _segment_lines(chunk, options))
    return batch._replace(line_end_counts=count_line_ends(chunk, batch.sentence_byte_offsets))


def _segment_lines(chunk: Chunk, options: ReadOptions) -> Segmentation:
    """Segment with only LF as a line end, and any other line separator as a space."""
    data = chunk.data.tobytes()
    for separator, space in _SPACES_BY_SEPARATOR.items():
        if separator.encode()[-1:] in data:
            data = data.replace(separator.encode(), space.encode())
    segmentation = options.tokenizer.segment(
        np.frombuffer(data, np.uint8), by_line=True, keep_bom=True
    )
    return segmentation._replace(source=segmentation.source._replace(data=chunk.data))


def read_tokens(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    table = split_table(chunk.data, at_spaces=True)
    return convert_spaced_words(chunk, table.fields, table.row_starts)


def convert_segmentation(chunk: Chunk, segmentation: Segmentation) -> SentenceBatch:
    words, source, ranges = segmentation
    forms = Spans(source.data, source.starts[ranges[:, 0]], source.ends[ranges[:, 1] - 1])
    return SentenceBatch(
        chunk, words, source.starts, source, multiword_tokens=MultiwordTokens(ranges, forms)
    )


def find_paragraph_starts(batch: SentenceBatch) -> Bools:
    """Return a mask of the sentences of running text that follow a blank line or start the text."""
    assert batch.source is not None
    sentences = batch.source.group(batch.tokens.sentence_starts)
    line_ends = np.flatnonzero(sentences.data == ord("\n"))
    mask = np.full(sentences.size, not batch.chunk.starts_mid_block)
    mask[1:] = (
        line_ends.searchsorted(sentences.starts[1:])
        > line_ends.searchsorted(sentences.ends[:-1]) + 1
    )
    return mask


def convert_spaced_words(chunk: Chunk, words: Spans, line_starts: Ints) -> SentenceBatch:
    """Return a batch of `words`, which are spans of `chunk` with one sentence per line."""
    sentence_starts = split_long_sentences(line_starts)
    return SentenceBatch(
        chunk,
        Tokens(*restore_spaces(words), sentence_starts),
        words.starts,
        line_end_counts=count_line_ends(chunk, words.starts[sentence_starts[:-1]]),
    )


def count_line_ends(chunk: Chunk, sentence_byte_offsets: Ints) -> Ints:
    """Return `SentenceBatch.line_end_counts`. A last line without a line end is given one."""
    is_line_end = chunk.data == ord("\n")
    line_ends = np.flatnonzero(is_line_end)
    line_count = len(line_ends) + (not chunk.ends_mid_block and not is_line_end[-1:].all())
    return np.diff(line_ends.searchsorted(sentence_byte_offsets), prepend=0, append=line_count)


def restore_spaces(spans: Spans) -> Spans:
    """Convert each U+00A0 inside a row to a space. One at either end of a row is kept."""
    data = spans.data
    offsets = np.flatnonzero(data[:-1] == NO_BREAK_SPACE.encode()[0])
    offsets = offsets[data[offsets + 1] == NO_BREAK_SPACE.encode()[1]]
    if not len(offsets):
        return spans

    def restore_inner_spaces(word: str) -> str:
        inner = word.strip(NO_BREAK_SPACE)
        return word.replace(inner, inner.replace(NO_BREAK_SPACE, " "))

    mask = offsets.searchsorted(spans.starts) < offsets.searchsorted(spans.ends)
    return map_rows(spans, mask, restore_inner_spaces)


def find_text_boundary(chunk: Chunk, options: ReadOptions) -> Boundary | None:
    """Return the last sentence start that is beyond the tokenizer's lookahead from the end."""
    data, lookahead_bytes = chunk.data.tobytes(), options.tokenizer.lookahead_bytes
    batch = chunk.format.read(chunk, options)
    words, source, ranges = batch.tokens, batch.source, batch.multiword_tokens.ranges
    assert source is not None
    if not source.size or len(data) - source.ends[-1] > MAX_SENTENCE_BYTES:
        return Boundary(len(data.removesuffix(b"\r")), Segmentation(words, source, ranges))
    settled_bytes = max(
        find_last_white_space(data[: max(0, len(data) - lookahead_bytes)]),
        len(data) - MAX_TOKEN_BYTES - lookahead_bytes,
    )
    sentence_count = int(np.searchsorted(batch.sentence_byte_offsets, settled_bytes)) - 1
    if sentence_count <= 0:
        return None
    words, indices = words.take(np.arange(sentence_count))
    segmentation = Segmentation(words, source.take(indices), ranges[ranges[:, 0] < len(indices)])
    return Boundary(int(source.starts[len(indices)]), segmentation)


TEXT = Format("text", (), read_text, None, BLANK_LINE, find_text_boundary, is_line_based=False)
LINES = Format("lines", (".lines",), read_lines, None, LINE_END, find_text_boundary)
TOKENS = Format("tokens", (".tokens",), read_tokens, None, LINE_END, find_boundary_by_reading)
