"""Does paying a share of the bill lower medical spending?"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import robustci as rci

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
data = pd.read_csv(Path(__file__).with_name("rand_hie.csv"))
data = data.rename(columns={"meddol": "spending", "coins": "Coinsurance, %"})

# A person has a row for each year, so the person is the unit.
table = rci.group_ci(data, "spending", by="Coinsurance, %", control=0, unit="zper")
print(
    table.drop(columns=["method", "guarantee", "adjustment", "diff_guarantee"]).round(2).to_string()
)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
rci.plots.forest(table, ax=left)
rci.plots.forest(table, show="lift", ax=right).set_ylabel("")
figure.suptitle("Yearly medical spending in dollars, RAND Health Insurance Experiment")
figure.savefig(folder / "groups.png", dpi=100)

# One row for each person with no coinsurance, in random order: the file is sorted by family.
people = data[(data["Coinsurance, %"] == 0) & (data.year == 1)].sample(frac=1, random_state=0)
looks = rci.running_ci((people.mdvis > 0).to_numpy(), assume=rci.Bounded(0, 1))
print(f"Share who saw a doctor, at the last look: {looks.low[-1]:.3f} to {looks.high[-1]:.3f}")
ax = rci.plots.running(looks)
ax.set(xlabel="People seen", ylabel="Share who saw a doctor")
plt.savefig(folder / "running.png", dpi=100)
