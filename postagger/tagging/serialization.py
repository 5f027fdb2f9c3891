"""The model file, as docs/models.md describes it. Every array is validated."""

import hashlib
import unicodedata
import zipfile
from dataclasses import replace
from functools import cache
from io import BufferedIOBase
from typing import BinaryIO

import numpy as np

from postagger.choices import RULE_TOKENIZERS, TRAINING_METHODS
from postagger.containers.sparse_counts import SparseCounts
from postagger.storage.archive import SEPARATOR, Archive, Component, write_archive
from postagger.tagging.crf_serialization import export_crf, migrate_crf, read_crf
from postagger.tagging.labels import MAX_LABELS, Label, is_valid_tag
from postagger.tagging.lexicon.lexicon import (
    EMPTY_SUFFIX_KEY,
    FIRST_UNSEEN_KEY,
    MAX_CANDIDATES,
    NO_PSEUDO_COUNT,
    Smoothing,
)
from postagger.tagging.lexicon.vocabulary import Vocabulary
from postagger.tagging.model import MAX_SECOND_ORDER_ADD_K_LABELS, CrfParameters, TaggerModel
from postagger.tagging.ngrams import NGrams
from postagger.tagging.provenance import Provenance
from postagger.text.rule_tokenizer import RuleTokenizer
lazy from postagger.morphology.lemmatizer import Lemmatizer
lazy from postagger.segmentation import LearnedTokenizer

KIND = "postagger tagger"
VERSION = 2

_COUNT_RANGE = float(np.finfo(np.float32).smallest_subnormal), 1e30


def write_model(model: TaggerModel, file: BinaryIO | BufferedIOBase) -> None:
    components: dict[str, Component] = {}
    if model.load_feature_model is not None:
        components["feature_model"] = _export_decoder(model.load_feature_model())
    if model.load_lemmatizer is not None:
        components["lemmatizer"] = model.load_lemmatizer().to_component()
    if model.tokenizer.name == "learned":
        assert isinstance(model.tokenizer, LearnedTokenizer)
        components["learned_tokenizer"] = model.tokenizer.to_component()
    header, arrays = _export_decoder(model)
    header["tokenizer"] = model.tokenizer.name
    write_archive(file, KIND, VERSION, header, arrays, components=components)


def read_model(file: BinaryIO, name: str) -> TaggerModel:
    """Read a model of any format version. `name` identifies the file in error messages."""
    archive = Archive(file, name, KIND, VERSION)
    model = _read_decoder(archive, archive.header["version"])
    tokenizer = archive.get_field("tokenizer", str)
    archive.require(tokenizer in (*RULE_TOKENIZERS, "learned"), "tokenizer")

    @cache
    def load_feature_model() -> TaggerModel:
        feature_model = _read_decoder(archive.get_component("feature_model"), VERSION)
        archive.require(feature_model.method == "crf", "feature_model")
        return feature_model

    @cache
    def load_lemmatizer() -> Lemmatizer:
        return Lemmatizer.from_archive(archive.get_component("lemmatizer"))

    return replace(
        model,
        tokenizer=LearnedTokenizer.from_archive(archive.get_component("learned_tokenizer"))
        if tokenizer == "learned"
        else RuleTokenizer(tokenizer),
        load_feature_model=load_feature_model if "feature_model" in archive.header else None,
        load_lemmatizer=load_lemmatizer if "lemmatizer" in archive.header else None,
    )


def compute_file_digest(file: BinaryIO) -> str:
    """Return a digest of a model file's content, from the checksums in its zip directory."""
    with zipfile.ZipFile(file) as members:
        checksums = [(member.filename, member.CRC) for member in members.infolist()]
    return hashlib.sha256(repr(checksums).encode()).hexdigest()


def _export_decoder(model: TaggerModel) -> Component:
    vocabulary, provenance = model.vocabulary, model.provenance
    header = {
        "method": model.method,
        "labels": model.labels,
        "smoothing": list(map(float, model.smoothing)),
        "beam": float(model.beam),
        "normalizes_words": model.normalizes_words,
        "trained_on": provenance.description,
        "sentences": int(provenance.sentences),
        "tokens": int(provenance.tokens),
        "has_named_tags": bool(provenance.has_named_tags),
    }
    arrays: dict[str, np.ndarray] = {
        "state_labels": model.state_labels.astype(np.uint16),
        "words": vocabulary.packed_words,
        "keys": vocabulary.keys,
        "starts": vocabulary.rows.starts.astype(np.int32),
        "states": vocabulary.rows.states.astype(np.uint16),
        "counts": vocabulary.rows.counts.astype(np.float32),
        "fingerprints": provenance.fingerprints.astype(np.int64),
    }
    if isinstance(parameters := model.parameters, CrfParameters):
        crf_header, crf_arrays = export_crf(parameters)
        return header | crf_header, arrays | crf_arrays
    arrays["ngrams"] = parameters.states.astype(np.uint16)
    arrays["ngram_counts"] = parameters.counts.astype(np.float32)
    return header, arrays


