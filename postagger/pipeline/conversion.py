"""The file handling that `tag` and `spell` share: which documents go to which outputs."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from postagger.pipeline.directory_output import (
    Converter,
    Task,
    TaskRunner,
    plan_tasks,
    raise_failures,
    run_tasks_locally,
)
from postagger.storage.atomic_write import remove_temporary_files
from postagger.storage.documents import Document, list_documents
from postagger.storage.output import is_stdout_terminal, open_output
from postagger.storage.paths import STANDARD_STREAM, PathLike, check_not_input, check_output
from postagger.storage.text_input import ReadCallback, ignore_progress
lazy from postagger.pipeline.manifest import Manifest

type ProgressCallback = Callable[[float | None], object]  # receives the fraction done, if known


class FilePlan(NamedTuple):
    """The documents to read, and where their output goes."""

    inputs: Sequence[PathLike]  # as the caller named them
    documents: list[Document]
    output: Path | None  # None for standard output
    is_directory: bool  # whether `output` is a directory, with one file per document
    protected_paths: list[PathLike]  # other files that were read, such as a model

    @property
    def is_terminal(self) -> bool:
        return self.output is None and is_stdout_terminal()


def plan_files(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike | None,
    *,
    text: str | None = None,
    protected_paths: Iterable[PathLike] = (),
    prefer_directory: bool = False,
) -> FilePlan:
    """List the documents of `inputs` or `text`, and check that `output` can be written.

    `output` is a directory if it exists as one or ends in a slash. A new path is also a directory
    with `prefer_directory`, or if it has no extension and there are several inputs. No output may
    replace an input or one of `protected_paths`.
    """
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    documents, protected = list_documents(inputs, text), list(protected_paths)
    sources = [*(document.path for document in documents if document.text is None), *protected]
    if output is None or str(output) == STANDARD_STREAM:
        check_not_input(STANDARD_STREAM, sources)
        return FilePlan(inputs, documents, None, False, protected)
    path = Path(output)
    has_many_inputs = len(inputs) > 1 or any(map(os.path.isdir, inputs))
    is_directory = str(output).endswith(("/", os.sep)) or (
        path.is_dir()
        if path.exists()
        else prefer_directory or (has_many_inputs and not path.suffix)
    )
    if not is_directory:
        check_output(path, sources)
    return FilePlan(inputs, documents, path, is_directory, protected)


def convert_files(
    plan: FilePlan,
    convert: Converter,
    *,
    extension: str = "",
    jobs: int = 1,
    progress: ProgressCallback = ignore_progress,
    has_colors: bool = False,
    fingerprint: str | None = None,
    resume: bool = False,
    run_tasks: TaskRunner = run_tasks_locally,
) -> None:
    """Call `convert` once for each output of `plan`, with the documents that go into it.

    In an output directory, each name loses any .gz and gains `extension`, such as ".tsv"; with no
    `extension` it is unchanged. `fingerprint` identifies the model and options of `convert`, and
    lets this or a later call `resume`.
    """
    if plan.output is None or not plan.is_directory:
        paths = [document.path for document in plan.documents]
        is_sized = progress is not ignore_progress and all(map(os.path.isfile, paths))
        total_bytes = sum(map(os.path.getsize, paths)) if is_sized else 0
        on_read = _track_progress(total_bytes, ignore_progress if plan.is_terminal else progress)
        with open_output(plan.output, has_colors=has_colors) as write:
            convert(plan.documents, write, jobs, on_read)
        return

    tasks = plan_tasks(plan.inputs, plan.documents, plan.output, extension, plan.protected_paths)
    manifest = None if fingerprint is None else Manifest(plan.output, fingerprint)
    if manifest is not None and resume:
        tasks = [task for task in tasks if not manifest.is_current(task)]
    on_read = _track_progress(sum(task.byte_count for task in tasks), progress)
    failures: list[str] = []

    def on_done(task: Task, failure: str | None) -> None:
        if failure is not None:
            failures.append(failure)
        elif manifest is not None:
            manifest.record(task)

    with nullcontext() if manifest is None else manifest.update(tasks):
        run_tasks(convert, tasks, jobs, on_read, on_done)
    remove_temporary_files(task.target for task in tasks)
    raise_failures(failures, len(tasks), can_resume=manifest is not None)


def _track_progress(total_bytes: int, progress: ProgressCallback) -> ReadCallback:
    """Return a callback that adds up byte counts, and passes their fraction to `progress`."""
    done_bytes = 0

    def on_read(byte_count: int) -> None:
        nonlocal done_bytes
        done_bytes += byte_count
        progress(done_bytes / total_bytes if total_bytes else None)

    return on_read
