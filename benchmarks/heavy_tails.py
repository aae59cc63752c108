"""The experiments that Genalti et al. (2023) did not run.

    python -m benchmarks.heavy_tails [--horizon 50000] [--runs 100]

Each figure is the mean regret, as a percentage of that of playing the arms in turn.
"""

import argparse

import pandas as pd
from scipy import stats

import robustci_bandits as rb
from benchmarks.auto_suite import loss

#: Every law below has a finite moment of this order, and the continuous ones have no variance.
ORDER = 1.5


def environments():
    """The first three meet the assumption of AdaR-UCB, and the rest break it."""
    scales = [0.25, 0.5, 0.75]
    by_bound = rb.papers.unknown_bound_pair(0.25, ORDER, 0.25, 1)
    return {
        "t(1.8)": rb.Arms([stats.t(1.8, mean) for mean in (0, -0.5, -1)]),
        "losses": rb.Arms([loss(stats.pareto(1.8, scale=scale)) for scale in scales]),
        "eq. 24": rb.papers.non_positive_pair(0.2, ORDER, 1, n_arms=3)[1],
        "gains": rb.Arms([stats.pareto(1.8, scale=scale) for scale in scales]),
        "t + 100": rb.Arms([stats.t(1.8, mean) for mean in (100, 99.5, 99)]),
        "eq. 14": by_bound[0],
        "eq. 15": by_bound[1],
        "eq. 20": rb.papers.unknown_order_pair(0.1, 2, ORDER)[1],
    }


def largest_moment(laws, order, central=False):
    return max(rb.absolute_moment(law, order, central=central) for law in laws)


def policies(laws):
    u, central = largest_moment(laws, ORDER), largest_moment(laws, ORDER, central=True)
    sigma = central ** (1 / ORDER)  # No scale is right for these laws. This one is of their size.
    return {
        "AdaRUCB": rb.AdaRUCB(),
        "AdaRUCB, COLT constants": rb.AdaRUCB("colt"),
        "RobustUCB, true u and order": rb.RobustUCB(ORDER, u),
        "RobustUCB, 100 u": rb.RobustUCB(ORDER, 100 * u),
        "RobustUCB, u / 100": rb.RobustUCB(ORDER, u / 100),
        "RobustUCB, order 1.1 and its u": rb.RobustUCB(1.1, largest_moment(laws, 1.1)),
        "RobustUCB, order 2 claimed": rb.RobustUCB(2, u ** (2 / ORDER)),
        "RobustUCB, median of means": rb.RobustUCB(ORDER, central, "median-of-means"),
        "UCB1": rb.UCB1(sigma),
        "GaussianThompson": rb.GaussianThompson(sigma),
        "BootstrapUCB": rb.BootstrapUCB(sigma),
        "LBSDA": rb.LBSDA(),
        "AutoPolicy": rb.AutoPolicy(),
    }


def measure(env, horizon, runs, workers):
    """The mean and the worst run of each policy, and what is known of the environment."""
    laws, means = env.settings()["laws"], env.means
    ds = rb.simulate(env, policies(laws), horizon, runs, rng=0, record=1, workers=workers)
    in_turn = horizon * (means.max() - means.mean())
    share = 100 * ds.regret.isel(t=-1).to_pandas() / in_turn
    holds = bool(rb.check_truncated_non_positive(laws[means.argmax()]))
    promise = rb.theory.adar_upper_bound(horizon, means, ORDER, largest_moment(laws, ORDER))
    facts = {"assumption holds": holds, "Theorem 4": f"{100 * promise / in_turn:.0e}" * holds}
    return share.mean(axis=1), share.max(axis=1), pd.Series(facts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--horizon", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--workers", type=int, default=-1)
    args = parser.parse_args()
    results = {
        name: measure(env, args.horizon, args.runs, args.workers)
        for name, env in environments().items()
    }
    for part, title in enumerate(["Mean regret, %", "The worst run, %", "The environments"]):
        table = pd.DataFrame({name: result[part] for name, result in results.items()})
        text = table.to_string(float_format=lambda x: f"{x:.{int(x < 10)}f}")
        print(title, text, sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
