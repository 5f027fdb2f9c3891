"""`postagger download`, against a loopback server that holds a small treebank."""

import dataclasses
import errno
import gzip
import os
import socket
import tempfile
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import postagger
from postagger.languages import installation, transfer
from postagger.storage.treebank_catalogue import read_catalogue

SAMPLE = (Path(__file__).parents[2] / "corpora/samples/harbour.conllu").read_bytes()


class TreebankHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        content, fault = self.server.files.get(self.path), self.server.fault
        if content is None or fault == "error":
            self.send_error(404 if content is None else 503)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if fault in ("stall", "truncation"):
            content = content[:100]
        self.wfile.write(content.swapcase() if fault == "corruption" else content)
        if fault == "stall":
            self.server.is_closing.wait()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A mirror whose German treebank, and its hashes in the catalogue, are the sample corpus's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), TreebankHandler) as server:
        server.files, server.fault, server.is_closing = {}, None, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("POSTAGGER_TREEBANK_URL", server.url)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        german = read_catalogue()["de"]
        for name in german.file_hashes:
            publish_file(server, german, name, SAMPLE)
            monkeypatch.setitem(german.file_hashes, name, transfer.compute_blob_hash(SAMPLE))
        threading.Thread(target=partial(server.serve_forever, 0.01)).start()
        yield server
        server.is_closing.set()
        server.shutdown()


def publish_file(server, treebank, name, content):
    server.files[f"/UD_{treebank.name}/{treebank.commit}/{name}"] = content


@pytest.fixture
def earlier_model(model_directory):
    model_directory.mkdir()
    (model_directory / "de.npz").write_bytes(b"earlier")
    return model_directory / "de.npz"


def assert_clean_failure(result, message, earlier_model):
    assert result.exit_code == 1
    error_lines = result.stderr[result.stderr.index("Error: ") :].splitlines()
    assert len(error_lines) == 1
    assert message in error_lines[0]
    assert list(earlier_model.parent.iterdir()) == [earlier_model]
    assert earlier_model.read_bytes() == b"earlier"
    assert not list(Path(tempfile.tempdir).iterdir())


def test_catalogue_has_three_splits_of_42_languages():
    assert len(read_catalogue()) == 42
    for treebank in read_catalogue().values():
        splits = [Path(name).stem.rpartition("-")[2] for name in treebank.file_hashes]
        assert sorted(splits) == ["dev", "test", "train"]


def test_blob_hash_is_that_of_git():
    assert transfer.compute_blob_hash(b"") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


def test_downloaded_model_loads_by_its_code(server, run, model_directory):
    assert "postagger download de" in run("tag", "-m", "de", "--text", "Hund").stderr
    result = run("download", "German")
    assert result.exit_code == 0, result.stderr
    assert "CC BY-SA 4.0" in result.stdout
    assert "UPOS" in result.stdout
    server.files.clear()
    assert run("tag", "-m", "de", "--text", "the").stdout == "the/DET\n"
    assert "UD German-GSD" in run("info", "de").stdout
    assert list(model_directory.iterdir()) == [model_directory / "de.npz"]


def test_list_marks_installed_and_non_commercial_languages(run, earlier_model):
    lines = {line.split()[0]: line for line in run("download").stdout.splitlines()}
    assert [code for code, line in lines.items() if "installed" in line] == ["de"]
    assert "non-commercial" in lines["it"]
    assert "non-commercial" not in lines["de"]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("germn", "de (German)"),
        ("pt-BR", "pt (Portuguese)"),
        ("deu", "de (German)"),
        ("en", "built in"),
        ("../../x", "unknown language"),
    ],
)
def test_unknown_language_lists_near_matches(server, run, language, expected):
    result = run("download", language)
    assert result.exit_code == 1
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("error", "HTTP 503"),
        ("stall", "no data for"),
        ("truncation", "truncated"),
        ("corruption", "its hash is not"),
    ],
)
def test_failed_transfer_keeps_earlier_model(
    server, run, earlier_model, monkeypatch, fault, message
):
    server.fault = fault
    if fault == "stall":
        monkeypatch.setattr(transfer, "TIMEOUT_SECONDS", 0.3)
    assert_clean_failure(run("download", "de"), message, earlier_model)


def test_refused_connection(server, run, earlier_model):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        assert_clean_failure(run("download", "de", "--base-url", url), "refused", earlier_model)


@pytest.mark.parametrize("url", ["127.0.0.1:{port}", "http://user:secret@127.0.0.1:{port}"])
def test_invalid_base_url(server, run, earlier_model, url):
    result = run("download", "de", "--base-url", url.format(port=server.server_port))
    assert_clean_failure(result, "--base-url must", earlier_model)
    assert "secret" not in result.stderr


def test_file_size_limit(server, run, earlier_model, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_FILE_BYTES", len(SAMPLE) - 1)
    assert_clean_failure(run("download", "de"), "over the limit", earlier_model)


def test_full_disk(server, run, earlier_model, monkeypatch):
    def raise_no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_no_space)
    result = run("download", "de")
    assert_clean_failure(result, "No space left", earlier_model)


@pytest.mark.parametrize("interrupted_fraction", [0.01, 0.5])
def test_interrupt(server, earlier_model, interrupted_fraction):
    def interrupt(fraction):
        if fraction >= interrupted_fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        installation.download("de", progress=interrupt)
    assert list(earlier_model.parent.iterdir()) == [earlier_model]
    assert earlier_model.read_bytes() == b"earlier"
    assert not list(Path(tempfile.tempdir).iterdir())


def test_real_treebank_with_catalogue_hashes(server, data, monkeypatch):
    """Hebrew from dev to test, since the test data lacks the training split."""
    hebrew = read_catalogue()["he"]
    file_hashes = {name: value for name, value in hebrew.file_hashes.items() if "train" not in name}
    hebrew = dataclasses.replace(hebrew, file_hashes=file_hashes)
    monkeypatch.setitem(read_catalogue(), "he", hebrew)
    for name in file_hashes:
        content = gzip.decompress((data / "ud" / f"{name}.gz").read_bytes())
        publish_file(server, hebrew, name, content)
    scores = installation.download("he").scores
    assert scores.token_f1 > 0.88
    assert scores.tag_f1 > 0.75
    assert scores.lemma_f1 > 0.75
    assert postagger.load("he").lemmatize([["ספר"]]) == [["ספר"]]
