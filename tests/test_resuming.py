"""A checkpoint of any format gives its own result, goes on, or is refused and left untouched."""

import dataclasses
import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import robustci as rci
import robustci_bandits as rb
from robustci.studies import replications
from robustci_bandits.engine.job import Job
from tests import stored_jobs as jobs
from tests.scale_jobs import after_saves

CHANGED = "belongs to a job with different"


@pytest.fixture(params=[1, 2], ids="format {}".format)
def sample(request, tmp_path):
    """Copies a job's stored checkpoint, and gives the copy and the figures that it gave."""
    samples = Path(__file__).parent / f"checkpoint_format_{request.param}"
    results = json.loads((samples / "results.json").read_text())

    def copy(job):
        folder = shutil.copytree(samples / job.__name__, tmp_path / job.__name__)
        assert json.loads((folder / "manifest.json").read_text())["format"] == request.param
        return folder, results[job.__name__]

    copy.format = request.param
    return copy


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def last_task(folder):
    return max(folder.glob("task-*.npz"))


def assert_refused(call, folder, message=CHANGED, **options):
    before = contents(folder)
    with pytest.raises(ValueError, match=message):
        call(checkpoint=folder, **options)
    assert contents(folder) == before


def change_default(monkeypatch, method="percentile"):
    """Another method becomes the default. It also cuts a study into other tasks."""
    make = replications.plan_for
    monkeypatch.setattr(
        replications, "plan_for", lambda known, name, *rest: make(known, name or method, *rest)
    )


def change_ucb1(monkeypatch):
    init = rb.UCB1.init
    monkeypatch.setattr(rb.UCB1, "init", lambda _, n_arms: init(rb.UCB1(0.01), n_arms))


def study(methods=None, population=(0.0, 1, 2, 7, 30), **options):
    options = {"sizes": [5, 9], "replications": 1000, "rng": 0} | options
    return rci.coverage_study({"law": population}, {"f": methods}, **options)


@pytest.mark.parametrize("job", jobs.STORED)
def test_a_finished_sample_gives_its_result(job, sample):
    folder, expected = sample(job)
    before = contents(folder)
    assert job(checkpoint=folder, rng=0) == expected
    assert contents(folder) == before


@pytest.mark.parametrize("sample", [1], indirect=True)
@pytest.mark.filterwarnings("ignore:Release 0.1.0 drew")
def test_rewards_that_scipy_drew_otherwise_open_but_are_not_mixed_with_new_ones(sample):
    folder, expected = sample(jobs.simulate_drawn)
    with pytest.warns(UserWarning, match="cannot be checked against your code"):
        assert jobs.simulate_drawn(checkpoint=folder, rng=0) == expected
    assert jobs.simulate_drawn(rng=0) != expected
    last_task(folder).unlink()
    assert_refused(jobs.simulate_drawn, folder, "different results")


@pytest.mark.parametrize("sample", [2], indirect=True)
def test_a_stored_power_study_opens_goes_on_and_notices_a_change(sample, monkeypatch):
    folder, expected = sample(jobs.power)
    saved = after_saves(0, None, monkeypatch.setattr)
    assert (jobs.power(checkpoint=folder), saved) == (expected, [])
    last_task(folder).unlink()
    assert jobs.power(checkpoint=folder) == pytest.approx(expected, rel=1e-9)
    assert len(saved) == 1
    monkeypatch.setattr(jobs.cfg, "z", 1.0)
    assert_refused(jobs.power, folder, "results for 'own'")


@pytest.mark.parametrize(
    "job", [jobs.coverage, jobs.simulate, jobs.coverage_own, jobs.simulate_own]
)
@pytest.mark.parametrize("damage", ["missing", "a changed byte"])
def test_an_unfinished_sample_goes_on(job, sample, damage, monkeypatch):
    folder, expected = sample(job)
    path = last_task(folder)
    data = path.read_bytes()
    path.unlink()
    if damage == "a changed byte":
        path.write_bytes(data.replace(b"NUMPY\x01\x00v", b"NUMPY\x01\x00t"))
    saved = after_saves(0, None, monkeypatch.setattr)
    assert job(checkpoint=folder) == pytest.approx(expected, rel=1e-12)
    assert len(saved) == 1


