"""The Tagger: one interface to every model."""

import hashlib
import io
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.ragged import compute_row_indices, compute_row_offsets, split_rows
from postagger.corpus.annotations import TAGSETS, Column, Predictions, get_column_index
from postagger.errors import InputError, require_extra
from postagger.hmm.sparse import Lattice, Transitions
from postagger.runtime.gc_control import pause_gc
from postagger.storage.atomic_write import open_atomically
from postagger.storage.paths import PathLike, check_output
from postagger.tagging.decoder import Decoder
from postagger.tagging.decoding import BEST_PATH_SEARCH, IMPOSSIBLE, Search
from postagger.tagging.lexicon.user_lexicon import (
    LexiconEntry,
    LexiconMapping,
    apply_user_entries,
    parse_entries,
    read_lexicon,
    resolve_entries,
)
from postagger.tagging.model import TaggerModel
from postagger.tagging.n_best import check_n_best, find_best_paths
from postagger.tagging.nltk_adapter import (
    BackoffAdapter,
    GoldSentences,
    compute_nltk_score,
    register_with_nltk,
)
from postagger.tagging.results import AnalyzedToken, ScoredTags, Token
from postagger.tagging.serialization import compute_file_digest, read_model, write_model
from postagger.text import Tokens, encode
from postagger.text.normalization import normalize_words
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.spans import Spans
from postagger.text.string_lists import build_rows, list_sentences
from postagger.text.tokenizer import Tokenizer
from postagger.text.tokens import compute_character_offsets
lazy from postagger.storage.model_directory import find_installed_model, is_language_code
lazy from postagger.tables import arrow
lazy from postagger.tagging.column_predictors import FeaturePredictor, LemmaPredictor

MODEL_DIRECTORY = Path(__file__).parents[1] / "models"
SHIPPED_NAMES = ("en", "en-hmm", "brown")

# More sentences are likely to include a word that needs normalizing, which fails `tag_lists`.
_MAX_SINGLE_CALL_SENTENCES = 100

type Sentences = Iterable[Iterable[str]]


