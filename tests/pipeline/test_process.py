"""`postagger tag` with pipes, terminals, signals and disks."""

import os
import random
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import postagger

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices")

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "corpora" / "samples" / "harbour.conllu"
FULL_CORPUS = "full.conllu"  # in the working directory: with lemmas, features and spacing
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
TIMEOUT_SECONDS = 60  # only so that a fault cannot hang the tests


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "harbour.npz"
    postagger.train(postagger.read_corpus(CORPUS), tokenizer="ud").save(path)
    return path


@pytest.fixture
def start_process(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("NO_COLOR", raising=False)
    started = []

    def popen(*arguments, command=("tag", "-m", model), **options):
        line = [sys.executable, "-m", "postagger", *command, *arguments]
        started.append(subprocess.Popen(line, **PIPES | options))
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()


def wait_for_exit(process, stdin=None):
    """Return the exit code and standard error."""
    errors = process.communicate(stdin, TIMEOUT_SECONDS)[1].decode()
    assert "Traceback" not in errors
    return process.returncode, errors


def read_until(descriptor, expected):
    received = b""
    while expected not in received:
        assert select.select([descriptor], [], [], TIMEOUT_SECONDS)[0], received
        block = os.read(descriptor, 4096)
        assert block, received
        received += block
    return received


def wait_for_temporary_file(process):
    while process.poll() is None and not any(Path().glob(".*.tmp")):
        time.sleep(0.0005)


@pytest.mark.parametrize(("format", "end"), [("lines", "\n"), ("tokens", "\n"), ("text", "\n\n")])
def test_a_slow_pipe_is_answered_as_it_arrives(start_process, format, end):
    process = start_process("--from", format, "--jobs", "2")
    for word in ("ferry", "tide", "tea"):
        os.write(process.stdin.fileno(), f"The {word}{end}".encode())
        assert read_until(process.stdout.fileno(), b"\n") == f"The/DET {word}/NOUN\n".encode()
    assert wait_for_exit(process) == (0, "")


def test_a_terminal_gets_each_line_in_colour_and_no_escapes_from_the_text(start_process):
    controller, terminal = os.openpty()
    process = start_process(stdin=terminal, stdout=terminal)
    for _ in range(2):
        os.write(controller, b"The ferry \x07\n")
        assert b"The\x1b[35m/DET\x1b[0m" in read_until(controller, b"\\x07")
    os.write(controller, b"\x04")
    assert wait_for_exit(process) == (0, "")
    os.close(controller)
    os.close(terminal)


def test_a_closed_pipe_ends_quietly(start_process):
    process = start_process("--from", "lines")
    os.write(process.stdin.fileno(), b"One line\n")
    read_until(process.stdout.fileno(), b"\n")
    process.stdout.close()
    assert wait_for_exit(process, b"Another\n")[1] == ""


def test_a_full_device(start_process):
    code, errors = wait_for_exit(start_process("--text", "Hello", "-o", "/dev/full"))
    assert (code, errors) == (1, "Error: /dev/full: No space left on device\n")
    with Path("/dev/full").open("wb") as full:
        code, errors = wait_for_exit(start_process("--text", "Hello", stdout=full))
    assert (code, errors) == (1, "Error: standard output: No space left on device\n")


@pytest.mark.parametrize(
    "command", ["--help", "tag --help", "info", "explain Hi", "sample", "spell --text Hi"]
)
def test_output_that_cannot_be_written(start_process, command):
    with Path("/dev/full").open("wb") as full:
        outcome = wait_for_exit(start_process(command=command.split(), stdout=full))
    location = "standard output: " if command.startswith("spell") else ""
    assert outcome == (1, f"Error: {location}No space left on device\n")
    unread, pipe = os.pipe()
    os.close(unread)
    with os.fdopen(pipe, "wb") as closed:
        assert wait_for_exit(start_process(command=command.split(), stdout=closed)) == (1, "")


@pytest.mark.parametrize("descriptor", [0, 2])
def test_stdin_or_stderr_may_be_closed(start_process, descriptor):
    process = start_process(preexec_fn=lambda: os.close(descriptor))
    assert wait_for_exit(process, b"") == (0, "")


def test_a_failed_write_keeps_the_old_file(start_process):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    Path("out").write_text("old")
    process = start_process("--text", "word " * 50, "-o", "out", preexec_fn=limit_file_size)
    assert wait_for_exit(process) == (1, "Error: out: File too large\n")
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"out": "old"}


