"""The shipped English models: lemmas, features and unseen genres, beside spaCy and others."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain

import nltk
import numpy as np
import simplemma
import spacy
from benchmarks import texts
from benchmarks.measure import (
    Score,
    Timing,
    get_data_directory,
    measure_interleaved,
    time_call,
    time_new_input,
)
from spacy.tokens import Doc

import postagger
from postagger.corpus.corpus import Corpus
from postagger.text import Tokens

TITLE = "English lemmas, features and unseen genres"
HEADLINES = ["EWT test, every column", "GENTLE*", "lemmatize*"]

TEST_FILES = {
    "EWT test, every column": "en_ewt-ud-test.conllu",
    "GENTLE, on which no system was trained": "en_gentle-ud-test.conllu.gz",
}
SPACY = "spaCy en_core_web_sm"
SPACY_LEMMATIZER = ["tok2vec", "tagger", "attribute_ruler", "lemmatizer"]
SPACY_SENTENCE_COUNT = 600

type Columns = dict[str, list[str]]  # each word's value, by annotation column
type Sentences = list[list[str]]


@cache
def load_spacy() -> spacy.Language:
    return spacy.load("en_core_web_sm", exclude=["ner"])


def apply_spacy(sentences: Sentences) -> list[Doc]:
    nlp = load_spacy()
    return list(nlp.pipe(Doc(nlp.vocab, words) for words in sentences))


def apply_simplemma(sentences: Sentences, lemmatize: Callable = simplemma.lemmatize) -> Sentences:
    return [[lemmatize(word, lang="en") for word in words] for words in sentences]


def annotate_sentences(tagger: postagger.Tagger, sentences: Sentences) -> Columns:
    tokens = Tokens.from_sentences(sentences)
    annotations = tagger.annotate(tokens, lemmas=True, features=True).annotations
    return {name: column.to_strings() for name, column in annotations.items()}


def predict_columns(corpus: Corpus) -> Iterator[tuple[str, Columns]]:
    sentences = corpus.sentences()
    for name in ("en", "en-hmm"):
        yield name, annotate_sentences(postagger.load(name), sentences)
    words = list(chain.from_iterable(apply_spacy(sentences)))
    attributes = {"universal": "pos_", "fine": "tag_", "lemma": "lemma_"}
    yield SPACY, {name: [getattr(w, field) for w in words] for name, field in attributes.items()}
    yield "nltk.pos_tag", {"fine": [tag for s in nltk.pos_tag_sents(sentences) for _, tag in s]}
    yield "simplemma", {"lemma": list(chain.from_iterable(apply_simplemma(sentences)))}


def measure_accuracy() -> Iterator[Score]:
    for task, file_name in TEST_FILES.items():
        corpus = postagger.read_corpus(get_data_directory() / "ud" / file_name)
        for system, columns in predict_columns(corpus):
            for name, predicted in columns.items():
                gold = np.array(corpus.annotations[name].to_strings())
                # As in the official scorer, any lemma is correct where the gold one is missing.
                is_correct = (gold == predicted) | ((gold == "_") & (name == "lemma"))
                yield Score(task, name, system, 100 * float(is_correct.mean()))


def measure_lemma_speed(megabytes: float = 3.0) -> Iterator[Timing]:
    def create_simplemma() -> Callable[[Sentences], Sentences]:
        return partial(apply_simplemma, lemmatize=simplemma.Lemmatizer().lemmatize)

    sentences, tagger = texts.sentences(texts.text(megabytes)), postagger.load("en")
    earlier = texts.sentences(texts.earlier_text(megabytes))
    create_row = partial(Timing, interface="Python", size=sum(map(len, sentences)), unit="tokens")
    for feature, first in ("lemmatize", earlier), ("lemmatize, the same text again", sentences):
        cost, peer_cost = measure_interleaved(
            partial(time_new_input, lambda: tagger.with_tagset("fine").lemmatize, first, sentences),
            partial(time_new_input, create_simplemma, first, sentences),
        )
        yield create_row(feature, cost=cost, peer="simplemma", peer_cost=peer_cost)

    sample = sentences[:SPACY_SENTENCE_COUNT]
    with load_spacy().select_pipes(enable=SPACY_LEMMATIZER):
        cost, peer_cost = measure_interleaved(
            partial(
                time_new_input,
                lambda: partial(annotate_sentences, tagger.with_tagset("fine")),
                earlier,
                sentences,
            ),
            partial(time_call, partial(apply_spacy, sample)),
        )
    feature, sample_size = "lemmatize, with tags and features", sum(map(len, sample))
    yield create_row(feature, cost=cost, peer=SPACY, peer_cost=peer_cost, peer_size=sample_size)


def run() -> Iterator[Score | Timing]:
    yield from measure_accuracy()
    yield from measure_lemma_speed()
