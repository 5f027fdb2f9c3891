"""A user's lexicon: the tags that each listed word may take, and optionally its lemmas."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from postagger.containers.ragged import split_rows
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.formats.column_roles import is_header
from postagger.errors import InputError
from postagger.storage.paths import PathLike
from postagger.storage.text_input import read_text
from postagger.tagging.lexicon.lexicon import TaggerLexicon
from postagger.tagging.lexicon.lookup import look_up_words
from postagger.tagging.model import TaggerModel
from postagger.text.normalization import normalize_word
from postagger.text.spans import Spans
from postagger.text.word_hashes import compute_word_keys

type LexiconMapping = Mapping[str, str | Iterable[str] | Mapping[str, str | None]]

_MIN_TAG_PROBABILITY = 0.1  # of a listed tag given its word, before normalization
_MAX_FALLBACK_STATES = 6  # for a tag that the model has not seen on the word


class LexiconEntry(NamedTuple):
    word: str
    tag: str
    location: str  # for error messages
    lemma: str | None = None


def read_lexicon(path: PathLike, encoding: str = "utf-8") -> list[LexiconEntry]:
    """Read lines of `word TAB tag` or `word TAB tag TAB lemma`."""
    entries: list[LexiconEntry] = []
    for line_number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, encoding)), 1):
        line, location = line.strip(" \t"), f"{path}, line {line_number}"
        has_tabs = "\t" in line
        fields = re.split(r" *\t[ \t]*" if has_tabs else " +", line)
        if len(fields) == 1:
            fields = re.split(";" if ";" in line else ",", line)
        if not line or (not has_tabs and line.startswith("# ") and len(fields) != 2):
            continue
        if len(fields) not in (2, 3) or not all(fields[:2]):
            raise InputError(
                f"{location}: expected word TAB tag, or word TAB tag TAB lemma, one tag per line"
            )
        word, tag, *lemma = fields
        if entries or not is_header(word, tag):
            entries.append(
                LexiconEntry(word, tag, location, *(x for x in lemma if x not in ("", "_")))
            )
    if not entries:
        raise InputError(f"{path} lists no words; write lines of word TAB tag")
    return entries


def parse_entries(lexicon: LexiconMapping) -> list[LexiconEntry]:
    """Convert {word: tag}, {word: [tags]} or {word: {tag: lemma}}."""
    return [
        LexiconEntry(
            word, tag, f"lexicon entry {word!r}", tags[tag] if isinstance(tags, Mapping) else None
        )
        for word, tags in lexicon.items()
        for tag in ([tags] if isinstance(tags, str) else tags)
    ]


def resolve_entries(model: TaggerModel, entries: Sequence[LexiconEntry]) -> list[LexiconEntry]:
    """Return `entries` with tags spelled as in `model`, and words in their look-up form."""
    tags = {tag for label in model.labels for tag in label[:2]}
    resolved = []
    for entry in entries:
        if entry.lemma in tags and entry.lemma.isupper() and entry.lemma != entry.word:
            raise InputError(
                f"{entry.location}: the third column is a lemma, but {entry.lemma!r} is a tag; "
                "write one line per tag"
            )
        entry = entry if entry.tag in tags else entry._replace(tag=_match_tag(entry, tags))
        words = {normalize_word(entry.word): None}
        if not model.normalizes_words:
            words |= dict.fromkeys([entry.word, unicodedata.normalize("NFD", entry.word)])
        resolved += [entry._replace(word=word) for word in words]
    return resolved


def apply_user_entries(model: TaggerModel, entries: Sequence[LexiconEntry]) -> TaggerLexicon:
    """Return the model's lexicon with each word of the resolved `entries` confined to its tags.

    Among a word's permitted states, the model's counts and the context still decide.
    """
    original, fallbacks = model.scorer.lexicon, _list_fallback_states(model)
    permitted: dict[str, dict[str, None]] = {}
    for entry in entries:
        permitted.setdefault(entry.word, {})[entry.tag] = None

    words = Spans.from_strings(permitted)
    lattice, _ = look_up_words(original, words)
    probabilities = np.exp(lattice.scores + original.log_priors[lattice.states]).tolist()
    pairs = list(zip(lattice.states.tolist(), probabilities, strict=True))
    candidates = split_rows(pairs, lattice.step_starts)
    state_tags = [model.labels[label][:2] for label in model.state_labels]
    triples = []
    for row, tags in enumerate(permitted.values()):
        for tag in tags:
            states = [(s, p) for s, p in candidates[row] if tag in state_tags[s]] or fallbacks[tag]
            factor = max(1.0, _MIN_TAG_PROBABILITY / sum(p for _, p in states))
            triples += [(row, state, probability * factor) for state, probability in states]
    rows, states_array, counts = map(np.array, zip(*triples, strict=True))
    user_rows = SparseCounts.from_triples(rows, states_array, counts, len(permitted))
    return TaggerLexicon.from_counts(
        np.concatenate((compute_word_keys(words).exact, model.vocabulary.keys)),
        SparseCounts.stack([user_rows, model.vocabulary.rows]),
        original.log_priors,
        original.smoothing,
        user_row_count=len(permitted),
    )


def _match_tag(entry: LexiconEntry, tags: Collection[str]) -> str:
    """Return the one tag in `tags` that differs from `entry.tag` only in case."""
    matches = [tag for tag in tags if tag.casefold() == entry.tag.casefold()]
    if len(matches) == 1:
        return matches[0]
    remedy = "postagger info lists its tags"
    if entry.word in tags or entry.lemma in tags:
        remedy = "put the word first, then its tag"
    elif entry.tag.strip('"') in tags:
        remedy = "save the file without quoting"
    raise InputError(f"{entry.location}: the model has no tag {entry.tag!r}; {remedy}")


def _list_fallback_states(model: TaggerModel) -> dict[str, list[tuple[int, float]]]:
    """Return for each tag the (state, probability) of its states that the most word types have."""
    type_counts = np.bincount(model.vocabulary.rows.states, minlength=len(model.state_labels)) + 1
    fallbacks: dict[str, list[tuple[int, float]]] = {}
    for state in np.argsort(-type_counts[: len(model.labels)], kind="stable").tolist():
        probability = _MIN_TAG_PROBABILITY * type_counts[state] / type_counts.sum()
        for tag in set(model.labels[state][:2]):
            states = fallbacks.setdefault(tag, [])
            if not states or (
                probability > 0.1 * states[0][1] and len(states) < _MAX_FALLBACK_STATES
            ):
                states.append((state, probability))
    return fallbacks
