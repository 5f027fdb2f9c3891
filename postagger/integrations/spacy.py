"""The spaCy component, `nlp.add_pipe("postagger")`.

spaCy imports this module for every pipeline that it makes, so the tagger is imported on first use.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

lazy from postagger.integrations.spacy_annotation import annotate_docs
lazy from postagger.tagging.tagger import Tagger, load

_MODEL_FILE = "model.npz"


class Component:
    """Sets `pos_`, `tag_`, `lemma_` and `morph` on spaCy's own tokens.

    `lemmas` and `features` default to whether the model has them. A token's existing lemma or
    features are replaced only with `overwrite`.
    """

    def __init__(
        self,
        model: str,
        lemmas: bool | None = None,
        features: bool | None = None,
        overwrite: bool = False,
    ) -> None:
        self.model, self.lemmas, self.features, self.overwrite = model, lemmas, features, overwrite

    @cached_property
    def _tagger(self) -> Tagger:
        """Loaded on first use, so that a saved pipeline does not need the original model file."""
        return load(self.model)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate_docs([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            for _, group in groupby(batch, attrgetter("vocab")):
                self._annotate_docs(list(group))
            yield from batch

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        examples = list(examples)
        scores: dict[str, Any] = {}
        for attribute in ("pos", "tag", "lemma"):
            scores |= Scorer.score_token_attr(examples, attribute)
        return scores | Scorer.score_token_attr(
            examples, "morph", getter=lambda token, _: str(token.morph), missing_values=set()
        )

    def to_bytes(self, **_: Any) -> bytes:
        return self._tagger.to_bytes()

    def from_bytes(self, data: bytes, **_: Any) -> Component:
        self._tagger = Tagger.from_bytes(data, self.model)
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        self._tagger.save(Path(path, _MODEL_FILE))

    def from_disk(self, path: str | Path, **_: Any) -> Component:
        return self.from_bytes(Path(path, _MODEL_FILE).read_bytes())

    def _annotate_docs(self, docs: list[Doc]) -> None:
        columns = self._tagger.model.columns
        annotate_docs(
            self._tagger,
            docs,
            lemmas="lemma" in columns if self.lemmas is None else self.lemmas,
            features="features" in columns if self.features is None else self.features,
            overwrite=self.overwrite,
        )


@Language.factory(
    "postagger",
    default_config={"model": "en", "lemmas": None, "features": None, "overwrite": False},
    assigns=["token.pos", "token.tag", "token.lemma", "token.morph"],
    default_score_weights=dict.fromkeys(["pos_acc", "tag_acc", "lemma_acc", "morph_acc"]),
)
def make_component(
    nlp: Language,
    name: str,
    model: str,
    lemmas: bool | None,
    features: bool | None,
    overwrite: bool,
) -> Component:
    return Component(model, lemmas, features, overwrite)
