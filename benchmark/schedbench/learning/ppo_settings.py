"""How PPO trains. It needs no torch, so that a study can validate it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Units = Annotated[int, Field(ge=1, le=1024)]


class PPOSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    steps: int = Field(default=2_000_000, ge=1, le=10**10)  # picks, over all episodes
    window_jobs: int = Field(default=256, ge=2, le=8192)
    windows: int = Field(default=16, ge=1, le=64)  # drawn afresh for each round
    plays: int = Field(default=4, ge=2, le=64)  # episodes of each window, judged against each other
    filtering: bool = False  # JobPicker's trajectory filtering
    hidden: tuple[Units, ...] | None = Field(default=None, min_length=1)  # None is the paper's

    learning_rate: float = Field(default=3e-3, gt=0, le=1)  # falls in a line to 0
    value_learning_rate: float = Field(default=1e-3, ge=0, le=1)
    gae_lambda: float = Field(default=0.97, ge=0, le=1)
    clip: float = Field(default=0.2, gt=0, le=1)
    target_kl: float = Field(default=0.01, gt=0)  # a round's update stops at 1.5 times this
    entropy: float = Field(default=0.0, ge=0)
    epochs: int = Field(default=1, ge=1, le=100)
    minibatch: int = Field(default=1024, ge=1, le=100_000)  # decisions

    validations: int = Field(default=15, ge=1, le=40)
    validation_windows: int = Field(default=16, ge=1, le=1024)  # of each trace
    validation_jobs: int = Field(default=1024, ge=2)
    device: Literal["auto", "cpu", "cuda"] = "auto"
