"""Metrics as goals."""

from schedbench.core.metrics import HIGHER_IS_BETTER, METRICS
from schedbench.errors import check_choice

OBJECTIVES = tuple(name for name in METRICS if name != "jobs")


def sign_of(objective: str) -> int:
    """The factor that makes more of `objective` better."""
    check_choice("objective", objective, OBJECTIVES)
    return 1 if objective in HIGHER_IS_BETTER else -1