def _read_decoder(archive: Archive, version: int) -> TaggerModel:
    labels, method = _read_labels(archive, version), archive.get_field("method", str)
    archive.require(method in TRAINING_METHODS, "method")
    archive.require(archive.get_field("beam", float) > 0, "beam")
    state_labels = archive.read_array("state_labels", np.uint16, within=(0, len(labels) - 1))
    state_count, smoothing = len(state_labels), _read_smoothing(archive, version)
    archive.require(state_count <= (MAX_LABELS if method == "hmm" else len(labels)), "state_labels")
    archive.require(np.array_equal(state_labels[: len(labels)], range(len(labels))), "state_labels")
    vocabulary, words = _read_vocabulary(archive, state_count)
    parameters: NGrams | CrfParameters
    if method == "hmm":
        parameters = _read_ngrams(archive, state_count)
    else:
        parameters = (migrate_crf if version == 1 else read_crf)(archive, state_count)
    if smoothing.pseudo_count < 0:
        archive.require(EMPTY_SUFFIX_KEY in vocabulary.keys, "keys")
    else:
        is_small = state_count <= MAX_SECOND_ORDER_ADD_K_LABELS
        is_valid = isinstance(parameters, NGrams) and (parameters.order == 1 or is_small)
        archive.require(is_valid and FIRST_UNSEEN_KEY not in vocabulary.keys, "smoothing")
    return TaggerModel(
        labels,
        state_labels.astype(np.int64),
        vocabulary,
        parameters,
        smoothing,
        archive.header["beam"],
        RuleTokenizer(),
        Provenance(
            archive.get_field("trained_on", str),
            archive.get_field("sentences", int),
            archive.get_field("tokens", int),
            archive.read_array("fingerprints", np.int64),
            archive.get_field("has_named_tags", bool),
        ),
        # Format 1 did not normalize its vocabulary, so only some of its models may normalize text.
        unicodedata.is_normalized("NFC", words)
        if version == 1
        else archive.get_field("normalizes_words", bool),
    )


def _read_labels(archive: Archive, version: int) -> list[Label]:
    labels = archive.get_field("labels", list)
    archive.require(0 < len(labels) <= MAX_LABELS, "labels")
    for label in labels:
        archive.require(
            isinstance(label, list) and len(label) == (2 if version == 1 else 3), "labels"
        )
        archive.require(all(map(is_valid_tag, label)), "labels")
    return [Label(*label) for label in labels]


def _read_smoothing(archive: Archive, version: int) -> Smoothing:
    values = archive.get_field("smoothing", list) + [NO_PSEUDO_COUNT] * (version == 1)
    archive.require(list(map(type, values)) == [float] * 5, "smoothing")
    frequency, weight, probability, max_candidates, pseudo_count = values
    archive.require(frequency > 0 and 1e-9 <= weight <= 1e9 and 0 <= probability <= 1, "smoothing")
    archive.require(1 <= max_candidates <= MAX_CANDIDATES, "smoothing")
    archive.require(
        pseudo_count in (NO_PSEUDO_COUNT, 0) or 1e-12 <= pseudo_count <= 1e12, "smoothing"
    )
    return Smoothing(frequency, weight, probability, int(max_candidates), pseudo_count)


def _read_vocabulary(archive: Archive, state_count: int) -> tuple[Vocabulary, str]:
    """Return the vocabulary, and its words as lines of one string."""
    words, keys = archive.read_array("words", np.uint8), archive.read_array("keys", np.int64)
    archive.require(0 < np.count_nonzero(words == SEPARATOR[0]) <= len(keys), "words")
    try:
        text = words.tobytes().replace(SEPARATOR, b"\n").decode("utf-8", "surrogatepass")
    except UnicodeError:
        text = ""
    archive.require(text and words[-1] == SEPARATOR[0], "words")
    states = archive.read_array("states", np.uint16, within=(0, state_count - 1))
    counts = archive.read_array("counts", np.float32, states.shape, _COUNT_RANGE)
    starts = archive.read_row_offsets("starts", len(keys), len(counts))
    archive.require(0 < np.diff(starts).min() <= np.diff(starts).max() <= state_count, "starts")
    rows = SparseCounts(starts.astype(np.int64), states.astype(np.int32), counts)
    return Vocabulary(words, keys, rows), text


def _read_ngrams(archive: Archive, state_count: int) -> NGrams:
    ngrams = archive.read_array("ngrams", np.uint16, (None, None), (0, state_count))
    archive.require(len(ngrams) and ngrams.shape[1] in (2, 3), "ngrams")
    counts = archive.read_array("ngram_counts", np.float32, (len(ngrams),), _COUNT_RANGE)
    return NGrams(ngrams.astype(np.int64), counts)
