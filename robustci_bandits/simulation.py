"""Bandit experiments: `simulate`."""

import json
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from operator import itemgetter
from typing import TYPE_CHECKING

from robustci.runtime import checks
from robustci.runtime.checkpoint import Arrays, Checkpoint, PathLike, open_checkpoint
from robustci.runtime.describe import describe, holds_user_code
from robustci.runtime.jobs import run_tasks
from robustci.runtime.random import Seed
from robustci.runtime.resuming import Part
from robustci.runtime.tasks import thread_count
from robustci.runtime.version import __version__
from robustci_bandits.engine import planning
from robustci_bandits.engine.decisions import check_floor
from robustci_bandits.engine.job import Job, Protocol
from robustci_bandits.engine.results import Results
from robustci_bandits.environments.base import Environment, LawEnvironment
from robustci_bandits.environments.families import OTHER
from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.limits import MAX_ARMS

if TYPE_CHECKING:
    import xarray as xr

MAX_HORIZON = 10**12


def simulate(
    env: Environment,
    policies: BasePolicy | Iterable[BasePolicy] | Mapping[str, BasePolicy],
    horizon: int,
    runs: int | None = None,
    *,
    batch: int = 1,
    delay: int = 0,
    floor: float = 0.0,
    log: bool = False,
    rng: Seed = None,
    record: int | Iterable[int] | None = None,
    workers: int = -1,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> "xr.Dataset":
    """Play each policy against `env`, many times, and record its regret.

    Regret is the sum, over the rounds, of the best arm's mean less the mean of the arm played.
    Within a run every policy gets the same reward for an arm's n-th pull. A run's result depends
    on the seed, the run's number and the policy: not on `workers`, `executor` or other policies.

    Parameters
    ----------
    env : Arms, LinearArms, ContextArms or Environment
    policies : policy, sequence of policies, or mapping of labels to policies
        Without labels, a policy goes by its class's name, or by its repr if two share a class.
    horizon : int
        The rounds in a run.
    runs : int, optional
        By default the environment's number of instances, or 100 if it has just one.
    batch, delay : int
        The rewards of each `batch` of rounds are learnt together, `delay` rounds after it ends.
    floor : float
        The least probability of each available arm, in every round.
    log : bool
        Whether to draw each arm from exact probabilities, as a live agent's `decide` does, and to
        keep every decision for `log_of`.
    rng : int or Generator, optional
    record : sequence of int, or int, optional
        The rounds after which to keep the regret, from 1 to `horizon`, or how many evenly spaced
        ones. By default up to 1,000. The last round is always kept.
    workers : int
        Threads. -1 is one for each core.
    executor : concurrent.futures.Executor, optional
        Runs the tasks in place of the threads, such as Dask's ``client.get_executor()``.
    checkpoint : path, optional
        A folder that keeps finished tasks. After an interruption, the same call goes on from them.
    progress : bool, optional
        Whether to show a progress bar. By default only in terminals and notebooks.

    Returns
    -------
    xarray.Dataset
        ``regret(policy, run, t)``, ``pulls(policy, run, arm)`` and ``arm_mean(run, arm)``, which
        for arms that change is the mean over the rounds. The attributes hold the version, the
        seed and, as JSON, the settings. With `log`, there are also ``choice`` (the arm's position),
        ``probability`` and ``reward``, each by policy, run and round; and for `ContextArms`,
        ``row(run, round)`` and ``context(example, feature)``, which is its ``X``.

    Examples
    --------
    >>> from scipy import stats
    >>> from robustci_bandits import UCB1, Arms
    >>> ds = simulate(Arms(stats.norm([0, 1])), [UCB1(sigma=1)], horizon=500, runs=20, rng=0)
    >>> dict(ds.regret.sizes)
    {'policy': 1, 'run': 20, 't': 500}
    >>> bool(ds.regret.isel(t=-1).mean() < 20)
    True
    """
    if not isinstance(env, Environment):
        raise checks.WrongKind(
            f"env is a {type(env).__name__}. Pass Arms(...) or another Environment."
        )
    checks.count("The number of env.names", len(getattr(env, "names", ())), 1, MAX_ARMS)
    progress = progress if progress is None else checks.flag("progress", progress)
    labelled = planning.label_policies(policies)
    horizon = checks.count("horizon", horizon, 1, MAX_HORIZON)
    runs = checks.count("runs", (env.runs or 100) if runs is None else runs)
    if env.runs not in (None, runs):
        raise ValueError(
            f"runs is {runs:,}, but env has one instance for each of {env.runs:,} runs. "
            "Leave runs out, or make the two agree."
        )
    marks = planning.marks_for(record, horizon)
    protocol = Protocol(
        checks.count("batch", batch, 1, MAX_HORIZON),
        checks.count("delay", delay, 0, MAX_HORIZON),
        check_floor(floor, env.n_arms),
        checks.flag("log", log),
    )
    threads = thread_count(workers)
    at_once = min(threads, runs) if executor is None else 0
    for label, policy in labelled.items():
        planning.check_match(env, policy, label, horizon, at_once)
    planning.require_room(env, len(labelled), marks, runs, protocol, at_once)

    settings = {"policies": describe(labelled), "horizon": horizon, "runs": runs}
    settings |= {k: v for k, v in protocol._asdict().items() if v != Protocol._field_defaults[k]}
    identity = {"job": "simulate", **settings}
    if checkpoint is not None:
        identity |= describe({"env": env.settings(), "record": marks})
        identity["policy order"] = list(labelled)
    saved, seed = open_checkpoint(checkpoint, identity, rng)

    job = Job(env, tuple(labelled.values()), marks, seed, protocol)
    results, labels = Results(job, runs), list(labelled)
    repeatable = saved is None or _is_repeatable(saved, job)

    def parts(task: tuple[int, range], result: Arrays) -> list[Part]:
        custom = repeatable and holds_user_code([job.policies[task[0]], env.settings()])
        return [Part(labels[task[0]], [result[name] for name in sorted(result)], custom)]

    run_tasks(
        job,
        planning.tasks_of(job, runs),
        results.collect,
        workers=workers,
        executor=executor,
        checkpoint=saved,
        progress=progress,
        title="simulate",
        cell=itemgetter(0),
        parts=parts,
    )
    text = f'{{"env": {env.description()}, {json.dumps(settings)[1:]}'
    attributes = {"robustci_version": __version__, "seed": seed, "horizon": horizon, "runs": runs}
    return results.to_dataset(labels, attributes | {"settings": text})


def _is_repeatable(saved: Checkpoint, job: Job) -> bool:
    """Whether the saved tasks can be computed again, to check that the user's code is the same."""
    env = job.env
    if saved.format > 1 or not isinstance(env, LawEnvironment) or OTHER not in env.laws.family:
        return True
    if holds_user_code([*job.policies, env.settings()]):
        warnings.warn(
            "Release 0.1.0 drew other rewards from these laws, so this checkpoint cannot be "
            "checked against your code. If that has changed, empty the folder.",
            stacklevel=3,
        )
    return False
