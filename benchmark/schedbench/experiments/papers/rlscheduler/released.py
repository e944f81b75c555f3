"""The authors' trained models, read and sampled from as TensorFlow does it."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.assembly import assemble
from schedbench.batch.features import picker
from schedbench.batch.pool import events
from schedbench.batch.pool.backfill import Backfill
from schedbench.batch.pool.loops import await_pick, serve_pick
from schedbench.batch.pool.state import Sim
from schedbench.batch.scorer import scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.core.calling import call
from schedbench.core.schedule import Schedule, check_schedule
from schedbench.core.views import Policy
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer, Network
from schedbench.traces.sources import locate
from schedbench.traces.trace import Trace

# Inputs, outputs, and the byte offsets of the weights and the bias. The files' hashes pin them.
_LAYERS = ((8, 32, 400, 16), (32, 16, 3664, 3472), (16, 8, 9904, 9808), (8, 1, 11452, 11440))
# The largest run time, memory, user, group and executable of each whole file; 1 where it has none.
_SCALES = {
    "lublin_256": (124_707, 1, 1, 1, 1),
    "lublin_256_new2": (116_359, 1, 1, 1, 1),
    "SDSC-SP2-1998-4.2-cln": (510_209, 1, 437, 158, 65_889),
    "HPC2N-2002-2.2-cln": (508_620, 1_945_600, 258, 3, 1),
}
_OPERATION_SEED, _STRIDE = 178, 2048  # of the saved graph's sampling
_GREEDY = -1.0  # in place of a draw


def read_model(checkpoint: str, trace: str) -> Model:
    data = locate(checkpoint).read_bytes()
    layers = tuple(
        Layer(
            np.frombuffer(data, "<f4", inputs * outputs, weights).reshape(inputs, outputs).T,
            np.frombuffer(data, "<f4", outputs, bias),
        )
        for inputs, outputs, weights, bias in _LAYERS
    )
    scales = dict(zip(picker.SCALES, map(float, _SCALES[trace]), strict=True))
    return Model(layers, picker.NAME, "rlscheduler", 0, scales)


def uniforms(seed: int, first: int, count: int) -> Floats:
    """A draw for each decision, by Philox4x32-10 (Salmon et al., SC11), which NumPy lacks."""
    low, position = 2**32 - 1, _STRIDE * np.arange(first, first + count, dtype=np.uint64)
    words: tuple[Any, ...] = position & low, position >> 32, np.uint64(_OPERATION_SEED), 0
    for turn in range(10):
        keys = (seed + turn * 0x9E3779B9) & low, (turn * 0xBB67AE85) & low
        a, b = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = b >> 32 ^ words[1] ^ keys[0], b & low, a >> 32 ^ words[3] ^ keys[1], a & low
    return ((words[0] % 2**20) << 32 | words[1]) / 2**52


def play(
    windows: Iterable[Trace], config: Scheduler, seed: int | None
) -> Iterator[tuple[Schedule, int]]:
    """Each window's schedule, and the decisions so far. With no seed, it picks the likeliest."""
    config, decisions = config.under("rlscheduler"), 0
    scorer = scorer_for(config.policy, "rlscheduler")
    for window in windows:
        count = len(window)
        draws = np.full(count, _GREEDY) if seed is None else uniforms(seed, decisions, count)
        sim = assemble(window, config, scorer)
        units = np.empty(sim.network.units.shape)
        decisions += call(_run, sim, scorer.compiled, draws, units)
        check_schedule(window, sim.start)
        yield Schedule(window, sim.start), decisions


@lean_kernel
def _run(sim: Sim, policy: Policy, draws: Floats, units: Any) -> int:
    events.reset(sim, 0)
    decisions = 0
    while await_pick(sim):
        rows, row = picker.observe(sim, units), 0
        if rows > 1:
            _forward(sim.network, units, rows)
            row = _sample(units[-1, :rows], draws[decisions])
        pick = sim.visible[row]
        if sim.options.backfill == Backfill.SHADOW and sim.lanes[pick].need > sim.state[0].free:
            _reorder_ties(sim)
        serve_pick(sim, policy, pick)
        decisions += 1
    return decisions


@piece
def _reorder_ties(sim: Sim) -> None:
    """The original sorts its running jobs by estimated end to find the shadow time, and jobs that
    end at one instant then do so in that order. One tie taken otherwise shifts every later draw."""
    endings, started, moved = sim.endings[: sim.state[0].endings], sim.started, True
    while moved:
        moved = False
        for entry in endings:
            for later in endings:
                if entry < later and heap.time_of(entry) == heap.time_of(later):
                    i, j = heap.ordinal_of(entry), heap.ordinal_of(later)
                    a, b = started[i], started[j]
                    if sim.start[a] + sim.estimate[a] > sim.start[b] + sim.estimate[b]:
                        started[i], started[j], moved = b, a, True


@piece
def _forward(network: Network, units: Floats, rows: int) -> None:
    """Evaluate the network in 64 bits, as rounding to 32 can change one of the draws."""
    cursor = first = 0
    for layer in range(1, len(network.sizes)):
        inputs, floor = network.sizes[layer - 1], 0 if layer < len(network.sizes) - 1 else -math.inf
        for unit in range(network.sizes[layer]):
            output = units[first + inputs + unit]
            for row in range(rows):
                output[row] = network.weights[cursor]
            for index in range(inputs):
                weight, source = network.weights[cursor + 1 + index], units[first + index]
                for row in range(rows):
                    output[row] += weight * source[row]
            for row in range(rows):
                output[row] = max(output[row], floor)
            cursor += 1 + inputs
        first += inputs


@inlined
def _sample(logits: Floats, draw: float) -> int:
    """Pick a row by its softmax. The logits are overwritten with running sums."""
    best, total = 0, 0.0
    for row in range(len(logits)):
        best = row if logits[row] > logits[best] else best
    if draw == _GREEDY:
        return best
    highest = logits[best]
    for row in range(len(logits)):
        total = logits[row] = total + math.exp(logits[row] - highest)
    row = 0
    while row < len(logits) - 1 and logits[row] <= draw * total:
        row += 1
    return row
