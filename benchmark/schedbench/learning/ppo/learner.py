"""How PPO trains."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from schedbench.learning.learners import Learner, Settings

MAX_ROUND = 2**18  # jobs: a round is held in memory, at up to 5 kB a step
Units = Annotated[int, Field(ge=1, le=1024)]


class PPOSettings(Settings):
    steps: int = Field(default=1_500_000, ge=1, le=10**10)  # picks, over all episodes
    window_jobs: int = Field(default=256, ge=2, le=8192)
    windows: int = Field(default=8, ge=1, le=64)  # drawn afresh for each round
    plays: int = Field(default=8, ge=2, le=64)  # episodes of each window, judged against each other
    filtering: bool = False  # JobPicker's trajectory filtering
    hidden: tuple[Units, ...] | None = Field(default=None, min_length=1)  # None is the paper's

    learning_rate: float = Field(default=3e-3, gt=0, le=1)  # falls in a line to 0
    value_learning_rate: float = Field(default=1e-3, ge=0, le=1)
    gae_lambda: float = Field(default=0.99, ge=0, le=1)
    clip: float = Field(default=0.2, gt=0, le=1)
    target_kl: float = Field(default=0.01, gt=0)  # a round's update stops at 1.5 times this
    entropy: float = Field(default=0.0, ge=0)
    epochs: int = Field(default=1, ge=1, le=100)
    minibatch: int = Field(default=1024, ge=1, le=100_000)  # decisions

    validations: int = Field(default=12, ge=1, le=40)
    validation_windows: int = Field(default=16, ge=1, le=1024)  # of each trace
    validation_jobs: int = Field(default=1024, ge=2)
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @model_validator(mode="after")
    def _check_round(self) -> Self:
        if self.windows * self.plays * self.window_jobs > MAX_ROUND:
            raise ValueError(f"windows x plays x window_jobs must be at most {MAX_ROUND:,}")
        return self


LEARNER = Learner(
    settings=PPOSettings,
    trainer="schedbench.learning.ppo.train:train_ppo",
    title="PPO",
    rules={"backfill": "next-release", "selection": "commit"},
    window=lambda settings: settings.window_jobs,
)
