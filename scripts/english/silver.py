"""Join the gathered text with the teacher's labels, which labels.npz holds without the text.

A sentence is identified by the CRC-32 of its tokens. One that the file lacks is omitted.
"""

import zlib
from itertools import chain
from pathlib import Path

import numpy as np
from open_text import compute_checksum

from postagger.containers.ragged import compute_row_offsets, take_rows
from postagger.corpus.annotations import Column
from postagger.corpus.corpus import Corpus


def read_silver_corpus(
    text_directory: Path, labels_path: Path, extra: Corpus | None = None
) -> Corpus:
    """Return the labelled sentences. Those of `extra` are added, and replace equal ones."""
    with np.load(labels_path) as archive:
        labels, checksums, lengths, label_ids = (
            archive[name] for name in ("labels", "checksums", "lengths", "label_ids")
        )
    paths = sorted(text_directory.glob("*.tokens"))
    lines = {zlib.crc32(line): line for path in paths for line in path.read_bytes().splitlines()}
    matches = [lines.get(checksum, b"") for checksum in checksums.tolist()]
    is_matched = np.array([len(line.split()) for line in matches]) == lengths
    print(f"{is_matched.sum():,} of {len(lengths):,} labelled sentences are in {text_directory}")
    if extra is not None:
        is_matched &= ~np.isin(checksums, list(map(compute_checksum, extra.sentences())))
    sentences = np.flatnonzero(is_matched)
    sentence_starts, words = take_rows(compute_row_offsets(lengths), sentences)
    forms = chain.from_iterable(matches[sentence].decode().split() for sentence in sentences)
    annotations = {
        name: Column.from_strings(values).take(label_ids[words])
        for name, values in zip(("universal", "fine", "features"), labels.T.tolist(), strict=True)
    }
    corpus = Corpus.from_columns("silver", Column.from_strings(forms), sentence_starts, annotations)
    return corpus if extra is None else Corpus.concatenate([corpus, extra])
