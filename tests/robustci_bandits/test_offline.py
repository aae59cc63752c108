import enum
import itertools
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import robustci as rci
import robustci_bandits as rb
from robustci_bandits.importance.betting import _STAKES, Bets

UNIT = rci.Bounded(0, 1)
ARMS = ["a", "b", "c"]
MEANS = np.array([0.2, 0.5, 0.9])
TARGET = {"a": 0.1, "b": 0.3, "c": 0.6}
VALUE = 0.71
BOTH = pytest.mark.parametrize("assume", [None, UNIT])


def make_log(n=2000, chances=(0.6, 0.3, 0.1), seed=0, means=MEANS):
    rng = np.random.default_rng(seed)
    arms = rng.choice(3, n, p=chances)
    rewards = (rng.random(n) < means[arms]).astype(float)
    return {"arm": np.array(ARMS)[arms], "probability": np.array(chances)[arms], "reward": rewards}


def misses_too_often(intervals, truth):
    missed = [not low <= truth <= high for low, high in intervals]
    return stats.binomtest(sum(missed), len(missed), 0.05, "greater").pvalue < 0.01


@pytest.fixture
def log():
    return pd.DataFrame(make_log())


def test_the_estimates_are_their_formulas(log):
    w, r = log.arm.map(TARGET) / log.probability, log.reward
    model = {"c": 0.8, "a": 0.3, "b": 0.4}
    robust = 0.03 + 0.12 + 0.48 + (w * (r - log.arm.map(model))).mean()
    assert rb.evaluate(log, TARGET).estimate == pytest.approx((w * r).sum() / w.sum())
    assert rb.evaluate(log, TARGET, estimator="ips").estimate == pytest.approx((w * r).mean())
    assert rb.evaluate(log, TARGET, predictions=model).estimate == pytest.approx(robust)
    gain = rb.evaluate(log, TARGET, predictions=model, against="logged")
    assert gain.estimate == pytest.approx(robust - r.mean())


def test_a_large_log_gets_the_delta_method():
    log = pd.DataFrame(make_log(200_000))
    w, ci = log.arm.map(TARGET) / log.probability, rb.evaluate(log, TARGET)
    error = np.sqrt(((w * (log.reward - ci.estimate)) ** 2).sum()) / w.sum()
    assert ci.high - ci.low == pytest.approx(2 * 1.96 * error, rel=0.02)
    assert (ci.guarantee, ci.reason, ci.pvalue, ci.n) == ("asymptotic", None, None, 200_000)


@BOTH
def test_every_kind_of_log_and_target_agrees(log, assume):
    columns = {arm: np.full(len(log), TARGET[arm]) for arm in "cab"}
    per_row = log.arm.map(TARGET)
    targets = [pd.Series(TARGET), per_row, per_row.tolist(), pl.Series(per_row), columns]
    targets += [pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)]
    logs = [make_log(), log.to_dict("list"), pl.DataFrame(log), pa.table(log)]
    logs += [log.astype({"arm": pd.CategoricalDtype(["z", *ARMS]), "reward": bool})]
    expected = pytest.approx(tuple(rb.evaluate(log, TARGET, assume=assume)))
    for table, target in [*((log, t) for t in targets), *((table, TARGET) for table in logs)]:
        assert tuple(rb.evaluate(table, target, assume=assume)) == expected
    numbered = {"k": log.arm.map(ARMS.index), "p": log.probability, "y": log.reward}
    matrix = np.tile(list(TARGET.values()), (len(log), 1))
    for target in matrix, pl.DataFrame(matrix, ["0", "1", "2"]):
        found = rb.evaluate(numbered, target, arm="k", probability="p", reward="y", assume=assume)
        assert tuple(found) == expected


def test_arms_need_not_sort(log):
    names = {"a": 1, "b": ("b", 2), "c": enum.Enum("Arm", "C").C}
    arms, target = [names[arm] for arm in log.arm], {names[arm]: TARGET[arm] for arm in ARMS}
    for table in log.assign(arm=arms), make_log() | {"arm": arms}:
        assert rb.evaluate(table, target) == rb.evaluate(log, TARGET)


@pytest.mark.parametrize(
    "options",
    [{}, {"estimator": "ips"}, {"predictions": dict.fromkeys(ARMS, 0.4)}, {"assume": UNIT}],
    ids=str,
)
@pytest.mark.parametrize("rare", [0.1, 0.004, 0.0002])
def test_it_covers_whether_or_not_the_large_weights_are_seen(options, rare):
    logs = [make_log(500, (0.7 - rare, 0.3, rare), seed) for seed in range(150)]
    assert not misses_too_often([rb.evaluate(log, TARGET, **options) for log in logs], VALUE)
    gains = [rb.evaluate(log, TARGET, against="logged", **options) for log in logs]
    assert not misses_too_often(gains, VALUE - MEANS @ (0.7 - rare, 0.3, rare))


