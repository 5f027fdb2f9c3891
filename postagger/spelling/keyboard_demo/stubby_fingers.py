"""The "stubby fingers" HMM, whose hidden states are the intended keys.

Transitions are letter bigrams with a uniform start, and emissions come from the keyboard. Letter
bigrams favor sequences of short words, so the paths that consist of dictionary words are rescored
by their emissions and word priors.
"""

from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Floats
from postagger.containers.ragged import compute_row_offsets
from postagger.errors import InputError
from postagger.hmm.sparse import Lattice, Transitions, forward_backward, n_best
from postagger.spelling.keyboard_demo.constrained_decoding import (
    KeyboardVocabulary,
    decode_constrained,
)
from postagger.spelling.keyboard_demo.keyboard import KEYS, compute_log_emissions
from postagger.spelling.language_model import count_letter_ngrams
from postagger.spelling.letters import decode_word
from postagger.spelling.lexicon import SpellingLexicon
from postagger.spelling.model import load_model
from postagger.storage.paths import PathLike

MAX_PATH_COUNT = 50_000
MAX_KEY_COUNT = 200


class KeyPath(NamedTuple):
    text: str
    log_posterior: float  # log P(text | typed), by letter bigrams and the keyboard
    is_words: bool


class Decoding(NamedTuple):
    paths: list[KeyPath]  # best first
    answer: str
    source: str  # "n-best"; "dictionary" if no path was all words; "letters" if no words fit


class StubbyFingers:
    """Decodes typed keys with N-best Viterbi.

    >>> StubbyFingers.load().decode("kezrninh").answer
    'learning'
    """

    def __init__(self, lexicon: SpellingLexicon) -> None:
        self._vocabulary = vocabulary = KeyboardVocabulary.from_lexicon(lexicon)
        self._log_priors = dict(
            zip(map(decode_word, vocabulary.letters), vocabulary.log_priors.tolist(), strict=True)
        )
        self._log_emissions = compute_log_emissions()
        self._transitions = _estimate_letter_bigrams(vocabulary)

    @classmethod
    def load(cls, path: PathLike | None = None) -> StubbyFingers:
        """Use the vocabulary of the corrector at `path`, by default the shipped one."""
        return cls(load_model(path).lexicon)

    def decode(self, typed: str, n: int = 200) -> Decoding:
        """Return the `n` most probable paths for the keys `typed`, and the best words."""
        _check_arguments(typed, n)
        scores = self._log_emissions[:, [KEYS.index(key) for key in typed.lower()]].T
        paths = self._rank_paths(scores, n)
        if texts := [path.text for path in paths if path.is_words]:
            return Decoding(
                paths, max(texts, key=lambda text: self._rescore_path(text, scores)), "n-best"
            )
        answer = decode_constrained(self._vocabulary, scores)
        if answer is None:
            return Decoding(paths, paths[0].text, "letters")
        return Decoding(paths, answer, "dictionary")

    def _rank_paths(self, scores: Floats, n: int) -> list[KeyPath]:
        """Return the `n` best paths. `scores[t, key]` is log P(typed[t] | key)."""
        is_possible = scores > -np.inf
        keys = is_possible.nonzero()[1].astype(np.int32)
        lattice = Lattice(
            compute_row_offsets([len(scores)]),
            compute_row_offsets(is_possible.sum(1)),
            keys,
            scores[is_possible],
        )
        ranked = n_best(lattice, self._transitions, np.inf, n, np.arange(len(KEYS) + 1), n)
        log_total = forward_backward(lattice, self._transitions, np.inf).log_totals[0]
        rows = np.frombuffer(KEYS.encode(), np.uint8)[keys][ranked.candidates].reshape(
            -1, len(scores)
        )
        texts = [row.tobytes().decode() for row in rows]
        return [
            KeyPath(text, log_score, all(word in self._log_priors for word in text.split(" ")))
            for text, log_score in zip(texts, (ranked.log_scores - log_total).tolist(), strict=True)
        ]

    def _rescore_path(self, text: str, scores: Floats) -> float:
        log_emission = sum(scores.item(step, KEYS.index(key)) for step, key in enumerate(text))
        return log_emission + sum(self._log_priors[word] for word in text.split(" "))


def _check_arguments(typed: str, n: int) -> None:
    if not (isinstance(n, int | np.integer) and 1 <= n <= MAX_PATH_COUNT):
        raise InputError(f"the number of paths must be from 1 to {MAX_PATH_COUNT:,}, not {n}")
    if not isinstance(typed, str) or not typed:
        raise InputError(
            f"the text to decode must be a non-empty str, such as kezrninh, not {typed!r}"
        )
    if len(typed) > MAX_KEY_COUNT:
        raise InputError(
            f"{len(typed):,} keys is over the limit of {MAX_KEY_COUNT}; use postagger spell instead"
        )
    if invalid_keys := [key for key in dict.fromkeys(typed) if key not in KEYS + KEYS.upper()]:
        raise InputError(
            f"this keyboard has only a to z and space, not {', '.join(map(repr, invalid_keys))}; "
            "use postagger spell for real text"
        )


def _estimate_letter_bigrams(vocabulary: KeyboardVocabulary) -> Transitions:
    """Weight each word by its prior. The space delimits words, and a text may end at any key."""
    key_count = len(KEYS)
    counts = count_letter_ngrams(vocabulary.letters, np.exp(vocabulary.log_priors), 2)
    counts = counts[:key_count, :key_count] + 1e-7
    log_scores = np.zeros((key_count + 1, key_count + 1))
    log_scores[:key_count, :key_count] = np.log(counts / counts.sum(1, keepdims=True))
    log_scores[key_count] = -np.log(key_count)
    return Transitions.dense(log_scores)
