"""Turn a log into a trace by a protocol's rules, counting all that they drop or change."""

from numbers import Integral

import numpy as np

from schedbench.arrays import Bools
from schedbench.errors import SchedbenchError
from schedbench.traces.log import MAX_PROCS, UNKNOWN, Log, apply_drops
from schedbench.traces.protocols import NEVER_RAN_SECONDS, Verdict, protocol_named
from schedbench.traces.trace import Trace

# The keys of `Trace.cleaning`, and their labels.
RULES = {
    "dropped_above_header": "line above the header",
    "dropped_message": "message from sacct",
    "dropped_torn": "record that was cut short",
    "dropped_step": "job step",
    "dropped_never_started": "never started",
    "dropped_still_running": "still running",
    "dropped_array_parent": "record of a whole array",
    "dropped_untimed_rerun": "earlier run with no times",
    "dropped_unsized": "exclusive job from before the log began, on nodes of unknown size",
    "dropped_repeat": "exact repeat of another record",
    "dropped_part": "part of a preempted job that has a summary",
    "dropped_other_cluster": "in another cluster",
    "dropped_other_partition": "in another partition",
    "dropped_outside_dates": "outside the dates",
    "dropped_no_run_time": "no run time",
    "dropped_no_width": "no processors",
    "dropped_too_wide": "wider than the machine",
    "dropped_no_submit_time": "no submit time",
    "dropped_no_request": "no requested time",
    "changed_line_joined": "line read as the rest of a job's name",
    "changed_extra_fields": "fields after the 18th ignored",
    "changed_part_joined": "part of a preempted job added to its first",
    "changed_id": "repeated id renumbered, as a job of its own",
    "changed_resized": "resized job read as a new job from then on",
    "changed_repeated_hour": "time in the hour that comes twice as summer time ends",
    "changed_run_walltime": "delay cut off at the walltime",
    "changed_width_from_request": "width taken from the request",
    "changed_width_from_allocation": "width taken from the allocation",
    "changed_estimate_missing": "missing estimate set to the run time",
    "changed_estimate_raised": "estimate raised to the run time",
    "changed_estimate_longest": "missing estimate set to the longest run time",
    "changed_run_cut": "run time cut off at the estimate",
    "changed_run_negative": f"negative run time set to {NEVER_RAN_SECONDS} s",
    "changed_order": "listed out of order",
}


def clean(log: Log, protocol: str) -> Trace:
    rules, procs = protocol_named(protocol), machine_size(log)
    verdict = rules.clean(log, procs)
    keep, dropped = apply_drops(verdict.drops)
    counts = log.counts | dropped
    if not keep.any():
        raise SchedbenchError(
            f"No jobs of {log} are left on {procs:,} processors under the {protocol} "
            f"protocol. {describe_cleaning(counts)} Check the log, the protocol and --procs."
        )
    counts |= {rule: int(np.count_nonzero(hit & keep)) for rule, hit in verdict.changes.items()}
    order = np.flatnonzero(keep)[np.lexsort([log[key][keep] for key in rules.order[::-1]])]
    counts["changed_order"] = int(np.count_nonzero(np.diff(order) < 0))
    return Trace(
        name=log.name,
        protocol=protocol,
        procs=procs,
        nodes=(log.nodes or procs) if rules.whole_nodes else procs,
        job_id=log["job_id"][order],
        submit=log["submit"][order],
        run=verdict.run[order],
        width=verdict.width[order],
        estimate=verdict.estimate[order],
        user=log["user"][order],
        group=log["group"][order],
        executable=log["executable"][order],
        memory=log["memory"][order],
        recorded_wait=log["wait"][order],
        queue=np.where(log["queue"] == UNKNOWN, log["partition"], log["queue"])[order],
        cleaning=counts,
        user_names=log.user_names,
        _work_lost=_work_lost(log, verdict, keep),
        _notes=log.notes,
        _files=(log.path.resolve(),) if log.path else (),
    )


def _work_lost(log: Log, verdict: Verdict, keep: Bools) -> dict[str, float]:
    """Jobs too wide as a share of all the work, and what was cut off as a share of the rest."""
    recorded, width = np.maximum(log["run"], 0), np.maximum(verdict.width, 0).astype(float)
    kept = max(1.0, float(np.sum(recorded * width, where=keep)))
    wide = float(np.sum(recorded * width, where=verdict.drops["dropped_too_wide"]))
    cut = float(np.sum(np.maximum(recorded - verdict.run, 0) * width, where=keep))
    return {"too_wide": wide / (kept + wide), "cut": cut / kept}


def describe_cleaning(counts: dict[str, int]) -> str:
    """A sentence on what was dropped and one on what was changed; empty if nothing was."""
    sentences = []
    for verb in ("dropped", "changed"):
        hits = [f"{RULES[key]} ({n:,})" for key, n in counts.items() if n and key.startswith(verb)]
        if hits:
            sentences.append(f"{verb.capitalize()}: {', '.join(hits)}.")
    return " ".join(sentences)


def machine_size(log: Log) -> int:
    fix = "Give the number of processors with --procs N, or procs=N."
    if log.size_problem:
        raise SchedbenchError(f"{log.size_problem} {fix}")
    if log.procs is None:
        hint = f" Its recorded jobs held up to {peak:,} at once." if (peak := log.peak) else ""
        raise SchedbenchError(
            f"{log} does not give the machine's size (in SWF, a '; MaxProcs: N' or "
            f"'; MaxNodes: N' line). {fix}{hint} {' '.join(log.notes)}".rstrip()
        )
    for size in (log.procs, log.nodes or 1):
        if not (isinstance(size, Integral) and 1 <= size <= MAX_PROCS):
            raise SchedbenchError(
                f"The machine's size for {log} must be a whole number from 1 to "
                f"{MAX_PROCS:,}, not {size!r}. {fix}"
            )
    return int(log.procs)
