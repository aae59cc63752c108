import functools
import io
import os
import signal
import subprocess
import sys
import threading
from concurrent import futures
from types import SimpleNamespace

import proclimits
import pytest
import tqdm

from robustci.runtime import jobs
from robustci.runtime import tasks as _tasks


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Cell(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [
        (Terminal, None, True),
        (Cell, None, True),
        (io.StringIO, None, False),
        (io.StringIO, True, True),
        (Terminal, False, False),
    ],
)
def test_where_progress_shows(monkeypatch, stream, progress, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(tqdm, "tqdm", functools.partial(without_delay, tqdm.tqdm))
    jobs.run_tasks(lambda _: {}, range(3), lambda *_: None, progress=progress, title="job")
    written = sys.stderr.getvalue()
    assert "job:" in written if shown else not written


def without_delay(bar, **options):
    return bar(**options | {"delay": 0})


@pytest.mark.parametrize("workers", [1, 3])
def test_every_task_is_collected_once_in_the_calling_thread(workers):
    seen = []

    def collect(task, result):
        seen.append((task, result["square"], threading.current_thread()))

    jobs.run_tasks(lambda task: {"square": task**2}, range(500), collect, workers=workers)
    assert sorted(seen) == [(i, i**2, threading.current_thread()) for i in range(500)]


def test_a_failure_stops_running_tasks_and_starts_no_more():
    started = []

    def work(task):
        started.append(task)
        while task or len(started) < 2:
            _tasks.stop_if_cancelled()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        _tasks.for_each(work, range(1000), workers=2)
    assert len(started) < 10


def test_no_thread_outlives_its_job():
    before, used = threading.current_thread(), set()
    _tasks.for_each(lambda _: used.add(threading.current_thread()), range(50), workers=3)
    assert before not in used
    for thread in used:
        thread.join(30)
        assert not thread.is_alive()


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be sent .*lock.* workers="):
        jobs.run_tasks(lambda _: {"x": lock}, [0], print, executor=futures.Executor())


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"client.get_executor\(\)"):
        jobs.run_tasks(dict, [], print, executor="dask")
    with pytest.raises(ValueError, match="-1 for every core"):
        _tasks.thread_count(0)
    with pytest.raises(TypeError, match="whole number"):
        _tasks.thread_count(True)


def test_a_containers_limits_count(monkeypatch):
    _tasks.require_memory(2e7, "This", "Ask for less.")
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: SimpleNamespace(available=1e7))
    with pytest.raises(ValueError, match="Ask for less"):
        _tasks.require_memory(2e7, "This", "Ask for less.")
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: 0.5)
    monkeypatch.setattr(_tasks, "_cpu_quota", _tasks._cpu_quota.__wrapped__)
    assert (_tasks.thread_count(-1), _tasks.thread_count(3)) == (1, 3)


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": "20"}, {"MEM_PER_CPU": "5", "CPUS_ON_NODE": "4"}])
def test_slurms_memory_limit_counts(job, monkeypatch):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with pytest.raises(ValueError, match="Ask for less"):
        _tasks.require_memory(3e7, "This", "Ask for less.")


HANGING = """
import threading, numba
from robustci.runtime.tasks import for_each

@numba.njit("void(int64)", nogil=True)
def spin(x):
    while x:
        x = 5 * x | 1

def hang(task):
    print(flush=True)
    spin(task) if task else threading.Event().wait()

try:
    for_each(hang, range(9), workers=2)
except KeyboardInterrupt:
    print("returned")
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_returns_and_the_process_ends_although_its_tasks_hang():
    command = [sys.executable, "-c", HANGING]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() + process.stdout.readline() == "\n\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            assert process.stdout.read() == "returned\n"
        finally:
            process.kill()
