"""The answers of `schedbench compare` and `schedbench tune`."""

from dataclasses import replace
from functools import partial
from typing import Any

from schedbench.batch.comparison.contest import BY_WEEK, Contest, Ranked
from schedbench.batch.comparison.figures import draw_panels, draw_ranking
from schedbench.batch.comparison.outcome import PREDICTIONS, concentration, privileges, waste
from schedbench.batch.comparison.tuning import FINALISTS, Tuning, spelt
from schedbench.batch.spec import OPTIONS, ORACLE, Scheduler
from schedbench.core.metrics import HIGHER_IS_BETTER
from schedbench.core.statistics import MIN_REPLICATES
from schedbench.reporting.document import Block, Document, Heading, Picture, Table
from schedbench.reporting.ratios import METHOD, ratio_cells, ratio_fields
from schedbench.reporting.wording import (
    counted,
    duration,
    hours,
    interval,
    number,
    short_name,
    short_ratio,
    spoken,
)
from schedbench.traces.catalogue import catalogue
from schedbench.traces.caveats import caveat_figures, caveats, unranked

SHOWN_CANDIDATES = 10
_HEADER = [
    "ratio\n(95% interval)", "verdict",
    "p99\nwait (h)", "max\nwait (h)", "util.", "fairness", "put\noff",
]  # fmt: skip


def comparison_document(contest: Contest) -> Document:
    traces, rounds, baseline = contest.traces, contest.rounds, contest.baseline
    several = len(traces) > 1 or len(rounds) > 1
    draw = partial(draw_panels if several else draw_ranking, contest)
    matrix = _matrix(contest) if several else None
    appendix: list[Block] = [Heading("Each trace")]
    records, loads = [], []
    figures = {name: caveat_figures(trace) for name, trace in traces.items()}
    for load, played in rounds.items():
        for name, ranking in played.by_trace.items():
            caption = f"Policies on {name}{_at(contest, load)}, {len(traces[name]):,} jobs."
            appendix.append(_table(caption, ranking, contest))
        overall = _records(played.ranking, contest)
        by_trace = {name: _records(each, contest) for name, each in played.by_trace.items()}
        loads.append({"load": load, "ranking": overall, "traces": by_trace})
        records += [
            {"trace": name} | record | figures.get(name, {}) | {"load": load}
            for name, own in ([("(all)", overall)] if len(traces) > 1 else [])
            + list(by_trace.items())
            for record in own
        ]
    replicates = (
        f"Each figure is a mean over {counted(contest.replicates, 'replicate')}. A replicate is a "
        "copy of the jobs with slightly moved submit times."
        if contest.replicates
        else "Each policy ran once, on the jobs as they were recorded."
    )
    outcomes = {each.label: each.metrics for each in next(iter(rounds.values())).ranking}
    oracles = [label for label, row in contest.rows.items() if row.is_oracle]
    return Document(
        title="Policies compared",
        blocks=[
            *(
                _table(_caption(contest, load), each.ranking, contest)
                for load, each in rounds.items()
            ),
            matrix or "",
            prediction_table(outcomes),
            waste(outcomes),
            Picture("ranking", "Each policy's slowdown and its longest waits", draw),
            f"{_method(contest)} {replicates} Fairness is Jain's index over the users' slowdowns: "
            "1 when all are equal. Put off is the share of the work that starts after the last "
            "arrival. Read it and the waits too, since a low mean is often bought by starving "
            "wide jobs.",
        ],
        appendix=appendix if len(traces) > 1 else [],
        caveats=[
            *(_caveats(contest, name) for name in traces),
            *contest.warnings,
            *([f"{ORACLE} They are given to {', '.join(oracles)}."] if oracles else []),
        ],
        figure=draw,
        table=matrix,
        data={
            "baseline": baseline,
            "metric": contest.metric,
            "rules": _rules(contest),
            "rows": {label: row.id for label, row in contest.rows.items()},
            "split": contest.split,
            "replicates": contest.replicates,
            "combined": contest.combined,
            **loads[0],
            "other_loads": loads[1:],
            "cleaning": {name: figures[name] | trace.cleaning for name, trace in traces.items()},
        },
        records=lambda: records,
    )


