"""Converting the tokens of spaCy's Docs into sentences of words that a tagger can read."""

from typing import Any

import numpy as np
from spacy.tokens import Doc

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.runtime.jit import kernel
from postagger.text import Tokens
from postagger.text.characters import is_space, skip_whitespace
from postagger.text.spans import Spans, join_columns
from postagger.text.tokenizer import Tokenizer

NO_WORD = -1  # the word index of a white space token

_SENTENCE_START, _UNDECIDED = 1, 0  # values of spaCy's attribute SENT_START
_SEPARATORS = Spans.from_strings(["", " ", "\n\n"])  # indices 0 and 1 are values of SPACY
_DOC_END = 2


def align_docs(docs: list[Doc], tokenizer: Tokenizer) -> tuple[Tokens, Ints]:
    """Return the words to tag in `docs`, and each token's index among them, shape (token count,).

    The Docs share a vocabulary. `tokenizer` finds the sentence boundaries that they do not set.
    """
    attributes = np.concatenate([doc.to_array(["ORTH", "SPACY", "SENT_START"]) for doc in docs])
    orths, separator_ids, boundaries = attributes.view(np.int64).T.copy()
    doc_starts = compute_row_offsets(list(map(len, docs)))
    separator_ids[doc_starts[doc_starts > 0] - 1] = _DOC_END
    string_store: Any = docs[0].vocab.strings
    strings = list(map(string_store.__getitem__, orths.view(np.uint64).tolist()))
    forms = Tokens.from_sentences([strings]).spans
    text = join_columns(forms, _SEPARATORS.take(separator_ids))
    tokens = Tokens(text.data, text.starts, text.starts + forms.ends - forms.starts, doc_starts)

    words, source, _ = tokenizer.segment(text.data, keep_bom=True)
    reference = Tokens(*source, words.sentence_starts)
    starts, ends, word_indices = np.empty((3, len(orths)), np.int64)
    merges_pieces = tokenizer.convention == "brown"
    sentence_starts = _find_words(
        tokens, boundaries, reference, merges_pieces, starts, ends, word_indices
    )
    word_count = sentence_starts[-1]
    return Tokens(text.data, starts[:word_count], ends[:word_count], sentence_starts), word_indices


@kernel(cost=lambda tokens, *_: 10 * len(tokens.starts))
def _find_words(
    tokens: Tokens,
    boundaries: Ints,
    reference: Tokens,
    merges_pieces: bool,
    starts: Ints,
    ends: Ints,
    word_indices: Ints,
) -> Ints:
    """Fill each word's `starts` and `ends`, and each token's `word_indices`.

    Return the words' sentence offsets, shape (sentence count + 1,). A "sentence" of `tokens` is a
    Doc. A token starts a sentence if `boundaries` says so or, where that is undecided, if
    `reference` does. With `merges_pieces`, the pieces of one token of `reference` are one word:
    Brown has "can't", but not "ca".
    """
    data = tokens.data
    sentence_starts = np.empty(len(tokens.starts) + 1, np.int64)
    word_count = sentence_count = reference_token = reference_sentence = 0
    for doc in range(len(tokens.sentence_starts) - 1):
        is_first = True
        for token in range(tokens.sentence_starts[doc], tokens.sentence_starts[doc + 1]):
            start, end = tokens.starts[token], tokens.ends[token]
            is_first |= boundaries[token] == _SENTENCE_START
            if is_space(data, start) and skip_whitespace(data[:end], start)[0] >= end:
                word_indices[token] = NO_WORD
                continue
            while (
                reference_token + 1 < len(reference.starts)
                and reference.starts[reference_token + 1] <= start
            ):
                reference_token += 1
            while (
                reference_sentence < len(reference.sentence_starts) - 1
                and reference.starts[reference.sentence_starts[reference_sentence]] <= start
            ):
                reference_sentence += 1
                is_first |= boundaries[token] == _UNDECIDED
            if is_first:
                sentence_starts[sentence_count] = word_count
                sentence_count += 1
            is_piece = (
                len(reference.starts) > 0
                and reference.starts[reference_token] < start < reference.ends[reference_token]
            )
            if is_first or not (merges_pieces and is_piece):
                starts[word_count] = start
                word_count += 1
            ends[word_count - 1], word_indices[token], is_first = end, word_count - 1, False
    sentence_starts[sentence_count] = word_count
    return sentence_starts[: sentence_count + 1]
