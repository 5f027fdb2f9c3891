"""The NLTK and spaCy adapters beside what they replace.

spaCy's model is en_core_web_sm, which conda-forge has as spacy-model-en_core_web_sm.
"""

from collections.abc import Callable, Iterator
from functools import partial

import nltk
import spacy
from benchmarks import texts
from benchmarks.measure import Timing, time_calls
from spacy.language import Language
from spacy.tokens import Doc

import postagger

TITLE = "NLTK and spaCy adapters"
HEADLINES = ["pos_tag*", "spaCy component"]

USUAL_MEGABYTES = 0.02  # a long article


def run() -> Iterator[Timing]:
    samples = [texts.SENTENCE, texts.text(USUAL_MEGABYTES)]
    yield from time_nltk(samples)
    yield from time_spacy(samples)


def time_nltk(samples: list[str]) -> Iterator[Timing]:
    def tag_each(pos_tag: Callable[..., object], sentences: list[list[str]]) -> list[object]:
        return list(map(pos_tag, sentences))

    calls = {
        "pos_tag": [partial(tag_each, package.pos_tag) for package in (postagger, nltk)],
        "pos_tag_sents": [postagger.pos_tag_sents, nltk.pos_tag_sents],
    }
    inputs = [list(map(nltk.word_tokenize, nltk.sent_tokenize(text))) for text in samples]
    for name, pair in calls.items():
        for call in pair:
            call(inputs[0])
        for sentences in inputs:
            cost, peer_cost = time_calls(*(partial(call, sentences) for call in pair))
            size = sum(map(len, sentences))
            yield Timing(name, "Python", size, "tokens", cost, f"nltk.{name}", peer_cost)


def time_spacy(samples: list[str]) -> Iterator[Timing]:
    def annotate_docs(nlp: Language, docs: list[Doc]) -> list[Doc]:
        return [nlp(docs[0])] if len(docs) == 1 else list(nlp.pipe(docs))

    peer = spacy.load("en_core_web_sm", enable=["tok2vec", "tagger"])
    nlp = spacy.blank("en", vocab=peer.vocab)
    nlp.add_pipe("postagger", config={"lemmas": False, "features": False})
    for pipeline in (nlp, peer):
        pipeline(texts.SENTENCE)
    for text in samples:
        docs = [peer.make_doc(paragraph) for paragraph in text.split("\n\n") if paragraph]
        cost, peer_cost = time_calls(
            *(partial(annotate_docs, pipeline, docs) for pipeline in (nlp, peer))
        )
        size = sum(map(len, docs))
        yield Timing(
            "spaCy component", "Python", size, "tokens", cost, "spaCy tok2vec + tagger", peer_cost
        )
