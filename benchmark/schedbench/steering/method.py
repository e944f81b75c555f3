"""A method as Slurm could run it. What Slurm could not do is refused, with the reason."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from schedbench.batch import lookahead
from schedbench.batch.by_job import is_array
from schedbench.batch.following import pool_of
from schedbench.batch.methods import loaded, scheduler_of
from schedbench.batch.scorer import lookahead_scorer, model_file_of, model_of, scorer_for
from schedbench.batch.spec import BESIDE_ALGORITHM, OPTIONS, Multifactor, Scheduler
from schedbench.batch.what_if.settings import parse_option
from schedbench.console import note_once
from schedbench.core.grammar import whole
from schedbench.errors import SchedbenchError, check_count
from schedbench.nets.model_file import load_model
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import Steering
from schedbench.slurm.model import SiteModel
from schedbench.slurm.rules import values_of
from schedbench.slurm.run import Run
from schedbench.steering.replaying import steered_run
from schedbench.traces.log import DAY
from schedbench.traces.protocols import same_loop

SLURMS_OWN = "multifactor"
PERIOD, RATE = 60, 5  # seconds between rounds, and the most updates in a second
_PACE = {"period": DAY, "rate": 1000}  # the most of each
_OWN_BACKFILL = "no hook replaces Slurm's backfill"
_CANNOT = {
    "backfill": f"{_OWN_BACKFILL}, though SchedulerType=sched/builtin turns it off",
    "backfill_order": "Slurm's backfill tries jobs in the order of their priority",
    "selection": "Slurm commits to no job, and plans afresh in every cycle",
    "reservations": f"{_OWN_BACKFILL}, and the nearest setting is bf_job_part_count_reserve",
    "depth": f"{_OWN_BACKFILL}, and the nearest setting is bf_max_job_test",
    "horizon": f"{_OWN_BACKFILL}, and the nearest setting is bf_window",
    "correction": "Slurm has its own rule for a job that outlives its TimeMin",
    "noise": "no real scheduler knows the true run times",
    "warm_start": "a site begins with the jobs that really ran then",
    "trial": "it has no way to run a job that keeps its place in the queue",
    "starts": "Slurm decides when each job starts",
}
_TAKEN = {*BESIDE_ALGORITHM, "starvation_limit", "policy", "algorithm", "params"} - {*_CANNOT}
_USUAL = Scheduler().under("standard")
_ONE_JOB = pool_of(1, {"width": [1], "estimate": [1]})  # Loading asks a trace for its protocol.


class UndeployableError(SchedbenchError):
    """Slurm could not run a method."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def _refusal(what: str, reason: str) -> UndeployableError:
    return UndeployableError(f"Slurm cannot run {what}: {reason}.", reason)


