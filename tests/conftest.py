"""Fixtures for every test: the optional data, the command line, and both execution modes."""

import os
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from postagger.runtime import jit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The processes that tests start buffer their output, as those of users do.
os.environ.pop("PYTHONUNBUFFERED", None)


@pytest.fixture(autouse=True)
def block_network(monkeypatch):
    getaddrinfo = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **kwargs):
        assert host in (None, "localhost", "127.0.0.1", "::1"), f"a test looked up {host}"
        return getaddrinfo(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)


@pytest.fixture(autouse=True)
def model_directory(monkeypatch, tmp_path_factory):
    """A directory for downloaded models, not yet created, in place of the user's own."""
    directory = tmp_path_factory.getbasetemp() / f"models-{os.urandom(8).hex()}"
    monkeypatch.setenv("POSTAGGER_MODEL_DIR", str(directory))
    return directory


@pytest.fixture(scope="session")
def data():
    """The directory that holds nltk_data/, ud/ and spelling/. Without it the test is skipped."""
    if "POSTAGGER_TEST_DATA" not in os.environ:
        pytest.skip("POSTAGGER_TEST_DATA is not set")
    return Path(os.environ["POSTAGGER_TEST_DATA"])


@pytest.fixture(scope="session")
def fuzz_factor():
    """The multiplier of the number of corrupt inputs that a test tries, for a long fuzzing run."""
    return int(os.environ.get("POSTAGGER_FUZZ_FACTOR", "1"))


@pytest.fixture(params=["interpreted", "compiled"])
def execution_mode(request, monkeypatch):
    """Run the test twice: with kernels interpreted where they allow it, and compiled."""
    monkeypatch.setattr(
        jit, "interpreter_budget_us", float("inf") if request.param == "interpreted" else 0
    )


@pytest.fixture
def run():
    """Call the command line. Any exception but an exit fails the test."""
    from postagger.cli import main

    def invoke(*arguments, stdin=None):
        arguments = [str(argument) for argument in arguments]
        return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)

    return invoke
