"""Arms whose mean is linear in their features."""

from typing import Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.populations import as_population
from robustci_bandits.environments.base import LawEnvironment, Rounds, common_runs
from robustci_bandits.environments.laws import Laws, rows_of
from robustci_bandits.policies.limits import MAX_ARMS, MAX_FEATURES, checked_array
from robustci_bandits.policies.tally import Reals


class LinearArms(LawEnvironment):
    """Arms that pay ``features[arm] @ theta + noise``.

    Parameters
    ----------
    features : array or callable
        Of shape (K, d), or (runs, K, d) for an instance in each run. For arms that change every
        round, a function ``features(rng, size)`` that draws `size` rounds from the generator
        `rng`, as an array of shape (size, K, d).
    theta : array
        Of shape (d,) or (runs, d).
    noise : distribution or data, optional
        Any law with a finite mean, which is added to every arm's mean. Standard normal by default.

    Examples
    --------
    >>> LinearArms([[1, 0], [0, 1], [1, 1]], theta=[2, -1]).means
    array([ 2., -1.,  1.])
    >>> LinearArms(lambda rng, size: rng.normal(size=(size, 20, 2)), theta=[2, -1])
    <LinearArms: 20 changing arms, 2 features>
    """

    def __init__(self, features: Any, theta: Any, *, noise: Any = None) -> None:
        self.changing = callable(features) or type(self).rounds is not LinearArms.rounds
        if callable(features):
            self.features = features
            first = checked_array(features(np.random.default_rng(0), 2), "features(rng, 2)")
            if first.ndim != 3 or len(first) != 2:
                raise ValueError(
                    f"features(rng, 2) has shape {first.shape}. Return the shape (size, K, d)."
                )
            first = first[0]
        else:
            self.features = first = checked_array(features, "features").copy()
        self.theta = checked_array(theta, "theta").copy()
        ranks_fit = first.ndim in (2, 3) and self.theta.ndim in (1, 2)
        if not ranks_fit or first.shape[-1] != self.theta.shape[-1]:
            raise ValueError(
                f"features has shape {first.shape}, and theta has shape {self.theta.shape}. Pass "
                "(K, d) and (d,) with the same d, each with an optional leading axis of runs."
            )
        n_arms = checks.count("The number of arms", first.shape[-2], 1, MAX_ARMS)
        self.n_features = checks.count("The number of features", first.shape[-1], 1, MAX_FEATURES)
        self.names = tuple(range(n_arms))
        stacked = first.reshape(-1, n_arms, self.n_features)
        self._thetas = np.atleast_2d(self.theta)
        self.runs = common_runs({"features": len(stacked), "theta": len(self._thetas)})

        if noise is None:
            from scipy import stats

            noise = stats.Normal()
        law = as_population(noise, "noise")
        if law.mean.ndim:
            raise ValueError(f"noise has parameters of shape {law.mean.shape}. Pass one law.")
        self.noise = law.source
        self.laws = Laws([(law, (1, 1), n_arms)])
        self.columns, self.offsets = _columns_and_offsets(stacked, self._thetas)

    def settings(self) -> dict[str, Any]:
        parts = {"features": self.features, "theta": self.theta, "noise": self.noise}
        return {"type": "LinearArms", **parts}

    def __repr__(self) -> str:
        arms = f"{self.n_arms:,} {'changing ' * self.changing}arms, {self.n_features:,} features"
        return f"<LinearArms: {arms}{f', {self.runs:,} instances' if self.runs else ''}>"

    def rounds(self, run: int, start: int, rng: np.random.Generator) -> Rounds:
        if not callable(self.features):
            return super().rounds(run, start, rng)
        size = min(max(2**16 // (self.n_arms * self.n_features), 1), 512)
        name = f"features(rng, {size})"
        features = checked_array(self.features(rng, size), name)
        if features.shape != (wanted := (size, self.n_arms, self.n_features)):
            raise ValueError(f"{name} has shape {features.shape}. Return the shape {wanted}.")
        columns, offsets = _columns_and_offsets(
            features, rows_of(self._thetas, range(run, run + 1))
        )
        return Rounds(offsets + self.laws.means, contexts=columns.transpose(0, 2, 1))


def _columns_and_offsets(features: Reals, thetas: Reals) -> tuple[Reals, Reals]:
    columns = np.array(features.transpose(0, 2, 1), order="C")
    # Not a matrix product, whose rounding depends on the threads of the linear algebra library.
    return columns, np.ascontiguousarray(np.einsum("...dk,...d->...k", columns, thetas))
