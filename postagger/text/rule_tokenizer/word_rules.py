"""The rules for the end of a word or number, in which the three conventions differ."""

from postagger.containers.array_types import Bytes
from postagger.runtime.jit import inline_kernel, internal_kernel
from postagger.text.characters import (
    DIGIT,
    LOWER,
    MARK,
    SPACE,
    UNCASED,
    UPPER,
    build_ascii_set,
    find_next_character,
    find_previous_character,
    fold_character,
    get_byte,
    get_category_at,
    get_code_point,
    is_alphanumeric,
    is_digit,
    is_in_set,
    is_letter,
    is_space,
    skip_categories,
    skip_whitespace,
)
from postagger.text.rule_tokenizer.patterns import match_email_address, match_url, match_url_path
from postagger.text.rule_tokenizer.word_lists import (
    ABBREVIATION,
    AMBIGUOUS,
    CITATION,
    CLIPPED,
    CLITIC,
    EXTENSION,
    NUMBERING,
    POSSESSIVE,
    PREDICATE_STARTER,
    PREFIX,
    SPLIT_INDEX,
    TITLE,
    UNIT,
    get_word_flags,
)

UD, BROWN, NEUTRAL = range(3)

_MAX_LOOKAHEAD_BYTES = 80  # of lookahead after an abbreviation
_MAX_CITATION_WORD_BYTES = 7
_SECTION_SIGN = ord("§")
# The characters of Unicode Standard Annex 29 that join letters.
_MIDDLE_DOT, _HYPHENATION_POINT, _GERESH, _GERSHAYIM = 0xB7, 0x2027, 0x5F3, 0x5F4
_FIRST_HEBREW_LETTER, _LAST_HEBREW_LETTER = 0x5D0, 0x5F2
_BEFORE_DIGITS = build_ascii_set(".:/")
_LANGUAGE_LETTERS = build_ascii_set("CF")


@internal_kernel
def match_word(data: Bytes, start: int, convention: int) -> int:
    """Return the end of the token that starts with the letter or digit at `start`."""
    end = skip_categories(data, start, UNCASED, MARK)
    if not is_space(data, end):
        url_end = match_url(data, start, end)
        url_end = url_end if url_end > start else match_email_address(data, start)
        if url_end > start:
            return url_end
        part, dot_count = start, 0
        while _is_internal_symbol(data, start, part, end, convention):
            dot_count += get_byte(data, end) == ord(".")
            part = find_next_character(data, end)
            end = skip_categories(data, part, UNCASED, MARK)
        if dot_count and get_byte(data, end) == ord("/") and _is_domain(data, part, end):
            return match_url_path(data, end)
        if _keeps_period(data, start, part, end, convention):
            return end + 1
        if end == start + 1 and _count_language_symbols(data, start) > 0:
            return end + _count_language_symbols(data, start)
        if end == start + 1 and convention == UD and _is_short_with(data, start):
            return end + 1
        if (convention == BROWN and _keeps_suffix(data, end)) or _is_geresh(data, end):
            return find_next_character(data, end)
    return _find_stem_end(data, start, end) if convention == UD else end


@inline_kernel
def is_apostrophe(data: Bytes, offset: int) -> bool:
    return bool(fold_character(get_code_point(data, offset)) == ord("'"))


@internal_kernel
def match_clipped_word(data: Bytes, start: int) -> int:
    """Return the end of a clitic or a word such as 'em or '90s at `start`, or else `start`."""
    stem = find_next_character(data, start)
    end = skip_categories(data, stem, UNCASED, MARK)
    is_year = is_digit(data, stem) and skip_categories(data, stem, DIGIT, DIGIT) == stem + 2
    is_quoted = is_apostrophe(data, end) and not is_letter(data, find_next_character(data, end))
    is_known = is_year or get_word_flags(data, stem, end) & (CLITIC | CLIPPED) != 0
    return end if is_known and not is_quoted else start


