"""Running the site engine: its state is allocated here."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from schedbench.arrays import Floats, Ints, Records
from schedbench.core.calling import call
from schedbench.core.news import NEWS
from schedbench.core.schedule import Schedule
from schedbench.errors import SchedbenchError
from schedbench.kernels import heap
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED
from schedbench.slurm.accounts import RESOURCES
from schedbench.slurm.config import Config
from schedbench.slurm.engine import state
from schedbench.slurm.engine.loop import run_site
from schedbench.slurm.engine.state import Resource, Site, Steering
from schedbench.slurm.factors import fixed_factors
from schedbench.slurm.jobs import Flows
from schedbench.slurm.model import SiteModel
from schedbench.slurm.recorded import stays_of
from schedbench.slurm.rules import rules_of
from schedbench.traces.log import DAY
from schedbench.traces.trace import COLUMNS, Trace

_CAPS = ("max_job_user", "max_job_assoc", "max_job_part", "max_job_user_part", "max_job_array_resv")
_READY_TIMES = 2**22  # kept for shapes and nodes; further shapes take turns with the rows
_OPEN_ENDED = 30 * DAY  # after the log, until which an outage with no end lasts
_NO_ROWS = np.zeros(0, np.int64)
_NO_FLOWS = Flows(np.zeros(0, state.GATE), _NO_ROWS, _NO_ROWS, np.zeros(0, state.LINK))


class Run(NamedTuple):
    """One replay. Its schedule has the jobs that are counted; the others only stood in the way."""

    schedule: Schedule
    site: Site  # as the engine left it, with every job


class Method(Hashable, Protocol):
    """A policy or a predictor at work on a site. It is false if it leaves everything to Slurm."""

    @property
    def label(self) -> str: ...

    def varied(self, name: str, text: str) -> Self | None:
        """The method with another value of an option, or None if it has no such option."""

    def advice(self, config: Config) -> list[str]:
        """Sentences on how to put it to work on the real cluster."""

    def run(self, model: SiteModel, work: Callable[[Steering], Run]) -> Run:
        """Do the work, which may be begun more than once."""


def run(
    model: SiteModel, method: Method | None = None, phase: float = 0, watched: Sequence[Any] = ()
) -> Run:
    """Each of `watched` is one row of the jobs or several, whose waiting gets its own tally."""

    def work(steering: Steering) -> Run:
        try:
            site = _assemble(model, steering, phase, watched)
        except MemoryError:
            raise SchedbenchError(
                f"There is too little memory to replay {len(model.jobs):,} such jobs on "
                f"{len(model.hardware.nodes):,} nodes. Export a shorter period."
            ) from None
        call(run_site, site)
        return Run(_schedule(model, site), site)

    if method:
        return method.run(model, work)
    return work(Steering(np.zeros(1, NEWS), np.zeros(len(model.jobs), np.int64)))


def _schedule(model: SiteModel, site: Site) -> Schedule:
    """Each job with its first wait."""
    rows, cpus = np.flatnonzero(model.source.counted), int(site.nodes["cpus"].sum())
    start, wait, ran = (site.lives[name][rows] for name in ("first_start", "first_wait", "row"))
    columns: dict[str, Any] = dict.fromkeys(COLUMNS, np.full(len(rows), -1))
    columns |= {name: model.source[name][rows] for name in ("job_id", "user")}
    columns |= {"run": site.jobs["run"][rows], "estimate": site.jobs["limit"][rows]}
    columns |= {"submit": start - wait, "width": site.jobs["amounts"][ran, Resource.CPUS]}
    return Schedule(Trace("site", "standard", cpus, cpus, **columns), start)


def _arrivals(model: SiteModel, flows: Flows) -> Ints:
    queues = model.queues.copy()
    queues[flows.gated] = False
    return np.sort(model.enters[queues] << heap.ORDINAL_BITS | np.flatnonzero(queues))


def _pinned(model: SiteModel, jobs: Records) -> tuple[Ints, Ints]:
    """The running jobs in the order in which to place them, and the nodes of those that name any.

    A job on one node leaves no doubt of its share, so such jobs come first.
    """
    if not len(rows := np.flatnonzero(model.source.pinned)):
        return rows, rows
    stays = stays_of(model.source.keeping(rows), model.hardware)
    jobs["shares"][rows] = counts = np.bincount(stays.job, minlength=len(rows))
    jobs["first_share"][rows] = np.cumsum(counts) - counts
    keys = (
        jobs["start"][rows],
        jobs["gpu_kind"][rows] == 0,
        jobs["nodes"][rows] == 0,
        counts > 1,
        counts == 0,
    )
    return rows[np.lexsort(keys)], stays.node


def _assemble(model: SiteModel, steering: Steering, phase: float, watched: Sequence[Any]) -> Site:
    """Untouched pages cost no memory."""
    rules, jobs, limits = (
        rules_of(model.config, phase)._replace(stretch=model.stretch),
        model.jobs.copy(),
        model.limits,
    )
    blocks, edges = model.hardware.absences(
        model.clock, int(model.source["end"].max()) + _OPEN_ENDED
    )
    pinned, recorded = _pinned(model, jobs)
    for tally, rows in enumerate(watched, state.WATCHED):
        jobs["tally"][rows] = tally
    flows, lives = model.source.flows or _NO_FLOWS, np.zeros(len(jobs), state.LIFE)
    lives["first_start"], lives["asleep_since"], lives["row"] = (
        NOT_STARTED,
        NONE,
        np.arange(len(jobs)),
    )
    victims, nodes = model.victims, model.hardware.nodes.copy()
    layers = len(victims.records) if np.any(victims.records["mode"] == state.Mode.SUSPEND) else 1
    for name in ("cpus", "memory", "gpus"):
        nodes[f"free_{name}"] = nodes[name]
    room = (
        np.minimum(layers * nodes["cpus"], len(jobs))
        + 1
        + np.bincount(recorded, minlength=len(nodes))
    )
    nodes["first_hold"], nodes["first_end"] = np.cumsum(room) - room, NEVER
    nodes["first_claim"] = NONE
    jobs["standing"] = sum(fixed_factors(model))
    requests = model.requests
    if steering.predicts:  # Jobs with the same limit then no longer fit in the same places.
        requests, jobs["form"] = requests[jobs["form"]], np.arange(len(jobs))
    sets = np.zeros((len(model.choices), -(-len(nodes) // state.BITS)), np.int64)
    for bits, members in zip(sets, model.choices, strict=True):
        np.bitwise_or.at(bits, members // state.BITS, 1 << members % state.BITS)
    words = [(each // state.BITS if len(each) else np.zeros(1, int)) for each in model.choices]
    spans = state.BITS * np.array([(each.min(), each.max() + 1) for each in words])
    shares = np.minimum(np.where(jobs["nodes"], jobs["nodes"], jobs["cpus"]), len(nodes))
    tested, padded = min(rules.bf_max_job_test, len(jobs)), state.BITS * sets.shape[1]
    on_a_node = rules.bf_window // rules.bf_resolution + 2
    claims = min(np.sort(shares)[-tested:].sum(), on_a_node * len(nodes))
    shapes = min(jobs["shape"].max() + 1, _READY_TIMES // padded)
    next_blocks, blocked = np.full(padded, NEVER), nodes["first_block"] < nodes["last_block"]
    next_blocks[: len(nodes)][blocked] = blocks["start"][nodes["first_block"][blocked]]
    status = np.zeros(1, state.STATE)
    status["now"], status["shares"] = model.opening - model.origin, len(recorded)
    status["splits"], status["free_cpus"] = nodes["splits"].any(), nodes["cpus"].sum()
    status["opening"], status["left"] = (
        status["now"],
        np.sum(model.queues & (jobs["tally"] != state.EXTRA)),
    )
    places = 3 if victims.may_preempt.any() else 1  # A job that runs again may outgrow its shares.
    held = np.empty(places * shares.sum() + 2 * len(recorded) + len(nodes) + 1, state.SHARE)
    held["node"][: len(recorded)], held["cpus"][: len(recorded)] = recorded, 0
    status["users"], status["blocks"] = model.associations["is_user"].sum(), len(blocks)
    kinds, prices, gpu_prices = _prices(model)

    def integers(size: int) -> Ints:
        return np.zeros(size, np.int64)

    return Site(
        rules=rules,
        steering=steering,
        state=status,
        jobs=jobs,
        pinned=pinned,
        lives=lives,
        requests=requests,
        arrivals=_arrivals(model, flows),
        released=integers(len(jobs)),
        queue=integers(len(jobs)),
        endings=integers(len(jobs)),
        by_due=integers(len(jobs)),
        shares=held,
        link_bounds=np.searchsorted(flows.parents, np.arange(len(jobs) + 1)),
        links=flows.links,
        gates=flows.gates.copy(),
        gated=flows.gated,
        victims=victims.records,
        may_preempt=victims.may_preempt,
        sleepers=integers(len(jobs)),
        candidates=integers(len(jobs)),
        nodes=nodes,
        sets=sets,
        spans=spans,
        pools=np.full((4, sets.shape[1]), 2**state.BITS - 1),
        gpu_masks=model.hardware.gpu_masks(kinds),
        withdrawn=integers(sets.shape[1]),
        holds=np.empty(room.sum(), state.HOLD),
        blocks=blocks,
        next_blocks=next_blocks,
        edges=edges,
        changed_nodes=integers(1 << padded.bit_length()),
        claims=np.empty(claims, state.CLAIM),
        outline=np.full((3, padded), state.FAR, np.int32),
        ready=np.empty((shapes, padded), np.int64),
        ready_for=np.full(shapes, NONE, state.READY_FOR),
        opens=np.empty(padded, np.int32),
        limit_bounds=limits.bounds,
        limits=limits.limits,
        counters=limits.counters.copy(),
        node_uses=np.zeros((limits.node_counters, len(nodes)), np.int64),
        prices=prices,
        gpu_prices=gpu_prices,
        associations=model.associations.copy(),
        waited=np.zeros((state.WATCHED + len(watched), len(limits.causes)), np.int64),
        amounts=integers(len(Resource)),
        blocked=integers(len(model.choices)),
        caps=np.array([max(1, model.values[f"bf_{name}"]) for name in _CAPS]),
        counts=integers(model.groups),
        tested=integers(tested),
        hopefuls=integers(len(model.partitions)),
        next_in_area=integers(tested),
        slices=integers(on_a_node),
        not_before=integers(len(jobs)),
        hopeless=integers(len(jobs)),
        heap=integers(2 * room.sum() + len(pinned) + 1),
        stack=integers(2 * len(model.associations)),
    )


def _prices(model: SiteModel) -> tuple[list[str], Floats, Floats]:
    """The kinds of GPU, with any that only has a price, and each partition's two sets of prices."""
    every = [each.prices for each in model.partitions]
    priced = (
        name.partition(":")[2] for own in every for name in own if name.startswith("gres/gpu:")
    )
    kinds = [*dict.fromkeys([*model.gpu_kinds, *priced])]
    prices = np.zeros((len(every), len(Resource)))
    for name in ("cpu", "mem", "node"):
        prices[:, RESOURCES[name]] = [own.get(name, 0) for own in every]
    of_gpus = [[own.get(f"gres/gpu:{kind}".rstrip(":"), 0) for kind in kinds] for own in every]
    return kinds, prices, np.array(of_gpus, float)
