from pathlib import Path

import pytest

from postagger.spelling import Corrector
from postagger.spelling.model import load_model


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def corrector(model):
    return Corrector(model)


@pytest.fixture(scope="session")
def tiny_path():
    """A corrector of a few dozen words, saved in the first version of the format."""
    return Path(__file__).parents[1] / "models" / "spelling-1.npz"


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
