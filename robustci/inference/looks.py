"""The keywords that say that the data are looked at again and again."""

from typing import Any, NamedTuple

from robustci.runtime import checks


class Looks(NamedTuple):
    """That the data are looked at again and again: with what plan, and at how many units now."""

    #: The planned total, or 0.
    planned: float
    #: The units of all groups. By default, those of the two samples compared.
    units: float | None = None


def as_looks(sequential: Any, planned_n: Any) -> Looks | None:
    """The arguments `sequential` and `planned_n`, checked."""
    sequential = checks.flag("sequential", sequential)
    if planned_n is None:
        return Looks(0.0) if sequential else None
    return Looks(float(checks.count("planned_n", planned_n, least=2)))
