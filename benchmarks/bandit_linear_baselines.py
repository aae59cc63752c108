"""The linear policies in NumPy, vectorised across runs, with rank-one updates throughout."""

import math

import numpy as np

from benchmarks.bandit_baselines import Baseline


class OFUL(Baseline):
    def __init__(self, policy, features, horizon, rng):
        self.policy, self.features, self.horizon, self.rng = policy, features, horizon, rng
        runs, _, self.d = features.shape
        self.rows, self.log_det = np.arange(runs), np.zeros(runs)
        self.ridge = policy.ridge or policy.ridge_for(self.d)
        self.inverse = np.tile(np.eye(self.d) / self.ridge, (runs, 1, 1))
        self.theta = np.zeros((runs, self.d))
        self.squares = (features**2).sum(axis=2) / self.ridge
        self.fitted = np.zeros_like(self.squares)
        self.setup()

    def radius(self, t):
        p = self.policy
        return (
            p.sigma * np.sqrt(self.log_det - 2 * math.log(p.delta)) + self.ridge**0.5 * p.theta_norm
        )

    def choose(self, t):
        return (self.fitted + self.radius(t)[:, None] * np.sqrt(self.squares)).argmax(axis=1)

    def update(self, arm, y, t):
        x = self.features[self.rows, arm]
        gain = (self.inverse @ x[..., None])[..., 0]
        factor = 1 + np.einsum("rd,rd->r", x, gain)[:, None]
        step = (y - self.fitted[self.rows, arm])[:, None] / factor
        self.inverse -= gain[:, :, None] * (gain / factor)[:, None]
        self.theta += gain * step
        self.log_det += np.log(factor[:, 0])
        products = (self.features @ gain[..., None])[..., 0]
        self.fitted += products * step
        self.squares -= products * products / factor


class LinearThompson(OFUL):
    """With a square root of the inverse, so that no round factorises a matrix."""

    def setup(self):
        self.root = np.sqrt(self.inverse)
        self.scale = self.policy.sigma * math.sqrt(-self.d * math.log(self.policy.delta))

    def choose(self, t):
        noise = self.scale * self.rng.standard_normal((self.rows.size, self.d, 1))
        return (self.features @ (self.theta[..., None] + self.root @ noise))[..., 0].argmax(axis=1)

    def update(self, arm, y, t):
        x = self.features[self.rows, arm]
        image = x[:, None] @ self.root
        gain = self.root @ image.transpose(0, 2, 1)
        factor = 1 + (image * image).sum(axis=2)
        self.theta += gain[..., 0] * ((y - np.einsum("rd,rd->r", x, self.theta))[:, None] / factor)
        self.root -= gain * (image / (factor + np.sqrt(factor))[..., None])


class LinearBootstrapUCB(OFUL):
    """Poisson weights, with the replica as the last axis."""

    def setup(self):
        self.inverses = self.inverse[..., None].repeat(self.policy.n_resamples, axis=3)
        self.grams = self.inverses * self.ridge**2
        self.thetas = np.zeros_like(self.inverses[:, 0])

    def radius(self, t):
        gap = self.thetas - self.theta[..., None]
        norms = (np.einsum("rijb,rjb->rib", self.grams, gap) * gap).sum(axis=1)
        rank = max((self.policy.n_resamples + 1) // max(1 + t, 2), 1)
        quantile = np.sqrt(np.partition(norms, -rank)[:, -rank])
        return quantile + super().radius(t) / math.sqrt(max(t, 1))

    def update(self, arm, y, t):
        super().update(arm, y, t)
        x = self.features[self.rows, arm, None]
        weights = self.rng.poisson(1.0, (self.rows.size, 1, self.policy.n_resamples))
        gain = (x[:, None] @ self.inverses)[:, :, 0]
        scaled = gain * (weights / (1 + weights * (x @ gain)))
        self.thetas += scaled * (y[:, None, None] - x @ self.thetas)
        self.inverses -= gain[:, :, None] * scaled[:, None]
        self.grams += (x.transpose(0, 2, 1) * x)[..., None] * weights[:, None]


class LinUCB:
    """A model for each arm, for arms that share a context."""

    def __init__(self, runs, n_arms, d):
        self.rows, self.theta = np.arange(runs), np.zeros((runs, n_arms, d))
        self.inverse = np.tile(np.eye(d), (runs, n_arms, 1, 1))

    def predict(self, x):
        runs, n_arms, d = self.theta.shape
        self.gains = (self.inverse.reshape(runs, -1, d) @ x[..., None]).reshape(runs, n_arms, d)
        self.means, self.squares = ((a @ x[..., None])[..., 0] for a in (self.theta, self.gains))

    def scores(self, x, t):
        self.predict(x)
        return self.means + np.sqrt(self.squares)

    def update(self, x, arm, y, t):
        """Return the rise in each run's penalised sum of squared residuals."""
        at = self.rows, arm
        gain, factor, residual = self.gains[at], 1 + self.squares[at], y - self.means[at]
        self.theta[at] += gain * (residual / factor)[:, None]
        self.inverse[at] -= gain[:, :, None] * (gain / factor[:, None])[:, None]
        return residual**2 / factor


class AutoLinear(LinUCB):
    """Our schedule of refits, from plain sums of products. It caps nothing."""

    def __init__(self, runs, n_arms, d):
        super().__init__(runs, n_arms, d + 1)
        self.inverse /= 0.3
        self.products = np.zeros((runs, n_arms, d + 2, d + 2))  # Of the features, 1 and the reward.
        self.centres, self.scales = np.zeros((runs, d + 2)), np.ones((runs, d + 2))
        self.errors, self.row, self.d = np.zeros((runs, n_arms)), np.ones((runs, d + 2)), d

    def scores(self, x, t):
        d, n_arms = self.d, self.errors.shape[1]
        self.row[:, :d] = x
        self.predict(((self.row - self.centres) * self.scales)[:, :-1])
        n, paid = self.products[..., d, d], self.products[..., d, -1]
        pooled = self.errors.sum(axis=1, keepdims=True) / max(t, 1)
        variance = np.where(pooled > 0, np.maximum(self.errors / np.maximum(n, 1), pooled), 1)
        level = np.log1p(8 * (t / n_arms + 1) / (d + 1) * self.squares)
        wanted = (paid * (n - paid) == 0) & (pooled > 0) & (n * n < t / n_arms)
        return np.where(wanted, 1e9 - n, self.means + np.sqrt(variance * level * self.squares))

    def update(self, x, arm, y, t):
        d, at = self.d, (self.rows, arm)
        self.row[:, -1] = y
        self.products[at] += self.row[:, :, None] * self.row[:, None]
        if t // (t & -t) > 3:
            self.errors[at] += super().update(x, arm, y - self.centres[:, -1], t)
            return
        pooled = self.products.sum(axis=1) / t
        self.centres = pooled[:, d] * (np.arange(d + 2) != d)
        variance = (np.einsum("rii->ri", pooled) - self.centres**2)[:, :d]
        self.scales[:, :d] = np.where(variance > 1e-12, variance * d, 1) ** -0.5
        change = self.scales[:, :, None] * np.eye(d + 2)
        change[:, :, d] -= self.centres * self.scales
        sums = change[:, None] @ self.products @ change.transpose(0, 2, 1)[:, None]
        self.inverse = np.linalg.inv(sums[..., :-1, :-1] + 0.3 * np.eye(d + 1))
        self.theta = (self.inverse @ sums[..., :-1, -1:])[..., 0]
        explained = (self.theta * sums[..., :-1, -1]).sum(axis=2)
        self.errors = np.maximum(sums[..., -1, -1] - explained, 0)
