"""The online ridge fit that the linear policies share: ``V = XᵀX + λI`` and ``θ = V⁻¹Xᵀy``."""

import math
from typing import NamedTuple

import numpy as np

from robustci.runtime.compiling import kernel, kernel_with
from robustci_bandits.policies._parameters import require_state
from robustci_bandits.policies.base import BasePolicy, LinearPolicy
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Reals, Tally, inlined

LOG_DET, _LEVERAGE, _RESIDUAL, _ARM, _SCALE, _SEEN = range(6)
#: The rounds after which fixed arms get their fits and widths afresh, before rounding adds up.
_REFRESH = 256


class RidgePolicy(LinearPolicy):
    """A linear policy on a `Fit`."""

    ridge: float | None

    def ridge_for(self, n_features: int) -> float:
        return self.ridge or 1.0

    def largest_feature(self) -> float:
        # A larger row would cancel all but four digits of the root in its first update.
        return min(1e12 * math.sqrt(self.ridge_for(1)), LARGEST)


class Fit(NamedTuple):
    root: Reals  # V⁻¹ = root @ root.T
    theta: Reals
    work: Reals
    scalars: Reals  # log det(V / λ), then what `upper_bounds` needs of the latest row.


def new_fit(policy: BasePolicy, d: int, ridge: float) -> Fit:
    require_state(d * d, policy, "Pass fewer features.")
    scalars = np.zeros(6)
    scalars[_SEEN] = -math.inf
    return Fit(np.eye(d) / math.sqrt(ridge), np.zeros(d), np.zeros((2, d)), scalars)


@inlined
def learn(fit: Fit, tally: Tally, arm: int, reward: float) -> None:
    """Add the arm's row to the fit."""
    leverage = add_row(fit, tally.columns[:, arm], reward)[1]
    fit.scalars[LOG_DET] += math.log1p(leverage)
    fit.scalars[_LEVERAGE], fit.scalars[_RESIDUAL] = leverage, reward - tally.spare[0, arm]


@inlined
def add_row(fit: Fit, x: Reals, reward: float) -> tuple[float, float]:
    """Add `x` to the fit. For the old one, return its residual and ``xᵀV⁻¹x``, and leave ``V⁻¹x``
    in ``work[0]``.

    This is Potter's square-root form: whatever the rounding, ``V⁻¹`` stays symmetric and cannot
    turn indefinite.
    """
    root, theta = fit.root, fit.theta
    d, gain, image = theta.size, fit.work[0], fit.work[1]
    residual, leverage = reward, 0.0
    for j in range(d):
        residual -= x[j] * theta[j]
        image[j] = 0.0
    for i in range(d):
        value, row = x[i], root[i]
        for j in range(d):
            image[j] += value * row[j]
    for j in range(0, d, 2):  # Seeded choices depend on this order of summing.
        leverage += image[j] ** 2 + (image[j + 1] ** 2 if j + 1 < d else 0.0)
    step, shrink = residual / (1 + leverage), 1 / (1 + leverage + math.sqrt(1 + leverage))
    for i in range(d):
        value, row = 0.0, root[i]
        for j in range(d):
            value += row[j] * image[j]
        gain[i], theta[i] = value, theta[i] + value * step
    for i in range(d):
        value, row = shrink * gain[i], root[i]
        for j in range(d):
            row[j] -= value * image[j]
    return residual, leverage


@inlined
def predict(fit: Fit, x: Reals) -> tuple[float, float]:
    """``xᵀθ`` and ``xᵀV⁻¹x``, for one row."""
    image, mean, square = fit.work[1], 0.0, 0.0
    project(x, fit.root, image)
    for j in range(image.size):
        mean += x[j] * fit.theta[j]
        square += image[j] * image[j]
    return mean, square


@inlined
def once_learnt(square: float, pending: int) -> float:
    """What a row's ``xᵀV⁻¹x`` will be once that many more such rows are in the fit."""
    return square / (1 + pending * square)


@inlined
def upper_bounds(fit: Fit, tally: Tally, radius: float) -> None:
    """Score each arm by ``xᵀθ + radius * sqrt(xᵀV⁻¹x)``."""
    fitted, squares, products = tally.spare[0], tally.spare[1], tally.spare[2]
    scalars, leverage = fit.scalars, fit.scalars[_LEVERAGE]
    # Fixed arms take a rank-one update, unless a row of high leverage would cancel their widths.
    one_behind, scalars[_SEEN] = scalars[_SEEN] == tally.t - 1, tally.t
    if tally.fixed and one_behind and tally.t % _REFRESH and leverage <= 1:
        # `products` holds each arm's product with V⁻¹x. The same x again only rescales them.
        if scalars[_ARM] != tally.last:
            project(fit.work[0], tally.columns, products)
            scalars[_ARM], scalars[_SCALE] = tally.last, 1.0
        scale, shrink = scalars[_SCALE], 1 / (1 + leverage)
        scalars[_SCALE] = scale * shrink
        step, loss = scalars[_RESIDUAL] * shrink * scale, shrink * scale * scale
    elif fitted.size == 1:  # `_compute` vectorises over the arms, and this over the features.
        fitted[0], squares[0] = predict(fit, tally.columns[:, 0])
        scalars[_ARM], step, loss, products[0] = -1, 0.0, 0.0, 0.0
    else:
        _compute(fit.root, fit.theta, tally.columns, tally.spare, fit.work[1])
        scalars[_ARM], step, loss = -1, 0.0, 0.0
    for arm in range(fitted.size):
        product = products[arm]
        fitted[arm] = mean = fitted[arm] + step * product
        squares[arm] = square = squares[arm] - loss * product * product
        tally.scores[arm] = mean + radius * math.sqrt(abs(square))
    for arm in range(fitted.size if tally.waiting else 0):
        if tally.pending[arm]:
            width = math.sqrt(once_learnt(abs(squares[arm]), tally.pending[arm]))
            tally.scores[arm] = fitted[arm] + radius * width


@kernel_with(forceinline=False)
def _compute(root: Reals, theta: Reals, columns: Reals, out: Reals, direction: Reals) -> None:
    squares, products = out[1], out[2]
    project(theta, columns, out[0])
    for arm in range(squares.size):
        squares[arm] = 0.0
    for j in range(theta.size):
        for i in range(theta.size):
            direction[i] = root[i, j]
        project(direction, columns, products)
        for arm in range(squares.size):
            squares[arm] += products[arm] * products[arm]


@kernel
def project(vector: Reals, columns: Reals, out: Reals) -> None:
    """``out = vector @ columns``, in a fixed order of summing, on which seeded choices depend."""
    last = vector.size - 1
    for k in range(out.size):
        out[k] = 0.0
    for i in range(0, vector.size, 6):
        # Past the end, the last row stands in with a weight of 0.
        a, p = vector[i], columns[i]
        b, q = vector[min(i + 1, last)] * (i + 1 <= last), columns[min(i + 1, last)]
        c, r = vector[min(i + 2, last)] * (i + 2 <= last), columns[min(i + 2, last)]
        d, s = vector[min(i + 3, last)] * (i + 3 <= last), columns[min(i + 3, last)]
        e, t = vector[min(i + 4, last)] * (i + 4 <= last), columns[min(i + 4, last)]
        f, u = vector[min(i + 5, last)] * (i + 5 <= last), columns[min(i + 5, last)]
        for k in range(out.size):
            out[k] += (a * p[k] + b * q[k] + c * r[k]) + (d * s[k] + e * t[k] + f * u[k])
