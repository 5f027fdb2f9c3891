"""Train the shipped `en` and `en-hmm` on EWT, the teacher's labels and WordNet."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
from augmentation import HMM_TREEBANK_REPEATS, augment_fold, repeat_treebank, rewrite_silver
from lemmas import train_english_lemmatizer
from lexicon import compute_wordnet_counts, drop_rare_words, revise_vocabulary
from silver import read_silver_corpus

from postagger import Tagger, read_corpus
from postagger.containers.sparse_counts import SparseCounts
from postagger.corpus.annotations import TAGSETS, Column
from postagger.corpus.corpus import Corpus
from postagger.crf.adagrad import OptimizerConfig
from postagger.runtime.blocks import BLOCK_WIDTH
from postagger.segmentation.training import train_tokenizer
from postagger.tagging.components import add_feature_model
from postagger.tagging.crf_training import TrainingHooks, train_crf
from postagger.tagging.feature_templates import TAG_TEMPLATES
from postagger.tagging.hmm_training import train_hmm
from postagger.tagging.labels import LabelledCorpus
from postagger.tagging.lexicon.vocabulary import Vocabulary, WordCounts, build_vocabulary
from postagger.tagging.model import TaggerModel

DESCRIPTION = "UD English EWT (train), model-labelled open English, and WordNet 3.0"
# Chosen on EWT dev. The teacher's labels are more regular than those of EWT's annotators.
INVERSE_TEMPERATURE = 0.35
OPTIMIZER = OptimizerConfig(
    epoch_count=4, learning_rate=0.3, dropout=0.25, min_gradient=0.02, quantization_step=0.13
)
RUN_COUNT = 5
TEMPLATES = f"""{TAG_TEMPLATES};
    folded_label shape is_first; folded_label[-1] shape[-1] shape; folded_label[1] shape[1] shape;
    word shape[-1] shape[1]; frequency shape word[-1]; label_set word[-1]; label_set word[1];
    word label_set[1]; word word[2]; word[1] word[2]; word next_verb;
    label_set previous_verb top_label[-1]; word top_label[-2] top_label[-1];
    label_set top_label[1] top_label[2]
