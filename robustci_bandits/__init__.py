"""Bandit policies built on robustci's bounds, a simulator, and live agents."""

from robustci_bandits import plots, theory
from robustci_bandits.agent import Agent, load_agent
from robustci_bandits.environments import papers
from robustci_bandits.environments.arms import Arms
from robustci_bandits.environments.checks import (
    TailCheck,
    absolute_moment,
    check_truncated_non_positive,
)
from robustci_bandits.environments.linear import LinearArms
from robustci_bandits.linear_agent import LinearAgent
from robustci_bandits.policies.adar_ucb import AdaRUCB
from robustci_bandits.policies.auto import AutoPolicy
from robustci_bandits.policies.base import LinearPolicy, Policy
from robustci_bandits.policies.beta_thompson import BetaThompson
from robustci_bandits.policies.bootstrap_ucb import BootstrapUCB
from robustci_bandits.policies.certified_bootstrap_ucb import CertifiedBootstrapUCB
from robustci_bandits.policies.gaussian_thompson import GaussianThompson
from robustci_bandits.policies.giro import Giro
from robustci_bandits.policies.kl_ucb import KLUCB
from robustci_bandits.policies.lb_sda import LBSDA
from robustci_bandits.policies.linear_bootstrap_ucb import LinearBootstrapUCB
from robustci_bandits.policies.linear_thompson import LinearThompson
from robustci_bandits.policies.naive_bootstrap_ucb import NaiveBootstrapUCB
from robustci_bandits.policies.oful import OFUL
from robustci_bandits.policies.robust_ucb import RobustUCB
from robustci_bandits.policies.tally import Tally
from robustci_bandits.policies.ucb import UCB
from robustci_bandits.policies.ucb1 import UCB1
from robustci_bandits.simulation import simulate

__all__ = [
    "KLUCB",
    "LBSDA",
    "OFUL",
    "UCB",
    "UCB1",
    "AdaRUCB",
    "Agent",
    "Arms",
    "AutoPolicy",
    "BetaThompson",
    "BootstrapUCB",
    "CertifiedBootstrapUCB",
    "GaussianThompson",
    "Giro",
    "LinearAgent",
    "LinearArms",
    "LinearBootstrapUCB",
    "LinearPolicy",
    "LinearThompson",
    "NaiveBootstrapUCB",
    "Policy",
    "RobustUCB",
    "TailCheck",
    "Tally",
    "absolute_moment",
    "check_truncated_non_positive",
    "load_agent",
    "papers",
    "plots",
    "simulate",
    "theory",
]
