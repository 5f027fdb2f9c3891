"""The corrector's parameters, the tables derived from them, and their serialization."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.hash_table import ABSENT, find_indices
from postagger.errors import InputError
from postagger.spelling.candidates import SearchTables
from postagger.spelling.confusion_sets import find_confusion_pairs
from postagger.spelling.deletion_index import build_deletion_index
from postagger.spelling.error_model import EditCosts
from postagger.spelling.language_model import estimate_letter_trigrams, estimate_word_bigrams
from postagger.spelling.letters import (
    ALPHABET_SIZE,
    APOSTROPHE,
    PADDING,
    ROW_WIDTH,
    encode_words,
    hash_words,
    is_encodable,
)
from postagger.spelling.lexicon import FIRST_WORD_ID, MAX_WORD_COUNT, SpellingLexicon
from postagger.storage.archive import Archive, write_archive
from postagger.storage.atomic_write import open_atomically
from postagger.storage.paths import PathLike, check_output

SHIPPED_MODEL_PATH = Path(__file__).parents[1] / "models" / "spelling.npz"
FORMAT_NAME = "postagger corrector"
FORMAT_VERSION = 1
MAX_RARE_LOG_PRIOR = -13.5
_COUNT_RANGE = (1e-6, 1e15)


@dataclass(frozen=True)
class SpellingModel:
    lexicon: SpellingLexicon
    edit_costs: EditCosts

    @staticmethod
    def from_tables(lexicon: SpellingLexicon, tables: SearchTables) -> SpellingModel:
        """Return a model whose `tables` are already built."""
        model = SpellingModel(lexicon, tables.edit_costs)
        vars(model).update(tables=tables, word_table=tables.word_table)
        return model

    def has_word(self, word: str) -> bool:
        """Return whether the lexicon accepts `word`, ignoring case."""
        if not is_encodable(word):
            return False
        (word_id,) = find_indices(self.word_table, hash_words(encode_words([word])))
        return bool(word_id != ABSENT and not self.lexicon.is_forbidden(word_id))

    def is_name(self, word_ids: Ints | int) -> Bools:
        """Return whether each word is always capitalized, excluding `I` and its contractions."""
        second_letters = self.lexicon.letters[word_ids, 2]
        is_pronoun = (second_letters == APOSTROPHE) | (second_letters == PADDING)
        return (self.lexicon.case_masks[word_ids] > 0) & ~is_pronoun

    def is_name_or_rare(self, word_id: int) -> bool:
        is_rare = self.tables.bigrams.general[0, word_id] < MAX_RARE_LOG_PRIOR
        return bool((is_rare or self.is_name(word_id)) and not self.lexicon.is_personal[word_id])

    @cached_property
    def word_table(self) -> Ints:
        return self.lexicon.build_word_table()

    @cached_property
    def tables(self) -> SearchTables:
        return SearchTables(
            self.lexicon.letters,
            self.lexicon.is_forbidden(slice(None)),
            self.word_table,
            build_deletion_index(self.lexicon),
            self.edit_costs,
            estimate_word_bigrams(self.lexicon),
        )

    @cached_property
    def letter_trigrams(self) -> Floats:
        return estimate_letter_trigrams(self.lexicon)

    @cached_property
    def confusion_pairs(self) -> Ints:
        """The (typed, intended) word IDs of the confusion sets that the user has not overridden."""
        pairs = find_confusion_pairs(self.word_table)
        is_overridden = self.lexicon.is_personal[pairs[:, 0]]
        return pairs[~is_overridden & ~self.lexicon.is_forbidden(pairs[:, 1])]

    @cached_property
    def needs_search(self) -> Bools:
        """Shape (word_count,): whether a word may be an error for any candidate."""
        needs_search = ~self.lexicon.is_candidate
        needs_search[self.confusion_pairs[:, 0]] = False
        return needs_search


def save_model(model: SpellingModel, path: PathLike) -> None:
    lexicon, edit_costs = model.lexicon, model.edit_costs
    arrays = {
        "letters": lexicon.letters,
        "capitals": lexicon.case_masks,
        "counts": lexicon.counts,
        "is_offered": lexicon.is_candidate,
        "is_personal": lexicon.is_personal,
        "pair_counts": lexicon.bigram_counts,
        "single": edit_costs.substitution,
        "extra": edit_costs.insertion,
        "double": edit_costs.digraph,
        "pair_steps": np.diff(lexicon.bigram_keys, prepend=0),  # deltas compress better
    }
    check_output(path)
    with open_atomically(path) as file:
        write_archive(file, FORMAT_NAME, FORMAT_VERSION, {}, arrays, compress=True)


def load_model(path: PathLike | None = None) -> SpellingModel:
    """Read and validate the model at `path`, by default the shipped one."""
    path = SHIPPED_MODEL_PATH if path is None else Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such model file; postagger spell --save creates one")
    archive = Archive(io.BytesIO(path.read_bytes()), str(path), FORMAT_NAME, FORMAT_VERSION)
    edit_costs = EditCosts(
        substitution=archive.read_array("single", np.uint8, (ALPHABET_SIZE,) * 4),
        insertion=archive.read_array("extra", np.uint8, (ALPHABET_SIZE,) * 3),
        digraph=archive.read_array("double", np.uint8, (ALPHABET_SIZE,) * 4),
    )
    return SpellingModel(_read_lexicon(archive), edit_costs)


def _read_lexicon(archive: Archive) -> SpellingLexicon:
    letters = archive.read_array("letters", np.uint8, (None, ROW_WIDTH), (0, ALPHABET_SIZE - 1))
    word_count = len(letters)
    archive.require(FIRST_WORD_ID < word_count <= MAX_WORD_COUNT, "letters")
    # A row has one run of letters, which starts in column 1 and ends before the last column.
    is_letter = letters.ravel() != PADDING
    (run_starts,) = (is_letter[1:] > is_letter[:-1]).nonzero()
    expected_starts = np.arange(FIRST_WORD_ID, word_count) * ROW_WIDTH
    archive.require(np.array_equal(run_starts, expected_starts), "letters")
    archive.require(not letters[:, -1].any() and not letters[:FIRST_WORD_ID].any(), "letters")

    counts = archive.read_array("counts", np.float32, (word_count,), _COUNT_RANGE)
    archive.require((np.diff(counts[FIRST_WORD_ID:]) <= 0).all(), "counts")
    is_candidate = archive.read_array("is_offered", np.bool_, (word_count,))
    archive.require(is_candidate.any() and not is_candidate[:FIRST_WORD_ID].any(), "is_offered")
    key_deltas = archive.read_array("pair_steps", np.int64, (None,), (1, word_count**2))
    archive.require(key_deltas.sum(dtype=np.float64) < word_count**2, "pair_steps")
    return SpellingLexicon(
        letters=letters,
        case_masks=archive.read_array("capitals", np.int32, (word_count,), (0, 1 << ROW_WIDTH)),
        counts=counts,
        is_candidate=is_candidate,
        is_personal=archive.read_array("is_personal", np.bool_, (word_count,)),
        bigram_keys=np.cumsum(key_deltas),
        bigram_counts=archive.read_array(
            "pair_counts", np.float32, (len(key_deltas),), _COUNT_RANGE
        ),
    )