"""
FOREIGN_WORD = ("X", "FW")  # a label that is kept although it is rare
MIN_FEATURE_WORD_COUNT = 8  # of a word in the feature model that EWT lacks
FEATURE_SENTENCE_COUNT = 70_000  # the first of the labels file, from which the feature model learns


def combine_corpora(treebank: Corpus, silver: Corpus) -> Corpus:
    """Return `treebank` followed by `silver`, with only their tags and features."""
    tagged = treebank.with_annotations(
        {name: treebank.annotations[name] for name in (*TAGSETS, "features")}
    )
    return replace(Corpus.concatenate([tagged, silver]), name=DESCRIPTION)


def limit_labels(corpus: Corpus, treebank: Corpus) -> Corpus:
    """Keep BLOCK_WIDTH of the labels of `treebank`, the number that the CRF scores fastest.

    Any other label becomes the most frequent one that has its universal tag.
    """
    frequencies = dict(zip(corpus.labels, np.bincount(corpus.label_ids).tolist(), strict=True))
    by_frequency = sorted(set(treebank.labels) - {FOREIGN_WORD}, key=lambda x: (frequencies[x], x))
    kept = [FOREIGN_WORD, *by_frequency[1 - BLOCK_WIDTH :]]
    default_fine_tags = dict(kept)
    fine_tags = [
        fine if (universal, fine) in kept else default_fine_tags[universal]
        for universal, fine in corpus.labels
    ]
    column = Column.from_strings(fine_tags).take(corpus.label_ids)
    return corpus.with_annotations({**corpus.annotations, "fine": column})


def train_decoders(treebank: Corpus, silver: Corpus, wordnet: Path) -> dict[str, TaggerModel]:
    """Return the CRF and the HMM by model name. Both predict (universal, fine) pairs."""
    labelled = LabelledCorpus.from_corpus(limit_labels(combine_corpora(treebank, silver), treebank))
    corpus, labels, label_ids = labelled
    states, treebank_words = np.arange(len(labels)), set(treebank.words)
    counts = SparseCounts.from_triples(corpus.word_ids, label_ids, None, len(corpus.words))
    wordnet_counts = compute_wordnet_counts(
        wordnet, labels, build_vocabulary(corpus.words, counts, states)
    )

    def create_vocabulary(counts: WordCounts) -> Vocabulary:
        return revise_vocabulary(build_vocabulary(*counts, states), wordnet_counts, treebank_words)

    hooks = TrainingHooks(
        create_vocabulary,
        partial(augment_fold, treebank_size=len(treebank)),
        lambda config: config._replace(optimizer=OPTIMIZER, run_count=RUN_COUNT, group_cost=2.5),
        templates=TEMPLATES,
        inverse_temperature=INVERSE_TEMPERATURE,
    )
    crf = train_crf(labelled, hooks=hooks)
    sentences = repeat_treebank(np.arange(len(corpus)), len(treebank), HMM_TREEBANK_REPEATS)
    hmm = train_hmm(labelled.take(sentences), 2)
    vocabulary = revise_vocabulary(hmm.vocabulary, wordnet_counts, treebank_words)
    return {"en": crf, "en-hmm": replace(hmm, vocabulary=vocabulary, provenance=crf.provenance)}


def train_feature_model(model: TaggerModel, treebank: Corpus, silver: Corpus) -> TaggerModel:
    """Return the CRF that predicts features from the tags of `model`."""
    sentences = np.flatnonzero(silver.find_annotated_sentences("features"))
    corpus = combine_corpora(treebank, silver.take(sentences[:FEATURE_SENTENCE_COUNT]))
    # English needs no stem rows in this vocabulary, and they would double its size.
    states = np.arange(len(LabelledCorpus.from_corpus(corpus, with_features=True).labels))
    treebank_words = set(treebank.words)

    def create_vocabulary(counts: WordCounts) -> Vocabulary:
        kept = drop_rare_words(counts, treebank_words, MIN_FEATURE_WORD_COUNT)
        return build_vocabulary(*counts, states).with_words(*kept)

    hooks = TrainingHooks(create_vocabulary, weight_bits=19)
    model = add_feature_model(model, LabelledCorpus.from_corpus(corpus), hooks=hooks)
    assert model.load_feature_model is not None
    return model.load_feature_model()


def save_models(
    models: dict[str, TaggerModel],
    treebank: Corpus,
    silver: Corpus,
    wordnet: Path,
    output_directory: Path,
) -> None:
    """Train the components that the decoders in `models` share, and save each with them."""
    feature_model = train_feature_model(models["en"], treebank, silver)
    lemmatizer = train_english_lemmatizer(treebank, wordnet)
    tokenizer = train_tokenizer(treebank, "ud", sentences_only=True)
    for name, model in models.items():
        complete = replace(
            model,
            tokenizer=tokenizer,
            load_feature_model=lambda: feature_model,
            load_lemmatizer=lambda: lemmatizer,
        )
        Tagger(complete).save(output_directory / f"{name}.npz")


@click.command()
@click.argument("treebank_path", type=Path)
@click.argument("text_directory", type=Path)
@click.argument("labels_path", type=Path)
@click.argument("wordnet", type=Path)
@click.argument("output_directory", type=Path)
@click.option("--extra", type=Path, help="A tagged corpus of further or better-labelled sentences.")
def main(
    treebank_path: Path,
    text_directory: Path,
    labels_path: Path,
    wordnet: Path,
    output_directory: Path,
    extra: Path | None,
) -> None:
    """Train on EWT's training split, gather.py's text, its labels and the WORDNET directory."""
    treebank = read_corpus(treebank_path)
    silver = read_silver_corpus(text_directory, labels_path, extra and read_corpus(extra))
    models = train_decoders(treebank, rewrite_silver(silver), wordnet)
    save_models(models, treebank, silver, wordnet, output_directory)


if __name__ == "__main__":
    main()
