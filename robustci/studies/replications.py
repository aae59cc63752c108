"""The tasks of a study: draw samples, bound each by every method, count the misses."""

from __future__ import annotations

import builtins
import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robustci.api.statistic_ci import statistic_ci
from robustci.assumptions import Bounded
from robustci.data.samples import Samples
from robustci.designs import INDEPENDENT, Series
from robustci.inference.estimate import estimate
from robustci.inference.plan import Plan, assumptions_for, plan_for, side_errors
from robustci.methods.observations import Observations
from robustci.runtime.arrays import snap_to_limits
from robustci.runtime.checkpoint import Arrays, Checkpoint
from robustci.runtime.compiling import Keys, Matrix
from robustci.runtime.describe import holds_user_code
from robustci.runtime.populations import Population
from robustci.runtime.random import stream, streams
from robustci.runtime.resuming import Part
from robustci.runtime.tasks import stop_if_cancelled
from robustci.statistics import MEAN
from robustci.studies.sources import Keywords

#: A method with its arguments checked, or a user's function.
IntervalMethod: TypeAlias = Plan | Callable[..., Any]
COUNTS = ("miss_low", "miss_high", "unbounded", "failed")
#: The median width is that of this many replications at most, so that memory stays flat.
WIDTHS = 50_000
#: Samples are drawn in blocks of at most this many values and replications, each from its own seed.
_BLOCK_VALUES, _BLOCK_SAMPLES = 1 << 17, 250
#: A task is about this many operations, a few tenths of a second: long enough to repay a trip to
#: a cluster or a file, and short enough to lose.
_TASK = 1_000_000_000
_LEAST_TASKS = 8
#: Errors that a sample can cause. Any other, such as a lack of memory, may not happen again.
_LASTING = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError, Warning)


@dataclass(frozen=True)
class Task:
    """The replications `first` to `stop` of one population at one size."""

    population: Population
    methods: tuple[IntervalMethod, ...]
    sides: tuple[bool, bool]
    seed: int
    #: The positions of the population and of the size in the study.
    cell: tuple[int, int]
    n: int
    first: int
    stop: int
    serial: bool = False

    def draw(self, first: int, count: int) -> Any:
        """The samples of a block of replications."""
        rng = np.random.default_rng(int(stream(self.seed, 0, self.cell[0], self.n, first)))
        return self.population.sample(rng, (count, self.n))

    def keys(self, first: int, count: int) -> Keys:
        """What a random method is given for each of those samples."""
        return streams(self.seed, count, 1, self.cell[0], self.n, first)

    def summarise(self, rows: Matrix) -> Any:
        """The samples as `ends` takes them, which say whether they are all ``finite``."""
        return Samples.of_rows(rows)

    def ends(self, plan: Plan, samples: Any, keys: Keys | None) -> Matrix:
        return _ends(plan, self.serial, samples, keys)

    def of_one_sample(self, function: Any) -> Any:
        """A user's interval, as a function of what `draw` gives for one replication."""
        return function

    def events(self, method: IntervalMethod, ends: Matrix) -> list[Any]:
        """Which intervals count toward each of `COUNTS`."""
        truth, (low, high) = self.truth(method), ends
        unbounded = (np.isinf(ends).T & self.sides).any(axis=1)
        return [truth < low, truth > high, unbounded, ~(low <= high)]

    def truth(self, method: IntervalMethod) -> Any:
        if not isinstance(method, Plan):
            return self.population.mean
        return snap_to_limits(self.population.mean, method.query.facts.low, method.query.facts.high)


@dataclass(frozen=True)
class Call:
    """A method for samples that are keywords, whose design is known only once they are drawn."""

    options: dict[str, Any]

    def __call__(self, **sample: Any) -> Any:
        return statistic_ci(**self.options | sample, workers=1)


