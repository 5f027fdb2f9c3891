"""One output for each input: choosing their paths, and writing all of them though some may fail."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from postagger.errors import InputError, PostaggerError, escape_control_characters
from postagger.pipeline.ordered_executor import run_in_order
from postagger.storage.documents import Document
from postagger.storage.output import Write, open_output
from postagger.storage.paths import STANDARD_STREAM, PathLike, get_file_id, warn_skipped
from postagger.storage.text_input import ReadCallback, ignore_progress, is_gzip_path

_LARGE_FILE_BYTES = 2 << 20  # a file of this size gets all the threads; smaller ones get one each
_SMALL_FILE_BYTES = 8 << 10  # smaller files mostly hold the GIL, so other threads would not help
_BATCH_BYTES = 1 << 16
_MAX_BATCH_FILES = 128


class Task(NamedTuple):
    """One document, with an absolute path, and its output file."""

    document: Document
    target: Path
    name: str  # `target` relative to the output directory
    byte_count: int  # of the input
    timestamps: tuple[int, int]  # the input's mtime and ctime, in nanoseconds


# convert(documents, write, jobs, on_read) passes the output for `documents` to `write`.
type Converter = Callable[[Sequence[Document], Write, int, ReadCallback], None]
# on_done(task, failure) receives the error message of a task, or None if it succeeded.
type DoneCallback = Callable[[Task, str | None], object]
type TaskRunner = Callable[[Converter, list[Task], int, ReadCallback, DoneCallback], None]


@runtime_checkable
class BatchConverter(Protocol):
    """A `Converter` that is faster on many small documents at once."""

    def convert_separately(self, documents: Sequence[Document]) -> list[bytes]:
        """Return the output that each document would have alone."""


def plan_tasks(
    inputs: Sequence[PathLike],
    documents: Sequence[Document],
    output_directory: Path,
    extension: str,
    protected_paths: Iterable[PathLike] = (),
) -> list[Task]:
    """Mirror `documents` below `output_directory`, from the deepest directory that has all inputs.

    Raise InputError if two documents would share an output, or an output would replace an input.
    """
    if any(str(document.path) == STANDARD_STREAM for document in documents):
        raise InputError(
            f"{output_directory} is a directory, but this input has no file name; "
            "name a file with `output`"
        )
    parents = [path if path.is_dir() else path.parent for path in map(_make_absolute, inputs)]
    root_length = len(os.path.join(os.path.commonpath(parents), ""))  # noqa: PTH118
    documents, excluded = _exclude_output_directory(inputs, documents, output_directory)
    directory = _make_absolute(output_directory)
    source_ids = set(map(get_file_id, protected_paths))
    tasks: dict[str, Task] = {}
    for document in documents:
        path = _make_absolute(document.path)
        name = _replace_extension(str(path)[root_length:], extension)
        status = _get_status(path)
        source_ids.add((status.st_dev, status.st_ino))
        timestamps = status.st_mtime_ns, status.st_ctime_ns
        task = Task(
            Document(document.name, path), directory / name, name, status.st_size, timestamps
        )
        other = tasks.setdefault(name, task)
        if other is not task and other.document.path.resolve() != path.resolve():
            raise InputError(
                f"{other.document.name} and {document.name} would both go to {task.target}; "
                "rename one"
            )
    _check_targets([task.target for task in tasks.values()], source_ids - {None})
    if excluded:
        target_ids = {get_file_id(task.target) for task in tasks.values()}
        others = [path for path in excluded if get_file_id(path) not in target_ids]
        warn_skipped(others, "in the output directory")
    return list(tasks.values())


def _get_status(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except FileNotFoundError:  # a broken link, which fails its own task and no other
        return path.lstat()


def _replace_extension(name: str, extension: str) -> str:
    if not extension:
        return name
    for suffix in (".gz", extension):
        if name[-len(suffix) :].lower() == suffix:
            name = name[: -len(suffix)]
    return name + extension


def _exclude_output_directory(
    inputs: Sequence[PathLike], documents: Sequence[Document], output_directory: Path
) -> tuple[Sequence[Document], list[Path]]:
    """Return the documents to read, and the paths found only by walking into `output_directory`."""
    if not output_directory.is_dir():
        return documents, []
    real_output = output_directory.resolve()
    real_directories = [Path(path).resolve() for path in inputs if Path(path).is_dir()]
    if real_output in real_directories:
        raise InputError(
            f"{output_directory} is also an input; "
            f"write to another directory, such as {output_directory / 'output'}"
        )
    named_paths = set(map(Path, inputs))

    @cache
    def is_excluded(directory: Path) -> bool:
        """Return whether the walk from an input to `directory` enters the output directory."""
        if directory in named_paths or directory == directory.parent:
            return False
        return directory.resolve() == real_output or is_excluded(directory.parent)

    included, excluded = [], []
    for document in documents:
        if document.path not in named_paths and is_excluded(document.path.parent):
            excluded.append(document.path)
        else:
            included.append(document)
    if not included:
        raise InputError(
            f"every input is in the output directory {output_directory}; write to another directory"
        )
    return included, excluded


def _check_targets(targets: list[Path], source_ids: set[tuple[int, int] | None]) -> None:
    """Raise InputError if a target is an input, or a path must be both a file and a directory."""
    names = set(map(str, targets))
    parents = set(map(Path, set(map(os.path.dirname, names))))
    for directory in sorted(parents.union(*(parent.parents for parent in parents))):
        if str(directory) in names or (directory.exists() and not directory.is_dir()):
            raise InputError(
                f"{directory} would have to be both a file and a directory; rename one"
            )
    for target in filter(os.path.exists, targets):
        if target.is_dir():
            raise InputError(f"{target} is a directory, but an output has that name; move it")
        if get_file_id(target) in source_ids:
            raise InputError(f"{target} is also an input; write to another directory")


def _make_absolute(path: PathLike) -> Path:
    """Resolve symbolic links only before a `..`, whose meaning depends on them."""
    absolute = (path if isinstance(path, Path) else Path(path)).absolute()
    if ".." not in str(absolute) or ".." not in (parts := absolute.parts):
        return absolute
    resolved_count = len(parts) - parts[::-1].index("..")
    return Path(*parts[:resolved_count]).resolve().joinpath(*parts[resolved_count:])


def run_task(
    convert: Converter, task: Task, jobs: int = 1, on_read: ReadCallback = ignore_progress
) -> str | None:
    """Write the output of one task. Return its error message, or None if it succeeded."""
    try:
        if not (directory := task.target.parent).is_dir():
            directory.mkdir(parents=True, exist_ok=True)
        # Waiting for the disk would take longer than converting a small file.
        with open_output(task.target, sync=task.byte_count >= _LARGE_FILE_BYTES) as write:
            convert([task.document], write, jobs, on_read)
    except PostaggerError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename or task.document.name}: {error.strerror or error}"
    return None


def _run_batch(convert: Converter, batch: list[Task]) -> list[str | None]:
    """Return the result of `run_task` for each task. A `BatchConverter` does them together."""
    if len(batch) > 1 and isinstance(convert, BatchConverter):
        # After an error, the files are converted one at a time to find which is at fault.
        with suppress(PostaggerError, OSError):
            outputs = convert.convert_separately([task.document for task in batch])
            return [
                run_task(partial(_copy_output, output), task)
                for task, output in zip(batch, outputs, strict=True)
            ]
    return [run_task(convert, task) for task in batch]


def _copy_output(output: bytes, documents: Sequence[Document], write: Write, *_: object) -> None:
    write(output)


def _split_into_batches(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    """Yield batches whose outputs fit in memory. A file of unknown or large size is alone."""
    batch: list[Task] = []
    byte_count = 0
    for task in tasks:
        if not 0 < task.byte_count < _BATCH_BYTES // 2 or is_gzip_path(task.document.name):
            yield [task]
            continue
        batch.append(task)
        byte_count += task.byte_count
        if byte_count >= _BATCH_BYTES or len(batch) == _MAX_BATCH_FILES:
            yield batch
            batch, byte_count = [], 0
    if batch:
        yield batch


def run_tasks_locally(
    convert: Converter, tasks: list[Task], jobs: int, on_read: ReadCallback, on_done: DoneCallback
) -> None:
    """Run `tasks` on `jobs` threads of this process."""

    def finish_batch(result: tuple[list[Task], list[str | None]]) -> None:
        for task, failure in zip(*result, strict=True):
            on_done(task, failure)
            on_read(task.byte_count)

    for task in tasks:
        if task.byte_count >= _LARGE_FILE_BYTES:
            on_done(task, run_task(convert, task, jobs, on_read))
    run_in_order(
        lambda batch: (batch, _run_batch(convert, batch)),
        _split_into_batches(task for task in tasks if task.byte_count < _LARGE_FILE_BYTES),
        finish_batch,
        jobs,
        lambda batch: all(task.byte_count < _SMALL_FILE_BYTES for task in batch),
    )


def raise_failures(failures: list[str], task_count: int, *, can_resume: bool) -> None:
    """Report each failure on one line: raise InputError for the last, and log the others."""
    if not failures:
        return
    *others, last = sorted(failures)
    for failure in others:
        logging.getLogger(__name__).error("Error: %s", escape_control_characters(failure))
    raise InputError(
        f"{last}. {len(failures)} of {task_count} files failed; the other outputs are kept"
        + (", and `resume` skips them" if can_resume else "")
    )
