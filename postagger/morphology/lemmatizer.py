"""Lemmatize tagged words: by dictionary lookup, and otherwise by the best-ranked edit script."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.containers.buffers import grow_buffer
from postagger.containers.hash_table import ABSENT, intern_key
from postagger.corpus.annotations import Column
from postagger.crf.feature_hashing import sum_weights
from postagger.morphology.candidates import (
    ALL_FOLDS,
    LemmatizerTables,
    Word,
    Workspace,
    add_edit_candidates,
    allocate_workspace,
    complete_features,
    describe_word,
    find_script,
    generate_candidates,
    get_edit_offset,
)
from postagger.morphology.edit_scripts import (
    CASING_COUNT,
    IDENTITY_SCRIPT,
    MAX_LEMMA_LENGTH,
    MAX_WORD_BYTES,
    EditTable,
    WordBuffers,
    apply_script,
    decode_form,
)
from postagger.morphology.model import (
    MAX_EDIT_COUNT,
    FullLabel,
    LemmatizerModel,
    compute_label_keys,
    deserialize_model,
    hash_suffix,
    serialize_model,
)
from postagger.runtime.jit import (
    bind_kernel,
    inline_kernel,
    internal_kernel,
    kernel,
    prefetch,
    unsigned,
)
from postagger.storage.archive import Archive, Component
from postagger.text.span_hashing import hash_span
from postagger.text.spans import Spans
from postagger.text.tokens import Tokens
from postagger.text.word_hashes import compute_exact_key

_CACHE_SIZE, _BUCKET_SIZE = 1 << 19, 8
_MAX_SLOT_COUNT = 1 << 18
_SCRIPT_MASK = MAX_EDIT_COUNT * CASING_COUNT - 1


@dataclass(frozen=True, eq=False)
class Lemmatizer:
    model: LemmatizerModel

    @staticmethod
    def from_archive(archive: Archive) -> Lemmatizer:
        return Lemmatizer(deserialize_model(archive))

    def to_component(self) -> Component:
        return serialize_model(self.model)

    def bind(self, labels: Sequence[FullLabel]) -> BoundLemmatizer:
        """Return a lemmatizer for ids into `labels`, which need not have occurred in training."""
        bound = _Bindings(self._tables, compute_label_keys(labels), np.zeros(_CACHE_SIZE, np.int64))
        return BoundLemmatizer(bind_kernel(_lemmatize_words, bound))

    @cached_property
    def _tables(self) -> LemmatizerTables:
        return LemmatizerTables.from_model(self.model)


class _Bindings(NamedTuple):
    tables: LemmatizerTables
    label_keys: Ints  # from `compute_label_keys`
    # Each int64 is the high bits of a (word, label) hash and a script, so threads may share it.
    cache: Ints


class BoundLemmatizer(NamedTuple):
    lemmatize_words: Callable[[Tokens, Ints, _Pairs], Bytes]

    def lemmatize(self, tokens: Tokens, label_ids: Ints) -> Column:
        """Return the lemma of each word. `label_ids` has shape (word count,). Thread-safe."""
        count = len(tokens.starts)
        pairs = _Pairs(
            np.empty(count, np.int64), *(np.zeros(count + 1, np.int64) for _ in range(3))
        )
        label_ids = label_ids.astype(np.int64, copy=False)
        data = self.lemmatize_words(tokens, label_ids, pairs)
        data.flags.writeable = False
        offsets = pairs.offsets[: pairs.ids.max(initial=-1) + 2]
        return Column(Spans(data, offsets[:-1], offsets[1:]), pairs.ids)


class _Pairs(NamedTuple):
    """The distinct (word, label) pairs of some tokens. A sentence-initial word is another word."""

    ids: Ints  # by token; the other arrays are by id
    keys: Ints  # a hash, whose lowest bit is set if the word is sentence-initial
    tokens: Ints  # the first token
    offsets: Ints  # row offsets of the lemmas


@internal_kernel
def _rank_scripts(
    tables: LemmatizerTables, label_keys: Ints, word: Word, workspace: Workspace
) -> int:
    """Return the best script. If the word is known in another case, only its casing is ranked."""
    lower_key = hash_suffix(workspace.buffers.lower_form, 0, word.length)
    script, count = find_script(tables, lower_key, label_keys), 0
    if script != ABSENT:
        count = add_edit_candidates(tables, label_keys, word, workspace, script // CASING_COUNT, 0)
    if count == 0:
        count = generate_candidates(tables, label_keys, word, workspace)
    if count == 1:
        return int(workspace.scripts[0])
    complete_features(tables, label_keys, word, workspace, count)
    weights, best_script, best_score = tables.model.weights, IDENTITY_SCRIPT, -np.inf
    for candidate in range(count):
        script = int(workspace.scripts[candidate])
        score = sum_weights(weights, workspace.word_features, get_edit_offset(tables.model, script))
        score += sum_weights(weights, workspace.candidate_features[candidate], 0)
        if score > best_score:
            best_script, best_score = script, score
    return best_script


@inline_kernel
def _encode_utf8(characters: Ints, length: int, output: Bytes, size: int) -> int:
    """Append `characters[:length]` to `output[:size]`, and return the new size."""
    for index in range(length):
        code = int(characters[index])
        if code < 0x80:
            output[size] = code
            size += 1
            continue
        width = 2 if code < 0x800 else 3 if code < 0x10000 else 4
        output[size] = (0xF00 >> width) & 0xFF | code >> 6 * (width - 1)
        for byte in range(1, width):
            output[size + byte] = 0x80 | (code >> 6 * (width - 1 - byte)) & 0x3F
        size += width
    return size


@internal_kernel
def _choose_script(
    bound: _Bindings, word: Bytes, label_id: int, is_initial: bool, workspace: Workspace
) -> int:
    tables, keys, buffers = bound.tables, bound.label_keys[label_id], workspace.buffers
    script = find_script(tables, compute_exact_key(word, 0, len(word)), keys)
    if script != ABSENT:
        return script
    length = decode_form(tables.model.edits, word, 0, len(word), buffers)
    described = describe_word(tables, keys, buffers, length, is_initial, ALL_FOLDS)
    return _rank_scripts(tables, keys, described, workspace)


@internal_kernel
def _list_pairs(tokens: Tokens, label_ids: Ints, slots: Ints, pairs: _Pairs) -> int:
    """Fill all of `pairs` but `offsets`, and return their number. `slots` is for `intern_key`."""
    count = first_id = 0
    for sentence in range(len(tokens.sentence_starts) - 1):
        first, last = tokens.sentence_starts[sentence], tokens.sentence_starts[sentence + 1]
        for token in range(first, last):
            index, is_initial = unsigned(token), int(token == first)
            seed = 2 * label_ids[index] + is_initial
            key = hash_span(tokens.data, tokens.starts[index], tokens.ends[index], seed)
            pairs.ids[index] = key & ~1 | is_initial
            prefetch(slots, key >> 1 & (len(slots) - 1))
        for token in range(first, last):
            if 2 * (count - first_id + 1) >= len(slots):
                slots[:], first_id = 0, count
            key = pairs.ids[unsigned(token)]
            pair = intern_key(slots, key >> 1, count - first_id + 1) - 1 + first_id
            pairs.ids[unsigned(token)] = pair
            if pair == count:
                pairs.keys[count], pairs.tokens[count], count = key, token, count + 1
    return count


@internal_kernel
def _fill_scripts(
    bound: _Bindings,
    tokens: Tokens,
    label_ids: Ints,
    pairs: _Pairs,
    workspace: Workspace,
    scripts: Ints,
) -> None:
    """Fill `scripts`, of shape (pair count,), from `bound.cache` where possible."""
    cache = bound.cache
    for pair in range(len(scripts)):
        prefetch(cache, _get_bucket(pairs.keys[min(pair + 8, len(scripts))]))
        key, token = pairs.keys[pair], pairs.tokens[pair]
        bucket, script = cache[_get_bucket(key) :][:_BUCKET_SIZE], ABSENT
        for entry in bucket:
            script = entry & _SCRIPT_MASK if (entry ^ key) & ~_SCRIPT_MASK == 0 else script
        if script == ABSENT:
            word, script = tokens.data[tokens.starts[token] : tokens.ends[token]], IDENTITY_SCRIPT
            if 0 < len(word) <= MAX_WORD_BYTES:
                script = _choose_script(bound, word, label_ids[token], key & 1 != 0, workspace)
            for slot in range(_BUCKET_SIZE - 1, 0, -1):
                bucket[slot] = bucket[slot - 1]
            bucket[0] = key & ~_SCRIPT_MASK | script
        scripts[pair] = script


@inline_kernel
def _get_bucket(key: np.int64) -> np.int64:
    """Return the index in the cache of the first of the entries that may have `key`."""
    return key & (_CACHE_SIZE - _BUCKET_SIZE)


@internal_kernel
def _write_lemmas(
    edits: EditTable,
    tokens: Tokens,
    pairs: _Pairs,
    scripts: Ints,
    first: int,
    buffers: WordBuffers,
    output: Bytes,
) -> int:
    """Write the lemmas from pair `first` until `output` is full. Return the next pair's index."""
    data, offsets, size = tokens.data, pairs.offsets, pairs.offsets[first]
    for index in range(first, len(scripts)):
        token, lemma_length = pairs.tokens[index], 0
        start, end = tokens.starts[token], tokens.ends[token]
        if size + max(end - start, 4 * MAX_LEMMA_LENGTH) > len(output):
            return index
        if scripts[index] != IDENTITY_SCRIPT:
            length = decode_form(edits, data, start, end, buffers)
            lemma_length = apply_script(edits, int(scripts[index]), buffers, length)
        if lemma_length > 0:
            size = _encode_utf8(buffers.lemma, lemma_length, output, size)
        else:
            for offset in range(start, end):
                output[unsigned(size)] = data[unsigned(offset)]
                size += 1
        offsets[index + 1] = size
    return len(scripts)


@kernel(cost=lambda bound, tokens, *_: 100 * len(tokens.starts))
def _lemmatize_words(bound: _Bindings, tokens: Tokens, label_ids: Ints, pairs: _Pairs) -> Bytes:
    """Fill `pairs`, and return their concatenated lemmas."""
    workspace, slot_count = allocate_workspace(), 4
    while slot_count < min(4 * len(label_ids), _MAX_SLOT_COUNT):
        slot_count *= 2
    count = _list_pairs(tokens, label_ids, np.zeros(slot_count, np.int64), pairs)
    scripts, offsets = np.empty(count, np.int32), pairs.offsets
    _fill_scripts(bound, tokens, label_ids, pairs, workspace, scripts)
    edits, output, index = bound.tables.model.edits, np.empty(0, np.uint8), 0
    while index < len(scripts):
        capacity = 2 * len(output) + 6 * len(scripts) + 8 * MAX_LEMMA_LENGTH
        output = grow_buffer(output, offsets[index], capacity)
        index = _write_lemmas(edits, tokens, pairs, scripts, index, workspace.buffers, output)
    return output[: offsets[index]]
