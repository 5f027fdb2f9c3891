"""The Penn Treebank's formats: bracketed trees (.mrg), and tagged text with chunks (.pos)."""

import re

import numpy as np

from postagger.containers.array_types import Bytes, Ints
from postagger.corpus.chunking import find_boundary_by_reading
from postagger.corpus.formats.column_roles import FORM
from postagger.corpus.formats.fields import (
    compute_sentence_starts,
    find_words_after_terminators,
    split_long_sentences,
    split_table,
)
from postagger.corpus.formats.slash import split_items
from postagger.corpus.formats.span_editing import contains_any, equals, map_rows, starts_with
from postagger.corpus.sentence_batch import Boundary, Chunk, Format, ReadOptions, SentenceBatch
from postagger.text import Tokens
from postagger.text.spans import Spans

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}
_EMPTY_ELEMENT = "-NONE-"
_NOTICE = re.compile(rb"^\*x\*.*", re.MULTILINE)  # the copyright lines that open a file
_RULE = re.compile(rb"\n====+[ \t\r]*\n")
_TREE_START = re.compile(r"\s*\(\s*([^\s()/]*\s*\(|[^\s()/]+\s+[^\s()]+\s*\))")
_CHUNK_OR_RULE = re.compile(r"^[ \t]*(====+\s*$|\[ +\S+/\S)", re.MULTILINE)


def detect_dialect(sample: Chunk, options: ReadOptions) -> Format | None:
    """Return the format of trees or of tagged text, or None if `sample` resembles neither."""
    text = _blank_notices(sample.data).tobytes().decode(errors="replace")
    if _TREE_START.match(text):
        return TREES
    return TAGGED_TEXT if _CHUNK_OR_RULE.search(text) else None


def read_trees(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    """Read the leaves, `(TAG word)`, of each tree. Empty elements are omitted."""
    data = _blank_notices(chunk.data)
    offsets, depths = _find_parentheses(data)
    is_opening = data[offsets] == ord("(")
    spaced = data.copy()
    spaced[offsets] = ord(" ")
    spaced.flags.writeable = False
    atoms = split_table(spaced, at_spaces=True).fields

    # Gap i is between parentheses i - 1 and i. It holds a leaf, or at most a constituent's label.
    gap_starts = np.concatenate(([0], np.searchsorted(atoms.starts, offsets), [atoms.size]))
    follows_opening = np.append(False, is_opening)
    is_leaf = follows_opening & np.append(~is_opening, False)
    atom_counts = np.diff(gap_starts)
    is_invalid = np.where(is_leaf, atom_counts != 2, atom_counts > follows_opening) & (
        atom_counts > 0
    )
    if is_invalid.any():
        atom = atoms.take(gap_starts[np.flatnonzero(is_invalid)[:1] + 1] - 1)
        message = f"{atom.to_strings()[0][:40]!r} is not in a leaf (TAG word); correct the tree"
        raise chunk.create_error(atom.starts[0], message)
    is_root = is_opening & (depths == 1)
    if len(depths) and (depths.min() < 0 or depths[-1]):
        offset = offsets[np.argmax(depths < 0)] if depths.min() < 0 else offsets[is_root][-1]
        raise chunk.create_error(offset, "this tree's parentheses are unbalanced; correct them")

    is_leaf &= atom_counts > 0
    is_leaf[is_leaf] = ~equals(atoms.take(gap_starts[:-1][is_leaf]), _EMPTY_ELEMENT)
    tags, words = (atoms.take(gap_starts[:-1][is_leaf] + index) for index in (0, 1))
    sentence_starts = compute_sentence_starts(is_leaf, np.append(False, is_root))
    return _create_batch(chunk, words, tags, sentence_starts)


def _find_parentheses(data: Bytes) -> tuple[Ints, Ints]:
    """Return the offset of each parenthesis, and the nesting depth after it."""
    offsets = np.flatnonzero(data | 1 == ord(")"))
    return offsets, np.cumsum(np.where(data[offsets] == ord("("), 1, -1))


def _find_tree_boundary(chunk: Chunk, options: ReadOptions) -> Boundary | None:
    offsets, depths = _find_parentheses(_blank_notices(chunk.data))
    tree_ends = offsets[depths == 0] + 1
    return Boundary(int(tree_ends[-1])) if len(tree_ends) else None


def read_tagged_text(chunk: Chunk, options: ReadOptions) -> SentenceBatch:
    """Read word/TAG items between `[ ]`. A line of `=` or the tag `.` ends a sentence.

    Blank lines end none, since the Treebank has them inside sentences.
    """
    items = split_table(_blank_notices(chunk.data), at_spaces=True).fields
    is_rule = starts_with(items, "====")
    is_rule[is_rule] = ~contains_any(items.take(is_rule), options.separator)
    is_word = ~(is_rule | equals(items, "[") | equals(items, "]"))
    columns = split_items(chunk, items.take(is_word), options.separator)
    words, tags = columns[FORM], columns["universal"]
    tags = map_rows(tags, contains_any(tags, "|"), lambda tag: tag.partition("|")[0] or tag)
    is_break = is_rule.copy()
    is_break[np.flatnonzero(is_word)[find_words_after_terminators(words, tags, ".")]] = True
    return _create_batch(chunk, words, tags, compute_sentence_starts(is_word, is_break))


def _create_batch(chunk: Chunk, words: Spans, tags: Spans, sentence_starts: Ints) -> SentenceBatch:
    def unescape_word(word: str) -> str:
        return _BRACKETS.get(word) or re.sub(r"\\([/*])", r"\1", word)

    forms = map_rows(words, contains_any(words, "\\") | starts_with(words, "-"), unescape_word)
    tokens = Tokens(*forms, split_long_sentences(sentence_starts))
    return SentenceBatch(chunk, tokens, words.starts, annotations={"universal": tags})


def _blank_notices(data: Bytes) -> Bytes:
    if b"*x*" not in (text := data.tobytes()):
        return data
    return np.frombuffer(_NOTICE.sub(lambda match: b" " * len(match[0]), text), np.uint8)


TREES = Format("ptb", (), read_trees, find_boundary=_find_tree_boundary)
TAGGED_TEXT = Format("ptb", (), read_tagged_text, None, _RULE, find_boundary_by_reading)
