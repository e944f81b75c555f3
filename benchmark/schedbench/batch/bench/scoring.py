"""`schedbench.bench`: one method on the leaderboard's logs."""

import os
import time
from dataclasses import dataclass
from typing import Any

from schedbench.batch.bench import rules
from schedbench.batch.bench.report import bench_document
from schedbench.batch.methods import files_of, loaded, scheduler_of
from schedbench.batch.simulation import run
from schedbench.batch.spec import PolicyLike, Scheduler
from schedbench.console import note, progress
from schedbench.core.standings import Outcome
from schedbench.errors import SchedbenchError
from schedbench.parallel.sweep import sweep
from schedbench.reporting.answer import Answer
from schedbench.traces.loading import load_trace
from schedbench.traces.sources import DamagedTraceError, MissingTraceError
from schedbench.traces.synthetic import SYNTHETIC
from schedbench.traces.trace import Trace


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BenchResult(Answer):
    """The answer of `bench`. Its `to_frame()` has a row for each log."""

    score: float | None  # its slowdown divided by that of FCFS with EASY, over the archive logs
    rank: int | None  # among the recorded entries
    unranked_because: str | None
    starvation_free: bool


def bench(
    policy: PolicyLike = "fcfs",
    *,
    name: str | None = None,
    dask: str | None = None,
    resume: str | os.PathLike[str] | None = None,
    **options: Any,
) -> BenchResult:
    """Score a method under the leaderboard's rules, and say where it would rank.

    `policy` and `options` are as for `simulate`, and `name` is what the report calls the entry.
    With `trial`, the entry is ranked on the track of trial runs.
    `dask` is the address of a dask scheduler, and `resume` the path of a journal.
    """
    rules.check_entry(given := scheduler_of({"policy": policy} | options))
    one_job = load_trace(SYNTHETIC, rules.PROTOCOL).window(0, 1)
    run(one_job, entry := loaded(given, one_job))  # A mistake should not cost a download.
    tests, seeds = [log.part("test") for log in _logs()], range(rules.REPLICATES)
    tasks = [(test, entry, seed) for test in tests for seed in seeds]
    *plays, seconds = zip(*sweep(_play, tasks, dask=dask, resume=resume), strict=True)
    pairs = [(test, entry) for test in tests]
    audits = sweep(_audit, pairs, dask=dask, resume=resume, description="Auditing")
    own, baseline = (
        {
            test.name: rules.together(plays[side][n * len(seeds) :][: len(seeds)]) | audits[n][side]
            for n, test in enumerate(tests)
        }
        for side in range(2)
    )
    microseconds = sum(seconds) * 1e6 / (len(seeds) * sum(map(len, tests)))
    row = rules.Row(name or given.label, own, baseline)
    report = bench_document(rules.track_of(given), row, microseconds)
    figures = ("score", "rank", "unranked_because", "starvation_free")
    return BenchResult(
        **{figure: report.data[figure] for figure in figures},
        _report=lambda _: report,
        _inputs=files_of([given], tests),
    )


def _logs() -> list[Trace]:
    logs = []
    with progress("Loading", len(rules.LOGS)) as advance:
        for name in rules.LOGS:
            try:
                logs.append(load_trace(name, rules.PROTOCOL))
            except DamagedTraceError:
                raise
            except MissingTraceError as error:
                note(str(error))
            advance(1)
    if not logs:
        raise SchedbenchError(f"None of the logs of {rules.NAME} is here. Supply one or more.")
    return logs


def _play(test: Trace, entry: Scheduler, seed: int) -> tuple[Outcome, Outcome, float]:
    baseline, began = rules.play(test, rules.BASELINE, seed), time.thread_time()
    return rules.play(test, entry, seed), baseline, time.thread_time() - began


def _audit(test: Trace, entry: Scheduler) -> tuple[Outcome, Outcome]:
    return rules.audit(test, entry), rules.audit(test, rules.BASELINE)
