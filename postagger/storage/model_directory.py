"""The user's data directory, where `postagger download` installs one model per language."""

import os
import re
import sys
from pathlib import Path

lazy from postagger.storage.treebank_catalogue import read_catalogue


def get_model_directory() -> Path:
    """Return POSTAGGER_MODEL_DIR, or else a directory in the platform's per-user data directory."""
    if directory := os.environ.get("POSTAGGER_MODEL_DIR"):
        return Path(directory)
    defaults = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}
    root = os.environ.get("XDG_DATA_HOME") or defaults.get(sys.platform, "~/.local/share")
    # Unlike Path.expanduser, this does not raise for a user without a home directory.
    return Path(os.path.expanduser(root), "postagger", "models")  # noqa: PTH111


def get_model_path(language: str) -> Path:
    """Return the path at which the model for `language` is installed."""
    return get_model_directory() / f"{language}.npz"


def find_installed_model(name: str) -> Path | None:
    """Return the path of the installed model for the language code `name`, if there is one."""
    if re.fullmatch("[a-z]{2,3}", name) and get_model_path(name).is_file():
        return get_model_path(name)
    return None


def is_language_code(name: str) -> bool:
    """Return whether `postagger download` has a treebank for the language code `name`."""
    return name in read_catalogue()