@internal_kernel
def _is_internal_symbol(data: Bytes, start: int, part: int, end: int, convention: int) -> bool:
    """Test whether the symbol at `end`, after the alphanumeric run at `part`, is word-internal."""
    symbol, following = fold_character(get_code_point(data, end)), find_next_character(data, end)
    if not is_alphanumeric(data, following):
        return False
    if symbol == ord("_"):
        return True
    if symbol in (ord("'"), _GERESH, _GERSHAYIM):
        return is_letter(data, following)
    if symbol in (_MIDDLE_DOT, _HYPHENATION_POINT):
        return is_letter(data, following) and not is_digit(data, end - 1)
    if symbol == ord('"'):  # typed for gershayim
        return _is_hebrew_letter(data, following) and _is_hebrew_letter(data, end - 2)
    is_numeric = is_digit(data, find_previous_character(data, end)) and is_digit(data, following)
    if symbol == ord("-") and get_code_point(data, end) < 0x2012:  # a hyphen, not a dash
        if convention != UD:
            return True
        if is_numeric:
            return _is_telephone_or_date(data, start, part, end)
        return get_word_flags(data, part, end) & PREFIX != 0 and not is_digit(data, part)
    if is_numeric:
        if symbol == ord(",") and convention != NEUTRAL:
            return skip_categories(data, following, DIGIT, DIGIT) == following + 3
        return bool(symbol == ord(",")) or is_in_set(_BEFORE_DIGITS, data, end)
    if symbol == ord("/"):  # w/o, c/o
        return end == start + 1 and not is_alphanumeric(data, find_next_character(data, following))
    if symbol == ord("&"):
        return (
            get_category_at(data, find_previous_character(data, end)) == UPPER and end - part <= 2
        )
    if symbol == ord("."):
        # example.com, U.S.A and README.TXT, but not a sentence.Then the next, nor No.7
        if (
            get_category_at(data, following) == UPPER
            and get_category_at(data, find_next_character(data, following)) == LOWER
        ):
            return is_extension(data, following)
        return is_letter(data, following) and not get_word_flags(data, part, end) & TITLE
    return False


@internal_kernel
def _is_hebrew_letter(data: Bytes, offset: int) -> bool:
    return bool(_FIRST_HEBREW_LETTER <= get_code_point(data, offset) <= _LAST_HEBREW_LETTER)


@inline_kernel
def _is_geresh(data: Bytes, offset: int) -> bool:
    is_typed = get_byte(data, offset) == ord("'") and _is_hebrew_letter(data, offset - 2)
    return bool(is_typed or get_code_point(data, offset) == _GERESH)


@inline_kernel
def _is_telephone_or_date(data: Bytes, start: int, part: int, hyphen: int) -> bool:
    """Distinguish 555-0100 and 2001-09-30 from a range such as 10-15."""
    end = skip_categories(data, hyphen + 1, DIGIT, DIGIT)
    has_third_group = get_byte(data, end) == ord("-") and is_digit(data, end + 1)
    has_first_group = part > start and get_byte(data, part - 1) == ord("-")
    return has_third_group or has_first_group or (end - hyphen == 5 and hyphen - part in (1, 3, 5))


@inline_kernel
def _is_domain(data: Bytes, part: int, end: int) -> bool:
    return 2 <= end - part <= 3 and skip_categories(data, part, LOWER, LOWER) == end


@internal_kernel
def _keeps_period(data: Bytes, start: int, part: int, end: int, convention: int) -> bool:
    """Test whether the word is an abbreviation or initial that includes a period at `end`."""
    if get_byte(data, end) != ord(".") or not is_letter(data, part):
        return False
    if get_byte(data, end + 1) == ord(".") == get_byte(data, end + 2):
        return False
    following, line_break_count = skip_whitespace(data[: end + _MAX_LOOKAHEAD_BYTES], end + 1)
    next_category = get_category_at(data, following) if line_break_count < 2 else SPACE
    continues = next_category in (LOWER, DIGIT) or get_byte(data, end + 1) == ord(",")
    is_capitalized = get_category_at(data, part) == UPPER
    if find_next_character(data, part) == end:
        if part > start:
            return bool(get_byte(data, part - 1) == ord("."))
        return bool(is_capitalized or continues or get_byte(data, part) == ord("v"))
    flags = get_word_flags(data, part, end) if part == start or convention == BROWN else 0
    if convention == NEUTRAL:  # Dr. and Prof. are at home in many languages
        is_title = is_capitalized and flags & (TITLE | AMBIGUOUS) == TITLE
        return bool(is_title or (next_category == LOWER and is_short_word(data, start, end, 3)))
    if is_capitalized and next_category < SPACE and end - start <= _MAX_CITATION_WORD_BYTES:
        is_cited = flags & CITATION and next_category == DIGIT
        if is_cited or _continues_citation(data[: end + _MAX_LOOKAHEAD_BYTES], following):
            return True
    if flags & AMBIGUOUS:
        return bool(is_capitalized and (continues or flags & TITLE))
    if flags & NUMBERING:
        return bool(next_category == DIGIT)
    return bool(flags & (TITLE | ABBREVIATION))


