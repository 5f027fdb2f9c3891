"""The emission model: on a QWERTY keyboard of 27 keys, the typist hits a key or its neighbor."""

from itertools import pairwise

import numpy as np

from postagger.containers.array_types import Floats
from postagger.spelling.letters import ALPHABET

KEYS = ALPHABET.removesuffix("'")
ACCURACY = 0.7  # the probability of hitting the intended key

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def _find_neighbors() -> dict[str, str]:
    """Each row is offset to the right of the row above. The space bar adjoins the bottom row."""
    adjacent = {(" ", key) for key in _ROWS[-1]}
    for row in _ROWS:
        adjacent.update(pairwise(row))
    for above, row in pairwise(_ROWS):
        adjacent.update(zip(above, row, strict=False), zip(above[1:], row, strict=False))
    return {key: "".join(k for k in KEYS if {(key, k), (k, key)} & adjacent) for key in KEYS}


NEIGHBORS = _find_neighbors()


def compute_log_emissions() -> Floats:
    """Return log P(typed key | intended key), indexed by [intended, typed]."""
    log_emissions = np.full((len(KEYS), len(KEYS)), -np.inf)
    for intended, neighbors in enumerate(NEIGHBORS.values()):
        neighbor_codes = [KEYS.index(key) for key in neighbors]
        log_emissions[intended, neighbor_codes] = np.log((1 - ACCURACY) / len(neighbors))
        log_emissions[intended, intended] = np.log(ACCURACY)
    return log_emissions
