"""Initialization from a tag dictionary, which lists each word's tags without their frequencies.

The corpus's words are clustered, and the listed words of each cluster vote for its tags. The votes
rank the tags of an ambiguous word and, with the unknown-word model, predict those of other words.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Floats, Ints
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.sparse_counts import SparseCounts, sum_by_key
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.induction.adaptation import iterate_map_em
from postagger.induction.clustering.agglomerative import Clustering, cluster_words
from postagger.induction.clustering.word_statistics import find_capitalized_words
from postagger.induction.e_step import estimate_state_distributions
from postagger.induction.iterations import TrainingRun
from postagger.induction.untagged_corpus import create_provenance
from postagger.storage.paths import PathLike
from postagger.tagging.hmm_training import SMOOTHING, build_hmm
from postagger.tagging.labels import MAX_LABELS, is_valid_tag
from postagger.tagging.lexicon.lexicon import MAX_CANDIDATES
from postagger.tagging.lexicon.user_lexicon import LexiconMapping, parse_entries, read_lexicon
from postagger.tagging.lexicon.vocabulary import MAX_RARE_FREQUENCY
from postagger.tagging.model import TaggerModel
from postagger.tagging.ngrams import NGrams, count_ngrams
from postagger.text.normalization import normalize_word
from postagger.text.tokenizer import Tokenizer

MAX_ITERATIONS = 6
INVERSE_TEMPERATURE = 2.0  # lower than in adaptation, because the initial model is less accurate
CLUSTER_COUNT = 48
VOTING_ROUND_COUNT = 5
MAX_PREDICTED_TAGS = 8  # of an unlisted word
FORM_HALF_WEIGHT_FREQUENCY = 20  # at this frequency, a word's form has half its full weight
AMBIGUOUS_NGRAM_WEIGHT = 0.02  # of an initial tag n-gram that includes an ambiguous word
INITIAL_PSEUDO_COUNT = 0.3  # the weight of a word's initial tag distribution in the final model
MAX_MEAN_ARC_COUNT = 500  # per token at order 2; above it the model has order 1


class TagDictionary(NamedTuple):
    words: list[str]
    tags: list[str]
    distributions: SparseCounts  # by word and tag, uniform over the listed tags

    @staticmethod
    def from_lexicon(lexicon: PathLike | LexiconMapping, encoding: str) -> TagDictionary:
        """Read and validate a file of word TAB tag, or a mapping from each word to its tags."""
        if isinstance(lexicon, Mapping):
            entries = parse_entries(lexicon)
        else:
            entries = read_lexicon(lexicon, encoding)
        if not entries:
            raise InputError("`lexicon` lists no words; give each word its tags")
        if not all(isinstance(entry.word, str) and isinstance(entry.tag, str) for entry in entries):
            raise InputError("the words and tags of `lexicon` must be strings")
        words, tags = IdEncoder[str](), IdEncoder[str]()
        word_ids = words.encode(normalize_word(entry.word) for entry in entries)
        tag_ids = tags.encode(entry.tag for entry in entries)
        for tag_id, tag in enumerate(tags.values):
            if tag_id == MAX_LABELS or not is_valid_tag(tag):
                problem = (
                    "is empty or unprintable"
                    if tag_id < MAX_LABELS
                    else f"exceeds the limit of {MAX_LABELS:,} tags"
                )
                location = entries[np.argmax(tag_ids == tag_id)].location
                raise InputError(f"{location}: the tag {tag!r} {problem}; expected word TAB tag")
        counts = SparseCounts.from_triples(word_ids, tag_ids, None, len(words.values))
        if (tag_counts := np.diff(counts.starts)).max() > MAX_CANDIDATES:
            entry = entries[np.argmax(word_ids == tag_counts.argmax())]
            raise InputError(
                f"{entry.location}: {entry.word!r} has {tag_counts.max()} tags, over the limit of "
                f"{MAX_CANDIDATES}; check that each line is word TAB tag, in that order"
            )
        uniform = _normalize_weights(counts, np.ones(len(counts.states)))
        return TagDictionary(words.values, tags.values, uniform)


def start_from_dictionary(
    dictionary: TagDictionary,
    corpus: Corpus,
    tokenizer: Tokenizer,
    generator: np.random.Generator,
    thread_count: int,
) -> TrainingRun:
    tag_count, encoder = len(dictionary.tags), IdEncoder(corpus.words)
    dictionary_ids = encoder.encode(dictionary.words)
    words = encoder.values  # those of the corpus, then those that only the dictionary has
    listed = _look_up_words(corpus, dictionary)
    if not len(listed.states):
        raise InputError(
            f"no word of {corpus.name} is in the lexicon; check that its lines are word TAB tag"
        )

    def build_model(emissions: SparseCounts, ngrams: NGrams) -> TaggerModel:
        labels, states = [(tag, tag) for tag in dictionary.tags], np.arange(tag_count)
        provenance = create_provenance(corpus, "a lexicon and")
        return build_hmm(labels, states, words, emissions, ngrams, tokenizer, provenance)

    clustering = cluster_words(corpus, min(CLUSTER_COUNT, len(corpus.words)), generator)
    distributions, votes = _vote_on_tags(corpus, listed, clustering, tag_count)
    uniform = dictionary.distributions
    all_entries = SparseCounts.from_triples(
        dictionary_ids[uniform.rows], uniform.states, uniform.counts, len(words)
    )
    absent = all_entries.filter_entries(all_entries.rows >= len(corpus.words))
    is_unlisted = np.diff(listed.starts) == 0
    if is_unlisted.any():
        examples = distributions.add_counts(absent)
        by_form = _predict_from_form(corpus, examples, build_model, thread_count)
        distributions = distributions.add_counts(
            _predict_unlisted(corpus, is_unlisted, by_form, clustering.classes, votes)
        )

    emissions = distributions.add_counts(absent)
    emissions = emissions._replace(counts=INITIAL_PSEUDO_COUNT * emissions.counts)
    # Every known word is trusted, so that smoothing adds no tag that the dictionary lacks.
    smoothing = SMOOTHING._replace(
        min_trusted_frequency=INITIAL_PSEUDO_COUNT / 2,
        max_candidates=max(SMOOTHING.max_candidates, int(np.diff(emissions.starts).max())),
    )
    ngrams = _count_initial_ngrams(corpus, distributions, tag_count)
    initial = replace(build_model(emissions, ngrams), smoothing=smoothing)
    results = iterate_map_em(initial, corpus, distributions, INVERSE_TEMPERATURE, thread_count)
    return TrainingRun(results, MAX_ITERATIONS)


def _look_up_words(corpus: Corpus, dictionary: TagDictionary) -> SparseCounts:
    """Return the listed tags of each word of `corpus`. An unlisted `The` has those of `the`."""
    rows_by_word = {word: row for row, word in enumerate(dictionary.words)}
    empty_row = len(dictionary.words)
    rows = [
        rows_by_word.get(word, empty_row if is_name else rows_by_word.get(word.lower(), empty_row))
        for word, is_name in zip(corpus.words, find_capitalized_words(corpus).tolist(), strict=True)
    ]
    starts = dictionary.distributions.starts
    padded = dictionary.distributions._replace(starts=np.append(starts, starts[-1]))
    return padded.take(np.array(rows))


def _vote_on_tags(
    corpus: Corpus, listed: SparseCounts, clustering: Clustering, tag_count: int
) -> tuple[SparseCounts, Floats]:
    """Return P(tag | word) for the listed words, and the votes by [cluster, tag]."""
    word_ids, tag_ids = listed.rows, listed.states
    frequencies, clusters = np.bincount(corpus.word_ids)[word_ids], clustering.classes[word_ids]

    def sum_by_group(groups: Ints, weights: Floats) -> Floats:
        """Return, for each entry, the total of `weights` for its tag in its group."""
        cells = np.unique(groups.astype(np.int64) * tag_count + tag_ids, return_inverse=True)[1]
        return np.bincount(cells, weights)[cells].astype(np.float64)

    # An anomalous tag is seldom listed for all the case variants of a word.
    folded_ids = IdEncoder[str]().encode(word.lower() for word in corpus.words)
    agreement = np.square(sum_by_group(folded_ids[word_ids], listed.counts))

    # A word divides its vote as the rest of its cluster did in the previous round. If it is alone
    # in its cluster, as a comma may be, it follows the words of the same shape.
    probabilities = _normalize_weights(listed, agreement).counts
    for _ in range(VOTING_ROUND_COUNT):
        word_votes = probabilities * frequencies**0.2
        shape_votes = sum_by_group(clustering.features[word_ids, 0], probabilities * frequencies)
        by_shape = _normalize_weights(listed, shape_votes).counts
        support = sum_by_group(clusters, word_votes) - word_votes + by_shape + 0.01
        probabilities = _normalize_weights(listed, np.multiply(agreement, support)).counts
    votes = np.zeros((len(clustering.class_sizes), tag_count))
    np.add.at(votes, (clusters, tag_ids), word_votes)
    weights = np.multiply(agreement, probabilities + 0.01)
    ranked = SparseCounts.from_triples(word_ids, tag_ids, weights, listed.row_count)
    return _normalize_weights(ranked, ranked.counts), votes


def _predict_from_form(
    corpus: Corpus,
    listed: SparseCounts,
    build_model: Callable[[SparseCounts, NGrams], TaggerModel],
    thread_count: int,
) -> SparseCounts:
    """Return P(tag | word) by an unknown-word model of the rarer half of the `listed` words."""
    frequencies = np.bincount(corpus.word_ids, minlength=listed.row_count)[listed.rows]
    pseudo_counts = np.where(frequencies <= np.median(frequencies), 1, 2 * MAX_RARE_FREQUENCY)
    placeholder_ngrams = NGrams(np.zeros((1, 2), np.int64), np.ones(1))
    model = build_model(listed._replace(counts=listed.counts * pseudo_counts), placeholder_ngrams)
    return estimate_state_distributions(model, corpus, thread_count)


def _predict_unlisted(
    corpus: Corpus, is_unlisted: Bools, by_form: SparseCounts, clusters: Ints, votes: Floats
) -> SparseCounts:
    """Return P(tag | cluster) * P(tag | form) / P(tag), discounting a frequent word's form."""
    tag_count, tag_priors = votes.shape[1], (votes.sum(axis=0) + 1e-3) / votes.sum()
    votes = votes + tag_priors
    cells = np.nonzero(votes)
    by_cluster = SparseCounts.from_triples(cells[0], cells[1], votes[cells], len(votes))
    by_cluster = by_cluster.prune_rows(0, MAX_PREDICTED_TAGS).take(clusters)
    keys = np.concatenate([part.rows * tag_count + part.states for part in (by_form, by_cluster)])
    keys, form_probabilities = sum_by_key(keys, np.pad(by_form.counts, (0, len(by_cluster.counts))))
    word_ids, tag_ids = np.divmod(keys, tag_count)
    exponents = 1 / (1 + np.bincount(corpus.word_ids)[word_ids] / FORM_HALF_WEIGHT_FREQUENCY)
    form_ratios = (form_probabilities / tag_priors[tag_ids] + 0.05) ** exponents
    scores = votes[clusters[word_ids], tag_ids] * form_ratios * is_unlisted[word_ids]
    predicted = SparseCounts.from_triples(word_ids, tag_ids, scores, len(clusters))
    predicted = predicted.prune_rows(SMOOTHING.min_relative_probability, MAX_PREDICTED_TAGS)
    return _normalize_weights(predicted, predicted.counts)


def _count_initial_ngrams(corpus: Corpus, distributions: SparseCounts, tag_count: int) -> NGrams:
    """Count n-grams of each word's most probable tag, discounting those with ambiguous words."""
    ambiguity = np.diff(distributions.starts)
    mean_arc_count = np.average(ambiguity**3, weights=np.bincount(corpus.word_ids))
    order = 2 if mean_arc_count <= MAX_MEAN_ARC_COUNT else 1
    # The lowest bit flags an ambiguous word.
    flagged_tags = 2 * distributions.states[distributions.starts[:-1]] + (ambiguity > 1)
    states, counts = count_ngrams(
        flagged_tags[corpus.word_ids], corpus.sentence_starts, order, 2 * tag_count
    )
    weights = np.where((states % 2).any(axis=1), AMBIGUOUS_NGRAM_WEIGHT, 1)
    return NGrams.from_rows(states // 2, counts * weights, tag_count)


def _normalize_weights(entries: SparseCounts, weights: Floats) -> SparseCounts:
    """Return `entries` with counts that are proportional to `weights` and sum to 1 in each row."""
    return entries._replace(counts=entries._replace(counts=weights).normalize_rows())
