"""`coverage_study` and `simulate` give one result, however they are run and interrupted."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from scipy import stats

import robustci as rci
from robustci.runtime import jobs as _jobs
from robustci.runtime.checkpoint import Checkpoint
from tests.scale_jobs import DATA, JOBS, after_saves, start_checkpoints

TESTS = Path(__file__).parent
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}
LOOPBACK["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # It serves HTTP anyway.


@pytest.fixture(scope="module")
def references():
    return {job: job(workers=1) for job in JOBS.values()}


@pytest.fixture(params=JOBS)
def job(request):
    return JOBS[request.param]


@pytest.fixture
def check(job, references):
    return lambda result: xr.testing.assert_identical(result, references[job])


@pytest.fixture
def resume(job, check, tmp_path, monkeypatch):
    """Go on from the checkpoint, and check that it was partial and that nothing is done twice."""

    def go_on():
        before = {int(path.stem[5:]) for path in tmp_path.glob("task-*.npz")}
        saved = after_saves(0, None, monkeypatch.setattr)
        check(job(checkpoint=tmp_path))
        assert before
        assert saved
        assert before.isdisjoint(saved)

    return go_on


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_threads(job, check):
    check(job(workers=3))
    with ThreadPoolExecutor(2) as threads:
        check(job(executor=threads))


def test_a_process_pool(job, check, pool):
    check(job(executor=pool))


def test_a_dask_cluster(job, check, cluster):
    with Client(cluster, set_as_default=False) as client:
        check(job(executor=client.get_executor()))


def test_a_lost_cluster_ends_the_call_and_the_checkpoint_resumes(
    job, resume, cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(_jobs, "_IN_FLIGHT", 2)
    with Client(cluster, set_as_default=False) as client:
        after_saves(1, client.close, monkeypatch.setattr)
        with pytest.raises(Exception, match=r"Client is closed|Status: closed"):
            job(executor=client.get_executor(), checkpoint=tmp_path)
    resume()


def test_a_lost_dask_worker_changes_nothing(job, check, cluster, tmp_path, monkeypatch):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
        victim = psutil.Process(max(client.run(os.getpid).values()))
        after_saves(1, victim.kill, monkeypatch.setattr)
        check(job(executor=client.get_executor(), checkpoint=tmp_path))
    check(job(checkpoint=tmp_path))


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c(job, resume, tmp_path, monkeypatch, workers):
    after_saves(2, lambda: signal.raise_signal(signal.SIGINT), monkeypatch.setattr)
    with pytest.raises(KeyboardInterrupt):
        job(checkpoint=tmp_path, workers=workers)
    resume()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_kill_9(job, resume, tmp_path):
    command = [sys.executable, "-m", "tests.scale_jobs", job.__name__, tmp_path]
    assert subprocess.run(command, cwd=TESTS.parent).returncode == -signal.SIGKILL
    resume()


def test_a_checkpoint_of_another_job_is_refused_and_left_as_it_was(job, tmp_path):
    job(checkpoint=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    other_data = DATA.copy()
    other_data[700] += 1e-9
    sizes = {"replications": 750} if job is JOBS["coverage"] else {"record": 21}
    for change in ({"rng": 4}, {"data": other_data}, {"k": 1.5}, sizes):
        with pytest.raises(ValueError, match="belongs to a job with different"):
            job(checkpoint=tmp_path, **change)
    (other,) = set(JOBS.values()) - {job}
    with pytest.raises(ValueError, match="different job"):
        other(checkpoint=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_function_that_counts_its_calls_resumes(tmp_path):
    calls = []

    def fragile(x):
        calls.append(x)
        if len(calls) == 600:
            raise KeyboardInterrupt
        return x.min(), x.max()

    options = {"sizes": 3, "replications": 1000, "rng": 0}
    with pytest.raises(KeyboardInterrupt):
        rci.coverage_study(DATA, fragile, checkpoint=tmp_path, **options)
    resumed = rci.coverage_study(DATA, fragile, checkpoint=tmp_path, **options)
    assert len(calls) == 1100 + 250  # One saved task is checked.
    xr.testing.assert_identical(resumed, rci.coverage_study(DATA, fragile, **options))


def test_two_processes_share_one_checkpoint(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        start = time.time() + 3
        first, second = processes.map(start_checkpoints, [tmp_path] * 2, [start] * 2)
    assert first == second
    for index, seed in enumerate(first):
        checkpoint = Checkpoint(tmp_path / str(index), {}, seed)
        assert len(list(checkpoint.folder.iterdir())) == 3
        assert all(checkpoint.load(int(path.stem[5:])) for path in checkpoint.folder.glob("task*"))


def test_ctrl_c_while_tasks_go_to_dask_and_then_the_same_call(job, check, cluster, monkeypatch):
    with Client(cluster, set_as_default=False) as client:
        executor, keys, submit = client.get_executor(), [], client.submit

        def interrupted(*arguments, **options):
            future = submit(*arguments, **options)
            keys.append(future.key)
            if len(keys) == 3:
                raise KeyboardInterrupt
            return future

        monkeypatch.setattr(client, "submit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            job(executor=executor)
        check(job(executor=executor))
        assert len(set(keys)) == len(keys)


def test_a_checkpoint_is_checked_on_the_cluster(cluster, tmp_path):
    z = [2.0]

    def run(client):
        options = {"executor": client.get_executor(), "checkpoint": tmp_path, "replications": 300}
        return rci.coverage_study(DATA, lambda x: (x.mean() - z[0], x.mean() + z[0]), **options)

    with Client(cluster, set_as_default=False) as client:
        xr.testing.assert_identical(run(client), run(client))
        z[0] = 3.0
        with pytest.raises(ValueError, match="different results"):
            run(client)


def test_netcdf_keeps_what_is_needed_to_run_it_again(job, tmp_path):
    first = job(rng=None)
    first.to_netcdf(tmp_path / "saved.nc")
    loaded = xr.load_dataset(tmp_path / "saved.nc")
    xr.testing.assert_identical(loaded, first)
    assert loaded.robustci_version == rci.__version__
    xr.testing.assert_identical(job(rng=loaded.seed), first)


def test_a_study_can_be_rebuilt_from_its_attributes_alone(tmp_path):
    options = {"sizes": [4, 9], "replications": 300, "confidence_level": 0.8}
    rci.coverage_study(stats.t(3.5), ["t", "percentile"], **options).to_netcdf(tmp_path / "s.nc")
    study = xr.load_dataset(tmp_path / "s.nc")
    settings = json.loads(study.settings)
    ((label, law, _),) = settings["populations"]
    again = rci.coverage_study(
        {label: getattr(stats, law["family"].removesuffix("_gen"))(*law["args"])},
        dict(settings["methods"]),
        rng=study.seed,
        **{name: settings[name] for name in (*options, "alternative")},
    )
    xr.testing.assert_identical(again, study)


def test_output_beyond_memory_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"GB is free\. .*record="):
        JOBS["simulate"](runs=10**10, record=1000)


def test_nothing_is_written_to_a_pipe(job, capfd):
    job()
    assert capfd.readouterr() == ("", "")
