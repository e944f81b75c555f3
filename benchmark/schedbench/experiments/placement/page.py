"""Which placement method to use: gaps to the optimum, spread over seeds, and GA settings."""

from collections.abc import Iterable, Iterator
from functools import partial
from statistics import fmean

from schedbench.core.statistics import mean_interval
from schedbench.experiments.placement.gaps import (
    Contest,
    contests_of,
    draw_convergence,
    draw_spread,
)
from schedbench.placement.methods import GENETIC_METHODS, METHODS
from schedbench.reporting.document import Block, Heading, Items, Picture, Table, bold, code
from schedbench.reporting.wording import NOTHING, counted, interval, number, span, verdict
from schedbench.study.case import Result
from schedbench.study.experiment import Part

HEURISTICS = [method for method in METHODS if method != "exact"]
CLOSE = 1.0  # percent above the optimum
CLEAR = ("better", "worse")


def chapter(results: list[Result]) -> Part | None:
    if not (contests := contests_of(results)):
        return None
    proven = [contest for contest in contests if contest.proven]
    unproven = [contest for contest in contests if not contest.proven]
    searched = [contest for contest in contests if contest.curves()]
    spread = partial(draw_spread, contests, HEURISTICS)
    blocks = [
        Heading("Which to use when"),
        Items(list(_advice(proven, unproven))),
        *_gap_tables(proven, unproven),
        Heading("Spread over seeds"),
        Picture("placement-spread", "The gap of each seed, by instance and method", spread),
        "A mark is one seed. The scale is linear up to 1% and logarithmic above.",
        *(_convergence(searched) if searched else ()),
        *_settings(contests),
        Heading("The instances"),
        _instances(contests),
    ]
    metrics = {f"placement.{m}.gap_percent": gap for m, gap in _mean_gaps(proven).items()}
    sizes = span(*(f"{each.tasks:,}" for each in (contests[0], contests[-1])))
    evidence = (
        f"{counted(len(contests), 'made-up job')} of {sizes} tasks; {len(proven)} with a proven "
        "optimum."
    )
    return Part(
        answer=_answer(proven or unproven), evidence=evidence, blocks=blocks, metrics=metrics
    )


def _percent(gap: float | None) -> str:
    return NOTHING if gap is None else f"{gap:,.2f}%" if abs(gap) < 10 else f"{gap:,.0f}%"


def _mean_gaps(contests: list[Contest]) -> dict[str, float]:
    """Each method's mean gap, the best first."""
    gaps = {m: [fmean(c.gaps(m)) for c in contests if c.gaps(m)] for m in HEURISTICS}
    means = {method: fmean(each) for method, each in gaps.items() if each}
    return dict(sorted(means.items(), key=lambda item: item[1]))


def _answer(contests: list[Contest]) -> str:
    if not _mean_gaps(contests):
        return f"No method but {code('exact')} is recorded with its default settings."
    yardstick = "proven optimum" if contests[0].proven else "best placement found"
    (best, gap), *others = _mean_gaps(contests).items()
    answer = (
        f"{code(best)} is the best general method. On average its placements cost {_percent(gap)} "
        f"more than the {yardstick}."
    )
    if gaps := [gap for contest in contests if contest.proven for gap in contest.gaps(best)]:
        answer += (
            f" It is within {CLOSE:g}% in {sum(g <= CLOSE for g in gaps)} of {len(gaps)} runs."
        )
    if others:
        answer += (
            f" The other methods cost {span(*map(_percent, (others[0][1], others[-1][1])))} more."
        )
    return answer


def _advice(proven: list[Contest], unproven: list[Contest]) -> Iterator[str]:
    if proven:
        yield (
            f"{bold('One-GPU tasks and no load weight:')} {code('exact')}, unless it refuses the "
            f"size. The largest job that it solved here has {max(c.tasks for c in proven):,} tasks."
        )
    situations = {"Such a job, but too large for that:": proven, "Any other job:": unproven}
    for situation, contests in situations.items():
        for method, gap in list(_mean_gaps(contests).items())[:1]:
            yardstick = "the optimum" if contests is proven else "the best run of any method"
            yield f"{bold(situation)} {code(method)}, on average {_percent(gap)} above {yardstick}."
    fits = [
        each for each in _mean_gaps(proven + unproven).items() if each[0] not in GENETIC_METHODS
    ]
    for method, gap in fits[:1]:
        yield f"{bold('No time to search:')} {code(method)}, with a mean gap of {_percent(gap)}."


