"""The time that `postagger compile` takes when nothing has been compiled."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Score, use_all_cores

import postagger

TITLE = "Compilation"
HEADLINES = ["*"]


def run() -> Iterator[Score]:
    with tempfile.TemporaryDirectory() as directory, use_all_cores():
        source, cache = Path(postagger.__file__).parent, Path(directory, "cache")
        ignore = shutil.ignore_patterns("compiled")
        shutil.copytree(source, Path(directory, "postagger"), ignore=ignore)
        command = ["env", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-m", "postagger", "compile"]
        start_cpu_time = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        start_time = time.perf_counter()
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
        measures = {
            "seconds": time.perf_counter() - start_time,
            "CPU seconds": resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start_cpu_time,
            "MB of cache": sum(path.stat().st_size for path in cache.rglob("*.bin")) / 1e6,
        }
    for measure, value in measures.items():
        yield Score("Every kernel, all cores", measure, "postagger compile", round(value))