class Tagger:
    """A model that tags. Its results never change, so threads may share it.

    Methods return tags of the tagger's own `tagset` unless given another. It is also an NLTK
    `TaggerI`, with `accuracy`, `confusion` and the rest, and can be another tagger's `backoff`.
    """

    def __init__(
        self,
        model: TaggerModel,
        name: str = "unsaved model",
        tagset: str = "universal",
        lexicon: Sequence[LexiconEntry] = (),
        file_digest: str | None = None,
    ) -> None:
        self.model = model
        self.name = name
        self.tagset = TAGSETS[get_column_index(tagset)]
        self._entries = resolve_entries(model, lexicon) if lexicon else []
        self._file_digest = file_digest
        register_with_nltk(Tagger)

    def __repr__(self) -> str:
        return f"<Tagger {self.name}: {self.model.method.upper()}, {len(self.model.labels)} labels>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger.from_bytes, (self.to_bytes(), self.name, self.tagset, self._entries)

    def tag(self, tokens: Iterable[str], tagset: str | None = None) -> list[tuple[str, str]]:
        """Return the (word, tag) pairs of one sentence."""
        return self._tag_sentences([tokens], tagset, with_words=True)[0]

    def tag_sents(
        self, sentences: Sentences, tagset: str | None = None
    ) -> list[list[tuple[str, str]]]:
        """Return the (word, tag) pairs of each sentence."""
        return self._tag_sentences(sentences, tagset, with_words=True)

    def predict(self, sentences: Sentences, tagset: str | None = None) -> list[list[str]]:
        """Return the tags alone, which is the fastest way."""
        return self._tag_sentences(sentences, tagset, with_words=False)

    def lemmatize(self, sentences: Sentences) -> list[list[str]]:
        """Return the lemma of each token of each sentence."""
        tokens = Tokens.from_sentences(sentences)
        lemmas = self.annotate(tokens, lemmas=True).annotations["lemma"]
        return build_rows(lemmas.values.to_strings(), lemmas.ids, np.diff(tokens.sentence_starts))

    def tag_text(
        self,
        text: str,
        tagset: str | None = None,
        *,
        tokenizer: str | None = None,
        probabilities: bool = False,
        lemmas: bool = False,
        features: bool = False,
    ) -> list[list[Token]]:
        """Segment running text into sentences of words, as in the model's corpus, and tag them."""
        if not isinstance(text, str):
            raise TypeError(
                f"tag_text takes a string, not {type(text).__name__}; for tokens, use tag"
            )
        words, source, _ = self.get_tokenizer(tokenizer).segment(encode(text))
        predictions = self.annotate(
            words, tagset, probabilities=probabilities, lemmas=lemmas, features=features
        )
        annotations = predictions.annotations
        tags = {name: self._tag_names[name][annotations[name].ids].tolist() for name in TAGSETS}
        columns = [
            words.words(),
            tags[tagset or self.tagset],
            *tags.values(),
            *compute_character_offsets(source.data, np.stack(source[1:])).tolist(),
            repeat(None)
            if predictions.probabilities is None
            else predictions.probabilities.tolist(),
        ]
        if lemmas or features:
            columns += [
                annotations[name].to_strings() if name in annotations else repeat(None)
                for name in ("lemma", "features")
            ]
        token_class = repeat(AnalyzedToken if lemmas or features else Token)
        with pause_gc():
            tokens = list(
                map(tuple.__new__, token_class, zip(*columns, strict=False), strict=False)
            )
            return split_rows(tokens, words.sentence_starts)

    def tag_texts(
        self,
        texts: Any,
        tagset: str | None = None,
        *,
        tokenizer: str | None = None,
        probabilities: bool = False,
        lemmas: bool = False,
        features: bool = False,
    ) -> Any:
        """Tag a list, Series or Arrow array of texts into a `pyarrow.Table` with a row per word."""
        require_extra("tables", "pyarrow")
        return arrow.tag_texts(
            self,
            texts,
            tagset,
            tokenizer=tokenizer,
            probabilities=probabilities,
            lemmas=lemmas,
            features=features,
        )

    def probabilities(
        self, sentences: Sentences, tagset: str | None = None
    ) -> list[list[tuple[str, str, float]]]:
        """Return (word, tag, the tag's posterior probability) for each token of each sentence."""
        listed, tagset = list_sentences(sentences), tagset or self.tagset
        predictions = self.annotate(Tokens.from_sentences(listed), tagset, probabilities=True)
        assert predictions.probabilities is not None
        tags = iter(self._tag_names[tagset][predictions.annotations[tagset].ids].tolist())
        probabilities = iter(predictions.probabilities.tolist())
        with pause_gc():
            return [list(zip(words, tags, probabilities, strict=False)) for words in listed]

    def n_best(
        self, sentences: Sentences, n: int, tagset: str | None = None
    ) -> list[list[ScoredTags]]:
        """Return for each sentence up to `n` different tag sequences, best first."""
        tokens = Tokens.from_sentences(sentences)
        paths = self.annotate(tokens, tagset, n_best=n).paths
        assert paths is not None
        lengths = np.diff(tokens.sentence_starts)
        names = self._tag_names[tagset or self.tagset][paths.label_ids].tolist()
        with pause_gc():
            tags = split_rows(names, compute_row_offsets(lengths[paths.sentences]))
            scored = list(map(ScoredTags, tags, paths.probabilities.tolist(), strict=True))
            return split_rows(scored, np.searchsorted(paths.sentences, np.arange(len(lengths) + 1)))

    def annotate(
        self,
        tokens: Tokens,
        tagset: str | None = None,
        *,
        probabilities: bool = False,
        n_best: int | None = None,
        lemmas: bool = False,
        features: bool = False,
        allow_impossible: bool = False,
    ) -> Predictions:
        """Tag spans of bytes, creating no Python strings. `tagset` applies to the uncertainty.

        A sentence that an unsmoothed model cannot generate is an error, unless `allow_impossible`.
        """
        model, tokens = self.model, self._normalize(tokens)
        state_tags = self._state_tags[TAGSETS[get_column_index(tagset or self.tagset)]]
        self.check_columns(lemmas=lemmas, features=features)
        if n_best is not None:
            check_n_best(n_best)
        states, is_impossible = self._decoder.decode_tokens(tokens), None
        if model.smoothing.pseudo_count == 0:
            is_impossible = self._find_impossible(tokens, states, allow_impossible)
        label_ids = model.state_labels[states]
        annotations = {name: Column(tags, label_ids) for name, tags in self._tag_spans.items()}
        if lemmas:
            annotations["lemma"] = self._lemma_predictor.predict(tokens, label_ids)
        if features:
            annotations["features"] = self._feature_predictor.predict(tokens, label_ids)
        decoder, posteriors, paths = self._decoder, None, None
        if probabilities:
            posteriors = decoder.compute_tag_probabilities(tokens, state_tags, state_tags[states])
        if n_best is not None:
            paths = find_best_paths(decoder, tokens, state_tags, model.state_labels, int(n_best))
        return Predictions(annotations, posteriors, paths, is_impossible)

    def check_columns(self, *, lemmas: bool = False, features: bool = False) -> None:
        """Raise InputError if lemmas or features are requested and the model lacks them."""
        for is_requested, column, noun in (
            (lemmas, "lemma", "lemmas"),
            (features, "features", "features"),
        ):
            if is_requested and column not in self.model.columns:
                raise InputError(
                    f"{self.name} has no {noun}; use the model en or en-hmm, or train one on a "
                    "corpus that has them, such as a Universal Dependencies treebank"
                )

    def compute_tag_posteriors(self, tokens: Tokens, tag_ids: Ints, tagset: str) -> Floats:
        """Return the posterior of one tag per word, given as an index into `model.tags(tagset)`."""
        tokens, tag_ids = self._normalize(tokens), tag_ids.astype(np.int64, copy=False)
        return self._decoder.compute_tag_probabilities(tokens, self._state_tags[tagset], tag_ids)

    def build_lattice(
        self, tokens: Tokens, search: Search | None = BEST_PATH_SEARCH
    ) -> tuple[Lattice, Transitions]:
        """Return the lattice of `search`, or if it is None that of every label at every word."""
        decoder, tokens = self._decoder, self._normalize(tokens)
        lattice = (
            decoder.build_full_lattice(tokens, self.model.state_labels)
            if search is None
            else decoder.build_lattice(tokens, search)
        )
        return lattice, decoder.scorer.transitions

    def get_tokenizer(self, name: str | None = None) -> Tokenizer:
        """Return the model's own tokenizer, or the rules of the convention `name`."""
        if name is None or name == self.model.tokenizer.name:
            return self.model.tokenizer
        if name == "learned":
            raise InputError(
                f"{self.name} has no learned tokenizer; omit `tokenizer`, or train a model on a "
                "corpus that records its spacing"
            )
        return RuleTokenizer(name)

    def with_lexicon(self, lexicon: PathLike | LexiconMapping, encoding: str = "utf-8") -> Tagger:
        """Return a tagger that confines words to given tags: from a file, or as {word: tags}."""
        entries = (
            parse_entries(lexicon)
            if isinstance(lexicon, Mapping)
            else read_lexicon(lexicon, encoding)
        )
        return Tagger(
            self.model, self.name, self.tagset, self._entries + entries, self._file_digest
        )

    def with_tagset(self, tagset: str) -> Tagger:
        """Return the same tagger with another default tag set."""
        return Tagger(self.model, self.name, tagset, self._entries, self._file_digest)

    def save(self, path: PathLike) -> None:
        """Write the model, without any lexicon. An existing file is replaced only on success."""
        check_output(path)
        with open_atomically(path) as file:
            write_model(self.model, file)

    def to_bytes(self) -> bytes:
        """Return what `save` writes."""
        write_model(self.model, buffer := io.BytesIO())
        return buffer.getvalue()

    @staticmethod
    def from_bytes(
        data: bytes,
        name: str = "model",
        tagset: str = "universal",
        lexicon: Sequence[LexiconEntry] = (),
    ) -> Tagger:
        return Tagger(read_model(io.BytesIO(data), name), name, tagset, lexicon)

    def compute_digest(self) -> str:
        """Return a digest of the model and the user's lexicon that is equal in every process."""
        file_digest = self._file_digest or compute_file_digest(io.BytesIO(self.to_bytes()))
        entries = [(entry.word, entry.tag, entry.lemma) for entry in self._entries]
        return hashlib.sha256(ascii((file_digest, entries)).encode()).hexdigest()

    # NLTK's TaggerI, whose documentation describes these.

    def accuracy(self, gold: GoldSentences) -> float:
        return compute_nltk_score(self, "accuracy", gold)

    def evaluate(self, gold: GoldSentences) -> float:
        return compute_nltk_score(self, "evaluate", gold)

    def confusion(self, gold: GoldSentences) -> Any:
        return compute_nltk_score(self, "confusion", gold)

    def precision(self, gold: GoldSentences) -> dict[str, float]:
        return compute_nltk_score(self, "precision", gold)

    def recall(self, gold: GoldSentences) -> dict[str, float]:
        return compute_nltk_score(self, "recall", gold)

    def f_measure(self, gold: GoldSentences, alpha: float = 0.5) -> dict[str, float]:
        return compute_nltk_score(self, "f_measure", gold, alpha=alpha)

    def evaluate_per_tag(
        self,
        gold: GoldSentences,
        alpha: float = 0.5,
        truncate: int | None = None,
        sort_by_count: bool = False,
    ) -> str:
        return compute_nltk_score(
            self,
            "evaluate_per_tag",
            gold,
            alpha=alpha,
            truncate=truncate,
            sort_by_count=sort_by_count,
        )

    @property
    def _taggers(self) -> list[BackoffAdapter]:
        """The chain that NLTK's sequential taggers back off along."""
        return [BackoffAdapter(self)]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` reads this, so `TaggerI` matches even if NLTK was imported later."""
        register_with_nltk(Tagger)
        return type(self)

    @cached_property
    def _decoder(self) -> Decoder:
        scorer = self.model.scorer
        if self._entries:
            scorer = scorer._replace(lexicon=apply_user_entries(self.model, self._entries))
        return Decoder(scorer)

    @cached_property
    def _feature_predictor(self) -> FeaturePredictor:
        return FeaturePredictor(self.model)

    @cached_property
    def _lemma_predictor(self) -> LemmaPredictor:
        return LemmaPredictor(self.model, self._entries)

    @cached_property
    def _tag_spans(self) -> dict[str, Spans]:
        """Each label's tag, by tag set."""
        columns = zip(*self.model.labels, strict=True)
        return dict(zip(TAGSETS, map(Spans.from_strings, columns), strict=False))

    @cached_property
    def _tag_names(self) -> dict[str, np.ndarray]:
        """Each state's tag, by tag set. A label's index is also its first state's."""
        names = np.array(self.model.labels, object)[self.model.state_labels]
        return {tagset: names[:, column].copy() for column, tagset in enumerate(TAGSETS)}

    @cached_property
    def _tag_lists(self) -> dict[str, list[str]]:
        return {tagset: names.tolist() for tagset, names in self._tag_names.items()}

    @cached_property
    def _state_tags(self) -> dict[str, Ints]:
        return {tagset: self.model.tag_ids(tagset) for tagset in TAGSETS}

    def _normalize(self, tokens: Tokens) -> Tokens:
        return normalize_words(tokens) if self.model.normalizes_words else tokens

    def _tag_sentences(
        self, sentences: Sentences, tagset: str | None, with_words: bool
    ) -> list[list[Any]]:
        """Return the tags of each sentence, or `with_words` its (word, tag) pairs."""
        names = self._tag_lists[TAGSETS[get_column_index(tagset)] if tagset else self.tagset]
        listed = list_sentences(sentences)
        if len(listed) <= _MAX_SINGLE_CALL_SENTENCES and (
            rows := self._decoder.tag_lists(listed, names, with_words)
        ):
            return rows
        tokens = Tokens.from_sentences(listed)
        ids, lengths = (
            self.annotate(tokens).annotations["fine"].ids,
            np.diff(tokens.sentence_starts),
        )
        return build_rows(names, ids, lengths, listed if with_words else None)

    def _find_impossible(self, tokens: Tokens, states: Ints, is_allowed: bool) -> Bools:
        """Return a mask of the sentences that have no path, or raise unless that `is_allowed`."""
        starts = tokens.sentence_starts
        sentences = compute_row_indices(starts)[states == IMPOSSIBLE]
        if len(sentences) and not is_allowed:
            text = " ".join(tokens.take(sentences[:1])[0].words())
            raise InputError(
                f"the sentence {text[:80]!r} is impossible under the unsmoothed model {self.name}: "
                "every tag sequence has probability 0; train with a pseudo-count above 0"
            )
        return np.bincount(sentences, minlength=len(starts) - 1) > 0


def load(model: PathLike = "en", tagset: str = "universal") -> Tagger:
    """Load a shipped model (`en`, `en-hmm` or `brown`), a downloaded language, or a model file."""
    path = MODEL_DIRECTORY / f"{model}.npz" if model in SHIPPED_NAMES else Path(model)
    if not path.is_file() and is_language_code(str(model)):
        if (installed := find_installed_model(str(model))) is None:
            raise InputError(
                f"no model is installed for {str(model)!r}; run: postagger download {model}"
            )
        path = installed
    if not path.is_file():
        names = [name for name in SHIPPED_NAMES if (MODEL_DIRECTORY / f"{name}.npz").exists()]
        raise InputError(
            f"no model {str(model)!r}; name a model file, one of {', '.join(names)}, or a language "
            "code that `postagger download` lists"
        )
    with path.open("rb") as file:
        loaded = read_model(file, str(model))
        return Tagger(loaded, str(model), tagset, file_digest=compute_file_digest(file))
