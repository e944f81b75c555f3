"""PPO: of RLScheduler's network on JobPicker, and of rlskedge's on Zones."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.features import picker, zones
from schedbench.batch.simulation import run
from schedbench.console import progress
from schedbench.errors import SchedbenchError
from schedbench.learning.checkpoint import Checkpoint, Saved
from schedbench.learning.envs.episodes import Episodes, Window, largest
from schedbench.learning.envs.job_picker import JobPickerEpisodes
from schedbench.learning.envs.zones import ZonesEpisodes
from schedbench.learning.ppo.agent import Agent
from schedbench.learning.ppo.credit import assign_credit, waiting_rates
from schedbench.learning.ppo.learner import PPOSettings
from schedbench.learning.ppo.rollouts import play
from schedbench.learning.task import PAPER_STARTS, Task, sign_of, training_record
from schedbench.learning.torch_networks import seeded_torch
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from schedbench.traces.protocols import same_loop
from schedbench.traces.trace import Trace

PICKER_HIDDEN, ZONES_HIDDEN = (32, 16, 8), (128,)


class _Game(NamedTuple):
    episodes: Episodes
    blank: Model  # all but the layers
    hidden: tuple[int, ...]
    references: Floats | None


@dataclass
class _Progress:
    best: tuple[Layer, ...]
    rounds: int = 0
    steps: int = 0
    chosen: int = 0  # an index into the curve
    curve: list[dict[str, Any]] = field(default_factory=list)


def train_ppo(
    task: Task,
    settings: PPOSettings,
    *,
    references: Floats | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """The network that did best on `task.validation`. One seed gives one result on one machine.

    `references` is `window_references` of the training jobs for `settings.window_jobs`, which
    JobPicker otherwise computes. A killed run resumes from `checkpoint`.
    """
    game = _game(task, settings, references)
    episodes, sign = game.episodes, sign_of(task.objective)
    store = Checkpoint(checkpoint, task, settings)
    if waiting_rates(task.objective, task.train[0].run) is None:
        settings = settings.model_copy(update={"gae_lambda": 1.0})  # All is paid at the end.

    with seeded_torch(task.seed), progress("Training PPO", settings.steps) as advance:
        rng = np.random.default_rng([task.seed, 0])
        sample = play(episodes, _draw(episodes, 1, rng), lambda rows: 0 * rows[:, 0], rng)
        agent = Agent(settings, settings.hidden or game.hidden, sample)
        done = _Progress(agent.policy.layers())
        if saved := store.load():
            done = _resume(agent, saved)
        else:
            done.curve.append({"step": 0, "value": _validate(task, settings, game, done.best)})
        advance(done.steps)

        while done.steps < settings.steps:
            done.rounds += 1
            rng = np.random.default_rng([task.seed, done.rounds])
            rollout = play(episodes, _draw(episodes, settings.plays, rng), agent.policy.score, rng)
            credit = assign_credit(episodes, rollout, settings.plays, game.references)
            agent.learn(rollout, credit, 1 - done.steps / settings.steps, rng)
            done.steps += rollout.steps
            advance(rollout.steps)
            if done.steps * settings.validations >= len(done.curve) * settings.steps:
                layers = agent.policy.layers()
                value = _validate(task, settings, game, layers)
                if sign * value > sign * done.curve[done.chosen]["value"]:
                    done.best, done.chosen = layers, len(done.curve)
                done.curve.append({"step": done.steps, "value": value})
                _save(store, agent, done)

    store.discard()
    record = training_record("ppo", task, settings, done.curve, done.chosen)
    return replace(game.blank, layers=done.best, training=record)


def _game(task: Task, settings: PPOSettings, references: Floats | None) -> _Game:
    protocol, count = task.train[0].protocol, settings.windows * settings.plays
    config = task.config.under(protocol)
    known = [trace._whole for trace in task.train] if task.in_sample else task.train
    options: dict[str, Any] = {
        "jobs": settings.window_jobs,
        "objective": task.objective,
        "backfill": config.backfill,
        "estimates": config.estimates,
        "warm_start": config.warm_start,
    }
    if same_loop(protocol, ZonesEpisodes.protocol) and not settings.filtering:
        scales = largest(known, zones.SCALES)
        options |= {"scales": scales, "backfill_order": config.backfill_order}
        blank = Model((), zones.NAME, protocol, task.seed, scales)
        return _Game(ZonesEpisodes(count, task.train, **options), blank, ZONES_HIDDEN, None)
    if same_loop(protocol, JobPickerEpisodes.protocol) and len(task.train) == 1:
        scales = largest(known, picker.SCALES)
        options |= {"scales": scales, "filtering": settings.filtering, "references": references}
        episodes = JobPickerEpisodes(count, task.train[0], **options)
        blank = Model((), picker.NAME, protocol, task.seed, scales)
        table = episodes.references if task.objective == "mean_bsld" else None
        return _Game(episodes, blank, PICKER_HIDDEN, table)
    raise SchedbenchError(
        "PPO trains on one trace under protocol rlscheduler, or on any number under blind or "
        f"standard without filtering. It was given {len(task.train)} under {protocol}"
        f"{', with filtering' if settings.filtering else ''}."
    )


def _draw(episodes: Episodes, plays: int, rng: np.random.Generator) -> list[Window]:
    windows = [episodes.draw(rng) for _ in range(episodes.count // plays)]
    return [window for window in windows for _ in range(plays)]


def _validate(task: Task, settings: PPOSettings, game: _Game, layers: tuple[Layer, ...]) -> float:
    """The objective in the engine: its mean over each trace's windows, and over traces the
    geometric mean (of 1 more, since it can be 0)."""
    config = replace(task.config, policy=replace(game.blank, layers=layers))
    means = [
        np.mean([game.episodes.value_of(run(window, config)) for window in _tiles(trace, settings)])
        for trace in task.validation
    ]
    return float(np.expm1(np.mean(np.log1p(means))))


def _tiles(trace: Trace, settings: PPOSettings) -> list[Trace]:
    """Evenly spaced windows, none of them one of the paper's."""
    jobs = min(settings.validation_jobs, len(trace))
    starts = np.linspace(0, len(trace) - jobs, settings.validation_windows).astype(int).tolist()
    return [trace.window(start - (start in PAPER_STARTS), jobs) for start in sorted(set(starts))]


def _save(store: Checkpoint, agent: Agent, done: _Progress) -> None:
    facts = dict(vars(done))
    best = {
        f"best/{index}/{part}": array
        for index, layer in enumerate(facts.pop("best"))
        for part, array in layer._asdict().items()
    }
    store.save(agent.arrays() | best, facts)


def _resume(agent: Agent, saved: Saved) -> _Progress:
    agent.restore(saved.arrays)
    best = tuple(
        Layer(*(saved.arrays[f"best/{index}/{part}"] for part in Layer._fields))
        for index in range(len(agent.policy.layers()))
    )
    return _Progress(best, **saved.facts)
