"""The known tag sets, and the maps between them."""

import re
from collections.abc import Iterable

TWELVE_TAGS = "NLTK's 12 universal tags"

# The twelve tags of Petrov, Das and McDonald, and how Universal Dependencies' 17 differ from them.
TWELVE_TAG_SET = {
    ".",
    "ADJ",
    "ADP",
    "ADV",
    "CONJ",
    "DET",
    "NOUN",
    "NUM",
    "PRON",
    "PRT",
    "VERB",
    "X",
}
TWELVE_TO_UPOS = {".": "PUNCT", "PRT": "PART", "CONJ": "CCONJ"}
UPOS_TO_TWELVE = {
    "AUX": "VERB", "CCONJ": "CONJ", "INTJ": "X", "PART": "PRT", "PROPN": "NOUN", "PUNCT": ".",
    "SCONJ": "ADP", "SYM": ".",
}  # fmt: skip
UPOS_TAG_SET = TWELVE_TAG_SET - set(TWELVE_TO_UPOS) | set(UPOS_TO_TWELVE)

# NLTK's map, with the five tags that it lacks: HYPH, NFP, AFX, ADD and GW.
PENN_TO_TWELVE = {
    penn_tag: tag
    for tag, penn_tags in {
        ".": "# $ '' `` , . : -LRB- -RRB- HYPH NFP",
        "ADJ": "JJ JJR JJS AFX",
        "ADP": "IN",
        "ADV": "RB RBR RBS WRB",
        "CONJ": "CC",
        "DET": "DT EX PDT WDT",
        "NOUN": "NN NNP NNPS NNS",
        "NUM": "CD",
        "PRON": "PRP PRP$ WP WP$",
        "PRT": "POS RP TO",
        "VERB": "MD VB VBD VBG VBN VBP VBZ",
        "X": "FW LS SYM UH ADD GW",
    }.items()
    for penn_tag in penn_tags.split()
}

# Patterns over Brown's tags. The first match wins.
_BROWN_PATTERNS = {
    "X": r"FW.*|NIL|DO\+PPSS|WDT\+\w+\+.*",
    "VERB": r"(BE|DO|HV|MD|VB).*",
    "PRT": r".*\+(BE|DO|HV|MD|VB).*|WRB\+IN|(AP|JJ|RB)\$|AB[LN]|(EX|RP|TO|UH).*",
    "NOUN": r"(N|PN|CD\$).*",
    "PRON": r"PP(\$\$|[LOS].*)|WP[OS]",
    "DET": r"ABX|AT|DT.*|PP\$|WDT|WP\$",
    "ADJ": r"(AP|JJ|OD).*",
    "ADV": r"\*|(W?QL|W?R).*",
    "ADP": r"CS|IN.*",
    "CONJ": r"CC",
    "NUM": r"CD",
    ".": r"\W+",
}

# Tags that identify a tag set.
DISTINCTIVE_TAGS = {
    "Brown tags": {"AT", "BEZ", "BEDZ", "PPS", "PPSS", "NP", "CS"},
    "Penn tags": {"NNP", "PRP", "VBP", "PRP$"},
}


def map_brown_to_twelve(tag: str) -> str:
    """Return what `nltk.tag.map_tag("brown", "universal", tag)` returns."""
    base_tag = re.sub(r"(-(TL|HL|NC|T|N))+$", "", tag)
    matches = (name for name, pattern in _BROWN_PATTERNS.items() if re.fullmatch(pattern, base_tag))
    return next(matches, "X")


def identify_tagset(tags: Iterable[str]) -> str:
    """Return the name of the tag set that `tags` are from."""
    tags = set(tags)
    if tags <= UPOS_TAG_SET:
        return "UPOS"
    if tags <= TWELVE_TAG_SET:
        return TWELVE_TAGS
    name = max(DISTINCTIVE_TAGS, key=lambda name: len(tags & DISTINCTIVE_TAGS[name]))
    return name if len(tags & DISTINCTIVE_TAGS[name]) > 1 else "the corpus's own tags"
