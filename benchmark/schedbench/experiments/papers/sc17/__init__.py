"""Carastan-Santos and de Camargo (SC17): F1 to F4 against four older orders."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.errors import SchedbenchError
from schedbench.experiments.papers.referee import REPLICATES, SHAKEN, showing
from schedbench.experiments.papers.sc17.kernel import IN_ORDER, POLICIES, WINDOW, waits
from schedbench.experiments.papers.sc17.page import FIRST
from schedbench.experiments.papers.sc17.page import part as part
from schedbench.study.case import Case, Expected, Values
from schedbench.study.study import Study
from schedbench.traces.log import DAY
from schedbench.traces.trace import COLUMNS, Trace

SPAN = 15 * DAY
TOLERANCE = 1e-6
# The authors' first edition has the first ten sequences of these. It has Curie too, but not whole.
_FIRST_EDITION = ("sc17_lublin", "CTC-SP2", "SDSC-BLUE")


class Cell(NamedTuple):
    trace: str
    procs: int
    setting: str  # runtime, estimate or backfill
    policy: str


def cases(study: Study) -> Iterator[Case]:
    for row in study.expected("sc17_sequences.csv"):
        cell = Cell(row["trace"], int(row["procs"]), row["setting"], row["policy"])
        outside = {name: [*map(float, row[name].split())] for name in ("reference", "original")}
        name, count = f"{cell.trace}/{cell.setting}/{cell.policy}", len(outside["reference"])
        config = cell._asdict() | {"method": cell.policy}
        case = partial(Case, suite="sc17", group=cell.trace, inputs=partial(_inputs, study, cell))
        yield case(
            id=name,
            config=config | {"sequences": count, "originals": len(outside["original"])},
            measure=partial(_sequences, count=count, outside=outside),
            expected={f"as_{name}": Expected(len(values)) for name, values in outside.items()},
        )
        if cell.trace.startswith(_FIRST_EDITION):
            yield case(id=f"{name}/shaken", config=config | {"trial": SHAKEN}, measure=_shaken)


def _inputs(study: Study, cell: Cell) -> tuple[Trace, Cell]:
    """The authors clean less than any protocol does: a job may outlive its request."""
    log = study.log(cell.trace)
    keep = (log["run"] > 0) & (log["allocated"] > 0)
    keep &= (log["requested_time"] > 0) | (cell.setting == "runtime")
    told = "run" if cell.setting == "runtime" else "requested_time"
    fields = {"submit": "submit", "run": "run", "width": "allocated", "estimate": told}
    columns: dict[str, Any] = dict.fromkeys(COLUMNS, np.arange(keep.sum()))
    columns |= {name: log[field][keep] for name, field in fields.items()}
    if columns["width"].max() > cell.procs or (np.diff(columns["submit"]) < 0).any():
        raise SchedbenchError(f"{log} must be in order of submission, and fit {cell.procs:,}.")
    return Trace(cell.trace, "standard", cell.procs, cell.procs, **columns), cell


def cuts_of(trace: Trace, count: int) -> list[int]:
    """Where each of the first sequences begins, and where the last one ends."""
    cuts = [0]
    for _ in range(count):
        within = np.searchsorted(trace.submit, trace.submit[cuts[-1]] + SPAN, side="right")
        cuts.append(max(cuts[-1] + IN_ORDER, int(within)))
    return cuts


def _play(trace: Trace, cell: Cell, cuts: list[int], window: int = WINDOW) -> tuple[Floats, Floats]:
    """Each sequence's mean bounded slowdown, and its longest wait."""
    rules = trace.procs, POLICIES.index(cell.policy), cell.setting == "backfill", window
    results = []
    for first, stop in pairwise(cuts):
        submit = trace.submit[first:stop] - trace.submit[first]
        run, width, told = (each[first:stop] for each in (trace.run, trace.width, trace.estimate))
        wait, run = waits(submit, run, width, told, *rules)[IN_ORDER:], run[IN_ORDER:]
        slowdowns = np.maximum(1, (wait + run) / np.maximum(run, SLOWDOWN_BOUND))
        results.append((slowdowns.mean(), wait.max()))
    slowdown, longest = np.array(results).T
    return slowdown, longest


def _sequences(trace: Trace, cell: Cell, count: int, outside: dict[str, list[float]]) -> Values:
    slowdowns, longest = _play(trace, cell, cuts_of(trace, count))
    values: Values = {"slowdowns": [float(f"{each:.8g}") for each in slowdowns]}
    for name, theirs in outside.items():
        values[f"as_{name}"] = np.isclose(slowdowns[: len(theirs)], theirs, TOLERANCE, 0).sum()
    if count > FIRST:
        values["later_max_wait"] = int(longest[FIRST:].max())
    return values


def _shaken(trace: Trace, cell: Cell) -> Values:
    cuts = cuts_of(trace, FIRST)
    trace = replace(trace.window(0, cuts[-1]), _source=None)
    slowdowns, longest = _play(trace, cell, cuts)
    samples = [median(_play(trace.shaken(seed), cell, cuts)[0]) for seed in range(REPLICATES)]
    unlimited = median(_play(trace, cell, cuts, window=len(trace))[0])
    return showing(median(slowdowns), samples, int(longest.max())) | {"no_window": unlimited}
