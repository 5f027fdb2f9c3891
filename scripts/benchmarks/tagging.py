"""Tagging from Python: each model and option on one sentence, a usual input and ten times that."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import nltk
from benchmarks import peers, texts
from benchmarks.accuracy import load_corpus, train_once
from benchmarks.measure import Timing, measure_interleaved, time_call, time_calls, time_new_input

import postagger
from postagger import Tagger

TITLE = "Tagging from Python"
HEADLINES = ["brown: predict", "en-hmm: predict", "en: predict*", "en: probabilities", "en: tag_*"]

CRFSUITE = "python-crfsuite"
USUAL_MEGABYTES = 0.5
SLOW_PEER_SENTENCE_COUNT = 300  # a slow peer gets only these, and is compared per token
ROUND_COUNT = 3


def count_tokens(sentences: peers.Sentences) -> int:
    return sum(map(len, sentences))


@cache
def get_earlier_sentences() -> peers.Sentences:
    return texts.sentences(texts.earlier_text(10 * USUAL_MEGABYTES))


def bind_to_copy(method: Callable, tagger: Tagger) -> Callable:
    """Return `method` of a copy of `tagger` whose caches are empty."""
    return partial(method, tagger.with_tagset(tagger.tagset))


def time_beside_peer(
    feature: str,
    sentences: peers.Sentences,
    tagger: Tagger,
    method: Callable,
    peer: str,
    peer_call: Callable | None,
) -> Timing:
    def create_call() -> Callable:
        copy = tagger.with_tagset(tagger.tagset)
        copy.predict(get_earlier_sentences())
        return partial(method, copy)

    measures = [partial(time_new_input, create_call, get_earlier_sentences()[:1], sentences)]
    if len(sentences) == 1:
        measures = [partial(time_call, partial(method, tagger, sentences), 0.1)]
    sample = sentences if peer.startswith("rustling") else sentences[:SLOW_PEER_SENTENCE_COUNT]
    if peer_call is not None:
        measures.append(partial(time_call, partial(peer_call, sample), 0.1))
    cost, *peer_costs = measure_interleaved(*measures, rounds=ROUND_COUNT)
    peer_fields = (peer, *peer_costs, count_tokens(sample)) if peer_costs else ()
    return Timing(feature, "Python", count_tokens(sentences), "tokens", cost, *peer_fields)


def run() -> Iterator[Timing]:
    brown, en_hmm, en = map(postagger.load, ("brown", "en-hmm", "en"))
    brown_tnt, brown_rustling, tnt, rustling, crfsuite = (
        train_once(train, corpus_name, "universal")[0]
        for train, corpus_name in [
            (peers.train_tnt, "brown:train"),
            (peers.train_rustling, "brown:train"),
            (peers.train_tnt, "en_ewt-ud-train"),
            (peers.train_rustling, "en_ewt-ud-train"),
            (peers.train_crfsuite, "en_ewt-ud-train"),
        ]
    )
    crfsuite_predict = peers.crfsuite_predict(crfsuite)
    crfsuite_probabilities = partial(peers.crfsuite_probabilities, crfsuite)

    running = [
        texts.SENTENCE,
        texts.text(USUAL_MEGABYTES),
        texts.text(10 * USUAL_MEGABYTES),
    ]
    inputs = list(map(texts.sentences, running))
    with_lexicon = en.with_lexicon(
        {word: ["NOUN", "PROPN"] for words in inputs[1][:500] for word in words if len(word) > 8}
    )
    predict, tag_sents, fine = Tagger.predict, Tagger.tag_sents, en.with_tagset("fine")
    for feature, *arguments, input_count in [
        ("brown: predict", brown, predict, "rustling HMM", brown_rustling, 3),
        ("brown: tag_sents", brown, tag_sents, "NLTK TnT", brown_tnt.tag_sents, 2),
        ("en-hmm: predict", en_hmm, predict, "rustling HMM", rustling, 3),
        ("en-hmm: tag_sents", en_hmm, tag_sents, "NLTK TnT", tnt.tag_sents, 2),
        ("en: predict", en, predict, CRFSUITE, crfsuite_predict, 3),
        ("en: predict, fine tags", fine, predict, "spaCy", peers.load_spacy(), 3),
        ("en: tag_sents", fine, tag_sents, "nltk.pos_tag", nltk.pos_tag_sents, 3),
        ("en: with a lexicon", with_lexicon, predict, CRFSUITE, crfsuite_predict, 2),
        ("en: probabilities", en, Tagger.probabilities, CRFSUITE, crfsuite_probabilities, 2),
        ("en: n_best, 5", en, partial(Tagger.n_best, n=5), "", None, 2),
    ]:
        for sentences in inputs[:input_count]:
            yield time_beside_peer(feature, sentences, *arguments)

    earlier_text = texts.earlier_text(10 * USUAL_MEGABYTES)
    for text, sentences in zip(running, inputs, strict=True):
        sample = text[:30_000]
        cost, peer_cost = measure_interleaved(
            partial(time_new_input, partial(bind_to_copy, Tagger.tag_text, en), earlier_text, text)
            if len(sentences) > 1
            else partial(time_call, partial(en.tag_text, text), 0.1),
            partial(time_call, partial(peers.nltk_tag_text, sample), 0.1),
            rounds=ROUND_COUNT,
        )
        size, peer_size = count_tokens(sentences), texts.count_tokens(sample)
        yield Timing("en: tag_text", "Python", size, "tokens", cost, "NLTK", peer_cost, peer_size)

    corpus = load_corpus("brown:dev")
    gold = corpus.tagged_sentences()[:SLOW_PEER_SENTENCE_COUNT]
    calls = partial(postagger.evaluate, brown, corpus), partial(brown_tnt.accuracy, gold)
    cost, peer_cost = time_calls(*calls, rounds=ROUND_COUNT)
    yield Timing(
        "brown: evaluate",
        "Python",
        corpus.word_count,
        "tokens",
        cost,
        "NLTK TnT",
        peer_cost,
        count_tokens(gold),
    )
    for sentence_count in (1, 1000):
        cost = time_call(partial(postagger.sample, en_hmm, sentence_count, seed=0), 0.3)
        yield Timing("en-hmm: sample", "Python", sentence_count, "sentences", cost)
    cost = time_call(partial(postagger.explain, en, texts.SENTENCE), 0.3)
    yield Timing("en: explain", "Python", count_tokens(inputs[0]), "tokens", cost)
