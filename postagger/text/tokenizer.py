"""The interface that every tokenizer implements, and its result."""

from typing import NamedTuple, Protocol

from postagger.containers.array_types import Bytes, Ints
from postagger.text.spans import Spans
from postagger.text.tokens import Tokens


class Segmentation(NamedTuple):
    """Running text as sentences of syntactic words, aligned with its surface tokens."""

    # What is tagged. Its `data` is the input, with any forms that are not substrings appended.
    words: Tokens
    # Each word's span in the input. Words such as `de` and `le` in `du` have their token's span.
    source: Spans
    # (multi-word token count, 2): the index of each one's first word, and one past its last.
    multiword_tokens: Ints


class Tokenizer(Protocol):
    """A tokenizer and sentence splitter that omits nothing but white space.

    Tokenizing again from the first byte of any sentence gives the same result from there on, and no
    decision depends on text more than `lookahead_bytes` past the next white space. A blank line
    always ends a sentence. Together these make the result independent of how input is chunked.
    """

    @property
    def name(self) -> str:
        """The value of `--tokenizer` that selects it."""

    @property
    def convention(self) -> str:
        """The name of the rules that it applies, or that it uses as features."""

    @property
    def lookahead_bytes(self) -> int: ...

    def segment(
        self, data: Bytes, *, by_line: bool = False, keep_bom: bool = False
    ) -> Segmentation:
        """Segment UTF-8 `data`. With `by_line`, each line is one sentence."""
