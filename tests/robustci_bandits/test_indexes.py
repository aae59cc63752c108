"""Each multi-armed policy against a slow, literal version of its rule."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import robustci as rci
import robustci_bandits as rb
from robustci.runtime.random import stream
from robustci_bandits.policies.tally import SELECTIONS, UPDATES
from tests.robustci_bandits.cases import Table, regret

NORMAL = rb.Arms(stats.norm([0, 0.3, 0.5]))
UNIT = rb.Arms([stats.beta(0.3, 0.3), stats.bernoulli(0.02), stats.bernoulli(0.98), [1], [0]])
HEAVY = rb.Arms([stats.t(1.2), stats.pareto(1.1, -9), [0, 0, 1, -1, 2]])
GIANTS = rb.Arms([np.r_[np.linspace(-1, 1, 9), -1e12], np.r_[np.linspace(-2, 1, 30), 1e9, -1e40]])


def follow(policy, env, rounds, literal, every=1, rtol=1e-9):
    """Compare each arm's index with ``literal(its rewards, t, their rounds, arm)`` along a run."""
    table = Table(policy, rounds, env=env)
    rewards, when = [[] for _ in env.names], [[] for _ in env.names]
    finite = 0
    for t in range(rounds):
        if t % every == 0:
            expected = [
                literal(np.array(x), t, when[arm], arm) if x else math.inf
                for arm, x in enumerate(rewards)
            ]
            np.testing.assert_allclose(table.scores(), expected, rtol=rtol, atol=1e-11)
            finite += np.isfinite(expected).all()
        arm = (
            table.select() if t % 5 < 2 else t % env.n_arms
        )  # Every arm must gather a long history.
        rewards[arm].append(table.pay(arm))
        when[arm].append(t)
    assert finite >= 5


def signs(n_resamples, *position):
    words = [stream(0, 0, *position, start) for start in range(0, n_resamples, 64)]
    ones = np.unpackbits(np.array(words, "<u8").view(np.uint8), bitorder="little")
    return 2.0 * ones[:n_resamples] - 1


def test_ucb1_has_the_known_index_and_other_arms_bonuses_grow():
    agent = rb.UCB1(sigma=1).start(["a", "b"])
    agent.update_many(["a"] * 4 + ["b"] * 95, np.zeros(99))
    assert agent.scores()["a"] == pytest.approx(1.5174, abs=5e-5)
    agent.update("b", 0.0)
    assert agent.scores()["a"] == pytest.approx(math.sqrt(2 * math.log(101) / 4))


def test_ucb1_skips_no_switch_in_a_long_run():
    env = rb.Arms(stats.norm(np.linspace(0, 0.3, 12)))
    rewards = [env.rewards(arm, 20_000, rng=0) for arm in env.names]
    sums, n = np.array([x[0] for x in rewards]), np.ones(12, int)
    for t in range(12, 20_000):
        arm = np.argmax(sums / n + np.sqrt(2 * math.log(1 + t) / n))
        sums[arm] += rewards[arm][n[arm]]
        n[arm] += 1
    assert rb.simulate(env, rb.UCB1(1), 20_000, 1, rng=0).pulls.values.ravel().tolist() == list(n)


def test_kl_ucb():
    def literal(x, t, *_):
        def excess(q):
            kl = special.rel_entr(x.mean(), q) + special.rel_entr(1 - x.mean(), 1 - q)
            return x.size * kl - math.log(t)

        if t == 1 or x.mean() == 1:
            return x.mean()
        return 1 if excess(1 - 1e-15) < 0 else optimize.brentq(excess, x.mean(), 1 - 1e-15)

    follow(rb.KLUCB(), UNIT, 300, literal)


@pytest.mark.parametrize("means", [[0.5, 0.5, 0.49], [0, 0, 0.001], [1, 1, 0.999]])
def test_kl_ucb_rules_out_only_arms_that_would_lose(means):
    env = rb.Arms(stats.bernoulli(means))
    pulls = np.bincount(Table(rb.KLUCB(), 3000, env=env).play(3000))
    assert rb.simulate(env, rb.KLUCB(), 3000, 1, rng=0).pulls.values.ravel().tolist() == list(pulls)


