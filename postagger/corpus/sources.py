"""Reading a corpus from its name: a split of Brown, a file, a directory or standard input."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from postagger.choices import CORPUS_FORMATS
from postagger.corpus import brown
from postagger.corpus.chunking import split_into_chunks
from postagger.corpus.corpus import Corpus
from postagger.corpus.formats import choose_format, detect_format
from postagger.corpus.sentence_batch import ReadOptions, SentenceBatch
from postagger.errors import InputError
from postagger.storage.paths import PathLike, get_display_name, list_files, warn_skipped
from postagger.storage.text_input import read_blocks

_BLOCK_BYTES = 1 << 19
_DOCUMENTATION = re.compile(
    r"(readme|licen[cs]e|copying|changelog|contributing)(\.\w+)?", re.IGNORECASE
)


def read_corpus(
    source: PathLike,
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    separator: str = "/",
    columns: str | Sequence[str] | None = None,
) -> Corpus:
    """Read a tagged corpus: `brown:train`, `brown:dev`, `brown:test`, a file, a directory or `-`.

    Another copy of Brown is named as in `path/to/brown.zip:test`. `columns` gives the role of each
    column in order, as in "form,_,fine,lemma".
    """
    if (corpus := read_if_brown(source)) is None:
        options = ReadOptions(separator=separator, with_tags=True, columns=columns)
        batches = read_batches(source, format, encoding, options)
        try:
            corpus = Corpus.from_batches(batches, get_display_name(Path(source).name or source))
        except InputError as error:  # the readers name the parameter of `tag_files`
            raise InputError(str(error).replace("`source_format", "`format")) from None
    if not corpus.annotations:
        raise InputError(
            f"{get_display_name(source)} has no tagged sentences; name a corpus that has some"
        )
    return corpus


def read_corpora(
    sources: Iterable[PathLike],
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    separator: str = "/",
    columns: str | Sequence[str] | None = None,
) -> Corpus:
    """Read each of `sources` as `read_corpus` does, and concatenate them."""
    corpora = [
        read_corpus(source, format, encoding=encoding, separator=separator, columns=columns)
        for source in sources
    ]
    return corpora[0] if len(corpora) == 1 else Corpus.concatenate(corpora)


def list_corpus_files(sources: Iterable[PathLike]) -> list[Path]:
    """Return the files of those `sources` that are paths."""
    return list_files((source for source in sources if Path(source).exists()), warn=False)


def read_if_brown(source: PathLike) -> Corpus | None:
    """Return the split of Brown that `source` names, or None if it names something else."""
    if Path(source).exists():
        return brown.read_brown("all", Path(source)) if brown.is_brown(Path(source)) else None
    location, _, split = (f"{source}:all" if source == "brown" else str(source)).rpartition(":")
    if location and Path(location).exists() and brown.is_brown(Path(location)):
        return brown.read_brown(split, Path(location))
    return brown.read_brown(split) if location == "brown" else None


def read_batches(
    source: PathLike, format: str | None, encoding: str, options: ReadOptions
) -> Iterator[SentenceBatch]:
    """Yield the sentences of a file, or of the files below a directory."""
    files = list_files([source])
    if options.with_tags and Path(source).is_dir():
        files = _select_corpus_files(files, format)
    for file in files:
        file_format = choose_format(format, file, "slash" if options.with_tags else "text")
        if options.with_tags and file_format.name not in CORPUS_FORMATS:
            raise InputError(
                f"{file}: {file_format.name} has no tags; "
                f"pass `source_format`, one of {', '.join(CORPUS_FORMATS)}"
            )
        blocks, name = read_blocks(file, encoding, _BLOCK_BYTES), get_display_name(file)
        for chunk in split_into_chunks(
            blocks, name, file_format, options, _BLOCK_BYTES // 2, _BLOCK_BYTES // 2
        ):
            yield chunk.format.read(chunk, options)


def _select_corpus_files(files: list[Path], format: str | None) -> list[Path]:
    """Return the files that hold tagged text, and name the others in a warning."""
    selected = [file for file in files if not _DOCUMENTATION.fullmatch(file.name)]
    # A release of Universal Dependencies has raw text, statistics and logs beside its corpus.
    if format in (None, "conllu"):
        formats = {file: detect_format(file) for file in selected}
        selected = [
            file for file, found in formats.items() if found and found.name in CORPUS_FORMATS
        ] or selected
    warn_skipped(sorted(set(files) - set(selected)), "not named like a corpus file")
    return selected
