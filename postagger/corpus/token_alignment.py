"""The untokenized text of a corpus, and the span of each word in it."""

import re
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.corpus.annotations import Column
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.text import Tokens, encode
from postagger.text.spans import Spans, join_columns, select_strings
from postagger.text.tokenizer import Segmentation

_SPACE_INSIDE_PUNCTUATION = re.compile(
    r" (?=[.,;:!?)\]%]+( |$)|n['’]t\b|['’](s|m|d|re|ve|ll)\b)|(?<=[(\[$]) "
)
_WHITE_SPACE = [code for code in range(0x3001) if chr(code).isspace()]


class TokenAlignment(NamedTuple):
    """A corpus as running text. The words of a multi-word token all have that token's span."""

    text: str  # with a blank line between paragraphs
    starts: Ints  # (word count,): offsets that count only characters other than white space
    ends: Ints
    is_multiword: Bools  # (word count,)
    is_rebuilt: bool  # whether some sentence has no recorded spacing, which was therefore guessed
    segmentation: Segmentation  # what a perfect tokenizer returns; `source.data` is `text` in UTF-8

    @staticmethod
    def from_corpus(corpus: Corpus) -> TokenAlignment:
        """Raise InputError, naming the line, if a `# text` contradicts its sentence's tokens."""
        words, multiword_tokens = corpus.tokens(), corpus.multiword_tokens
        surface_forms = multiword_tokens.compute_surface_forms(words.spans)
        text = _join_sentences(corpus, _build_sentence_texts(corpus, surface_forms))

        forms = Column.from_spans(surface_forms)
        lengths = np.array(list(map(count_visible_characters, forms.values.to_strings())), np.int64)
        offsets = compute_row_offsets(lengths[forms.ids])
        first_words = multiword_tokens.compute_first_words(corpus.word_count)
        starts, ends = offsets[first_words], offsets[first_words + 1]
        is_multiword = multiword_tokens.find_continuations(corpus.word_count)
        is_multiword[multiword_tokens.ranges[:, 0]] = True

        source = _convert_to_byte_spans(text, starts, ends)
        data = np.concatenate((source.data, words.data))
        data.flags.writeable = False
        word_starts = np.where(is_multiword, words.starts + len(source.data), source.starts)
        word_ends = np.where(is_multiword, words.ends + len(source.data), source.ends)
        words = Tokens(data, word_starts, word_ends, corpus.sentence_starts)
        segmentation = Segmentation(words, source, multiword_tokens.ranges)
        is_rebuilt = not corpus.metadata.has_spacing.all()
        return TokenAlignment(text, starts, ends, is_multiword, is_rebuilt, segmentation)


def count_visible_characters(word: str) -> int:
    """Return the number of characters in `word` that are not white space."""
    return sum(map(len, word.split()))


def _build_sentence_texts(corpus: Corpus, surface_forms: Spans) -> list[str]:
    """Return each sentence's `# text`, else its tokens with recorded or conventional spacing."""
    has_space = np.ones(corpus.word_count, np.bool_)
    if corpus.no_space_after is not None:
        has_space = ~corpus.no_space_after
    has_space[corpus.sentence_starts[1:] - 1] = False
    spaced = join_columns(surface_forms, select_strings(["", " "], has_space))
    texts = spaced.group(corpus.sentence_starts).to_strings()
    metadata = corpus.metadata
    for index in np.flatnonzero(~metadata.has_spacing).tolist():
        texts[index] = _SPACE_INSIDE_PUNCTUATION.sub("", texts[index])
    for index, stated_text in enumerate(metadata.texts.to_strings()):
        if not stated_text or stated_text == texts[index]:
            continue
        if "".join(stated_text.split()) != "".join(texts[index].split()):
            raise InputError(
                f"{metadata.files.to_strings()[index]}, line {metadata.text_lines[index]}: "
                f"`# text` contradicts the sentence's tokens, which spell {texts[index][:60]!r}; "
                "correct the comment or the tokens"
            )
        texts[index] = stated_text
    return texts


def _join_sentences(corpus: Corpus, texts: list[str]) -> str:
    """Join sentences with spaces and paragraphs with blank lines.

    Many treebanks mark every sentence's last token SpaceAfter=No, so that mark counts only in a
    script that is written without spaces.
    """
    separators = np.full(len(texts), " ", object)
    if corpus.no_space_after is not None and corpus.no_space_after.sum() > 0.75 * corpus.word_count:
        separators[corpus.no_space_after[corpus.sentence_starts[1:] - 1]] = ""
    separators[corpus.paragraph_starts[1:] - 1] = "\n\n"
    separators[-1:] = ""
    return "".join(map(str.__add__, texts, separators, strict=True))


def _convert_to_byte_spans(text: str, starts: Ints, ends: Ints) -> Spans:
    """Convert offsets that count visible characters to spans of `text` in UTF-8."""
    data = encode(text)
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
    visible = np.flatnonzero(~np.isin(code_points, _WHITE_SPACE, kind="table"))
    byte_offsets = np.append(np.flatnonzero(data.view(np.int8) >= -0x40), len(data))
    byte_starts = byte_offsets[np.append(visible, len(text))[starts]]
    return Spans(
        data, byte_starts, np.maximum(byte_starts, byte_offsets[np.append(0, visible + 1)[ends]])
    )
