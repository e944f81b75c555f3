"""Following a scheduler across a change of its name, its parameters or its code."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from schedbench.batch.spec import Multifactor, Scheduler
from schedbench.core.standings import Standing
from schedbench.experiments.batch.logs import Log, logs_of, ranking_logs, standings_of
from schedbench.reporting.wording import counted, short_name
from schedbench.study.case import Result
from schedbench.study.gate import differences
from schedbench.study.moves import Move

Schedulers = Mapping[str, Scheduler]  # by name
_CALL = re.compile(r"(?<=\w)\([^()]*=.*\)")  # the parameters in my.py:score(power=2)


def stable_keys(schedulers: Schedulers) -> dict[str, str]:
    """For each name, a key that a change of parameters leaves alone, unless two would share it."""
    keys = {
        name: _family(each) if name == each.label else name for name, each in schedulers.items()
    }
    return {name: key if [*keys.values()].count(key) == 1 else name for name, key in keys.items()}


def _family(scheduler: Scheduler) -> str:
    policy = "multifactor" if isinstance(scheduler.policy, Multifactor) else scheduler.policy
    return _CALL.sub("", replace(scheduler, policy=policy, params=None).label)


def _method(scheduler: Scheduler) -> str:
    return re.split(r" \+ |, ", _family(scheduler))[0]


def followed(before: Schedulers, after: Schedulers) -> dict[str, str]:
    """The earlier name of each scheduler that has one. The closest likeness is tried first."""
    likenesses: tuple[Callable[[str, Scheduler], str], ...] = (
        lambda name, _: name,
        lambda _, each: each.id,
        lambda _, each: _family(each),
        lambda _, each: _method(each),
    )
    found: dict[str, str] = {}
    for likeness in likenesses:
        old = {name: likeness(name, s) for name, s in before.items() if name not in found.values()}
        new = {name: likeness(name, s) for name, s in after.items() if name not in found}
        for name, key in new.items():
            alike = [earlier for earlier in old if old[earlier] == key]
            if len(alike) == [*new.values()].count(key) == 1:
                found[name] = alike[0]
    return found


def edit_between(before: Scheduler, after: Scheduler) -> str:
    def settings(scheduler: Scheduler) -> dict[str, Any]:
        described = scheduler.described
        return described.pop("params", {}) | described.pop("weights", {}) | described

    old, new = settings(before), settings(after)
    edits = (
        f"{name} {old.get(name, 'as by default')} → {new.get(name, 'as by default')}"
        for name in old | new
        if old.get(name) != new.get(name)
    )
    return "; ".join(edits)


def moves_between(
    suite: str,
    schedulers: tuple[Schedulers, Schedulers],
    before: Mapping[str, Standing],
    after: Mapping[str, Standing],
    differs: Callable[[str, str], bool],
) -> list[Move]:
    """The schedulers that changed, are new or are gone. `differs` takes an old and a new name."""
    old, new = schedulers
    earlier = followed(old, new)
    found = [
        Move(name, suite, before.get(name), None) for name in old if name not in earlier.values()
    ]
    for name, standing in after.items():
        was = before.get(earlier.get(name, ""))
        if was is None or not (common := [log for log in standing.own if log in was.own]):
            found.append(Move(name, suite, None, standing))
        elif (edit := edit_between(old[was.name], new[name])) or differs(was.name, name):
            found.append(Move(name, suite, was.on(common), standing.on(common), edit))
    return found


def moves(before: list[Result], after: list[Result]) -> list[Move]:
    """Only results on the same jobs are paired, so another split or protocol makes all new."""
    old, new = logs_of(before), logs_of(after)
    pairs = [(a, b) for a in old for b in new if a.about == b.about]
    schedulers = _schedulers(old), _schedulers(new)
    ranked = ranking_logs(new)
    now = standings_of(ranked) if ranked else {}
    base = followed(*schedulers).get(ranked[0].baseline, "") if ranked else ""
    shared = [(a, b) for a, b in pairs if b in ranked]
    baseline = {a.name: a.runs.get(base, b.runs[b.baseline]) for a, b in shared}
    then = {
        name: Standing(name, {a.name: a.runs[name] for a, _ in shared if name in a.runs}, baseline)
        for name in schedulers[0]
    }

    def differs(was: str, name: str) -> bool:
        both = ((a.runs[was], b.runs[name]) for a, b in pairs if was in a.runs and name in b.runs)
        return any(have_moved(*each) for each in both)

    found = moves_between("batch", schedulers, then, now, differs)
    return [each for each in found if each.before or each.name != ranked[0].baseline]


def notes(before: list[Result], after: list[Result]) -> Iterator[str]:
    """The changes to the study itself, which move figures although no scheduler changed."""
    old, new = ranking_logs(logs_of(before)), ranking_logs(logs_of(after))
    if not (old and new):
        return
    earlier = followed(_schedulers(old), _schedulers(new))
    if earlier.get(new[0].baseline) != old[0].baseline:
        yield (
            f"The baseline is now {new[0].baseline_words}, and was {old[0].baseline_words}. The "
            "ratios here are to the new baseline, both before and after."
        )
    shared = [short_name(b.name) for b in new if any(a.about == b.about for a in old)]
    if not shared:
        yield "The traces, their split or the protocol changed, so every scheduler counts as new."
    elif not len(shared) == len(old) == len(new):
        yield (
            f"The reports now rest on {counted(len(new), 'log')}, and rested on {len(old)}. "
            f"Changes are measured on those that both have ({', '.join(shared)}), so their figures "
            "differ from the reports'."
        )
    if old[0].replicates != new[0].replicates:
        yield f"The number of replicates went from {old[0].replicates} to {new[0].replicates}."
    named = (each for each in earlier if each != _schedulers(new)[each].label)
    yield from (f"{earlier[name]} is now called {name}." for name in named if earlier[name] != name)


def have_moved(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """A value that only one release measures is no move."""
    shared = {name: before[name] for name in before if name in after and name != "outcome"}
    if len(before["weeks"]) != len(after["weeks"]):  # The first release recorded no weeks.
        del shared["weeks"]
    return any(differences({k: v for k, v in shared.items() if k != "warnings"}, dict(after)))


def _schedulers(logs: list[Log]) -> dict[str, Scheduler]:
    return {name: each for log in logs for name, each in log.schedulers.items()}
