"""Listing input files, and checking output paths before any work is done."""

import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import TextIO

from postagger.errors import InputError, escape_control_characters

type PathLike = str | os.PathLike[str]
type FileId = tuple[int, int]  # device and inode

STANDARD_STREAM = "-"
MANIFEST_NAME = ".postagger-resume"
TEMPORARY_PATTERN = ".*.????????.tmp"

_MAX_NAMES_IN_WARNING = 3


def get_display_name(path: PathLike) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def list_files(
    paths: Iterable[PathLike], *, has_text_option: bool = False, warn: bool = True
) -> list[Path]:
    """Return the files in `paths`, with each directory replaced by the files below it, sorted.

    Symbolic links are followed. Hidden entries and special files below a directory are skipped,
    with a warning; pass `warn=False` where the same paths are listed again later.
    """
    files: list[Path] = []
    skipped: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            previous_count = len(files)
            files += _walk_directory(path, frozenset(), skipped)
            if len(files) == previous_count:
                raise InputError(f"{path}: this directory has no files, other than hidden ones")
        elif str(path) == STANDARD_STREAM or path.exists():
            files.append(path)
        elif has_text_option and _looks_like_text(path):
            raise InputError(f"{path}: no such file; to pass the text itself, use `text`")
        else:
            raise InputError(f"{path}: no such file or directory")
    if warn:
        warn_skipped(skipped, "hidden, or not a regular file")
    return files


def warn_skipped(paths: list[Path], reason: str) -> None:
    """Log one line that names the `paths`, if there are any, that will not be read."""
    if paths:
        names = ", ".join(map(str, paths[:_MAX_NAMES_IN_WARNING]))
        if len(paths) > _MAX_NAMES_IN_WARNING:
            names += f" and {len(paths) - _MAX_NAMES_IN_WARNING:,} more"
        logging.getLogger(__name__).warning(
            "Skipped %s: %s. To read one, name it as an input.",
            escape_control_characters(names),
            reason,
        )


def _looks_like_text(path: Path) -> bool:
    return " " in str(path) and not (path.parent.name and path.parent.is_dir())


def _walk_directory(
    directory: Path, ancestors: frozenset[FileId], skipped: list[Path]
) -> Iterator[Path]:
    """Yield files depth first, in order of name. `Path.walk` has no such order or cycle check."""
    status = directory.stat()
    if (directory_id := (status.st_dev, status.st_ino)) in ancestors:
        return  # a link back to a directory that is being listed
    for entry in sorted(os.scandir(directory), key=attrgetter("name")):
        path = directory / entry.name
        if entry.name.startswith("."):
            if entry.name != MANIFEST_NAME and not path.match(TEMPORARY_PATTERN):
                skipped.append(path)
        elif entry.is_dir():
            yield from _walk_directory(path, ancestors | {directory_id}, skipped)
        elif entry.is_file() or not path.exists():  # a broken link fails when it is opened
            yield path
        else:
            skipped.append(path)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise InputError if `path` cannot be written, or is one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory; name a file to write")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the directory {path.parent} does not exist; create it first")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write there; choose another path")
    check_not_input(path, inputs)


def check_not_input(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise InputError if `path` is, under any name, one of `inputs`. Either may be `-`."""
    output_id = get_file_id(path, sys.stdout)
    if output_id and any(get_file_id(other, sys.stdin) == output_id for other in inputs):
        name = "the file on standard output" if str(path) == STANDARD_STREAM else path
        raise InputError(f"{name} is also an input; write to another file")


def get_file_id(path: PathLike, stream: TextIO | None = None) -> FileId | None:
    """Return the device and inode of a regular file, else None. `-` stands for `stream`."""
    with suppress(OSError):
        is_stream = stream is not None and str(path) == STANDARD_STREAM
        status = os.stat(stream.fileno() if stream and is_stream else path)  # noqa: PTH116
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None
