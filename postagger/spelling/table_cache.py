"""A memory-mapped cache of the shipped model and its search tables.

Decompressing the model and building the tables take longer than correcting a page. The cache is
one file of consecutive .npy arrays, then a checksum. If it is missing, stale, damaged or cannot be
written, the tables are built in memory.
"""

import io
import mmap
import os
import sys
import zlib
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from postagger.containers import hash_table
from postagger.errors import PostaggerError
from postagger.hmm.sparse import Transitions
from postagger.runtime.compile_cache import get_cache_directory
from postagger.spelling.candidates import SearchTables
from postagger.spelling.deletion_index import DeletionIndex
from postagger.spelling.error_model import EditCosts
from postagger.spelling.lexicon import SpellingLexicon
from postagger.spelling.model import SHIPPED_MODEL_PATH, SpellingModel, load_model
from postagger.storage.atomic_write import open_atomically

CACHE_FILE_NAME = "spelling-tables"
_ALIGNMENT = 64  # bytes; a .npy header is padded to a multiple of this


def load_shipped_model() -> SpellingModel:
    """Return the shipped model with its search tables, from the cache if possible."""
    with suppress(OSError, RuntimeError, ValueError):
        return _read_cache(get_cache_directory() / CACHE_FILE_NAME)
    model = load_model()
    with suppress(OSError, RuntimeError, PostaggerError):
        _write_cache(get_cache_directory() / CACHE_FILE_NAME, model)
    return model


def _read_cache(path: Path) -> SpellingModel:
    with path.open("rb") as file:
        if hasattr(os, "geteuid") and os.fstat(file.fileno()).st_uid not in (os.geteuid(), 0):
            raise ValueError(f"{path} belongs to another user")
        # Copy-on-write keeps the arrays writable, so kernels need no read-only signature.
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    words = np.frombuffer(mapping, np.uint64)
    if words[-1] != _compute_checksum(words[:-1]):
        raise ValueError(f"{path} is stale or damaged")
    arrays = map(_read_array, repeat(mapping))
    lexicon, edit_costs, index, bigrams = (
        group._make(islice(arrays, len(group._fields)))
        for group in cast(Any, (SpellingLexicon, EditCosts, DeletionIndex, Transitions))
    )
    word_table, is_forbidden = islice(arrays, 2)
    tables = SearchTables(lexicon.letters, is_forbidden, word_table, index, edit_costs, bigrams)
    return SpellingModel.from_tables(lexicon, tables)


def _read_array(mapping: mmap.mmap) -> np.ndarray:
    """Return a view of the array at the current position, and advance past its padding."""
    file = cast(BinaryIO, mapping)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    array = np.ndarray(shape, dtype, mapping, mapping.tell())
    mapping.seek(array.nbytes + -array.nbytes % _ALIGNMENT, os.SEEK_CUR)
    return array


def _write_cache(path: Path, model: SpellingModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomically(path) as file:
        tables, buffer = model.tables, io.BytesIO()
        groups = model.lexicon, model.edit_costs, tables.deletion_index, tables.bigrams
        for array in chain(*groups, (tables.word_table, tables.is_forbidden)):
            np.lib.format.write_array(buffer, np.ascontiguousarray(array), (1, 0), False)
            buffer.write(bytes(-array.nbytes % _ALIGNMENT))
        file.write(buffer.getbuffer())
        file.write(_compute_checksum(np.frombuffer(buffer.getbuffer(), np.uint64)).tobytes())


def _compute_checksum(words: np.ndarray) -> np.uint64:
    """Sum `words`, starting from a digest of the model and of the code that builds the tables."""
    modules = hash_table, sys.modules[Transitions.__module__]
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *(m.__file__ for m in modules)]
    digest = 0
    for source in (SHIPPED_MODEL_PATH, *sources):
        digest = zlib.crc32(Path(str(source)).read_bytes(), digest)
    return np.add.reduce(words, initial=np.uint64(digest))
