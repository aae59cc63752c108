"""How often `summary` errs on live agents, and how soon it names a winner.

    python -m benchmarks.agent_errors [trends] [tails] [added] [power] [starved] [--runs N]

Each run drives a real agent, and looks at its summary as the rewards come. A verdict is false if
it ever names an arm while another is at least as good. "Apart" is the rule that compares each arm's
own interval with the others', at the same looks.
"""

import argparse
from collections import deque

import numpy as np

import robustci as rci
import robustci_bandits as rb

ROUNDS, BATCH = 70_000, 1000
#: Looks come most often at the start, where a launch effect does most harm.
LOOKS = {*range(1000, 10_000, 1000), *range(10_000, 1_000_001, 5000)}
TRENDS = {
    "none": lambda t: np.full(t.size, 0.05),
    "fall": lambda t: 0.10 - 0.05 * np.minimum(t / ROUNDS, 1),
    "step": lambda t: np.where(t < 10_500, 0.15, 0.05),
    "launch": lambda t: 0.05 + 0.45 * np.exp(-t / 1000),
    "daily": lambda t: 0.075 + 0.025 * np.sin(2 * np.pi * t / 5000),
}
#: The policy, its floor, the size of a batch, and the batches by which half the rewards are late.
TRAFFIC = {
    "even": (None, 0, BATCH, 0),
    "even, batches sorted by arm": (None, 0, BATCH, 0),
    "Thompson, singly": (rb.BetaThompson(), 0, 1, 0),
    "Thompson, singly, floor": (rb.BetaThompson(), 0.05, 1, 0),
    "Thompson, batches": (rb.BetaThompson(), 0, BATCH, 0),
    "Thompson, batches, floor": (rb.BetaThompson(), 0.05, BATCH, 0),
    "AutoPolicy, singly": (rb.AutoPolicy(), 0, 1, 0),
    "AutoPolicy, singly, floor": (rb.AutoPolicy(), 0.05, 1, 0),
    "AutoPolicy, batches": (rb.AutoPolicy(), 0, BATCH, 0),
    "AutoPolicy, batches, floor": (rb.AutoPolicy(), 0.05, BATCH, 0),
    "AutoPolicy, batches, late": (rb.AutoPolicy(), 0, BATCH, 3),
}


def sales(trend, lifts=(0, 0, 0)):
    """A law gives every arm's reward, in a column, for each of the times `t`."""
    return lambda rng, t: rng.random((t.size, len(lifts))) < TRENDS[trend](t)[:, None] + lifts


def noise(draw, level=np.zeros_like):
    return lambda rng, t: draw(rng, (t.size, 3)) + level(t)[:, None]


def summaries(law, traffic, seed, rounds=ROUNDS, **settings):
    """The number of rounds, and the summary, at each look."""
    policy, floor, batch, lag = TRAFFIC[traffic]
    rng, late = np.random.default_rng(seed), deque()
    n_arms = law(rng, np.arange(1)).shape[1]
    agent = (policy or rb.UCB1(1)).start(n_arms, rng=seed, floor=floor * (batch > 1))
    for start in range(0, rounds, BATCH):
        rewards, rows = law(rng, np.arange(start, start + BATCH)), np.arange(BATCH)
        if lag:
            decisions = np.array([decision[:2] for decision in agent.decide(BATCH)])
            ids, paid = decisions[:, 0], rewards[rows, decisions[:, 1]]
            soon, rest = np.split(rng.permutation(BATCH), 2)
            late.append((ids[rest], paid[rest]))
            for due in [(ids[soon], paid[soon]), *([late.popleft()] if len(late) > lag else [])]:
                agent.update_many(ids=due[0], rewards=due[1])
        elif batch == 1:
            # The floor is drawn here, as the agent would draw it, since that is far quicker.
            draws = rng.random(BATCH) / floor if floor else np.full(BATCH, n_arms)
            for row, draw in zip(rewards.tolist(), draws.tolist(), strict=True):
                arm = int(draw) if draw < n_arms else agent.select()
                agent.update(arm, row[arm])
        else:
            arms = agent.select(BATCH) if policy else rng.integers(n_arms, size=BATCH)
            arms = np.sort(arms) if "sorted" in traffic else arms
            agent.update_many(arms, rewards[rows, arms])
        if start + BATCH in LOOKS:
            yield start + BATCH, agent.summary(**settings)


def false_verdicts(law, traffic, runs, **settings) -> str:
    """Among identical arms: the runs with a verdict, and with intervals apart."""
    found = np.zeros((runs, 2), bool)
    for seed in range(runs):
        for _, table in summaries(law, traffic, seed, **settings):
            low, high = table.low.to_numpy(), table.high.to_numpy()
            found[seed] |= [table.best.any(), (high < low.max()).sum() == low.size - 1]
    return "{} ({})".format(*found.sum(axis=0))