@internal_kernel
def is_short_word(data: Bytes, start: int, end: int, max_characters: int) -> bool:
    for _ in range(max_characters):
        start = find_next_character(data, start)
    return start >= end


@internal_kernel
def _continues_citation(data: Bytes, start: int) -> bool:
    """Test for "§", "2d", "1999)", or an abbreviation such as "Civ." or "R. 12" at `start`."""
    for part_index in range(3):
        end = skip_categories(data, start, UPPER, DIGIT)
        if is_digit(data, start):
            is_series = end == start + 2 and get_byte(data, start + 1) == ord("d")
            is_year = end == start + 4 and get_byte(data, end) == ord(")")
            return bool(is_series or is_year or part_index > 0)
        if get_category_at(data, start) != UPPER or get_byte(data, end) != ord("."):
            return bool(get_code_point(data, start) == _SECTION_SIGN)
        flags = get_word_flags(data, start, end)
        if flags & CITATION and flags & ABBREVIATION:
            return True
        may_be_abbreviation = flags & CITATION or end == start + 1
        start, line_break_count = skip_whitespace(data, end + 1)
        if line_break_count > 1 or not may_be_abbreviation:
            break
    return False


@inline_kernel
def _count_language_symbols(data: Bytes, letter: int) -> int:
    """Return the number of symbols after the letter of a language name such as C++ or F#."""
    has_pluses = get_byte(data, letter + 1) == ord("+") and get_byte(data, letter + 2) == ord("+")
    symbol_count = 2 if has_pluses else int(get_byte(data, letter + 1) == ord("#"))
    is_name = is_in_set(_LANGUAGE_LETTERS, data, letter) and not is_alphanumeric(
        data, letter + 1 + symbol_count
    )
    return symbol_count if is_name else 0


@inline_kernel
def _is_short_with(data: Bytes, start: int) -> bool:
    """Test for "w/" before white space."""
    is_w = get_byte(data, start) == ord("w")
    return bool(is_w and get_byte(data, start + 1) == ord("/") and is_space(data, start + 2))


@inline_kernel
def _keeps_suffix(data: Bytes, end: int) -> bool:
    """Test for the last character of girls' or 8%, which are single tokens in Brown."""
    if is_apostrophe(data, end):
        return bool(get_byte(data, end - 1) == ord("s"))
    return get_byte(data, end) == ord("%") and is_digit(data, find_previous_character(data, end))


@inline_kernel
def _find_stem_end(data: Bytes, start: int, end: int) -> int:
    """Return the offset at which UD splits do|n't, can|not or 5|km, or else `end`."""
    if is_digit(data, start):
        unit = end
        while (
            unit > start
            and end - unit < 8
            and get_category_at(data, find_previous_character(data, unit)) <= LOWER
        ):
            unit = find_previous_character(data, unit)
        if (
            is_digit(data, find_previous_character(data, unit))
            and get_word_flags(data, unit, end) & UNIT
        ):
            return unit
    flags = get_word_flags(data, start, end)
    if flags & SPLIT_INDEX and (not flags & POSSESSIVE or _precedes_predicate(data, end)):
        return start + (flags & SPLIT_INDEX)
    for _ in range(3):  # should|n't|'ve
        clitic = _find_clitic_start(data, start, end)
        if clitic == end or clitic <= start:
            break
        end = clitic
    return end


@internal_kernel
def _precedes_predicate(data: Bytes, end: int) -> bool:
    """Test whether the word before `end` is followed as in "its a pity", not "its no-fly zone"."""
    next_end = skip_categories(data, end + 1, LOWER, LOWER)
    is_word = get_byte(data, end) == ord(" ") and is_space(data, next_end)
    return bool(is_word and get_word_flags(data, end + 1, next_end) & PREDICATE_STARTER)


@internal_kernel
def is_extension(data: Bytes, start: int) -> bool:
    return get_word_flags(data, start, skip_categories(data, start, UNCASED, MARK)) & EXTENSION != 0


@inline_kernel
def _find_clitic_start(data: Bytes, start: int, end: int) -> int:
    for letter_count in range(1, 3):
        apostrophe = find_previous_character(data, end - letter_count)
        if apostrophe > start and is_apostrophe(data, apostrophe):
            if get_word_flags(data, end - letter_count, end) & CLITIC:
                follows_letter = is_letter(data, find_previous_character(data, apostrophe))
                return apostrophe if follows_letter or letter_count > 1 else end
            is_not = get_byte(data, apostrophe - 1) | 0x20 == ord("n") and letter_count == 1
            return apostrophe - 1 if is_not and get_byte(data, end - 1) | 0x20 == ord("t") else end
    return end
