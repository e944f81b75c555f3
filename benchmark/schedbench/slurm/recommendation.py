"""The opening of a what-if on a site: what to do, what it gains, who loses, and the CPU-hours."""

import re
from collections.abc import Iterator

from schedbench.core.effects import VOID, Effect
from schedbench.reporting.document import Block, bold
from schedbench.reporting.trust import NO_VERDICT
from schedbench.reporting.wording import counted, duration, number, verdict
from schedbench.slurm.names import spelt
from schedbench.slurm.replaying import Result
from schedbench.slurm.what_if import Change
from schedbench.traces.log import DAY

MIXED = "mixed"
_NAMED = 2
_SAME_HOURS = 0.003  # A smaller change comes from which nodes the jobs happen to get.


def verdict_of(change: Change, judged: bool) -> str:
    if change.reasons:
        return VOID
    if not judged or change.doubted:
        return NO_VERDICT
    # A job can start sooner and still finish later, and cancelling jobs shortens the others' waits.
    changes = [each.change for each in (change.overall, change.turnaround, change.cancelled)]
    if {each.side(0) for each in changes} >= {-1, 1}:
        return MIXED
    return verdict(next((each for each in changes if each.side(0)), changes[0]), 0)


def reason_of(change: Change, judged: bool) -> str:
    """Why it has no verdict, if it has none."""
    if change.reasons or not judged:
        return " ".join(change.reasons) or "The replay is far off the recorded waits."
    groups = " and ".join(spelt(*each) for each in change.doubted)
    return groups and f"The replay is far off for {groups}, which this change is about."


def losers_of(change: Change) -> list[tuple[str, Effect, str]]:
    """Each group that clearly loses, with its kind and what it loses in. The largest is first."""
    losers = {
        (kind, each.group): (kind, each, what)
        for what, effects in (("turnaround", change.turnarounds), ("wait", change.effects))
        for kind, own in effects.items()
        for each in own
        if len(own) > 1 and each.is_clear and each.change.value > 0
    }
    return sorted(losers.values(), key=lambda loser: -loser[1].change.value * loser[1].jobs)


def gains(before: Result, changes: list[Change], judged: bool) -> list[Change]:
    """The clear gains that an administrator could make, the best first."""
    possible = (each for each in changes if each.result.variant.load == before.variant.load)
    better = (each for each in possible if verdict_of(each, judged) == "better")
    return sorted(better, key=lambda each: each.overall.wait)


def featured(before: Result, changes: list[Change], judged: bool) -> Change | None:
    """The change that the answer is about: the best gain, or else the only change."""
    change = next(iter(gains(before, changes, judged)), changes[0] if len(changes) == 1 else None)
    return None if change is None or verdict_of(change, judged) in (VOID, NO_VERDICT) else change


def recommendation(
    before: Result, changes: list[Change], judged: bool, period: int
) -> Iterator[Block]:
    """`period` is the length of the log, in seconds."""
    if (change := featured(before, changes, judged)) is None:
        yield _nothing_to_do(before, changes, judged)
        return
    said, overall = verdict_of(change, judged), change.overall
    hours = number(abs(overall.change.value) * overall.jobs / 3600, 2)
    sentences = [
        bold(_headline(before, change.result, said)),
        f"The mean wait goes {_from_to(overall)}, and the longest from "
        f"{duration(before.mean('max_wait'))} to {duration(change.result.mean('max_wait'))}.",
    ]
    if overall.is_clear:
        side = "less" if overall.change.value < 0 else "more"
        sentences.append(
            f"Over {counted(overall.jobs, 'job')}, that is {hours} hours {side} of waiting."
        )
    if (own := change.effects["partition"])[1:] and (
        winners := [e for e in own if e.is_clear and e.change.value < 0]
    ):
        best = min(winners, key=lambda each: each.change.value * each.jobs)
        sentences.append(
            f"The most is gained in {spelt('partition', best.group)}, {_from_to(best)}."
        )
    if abs(change.turnaround.change.value - overall.change.value) > 1:
        sentences.append(f"The time from submission to the end goes {_from_to(change.turnaround)}.")
    yield " ".join(sentences)
    yield f"{bold('Who loses:')} {_who_loses(change)}"
    yield f"{bold('CPU-hours:')} {_hours(before, change.result, period)}"
    free = [each for each in gains(before, changes, judged) if _added(before, each.result) <= 0]
    if free and _added(before, change.result) > 0:
        yield (
            f"{bold('With no new nodes,')} the best choice is {free[0].result.variant.name}. The "
            f"mean wait then goes {_from_to(free[0].overall)}."
        )


