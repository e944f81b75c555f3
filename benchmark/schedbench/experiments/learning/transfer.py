"""Policies trained on several logs, on logs that they never saw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Standings
from schedbench.core.statistics import Interval
from schedbench.experiments.learning.params import ZONES
from schedbench.experiments.learning.runs import Run, rules_of_test
from schedbench.reporting.document import Block, Heading, Table
from schedbench.reporting.wording import (
    counted,
    hours,
    interval,
    less_or_more,
    number,
    short_name,
    verdict,
)
from schedbench.study.experiment import Part
from schedbench.traces.caveats import unranked
from schedbench.traces.synthetic import SYNTHETIC

SJF = Scheduler(policy="sjf").label
HINDSIGHT = "best heuristic in hindsight"


def parts(every: list[Run]) -> Iterator[Part]:
    runs: dict[str, dict[str, Run]] = defaultdict(dict)  # by name, then by trace
    for run in every:
        runs[_name(run)][run.trace] = run
    shared = set.intersection(*map(set, runs.values())) if runs else set()
    fit = {trace for trace in shared if not unranked(trace)} or shared
    logs = sorted(fit - {SYNTHETIC}) or sorted(fit)
    learned = {name: own[logs[0]] for name, own in runs.items() if logs and own[logs[0]].learner}
    if SJF not in runs or not learned:
        return
    if every[0].protocol == "blind":  # Of its many heuristics, only the best are shown.
        rivals = [
            name for name in runs if name not in learned and not runs[name][logs[0]].untrained
        ]
        runs[HINDSIGHT] = {
            log: min((runs[name][log] for name in rivals), key=lambda run: run.values["mean_bsld"])
            for log in logs
        }
        runs = {name: own for name, own in runs.items() if name == SJF or name not in rivals}

    values = {name: {log: own[log].values for log in logs} for name, own in runs.items()}
    standings = Standings(values, SJF)

    def ratio(name: str, rival: str = SJF) -> Interval:
        return standings[name].against(standings[rival]).slowdown

    main = {name: _title(run) for name, run in learned.items() if _as_trained(run)}
    outcomes = " and ".join(
        f"{title} has {less_or_more(ratio(name).value)} slowdown than SJF"
        if ratio(name).side()
        else f"{title} is level with SJF"
        for name, title in main.items()
    )
    overall = [
        (
            name,
            interval(ratio(name)),
            verdict(ratio(name)),
            number(standings[name].ratio("max_wait"), 2),
        )
        for name in runs
        if name != SJF
    ]
    trained_on = ", ".join(map(short_name, next(iter(learned.values())).training["traces"]))
    blocks: list[Block] = [
        Heading("Transfer"),
        f"These models were trained on the first 60% of {trained_on}, and are tested on the last "
        f"30% of other logs. Ratios are geometric means over {', '.join(map(short_name, logs))}, "
        "and intervals compare the same weeks in each.",
        Table(("scheduler", "slowdown ÷ SJF's", "verdict", "max wait ÷ SJF's"), overall),
    ]
    if orders := [
        (name, interval(ratio(own, name), 3), verdict(ratio(own, name)))
        for own in main
        for name, run in learned.items()
        if name not in main and run.training == learned[own].training
    ]:
        caption = (
            "Zones has weaker backfilling than EASY, so SJF is also shown under its rules. Here it "
            "backfills by its own scores, against the same network with another order:"
        )
        blocks.append(
            Table(("other order", "own scores ÷ other", "own scores are"), orders, 1, caption)
        )
    by_log = [
        [short_name(log), *(_cell(runs[n][log]) for n in (SJF, *main))] for log in sorted(shared)
    ]
    caption = "Slowdown on each trace, with the longest wait in hours:"
    blocks += [
        Table(("trace", "sjf", *main.values()), by_log, 1, caption),
        rules_of_test(every, logs),
    ]
    yield Part(
        answer=f"On logs that they never saw, {outcomes}.",
        evidence=f"{counted(len(main), 'model')} on {counted(len(logs), 'unseen log')}.",
        blocks=blocks,
        metrics={f"learning.transfer_{title}_ratio": ratio(n).value for n, title in main.items()},
    )


def _title(run: Run) -> str:
    return "Zones" if run.learner == ZONES else run.title


def _name(run: Run) -> str:
    if run.learner:
        return f"{replace(run.scheduler, policy=_title(run)).label}, {run.seed}"
    if run.untrained:
        return f"{replace(run.scheduler, policy=run.title).label}, untrained"
    return run.scheduler.label


def _as_trained(run: Run) -> bool:
    return run.scheduler.changes == run.training["rules"]


def _cell(run: Run) -> str:
    return f"{number(run.values['mean_bsld'])} ({hours(run.values['max_wait'])} h)"
