"""Output files that appear only when they are complete."""

import io
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
lazy import fcntl

from postagger.storage.paths import TEMPORARY_PATTERN, PathLike

_MAX_STEM_LENGTH = 50  # characters of the target's name; with the suffix, under 255 bytes
_MAX_LINK_DEPTH = 40


@contextmanager
def open_atomically(path: PathLike, *, sync: bool = True) -> Iterator[io.BufferedIOBase]:
    """Open a binary file that replaces `path` only if the block ends without an exception.

    The replacement keeps the old file's owner and permissions. With `sync` it is flushed to disk
    first. Devices, pipes and open descriptors such as /dev/stdout are written directly.
    """
    try:
        with _open_target(path if isinstance(path, Path) else Path(path), sync) as file:
            yield file
    except OSError as error:
        is_output_error = error.filename is None or Path(error.filename).match(TEMPORARY_PATTERN)
        if error.errno is not None and is_output_error:
            error.filename = str(path)
        raise


def _open_target(path: Path, sync: bool) -> AbstractContextManager[io.BufferedIOBase]:
    if not os.path.lexists(path) and not str(path).startswith("/dev/std"):
        return _open_replacement(path, None, sync)
    if (descriptor := _find_descriptor(path)) is not None:
        # A duplicate shares its offset with the caller's descriptor. Opening the path would not.
        is_appending = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
        file_type = _AppendOnlyFile if is_appending else io.FileIO
        return io.BufferedWriter(file_type(os.dup(descriptor), "w"))
    try:
        status = path.stat()
    except FileNotFoundError:  # a broken link
        return _open_replacement(path.resolve(), None, sync)
    if not stat.S_ISREG(status.st_mode):
        return io.BufferedWriter(_AppendOnlyFile(os.open(path, os.O_WRONLY), "w"))
    return _open_replacement(path.resolve() if path.is_symlink() else path, status, sync)


class _AppendOnlyFile(io.FileIO):
    """A file whose writes ignore its offset, so that writers such as zipfile must not seek."""

    def seekable(self) -> bool:
        return False


def _find_descriptor(path: Path) -> int | None:
    """Return the descriptor of this process that `path` names, perhaps through links, or None."""
    for _ in range(_MAX_LINK_DEPTH):
        if path.name.isdecimal():
            directories = map(os.path.realpath, ["/dev/fd", "/proc/thread-self/fd"])
            if os.path.realpath(path.parent) in directories:
                return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _open_replacement(
    target: Path, old_status: os.stat_result | None, sync: bool
) -> Iterator[io.BufferedIOBase]:
    temporary = target.with_name(f".{target.name[:_MAX_STEM_LENGTH]}.{os.urandom(4).hex()}.tmp")
    opener = partial(os.open, mode=0o666 if old_status is None else 0o600)
    try:
        with open(temporary, "xb", opener=opener) as file:
            can_rename = old_status is None or _copy_metadata(target, old_status, temporary)
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        if can_rename:
            temporary.replace(target)
            return
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    # Only writing in place keeps another user's ownership. If that fails, `temporary` remains.
    shutil.copyfile(temporary, target)
    temporary.unlink()


def _copy_metadata(source: Path, status: os.stat_result, target: Path) -> bool:
    """Give `target` the owner, mode and ACL of `source`. Return False if that is not permitted."""
    current = target.stat()
    if (current.st_uid, current.st_gid) != (status.st_uid, status.st_gid):
        try:
            os.chown(target, status.st_uid, status.st_gid)
        except OSError:
            return False
    shutil.copystat(source, target)
    os.utime(target)
    return True


def remove_temporary_files(targets: Iterable[Path]) -> None:
    """Delete the temporary files that processes killed while writing `targets` left behind."""
    stems_by_directory: dict[str, set[str]] = {}
    for directory, name in map(os.path.split, targets):
        stems_by_directory.setdefault(directory, set()).add(name[:_MAX_STEM_LENGTH])
    for directory, stems in stems_by_directory.items():
        for temporary in Path(directory).glob(TEMPORARY_PATTERN):
            if temporary.name[1:].rsplit(".", 2)[0] in stems:
                temporary.unlink(missing_ok=True)
