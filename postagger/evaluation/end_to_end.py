"""F1 scores from untokenized text, as the official Universal Dependencies scorer defines them."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from postagger.containers.array_types import Bools
from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.annotations import Annotations
from postagger.corpus.corpus import Corpus
from postagger.corpus.token_alignment import TokenAlignment
from postagger.errors import InputError
from postagger.evaluation.accuracy import TaggedText, convert_to_corpus, get_overlap_warnings
from postagger.evaluation.column_metrics import compare_columns
from postagger.evaluation.predictions import describe_word
from postagger.evaluation.tagset_comparison import (
    TagsetMatch,
    get_tag_column,
    match_model_tagset,
    match_output_tagset,
)
from postagger.evaluation.word_alignment import SegmentedWords, align_words
from postagger.evaluation.word_results import describe_impossible_sentences, predict_scored_columns
from postagger.tagging.tagger import Tagger
from postagger.text import encode

_REBUILT_WARNING = "This corpus has no untokenized text, so that was rebuilt from its tokens."


@dataclass(frozen=True)
class RawEvaluation:
    """The comments name the official scorer's metrics. None means that a side lacks the column."""

    model: str
    corpus: str
    tagset: str
    tokenizer: str | None
    sentences: int
    tokens: int
    token_f1: float  # Words
    sentence_f1: float  # Sentences
    tag_f1: float  # UPOS or XPOS
    lemma_f1: float | None  # Lemmas
    features_f1: float | None  # UFeats
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "corpus": self.corpus,
            "tagset": self.tagset,
            "tokenizer": self.tokenizer,
            "sentences": self.sentences,
            "tokens": self.tokens,
            "token_f1": self.token_f1,
            "sentence_f1": self.sentence_f1,
            "tag_f1": self.tag_f1,
            "lemma_f1": self.lemma_f1,
            "features_f1": self.features_f1,
            "warnings": self.warnings,
        }


def evaluate_raw(
    tagger: Tagger, corpus: TaggedText, tagset: str = "universal", *, tokenizer: str | None = None
) -> RawEvaluation:
    """Tokenize and tag the text of `corpus`, whose paragraph boundaries the tokenizer is given."""
    if not tagger.model.provenance.has_named_tags:
        raise InputError(
            f"{tagger.name} has unnamed classes, for which tag F1 is undefined; "
            "evaluate it on the corpus's own words"
        )
    corpus = convert_to_corpus(corpus)
    match, gold = match_model_tagset(tagger, corpus, tagset), TokenAlignment.from_corpus(corpus)
    segmenter = tagger.get_tokenizer(tokenizer)
    segmentation = segmenter.segment(encode(gold.text), keep_bom=True)
    predictions = predict_scored_columns(tagger, segmentation.words, corpus)

    system_words = SegmentedWords.from_segmentation(gold.text, segmentation)
    is_annotated = np.ones(len(system_words.forms), np.bool_)
    warnings = get_overlap_warnings(tagger, corpus) + [_REBUILT_WARNING] * gold.is_rebuilt
    if predictions.is_impossible is not None and predictions.is_impossible.any():
        is_annotated = np.repeat(~predictions.is_impossible, np.diff(system_words.sentence_starts))
        warnings.append(describe_impossible_sentences(int(predictions.is_impossible.sum())))
    output = _SystemOutput(
        tagger.name, segmenter.name, system_words, predictions.annotations, is_annotated, warnings
    )
    gold_words = SegmentedWords.from_segmentation(gold.text, gold.segmentation)
    return _score_output(output, corpus, gold_words, match)


def evaluate_raw_predictions(
    predictions: TaggedText, corpus: TaggedText, tagset: str = "universal"
) -> RawEvaluation:
    """Score another system's tokenization and annotation of the text of `corpus`."""
    predictions, corpus = convert_to_corpus(predictions), convert_to_corpus(corpus)
    system, gold = map(TokenAlignment.from_corpus, (predictions, corpus))
    system_words, gold_words = (
        SegmentedWords.from_segmentation(side.text, side.segmentation) for side in (system, gold)
    )
    characters = ["".join(side.text.split()) for side in (system, gold)]
    if characters[0] != characters[1]:
        offset = next(i for i, (a, b) in enumerate(zip_longest(*characters)) if a != b)
        raise InputError(
            "the text of `predictions` differs from the corpus's: "
            f"{describe_word(predictions, bisect_right(system_words.ends, offset))}, but "
            f"{describe_word(corpus, bisect_right(gold_words.ends, offset))}"
        )
    match = match_output_tagset(predictions, corpus, tagset)
    tags = {match.system_column: get_tag_column(predictions, match.system_column)}
    is_annotated = np.ones(predictions.word_count, np.bool_)
    output = _SystemOutput(
        predictions.name, None, system_words, {**predictions.annotations, **tags}, is_annotated, []
    )
    return _score_output(output, corpus, gold_words, match)


class _SystemOutput(NamedTuple):
    name: str
    tokenizer: str | None
    words: SegmentedWords
    annotations: Annotations
    is_annotated: Bools  # (word count,): False in a sentence of probability zero
    warnings: list[str]


def _score_output(
    output: _SystemOutput, corpus: Corpus, gold_words: SegmentedWords, match: TagsetMatch
) -> RawEvaluation:
    gold_indices, system_indices = align_words(gold_words, output.words)
    encoder = IdEncoder[str]()
    gold_ids = match.encode_column(get_tag_column(corpus, match.gold_column), encoder)
    system_ids = match.encode_column(output.annotations[match.system_column], encoder)
    is_correct = compare_columns(
        corpus.annotations, output.annotations, gold_indices, system_indices
    )
    is_correct["tag"] = gold_ids[gold_indices] == system_ids[system_indices]

    # F1 = 2 * correct / (gold count + system count)
    word_count_sum = len(gold_ids) + len(system_ids)
    f1_scores = {
        name: 2 * int((values & output.is_annotated[system_indices]).sum()) / word_count_sum
        for name, values in is_correct.items()
    }
    gold_spans, system_spans = gold_words.list_sentence_spans(), output.words.list_sentence_spans()
    correct_sentence_count = len(set(gold_spans) & set(system_spans))
    return RawEvaluation(
        model=output.name,
        corpus=corpus.name,
        tagset=match.name,
        tokenizer=output.tokenizer,
        sentences=len(corpus),
        tokens=corpus.word_count,
        token_f1=2 * len(gold_indices) / word_count_sum,
        sentence_f1=2 * correct_sentence_count / (len(gold_spans) + len(system_spans)),
        tag_f1=f1_scores["tag"],
        lemma_f1=f1_scores.get("lemma"),
        features_f1=f1_scores.get("features"),
        warnings=match.warnings + output.warnings,
    )
