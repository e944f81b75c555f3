"""`schedbench train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedbench.cli import output_options as output
from schedbench.cli import scheduler_options as scheduler
from schedbench.cli import trace_options as traces
from schedbench.console import note
from schedbench.errors import SchedbenchError

if TYPE_CHECKING:
    from schedbench.batch.config import Config
    from schedbench.learning.evolution_settings import EvolutionSettings
    from schedbench.learning.ppo_settings import PPOSettings
    from schedbench.scorers.model_file import Model
    from schedbench.traces.trace import Trace

_SUFFIX = ".safetensors"


def command(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="TRACE...", help="Names from `schedbench traces`, or log files."),
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path(f"model{_SUFFIX}"),
    learner: Annotated[str, typer.Option(help="es (evolution) or ppo.")] = "es",
    objective: Annotated[str, typer.Option(help="The metric to improve.")] = "mean_bsld",
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change a setting of the learner, such as generations=50 or steps=100000.",
        ),
    ] = None,
    protocol: traces.ProtocolOption = "standard",
    procs: traces.ProcsOption = None,
    partition: traces.PartitionOption = None,
    since: traces.SinceOption = None,
    until: traces.UntilOption = None,
    backfill: scheduler.BackfillOption = None,
    backfill_order: scheduler.BackfillOrderOption = "priority",
    estimates: scheduler.EstimatesOption = "requested",
    starvation_limit: scheduler.StarvationOption = None,
    seed: scheduler.SeedOption = 0,
    seeds: Annotated[
        int,
        typer.Option(
            min=1, max=1000, help="Train this many seeds from --seed on, and choose on validation."
        ),
    ] = 1,
    cluster: output.ClusterOption = None,
) -> None:
    """Learn a policy from the first 60% of each log, choose it on 10%, and test it on the rest.

    If it is interrupted, the same command resumes. Under blind and standard, ppo commits to each
    pick, and its backfill is next-release by default.
    """
    from schedbench.batch.config import Config
    from schedbench.learning.objectives import sign_of
    from schedbench.learning.task import held_out_task, part
    from schedbench.scorers.model_file import save_model
    from schedbench.study.running.seeds import train_seeds
    from schedbench.traces.trace import engine_rules

    if out.suffix != _SUFFIX or out.is_dir():
        raise SchedbenchError(f"Cannot save a model as {out}. Name a file that ends in {_SUFFIX}.")
    settings = _settings(learner, changes or [])
    sign_of(objective)
    rules: dict[str, Any] = {
        "backfill": backfill,
        "backfill_order": backfill_order,
        "estimates": estimates,
        "starvation_limit": starvation_limit,
        "seed": seed,
    }
    if learner == "ppo" and engine_rules(protocol) == "standard":
        rules |= {"backfill": backfill or "next-release", "selection": "commit"}
    config = Config(policy=out, **rules).under(protocol)
    reading: dict[str, Any] = {
        "protocol": protocol,
        "procs": procs,
        "partition": partition,
        "since": since,
        "until": until,
    }
    logs = [traces.open_trace(source, **reading) for source in sources]

    checkpoint = out.with_suffix(".checkpoint")
    task, numbers = held_out_task(logs, config, objective, seed), range(seed, seed + seeds)
    models = train_seeds(task, settings, numbers, scheduler=cluster, checkpoint=checkpoint)
    if seeds > 1:
        _save_each(models, out, objective)
    model = max(models, key=lambda each: sign_of(objective) * each.training["chosen"])
    save_model(model, out)
    note(
        f"Saved {out}. On the validation part, {objective} went from "
        f"{model.training['untrained']:,.3f} to {model.training['chosen']:,.3f}."
    )
    for source, log in zip(sources, logs, strict=True):
        test = part(log, "test")
        _print_test(test, config, objective)
        options = reading | {"start": len(log) - len(test), "policy": out} | rules
        print(f"To repeat the first row:\n  {_simulate_command(source, options)}\n")


def _settings(learner: str, changes: list[str]) -> "EvolutionSettings | PPOSettings":
    import yaml
    from pydantic import ValidationError

    from schedbench.batch.config import check_choice
    from schedbench.learning.evolution_settings import EvolutionSettings
    from schedbench.learning.ppo_settings import PPOSettings

    check_choice("learner", learner, ("es", "ppo"))
    kind = EvolutionSettings if learner == "es" else PPOSettings
    values = {}
    for change in changes:
        name, _, text = change.partition("=")
        check_choice(f"{learner} setting", name, kind.model_fields)
        try:
            values[name] = yaml.safe_load(text)
        except yaml.YAMLError:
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


def _save_each(models: "list[Model]", out: Path, objective: str) -> None:
    from schedbench.scorers.model_file import save_model

    for model in models:
        save_model(model, file := out.with_stem(f"{out.stem}-seed{model.seed}"))
        note(f"Saved {file}, with {objective} {model.training['chosen']:,.3f} on validation.")


def _print_test(test: "Trace", config: "Config", objective: str) -> None:
    from dataclasses import replace

    from schedbench.batch.simulation import run

    columns = dict.fromkeys((objective, "mean_bsld", "p99_wait", "max_wait"))
    print(f"{test.name}: the last {len(test):,} jobs, with backfill {config.backfill}")
    print(f"{'policy':<8}" + "".join(f"{name:>18}" for name in columns))
    for label, policy in (("learned", config.policy), ("sjf", "sjf"), ("fcfs", "fcfs")):
        metrics = run(test, replace(config, policy=policy)).metrics
        values = [getattr(metrics, name) for name in columns]
        cells = (f"{value:>18,.{0 if isinstance(value, int) else 3}f}" for value in values)
        print(f"{label:<8}" + "".join(cells))


def _simulate_command(source: str, options: dict[str, Any]) -> str:
    """With only the options that differ from the defaults."""
    from inspect import signature

    from schedbench.cli import simulate

    defaults = signature(simulate.command).parameters
    words = ["schedbench", "simulate", source]
    for name, value in options.items():
        if value != defaults[name].default:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)
