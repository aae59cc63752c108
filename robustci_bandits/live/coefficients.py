"""A linear agent's summary: the projections of a confidence ellipsoid for its coefficients."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.assumptions import Assume, as_tuple, deduce
from robustci.runtime import checks
from robustci_bandits.live.awaited import explain, is_omitted
from robustci_bandits.live.roster import as_index
from robustci_bandits.live.snapshot import Snapshot
from robustci_bandits.live.summary import rewards_within
from robustci_bandits.policies._ridge import RidgePolicy
from robustci_bandits.policies.oful import ellipsoid_radius

if TYPE_CHECKING:
    import pandas as pd


def coefficients_table(
    saved: Snapshot, assume: Assume, theta_norm: float | None, confidence_level: float, awaited: str
) -> "pd.DataFrame":
    import pandas as pd

    delta = 1 - checks.probability("confidence_level", confidence_level)
    sigma = deduce(as_tuple(assume)).sigma if assume else getattr(saved.policy, "sigma", math.inf)
    if assume and sigma == math.inf:
        raise ValueError(
            f"assume is {assume}, which does not bound the noise of a linear agent. "
            "Pass SubGaussian(sigma), or Bounded on both sides."
        )
    rewards = rewards_within(saved, as_tuple(assume))
    if theta_norm is None:
        theta_norm = getattr(saved.policy, "theta_norm", math.inf)
    else:
        theta_norm = checks.positive("theta_norm", theta_norm, zero=True)
    d = saved.features.shape[1]
    ridge = (
        saved.policy.ridge_for(d)
        if isinstance(saved.policy, RidgePolicy)
        else getattr(saved.policy, "ridge", 1.0)
    )

    order = saved.in_order(awaited=not is_omitted(awaited))[0]
    used = order[: np.append(order, -1).argmin()]
    reason = explain(int((order < 0).sum())) if used.size < order.size else ""

    # A QR factor keeps the ridge where XᵀX + λI, with collinear features, would round it away.
    rows = np.column_stack([saved.features[used], rewards[used]])
    factor: Any = np.linalg.qr(np.vstack([rows, math.sqrt(ridge) * np.eye(d, d + 1)]), mode="r")
    root = np.linalg.inv(factor[:d, :d])
    estimate = root @ factor[:d, d]
    log_det = max(2 * np.log(abs(factor.diagonal()[:d]) / math.sqrt(ridge)).sum(), 0.0)
    radius = ellipsoid_radius(log_det, delta, sigma, ridge, theta_norm)
    radii = radius * np.linalg.norm(root, axis=1)
    columns = {"estimate": estimate, "low": estimate - radii, "high": estimate + radii}
    return pd.DataFrame(
        {**columns, "method": "ridge-ellipsoid", "guarantee": "anytime", "reason": reason},
        index=as_index(saved.roster.columns or range(d), "feature"),
    )
