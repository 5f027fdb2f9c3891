"""What each column of a file holds: as the user says, as a header says, or from its content."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from postagger.corpus.annotations import COLUMN_NAMES, MISSING, TAGSETS
from postagger.corpus.tagsets import PENN_TO_TWELVE, TWELVE_TAG_SET, UPOS_TAG_SET
from postagger.errors import InputError

FORM, SKIP = "form", "_"
INDEX = "index"  # numbers the words of each sentence
SENTENCE, DOCUMENT = "sentence", "document"  # a sentence starts where the value changes
ROLES = (FORM, *COLUMN_NAMES, SENTENCE, SKIP)  # those that `columns` may name

UNKNOWN_LEMMAS = ("<unknown>", "@card@", "@ord@")  # TreeTagger's

# Headings in lower case and without punctuation. "pos" and "tag" do not say which tag set they are.
_HEADINGS = {
    FORM: r"(word|token|form|text)s?|wordform|orth",
    "universal": r"(upos|cpos|universal|coarse)(pos|tag)?s?",
    "fine": r"(xpos|fine|penn)(pos|tag)?s?",
    "pos": r"(pos|gold)(tag)?s?|partofspeech",
    "tag": r"(tag|label)s?",
    "lemma": r"lemmas?|lemmata",
    "features": r"feats|features|morph(ology)?",
    SENTENCE: r"sent(ence)?(id|idx|index|n|no|nr|num|number)?",
    DOCUMENT: r"(doc|document|file)(id|idx|index|name)?|source",
    INDEX: r"(word|token)?(id|idx|index|number)",
}
_KNOWN_TAGS = (UPOS_TAG_SET | TWELVE_TAG_SET | set(PENN_TO_TWELVE)) - {"X", "TO", "IN"}
_RELATIONS = (
    "root dep nsubj obj dobj iobj obl nmod amod advmod det case punct cc conj mark aux cop "
    "compound prep pobj xcomp ccomp advcl acl nummod appos flat sbj vmod pmod"
)
# A column is of the first kind whose pattern all its values, MISSING aside, match.
_PATTERNS_BY_KIND = {
    "probability": re.compile(r"[01]\.\d+"),
    "integer": re.compile(r"-?\d+"),
    "features": re.compile(r"[^\s=|]+=[^\s=|]+(\|[^\s=|]+=[^\s=|]+)*"),
    "chunk": re.compile(r"O|[BIESLU]-.+"),
}
_MIN_ROWS_FOR_STATISTICS = 20


def parse_roles(columns: str | Sequence[str], require_tags: bool = False) -> tuple[str, ...]:
    """Return the roles in `columns`, a list or a string such as "form,_,fine"."""
    names = re.split(r"[,\s]+", columns.strip()) if isinstance(columns, str) else columns
    roles = tuple(str(name).lower() for name in names)
    for role in roles:
        if role not in ROLES:
            raise InputError(f"`columns` may name {', '.join(ROLES)}, but not {role!r}")
        if role != SKIP and roles.count(role) > 1:
            raise InputError(f"`columns` names {role} twice; write _ for a column to skip")
    if FORM not in roles:
        raise InputError("`columns` must name form, the column of the words")
    if require_tags and not any(name in roles for name in TAGSETS):
        raise InputError("`columns` must name a tag column, universal or fine")
    return roles


def format_roles(roles: Iterable[str]) -> str:
    """Return the value of `columns` that selects `roles`."""
    return ",".join(role if role in ROLES else SKIP for role in roles)


def classify_heading(heading: str) -> str | None:
    name = re.sub(r"[\s_#.-]", "", heading.lower())
    return next((kind for kind, pattern in _HEADINGS.items() if re.fullmatch(pattern, name)), None)


def is_header(*cells: str) -> bool:
    """Return whether `cells` name a column of words and some other known column."""
    kinds = set(map(classify_heading, cells)) - {None}
    return FORM in kinds and len(kinds) > 1


def classify_column(values: Sequence[str], forms: Sequence[str]) -> str:
    """Return "empty", "probability", "integer", "features", "chunk", "lemma", "label" or "tag".

    A "label" is a dependency relation or an entity type without a B- or I- prefix.
    """
    counts = Counter(values)
    if not (present := counts.keys() - {"", MISSING}):
        return "empty"
    for kind, pattern in _PATTERNS_BY_KIND.items():
        if all(map(pattern.fullmatch, present)):
            return kind
    pairs = list(zip(forms, values, strict=True))
    pairs = [pair for pair in pairs if pair[0][:1].isalpha()] or pairs
    if 5 * sum(_resembles_lemma(*pair) for pair in pairs) >= 2 * len(pairs):
        return "lemma"
    relations = set(_RELATIONS.split()) - {"det", "punct", "aux", "conj", "cc", "prep"}
    relation_count = sum(
        n for value, n in counts.items() if value.partition(":")[0].lower() in relations
    )
    return "label" if 4 * relation_count > len(values) or 2 * counts["O"] > len(values) else "tag"


def _resembles_lemma(form: str, value: str) -> bool:
    is_similar = not value.isupper() and value[:1].lower() == form[:1].lower()
    return is_similar or value == form or value in UNKNOWN_LEMMAS


def are_known_tags(values: Sequence[str]) -> bool:
    """Return whether most of `values` that have letters are Penn or universal tags."""
    values = [value for value in values if value[:1].isalpha()]
    return 2 * sum(value in _KNOWN_TAGS for value in values) > len(values)


def resembles_tags(values: Sequence[str]) -> bool:
    """Return whether `values` are mostly in capitals, or repeat as only tags do."""
    if not any(value[:1].isalpha() for value in values):
        return False
    if len(values) >= _MIN_ROWS_FOR_STATISTICS and 4 * len(set(values)) <= len(values):
        return True
    return 3 * sum(value == value.upper() for value in values) >= 2 * len(values)


def assign_header_roles(header: Sequence[str], columns: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return the role of each of `columns`, given their headings."""
    kinds = list(map(classify_heading, header))
    form_indices = [index for index, kind in enumerate(kinds) if kind == FORM]
    form_index = min(form_indices, key=lambda index: header[index].lower() == "text")
    roles = [SKIP] * len(header)
    roles[form_index] = FORM
    for index, kind in enumerate(kinds):
        if kind == INDEX:
            roles[index] = _classify_numbering(columns[index]) or SKIP
        elif kind in (SENTENCE, DOCUMENT) or (kind in COLUMN_NAMES and kind not in roles):
            roles[index] = kind
    for generic_kind in ("pos", "tag"):
        for index in (index for index, kind in enumerate(kinds) if kind == generic_kind):
            free_roles = [name for name in TAGSETS if name not in roles]
            is_tag = classify_column(columns[index], columns[form_index]) == "tag"
            if len(free_roles) == len(TAGSETS) or (free_roles and is_tag):
                roles[index] = free_roles[0]
    return tuple(roles)


