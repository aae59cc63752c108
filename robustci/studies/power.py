"""`power_study`: its experiments, and how they are compared."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustci.assumptions import Assume, as_tuple
from robustci.data.samples import Samples
from robustci.inference.compare import compare
from robustci.inference.looks import Looks
from robustci.inference.plan import Plan, Sides
from robustci.methods.observations import Observations
from robustci.runtime import checks
from robustci.runtime.checkpoint import PathLike
from robustci.runtime.compiling import Floats, Key, Keys, Matrix, MatrixOut, entry
from robustci.runtime.describe import describe
from robustci.runtime.random import Seed, below, stream, streams, subkey, uniform
from robustci.studies import grid, pilots
from robustci.studies.replications import COUNTS, IntervalMethod, Task

if TYPE_CHECKING:
    import xarray as xr


def power_study(
    pilot: Any,
    methods: Any = None,
    *,
    lifts: float | Iterable[float] = (0, 0.05),
    sizes: int | Iterable[int] = (2_000, 20_000),
    allocation: float = 0.5,
    sequential: bool = False,
    planned: bool = False,
    replications: int = 10_000,
    assume: Assume = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    rng: Seed = None,
    workers: int = -1,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> xr.Dataset:
    """How often an experiment finds a lift, and holds the true difference, by simulation.

    Parameters
    ----------
    pilot : array_like or SciPy distribution
        What the control group is drawn from, with one value for each unit.
    methods : mapping, list or one method, optional
        Names, method objects, None for the default of `diff_ci`, or any
        ``f(treated, control) -> (low, high)`` for the difference. All see the same samples.
    lifts : float or list of float
        The treated group's values are ``1 + lift`` times as large. If they are all 0 or 1, their
        rate is. A lift of 0 is an A/A test.
    sizes : int or list of int
        Totals of both groups.
    allocation : float
        The treated group's share.
    sequential, planned : bool
        Whether the intervals are those of ``diff_ci(sequential=True)``, or of
        ``diff_ci(planned_n=n)``. Only the look at ``n`` is counted.
    replications : int
    assume, confidence_level, alternative
        As in `diff_ci`. A function of your own must use them itself.
    rng, workers, executor, checkpoint, progress
        As in `coverage_study`.

    Returns
    -------
    xarray.Dataset
        Over ``lift``, ``interval`` and ``n``: the ``power``, which is the share of intervals that
        leave out 0, with its own 95% interval, ``power_low`` and ``power_high``; and all that
        `coverage_study` gives, for the treated mean less the control's.

    Examples
    --------
    >>> import robustci as rci
    >>> from scipy import stats
    >>> ds = rci.power_study(stats.expon(), lifts=[0, 0.25], sizes=640, rng=0)
    >>> ds.power.squeeze().round(2).values.tolist()
    [0.05, 0.8]
    """
    study = grid.Study(methods, sizes, replications, confidence_level, alternative)
    ns, sides, law = study.sizes, study.sides, pilots.as_pilot(pilot)
    study.attrs["allocation"] = allocation = checks.probability("allocation", allocation)
    if (smallest := min(pilots.group_sizes(min(ns), allocation))) < 2:
        raise ValueError(
            f"A size of {min(ns):,} with an allocation of {allocation} leaves {smallest} in one "
            "group. Pass totals of both groups that leave each 2 or more."
        )
    rates = pilots.is_yes_or_no(law)
    about = float(law.mean), pilots.typical_size(law), rates
    given = lifts if isinstance(lifts, Iterable) and not isinstance(lifts, str) else [lifts]
    shares = [pilots.checked_lift("a lift", lift, *about) for lift in given]
    shares = grid.not_empty("lifts", list(dict.fromkeys(shares)))
    looks = [pilots.looks_at(n, sequential, planned) for n in ns]
    plans = study.plans(lambda m: pilots.comparing_plan(m, assume, law.boolean, sides, looks[0]))
    settings = {
        "pilot": describe([law.source, law.boolean]),
        "assume": repr(as_tuple(assume)),
        "lifts": shares,
        "sequential": bool(sequential),
        "planned": bool(planned),
    }

    def task(seed: int, cell: tuple[int, int], first: int, stop: int) -> Task:
        lift, n, look = shares[cell[0]], ns[cell[1]], looks[cell[1]]
        common = law, plans, sides[1:], seed, cell, n, first, stop
        treated = pilots.group_sizes(n, allocation)[0]
        return Experiments(
            *common, lift=lift, yes_or_no=rates, treated=treated, alpha=sides.alpha, looks=look
        )

    running = grid.Running(rng, workers, executor, checkpoint, progress)
    events, cases = (*COUNTS, "power"), {"lift": shares}
    return study.run("power", events, cases, [plans] * len(shares), task, settings, running)


class Groups(NamedTuple):
    treated: Samples
    control: Samples

    @property
    def finite(self) -> bool:
        return self.treated.finite and self.control.finite


@dataclass(frozen=True, kw_only=True)
class Experiments(Task):
    """A task whose every sample is a treated group, followed by its control.

    Every lift has the same random numbers, so that the differences between lifts are less noisy.
    """

    lift: float
    yes_or_no: bool
    #: The size of the treated group.
    treated: int
    #: The error on each side.
    alpha: float
    looks: Looks | None

    def draw(self, first: int, count: int) -> Matrix:
        pilot, key = self.population, stream(self.seed, 0, self.n, first)
        if self.yes_or_no:
            return _draw_rates(float(pilot.mean), 1 + self.lift, self.treated, count, self.n, key)
        if pilot.is_data:
            rows = _resample(pilot.source, count, self.n, key)
        else:
            rows = pilot.sample(np.random.default_rng(int(key)), (count, self.n))
        with np.errstate(over="ignore"):  # It is reported as a failure.
            rows[:, : self.treated] *= 1 + self.lift
        return rows

    def keys(self, first: int, count: int) -> Keys:
        return streams(self.seed, count, 1, self.n, first)

    def summarise(self, rows: Matrix) -> Groups:
        return Groups(*map(Samples.of_rows, (rows[:, : self.treated], rows[:, self.treated :])))

    def ends(self, plan: Plan, samples: Groups, keys: Keys | None) -> Matrix:
        x = Observations((samples.treated,), keys=keys)
        y = Observations((samples.control,), keys=None if keys is None else subkey(keys, 0))
        return compare(x, y, plan, Sides(self.alpha, *self.sides), self.looks).difference().ends[:2]

    def of_one_sample(self, function: Any) -> Any:
        return lambda sample: function(sample[: self.treated], sample[self.treated :])

    def events(self, method: IntervalMethod, ends: Matrix) -> list[Any]:
        return [*super().events(method, ends), (ends[0] > 0) | (ends[1] < 0)]

    def truth(self, method: IntervalMethod) -> Any:
        return self.lift * self.population.mean


@entry
def _resample(values: Floats, count: int, n: int, key: Key) -> MatrixOut:
    drawn = np.empty(count * n)
    for i in range(drawn.size):
        drawn[i] = values[np.uint64(below(key, i, values.size))]
    return drawn.reshape(count, n)


@entry
def _draw_rates(
    rate: float, factor: float, treated: int, count: int, n: int, key: Key
) -> MatrixOut:
    rows = np.empty((count, n))
    for j in range(count):
        for i in range(n):
            rows[j, i] = uniform(key, j * n + i) < (rate * factor if i < treated else rate)
    return rows
