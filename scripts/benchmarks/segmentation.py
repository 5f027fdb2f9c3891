"""The learned tokenizer: F1 by the official UD scorer, and speed beside jieba and UDPipe 1."""

import gzip
import io
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import jieba  # type: ignore[import-untyped]
import numpy as np
from benchmarks.english import annotate_sentences
from benchmarks.measure import (
    POSTAGGER,
    Score,
    Timing,
    get_data_directory,
    measure_interleaved,
    time_call,
    time_calls,
    time_command,
    time_new_input,
)
from udtools import udeval  # type: ignore[import-untyped]
from ufal import udpipe  # type: ignore[import-untyped]

import postagger
from postagger.corpus.corpus import Corpus
from postagger.corpus.sources import read_corpus
from postagger.corpus.token_alignment import TokenAlignment
from postagger.segmentation import select_tokenizer, train_tokenizer
from postagger.text import encode
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.tokenizer import Segmentation, Tokenizer

TITLE = "Tokenization and sentence splitting"
HEADLINES = ["*"]

# A name, the prefix of the treebank's files, and the split to train on.
TREEBANKS = [
    ("French Sequoia", "fr_sequoia", "train"),
    ("Portuguese Bosque", "pt_bosque", "train"),
    ("German GSD (dev)", "de_gsd", "dev"),
    ("Russian GSD (dev)", "ru_gsd", "dev"),
    ("Chinese GSDSimp (dev)", "zh_gsdsimp", "dev"),
    ("Hebrew IAHLTwiki (dev)", "he_iahltwiki", "dev"),
]
# One model for tags and features and one for lemmas, as UDPipe's manual recommends.
UDPIPE_TAGGER_OPTIONS = (
    "models=2;templates_1=tagger;use_lemma_1=0;provide_lemma_1=0;templates_2=lemmatizer;"
    "use_lemma_2=1;provide_lemma_2=1;use_xpostag_2=0;use_feats_2=0;provide_xpostag_2=0;"
    "provide_feats_2=0"
)
FRENCH_REPEAT_COUNT = 100
TRAINING_SENTENCE_COUNT = 400


def run() -> Iterator[Timing | Score]:
    yield from score_treebanks()
    yield time_chinese()
    yield from time_french()


def find_split(treebank: str, split: str) -> Path:
    return next((get_data_directory() / "ud").glob(f"{treebank}-ud-{split}.conllu*"))


def read_conllu_text(path: Path) -> str:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return str(file.read())


def score_treebanks() -> Iterator[Score]:
    for name, treebank, split in TREEBANKS:
        test_path = find_split(treebank, "test")
        text = encode(TokenAlignment.from_corpus(read_corpus(test_path)).text)
        gold = udeval.load_conllu(io.StringIO(read_conllu_text(test_path)), "gold", {})
        tokenizers: dict[str, Tokenizer] = {
            "learned": train_tokenizer(read_corpus(find_split(treebank, split)), "neutral"),
            "neutral rules": RuleTokenizer("neutral"),
        }
        for system, tokenizer in tokenizers.items():
            predicted = io.StringIO(format_conllu(tokenizer.segment(text)))
            scores = udeval.evaluate(gold, udeval.load_conllu(predicted, system, {}))
            for measure in ("Words", "Sentences"):
                yield Score("Raw text, F1", f"{system}: {measure}", name, 100 * scores[measure].f1)


