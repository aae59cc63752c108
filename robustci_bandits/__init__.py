"""Bandit policies built on robustci's bounds, a simulator, and live agents."""

from robustci_bandits.environments.arms import Arms
from robustci_bandits.environments.linear import LinearArms
from robustci_bandits.policies.base import LinearPolicy, Policy
from robustci_bandits.policies.tally import Tally
from robustci_bandits.policies.ucb1 import UCB1
from robustci_bandits.simulation import simulate

__all__ = [
    "UCB1",
    "Arms",
    "LinearArms",
    "LinearPolicy",
    "Policy",
    "Tally",
    "simulate",
]
