"""Vectorized formatting of numbers as string columns."""

import numpy as np

from postagger.containers.array_types import Bools, Bytes, Floats, Ints
from postagger.runtime.jit import kernel
from postagger.text.spans import Spans

PROBABILITY_WIDTH = len("0.1234")


def format_integers(numbers: Ints) -> Spans:
    """Format non-negative `numbers` in decimal."""
    width = len(str(numbers.max(initial=0)))
    data = np.empty(len(numbers) * width, np.uint8)
    ends = np.arange(1, len(numbers) + 1) * width
    starts = np.empty_like(ends)
    _write_digits(numbers.astype(np.int64), data, starts, ends)
    data.flags.writeable = False
    return Spans(data, starts, ends)


@kernel(cost=lambda numbers, data, *_: len(data) / 2)
def _write_digits(numbers: Ints, data: Bytes, starts: Ints, ends: Ints) -> None:
    """Write each number to `data`, right-aligned at `ends`, and fill `starts`."""
    for row in range(len(numbers)):
        number, offset = numbers[row], ends[row]
        while number > 0 or offset == ends[row]:
            offset -= 1
            data[offset] = ord("0") + number % 10
            number //= 10
        starts[row] = offset


def format_probabilities(probabilities: Floats) -> Spans:
    """Format `probabilities` with four decimal places, as in 0.1234."""
    # Write 0.1234 as 101234, then replace its first two digits with "0.".
    digits = format_integers(np.rint(probabilities * 10_000).astype(np.int64) + 100_000)
    data = digits.data.copy()
    data[digits.starts], data[digits.starts + 1] = data[digits.starts + 1], ord(".")
    data.flags.writeable = False
    return digits._replace(data=data)


def is_probability(spans: Spans) -> Bools:
    """Return a mask of the rows that match the output of `format_probabilities`."""
    matches = (spans.ends - spans.starts == PROBABILITY_WIDTH) & (spans.get_bytes(1) == ord("."))
    if matches.any():
        for offset, max_digit in ((0, "1"), (2, "9"), (3, "9"), (4, "9"), (5, "9")):
            digits = spans.get_bytes(offset)
            matches &= (digits >= ord("0")) & (digits <= ord(max_digit))
    return matches
