"""NLTK's `TaggerI` interface, without importing NLTK until the program does."""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

lazy from nltk.tag.api import TaggerI

from postagger.corpus.annotations import TAGSETS

if TYPE_CHECKING:
    from postagger.tagging.tagger import Tagger

type GoldSentences = Iterable[Iterable[tuple[str, str]]]


def register_with_nltk(tagger_class: type) -> None:
    """Make `tagger_class` a virtual subclass of `TaggerI`, if NLTK has been imported."""
    if interface := getattr(sys.modules.get("nltk.tag.api"), "TaggerI", None):
        interface.register(tagger_class)


def compute_nltk_score(tagger: Tagger, name: str, gold: GoldSentences, **options: Any) -> Any:
    """Call the method `name` of `TaggerI`, on the tag set that the `gold` sentences use."""
    sentences = list(map(list, gold))
    gold_tags = {tag for sentence in sentences for _, tag in sentence}
    tagset = max(
        (tagger.tagset, *TAGSETS), key=lambda name: len(gold_tags & set(tagger.model.tags(name)))
    )

    class SingleTagsetTagger(TaggerI):
        tag = staticmethod(partial(tagger.tag, tagset=tagset))
        tag_sents = staticmethod(partial(tagger.tag_sents, tagset=tagset))

    return getattr(SingleTagsetTagger(), name)(sentences, **options)


class BackoffAdapter:
    """NLTK asks a backoff tagger for one token at a time, so this caches the current sentence."""

    def __init__(self, tagger: Tagger) -> None:
        self.tag, self.tag_sents = tagger.tag, tagger.tag_sents
        self._cached: tuple[object, list[str], list[tuple[str, str]]] = None, [], []

    def choose_tag(self, tokens: Sequence[str], index: int, history: Sequence[str]) -> str:
        cached_history, words, tagged = self._cached
        # NLTK extends one `history` list through a sentence, so its identity avoids a comparison.
        is_continued = bool(history) and history is cached_history and len(words) == len(tokens)
        if not is_continued:
            if words != list(tokens):
                words, tagged = list(tokens), self.tag(tokens)
            self._cached = history, words, tagged
        return tagged[index][1]

    tag_one = choose_tag