@dataclass(frozen=True, eq=False)
class SiteMethod:
    given: Mapping[str, Any] = field(default_factory=dict)
    scheduler: Scheduler = field(default_factory=lambda: replace(_USUAL, policy=SLURMS_OWN))
    period: int = PERIOD
    rate: int = RATE

    @classmethod
    def of(cls, given: Mapping[str, Any], folder: Path = Path()) -> Self:
        """From the options of `simulate`, with `period` and `rate`."""
        given = {name: value for name, value in given.items() if value is not None}
        pace = {name: given[name] for name in _PACE if name in given}
        for name, value in pace.items():
            check_count(name, value, 1, _PACE[name])
        options = {name: value for name, value in given.items() if name not in _PACE}
        check_deployable(options, folder)
        if options.get("algorithm") and options.get("policy") == SLURMS_OWN:
            del options["policy"]
        elif not options.get("algorithm"):
            options.setdefault("policy", SLURMS_OWN)
        trained = scheduler_of(options, folder)
        if lost := [n for n in _CANNOT if getattr(trained, n) not in _usual_values(n)]:
            note_once(
                f"{options['policy']} was trained with {lost[0]}={getattr(trained, lost[0])}, "
                "which Slurm lacks. On a site it only orders the queue."
            )
        scheduler = replace(trained, **{name: getattr(Scheduler, name) for name in _CANNOT})
        scheduler = loaded(scheduler.under("standard"), _ONE_JOB, folder)
        if not callable(scheduler.policy):
            scorer_for(scheduler.policy, "standard")
        return cls(given, scheduler, **pace)

    def __bool__(self) -> bool:
        return self.steers or self.predicts

    @property
    def steers(self) -> bool:
        return self.scheduler.policy != SLURMS_OWN or self.scheduler.starvation_limit is not None

    @property
    def predicts(self) -> bool:
        return bool(self.scheduler.estimates != "requested")

    @property
    def learns(self) -> bool:
        """Whether it draws on the jobs that have ended."""
        return self.predicts or model_of(self.scheduler.policy) is not None

    @property
    def budget(self) -> int:
        """The most updates in a round."""
        return self.period * self.rate

    @property
    def label(self) -> str:
        options = {name: value for name, value in self.given.items() if name not in _PACE}
        if options.get("algorithm"):
            options.pop("policy", None)
        else:
            options.setdefault("policy", SLURMS_OWN)
        return Scheduler(**options).label.replace(" + easy", "")

    def varied(self, name: str, text: str) -> Self | None:
        name = name.lower().replace("-", "_")
        if name in _PACE:
            try:
                value = whole(1, _PACE[name])(text)
            except ValueError as error:
                raise SchedbenchError(f"{name} {error}, not {text!r}.") from None
        elif name in ("policy", "algorithm", "starts"):
            value = text
        elif name in OPTIONS:
            value = parse_option(name, text)
        else:
            return None
        return self.of({**self.given, name: value})

    def advice(self, config: Config) -> list[str]:
        found = []
        if self.steers and not values_of(config.settings, config.parameters)["PriorityType"]:
            found.append(
                "Set PriorityType=priority/multifactor, without which SiteFactor is ignored."
            )
        if self.steers:
            flags = (
                word
                for name, value in self.given.items()
                for word in (f"--{name.replace('_', '-')}", str(value))
            )
            found.append(
                f"Keep this running as an operator: schedbench steer {shlex.join(flags)} --apply."
            )
        if self.predicts:
            found.append(
                "Add time_min_as_soft_limit to SchedulerParameters, which needs Slurm 25.05, and "
                "have job_submit.lua set each job's time_min to its prediction. Without that "
                "option, Slurm would cut the jobs' limits."
            )
        return found

    def run(self, model: SiteModel, work: Callable[[Steering], Run]) -> Run:
        period = self.period if self.steers else None
        return steered_run(model, self.scheduler, period, self.budget, work)


def _usual_values(name: str) -> tuple[Any, Any]:
    return getattr(Scheduler, name), getattr(_USUAL, name)


def check_deployable(options: Mapping[str, Any], folder: Path) -> None:
    """This runs none of the user's code."""
    if unknown := options.keys() - _TAKEN - {*_CANNOT}:
        names = ", ".join(sorted({*_TAKEN, *_PACE}))
        raise SchedbenchError(f"{min(unknown)} is for a log. A method on a site takes: {names}.")
    for name, value in options.items():
        if name in _CANNOT and (is_array(value) or value not in _usual_values(name)):
            what = "trials" if name == "trial" else f"this {name.replace('_', ' ')}"
            raise _refusal(what, _CANNOT[name])
    if is_array(estimates := options.get("estimates")):
        raise SchedbenchError(
            "A site's jobs have no order for an array to follow. Give the predictions as a CSV "
            "with the columns job_id and prediction."
        )
    if estimates in ("exact", "noisy"):
        raise _refusal(f"{estimates} estimates", _CANNOT["noise"])
    if isinstance(policy := options.get("policy"), Multifactor):
        raise _refusal("these weights", "a site has its own, such as PriorityWeightAge")
    algorithm = options.get("algorithm")
    if algorithm and algorithm != lookahead.NAME and not lookahead_scorer(algorithm):
        raise _refusal(
            f"the whole scheduler {Scheduler(algorithm=algorithm).id}",
            "it starts and holds jobs itself, and Slurm can only be given an order",
        )
    model = load_model(file) if (file := model_file_of(policy, folder)) and file.exists() else None
    if model and not same_loop(model.protocol, "standard"):
        raise _refusal(
            str(policy),
            f"it was trained under protocol {model.protocol}, whose rules no real scheduler has",
        )
