"""RLScheduler's tables beside ours, and the faults in its code."""

from collections import defaultdict

from schedbench.experiments.papers import agreement
from schedbench.reporting.document import Block, Heading, Items, Table, bold, code, link
from schedbench.reporting.wording import NOTHING, short_name
from schedbench.study.case import Result, as_printed
from schedbench.study.experiment import Part

POLICIES = {
    "fcfs": "fcfs",
    "wfp3-published": "wfp3 as published",
    "wfp3": "wfp3 corrected",
    "unicep-published": "unicep as published",
    "unicep": "unicep corrected",
    "sjf": "sjf",
    "f1": "f1",
}
_TABLES = {  # title, unit and decimals, by metric
    "mean_bsld": ("Mean bounded slowdown", 1, 2),
    "utilization": ("Utilization", 1, 3),
    "max_wait": ("Longest wait in any window, in hours", 3600, 0),
}
Rows = dict[tuple[str, str], dict[str, Result]]  # by trace and backfill, then by policy


def part(results: list[Result]) -> Part:
    cells, windows, never_ran = (
        [r for r in results if key in r.config] for key in ("published", "start", "never_ran")
    )
    rows: Rows = defaultdict(dict)
    for result in sorted(cells, key=lambda result: result.config["backfill"]):
        rows[result.config["trace"], result.config["backfill"]][result.config["policy"]] = result
    matches = [
        as_printed(text).admits(result.values[metric])
        for result in cells
        for metric, text in result.config["published"].items()
    ]
    blocks: list[Block] = [
        Heading("RLScheduler (Zhang et al., SC20)"),
        "Each cell is a mean over the paper's ten windows of 1,024 jobs, under protocol "
        f"{code('rlscheduler')}: ours above, the published one below. The two corrected policies "
        f"are not in the paper. Its RL column is on the {link('learning page', 'learning.md')}.",
    ]
    for metric, (title, _, _) in _TABLES.items():
        blocks += [Heading(title, 3), _table(rows, metric)]
    blocks += [Heading("Window by window", 3), agreement({"RLScheduler's environment": windows})]
    blocks += [Heading("Faults in the published code", 3), _faults(rows, never_ran)]
    agree = sum(not window.contradicts for window in windows)
    return Part(
        answer=f"{sum(matches)} of RLScheduler's {len(matches)} heuristic cells match, to one unit "
        f"of the last digit, and so do {agree} of the {len(windows)} windows behind them.",
        blocks=blocks,
        metrics={"reproduction.rlscheduler_cells_matched": sum(matches)},
    )


def _table(rows: Rows, metric: str) -> Table:
    _, unit, decimals = _TABLES[metric]
    lines = []
    for (trace, backfill), cells in rows.items():
        measured = {p: f"{r.values[metric] / unit:.{decimals}f}" for p, r in cells.items()}
        lines.append(
            [f"{short_name(trace)}, {backfill}", *(measured.get(p, NOTHING) for p in POLICIES)]
        )
        published = {policy: r.config["published"].get(metric) for policy, r in cells.items()}
        if any(published.values()):
            lines.append(["published", *(published.get(policy) or NOTHING for policy in POLICIES)])
    return Table(["trace, backfill", *POLICIES.values()], lines)


def _faults(rows: Rows, never_ran: list[Result]) -> Items:
    improved = [
        cells[policy].values["mean_bsld"] < cells[f"{policy}-published"].values["mean_bsld"]
        for cells in rows.values()
        for policy in ("wfp3", "unicep")
        if policy in cells and f"{policy}-published" in cells
    ]
    faults = [
        f"{bold('WFP3 and UNICEP never see the wait.')} The code subtracts the submit time from a "
        "start time that is still -1, so the wait is a negative constant and the order is close to "
        "the reverse of the one intended. Corrected, they have a lower slowdown in "
        f"{sum(improved)} of {len(improved)} cells."
    ]
    faults += [
        f"{bold('Jobs that never ran become 10-second jobs.')} SDSC-SP2 has {r.values['jobs']:,}. "
        f"They are {r.values['share_of_jobs']:.0%} of the jobs in the ten windows, and "
        f"{r.values['share_of_slowdown']:.0%} of SJF's slowdown with backfill. The other protocols "
        "drop them."
        for r in never_ran
    ]
    faults.append(
        f"{bold('There is no held-out data.')} The test windows come from the first 10,000 jobs, "
        "and the training script sets none of those aside, so the RL column is in-sample."
    )
    return Items(faults)
