"""Runs workloads in a process per core, so that their kernels are compiled into the cache.

Every process runs every workload. The first to call a kernel claims that kernel's module and
compiles it. The others interpret it and go on, so none waits for a kernel that it depends on.
"""

import gc
import logging
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from functools import cache
from pathlib import Path

from postagger.errors import PostaggerError
from postagger.precompile.workloads import Workload
from postagger.runtime import compile_cache
from postagger.runtime.jit import select_compiled_modules

_MAX_DEFAULT_JOBS = 8  # beyond this, the slowest module sets the time


def compile_workloads(
    workloads: Sequence[Workload],
    jobs: int | None = None,
    progress: Callable[[None], None] = lambda fraction: None,
) -> dict[str, bytes]:
    """Compile the kernels of `workloads` in `jobs` processes. Return the cache entries by name."""
    jobs = jobs or min(os.process_cpu_count() or 1, _MAX_DEFAULT_JOBS)
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as directory,
        ProcessPoolExecutor(jobs, context, _initialize_worker) as pool,
    ):
        try:
            # Different starting points keep processes off the same kernels without a `cost`,
            # which cannot be interpreted.
            starts = [job * len(workloads) // jobs for job in range(jobs)]
            rotations = [[*workloads[start:], *workloads[:start]] for start in starts]
            futures = [pool.submit(run_workloads, order, Path(directory)) for order in rotations]
            while wait(futures, timeout=1).not_done:
                progress(None)
            names = {name for future in futures for name in future.result()}
        except BrokenExecutor:
            raise PostaggerError("a compiler process was killed; try a lower `jobs`") from None
        except BaseException:
            pool.terminate_workers()
            raise
    entries = {name: payload for name in names if (payload := compile_cache.read_entry(name))}
    if len(entries) < len(names):
        raise PostaggerError(
            "cannot store the compiled code; set NUMBA_CACHE_DIR to a writable directory"
        )
    return entries


def run_workloads(workloads: Sequence[Workload], shared_directory: Path) -> set[str]:
    """Compile the modules that this process claims first. Return the cache entries that it used."""

    @cache
    def claim_module(name: str) -> bool:
        try:
            (shared_directory / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    select_compiled_modules(claim_module)
    for workload in workloads:
        workload(Path(tempfile.mkdtemp(dir=shared_directory)))
    return compile_cache.requested_names


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent terminates its workers
    logging.disable()
    gc.set_threshold(200_000)
