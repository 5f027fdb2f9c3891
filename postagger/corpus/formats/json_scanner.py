"""Scanning JSON Lines into a table of byte ranges.

The json module makes a Python object per value, which is slow for a value per word, and loses how
numbers were spelled. With byte ranges, a writer can copy whatever it does not change.
"""

import json
from collections.abc import Iterable

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Ints
from postagger.corpus.annotations import Column
from postagger.corpus.formats.span_editing import Edits, contains_any, map_rows
from postagger.corpus.sentence_batch import Chunk
from postagger.runtime.jit import inline_kernel, kernel
from postagger.text.spans import Spans

ABSENT = -1  # as a node, it has no kind, no members and an empty range
OBJECT, ARRAY, STRING, NULL = b'{["n'  # a node's kind is its first byte

_VALUE, _KEY, _COLON, _DELIMITER = range(4)  # what the scanner expects next
_START, _END, _PARENT, _KEY_START, _KEY_END = range(5)
_BACKSLASH, _NEWLINE = b"\\\n"


def _build_mask(characters: bytes) -> Bools:
    return np.isin(np.arange(256), list(characters))


_IS_ESCAPE = _build_mask(b'"\\/bfnrtu')
_IS_HEX_DIGIT = _build_mask(b"0123456789abcdefABCDEF")
_STARTS_LITERAL = _build_mask(b"-0123456789tfnNI")  # Python also writes NaN and Infinity
_IS_IN_LITERAL = _build_mask(b"+-.0123456789EINaefilnrstuy")


class JsonTable:
    """Every value of a chunk, as a node. Nodes are numbered in order of their first byte."""

    def __init__(self, chunk: Chunk) -> None:
        data = chunk.data
        max_node_count = np.count_nonzero(data == ord(",")) + 2 * np.count_nonzero(
            data | 0x20 == OBJECT
        )
        nodes = np.empty((5, max_node_count + 1), np.int64)
        if (count := _scan_values(data, nodes)) < 0:
            raise chunk.create_error(
                -count - 1, "this is not a whole JSON object; put one on each line"
            )
        nodes[:, count] = 0, 0, ABSENT, 0, 0
        self.data = data
        self.starts, self.ends, self.parents, self.key_starts, key_ends = nodes[:, : count + 1]
        self.kinds = np.append(data[self.starts[:-1]], np.uint8(0))
        self.records = np.flatnonzero(self.parents[:-1] == ABSENT)
        keys = Column.from_spans(Spans(data, self.key_starts, key_ends))
        self._key_ids = keys.ids
        self._ids_by_key: dict[str, list[int]] = {}
        for key_id, key in enumerate(keys.values.to_strings()):
            if key:  # empty for an element of an array
                self._ids_by_key.setdefault(json.loads(key), []).append(key_id)

    @property
    def keys(self) -> Iterable[str]:
        return self._ids_by_key

    def find_members(self, objects: Ints, *keys: str) -> Ints:
        """Return the value in each of `objects` of the first of `keys` that it has, or ABSENT."""
        key_ids = [key_id for key in reversed(keys) for key_id in self._ids_by_key.get(key, [])]
        if not key_ids or not len(objects):
            return np.full(len(objects), ABSENT)
        members = np.full(len(self.starts), ABSENT, np.int32)
        for key_id in key_ids:
            nodes = np.flatnonzero(self._key_ids == key_id)
            members[self.parents[nodes]] = nodes
        return members[objects].astype(np.int64)

    def find_elements(self, arrays: Ints) -> tuple[Ints, Ints]:
        """Return the row starts and the nodes of the elements of `arrays`, which are in order."""
        is_selected = np.zeros(len(self.starts), np.bool_)
        is_selected[arrays] = self.kinds[arrays] == ARRAY
        elements = np.flatnonzero(is_selected[self.parents])
        counts = np.bincount(self.parents[elements], minlength=len(self.starts))[arrays]
        return np.append(0, np.cumsum(counts)), elements

    def get_text(self, nodes: Ints) -> Spans:
        """Return each string's content, any other value as it is spelled, and "" for null."""
        kinds = self.kinds[nodes]
        is_string = kinds == STRING
        spans = Spans(
            self.data, self.starts[nodes] + is_string, self.ends[nodes] - is_string
        ).where(kinds != NULL)
        return map_rows(
            spans, is_string & contains_any(spans, "\\"), lambda text: json.loads(f'"{text}"')
        )

    def delete_members(self, members: Ints, kept_members: Ints) -> Edits:
        """Return edits that delete `members`, ABSENT aside, given a sibling of each that stays."""
        is_after_kept, members = (
            (members > kept_members)[members != ABSENT],
            members[members != ABSENT],
        )
        starts, ends = self.key_starts[members], self.ends[members]
        if len(members):
            commas = np.flatnonzero(self.data == ord(","))
            starts[is_after_kept] = commas[np.searchsorted(commas, starts[is_after_kept]) - 1]
            ends[~is_after_kept] = commas[np.searchsorted(commas, ends[~is_after_kept])] + 1
        return Edits(starts, ends)

    def append_members(self, objects: Ints, members: Spans) -> Edits:
        """Return edits that insert `members`, each after a comma, at the end of `objects`."""
        return Edits(self.ends[objects] - 1, self.ends[objects] - 1, members)

    def normalize_line_ends(self) -> list[Edits]:
        """Return edits that leave nothing around the records but one line end after each."""
        gap_starts = np.append(0, self.ends[self.records])
        gap_ends = np.append(self.starts[self.records], len(self.data))
        return [Edits(gap_starts[:1], gap_ends[:1]), Edits(gap_starts[1:], gap_ends[1:], "\n")]


