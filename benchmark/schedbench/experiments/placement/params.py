"""The part of params.yaml that names placement instances, methods and GA settings."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from schedbench.placement import GaSettings, Instance, generate_instance, load_instance
from schedbench.placement.instance import Costs
from schedbench.placement.methods import METHODS, check_method
from schedbench.study.params import Section


class Shape(Section):
    """The arguments of `generate_instance`."""

    ps: NonNegativeInt
    workers: NonNegativeInt
    nodes: PositiveInt
    racks: PositiveInt
    domains: PositiveInt
    max_gpus: PositiveInt = 4
    mixed: bool = False
    seed: int = 0


class InstanceEntry(Section):
    """A path alone, or a name with a path or a shape to generate."""

    name: str
    path: str | None = None
    generate: Shape | None = None
    costs: Costs | None = None
    load_weight: NonNegativeFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, entry: Any) -> Any:
        return {"name": PurePath(entry).stem, "path": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.generate is None):
            raise ValueError("give either path or generate")
        return self

    def load(self, root: Path) -> Instance:
        return load_instance(
            generate_instance(**self.generate.model_dump())
            if self.generate
            else root / Path(self.path or "").expanduser(),
            costs=self.costs.model_dump() if self.costs else None,
            load_weight=self.load_weight,
        )


class Variant(Section):
    """A genetic algorithm, with the fields of `GaSettings` written beside its name."""

    method: Literal["ga", "ga-classic"] = "ga"
    settings: GaSettings

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        known = asdict(GaSettings())
        rest = {name: value for name, value in entry.items() if name not in known}
        return {"settings": {name: entry[name] for name in known if name in entry}} | rest

    @property
    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self.settings).items() if value is not None}


class PlacementParams(Section):
    instances: tuple[InstanceEntry, ...]
    methods: tuple[str, ...] = METHODS
    seeds: PositiveInt = 5
    variants: tuple[Variant, ...] = ()
    variants_on: tuple[str, ...] | None = None  # names of instances; all of them by default

    @model_validator(mode="after")
    def _has_meaning(self) -> Self:
        names = Counter(entry.name for entry in self.instances)
        for name, count in names.items():
            if count > 1:
                raise ValueError(f"{count} instances are called {name}; give each its own name")
        for name in self.variants_on or ():
            if name not in names:
                raise ValueError(f"variants_on has {name!r}, which is not among the instances")
        for method in self.methods:
            check_method(method)
        return self