def test_a_plain_interval_of_the_weighted_rewards_does_not():
    logs = [pd.DataFrame(make_log(500, (0.696, 0.3, 0.004), seed)) for seed in range(150)]
    weighted = [log.arm.map(TARGET) / log.probability * log.reward for log in logs]
    assert misses_too_often([rci.mean_ci(x, method="t") for x in weighted], VALUE)


def test_a_good_model_narrows_the_interval():
    rng, log = np.random.default_rng(1), make_log()
    model = pd.DataFrame(rng.normal(size=(2000, 3)), columns=ARMS)
    log["reward"] = model.to_numpy()[np.arange(2000), np.searchsorted(ARMS, log["arm"])]
    log["reward"] += rng.normal(0, 0.1, 2000)
    plain, robust = rb.evaluate(log, TARGET), rb.evaluate(log, TARGET, predictions=model)
    assert 0 in robust
    assert robust.high - robust.low < 0.5 * (plain.high - plain.low)


def test_a_model_may_be_wrong_just_where_the_weights_are_heavy():
    def interval(seed):
        rng = np.random.default_rng(seed)
        rare, careless = rng.random((2, 5000)) < [[0.02], [0.5]]
        chance = np.where(rare, 0.015, np.where(careless, 0.02, 1))
        played = rng.random(5000) < chance
        log = {"arm": played * 1, "probability": np.where(played, chance, 1 - chance)}
        model = np.column_stack([np.zeros(5000), np.where(rare, 0, 1)])
        return rb.evaluate(log | {"reward": played}, {1: 1}, predictions=model)

    assert not misses_too_often([interval(seed) for seed in range(60)], 1)


@pytest.mark.parametrize("predictions", [None, {0: 0, 1: 0.95}])
def test_contexts_in_which_the_targets_arm_was_never_tried_may_pay_anything(predictions):
    """They are 2% of all. The weights' mean does not show it, but the logged probabilities do."""

    def interval(seed):
        rng = np.random.default_rng(seed)
        rare = rng.random(5000) < 0.02
        chance = np.where(rare, 1e-4, 0.5)
        played = rng.random(5000) < chance
        log = {"arm": played * 1, "probability": np.where(played, chance, 1 - chance)}
        log["reward"] = ~rare & (rng.random(5000) < 0.95)
        return rb.evaluate(log, {1: 1}, predictions=predictions)

    intervals = [interval(seed) for seed in range(40)]
    assert not misses_too_often(intervals, 0.98 * 0.95)
    assert np.median([high - low for low, high in intervals]) < 0.05


@pytest.mark.parametrize("against", [None, "logged", {"a": 1}])
@pytest.mark.parametrize("bounded", [False, True])
def test_the_units_of_the_rewards_do_not_matter(log, against, bounded):
    def ends(origin, unit):
        assume = rci.Bounded(*sorted([origin, origin + unit])) if bounded else None
        moved = log.assign(reward=origin + unit * (0.1 + 0.8 * log.reward))
        found = rb.evaluate(moved, TARGET, against=against, assume=assume)
        return sorted((end - origin * (against is None)) / unit for end in found)

    for origin, unit in (1000, 50), (0, -3), (0, 1e-200), (0, 1e90):
        assert ends(origin, unit) == pytest.approx(ends(0, 1))


@BOTH
def test_near_policies_differ_by_little(log, assume):
    near = {"a": 0.12, "b": 0.3, "c": 0.58}
    gain = rb.evaluate(log, TARGET, against=near, assume=assume)
    assert 0 < gain.low < 0.014 < gain.high < 0.03
    back = rb.evaluate(log, near, against=TARGET, assume=assume)
    assert (-back.high, -back.low) == pytest.approx(tuple(gain))
    same = rb.evaluate(log, TARGET, against=TARGET, assume=assume)
    assert -0.01 < same.low <= 0 <= same.high < 0.01
    assert same.pvalue == 1


@BOTH
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_the_pvalue_is_where_the_interval_reaches_zero(assume, alternative):
    options = {"against": {"b": 1}, "assume": assume, "alternative": alternative}
    log = make_log(600)
    pvalue = pickle.loads(pickle.dumps(rb.evaluate(log, TARGET, **options))).pvalue
    assert 0 not in rb.evaluate(log, TARGET, confidence_level=1 - pvalue * 1.01, **options)
    assert 0 in rb.evaluate(log, TARGET, confidence_level=1 - pvalue * 0.99, **options)


