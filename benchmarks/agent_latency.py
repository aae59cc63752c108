"""A live agent on five arms after 100,000 rounds: a round, a save and a load.

python -m benchmarks.agent_latency
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import robustci as rci
import robustci_bandits as rb
from benchmarks.bandit_speed import BOUNDED, UNBOUNDED, label


def play(agent, rewards: np.ndarray) -> float:
    start = time.perf_counter()
    for t in range(len(rewards)):
        arm = agent.select()
        agent.update(arm, rewards.item(t, arm))
    return (time.perf_counter() - start) / len(rewards)


def main() -> None:
    rewards = np.random.default_rng(0).beta(np.linspace(2, 2.4, 5), 2, (130_000, 5))
    print("| Policy | select and update, µs | save, ms | load, ms |\n|---|--:|--:|--:|")
    general = rb.UCB(assume=rci.Bounded(0, 1))
    for policy in [*UNBOUNDED, *BOUNDED, general]:
        agent = policy.start(5, rng=0)
        play(agent, rewards[:100_000])
        a_round = min(play(agent, part) for part in np.split(rewards[100_000:], 3))
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            agent.save(Path(folder, "agent"))
            saved = time.perf_counter()
            rb.load_agent(Path(folder, "agent"))
            save, load = saved - start, time.perf_counter() - saved
        print(f"| {label(policy)} | {a_round * 1e6:.1f} | {save * 1e3:.0f} | {load * 1e3:.0f} |")


if __name__ == "__main__":
    main()
