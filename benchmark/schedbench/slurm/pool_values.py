"""Read the priority and backfill settings of a slurm.conf, and list those not modelled."""

import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from schedbench.batch.what_if.settings import WEIGHTS, Changes, parse_value
from schedbench.core.grammar import SLURM_NAMES
from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import Entry, read_conf, scheduler_parameters
from schedbench.slurm.rules import lacks_slurmdbd

_PRIORITY_TYPES = {"priority/multifactor": True, "priority/basic": False}
_BACKFILLS = {"sched/backfill": "easy", "sched/builtin": "none"}
_SHAPES_THE_SCHEDULE = re.compile(
    "priority|preempt|fairshare|accountingstorageenforce|oversubscribe|topologyplugin|licenses"
    "|grestypes|jobsubmitplugins|tresbillingweights|selecttype$"
)
_INACTIVE = re.compile(r"|0|no|off|\(null\)|(.*/)?none|topology/(default|flat)|select/cons_t?res")


class SlurmConf(NamedTuple):
    changes: Changes  # to the default setting
    not_modelled: list[str]
    files: list[Path]  # itself, and those that it includes
    notes: list[str]  # where Slurm does not do what a line seems to say
    ignored: list[str]  # the weights that this Slurm would ignore


def read_slurm_conf(path: Path) -> SlurmConf:
    """As in Slurm, case does not matter, the last value of a key counts, and weights start at 0."""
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
    changes: Changes = dict.fromkeys(WEIGHTS, 0)
    for key, name in SLURM_NAMES.items():
        if entry := options.pop(key, None) or entries.pop(key, None):
            changes[name] = entry.parsed(partial(parse_value, key))
    changes["backfill"] = _choice(entries.pop("schedulertype", None), _BACKFILLS)
    if "bf_interval" in options and options["bf_interval"].value == "-1":
        changes["backfill"] = "none"
        notes.append(f"{options.pop('bf_interval')} turns backfill off.")
    if not _choice(entries.pop("prioritytype", None), _PRIORITY_TYPES):
        changes |= dict.fromkeys(WEIGHTS, 0)  # Equal priorities leave jobs in arrival order.
    ignored = ["age", "fair_share"] * lacks_slurmdbd(entries)
    notes += _without_slurmdbd(entries, changes)
    left_out = _fair_share_caveat(entries.get("priorityflags")) if changes["fair_share"] else []
    left_out += [str(each).removesuffix("=") for each in options.values()]
    left_out += [
        str(entry)
        for key, entry in (*entries.items(), *of_parts)
        if _SHAPES_THE_SCHEDULE.match(key) and not _INACTIVE.fullmatch(entry.value.lower())
    ]
    return SlurmConf(changes, list(dict.fromkeys(left_out)), files, notes, ignored)


def _without_slurmdbd(entries: dict[str, Entry], changes: Changes) -> list[str]:
    """Set to 0 the weights that Slurm ignores."""
    if not (names := [name for name in ("age", "fair_share") if changes[name]]):
        return []
    ignored = f"Without slurmdbd, Slurm ignores the weight of {' and '.join(names)}"
    if lacks_slurmdbd(entries):
        changes |= dict.fromkeys(names, 0)
        return [f"{ignored}. AccountingStorageType does not name it, so the base setting does too."]
    assumed = f"{ignored}. This excerpt has no AccountingStorageType, so slurmdbd is assumed."
    return [assumed] * ("accountingstoragetype" not in entries)


def _choice(entry: Entry | None, meanings: dict[str, Any]) -> Any:
    """The first meaning is Slurm's default."""
    name = entry.value.lower() if entry else next(iter(meanings))
    if entry and name not in meanings:
        raise entry.error(f"must be {' or '.join(meanings)}")
    return meanings[name]


def _fair_share_caveat(flags: Entry | None) -> list[str]:
    if flags and re.search("no_fair_tree|depth_oblivious", flags.value.lower()):
        return []
    return ["Fair Tree (Slurm's default; the classic fair-share formula stands in for it)"]