def infer_roles(
    columns: Sequence[Sequence[str]], require_tags: bool
) -> tuple[tuple[str, ...], bool]:
    """Return the most probable role of each of `columns`, and whether the content leaves no doubt.

    The convention is any sentence and word numbers, the word, and then tags in any order with
    lemmas, features, chunk labels and probabilities.
    """
    roles: list[str] = []
    while len(roles) + 1 + require_tags < len(columns):
        numbering = _classify_numbering(columns[len(roles)])
        if numbering is None or are_known_tags(columns[len(roles) + 1]):
            break
        roles.append(numbering)
    forms, *others = columns[len(roles) :]
    if len(forms) > 2 and others and _are_swapped(forms, others[0]):
        return (*roles, "universal", FORM, *[SKIP] * (len(others) - 1)), False
    roles.append(FORM)

    kinds = [classify_column(column, forms) for column in others]
    if len(others) == 1 and (kinds != ["lemma"] or len(forms) < _MIN_ROWS_FOR_STATISTICS):
        kinds = ["tag"]
    elif others and "tag" not in kinds and kinds[0] == "integer":
        kinds[0] = "tag"
    tag_columns = [column for column, kind in zip(others, kinds, strict=True) if kind == "tag"]
    is_certain = len(tag_columns) in (1, 2) and not {"integer", "label"} & set(kinds)
    tag_roles = list(TAGSETS)
    if len(tag_columns) > 1:
        first, second = tag_columns[:2]
        if (
            set(second) <= UPOS_TAG_SET | TWELVE_TAG_SET
            and not set(first) <= UPOS_TAG_SET | TWELVE_TAG_SET
        ):
            tag_roles.reverse()
        elif not _is_refinement(first, second):
            tag_roles, is_certain = tag_roles[:1], False
    for kind in kinds:
        if kind == "tag" and tag_roles:
            roles.append(tag_roles.pop(0))
        else:
            is_certain &= kind not in roles
            roles.append(kind if kind in COLUMN_NAMES and kind not in roles else SKIP)
    # In the CoNLL formats, the columns after a word's lemma and tags are syntax.
    is_conll = roles[:3] == [INDEX, FORM, "lemma"] and len(roles) in (8, 10) and kinds[1] == "tag"
    return tuple(roles), is_certain or is_conll or not require_tags


def _classify_numbering(values: Sequence[str]) -> str | None:
    """Return INDEX if `values` count words, SENTENCE if they count sentences, or else None."""
    values = [value for value in values if not re.fullmatch(r"\d+[-.]\d+", value)]
    if len(values) < 2 or not all(re.fullmatch(r"[0-9]{0,18}", value) for value in values):
        return None
    pairs = list(pairwise(int(value) for value in values if value))
    if (
        "" not in values
        and any(a + 1 == b for a, b in pairs)
        and all(b in (a + 1, int(values[0])) for a, b in pairs)
    ):
        is_constant_at_first = (
            len(pairs) > 1 and all(a <= b for a, b in pairs) and values[0] == values[1]
        )
        return SENTENCE if is_constant_at_first else INDEX
    return SENTENCE if values[0] and all(b in (a, a + 1) for a, b in pairs) else None


def _are_swapped(forms: Sequence[str], tags: Sequence[str]) -> bool:
    if are_known_tags(forms) and not are_known_tags(tags):
        return True
    return len(forms) >= _MIN_ROWS_FOR_STATISTICS and 2 * len(set(forms)) < len(set(tags))


def _is_refinement(coarse: Sequence[str], fine: Sequence[str]) -> bool:
    """Return whether a value in `fine` mostly determines the one in `coarse`."""
    best_counts: dict[str, int] = {}
    for (_, value), count in Counter(zip(coarse, fine, strict=True)).most_common():
        best_counts.setdefault(value, count)
    is_universal = set(coarse) <= UPOS_TAG_SET
    return sum(best_counts.values()) >= (0.5 if is_universal else 0.75) * len(coarse)
