"""The learned tokenizer: the rules' tokens, then sentences, word boundaries and expansions."""

from dataclasses import dataclass

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.containers.ragged import take_rows
from postagger.segmentation import multiword_expander, sentence_splitter, word_segmenter
from postagger.segmentation.character_gaps import CANDIDATE_TABLE_SIZE
from postagger.segmentation.dictionary import WordDictionary
from postagger.segmentation.linear_model import LinearModel
from postagger.segmentation.multiword_expander import (
    ExpansionRule,
    MultiwordExpander,
    expand_segments,
)
from postagger.segmentation.sentence_splitter import (
    SIGNATURE_COUNT,
    SentenceSplitter,
    split_sentences,
)
from postagger.segmentation.word_segmenter import (
    MAX_WORD_LENGTH,
    Segments,
    WordSegmenter,
    segment_words,
)
from postagger.storage.archive import Archive, Component, pack_strings
from postagger.text.normalized_text import NormalizedText
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.rule_tokenizer.final_words import finalize_words
from postagger.text.rule_tokenizer.scanner import CONVENTIONS, get_convention_index, scan_tokens
from postagger.text.rule_tokenizer.sentence_gaps import GAP_CLASS_COUNT
from postagger.text.rule_tokenizer.sentence_gaps import split_sentences as split_by_rules
from postagger.text.tokenizer import Segmentation
from postagger.text.tokens import Tokens


@dataclass(frozen=True, eq=False, repr=False)
class LearnedTokenizer:
    """Without `word_models` it learned only sentence boundaries, and keeps the rules' words."""

    convention: str  # the rules whose output it corrects
    dictionary: WordDictionary
    splitter: SentenceSplitter
    word_models: tuple[WordSegmenter, MultiwordExpander] | None

    name = "learned"
    lookahead_bytes = RuleTokenizer.lookahead_bytes

    def segment(
        self, data: Bytes, *, by_line: bool = False, keep_bom: bool = False
    ) -> Segmentation:
        convention = get_convention_index(self.convention)
        text = NormalizedText.from_bytes(data, by_line=by_line, keep_bom=keep_bom)
        tokens = scan_tokens(text.data, convention, by_line)
        lines = split_by_rules(tokens, convention, True) if by_line else np.array([0, tokens.size])
        if by_line and self.word_models is None:
            sentence_starts = lines
        else:  # words are split correctly only in sentences like those of training, even by line
            sentence_starts = split_sentences(
                self.splitter, self.dictionary, tokens, convention, lines[1:]
            )
        by_rules = finalize_words(Tokens(*tokens, sentence_starts), convention)
        if self.word_models is None:
            return text.restore_segmentation(by_rules)
        segmenter, expander = self.word_models
        segments = segment_words(segmenter, self.dictionary, convert_to_segments(by_rules))
        if by_line:
            line_starts = segments.words.sentence_starts[np.searchsorted(sentence_starts, lines)]
            segments = segments._replace(words=segments.words._replace(sentence_starts=line_starts))
        return expand_segments(expander, self.dictionary, segments, text)

    def to_component(self) -> Component:
        fields = {"convention": self.convention, "has_word_models": self.word_models is not None}
        arrays = self.splitter.model.to_arrays("sentence") | {
            "sentence_candidates": self.splitter.candidates,
            "sentence_settled": np.packbits(self.splitter.is_settled),
            "dictionary_keys": self.dictionary.keys,
            "dictionary_entries": self.dictionary.entries[:-1],
        }
        if self.word_models is not None:
            segmenter, expander = self.word_models
            fields["max_match_length"] = segmenter.max_match_length
            arrays |= segmenter.model.to_arrays("word") | expander.model.to_arrays("expansion")
            arrays["word_candidates"] = np.packbits(segmenter.candidates)
            arrays["expansion_rules"] = pack_strings([rule.to_string() for rule in expander.rules])
        return fields, arrays

    @staticmethod
    def from_archive(archive: Archive) -> LearnedTokenizer:
        """Read and validate the result of `to_component`, as `Archive.get_component` returns it."""
        convention = archive.get_field("convention", str)
        archive.require(convention in CONVENTIONS, "convention")
        keys = archive.read_array("dictionary_keys", np.int64)
        archive.require((keys[1:] > keys[:-1]).all(), "dictionary_keys")
        entries = archive.read_array("dictionary_entries", np.int16, (len(keys), 1), (0, np.inf))
        splitter = SentenceSplitter(
            LinearModel.from_archive(archive, "sentence", len(sentence_splitter.ATTRIBUTE_NAMES)),
            archive.read_array("sentence_candidates", np.uint8, (GAP_CLASS_COUNT,)),
            np.unpackbits(
                archive.read_array("sentence_settled", np.uint8, (SIGNATURE_COUNT // 8,))
            ),
        )
        word_models = (
            _read_word_models(archive) if archive.get_field("has_word_models", bool) else None
        )
        dictionary = WordDictionary.from_entries(keys, entries)
        return LearnedTokenizer(convention, dictionary, splitter, word_models)


def _read_word_models(archive: Archive) -> tuple[WordSegmenter, MultiwordExpander]:
    max_match_length = archive.get_field("max_match_length", int)
    archive.require(0 < max_match_length <= MAX_WORD_LENGTH, "max_match_length")
    segmenter = WordSegmenter(
        LinearModel.from_archive(archive, "word", len(word_segmenter.ATTRIBUTE_NAMES)),
        np.unpackbits(
            archive.read_array("word_candidates", np.uint8, (CANDIDATE_TABLE_SIZE // 8,))
        ),
        int(max_match_length),
    )
    model = LinearModel.from_archive(archive, "expansion", len(multiword_expander.ATTRIBUTE_NAMES))
    try:
        rules = list(map(ExpansionRule.from_string, archive.read_strings("expansion_rules")))
    except ValueError:
        archive.require(False, "expansion_rules")
    return segmenter, MultiwordExpander.from_rules(model, rules)


def convert_to_segments(segmentation: Segmentation) -> Segments:
    ranges = segmentation.multiword_tokens
    is_continuation = np.zeros(len(segmentation.words.starts), np.bool_)
    is_continuation[take_rows(ranges.ravel(), np.arange(0, ranges.size, 2))[1]] = True
    is_continuation[ranges[:, 0]] = False
    return Segments(segmentation.words, is_continuation)
