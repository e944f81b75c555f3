"""SC17's comparison as we measure it, and what its gain rests on."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, median
from typing import Any

import numpy as np

from schedbench.experiments.papers.referee import (
    SHAKEN,
    Cast,
    Paper,
    Review,
    Trial,
    complete,
    showing,
    trials,
)
from schedbench.experiments.papers.sc17.kernel import POLICIES, WINDOW
from schedbench.reporting.document import Block, Items, Table, bold
from schedbench.reporting.wording import NOTHING, short_name
from schedbench.study.case import Result, Values

FIRST = 10  # sequences of each workload, in the authors' first edition
CAST = Cast(POLICIES[4:], POLICIES[:4], "fcfs")
SETTINGS = {"runtime": "true run times", "estimate": "requests", "backfill": "requests, backfill"}
_CURIE_FIRST = [number for number in range(12) if number not in (0, 7)]
PAPER = Paper(
    name="sc17",
    short="SC17",
    title="F1 to F4 (Carastan-Santos and de Camargo, SC17)",
    claim="Four fitted formulas have a lower slowdown than FCFS, WFP3, UNICEP and SJF.",
    unit="settings",
    shaking=f"A slowdown is the median over the first {FIRST} sequences, and the best of the four "
    "formulas meets the best of the four rivals.",
    later_jobs=f"These are the sequences after the first {FIRST} of each real log. The best "
    "formula and the best rival are both picked on them. Here a slowdown is the mean over "
    "sequences, and intervals compare the same sequences.",
)
Cells = dict[str, dict[str, Values]]  # by workload and setting, and then by policy


def part(results: list[Result]) -> Review:
    results = sorted(results, key=_place)
    plain = [result for result in results if "sequences" in result.config]
    cells: Cells = defaultdict(dict)
    later: Cells = defaultdict(dict)
    for result in plain:
        name, policy, values = _name(result.config), result.config["policy"], result.values
        cells[name][policy] = values
        if rest := values["slowdowns"][FIRST:]:
            later[name][policy] = showing(fmean(rest), rest, values["later_max_wait"])
    original, reference = (
        [sum(r.values[f"as_{name}"] for r in plain), sum(r.config[key] for r in plain)]
        for name, key in (("original", "originals"), ("reference", "sequences"))
    )
    counts = f"{original[0]:,} of the original program's {original[1]:,} outputs match."
    evidence: list[Block] = [
        "The paper's own table could not be obtained, so nothing here is a match with it. A fork "
        "of the authors' program left outputs for five policies on SDSC-BLUE and Curie, without "
        f"backfill. To a relative 1e-6, {counts} So do {reference[0]:,} of the {reference[1]:,} "
        "of a separate program, which is the only check on backfill, F1, F3 and F4.",
        _medians(cells),
    ]
    shaken = trials(results, SHAKEN, CAST, _name)
    return PAPER.review(
        f"{counts} The paper's table could not be obtained.",
        evidence,
        shaken,
        complete(later, CAST),
        [*(_window(shaken) if shaken else ()), Items([*_findings(cells)])],
        matched=(original[0], original[1]),
        metrics={"reproduction.sc17_outputs_matched": original[0]},
    )


def _place(result: Result) -> tuple[str, int]:
    return result.config["trace"], [*SETTINGS].index(result.config["setting"])


def _name(config: dict[str, Any]) -> str:
    trace = short_name(config["trace"]).removeprefix("sc17_").removesuffix("_est")
    return f"{trace}, {SETTINGS[config['setting']]}"


def _medians(cells: Cells) -> Table:
    rows = []
    for name, policies in cells.items():
        medians = {policy: median(values["slowdowns"]) for policy, values in policies.items()}
        texts = {p: f"{value:,.2f}" for p, value in medians.items()}
        best = min(medians, key=medians.__getitem__)
        texts[best] = bold(texts[best])
        count = len(policies[best]["slowdowns"])
        rows.append([name, str(count), *(texts.get(policy, NOTHING) for policy in POLICIES)])
    caption = "The median of the mean bounded slowdowns of 15-day sequences. The lowest is in bold."
    return Table(["workload, what is known", "sequences", *POLICIES], rows, caption=caption)


def _window(shaken: list[Trial]) -> list[Block]:
    rows, shares = [], []
    for trial in shaken:
        methods = {name: {"slowdown": each["no_window"]} for name, each in trial.methods.items()}
        free = Trial(trial.workload, methods, CAST)
        cells = [
            text
            for each in (trial, free)
            for text in (
                *(f"{name} {each.slowdown(name):,.2f}" for name in each.pair),
                f"{1 / each.recorded:.2f}",
            )
        ]
        rows.append([trial.workload, *cells])
        if trial.workload.endswith(SETTINGS["runtime"]):
            shares.append((1 / trial.recorded, 1 / free.recorded))
    with_it, without = (
        f"{min(gains, default=1):.1f} to {max(gains, default=1):.1f}"
        for gains in ([pair[side] for pair in shares] for side in (0, 1))
    )
    title = f"The window of {WINDOW} jobs."
    if shares and all(free - 1 < (gain - 1) / 2 for gain, free in shares):
        title = f"A window of {WINDOW} jobs makes most of the gain with true run times."
    header = ["workload", "best formula", "best rival", "gain"]
    return [
        f"{bold(title)} The authors' scheduler orders only the first "
        f"{WINDOW} waiting jobs. With true run times the best rival has {with_it} times the "
        f"slowdown of the best formula; with no window, and stable ties, {without} times. The "
        "table shows how much of the gain is left in each setting.",
        Table([*header, *(f"no window: {each}" for each in header[1:])], rows),
    ]


def _findings(cells: Cells) -> Iterator[str]:
    if curie := cells.get(f"CEA-Curie, {SETTINGS['runtime']}", {}).get("fcfs"):
        values = np.array(curie["slowdowns"])[_CURIE_FIRST]
        low, high = np.percentile(values, (25, 75))
        kept = values[values <= high + 1.5 * (high - low)]
        yield (
            f"{bold('On Curie, the rivals lose their worst sequences.')} The first edition's "
            "script removes a box plot's outliers before it takes medians, for the four rivals "
            f"only. That flatters them: FCFS gets {np.median(kept):.2f} for "
            f"{np.median(values):.2f}. Both editions also leave out Curie's first and eighth "
            "sequences, which this page keeps."
        )
    yield f"{bold('UNICEP divides by zero for a serial job,')} so those always go first."
