"""Masking of Markdown code and markup, so that only prose reaches the corrector.

markdown-it-py parses the block structure. Its inline tokens have no source offsets, so patterns
locate the inline constructs within each block. Masking preserves every character offset, and the
mask of a line depends only on the text up to its end, so input can be streamed.
"""

import re
from functools import cache

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

MAX_CONTEXT_LENGTH = 1 << 16  # characters of one open block that are parsed again with a batch
_MIN_SECTION_LENGTH = 1 << 11
_PLACEHOLDER = "0"  # replaces inline code, so that the language model sees an unknown word

# Text without these has no code, HTML or link label, and is not parsed.
_MARKUP_INDICATORS = ("`", "~~~", "<", "]", "    ", "\t")
_LINE_END = re.compile(r"\r\n?|\n")
_UNINDENTED_BLOCK = re.compile(r"\n[ \r]*\n(?=\S)")
_LAST_UNINDENTED_BLOCK = re.compile(f".*{_UNINDENTED_BLOCK.pattern}", re.DOTALL)
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \r]*\n(?=[\w-]+ *[:=]).*?(?:^\1|\Z)", re.S | re.M)
_TILDE_RULE = re.compile(r"^~~~~+(?=[ \r]*$)", re.MULTILINE)
_SENTENCE_START = re.compile(r"""\s*["'“‘(_]*[A-Z][a-z'’]*,? [A-Za-z]""")
_EMPHASIS = re.compile(
    r"""([*_~])(?<![^\s(\["'“‘—\ufeff].)(\1{0,2}+)(?=\S)(.{1,500}?)(?<=\S)\1\2(?![\w*~])"""
)


class MarkdownMasker:
    """Masks the consecutive batches of one text.

    Unless `is_markdown`, the text may be plain: an indented block that starts like a sentence is
    prose, a line of tildes is an underline, and inline code spans at most three lines.
    """

    def __init__(self, is_markdown: bool) -> None:
        self._is_markdown = is_markdown
        self._context = ""  # the earlier lines of the open top-level block
        self._is_at_start = True  # whether `_context` starts the text

    def mask(self, text: str) -> str:
        """Return `text` with code and markup replaced by spaces or digits."""
        # Markup is rare in most texts, so only the sections that have some are parsed.
        sections, start = [], 0
        while start < len(text):
            boundary = _UNINDENTED_BLOCK.search(text, start + _MIN_SECTION_LENGTH)
            end = boundary.end() if boundary else len(text)
            sections.append(self._mask_section(text[start:end]))
            start = end
        return "".join(sections)

    def _mask_section(self, text: str) -> str:
        source = self._context + text
        masked, context_start = source, 0
        front_matter = self._is_at_start and _FRONT_MATTER.match(source, source[0] == "\ufeff")
        if front_matter or any(indicator in source for indicator in _MARKUP_INDICATORS):
            masked, context_start = self._mask_blocks(
                source, front_matter.end() if front_matter else 0
            )
        elif block := _LAST_UNINDENTED_BLOCK.match(source):
            context_start = block.end()
        self._is_at_start &= context_start == 0
        self._context = _truncate_context(source[context_start:])
        return _mask_emphasis(masked[-len(text) :])

    def _mask_blocks(self, source: str, front_matter_end: int) -> tuple[str, int]:
        """Return the masked `source`, and the offset of its last top-level block or list item."""
        line_starts = [0, *(match.end() for match in _LINE_END.finditer(source)), len(source)]
        pieces: list[str] = []
        masked_length = context_start = 0
        for token in self._parse_blocks(source):
            if token.map is None or line_starts[token.map[1]] <= front_matter_end:
                continue
            start, end = max(line_starts[token.map[0]], front_matter_end), line_starts[token.map[1]]
            is_top_level = token.level == 0 or (token.level, token.type) == (1, "list_item_open")
            if is_top_level and line_starts[token.map[0]] > front_matter_end:
                context_start = start
            if self._is_prose(token):
                pattern = _compile_inline_pattern(self._is_markdown, token.type == "html_block")
                pieces += (
                    " " * (start - masked_length),
                    pattern.sub(_mask_inline, source[start:end]),
                )
                masked_length = end
        return "".join(pieces).ljust(len(source)), context_start

    def _parse_blocks(self, source: str) -> list[Token]:
        source = source.removeprefix("\ufeff")
        if not self._is_markdown and "~~~~" in source:
            source = _TILDE_RULE.sub("===", source)
        return _create_parser().parse(source)

    def _is_prose(self, token: Token) -> bool:
        if token.type == "code_block":
            return not self._is_markdown and _SENTENCE_START.match(token.content) is not None
        return token.type in ("inline", "html_block")


@cache
def _create_parser() -> MarkdownIt:
    """Return a CommonMark block parser that leaves link definitions in their paragraphs."""
    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])


@cache
def _compile_inline_pattern(is_markdown: bool, is_html: bool) -> re.Pattern[str]:
    """Return a pattern of the inline constructs that are not prose."""
    lines = r"(?:.*\n)*" if is_markdown or is_html else r"(?:.*\n){0,2}"

    def extend_to(closer: str) -> str:
        """Match through the nearest `closer` or, if there is none, as far as one could be."""
        return rf"(?:{lines}?.*?{closer}|{lines}.*)"

    alternatives = [
        r"\\[\\`<]",
        r"(?P<ticks>`++)" + extend_to(r"(?<!`)(?P=ticks)(?!`)"),
        r"<(?P<tag>(?i:code|kbd|pre|samp|script|style|tt|var))(?=[\s>])"
        + extend_to(r"</(?i:(?P=tag))>"),
        r"<!--" + extend_to("-->"),
        r"</?[A-Za-z][\w-]*(?=[\s>])" + extend_to(">"),
        # A link target. Link text of a single word is usually a name, and stays adjacent to it.
        r"\](?:\([^()\n]*\)|\[[^][\n]*\])",
        # A link label, which must go on matching its definition.
        r"\[[^][\n`<]*\](?::[ \t]*\S*" + (r"|(?![(\[]))" if is_markdown else ")"),
    ]
    return re.compile("|".join(alternatives))


def _mask_inline(match: re.Match[str]) -> str:
    text = match[0]
    link_text = match.string[max(match.start() - 40, 0) : match.start()].rpartition("[")[2]
    is_link_target = text[0] == "]" and " " in link_text
    is_tag = text[0] == "<" and not match["tag"]
    filler = " " if is_link_target or is_tag else _PLACEHOLDER
    return "\n".join(filler * len(line) for line in text.split("\n"))


def _mask_emphasis(text: str) -> str:
    """Replace paired emphasis delimiters with spaces. `*args` and `_private` keep theirs."""

    def replace_delimiters(match: re.Match[str]) -> str:
        spaces = " " * (1 + len(match[2]))
        return spaces + _mask_emphasis(match[3]) + spaces

    has_delimiter = "*" in text or "_" in text or "~" in text
    return _EMPHASIS.sub(replace_delimiters, text) if has_delimiter else text


def _truncate_context(context: str) -> str:
    """Reduce a long block to its first line, which determines its type, and its last lines."""
    if len(context) <= MAX_CONTEXT_LENGTH:
        return context
    tail = context[-1024:]
    return context[:1024].partition("\n")[0] + "\n" + tail[tail.find("\n") + 1 :]
