"""One policy on one order of arrival: the placements, and the curves that they make."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.core.calling import call
from schedbench.core.views import NonsenseError
from schedbench.errors import SchedbenchError
from schedbench.kernels.hooks import address_of
from schedbench.kernels.layout import NONE
from schedbench.nets.model_file import Model, load_model
from schedbench.nets.network import Layer, pack
from schedbench.packing import evolved, state
from schedbench.packing.arrivals import LAST, Arrivals, arrivals_of
from schedbench.packing.engine import place_all
from schedbench.packing.policies import SIGNATURE
from schedbench.packing.state import Cluster, Rule
from schedbench.packing.workload import WHOLE, PodList
from schedbench.plugins.files import load_function, name_of, names_function, place_of
from schedbench.plugins.running import run_with

FGD, EVOLVED = "fgd", "evolved"
PAPERS = (FGD, "bestfit", "packing", "clustering", "dotprod", "random")
BUILT_IN = (EVOLVED, *PAPERS)
SEEDS = range(42, 52)  # the paper's
HEADLINE = 100  # the arrived demand at which policies are ranked
SHIPPED = Path(__file__).parents[1] / "shipped/packing.safetensors"
_KEPT_SCORES = 2**24
_NO_NETWORK = (Layer(np.zeros((1, 1), np.float32), np.zeros(1, np.float32)),)
_NO_OUTLOOK = evolved.Outlook(1.0, np.zeros((2, 1)), np.zeros(1), np.zeros(1))


@dataclass(frozen=True, eq=False)
class Packed:
    """The arrays follow the arrivals."""

    workload: PodList
    pods: Ints
    nodes: Ints  # NONE for a pod that was dropped
    gpus: Ints  # as bits
    fragmented: Floats  # milli, in the whole cluster. Its first entry is from before any pod.

    @cached_property
    def _demands(self) -> Ints:
        return self.workload.demands[self.workload.kind_of[self.pods]]

    @cached_property
    def allocation(self) -> Floats:
        placed = np.cumsum(self._demands * (self.nodes != NONE))
        return self._curve(np.append(0, (100 * placed / self.workload.capacity).round(2)))

    @cached_property
    def fragmentation(self) -> Floats:
        return self._curve(100 * self.fragmented / self.workload.capacity)

    @cached_property
    def wide_dropped(self) -> float:
        """The percentage of the pods of the most GPUs that are dropped, up to the headline."""
        workload, held = self.workload, ~self.workload.too_large
        gpus = workload.kinds["gpus"][workload.kind_of]
        wide = (held & (gpus == gpus.max(where=held, initial=0)))[self.pods]
        dropped = self.nodes[wide & (self._arrived <= HEADLINE)] == NONE
        return 100 * float(dropped.mean()) if len(dropped) else 0.0

    @cached_property
    def _arrived(self) -> Ints:
        arrived = np.rint(100 * np.cumsum(self._demands) / self.workload.capacity)
        return arrived.clip(max=LAST + 1).astype(np.int64)

    def _curve(self, values: Floats) -> Floats:
        """The mean at each percent of arrived demand, from the values at first and after each pod.

        A percent that a large pod skips keeps the value from before that pod.
        """
        sums, counts = (
            np.bincount(self._arrived, each, LAST + 1)[: LAST + 1] for each in (values[1:], None)
        )
        before = values[np.searchsorted(self._arrived, range(LAST + 1))]
        return np.where(counts, sums / counts.clip(1), before)


def load_policy(policy: Any, folder: Path = Path()) -> Any:
    """A rule, a model or a function, from a name, a file or itself."""
    if not isinstance(policy, str | os.PathLike):
        if not (callable(policy) or isinstance(policy, Model)):
            raise SchedbenchError(f"A policy is a name, a file or a function, not {policy!r}.")
        return policy
    if (name := os.fspath(policy)) in PAPERS:
        return Rule[name.upper()]
    if names_function(name):
        return load_function(name, "score", folder)
    if name != EVOLVED and not name.endswith(".safetensors"):
        raise SchedbenchError(
            f"Unknown policy {name!r}. Give FILE.py:FUNCTION, a model file, or one of: "
            f"{', '.join(BUILT_IN)}."
        )
    model = load_model(SHIPPED if name == EVOLVED else folder / name)
    if (model.features, model.inputs, model.outputs) != (evolved.NAME, len(evolved.NAMES), 1):
        raise SchedbenchError(f"{name} reads features {model.features!r}, so it packs no pods.")
    return model


def run(workload: PodList, policy: Any, seed: int, arrivals: Arrivals | None = None) -> Packed:
    """`policy` is loaded. The arrivals are those of the seed, unless they are given."""
    pods, ranked = arrivals or arrivals_of(workload, seed)

    def work(rule: Rule, function: int = 0) -> Packed:
        cluster = _cluster(workload, ranked, len(pods), policy if rule == Rule.EVOLVED else None)
        cluster = cluster._replace(rule=rule.value, seed=int(seed), function=function)
        nodes, gpus, totals = *np.empty((2, len(pods)), np.int64), np.empty(len(pods) + 1)
        try:
            call(place_all, cluster, workload.kind_of[pods], nodes, gpus, totals)
        except NonsenseError:
            pod = workload.pods[pods[cluster.state["culprit"][0]]]
            raise SchedbenchError(
                f"{name_of(policy)}{place_of(policy)} gave the score NaN for "
                f"{pod.name or 'a pod'}. Every score must be a number."
            ) from None
        return Packed(workload, pods, np.where(nodes == NONE, NONE, ranked[nodes]), gpus, totals)

    if isinstance(policy, Rule | Model):
        return work(policy if isinstance(policy, Rule) else Rule.EVOLVED)
    return run_with(
        policy, SIGNATURE, lambda own: work(Rule.OWN, address_of(own.function, SIGNATURE))
    )


def _cluster(workload: PodList, ranked: Ints, arrivals: int, model: Model | None) -> Cluster:
    machines, nodes = workload.machines[ranked], np.zeros(len(ranked), state.NODE)
    nodes["cpu"], nodes["memory"], nodes["changed"] = machines["cpu"], machines["memory"], NONE
    nodes["idle"], nodes["milli"] = machines["gpus"], WHOLE * machines["gpus"]
    most, rows = machines["gpus"].max(), min(len(workload.kinds), _KEPT_SCORES // len(nodes))
    return Cluster(
        rule=0,
        seed=0,
        function=0,
        state=np.zeros(1, state.STATE),
        kinds=workload.kinds,
        shapes=workload.shapes,
        allowed=workload.allowed,
        machines=machines,
        nodes=nodes,
        free=WHOLE * (np.arange(most) < machines["gpus"][:, None]),
        scores=np.empty((rows, len(nodes)), np.int64),
        cached=np.full(rows, NONE, state.CACHED),
        changes=np.empty(arrivals, np.int64),
        of_types=np.empty(machines["type"].max() + 1, np.int64),
        after=np.zeros(1, state.NODE),
        free_after=np.empty(most, np.int64),
        parts=np.empty(most + 1, np.int64),
        network=pack(model.layers if model else _NO_NETWORK, rows=1),
        outlook=evolved.outlook_of(workload) if model else _NO_OUTLOOK,
        standing=np.empty((len(nodes) + 1, len(evolved.LOSSES))),
    )
