"""Which insurance plan is cheapest? Each round enrols one person, drawn from the real table."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import robustci_bandits as rb

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
data = pd.read_csv(Path(__file__).with_name("rand_hie.csv"))

# Policies seek high rewards, so a cost is a negative one.
arms = rb.Arms({rate: -plan.meddol for rate, plan in data.groupby("coins")})
sigma = data.meddol.std()
policies = [rb.UCB1(sigma=sigma), rb.GaussianThompson(sigma=sigma), rb.BootstrapUCB(sigma=sigma)]
results = rb.simulate(arms, policies, horizon=20_000, runs=50, record=200, rng=0)

print("Dollars spent beyond the cheapest plan:")
print(results.regret.isel(t=-1).mean("run").to_pandas().round().to_string())
print("People enrolled at each coinsurance rate:")
print(results.pulls.mean("run").to_pandas().round().to_string())

rb.plots.regret(results).set_title("Dollars spent beyond the cheapest plan")
plt.savefig(folder / "regret.png", dpi=100)
