"""The Brown Corpus, as NLTK distributes it, and its split by document.

The files are read here rather than through NLTK, which refuses the hard-linked, group-writable
files that conda installs.
"""

import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
lazy import nltk

from postagger.corpus.annotations import Column
from postagger.corpus.corpus import Corpus
from postagger.corpus.formats import FORMATS
from postagger.corpus.sentence_batch import Chunk, ReadOptions
from postagger.corpus.tagsets import map_brown_to_twelve
from postagger.errors import InputError
from postagger.text import encode

DOCUMENT_COUNT = 500
SPLITS = {"train": range(8), "dev": [8], "test": [9], "all": range(10)}  # by index modulo 10

_DOCUMENT_NAME = re.compile(r"c[a-z]\d\d")


class BrownMissingError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "the Brown Corpus is not installed; add --download, or run "
            "`python -m nltk.downloader brown`, or run `conda install -c conda-forge nltk_data` in "
            "the active conda environment, or name your own copy, as in path/to/brown.zip:test"
        )


def find_brown() -> Path:
    for directory in _list_data_directories():
        for name in ("brown", "brown.zip"):
            # Unlike Path.expanduser, this does not raise if there is no home directory.
            path = Path(os.path.expanduser(directory), "corpora", name)  # noqa: PTH111
            if path.exists():
                return path
    raise BrownMissingError


def _list_data_directories() -> Iterator[str]:
    """Yield NLTK's and conda's data directories, without the delay of importing NLTK."""
    yield from filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    if "nltk.data" in sys.modules:  # the program may have added directories
        yield from map(str, sys.modules["nltk.data"].path)
    prefixes = [os.environ.get(name) for name in ("CONDA_PREFIX", "APPDATA")]
    for prefix in filter(None, ["~", *prefixes, sys.prefix, "/usr", "/usr/local"]):
        for directory in ("nltk_data", "share/nltk_data", "lib/nltk_data"):
            yield f"{prefix}/{directory}"


def download_brown() -> None:
    """Fetch the corpus with NLTK's downloader."""
    try:
        nltk.download("brown", quiet=True, raise_on_error=True)
    except (ValueError, OSError) as error:
        raise InputError(
            f"{error}; check the network, or install conda-forge's nltk_data"
        ) from None


def is_brown(path: Path) -> bool:
    return (
        path.suffix.lower() == ".zip" or (path / "ca01").exists() or (path / "brown/ca01").exists()
    )


def read_brown(split: str = "all", path: Path | None = None) -> Corpus:
    """Read `split` from the directory or zip file `path`, or from NLTK's data directories."""
    if split not in SPLITS:
        raise InputError(f"Brown has no split {split!r}; use train, dev or test")
    path = path or find_brown()
    documents = _read_documents(path, split)

    # Parsing the documents as one chunk is several times as fast as parsing each.
    chunk = Chunk(str(path), encode("".join(documents.values())), FORMATS["slash"])
    options = ReadOptions(with_tags=True)
    try:
        corpus = Corpus.from_batches([chunk.format.read(chunk, options)], f"brown:{split}")
    except InputError:
        for name, text in documents.items():  # raises the same error, with its file and line
            chunk.format.read(Chunk(name, encode(text), chunk.format), options)
        raise
    line_offsets = np.cumsum(
        [0, *(text.count("\n") for text in documents.values())], dtype=np.int32
    )
    lengths = np.diff(corpus.sentence_starts)
    document_ids = np.searchsorted(line_offsets, corpus.lines[corpus.sentence_starts[:-1]]) - 1
    files = Column(Column.from_strings(documents).values, document_ids)
    corpus = replace(
        corpus,
        lines=corpus.lines - np.repeat(line_offsets[document_ids], lengths),
        metadata=corpus.metadata._replace(
            files=files, document_ids=document_ids, paragraph_ids=document_ids
        ),
    )
    tags = corpus.annotations["universal"]
    fine = tags.with_values(map(str.upper, tags.values.to_strings()))
    universal = fine.with_values(map(map_brown_to_twelve, fine.values.to_strings()))
    return corpus.with_annotations({"universal": universal, "fine": fine})


def _read_documents(path: Path, split: str) -> dict[str, str]:
    """Return the text of each document in `split`, ending in a line end, by its path."""
    try:
        root = path if path.is_dir() else zipfile.Path(path)
        root = root / "brown" if (root / "brown" / "ca01").exists() else root
        names = sorted(file.name for file in root.iterdir() if _DOCUMENT_NAME.fullmatch(file.name))
        if len(names) != DOCUMENT_COUNT:
            raise InputError(
                f"{path} has {len(names)} of Brown's {DOCUMENT_COUNT} files; fetch it again"
            )
        return {
            f"{path}/{name}": (root / name).read_text("ascii") + "\n"
            for index, name in enumerate(names)
            if index % 10 in SPLITS[split]
        }
    except (zipfile.BadZipFile, UnicodeError, zlib.error) as error:
        raise InputError(f"{path} is a corrupt copy of Brown ({error}); fetch it again") from None
