"""Fitting the forecaster: to what was known of each job as it arrived, and just as it started."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from schedbench.arrays import Floats32, Ints
from schedbench.batch.assembly import jobs_of
from schedbench.batch.features.forecast import habits
from schedbench.batch.features.forecast.forecaster import LOG_RUN, OUTPUTS, URGENCY, USED
from schedbench.batch.pool.state import Jobs
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.console import progress
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.kernels.jit import kernel
from schedbench.learning.torch_networks import export_layers, mlp, seeded_torch
from schedbench.nets.network import Layer
from schedbench.traces.trace import Trace

BATCH, LEARNING_RATE, DECAY = 512, 0.005, 0.05
_USUAL = torch.tensor([-4.0, -2.0, 9.0])  # the outputs that fitting begins near
_END, _ARRIVAL, _START = range(3)  # in the order that they are taken within an instant


def fit(traces: Sequence[Trace], hidden: Sequence[int], steps: int, seed: int) -> tuple[Layer, ...]:
    """Train the forecaster. Each log counts alike, however many jobs it has."""
    logs = [tuple(map(torch.from_numpy, examples(trace))) for trace in traces]
    with seeded_torch(seed), progress("Fitting the forecaster", steps) as advance:
        network = mlp([habits.FEATURES, *hidden, OUTPUTS])
        network[-1].bias.data += _USUAL  # type: ignore[operator]
        optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=DECAY)
        pace = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        for _ in range(steps):
            drawn = [torch.randint(len(seen), (-(-BATCH // len(logs)),)) for seen, _ in logs]
            seen, truth = (
                torch.cat([log[part][rows] for log, rows in zip(logs, drawn, strict=True)])
                for part in range(2)
            )
            optimiser.zero_grad()
            losses(network(seen), truth).sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            pace.step()
            advance(1)
    return export_layers(network)


def losses(outputs: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Each output's loss. Poisson's loss is least at the mean, which slowdown is made of."""
    means = outputs[:, [URGENCY, USED]] * math.log(2)
    poisson = (means.clamp(max=5).exp() - truth[:, [URGENCY, USED]] * means).mean(0)
    squares = (outputs[:, LOG_RUN] - truth[:, LOG_RUN]).square().mean(0, keepdim=True)
    return torch.cat([poisson, squares * 0.01])


def examples(trace: Trace) -> tuple[Floats32, Floats32]:
    """Features and truths, from a schedule by FCFS with EASY."""
    schedule = run(trace, Scheduler())
    times = np.concatenate([schedule.end, trace.submit, schedule.start])
    seen = np.empty((2, len(trace), habits.FEATURES), np.float32)
    jobs, events = jobs_of(trace, Scheduler()), np.argsort(times, kind="stable")
    _replay(habits.blank(trace), jobs, trace.procs, times, events, seen)
    truth = np.empty((len(trace), OUTPUTS), np.float32)
    truth[:, URGENCY] = SLOWDOWN_BOUND / np.maximum(trace.run, SLOWDOWN_BOUND)
    truth[:, USED] = np.minimum(1, trace.run / np.maximum(trace.estimate, 1))
    truth[:, LOG_RUN] = np.log2(np.maximum(trace.run, 1))
    return seen.reshape(-1, habits.FEATURES), np.tile(truth, (2, 1))


@kernel
def _replay(
    known: habits.Habits, jobs: Jobs, procs: int, times: Ints, events: Ints, seen: Floats32
) -> None:
    for event in events:
        kind, job = divmod(event, len(jobs.submit))
        if kind == _END:
            habits.note_end(known, jobs, job)
            continue
        if kind == _ARRIVAL:
            habits.note_submission(known, jobs, job)
        habits.describe(known, jobs, procs, job, times[event], seen[kind - _ARRIVAL, job])
        if kind == _START:
            habits.note_start(known, job, times[event])
