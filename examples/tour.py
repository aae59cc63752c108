"""The library's three jobs on one real table: intervals, a coverage study and a bandit."""

from pathlib import Path

import pandas as pd

import robustci as rci
import robustci_bandits as rb

data = pd.read_csv(Path(__file__).with_name("rand_hie.csv"))

print("Yearly medical spending in dollars, by the plan's coinsurance rate:")
print(rci.group_ci(data, "meddol", by="coins", unit="zper").round(1).to_string())

print("\nHow often a 95% interval holds the mean of that spending:")
study = rci.coverage_study(data.meddol, ["skew-adjusted", "t"], sizes=[20, 100, 500], rng=0)
print(study.coverage.squeeze().to_pandas().round(3).to_string())

print("\nDollars spent beyond the cheapest plan, over 20,000 enrolments:")
arms = rb.Arms({rate: -plan.meddol for rate, plan in data.groupby("coins")})
sigma = data.meddol.std()
policies = [rb.BootstrapUCB(sigma), rb.AdaRUCB(), rb.UCB1(sigma)]
results = rb.simulate(arms, policies, horizon=20_000, runs=50, rng=0)
print(results.regret.isel(t=-1).mean("run").to_pandas().round().to_string())
