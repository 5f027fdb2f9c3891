"""How every benchmark is timed. Each section is a module here whose `run()` yields rows."""

import ctypes
import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

POSTAGGER = str(Path(sys.executable).with_name("postagger"))
CORES = os.sched_getaffinity(0)


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # a process's peak memory, or the increase that a call caused


class Timing(NamedTuple):
    """One feature through one interface on one input, beside the fastest peer that has it."""

    feature: str
    interface: str  # "Python" or "shell"
    size: int
    unit: str  # what `size` counts
    cost: Cost
    peer: str = ""
    peer_cost: Cost | None = None
    peer_size: int | None = None  # where a slow peer was given only the start of the input


class Score(NamedTuple):
    """A figure other than time, such as an accuracy in percent."""

    task: str
    measure: str
    system: str
    value: float


def get_data_directory() -> Path:
    """Return the directory that holds nltk_data/, ud/ and spelling/."""
    return Path(os.environ["POSTAGGER_TEST_DATA"])


@contextmanager
def use_all_cores() -> Iterator[None]:
    """Within this block, run on all cores instead of one."""
    previous_affinity = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES)
    try:
        yield
    finally:
        os.sched_setaffinity(0, previous_affinity)


def time_call(call: Callable[[], object], budget: float = 1.0) -> Cost:
    """Return the minimum time of as many calls as fit in `budget` seconds.

    Memory is measured on the first call. Warm up beforehand if one call can exceed `budget`.
    """
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed memory, and seem to need none
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _read_status_megabytes("VmRSS")
    times, megabytes = [], 0.0
    while sum(times) < budget and len(times) < 2000:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            megabytes = _read_status_megabytes("VmHWM") - before
        del result
    return Cost(min(times), max(megabytes, 0.0))


def time_new_input(
    create_call: Callable[[], Callable[[Any], object]], earlier_input: object, timed_input: object
) -> Cost:
    """Time one call of a new function whose caches have only what `earlier_input` left there."""
    call = create_call()
    call(earlier_input)
    return time_call(partial(call, timed_input), budget=1e-9)


def time_command(command: Sequence[object], stdin: Path | None = None, budget: float = 2.0) -> Cost:
    """Return the minimum whole-process cost of as many runs as fit in `budget` seconds."""
    costs: list[Cost] = []
    while sum(cost.seconds for cost in costs) < budget:
        with Path(stdin or os.devnull).open("rb") as source:
            start = time.perf_counter()
            # GNU time, because a child forked from this large process would inherit its peak.
            process = subprocess.run(
                ["/usr/bin/time", "--format=%M", *map(str, command)],
                stdin=source,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=True,
            )
        costs.append(Cost(time.perf_counter() - start, int(process.stderr.split()[-1]) / 1024))
    return min(costs)


def measure_interleaved(*measures: Callable[[], Cost], rounds: int = 3) -> list[Cost]:
    """Return the minimum cost of each, interleaved so that all meet the same background load."""
    costs_by_round = [[measure() for measure in measures] for _ in range(rounds)]
    return [min(costs) for costs in zip(*costs_by_round, strict=True)]


def time_calls(*calls: Callable[[], object], budget: float = 0.1, rounds: int = 8) -> list[Cost]:
    return measure_interleaved(*(partial(time_call, call, budget) for call in calls), rounds=rounds)


def time_commands(*commands: Sequence[object], rounds: int = 3) -> list[Cost]:
    return measure_interleaved(
        *(partial(time_command, command, budget=0.5) for command in commands), rounds=rounds
    )


def _read_status_megabytes(field: str) -> float:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024
