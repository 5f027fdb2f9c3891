"""Word alignment between two segmentations of one text, as in the CoNLL 2018 shared task."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.text.tokenizer import Segmentation
from postagger.text.tokens import compute_character_offsets


class SegmentedWords(NamedTuple):
    """Syntactic words, whose offsets count the characters that are not white space."""

    forms: list[str]
    starts: list[int]  # the words of a multi-word token all have that token's span
    ends: list[int]
    is_multiword: list[bool]
    sentence_starts: list[int]  # (sentence count + 1,): word indices

    @staticmethod
    def from_segmentation(text: str, segmentation: Segmentation) -> SegmentedWords:
        """Convert the byte spans of a `segmentation` of `text`."""
        words, source, multiword_ranges = segmentation
        characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1")
        visible_offsets = compute_row_offsets(~np.strings.isspace(characters))
        spans = compute_character_offsets(source.data, np.stack((source.starts, source.ends)))
        starts, ends = visible_offsets[spans].tolist()
        is_multiword = [False] * len(starts)
        for first, end in multiword_ranges.tolist():
            is_multiword[first:end] = [True] * (end - first)
        return SegmentedWords(
            words.words(), starts, ends, is_multiword, words.sentence_starts.tolist()
        )

    def list_sentence_spans(self) -> list[tuple[int, int]]:
        ranges = pairwise(self.sentence_starts)
        return [(self.starts[first], self.ends[end - 1]) for first, end in ranges]


def align_words(gold: SegmentedWords, system: SegmentedWords) -> tuple[Ints, Ints]:
    """Return the indices of the aligned words in `gold` and in `system`, each (pair count,).

    Outside multi-word tokens, words are aligned if their spans are equal. In a region covered by
    multi-word tokens of either side, they are aligned by the longest common subsequence of forms.
    """
    pairs: list[tuple[int, int]] = []
    gold_index = system_index = 0
    while gold_index < len(gold.forms) and system_index < len(system.forms):
        if gold.is_multiword[gold_index] or system.is_multiword[system_index]:
            gold_range, system_range = _find_multiword_region(
                gold, system, gold_index, system_index
            )
            matches = _find_longest_common_subsequence(
                _normalize_forms(gold, gold_range), _normalize_forms(system, system_range)
            )
            pairs += [(gold_range[first], system_range[second]) for first, second in matches]
            gold_index, system_index = gold_range.stop, system_range.stop
        elif gold.starts[gold_index] > system.starts[system_index]:
            system_index += 1
        elif (
            gold.starts[gold_index] == system.starts[system_index]
            and gold.ends[gold_index] == system.ends[system_index]
        ):
            pairs.append((gold_index, system_index))
            gold_index, system_index = gold_index + 1, system_index + 1
        else:
            gold_index += 1
    gold_indices, system_indices = np.array(pairs, np.int64).reshape(-1, 2).T
    return gold_indices, system_indices


def _find_multiword_region(
    gold: SegmentedWords, system: SegmentedWords, gold_index: int, system_index: int
) -> tuple[range, range]:
    """Return each side's words in the region opened by a multi-word token at one of the indices."""
    sides, indices = (gold, system), [gold_index, system_index]
    opener, other = (0, 1) if gold.is_multiword[gold_index] else (1, 0)
    region_start = sides[opener].starts[indices[opener]]
    region_end = sides[opener].ends[indices[opener]]
    if not sides[other].is_multiword[indices[other]]:
        indices[other] += sides[other].starts[indices[other]] < region_start
    first_gold, first_system = indices

    def is_in_region(side: int) -> bool:
        words, index = sides[side], indices[side]
        if index == len(words.forms):
            return False
        if words.is_multiword[index]:
            return words.starts[index] < region_end
        return words.ends[index] <= region_end

    while is_in_region(0) or is_in_region(1):
        # Consume the word that starts first; gold wins a tie.
        side = min(
            (side for side in (0, 1) if indices[side] < len(sides[side].forms)),
            key=lambda side: sides[side].starts[indices[side]],
        )
        if sides[side].is_multiword[indices[side]]:
            region_end = max(region_end, sides[side].ends[indices[side]])
        indices[side] += 1
    return range(first_gold, indices[0]), range(first_system, indices[1])


def _normalize_forms(words: SegmentedWords, indices: range) -> list[str]:
    """Return the forms in lower case, and without spaces unless part of a multi-word token."""
    forms = [words.forms[index].lower() for index in indices]
    return [
        form if words.is_multiword[index] else "".join(form.split())
        for index, form in zip(indices, forms, strict=True)
    ]


def _find_longest_common_subsequence(first: list[str], second: list[str]) -> list[tuple[int, int]]:
    """Return the index pairs of a longest common subsequence. A tie skips an item of `first`."""
    if first == second:
        return [(index, index) for index in range(len(first))]
    # lengths[i][j] is the length of the longest common subsequence of first[i:] and second[j:].
    lengths = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i in reversed(range(len(first))):
        for j in reversed(range(len(second))):
            lengths[i][j] = (
                lengths[i + 1][j + 1] + 1
                if first[i] == second[j]
                else max(lengths[i + 1][j], lengths[i][j + 1])
            )
    pairs, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif lengths[i + 1][j] == lengths[i][j]:
            i += 1
        else:
            j += 1
    return pairs
