"""What a reader must know of a trace before trusting a result on it. Every output says this."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from schedbench.traces.catalogue import catalogue
from schedbench.traces.cleaning import describe_cleaning
from schedbench.traces.log import DAY, WEEK
from schedbench.traces.trace import Trace

_RAISED = ("changed_estimate_missing", "changed_estimate_raised")


def dropped_jobs(counts: Mapping[str, int]) -> int:
    not_jobs = ("dropped_above_header", "dropped_message")
    return sum(counts[rule] for rule in counts.keys() - not_jobs if rule.startswith("dropped"))


def caveat_figures(trace: Trace) -> dict[str, Any]:
    """The figures of what cleaning did. They are of the whole log, even for a window."""
    whole, counts = trace._whole, trace.cleaning
    return {
        "dropped_jobs": dropped_jobs(counts),
        "exact_estimate_share": whole.exact_estimate_share,
        "raised_estimate_share": raised_share(counts, len(whole)),
        "too_wide_work_share": trace._work_lost.get("too_wide", 0.0),
        "cut_work_share": trace._work_lost.get("cut", 0.0),
    }


def raised_share(counts: Mapping[str, int], jobs: int) -> float:
    """The share of estimates that cleaning set to the true run time."""
    return sum(counts.get(rule, 0) for rule in _RAISED) / jobs


def caveats(trace: Trace, name: str | None = None) -> str:
    whole, figures = trace._whole, caveat_figures(trace)
    sentences = [
        f"{name or trace.name}: {len(whole):,} jobs on {trace.procs:,} processors.",
        describe_changes(trace.cleaning, figures, trace.protocol),
    ]
    if percent(trace.exact_estimate_share) != percent(whole.exact_estimate_share):
        sentences.append(
            f"Of the {len(trace):,} jobs used, {percent(trace.exact_estimate_share)} have the true "
            "run time as their estimate."
        )
    return " ".join(sentences + warnings(trace))


def warnings(trace: Trace) -> list[str]:
    """Sentences on what could mislead, beyond what cleaning did."""
    found = (*trace._notes, lack_of_limits(trace), lack_of_users(trace), *_stragglers(trace))
    return list(filter(None, found))


def lack_of_limits(trace: Trace) -> str:
    share = trace.cleaning.get("changed_estimate_longest", 0) / len(trace._whole)
    if share < 0.5:
        return ""
    jobs = "Its jobs" if share >= 1 else f"Most of its jobs ({percent(share)})"
    return (
        f"{jobs} have no time limits, so a policy or a backfill that needs them has nothing to go "
        "on: all such jobs look equally long. To see what true run times would give, ask for that "
        'oracle with --estimates exact, or estimates="exact" in Python.'
    )


def lack_of_users(trace: Trace) -> str:
    if len(trace) < 2 or trace.user.min() < trace.user.max():
        return ""
    return (
        f"It has {'only one user' if trace.user[0] >= 0 else 'no users'}, so fair-share, "
        "predictions from a user's history and fairness cannot be judged on it."
    )


def _stragglers(trace: Trace) -> Iterator[str]:
    """A few jobs far from the rest stretch the span that load and utilization are taken over."""
    submit, jobs = np.sort(trace.submit, kind="stable"), len(trace)
    span, few = int(submit[-1] - submit[0]), min(max(3, jobs // 20), (jobs - 1) // 2)
    usual_gap = np.median(np.diff(submit, prepend=submit[0]))
    long_gap = max(DAY, min(WEEK, span / 2), 10 * usual_gap)
    for times, word in ((submit, "before"), (submit[::-1], "after")):
        gaps = np.flatnonzero(np.abs(np.diff(times[: few + 1])) >= long_gap)
        count = int(gaps[-1]) + 1 if len(gaps) else 0
        if count and (apart := abs(int(times[count] - times[0]))) >= span / 10:
            early, late = (
                f"--since or --start {trace._offset + count}",
                f"--until or --jobs {jobs - count}",
            )
            who = "1 job was submitted" if count == 1 else f"{count:,} jobs were submitted up to"
            yield (
                f"{who} {apart / DAY:,.0f} days {word} the rest, which stretches the span that "
                "load and utilization are taken over. For the rest alone, use "
                f"{early if word == 'before' else late}."
            )


def describe_changes(counts: dict[str, int], figures: Mapping[str, Any], protocol: str) -> str:
    """What cleaning did, from `Trace.cleaning` and `caveat_figures`."""
    sentences = {
        "too_wide_work_share": "The jobs that are too wide held {} of the work.",
        "cut_work_share": "Cutting jobs off removed {} of the work.",
        "exact_estimate_share": "{} of estimates are the true run time.",
        "raised_estimate_share": f"Protocol {protocol} is an oracle: it raised {{}} of estimates "
        "to the true run time, which no real scheduler knows. Protocol blind raises none.",
    }
    said = [key for key in sentences if figures.get(key) or key == "exact_estimate_share"]
    texts = (sentences[key].format(percent(figures[key])) for key in said)
    return " ".join([describe_cleaning(counts), *(t[0].upper() + t[1:] for t in texts)]).lstrip()


def unranked(name: str) -> str:
    """Why a log stays out of figures that combine several, or nothing if it may rank."""
    return entry.unranked if (entry := catalogue().get(name)) else ""


def percent(share: float) -> str:
    """A share in percent, which is never shown as 0% or 100% unless it is."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.0%}" if share in (0, 1) or 0.095 <= share < 0.995 else f"{share:.1%}"
