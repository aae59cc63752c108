"""A coverage study on a Dask cluster. Stop it at any point, and it goes on when run again."""

import sys
from pathlib import Path

from distributed import Client, LocalCluster
from scipy import stats

import robustci as rci

if __name__ == "__main__":  # Each worker process imports this file.
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    # For many machines, give Client the address of their scheduler.
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local) as client:
        study = rci.coverage_study(
            {"lognormal": stats.lognorm(1.5), "pareto": stats.pareto(2.5)},
            ["skew-adjusted", "t"],
            sizes=[20, 100, 500],
            replications=10_000,
            rng=0,
            executor=client.get_executor(),
            checkpoint=folder / "study-checkpoint",
        )
    study.to_netcdf(folder / "study.nc")
    print(study.coverage.to_series().unstack().to_string())
