"""`download`: fetch a language's treebank, train a model on it, score it, and install it."""

import dataclasses
import difflib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from postagger.corpus.corpus import Corpus
from postagger.corpus.sources import read_corpora
from postagger.errors import InputError
from postagger.evaluation.end_to_end import RawEvaluation, evaluate_raw
from postagger.languages.transfer import fetch_file
from postagger.storage.model_directory import get_model_path
from postagger.storage.treebank_catalogue import Treebank, read_catalogue
from postagger.tagging.training import train

DEFAULT_BASE_URL = "https://raw.githubusercontent.com/UniversalDependencies"
_TRANSFER_FRACTION = 0.2  # of the progress; training takes the rest

type Progress = Callable[[float], None]


class Installation(NamedTuple):
    """An installed model, and its scores from the raw text of the treebank's test split."""

    path: Path
    treebank: Treebank
    scores: RawEvaluation


def download(
    language: str, *, base_url: str | None = None, progress: Progress = lambda fraction: None
) -> Installation:
    """Install a model for `language`, a code such as "de", so that `load(language)` finds it.

    The model is trained here, on all but the test split. `base_url`, or else the environment
    variable POSTAGGER_TREEBANK_URL, names a mirror. An earlier model is replaced only on success.
    """
    treebank = find_treebank(language)
    base_url = _validate_base_url(base_url or os.environ.get("POSTAGGER_TREEBANK_URL"))
    path = get_model_path(treebank.language)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path.parent} is not writable; set POSTAGGER_MODEL_DIR to one that is")
    training_corpus, test_corpus = _fetch_corpora(
        treebank, base_url, lambda fraction: progress(_TRANSFER_FRACTION * fraction)
    )
    tagger = train(
        training_corpus,
        "crf",
        progress=lambda fraction: progress(1 - (1 - _TRANSFER_FRACTION) * (1 - fraction)),
    )
    scores = evaluate_raw(tagger, test_corpus)
    tagger.save(path)
    return Installation(path, treebank, scores)


def find_treebank(language: str) -> Treebank:
    """Return the treebank for a language's code or English name, in any case."""
    treebanks = {
        key: treebank
        for treebank in read_catalogue().values()
        for key in (treebank.language, treebank.language_name.lower())
    }
    key = language.strip().lower().replace("_", " ")
    if key in treebanks:
        return treebanks[key]
    if key in ("en", "english"):
        raise InputError("the English model, en, is built in and needs no download")
    # The first word finds the language of a locale such as pt-BR.
    near_keys = [name for name in re.findall(r"^\w+", key) if name in treebanks]
    near_keys += difflib.get_close_matches(key, treebanks, cutoff=0.6)
    near_matches = dict.fromkeys(
        f"{treebanks[name].language} ({treebanks[name].language_name})" for name in near_keys
    )
    suggestion = f"near matches: {', '.join(near_matches)}; " if near_matches else ""
    raise InputError(f"unknown language {language!r}; {suggestion}postagger download lists all")


def _validate_base_url(base_url: str | None) -> str:
    if base_url and not re.match(r"(?i)https?://[^/@]+(/|$)", base_url):
        # The value is left out of the message, since it may hold a password.
        raise InputError("`base_url` must begin with http:// or https://, and hold no user name")
    return (base_url or DEFAULT_BASE_URL).rstrip("/")


def _fetch_corpora(treebank: Treebank, base_url: str, progress: Progress) -> tuple[Corpus, Corpus]:
    """Return the training corpus, which includes the dev split, and the test corpus."""
    with tempfile.TemporaryDirectory(prefix="postagger-") as directory:
        paths = [Path(directory, name) for name in treebank.file_hashes]
        for index, path in enumerate(paths):
            url = f"{base_url}/UD_{treebank.name}/{treebank.commit}/{path.name}"
            content = fetch_file(
                url,
                treebank.file_hashes[path.name],
                lambda fraction, index=index: progress((index + fraction) / len(paths)),  # type: ignore[misc]
            )
            path.write_bytes(content)
        test_paths = [path for path in paths if path.stem.endswith("-test")]
        training_corpus = read_corpora([path for path in paths if path not in test_paths])
        name = f"UD {treebank.name} {treebank.release} ({treebank.licence})"
        return dataclasses.replace(training_corpus, name=name), read_corpora(test_paths)
