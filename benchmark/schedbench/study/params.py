"""params.yaml: every choice of a study, validated. Each experiment brings its own section."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from schedbench.batch.methods import scheduler_of
from schedbench.batch.spec import OPTIONS, Multifactor, Scheduler, names_file
from schedbench.core.formulas import POLICY_NAMES
from schedbench.errors import SchedbenchError, too_new
from schedbench.study.migrations import params_from_version_1
from schedbench.traces.protocols import DEFAULT_PROTOCOL

FORMAT_VERSION = 2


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
    format_version: Literal[2]
    traces: Annotated[tuple[TraceEntry, ...], AfterValidator(_distinct)] = (
        TraceEntry(name="synthetic"),
    )


def _scheduler(entry: Section, info: ValidationInfo) -> Scheduler:
    given = {name: getattr(entry, name) for name in entry.model_fields_set - {"weights"}}
    policy = getattr(entry, "policy", None)
    if policy is not None and not (policy in POLICY_NAMES or names_file(policy)):
        raise ValueError(
            f"unknown policy {policy!r}; give FILE.py:FUNCTION, a model file, or one of "
            + ", ".join(POLICY_NAMES)
        )
    if weights := getattr(entry, "weights", None):
        if policy != "multifactor":
            raise ValueError("only policy multifactor has weights")
        given["policy"] = weights
    scheduler = scheduler_of(given, info.context or Path())
    if policy is None:
        replace(scheduler, policy="a model").under(DEFAULT_PROTOCOL).check_built_in("Training")
    else:
        scheduler.under(DEFAULT_PROTOCOL)
    return scheduler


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


class NamedEntry(Section):
    """One line that holds a scheduler's options, beside keys of its own."""

    scheduler: SchedulerEntry
    name: Annotated[str, StringConstraints(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _apart(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return {"scheduler": entry}
        own = {key: entry[key] for key in entry if key in cls.model_fields and key != "scheduler"}
        return own | {"scheduler": {key: entry[key] for key in entry if key not in own}}

    @property
    def label(self) -> str:
        return self.name or self.scheduler.label


def load_params(path: Path, sections: Mapping[str, Any]) -> Any:
    """Read params.yaml. `sections` holds each section's type, and one that is left out is None."""
    if not path.is_file():
        raise SchedbenchError(
            f"There is no {path}. Run this in a study's folder, or make one with `schedbench init`."
        )
    try:
        content = read_yaml(text := path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if version == 1:
            content = params_from_version_1(text)
    except YAMLError as error:
        problem = " ".join(str(error).partition("To suppress")[0].split())
        raise SchedbenchError(f"{path} is not valid YAML: {problem}") from None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise too_new(path, version, FORMAT_VERSION)
    optional: dict[str, Any] = {name: (kind | None, None) for name, kind in sections.items()}
    model = create_model("Params", __base__=Params, **optional)
    try:
        return model.model_validate(content or {}, context=path.parent)
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise SchedbenchError(f"{path} has mistakes:{problems}") from None


def read_yaml(text: bytes | str) -> Any:
    """Parse YAML 1.2, which is what DVC reads and writes."""
    return YAML(typ="safe", pure=True).load(text)


def _describe(problem: Any) -> str:
    where = ".".join(str(step) for step in problem["loc"] if step != "scheduler") or "the file"
    if problem["type"] == "extra_forbidden":
        return f"{where}: there is no such setting; check its spelling"
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
