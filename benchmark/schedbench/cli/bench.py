"""`schedbench bench`."""

import time
from typing import Annotated

import typer

from schedbench.batch.bench import rules as bench
from schedbench.batch.bench.report import bench_document
from schedbench.batch.comparison.outcome import Outcome
from schedbench.batch.methods import loaded
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.cli import options
from schedbench.cli.options import Values, with_flags
from schedbench.cli.scheduling import SCHEDULER_FLAGS, scheduler_from
from schedbench.console import note, progress
from schedbench.errors import SchedbenchError
from schedbench.parallel.sweep import sweep
from schedbench.reporting.writers import check_formats
from schedbench.storage import check_outputs
from schedbench.traces.loading import load_trace
from schedbench.traces.sources import DamagedTraceError, MissingTraceError
from schedbench.traces.synthetic import SYNTHETIC
from schedbench.traces.trace import Trace


@with_flags(rules=SCHEDULER_FLAGS)
def command(
    rules: Values,
    name: Annotated[str | None, typer.Option(help="What to call the entry.")] = None,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Score a method on the leaderboard's logs, and say where it would rank."""
    given, inputs = scheduler_from(rules), options.input_files([], rules.values())
    check_outputs([*(out or ()), resume], inputs)
    check_formats(out or [])
    bench.check_entry(given)
    trial = load_trace(SYNTHETIC, bench.PROTOCOL).window(0, 1)
    run(trial, entry := loaded(given, trial))  # A mistake should not cost a download.
    tests, seeds = [log.part("test") for log in _logs()], range(bench.REPLICATES)
    tasks = [(test, entry, seed) for test in tests for seed in seeds]
    *plays, seconds = zip(*sweep(_play, tasks, dask=dask, resume=resume), strict=True)
    pairs = [(test, entry) for test in tests]
    audits = sweep(_audit, pairs, dask=dask, resume=resume, description="Auditing")
    own, baseline = (
        {
            test.name: bench.together(plays[side][n * len(seeds) :][: len(seeds)]) | audits[n][side]
            for n, test in enumerate(tests)
        }
        for side in range(2)
    )
    microseconds = sum(seconds) * 1e6 / (len(seeds) * sum(map(len, tests)))
    document = bench_document(
        name or given.label,
        bench.Row(own, baseline),
        next(filter(None, (each["unranked"] for each in own.values())), ""),
        bench.recorded_entries(),
        microseconds,
    )
    options.deliver(document, as_json, out or [], inputs)


def _logs() -> list[Trace]:
    logs = []
    with progress("Loading", len(bench.LOGS)) as advance:
        for name in bench.LOGS:
            try:
                logs.append(load_trace(name, bench.PROTOCOL))
            except DamagedTraceError:
                raise
            except MissingTraceError as error:
                note(str(error))
            advance(1)
    if not logs:
        raise SchedbenchError(f"None of the logs of {bench.NAME} is here. Supply one or more.")
    return logs


def _play(test: Trace, entry: Scheduler, seed: int) -> tuple[Outcome, Outcome, float]:
    baseline, began = bench.play(test, bench.BASELINE, seed), time.thread_time()
    return bench.play(test, entry, seed), baseline, time.thread_time() - began


def _audit(test: Trace, entry: Scheduler) -> tuple[Outcome, Outcome]:
    return bench.audit(test, entry), bench.audit(test, bench.BASELINE)
