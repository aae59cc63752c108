"""A simulation's results: gathered from its tasks, as a dataset, and as one run's log."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.checkpoint import Arrays
from robustci_bandits.engine.job import Job
from robustci_bandits.environments.base import LawEnvironment
from robustci_bandits.environments.context import ContextArms
from robustci_bandits.environments.features import feature_names, with_features

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class Results:
    """The arrays that a job's tasks fill, each by policy and run."""

    def __init__(self, job: Job, runs: int) -> None:
        self.job, env, shape = job, job.env, (len(job.policies), runs)
        self.regret = np.empty((*shape, job.marks.size))
        self.pulls = np.empty((*shape, env.n_arms), np.int64)
        self.decisions = np.empty((*shape, job.horizon * job.protocol.log, 3))
        self.arm_mean = np.empty((runs, env.n_arms))
        if isinstance(env, LawEnvironment) and not env.changing:
            self.arm_mean[:] = env.mean_over(job.horizon)

    def collect(self, task: tuple[int, range], result: Arrays) -> None:
        index, rows = task[0], slice(task[1].start, task[1].stop)
        self.regret[index, rows], self.pulls[index, rows] = result["regret"], result["pulls"]
        if self.job.env.changing:
            self.arm_mean[rows] = result["arm_mean"]
        if self.job.protocol.log:
            self.decisions[index, rows] = result["decisions"]

    def to_dataset(self, labels: list[str], attributes: dict[str, Any]) -> "xr.Dataset":
        import xarray as xr

        job, env, runs = self.job, self.job.env, len(self.arm_mean)
        variables: dict[str, Any] = {
            "regret": (("policy", "run", "t"), self.regret),
            "pulls": (("policy", "run", "arm"), self.pulls),
            "arm_mean": (("run", "arm"), self.arm_mean),
        }
        coordinates = {
            "policy": labels,
            "run": np.arange(runs),
            "t": job.marks,
            "arm": _storable(env.names),
        }
        if job.protocol.log:
            dims = "policy", "run", "round"
            choice, probability, reward = np.moveaxis(self.decisions, 3, 0)
            variables["choice"] = dims, choice.astype(np.int32)
            variables |= {"probability": (dims, probability), "reward": (dims, reward)}
        if job.protocol.log and isinstance(env, ContextArms):
            rows = [env.rows(job.seed, run, job.horizon) for run in range(runs)]
            variables["row"] = ("run", "round"), np.array(rows)
            variables["context"] = ("example", "feature"), env.contexts.copy()
            coordinates["feature"] = _storable(feature_names(env.columns, env.n_features))
        return xr.Dataset(variables, coordinates, attributes)


def log_of(ds: "xr.Dataset", policy: str | None = None, run: int = 0) -> "pd.DataFrame":
    """One run's decisions from ``simulate(..., log=True)``, as a live agent's `log` gives them.

    `policy` is a label, and may be left out if there is just one. For `ContextArms` it also has
    each round's ``row``, by its position in ``X``, and a column for each feature.

    Examples
    --------
    >>> from robustci_bandits import UCB1, Arms, simulate
    >>> ds = simulate(Arms({"a": [0], "b": [1]}), UCB1(1), 100, runs=1, floor=0.1, log=True, rng=0)
    >>> log_of(ds).columns.tolist()
    ['arm', 'probability', 'reward']
    """
    import pandas as pd

    if "choice" not in ds:
        raise ValueError("This simulation kept no decisions. Call simulate with log=True.")
    labels = ds.policy.values.tolist()
    label = labels[0] if policy is None and len(labels) == 1 else policy
    checks.choice("policy", label, labels)
    one = ds.sel(policy=label, run=checks.count("run", run, 0, int(ds.run.max())))
    columns = {name: one[name].values for name in ("probability", "reward")}
    frame = pd.DataFrame({"arm": ds.arm.values[one.choice.values], **columns})
    if "context" in ds:
        rows = one["row"].values
        frame = with_features(frame, ds["context"].values[rows], ds["feature"].values.tolist())
        frame.insert(3, "row (position)" if "row" in frame else "row", rows)
    return frame.rename_axis("id")


def _storable(names: Sequence[Any]) -> list[Any]:
    """Names as a coordinate that netCDF can store."""
    if all(isinstance(name, Real) and not isinstance(name, bool) for name in names):
        return list(names)
    text = [str(name) for name in names]
    return text if len(set(text)) == len(text) else [repr(name) for name in names]
