import os
import subprocess
import sys

import pytest

from postagger.runtime import compile_cache

PROGRAM = """
from postagger.runtime.jit import kernel
STEP = {step}
print(kernel(lambda value: value + STEP)(1), "numba.np.linalg" in __import__("sys").modules)
"""
LINKED_PROGRAM = """
import numpy as np
from postagger.runtime.jit import kernel, shared_kernel

@shared_kernel()
def add_step(values):
    values[0] += {step}

@kernel
def add_twice(values):
    add_step(values)
    add_step(values)
    return values[0]

print(add_twice(np.zeros(1, int)), "numba.np.linalg" in __import__("sys").modules)
"""


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "postagger"


def run_program(step=1, prelude="", program=PROGRAM):
    """Return the kernel's result, and whether the process compiled it."""
    command = [sys.executable, "-c", prelude + program.format(step=step)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stderr
    result, has_loaded_compiler = process.stdout.split()
    assert ("is compiling" in process.stderr) == (has_loaded_compiler == "True")
    return int(result), has_loaded_compiler == "True"


def test_entry_is_reused_until_it_is_corrupt_or_stale(cache_directory):
    assert run_program() == (2, True)
    assert run_program() == (2, False)
    (entry,) = cache_directory.iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert run_program() == (2, True)
    assert run_program() == (2, False)
    assert run_program(step=2) == (3, True)


def test_linked_entry_is_compiled_again_if_it_is_missing_or_stale(cache_directory):
    assert run_program(program=LINKED_PROGRAM) == (2, True)
    assert run_program(program=LINKED_PROGRAM) == (2, False)
    (entry,) = cache_directory.glob("add_step-*")
    entry.unlink()
    assert run_program(program=LINKED_PROGRAM) == (2, True)
    assert run_program(program=LINKED_PROGRAM) == (2, False)
    assert run_program(step=2, program=LINKED_PROGRAM) == (4, True)


def test_full_disk_runs_uncached(cache_directory):
    pytest.importorskip("resource")
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    prelude += "; import sys; sys.dont_write_bytecode = True"
    assert run_program(prelude=prelude) == (2, True)


def test_disabled_jit_interprets(cache_directory, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert run_program() == (2, False)
    assert not cache_directory.exists()


def test_unwritable_directory_is_ignored(cache_directory):
    cache_directory.write_text("a file where the directory belongs")
    compile_cache.write_entry("name", b"payload")
    assert compile_cache.read_entry("name") is None


def test_any_damage_is_detected(cache_directory):
    compile_cache.write_entry("name", b"payload")
    path = cache_directory / "name.bin"
    content = path.read_bytes()
    assert compile_cache.read_entry("name") == b"payload"
    for index in range(len(content)):
        for damaged in content[:index], content[:index] + b"?" + content[index + 1 :]:
            path.write_bytes(damaged)
            assert compile_cache.read_entry("name") is None


def test_package_entry_is_read_without_writing(cache_directory, tmp_path, monkeypatch):
    compile_cache.write_entry("name", b"payload")
    monkeypatch.setattr(compile_cache, "PACKAGE_DIRECTORY", cache_directory.rename(tmp_path / "a"))
    assert compile_cache.read_entry("name") == b"payload"
    assert not cache_directory.exists()


def test_entry_of_another_user_is_ignored(cache_directory, monkeypatch):
    compile_cache.write_entry("name", b"payload")
    status = list((cache_directory / "name.bin").stat())
    status[4] = 54321  # st_uid
    monkeypatch.setattr(os, "fstat", lambda descriptor: os.stat_result(status))
    assert compile_cache.read_entry("name") is None


def test_oldest_entries_are_evicted(cache_directory, monkeypatch):
    monkeypatch.setattr(compile_cache, "MAX_CACHE_BYTES", 350)
    for index in range(5):
        compile_cache.write_entry(f"entry{index}", bytes(100))
        os.utime(cache_directory / f"entry{index}.bin", (index, index))
    assert sorted(path.stem for path in cache_directory.iterdir()) == ["entry2", "entry3", "entry4"]
