"""A linear policy with no parameters, which finds the units of its features and its rewards."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.runtime.compiling import kernel_with
from robustci_bandits.policies._each_arm import for_each_arm
from robustci_bandits.policies._extremes import (
    Extremes,
    add_value,
    cap,
    capped_reward,
    exchange,
    is_explained,
    new_extremes,
)
from robustci_bandits.policies._parameters import require_state
from robustci_bandits.policies._ridge import Fit, add_row, new_fit, once_learnt, predict
from robustci_bandits.policies._stacks import layer, stack
from robustci_bandits.policies.base import LinearPolicy
from robustci_bandits.policies.tally import Reals, Tally, compiled, inlined

#: Chosen on the fitting half of benchmarks/labelled_tables.py. The second is `AutoPolicy`'s too.
_RIDGE, _REACH = 0.3, 8.0
#: Until the next refit, a standardised feature counts as at most this large.
_FARTHEST = 1e6


class Moments(NamedTuple):
    """Of each model's rows that are not `Extremes`. A row holds the features, 1 and the reward."""

    counts: Reals
    means: Reals
    products: Reals  # The sums of products about those means: an upper triangle.


class AutoLinearState(NamedTuple):
    moments: Moments
    extremes: Extremes
    rewards: Reals  # The `add_value` sums of each model's rewards, with none capped.
    centres: Reals  # The fits are in terms of ``(row - centres) * scales``.
    scales: Reals  # 0 for a feature that has not yet varied.
    fits: Fit  # A stack.
    errors: Reals  # Each fit's penalised sum of squared residuals.
    row: Reals
    work: Reals


@dataclass(frozen=True)
class AutoLinear(LinearPolicy):
    """Ridge regression with an upper bound, for features and rewards in any units.

    Each feature is standardised by the rows so far and divided by ``sqrt(d)``, and an intercept is
    added. The rewards are centred. With a ridge of 0.3, such a row ``z`` scores::

        zᵀθ + s sqrt(h log(1 + 8 h (t/K + 1) / (d + 1)))        where h = zᵀV⁻¹z

    ``K`` is the number of models: one for each arm if the arms share a context, and otherwise 1.
    ``s`` is the residual deviation of the arm's model or of all together, whichever is larger. An
    arm whose rewards are all equal is played until it has ``sqrt(t/K)`` of them, since it may pay
    rarely and much. The fits are made anew from their sums, in the latest units, whenever the
    rewards have grown by a third or a half. No bound on its regret is proved.

    A lone wild value is capped, until a second like it comes. A reward is wild if it lies farther
    from the mean than the root of the others' sum of squared deviations, and a feature's value if
    it lies ``sqrt(t)`` times as far out as any other. A row that is far out in both is believed. A
    column with two values is never capped.

    Examples
    --------
    >>> agent = AutoLinear().start(n_features=1, arms=["coat", "hat"], rng=0)
    >>> for kelvin in [270, 300] * 30:
    ...     arm = agent.select([kelvin])
    ...     agent.update(arm, (arm == "coat") == (kelvin < 285), context=[kelvin])
    >>> agent.select([[265], [305]])
    ['coat', 'hat']
    """

    deterministic = True

    def variant(self) -> "_AutoLinear":
        return _AutoLinear()

    def init(self, n_features: int, n_models: int = 1) -> AutoLinearState:
        m, size = n_models, n_features + 2
        require_state(2 * (m + 3) * size**2, AutoLinear(), "Pass fewer arms or features.")
        moments = Moments(np.zeros(m), np.zeros((m, size)), np.zeros((m, size, size)))
        seen = moments, new_extremes(size), np.zeros((m, 4))
        centres, scales, row = np.zeros((3, size))
        scales[-2:] = 1.0
        fits, work = stack(new_fit(self, size - 1, _RIDGE), m), np.zeros((size, 2 * size))
        return AutoLinearState(*seen, centres, scales, fits, np.zeros(m), row, work)

    @staticmethod
    @compiled
    def scores(state: AutoLinearState, tally: Tally) -> None:
        counts, z, centre = state.rewards[:, 0], state.row[:-1], state.centres[-1]
        rows, pooled = tally.t / counts.size, 0.0
        for model in range(counts.size):
            pooled += state.errors[model] / max(tally.t, 1)
        for arm in range(tally.scores.size):
            if arm < tally.columns.shape[1]:
                _standardise(state, tally.columns[:, arm], tally.t)
            model, pending = min(arm, counts.size - 1), tally.pending[arm] * tally.waiting
            mean, square = predict(layer(state.fits, model), z)
            square = once_learnt(square, pending)
            variance = max(state.errors[model] / max(counts[model], 1), pooled)
            # While all rewards are equal, any unit will do that rounding does not lose.
            deviation = math.sqrt(variance) if pooled > 0 else 1 + abs(centre)
            level = math.log1p(_REACH * (rows + 1) * square / z.size)
            tally.scores[arm] = centre + (mean + deviation * math.sqrt(level * square))
            constant = counts.size > 1 and state.rewards[model, 2] == 0
            if constant and pooled > 0 and counts[model] + pending < math.sqrt(rows):
                tally.scores[arm] = math.inf

    @staticmethod
    @compiled
    def update(state: AutoLinearState, tally: Tally, arm: int, reward: float) -> None:
        x, t = tally.columns[:, min(arm, tally.columns.shape[1] - 1)], tally.t
        model, row = min(arm, state.errors.size - 1), state.row
        sums, pulls = state.extremes.counted, state.rewards[:, 0]
        add_value(state.rewards[model], reward)
        for j in range(x.size):
            row[j] = x[j]
        row[-2], row[-1] = 1.0, reward
        explained = is_explained(sums, row)
        capped = reward if explained else capped_reward(sums[-1], reward, pulls[model])
        add_value(sums[-1], capped)
        for j in range(x.size):
            add_value(sums[j], x[j])
        owner = exchange(state.extremes, row, model)
        if owner >= 0:
            _add_moments(state.moments, owner, row)
        refit = t // (t & -t) <= 3  # At 1, 2, 3, 4, 6, 8, 12 and so on.
        if refit:
            cap(state.extremes, pulls)
        for j in range(x.size):
            # A feature that varies for the first time is 0 in every fit, whatever its scale.
            if (refit or state.scales[j] == 0) and sums[j, 2] > 0:
                state.scales[j] = math.sqrt(t / x.size) / math.sqrt(sums[j, 2])
        if refit:
            for j in range(row.size):
                state.centres[j] = sums[j, 1] * (j != x.size)
            for other in range(state.errors.size):
                if pulls[other]:
                    state.errors[other] = _refit(state, other)
        else:
            _standardise(state, x, t)
            fit = layer(state.fits, model)
            residual, leverage = add_row(fit, row[:-1], capped - state.centres[-1])
            state.errors[model] += (residual / math.sqrt(1 + leverage)) ** 2