def test_each_end_needs_its_own_limit(log):
    low = rb.evaluate(log, TARGET, assume=rci.Bounded(low=0), alternative="greater")
    both = rb.evaluate(log, TARGET, assume=UNIT, confidence_level=0.9)
    assert (low.guarantee, low.low, low.high) == ("finite-sample", both.low, math.inf)
    assert rb.evaluate(log, TARGET, assume=rci.Bounded(low=0)).guarantee == "asymptotic"


def test_every_look_holds_together():
    def hull(seed, **options):
        log = make_log(2000, (0.2, 0.3, 0.5), seed)
        parts = ({k: v[:n] for k, v in log.items()} for n in np.geomspace(50, 2000, 15).astype(int))
        lows, highs = zip(*(rb.evaluate(part, TARGET, **options) for part in parts), strict=True)
        return max(lows), min(highs)

    assert misses_too_often([hull(seed) for seed in range(100)], VALUE)
    for assume in None, UNIT:
        hulls = [hull(seed, sequential=True, assume=assume) for seed in range(60)]
        assert not misses_too_often(hulls, VALUE)
    assert rb.evaluate(make_log(), TARGET, sequential=True, assume=UNIT).guarantee == "anytime"


def test_the_bound_is_where_the_bets_have_won():
    values = np.random.default_rng(2).pareto(1.2, 3000)
    bets = Bets(values, False)

    def capital(mean):
        return np.exp(bets.log_weights) @ (1 + np.outer(_STAKES, values / mean - 1)).prod(1)

    assert capital(bets.bound(0.025)) >= 40 > capital(1.01 * bets.bound(0.025))


@pytest.mark.parametrize("chance", [0.02, 0.3, 0.9])
def test_the_exact_error_of_the_bound_is_below_its_level(chance):
    n, wins = 60, np.arange(61)
    for bound in Bets.bound, Bets.drifting_bound:
        ends = np.array([bound(Bets((np.arange(n) < k) / chance, False), 0.1) for k in wins])
        assert 0 < stats.binom.pmf(wins, n, chance)[ends > 1].sum() <= 0.1


@BOTH
def test_an_arm_that_was_never_logged_may_pay_anything(assume):
    log = make_log(chances=(0.5, 0.5, 0))
    ci = rb.evaluate(log, TARGET, assume=assume)
    assert ci.low < 0.17 < 0.77 < ci.high < 0.9
    assert "'c', which the log never did" in ci.reason
    by_row = rb.evaluate(log, pd.Series(log["arm"]).map(TARGET), assume=assume)
    assert tuple(by_row) == pytest.approx(tuple(ci))
    assert "average 0.4" in by_row.reason or "average 0.39" in by_row.reason
    assert tuple(rb.evaluate(log, {"c": 1}, assume=assume)) == (0, 1)


def test_with_no_limits_such_an_arm_leaves_it_unbounded():
    log = make_log(chances=(0.5, 0.5, 0))
    log["reward"] *= 7
    ci = rb.evaluate(log, TARGET)
    assert tuple(ci) == (-math.inf, math.inf)
    assert "Bounded" in ci.reason
    assert rb.evaluate(log, TARGET, assume=rci.Bounded(low=0)).low > 0.9


@BOTH
def test_wrong_probabilities_are_noticed(log, assume):
    ci = rb.evaluate(log.assign(probability=log.probability / 2), TARGET, assume=assume)
    assert VALUE in ci
    assert "Check the logged probabilities" in ci.reason


@BOTH
@pytest.mark.parametrize("n", [1, 2, 5, 40])
@pytest.mark.parametrize("against", [None, "logged"])
def test_tiny_and_constant_logs_claim_little(n, assume, against):
    for reward, estimator in itertools.product([0, 1, 0.5], ["snips", "ips"]):
        log = {"arm": ["a"] * n, "probability": [1] * n, "reward": [reward] * n}
        ci = rb.evaluate(log, {"a": 1}, assume=assume, against=against, estimator=estimator)
        assert (0 if against else reward) in ci
        assert ci.high - ci.low > min(3 / n, 0.5)


def test_the_logging_policy_is_bounded_as_one_whose_mean_may_drift():
    rates = np.linspace(0.1, 0.9, 4000)
    log = {"arm": [0] * 4000, "probability": [1] * 4000}
    log["reward"] = 3 + 2 * (np.random.default_rng(0).random(4000) < rates)
    ci = rb.evaluate(log, "logged", assume=rci.Bounded(3, 5))
    assert 3.85 < ci.low < 4 < ci.high < 4.15
    one_limit = rb.evaluate(log, "logged", assume=rci.Bounded(low=3), alternative="greater")
    assert (ci.guarantee, one_limit.guarantee) == ("finite-sample", "asymptotic")


