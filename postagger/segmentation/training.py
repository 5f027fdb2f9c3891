"""Training the learned tokenizer's three classifiers."""

from functools import partial

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.corpus.corpus import Corpus
from postagger.crf.adagrad import Progress
from postagger.errors import InputError
from postagger.segmentation import multiword_expander, sentence_splitter, word_segmenter
from postagger.segmentation.character_gaps import (
    CANDIDATE_TABLE_SIZE,
    FIXED,
    LABEL_BITS,
    LABEL_COUNT,
    TOKEN_BOUNDARY,
    WORD_BOUNDARY,
    Characters,
    compute_candidate_keys,
)
from postagger.segmentation.dictionary import (
    FOLD_COUNT,
    HIRAGANA,
    WordDictionary,
    WordOccurrences,
    build_dictionaries,
    hash_tag,
    hash_words,
)
from postagger.segmentation.fitting import extract_examples, fit_candidates, fit_classes
from postagger.segmentation.gold_segments import GoldSegments
from postagger.segmentation.learned_tokenizer import LearnedTokenizer, convert_to_segments
from postagger.segmentation.linear_model import (
    Examples,
)
from postagger.segmentation.multiword_expander import (
    MAX_CANDIDATES,
    NO_RULE,
    MultiwordExpander,
    classify_segments,
)
from postagger.segmentation.sentence_splitter import (
    BY_CLASSIFIER,
    SIGNATURE_COUNT,
    GoldSentences,
    SentenceSplitter,
)
from postagger.segmentation.word_segmenter import MAX_WORD_LENGTH, WordSegmenter
from postagger.text.characters import CLOSER, IDEOGRAPH, TERMINAL
from postagger.text.rule_tokenizer.final_words import finalize_words
from postagger.text.rule_tokenizer.scanner import get_convention_index, scan_tokens
from postagger.text.rule_tokenizer.sentence_gaps import (
    CATEGORY_COUNT,
    GAP_CLASS_COUNT,
    RULE_CANDIDATES,
)
from postagger.text.tokens import Tokens, compute_character_offsets
from postagger.text.word_hashes import ALL_CAPITALS, CAPITALIZED, compute_word_keys

# A whole class of gaps is classified if it has this rate of boundaries or rule errors.
MIN_SENTENCE_CANDIDATE_RATE, MIN_WORD_CANDIDATE_RATE = 0.002, 0.005
# Among few gaps, one or two errors are more often noise than a convention.
_SMALL_GAP_COUNT, _MIN_SMALL_COUNT = 5000, 3
_MATCHED_QUANTILE = 0.998  # of word lengths; longer dictionary words are not matched
# The rules' highest error rate in gaps that skip the sentence classifier, by `sentences_only`.
MAX_SETTLED_ERROR_RATE = {False: 0.003, True: 0.03}


def train_tokenizer(
    corpus: Corpus,
    convention: str,
    *,
    base: LearnedTokenizer | None = None,
    sentences_only: bool = False,
    progress: Progress = lambda fraction: None,
) -> LearnedTokenizer:
    """Learn to correct the rules of `convention` from the sentences that record their spacing.

    With `sentences_only`, words stay as the rules split them. With `base`, training continues from
    that tokenizer, whose convention and `sentences_only` then apply.
    """
    corpus = take_spaced_sentences(corpus)
    if not len(corpus):
        raise InputError(
            f"{corpus.name} does not record the spacing between tokens, so `tokenizer` cannot be "
            "'learned'; use CoNLL-U with `# text` comments or SpaceAfter=No"
        )
    if base is not None:
        convention, sentences_only = base.convention, base.word_models is None
    convention_index = get_convention_index(convention)
    gold = GoldSegments.from_corpus(corpus)
    training_dictionary, dictionary = build_dictionaries(
        _list_occurrences(corpus, gold), base.dictionary if base else None
    )
    tokens = scan_tokens(gold.text.data, convention_index, False)
    gold_words = gold.segments.words
    sentence_starts = np.searchsorted(
        tokens.starts, gold_words.starts[gold_words.sentence_starts[:-1]]
    )
    sentences = Tokens(*tokens, np.unique(np.append(sentence_starts, [0, tokens.size])))

    splitter = _train_splitter(
        sentences,
        convention_index,
        training_dictionary,
        base.splitter if base else None,
        MAX_SETTLED_ERROR_RATE[sentences_only],
    )
    word_models = None
    if not sentences_only:
        base_segmenter, base_expander = (base and base.word_models) or (None, None)
        word_models = (
            _train_segmenter(
                sentences, convention_index, gold, training_dictionary, base_segmenter, progress
            ),
            _train_expander(gold, training_dictionary, base_expander),
        )
    progress(1.0)
    return LearnedTokenizer(convention, dictionary, splitter, word_models)


