"""A protocol is all the rules of an experiment that are not the scheduler's own: how the log is
cleaned, in what order events are taken, and which options have a meaning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import check_choice
from schedbench.traces.log import UNKNOWN, Log, apply_drops

DEFAULT_PROTOCOL = "blind"
NEVER_RAN_SECONDS = 10  # what RLScheduler makes of a negative run time


class Verdict(NamedTuple):
    width: Ints
    estimate: Ints
    run: Ints
    drops: dict[str, Bools]  # a job counts under the first rule that drops it
    changes: dict[str, Bools]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    clean: Callable[[Log, int], Verdict]
    # Kernels of batch/pool/loops.py. A model moves freely between protocols with one loop.
    loop: str = "run_standard"
    conservative_loop: str = "run_conservative"
    defaults: Mapping[str, str] = field(default_factory=dict)  # of the scheduler's options
    # For an option, the values that have a meaning, and why the others have none.
    allows: Mapping[str, tuple[tuple[str | int, ...], str]] = field(default_factory=dict)
    order: tuple[str, ...] = ("submit", "job_id")
    whole_nodes: bool = False
    single_events: bool = False  # taken one at a time, on the log's clock, with no ranked queue
    ends_at_last_start: bool = False  # for utilization
    caps_doubling: bool = True  # of a prediction, at the request


def _impossible(width: Ints, procs: int) -> dict[str, Bools]:
    return {"dropped_no_width": width <= 0, "dropped_too_wide": width > procs}


def _standard_drops(log: Log, width: Ints, procs: int) -> dict[str, Bools]:
    return {
        "dropped_no_run_time": log["run"] <= 0,
        **_impossible(width, procs),
        "dropped_no_submit_time": log["submit"] < 0,
    }


def _standard(log: Log, procs: int) -> Verdict:
    run, request = log["run"], log["requested_time"]
    width = np.where(log["allocated"] > 0, log["allocated"], log["requested"])
    changes = {
        "changed_width_from_request": log["allocated"] <= 0,
        "changed_estimate_missing": request <= 0,
        "changed_estimate_raised": (request > 0) & (request < run),
    }
    drops = _standard_drops(log, width, procs)
    return Verdict(width, np.maximum(request, run), run, drops, changes)


def _blind(log: Log, procs: int) -> Verdict:
    standard, run, request = _standard(log, procs), log["run"], log["requested_time"]
    keep, _ = apply_drops(standard.drops)
    estimate = np.where(request > 0, request, run.max(where=keep, initial=0))
    changes = {
        "changed_width_from_request": standard.changes["changed_width_from_request"],
        "changed_estimate_longest": request <= 0,
        "changed_run_cut": run > estimate,
    }
    return Verdict(standard.width, estimate, np.minimum(run, estimate), standard.drops, changes)


def _sc15(log: Log, procs: int) -> Verdict:
    run, request = log["run"], log["requested_time"]
    width = np.where(log["requested"] > 0, log["requested"], log["allocated"])
    changes = {
        "changed_width_from_allocation": log["requested"] <= 0,
        "changed_run_cut": run > request,
    }
    drops = {**_standard_drops(log, width, procs), "dropped_no_request": request <= 0}
    return Verdict(width, request, np.minimum(run, request), drops, changes)


def _rlscheduler(log: Log, procs: int) -> Verdict:
    run, request = log["run"], log["requested_time"]
    width = np.maximum(log["allocated"], log["requested"])
    changes = {
        "changed_width_from_request": log["requested"] > log["allocated"],
        "changed_estimate_missing": request == UNKNOWN,
        "changed_run_negative": run < 0,
    }
    drops = {"dropped_no_run_time": run == 0, **_impossible(width, procs)}
    estimate = np.where(request == UNKNOWN, run, request)
    return Verdict(width, estimate, np.where(run < 0, NEVER_RAN_SECONDS, run), drops, changes)


_NO_TRIALS = {"trial": ((0,), "has no trial runs. Use blind, or leave the trial out")}
PROTOCOLS = {
    "blind": Protocol(clean=_blind),
    "standard": Protocol(clean=_standard),
    "sc15": Protocol(
        clean=_sc15,
        loop="run_sc15",
        conservative_loop="run_sc15",
        allows=_NO_TRIALS,
        caps_doubling=False,
    ),
    "rlscheduler": Protocol(
        clean=_rlscheduler,
        loop="run_rlscheduler",
        defaults={"backfill": "none", "selection": "commit"},
        allows={
            **_NO_TRIALS,
            "backfill": (("none", "shadow"), "has no {} backfill. Use none or shadow"),
            "backfill_order": (
                ("priority", "fcfs"),
                "always backfills in arrival order. Leave the order out",
            ),
            "selection": (("commit",), "always commits to its pick. Leave selection out"),
            "estimates": (
                ("requested", "exact"),
                "never corrects an estimate, which {} estimates need. Use requested or exact",
            ),
        },
        order=("job_id",),
        whole_nodes=True,
        single_events=True,
        ends_at_last_start=True,
    ),
}


def protocol_named(name: str) -> Protocol:
    check_choice("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]


def same_loop(name: str, other: str) -> bool:
    return name in PROTOCOLS and PROTOCOLS[name].loop == protocol_named(other).loop