def format_conllu(segmentation: Segmentation) -> str:
    """Return untagged CoNLL-U in which every word depends on the first, as the scorer requires."""
    words, source, ranges = segmentation
    forms, range_ends = words.words(), dict(ranges.tolist())
    lines = []
    for first, end in pairwise(words.sentence_starts.tolist()):
        for number, word in enumerate(range(first, end), 1):
            if word in range_ends:
                last = range_ends[word] - 1
                token = source.data[source.starts[word] : source.ends[last]].tobytes().decode()
                lines.append(f"{number}-{number + last - word}\t{token}" + "\t_" * 8)
            lines.append(f"{number}\t{forms[word]}\t_\t_\t_\t_\t{int(number > 1)}\tdep\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def time_chinese() -> Timing:
    """Time both from a string to a list of words."""
    tokenizer = train_tokenizer(read_corpus(find_split("zh_gsdsimp", "dev")), "neutral")
    text = TokenAlignment.from_corpus(read_corpus(find_split("zh_gsdsimp", "test"))).text * 5
    jieba.setLogLevel(logging.WARNING)
    jieba.initialize()
    cost, peer_cost = time_calls(
        lambda: tokenizer.segment(encode(text)).words.words(), lambda: jieba.lcut(text), rounds=3
    )
    return Timing("segment Chinese", "Python", len(text), "characters", cost, "jieba", peer_cost)


def time_french() -> Iterator[Timing]:
    corpus = read_corpus(find_split("fr_sequoia", "train"))
    test = read_corpus(find_split("fr_sequoia", "test"))
    text = TokenAlignment.from_corpus(test).text + "\n\n"
    with tempfile.TemporaryDirectory() as directory:
        model_path, text_path = Path(directory, "fr.npz"), Path(directory, "fr.txt")
        (tagger := postagger.train(corpus, "crf")).save(model_path)
        text_path.write_text(text * FRENCH_REPEAT_COUNT, "utf-8")
        command = [POSTAGGER, "tag", "-m", model_path, text_path, "--to", "conllu"]
        cost = time_command(command, budget=4)
        text_path.write_text(debates := read_french_debates(), "utf-8")
        debates_cost = time_command(command, budget=2)
    peer_tokenizer, peer_tagger = load_udpipe_models()
    peer_cost = time_call(partial(annotate_with_udpipe, peer_tokenizer, peer_tagger, text))
    word_count = test.word_count * FRENCH_REPEAT_COUNT
    feature = "French test text, 100 times over, to CoNLL-U"
    yield Timing(
        feature, "shell", word_count, "words", cost, "UDPipe 1", peer_cost, test.word_count
    )
    size, peer_fields = (
        len(tagger.get_tokenizer().segment(encode(debates)).words.starts),
        ("UDPipe 1", peer_cost, test.word_count),
    )
    yield Timing("French debates to CoNLL-U", "shell", size, "words", debates_cost, *peer_fields)
    yield time_gold_words(tagger, peer_tagger, test)
    yield time_tagger_training(corpus)
    yield time_training(corpus)


def read_french_debates() -> str:
    paths = sorted(Path(os.environ["POSTAGGER_BENCHMARK_TEXT"]).glob("europarl_raw/french/*"))
    return "\n\n".join(path.read_text("utf-8", errors="ignore") for path in paths)


def time_gold_words(tagger: postagger.Tagger, peer: udpipe.Model, test: Corpus) -> Timing:
    """Time tags, lemmas and features for words that the tagger has not yet been given."""
    sentences, peer_sentences = test.sentences(), read_udpipe_sentences("test")
    earlier = read_corpus(find_split("fr_sequoia", "train")).sentences()

    def create_call() -> Callable[[list[list[str]]], object]:
        return partial(annotate_sentences, tagger.with_tagset("universal"))

    cost, peer_cost = measure_interleaved(
        partial(time_new_input, create_call, earlier, sentences),
        partial(time_call, lambda: [peer.tag(sentence, "") for sentence in peer_sentences]),
    )
    feature = "French words to tags, lemmas and features"
    return Timing(feature, "Python", test.word_count, "words", cost, "UDPipe 1", peer_cost)


def time_tagger_training(corpus: Corpus) -> Timing:
    """Train both on the same few sentences, since UDPipe needs a quarter of an hour for all."""
    part = corpus.take(np.arange(TRAINING_SENTENCE_COUNT))
    peer_sentences = udpipe.Sentences(read_udpipe_sentences("train")[:TRAINING_SENTENCE_COUNT])
    cost = time_call(partial(postagger.train, part, "crf", tokenizer="neutral"))
    peer_cost = time_call(partial(train_udpipe, peer_sentences, "none", UDPIPE_TAGGER_OPTIONS))
    feature = "train French tags, lemmas and features"
    return Timing(feature, "Python", part.word_count, "words", cost, "UDPipe 1", peer_cost)


def read_udpipe_sentences(split: str) -> udpipe.Sentences:
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(read_conllu_text(find_split("fr_sequoia", split)))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    return sentences


def train_udpipe(sentences: udpipe.Sentences, tokenizer_options: str, tagger_options: str) -> bytes:
    options = tokenizer_options, tagger_options, "none"
    return udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *options)


def time_training(corpus: Corpus) -> Timing:
    """Time what `train` adds to a CRF: a trial on held-out sentences, and the final tokenizer."""
    cost = time_call(partial(select_tokenizer, corpus, "neutral"))
    crf_cost = time_call(partial(postagger.train, corpus, "crf", tokenizer="neutral"))
    feature = "train the French tokenizer"
    return Timing(feature, "Python", corpus.word_count, "words", cost, "training the CRF", crf_cost)


def load_udpipe_models() -> list[udpipe.Model]:
    """Return UDPipe's tokenizer and tagger for Sequoia. Training them, once, takes 15 minutes."""
    directory = Path(os.environ.get("POSTAGGER_BENCHMARK_PEERS", "build"))
    models = []
    for name, options in (
        ("tokenizer", ("epochs=3", "none")),  # more epochs would not change its speed
        ("tagger", ("none", UDPIPE_TAGGER_OPTIONS)),
    ):
        path = directory / f"fr_{name}.udpipe"
        if not path.exists():
            model = train_udpipe(read_udpipe_sentences("train"), *options)
            directory.mkdir(parents=True, exist_ok=True)
            path.write_bytes(model)
        models.append(udpipe.Model.load(str(path)))
    return models


def annotate_with_udpipe(tokenizer: udpipe.Model, tagger: udpipe.Model, text: str) -> str:
    reader, writer = tokenizer.newTokenizer(""), udpipe.OutputFormat.newConlluOutputFormat()
    reader.setText(text)
    output = []
    while reader.nextSentence(sentence := udpipe.Sentence()):
        tagger.tag(sentence, "")
        output.append(writer.writeSentence(sentence))
    return "".join(output)
