import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger.errors import InputError
from postagger.storage.text_input import split_lines


@given(st.lists(st.text("a\r\n\u2028", max_size=4)))
def test_lines_do_not_depend_on_block_boundaries(blocks):
    expected = list(io.StringIO("".join(blocks), newline=""))
    assert list(split_lines(["", "\ufeff", *blocks], "file", 1000)) == expected


def test_an_overlong_line_is_refused():
    with pytest.raises(InputError, match="file, line 2: this line has over 5 characters"):
        list(split_lines(["a\nbbb", "bbb"], "file", 5))
