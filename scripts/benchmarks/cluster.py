"""A Dask cluster beside local threads."""

import filecmp
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import texts
from benchmarks.loopback import LoopbackCluster
from benchmarks.measure import POSTAGGER, Score, Timing, time_commands, use_all_cores

TITLE = "Dask"
HEADLINES = ["tag --scheduler"]

FILE_MEGABYTES = 1
TOTAL_MEGABYTES = 300


def run() -> Iterator[Timing | Score]:
    with use_all_cores():
        yield from time_cluster(TOTAL_MEGABYTES)


def time_cluster(megabytes: int) -> Iterator[Timing | Score]:
    """Two worker processes of one thread each, and `--jobs 2`, on the same directory."""
    with tempfile.TemporaryDirectory() as scratch:
        source, local, remote = (Path(scratch, name) for name in ("source", "local", "remote"))
        source.mkdir()
        for index in range(megabytes // FILE_MEGABYTES):
            (source / f"{index}.txt").write_text(texts.text(FILE_MEGABYTES, index), "utf-8")
        os.sync()  # or the first run to save a file would wait for these
        with LoopbackCluster(Path(scratch)) as cluster:
            on_cluster = ["--scheduler", cluster.address]
            # Compile, and let each worker load the compiled code, as one that has run before has.
            warm_up = [
                POSTAGGER,
                "tag",
                *sorted(source.iterdir())[:8],
                "-o",
                Path(scratch, "warm-up"),
            ]
            for options in ([], on_cluster):
                subprocess.run([*warm_up, *options], check=True)
            cost, local_cost = time_commands(
                [POSTAGGER, "tag", source, "-o", remote, *on_cluster],
                [POSTAGGER, "tag", source, "-o", local, "--jobs", 2],
                rounds=1,
            )
        names = [path.name for path in local.iterdir()]
        same, _, _ = filecmp.cmpfiles(local, remote, names, shallow=False)
    task, system = "tag --scheduler", "two Dask workers"
    yield Timing(f"{task}, {system}", "shell", megabytes, "MB", cost, "tag --jobs 2", local_cost)
    yield Score(
        task, "% of two threads' throughput", system, 100 * local_cost.seconds / cost.seconds
    )
    yield Score(task, "% of outputs identical to local ones", system, 100 * len(same) / len(names))
