import pytest

import postagger


@pytest.mark.parametrize("name", ["book.xlsx", "OUT.JSON", "page.xml.gz"])
def test_output_named_for_a_foreign_format_is_refused(tmp_path, name):
    tagger, path = postagger.load("en-hmm"), tmp_path / name
    path.write_bytes(b"earlier content")
    with pytest.raises(postagger.InputError, match="cannot be written"):
        postagger.tag_files(tagger, [], path, text="Dogs bark.")
    assert path.read_bytes() == b"earlier content"
    postagger.tag_files(tagger, [], path, text="Dogs bark.", target_format="jsonl")
    assert path.read_bytes() != b"earlier content"
