"""The units of a text above the word: multi-word tokens, sentences, paragraphs and documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_indices, take_rows
from postagger.corpus.annotations import Column
from postagger.corpus.span_encoding import concatenate_spans
from postagger.text.spans import Spans, join_columns, select_strings


class MultiwordTokens(NamedTuple):
    """Surface tokens that stand for several syntactic words, as `du` does for `de le`."""

    ranges: Ints  # (token count, 2): the index of each one's first word, and one past its last
    forms: Spans

    @staticmethod
    def concatenate(parts: Sequence[MultiwordTokens], word_offsets: Ints) -> MultiwordTokens:
        """Return all `parts`, where the words of part i start at index `word_offsets[i]`."""
        ranges = [part.ranges + offset for part, offset in zip(parts, word_offsets, strict=False)]
        return MultiwordTokens(np.concatenate(ranges), concatenate_spans([p.forms for p in parts]))

    def take(self, sentence_starts: Ints, sentences: Ints, new_starts: Ints) -> MultiwordTokens:
        """Return the tokens of `sentences`, whose words move to `new_starts`."""
        row_starts, rows = take_rows(np.searchsorted(self.ranges[:, 0], sentence_starts), sentences)
        shifts = (new_starts[:-1] - sentence_starts[sentences])[compute_row_indices(row_starts)]
        return MultiwordTokens(self.ranges[rows] + shifts[:, None], self.forms.take(rows))

    def compute_first_words(self, word_count: int) -> Ints:
        """Return, for each word, the index of the first word of its surface token."""
        first_words = np.arange(word_count)
        row_starts, words = self._list_words()
        first_words[words] = self.ranges[compute_row_indices(row_starts), 0]
        return first_words

    def find_continuations(self, word_count: int) -> Bools:
        """Return a mask of the words that belong to the same surface token as the previous word."""
        mask = np.zeros(word_count, np.bool_)
        if len(self.ranges):
            mask[self._list_words()[1]] = True
            mask[self.ranges[:, 0]] = False
        return mask

    def _list_words(self) -> tuple[Ints, Ints]:
        """Return the row starts and the word indices of the tokens, as a ragged array."""
        return take_rows(self.ranges.ravel(), np.arange(0, self.ranges.size, 2))

    def drop_concatenations(self, words: Spans) -> MultiwordTokens:
        """Return the tokens, such as `du` but not `don't`, that differ from their joined words."""
        if not len(self.ranges):
            return self
        row_starts, indices = self._list_words()
        joined = join_columns(words.take(indices)).group(row_starts)
        differs = np.array(joined.to_strings(), object) != np.array(self.forms.to_strings(), object)
        return MultiwordTokens(self.ranges[differs], self.forms.take(differs))

    def compute_surface_forms(self, words: Spans) -> Spans:
        """Return `words` with each multi-word token's form at its first word, the rest empty."""
        if not len(self.ranges):
            return words
        data = np.concatenate((words.data, self.forms.data))
        data.flags.writeable = False
        is_first = ~self.find_continuations(words.size)
        starts, ends = words.starts.copy(), words.where(is_first).ends
        starts[self.ranges[:, 0]] = self.forms.starts + len(words.data)
        ends[self.ranges[:, 0]] = self.forms.ends + len(words.data)
        return Spans(data, starts, ends)

    def compute_spaced_text(self, words: Spans, no_space_after: Bools) -> Spans:
        """Return each word's span, or its token's, in a text in which every gap is one space."""
        forms = self.compute_surface_forms(words)
        text = join_columns(forms, select_strings([" ", ""], no_space_after))
        spans = text._replace(ends=text.starts + (forms.ends - forms.starts))
        return spans.take(self.compute_first_words(words.size)) if len(self.ranges) else spans


NO_MULTIWORD_TOKENS = MultiwordTokens(np.zeros((0, 2), np.int64), Spans.from_strings([]))


class Structure(NamedTuple):
    """What a chunk's comments or markup say. Each field has one row per sentence."""

    starts_document: Bools
    starts_paragraph: Bools
    ids: Spans | None = None  # `sent_id`; empty where there is none
    texts: Spans | None = None  # `# text`; empty where there is none
    text_offsets: Ints | None = None  # the byte offset of each `# text` line in the chunk
    document_names: Spans | None = None  # at a document's first sentence, if it has a name
    ends_document: Bools | None = None  # only where documents are records


class SentenceMetadata(NamedTuple):
    """The origin of a corpus's sentences. Each field has one row per sentence."""

    files: Column  # the file's name, or the corpus's if it was built in Python
    document_ids: Ints  # equal within a document; a file with no markup is one document
    paragraph_ids: Ints  # equal within a paragraph; a document with no markup is one paragraph
    ids: Spans  # `sent_id`; empty where there is none
    texts: Spans  # `# text`; empty where there is none
    text_lines: Ints  # the line number of `# text`
    has_spacing: Bools  # whether the file records the spacing between tokens

    @staticmethod
    def create_default(name: str, sentence_count: int) -> SentenceMetadata:
        """Return the metadata of one paragraph with no recorded spacing."""
        zeros = np.zeros(sentence_count, np.int64)
        empty = Spans.from_strings([""]).take(zeros)
        files = Column.from_constant(name, sentence_count)
        return SentenceMetadata(files, zeros, zeros, empty, empty, zeros, zeros.astype(np.bool_))

    @staticmethod
    def concatenate(parts: Sequence[SentenceMetadata]) -> SentenceMetadata:
        """Return all `parts`. No document or paragraph continues from one into the next."""
        return SentenceMetadata(
            Column.concatenate([part.files for part in parts]),
            _concatenate_ids([part.document_ids for part in parts]),
            _concatenate_ids([part.paragraph_ids for part in parts]),
            concatenate_spans([part.ids for part in parts]),
            concatenate_spans([part.texts for part in parts]),
            np.concatenate([part.text_lines for part in parts]),
            np.concatenate([part.has_spacing for part in parts]),
        )

    def take(self, sentences: Ints) -> SentenceMetadata:
        return SentenceMetadata._make(column.take(sentences) for column in self)

    def find_in_same_file(self, is_selected: Bools) -> Bools:
        """Return a mask of the sentences whose file has a sentence in the mask `is_selected`."""
        return np.isin(self.files.ids, self.files.ids[is_selected], kind="table")


def _concatenate_ids(parts: Sequence[Ints]) -> Ints:
    offsets = np.cumsum([0, *(part.max(initial=-1) + 1 for part in parts)])
    return np.concatenate([part + offset for part, offset in zip(parts, offsets, strict=False)])
