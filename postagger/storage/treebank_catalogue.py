"""The Universal Dependencies treebank of each language that `postagger download` offers."""

import csv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

CATALOGUE_PATH = Path(__file__).with_name("treebanks.tsv")


@dataclass(frozen=True)
class Treebank:
    """One release of a treebank. `file_hashes` maps each file's name to its Git blob SHA-1."""

    language: str
    name: str
    release: str
    licence: str
    commit: str
    file_hashes: dict[str, str] = field(default_factory=dict)

    @property
    def language_name(self) -> str:
        return self.name.partition("-")[0].replace("_", " ")

    @property
    def is_non_commercial(self) -> bool:
        return "-NC" in self.licence


@cache
def read_catalogue() -> dict[str, Treebank]:
    """Return the treebank of each language code."""
    treebanks: dict[str, Treebank] = {}
    with CATALOGUE_PATH.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            treebank = treebanks.setdefault(
                row["language"],
                Treebank(
                    row["language"], row["treebank"], row["release"], row["licence"], row["commit"]
                ),
            )
            treebank.file_hashes[row["file"]] = row["git_blob_sha1"]
    return treebanks
