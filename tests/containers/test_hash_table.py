import numpy as np

from postagger.containers.hash_table import build_hash_table, find_index
from postagger.runtime.jit import kernel

FIRST_KEY = np.int64(-3750763034362895563)


@kernel(cost=lambda *_: 1)
def find_offset_key(table, offsets):
    return find_index(table, FIRST_KEY + offsets[0])


def test_a_hash_wraps_around_even_where_the_compiler_can_prove_overflow(execution_mode):
    table = build_hash_table(FIRST_KEY + np.arange(40))
    assert [find_offset_key(table, np.array([i], np.int32)) for i in range(40)] == list(range(40))