def _gap_tables(proven: list[Contest], unproven: list[Contest]) -> Iterator[Block]:
    if proven:
        yield Heading("Gap to the optimum")
        yield "A gap is how far the cost lies above the optimum, as a mean over seeds."
        yield _gap_table(proven, "optimum")
    if unproven:
        yield Heading("Where no optimum is known")
        yield (
            f"{code('exact')} was not run on these, or refused them: it takes no mixed demands, "
            "no load weight and no very large job. Here a gap is to the best cost that any run "
            "found, so it may understate the gap to the optimum."
        )
        yield _gap_table(unproven, "best found")
    if published := [c for c in proven if c.facts.get("original_cost")]:
        yield Heading("Against the original program")
        yield "YAO-scheduler's GA, written in Go, on the same files: the median of 3 or 4 runs."
        rows = [
            (c.name, _percent(c.gap(c.facts["original_cost"])), *_cells(c, GENETIC_METHODS))
            for c in published
        ]
        yield Table(("instance", "original", *GENETIC_METHODS), rows)


def _cells(contest: Contest, methods: Iterable[str]) -> list[str]:
    return [_percent(fmean(gaps) if (gaps := contest.gaps(m)) else None) for m in methods]


def _gap_table(contests: list[Contest], yardstick: str) -> Table:
    methods = [method for method in HEURISTICS if method in _mean_gaps(contests)]
    rows = [(c.name, number(c.best), *_cells(c, methods)) for c in contests]
    return Table(("instance", yardstick, *methods), rows)


def _convergence(searched: list[Contest]) -> Iterator[Block]:
    yield Heading("Convergence")
    yield Picture(
        "placement-convergence", "The gap by generation", partial(draw_convergence, searched)
    )
    yield (
        "The gap of the best member so far, as a mean over seeds, on the instances where the "
        f"search lasts longest. A generation of {code('ga')} includes local search, and so does "
        "more work."
    )


def _settings(contests: list[Contest]) -> Iterator[Block]:
    effects = []
    for method, label in sorted({key for contest in contests for key in contest.runs if key[1]}):
        tried = [c for c in contests if c.gaps(method, label) and c.gaps(method)]
        gaps = [gap for contest in tried for gap in contest.gaps(method, label)]
        changes = [
            changed - default
            for contest in tried
            for changed, default in zip(
                contest.gaps(method, label), contest.gaps(method), strict=False
            )
        ]
        if changes:
            generations = fmean(c.runs[method, label]["generations"] for c in tried)
            effects.append((method, label, max(gaps), generations, mean_interval(changes)))
    if not effects:
        return
    varied = [c.name for c in contests if any(label for _, label in c.runs)]
    yield Heading("Which GA settings matter")
    yield (
        f"Each row changes a method's defaults, on {', '.join(varied)}. The change is in points of "
        "gap, against the same method, instance and seed; its 95% interval is over those pairs."
    )
    effects.sort(key=lambda effect: (effect[0], -abs(effect[-1].value)))
    rows = [
        (
            method,
            label,
            verdict(change, 0),
            interval(change, neutral=0),
            _percent(worst),
            f"{n:.0f}",
        )
        for method, label, worst, n, change in effects
    ]
    clear = [f"{label} ({judged}, {code(m)})" for m, label, judged, *_ in rows if judged in CLEAR]
    yield f"Clear effects: {'; '.join(clear)}." if clear else "No setting has a clear effect."
    header = ("method", "setting", "verdict", "change in gap", "worst gap", "generations")
    yield Table(header, rows, text_columns=3)


def _instances(contests: list[Contest]) -> Table:
    facts = ("ps", "workers", "nodes", "gpus_needed", "gpus_free")
    rows = [(c.name, c.remarks, *(number(c.facts.get(fact)) for fact in facts)) for c in contests]
    header = ("instance", "made", "servers", "workers", "nodes", "GPUs needed", "GPUs free")
    return Table(
        header, rows, 2, "Each job has parameter servers and workers, which are its tasks."
    )
