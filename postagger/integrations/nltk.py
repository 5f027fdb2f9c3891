"""Replacements for `nltk.pos_tag` and `nltk.pos_tag_sents` that need no download."""

from collections.abc import Iterable
from functools import cache

from postagger.corpus.tagsets import PENN_TO_TWELVE
from postagger.errors import InputError
from postagger.runtime.gc_control import pause_gc
from postagger.tagging.tagger import Tagger, load


def pos_tag(
    tokens: Iterable[str], tagset: str | None = None, lang: str = "eng"
) -> list[tuple[str, str]]:
    """Return (word, tag) for one sentence: Penn tags, or with tagset="universal" NLTK's twelve."""
    tagged = _get_tagger(tagset, lang).tag(tokens)
    return _map_to_universal(tagged) if tagset == "universal" else tagged


def pos_tag_sents(
    sentences: Iterable[Iterable[str]], tagset: str | None = None, lang: str = "eng"
) -> list[list[tuple[str, str]]]:
    """Return the result of `pos_tag` for each sentence."""
    tagged = _get_tagger(tagset, lang).tag_sents(sentences)
    with pause_gc():
        return list(map(_map_to_universal, tagged)) if tagset == "universal" else tagged


def _map_to_universal(tagged: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(word, PENN_TO_TWELVE[tag]) for word, tag in tagged]


def _get_tagger(tagset: str | None, lang: str) -> Tagger:
    if lang != "eng":
        raise NotImplementedError(
            f"pos_tag knows only English (lang='eng'); for {lang!r}, use postagger.train"
        )
    if tagset not in (None, "", "en-ptb", "universal"):
        raise InputError(f"unknown tagset {tagset!r}; use None for Penn tags, or 'universal'")
    return _load_english()


@cache
def _load_english() -> Tagger:
    return load("en", "fine")
