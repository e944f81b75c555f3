"""What the batch scheduling suites share: names, checked schedules and their values."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.batch.checker import check_schedule
from schedbench.batch.config import Config
from schedbench.batch.schedule import Schedule
from schedbench.batch.scorer import load_policy
from schedbench.batch.simulation import run
from schedbench.study.case import Values
from schedbench.study.statistics import blocks_of
from schedbench.study.study import Study
from schedbench.traces.trace import Trace


def case_id(trace: str, described: dict[str, Any]) -> str:
    """Such as `KTH-SP2-1996-2.1-cln/fcfs/easy/estimates=history`."""
    settings = described | described.get("weights", {})
    settings.pop("weights", None)
    names = [trace, settings.pop("policy"), settings.pop("backfill")]
    return "/".join(names + [f"{name}={value}" for name, value in settings.items()])


def prepared(study: Study, name: str, protocol: str, config: Config) -> tuple[Trace, Config]:
    """The trace and the policy, read from disk, with the engine compiled for them."""
    trace = study.trace(name, protocol)
    config = replace(config, policy=load_policy(config.policy, protocol))
    run(trace.window(0, 1), config)
    return trace, config


def checked(trace: Trace, config: Config) -> Schedule:
    schedule = run(trace, config)
    check_schedule(trace, schedule.start)
    return schedule


def values_of(schedule: Schedule, metrics: Sequence[str]) -> Values:
    values = {name: getattr(schedule.metrics, name) for name in metrics}
    return values | {"starts": starts_digest(schedule.start)}


def starts_digest(start: Ints) -> str:
    """Changes if any one job moves."""
    return hashlib.sha256(start.astype("<i8").tobytes()).hexdigest()[:12]


def block_totals(schedule: Schedule) -> Floats:
    return np.bincount(blocks_of(schedule.trace), schedule.bsld).astype(float)
