"""The rules of the leaderboard. They are frozen under its name: other rules are `bench-v2`.

Entries that make trial runs have the same logs and baseline, and a ranking of their own.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from schedbench.batch.bench.foresight import has_foresight
from schedbench.batch.by_job import ByJob
from schedbench.batch.comparison.outcome import replicate_of
from schedbench.batch.methods import METHODS, seen_by
from schedbench.batch.scorer import lookahead_scorer
from schedbench.batch.seen import Seen, among, is_certain, is_from, seen_in
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.core.schedule import WASTED, check_schedule, starts_digest
from schedbench.core.standings import Outcome, Standing
from schedbench.core.statistics import Interval, blocks_of
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import names_function
from schedbench.traces.loading import load_trace
from schedbench.traces.log import DAY
from schedbench.traces.sources import MissingTraceError
from schedbench.traces.trace import Trace

NAME, PROTOCOL, REPLICATES = "bench-v1", "blind", 8
TRIALS, TRIAL = "trials-v1", 60  # the second track, and the seconds of its trials
STARVATION = 2  # An entry is free of it if no log's longest wait is over this many times FCFS's.
FAMILIAR = (  # Entries may learn from the first 70% of these, and from nothing else.
    "CTC-SP2-1996-3.1-cln",
    "HPC2N-2002-2.2-cln",
    "KTH-SP2-1996-2.1-cln",
    "SDSC-BLUE-2000-4.2-cln",
    "SDSC-SP2-1998-4.2-cln",
)
UNSEEN = (
    "SDSC-DS-2004-2.1-cln",
    "CEA-Curie-2011-2.1-cln",
    "LPC-EGEE-2004-1.2-cln",
    "Sandia-Ross-2001-1.1-cln",
)
MODERN = ("ALCF-Theta-2022", "ALCF-Theta-2023", "TACC-Lonestar6-2022")
ARCHIVE, LOGS = FAMILIAR + UNSEEN, FAMILIAR + UNSEEN + MODERN
BASELINE = Scheduler()
_FORMULAS = ("fcfs", "sjf", "smallest", "saf", "wfp3", "unicep", "f1", "f2", "f3", "f4")
HINDSIGHT = (
    *(
        Scheduler(policy=policy, backfill_order=order, starvation_limit=guard)
        for policy, order, guard in product(
            (*_FORMULAS, "multifactor"), ("priority", "sjf"), (None, 2 * DAY, 5 * DAY)
        )
    ),
    Scheduler(backfill_order="sjf", estimates="history"),
)
MEASURES = ("mean_bsld", "p99_wait", "max_wait", "worst_user_bsld")
ACCURACY, OUTSIDE = "prediction_accuracy", "outside_bsld"  # which only some outcomes have
FORMAT_VERSION = 1  # of the JSON of `schedbench bench`, and of reports/leaderboard.json


def track_of(scheduler: Scheduler) -> str:
    return TRIALS if scheduler.trial else NAME


def check_entry(scheduler: Scheduler) -> None:
    """Refuse what cannot be held to the rules."""
    given = scheduler.estimates if scheduler.is_own("estimates") else None
    by_job = isinstance(given, ByJob) or (isinstance(given, str) and not names_function(given))
    if by_job or scheduler.starts is not None:
        raise SchedbenchError(
            f"{NAME} takes no numbers that were worked out beforehand for each job, as nothing "
            "shows what they were made from. Enter the method that made them."
        )
    if scheduler.warm_start:
        raise SchedbenchError(f"{NAME} starts on an empty machine. Leave the warm start out.")


def barred(traces: Iterable[Trace]) -> str:
    """A sentence, if an entry may not be tuned on the first 70% of these traces."""

    def allowed(trace: Trace) -> bool:
        if trace.name not in FAMILIAR:
            return False
        seen = seen_in([trace.part("train"), trace.part("validation")])
        try:
            return not _trespass(seen, load_trace(trace.name, PROTOCOL))
        except MissingTraceError:  # Then the user's copy is all that there is to go by.
            return True

    if not (names := [trace.name for trace in traces if not allowed(trace)]):
        return ""
    return (
        f"Parameters that are chosen on these jobs of {', '.join(names)} are barred from the "
        f"leaderboard. An entry to {NAME} may learn only from the first 70% of "
        f"{', '.join(FAMILIAR)}."
    )


def audit(test: Trace, scheduler: Scheduler) -> Outcome:
    """Why a loaded entry has no rank on a log's test part, if it has none. On an unseen log,
    also its slowdown on the earlier jobs, which count for no rank and so show tuning to the test.
    """
    log, outside = test._whole, {}
    reason = "it is told true run times" if scheduler.is_oracle else ""
    if scheduler.trial not in (0, TRIAL):
        reason = reason or f"its trials last {scheduler.trial:,} s, and those of {TRIALS} {TRIAL} s"
    reason = reason or _trespass(seen_by(scheduler), log)
    try:
        if not reason and _has_own_code(scheduler) and has_foresight(test, scheduler):
            reason = f"it knows run times of {log.name} that the past cannot tell it"
        if log.name in UNSEEN:
            outside[OUTSIDE] = run(log.window(0, test._offset), scheduler).metrics.mean_bsld
    except SchedbenchError as error:
        reason = reason or f"it fails on other jobs than the test's: {str(error).rstrip('.')}"
    return outside | {"unranked": reason}


def _trespass(every: list[Seen] | None, log: Trace) -> str:
    """How the jobs that were learned from break the rules, as far as this log can tell."""
    if every is None:
        return "its model does not say which jobs it learned from"
    for seen in every:
        name, here = seen["log"], is_from(seen, log)
        if name not in FAMILIAR or (here and log.name != name):
            return f"it learned from {log.name if here else name}"
        if name != log.name:
            continue
        if among([seen], log.part("test")).any():
            return f"it learned from the last 30% of {name}"
        if not (here and is_certain(seen, log)):
            return f"its model does not show that it kept to the first 70% of {name}"
    return ""


def _has_own_code(scheduler: Scheduler) -> bool:
    """Built-in methods and models are never shown anything by which to look a job up."""
    methods = (getattr(scheduler, role) for role in METHODS)
    return any(callable(method) and not lookahead_scorer(method) for method in methods)


def play(test: Trace, scheduler: Scheduler, seed: int) -> Outcome:
    """Run one replicate of a log's test part, and return its outcome."""
    schedule = run(replicate_of(test, seed), scheduler)
    check_schedule(schedule.trace, schedule.start, schedule.killed)
    return (
        {name: getattr(schedule.metrics, name) for name in MEASURES}
        | {name: value for name, value in schedule.prediction_quality.items() if name == ACCURACY}
        | schedule.waste
        | {"starts": starts_digest(schedule.start)}
        | {"weeks": np.bincount(blocks_of(test), schedule.bsld).tolist()}
    )