def planned(
    law: Population,
    statistic: Any,
    serial: bool,
    assume: Any,
    confidence_level: float,
    alternative: str,
    method: Any,
) -> IntervalMethod:
    """One of our methods, for the samples of that `law`."""
    if isinstance(law, Keywords):
        options = {"statistic": statistic, "assume": assume, "method": method, "serial": serial}
        return Call(options | {"confidence_level": confidence_level, "alternative": alternative})
    known, sides = assumptions_for(assume, law.boolean), side_errors(confidence_level, alternative)
    return plan_for(known, method, sides, 1, statistic, Series() if serial else INDEPENDENT)


def task_sizes(
    cells: list[tuple[int, tuple[IntervalMethod, ...]]],
    replications: int,
    checkpoint: Checkpoint | None = None,
) -> list[int]:
    """The replications in a task, for each size and its methods.

    Tasks are whole blocks, so that results do not depend on their size. A checkpoint keeps the
    sizes that it began with, although a method's cost may have changed since.
    """
    shared = replications * len(cells) / _LEAST_TASKS  # Even a short study should use every core.
    sizes, index = [], 0
    for n, methods in cells:
        costs = [
            m.method.cost(n)
            if isinstance(m, Plan) and m.query.statistic is MEAN
            else 500_000 + 50 * n
            for m in methods
        ]
        size = None
        if first := checkpoint and checkpoint.load(index):
            size = int(first.get("size", first["widths"].shape[1]))
            if "size" not in first and size == WIDTHS:
                # Format 1 shows no size beyond this, but its costs for such tasks are known.
                draws = [getattr(getattr(m, "method", m), "n_resamples", None) for m in methods]
                size, costs = None, [(n + 20) * count if count else 100 for count in draws]
        wanted, block = min(_TASK / (1000 + 60 * n + sum(costs)), shared), _block_size(n)
        sizes.append(size or block * math.ceil(wanted / block))
        index += math.ceil(replications / sizes[-1])
    return sizes


def run(task: Task) -> Arrays:
    """The counts, the widths and the first error of each method."""
    counts: list[Any] = [0] * len(task.methods)
    widths = np.empty((len(task.methods), max(0, min(task.stop, WIDTHS) - task.first)))
    errors = [_Errors() for _ in task.methods]
    block = _block_size(task.n)
    for first in range(task.first, task.stop, block):
        stop_if_cancelled()
        rows = task.draw(first, min(block, task.stop - first))
        keywords = isinstance(rows, list)
        samples = None if keywords else task.summarise(rows)
        for index, method in enumerate(task.methods):
            if isinstance(method, Plan):
                keys = task.keys(first, len(rows)) if method.method.random else None
                ends = _by_plan(task, method, rows, samples, keys, errors[index])
            elif isinstance(method, Call):
                seeds = task.keys(first, len(rows)) >> np.uint64(1)
                seeded = [row | {"rng": seed} for row, seed in zip(rows, seeds, strict=True)]
                ends = _by_callable(method, seeded, False, errors[index])
            else:
                function = task.of_one_sample(method)
                ends = _by_callable(function, rows, task.population.boolean, errors[index])
            low, high = ends
            counts[index] += np.count_nonzero(task.events(method, ends), axis=1)
            kept = widths[index, first - task.first :][: len(rows)]
            with np.errstate(invalid="ignore", over="ignore"):
                kept[:] = (high - low)[: kept.size]
    return {
        "counts": np.array(counts, np.int64),
        "widths": widths,
        "errors": np.array([error.first for error in errors]),
        "passing": any(error.passing for error in errors),
        "draws": np.append(
            np.ravel(rows[0]["x"] if keywords else rows)[:100], task.population.mean
        ),
        "size": task.stop - task.first,
    }


def is_lasting(result: Arrays) -> bool:
    """Whether the samples alone caused a task's failures. Format 1 has just the errors' names."""
    kinds = (getattr(builtins, error.partition(":")[0], Exception) for error in result["errors"])
    named = any(issubclass(kind, ImportError | MemoryError | OSError) for kind in kinds)
    return not result.get("passing", named)


