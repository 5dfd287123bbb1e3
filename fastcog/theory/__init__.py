"""Chapters 2-5 of Finton (2002) as tools: exact values, generalised values, and adequacy.

Action values and policies are arrays of states × actions. Detectors are states × detectors, and
their weights are detectors × actions, so that Q is `detectors @ weights`.
"""

from .adequacy import Audit, audit, audit_process, incompatibilities, incremental_regret
from .detectors import gaussians, partition, tiles
from .episodes import first_visit_values, gradient_weights, sample_episodes
from .examples import gridworld, three_node, two_action_gridworld
from .generalised import global_weights, is_convex, one_step_weights, regional_weights
from .preferences import importance, is_pure, preference_sets
from .process import Process
from .values import look_ahead, optimal_values, policy_values, state_probabilities, visits

__all__ = [
    "Audit",
    "Process",
    "audit",
    "audit_process",
    "first_visit_values",
    "gaussians",
    "global_weights",
    "gradient_weights",
    "gridworld",
    "importance",
    "incompatibilities",
    "incremental_regret",
    "is_convex",
    "is_pure",
    "look_ahead",
    "one_step_weights",
    "optimal_values",
    "partition",
    "policy_values",
    "preference_sets",
    "regional_weights",
    "sample_episodes",
    "state_probabilities",
    "three_node",
    "tiles",
    "two_action_gridworld",
    "visits",
]
