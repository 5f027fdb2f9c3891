"""Conversion between lists of lists of strings and arrays, with no Python code run per string.

Each kernel reports any irregular input, such as a token that is no string, by failing. Its
equivalent in Python then runs, as it does when kernels are interpreted.
"""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.buffers import grow_buffer
from postagger.runtime import python_api as api
from postagger.runtime.gc_control import pause_gc
from postagger.runtime.jit import internal_kernel, kernel, prefetch

SEPARATOR = 0xFF  # never occurs in UTF-8

_NO_DATA = np.frombuffer(b"", np.uint8)  # makes the result type of `copy_words` read-only
_SENTENCE_COST = 100  # overstated, since tagging as many sentences would load Numba anyway
_PREFETCH_DISTANCE = 2  # in sentences


def list_sentences(sentences: Iterable[Iterable[str]]) -> list[list[str]]:
    """Return `sentences` as a new list of lists. Raise TypeError if one of them is a string."""
    listed: list[Any] = list(sentences)
    types = set(map(type, listed))
    if types == {list}:
        return listed
    if any(issubclass(type_, str | bytes) for type_ in (type(sentences), *types)):
        raise TypeError(
            "a sentence is a list of tokens, not a string; for running text, use tag_text"
        )
    return list(map(list, listed))


def join_words(sentences: list[list[str]]) -> tuple[Bytes, Ints]:
    """Return the words in UTF-8, each followed by SEPARATOR, and the sentence lengths."""
    lengths = np.empty(len(sentences), np.int64)
    if len(data := copy_words(id(sentences), lengths)):
        return data, lengths
    lengths[:] = list(map(len, sentences))
    try:
        words = [str.encode(word, "utf-8", "surrogatepass") for word in chain(*sentences)]
    except TypeError:
        raise TypeError("each token must be a string; for many sentences, use tag_sents") from None
    return np.frombuffer(bytes([SEPARATOR]).join([*words, b""]), np.uint8), lengths


def build_rows(
    values: list[str], ids: Ints, lengths: Ints, words: list[list[str]] | None = None
) -> list[list[Any]]:
    """Return lists of the given `lengths` of `values[ids[i]]`, or of pairs of `words` and those."""
    rows: list[Any] = [None] * len(lengths)
    ids, words_address = ids.astype(np.int64, copy=False), id(words) if words else 0
    if fill_rows(id(rows), id(values), ids, lengths, words_address):
        return rows
    items: Any = map(values.__getitem__, ids.tolist())
    if words is not None:
        items = zip(chain(*words), items, strict=True)
    with pause_gc():
        return [list(islice(items, length)) for length in lengths.tolist()]


@kernel(cost=lambda _, lengths: _SENTENCE_COST * len(lengths), interpreted=lambda *_: b"")
def copy_words(sentences: int, lengths: Ints) -> Bytes:
    """Do what `join_words` does for the list at the address `sentences`, or return nothing."""
    data, word_size = np.empty(256 + 128 * len(lengths), np.uint8), np.empty(1, np.int64)
    state, size = api.acquire_gil(), 0
    for index in range(len(lengths)):
        if index + _PREFETCH_DISTANCE < len(lengths):
            _prefetch_items(api.get_list_item(sentences, index + _PREFETCH_DISTANCE), data)
        words = api.get_list_item(sentences, index)
        lengths[index] = api.get_list_size(words)
        end = _append_words(words, lengths[index], word_size, data, size)
        if end > len(data):
            data = grow_buffer(data, size, 2 * end)
            _append_words(words, lengths[index], word_size, data, size)
        size = end
        if size < 0:
            break
    api.clear_error()
    api.release_gil(state)
    return data[:size] if size > 0 else _NO_DATA


@internal_kernel
def _append_words(words: int, count: int, word_size: Ints, data: Bytes, size: int) -> int:
    """Append the `words` that fit to `data[:size]`. Return the size of all, or -1 on failure."""
    for index in range(count):
        source = api.get_utf8(api.get_list_item(words, index), word_size.ctypes.data)
        if not source:
            return -1
        end = size + word_size[0]
        if end < len(data):
            api.copy_memory(np.int64(data.ctypes.data) + size, source, word_size[0])
            data[end] = SEPARATOR
        size = end + 1
    return size


@internal_kernel
def _prefetch_items(items: int, origin: Bytes) -> None:
    """Prefetch the strings in the list `items`. Their addresses are taken relative to `origin`."""
    for index in range(api.get_list_size(items)):
        offset = api.get_list_item(items, index) - np.int64(origin.ctypes.data)
        prefetch(origin, offset)
        prefetch(origin, offset + 48)


@kernel(
    cost=lambda *arguments: _SENTENCE_COST * len(arguments[3]) + len(arguments[2]) / 10,
    interpreted=lambda *_: False,
)
def fill_rows(rows: int, values: int, ids: Ints, lengths: Ints, words: int) -> bool:
    """Do what `build_rows` does, given the lists' addresses. Return whether it succeeded."""
    state, first, is_complete = api.acquire_gil(), 0, True
    for index, length in enumerate(lengths):
        row = api.create_list(length)
        api.set_list_item(rows, index, row)
        sentence = api.get_list_item(words, index) if words else 0
        is_complete = row != 0 and _fill_row(row, values, ids[first : first + length], sentence)
        if not is_complete:
            break
        first += length
    api.clear_error()
    api.release_gil(state)
    return is_complete


@internal_kernel
def _fill_row(row: int, values: int, ids: Ints, words: int) -> bool:
    for index in range(len(ids)):
        value = api.get_list_item(values, ids[index])
        if not value:
            return False
        if words:
            word = api.get_list_item(words, index)
            pair = api.create_tuple(2) if word else 0
            if not pair:
                return False
            api.set_tuple_item(pair, 0, api.add_reference(word))
            api.set_tuple_item(pair, 1, api.add_reference(value))
            api.set_list_item(row, index, pair)
        else:
            api.set_list_item(row, index, api.add_reference(value))
    return True
