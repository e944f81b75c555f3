"""RLScheduler's tables beside ours, and the faults in its code."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from schedbench.experiments.papers import agreement
from schedbench.experiments.papers.referee import (
    LATER,
    REPLICATES,
    SHAKEN,
    Cast,
    Paper,
    Review,
    trials,
)
from schedbench.reporting.document import Block, Heading, Items, Table, bold, code, link
from schedbench.reporting.wording import NOTHING, short_name
from schedbench.study.case import Result, as_printed

POLICIES = {
    "fcfs": "fcfs",
    "wfp3-published": "wfp3 as published",
    "wfp3": "wfp3 corrected",
    "unicep-published": "unicep as published",
    "unicep": "unicep corrected",
    "sjf": "sjf",
    "f1": "f1",
}
RELEASED = "released model"
CAST = Cast([RELEASED], ("fcfs", "wfp3-published", "unicep-published", "sjf", "f1"), "fcfs")
_TABLES = {  # title, unit and decimals, by metric
    "mean_bsld": ("Mean bounded slowdown", 1, 2),
    "utilization": ("Utilization", 1, 3),
    "max_wait": ("Longest wait in any window, in hours", 3600, 0),
}
Rows = dict[tuple[str, str], dict[str, Result]]  # by trace and backfill, then by policy


PAPER = Paper(
    name="rlscheduler",
    short="RLScheduler",
    title="RLScheduler (Zhang et al., SC20)",
    claim="A policy trained by PPO rivals or beats the best heuristic.",
    unit="settings",
    shaking="The model also draws its picks with another seed in each. The rivals are the five "
    "published heuristics, and a slowdown is the mean over the paper's ten windows.",
    later_jobs="The paper trains and tests on the first 10,000 jobs of each log. These are all the "
    "whole windows of 1,024 jobs after those, which the Lublin files do not have. Our models were "
    "trained on the same first 10,000. Intervals compare the same windows.",
)


def part(results: list[Result]) -> Review:
    cells, windows, never_ran, released = (
        [r for r in results if key in r.config]
        for key in ("published", "start", "never_ran", "printed")
    )
    rows: Rows = defaultdict(dict)
    for result in sorted(cells, key=lambda result: result.config["backfill"]):
        rows[result.config["trace"], result.config["backfill"]][result.config["policy"]] = result
    matches = [
        as_printed(text).admits(result.values[metric])
        for result in cells
        for metric, text in result.config["published"].items()
    ]
    sampled = [result for result in released if result.config["seed"] is not None]
    both = f" and {sum(map(_matches, sampled))} of its {len(sampled)} RL cells" if sampled else ""
    counts = f"{sum(matches)} of its {len(matches)} heuristic cells{both} match."
    evidence: list[Block] = [
        f"Each cell is a mean over the paper's ten windows of 1,024 jobs, under protocol "
        f"{code('rlscheduler')}. It matches if it is within one unit of the last printed digit.",
        *(_rl_column(released, sampled) if sampled else ()),
        Heading("The heuristics", 3),
        "Ours are above, and the published ones below. The two corrected policies are not in the "
        f"paper. Our own models' cells are on the {link('learning page', '../learning.md')}.",
        *(_table(rows, metric) for metric in _TABLES),
        agreement({"RLScheduler's environment, window by window": windows}),
    ]
    shaken, later = (trials(results, kind, CAST, _cell_name) for kind in (SHAKEN, LATER))
    return PAPER.review(
        counts,
        evidence,
        shaken,
        later,
        [Items([*_about_models(released, sampled, rows), *_faults(rows, never_ran)])],
        matched=(sum(matches) + sum(map(_matches, sampled)), len(matches) + len(sampled)),
        metrics={"reproduction.rlscheduler_cells_matched": sum(matches)},
    )


def _cell_name(config: dict[str, Any]) -> str:
    return f"{short_name(config['trace'])}, {config['backfill']}"


def _value(result: Result) -> float:
    return float(result.values[result.config["metric"]])


def _matches(result: Result) -> bool:
    return as_printed(result.config["printed"]).admits(_value(result))


def _greedy_twin(result: Result, released: list[Result]) -> Result | None:
    twin = result.id.replace("/sampled", "/greedy")
    return next((each for each in released if each.id == twin), None)


def _rl_column(released: list[Result], sampled: list[Result]) -> list[Block]:
    lines = []
    for result in sorted(sampled, key=lambda result: result.config["metric"]):
        title, _, decimals = _TABLES[result.config["metric"]]
        greedy, others = _greedy_twin(result, released), result.values.get("other_seeds")
        lines.append(
            [
                *(
                    _cell_name(result.config),
                    title.lower(),
                    "yes" if _matches(result) else bold("no"),
                ),
                *(result.config["printed"], f"{_value(result):.{decimals}f}"),
                f"{min(others):.1f} to {max(others):.1f}" if others else NOTHING,
                f"{_value(greedy):.{decimals}f}" if greedy else NOTHING,
            ]
        )
    header = ["trace, backfill", "objective", "matches", "published", "measured"]
    return [
        Heading("The RL column", 3),
        "These are the authors' released models, with the seeds that their saved graphs fix. The "
        "last column takes the likeliest job in place of a draw.",
        Table([*header, f"with {REPLICATES} other seeds", "likeliest"], lines, 3),
        _beside_reference(sampled, [result for result in released if result not in sampled]),
    ]


def _beside_reference(sampled: list[Result], greedy: list[Result]) -> str:
    def equal(results: list[Result]) -> str:
        waits = (
            zip(r.values["total_waits"], r.config["reference_waits"], strict=True) for r in results
        )
        same = [ours == theirs for pairs in waits for ours, theirs in pairs]
        return f"{sum(same)} of {len(same)} windows"

    gap = max((abs(_value(r) / r.config["reference"] - 1) for r in greedy), default=0)
    return (
        f"A separate program has the same total wait in {equal(sampled)} with draws, and in "
        f"{equal(greedy)} with the likeliest job. There its cells are within {gap:.2%} of ours: on "
        "HPC2N many jobs have equal scores, and it leaves the choice among them to rounding."
    )


def _about_models(released: list[Result], sampled: list[Result], rows: Rows) -> Iterator[str]:
    for result in (each for each in sampled if not _matches(each)):
        cells = rows[result.config["trace"], result.config["backfill"]]
        metric = result.config["metric"]
        rivals = (
            f"{name} has {cells[name].values[metric]:.2f}"
            for name in ("sjf", "f1")
            if name in cells
        )
        yield (
            f"{bold(f'The released model misses the cell for {_cell_name(result.config)}.')} "
            f"It has {_value(result):.2f}, where the table has {result.config['printed']}; "
            f"{' and '.join(rivals)}."
        )
    if drawn := [result for result in sampled if "other_seeds" in result.values]:
        ratios = [other / _value(r) - 1 for r in drawn for other in r.values["other_seeds"]]
        twins = [(result, _greedy_twin(result, released)) for result in drawn]
        moves = [_value(twin) / _value(result) - 1 for result, twin in twins if twin] or [0]
        yield (
            f"{bold('Each cell is one draw.')} Another seed moves a slowdown by {min(ratios):+.0%} "
            f"to {max(ratios):+.0%}, and taking the likeliest job by {min(moves):+.0%} to "
            f"{max(moves):+.0%}."
        )


def _table(rows: Rows, metric: str) -> Table:
    title, unit, decimals = _TABLES[metric]
    lines = []
    for (trace, backfill), cells in rows.items():
        measured = {p: f"{r.values[metric] / unit:.{decimals}f}" for p, r in cells.items()}
        lines.append(
            [f"{short_name(trace)}, {backfill}", *(measured.get(p, NOTHING) for p in POLICIES)]
        )
        published = {policy: r.config["published"].get(metric) for policy, r in cells.items()}
        if any(published.values()):
            lines.append(["published", *(published.get(policy) or NOTHING for policy in POLICIES)])
    return Table(["trace, backfill", *POLICIES.values()], lines, caption=f"{title}.")


def _faults(rows: Rows, never_ran: list[Result]) -> list[str]:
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
    return faults
