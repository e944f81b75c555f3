"""A result of the learning suite, read back into what it means."""

from dataclasses import dataclass
from typing import Any

from schedbench.batch.spec import Scheduler
from schedbench.learning.learners import learners
from schedbench.reporting.document import code
from schedbench.reporting.wording import counted, short_name
from schedbench.study.case import Result, Values
from schedbench.traces.caveats import percent, unranked


@dataclass(frozen=True, eq=False)
class Run:
    trial: str
    trace: str
    scheduler: Scheduler  # A model's policy is the name of its learner.
    training: dict[str, Any]  # empty for a heuristic
    published: float | None  # RLScheduler's own result in this cell
    values: Values
    protocol: str
    replicates: int = 0
    untrained: bool = False  # a learner's first network, run as a rival

    @classmethod
    def of(cls, result: Result) -> "Run":
        config = result.config
        scheduler = Scheduler.from_description(config["scheduler"])
        known = config.get("training", {}), config.get("published"), result.values
        how = {key: config[key] for key in ("protocol", "replicates", "untrained") if key in config}
        return cls(result.group, config["trace"], scheduler, *known, **how)

    @property
    def learner(self) -> str | None:
        return str(self.scheduler.policy) if self.training else None

    @property
    def title(self) -> str:
        """The learner's name for readers, such as `evolved`. A record can outlast its learner."""
        name = str(self.scheduler.policy)
        return learners()[name].title if name in learners() else name

    @property
    def seed(self) -> str:
        return f"seed {self.training['seed']}{'' if has_learned(self.values) else ' (untrained)'}"

    @property
    def raised(self) -> float | None:
        """The share of its log's estimates that cleaning raised to the true run time."""
        return self.values.get("caveats", {}).get("raised_estimate_share")


def has_learned(values: Values) -> bool:
    """Training can end by choosing the network that it began with."""
    return bool(values.get("learned", values["chosen"] != values["untrained"]))


def rules_of_test(runs: list[Run], combined: list[str]) -> str:
    """The protocol and what it gave away, the replicates, and which logs may not rank."""
    raised = sorted({(run.trace, run.raised) for run in runs if run.raised is not None})
    shares = ", ".join(f"{percent(share)} on {short_name(trace)}" for trace, share in raised)
    sentences = [
        f"These runs are under protocol {code('standard')}, which raises some estimates to the "
        f"true run time, for learned policies and their rivals alike{shares and f': {shares}'}."
    ]
    if all(run.protocol == "blind" for run in runs):
        sentences = [f"These runs are under protocol {code('blind')}."]
    if replicates := min(run.replicates for run in runs):
        sentences.append(f"Each is a mean over {counted(replicates, 'replicate')}.")
    for trace in sorted({run.trace for run in runs} - {*combined}):
        if reason := unranked(trace):
            sentences.append(f"{short_name(trace)} is in no combined figure: {reason}.")
    return " ".join(sentences)
