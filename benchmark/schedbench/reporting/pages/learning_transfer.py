"""Policies trained on several logs, on logs that they never saw."""

from collections import defaultdict

from schedbench.reporting.chapter import Part
from schedbench.reporting.labels import counted, scheduler_name, short_name
from schedbench.reporting.markdown import document, escape, hours, interval, number, table, verdict
from schedbench.reporting.pages.learning_held_out import leak_and_left_out
from schedbench.study.case import Result
from schedbench.study.statistics import Interval, combined_ratio, geometric_mean
from schedbench.study.suites.learning import has_learned
from schedbench.traces.caveats import unranked
from schedbench.traces.synthetic import SYNTHETIC

SJF = "sjf + easy"
Runs = dict[str, Result]  # one scheduler's, by trace


def part(results: list[Result]) -> Part | None:
    runs: dict[str, Runs] = defaultdict(dict)
    for result in results:
        runs[_name(result)][result.config["trace"]] = result
    shared = set.intersection(*map(set, runs.values())) if runs else set()
    fit = {trace for trace in shared if not unranked(trace)} or shared
    logs = sorted(fit - {SYNTHETIC}) or sorted(fit)
    learned = [name for name, own in runs.items() if logs and "training" in own[logs[0]].config]
    if SJF not in runs or not learned:
        return None

    def ratio(name: str, base: str) -> Interval:
        weeks = [(runs[name][log].values["weeks"], runs[base][log].values["weeks"]) for log in logs]
        return combined_ratio(weeks)

    def tail(name: str) -> float:
        waits = [[max(1, runs[n][log].values["max_wait"]) for log in logs] for n in (name, SJF)]
        return geometric_mean(waits[0]) / geometric_mean(waits[1])

    main = [name for name in learned if _as_trained(runs[name][logs[0]])]
    outcomes = [f"{name.split()[0]} is at {interval(ratio(name, SJF))}" for name in main]
    scope = counted(len(logs), "log")
    answer = f"On {scope} never seen, against SJF with EASY, {' and '.join(outcomes)}."
    overall = [
        (escape(name), interval(ratio(name, SJF)), verdict(ratio(name, SJF)), number(tail(name), 2))
        for name in runs
        if name != SJF
    ]
    orders = [
        (escape(name), interval(ratio(own, name), 3), verdict(ratio(own, name)))
        for own in main
        for name in learned
        if name not in main
        and runs[name][logs[0]].config["training"] == runs[own][logs[0]].config["training"]
    ]
    shown = [SJF, *main]
    by_log = [
        [escape(short_name(log)), *(_cell(runs[name][log]) for name in shown)]
        for log in sorted(shared)
    ]
    trained_on = ", ".join(map(short_name, runs[learned[0]][logs[0]].config["training"]["traces"]))
    text = document(
        "## Transfer",
        answer,
        table(("scheduler", "slowdown ÷ SJF's", "verdict", "max wait ÷ SJF's"), overall),
        "Zones backfilling by its own scores, against the same network with another order:"
        * bool(orders),
        table(("other order", "own scores ÷ other", "own scores are"), orders) if orders else "",
        "Slowdown on each trace, with the longest wait in hours:",
        table(("trace", *(escape(name.split()[0]) for name in shown)), by_log),
        f"Trained on the first 60% of {escape(trained_on)}, and tested on the last 30% of the "
        f"others. Ratios are geometric means over {escape(', '.join(map(short_name, logs)))}, and "
        "intervals compare the same weeks in each."
        + " Zones has weaker backfilling than EASY, so SJF is also shown under its rules."
        * bool(orders),
        leak_and_left_out(results, logs),
    )
    metrics = {
        f"learning.transfer_{name.split()[0]}_ratio": ratio(name, SJF).value for name in main
    }
    return Part(answer=answer, text=text, metrics=metrics)


def _name(result: Result) -> str:
    scheduler = result.config["scheduler"]
    if training := result.config.get("training"):
        learner = "Zones" if scheduler["policy"] == "ppo" else "evolved"
        return f"{scheduler_name(scheduler | {'policy': learner})}, seed {training['seed']}" + (
            "" if has_learned(result.values) else " (untrained)"
        )
    return scheduler_name(scheduler)


def _as_trained(result: Result) -> bool:
    rules = result.config["training"]["rules"]
    return result.config["scheduler"].get("backfill_order") == rules.get("backfill_order")


def _cell(result: Result) -> str:
    return f"{number(result.values['mean_bsld'])} ({hours(result.values['max_wait'])} h)"
