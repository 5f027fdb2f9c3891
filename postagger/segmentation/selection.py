"""The choice between a learned tokenizer and the rules, by word F1 on held-out sentences."""

from typing import NamedTuple

import numpy as np

from postagger.corpus.corpus import Corpus
from postagger.crf.adagrad import Progress
from postagger.segmentation.dictionary import (
    hash_words,
)
from postagger.segmentation.gold_segments import GoldSegments
from postagger.segmentation.multiword_expander import (
    NO_RULE,
)
from postagger.segmentation.training import take_spaced_sentences, train_tokenizer
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.tokenizer import Tokenizer

_HELD_OUT_PERIOD = 10  # one block of sentences in this many is held out
_MAX_BLOCK_SENTENCES = 50


class TokenizerSelection(NamedTuple):
    tokenizer: Tokenizer
    held_out_word_f1: float | None  # from 0 to 1; None without spacing or with under 10 sentences


def select_tokenizer(
    corpus: Corpus, convention: str, *, progress: Progress = lambda fraction: None
) -> TokenizerSelection:
    """Learn a tokenizer, unless `corpus` records no spacing or English rules fit it as well."""
    rules, corpus = RuleTokenizer(convention), take_spaced_sentences(corpus)
    block_size = np.clip(len(corpus) // _HELD_OUT_PERIOD**2, 1, _MAX_BLOCK_SENTENCES)
    is_held_out = (np.arange(len(corpus)) // block_size + 1) % _HELD_OUT_PERIOD == 0
    is_english, word_f1 = convention != "neutral", None
    if is_held_out.any():
        training, held_out = (corpus.take(np.flatnonzero(m)) for m in (~is_held_out, is_held_out))
        trial = train_tokenizer(training, convention, progress=lambda done: progress(done / 2))
        word_f1 = compute_word_f1(trial, held_out)
        if is_english and (rule_f1 := compute_word_f1(rules, held_out)) >= word_f1:
            return TokenizerSelection(rules, rule_f1)
    elif not len(corpus) or (is_english and compute_word_f1(rules, corpus) == 1):
        return TokenizerSelection(rules, None)
    learned = train_tokenizer(corpus, convention, progress=lambda done: progress((1 + done) / 2))
    return TokenizerSelection(learned, word_f1)


def compute_word_f1(tokenizer: Tokenizer, corpus: Corpus) -> float:
    """Return the F1 of `tokenizer` on the text of `corpus`, matching words by form and offset."""
    gold = GoldSegments.from_corpus(corpus)
    segments, is_continuation = gold.segments
    token_ids = np.cumsum(~is_continuation) - 1
    is_rewritten = np.isin(token_ids, token_ids[gold.rule_ids != NO_RULE])
    starts = np.where(is_rewritten, segments.starts[~is_continuation][token_ids], segments.starts)
    word_segments = np.searchsorted(gold.first_words, np.arange(corpus.word_count), "right") - 1
    words, source, _ = tokenizer.segment(gold.text.data, keep_bom=True)
    expected = hash_words(corpus.tokens().spans) + (starts[word_segments] << 32)
    predicted = hash_words(words.spans) + (source.starts << 32)
    return 2 * len(np.intersect1d(expected, predicted)) / (len(expected) + len(predicted))