def together(plays: Sequence[Outcome]) -> Outcome:
    names = [name for name in (*MEASURES, ACCURACY, WASTED) if name in plays[0]]
    means: Outcome = {name: fmean(each[name] for each in plays) for name in names}
    return means | {"weeks": np.mean([each["weeks"] for each in plays], axis=0).tolist()}


class Row(Standing):
    """An entry's figures. Each is taken over those of the given logs that the entry has."""

    def interval(self, logs: Iterable[str] = ARCHIVE) -> Interval | None:
        return part.slowdown if (part := self.on(logs)).own else None

    def score(self, logs: Iterable[str] = ARCHIVE, metric: str = "mean_bsld") -> float | None:
        return part.ratio(metric) if (part := self.on(logs)).own else None

    def accuracy(self, logs: Iterable[str] = ARCHIVE) -> float | None:
        """The mean accuracy of its predictions of run times, if it makes any."""
        known = [each[ACCURACY] for each in self.on(logs).own.values() if ACCURACY in each]
        return fmean(known) if known else None

    def wasted(self, logs: Iterable[str] = LOGS) -> float | None:
        """The highest share of a log's work that its trials waste, if it makes any."""
        return max(
            (own[WASTED] for own in self.on(logs).own.values() if WASTED in own), default=None
        )

    @property
    def outside_score(self) -> float | None:
        """The score on the first 70% of the unseen logs, if it could run on them all."""
        outcomes = [side[log] for side in (self.own, self.baseline) for log in self.on(UNSEEN).own]
        return self.score(UNSEEN, OUTSIDE) if all(OUTSIDE in each for each in outcomes) else None

    @property
    def starvation_free(self) -> bool:
        return self.worst("max_wait")[0] <= STARVATION

    @property
    def figures(self) -> dict[str, Any]:
        """The entry's figures, as its JSON holds them."""

        def of(logs: Iterable[str], name: str) -> dict[str, Any]:
            _, low, high = self.interval(logs) or (None, None, None)
            waits = {f"{each}_ratio": self.score(logs, each) for each in MEASURES[1:]}
            score = {name: self.score(logs), "low": low, "high": high}
            return score | waits | {ACCURACY: self.accuracy(logs), WASTED: self.wasted(logs)}

        parts = {"familiar": FAMILIAR, "unseen": UNSEEN, "modern": MODERN}
        return (
            of(ARCHIVE, "score")
            | {"starvation_free": self.starvation_free, WASTED: self.wasted()}
            | {f"{name}_score": self.score(logs) for name, logs in parts.items()}
            | {"outside_score": self.outside_score}
            | {"logs": {log: of([log], "ratio") for log in self.on(LOGS).own}}
        )


def merit(figures: Mapping[str, Any]) -> tuple[bool, float]:
    """The lowest ranks first. It is rounded as records are, so that an entry ties with its own."""
    return not figures["starvation_free"], float(f"{figures['score']:.5g}")


def recorded_entries(track: str) -> list[dict[str, Any]]:
    """The ranked entries of this release, best first."""
    return json.loads(files("schedbench").joinpath(f"shipped/{track}.json").read_bytes())["entries"]
