"""params.yaml: every choice of a study, validated. Each experiment brings its own section."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    create_model,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from schedbench.batch.policies import POLICY_NAMES
from schedbench.batch.spec import OPTIONS, Multifactor, Scheduler, names_file
from schedbench.errors import SchedbenchError

FORMAT_VERSION = 1
YAML_ERRORS = (YAMLError, yaml.YAMLError)


class Section(BaseModel):
    """A misspelt key is an error, not a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class TraceEntry(Section):
    """A catalogue name or a path, alone or with options."""

    name: str
    path: str | None = None
    procs: PositiveInt | None = None
    partition: str | None = None
    since: date | None = None
    until: date | None = None
    cluster: str | None = None
    timezone: str | None = None
    columns: dict[str, str] | str | None = None
    # A variant of another trace, by its name:
    of: str | None = None
    resample: NonNegativeInt | None = None  # seeds
    shake: NonNegativeInt | None = None
    load: PositiveFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, entry: Any) -> Any:
        if not isinstance(entry, str):
            return entry
        name = PurePath(entry).name  # Records are kept under it, so this rule cannot change.
        for suffix in (".gz", ".bz2", ".xz", ".swf", ".txt"):
            name = name.removesuffix(suffix)
        return {"name": name} if name == entry else {"name": name, "path": entry}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.of and self.path:
            raise ValueError("give either a path, or the name of the trace that it is a variant of")
        return self

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"name", "path"}, exclude_none=True)


def _distinct(traces: tuple[TraceEntry, ...]) -> tuple[TraceEntry, ...]:
    for name, count in Counter(trace.name for trace in traces).items():
        if count > 1:
            raise ValueError(f"{count} traces are called {name}; give each a name and a path")
    return traces


class Params(Section):
    format_version: Literal[1]
    traces: Annotated[tuple[TraceEntry, ...], AfterValidator(_distinct)] = (
        TraceEntry(name="synthetic"),
    )


def _scheduler(entry: Section) -> Scheduler:
    given = {name: value for name, value in entry if name != "weights"}
    if "policy" in given and not (given["policy"] in POLICY_NAMES or names_file(given["policy"])):
        raise ValueError(
            f"unknown policy {given['policy']!r}; give FILE.py:FUNCTION, a model file, or one of "
            + ", ".join(POLICY_NAMES)
        )
    if weights := getattr(entry, "weights", None):
        if given["policy"] != "multifactor":
            raise ValueError("only policy multifactor has weights")
        given["policy"] = weights
    stand_in: dict[str, Any] = {"policy": "a model"}
    scheduler = Scheduler(**stand_in | given).under("standard")
    if "policy" not in given:
        scheduler.check_built_in("Training")
    return Scheduler(**given)


if TYPE_CHECKING:
    RulesEntry = Scheduler
    SchedulerEntry = Scheduler
else:  # Pydantic reads the scheduler's own fields, and hands back a Scheduler.
    _OPTIONS = {k: (option.text_type(k), getattr(Scheduler, k)) for k, option in OPTIONS.items()}
    _METHOD = {
        "policy": (str, "fcfs"),
        "weights": (Multifactor | None, None),
        **dict.fromkeys(("algorithm", "starts"), (str | None, None)),
        "params": (dict[str, JsonValue] | None, None),
    }
    RulesEntry = Annotated[
        create_model("Rules", __base__=Section, **_OPTIONS), AfterValidator(_scheduler)
    ]
    SchedulerEntry = Annotated[
        create_model("Scheduler", __base__=Section, **_METHOD, **_OPTIONS),
        BeforeValidator(lambda entry: {"policy": entry} if isinstance(entry, str) else entry),
        AfterValidator(_scheduler),
    ]


def load_params(path: Path, sections: Mapping[str, Any]) -> Any:
    """`sections` holds their types. One that the file leaves out is None."""
    if not path.is_file():
        raise SchedbenchError(
            f"There is no {path}. Run this in a study's folder, or make one with `schedbench init`."
        )
    try:
        content = read_yaml(path.read_bytes())
    except YAML_ERRORS as error:
        problem = " ".join(str(error).partition("To suppress")[0].split())
        raise SchedbenchError(f"{path} is not valid YAML: {problem}") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SchedbenchError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade schedbench."
        )
    optional: dict[str, Any] = {name: (kind | None, None) for name, kind in sections.items()}
    try:
        return create_model("Params", __base__=Params, **optional).model_validate(content or {})
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise SchedbenchError(f"{path} has mistakes:{problems}") from None


def read_yaml(text: bytes | str) -> Any:
    """The format is what PyYAML reads. Only ruamel refuses a key that is given twice."""
    YAML(typ="safe", pure=True).load(text)
    return yaml.safe_load(text)


def _describe(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"])) or "the file"
    if problem["type"] == "extra_forbidden":
        return f"{where}: there is no such setting; check its spelling"
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
