"""The entries of params.yaml on the leaderboard's logs, beside its baseline and its yardstick."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

from pydantic import model_validator

from schedbench.batch.bench import rules
from schedbench.batch.comparison.outcome import recordable, replicate_of
from schedbench.batch.scorer import model_file_of, model_of
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.errors import SchedbenchError
from schedbench.experiments.leaderboard.page import HINDSIGHT, chapter, moves, news
from schedbench.experiments.scheduling import hashed_files, prepared
from schedbench.learning.learners import untrained
from schedbench.study.case import WEIGHTS, Band, Case, Values
from schedbench.study.experiment import Experiment
from schedbench.study.params import NamedEntry, Section
from schedbench.study.study import Study
from schedbench.traces.trace import Trace

QUALITY_BAND = 0.5  # how much worse retrained weights may be on one log, as a share
_SEEDS = range(rules.REPLICATES)
# Of the entries that the yardstick tries too, so that it need not run them again.
_slowdowns: WeakKeyDictionary[Trace, dict[Scheduler, float]] = WeakKeyDictionary()


class Entry(NamedEntry):
    credit: str = ""
    untrained: bool = False  # its model as it was before evolution

    @property
    def label(self) -> str:
        return self.name or self.scheduler.label + (", untrained" if self.untrained else "")

    @property
    def group(self) -> str:
        return self.scheduler.id + ("-untrained" if self.untrained else "")

    @model_validator(mode="after")
    def _allowed(self) -> Self:
        rules.check_entry(self.scheduler)
        return self


class Params(Section):
    entries: tuple[Entry, ...] = ()
    track: ClassVar[str] = rules.NAME

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        for name, count in Counter([HINDSIGHT, *(each.label for each in self.entries)]).items():
            if count > 1:
                raise ValueError(f"{count} entries are called {name}; give each its own name")
        return self

    @model_validator(mode="after")
    def _on_this_track(self) -> Self:
        for each in self.entries:
            if rules.track_of(each.scheduler) != self.track:
                raise ValueError(
                    f"{each.label} is on the wrong track. An entry with trial: {rules.TRIAL} "
                    "belongs under trials.entries, and any other under leaderboard.entries"
                )
        return self


def cases(study: Study, params: Params, suite: str = "leaderboard") -> Iterator[Case]:
    entries = list(params.entries)
    if not any(each.scheduler == rules.BASELINE for each in entries):
        entries.insert(0, Entry.model_validate("fcfs"))
    for log in rules.LOGS:  # A log's cases come together, as they share its replicates.
        if study.entry(log).options or study.entry(log).path:
            raise SchedbenchError(
                f"{rules.NAME} takes {log} as it is published. Give your variant another name."
            )
        case = partial(Case, suite=suite)
        about = {"benchmark": params.track, "trace": log}
        for entry in entries:
            told = {"name": entry.label, "credit": entry.credit, "untrained": entry.untrained}
            yield case(
                group=entry.group,
                id=f"{entry.label}/{log}",
                config=about | told | {"scheduler": entry.scheduler.described},
                inputs=partial(_inputs, study, log, entry),
                measure=_measure,
                model=model_file_of(entry.scheduler.policy, study.root),
                band=quality_band,
                shown=hashed_files(study, log, entry.scheduler),
                in_python=entry.scheduler.in_python,
            )
        if params.track != rules.NAME:
            continue
        yield case(
            group="hindsight",
            id=f"{HINDSIGHT}/{log}",
            config=about | {"name": HINDSIGHT},
            inputs=partial(_inputs, study, log, Entry.model_validate("fcfs")),
            measure=_measure_hindsight,
        )


def _inputs(study: Study, log: str, entry: Entry) -> tuple[Trace, Scheduler]:
    _, scheduler = prepared(study, log, rules.PROTOCOL, entry.scheduler)
    scheduler = untrained(scheduler) if entry.untrained else scheduler
    return study.part(log, rules.PROTOCOL, "test"), scheduler


def _measure(test: Trace, scheduler: Scheduler) -> Values:
    plays = [rules.play(test, scheduler, seed) for seed in _SEEDS]
    values = recordable(rules.together(plays))
    if scheduler in rules.HINDSIGHT:
        _slowdowns.setdefault(test, {})[scheduler] = values["mean_bsld"]
    values["replicates"] = [*map(_brief, plays)]
    model = model_of(scheduler.policy)
    return values | rules.audit(test, scheduler) | ({WEIGHTS: model.digest} if model else {})


def _brief(play: Values) -> list[Any]:
    return [*(float(f"{play[name]:.10g}") for name in rules.MEASURES), play["starts"]]


def _measure_hindsight(test: Trace, _: Scheduler) -> Values:
    known = _slowdowns.get(test, {})
    slowdowns = [known.get(each) or _slowdown(test, each) for each in rules.HINDSIGHT]
    best = rules.HINDSIGHT[slowdowns.index(min(slowdowns))]
    return _measure(test, best) | {"best": best.label, "slowdowns": slowdowns}


def _slowdown(test: Trace, scheduler: Scheduler) -> float:
    return fmean(run(replicate_of(test, seed), scheduler).metrics.mean_bsld for seed in _SEEDS)


def quality_band(values: Values) -> Band:
    held = ("mean_bsld", "max_wait") if WEIGHTS in values else ()
    return {name: (None, values[name] * (1 + QUALITY_BAND)) for name in held}


EXPERIMENT = Experiment(
    section="leaderboard",
    params=Params,
    suites={"leaderboard": cases},
    question="Which scheduler leads?",
    chapter=chapter,
    place=0,
    traces=lambda _: rules.LOGS,
    moves=moves,
    news=news,
)
