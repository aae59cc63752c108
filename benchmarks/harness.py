"""Timing one job beside a peer, and checking that the two answers agree."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Row:
    """One job, done by us and by a peer. `agree` takes the two results."""

    job: str
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    agree: Callable[[Any, Any], bool]
    #: How many times as fast as the peer we mean to be.
    target: float = 2.0


@dataclass
class Timing:
    job: str
    peer_name: str
    ours: float
    peer: float
    target: float
    agree: bool

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def measure(row: Row, budget: float = 0.15) -> Timing:
    """The best wall time of each side, in alternating turns, after one call each to warm up."""
    sides = row.ours, row.peer
    results, best = zip(*(_time(side, 1) for side in sides), strict=True)
    best = list(best)
    for turn in range(20):  # Many short turns, so that some find the machine quiet.
        for index, side in enumerate(sides):
            turns = 1 if best[index] > 2 else 2 if best[index] > 0.3 else 5
            if turn < max(turns, budget / best[index]):
                calls = max(1, int(budget / 40 / best[index]))
                best[index] = min(best[index], _time(side, calls)[1])
    return Timing(row.job, row.peer_name, *best, row.target, bool(row.agree(*results)))


def close(tolerance: float) -> Callable[[Any, Any], bool]:
    """Agreement of two intervals, to that share of the peer's width."""

    def agree(ours: Any, theirs: Any) -> bool:
        ours, theirs = np.array(tuple(ours), float), np.array(tuple(theirs), float)
        return bool(np.all(np.abs(ours - theirs) <= tolerance * (theirs[1] - theirs[0])))

    return agree


def show(title: str, table: Any, digits: int = 3) -> None:
    print(f"\n{title}\n{table.round(digits).to_string()}", flush=True)


def seconds(value: float) -> str:
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{value * scale:.3g}'):g} {unit}"


def _time(call: Callable[[], Any], calls: int) -> tuple[Any, float]:
    start = time.perf_counter()
    for _ in range(calls):
        result = call()
    return result, (time.perf_counter() - start) / calls