def test_ctrl_c_keeps_the_old_file(start_process):
    Path("out").write_text("old")
    process = start_process(
        "-o", "out", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    os.write(process.stdin.fileno(), b"One.\n\nTwo.\n\n")
    wait_for_temporary_file(process)
    time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert wait_for_exit(process)[0] == 1
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"out": "old"}


@pytest.mark.parametrize("name", ["tag", "tag a table", "train", "train every component"])
def test_a_kill_leaves_the_old_file_or_the_whole_new_one(start_process, model, name):
    if name == "tag a table":
        pytest.importorskip("pyarrow")
        Path("in.csv").write_text("body\n" + "The ferry left.\n" * 20)
    command = {
        "tag": ("tag", CORPUS, "-m", model),
        "tag a table": ("tag", "in.csv", "-m", model, "--field", "body", "--to", "parquet"),
        "train": ("train", CORPUS),
        "train every component": ("train", FULL_CORPUS, "--tokenizer", "learned"),
    }[name]
    if FULL_CORPUS in command:
        postagger.tag_files(postagger.load("en"), CORPUS.with_suffix(".txt"), FULL_CORPUS)
    assert wait_for_exit(start_process("-o", "out", command=command))[0] == 0
    complete, generator = Path("out").read_bytes(), random.Random(0)
    for max_delay in (0, 0.003, 0.03):
        for temporary_file in Path().glob(".*.tmp"):
            temporary_file.unlink()
        Path("out").write_bytes(b"old")
        wait_for_temporary_file(process := start_process("-o", "out", command=command))
        time.sleep(generator.uniform(0, max_delay))
        process.kill()
        process.wait()
        assert Path("out").read_bytes() in (b"old", complete)


def test_an_input_is_never_written_to(start_process, run, model):
    Path("in.txt").write_text("Precious.")
    Path("link.txt").symlink_to("in.txt")
    assert "also an input" in run("tag", "-m", model, "in.txt", "-o", "link.txt").stderr
    assert "also an input" in run("tag", "-m", model, "in.txt", "-o", model).stderr
    with Path("in.txt").open("rb") as file:
        assert "also an input" in wait_for_exit(start_process("-o", "in.txt", stdin=file))[1]
    with Path("in.txt").open("ab") as file:
        assert "also an input" in wait_for_exit(start_process(".", stdout=file))[1]
    assert Path("in.txt").read_text() == "Precious."


def test_a_closed_stdout_is_an_error_only_if_it_is_written(start_process):
    def close_stdout():
        os.close(1)

    outcome = wait_for_exit(start_process("--text", "Hi", preexec_fn=close_stdout))
    assert outcome == (1, "Error: standard output: Bad file descriptor\n")
    process = start_process("--text", "Hi", "-o", "out", preexec_fn=close_stdout)
    assert wait_for_exit(process) == (0, "")


@pytest.mark.parametrize(("path", "mode"), [("/dev/stdout", "wb"), ("/proc/self/fd/1", "ab")])
def test_a_descriptor_path_is_written_through_the_descriptor(start_process, path, mode):
    with Path("log").open(mode, buffering=0) as file:
        file.write(b"first\n")
        wait_for_exit(start_process("--text", "The ferry", "-o", path, stdout=file))
        file.write(b"last\n")
    assert Path("log").read_text() == "first\nThe/DET ferry/NOUN\nlast\n"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["Some sentence"], "--text"),
        (["Tea and/or cake"], "--text"),
        (["missing.txt"], "no such file"),
        (["--text", "a", "-o", "missing/out.tsv"], "create it first"),
        (["--text", "a", "--encoding", "rot13"], "try utf-8"),
        (["--text", "a", "--tagset", "both"], "--to tsv"),
        (["--text", "a", "-o", "out.lines"], "--to, one of slash"),
        (["--text", "a", "--separator", "ab"], "punctuation mark"),
    ],
)
def test_a_usage_error_gets_one_line_with_its_remedy(run, model, arguments, remedy):
    result = run("tag", "-m", model, *arguments)
    [line] = result.stderr.splitlines()
    assert result.exit_code != 0
    assert remedy in line


@pytest.mark.parametrize("arguments", [["--help"], ["--text", "Time flies.", "--to", "conllu"]])
def test_a_quick_start_imports_nothing_heavy(start_process, arguments, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    code, errors = wait_for_exit(start_process(*arguments))
    imported = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
    assert code == 0
    assert "click" in imported
    assert not imported & {"numba", "nltk", "rich", "pyarrow"}