def take_spaced_sentences(corpus: Corpus) -> Corpus:
    has_spacing = corpus.metadata.has_spacing
    return corpus if has_spacing.all() else corpus.take(np.flatnonzero(has_spacing))


def _list_occurrences(corpus: Corpus, gold: GoldSegments) -> WordOccurrences:
    words = gold.segments.words
    tags = np.array([hash_tag(universal) for universal, _ in corpus.labels])
    shapes = compute_word_keys(corpus.forms.values).shapes[corpus.word_ids[gold.first_words]]
    casings = 1 + (shapes & (CAPITALIZED | ALL_CAPITALS) > 0)
    casings[words.sentence_starts[:-1]] = 0
    folds = words.starts * FOLD_COUNT // len(words.data)
    return WordOccurrences(
        hash_words(words.spans), folds, tags[corpus.label_ids[gold.first_words]], casings
    )


def _train_splitter(
    sentences: Tokens,
    convention: int,
    dictionary: WordDictionary,
    base: SentenceSplitter | None,
    max_error_rate: float,
) -> SentenceSplitter:
    tokens = sentences.spans
    labels = np.zeros(tokens.size, np.int32)
    labels[sentences.sentence_starts[:-1]] = 1
    gap_classes = sentence_splitter.compute_gap_classes(tokens)
    left_categories = np.arange(GAP_CLASS_COUNT) // (2 * CATEGORY_COUNT)
    is_classified = _find_candidate_classes(
        gap_classes, labels[1:] > 0, GAP_CLASS_COUNT, MIN_SENTENCE_CANDIDATE_RATE
    )
    is_classified |= np.isin(left_categories, (TERMINAL, CLOSER))
    model, candidates = base[:2] if base else (sentence_splitter.UNTRAINED_MODEL, RULE_CANDIDATES)
    candidates = np.where(is_classified, np.uint8(BY_CLASSIFIER), candidates)
    splitter = SentenceSplitter(model, candidates, np.zeros(SIGNATURE_COUNT, np.uint8))
    gold = GoldSentences(labels, np.empty_like(labels))
    sentence_starts, line_ends = np.empty(tokens.size + 1, np.int64), np.array([tokens.size])
    examples = extract_examples(
        model,
        lambda examples: sentence_splitter.classify_gaps(
            splitter, dictionary, tokens, convention, line_ends, gold, examples, sentence_starts
        ),
    )
    signatures, by_rules = np.divmod(gold.signatures[examples.positions], 2)
    is_error = by_rules != labels[examples.positions]
    counts = np.bincount(signatures, minlength=SIGNATURE_COUNT)
    has_evidence = (counts * max_error_rate >= 1) | (base is not None and base.is_settled > 0)
    error_counts = np.bincount(signatures[is_error], minlength=SIGNATURE_COUNT)
    is_settled = has_evidence & (error_counts <= counts * max_error_rate)
    model = fit_classes(model, examples, labels, rule_classes=(0, 1))
    return SentenceSplitter(model, candidates, is_settled.view(np.uint8))


