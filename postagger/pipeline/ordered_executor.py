"""A parallel map on threads that delivers results in order, as soon as they are ready."""

import os
from collections import deque
from collections.abc import Callable, Iterable
lazy from concurrent.futures import Future, ThreadPoolExecutor

_MAX_DEFAULT_JOBS = 16  # the one reading thread cannot keep more than these busy


def get_default_job_count() -> int:
    return min(os.process_cpu_count() or 1, _MAX_DEFAULT_JOBS)


def run_in_order[Item, Result](
    process: Callable[[Item], Result],
    items: Iterable[Item],
    deliver: Callable[[Result], object],
    jobs: int,
    is_small: Callable[[Item], bool] = lambda item: False,
) -> None:
    """Call `deliver(process(item))` for each item, with at most `jobs` + 2 items in memory.

    Unlike with `Executor.map`, the workers deliver, so a result is not delayed while `items` blocks
    on input. While they are idle, small items run on the calling thread, which is faster.
    """
    items = iter(items)
    for item in items:  # the first item compiles or loads the kernels, on one thread
        deliver(process(item))
        if jobs > 1:
            break
    else:
        return

    def run_item(item: Item, previous: Future[None] | None) -> None:
        try:
            result = process(item)
        finally:
            if previous is not None:
                previous.result()  # so that the earliest error is the one raised
        deliver(result)

    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(jobs + 1) as pool:
        try:
            for item in items:
                if is_small(item) and (not pending or pending[-1].done()):
                    while pending:
                        pending.popleft().result()
                    deliver(process(item))
                    continue
                pending.append(pool.submit(run_item, item, pending[-1] if pending else None))
                while len(pending) > jobs + 1 or (len(pending) > 1 and pending[0].done()):
                    pending.popleft().result()
        finally:
            for future in pending:
                future.result()
