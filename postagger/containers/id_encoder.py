"""A mapping from hashable values to consecutive integer IDs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np

from postagger.containers.array_types import Ints


class IdEncoder[Value: Hashable]:
    """Assigns IDs in order of first occurrence, beginning with `initial_values`."""

    def __init__(self, initial_values: Iterable[Value] = (), /) -> None:
        self._ids: dict[Value, int] = defaultdict(count().__next__)
        self.encode(initial_values)

    def encode(self, values: Iterable[Value]) -> Ints:
        """Return the int32 ID of each of `values`."""
        return np.fromiter(map(self._ids.__getitem__, values), np.int32)

    @property
    def values(self) -> list[Value]:
        """The distinct values, indexed by ID."""
        return list(self._ids)