def _at(contest: Contest, load: float) -> str:
    return "" if [*contest.rounds] == [1] else f" at {load:.0%} load"


def _jobs(contest: Contest) -> str:
    jobs = sum(len(contest.traces[name]) for name in contest.combined)
    return f"{jobs:,} jobs" + (f" of the {contest.split} part" if contest.split != "all" else "")


def _caption(contest: Contest, load: float) -> str:
    combined = contest.combined
    subject = f"{len(combined)} traces" if len(combined) > 1 else combined[0]
    how = ", and geometric means over the traces" if len(combined) > 1 else ""
    return (
        f"Policies on {subject}{_at(contest, load)}, ranked, with ratios to {contest.baseline}: "
        f"{_jobs(contest)}{how}. {_describe(contest)}{privileges(contest.rows)}"
    )


def _caveats(contest: Contest, name: str) -> str:
    trace = contest.traces[name]
    sentences = [caveats(trace, name)]
    if reason := unranked(trace.name):
        fate = "should not rank policies" if name in contest.combined else "is not combined"
        sentences.append(f"This log {fate}: {reason}.")
    outcomes = {
        each.label + _at(contest, load): each.metrics
        for load, played in contest.rounds.items()
        for each in played.by_trace[name]
    }
    return " ".join(sentences + concentration(outcomes))


def _rules(contest: Contest) -> dict[str, Any]:
    shared = {name: getattr(contest.rules, name) for name in OPTIONS}
    return {"protocol": next(iter(contest.traces.values())).protocol} | shared


def _describe(contest: Contest) -> str:
    rules = _rules(contest)
    usual = vars(Scheduler().under(rules["protocol"])) | {"backfill": None, "estimates": None}
    named = [f"{k.replace('_', ' ')} {v}" for k, v in rules.items() if v != usual.get(k)]
    shared = contest.rules.changes
    whole = any(row.under(rules["protocol"]).changes != shared for row in contest.rows.values())
    return f"Rules{', unless a row has its own' if whole else ''}: {', '.join(named)}."


def _table(caption: str, ranking: list[Ranked], contest: Contest) -> Table:
    metric = contest.metric
    rows = [
        [
            *(str(rank), each.label, _value(each, metric)),
            *ratio_cells(each.ratio, each.label == contest.baseline, each.fair, metric),
            *(hours(each.metrics[name]) for name in ("p99_wait", "max_wait")),
            *(f"{each.metrics[name]:.3f}" for name in ("utilization", "jain_index")),
            f"{each.metrics['put_off_share']:.1%}",
        ]
        for rank, each in enumerate(ranking, 1)
    ]
    return Table(["", "policy", spoken(metric), *_HEADER], rows, 2, caption)


def _value(ranked: Ranked, metric: str) -> str:
    is_time = metric.endswith(("_wait", "_turnaround", "makespan"))
    return duration(ranked.metrics[metric]) if is_time else number(ranked.metrics[metric])


