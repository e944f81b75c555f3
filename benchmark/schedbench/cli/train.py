"""`schedbench train`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError
from ruamel.yaml.error import YAMLError

from schedbench.batch.simulation import run
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.cli import options
from schedbench.cli.options import TRACE_FLAGS, Values
from schedbench.cli.scheduling import RULE_FLAGS, scheduler_from
from schedbench.console import note
from schedbench.errors import SchedbenchError, check_choice
from schedbench.learning.learners import Settings, learner_named, learners
from schedbench.learning.seeds import train_seeds
from schedbench.learning.task import held_out_task, sign_of
from schedbench.nets.model_file import save_model
from schedbench.reporting.document import Table
from schedbench.reporting.writers import text_table
from schedbench.storage import check_outputs
from schedbench.study.params import read_yaml
from schedbench.traces.protocols import DEFAULT_PROTOCOL, same_loop
from schedbench.traces.trace import Trace

_SUFFIX = ".safetensors"
_USUAL = Path(f"model{_SUFFIX}")


@options.with_flags(reading=TRACE_FLAGS, rules=RULE_FLAGS)
def command(
    sources: options.TracesArgument,
    reading: Values,
    rules: Values,
    out: Annotated[
        Path | None,
        typer.Option(help="The model file to write.", show_default=f"{_USUAL}, if that is new"),
    ] = None,
    learner: Annotated[str, typer.Option(help=f"One of: {', '.join(learners())}.")] = "es",
    objective: Annotated[str, typer.Option(help="The metric to improve.")] = "mean_bsld",
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change a setting of the learner, such as generations=50 or steps=100000.",
        ),
    ] = None,
    seeds: Annotated[
        int,
        typer.Option(
            min=1, max=1000, help="Train this many seeds from --seed on, and choose on validation."
        ),
    ] = 1,
    dask: options.DaskOption = None,
) -> None:
    """Learn a policy from the first 60% of each log, choose it on 10%, and test it on the rest.

    If it is interrupted, the same command resumes. The ppo learner picks one job at a time, and
    waits until that job starts. Its default backfill is next-release.
    """
    named, out = out is not None, out or _USUAL
    if out.suffix != _SUFFIX or out.is_dir():
        raise SchedbenchError(f"Cannot save a model as {out}. Name a file that ends in {_SUFFIX}.")
    settings, sign = _settings(learner, changes or []), sign_of(objective)
    scheduler = replace(scheduler_from(rules), policy=out)
    numbers = range(scheduler.seed, scheduler.seed + seeds)
    of_seeds = {n: out.with_stem(f"{out.stem}-seed{n}") for n in numbers if seeds > 1}
    check_outputs(files := [out, *of_seeds.values()], [])
    if not named and (taken := next(filter(Path.exists, files), None)):
        raise SchedbenchError(f"{taken} exists already. Name the model's file with --out.")
    if same_loop("standard", protocol := reading.get("protocol", DEFAULT_PROTOCOL)):
        scheduler = learner_named(learner).playing(scheduler)
    scheduler.under(protocol).check_built_in("Training")
    logs = [options.open_trace(source, **reading) for source in sources]

    task = held_out_task(logs, scheduler, objective, scheduler.seed)
    checkpoint = out.with_suffix(".checkpoint")
    models = train_seeds(task, learner, settings, numbers, dask=dask, checkpoint=checkpoint)
    for model in models if seeds > 1 else ():
        save_model(model, file := of_seeds[model.seed])
        note(f"Saved {file}, with {objective} {model.training['chosen']:,.3f} on validation.")
    model = max(models, key=lambda each: sign * each.training["chosen"])
    save_model(model, out)
    note(
        f"Saved {out}. On the validation part, {objective} went from "
        f"{model.training['untrained']:,.3f} to {model.training['chosen']:,.3f}."
    )
    if not model.training["chosen_step"]:
        note("Training improved nothing, so this is the untrained network. Give it longer.")
    for source, log in zip(sources, logs, strict=True):
        test = log.part("test")
        _print_test(test, task.config, objective)
        repeat = _simulate_command(source, reading, len(log) - len(test), scheduler)
        print(f"To repeat the first row:\n  {repeat}\n")


def _settings(learner: str, changes: list[str]) -> Settings:
    kind, values = learner_named(learner).settings, {}
    for change in changes:
        name, _, text = change.partition("=")
        check_choice(f"{learner} setting", name, kind.model_fields)
        try:
            values[name] = read_yaml(text)
        except YAMLError:
            values[name] = text
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:  # Each value is allowed, but not with the others.
            problem = fault["msg"].removeprefix("Value error, ")
            raise SchedbenchError(f"Cannot set {' and '.join(changes)}: {problem}.") from None
        raise SchedbenchError(
            f"Cannot set {fault['loc'][0]} to {fault['input']!r}. {fault['msg']}."
        ) from None


def _print_test(test: Trace, scheduler: Scheduler, objective: str) -> None:
    columns, rows = [*dict.fromkeys((objective, "mean_bsld", "p99_wait", "max_wait"))], []
    for label, policy in (("learned", scheduler.policy), ("sjf", "sjf"), ("fcfs", "fcfs")):
        values = map(
            run(test, replace(scheduler, policy=policy)).metrics.as_dict().__getitem__, columns
        )
        rows.append([label, *(f"{v:,.{0 if isinstance(v, int) else 3}f}" for v in values)])
    print(f"{test.name}: the last {len(test):,} jobs, with backfill {scheduler.backfill}")
    print(text_table(Table(["policy", *columns], rows)))


def _simulate_command(source: str, reading: Values, start: int, scheduler: Scheduler) -> str:
    """The command that repeats a test, with only the flags that differ from their defaults."""
    given = reading | {"start": start, "policy": scheduler.policy}
    given |= {
        k: v for k, v in vars(scheduler).items() if k in OPTIONS and v != getattr(Scheduler, k)
    }
    words = ["schedbench", "simulate", source]
    for name, value in given.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)
