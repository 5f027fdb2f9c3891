"""The records that `Tagger.tag_text` and `Tagger.n_best` return."""

from typing import NamedTuple


class Token(NamedTuple):
    """A word of running text. `start` and `end` are character offsets into that text."""

    text: str
    tag: str  # in the requested tag set
    universal: str
    fine: str
    start: int
    end: int
    probability: float | None  # of `tag`, if requested

    @property
    def lemma(self) -> str | None:
        """The lemma, if requested."""
        return None

    @property
    def features(self) -> str | None:
        """The morphological features, as in `Number=Plur|Person=3`, if requested."""
        return None


class _AnalysisFields(NamedTuple):
    text: str
    tag: str
    universal: str
    fine: str
    start: int
    end: int
    probability: float | None
    lemma: str | None
    features: str | None


class AnalyzedToken(_AnalysisFields, Token):  # type: ignore[misc]
    """A Token that also holds `lemma` and `features`. A plain Token unpacks into seven values."""

    __slots__ = ()


class ScoredTags(NamedTuple):
    tags: list[str]
    probability: float  # of the best path that has these tags
