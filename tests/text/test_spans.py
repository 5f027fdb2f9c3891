import numpy as np
import pytest

from postagger.text.number_columns import format_integers, format_probabilities
from postagger.text.spans import (
    Spans,
    find_last,
    join_columns,
    replace_characters,
    select_strings,
)

pytestmark = pytest.mark.usefixtures("execution_mode")


def test_join_copies_spans_of_every_length():
    left = ["é" * (size % 3) + "abcdefghij"[size % 10] * size for size in range(70)]
    right = left[::-1]
    joined = join_columns(Spans.from_strings(left), "\n", "", Spans.from_strings(right))
    assert joined.to_strings() == [f"{a}\n{b}" for a, b in zip(left, right, strict=True)]
    assert joined.data.tobytes().decode() == "".join(joined.to_strings())


def test_join_of_no_rows():
    assert join_columns(Spans.from_strings([]), "x").to_strings() == []


def test_select_replace_and_find():
    column = select_strings(["a/b/c", "", "é"], np.array([2, 0, 1]))
    assert replace_characters(column, {"/": "--"}).to_strings() == ["é", "a--b--c", ""]
    assert (find_last(column, "/") - column.starts).tolist() == [-1, 3, -1]


def test_format_numbers():
    numbers = [0, 7, 10, 2**62]
    assert format_integers(np.array(numbers)).to_strings() == list(map(str, numbers))
    probabilities = [0.0, 0.00004, 0.12346, 0.99996, 1.0]
    assert format_probabilities(np.array(probabilities)).to_strings() == [
        f"{probability:.4f}" for probability in probabilities
    ]
