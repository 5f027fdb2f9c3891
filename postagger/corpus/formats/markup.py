"""The XML lines and entities of the vertical format."""

import re
from enum import IntEnum
lazy from html import unescape

from postagger.corpus.formats.span_editing import contains_any, map_rows
from postagger.text.spans import Spans

ELEMENT = re.compile(r"<[/!?]?[^\W\d](?:[^<>]*|\S* +[\w:-]+=.*)>|<!--.*-->")
PATH_TEMPLATE = '<path rank="<<rank>>" probability="<<probability>>" tags="<<tags>>"/>\n'

_NAME = re.compile(r"<(/?)([^\s/>]*)")
_BARE_START_TAG = re.compile(r"<[^\s/!?>]+>")
_PLACEHOLDER = re.compile(
    r"<(unk|unknown|oov|pad|mask|blank|[bes]os|num|number|url|user)>", re.IGNORECASE
)
_PATH = re.compile(r'<path rank="\d+" probability="[^"]*" tags="[^"]*"/>')
_ID = re.compile(r"""\sid=(["'])(.*?)\1""")
ENTITY = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


class LineKind(IntEnum):
    """What a line that looks like an XML tag is. The kinds from BREAK on end a sentence."""

    WORD = 0
    OTHER = 1
    GLUE = 2
    PATH = 3  # an N-best path that an earlier run wrote
    BREAK = 4
    SENTENCE = 5
    PARAGRAPH = 6
    DOCUMENT = 7


_KINDS_BY_NAME = {
    "s": LineKind.SENTENCE, "sentence": LineKind.SENTENCE,
    "p": LineKind.PARAGRAPH, "paragraph": LineKind.PARAGRAPH,
    "doc": LineKind.DOCUMENT, "text": LineKind.DOCUMENT,
    "head": LineKind.BREAK, "div": LineKind.BREAK,
}  # fmt: skip


def classify_line(line: str, may_be_word: bool = False) -> LineKind:
    """Classify `line`. With `may_be_word`, an unknown start tag without attributes is a word."""
    if not ELEMENT.fullmatch(line) or _PLACEHOLDER.fullmatch(line):
        return LineKind.WORD
    is_end_tag, name = _NAME.findall(line)[0]
    if (kind := _KINDS_BY_NAME.get(name.lower())) is not None:
        return LineKind.BREAK if is_end_tag else kind
    if name == "g" and line.endswith("/>"):
        return LineKind.GLUE
    if _PATH.fullmatch(line):
        return LineKind.PATH
    return LineKind.WORD if may_be_word and _BARE_START_TAG.fullmatch(line) else LineKind.OTHER


def get_element_id(line: str) -> str:
    match = _ID.search(line)
    return unescape(match[2]) if match else ""


def escape_text(text: str) -> str:
    return text.translate(_ESCAPES)


def escape_entities(spans: Spans) -> Spans:
    return map_rows(spans, contains_any(spans, '&<>"'), escape_text)


def decode_entities(spans: Spans) -> Spans:
    """Decode each entity once, except those for white space."""

    def decode_entity(match: re.Match[str]) -> str:
        decoded = unescape(match[0])
        return decoded if len(decoded.strip()) == 1 else match[0]

    return map_rows(spans, contains_any(spans, "&"), lambda text: ENTITY.sub(decode_entity, text))
