"""Read a Batsim workload whose profiles are delays."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from schedbench.errors import SchedbenchError
from schedbench.traces import values
from schedbench.traces.accounting import Accounts, Row, id_columns
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.source import Source
from schedbench.traces.text import excerpt
from schedbench.traces.values import Column

_KEYS = re.compile(r'"(?:subtime|nb_res|profiles)"\s*:')
_REQUIRED = ("id", "subtime", "res", "profile")


def recognises(source: Source) -> bool:
    return source.sample.lstrip().startswith("{") and bool(_KEYS.search(source.sample))


def read(source: Source) -> Log:
    accounts = Accounts(source, lambda text: text.count('"subtime"'), unit="job")
    columns = id_columns(accounts, "id", 0) | {
        "submit": Column("subtime", 1, values.seconds),
        "allocated": Column("res", 2, values.count),
        "profile": Column("profile", 3, accounts.codes.__getitem__),
        "requested_time": Column("walltime", 4, values.time_limit(values.seconds)),
    }
    rest: dict[str, Any] = {}  # Profiles may come before the jobs or after them.
    accounts.read(columns, _rows(source, accounts, rest))
    log = accounts.log(ids_are_jobs=False)
    names = {code: name for name, code in accounts.codes.items()}
    used, index = np.unique(log.columns.pop("profile"), return_inverse=True)
    delays = [_run_time(source, rest.get("profiles"), names[code]) for code in used.tolist()]
    delay, limit, submit = np.array(delays)[index], log["requested_time"], log["submit"]
    killed = (limit > 0) & (delay > limit)
    log.columns["run"] = np.where(killed, limit, delay)
    log.columns["submit"] = np.where(submit == UNKNOWN, UNKNOWN, submit + (log.epoch or 0))
    counts = log.counts | {"changed_run_walltime": int(killed.sum())}
    return replace(log, procs=rest.get("nb_res"), epoch=None, counts=counts)


def _rows(source: Source, accounts: Accounts, rest: dict[str, Any]) -> Iterator[Row]:
    number = 0
    for place, item in source.json("jobs.item", "profiles", "nb_res"):
        if place != "jobs.item":
            if rest.setdefault(place, item) is not item:
                raise SchedbenchError(f"{source.path} has {place} twice. Give one workload.")
            continue
        number += 1
        if not (isinstance(item, dict) and item.keys() >= set(_REQUIRED)):
            raise accounts.error(number, f"a Batsim job needs {', '.join(_REQUIRED)}.")
        yield number, [str(item.get(key, "")) for key in (*_REQUIRED, "walltime")]


def _run_time(source: Source, profiles: Any, name: str) -> int:
    @cache
    def outcome(name: str) -> tuple[float, bool]:
        """How long a profile lasts, and whether it fails, which stops every sequence around it."""
        profile = profiles[name]
        if (kind := profile["type"]) in ("delay", "DelayProfile"):
            return float(profile["delay"]), bool(profile.get("ret"))
        if kind not in ("composed", "SequentialCompositionProfile"):
            raise ValueError(f"the time of type {kind!r} depends on Batsim's platform")
        once = 0.0
        for part in profile["seq"]:
            delay, fails = outcome(str(part))
            once += delay
            if fails:
                return once, True
        return once * float(profile.get("repeat", profile.get("nb", 1))), bool(profile.get("ret"))

    try:
        return values.within(outcome(name)[0])
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise SchedbenchError(
            f"{source.path}: Batsim profile {excerpt(name)} gives no run time ({problem}). Use "
            "delay profiles, or read Batsim's jobs.csv with --columns."
        ) from None
