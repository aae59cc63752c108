"""`simulate`: its dataset, its independence of how it is run, and its refusals."""

import json
import subprocess
import sys
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import robustci as rci
import robustci_bandits as rb
from robustci_bandits.engine import building, job, planning
from tests.robustci_bandits.cases import Table, regret

ENV = rb.Arms({"low": stats.norm(0), "high": stats.triang(0.5, 0, 1.5), "data": [0, 1]})
POLICIES = [rb.UCB1(1), rb.GaussianThompson(1), rb.LBSDA()]


@dataclass(frozen=True)
class EpsilonGreedy(rb.Policy):
    epsilon: float = 0.1

    def init(self, n_arms):
        return []

    def select(self, state, tally):
        rng = tally.rng()
        explore = rng.random() < self.epsilon
        return tally.best(rng.random(tally.pulls.size) if explore else tally.means)

    def update(self, state, tally, arm, reward):
        state.append(reward)
        assert len(state) == tally.t


def test_the_dataset():
    ds = rb.simulate(ENV, POLICIES, horizon=2500, runs=4, rng=0)
    assert ds.regret.dims == ("policy", "run", "t")
    assert ds.pulls.dims == ("policy", "run", "arm")
    assert ds.policy.values.tolist() == ["UCB1", "GaussianThompson", "LBSDA"]
    assert ds.arm.values.tolist() == ["low", "high", "data"]
    assert (np.unique(ds.t).size, ds.t[-1]) == (1000, 2500)
    gaps = ds.arm_mean.max("arm") - ds.arm_mean
    np.testing.assert_allclose(ds.regret.isel(t=-1), (ds.pulls * gaps).sum("arm"))
    assert (ds.regret.diff("t") >= 0).all()


def test_record_keeps_the_rounds_asked_for_and_the_last():
    whole = rb.simulate(ENV, POLICIES, 100, 2, rng=0)
    for record, kept in [([50, 1, 50], [1, 50, 100]), (4, [25, 50, 75, 100]), ([], [100])]:
        ds = rb.simulate(ENV, POLICIES, 100, 2, rng=0, record=record)
        xr.testing.assert_equal(ds.regret, whole.regret.sel(t=kept))


def test_policies_of_one_class_are_told_apart():
    ds = rb.simulate(ENV, [rb.UCB1(1), rb.UCB1(2)], 10, 1)
    assert ds.policy.values.tolist() == ["UCB1(sigma=1.0)", "UCB1(sigma=2.0)"]


def test_results_do_not_depend_on_how_they_are_run(monkeypatch):
    expected = rb.simulate(ENV, POLICIES, 3000, 70, rng=1, workers=1)
    with ThreadPoolExecutor(2) as pool:
        xr.testing.assert_identical(
            rb.simulate(ENV, POLICIES, 3000, 70, rng=1, executor=pool), expected
        )
    alone = rb.simulate(ENV, {"LBSDA": POLICIES[2]}, 1500, 9, rng=1, record=expected.t[:500])
    xr.testing.assert_equal(alone.regret, expected.regret[2:, :9, :500])

    tasks = [(i, range(run, run + 7)) for run in range(63, -1, -7) for i in range(3)]
    monkeypatch.setattr(planning, "tasks_of", lambda *_: tasks)
    monkeypatch.setattr(building.Pace, "adjust", lambda pace: setattr(pace, "rounds", 37))
    xr.testing.assert_identical(rb.simulate(ENV, POLICIES, 3000, 70, rng=1, workers=3), expected)


def test_the_attributes_survive_netcdf_and_run_it_again(tmp_path):
    ds = rb.simulate(ENV, POLICIES[:1], 200, 3)
    ds.to_netcdf(tmp_path / "runs.nc")
    loaded = xr.load_dataset(tmp_path / "runs.nc")
    xr.testing.assert_identical(loaded, ds)
    assert loaded.robustci_version == rci.__version__
    settings = json.loads(loaded.settings)
    assert settings["env"]["laws"][2] == [0, 1]
    policy = settings["policies"]["UCB1"]
    policy = getattr(rb, policy.pop("type"))(**policy)
    again = rb.simulate(ENV, policy, loaded.horizon, loaded.runs, rng=loaded.seed, record=loaded.t)
    xr.testing.assert_identical(again, ds)


def test_a_checkpoint_resumes_and_refuses_other_settings(tmp_path, monkeypatch):
    expected = rb.simulate(ENV, POLICIES, 500, 5, checkpoint=tmp_path)
    (tmp_path / "task-000001.npz").unlink()
    computed, work = [], job.Job.__call__
    monkeypatch.setattr(job.Job, "__call__", lambda *a: computed.append(a) or work(*a))
    xr.testing.assert_identical(rb.simulate(ENV, POLICIES, 500, 5, checkpoint=tmp_path), expected)
    assert [task[0] for _, task in computed] == [0, 2, 1]  # One of each saved policy is checked.
    other = rb.Arms({"low": stats.norm(0), "high": stats.triang(0.5, 0, 1.5), "data": [0, 2]})
    same = {"env": ENV, "policies": POLICIES, "horizon": 500, "runs": 5, "checkpoint": tmp_path}
    for change in ({"env": other}, {"policies": POLICIES[::-1]}, {"record": 7}, {"rng": 1}):
        with pytest.raises(ValueError, match="belongs to a job with different"):
            rb.simulate(**same | change)


