"""`tag --scheduler`, on a real scheduler and worker processes that listen on loopback."""

import logging
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import postagger

# The workers have another working directory, so relative paths would fail there.
pytestmark = pytest.mark.usefixtures("working_directory")

WORDS = ["The", "old", "dog", "can", "run", "to", "a", "café", "she", "saw", ",", ".", "\n\n"]


@pytest.fixture(scope="module")
def start_cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "scripts")
        from benchmarks.loopback import LoopbackCluster
    return lambda workers: LoopbackCluster(tmp_path_factory.mktemp("dask"), workers)


@pytest.fixture(scope="module")
def cluster(start_cluster):
    with start_cluster(2) as cluster:
        yield cluster


def write_inputs(file_count, word_count=50):
    rng = random.Random(0)
    for index in range(file_count):
        path = Path("in", str(index % 3), f"{index}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join(rng.choices(WORDS, k=word_count)), "utf-8")


def assert_one_line_error(result, *phrases):
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert all(phrase in result.stderr for phrase in phrases), result.stderr


def wait_until_plugins_are_removed(cluster):
    deadline = time.monotonic() + 60
    with cluster.connect_client() as client:
        while "postagger" in str(
            [
                client.run(lambda dask_worker: list(dask_worker.plugins)),
                client.run_on_scheduler(
                    lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]
                ),
            ]
        ):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def tag_with_interruption(cluster, interrupt):
    """Tag in/ to remote/, and call `interrupt` when a fifth is done. Return the inodes by then."""
    finished = {}

    def progress(fraction):
        if fraction > 0.2 and not finished:
            finished.update({path: path.stat().st_ino for path in Path().glob("remote/*/*.slash")})
            interrupt()

    postagger.tag_files(
        postagger.load(), "in", "remote", scheduler=cluster.address, progress=progress
    )
    return finished


@pytest.mark.parametrize(
    ("file_count", "options"),
    [
        (300, ""),
        (6, "-m en-hmm --to conllu --lexicon own.tsv"),
        (6, "-m own.npz --to csv --lemmas --features"),
        (6, "--to jsonl --probabilities --tagset fine"),
    ],
)
def test_outputs_are_those_of_a_local_run(run, cluster, file_count, options, read_files):
    write_inputs(file_count)
    Path("own.tsv").write_text("dog\tINTJ\n")
    postagger.train([[("saw", "VERB", "VBD", "see", "Tense=Past")]]).save("own.npz")
    assert run("tag", "in", "-o", "local", *options.split()).exit_code == 0
    result = run("tag", "in", "-o", "remote", "--scheduler", cluster.address, *options.split())
    assert result.exit_code == 0
    assert len(read_files("remote")) == file_count
    assert read_files("remote") == read_files("local")
    wait_until_plugins_are_removed(cluster)


def test_records_into_parquet(run, cluster, read_files):
    Path("in").mkdir()
    for index in range(3):
        Path(f"in/{index}.csv").write_text(f"id,body\n7,\n8,The {index} dogs ran.\n")
    command = ["tag", "in", "--field", "body", "--keep", "id", "--to", "parquet"]
    assert run(*command, "-o", "local").exit_code == 0
    assert run(*command, "-o", "remote", "--scheduler", cluster.address).exit_code == 0
    assert len(read_files("remote")) == 3
    assert read_files("remote") == read_files("local")


def test_a_killed_client_leaves_no_plugin(cluster):
    write_inputs(50)
    program = (
        "import os, sys, postagger; postagger.tag_files(postagger.load('en-hmm'), 'in', 'out', "
        "scheduler=sys.argv[1], progress=lambda _: os.kill(os.getpid(), 9))"
    )
    assert subprocess.call([sys.executable, "-c", program, cluster.address]) == -signal.SIGKILL
    wait_until_plugins_are_removed(cluster)


