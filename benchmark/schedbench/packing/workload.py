"""Pods and the nodes that they are to go on. CPUs and GPUs are in thousandths, called milli."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from schedbench.arrays import Bools, Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import record

T = TypeVar("T")
WHOLE = 1000  # milli in a GPU
TYPICAL_SHARE, MOST_SHAPES = 0.95, 2000

KIND = record("cpu memory gpus milli spec")  # `spec` is its row of `allowed`
SHAPE = record("cpu gpus milli spec", "weight")
MACHINE = record("cpu memory gpus model type")  # Nodes of one type are alike while they are empty.


class PodRow(NamedTuple):
    name: str
    cpu_milli: int
    memory_mib: int
    num_gpu: int
    gpu_milli: int
    gpu_spec: str


class NodeRow(NamedTuple):
    sn: str
    cpu_milli: int
    memory_mib: int
    gpu: int
    model: str


@dataclass(frozen=True, eq=False)
class PodList:
    """Pods and nodes are in the order of their names. Equal pods are of one *kind*."""

    name: str
    pods: list[PodRow] = field(repr=False)
    nodes: list[NodeRow] = field(repr=False)
    files: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        for rows in (self.pods, self.nodes):
            rows.sort(key=lambda row: row[0])
        if not self.capacity or not any(pod.num_gpu for pod in self.pods):
            lacking = "pod asks for" if self.capacity else "node has"
            raise SchedbenchError(
                f"In {self.name}, no {lacking} a GPU, so there is nothing to pack."
            )
        if len(self.shapes) > MOST_SHAPES:
            raise SchedbenchError(
                f"It takes {len(self.shapes):,} shapes to cover {TYPICAL_SHARE:.0%} of the pods of "
                f"{self.name}, and the limit is {MOST_SHAPES:,}. Round their cpu_milli and "
                "gpu_milli up to fewer values."
            )

    @cached_property
    def capacity(self) -> int:
        return WHOLE * sum(node.gpu for node in self.nodes)

    @cached_property
    def models(self) -> list[str]:
        return sorted({node.model for node in self.nodes})

    @cached_property
    def _specs(self) -> dict[str, int]:
        return _numbered(pod.gpu_spec for pod in self.pods)

    @cached_property
    def allowed(self) -> Bools:
        """By spec and model."""
        named = [{*map(_plain, _models_in(spec))} for spec in self._specs]
        return np.array([[not own or _plain(m) in own for m in self.models] for own in named])

    @cached_property
    def absent_models(self) -> list[str]:
        """Those that some pod names, and no node has."""
        present, named = {*map(_plain, self.models)}, _models_in("|".join(self._specs))
        return sorted({each for each in named if _plain(each) not in present})

    @cached_property
    def _kinds(self) -> dict[tuple[int, int, int, int, str], int]:
        return _numbered(pod[1:] for pod in self.pods)

    @cached_property
    def kinds(self) -> Records:
        return np.array([(*each[:-1], self._specs[each[-1]]) for each in self._kinds], KIND)

    @cached_property
    def kind_of(self) -> Ints:
        return np.array([self._kinds[pod[1:]] for pod in self.pods])

    @cached_property
    def demands(self) -> Ints:
        """By kind."""
        return self.kinds["gpus"] * self.kinds["milli"]

    @cached_property
    def machines(self) -> Records:
        types, models = _numbered(node[1:] for node in self.nodes), _numbered(self.models)
        rows = [(*node[1:-1], models[node.model], types[node[1:]]) for node in self.nodes]
        return np.array(rows, MACHINE)

    @cached_property
    def shapes(self) -> Records:
        """The typical shapes, the commonest first. The order of each step fixes the last bit."""
        counts = Counter((p.cpu_milli, p.gpu_milli, p.num_gpu, p.gpu_spec) for p in self.pods)
        typical, covered, pods = [], 0, len(self.pods)
        for shape, count in sorted(counts.items(), key=lambda pair: pair[::-1], reverse=True):
            if covered >= TYPICAL_SHARE * pods:
                break
            typical.append((shape, count))
            covered += count
        rows = [
            (cpu, gpus, milli, self._specs[spec], count / pods / (covered / pods))
            for (cpu, milli, gpus, spec), count in typical
        ]
        return np.array(rows, SHAPE)

    @cached_property
    def too_large(self) -> Bools:
        """By pod: whether it fits no node even while that is empty."""
        fits = np.zeros(len(kinds := self.kinds), bool)
        for node in self.machines[np.unique(self.machines["type"], return_index=True)[1]]:
            room = [kinds[name] <= node[name] for name in ("cpu", "memory", "gpus")]
            fits |= np.all(room, axis=0) & self.allowed[kinds["spec"], node["model"]]
        return ~fits[self.kind_of]


def _models_in(spec: str) -> list[str]:
    return [name for each in spec.split("|") if (name := each.strip())]


def _plain(model: str) -> str:
    return unicodedata.normalize("NFKC", model).casefold()


def _numbered(keys: Iterable[T]) -> dict[T, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}