@pytest.mark.parametrize(
    ("job", "change"), [(jobs.coverage_default, change_default), (jobs.simulate_own, change_ucb1)]
)
def test_after_a_built_in_changes_only_a_finished_sample_opens(job, change, sample, monkeypatch):
    folder, expected = sample(job)
    change(monkeypatch)
    assert job(rng=0) != expected
    assert job(checkpoint=folder, rng=0) == expected
    last_task(folder).write_bytes(b"damaged")
    (folder / ".writing-1@elsewhere@x").mkdir()
    assert_refused(job, folder, rng=0)


@pytest.mark.parametrize("job", [jobs.coverage_default, jobs.coverage_own, jobs.simulate_own])
def test_a_sample_is_refused_once_the_users_code_reads_other_values(job, sample, monkeypatch):
    folder, _ = sample(job)
    monkeypatch.setattr(jobs.cfg, "z", 1.999)
    monkeypatch.setattr(jobs.cfg, "bonus", 5.0)
    assert_refused(job, folder, rng=0)


def test_a_simulation_computes_one_saved_task_of_each_policy_again(tmp_path, monkeypatch):
    def run():
        policies = [rb.UCB1(1), rb.UCB1(2)]
        rb.simulate(rb.Arms(stats.norm([0, 1])), policies, 200_000, 4, checkpoint=tmp_path)

    run()
    computed, play = [], Job.__call__
    monkeypatch.setattr(Job, "__call__", lambda job, t: computed.append(t[0]) or play(job, t))
    run()
    assert not computed
    assert len(list(tmp_path.glob("task-*"))) == 8
    last_task(tmp_path).unlink()
    run()
    assert sorted(computed) == [0, 1, 1]


def test_a_changed_seed_is_noticed(sample):
    folder, expected = sample(jobs.coverage)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seed": 0', '"seed": 8'))
    assert_refused(jobs.coverage, folder, "different rng|damaged", rng=0)
    if sample.format == 1:  # It has no checksum, and a changed method would look the same.
        with pytest.warns(UserWarning, match="seed in manifest.json is damaged"):
            assert jobs.coverage(checkpoint=folder) == expected
        last_task(folder).unlink()
    assert_refused(jobs.coverage, folder, "different results|damaged")


@pytest.mark.parametrize("count", [3000, 500_000])
@pytest.mark.parametrize("sizes_kept", [True, False], ids=["format 2", "as in format 1"])
def test_a_study_keeps_its_tasks_when_costs_change(count, sizes_kept, tmp_path, monkeypatch):
    options = {"replications": count, "checkpoint": tmp_path}
    first = study("t", **options)
    for path in [] if sizes_kept else tmp_path.glob("task-*"):
        with np.load(path) as task:
            arrays = {name: task[name] for name in ("counts", "widths", "errors", "_owner")}
        np.savez(path, **arrays)
    monkeypatch.setattr(type(rci.methods.METHODS["t"]), "cost", lambda self, n: 10**7)
    xr.testing.assert_identical(study("t", **options), first)
    last_task(tmp_path).unlink()
    saved = after_saves(0, None, monkeypatch.setattr)
    xr.testing.assert_identical(study("t", **options), first)
    assert len(saved) == 1


@pytest.mark.parametrize("offset", [0, 1e9])
def test_rounding_is_no_change_of_method(offset, tmp_path, monkeypatch):
    options = {"population": stats.norm(offset), "checkpoint": tmp_path}
    first = study("t", **options)
    last_task(tmp_path).unlink()
    ends = replications._ends

    def outward(*arguments):
        out = ends(*arguments)
        return out + [[-4], [4]] * np.abs(np.spacing(out))

    monkeypatch.setattr(replications, "_ends", outward)
    xr.testing.assert_allclose(study("t", **options), first, rtol=1e-5)


def test_a_change_is_refused_only_in_cells_that_have_saved_tasks(tmp_path):
    z = {5: 2.0, 9: 2.0}

    def interval(x):
        return x.mean() - z[x.size], x.mean() + z[x.size]

    study(interval, checkpoint=tmp_path)
    z[9] = 1.0
    assert_refused(lambda **options: study(interval, **options), tmp_path)
    for path in sorted(tmp_path.glob("task-*"))[4:]:
        path.unlink()
    xr.testing.assert_identical(study(interval, checkpoint=tmp_path), study(interval))


