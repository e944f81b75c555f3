"""How the packing policy is evolved. This imports no heavy library, so any study can read it."""

from pydantic import Field

from schedbench.learning.learners import Settings


class PackingSettings(Settings):
    generations: int = Field(default=100, ge=1, le=100_000)
    population: int = Field(default=16, ge=8, le=1024)
    windows: int = Field(default=5, ge=1, le=1024)  # orders of arrival, fresh for each generation
    hidden: int = Field(default=0, ge=0, le=64)  # ReLU units beside the linear score
    step_size: float = Field(default=0.1, ge=1e-6, le=100)
    learning_rate: float = Field(default=1.0, gt=0, le=1)
    validations: int = Field(default=6, ge=1, le=40)
    validation_seeds: int = Field(default=8, ge=1, le=100)
