"""params.yaml: every choice of a study, validated."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from schedbench.errors import SchedbenchError
from schedbench.study.params.batch import BatchParams, TraceEntry, TraceList
from schedbench.study.params.dispatch import DispatchParams
from schedbench.study.params.learning import LearningParams
from schedbench.study.params.placement import PlacementParams
from schedbench.study.params.section import Section

FORMAT_VERSION = 1


class Params(Section):
    """A study may leave out any section, and then has none of its cases."""

    format_version: Literal[1]
    traces: TraceList = (TraceEntry(name="synthetic"),)
    batch: BatchParams | None = None
    reproduction: tuple[Literal["rlscheduler", "sc15", "simulators"], ...] = ()
    learning: LearningParams | None = None
    placement: PlacementParams | None = None
    dispatch: DispatchParams | None = None


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_params(path: Path) -> Params:
    if not path.is_file():
        raise SchedbenchError(
            f"There is no {path}. Run this in a study's folder, or make one with `schedbench init`."
        )
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise SchedbenchError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SchedbenchError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade schedbench."
        )
    try:
        return Params.model_validate(content or {})
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise SchedbenchError(f"{path} has mistakes:{problems}") from None


def _describe(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"])) or "the file"
    if problem["type"] == "extra_forbidden":
        return f"{where}: there is no such setting; check its spelling"
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
