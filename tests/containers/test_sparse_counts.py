from collections import Counter

import numpy as np
import pytest

from postagger.containers.sparse_counts import sum_by_key


@pytest.mark.parametrize("span", [1, 30, 2**60], ids=["one key", "dense", "sparse"])
@pytest.mark.parametrize("size", [0, 1, 200])
def test_sums_by_key_are_those_of_a_counter(span, size):
    random = np.random.default_rng(0)
    keys, counts = random.integers(span, size=size), random.integers(3, size=size) / 2
    totals = Counter()
    for key, count in zip(keys, counts, strict=True):
        totals[key] += count
    assert list(zip(*sum_by_key(keys, counts), strict=True)) == sorted(totals.items())
    assert list(zip(*sum_by_key(keys), strict=True)) == sorted(Counter(keys).items())
