import pickle

import numpy as np
import pytest

from postagger.spelling import Corrector, table_cache
from postagger.spelling.model import load_model


@pytest.fixture
def cache_path(tiny_path, tmp_path, monkeypatch):
    """Cache the tiny model in place of the shipped one."""
    monkeypatch.setattr(table_cache, "get_cache_directory", lambda: tmp_path / "cache")
    monkeypatch.setattr(table_cache, "load_model", lambda: load_model(tiny_path))
    return tmp_path / "cache" / table_cache.CACHE_FILE_NAME


def flatten_arrays(value):
    return [*flatten_arrays(item) for item in value] if isinstance(value, tuple) else [value]


def test_cached_tables_equal_built_ones(cache_path, monkeypatch):
    built = table_cache.load_shipped_model()
    monkeypatch.delattr(table_cache, "load_model")
    cached = table_cache.load_shipped_model()
    arrays = (flatten_arrays((model.lexicon, model.tables)) for model in (cached, built))
    for actual, expected in zip(*arrays, strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
        assert actual.flags.writeable
        assert actual.flags.aligned
    corrector = Corrector(cached)
    assert corrector.suggest("teh", 1) == ["the"]
    assert pickle.loads(pickle.dumps(corrector)).correct("teh letter") == "the letter"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-3],
        lambda data: data[:4096],
        lambda data: bytes(len(data)),
        lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:],
    ],
)
def test_a_damaged_cache_is_rebuilt(cache_path, damage):
    table_cache.load_shipped_model()
    expected = cache_path.read_bytes()
    cache_path.write_bytes(damage(expected))
    assert Corrector.load().correct("teh letter") == "the letter"
    assert cache_path.read_bytes() == expected


def test_a_cache_of_another_model_is_rebuilt(cache_path, tiny_path, monkeypatch):
    table_cache.load_shipped_model()
    stale = cache_path.read_bytes()
    monkeypatch.setattr(table_cache, "SHIPPED_MODEL_PATH", tiny_path)
    table_cache.load_shipped_model()
    assert cache_path.read_bytes() != stale


def test_an_unwritable_cache_is_skipped(cache_path):
    cache_path.parent.write_text("not a directory")
    assert Corrector.load().correct("teh letter") == "the letter"
