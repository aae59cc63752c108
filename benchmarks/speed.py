"""Time every public job beside its fastest peer, on one thread, worst first.

    python -m benchmarks.speed [MODULE ...] [--match TEXT]

Each ``*_speed.py`` here offers ``rows()``. The peers come with the ``bench`` extra.
"""

import os

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
if hasattr(os, "sched_setaffinity"):  # Some peers, JAX among them, heed nothing else.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import argparse  # noqa: E402
import importlib  # noqa: E402
import sys  # noqa: E402
from pathlib import Path  # noqa: E402

from benchmarks.harness import Timing, measure, seconds  # noqa: E402


def line(timing: Timing) -> str:
    verdict = "disagree" if not timing.agree else "missed" if timing.ratio < timing.target else ""
    cells = timing.job, seconds(timing.ours), timing.peer_name, seconds(timing.peer)
    ratio = f"{timing.ratio:,.{2 if timing.ratio < 2 else 1}f}"
    return f"| {' | '.join(cells)} | {ratio} | {timing.target:g} | {verdict} |"


def main() -> int:
    found = sorted(path.stem for path in Path(__file__).parent.glob("*_speed.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=found, help=f"any of {', '.join(found)}")
    parser.add_argument("--match", default="", help="only the jobs whose name holds this text")
    options = parser.parse_args()
    timings = []
    for name in options.modules:
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            if options.match in row.job:
                timings.append(measure(row))
                print(line(timings[-1]), file=sys.stderr)
    print("| Job | Ours | Peer | Its time | Ratio | Target | |\n|---|--:|---|--:|--:|--:|---|")
    for timing in sorted(timings, key=lambda timing: timing.ratio / timing.target):
        print(line(timing))
    return int(not all(timing.agree for timing in timings))


if __name__ == "__main__":
    sys.exit(main())
