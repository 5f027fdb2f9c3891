"""Writing bytes to a file, a .gz file, standard output or a terminal."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
lazy import gzip

from postagger.storage.atomic_write import open_atomically
from postagger.storage.paths import PathLike
from postagger.storage.text_input import is_gzip_path

type Write = Callable[[bytes], object]

# Stands for ESC in coloured output. UTF-8 never uses this byte, so the text cannot contain it.
ESCAPE_PLACEHOLDER = b"\xff"

_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]")
_GZIP_LEVEL = 3


def is_stdout_terminal() -> bool:
    return sys.stdout is not None and not sys.stdout.closed and sys.stdout.isatty()


@contextmanager
def open_output(
    path: PathLike | None, *, has_colors: bool = False, sync: bool = True
) -> Iterator[Write]:
    """Yield a function that writes bytes to `path`, or to standard output if that is None.

    A file is replaced atomically, and compressed if its name ends in .gz. A terminal receives
    control characters as escapes; with `has_colors`, ESCAPE_PLACEHOLDER then becomes ESC.
    """
    if path is None:
        is_terminal = is_stdout_terminal()
        yield partial(_write_escaped, _write_stdout, has_colors) if is_terminal else _write_stdout
        return
    with open_atomically(path, sync=sync) as file:
        if is_gzip_path(path):
            with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as compressed:
                yield compressed.write
        else:

            def write(data: bytes) -> None:
                file.write(data)
                file.flush()

            yield partial(_write_escaped, write, has_colors) if file.isatty() else write


def _write_stdout(data: bytes) -> None:
    try:
        if sys.stdout is None or sys.stdout.closed:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()  # so that earlier calls of print come first
            sys.stdout.buffer.write(data)
        else:  # a notebook, or contextlib.redirect_stdout
            sys.stdout.write(data.decode(errors="backslashreplace"))
        sys.stdout.flush()
    except OSError as error:
        error.filename = "standard output"
        raise


def _write_escaped(write: Write, has_colors: bool, data: bytes) -> None:
    escaped = _CONTROL_CHARACTER.sub(lambda match: b"\\x%02x" % match[0][-1], data)
    write(escaped.replace(ESCAPE_PLACEHOLDER, b"\x1b") if has_colors else escaped)