def show(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def trends(runs: int) -> None:
    show(f"False verdicts (apart) in {runs} runs", *TRENDS)
    for traffic in TRAFFIC:
        show(traffic, *(false_verdicts(sales(trend), traffic, runs) for trend in TRENDS))


def tails(runs: int) -> None:
    def launch(t):
        return 2 * np.exp(-t / 1000)

    def normal(rng, shape):
        return rng.normal(size=shape)

    def revenue(rng, shape):
        return rng.lognormal(0, 1.5, shape) * (rng.random(shape) < 0.02)

    cases = {
        "normal, launch of 2σ": (noise(normal, launch), rci.SubGaussian(1)),
        "t(3), launch of 2": (
            noise(lambda r, n: r.standard_t(3, n), launch),
            rci.FiniteMoment(2, 3),
        ),
        "normal, step of 30σ": (noise(normal, lambda t: 30.0 * (t < 10_500)), None),
        "normal, 14 cycles of ±2σ": (noise(normal, lambda t: 2 * np.sin(t / 796)), None),
        "lognormal(2)": (noise(lambda r, n: r.lognormal(0, 2, n)), None),
        "98% zeros, else lognormal(1.5)": (noise(revenue), None),
    }
    traffics = ["even", "AutoPolicy, singly", "AutoPolicy, batches, floor"]
    show(f"False verdicts (apart) in {runs} runs", "assume", *traffics)
    for name, (law, assume) in cases.items():
        cells = (false_verdicts(law, traffic, runs, assume=assume) for traffic in traffics)
        show(name, assume or "none", *cells)

    def jackpot(rng, t):
        return rng.normal([1, 0.5], 0.3, (t.size, 2)) + (rng.random((t.size, 1)) < 0.005) * [0, 200]

    wrong = [
        [
            any(table.best[0] for _, table in summaries(jackpot, traffic, seed, 10_000))
            for seed in range(runs)
        ]
        for traffic in traffics
    ]
    show("a rare prize: the worse arm is named", "none", *(sum(w) for w in wrong))


def added(runs: int) -> None:
    """Identical arms, from 2 to 20: one more after each 500 rewards, with a look before each."""
    cases = {
        "Bernoulli(0.3)": (rb.BetaThompson(), lambda rng, n: rng.random(n) < 0.3, 0.3, None),
        "normal": (
            rb.GaussianThompson(1),
            lambda rng, n: rng.normal(size=n),
            0,
            rci.SubGaussian(1),
        ),
    }
    show("Arms added", "A false verdict", "An interval misses")
    for name, (policy, draw, mean, assume) in cases.items():
        found = np.zeros((runs, 2), bool)
        for seed in range(runs):
            agent, rng = policy.start(2, rng=seed), np.random.default_rng(seed)
            for n_arms in range(2, 21):
                for _ in range(5):
                    agent.update_many(agent.select(100), draw(rng, 100))
                table = agent.summary(assume)
                found[seed] |= [table.best.any(), ((table.low > mean) | (table.high < mean)).any()]
                agent.add_arm(n_arms)
        show(name, *(f"{share:.1%}" for share in found.mean(axis=0)))


def power(runs: int) -> None:
    lifts, most = (0, 0, 0.01), 400_000
    cases = [
        ("none", lifts, "even", 0),
        ("fall", lifts, "even", 0),
        ("daily", lifts, "even", 0),
        ("none", lifts, "even, batches sorted by arm", 0),
        ("fall", (0, 0, 0.02), "Thompson, batches, floor", 0),
        ("fall", (0, 0, 0.02), "AutoPolicy, batches, floor", 0),
        ("fall", (0, 0, 0.02), "AutoPolicy, batches", 0),
        ("none", (0, 0), "even", 0.01),
    ]
    show("Trend", "Lifts", "Traffic", "tolerance", "Median", f"Named by {most:,}", "Wrong")
    for trend, lifts, traffic, tolerance in cases:
        ends, wrong = np.full(runs, np.inf), 0
        for seed in range(runs):
            for n, table in summaries(
                sales(trend, lifts), traffic, seed, most, tolerance=tolerance
            ):
                if table.best.any():
                    ends[seed] = n
                    wrong += lifts[table.best.idxmax()] < max(lifts)
                    break
        named = f"{np.isfinite(ends).mean():.0%}"
        show(trend, lifts, traffic, tolerance, f"{np.median(ends):,.0f}", named, wrong)


def starved(runs: int) -> None:
    """`AutoPolicy` in batches with no floor, beside a test that is told the winner's mean."""
    show("Trend", "Median rewards of the least played arm", "Named by summary", "By that test")
    for trend in "fall", "none":
        law, found = sales(trend, (0, 0, 0.02)), []
        for seed in range(runs):
            agent, rng = rb.AutoPolicy().start(3, rng=seed), np.random.default_rng(seed)
            leads = [[], []]
            for t in np.arange(400_000).reshape(-1, BATCH):
                arms = np.array(agent.select(BATCH))
                agent.update_many(arms, rewards := law(rng, t)[np.arange(BATCH), arms])
                for arm, lead in enumerate(leads):
                    lead.extend((TRENDS[trend](t) + 0.02 - rewards)[arms == arm])
            # The error is that of one of the summary's comparisons.
            options = {"confidence_level": 1 - 0.05 * 0.8**2 / 3, "alternative": "greater"}
            told = all(rci.running_ci(lead, **options).low[-1] > 0 for lead in leads)
            found.append((min(map(len, leads)), agent.summary().best[2], told))
        least, *named = np.transpose(found)
        show(trend, f"{np.median(least):,.0f}", *(f"{sum(n)} of {runs}" for n in named))


def main() -> None:
    runs = {trends: 20, tails: 10, added: 300, power: 30, starved: 12}
    parts = {part.__name__: part for part in runs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.runs or runs[parts[name]])
        print()


if __name__ == "__main__":
    main()
