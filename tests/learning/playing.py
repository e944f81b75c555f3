"""Made-up traces and models, and ways to play an environment."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from schedbench import trace_from_frame
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer


def trace_of(protocol, procs, *jobs):
    """Each job is (submit, run, width, estimate)."""
    frame = pd.DataFrame(jobs, columns=["submit", "run", "width", "estimate"])
    return trace_from_frame(frame, procs=procs, protocol=protocol)


def crowded(protocol, seed, jobs=120):
    """Long queues, many ties in time, and estimates well above the run times."""
    rng = np.random.default_rng(seed)
    run = 5 * rng.integers(1, 40, jobs)
    columns = {
        "submit": 5 * np.cumsum(rng.integers(0, 12, jobs)),
        "run": run,
        "width": rng.integers(1, 17, jobs),
        "estimate": run + 5 * rng.integers(1, 40, jobs),
    }
    labels = {name: rng.integers(-1, 9, jobs) for name in ("user", "group", "executable", "memory")}
    return trace_from_frame(pd.DataFrame(columns | labels), procs=16, protocol=protocol)


def with_run(trace, job, run):
    runs = trace.run.copy()
    runs[job] = run
    return replace(trace, run=runs)


def random_model(features, protocol, inputs, scales, seed):
    rng = np.random.default_rng(seed)
    layers = tuple(
        Layer(rng.normal(size=(after, before)).astype("f4"), rng.normal(size=after).astype("f4"))
        for before, after in pairwise([inputs, 6, 1])
    )
    return Model(layers, features, protocol, seed, scales)


def scores_of(model, rows):
    """Adds up in the engine's order, so that near ties fall the same way."""
    for depth, (weight, bias) in enumerate(model.layers):
        total = np.tile(bias, (len(rows), 1))
        for source in range(weight.shape[1]):
            total += rows[:, source, None] * weight[:, source]
        rows = np.maximum(total, 0) if depth < len(model.layers) - 1 else total
    return rows[:, 0]


def best_row(env, scores):
    ids = env.visible_jobs()
    return min(range(len(ids)), key=lambda row: (-scores[row], ids[row]))


def play(env, choose=lambda observation: 0, *, seed=0, **options):
    """Every observation, every reward and the last info of one episode."""
    observations, rewards, over = [env.reset(seed=seed, options=options)[0]], [], False
    while not over:
        observation, reward, over, truncated, info = env.step(choose(observations[-1]))
        assert observation in env.observation_space
        assert not truncated
        observations.append(observation)
        rewards.append(reward)
    return observations, rewards, info