@dataclass(frozen=True)
class _AutoLinear(AutoLinear):
    n_models: int = 1

    def init(self, n_features: int) -> AutoLinearState:  # type: ignore[override]
        return super().init(n_features, self.n_models)


@for_each_arm.register
def _with_shared_units(policy: _AutoLinear, n_arms: int) -> _AutoLinear:
    return _AutoLinear(n_arms)


@inlined
def _standardise(state: AutoLinearState, x: Reals, t: int) -> None:
    """Put `x` in ``state.row``, in the fits' terms."""
    novel = math.sqrt(t / x.size)  # About what a feature will be as it first varies.
    for j in range(x.size):
        gap, scale = x[j] - state.centres[j], state.scales[j]
        state.row[j] = min(max(gap * scale, -_FARTHEST), _FARTHEST) if scale else novel * (gap != 0)
    state.row[x.size] = 1.0


@kernel_with(forceinline=False)
def _add_moments(moments: Moments, model: int, row: Reals) -> None:
    """Welford's update, which no offset can spoil. It changes `row`."""
    moments.counts[model] += 1
    n, means = moments.counts[model], moments.means[model]
    for j in range(row.size):
        row[j] -= means[j]
        means[j] += row[j] / n
    for i in range(row.size):
        value, products, others = row[i] * (1 - 1 / n), moments.products[model, i][i:], row[i:]
        for j in range(others.size):
            products[j] += value * others[j]


@kernel_with(forceinline=False)
def _refit(state: AutoLinearState, model: int) -> float:
    """Make a fit anew from its moments and extreme rows, and return its entry in `errors`.

    With ``V = LLᵀ``, elimination turns the identity, beside the normal equations, into ``L⁻¹``,
    and the row of the rewards into the penalised sum of squares and ``-θ``.
    """
    moments, scales, z, work = state.moments, state.scales, state.row, state.work
    size, fit = z.size, layer(state.fits, model)
    for i in range(size):
        z[i] = (moments.means[model, i] - state.centres[i]) * scales[i]
    for i in range(size):
        for j in range(size):
            about_mean = moments.products[model, i, j] * scales[i] * scales[j]
            work[i, j] = about_mean + moments.counts[model] * z[i] * z[j]
            work[i, size + j] = i == j
        work[i, i] += _RIDGE * (i < size - 1)
    for slot in range(len(state.extremes.rows)):
        if state.extremes.models[slot] == model:
            for i in range(size):
                z[i] = (state.extremes.capped[slot, i] - state.centres[i]) * scales[i]
            for i in range(size):
                for j in range(size):
                    work[i, j] += z[i] * z[j]
    for i in range(size - 1):
        stop, shrink = size + i + 1, 1 / math.sqrt(max(work[i, i], _RIDGE))
        for j in range(i, stop):
            work[i, j] *= shrink
        for k in range(i + 1, size):
            value, pivot, other = work[i, k], work[i][k:stop], work[k][k:stop]
            for j in range(other.size):
                other[j] -= value * pivot[j]
    for i in range(size - 1):
        fit.theta[i] = -work[-1, size + i]
        for j in range(size - 1):
            fit.root[i, j] = work[j, size + i]
    return max(work[-1, size - 1], 0.0)