def test_a_bad_file_fails_the_run_and_resume_finishes_it(run, cluster, read_files):
    write_inputs(8)
    Path("in/bad.txt").write_bytes(b"Fine.\n\xff")
    command = ["tag", "in", "-o", "remote", "--scheduler", cluster.address]
    assert_one_line_error(run(*command), "in/bad.txt, line 2", "--resume")
    kept = read_files("remote")
    assert len(kept) == 8

    Path("in/bad.txt").write_text("The dog")
    inode = Path("remote/0/0.txt.slash").stat().st_ino
    for _ in range(2):
        assert run(*command, "--resume").exit_code == 0
        assert read_files("remote") == kept | {"bad.txt.slash": "The/DET dog/NOUN\n"}
        assert Path("remote/0/0.txt.slash").stat().st_ino == inode


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_storage_that_is_not_shared(run, cluster):
    write_inputs(1)
    per_process_path = Path("/proc/self/cwd")  # another directory in each process
    on_cluster = ["--scheduler", cluster.address]
    assert_one_line_error(
        run("tag", per_process_path / "in", "-o", "out", *on_cluster), "a worker cannot see"
    )
    assert_one_line_error(
        run("tag", "in", "-o", per_process_path / "out", *on_cluster), "share that directory"
    )


def test_another_version_on_the_workers(run, cluster, monkeypatch):
    monkeypatch.setattr("postagger.__version__", "0.0")
    write_inputs(1)
    assert_one_line_error(run("tag", "in", "-o", "out", "--scheduler", cluster.address), ".[dask]")


def test_a_worker_dies_and_another_joins(run, cluster, read_files):
    def replace_worker():
        cluster.processes[1].kill()
        cluster.add_worker()

    write_inputs(100, 4000)
    finished = tag_with_interruption(cluster, replace_worker)
    assert 20 <= len(finished) < 100
    assert sum(path.stat().st_ino == inode for path, inode in finished.items()) >= 15
    assert run("tag", "in", "-o", "local").exit_code == 0
    assert read_files("remote") == read_files("local")
    with cluster.connect_client() as client:
        client.wait_for_workers(2, 120)


def test_a_worker_joins_late_with_another_version(start_cluster, caplog):
    """The run logs that it is waiting after the first version check, and the worker starts then."""
    write_inputs(2)
    Path("preload.py").write_text("import postagger; postagger.__version__ = '0.0'")
    logger = logging.getLogger("postagger.pipeline.dask_executor")
    caplog.set_level(logging.INFO, logger.name)
    with start_cluster(0) as cluster, pytest.MonkeyPatch.context() as patch:
        options = "--preload", str(Path("preload.py").absolute())
        patch.setattr(logger, "filters", [lambda _: cluster.add_worker(*options)])
        with pytest.raises(postagger.InputError, match=r"not installed on tcp://127.0.0.1"):
            postagger.tag_files(postagger.load(), "in", "out", scheduler=cluster.address)
    assert not Path("out").exists()


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGSTOP"])
def test_the_scheduler_dies_or_stops_answering(start_cluster, caplog, monkeypatch, signal_name):
    def signal_scheduler():
        monkeypatch.setattr("postagger.pipeline.dask_executor.RESPONSE_TIMEOUT_SECONDS", 0.5)
        cluster.processes[0].send_signal(signal.Signals[signal_name])

    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    write_inputs(100)
    with start_cluster(1) as cluster, pytest.raises(postagger.InputError, match=r"lost.*`resume`"):
        tag_with_interruption(cluster, signal_scheduler)
    assert len(list(Path().glob("remote/*/*.slash"))) >= 20
    assert "Traceback" not in caplog.text


@pytest.mark.usefixtures("start_cluster")
@pytest.mark.parametrize(
    ("address", "listens"),
    [
        ("tcp://127.0.0.1:{}", False),
        ("127.0.0.1:{}", True),
        ("http://127.0.0.1:{}", False),
        ("tls://127.0.0.1:{}", False),
        ("127.0.0.1:port", False),
    ],
)
def test_no_scheduler(run, monkeypatch, address, listens):
    monkeypatch.setattr("postagger.pipeline.dask_executor.CONNECT_TIMEOUT_SECONDS", 0.3)
    write_inputs(1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = address.format(silent.getsockname()[1])
        result = run("tag", "in", "-o", "out", "--scheduler", address)
    assert_one_line_error(result, f"no Dask scheduler answers at {address}")
    assert not Path("out").exists()


def test_a_missing_extra_names_its_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    write_inputs(1)
    result = run("tag", "in", "-o", "out", "--scheduler", "127.0.0.1:1")
    assert_one_line_error(result, 'pip install ".[dask]"')
