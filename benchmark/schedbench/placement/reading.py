"""Read an instance, and say what is wrong with a bad one."""

import json
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from schedbench.errors import SchedbenchError
from schedbench.placement.instance import Costs, Instance, Node, Task

Source: TypeAlias = Instance | Mapping[str, Any] | str | os.PathLike[str]

_MODEL_OF_FIELD: dict[object, type[BaseModel]] = {"nodes": Node, "tasks": Task, "costs": Costs}
_SHAPES = {"model_type": "should be an object", "tuple_type": "should be a list"}


def load_instance(
    source: Source, *, costs: Mapping[str, float] | None = None, load_weight: float | None = None
) -> Instance:
    """Read and check a JSON file, or a mapping of the same shape.

    `costs` and `load_weight` replace the instance's own fields.
    """
    if isinstance(source, str | os.PathLike):
        instance = _validate(_parse(Path(source)), origin=f"{source}: ")
    else:
        instance = source if isinstance(source, Instance) else _validate(source)
    given = {"costs": costs, "load_weight": load_weight}
    changes = {field: value for field, value in given.items() if value is not None}
    return _validate(dict(instance) | changes) if changes else instance


def _parse(path: Path) -> object:
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise SchedbenchError(f"Cannot read the instance {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SchedbenchError(f"{path} is not UTF-8 text. Save it as JSON in UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SchedbenchError(f"{path} is not valid JSON: {error}.") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for field, value in pairs:
        if field in fields:
            raise ValueError(f"the field {field!r} is given twice in one object")
        fields[field] = value
    return fields


def _validate(content: object, origin: str = "") -> Instance:
    try:
        return Instance.model_validate(content)
    except ValidationError as error:
        # A misspelt field is both unknown and missing, and "unknown" is the more useful to hear.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise SchedbenchError(f"{origin}{_explain(first)}.") from None


def _explain(fault: ErrorDetails) -> str:
    path = fault["loc"]
    if fault["type"] == "extra_forbidden":
        model = _MODEL_OF_FIELD.get(path[0], Instance)
        known = ", ".join(model.model_fields)
        return f"{_locate(path[:-1])} has the unknown field {path[-1]!r}; the fields are {known}"
    if fault["type"] == "missing":
        return f"{_locate(path[:-1])} is missing the field {path[-1]!r}"
    message = _SHAPES.get(fault["type"], fault["msg"])
    message = message.removeprefix("Value error, ").removeprefix("Input ")
    found = f", not {reprlib.repr(fault['input'])}" if message.startswith("should") else ""
    return f"{_locate(path)} {message}{found}"


def _locate(path: tuple[int | str, ...]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "the instance"
