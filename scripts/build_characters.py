"""Rebuild postagger/text/characters.npz: each code point's category and lookup properties.

The table is shipped, not computed at start-up, which would take a fifth of a second and would tie
tokens and saved models to one Python's version of Unicode.
"""

import unicodedata
from pathlib import Path

import numpy as np
import regex  # type: ignore[import-untyped]

from postagger.text.normalization import (
    ALWAYS_CHANGES,
    COMPOSES_WITH_NEXT,
    COMPOSES_WITH_PREVIOUS,
    normalize_word,
)

# In the order of the constants in postagger/text/characters.py. The last match wins.
CATEGORY_PATTERNS = [
    r"[\p{L}\p{Cn}\p{Co}]",
    r"[\p{Lu}\p{Lt}]",
    r"\p{Ll}",
    r"\p{Nd}",
    r"[\p{M}\p{Cf}\p{Emoji_Modifier}]",
    r"(?=\p{L})[\p{Han}\p{Hiragana}]",
    r"(?![©®™‼⁉])[\p{Extended_Pictographic}\p{Regional_Indicator}]",
    r"[\p{Sentence_Terminal}…]",
    r"[\p{Pe}\p{Pf}\"']",
    r"(?!\p{Emoji_Modifier})(?![\p{Extended_Pictographic}\p{Regional_Indicator}])"
    r"(?![\p{Sentence_Terminal}…\p{Pe}\p{Pf}\"'])[\p{P}\p{S}\p{No}\p{Nl}\p{Cc}\p{Cs}]|[©®™]",
    r"[\s\x1c-\x1f]",
    r"[\n\v\f\r\x85\u2028\u2029]",
]
LAST_LATIN = 0x1F00
IGNORED = r"[\u0300-\u036f\ufe00-\ufe0f\p{Cf}]"
LOOKALIKES = {"'": "‘’‚‛′ʼ´`", '"': "“”„‟″«»", "-": "‐‑‒–−", " ": "\u00a0\u202f"}


def fold_character(character: str) -> int:
    """Return the folded code point of `character`, or 0 if lookup ignores it."""
    if regex.match(IGNORED, character):
        return 0
    for plain, variants in LOOKALIKES.items():
        if character in variants:
            return ord(plain)
    normalized = unicodedata.normalize("NFKC", character.upper().lower())
    return ord(normalized if len(normalized) == 1 else character.lower()[0])


def strip_accent(character: str) -> int:
    """Return the lower-case ASCII base letter of `character`, or 0 if it has none."""
    normalized = regex.sub(IGNORED, "", unicodedata.normalize("NFKD", character.lower()))
    return ord(normalized) if regex.fullmatch("[a-z]", normalized) else 0


def compute_normalization_flags(characters: str) -> np.ndarray:
    """Return the flags of each character for the NFC quick check in `normalization`."""
    flags = np.zeros(len(characters), np.uint8)
    for code, character in enumerate(characters):
        parts = unicodedata.decomposition(character).split()
        if normalize_word(f"-{character}") != f"-{character}":
            flags[code] |= ALWAYS_CHANGES
        elif parts and not parts[0].startswith("<"):
            flags[[code, int(parts[0], 16)]] |= COMPOSES_WITH_NEXT
    flags[[match.start() for match in regex.finditer(r"\p{NFC_QC=M}", characters)]] |= (
        COMPOSES_WITH_PREVIOUS
    )
    flags[0x1100:0x1113] |= COMPOSES_WITH_NEXT  # Hangul composes by formula: leading consonants
    flags[0xAC00:0xD7A4:28] |= COMPOSES_WITH_NEXT  # and syllables with no trailing consonant
    return flags


def main() -> None:
    characters = "".join(map(chr, range(0x20000)))
    categories = np.zeros(len(characters), np.uint8)
    for category, pattern in enumerate(CATEGORY_PATTERNS):
        categories[[match.start() for match in regex.finditer(pattern, characters)]] = category
    folded = np.array([fold_character(character) for character in characters], np.int32)
    changed = np.flatnonzero(folded != np.arange(len(folded))).astype(np.int32)
    latin = np.array([strip_accent(character) for character in characters[:LAST_LATIN]], np.uint8)
    path = Path(__file__).parents[1] / "postagger" / "text" / "characters.npz"
    np.savez_compressed(
        path,
        kinds=categories,
        changed=changed,
        folded=folded[changed],
        latin=latin,
        combining_classes=np.array(list(map(unicodedata.combining, characters)), np.uint8),
        normalization_flags=compute_normalization_flags(characters),
    )


if __name__ == "__main__":
    main()
