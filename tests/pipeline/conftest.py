from pathlib import Path

import pytest

from postagger.storage.paths import MANIFEST_NAME


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read_files():
    """A function that returns the text of every file below a directory, except manifests."""

    def read_directory(directory):
        files = (p for p in Path(directory).rglob("*") if p.is_file() and p.name != MANIFEST_NAME)
        return {str(file.relative_to(directory)): file.read_text("latin-1") for file in files}

    return read_directory
