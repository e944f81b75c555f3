"""The public names, arguments and flags. v1/surface.json is what this printed at commit d183091."""

import dataclasses
import inspect
import json
import pkgutil

import typer.main

import schedbench
import schedbench.dispatch
import schedbench.placement
from schedbench.cli.main import application

BY_PATH = (
    "schedbench.learning.dqn.train_dqn",
    "schedbench.learning.dqn_settings.DqnSettings",
    "schedbench.learning.references.window_references",
    "schedbench.reporting.placement_drawing.draw_placement",
    "schedbench.traces.swf_writer.write_swf",
    "schedbench.traces.synthetic.synthetic_trace",
)


def public_paths():
    paths = [f"schedbench.{name}" for name in dir(schedbench) if not name.startswith("_")]
    for module in (schedbench.dispatch, schedbench.placement):
        paths += [f"{module.__name__}.{name}" for name in module.__all__]
    return [*paths, *BY_PATH]


def arguments(function):
    """Each as [name, kind, default]."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
        if not each.name.startswith("_")
    ]


def describe(thing):
    if not callable(thing):
        return {"value": repr(thing)}
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return {"members": [base.__name__ for base in thing.__mro__]}
    described = {"arguments": arguments(thing)}
    if inspect.isclass(thing):
        own = {name: member for name, member in vars(thing).items() if not name.startswith("_")}
        fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
        names = {*own, *(each.name for each in fields), *getattr(thing, "model_fields", ())}
        described["members"] = sorted(name for name in names if not name.startswith("_"))
        described["methods"] = {n: arguments(m) for n, m in own.items() if inspect.isfunction(m)}
    return described


def flags():
    return {
        name: {
            flag if each.param_type_name == "option" else f"argument {place}": [
                *(each.required, each.nargs, each.multiple),
                *(getattr(each, "is_flag", False), str(each.default)),
            ]
            for place, each in enumerate(command.params)
            for flag in (*each.opts, *each.secondary_opts)
        }
        for name, command in typer.main.get_command(application()).commands.items()
    }


if __name__ == "__main__":
    names = {path: describe(pkgutil.resolve_name(path)) for path in public_paths()}
    sections = [
        f'"{title}": {{\n' + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in part.items()) + "\n}"
        for title, part in (("names", names), ("flags", flags()))
    ]
    print("{" + ",\n".join(sections) + "}")
