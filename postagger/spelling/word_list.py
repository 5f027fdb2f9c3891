"""Personal word lists, including the personal dictionaries of Aspell and Hunspell."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from postagger.errors import InputError
from postagger.spelling.letters import compute_case_mask, is_encodable, normalize_apostrophes
from postagger.spelling.model import SpellingModel
from postagger.storage.paths import PathLike, get_display_name
from postagger.storage.text_input import read_text

PERSONAL_WORD_COUNT = 20.0  # the minimum count of a personal word
FORBIDDEN_WORD_COUNT = 0.001

_ASPELL_ENCODING = re.compile(rb"personal_(?:ws|repl)-\S+ +\S+ +\d+ +([\w-]+)")
_ASPELL_MISSPELLING = re.compile(r"^\S+", re.MULTILINE)
# A comment, Aspell's header, or Hunspell's affix flags.
_IGNORED = re.compile(r"#[^\r\n]*|\Apersonal_ws-[^\r\n]*|(?<=\w)/[A-Z]+\b")
_WORD = r"\w+(?:['’]\w+)*"
_ENTRY = re.compile(
    rf"(?<![^\r\n])[ \t]*(\*{_WORD}|{_WORD}/{_WORD})(?=[ \t]*(?![^\r\n]))|({_WORD})"
)

# The affixes of Hunspell's English dictionaries.
_PREFIXES = ("re", "in", "un", "de", "dis", "con", "pro")
_SUFFIXES = (
    *("s", "'s", "ed", "ing", "ings", "er", "ers", "est", "ly", "ness"),
    *("ion", "ions", "ive", "able", "ment"),
)


def read_word_list(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """Return the entries of a word list, for `Corrector.with_words`.

    Words may be separated by line ends, spaces or punctuation. An encoding in Aspell's header
    overrides `encoding`. Hunspell's `*word` and `word/model` each occupy a line, and are one entry.
    """
    text = read_text(path, _read_declared_encoding(Path(path)) or encoding)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{get_display_name(path)}, line {line}: a word list cannot contain NUL characters; "
            "if it is text, pass its `encoding`, such as utf-16-le"
        )
    if text.startswith("personal_repl-"):  # Each line is a misspelling and its replacement.
        text = _ASPELL_MISSPELLING.sub("", text.partition("\n")[2])
    return [special or word for special, word in _ENTRY.findall(_IGNORED.sub("", text))]


def _read_declared_encoding(path: Path) -> str | None:
    if not path.is_file():  # A pipe can be read only once.
        return None
    with path.open("rb") as file:
        header = _ASPELL_ENCODING.match(file.readline(200))
    return header[1].decode() if header else None


def add_personal_words(model: SpellingModel, entries: Iterable[str]) -> SpellingModel:
    """Return `model` with the word list `entries`. Words that are not encodable are ignored."""
    accepted, forbidden = [], []
    for entry in map(normalize_apostrophes, entries):
        word, _, example = entry.partition("/")
        if word.startswith("*"):
            forbidden.append(word[1:])
        else:
            accepted += [word, *(_inflect_like(model, word, example) if word and example else ())]
    accepted, forbidden = (list(filter(is_encodable, words)) for words in (accepted, forbidden))
    lexicon, word_ids = model.lexicon.append_words(accepted + forbidden)
    accepted_ids, forbidden_ids = np.split(word_ids, [len(accepted)])
    lexicon.is_personal[word_ids] = True
    lexicon.case_masks[accepted_ids] = [compute_case_mask(word) for word in accepted]
    lexicon.counts[accepted_ids] = np.maximum(lexicon.counts[accepted_ids], PERSONAL_WORD_COUNT)
    lexicon.is_candidate[accepted_ids] = True
    lexicon.counts[forbidden_ids] = FORBIDDEN_WORD_COUNT
    lexicon.is_candidate[forbidden_ids] = False
    return SpellingModel(lexicon.sort_by_count(), model.edit_costs)


def _inflect_like(model: SpellingModel, word: str, example: str) -> Iterator[str]:
    """Yield `word` with each combination of affixes that the dictionary has for `example`."""
    for prefix in ("", *_PREFIXES):
        if model.has_word(prefix + example):
            for suffix in ("", *_SUFFIXES):
                if model.has_word(prefix + _append_suffix(example, suffix)):
                    yield prefix + _append_suffix(word, suffix)


def _append_suffix(word: str, suffix: str) -> str:
    """Append `suffix` by the regular rules of English spelling."""
    if suffix in ("", "'s"):
        return word + suffix
    if re.search("[^aeiou]y$", word) and not suffix.startswith("i"):
        return word[:-1] + ("ies" if suffix == "s" else f"i{suffix}")
    if suffix == "s":
        return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    return (word.removesuffix("e") if suffix[0] in "aei" else word) + suffix
