"""The `postagger` program: the command line, in a process set up to start and exit quickly.

Settings that affect the whole process belong here, and not in the library.
"""

import gc
import os
import sys
from contextlib import suppress

lazy from postagger.cli import main


def run() -> None:
    # Importing Numba creates some hundred thousand objects, none of them garbage.
    gc.set_threshold(200_000)
    # Our own threads use the cores, and OpenBLAS's would busy-wait beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Freeing a large block raises glibc's mmap and trim thresholds, so that the arrays of each
    # batch reuse memory instead of faulting in new pages.
    bytes(31 << 20)
    _replace_closed_streams()
    try:
        main(prog_name="postagger")
    finally:
        # A failed write has been reported, and the interpreter would retry it on exit.
        with suppress(OSError):
            sys.stdout.close()
        gc.freeze()  # skips the interpreter's final collection


def _replace_closed_streams() -> None:
    """Open the null device on each closed standard descriptor, so that no file is given its number.

    Standard output is opened read-only: writing to it fails, as writing to a closed one should.
    """
    for name, flags, mode in (
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


if __name__ == "__main__":
    run()