@kernel(cost=lambda data, nodes: 2 * len(data))
def _scan_values(data: Bytes, nodes: Ints) -> int:
    """Fill `nodes`, of shape (5, capacity). Return their count, or -1 - the offset of an error."""
    count = offset = key_start = key_end = 0
    parent, expected, may_close = ABSENT, _VALUE, False
    while offset < len(data):
        byte, end = data[np.uint64(offset)], offset + 1
        if byte <= ord(" "):
            if byte == _NEWLINE and parent == ABSENT:
                expected = _VALUE
            elif byte != ord(" ") and byte != ord("\t") and byte != ord("\r"):
                return -1 - offset
        elif expected == _COLON:
            if byte != ord(":"):
                return -1 - offset
            expected = _VALUE
        elif expected == _DELIMITER or (may_close and byte | 0x20 == ord("}")):
            if parent == ABSENT:
                return -1 - offset
            kind = data[nodes[_START, parent]]
            if byte == kind + 2:  # the matching bracket
                nodes[_END, parent] = end
                parent, expected = nodes[_PARENT, parent], _DELIMITER
            elif byte == ord(","):
                expected = _KEY if kind == OBJECT else _VALUE
            else:
                return -1 - offset
            may_close = False
        else:
            is_container = expected == _VALUE and byte | 0x20 == OBJECT
            if byte == STRING:
                end = _skip_string(data, offset)
            elif expected == _VALUE and _STARTS_LITERAL[byte]:
                while end < len(data) and _IS_IN_LITERAL[data[np.uint64(end)]]:
                    end += 1
            elif not is_container:
                return -1 - offset
            if end < 0 or (parent == ABSENT and byte != OBJECT):
                return -1 - offset
            may_close = is_container
            if expected == _KEY:
                key_start, key_end, expected = offset, end, _COLON
            else:
                nodes[_START, count], nodes[_END, count], nodes[_PARENT, count] = (
                    offset,
                    end,
                    parent,
                )
                nodes[_KEY_START, count], nodes[_KEY_END, count] = key_start, key_end
                key_start = key_end = 0
                expected = _DELIMITER
                if is_container:
                    parent, expected = count, _KEY if byte == OBJECT else _VALUE
                count += 1
        offset = end
    return count if parent == ABSENT else -len(data)


@inline_kernel
def _skip_string(data: Bytes, offset: int) -> int:
    """Return the offset after the string that starts at `offset`, or -1 if it is malformed."""
    offset += 1
    while offset < len(data):
        byte = data[np.uint64(offset)]
        offset += 1
        if byte == STRING:
            return offset
        if byte < ord(" "):
            break
        if byte == _BACKSLASH:
            if offset == len(data) or not _IS_ESCAPE[data[offset]]:
                break
            if data[offset] == ord("u"):
                for index in range(offset + 1, offset + 5):
                    if index == len(data) or not _IS_HEX_DIGIT[data[index]]:
                        return -1
            offset += 1
    return -1
