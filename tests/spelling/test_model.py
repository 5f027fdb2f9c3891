import json

import numpy as np
import pytest

from postagger.errors import InputError
from postagger.spelling import Corrector
from postagger.spelling.model import SHIPPED_MODEL_PATH


def test_the_shipped_data_is_under_three_megabytes():
    assert SHIPPED_MODEL_PATH.stat().st_size < 3_000_000


def test_a_file_of_the_first_version_still_opens(tiny_path):
    expected = json.loads(tiny_path.with_suffix(".json").read_text("utf-8"))
    tiny = Corrector.load(tiny_path)
    assert {text: tiny.correct(text) for text in expected["correct"]} == expected["correct"]
    assert {word: tiny.suggest(word, 1) for word in expected["suggest"]} == expected["suggest"]


def test_saving_keeps_everything(tiny_path, tmp_path):
    personalized = (
        Corrector.load(tiny_path).with_words(["McKay"]).trained(["the zebu and the zebu"])
    )
    personalized.save(tmp_path / "first")
    loaded = Corrector.load(tmp_path / "first")
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert loaded.suggest("mckey", 1) == ["McKay"]
    assert loaded.readings("teh zebbu") == personalized.readings("teh zebbu")


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("letters", (9, 1), 28),
        ("letters", (9, 1), 0),
        ("letters", (9, 0), 1),
        ("letters", (9, slice(1, None)), 1),
        ("letters", (9, 24), 1),
        ("letters", (0, 0), 1),
        ("counts", 9, np.nan),
        ("counts", 9, 0),
        ("counts", 9, 1e9),
        ("capitals", 9, -1),
        ("is_offered", 0, True),
        ("is_offered", slice(None), False),
        ("pair_steps", 1, -1),
        ("pair_steps", slice(None), 500),
        ("pair_counts", 1, np.inf),
    ],
)
def test_invalid_values_are_rejected(tiny_path, tmp_path, name, cell, value):
    arrays = dict(np.load(tiny_path))
    arrays[name][cell] = value
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=f"bad {name}"):
        Corrector.load(tmp_path / "bad.npz")


def test_any_truncated_array_is_rejected(tiny_path, tmp_path):
    arrays = dict(np.load(tiny_path))
    for name, array in arrays.items():
        np.savez(tmp_path / "bad.npz", **arrays | {name: array[:-1]})
        with pytest.raises(InputError, match="damaged"):
            Corrector.load(tmp_path / "bad.npz")
