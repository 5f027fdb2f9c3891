"""The library must leave the program that imports it running, and as it found it."""

import gc
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from postagger.runtime.gc_control import pause_gc
from postagger.runtime.signals import defer_signal_handlers


def run_script(script):
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_raising_signal_handler_is_an_ordinary_exception():
    run_script("""
import random, signal
import numpy as np
import postagger
from postagger.runtime.jit import force_compilation, kernel

def raise_timeout(number, frame):
    raise TimeoutError

@kernel
def allocate(length):
    return np.ones(length)

tagger, text = postagger.load("en"), "The old dog slept. It didn't mind the rain. " * 300
signal.signal(signal.SIGALRM, raise_timeout)
random.seed(0)
with force_compilation():
    for call in lambda: allocate(100_000)[-1], lambda: tagger.tag_text(text, probabilities=True):
        expected = call()
        for _ in range(150):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(0.0001, 0.005))
                for _ in range(100_000):
                    call()
                raise AssertionError("the handler's exception was lost")
            except TimeoutError:
                pass
        assert call() == expected
""")


def test_interrupt_during_numba_import_leaves_process_usable():
    run_script("""
import signal, sys
import numpy as np
from postagger.containers.hash_table import build_hash_table, find_indices
from postagger.runtime.jit import force_compilation

class InterruptingFinder:
    def find_spec(self, name, path, target=None):
        if name == "numba.core.typing":
            signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, InterruptingFinder())
keys = np.array([5, 7])
with force_compilation():
    try:
        find_indices(build_hash_table(keys), keys)
        raise AssertionError("KeyboardInterrupt was lost")
    except KeyboardInterrupt:
        assert find_indices(build_hash_table(keys), keys).tolist() == [0, 1]
""")


def test_timeout_during_compilation_leaves_kernel_usable(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    run_script("""
import signal
from numba.extending import overload
from postagger.runtime.jit import kernel

def raise_timeout(number, frame):
    raise TimeoutError

def double(value): ...

@overload(double)
def interrupt_type_inference(value):
    if not has_timed_out:
        signal.raise_signal(signal.SIGALRM)
    return lambda value: 2 * value

signal.signal(signal.SIGALRM, raise_timeout)
call, has_timed_out = kernel(lambda value: double(value)), False
try:
    call(1)
except TimeoutError:
    has_timed_out = True
assert has_timed_out and call(1) == 2
""")


def test_tagging_changes_no_process_state():
    run_script("""
import gc, os, signal, sys

def describe_state():
    handlers = list(map(signal.getsignal, signal.valid_signals()))
    return gc.isenabled(), gc.get_threshold(), list(sys.meta_path), handlers, dict(os.environ)

expected = describe_state()
import postagger
postagger.load("en").tag_text("The dog slept. " * 5000)
assert describe_state() == expected
""")


def test_deferred_handler_runs_when_block_ends():
    events = []
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: events.append("handled"))
    try:
        with defer_signal_handlers():
            signal.raise_signal(signal.SIGTERM)
            events.append("ended")
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert events == ["ended", "handled", "handled"]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_overlapping_gc_pauses_restore_state(is_enabled):
    def pause_repeatedly(_):
        for _ in range(20_000):
            with pause_gc():
                pass

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        if not is_enabled:
            gc.disable()
        with pause_gc():
            assert not gc.isenabled()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(pause_repeatedly, range(4)))
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
        sys.setswitchinterval(switch_interval)
