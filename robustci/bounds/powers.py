"""A logarithm and a power in plain arithmetic. Loops over them vectorise, unlike the usual ones."""

import math
from typing import Any

import numpy as np

from robustci.runtime.compiling import kernel_with

_LOG_2, _ROOT_HALF = math.log(2), int(np.float64(math.sqrt(0.5)).view(np.int64))


@kernel_with(forceinline=True, fastmath={"contract"})
def _split_log(x: float) -> tuple[Any, float]:
    """``k`` and ``log(m)``, where ``x = 2^k m`` and ``m`` is from √½ to √2."""
    word = np.float64(max(x, 1e-300)).view(np.int64)
    twos = (word - _ROOT_HALF) >> 52
    mantissa = np.int64(word - (twos << 52)).view(np.float64)
    s, series = (mantissa - 1) / (mantissa + 1), 0.0
    for k in range(17, 0, -2):  # The logarithm is 2 atanh(s).
        series = series * (s * s) + 2 / k
    return twos, s * series


@kernel_with(forceinline=True, fastmath={"contract"})
def logarithm(x: float) -> float:
    """To 14 digits, for a finite `x` from 1e-300 up."""
    twos, rest = _split_log(x)
    return twos * _LOG_2 + rest


@kernel_with(forceinline=True, fastmath={"contract"})
def fractional_power(x: float, exponent: float) -> float:
    """``x ** exponent`` to 13 digits, for an exponent from 0 to 1 and an `x` from 1e-300 up."""
    twos, log_mantissa = _split_log(x)
    whole = np.rint(exponent * (twos + log_mantissa * (1 / _LOG_2)))
    rest, series = (exponent * twos - whole) * _LOG_2 + exponent * log_mantissa, 1.0
    for k in range(12, 0, -1):
        series = 1 + series * (rest * (1 / k))
    return series * np.int64((np.int64(whole) + 1023) << 52).view(np.float64)
