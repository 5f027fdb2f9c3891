"""A pause of the cyclic garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_gc() -> Iterator[None]:
    """Disable the collector while building a large result, which it would scan repeatedly.

    Only a caller that will enable it again disables it. So it ends as it began, however threads
    interleave, and no shared counter can be left wrong by an exception from a signal handler.
    """
    was_enabled = gc.isenabled()
    try:
        if was_enabled:
            gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()
