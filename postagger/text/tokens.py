"""Sentences of tokens as spans of one byte buffer, and conversion to and from strings."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.containers.ragged import split_rows, take_rows
from postagger.runtime.jit import allocating_kernel, kernel, unsigned
from postagger.text.characters import is_space
from postagger.text.spans import Spans
from postagger.text.string_lists import SEPARATOR, join_words, list_sentences


class Tokens(NamedTuple):
    data: Bytes  # UTF-8, read-only
    starts: Ints  # int64: token i is data[starts[i]:ends[i]]
    ends: Ints
    sentence_starts: Ints  # int64 (sentence count + 1,): row offsets into `starts` and `ends`

    @staticmethod
    def from_sentences(sentences: Iterable[Iterable[str]]) -> Tokens:
        """Convert pre-tokenized `sentences`. Any string is a token, even an empty one."""
        data, lengths = join_words(list_sentences(sentences))
        bounds = np.empty((2, lengths.sum()), np.int64)
        return Tokens(data, bounds[0], bounds[1], _fill_bounds(data, lengths, bounds))

    @property
    def spans(self) -> Spans:
        return Spans(self.data, self.starts, self.ends)

    def words(self) -> list[str]:
        return self.spans.to_strings()

    def sentences(self) -> list[list[str]]:
        return split_rows(self.words(), self.sentence_starts)

    def mark_sentence_ends(self) -> Bools:
        """Return a (token count,) mask of the tokens that end a sentence."""
        is_last = np.zeros(len(self.starts) + 1, np.bool_)
        is_last[self.sentence_starts] = True
        return is_last[1:]

    def compute_no_space_after(self) -> Bools:
        """Return a (token count,) mask of the tokens that no white space follows in `data`."""
        return _compute_no_space_after(self.data, self.ends)

    def take(self, sentences: Ints) -> tuple[Tokens, Ints]:
        """Return the sentences at indices `sentences`, and their tokens' indices in `self`."""
        sentence_starts, tokens = take_rows(self.sentence_starts, sentences)
        return Tokens(self.data, self.starts[tokens], self.ends[tokens], sentence_starts), tokens


def encode(text: str) -> Bytes:
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


@allocating_kernel
def split_words(data: Bytes, lengths: Ints) -> Tokens:
    """Return the tokens in the result of `join_words`. Only kernels call it."""
    token_count = 0
    for length in lengths:
        token_count += length
    bounds = np.empty((2, token_count), np.int64)
    return Tokens(data, bounds[0], bounds[1], _fill_bounds(data, lengths, bounds))


@kernel(cost=lambda data, *_: len(data))
def _fill_bounds(data: Bytes, lengths: Ints, bounds: Ints) -> Ints:
    """Write the words' starts and ends to the rows of `bounds`. Return the sentence starts."""
    sentence_starts = np.zeros(len(lengths) + 1, np.int64)
    for sentence in range(len(lengths)):
        sentence_starts[sentence + 1] = sentence_starts[sentence] + lengths[sentence]
    starts, ends, token_count = bounds[0], bounds[1], 0
    for offset in range(len(data)):
        ends[unsigned(token_count)] = offset
        token_count += int(data[offset] == SEPARATOR)
    for token in range(token_count):
        starts[token] = ends[token - 1] + 1 if token else 0
    return sentence_starts


@kernel(cost=lambda data, ends: 2 * len(ends))
def _compute_no_space_after(data: Bytes, ends: Ints) -> Bools:
    no_space_after = np.empty(len(ends), np.bool_)
    for token in range(len(ends)):
        no_space_after[token] = not is_space(data, ends[token])
    return no_space_after


def compute_character_offsets(data: Bytes, byte_offsets: Ints) -> Ints:
    """Convert `byte_offsets` in `data` to indices into the decoded string."""
    continuations = np.flatnonzero(data.view(np.int8) < -0x40)
    return byte_offsets - np.searchsorted(continuations, byte_offsets)
