"""`Tagger.tag_texts`, against `tag_text`, and with real pandas and Polars."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import postagger

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

TEXTS = ["The dogs ran. Go!", None, "", " \n", "Café 😀 dogs"]
FRAGMENTS = [*'\n\r ."(é😀\0\ufeff<', "\n\n", "The ", "dogs ", "didn't", "care-", "&amp;", "Dr."]


def test_columns(tagger):
    table = tagger.tag_texts(TEXTS, lemmas=True, features=True, probabilities=True)
    assert table["document_index"].to_pylist() == [0] * 6 + [4] * 3
    assert table["sentence_index"].to_pylist() == [0, 0, 0, 0, 1, 1, 0, 0, 0]
    assert list(table.to_pylist()[-1].items()) == [
        ("document_index", 4),
        ("sentence_index", 0),
        ("text", "dogs"),
        ("start", 7),
        ("end", 11),
        ("universal", "NOUN"),
        ("fine", "NNS"),
        ("lemma", "dog"),
        ("features", "Number=Plur"),
        ("probability", pytest.approx(1, abs=0.2)),
    ]
    assert tagger.tag_texts(TEXTS).column_names == table.column_names[:7]


@settings(max_examples=150)
@given(st.lists(st.none() | st.lists(st.sampled_from(FRAGMENTS)).map("".join)), st.integers(1, 80))
def test_each_text_is_tagged_as_if_alone(tagger, texts, batch_bytes):
    expected = [
        (index, sentence_index, token.text, token.start, token.end, token.universal, token.fine)
        for index, text in enumerate(texts)
        for sentence_index, sentence in enumerate(tagger.tag_text(text or ""))
        for token in sentence
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("postagger.tables.arrow.BATCH_BYTES", batch_bytes)
        table = tagger.tag_texts(texts)
    table.validate(full=True)
    assert [tuple(row.values()) for row in table.to_pylist()] == expected


CONTAINERS = {
    "generator": iter,
    "numpy": lambda texts: np.array(texts, object),
    "pandas": lambda texts: pd.Series(texts, index=range(9, 9 + len(texts))),
    "pandas object": lambda texts: pd.Series(texts, dtype=object),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "list with NaN": lambda texts: pd.Series(texts).tolist(),
    "list with NA": lambda texts: pd.Series(texts, dtype="string").tolist(),
    "polars": pl.Series,
    "polars categorical": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "arrow slice": lambda texts: pa.array(["before", *texts, "after"])[1:-1],
    "arrow chunks": lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.large_string()),
}


@pytest.mark.parametrize("texts", [TEXTS, [None, None], []])
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(tagger, container, texts):
    assert tagger.tag_texts(CONTAINERS[container](texts)) == tagger.tag_texts(texts)


def test_the_table_converts_to_pandas_and_polars(tagger):
    table = tagger.tag_texts(TEXTS, lemmas=True)
    assert table.to_pandas().groupby("lemma").size()["dog"] == 2
    assert pl.from_arrow(table).filter(lemma="dog")["document_index"].to_list() == [0, 4]
    assert tagger.tag_texts([], lemmas=True).schema == table.schema


def test_a_lone_surrogate_shifts_no_offset(tagger):
    table = tagger.tag_texts(["\ud83d dogs"])
    assert (table["text"].to_pylist(), table["start"].to_pylist()) == (["\ufffd", "dogs"], [0, 2])


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("One text.", TypeError, "not a str"),
        (pd.DataFrame({"body": ["a"]}), TypeError, "one column"),
        (pl.DataFrame({"body": ["a"]}), TypeError, "one column"),
        (["a", ["b"]], TypeError, r"\[1\] must be a string or None, not list"),
        (pl.Series([1, 2]), postagger.InputError, "has type int64"),
        (pa.array([b"\xff"]).view(pa.string()), postagger.InputError, "not valid UTF-8"),
    ],
)
def test_bad_input(tagger, texts, error, message):
    with pytest.raises(error, match=message):
        tagger.tag_texts(texts)


def test_a_missing_extra_is_named(tagger, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match="tables"):
        tagger.tag_texts(["a"])
