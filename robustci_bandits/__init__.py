"""Bandit policies built on robustci's bounds, a simulator, and live agents."""

from robustci_bandits import plots as plots
from robustci_bandits import theory as theory
from robustci_bandits.engine.results import log_of as log_of
from robustci_bandits.environments import papers as papers
from robustci_bandits.environments.arms import Arms as Arms
from robustci_bandits.environments.base import Environment as Environment
from robustci_bandits.environments.base import Rounds as Rounds
from robustci_bandits.environments.checks import TailCheck as TailCheck
from robustci_bandits.environments.checks import absolute_moment as absolute_moment
from robustci_bandits.environments.checks import (
    check_truncated_non_positive as check_truncated_non_positive,
)
from robustci_bandits.environments.context import ContextArms as ContextArms
from robustci_bandits.environments.linear import LinearArms as LinearArms
from robustci_bandits.live.agent import Agent as Agent
from robustci_bandits.live.context_agent import ContextAgent as ContextAgent
from robustci_bandits.live.events import AlreadyRewarded as AlreadyRewarded
from robustci_bandits.live.events import Decision as Decision
from robustci_bandits.live.linear_agent import LinearAgent as LinearAgent
from robustci_bandits.live.opening import load_agent as load_agent
from robustci_bandits.live.opening import open_agent as open_agent
from robustci_bandits.offline.evaluation import evaluate as evaluate
from robustci_bandits.policies import draws as draws
from robustci_bandits.policies.adar_ucb import AdaRUCB as AdaRUCB
from robustci_bandits.policies.auto import AutoPolicy as AutoPolicy
from robustci_bandits.policies.auto_linear import AutoLinear as AutoLinear
from robustci_bandits.policies.base import LinearPolicy as LinearPolicy
from robustci_bandits.policies.base import Policy as Policy
from robustci_bandits.policies.beta_thompson import BetaThompson as BetaThompson
from robustci_bandits.policies.bootstrap_ucb import BootstrapUCB as BootstrapUCB
from robustci_bandits.policies.certified_bootstrap_ucb import (
    CertifiedBootstrapUCB as CertifiedBootstrapUCB,
)
from robustci_bandits.policies.gaussian_thompson import GaussianThompson as GaussianThompson
from robustci_bandits.policies.giro import Giro as Giro
from robustci_bandits.policies.kl_ucb import KLUCB as KLUCB
from robustci_bandits.policies.lb_sda import LBSDA as LBSDA
from robustci_bandits.policies.lin_ucb import LinUCB as LinUCB
from robustci_bandits.policies.linear_bootstrap_ucb import LinearBootstrapUCB as LinearBootstrapUCB
from robustci_bandits.policies.linear_thompson import LinearThompson as LinearThompson
from robustci_bandits.policies.naive_bootstrap_ucb import NaiveBootstrapUCB as NaiveBootstrapUCB
from robustci_bandits.policies.oful import OFUL as OFUL
from robustci_bandits.policies.robust_ucb import RobustUCB as RobustUCB
from robustci_bandits.policies.tally import Tally as Tally
from robustci_bandits.policies.tally import best as best
from robustci_bandits.policies.tally import compiled as compiled
from robustci_bandits.policies.tally import count_pending as count_pending
from robustci_bandits.policies.tally import history as history
from robustci_bandits.policies.ucb import UCB as UCB
from robustci_bandits.policies.ucb1 import UCB1 as UCB1
from robustci_bandits.simulation import simulate as simulate
