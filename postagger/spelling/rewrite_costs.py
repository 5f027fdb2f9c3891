"""The extra evidence that a correction needs before it is applied, and not only suggested.

The error model cannot tell a misspelling from dialect, a period spelling or a technical term. These
costs, in nats, raise the threshold for the kinds of difference that are often intentional.
"""

import math
import re
from functools import cache
from pathlib import Path

DEFAULT_COST = 1.0
MARKDOWN_COST = 2.5  # extra in Markdown, which has many technical terms
RARE_CORRECTION_COST = 2.5  # extra if the correction is a name or a rare word
VOWEL_COST = 5.0  # a substituted or omitted vowel is the usual spelling of an accent
LONG_WORD_VOWEL_COST = 3.5
MIN_LONG_WORD_LENGTH = 8
PERIOD_SPELLING_COST = 12.0

# Each pattern and its replacement turn a dialect or period spelling into the standard one.
_PERIOD_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"in(s?)$", r"ing\1"),  # nothin
        (r"(?<=..[aio])ck(s?)$", r"c\1"),  # publick
        (r"(?<=..)our(s?)$", r"or\1"),  # superiour
        (r"(?<=[aeiou])z(?=e|ing)", "s"),  # teazed
        (r"^i(?=[mn])", "e"),  # intreat
        (r"^e(?=[mn][^aeiou])", "i"),  # enterest
        (r"(?<=[hkpsx])t$", "ed"),  # wisht
        (r"pt$", "pped"),  # equipt
    )
]
_ARCHAIC_VERB = re.compile(r"(.{3,}?)(?:e?st|eth)")
_CONTRACTION = re.compile(r"[a-z]{3,}(n't|'s)")
_REPEATED_LETTER = re.compile(r"(.)\1+")
_VOWELS = frozenset("aeiouy")


def compute_rewrite_cost(typed: str, correction: str, is_rare: bool, is_markdown: bool) -> float:
    """Return the cost of replacing the unknown word `typed` with `correction`, both lower case."""
    if typed in _load_protected_words() or ("'" in typed and _is_elision(typed, correction)):
        return math.inf
    edit_cost = _compute_edit_type_cost(typed, correction)
    return edit_cost + RARE_CORRECTION_COST * is_rare + MARKDOWN_COST * is_markdown


def _compute_edit_type_cost(typed: str, correction: str) -> float:
    if _is_period_spelling(typed, correction):
        return PERIOD_SPELLING_COST
    # Transposed and repeated letters and missing apostrophes are almost never intentional.
    if sorted(typed) == sorted(correction.replace("'", "")):
        return 0.0
    if _REPEATED_LETTER.sub(r"\1", typed) == _REPEATED_LETTER.sub(r"\1", correction):
        return 0.0
    typed_part, corrected_part = _strip_common_affixes(typed, correction)
    if corrected_part and _VOWELS.issuperset(typed_part + corrected_part):
        return VOWEL_COST if len(typed) < MIN_LONG_WORD_LENGTH else LONG_WORD_VOWEL_COST
    return DEFAULT_COST


def _is_elision(typed: str, correction: str) -> bool:
    """Return whether the apostrophe in `typed` is intentional, as in `ma'm` or `answer'd`."""
    if sorted(typed) == sorted(correction):  # does'nt
        return False
    contraction = _CONTRACTION.fullmatch(typed)
    return not (contraction and correction.endswith(contraction[1]))


def _is_period_spelling(typed: str, correction: str) -> bool:
    verb = _ARCHAIC_VERB.fullmatch(typed)  # givest, not corrected to give or gives
    if verb and correction.removeprefix(verb[1]) in ("", "e", "s", "es"):
        return True
    return any(
        pattern.sub(standard, typed) == correction for pattern, standard in _PERIOD_SPELLINGS
    )


def _strip_common_affixes(first: str, second: str) -> tuple[str, str]:
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return first, second


@cache
def _load_protected_words() -> frozenset[str]:
    text = Path(__file__).with_name("protected_words.txt").read_text("ascii")
    return frozenset(re.sub("#.*", "", text).split())
