"""How often `summary` errs on adaptively gathered data, beside t intervals at the same level.

    python -m benchmarks.agent_errors

Three identical arms, 2,000 rounds, and a look after every 100. A run errs if any arm's interval
misses at any look, and makes a false call if it ever puts one arm above the others. Both kinds of
interval split an error of 5% among the arms.
"""

import numpy as np
from scipy import stats

import robustci as rci
import robustci_bandits as rb

RUNS, LOOKS, BATCH, ARMS = 1000, 20, 100, 3
SETTINGS = [
    ("normal", stats.norm(), rb.GaussianThompson(1), rci.SubGaussian(1)),
    ("normal", stats.norm(), rb.GaussianThompson(1), None),
    ("Bernoulli(0.05)", stats.bernoulli(0.05), rb.BetaThompson(), rci.Bounded(0, 1)),
    ("t(3)", stats.t(3), rb.LBSDA(), rci.FiniteMoment(2, 3)),
    ("exponential", stats.expon(), rb.AutoPolicy(), None),
    ("lognormal(1)", stats.lognorm(1), rb.AutoPolicy(), None),
    ("lognormal(2)", stats.lognorm(2), rb.AutoPolicy(), None),
]


def errors(law, policy, assume, seed: int) -> np.ndarray:
    rewards, pulls = law.rvs((ARMS, LOOKS * BATCH), seed), [0] * ARMS
    agent, mean, found = policy.start(ARMS, rng=seed), law.mean(), np.zeros((2, 2), bool)
    for _ in range(LOOKS):
        for _ in range(BATCH):
            arm = agent.select()
            agent.update(arm, rewards.item(arm, pulls[arm]))
            pulls[arm] += 1
        summary, level = agent.summary(assume), 1 - 0.05 / ARMS
        naive = [
            tuple(rci.mean_ci(x[:n], method="t", confidence_level=level))
            for x, n in zip(rewards, pulls, strict=True)
        ]
        both = [(summary.low.values, summary.high.values), np.transpose(naive)]
        for row, (low, high) in zip(found, both, strict=True):
            row |= [((low > mean) | (high < mean)).any(), (high < low.max()).sum() == ARMS - 1]
    return found.ravel()


def main() -> None:
    print("| Rewards | Policy | `assume` | Errs | False call | t errs | t's false call |")
    print("|---|---|---|--:|--:|--:|--:|")
    for name, law, policy, assume in SETTINGS:
        rates = np.mean([errors(law, policy, assume, seed) for seed in range(RUNS)], axis=0)
        cells = " | ".join(f"{rate:.1%}" for rate in rates)
        print(f"| {name} | {type(policy).__name__} | {assume or 'none'} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
