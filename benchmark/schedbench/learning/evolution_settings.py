"""How a policy is evolved. It needs neither cma nor torch, so that a study can validate it."""

from pydantic import BaseModel, ConfigDict, Field


class EvolutionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    generations: int = Field(default=250, ge=1, le=100_000)
    population: int = Field(default=48, ge=8, le=1024)
    windows: int = Field(default=1, ge=1, le=1024)  # fresh ones for each generation
    window_jobs: int = Field(default=2048, ge=2)
    draws: int = Field(default=4, ge=1, le=1024)  # each window is the hardest of this many
    tail_weight: float = Field(default=0.3, ge=0, le=100)  # of the longest wait, in the cost

    hidden: int = Field(default=4, ge=0, le=64)  # ReLU units beside the linear score
    step_size: float = Field(default=1.0, ge=1e-6, le=100)  # CMA-ES's first sigma
    learning_rate: float = Field(default=0.4, gt=0, le=1)  # how far its centre follows the best

    validations: int = Field(default=5, ge=1, le=40)
    validation_windows: int = Field(default=64, ge=1, le=1024)  # only for in-sample tasks
