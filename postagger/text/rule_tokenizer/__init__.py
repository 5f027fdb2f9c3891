"""The rule-based tokenizer and sentence splitter."""

from dataclasses import dataclass

from postagger.containers.array_types import Bytes
from postagger.text.normalized_text import NormalizedText
from postagger.text.rule_tokenizer.final_words import finalize_words
from postagger.text.rule_tokenizer.scanner import get_convention_index, scan_tokens
from postagger.text.rule_tokenizer.sentence_gaps import split_sentences
from postagger.text.tokenizer import Segmentation
from postagger.text.tokens import Tokens


@dataclass(frozen=True)
class RuleTokenizer:
    """The rules of the convention `name`, which is one of CONVENTIONS."""

    name: str = "ud"
    lookahead_bytes = 1024

    def __post_init__(self) -> None:
        get_convention_index(self.name)

    @property
    def convention(self) -> str:
        return self.name

    def segment(
        self, data: Bytes, *, by_line: bool = False, keep_bom: bool = False
    ) -> Segmentation:
        convention = get_convention_index(self.name)
        text = NormalizedText.from_bytes(data, by_line=by_line, keep_bom=keep_bom)
        tokens = scan_tokens(text.data, convention, by_line)
        sentence_starts = split_sentences(tokens, convention, by_line)
        return text.restore_segmentation(
            finalize_words(Tokens(*tokens, sentence_starts), convention)
        )


def tokenize(
    data: Bytes, convention: str = "ud", *, by_line: bool = False, keep_bom: bool = False
) -> Tokens:
    """Return the words of UTF-8 `data` as spans of it. With `by_line`, a line is one sentence."""
    return RuleTokenizer(convention).segment(data, by_line=by_line, keep_bom=keep_bom).words