def _train_segmenter(
    sentences: Tokens,
    convention: int,
    gold: GoldSegments,
    dictionary: WordDictionary,
    base: WordSegmenter | None,
    progress: Progress,
) -> WordSegmenter:
    characters = Characters.from_words(*convert_to_segments(finalize_words(sentences, convention)))
    words, is_continuation = gold.segments
    labels_by_offset = np.zeros(len(words.data) + 1, np.uint8)
    labels_by_offset[words.starts] = np.where(is_continuation, WORD_BOUNDARY, TOKEN_BOUNDARY)
    labels = labels_by_offset[characters.offsets].astype(np.int32)

    gaps = np.flatnonzero(characters.rule_labels & FIXED == 0)
    is_error = labels[gaps] != characters.rule_labels[gaps] & LABEL_BITS
    gap_classes, trigrams = compute_candidate_keys(characters, gaps).T
    candidates = _find_candidate_classes(
        gap_classes, is_error, CANDIDATE_TABLE_SIZE, MIN_WORD_CANDIDATE_RATE
    )
    candidates[trigrams[is_error & ~candidates[gap_classes]]] = True
    lengths = np.diff(compute_character_offsets(words.data, np.stack(words[1:3])), axis=0)
    max_match_length = min(int(np.quantile(lengths, _MATCHED_QUANTILE)) + 1, MAX_WORD_LENGTH)
    model = word_segmenter.UNTRAINED_MODEL
    if np.isin(characters.types[gaps], (IDEOGRAPH, HIRAGANA)).sum() > len(gaps) / 2:
        model = word_segmenter.UNTRAINED_IDEOGRAPH_MODEL
    segmenter = WordSegmenter(model, candidates.view(np.uint8), max_match_length)
    if base is not None:
        segmenter = base._replace(candidates=base.candidates | segmenter.candidates)

    decided = np.empty_like(characters.rule_labels)
    examples = extract_examples(
        segmenter.model,
        lambda examples: word_segmenter.classify_gaps(
            segmenter, dictionary, characters, len(words.data), labels, examples, decided
        ),
    )
    rule_classes = *range(LABEL_COUNT), TOKEN_BOUNDARY, TOKEN_BOUNDARY
    model = fit_classes(segmenter.model, examples, labels, rule_classes, progress)
    return segmenter._replace(model=model)


def _train_expander(
    gold: GoldSegments, dictionary: WordDictionary, base: MultiwordExpander | None
) -> MultiwordExpander:
    model, base_rules = base[:2] if base else (multiword_expander.UNTRAINED_MODEL, [])
    expander = MultiwordExpander.from_rules(model, list(dict.fromkeys(base_rules + gold.rules)))
    if not gold.rules:
        return expander
    classify = partial(classify_segments, model, expander.rule_index, dictionary, gold.segments)
    count = len(classify(Examples.allocate(model), np.empty((1, MAX_CANDIDATES), np.int32)))
    examples = Examples.allocate(model, count)
    candidates = np.empty((count, MAX_CANDIDATES), np.int32)
    classify(examples, candidates)

    indices = {rule: index for index, rule in enumerate(expander.rules)}
    gold_rules = np.array([*map(indices.get, gold.rules), NO_RULE])[gold.rule_ids]
    offsets = expander.rule_index.offsets[candidates]
    offsets[:, 0] = offsets[:, 1] + 1
    is_valid = (candidates != NO_RULE) | (np.arange(MAX_CANDIDATES) == 0)
    labels = (candidates == gold_rules[examples.positions, None]).argmax(1)
    candidate_starts = compute_row_offsets(is_valid.sum(1))
    model = fit_candidates(model, examples, candidate_starts, offsets[is_valid], labels)
    return expander._replace(model=model)


def _find_candidate_classes(
    classes: Ints, is_positive: Bools, class_count: int, min_rate: float
) -> Bools:
    """Return a (class_count,) mask of the classes in which enough items are positive."""
    min_counts = np.bincount(classes, minlength=class_count) * min_rate
    positive_counts = np.bincount(classes[is_positive], minlength=class_count)
    min_count = _MIN_SMALL_COUNT if len(classes) < _SMALL_GAP_COUNT else 1
    return positive_counts >= np.maximum(min_counts, min_count)
