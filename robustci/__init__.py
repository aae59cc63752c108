"""Confidence intervals for the mean of awkward data, which say what they guarantee."""

from robustci import bounds, methods
from robustci._mean import mean_ci
from robustci._version import __version__
from robustci.assumptions import (
    Assumption,
    Bounded,
    FiniteMoment,
    SubGaussian,
    SubWeibull,
    Symmetric,
    TruncatedNonNegative,
    TruncatedNonPositive,
)
from robustci.interval import Interval

__all__ = [
    "Assumption",
    "Bounded",
    "FiniteMoment",
    "Interval",
    "SubGaussian",
    "SubWeibull",
    "Symmetric",
    "TruncatedNonNegative",
    "TruncatedNonPositive",
    "__version__",
    "bounds",
    "mean_ci",
    "methods",
]
