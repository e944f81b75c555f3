"""The part of params.yaml about dispatch over multi-resource clusters."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from schedbench.dispatch.engine import DISPATCHERS
from schedbench.dispatch.state import DEFAULT_WEIGHTS, RewardWeights
from schedbench.learning.dqn_settings import DqnSettings
from schedbench.plugins.files import names_function
from schedbench.study.params.section import Section


def parse_shape(shape: str) -> tuple[int, int]:
    """The clusters and resources of a shape such as 3x2."""
    clusters, resources = shape.split("x")
    return int(clusters), int(resources)


def _is_shape(shape: str) -> str:
    if not re.fullmatch(r"[1-9]\d*x[1-9]\d*", shape):
        raise ValueError(f"{shape!r} is no shape; give CLUSTERSxRESOURCES, such as 3x2")
    return shape


def _is_dispatcher(name: str) -> str:
    if not (name in DISPATCHERS or names_function(name)):
        raise ValueError(
            f"unknown dispatcher {name!r}; give FILE.py:FUNCTION or one of {', '.join(DISPATCHERS)}"
        )
    return name


class DqnParams(Section):
    seed: NonNegativeInt = 0
    steps: PositiveInt = 200_000
    double: bool = True
    dueling: bool = True


class DispatchParams(Section):
    shapes: tuple[Annotated[str, AfterValidator(_is_shape)], ...] = ("3x2",)
    loads: tuple[PositiveFloat, ...] = Field(default=(0.5, 0.7, 0.9), min_length=1)
    dispatchers: tuple[Annotated[str, AfterValidator(_is_dispatcher)], ...] = ()
    workloads: PositiveInt = 30
    steps: PositiveInt = 800
    weights: RewardWeights = DEFAULT_WEIGHTS
    dqn: DqnParams = DqnParams()

    def dqn_settings(self, shape: str) -> DqnSettings:
        clusters, resources = parse_shape(shape)
        return DqnSettings(
            clusters=clusters,
            resources=resources,
            loads=self.loads,
            episode_steps=self.steps,
            weights=self.weights,
            **self.dqn.model_dump(exclude={"seed"}),
        )
