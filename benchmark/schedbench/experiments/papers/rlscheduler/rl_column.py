"""The cases of the released models: the published cells, and the trials of their claim."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from schedbench.batch.spec import Scheduler
from schedbench.core.schedule import Schedule
from schedbench.experiments.papers.referee import LATER, REPLICATES, SHAKEN, showing
from schedbench.experiments.papers.rlscheduler.page import CAST, RELEASED
from schedbench.experiments.papers.rlscheduler.released import play, read_model
from schedbench.experiments.scheduling import checked, prepared
from schedbench.learning.task import PAPER_JOBS, PAPER_STARTS, PAPER_WINDOW
from schedbench.nets.model_file import Model
from schedbench.study.case import WEIGHTS, Band, Case, Expected, Values, as_printed
from schedbench.study.study import Study
from schedbench.traces.trace import Trace

_OTHER_SEEDS = 100  # and up
_LATER_RIVALS = ("fcfs", "sjf", "f1")


def cases(study: Study) -> Iterator[Case]:
    for row in study.expected_if_any("rlscheduler_models.csv"):
        seed = int(row["seed"]) if row["seed"] else None
        cell = {name: row[name] for name in ("trace", "backfill")}
        released: dict[str, Any] = cell | {"checkpoint": row["model"], "seed": seed}
        counts = {
            name: [*map(int, row[name].split())] for name in ("total_waits", "decisions_so_far")
        }
        expected = {name: Expected(values) for name, values in counts.items()}
        expected[row["metric"]] = as_printed(row["reference"])
        yield Case(
            suite="rlscheduler",
            group="released",
            id="/".join([*cell.values(), row["model"], "greedy" if seed is None else "sampled"]),
            config=released
            | {"metric": row["metric"], "printed": row["published"]}
            | {"reference": float(row["reference"]), "reference_waits": counts["total_waits"]},
            inputs=partial(_released, study, **released),
            measure=partial(_cell, seed=seed, redraws=row["metric"] == "mean_bsld"),
            # The reference's pick among jobs with equal scores is left to its BLAS's rounding.
            expected={} if row["hangs_on_ties"] else expected,
        )
        if seed is not None and row["metric"] == "mean_bsld":
            yield from _trials(study, released)


def _trials(study: Study, released: dict[str, Any]) -> Iterator[Case]:
    trace, backfill = released["trace"], released["backfill"]

    def case(trial: str, method: str, policy: str = "", **more: Any) -> Case:
        config = Scheduler(policy=policy, backfill=backfill)
        rival = partial(prepared, study, trace, "rlscheduler", config)
        return Case(
            suite="rlscheduler",
            group=trial,
            id=f"{trace}/{backfill}/{trial}/{Path(policy).stem or 'released'}",
            config=(
                {"trace": trace, "backfill": backfill, "policy": policy} if policy else released
            )
            | {"trial": trial, "method": method},
            inputs=rival if policy else partial(_released, study, **released),
            measure=partial(
                _shaken if trial == SHAKEN else _later, seed=None if policy else released["seed"]
            ),
            **more,
        )

    yield case(SHAKEN, RELEASED)
    yield from (case(SHAKEN, name, name) for name in CAST.rivals)
    if trace.startswith("lublin"):  # These files end at 10,000 jobs.
        return
    yield case(LATER, RELEASED)
    yield from (case(LATER, name, name) for name in _LATER_RIVALS)
    folder = f"models/rlscheduler/{trace}"
    if learning := study.params.learning:
        for file in sorted((study.root / folder).glob(f"*-{backfill}-seed*.safetensors")):
            name = f"ours: {file.stem.replace(f'-{backfill}-seed', ', seed ')}"
            band = partial(_band, learning.quality_band)
            yield case(LATER, name, f"{folder}/{file.name}", model=file, band=band)


def _band(allowance: float, values: Values) -> Band:
    return {"slowdown": (None, values["slowdown"] * (1 + allowance))}


def _released(
    study: Study, trace: str, backfill: str, checkpoint: str, seed: int | None
) -> tuple[Trace, Scheduler]:
    jobs = study.trace(trace, "rlscheduler")
    config = Scheduler(policy=read_model(checkpoint, trace), backfill=backfill)
    next(play([jobs.window(0, 1)], config, seed))  # Compiling is no part of a case's time.
    return jobs, config


def _schedules(
    trace: Trace, config: Scheduler, seed: int | None, starts: Sequence[int] = PAPER_STARTS
) -> list[Schedule]:
    """The schedule of each window. Only a released model is given a seed."""
    windows = [trace.window(start, PAPER_WINDOW) for start in starts]
    if seed is None:
        return [checked(window, config) for window in windows]
    return [schedule for schedule, _ in play(windows, config, seed)]


def _slowdown(schedules: Sequence[Schedule]) -> float:
    return fmean(schedule.metrics.mean_bsld for schedule in schedules)


def _cell(trace: Trace, config: Scheduler, seed: int | None, redraws: bool) -> Values:
    windows = [trace.window(start, PAPER_WINDOW) for start in PAPER_STARTS]
    schedules, decisions = zip(*play(windows, config, seed), strict=True)
    values: Values = {
        "mean_bsld": _slowdown(schedules),
        "utilization": fmean(schedule.metrics.utilization for schedule in schedules),
        "total_waits": [schedule.metrics.total_wait for schedule in schedules],
        "decisions_so_far": decisions,
    }
    if redraws and seed is not None:
        others = range(_OTHER_SEEDS, _OTHER_SEEDS + REPLICATES)
        values["other_seeds"] = [_slowdown(_schedules(trace, config, other)) for other in others]
    return values


def _shaken(trace: Trace, config: Scheduler, seed: int | None) -> Values:
    recorded = _schedules(trace, config, seed)
    samples = [
        _slowdown(_schedules(trace.shaken(n), config, None if seed is None else _OTHER_SEEDS + n))
        for n in range(REPLICATES)
    ]
    return showing(_slowdown(recorded), samples, max(each.metrics.max_wait for each in recorded))


def _later(trace: Trace, config: Scheduler, seed: int | None) -> Values:
    starts = range(PAPER_JOBS, len(trace) - PAPER_WINDOW + 1, PAPER_WINDOW)
    schedules = _schedules(trace, config, seed, starts)
    windows = [schedule.metrics.mean_bsld for schedule in schedules]
    values = showing(fmean(windows), windows, max(each.metrics.max_wait for each in schedules))
    if seed is None and isinstance(config.policy, Model):
        values[WEIGHTS] = config.policy.digest
    return values
