"""Were the two papers reproduced, and do other simulators agree?"""

from collections import defaultdict

from schedbench.reporting.chapter import Chapter
from schedbench.reporting.labels import short_name
from schedbench.reporting.markdown import NOTHING, document, escape, table
from schedbench.study.case import Result
from schedbench.study.suites.rlscheduler import POLICIES
from schedbench.study.suites.sc15 import COLUMNS

_SC15_NAMES = ("EASY", "EASY, exact", "SJF order", "SJF order, exact", "EASY++")


def chapter(results: list[Result]) -> Chapter | None:
    own = [r for r in results if r.suite in ("rlscheduler", "sc15", "simulators")]
    if not own:
        return None
    tables = [r for r in own if r.suite == "rlscheduler" and "published" in r.config]
    sc15 = [r for r in own if r.suite == "sc15"]
    cells = [
        _matches(text, r.values[metric])
        for r in tables
        for metric, text in r.config["published"].items()
    ]
    gaps = [abs(r.values["mean_bsld"] / float(r.config["published"]) - 1) for r in sc15]
    exact = sum(_matches(r.config["published"], r.values["mean_bsld"]) for r in sc15)
    sentences = []
    if cells:
        sentences.append(
            f"{sum(cells)} of RLScheduler's {len(cells)} heuristic cells match, to one unit of the "
            "last digit."
        )
    if sc15:
        sentences.append(
            f"Of Gaussier et al.'s {len(sc15)} results, {exact} match as closely and all "
            f"are within {max(gaps):.2%}."
        )
    if others := [r for r in own if "start" in r.config or r.suite == "simulators"]:
        agree = sum(not r.contradicts for r in others)
        sentences.append(f"Other programs agree in {agree:,} of {len(others):,} cases.")
    page = document(
        "# Were the papers reproduced?",
        " ".join(sentences),
        *(_rlscheduler(tables) + _faults(tables, own) if tables else []),
        *(_sc15(sc15) if sc15 else []),
        *_other_programs(own),
    )
    return Chapter(
        question="Were the papers reproduced?",
        answer=" ".join(sentences),
        files={"reproduction.md": page},
        metrics={"reproduction.rlscheduler_cells_matched": sum(cells)},
    )


def _matches(printed: str, measured: float) -> bool:
    return abs(measured - float(printed)) <= 10.0 ** -len(printed.partition(".")[2])


def _rlscheduler(tables: list[Result]) -> list[str]:
    blocks = [
        "## RLScheduler (Zhang et al., SC20)",
        "Each cell is a mean over the paper's ten windows of 1,024 jobs, under protocol "
        "`rlscheduler`: ours above, the published one below. The two corrected policies are not in "
        "the paper. Its RL column is on the [learning page](learning.md).",
    ]
    for metric, title, decimals in (
        ("mean_bsld", "Mean bounded slowdown", 2),
        ("utilization", "Utilization", 3),
        ("max_wait", "Longest wait in any window, in hours", 0),
    ):
        rows = []
        for (trace, backfill), cells in _by_row(tables).items():
            scale = 3600 if metric == "max_wait" else 1
            published = {p: r.config["published"].get(metric) for p, r in cells.items()}
            measured = {p: f"{r.values[metric] / scale:.{decimals}f}" for p, r in cells.items()}
            label = f"{escape(short_name(trace))}, {backfill}"
            rows.append([label, *(measured.get(p, NOTHING) for p in POLICIES)])
            if any(published.values()):
                rows.append(
                    ["*published*", *(f"*{published.get(p) or NOTHING}*" for p in POLICIES)]
                )
        names = [p.replace("-published", " as published") for p in POLICIES]
        names = [f"{name} corrected" if name in ("wfp3", "unicep") else name for name in names]
        blocks += [f"### {title}", table(["trace, backfill", *names], rows)]
    return blocks


def _by_row(tables: list[Result]) -> dict[tuple[str, str], dict[str, Result]]:
    rows: dict[tuple[str, str], dict[str, Result]] = defaultdict(dict)
    for result in sorted(tables, key=lambda result: result.config["backfill"]):
        rows[result.config["trace"], result.config["backfill"]][result.config["policy"]] = result
    return rows


def _faults(tables: list[Result], own: list[Result]) -> list[str]:
    improved = [
        cells[policy].values["mean_bsld"] < cells[f"{policy}-published"].values["mean_bsld"]
        for cells in _by_row(tables).values()
        for policy in ("wfp3", "unicep")
        if policy in cells and f"{policy}-published" in cells
    ]
    faults = [
        "**WFP3 and UNICEP never see the wait.** The code subtracts the submit time from a start "
        "time that is still -1, so the wait is a negative constant and the order is close to the "
        f"reverse of the one intended. Corrected, they have a lower slowdown in {sum(improved)} of "
        f"{len(improved)} cells."
    ]
    faults += [
        f"**Jobs that never ran become 10-second jobs.** SDSC-SP2 has {r.values['jobs']:,}. They "
        f"are {r.values['share_of_jobs']:.0%} of the jobs in the ten windows, and "
        f"{r.values['share_of_slowdown']:.0%} of SJF's slowdown with backfill. Protocol `standard` "
        "drops them."
        for r in own
        if "never_ran" in r.config
    ]
    faults.append(
        "**There is no held-out data.** The test windows come from the first 10,000 jobs, and the "
        "training script sets none of those aside, so the RL column is in-sample."
    )
    return ["### Faults in the published code", "\n".join(f"- {fault}" for fault in faults)]


def _sc15(results: list[Result]) -> list[str]:
    rows = []
    for trace in sorted({result.config["trace"] for result in results}):
        found = {r.id.rpartition("/")[2]: r for r in results if r.config["trace"] == trace}
        first, cells = next(iter(found.values())), [found.get(column) for column in COLUMNS]
        rows += [
            [escape(short_name(trace)), "published", f"{first.config['published_jobs']:,}"]
            + [r.config["published"] if r else NOTHING for r in cells],
            ["", "measured", f"{first.values['jobs']:,}"]
            + [f"{r.values['mean_bsld']:.4f}" if r else NOTHING for r in cells],
            ["", "longest wait (h)", ""]
            + [f"{r.values['max_wait'] / 3600:.0f}" if r else NOTHING for r in cells],
        ]
    return [
        "## EASY and EASY++ (Gaussier et al., SC15)",
        "Mean bounded slowdown of whole logs under protocol `sc15`, beside the results archived "
        "with the authors' code. Where the job counts differ, so do the two copies of the log. "
        "Exact estimates are an oracle.",
        table(["trace", "", "jobs", *_SC15_NAMES], rows, text_columns=2),
    ]


def _other_programs(own: list[Result]) -> list[str]:
    sources = {
        "RLScheduler's environment, window by window": [r for r in own if "start" in r.config],
        "pyss, start by start": [r for r in own if r.group == "pyss"],
        "A separate simulator, on whole logs": [r for r in own if r.group == "whole-logs"],
        "The same, under protocol `blind`": [r for r in own if r.group == "blind"],
    }
    rows = [
        (name, str(len(cases)), str(sum(not case.contradicts for case in cases)))
        for name, cases in sources.items()
        if cases
    ]
    method = (
        "Total waits and start times must be equal to the second. A result that contradicts the "
        "other program cannot be recorded."
    )
    return ["## Other programs", method, table(("program", "cases", "agree"), rows)] if rows else []
