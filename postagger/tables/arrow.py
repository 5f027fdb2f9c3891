"""Tagging a column of texts into an Arrow table with one row per word."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import batched, pairwise
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_indices
from postagger.corpus.annotations import COLUMN_NAMES, Predictions
from postagger.errors import InputError
from postagger.tables.arrays import (
    convert_numbers,
    convert_spans,
    convert_strings,
    decode_column,
    is_string_type,
    view_as_spans,
)
from postagger.text import Tokens
from postagger.text.spans import join_columns
from postagger.text.tokenizer import Tokenizer
from postagger.text.tokens import compute_character_offsets

BATCH_BYTES = 1 << 18

_BATCH_RECORDS = 1 << 13  # Python strings that are converted at a time
_RECORD_SEPARATOR = "\n\n"  # a blank line, which ends a sentence for every tokenizer
_BOM = "\ufeff".encode()


class WordTagger(Protocol):
    """The part of `Tagger` that tables use."""

    def get_tokenizer(self, name: str | None = None) -> Tokenizer: ...

    def annotate(
        self,
        tokens: Tokens,
        tagset: str | None = None,
        *,
        probabilities: bool = False,
        lemmas: bool = False,
        features: bool = False,
    ) -> Predictions: ...


def tag_texts(
    tagger: WordTagger,
    texts: Iterable[str | None],
    tagset: str | None = None,
    *,
    tokenizer: str | None = None,
    lemmas: bool = False,
    features: bool = False,
    probabilities: bool = False,
) -> pa.Table:
    """Return one row per word of `texts`: a list, a pandas or Polars Series, or an Arrow array.

    The columns are those of `build_word_table`. A null or empty text has no rows.
    """
    segmenter = tagger.get_tokenizer(tokenizer)
    batches, first_index = [], 0
    for array in _convert_texts(texts):
        cells = view_as_spans(array)
        for start, stop in split_by_size(cells.ends - cells.starts, BATCH_BYTES):
            words, positions = segment_texts(segmenter, array[start:stop], first_index + start)
            predictions = tagger.annotate(
                words, tagset, probabilities=probabilities, lemmas=lemmas, features=features
            )
            batches.append(build_word_table(words, positions, predictions))
        first_index += len(array)
    return pa.Table.from_batches(batches)


def split_by_size(sizes: Ints, max_size: int) -> Iterator[tuple[int, int]]:
    """Yield at least one range of indices, each with `sizes` that add up to about `max_size`."""
    group_ids = (np.cumsum(sizes) - sizes) // max_size
    return pairwise([0, *(np.flatnonzero(np.diff(group_ids)) + 1).tolist(), len(sizes)])


def segment_texts(
    tokenizer: Tokenizer, texts: pa.Array, first_index: int
) -> tuple[Tokens, dict[str, Ints]]:
    """Return the words of a string array, and their positions for `build_word_table`.

    `first_index` is the document index of `texts[0]`.
    """
    cells = view_as_spans(texts)
    has_bom = np.all([cells.get_bytes(index) == byte for index, byte in enumerate(_BOM)], axis=0)
    cells = cells._replace(starts=cells.starts + len(_BOM) * has_bom)
    joined = join_columns(cells, _RECORD_SEPARATOR)
    words, source, _ = tokenizer.segment(joined.data, keep_bom=True)

    first_bytes = source.starts[words.sentence_starts[:-1]]
    sentence_rows = np.searchsorted(joined.ends, first_bytes, "right")
    sentence_indices = np.arange(len(sentence_rows)) - np.searchsorted(sentence_rows, sentence_rows)
    word_sentences = compute_row_indices(words.sentence_starts)
    rows = sentence_rows[word_sentences]
    origins = (compute_character_offsets(joined.data, joined.starts) - has_bom)[rows]
    starts, ends = compute_character_offsets(joined.data, np.stack((source.starts, source.ends)))
    return words, {
        "document_index": rows + first_index,
        "sentence_index": sentence_indices[word_sentences],
        "start": starts - origins,
        "end": ends - origins,
    }


def build_word_table(
    words: Tokens, positions: Mapping[str, Ints], predictions: Predictions
) -> pa.RecordBatch:
    """Return the columns document_index, sentence_index, text, start and end, then the predictions.

    `positions` has the integer columns, each of shape (word count,); one that it lacks is null.
    The sentence index and the character offsets count from the start of the document.
    """
    nulls = pa.nulls(len(words.starts), pa.int64())
    columns = dict.fromkeys(["document_index", "sentence_index", "text", "start", "end"], nulls)
    columns |= {name: convert_numbers(values) for name, values in positions.items()}
    columns["text"] = convert_spans(words.spans)
    for name in COLUMN_NAMES:
        if name in predictions.annotations:
            columns[name] = convert_spans(predictions.annotations[name].to_spans())
    if predictions.probabilities is not None:
        columns["probability"] = convert_numbers(predictions.probabilities.astype(np.float64))
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def check_text_column(array: pa.Array, name: str) -> pa.Array:
    """Return `array` as strings. Raise InputError, which calls it `name`, if it is not text."""
    if array.null_count == len(array):  # such a column may have been given any type
        return pa.nulls(len(array), pa.string())
    if not is_string_type(array.type):
        raise InputError(f"{name} has type {array.type}; it must hold strings")
    array = decode_column(array)
    try:
        array.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"{name} is not valid UTF-8 text ({error})") from None
    return array


def _convert_texts(texts: Any) -> Iterator[pa.Array]:
    """Yield `texts` as string arrays: at least one, so that no input still gives a schema."""
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns"):
        raise TypeError(
            f"`texts` must be a list or one column of strings, not a {type(texts).__name__}"
        )
    yield convert_strings([])
    is_object_column = str(getattr(texts, "dtype", "")) == "object"
    if isinstance(texts, pa.Array):
        yield check_text_column(texts, "`texts`")
    elif hasattr(texts, "__arrow_c_stream__") and not is_object_column:
        yield from (check_text_column(array, "`texts`") for array in pa.chunked_array(texts).chunks)
    else:
        for batch in batched(enumerate(texts), _BATCH_RECORDS, strict=False):
            yield convert_strings(
                text if isinstance(text, str) else _convert_null(text, index)
                for index, text in batch
            )


def _convert_null(value: object, index: int) -> str:
    """Return "" for None or a missing value of pandas. Raise TypeError for any other `value`."""
    if str(value) not in ("None", "nan", "<NA>", "NaT"):
        raise TypeError(f"`texts`[{index}] must be a string or None, not {type(value).__name__}")
    return ""
