"""How often does a 95% interval cover the mean of real medical spending?"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import robustci as rci

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
spending = pd.read_csv(Path(__file__).with_name("rand_hie.csv")).meddol

study = rci.coverage_study(
    {"Medical spending": spending},
    {
        "skew-adjusted (default)": "skew-adjusted",
        "bca": rci.methods.BCa(n_resamples=999),
        "t": "t",
    },
    sizes=[20, 50, 100, 200, 500],
    replications=2_000,
    rng=0,
)
print(study.coverage.squeeze().to_pandas().to_string())

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
rci.plots.coverage(study, ax=left).set_title("")
rci.plots.width(study, ax=right).set(title="", ylabel="Median width, dollars")
figure.suptitle("95% intervals for mean medical spending, RAND Health Insurance Experiment")
figure.savefig(folder / "coverage.png", dpi=100)
