"""What a simulation costs as it grows, what a first call costs, and how soon Ctrl-C is answered.

python -m benchmarks.bandit_scaling
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time

import numpy as np
from scipy import stats

import robustci_bandits as rb
from benchmarks.bandit_speed import BOUNDED, LINEAR, UNBOUNDED, label

#: Runs in a new process, with a cold cache, on a pickled policy and two environments.
CHILD = """
import pickle, resource, sys, time
import robustci_bandits as rb
policy, small, large = pickle.load(sys.stdin.buffer)
start = time.process_time()
rb.simulate(small, policy, 100, 1)
print(time.process_time() - start)
rb.simulate(large, policy, 10**6, 1, rng=0)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (1e6 if sys.platform == "darwin" else 1e3), flush=True)
try:
    while True:
        rb.simulate(small, policy, 10**8, 2, workers=2)
except KeyboardInterrupt:
    print("stopped", flush=True)
"""


def environment(policy, n_arms: int):
    rng = np.random.default_rng(0)
    if policy.linear:
        return rb.LinearArms(rng.uniform(-0.3, 0.3, (n_arms, 10)), rng.normal(0, 3, 10))
    means = np.linspace(0.1, 0.9, n_arms)
    return rb.Arms(stats.bernoulli(means) if policy in BOUNDED else stats.norm(means))


def nanoseconds_a_round(policy, horizon: int) -> float:
    env, times = environment(policy, 5), []
    for _ in range(2):
        start = time.process_time()
        rb.simulate(env, policy, horizon, 10**6 // horizon, rng=0, workers=1)
        times.append(time.process_time() - start)
    return min(times) * 1e3


def in_a_new_process(policy) -> tuple[float, float, float]:
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            [sys.executable, "-c", CHILD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"NUMBA_CACHE_DIR": cache},
            # A job in the background would otherwise pass on that it ignores Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child,
    ):
        pickle.dump((policy, environment(policy, 5), environment(policy, 1000)), child.stdin)
        child.stdin.close()
        first, megabytes = float(child.stdout.readline()), float(child.stdout.readline())
        time.sleep(1)
        start = time.perf_counter()
        child.send_signal(signal.SIGINT)
        child.stdout.readline()
        return first, megabytes, time.perf_counter() - start


def main() -> None:
    policies = [*UNBOUNDED, *BOUNDED, *LINEAR]
    # A child's peak memory starts from its parent's, so these come before anything is compiled.
    fresh = [in_a_new_process(policy) for policy in policies]
    print(
        "| Policy | ns a round, horizon 10⁴ | horizon 10⁶ | First call, s "
        "| Peak MB, 1,000 arms × 10⁶ | Ctrl-C at horizon 10⁸, s |\n|---|--:|--:|--:|--:|--:|"
    )
    for policy, (first, megabytes, wait) in zip(policies, fresh, strict=True):
        short, long = nanoseconds_a_round(policy, 10**4), nanoseconds_a_round(policy, 10**6)
        cells = f"{short:,.0f} | {long:,.0f} | {first:.1f} | {megabytes:.0f} | {wait:.2f}"
        print(f"| {label(policy)} | {cells} |")


if __name__ == "__main__":
    main()
