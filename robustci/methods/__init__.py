"""Interval methods. Pass one to `mean_ci` by its name, or as an object that holds its tuning."""

from robustci.methods._base import Method, Query
from robustci.methods.bca import BCa
from robustci.methods.bootstrap_t import BootstrapT
from robustci.methods.catoni import Catoni
from robustci.methods.corrected_bootstrap import CorrectedBootstrap
from robustci.methods.empirical_bernstein import EmpiricalBernstein
from robustci.methods.empirical_likelihood import EmpiricalLikelihood
from robustci.methods.gaffke import Gaffke
from robustci.methods.hoeffding import Hoeffding
from robustci.methods.median_of_means import MedianOfMeans
from robustci.methods.multiplier import Multiplier
from robustci.methods.percentile import Percentile
from robustci.methods.sign_flip import SignFlip
from robustci.methods.skew_adjusted import SkewAdjusted
from robustci.methods.student import T
from robustci.methods.sub_weibull import SubWeibull
from robustci.methods.trimmed import Trimmed

#: Every method by its name. An import above is all that registers one.
METHODS: dict[str, Method] = {
    item.name: item()
    for item in list(globals().values())
    if isinstance(item, type) and issubclass(item, Method) and item is not Method
}

__all__ = ["METHODS", "Method", "Query", *(type(method).__name__ for method in METHODS.values())]