@pytest.mark.parametrize(
    "policy",
    [rb.BootstrapUCB(2), rb.NaiveBootstrapUCB(), rb.BootstrapUCB(2, 70, redraw=True)],
    ids=repr,
)
def test_bootstrap_ucb(policy):
    size = policy.n_resamples

    def literal(x, t, when, arm):
        streams = [
            (SELECTIONS, t // 5 * 2 + min(t % 5, 2), arm, i) if policy.redraw else (UPDATES, s)
            for i, s in enumerate(when)
        ]
        draws = np.sort((x - x.mean()) @ np.array([signs(size, *s) for s in streams]) / x.size)
        quantile = draws[-max(9 * (size + 1) // (10 * (1 + t)), 1)]
        correction = getattr(policy, "sigma", 0) * math.sqrt(2 * math.log(1 + t)) / x.size
        return x.mean() + quantile + correction

    follow(policy, NORMAL, 130, literal, every=3)


@pytest.mark.parametrize("quantile", ["relaxed", "chernoff"])
def test_certified_bootstrap_ucb(quantile):
    a = 2 / 100**2

    def literal(x, *_):
        n, y = x.size, (x - x.mean()) / x.size
        bound = math.sqrt(2 * math.log(2 / a) * (y @ y))
        if quantile == "chernoff" and n > 1:
            rates = np.geomspace(0.1, 1e9, 4000)
            z = np.outer(rates, y)
            bound = (((np.logaddexp(z, -z) - math.log(2)).sum(1) + math.log(2 / a)) / rates).min()
        phi = math.sqrt(2 * math.log(2 / a) / n)
        return x.mean() + bound + math.sqrt(2 * math.log(4 / a) / n) * phi

    policy = rb.CertifiedBootstrapUCB((rci.Symmetric(), rci.SubGaussian(1)), 100, quantile)
    follow(policy, NORMAL, 150, literal, every=7, rtol=1e-5 if quantile == "chernoff" else 1e-9)


def test_the_certified_sub_weibull_bound_is_never_below_the_exact_one():
    agent = rb.CertifiedBootstrapUCB((rci.Symmetric(), rci.SubWeibull(1, 2)), 100).start(1)
    for n in range(1, 80):
        agent.update(0, 0.0)
        exact = math.sqrt(2 * math.log(2e4) / n) * rci.bounds.subweibull_radius(n, 1e-4, 1.0, 2.0)
        assert 1 - 1e-9 <= agent.scores()[0] / exact <= (1.07 if n > 16 else 1 + 1e-9)


@pytest.mark.parametrize("env", [NORMAL, HEAVY, GIANTS], ids=["normal", "heavy", "giants"])
@pytest.mark.parametrize(
    ("constants", "c", "spread", "tail"),
    [("workshop", 9, 2, 19), ("colt", (1 + math.sqrt(2)) ** 2, math.sqrt(2), 10)],
)
def test_adar_ucb(env, constants, c, spread, tail):
    agent = rb.AdaRUCB(constants).start(env.n_arms)
    rewards = [env.rewards(arm, 5000, rng=0).reshape(-1, 2) for arm in env.names]
    pairs, finite = np.zeros(env.n_arms, int), 0
    for tau, arm in enumerate(np.random.default_rng(0).integers(env.n_arms, size=4500), 2):
        agent.update_many([arm, arm], rewards[arm][pairs[arm]])
        pairs[arm] += 1
        if tau % 23:
            continue
        log_term = 3 * math.log(tau)
        for s, both, index in zip(pairs, rewards, agent.scores().values(), strict=True):
            x, other = both[:s].T
            if np.count_nonzero(other) <= c * log_term:
                assert index == math.inf
                continue

            def excess(log_m, other=other, target=c * log_term):
                return np.minimum((other / math.exp(log_m)) ** 2, 1).sum() - target

            threshold = math.exp(optimize.brentq(excess, -30, 120, xtol=1e-13))
            y = np.where(abs(x) <= threshold, x, 0)
            radius = (
                spread * math.sqrt(y.var(ddof=1) * log_term / s) + tail * threshold * log_term / s
            )
            assert index == pytest.approx(y.mean() + radius, rel=1e-8, abs=1e-8)
            finite += 1
    assert finite > 100


def test_adar_ucb_plays_in_pairs():
    arms = Table(rb.AdaRUCB(), 3000, env=NORMAL).play(3000)
    assert arms[::2] == arms[1::2]


@pytest.mark.parametrize("env", [HEAVY, GIANTS], ids=["heavy", "giants"])
@pytest.mark.parametrize(("p", "u"), [(1.1, 5), (2, 0.05)])
def test_robust_ucb_truncated(env, p, u):
    def literal(x, t, *_):
        log_term = 2 * math.log(max(t, 2))
        kept = abs(x) <= (u * np.arange(1, x.size + 1) / log_term) ** (1 / p)
        return (x * kept).mean() + 4 * u ** (1 / p) * (log_term / x.size) ** ((p - 1) / p)

    follow(rb.RobustUCB(p, u), env, 900, literal, every=3)


@pytest.mark.parametrize("p", [1.1, 2])
def test_robust_ucb_median_of_means(p):
    def literal(x, t, *_):
        log_term = math.log(math.exp(1 / 8) * max(t, 2) ** 2)
        k = int(8 * log_term)
        if x.size < 2 * k:
            return math.inf
        blocks = x[: x.size // k * k].reshape(k, -1).mean(axis=1)
        return np.median(blocks) + 36 ** (1 / p) * (16 * log_term / x.size) ** ((p - 1) / p)

    follow(rb.RobustUCB(p, 3, "median-of-means"), HEAVY, 3000, literal, every=13)


def five_bits(n):
    return int(f"{n:b}"[:5].ljust(n.bit_length(), "0"), 2)


def test_robust_ucb_catoni():
    def literal(x, t, *_):
        n, log_term = five_bits(x.size), 2 * math.log(2) * math.ceil(math.log2(max(t, 2)))
        if n < 4 * log_term:
            return math.inf
        rate = math.sqrt(2 * log_term / (n * (3 + 6 * log_term / (n - 2 * log_term))))

        def influence(centre):
            y = rate * (x[:n] - centre)
            return np.sum(np.sign(y) * np.log1p(abs(y) + y * y / 2))

        return optimize.brentq(influence, x.min(), x.max()) + 2 * math.sqrt(3 * log_term / n)

    follow(rb.RobustUCB(2, 3, "catoni"), HEAVY, 1200, literal, every=13)


def test_an_order_above_two_is_used_as_two():
    np.testing.assert_array_equal(
        regret(NORMAL, rb.RobustUCB(4, 16), 2000), regret(NORMAL, rb.RobustUCB(2, 4), 2000)
    )


def test_ucb_of_a_method():
    def literal(x, t, *_):
        level = 1 - min(2.0 ** -math.ceil(math.log2(1 + t)), 0.25)
        x = x[: five_bits(x.size)]
        return math.inf if x.size < 2 else x.mean() + stats.t.ppf(level, x.size - 1) * stats.sem(x)

    follow(rb.UCB("t"), NORMAL, 300, literal, every=5)


@pytest.mark.parametrize(("constant", "pulls"), [(0, 85), (2, 890)])
@pytest.mark.parametrize("assume", [None, rci.Bounded(low=0)])
def test_ucb_with_no_upper_limit_judges_a_constant_arm_by_its_mean(constant, pulls, assume):
    arms = rb.Arms([[constant], stats.gamma(100, scale=0.01)])
    ds = rb.simulate(arms, rb.UCB(assume=assume), 900, 1, rng=0)
    assert ds.pulls.sel(arm=0).item() == pytest.approx(pulls, abs=9)


def test_ucb_takes_a_users_function_and_calls_it_rarely():
    levels = []

    def interval(x, confidence_level):
        levels.append(confidence_level)
        return rci.mean_ci(x, method="t", confidence_level=confidence_level)

    expected = regret(NORMAL, rb.UCB("t"), 4000)
    np.testing.assert_array_equal(regret(NORMAL, rb.UCB(interval), 4000), expected)
    assert len(levels) < 500


@pytest.mark.parametrize("env", [NORMAL, rb.Arms(stats.poisson([1, 1.2, 1.3, 0.1]))])
def test_lb_sda(env):
    rewards = [env.rewards(arm, 2000, rng=0) for arm in env.names]
    priority = [stream(0, 0, 0, arm) for arm in env.names]
    n, played, number = [0] * env.n_arms, [], 1
    due = list(env.names)
    while len(played) < 1500:
        for arm in sorted(due, key=lambda arm: (-n[arm], priority[arm]), reverse=True):
            played.append(arm)
            n[arm] += 1
        number += 1
        sums = [math.fsum(x[:count]) for x, count in zip(rewards, n, strict=True)]
        leader = max(env.names, key=lambda arm: (n[arm], sums[arm], priority[arm]))
        due = [
            arm
            for arm in set(env.names) - {leader}
            if n[arm] <= math.sqrt(math.log(number))
            or sums[arm] >= math.fsum(rewards[leader][n[leader] - n[arm] : n[leader]])
        ] or [leader]
    assert Table(rb.LBSDA(), 2000, env=env).play(len(played)) == played


def draws_of(policy, rewards, size=4000):
    agent = policy.start(1, rng=0)
    agent.update_many([0] * len(rewards), rewards)
    return np.array([(agent.scores()[0], agent.select())[0] for _ in range(size)])


def test_gaussian_thompson_draws_from_the_posterior():
    draws = draws_of(rb.GaussianThompson(3), [1, 2, 3, 6])
    assert stats.kstest(draws, stats.norm(3, 1.5).cdf).pvalue > 0.001


def test_beta_thompson_draws_from_the_posterior_and_tosses_coins():
    assert (
        stats.kstest(draws_of(rb.BetaThompson(), [1, 0, 0, 0]), stats.beta(2, 4).cdf).pvalue > 0.001
    )
    mean = draws_of(rb.BetaThompson(), [0.3] * 10_000, 100).mean()
    assert stats.binomtest(round(mean * 10_000), 10_000, 0.3).pvalue > 0.001


@pytest.mark.parametrize(
    ("policy", "rewards"),
    [
        (rb.Giro(), [1.0] * 3 + [0.0] * 60),
        (rb.Giro(a=2), [0.2, 0.9, 5.0]),
        (rb.Giro(exact=True), np.r_[np.linspace(0, 1, 50), 1000]),
        (rb.Giro(), np.linspace(0, 1, 33) ** 3),
        (rb.Giro(), np.random.default_rng(0).lognormal(0, 1, 40)),
    ],
    ids=["binary", "short", "exact", "approximate", "approximate and skewed"],
)
def test_giro_draws_the_mean_of_a_resample(policy, rewards):
    pads = [0, 1] if max(rewards) <= 1 else np.mean(rewards) + np.std(rewards) * np.array([-1, 1])
    padded = np.r_[rewards, np.tile(pads, policy.a * len(rewards))]
    literal = np.random.default_rng(0).choice(padded, (20_000, padded.size)).mean(axis=1)
    ours = draws_of(policy, rewards)
    assert stats.ks_2samp(ours.round(9), literal.round(9)).pvalue > 0.001
    assert stats.skew(ours) == pytest.approx(stats.skew(literal), abs=0.15)


@pytest.mark.parametrize(
    "laws",
    [
        stats.norm([0, 50], 100),
        stats.norm([-1e6, 5 - 1e6], 10),
        [[50], [0, 100, 100]],
        [[5], [5, 99]],
    ],
    ids=["wide", "far off", "a sure reward", "equal at first"],
)
def test_giro_does_not_lock_on_to_a_wrong_arm_far_outside_0_to_1(laws):
    pulls = rb.simulate(rb.Arms(laws), rb.Giro(), 2000, 300, rng=0, record=1).pulls
    assert (pulls.sel(arm=1) < 1000).sum() <= 3
