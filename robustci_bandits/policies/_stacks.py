"""Many states of one compiled policy as a single state, whose arrays have one more axis."""

from typing import Any

import numpy as np
from numba import types

from robustci.runtime.compiling import compiles_by_type, kernel_with

#: numba lets no other kind of function return a view.
_VIEW = {"forceinline": True, "_nrt": True}
view = kernel_with(**_VIEW)


def stack(state: Any, copies: int) -> Any:
    """That many copies of `state`. They share what is not an array, since it cannot change."""
    return map_arrays(state, lambda array: np.repeat(array[None], copies, axis=0))


def arrays_of(state: Any) -> list[Any]:
    found: list[Any] = []
    map_arrays(state, found.append)
    return found


def map_arrays(state: Any, change: Any) -> Any:
    """`state`, with ``change(array)`` in place of each of its arrays."""
    if not isinstance(state, tuple):
        return change(state) if isinstance(state, np.ndarray) else state
    parts = [map_arrays(part, change) for part in state]
    return type(state)(*parts) if hasattr(state, "_fields") else tuple(parts)


def _layer_for(states: Any, k: Any) -> Any:
    if isinstance(states, types.Array):
        return lambda states, k: states[k]
    if isinstance(states, types.BaseNamedTuple):
        kind = states.instance_class
        return lambda states, k: kind(*layer(states[:], k))
    if isinstance(states, types.BaseTuple) and len(states):
        return lambda states, k: (layer(states[0], k),) + layer(states[1:], k)  # noqa: RUF005
    return lambda states, k: states


@compiles_by_type(_layer_for, **_VIEW)
def layer(states: Any, k: int) -> Any:
    """State `k` of a `stack`, or of a list. It shares their memory."""
    return states[k] if isinstance(states, list) else map_arrays(states, lambda array: array[k])
