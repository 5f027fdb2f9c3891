"""The word list: SCOWL, whose files are named spelling-category.level, by descending frequency."""

import unicodedata
from pathlib import Path

from postagger.spelling.letters import is_encodable
from postagger.spelling.lexicon import SpellingLexicon

# The pseudo-count of a word at each level.
LEVEL_COUNTS = {10: 8, 20: 4, 35: 1.5, 40: 1, 50: 0.5, 55: 0.3, 60: 0.2, 70: 0.05, 80: 0.01}
MAX_CANDIDATE_LEVEL = 70


def read_scowl(directory: Path) -> SpellingLexicon:
    groups: dict[tuple[float, bool], set[str]] = {}
    for path in sorted(directory.iterdir()):
        level = int(path.suffix[1:])
        if level in LEVEL_COUNTS:
            is_minor = any(part in path.name for part in ("variant_2", "variant_3", "abbreviat"))
            is_name = "upper" in path.name or "proper" in path.name
            count = LEVEL_COUNTS[level] / (
                4 if is_minor or is_name or "variant" in path.name else 1
            )
            is_candidate = level <= (50 if is_minor else 60 if is_name else MAX_CANDIDATE_LEVEL)
            words = strip_accents(path.read_text("utf-8")).split()
            groups.setdefault((count, is_candidate), set()).update(
                word
                for word in words
                if is_encodable(word) and ("contractions" in path.name or not word.endswith("'s"))
            )
    lexicon = SpellingLexicon.create_empty()
    for (count, is_candidate), group in sorted(groups.items(), reverse=True):
        lexicon = lexicon.with_words(sorted(group, key=str.lower), count, is_candidate=is_candidate)
    return lexicon


def strip_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text)
    return "".join(char for char in decomposed if not unicodedata.combining(char))
