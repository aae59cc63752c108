"""Everything that is needed to make an agent again."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime import checks
from robustci.runtime.version import __version__
from robustci_bandits.engine.decisions import check_floor
from robustci_bandits.live.encoding import Refused, decode_policy, encode_policy
from robustci_bandits.live.events import Decisions
from robustci_bandits.live.roster import Roster
from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.tally import Counts, Reals


class Setup(NamedTuple):
    """An agent before any event."""

    policy: BasePolicy
    seed: int
    floor: float
    roster: Roster

    def encode(self) -> dict[str, Any]:
        header = {"policy": encode_policy(self.policy), "seed": self.seed, "floor": self.floor}
        return {"robustci_version": __version__, **header, **self.roster.encode()}

    @classmethod
    def decode(cls, header: dict[str, Any], policy: BasePolicy | None) -> "Setup":
        policy = decode_policy(header["policy"]) if policy is None else policy
        roster = Roster.decode(header)
        if policy.linear != (roster.n_features > 0):
            kind = "linear" if roster.n_features else "multi-armed"
            raise Refused(f"holds a {kind} agent. Pass a {kind} policy.")
        seed = checks.count("seed", header["seed"], 0, 2**63 - 1)
        return cls(policy, seed, check_floor(header["floor"], len(roster.offered)), roster)


class Snapshot(NamedTuple):
    """An agent at one moment: its setup, its pending selections, its rewards and its decisions."""

    policy: BasePolicy
    seed: int
    floor: float
    roster: Roster
    selections: int
    next_turn: int
    pending: Counts
    backlog: Counts
    #: The rewards in order of arrival, and whether all were given as True or False.
    arms: Any
    rewards: Reals
    features: Reals
    booleans: bool
    decisions: Decisions

    @property
    def setup(self) -> Setup:
        return Setup(self.policy, self.seed, self.floor, self.roster)

    def in_order(self, awaited: bool = False) -> tuple[Counts, Counts]:
        """The rewards' positions in the order of their decisions, and their arms.

        A reward with no decision stands where it arrived. The `awaited` have the position -1.
        """
        rows = self.decisions.rows
        rows = rows if awaited else rows.compress(rows["answer"] >= 0)
        answers, arms = rows["answer"].copy(), rows["arm"].astype(np.int64)
        alone = np.ones(self.rewards.size + 1, bool)
        alone[answers] = False
        others = np.flatnonzero(alone[:-1])
        places = np.searchsorted(rows["made"], others, "right")
        return np.insert(answers, places, others), np.insert(arms, places, self.arms[others])


def require_format(found: Any, newest: int) -> int:
    if checks.count("format", found) > newest:
        raise Refused(
            f"has format {found}, from a newer robustci. This one reads up to format {newest}. "
            "Upgrade robustci."
        )
    return int(found)


@contextmanager
def explaining(source: str, damaged: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading `source` into one clear error."""
    try:
        yield
    except Refused as refusal:
        raise ValueError(f"{source!r} {refusal}") from None
    except MemoryError:
        raise
    except Exception as error:  # Damage shows as a dozen kinds of error.
        raise ValueError(
            f"{source!r} is {damaged} ({error!s:.200}). Go back to an earlier copy."
        ) from None
