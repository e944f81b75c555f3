"""Dispatch jobs over clusters that each have several resources."""

from schedbench.dispatch.engine import DISPATCHERS
from schedbench.dispatch.job_file import read_workload
from schedbench.dispatch.own_function import HOLD
from schedbench.dispatch.result import DispatchResult
from schedbench.dispatch.run import run_dispatch
from schedbench.dispatch.state import RewardWeights
from schedbench.dispatch.workload import Workload, generate_workload

__all__ = [
    "DISPATCHERS",
    "HOLD",
    "DispatchResult",
    "RewardWeights",
    "Workload",
    "generate_workload",
    "read_workload",
    "run_dispatch",
]
