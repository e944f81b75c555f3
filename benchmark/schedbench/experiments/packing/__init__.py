"""Each packing policy on each list of pods, over the seeds of the paper's archive."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, NonNegativeInt, model_validator

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.experiments.packing import archive
from schedbench.experiments.packing.measuring import figures, pods_of
from schedbench.experiments.packing.page import chapter
from schedbench.learning.packing.settings import PackingSettings
from schedbench.nets.model_file import Model, load_model
from schedbench.packing.reading import OPENB_NODES, public_lists
from schedbench.packing.run import BUILT_IN, EVOLVED, FGD, SEEDS, load_policy, run
from schedbench.packing.workload import PodList
from schedbench.plugins.files import files_named, names_function
from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Values, mismatches
from schedbench.study.experiment import Experiment
from schedbench.study.params import Section
from schedbench.study.study import Study
from schedbench.traces.sources import DamagedTraceError, MissingTraceError
from schedbench.traces.synthetic import SYNTHETIC
from schedbench.traces.text import text_sha256

MODEL = "models/packing/evolved.safetensors"
QUALITY_BAND = 0.15  # how many more GPUs retrained weights may leave unallocated, as a share


def _is_policy(name: str) -> str:
    if not (name in BUILT_IN or names_function(name)):
        raise ValueError(
            f"unknown policy {name!r}; give FILE.py:FUNCTION or one of {', '.join(BUILT_IN)}"
        )
    return name


class EvolvedParams(Section):
    lists: tuple[str, ...]  # A list that is named twice counts twice.
    seed: NonNegativeInt = 0
    settings: PackingSettings = PackingSettings()

    @property
    def described(self) -> dict[str, Any]:
        return {"lists": [*self.lists], "settings": self.settings.model_dump(mode="json")}


class PackingParams(Section):
    lists: tuple[str, ...] = (SYNTHETIC,)  # names or files
    nodes: str | None = None  # for the files among them
    policies: tuple[Annotated[str, AfterValidator(_is_policy)], ...] = BUILT_IN
    evolved: EvolvedParams | None = None  # Without this, `evolved` is the shipped model.

    @model_validator(mode="after")
    def _has_nodes(self) -> Self:
        named = {*self.lists, *(self.evolved.lists if self.evolved else ())}
        if not self.nodes and (files := named - {SYNTHETIC, *public_lists()}):
            raise ValueError(
                f"{min(files)} is no public list, so it needs `nodes`: a CSV file, or {OPENB_NODES}"
            )
        return self


def cases(study: Study, params: PackingParams) -> Iterator[Case]:
    expected = archive.expected_ends(study)
    drawn = [SYNTHETIC, *[name for name in params.lists if name != SYNTHETIC][:1]]
    for name, policy in product(params.lists, dict.fromkeys((FGD, *params.policies))):
        trained = params.evolved if policy == EVOLVED else None
        own_files = [file for file in files_named([policy]) if (study.root / file).is_file()]
        yield Case(
            suite="packing",
            group=Path(name).name.partition(".")[0],
            id=f"{name}/{policy}",
            config={"trace": name, "nodes": _nodes(params, name), "policy": policy}
            | {"curves": name in drawn},
            inputs=partial(_inputs, study, params, name, policy),
            measure=partial(_measure, name in drawn, trained.described if trained else {}),
            expected=expected.get((name, policy), {}),
            model=study.root / MODEL if trained else None,
            band=_band,
            shown={"files": {str(file): text_sha256(study.root / file) for file in own_files}},
        )


def _nodes(params: PackingParams, name: str) -> str:
    if name in (SYNTHETIC, *public_lists()):
        return SYNTHETIC if name == SYNTHETIC else OPENB_NODES
    return params.nodes or OPENB_NODES


def _inputs(study: Study, params: PackingParams, name: str, policy: str) -> tuple[PodList, Any]:
    pods = pods_of(study.root, name, _nodes(params, name))
    if policy == EVOLVED and params.evolved and not (study.root / MODEL).exists():
        raise SchedbenchError(f"There is no {MODEL} yet. Train it with `schedbench stage packing`.")
    loaded = load_policy(MODEL if policy == EVOLVED and params.evolved else policy, study.root)
    run(
        pods_of(study.root, SYNTHETIC, SYNTHETIC), loaded, 0
    )  # Compiling is no part of a case's time.
    return pods, loaded


def _measure(curves: bool, asked: dict[str, Any], pods: PodList, policy: Any) -> Values:
    values = figures(pods, policy, SEEDS, curves)
    if isinstance(policy, Model):
        values |= {WEIGHTS: policy.digest, "trained_on": pods.name in policy.training["lists"]}
        values[OTHER_TRAINING] = mismatches(asked, policy.training)
    return values


def _band(values: Values) -> Band:
    return {"unallocated": (None, values["unallocated"] * (1 + QUALITY_BAND))}


def _train(study: Study) -> None:
    """Train the policy `evolved`."""
    from schedbench.learning.packing.train import train_packing  # It needs cma.

    if not (params := study.params.packing) or not (own := params.evolved):
        raise SchedbenchError("params.yaml has no `packing.evolved` section. Add one.")
    file = study.root / MODEL
    try:
        lists = [pods_of(study.root, name, _nodes(params, name)) for name in own.lists]
    except MissingTraceError as error:
        # Succeeding tells DVC that the weights are up to date, so they must be.
        kept = load_model(file) if file.exists() else None
        is_stale = not kept or kept.seed != own.seed or mismatches(own.described, kept.training)
        if study.strict or isinstance(error, DamagedTraceError) or is_stale:
            raise SchedbenchError(f"Cannot train {MODEL}. {error}") from None
        note(f"Kept {MODEL}: a list that it is trained on is missing.")
        return
    study.save_trained(train_packing(lists, own.settings, own.seed), file)
    note(f"Saved {MODEL}. `schedbench record` scores it.")


EXPERIMENT = Experiment(
    section="packing",
    params=PackingParams,
    suites={"packing": cases},
    question="Which policy packs the most onto shared GPUs?",
    chapter=chapter,
    place=6,
    stages={"packing": _train, "packing-archive": archive.check},
)
