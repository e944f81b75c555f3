"""Slurm's settings as the plain values that a what-if on one pool of processors takes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NEVER
from schedbench.slurm.conf import Entry, Row, read_conf, scheduler_parameters, value_in
from schedbench.slurm.parameters import PARAMETERS, as_slurm_takes
from schedbench.slurm.rules import SETTINGS, ignored_weights, values_of

# The short names, which work on a site too. Each is a field of `Multifactor`.
SHORT_NAMES = {
    "age": "PriorityWeightAge",
    "job_size": "PriorityWeightJobSize",
    "fair_share": "PriorityWeightFairshare",
    "max_age": "PriorityMaxAge",
    "half_life": "PriorityDecayHalfLife",
    "favor_small": "PriorityFavorSmall",
}
_OF_POOL = SHORT_NAMES | {"depth": "bf_max_job_test", "horizon": "bf_window"}
_MODELLED = {name.lower() for name in (*_OF_POOL.values(), "PriorityType", "SchedulerType")}
_SHAPES_THE_SCHEDULE = re.compile(
    "priority|preempt|fairshare|accountingstorageenforce|oversubscribe|topologyplugin|licenses"
    "|grestypes|jobsubmitplugins|tresbillingweights|selecttype$"
)
_INACTIVE = re.compile(r"|0|no|off|\(null\)|(.*/)?none|topology/(default|flat)|select/cons_t?res")


class SlurmConf(NamedTuple):
    changes: dict[str, Any]  # by the pool's names
    not_modelled: list[str] | None = None
    files: Sequence[Path] = ()  # itself, and those that it includes
    notes: Sequence[str] = ()  # where Slurm does not do what a line seems to say
    ignored: Sequence[str] = ()  # the weights that this Slurm would ignore


def usual_conf() -> SlurmConf:
    """Slurm's default limits on backfill, for a log that comes with no slurm.conf."""
    values = _pool_values(values_of({}, {}))
    return SlurmConf({name: values[name] for name in ("depth", "horizon")})


def pool_value(name: str, text: str) -> tuple[str, Any] | None:
    """The pool's name and value for one of Slurm's settings. None if `name` is not one."""
    slurms = SHORT_NAMES.get(name, name).lower()
    for own, key in _OF_POOL.items():
        if key.lower() == slurms:
            value = Entry(f"{name}={text}", 0, name, text).parsed((SETTINGS | PARAMETERS)[key][0])
            return own, _pool_values({key: value})[own]
    return None


def _pool_values(values: dict[str, Any]) -> dict[str, Any]:
    own = {name: values[key] for name, key in _OF_POOL.items() if key in values}
    return own | ({"horizon": 60 * own["horizon"]} if "horizon" in own else {})


def read_slurm_conf(path: Path) -> SlurmConf:
    """The pool's settings from a slurm.conf, and those of its settings that are not modelled."""
    every, files, notes = read_conf(path)
    entries = {entry.key.lower(): entry for entry in every if not entry.part}
    of_parts = [(entry.key.lower(), entry) for entry in every if entry.part]
    if not any(
        re.match("priority|scheduler|clustername|slurmctld", key)
        for key in entries | dict(of_parts)
    ):
        raise SchedbenchError(
            f"{path} has no Priority or Scheduler settings and names no cluster. "
            "Give a slurm.conf, or the output of `scontrol show config`."
        )
    options = scheduler_parameters(entries.pop("schedulerparameters", None))
    if thousands := next(filter(str.isdecimal, options), None):
        raise options[thousands].fault(
            "SchedulerParameters must hold options, with no comma between thousands."
        )
    taken, remarks = as_slurm_takes(
        {k: e for k, e in options.items() if re.fullmatch(r"-?\d+", e.value)}
    )
    words = {key: each for key, each in options.items() if not re.fullmatch(r"-?\d+", each.value)}
    values, notes = values_of(entries, taken | words), notes + remarks
    backfills = values["SchedulerType"] and values["bf_interval"] != NEVER
    changes = _pool_values(values) | {"backfill": "easy" if backfills else "none"}
    if values["bf_interval"] == NEVER:
        notes.append(f"{options.pop('bf_interval')} turns backfill off.")
    ignored = [n for n in ("age", "fair_share") if ignored_weights(entries)]
    notes += _about_slurmdbd(entries, bool(ignored))
    left_out = _fair_share_caveat(entries.get("priorityflags")) if changes["fair_share"] else []
    left_out += [str(each).removesuffix("=") for k, each in options.items() if k not in _MODELLED]
    left_out += [
        str(entry)
        for key, entry in (*entries.items(), *of_parts)
        if key not in _MODELLED
        and _SHAPES_THE_SCHEDULE.match(key)
        and not _INACTIVE.fullmatch(entry.value.lower())
    ]
    return SlurmConf(changes, list(dict.fromkeys(left_out)), files, notes, ignored)


def _about_slurmdbd(entries: Row, lacking: bool) -> list[str]:
    weights = {name: SHORT_NAMES[name].lower() for name in ("age", "fair_share")}
    if not (names := [name for name, key in weights.items() if value_in(entries, key, int, 0)]):
        return []
    ignored = f"Without slurmdbd, Slurm ignores the weight of {' and '.join(names)}."
    if lacking:
        return [f"{ignored} AccountingStorageType does not name it, so the base setting does too."]
    assumed = f"{ignored} This excerpt has no AccountingStorageType, so slurmdbd is assumed."
    return [] if "accountingstoragetype" in entries else [assumed]


def _fair_share_caveat(flags: Entry | None) -> list[str]:
    if flags and re.search("no_fair_tree|depth_oblivious", flags.value.lower()):
        return []
    return ["Fair Tree (Slurm's default; the classic fair-share formula stands in for it)"]