def test_a_variable_that_the_function_also_writes_counts(tmp_path):
    z = 2.0

    def interval(x):
        nonlocal z
        z = abs(z)
        return x.mean() - z, x.mean() + z

    study(interval, checkpoint=tmp_path)
    z = 0.5
    assert_refused(lambda **options: study(interval, **options), tmp_path)


def test_a_users_law_is_checked_apart_from_the_methods(tmp_path, monkeypatch):
    class Law:
        spread = 1

        def support(self):
            return -np.inf, np.inf

        def mean(self):
            return 0.0

        def rvs(self, size, random_state):
            return random_state.normal(0, self.spread, size)

    first = study(population=Law(), checkpoint=tmp_path)
    change_default(monkeypatch, "t")
    xr.testing.assert_identical(study(population=Law(), checkpoint=tmp_path), first)
    Law.spread = 2
    assert_refused(study, tmp_path, "results for the population", population=Law())


def test_a_random_function_is_trusted_by_its_digest_and_shields_no_other(tmp_path, monkeypatch):
    def run(noisy, **options):
        methods = {"noisy": noisy, "wald": jobs.wald}
        return rci.coverage_study(stats.norm(), methods, sizes=5, replications=300, **options)

    rng = np.random.default_rng(0)
    noisy, edited = lambda x: (-rng.random(), 1), lambda x: (-rng.random(), 2)
    first = run(noisy, checkpoint=tmp_path)
    with pytest.warns(UserWarning, match="'noisy' draws its own random numbers.*digest"):
        xr.testing.assert_identical(run(noisy, checkpoint=tmp_path), first)
    assert_refused(run, tmp_path, "different methods", noisy=edited)
    monkeypatch.setattr(jobs.cfg, "z", 1.0)
    assert_refused(run, tmp_path, "results for 'wald'", noisy=noisy)


@pytest.mark.parametrize("error", [MemoryError, ModuleNotFoundError, TimeoutError, RuntimeError])
def test_a_failure_that_may_pass_is_not_saved(error, tmp_path):
    failures = [error, ZeroDivisionError]

    def interval(x):
        if x.size == 9 and failures:
            raise failures.pop()
        return x.min(), x.max()

    with pytest.warns(UserWarning, match="failed in 2 replications"):
        study(interval, checkpoint=tmp_path)
    xr.testing.assert_identical(study(interval, checkpoint=tmp_path), study(interval))


def test_a_passing_failure_that_format_1_saved_is_computed_again(sample):
    folder, expected = sample(jobs.coverage)
    with np.load(last_task(folder)) as task:
        arrays = {name: task[name] for name in ("widths", "_owner")}
    np.savez(last_task(folder), counts=[[0, 0, 0, 50]], errors=["MemoryError: "], **arrays)
    assert jobs.coverage(checkpoint=folder) == pytest.approx(expected)


def test_a_failure_that_the_sample_causes_is_saved(tmp_path, monkeypatch):
    saved = after_saves(0, None, monkeypatch.setattr)
    for _ in range(2):
        with pytest.warns(UserWarning, match="ZeroDivisionError"):
            study(lambda x: (-1, 1 / float(x[0])), checkpoint=tmp_path)
    assert sorted(saved) == list(range(8))


def test_a_built_in_may_gain_a_field_that_has_a_default(sample):
    fields = [("half_life", float | None, dataclasses.field(default=None))]
    later = dataclasses.make_dataclass("UCB1", fields, bases=(rb.UCB1,), frozen=True)
    later.__module__ = rb.UCB1.__module__

    def run(half_life=None, **options):
        arms, policies = rb.Arms([[0, 1, 1], [0, 0, 1]]), [later(1, half_life), later(2)]
        return rb.simulate(arms, policies, 50, 2, record=2, **options).regret.values.ravel()

    folder, expected = sample(jobs.simulate)
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert run(checkpoint=folder).tolist() == expected
    assert_refused(run, folder, r"half_life \(None then, 5 now\)", half_life=5)
