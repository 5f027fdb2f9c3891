"""A real Dask scheduler and workers, each a process of its own that listens only on 127.0.0.1."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

from distributed import Client

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_START_TIMEOUT_SECONDS = 120


class LoopbackCluster:
    """Its logs and working files go in `directory`."""

    def __init__(self, directory: Path, worker_count: int = 2) -> None:
        self.directory, self.worker_count = directory, worker_count
        self.processes: list[subprocess.Popen[bytes]] = []  # the scheduler first

    def __enter__(self) -> Self:
        info_path = self.directory / "scheduler.json"
        try:
            self._start_process("scheduler", "--port", "0", "--scheduler-file", str(info_path))
            deadline = time.monotonic() + _START_TIMEOUT_SECONDS
            while not (info_path.exists() and info_path.read_text().rstrip().endswith("}")):
                if time.monotonic() > deadline or self.processes[0].poll() is not None:
                    raise RuntimeError((self.directory / "dask.log").read_text())
                time.sleep(0.05)
            self.address: str = json.loads(info_path.read_text())["address"]
            for _ in range(self.worker_count):
                self.add_worker()
            if self.worker_count:
                with self.connect_client() as client:
                    client.wait_for_workers(self.worker_count, _START_TIMEOUT_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()

    def connect_client(self) -> Client:
        return Client(self.address, set_as_default=False)

    def add_worker(self, *extra_options: str) -> None:
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(self.directory)]
        self._start_process("worker", self.address, *options, *extra_options)

    def _start_process(self, *arguments: str) -> None:
        with (self.directory / "dask.log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
            self.processes.append(
                subprocess.Popen(command, stdout=log, stderr=log, cwd=self.directory)
            )
