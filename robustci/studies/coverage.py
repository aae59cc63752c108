"""`coverage_study`: its populations and their assumptions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.assumptions import Assume, as_tuple
from robustci.runtime import checks
from robustci.runtime.checkpoint import PathLike
from robustci.runtime.describe import describe
from robustci.runtime.populations import Population, is_distribution
from robustci.runtime.random import Seed
from robustci.statistics import MEAN, STATISTICS
from robustci.studies import grid
from robustci.studies.replications import COUNTS, Task, planned
from robustci.studies.sources import Sampler, as_source

if TYPE_CHECKING:
    import xarray as xr


def coverage_study(
    populations: Any,
    methods: Any = None,
    *,
    statistic: Any = "mean",
    serial: bool = False,
    sizes: int | Iterable[int] = (20, 100, 500),
    replications: int = 10_000,
    assume: Assume | Mapping[Any, Assume] = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    rng: Seed = None,
    workers: int = -1,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> xr.Dataset:
    """How often intervals really hold the mean, or another statistic, by simulation.

    Parameters
    ----------
    populations : mapping, list or one population
        SciPy distributions, frozen or new-style; data to resample, which is a tuple of columns
        for a statistic that takes several; or a `Sampler`.
    methods : mapping, list or one method, optional
        Names, method objects, None for the default of `mean_ci`, or any ``f(x) -> (low, high)``.
        All see the same samples. A function is given the keywords of a `Sampler`'s sample too.
    statistic : str, robustci.statistics.Statistic or function
        As in `statistic_ci`.
    serial : bool
        Whether each population is a series. Samples are then unbroken windows of it, and are
        bounded as series.
    sizes : int or list of int
    replications : int
    assume : assumption, tuple of assumptions, mapping or list, optional
        A mapping or a list gives each population its own. They may be false, to see what breaks.
    confidence_level, alternative
        As in `mean_ci`. A function of your own must use them itself.
    rng : int or numpy.random.Generator, optional
    workers : int
        Threads. -1 is one for each core, or a single one if a method is a function of your own,
        which may not be safe to share.
    executor : concurrent.futures.Executor, optional
        Runs the tasks in place of the threads, with identical results.
    checkpoint : path, optional
        A folder for finished tasks. The same call goes on from there.
    progress : bool, optional
        By default, a bar shows in terminals and notebooks.

    Returns
    -------
    xarray.Dataset
        Over ``population``, ``interval`` and ``n``: the ``coverage`` with its own 95% interval,
        ``coverage_low`` and ``coverage_high``; the shares ``miss_low`` (the mean fell below the
        interval), ``miss_high``, ``unbounded`` and ``failed``; and the median ``width`` of the
        first 50,000 replications. One that fails counts as a miss, and is reported in a warning.

    Examples
    --------
    >>> import robustci as rci
    >>> from scipy import stats
    >>> ds = rci.coverage_study(stats.lognorm(1.5), ["skew-adjusted", "t"], sizes=20, rng=0)
    >>> ds.coverage.squeeze().round(2).values.tolist()
    [0.92, 0.77]
    """
    study = grid.Study(methods, sizes, replications, confidence_level, alternative)
    serial = checks.flag("serial", serial)
    laws, statistics = _populations(populations, statistic, serial, max(study.sizes))
    sources, assumptions = list(laws.values()), _assumptions(assume, laws).values()
    plans = [
        study.plans(partial(planned, law, what, serial, known, confidence_level, alternative))
        for law, what, known in zip(sources, statistics, assumptions, strict=True)
    ]
    settings = {
        "populations": describe([[k, law.source, law.boolean] for k, law in laws.items()]),
        "assume": [repr(known) for known in assumptions],
    }
    if statistic != "mean" or serial:
        settings |= {"statistic": describe(statistic), "serial": serial}

    def task(seed: int, cell: tuple[int, int], first: int, stop: int) -> Task:
        case, n = cell[0], study.sizes[cell[1]]
        return Task(sources[case], plans[case], study.sides[1:], seed, cell, n, first, stop, serial)

    own = callable(statistic) or any(isinstance(law.source, Sampler) for law in sources)
    running = grid.Running(rng, workers, executor, checkpoint, progress)
    cases = {"population": list(laws)}
    return study.run("coverage", COUNTS, cases, plans, task, settings, running, own)


def _populations(
    given: Any, statistic: Any, serial: bool, largest: int
) -> tuple[dict[Any, Population], list[Any]]:
    if not isinstance(given, Mapping) and not hasattr(given, "columns"):
        single = isinstance(given, tuple) and _takes_columns(statistic)
        several = (
            not single
            and isinstance(given, list | tuple)
            and any(
                is_distribution(item) or isinstance(item, Sampler) or np.ndim(item)
                for item in given[:1]
            )
        )
        items = given if several else [given]
        given = grid.labelled([(_law_name(item), item) for item in items])
    labels = given.keys() if isinstance(given, Mapping) else given.columns
    sources = [as_source(given[k], f"population {k!r}", statistic, serial, largest) for k in labels]
    laws = {label: law for label, (law, _) in zip(labels, sources, strict=True)}
    for label, law in laws.items():
        if law.mean.ndim:
            raise ValueError(f"population {label!r} has arrays for parameters. Pass one law each.")
    return grid.not_empty("populations", laws), [what for _, what in sources]


def _takes_columns(statistic: Any) -> bool:
    """Whether a tuple is one population's columns, and not several populations."""
    known = STATISTICS.get(statistic, MEAN) if isinstance(statistic, str) else statistic
    return getattr(known, "n_columns", 2) > 1


def _law_name(source: Any) -> str:
    if isinstance(source, Sampler):
        return grid.method_name(source.draw)
    if not is_distribution(source):
        return str(getattr(source, "name", None) or "data")
    if not hasattr(source, "dist"):
        return str(getattr(source, "name", source))
    arguments = [*map(str, source.args), *(f"{k}={v}" for k, v in source.kwds.items())]
    return f"{source.dist.name}({', '.join(arguments)})"


def _assumptions(assume: Any, laws: dict[Any, Population]) -> dict[Any, Any]:
    if isinstance(assume, list) and len(laws) > 1:
        if len(assume) != len(laws):
            raise ValueError(
                f"assume lists {len(assume)} for {len(laws)} populations. Pass a list with one "
                "entry for each, or a tuple of assumptions that hold of them all."
            )
        assume = dict(zip(laws, assume, strict=True))
    if not isinstance(assume, Mapping):
        return dict.fromkeys(laws, as_tuple(assume))
    if unknown := [label for label in assume if label not in laws]:
        raise ValueError(f"assume names {unknown[0]!r}. Choose from the populations {list(laws)}.")
    return {label: as_tuple(assume.get(label)) for label in laws}
