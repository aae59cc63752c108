"""The policies, one a file."""

from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.ucb1 import UCB1

#: The policies that a saved agent may name.
POLICIES: tuple[type[BasePolicy], ...] = (UCB1,)
