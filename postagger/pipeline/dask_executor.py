"""Running tasks on a Dask cluster whose workers see the same files at the same paths."""

import asyncio
import logging
import pickle
import pkgutil
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import (
    Client,
    KilledWorker,
    Scheduler,
    SchedulerPlugin,
    Security,
    WorkerPlugin,
    as_completed,
    get_worker,
    rpc,
)

from postagger.errors import InputError
from postagger.pipeline.directory_output import Converter, DoneCallback, Task, run_tasks_locally
from postagger.storage.text_input import ReadCallback, ignore_progress

CONNECT_TIMEOUT_SECONDS = 4
RESPONSE_TIMEOUT_SECONDS = 20  # a scheduler that leaves a ping unanswered for this long is lost
_PING_INTERVAL_SECONDS = 1
_CLOSE_TIMEOUT_SECONDS = 2

# Dask spends milliseconds on each call, so small files are sent in batches.
_MAX_BATCH_BYTES = 1 << 23
_MIN_BATCH_COUNT = 256  # given that many files, so that every worker has some
_FILE_OVERHEAD_BYTES = 1 << 14  # the text that could be tagged while a file is opened and saved

_VERSION_QUERY = pkgutil.resolve_name, "postagger:__version__"  # a call that any version can run
_unpickling_lock = threading.Lock()


class ConverterPlugin(WorkerPlugin):
    """Holds the model. Dask sends a plugin once to each worker, also to those that join later."""

    def __init__(self, convert: Converter) -> None:
        # Unpickled only after the version check, since another version may fail to.
        self._converter: Converter | bytes = pickle.dumps(convert)

    def load_converter(self) -> Converter:
        with _unpickling_lock:
            if isinstance(self._converter, bytes):
                converter: Converter = pickle.loads(self._converter)
                self._converter = converter
            return self._converter


class CleanupPlugin(SchedulerPlugin):
    """Removes a run's plugins when its client disconnects, even if the client was killed."""

    def __init__(self, name: str, client_id: str) -> None:
        self.name, self._client_id = name, client_id

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client_id:
            scheduler.loop.add_callback(self._remove_plugins, scheduler)

    async def _remove_plugins(self, scheduler: Scheduler) -> None:
        scheduler.remove_plugin(self.name)
        if self.name in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self.name)


def run_on_cluster(
    address: str,
    convert: Converter,
    tasks: list[Task],
    jobs: int,
    on_read: ReadCallback,
    on_done: DoneCallback,
) -> None:
    """Run `tasks` through the scheduler at `address`. With that bound, this is a `TaskRunner`."""

    def finish_task(task: Task, failure: str | None) -> None:
        if failure is None and not task.target.exists():
            raise InputError(
                f"the workers wrote {task.target} where this machine cannot see it; "
                "share that directory with them"
            )
        on_done(task, failure)
        on_read(task.byte_count)

    with _connect(address) as client:
        plugin = ConverterPlugin(convert)
        client.sync(_run_while_scheduler_answers, client, address, plugin, tasks, finish_task)


async def _run_while_scheduler_answers(client: Client, address: str, *arguments: Any) -> None:
    """Run `_submit_tasks`. Raise TimeoutError if the scheduler stops answering meanwhile."""
    submission = asyncio.create_task(_submit_tasks(client, address, *arguments))
    try:
        while not (await asyncio.wait([submission], timeout=_PING_INTERVAL_SECONDS))[0]:
            await _ping_scheduler(address, RESPONSE_TIMEOUT_SECONDS)
        if submission.cancelled():
            raise CancelledError
        submission.result()
    finally:
        submission.cancel()


async def _submit_tasks(
    client: Client, address: str, plugin: ConverterPlugin, tasks: list[Task], on_done: DoneCallback
) -> None:
    version = await _check_versions(client)
    if not tasks:
        return
    name = f"postagger-{uuid.uuid4().hex}"
    await client.register_plugin(CleanupPlugin(name, client.id))
    await client.register_plugin(plugin, name=name)
    if not await client.nthreads():
        logging.getLogger(__name__).info("Waiting for a worker: run `dask worker %s`.", address)
    batches = _split_into_batches(tasks)
    futures = client.map(_run_batch, batches, plugin_name=name, version=version, pure=False)
    batch_by_future = dict(zip(futures, batches, strict=True))
    async for future in as_completed(futures, loop=client.loop):
        batch = batch_by_future[future]
        try:
            failures = await future
        except KilledWorker:
            problem = "every worker that ran it died; give them more memory"
            failures = [f"{task.document.name}: {problem}" for task in batch]
        except Exception:
            await _check_versions(client)  # names a worker that joined late with another version
            raise
        future.release()  # or Dask would run it again if the worker that holds its result died
        for task, failure in zip(batch, failures, strict=True):
            on_done(task, failure)
    with suppress(OSError, ValueError):  # from a worker that is stopping or starting
        await client.unregister_worker_plugin(name)


