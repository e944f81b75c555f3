"""How a policy is evolved. It needs neither cma nor torch, so that a study can validate it."""

from pydantic import BaseModel, ConfigDict, Field


class EvolutionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    generations: int = Field(default=200, ge=1, le=100_000)
    population: int = Field(default=16, ge=4, le=1024)
    windows: int = Field(default=4, ge=1, le=1024)  # drawn afresh for each generation
    window_jobs: int = Field(default=2048, ge=2)
    hidden: int = Field(default=4, ge=0, le=64)  # ReLU units beside the linear score
    step_size: float = Field(default=0.3, gt=0, le=100)  # CMA-ES's first sigma
    tail_weight: float = Field(
        default=0.0, ge=0
    )  # of the longest wait, against 1 for the objective
    validations: int = Field(default=10, ge=1, le=40)
    validation_windows: int = Field(default=32, ge=1, le=1024)  # only for in-sample tasks