def _headline(before: Result, after: Result, said: str) -> str:
    name, more = (
        after.variant.name,
        len(after.variant.config.nodes) - len(before.variant.config.nodes),
    )
    if after.variant.load != before.variant.load:
        how = {"better": "shorter", "worse": "longer"}.get(said, "much the same")
        return f"With {name}, waits are {how}."
    if said == MIXED:
        return f"With {name}, some things get better and others worse."
    if said not in ("better", "worse"):
        return f"{name} makes no clear difference."
    action = f"use {name}"
    if more and (found := re.fullmatch(r"partition\.(\S+)\.nodes=\S+", name, re.IGNORECASE)):
        verb = "add {} to" if more > 0 else "remove {} from"
        action = f"{verb.format(counted(abs(more), 'node'))} partition {found[1]} ({name})"
    return f"Do not {action}." if said == "worse" else f"{action[0].upper()}{action[1:]}."


def _nothing_to_do(before: Result, changes: list[Change], judged: bool) -> str:
    if len(changes) == 1 or not judged:
        what = changes[0].result.variant.name if len(changes) == 1 else "these settings"
        return f"{bold(f'No advice can be given on {what}.')} {reason_of(changes[0], judged)}"
    unknown = sum(verdict_of(each, judged) in (VOID, NO_VERDICT) for each in changes)
    if unknown == len(changes):
        return f"{bold('No advice can be given.')} The reason for each setting is below."
    rest = f" Another {unknown:,} got no verdict, for the reasons below." if unknown else ""
    return (
        f"{bold('Keep the settings as they are.')} Of the {len(changes) - unknown:,} that were "
        "judged, none that you can set clearly shortens the mean wait of "
        f"{duration(before.mean('mean_wait'))}.{rest}"
    )


def _from_to(effect: Effect) -> str:
    share = f" ({effect.change.value / effect.base_wait:+.0%})" if effect.base_wait >= 1 else ""
    return f"from {duration(effect.base_wait)} to {duration(effect.wait)}{share}"


def _who_loses(change: Change) -> str:
    losers = losers_of(change)
    users, classes = (
        [each for each in losers if (each[0] == "user") == side] for side in (True, False)
    )
    named = classes[:_NAMED] + users[:_NAMED]
    sentences = [
        f"The mean {what} of {spelt(kind, each.group)} goes {_from_to(each)}."
        for kind, each, what in named
    ]
    if rest := len(losers) - len(named):
        sentences.append(f"It also costs {counted(rest, 'other group')} time.")
    if (cancelled := change.cancelled).change.side(0) > 0:
        sentences.insert(
            0,
            f"Preemption cancels {counted(round(cancelled.wait), 'job')}, against "
            f"{cancelled.base_wait:,.0f} before. Those never finish.",
        )
    unsure = [
        spelt(kind, each.group)
        for kind, own in change.effects.items()
        for each in own
        if not each.trusted and (kind != "user" or each.change.side(0) > 0)
    ]
    others = f" and {len(unsure) - _NAMED:,} more" if unsure[_NAMED:] else ""
    doubt = f"The replay is too far off to say for {', '.join(unsure[:_NAMED])}{others}."
    return " ".join(
        [
            *(sentences or ["No partition, QOS or user clearly waits longer."]),
            *([doubt] if unsure else []),
        ]
    )


def _added(before: Result, after: Result) -> float:
    return after.mean("offered_cpu_hours") - before.mean("offered_cpu_hours")


def _hours(before: Result, after: Result, period: int) -> str:
    def compared(name: str) -> str:
        old, new = before.mean(name), after.mean(name)
        same = abs(new - old) <= _SAME_HOURS * old
        return (
            f"about {number(old)} either way"
            if same
            else f"{number(new)} in place of {number(old)}"
        )

    length = f"{period / DAY:.0f} days" if period > 3 * DAY else duration(period)
    text = (
        f"In {length}, the length of the log, the machine offers {compared('offered_cpu_hours')}, "
        f"and the jobs use {compared('cpu_hours')}."
    )
    if before.mean("offered_gpu_hours") != after.mean("offered_gpu_hours"):
        text += (
            f" Of GPU-hours it offers {compared('offered_gpu_hours')}, and they use "
            f"{compared('gpu_hours')}."
        )
    if before.mean("preemptions") or after.mean("preemptions"):
        old, new = (
            f"{counted(round(each.mean('preemptions')), 'preemption')}, which waste "
            f"{number(each.mean('lost_cpu_hours'))} CPU-hours and cancel "
            f"{each.mean('cancelled_jobs'):,.0f} jobs"
            if each.mean("preemptions")
            else "no preemptions"
            for each in (before, after)
        )
        text += f" Besides that use there are {new}. The base has {old}."
    return text
