"""The types that readers and writers exchange: chunks of bytes, and the sentences in them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.corpus.annotations import Predictions
from postagger.corpus.structure import NO_MULTIWORD_TOKENS, MultiwordTokens, Structure
from postagger.errors import InputError
from postagger.text import Tokens
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.spans import Spans
from postagger.text.tokenizer import Segmentation, Tokenizer

type Reader = Callable[[Chunk, ReadOptions], SentenceBatch]
type Writer = Callable[[SentenceBatch, Predictions, WriteOptions], bytes]


class ReadOptions(NamedTuple):
    tokenizer: Tokenizer = RuleTokenizer()
    separator: str = "/"
    field: str | None = None  # the key of each JSON record to read as running text
    with_tags: bool = False  # whether to read annotations, and require a tag on every word
    columns: str | Sequence[str] | None = None  # the role of each column, in order


class WriteOptions(NamedTuple):
    tagset: str = "universal"  # or "fine" or "both"
    separator: str = "/"
    has_colors: bool = False


class Boundary(NamedTuple):
    """A sentence start that more input cannot move."""

    byte_offset: int
    segmentation: Segmentation | None = None  # of the text before it, if that was computed


class Format(NamedTuple):
    """How to split, read and write one file format, or one file's dialect of it."""

    name: str
    extensions: tuple[str, ...]
    read: Reader
    serialize: Writer | None = None
    break_pattern: re.Pattern[bytes] | None = None  # a chunk may end after any match
    # Finds a late boundary in a buffer that has no match of `break_pattern`.
    find_boundary: Callable[[Chunk, ReadOptions], Boundary | None] | None = None
    # Returns the dialect of a file from its first lines, or None if they hold no words.
    detect_dialect: Callable[[Chunk, ReadOptions], Format | None] | None = None
    # Subdivides a chunk that is far larger than the given number of bytes.
    split_chunk: Callable[[Chunk, ReadOptions, int], Iterator[Chunk]] | None = None
    is_line_based: bool = True

    def write(self, batch: SentenceBatch, predictions: Predictions, options: WriteOptions) -> bytes:
        """Return `batch` in this format, with every column that `predictions` has."""
        writer = batch.rewriters.get(self.name, self.serialize)
        assert writer is not None
        return writer(batch, predictions, options)


class Chunk(NamedTuple):
    """Whole sentences of one file, in UTF-8. Read it with `chunk.format.read`."""

    source: str
    data: Bytes
    format: Format
    line: int = 1  # the number of its first line
    offset: int = 0  # the number of characters before it
    segmentation: Segmentation | None = None  # if set, `data` may continue past its last word
    starts_mid_block: bool = False  # whether it starts at a `Boundary` and not after a break
    ends_mid_block: bool = False

    def compute_line_numbers(self, byte_offsets: Ints) -> Ints:
        """Return the line number in the file of each of `byte_offsets`."""
        line_ends = np.flatnonzero(self.data == ord("\n"))
        return (self.line + np.searchsorted(line_ends, byte_offsets)).astype(np.int32)

    def create_error(self, byte_offset: int, message: str) -> InputError:
        line = self.line + np.count_nonzero(self.data[:byte_offset] == ord("\n"))
        return InputError(f"{self.source}, line {line}: {message}")

    def skip_bytes(self, byte_count: int) -> Chunk:
        """Return the rest of this chunk after `byte_count` bytes."""
        skipped = self.data[:byte_count]
        return self._replace(
            data=self.data[byte_count:],
            line=self.line + int(np.count_nonzero(skipped == ord("\n"))),
            offset=self.offset + int(np.count_nonzero(skipped.view(np.int8) >= -0x40)),
        )


class SentenceBatch(NamedTuple):
    """The sentences of a chunk."""

    chunk: Chunk
    tokens: Tokens  # the syntactic words
    byte_offsets: Ints  # (word count,): the offset in the chunk of each word, or of its record
    source: Spans | None = None  # for running text, each word's span in that text
    annotations: Mapping[str, Spans] | None = None  # by column name, if `with_tags`
    no_space_after: Bools | None = None  # (word count,), where a tokenized format records it
    multiword_tokens: MultiwordTokens = NO_MULTIWORD_TOKENS
    structure: Structure | None = None
    # (sentence count + 1,): the line ends that keep `slash` output aligned with the input, before
    # the first sentence and after each one.
    line_end_counts: Ints | None = None
    # By target format, writers that edit the chunk and so keep everything else that it holds.
    rewriters: Mapping[str, Writer] = MappingProxyType({})

    @property
    def sentence_byte_offsets(self) -> Ints:
        return self.byte_offsets[self.tokens.sentence_starts[:-1]]

    def compute_no_space_after(self) -> Bools:
        """Return a mask of the words that no white space follows, as within a multi-word token."""
        if self.source is not None:
            mask = Tokens(*self.source, self.tokens.sentence_starts).compute_no_space_after()
        elif self.no_space_after is not None:
            mask = self.no_space_after.copy()
        else:
            return np.zeros(len(self.byte_offsets), np.bool_)
        mask[:-1] |= self.multiword_tokens.find_continuations(len(mask))[1:]
        return mask
