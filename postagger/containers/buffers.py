"""Arrays that a kernel appends to."""

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.runtime.jit import allocating_kernel


@allocating_kernel
def grow_buffer(buffer: Bytes, size: int, capacity: int) -> Bytes:
    """Return an array of length `capacity` that starts with `buffer[:size]`."""
    grown = np.empty(capacity, np.uint8)
    for index in range(size):
        grown[index] = buffer[index]
    return grown
