"""What a learner is given: the jobs it may see, the rules it plays by, and its goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from schedbench.batch.methods import learned_from
from schedbench.batch.spec import Scheduler
from schedbench.core.metrics import HIGHER_IS_BETTER, METRICS
from schedbench.errors import check_choice
from schedbench.traces.trace import Trace

# RLScheduler's test windows, which lie among the jobs that it trains on.
PAPER_STARTS = (1981, 2756, 4299, 8850, 3316, 2714, 5228, 7762, 4022, 7085)
PAPER_WINDOW = 1024
PAPER_JOBS = 10_000


@dataclass(frozen=True)
class Task:
    train: tuple[Trace, ...]
    validation: tuple[Trace, ...]  # Checkpoints are chosen on these. Test jobs never come here.
    config: Scheduler  # Its policy is ignored.
    objective: str = "mean_bsld"
    seed: int = 0
    in_sample: bool = False  # As in the paper: validation overlaps training, scales are the log's.


def paper_task(trace: Trace, config: Scheduler, objective: str, seed: int) -> Task:
    jobs = (trace.window(0, min(PAPER_JOBS, len(trace))),)
    return Task(jobs, jobs, config.under(trace.protocol), objective, seed, in_sample=True)


def held_out_task(traces: Sequence[Trace], config: Scheduler, objective: str, seed: int) -> Task:
    train, validation = (tuple(t.part(name) for t in traces) for name in ("train", "validation"))
    return Task(train, validation, config.under(traces[0].protocol), objective, seed)


def training_record(
    learner: str, task: Task, settings: BaseModel, curve: list[dict[str, Any]], chosen: int
) -> dict[str, Any]:
    """What a model's file says of its training. `chosen` is the best point of `curve`."""
    return {
        "learner": learner,
        "objective": task.objective,
        "jobs": {trace.name: len(trace) for trace in task.train},
        **learned_from([*task.train, *task.validation], task.config),
        "settings": settings.model_dump(mode="json"),
        "curve": curve,
        "untrained": curve[0]["value"],
        "chosen": curve[chosen]["value"],
        "chosen_step": curve[chosen]["step"],
    }


OBJECTIVES = tuple(name for name in METRICS if name != "jobs")


def sign_of(objective: str) -> int:
    """The factor that makes more of `objective` better."""
    check_choice("objective", objective, OBJECTIVES)
    return 1 if objective in HIGHER_IS_BETTER else -1