def test_a_huge_horizon_can_be_cancelled_between_short_calls(monkeypatch):
    checks = []

    def cancel_soon():
        checks.append(None)
        if len(checks) == 12:
            raise CancelledError

    monkeypatch.setattr(job, "stop_if_cancelled", cancel_soon)
    with pytest.raises(CancelledError):
        rb.simulate(rb.Arms(stats.norm([0, 1])), rb.UCB1(1), 10**12, 1)


def test_a_users_own_policy_runs_in_plain_python():
    curves = regret(ENV, EpsilonGreedy(), 1000, 3)
    np.testing.assert_array_equal(regret(ENV, EpsilonGreedy(), 1000, 3), curves)
    assert 0 < curves[:, -1].mean() < regret(ENV, EpsilonGreedy(1.0), 1000, 3)[:, -1].mean() / 1.5


def test_a_subclass_that_overrides_select_is_not_run_as_its_parent():
    class First(rb.UCB1):
        def select(self, state, tally):
            return 0

    assert rb.simulate(ENV, First(1), 50, 1).pulls.values.ravel().tolist() == [50, 0, 0]


@pytest.mark.parametrize("parent", [rb.UCB1(0.3), rb.KLUCB(), rb.OFUL(0.1, 1)], ids=repr)
def test_a_parents_shortcuts_survive_a_subclass_that_sometimes_overrules_it(parent):
    class Meddler(type(parent)):
        def select(self, state, tally):
            return tally.t % 3 if tally.t % 7 == 0 else super().select(state, tally)

    policy = Meddler(**vars(parent))
    table = Table(policy, 600)
    gaps = table.env.means.max() - table.env.means
    np.testing.assert_array_equal(regret(table.env, policy, 600)[0], gaps[table.play(600)].cumsum())


def test_a_users_own_linear_policy_sees_the_features():
    class Longest(rb.LinearPolicy):
        def init(self, n_features):
            assert n_features == 2

        def select(self, state, tally):
            return tally.best(np.linalg.norm(tally.features, axis=1))

        def update(self, state, tally, arm, reward):
            assert reward == tally.features[arm].sum()

    env = rb.LinearArms([[1, 0], [3, 3], [0, 1]], [1, 1], noise=[0])
    assert not regret(env, Longest(), 20).any()


@pytest.mark.skipif(sys.platform != "linux", reason="Reads the peak memory as Linux gives it.")
def test_a_thousand_arms_over_a_million_rounds_fit_in_500_mb():
    code = (
        "import numpy as np, robustci_bandits as rb; from scipy import stats\n"
        "env = rb.Arms(stats.norm(np.linspace(0, 1, 1000)))\n"
        "ds = rb.simulate(env, [rb.UCB1(1), rb.LBSDA()], 10**6, 1, rng=0, workers=1)\n"
        "print(int(ds.pulls.sum()), open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    pulls, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert pulls == 2 * 10**6
    assert kilobytes < 500_000


class OutOfRange(EpsilonGreedy):
    def select(self, state, tally):
        return -1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env": [stats.norm()]}, r"Pass Arms\("),
        ({"policies": [rb.UCB1]}, "Call it"),
        ({"policies": "UCB1"}, "Pass a policy"),
        ({"policies": []}, "is empty"),
        ({"policies": [rb.LBSDA(), rb.LBSDA()]}, "distinct labels"),
        ({"policies": rb.OFUL(1, 1)}, "needs arms with features"),
        ({"policies": rb.KLUCB()}, "from 0 to 1, but those of arm 'low' run from -inf to inf"),
        ({"policies": OutOfRange()}, "select returned -1"),
        ({"env": rb.Arms([[1e200], [0]])}, "arm 0 paid a reward"),
        ({"env": rb.Arms([[0], [1e200]]), "runs": 40}, "arm 1 paid a reward"),
        ({"env": rb.Arms(stats.norm(np.zeros((3, 2))))}, "one instance for each of 3 runs"),
        ({"env": rb.LinearArms(lambda rng, n: np.ones((n, 2, 1)), [1])}, "ignores features"),
        ({"env": rb.LinearArms([[1e13]], [1]), "policies": rb.OFUL(1, 1)}, "rescaled"),
        ({"policies": rb.UCB(np.mean)}, r"Return \(low, high\)"),
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 10**13}, "above the limit"),
        ({"record": [0]}, "record holds 0"),
        ({"record": [2.5]}, "record holds 2.5"),
        ({"runs": 10**9, "horizon": 1000}, "GB.*record="),
        ({"horizon": 10**12, "policies": rb.LBSDA()}, "history that LBSDA keeps"),
    ],
)
def test_bad_requests_get_a_clear_error(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rb.simulate(**{"env": ENV, "policies": rb.UCB1(1), "horizon": 10, "runs": 2} | change)
