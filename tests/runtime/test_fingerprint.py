"""Cache invalidation: every change to what a kernel computes must change its fingerprint."""

import pytest

SOURCE = """
import math
from enum import IntEnum
from typing import NamedTuple
import numpy as np
from postagger.runtime.jit import inline_kernel, kernel
lazy from string import digits as ALPHABET

SCALE = 2
TABLE = np.array([1, 2, 3])
DTYPE = np.dtype("int32")
OFFSET = 10
class Mode(IntEnum): FAST = 1
class Pair(NamedTuple):
    first: int
    second: int = 5

@inline_kernel
def scale(value):
    return SCALE * value + TABLE[0]

@kernel
def compute(value, step=7):
    "Docstring."
    shifted = (lambda: OFFSET)() + math.pi + len(ALPHABET)
    return np.zeros(Mode.FAST, DTYPE)[0] + scale(value) - Pair(step).first + shifted
"""


def compute_fingerprint(source):
    scope = {"__name__": "example"}
    exec(source, scope)
    return scope["compute"].fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE * value", "SCALE + value"),
        ("SCALE = 2", "SCALE = 2.0"),
        ("[1, 2, 3]", "[1, 2, 4]"),
        ("int32", "uint32"),
        ("OFFSET = 10", "OFFSET = 11"),
        ("FAST = 1", "FAST = 2"),
        ("int = 5", "int = 6"),
        ("second", "other"),
        ("step=7", "step=8"),
        ("np.zeros", "np.ones"),
        ("digits", "hexdigits"),
        ("@inline_kernel", "@kernel"),
    ],
)
def test_change_of_dependency_changes_fingerprint(old, new):
    assert compute_fingerprint(SOURCE.replace(old, new)) != compute_fingerprint(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"), [("Docstring", "Other"), ("shifted", "other"), ("SCALE = 2", "\n\nSCALE = 2")]
)
def test_cosmetic_change_keeps_fingerprint(old, new):
    assert compute_fingerprint(SOURCE.replace(old, new)) == compute_fingerprint(SOURCE)
