"""Running tasks: in threads or on any executor, with checkpoints, progress and Ctrl-C.

A task's result must depend on the task alone, so that it is the same wherever it ran.
"""

import functools
import itertools
import math
import os
import pickle
import queue
import secrets
import sys
import threading
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from robustci.runtime import checks
from robustci.runtime.checkpoint import Arrays, Checkpoint
from robustci.runtime.resuming import Part, recheck

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Tasks handed to an executor at a time: enough for a large cluster, and bounded in memory.
_IN_FLIGHT = 1024
#: Each task carries the job's data, so fewer are handed over when those are large.
_BYTES_IN_FLIGHT = 10**9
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
    cell: Callable[[Task], Hashable] | None = None,
    parts: Callable[[Task, Arrays], list[Part]] | None = None,
    keep: Callable[[Arrays], bool] = lambda _: True,
) -> None:
    """Call ``collect(task, work(task))`` for every task, in any order, in the calling thread.

    With an `executor`, `work` and the tasks must pickle, though they may hold lambdas.

    Results are taken from `checkpoint` if one saved task of each ``cell(task)``, such as a policy,
    comes out the same again. With no `cell`, every saved task must. ``parts(task, result)`` says
    which method made what; with none, all counts as the user's. A result is neither saved nor
    loaded unless ``keep(result)``.
    """
    if executor is not None and not isinstance(executor, futures.Executor):
        raise TypeError(
            f"executor is a {type(executor).__name__}. Pass a concurrent.futures.Executor; "
            "for Dask, that is client.get_executor()."
        )
    threads = min(thread_count(workers), len(tasks))

    def compute(indexes: list[int]) -> Generator[tuple[int, Arrays], None, None]:
        chosen = [(index, tasks[index]) for index in indexes]
        if executor is None or not chosen:
            return _in_threads(work, chosen, threads)
        if isinstance(executor, futures.ThreadPoolExecutor):
            return _on_executor(work, chosen, executor, _IN_FLIGHT)
        shared = _pack(work)
        size = len(shared) + len(_pack(chosen[0][1]))
        window = min(max(_BYTES_IN_FLIGHT // size, 8), _IN_FLIGHT)
        packed = ((index, _pack(task)) for index, task in chosen)
        # Dask takes equal calls for one task, even if an earlier job has cancelled that task.
        call = functools.partial(_run_packed, secrets.token_hex(8), shared)
        return _on_executor(call, packed, executor, window)

    def load(index: int) -> Arrays | None:
        result = checkpoint.load(index) if checkpoint else None
        return result if result is not None and keep(result) else None

    def split(index: int, result: Any) -> list[Part]:
        if parts:
            return parts(tasks[index], result)
        return [Part(f"task {index}", list(result.values()), custom=True)]

    if checkpoint:
        present = [index for index in range(len(tasks)) if load(index) is not None]
        finished = len(present) == len(tasks)
        firsts = sorted({cell(tasks[i]) if cell else i: i for i in reversed(present)}.values())
        if finished and checkpoint.seed_is_sure:
            firsts = [i for i in firsts if any(part.custom for part in split(i, load(i)))]
        with closing(compute(firsts)) as results:
            fresh = ((i, split(i, result)) for i, result in results)
            saved, again = lambda i: split(i, load(i)), lambda i: split(i, work(tasks[i]))
            recheck(checkpoint, saved, fresh, again, finished)
        checkpoint.tidy()

    missing = []
    for index, task in enumerate(tasks):
        if (loaded := load(index)) is None:
            missing.append(index)
        else:
            collect(task, loaded)
    done = len(tasks) - len(missing)
    with closing(compute(missing)) as results, _bar(progress, title, len(tasks), done) as step:
        for index, result in results:
            if checkpoint and keep(result):
                checkpoint.save(index, result)
            collect(tasks[index], result)
            step()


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


def _pack(value: object) -> bytes:
    """Pickle `value`, with the code of any function that was typed in a notebook."""
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise TypeError(
            f"The job cannot be sent to other processes: {error}. Take that object out of the "
            "functions and laws that you pass, or use workers= in place of executor=."
        ) from None


def _run_packed(call_id: str, work: bytes, task: bytes) -> Any:
    return _unpack(work)(pickle.loads(task))


#: A worker keeps the job at hand, and with it whatever the job has compiled.
_unpack = functools.lru_cache(maxsize=1)(pickle.loads)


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


def _in_threads(
    work: Callable[[Task], Result], tasks: Iterable[tuple[int, Task]], threads: int
) -> Generator[tuple[int, Result], None, None]:
    if threads <= 1:
        for index, task in tasks:
            stop_if_cancelled()
            yield index, work(task)
        return
    with _DaemonThreads(threads) as pool:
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


def _is_watched(stream: Any) -> bool:
    """Whether `stream` is a terminal or a notebook's cell, and not a log or a pipe."""
    if any(kind.__module__.startswith("ipykernel") for kind in type(stream).__mro__):
        return True
    return hasattr(stream, "isatty") and stream.isatty()


@contextmanager
def _bar(progress: bool | None, title: str, total: int, done: int) -> Iterator[Callable[[], Any]]:
    if progress is None:
        progress = _is_watched(sys.stderr)
    if not progress:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, initial=done, desc=title, unit="task", delay=1, leave=False) as bar:
        yield bar.update