def _run_batch(batch: list[Task], plugin_name: str, version: str) -> list[str | None]:
    """On a worker, return the error message of each task, or None if it succeeded."""
    worker = get_worker()
    if pkgutil.resolve_name(_VERSION_QUERY[1]) != version:
        raise _create_version_error(version, worker.address)
    plugin = worker.plugins[plugin_name]
    assert isinstance(plugin, ConverterPlugin)
    failures: dict[Task, str | None] = {
        task: f"{task.document.path}: a worker cannot see this file; share it at that path"
        for task in batch
        if not task.document.path.is_file()
    }
    visible = [task for task in batch if task not in failures]
    run_tasks_locally(plugin.load_converter(), visible, 1, ignore_progress, failures.__setitem__)
    return [failures[task] for task in batch]


def _split_into_batches(tasks: list[Task]) -> list[list[Task]]:
    costs = [task.byte_count + _FILE_OVERHEAD_BYTES for task in tasks]
    capacity = min(_MAX_BATCH_BYTES, sum(costs) // _MIN_BATCH_COUNT)
    batches: list[list[Task]] = []
    remaining = 0
    for task, cost in zip(tasks, costs, strict=True):
        if cost > remaining:
            batches.append([])
            remaining = capacity
        batches[-1].append(task)
        remaining -= cost
    return batches


async def _check_versions(client: Client) -> str:
    """Return this package's version. Raise InputError unless the whole cluster has the same."""
    expected: str = pkgutil.resolve_name(_VERSION_QUERY[1])
    versions = await client.run(*_VERSION_QUERY, on_error="return")
    try:  # the scheduler unpickles the tasks too
        versions["the scheduler"] = await client.run_on_scheduler(*_VERSION_QUERY)
    except ImportError as error:
        versions["the scheduler"] = error
    for host, version in versions.items():
        if isinstance(version, ImportError | str) and version != expected:
            raise _create_version_error(expected, host)
    return expected


def _create_version_error(version: str, host: str) -> InputError:
    return InputError(
        f"postagger {version} is not installed on {host}; "
        'run pip install ".[dask]" there, in a clone of this version'
    )


@contextmanager
def _connect(address: str) -> Iterator[Client]:
    # On another thread, since this one may have a running event loop, as in Jupyter.
    with ThreadPoolExecutor(1) as pool:
        if pool.submit(asyncio.run, _ping_scheduler(address, CONNECT_TIMEOUT_SECONDS)).exception():
            raise InputError(
                f"no Dask scheduler answers at {address}; "
                "start one with `dask scheduler`, and pass the address that it prints"
            )
    try:
        with _suppress_client_tracebacks():
            client = Client(address, timeout=RESPONSE_TIMEOUT_SECONDS, set_as_default=False)
            try:
                yield client
            finally:
                with suppress(TimeoutError):
                    client.close(timeout=_CLOSE_TIMEOUT_SECONDS)
    except (CancelledError, OSError) as error:
        if getattr(error, "filename", None):  # from writing the manifest, not from the network
            raise
        raise InputError(
            f"lost the Dask scheduler at {address}: it disconnected, or did not answer for "
            f"{RESPONSE_TIMEOUT_SECONDS} s; when it is back, run again with `resume`"
        ) from None


async def _ping_scheduler(address: str, timeout_seconds: float) -> None:
    """Raise unless a scheduler answers in time. A Client would wait indefinitely."""
    arguments = Security().get_connection_args("client")
    async with asyncio.timeout(timeout_seconds), rpc(address, connection_args=arguments) as peer:
        if (await peer.identity())["type"] != "Scheduler":
            raise ConnectionError(f"{address} is not a scheduler")


@contextmanager
def _suppress_client_tracebacks() -> Iterator[None]:
    """Drop the tracebacks that a Client logs when it loses its scheduler."""

    def has_no_traceback(record: logging.LogRecord) -> bool:
        return not record.exc_info

    with ExitStack() as stack:
        for logger in map(logging.getLogger, ["distributed.client", "distributed.batched"]):
            logger.addFilter(has_no_traceback)
            stack.callback(logger.removeFilter, has_no_traceback)
        yield
