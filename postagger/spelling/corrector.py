"""The public interface of the spelling corrector."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats
from postagger.errors import InputError
from postagger.runtime.jit import bind_kernel
from postagger.spelling.batching import MAX_LINE_LENGTH, TextBatch, split_batches
from postagger.spelling.candidates import PRIOR_WEIGHT, find_candidates
from postagger.spelling.lattice import Alternative, CorrectionLattice
from postagger.spelling.letters import encode_word, is_encodable, normalize_apostrophes
from postagger.spelling.model import SpellingModel, load_model, save_model
from postagger.spelling.table_cache import load_shipped_model
from postagger.storage.paths import PathLike
from postagger.storage.text_input import BOM
lazy from postagger.spelling.training import train_model
lazy from postagger.spelling.word_list import add_personal_words

SOURCE_FORMATS = ("text", "markdown")
MAX_RESULT_COUNT = 100
USER_TEXT_WEIGHT = 10  # multiplies the counts of the user's training text


class Change(NamedTuple):
    """A correction or a suggestion. Offsets count characters from 0, lines and columns from 1."""

    start: int
    end: int
    line: int
    column: int
    typed: str
    correction: str
    alternatives: list[Alternative]  # the correction, then the others by rank, including `typed`
    is_suggestion: bool  # if set, `Corrector.correct` keeps the typed word


class Corrector:
    """Corrects English spelling. It is immutable, so threads may share one.

    `caution` is added to the log odds against every change: 3 requires 20 times the evidence.
    With `apply_suggestions`, suggestions are applied too, so dictionary words may be rewritten.
    Methods with a `source_format` accept "text", which may contain Markdown, or "markdown".

    >>> Corrector.load().correct("It happend becuase of teh rain.")
    'It happened because of the rain.'
    """

    def __init__(
        self, model: SpellingModel, caution: float = 0.0, apply_suggestions: bool = False
    ) -> None:
        if not -10 <= caution <= 100:
            raise InputError(f"`caution` must be from -10 to 100, not {caution}")
        self._model, self._caution = model, float(caution)
        self._apply_suggestions = apply_suggestions

    @classmethod
    def load(
        cls, path: PathLike | None = None, *, caution: float = 0.0, apply_suggestions: bool = False
    ) -> Corrector:
        """Load the corrector that `save` wrote to `path`, or by default the shipped one."""
        return cls(
            load_shipped_model() if path is None else load_model(path), caution, apply_suggestions
        )

    def save(self, path: PathLike) -> None:
        save_model(self._model, path)

    def with_words(self, words: Iterable[str]) -> Corrector:
        """Return a corrector that never changes `words`, and may correct other words to them.

        As in Hunspell, `*word` forbids a word, and `word/model` also adds the affixes of `model`.
        """
        return self._with_model(add_personal_words(self._model, _check_strings(words, "words")))

    def trained(self, texts: Iterable[str]) -> Corrector:
        """Return a corrector that has also learned the words and bigrams of `texts`."""
        return self.trained_on_streams([text] for text in _check_strings(texts, "texts"))

    def trained_on_streams(self, streams: Iterable[Iterable[str]]) -> Corrector:
        """Like `trained`, for texts that are each an iterable of blocks."""
        texts = (batch.masked_text for blocks in streams for batch in split_batches(blocks))
        return self._with_model(train_model(self._model, texts, USER_TEXT_WEIGHT))

    def __contains__(self, word: str) -> bool:
        """Return whether `word` is in the dictionary, ignoring case."""
        return self._model.has_word(normalize_apostrophes(_check_string(word)))

    def suggest(self, word: str, n: int = 5) -> list[str]:
        """Return up to `n` spellings of `word`, best first, in its case. A correct word is first.

        The list is empty if `word` has over 24 letters, or any but a to z and the apostrophe.
        """
        _check_result_count(n)
        word = normalize_apostrophes(_check_string(word))
        if not is_encodable(word):
            return []
        ranking = self._find_candidates(encode_word(word), int(n), PRIOR_WEIGHT, -math.inf)
        format_word = self._model.lexicon.format_word
        spellings = [
            f"{format_word(int(first))} {format_word(int(second))}"
            if second
            else format_word(int(first))
            for first, second, _, _ in ranking.tolist()
        ]
        if word[0].islower():
            return spellings
        if word[1:].isupper():
            return [spelling.upper() for spelling in spellings]
        return [spelling[0].upper() + spelling[1:] for spelling in spellings]

    def correct(self, text: str, *, source_format: str = "text") -> str:
        """Return `text` with its misspelled words replaced, and everything else unchanged."""
        return "".join(self.correct_stream([text], source_format=source_format))

    def changes(self, text: str, *, source_format: str = "text") -> list[Change]:
        """Return the changes that `correct` makes, and the suggestions that it does not apply."""
        return list(self.changes_in_stream([text], source_format=source_format))

    def readings(self, text: str, n: int = 5, *, source_format: str = "text") -> list[Alternative]:
        """Return up to `n` versions of a short `text`, most probable first."""
        _check_result_count(n)
        if len(_check_string(text)) > MAX_LINE_LENGTH:
            raise InputError(
                f"`text` has {len(text):,} characters, over the limit of {MAX_LINE_LENGTH:,} for "
                "readings; pass one line"
            )
        masked_text = "".join(batch.masked_text for batch in _split_text([text], source_format))
        batch = TextBatch(text, masked_text, source_format == "markdown")
        return self._build_lattice(batch).list_readings(n)

    def correct_stream(
        self, blocks: Iterable[str], *, source_format: str = "text"
    ) -> Iterator[str]:
        """Like `correct`, for one text in `blocks`, which may be split anywhere."""
        for batch in _split_text(blocks, source_format):
            yield self._build_lattice(batch).decode_text()

    def changes_in_stream(
        self, blocks: Iterable[str], *, source_format: str = "text"
    ) -> Iterator[Change]:
        """Like `changes`, for one text in `blocks`, which may be split anywhere."""
        location = _Location()
        for batch in _split_text(blocks, source_format):
            text, batch_offset = batch.text, 0
            for start, end, ranked, is_suggestion in self._build_lattice(batch).list_changes():
                location, batch_offset = location.advance(text[batch_offset:start]), start
                typed, (offset, line, column) = text[start:end], location
                span = offset, offset + len(typed)
                yield Change(*span, line, column, typed, ranked[0].text, ranked, is_suggestion)
            location = location.advance(text[batch_offset:])

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_find_candidates"}

    @cached_property
    def _find_candidates(self) -> Callable[..., Floats]:
        return bind_kernel(find_candidates, self._model.tables)

    def _with_model(self, model: SpellingModel) -> Corrector:
        return Corrector(model, self._caution, self._apply_suggestions)

    def _build_lattice(self, batch: TextBatch) -> CorrectionLattice:
        return CorrectionLattice(self._model, batch, self._caution, self._apply_suggestions)


class _Location(NamedTuple):
    offset: int = 0
    line: int = 1
    column: int = 1

    def advance(self, text: str) -> _Location:
        """Return the location after `text`. A byte order mark occupies no column."""
        line_count, last_line = text.count("\n"), text.rpartition("\n")[2]
        if not self.offset and not line_count:
            last_line = last_line.removeprefix(BOM)
        column = (1 if line_count else self.column) + len(last_line)
        return _Location(self.offset + len(text), self.line + line_count, column)


def _split_text(blocks: Iterable[str], source_format: str) -> Iterator[TextBatch]:
    if source_format not in SOURCE_FORMATS:
        raise InputError(f"`source_format` must be one of {SOURCE_FORMATS}, not {source_format!r}")
    return split_batches(_check_strings(blocks, "blocks"), source_format == "markdown")


def _check_result_count(n: int) -> None:
    if not (isinstance(n, (int, np.integer)) and 1 <= n <= MAX_RESULT_COUNT):
        raise InputError(
            f"the number of results must be an integer from 1 to {MAX_RESULT_COUNT}, not {n!r}"
        )


def _check_string(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"expected a str, not {type(text).__name__}; decode or convert it first")
    return text


def _check_strings(texts: Iterable[str], parameter: str) -> Iterator[str]:
    if isinstance(texts, str):
        raise InputError(f"`{parameter}` must be a list of strings, not a str; put it in a list")
    return map(_check_string, texts)
