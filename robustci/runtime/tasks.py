"""Running tasks in threads or on any executor, within the cores and memory that may be used.

A task's result must depend on the task alone, so that it is the same wherever it ran.
"""

import functools
import itertools
import math
import os
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent import futures
from typing import Any, TypeVar

from robustci.runtime import checks

Task = TypeVar("Task")
Result = TypeVar("Result")

_thread = threading.local()


def thread_count(workers: int) -> int:
    """The threads that `workers` asks for: -1 is one for each core that we may use."""
    if workers == -1:
        usable = getattr(os, "sched_getaffinity", None)
        return min(len(usable(0)) if usable else os.cpu_count() or 1, _cpu_quota())
    if type(workers) is not int:
        return checks.count("workers", workers)
    if workers < 1:
        raise ValueError(f"workers is {workers}. Pass 1 or more, or -1 for every core.")
    return workers


@functools.cache
def _cpu_quota() -> int:
    import proclimits

    return math.ceil(proclimits.get_cpu_limit() or sys.maxsize)


def stop_if_cancelled() -> None:
    """End the calling task if its job was interrupted. Call it between compiled calls."""
    cancelled = getattr(_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise futures.CancelledError


def for_each(work: Callable[[Task], object], tasks: Sequence[Task], workers: int) -> None:
    """Run `work`, which fills its own part of some array, on every task."""
    threads = thread_count(workers) if len(tasks) > 1 else 1
    for _ in in_threads(work, enumerate(tasks), min(threads, len(tasks))):
        pass


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse at once a request whose output cannot fit in the memory that we may use."""
    if n_bytes < 1e7:  # Asking would take longer than such a job does.
        return
    import proclimits
    import psutil

    free = psutil.virtual_memory().available
    if budget := proclimits.get_memory_budget():
        free = min(free, budget.available)
    # Slurm may enforce its limit by watching the process, which the system knows nothing of.
    per_node, per_cpu, cpus = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        free = min(free, max(megabytes * 2**20 - psutil.Process().memory_info().rss, 0))
    if n_bytes > free:
        raise ValueError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


class _DaemonThreads(futures.Executor):
    """Threads that nobody waits for, so that a task that hangs cannot outlast Ctrl-C."""

    def __init__(self, count: int) -> None:
        self._count, self._started = count, 0
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(self, work: Any, /, *args: Any, **kwargs: Any) -> futures.Future[Any]:
        future: futures.Future[Any] = futures.Future()
        self._calls.put((future, functools.partial(work, *args, **kwargs)))
        if self._started < self._count:
            self._started += 1
            threading.Thread(target=self._serve, daemon=True).start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self._count):
            self._calls.put(None)

    def _serve(self) -> None:
        for future, call in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)


def in_threads(
    work: Callable[[Task], Result], tasks: Iterable[tuple[int, Task]], threads: int
) -> Generator[tuple[int, Result], None, None]:
    if threads <= 1:
        for index, task in tasks:
            stop_if_cancelled()
            yield index, work(task)
        return
    with _DaemonThreads(threads) as pool:
        yield from on_executor(work, tasks, pool, 4 * threads)


def on_executor(
    work: Callable[[Task], Result],
    tasks: Iterable[tuple[int, Task]],
    executor: futures.Executor,
    window: int,
) -> Generator[tuple[int, Result], None, None]:
    cancelled = threading.Event()

    def cancellable(task: Task) -> Result:
        _thread.cancelled = cancelled
        try:
            return work(task)
        finally:
            _thread.cancelled = None

    local = isinstance(executor, futures.ThreadPoolExecutor | _DaemonThreads)
    waiting = iter(tasks)
    running: dict[futures.Future[Result], int] = {}
    done: queue.SimpleQueue[futures.Future[Result]] = queue.SimpleQueue()
    try:
        while True:
            for index, task in itertools.islice(waiting, window - len(running)):
                future = executor.submit(cancellable if local else work, task)
                running[future] = index
                future.add_done_callback(done.put)
                # Save finished work first: an executor may be slow to take in a full window.
                if not done.empty() and len(running) % 32 == 0:
                    break
            if not running:
                return
            stop_if_cancelled()
            try:
                # The timeout lets Ctrl-C through on Windows, where waiting on a lock does not.
                future = done.get(timeout=0.25)
            except queue.Empty:
                continue
            yield running.pop(future), future.result()
    finally:
        cancelled.set()
        started = [future for future in running if not future.cancel()]
        futures.wait(started, timeout=1 if local else 0)
