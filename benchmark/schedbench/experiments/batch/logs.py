"""The results of the batch suite, read back log by log."""

from collections import defaultdict
from typing import NamedTuple

from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Outcome, Standings
from schedbench.study.case import Result, Values
from schedbench.traces.caveats import unranked
from schedbench.traces.synthetic import SYNTHETIC

FCFS, SJF = (Scheduler.from_description({"policy": p, "backfill": "easy"}) for p in ("fcfs", "sjf"))
MODELLED = (SYNTHETIC, "lublin_256", "lublin_256_new2")


class Log(NamedTuple):
    """All the results on one trace."""

    name: str
    about: Values  # the trace's options, protocol and split
    replicates: int
    workload: Values
    schedulers: dict[str, Scheduler]  # by name
    runs: dict[str, Outcome]  # by the same names: means over the replicates, if there are any
    baseline: str  # one of those names, unless the baseline has no result here
    hashes: dict[str, str]  # of the log and the methods' files

    @classmethod
    def of(cls, own: list[Result]) -> "Log":
        runs = {name_of(result): result for result in own if "scheduler" in result.config}
        schedulers = {k: Scheduler.from_description(r.config["scheduler"]) for k, r in runs.items()}
        workload = next((result for result in own if "scheduler" not in result.config), None)
        name, marked = (
            own[0].config["trace"],
            [k for k, r in runs.items() if r.shown.get("baseline")],
        )
        hashes = {name: workload.shown.get("sha256")} if workload else {}
        hashes |= {k: v for r in runs.values() for k, v in r.shown.get("files", {}).items()}
        return cls(
            name,
            {k: v for k, v in own[0].config.items() if k not in ("scheduler", "replicates")},
            min((run.config.get("replicates", 0) for run in runs.values()), default=0),
            workload.values if workload else {},
            schedulers,
            {name: run.values | run.values["outcome"] for name, run in runs.items()},
            [*marked, *(k for k in schedulers if schedulers[k] == FCFS), FCFS.label][0],
            {name: digest for name, digest in hashes.items() if digest},
        )

    @property
    def protocol(self) -> str:
        return str(self.about["protocol"])

    @property
    def raised(self) -> float:
        return self.workload["caveats"]["raised_estimate_share"] if self.workload else 0

    @property
    def baseline_words(self) -> str:
        return "FCFS with EASY" if self.baseline == FCFS.label else self.baseline

    @property
    def part_words(self) -> str:
        split = self.about.get("split")
        return f"the {split} part" if split else "the whole"


def name_of(result: Result) -> str:
    return result.shown.get("name") or Scheduler.from_description(result.config["scheduler"]).label


def logs_of(results: list[Result]) -> list[Log]:
    grouped: dict[str, list[Result]] = defaultdict(list)
    # Records that were not pruned may be of two protocols, which must not be mixed.
    protocol = min((result.config["protocol"] for result in results), default="")
    for result in results:
        if result.config["protocol"] == protocol:
            grouped[result.config["trace"]].append(result)
    return [*map(Log.of, grouped.values())]


def ranking_logs(every: list[Log]) -> list[Log]:
    """The logs that combined figures rest on: the real and sound ones, if there are any."""
    logs = [log for log in every if log.baseline in log.runs]
    fit = [log for log in logs if not unranked(log.name)] or logs
    return [log for log in fit if log.name not in MODELLED] or fit


def standings_of(logs: list[Log]) -> Standings:
    """Every scheduler against the baseline, which each of these logs must have."""
    names = sorted({name for log in logs for name in log.runs})
    outcomes = {
        name: {log.name: log.runs[name] for log in logs if name in log.runs} for name in names
    }
    return Standings(outcomes, logs[0].baseline)
