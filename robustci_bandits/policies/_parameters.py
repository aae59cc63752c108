"""What follows from a policy's parameters: its label, its memory and the rewards that it takes."""

from dataclasses import fields
from typing import Any

from robustci.assumptions import Assume, as_tuple, deduce
from robustci.runtime.tasks import require_memory
from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.limits import LARGEST


def short_repr(policy: Any) -> str:
    """A ``__repr__`` that leaves out the options that are None. It labels a policy's results."""
    given = ((field.name, getattr(policy, field.name)) for field in fields(policy))
    shown = ", ".join(f"{name}={value!r}" for name, value in given if value is not None)
    return f"{type(policy).__qualname__}({shown})"


def require_state(floats: float, policy: BasePolicy, remedy: str) -> None:
    """Refuse a state of that many floats if memory cannot hold it."""
    if floats > 2**22:
        require_memory(8.0 * floats, f"The state of {type(policy).__name__}", remedy)


def stated_range(assume: Assume) -> tuple[float, float]:
    """The rewards that `assume` allows."""
    facts = deduce(as_tuple(assume))
    return max(facts.low, -LARGEST), min(facts.high, LARGEST)