def test_awaited_rewards(log):
    late = log.assign(reward=log.reward.mask(log.index % 5 == 0))
    for assume in None, UNIT:
        with pytest.raises(ValueError, match=r"reward\[0\] is missing, one of 400"):
            rb.evaluate(late, TARGET, assume=assume)
    frame = pd.DataFrame(TARGET, log.index)
    dropped = rb.evaluate(late, frame, predictions=frame, nan_policy="omit")
    assert dropped == rb.evaluate(late.dropna(), frame[late.reward.notna()], predictions=TARGET)
    ci = rb.evaluate(late, TARGET, assume=UNIT, nan_policy="omit")
    assert ci.low == rb.evaluate(late.fillna(0), TARGET, assume=UNIT).low
    assert ci.high == rb.evaluate(late.fillna(1), TARGET, assume=UNIT).high
    assert ci.n == 2000
    assert "400 awaited" in ci.reason


@pytest.mark.parametrize("against", [None, "logged", {"a": 1}])
@pytest.mark.parametrize("assume", [UNIT, rci.Bounded(low=0)])
def test_under_limits_it_may_be_the_reward_that_makes_a_row_late(log, against, assume):
    truth = VALUE - {"None": 0, "logged": 0.36}.get(str(against), 0.2)
    for late in log.reward == 0, log.reward == 1, log.reward >= 0:
        awaited = log.assign(reward=log.reward.mask(late))
        ci = rb.evaluate(awaited, TARGET, against=against, assume=assume, nan_policy="omit")
        assert truth in ci


def changed(column, value):
    log = pd.DataFrame(make_log(10)).astype(object)
    log.loc[3, column] = value
    return {"log": log}


ROWS = np.full((10, 3), 1 / 3)
FRAME = pd.DataFrame(ROWS, columns=ARMS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[(changed("probability", p), r"probability\[3\] is") for p in (0, -1, 1.1, None, 1e-300)],
        (changed("reward", math.inf), r"reward\[3\] is inf"),
        (changed("reward", "1"), "text"),
        (changed("reward", 2) | {"assume": UNIT}, r"reward\[3\] is 2, outside Bounded\(0, 1\)"),
        (changed("arm", None), r"arm\[3\] is missing"),
        ({"log": pl.DataFrame(make_log(2) | {"arm": ["a", None]})}, r"arm\[1\] is missing"),
        ({"log": make_log(0)}, "one row or more"),
        ({"log": [1, 2]}, "log is a list"),
        ({"log": pl.LazyFrame(make_log(10))}, "in memory"),
        ({"log": make_log(10) | {"reward": [None] * 10}, "nan_policy": "omit"}, "All 10"),
        ({"reward": "clicks"}, "not a column"),
        ({"target": {"a": 0.5, "b": 0.4}}, "target sums to 0.9"),
        ({"target": {"a": 1.5, "b": -0.5}}, "target holds -0.5"),
        ({"target": {"a": math.nan}}, "target holds nan"),
        ({"target": {}}, "empty"),
        ({"target": "a"}, "Pass a mapping"),
        ({"target": rb.AutoPolicy()}, "an agent"),
        ({"target": [0.5] * 9}, "10 rows"),
        ({"target": [2] * 10}, r"target\[0\] is 2"),
        ({"target": FRAME * 2}, "Row 0 of target sums to 2"),
        ({"target": FRAME[::-1]}, "indexes"),
        ({"target": FRAME.a[::-1]}, "indexes"),
        ({"target": FRAME.set_axis(["a", "a", "b"], axis=1)}, "one for each arm"),
        ({"against": {"a": 2}}, "against sums to 2"),
        ({"estimator": "dm"}, "Choose from"),
        ({"estimator": "dr"}, "Pass predictions"),
        ({"estimator": "ips", "predictions": FRAME}, "uses no predictions"),
        ({"predictions": FRAME[["a", "b"]]}, "nothing for the arm 'c'"),
        ({"predictions": FRAME * math.nan}, "Row 0 of predictions"),
        ({"predictions": FRAME.a}, "predictions"),
        ({"predictions": FRAME, "target": FRAME.a}, "that of every arm"),
        ({"assume": rci.Bounded(0, 1e308)}, "limit 1e"),
        ({"sequential": "yes"}, "True or False"),
        ({"nan_policy": "propagate"}, "Choose from"),
        ({"confidence_level": 95}, "pass 0.95"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        rb.evaluate(**{"log": pd.DataFrame(make_log(10)), "target": TARGET} | arguments)
