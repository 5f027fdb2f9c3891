"""Splitting a text stream into batches that can be corrected independently.

Context never crosses a line end, so whole lines may be grouped in any way. Every other split
depends only on the text, so the result does not depend on the size of the input blocks.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from postagger.spelling.markdown import MarkdownMasker

MAX_LINE_LENGTH = 1 << 16  # a longer line is split at whitespace
BATCH_LENGTH = 1 << 18

_WHITESPACE = " \t\r\n"
_WHITESPACE_PATTERN = re.compile(f"[{_WHITESPACE}]")
# The rest of a word that was hyphenated at a line end, even if the lines were joined later.
_WORD_FRAGMENT = re.compile(r"([-‐\xad¬](?<=[^\W\d].)\s[\s>]*)(\w+)")


class TextBatch(NamedTuple):
    text: str
    masked_text: str  # of equal length, without code, markup, word fragments and overlong tokens
    is_markdown: bool


def split_batches(blocks: Iterable[str], is_markdown: bool = False) -> Iterator[TextBatch]:
    """Yield batches whose texts concatenate to `blocks`, each line as soon as it is complete."""
    masker, previous_tail = MarkdownMasker(is_markdown), ""
    for text, is_overlong_token in _split_lines(blocks):
        masked = masker.mask("0" * len(text) if is_overlong_token else text)
        masked = previous_tail + masked
        previous_tail = masked.rstrip(f"{_WHITESPACE}\f>")[-2:] + "\n"
        masked = _WORD_FRAGMENT.sub(lambda match: match[1] + "0" * len(match[2]), masked)
        yield TextBatch(text, masked[-len(text) :], is_markdown)


def _split_lines(blocks: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Yield non-empty parts of the text, and whether each is within an overlong token."""
    pending, is_in_token = "", False
    for block in blocks:
        for offset in range(0, len(block), BATCH_LENGTH):
            pending += block[offset : offset + BATCH_LENGTH]
            while pending:
                is_overlong_token = is_in_token
                if is_in_token:
                    space = _WHITESPACE_PATTERN.search(pending)
                    end, is_in_token = space.start() if space else len(pending), not space
                elif not (end := _find_end_of_short_lines(pending)):
                    if len(pending) < MAX_LINE_LENGTH:
                        break
                    end = 1 + max(pending.rfind(char, 0, MAX_LINE_LENGTH) for char in _WHITESPACE)
                    is_in_token = not end
                text, pending = pending[:end], pending[end:]
                if text:
                    yield text, is_overlong_token
    if pending:
        yield pending, False


def _find_end_of_short_lines(text: str) -> int:
    """Return the end offset of the leading complete lines of at most MAX_LINE_LENGTH."""
    end = 0
    while (line_end := text.rfind("\n", end, end + MAX_LINE_LENGTH)) >= 0:
        end = line_end + 1
    return end
