"""A long job's tasks: with a checkpoint, a progress bar, and any executor."""

import functools
import pickle
import secrets
import sys
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager
from typing import Any

from robustci.runtime.checkpoint import Arrays, Checkpoint
from robustci.runtime.checks import WrongKind
from robustci.runtime.resuming import Part, recheck
from robustci.runtime.tasks import Task, in_threads, on_executor, thread_count

#: Tasks handed to an executor at a time: enough for a large cluster, and bounded in memory.
_IN_FLIGHT = 1024
#: Each task carries the job's data, so fewer are handed over when those are large.
_BYTES_IN_FLIGHT = 10**9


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
        raise WrongKind(
            f"executor is a {type(executor).__name__}. Pass a concurrent.futures.Executor; "
            "for Dask, that is client.get_executor()."
        )
    threads = min(thread_count(workers), len(tasks))

    def compute(indexes: list[int]) -> Generator[tuple[int, Arrays], None, None]:
        chosen = [(index, tasks[index]) for index in indexes]
        if executor is None or not chosen:
            return in_threads(work, chosen, threads)
        if isinstance(executor, futures.ThreadPoolExecutor):
            return on_executor(work, chosen, executor, _IN_FLIGHT)
        shared = _pack(work)
        size = len(shared) + len(_pack(chosen[0][1]))
        window = min(max(_BYTES_IN_FLIGHT // size, 8), _IN_FLIGHT)
        packed = ((index, _pack(task)) for index, task in chosen)
        # Dask takes equal calls for one task, even if an earlier job has cancelled that task.
        call = functools.partial(_run_packed, secrets.token_hex(8), shared)
        return on_executor(call, packed, executor, window)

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


def _pack(value: object) -> bytes:
    """Pickle `value`, with the code of any function that was typed in a notebook."""
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise WrongKind(
            f"The job cannot be sent to other processes: {error}. Take that object out of the "
            "functions and laws that you pass, or use workers= in place of executor=."
        ) from None


def _run_packed(call_id: str, work: bytes, task: bytes) -> Any:
    return _unpack(work)(pickle.loads(task))


#: A worker keeps the job at hand, and with it whatever the job has compiled.
_unpack = functools.lru_cache(maxsize=1)(pickle.loads)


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
