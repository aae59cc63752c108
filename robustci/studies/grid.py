"""What studies share: their methods and sizes, running a grid of cells, and its dataset."""

from __future__ import annotations

import functools
import itertools
import json
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustci.inference.plan import side_errors
from robustci.methods import METHODS, Method
from robustci.runtime import checks
from robustci.runtime.checkpoint import Arrays, PathLike, open_checkpoint
from robustci.runtime.describe import describe
from robustci.runtime.jobs import run_tasks
from robustci.runtime.random import Seed
from robustci.runtime.tasks import require_memory
from robustci.runtime.version import __version__
from robustci.studies import replications
from robustci.studies.replications import IntervalMethod, Task

if TYPE_CHECKING:
    import xarray as xr

_MAX_SIZE, _MAX_REPLICATIONS, _MAX_TASKS = 10**8, 10**9, 10**6


class Running(NamedTuple):
    """The arguments that say how a study runs, as in `coverage_study`."""

    rng: Seed
    workers: int
    executor: Executor | None
    checkpoint: PathLike | None
    progress: bool | None


class Study:
    """The arguments that every study has, checked. Its cells are cases by sizes."""

    def __init__(
        self, methods: Any, sizes: Any, count: int, confidence_level: float, alternative: str
    ) -> None:
        if not isinstance(methods, Mapping):
            items = methods if isinstance(methods, list | tuple) else [methods]
            methods = labelled([(method_name(item), item) for item in items])
        self.methods = not_empty("methods", dict(methods))
        given = sizes if isinstance(sizes, Iterable) else [sizes]
        ns = [checks.count("a size", n, most=_MAX_SIZE) for n in given]
        self.sizes: list[int] = not_empty("sizes", list(dict.fromkeys(ns)))
        self.count = checks.count("replications", count, most=_MAX_REPLICATIONS)
        self.sides = side_errors(confidence_level, alternative)
        #: What the dataset has as attributes.
        self.attrs: dict[str, Any] = {"replications": self.count, "alternative": alternative}
        self.attrs["confidence_level"] = float(confidence_level)

    def plans(self, plan: Callable[[Any], IntervalMethod]) -> tuple[IntervalMethod, ...]:
        """``plan(method)`` for each of our methods. A user's function stays as it is."""
        return tuple(
            method if callable(method) and not isinstance(method, type) else plan(method)
            for method in self.methods.values()
        )

    def run(
        self,
        title: str,
        events: Sequence[str],
        cases: dict[str, list[Any]],
        plans: Sequence[tuple[IntervalMethod, ...]],
        make_task: Callable[[int, tuple[int, int], int, int], Task],
        settings: dict[str, Any],
        running: Running,
        has_own_code: bool = False,
    ) -> xr.Dataset:
        """Count the `events` in every cell.

        `cases` names and labels the first dimension, and `plans` has each case's methods.
        ``make_task(seed, (case, size), first, stop)`` takes positions in the grid. The `settings`
        tell this study from any other. A user's own code may not be safe to share among threads.
        """
        labels, ns, count = list(self.methods), self.sizes, self.count
        has_own_code |= any(map(callable, self.methods.values()))
        methods = describe(list(self.methods.items()))
        settings = self.attrs | {"methods": methods, "sizes": ns} | settings
        coords = cases | {"interval": labels, "n": ns}
        shape, kept = (len(plans), len(labels), len(ns)), min(count, replications.WIDTHS)
        require_memory(8.0 * math.prod(shape) * kept, "This study", "Split it into several.")
        cells = [(n, plan) for plan in plans for n in ns]
        if sum(count / step for step in replications.task_sizes(cells, count)) > _MAX_TASKS:
            raise ValueError(
                f"This study needs more than the limit of {_MAX_TASKS:,} tasks, which is days of "
                "work. Pass fewer replications, or split it into several."
            )
        job = {"job": f"{title}_study"} | settings
        saved, seed = open_checkpoint(running.checkpoint, job, running.rng)
        steps = replications.task_sizes(cells, count, saved)
        tasks = [
            make_task(seed, (p, s), first, stop)
            for (p, s), step in zip(np.ndindex(len(plans), len(ns)), steps, strict=True)
            for first, stop in itertools.pairwise([*range(0, count, step), count])
        ]

        counts, widths = np.zeros((*shape, len(events)), np.int64), np.empty((*shape, kept))
        errors: dict[int, tuple[Any, str]] = {}

        def collect(task: Task, result: Arrays) -> None:
            p, s = task.cell
            counts[p, :, s] += result["counts"]
            widths[p, :, s, task.first : task.stop] = result["widths"]
            for index in np.flatnonzero(result["errors"] != "").tolist():
                error = (task.cell, task.first), str(result["errors"][index])
                errors[index] = min(error, errors.get(index, error))

        run_tasks(
            replications.run,
            tasks,
            collect,
            workers=1 if running.workers == -1 and has_own_code else running.workers,
            executor=running.executor,
            checkpoint=saved,
            progress=running.progress,
            title=title,
            cell=lambda task: task.cell,
            parts=functools.partial(replications.parts, labels),
            keep=replications.is_lasting,
        )
        counted = dict(zip(events, np.moveaxis(counts, -1, 0), strict=True))
        for index, (_, error) in sorted(errors.items()):
            warnings.warn(
                f"{labels[index]!r} failed in {counted['failed'][:, index].sum():,} replications, "
                f"which count as misses. The first failure: {error}",
                stacklevel=3,
            )
        attrs = self.attrs | {"robustci_version": __version__, "seed": seed}
        return _dataset(counted, widths, coords, attrs | {"settings": json.dumps(settings)})


def method_name(method: Any) -> str:
    if isinstance(method, Method):
        return method.name if METHODS.get(method.name, method) == method else repr(method)
    if callable(method):
        return str(getattr(getattr(method, "func", method), "__name__", type(method).__name__))
    return "default" if method is None else str(method)


def labelled(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """Items that share a name are numbered."""
    names = [name for name, _ in items]
    return {
        name if names.count(name) == 1 else f"{name} {names[:i].count(name) + 1}": item
        for i, (name, item) in enumerate(items)
    }


def not_empty(name: str, items: Any) -> Any:
    if not items:
        raise ValueError(f"{name} is empty. Pass one or more.")
    return items


def _dataset(counts: Any, widths: Any, coords: dict[str, Any], attrs: dict[str, Any]) -> xr.Dataset:
    import xarray as xr
    from statsmodels.stats.proportion import proportion_confint

    total, shape = attrs["replications"], widths.shape[:-1]
    covered = total - counts["miss_low"] - counts["miss_high"] - counts["failed"]
    variables = {}
    for name, count in ({"coverage": covered} | counts).items():
        variables[name] = count / total
        if name in ("coverage", "power"):
            ends = proportion_confint(count.ravel(), total, method="beta")
            variables[f"{name}_low"], variables[f"{name}_high"] = ends
    variables["width"] = [_median(cell) for cell in widths.reshape(covered.size, -1)]
    data = {name: (tuple(coords), np.reshape(v, shape)) for name, v in variables.items()}
    return xr.Dataset(data, coords, attrs)


def _median(widths: Any) -> float:
    """Of the replications that did not fail."""
    widths = widths[~np.isnan(widths)]
    return float(np.median(widths)) if widths.size else np.nan
