"""The record, in an output directory, of what each output was made from. `resume` reads it."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from postagger.pipeline.directory_output import Task
from postagger.storage.atomic_write import open_atomically, remove_temporary_files
from postagger.storage.paths import MANIFEST_NAME


class Manifest:
    """A file with one JSON line per complete output: [name, size in bytes, digest].

    The digest covers the input's name, size and timestamps, and the `fingerprint` of the model and
    options. Lines are appended as outputs are completed, so they survive a killed process. A line
    that is missing or malformed only causes its output to be redone.
    """

    def __init__(self, directory: Path, fingerprint: str) -> None:
        self._directory, self._fingerprint = directory, fingerprint
        self._path = directory / MANIFEST_NAME
        self._entries = dict(self._read_entries())
        self._file: BinaryIO | None = None

    def is_current(self, task: Task) -> bool:
        """Return whether the output of `task` is intact, and made from the same input."""
        entry = self._entries.get(task.name)
        return entry is not None and entry[1] == self._compute_digest(task)

    @contextmanager
    def update(self, tasks: Sequence[Task]) -> Iterator[None]:
        """Invalidate the entries of `tasks`, and allow calls of `record` during the block."""
        for task in tasks:
            self._entries.pop(task.name, None)
        if self._path.exists():
            self._write_entries()
        try:
            yield
        finally:
            if self._file is not None:
                self._file.close()
        if self._entries:
            self._write_entries()  # sorted, so that it does not depend on the order of completion
            remove_temporary_files([self._path])

    def record(self, task: Task) -> None:
        """Append the entry of a complete output."""
        self._entries[task.name] = task.target.stat().st_size, self._compute_digest(task)
        if self._file is None:  # the directory exists only once it has an output
            self._file = self._path.open("ab", buffering=0)
        self._file.write(self._format_entry(task.name))

    def _compute_digest(self, task: Task) -> str:
        state = [self._fingerprint, task.document.name, task.byte_count, task.timestamps]
        return hashlib.blake2b(ascii(state).encode(), digest_size=16).hexdigest()

    def _format_entry(self, name: str) -> bytes:
        return json.dumps([name, *self._entries[name]]).encode() + b"\n"

    def _read_entries(self) -> Iterator[tuple[str, tuple[int, str]]]:
        """Yield the entries whose outputs have not been modified since they were recorded."""
        if not self._path.is_file():
            return
        recorded_ns = self._path.stat().st_mtime_ns
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError, TypeError, RecursionError, OSError):
                name, size, digest = json.loads(line)
                status = (self._directory / name).stat()
                if status.st_size == size and status.st_mtime_ns <= recorded_ns:
                    yield name, (size, digest)

    def _write_entries(self) -> None:
        with open_atomically(self._path, sync=False) as file:
            file.writelines(map(self._format_entry, sorted(self._entries)))
