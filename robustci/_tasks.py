"""Running tasks: in threads or on any executor, with checkpoints, progress and Ctrl-C.

A task's result must depend on the task alone, so that it is the same wherever it ran.
"""

import itertools
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from robustci import _checks
from robustci._checkpoint import Arrays, Checkpoint

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Tasks handed to an executor at a time: enough for a large cluster, and bounded in memory.
_IN_FLIGHT = 1024
_thread = threading.local()


def thread_count(workers: int) -> int:
    """The threads that `workers` asks for: -1 is one for each core that we may use."""
    if workers == -1:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if not isinstance(workers, int) or workers < 1:
        return _checks.count("workers", workers)
    return workers


def stop_if_cancelled() -> None:
    """End the calling task if its job was interrupted. Call it between compiled calls."""
    cancelled = getattr(_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise futures.CancelledError


def for_each(work: Callable[[Task], object], tasks: Sequence[Task], workers: int) -> None:
    """Run `work`, which fills its own part of some array, on every task."""
    threads = thread_count(workers) if len(tasks) > 1 else 1
    for _ in _in_threads(work, enumerate(tasks), min(threads, len(tasks))):
        pass


def run_tasks(
    work: Callable[[Task], Arrays],
    tasks: Sequence[Task],
    collect: Callable[[Task, Arrays], None],
    *,
    workers: int = -1,
    executor: futures.Executor | None = None,
    checkpoint: Checkpoint | None = None,
    progress: bool | None = None,
    title: str = "",
) -> None:
    """Call ``collect(task, work(task))`` for every task, in any order, in the calling thread.

    With an `executor`, `work` and the tasks must pickle. Results found in `checkpoint` are not
    computed again. The progress bar appears after a second: by default in terminals and
    notebooks only.
    """
    if executor is not None and not isinstance(executor, futures.Executor):
        raise TypeError(
            f"executor is a {type(executor).__name__}. Pass a concurrent.futures.Executor; "
            "for Dask, that is client.get_executor()."
        )
    threads = min(thread_count(workers), len(tasks))
    missing = []
    for index, task in enumerate(tasks):
        saved = checkpoint.load(index) if checkpoint else None
        if saved is None:
            missing.append((index, task))
        else:
            collect(task, saved)

    if executor is None:
        results = _in_threads(work, missing, threads)
    else:
        results = _on_executor(work, missing, executor, _IN_FLIGHT)
    with closing(results), _bar(progress, title, len(tasks), len(tasks) - len(missing)) as step:
        for index, result in results:
            if checkpoint:
                checkpoint.save(index, result)
            collect(tasks[index], result)
            step()


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse at once a request whose output cannot fit in this machine's memory."""
    import psutil

    limit = psutil.virtual_memory().available
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/memory.max") as container:
        limit = min(limit, int(container.read()))
    if n_bytes > limit:
        raise ValueError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {limit / 1e9:,.1f} GB is free. {remedy}"
        )


def _in_threads(
    work: Callable[[Task], Result], tasks: Iterable[tuple[int, Task]], threads: int
) -> Generator[tuple[int, Result], None, None]:
    if threads <= 1:
        for index, task in tasks:
            stop_if_cancelled()
            yield index, work(task)
        return
    with futures.ThreadPoolExecutor(threads) as pool:
        yield from _on_executor(work, tasks, pool, 4 * threads)


def _on_executor(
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

    call = cancellable if isinstance(executor, futures.ThreadPoolExecutor) else work
    waiting = iter(tasks)
    running: dict[futures.Future[Result], int] = {}
    try:
        while True:
            for index, task in itertools.islice(waiting, window - len(running)):
                running[executor.submit(call, task)] = index
            if not running:
                return
            # The timeout lets Ctrl-C through on Windows, where waiting on a lock does not.
            done, _ = futures.wait(running, 0.25, futures.FIRST_COMPLETED)
            stop_if_cancelled()
            for future in done:
                yield running.pop(future), future.result()
    finally:
        cancelled.set()
        for future in running:
            future.cancel()


@contextmanager
def _bar(progress: bool | None, title: str, total: int, done: int) -> Iterator[Callable[[], Any]]:
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not progress:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, initial=done, desc=title, unit="task", delay=1, leave=False) as bar:
        yield bar.update