def parts(labels: list[Any], task: Task, result: Arrays) -> list[Part]:
    """A task's result, by who made it. Without its draws, the methods must vouch for the law."""
    law, scale = holds_user_code(task.population.source), abs(float(task.population.mean))
    found = [Part("the population", [result["draws"]], law)] if "draws" in result else []
    for index, (label, method) in enumerate(zip(labels, task.methods, strict=True)):
        own = (
            (method.method, method.assume, method.query.statistic)
            if isinstance(method, Plan)
            else method
        )
        custom = holds_user_code(own) or (law and "draws" not in result)
        arrays = result["counts"][index], result["widths"][index]
        found.append(Part(repr(label), arrays, custom, scale))
    return found


@dataclass
class _Errors:
    """A method's first error, and whether any had a cause that may pass."""

    first: str = ""
    passing: bool = False


def _block_size(n: int) -> int:
    return max(1, min(_BLOCK_SAMPLES, _BLOCK_VALUES // n))


def _ends(plan: Plan, serial: bool, samples: Samples, keys: Any) -> Matrix:
    design = Series() if serial else INDEPENDENT
    return estimate(Observations((samples,), design, keys), plan).ends[:2]


def _by_plan(
    task: Task, plan: Plan, rows: Matrix, samples: Any, keys: Any, errors: _Errors
) -> Matrix:
    """Both ends, which are NaN where `mean_ci` would have raised."""
    facts = plan.query.facts
    least, most = (0, 1) if task.population.boolean else (-math.inf, math.inf)
    limited = facts.low > least or facts.high < most
    if samples.finite and not (limited and (rows.min() < facts.low or rows.max() > facts.high)):
        return _guarded(task, plan, rows, samples, keys, errors)
    rows = snap_to_limits(rows, facts.low, facts.high)
    valid = (np.isfinite(rows) & (rows >= facts.low) & (rows <= facts.high)).all(axis=1)
    if not (valid.all() or errors.first):
        errors.first = f"a value was not finite, or lay outside {Bounded(facts.low, facts.high)}"
    ends = np.full((2, len(rows)), np.nan)
    keys = None if keys is None else keys[valid]
    ends[:, valid] = _guarded(task, plan, rows[valid], task.summarise(rows[valid]), keys, errors)
    return ends


def _guarded(
    task: Task, plan: Plan, rows: Matrix, samples: Any, keys: Any, errors: _Errors
) -> Matrix:
    try:
        return task.ends(plan, samples, keys)
    except Exception:
        stop_if_cancelled()
    # Find out which samples are at fault, so that the others still count.
    one_key = (None if keys is None else keys[j : j + 1] for j in range(len(rows)))
    return _by_callable(
        lambda x: task.ends(plan, task.summarise(x[None]), next(one_key))[:, 0],
        rows,
        False,
        errors,
    )


def _call(function: Any, sample: Any, boolean: bool) -> Any:
    """With a copy, since the function may sort it, and the next must see the same sample."""
    if not isinstance(sample, dict):
        return function(sample.astype(bool if boolean else np.float64))
    if isinstance(function, Call):
        return function(**sample)
    keywords = copy.deepcopy(sample)
    x = keywords.pop("x")
    return function(*(x if isinstance(x, tuple) else [x]), **keywords)


def _by_callable(function: Any, rows: Any, boolean: bool, errors: _Errors) -> Matrix:
    ends = np.full((2, len(rows)), np.nan)
    for j, row in enumerate(rows):
        stop_if_cancelled()
        try:
            low, high = map(float, _call(function, row, boolean))
            if not low <= high:
                raise ValueError(f"it returned ({low}, {high})")
        except Exception as error:
            errors.first = errors.first or f"{type(error).__name__}: {error}"
            errors.passing |= not isinstance(error, _LASTING)
        else:
            ends[:, j] = low, high
    return ends
