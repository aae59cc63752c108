"""The skew-adjusted interval: a score interval for data whose variance grows with their mean."""

import math

from robustci._compile import kernel


@kernel
def skew_adjusted_radii(
    n: float, sd: float, skewness: float, quantile: float
) -> tuple[float, float]:
    """How far below and above the sample mean the interval reaches."""
    half = quantile * sd / math.sqrt(n)
    lean = 0.75 * abs(skewness) * quantile / math.sqrt(n)
    far = half * (lean + math.sqrt(1 + lean * lean))
    return (half, far) if skewness > 0 else (far, half)