def _matrix(contest: Contest) -> Table:
    """Methods by logs, for a paper."""
    baseline, with_loads, rows = contest.baseline, [*contest.rounds] != [1], []
    for load, played in contest.rounds.items():
        on = {name: {each.label: each for each in own} for name, own in played.by_trace.items()}
        for place, overall in enumerate(played.ranking):
            own = [each[overall.label] for each in on.values()]
            if overall.label == baseline:
                cells = [f"[{_value(each, contest.metric)}]" for each in (*own, overall)]
            else:
                cells = [*(short_ratio(each.ratio) for each in own), interval(overall.ratio)]
            waits = [each.worst_wait for each in own]
            first = [f"{load:.0%}" if place == 0 else ""] if with_loads else []
            rows.append([*first, overall.label, *cells, number(max(waits), 2)])
    shaken = f", over {counted(contest.replicates, 'replicate')}" if contest.replicates else ""
    caption = (
        f"{_measure(contest)} as a ratio to {baseline}, whose own is in square brackets; "
        f"{'higher' if contest.metric in HIGHER_IS_BETTER else 'lower'} is better. "
        f"{_jobs(contest)}, under protocol {_rules(contest)['protocol']}{shaken}. A "
        "ratio in round brackets is no clear difference. All is the geometric mean, with its 95% "
        "interval. The last column is the ratio of the longest waits, on the log where it is worst."
        f"{privileges(contest.rows)}"
    )
    header = [
        *(["load"] if with_loads else []),
        "method",
        *(short_name(n).replace("-", "\n", int(n in catalogue())) for n in contest.traces),
        "all",
        "longest\nwait",
    ]
    return Table(header, rows, 1 + with_loads, caption)


def _measure(contest: Contest) -> str:
    usual = contest.metric == "mean_bsld"
    return "Mean bounded slowdown" if usual else spoken(contest.metric).capitalize()


def _method(contest: Contest) -> str:
    if contest.metric in BY_WEEK:
        return METHOD
    return (
        f"The {spoken(contest.metric)} does not add up over weeks, so its 95% interval compares "
        f"the same replicates, of which it needs {MIN_REPLICATES}. It shows the chance in a "
        "schedule of these very jobs, and says nothing of other weeks."
    )


def prediction_table(outcomes: dict[str, dict[str, Any]]) -> Block:
    rows = [
        [label, *(f"{outcome[name]:.0%}" for name in PREDICTIONS)]
        for label, outcome in outcomes.items()
        if PREDICTIONS[0] in outcome
    ]
    caption = (
        "The first predictions of run times. A job's accuracy is the smaller of its prediction "
        "and its run time, over the larger."
    )
    return Table(["predictions of", "mean accuracy", "too short"], rows, 1, caption) if rows else ""


def _records(ranking: list[Ranked], contest: Contest) -> list[dict[str, Any]]:
    return [
        {"rank": rank, "policy": each.label}
        | ratio_fields(each.ratio, each.label == contest.baseline, each.fair, contest.metric)
        | each.metrics
        for rank, each in enumerate(ranking, 1)
    ]


def tuning_document(found: Tuning, barred: str) -> Document:
    """The report of `tune`. `barred` says if the leaderboard forbids tuning on these jobs."""
    rows = [
        [
            name,
            *(f"{ratios[part]:.3f}" if part in ratios else "" for part in ("train", "validation")),
        ]
        for name, ratios in list(found.ratios.items())[:SHOWN_CANDIDATES]
    ]
    caption = (
        f"{_measure(found.test)} divided by that of {found.test.baseline}, best first, for "
        f"{len(rows)} of {counted(len(found.ratios), 'candidate')}. Up to {FINALISTS} of the best "
        "on the training part go on to validation."
    )
    test = comparison_document(found.test)
    choice = f"Chosen on the validation part: {spelt(found.params)}."
    if found.starving is not None:
        limit, listed = found.starvation, "; ".join(found.starving[:SHOWN_CANDIDATES]) or "none"
        kept = "keeps to" if found.test_wait <= limit else "breaks"
        choice += (
            f" Ruled out, for a longest wait of over {limit} times FCFS's: {listed}"
            f"{'; and more' if found.starving[SHOWN_CANDIDATES:] else ''}. On the test part the "
            f"choice {kept} that rule, with {number(found.test_wait)} times FCFS's on its worst "
            "log."
        )
    return replace(
        test,
        title="A method tuned",
        blocks=[
            choice,
            Table(["candidate", "training", "validation"], rows, 1, caption),
            *test.blocks,
        ],
        caveats=[*filter(None, [barred]), *test.caveats],
        data={"params": found.params, "candidates": found.ratios, "starving": found.starving}
        | test.data,
    )
