"""`simulate` beside NumPy vectorised across runs, JAX and pymab.

Each side draws its own rewards and returns cumulative regret. They agree if their mean final
regrets are within 4 standard errors.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats

import robustci as rci
import robustci_bandits as rb
from benchmarks import bandit_linear_baselines
from benchmarks.bandit_baselines import baseline_for
from benchmarks.harness import Row

NUMPY = "NumPy across runs"
MEAN_CI = "a loop over mean_ci"
UNBOUNDED = [
    rb.UCB1(1),
    rb.GaussianThompson(1),
    rb.BootstrapUCB(1),
    rb.NaiveBootstrapUCB(),
    rb.CertifiedBootstrapUCB((rci.Symmetric(), rci.SubGaussian(1)), 2000),
    rb.LBSDA(),
    rb.Giro(),
    rb.RobustUCB(1.5, 2),
    rb.RobustUCB(2, 1, "median-of-means"),
    rb.RobustUCB(2, 1, "catoni"),
    rb.AdaRUCB(),
    rb.AutoPolicy(),
]
BOUNDED = [rb.BetaThompson(), rb.KLUCB()]
LINEAR = [rb.OFUL(1, 10), rb.LinearThompson(1), rb.LinearBootstrapUCB(1, 10)]
NOISES = {
    "normal": stats.norm,
    "t(2.2)": functools.partial(stats.t, 2.2),
    "gennorm(1.5)": functools.partial(stats.gennorm, 1.5),
}


class Problem(NamedTuple):
    env: rb.Arms | rb.LinearArms
    #: From a generator and a horizon to ``pay(t, arms)``, which has drawn all that it can ahead.
    payer: Callable
    runs: int


def problem(kind: str, runs: int, n_arms: int) -> Problem:
    rng, rows = np.random.default_rng(7), np.arange(runs)
    means = rng.uniform(-1, 1, (runs, n_arms))
    data = rng.lognormal(np.linspace(-2, -1, n_arms)[:, None], 1, (n_arms, 997))
    data = data.clip(0, 1).round(1) if kind == "resampled ratings" else data
    chances = 0.5 + means / 4

    def payer(rng, horizon):
        if kind.startswith("resampled"):
            picks = rng.integers(data.shape[1], size=(horizon, runs))
            return lambda t, arm: data[arm, picks[t]]
        if kind == "Bernoulli":
            coins = rng.random((horizon, runs))
            return lambda t, arm: 1.0 * (coins[t] < chances[rows, arm])
        noise = NOISES[kind](0).rvs((horizon, runs), rng)
        return lambda t, arm: means[rows, arm] + noise[t]

    if kind.startswith("resampled"):
        return Problem(rb.Arms(list(data)), payer, runs)
    law = stats.bernoulli(chances) if kind == "Bernoulli" else NOISES[kind](means)
    return Problem(rb.Arms(law), payer, runs)


def linear_problem(kind: str, runs: int, n_arms: int, d: int) -> Problem:
    rng, rows = np.random.default_rng(7), np.arange(runs)
    features = rng.uniform(-1, 1, (runs, n_arms, d)) / 10**0.5
    noise = {
        "normal": stats.norm(),
        "t(2.2)": stats.t(2.2),
        "resampled": rng.exponential(1, 997) - 1,
    }[kind]
    theta = rng.normal(0, 10 / d**0.5, (runs, d))
    means = np.einsum("rkd,rd->rk", features, theta)

    def payer(rng, horizon):
        size = (horizon, runs)
        draws = rng.choice(noise, size) if kind == "resampled" else noise.rvs(size, rng)
        return lambda t, arm: means[rows, arm] + draws[t]

    return Problem(rb.LinearArms(features, theta, noise=noise), payer, runs)


def label(policy) -> str:
    return " ".join([type(policy).__name__, getattr(policy, "estimator", "")]).strip()


def in_numpy(case: Problem, policy, horizon: int) -> np.ndarray:
    rng, env = np.random.default_rng(1), case.env
    if policy.linear:
        kind = getattr(bandit_linear_baselines, type(policy).__name__)
        player = kind(policy, env.features, horizon, rng)
    else:
        player = baseline_for(policy)(policy, case.runs, env.n_arms, horizon, rng)
    arms, means = player.play(case.payer(rng, horizon)), np.atleast_2d(env.means)
    gaps = means.max(axis=1, keepdims=True) - means
    return gaps[np.arange(len(gaps)), arms].cumsum(axis=0)[-1]


def in_jax(means: np.ndarray, horizon: int) -> Callable:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def run(key, means):
        def step(state, round_):
            (sums, n), (t, noise) = state, round_
            arm = jnp.argmax(
                jnp.where(n > 0, sums / n + jnp.sqrt(2 * jnp.log(1.0 + t) / n), jnp.inf)
            )
            chosen = jnp.arange(means.size) == arm
            return (sums + chosen * (means[arm] + noise), n + chosen), means.max() - means[arm]

        rounds = jnp.arange(horizon), jax.random.normal(key, (horizon,))
        return jax.lax.scan(step, (jnp.zeros_like(means),) * 2, rounds)[1].cumsum()

    compiled, keys = jax.jit(jax.vmap(run)), jax.random.split(jax.random.key(0), len(means))
    return lambda: np.asarray(compiled(keys, means))[:, -1]


def in_pymab(policy, means: np.ndarray, bernoulli: bool, horizon: int, runs: int) -> np.ndarray:
    import pymab

    model = pymab.BernoulliReward() if bernoulli else pymab.GaussianReward(1.0)
    experiment = pymab.Experiment(
        environment=pymab.BanditEnvironment(means=means, reward_model=model),
        policies={"policy": policy},
        config=pymab.ExperimentConfig(horizon=horizon, n_replicates=runs, seed=0),
    )
    return experiment.run().regret.sum(axis=1).ravel()


def same_regret(ours: np.ndarray, theirs: np.ndarray) -> bool:
    error = np.hypot(stats.sem(ours), stats.sem(theirs))
    return abs(ours.mean() - theirs.mean()) <= 4 * error + 1e-9 * theirs.mean()


def row(kind: str, case: Problem, policy, horizon: int, target=2.0, name=NUMPY, peer=None) -> Row:
    def ours():
        ds = rb.simulate(case.env, policy, horizon, case.runs, rng=0, workers=1)
        return ds.regret.values[0, :, -1]

    features = f", d = {case.env.n_features}" if policy.linear else ""
    size = f"{case.env.n_arms} {kind} arms{features}, {case.runs} × {horizon:,}"
    peer = peer or functools.partial(in_numpy, case, policy, horizon)
    return Row(f"simulate {label(policy)}, {size}", ours, name, peer, same_regret, target)


def rows() -> Iterator[Row]:
    for policy in UNBOUNDED:
        # This baseline reads every reward in every round.
        runs, horizon = (12, 3000) if isinstance(policy, rb.AdaRUCB) else (200, 2000)
        target = 4 if isinstance(policy, rb.BootstrapUCB) else 2
        for kind in ("normal", "t(2.2)", "resampled"):
            yield row(kind, problem(kind, runs, 5), policy, horizon, target)
        yield row("normal", problem("normal", 20, 150), policy, 4000)
    for policy in [*BOUNDED, rb.Giro()]:
        for kind in ("Bernoulli", "resampled ratings"):
            yield row(kind, problem(kind, 200, 5), policy, 2000)
        yield row("Bernoulli", problem("Bernoulli", 20, 150), policy, 2000)
    for policy in LINEAR:
        runs, horizon = (10, 600) if isinstance(policy, rb.LinearBootstrapUCB) else (200, 1000)
        for kind in ("normal", "t(2.2)", "resampled"):
            target = 3 if isinstance(policy, rb.OFUL) else 2
            yield row(kind, linear_problem(kind, runs, 100, 10), policy, horizon, target)
        yield row("normal", linear_problem("normal", runs // 5 + 4, 700, 24), policy, horizon // 2)

    for policy in UNBOUNDED[:3]:  # SciPy draws this law for us too.
        for runs, n_arms, horizon in [(200, 5, 2000), (20, 150, 4000)]:
            yield row("gennorm(1.5)", problem("gennorm(1.5)", runs, n_arms), policy, horizon, 1)
    general, kind = rb.UCB("gaffke", rci.Bounded(0, 1)), "resampled ratings"
    yield row(kind, problem(kind, 6, 5), general, 1500, 1, MEAN_CI)

    for runs, n_arms, horizon in [(200, 5, 2000), (300, 7, 30_000), (20, 150, 20_000)]:
        case = problem("normal", runs, n_arms)
        peer = in_jax(case.env.means, horizon)
        yield row("normal", case, rb.UCB1(1), horizon, 2, "JAX scan and vmap, compiled", peer)
    yield from _pymab_rows()


def _pymab_rows() -> Iterator[Row]:
    from pymab import policies

    means = np.array([0.3, 0.45, 0.5, 0.6, 0.7])
    for ours, theirs in [
        (rb.UCB1(1), policies.UCBPolicy(n_arms=5)),
        (
            rb.GaussianThompson(1),
            policies.GaussianThompsonSamplingPolicy(n_arms=5, prior_precision=1e-6),
        ),
        (rb.BetaThompson(), policies.BernoulliThompsonSamplingPolicy(n_arms=5)),
        (rb.KLUCB(), policies.KLUCBPolicy(n_arms=5, c=1e-9)),
    ]:
        bernoulli = ours in BOUNDED
        case = Problem(
            rb.Arms(stats.bernoulli(means) if bernoulli else stats.norm(means)), None, 30
        )
        peer = functools.partial(in_pymab, theirs, means, bernoulli, 2000, 30)
        yield row("Bernoulli" if bernoulli else "normal", case, ours, 2000, 2, "pymab", peer)
