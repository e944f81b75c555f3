"""Why a replay may be far off: the recorded schedule, set against the machine."""

from collections.abc import Iterator

import numpy as np

from schedbench.arrays import Bools, Floats, Ints
from schedbench.core.replay import Replay
from schedbench.reporting.wording import counted
from schedbench.slurm.assumptions import about_zones
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import ALL_MEMORY, Cause
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.hosts import host_list, in_slurms_order
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.left_out import left_out
from schedbench.slurm.recorded import stays_of
from schedbench.slurm.replaying import Replayed
from schedbench.slurm.window import LACKS_USAGE

_PARTITIONS = 3  # that are looked into
_NEARLY_ALWAYS = 0.95
_NOTABLE = 0.25  # of the waiting
_UNSEEN = (
    "An export cannot show that a job was held back by --nodelist, --exclude, --nice, --switches "
    "or --contiguous. Nor can it show a priority that an operator set, or earlier settings."
)


def leads(replayed: Replayed) -> list[str]:
    """The likeliest causes first. A replay that is close has only the export's gaps."""
    replay, config, jobs = replayed.replay, replayed.site.config, replayed.site.jobs
    if replay is None or not (
        replay.is_far_off or replay.far_off["partition"] or replay.far_off["QOS"]
    ):
        return [*_gaps(config, jobs)]
    record = Record(jobs, Hardware(config))
    groups = replay.far_off["partition"] or replay.by("partition")
    worst = sorted(groups, key=lambda name: -abs(_excess(groups[name])))[:_PARTITIONS]
    lacking, found = left_out(config, jobs), [*_gaps(config, jobs), *about_zones(config, jobs)]
    found += [each for each in lacking if each.startswith("GPUs")]
    found += [lead for name in worst for lead in record.about(name, _excess(groups[name]) < 0)]
    found += _of_limits(replayed, replay)
    if others := [each for each in lacking if not each.startswith("GPUs")]:
        found.append(f"The site uses what is not modelled, above all: {others[0]}.")
    return [*dict.fromkeys([*found, _UNSEEN])]


def _gaps(config: Config, jobs: SiteJobs) -> Iterator[str]:
    """Files that are missing, though the jobs show that they matter."""
    for file, missing, reasons in (
        ("qos.txt", config.qos is None, "^(QOS|Max.*PerAccount)"),
        ("assoc.txt", not config.associations, "^Assoc"),
    ):
        if missing and (held := int(jobs.having("reason", reasons).sum())):
            yield (
                f"There is no {file}, but Slurm held {counted(held, 'job')} back for limits "
                "that it would list."
            )
    known = {each.name for each in config.absences}
    if unlisted := int(jobs.numbers("Reservation", lambda name: name not in known | {""}).sum()):
        yield f"{counted(unlisted, 'job')} ran in reservations that reservations.txt does not have."
    yield from (note for note in jobs.notes if note.endswith(LACKS_USAGE))


def _excess(replay: Replay) -> float:
    return float(replay.simulated.sum() - replay.recorded.sum())


def _of_limits(replayed: Replayed, replay: Replay) -> Iterator[str]:
    def is_a_limit(reason: str) -> bool:
        return reason.startswith(("QOS", "Assoc", "Max"))

    recorded = sum(wait for reason, wait in replay.reasons.items() if is_a_limit(reason))
    recorded /= max(1, replay.recorded.sum())
    causes = replayed.result.causes
    limits = {name: share for name, share in causes.items() if name not in Cause.__members__}
    if _excess(replay) < 0 and recorded > _NOTABLE + sum(limits.values()):
        yield (
            f"Slurm put {recorded:.0%} of the waiting down to limits, and the replay only "
            f"{sum(limits.values()):.0%}. Check qos.txt, assoc.txt and AccountingStorageEnforce."
        )
    if _excess(replay) > 0:
        suspects = limits | {"reservations and outages": causes.get(Cause.MAINTENANCE.name, 0)}
        yield from (
            f"In the replay, {share:.0%} of the waiting is for {name}. That may have been "
            "otherwise when these jobs ran."
            for name, share in suspects.items()
            if share > _NOTABLE
        )


class Record:
    """The use of the machine that the log records."""

    def __init__(self, jobs: SiteJobs, hardware: Hardware) -> None:
        self._jobs, self._hardware, self._stays = jobs, hardware, stays_of(jobs, hardware)
        self._partition = jobs.numbers("partition", hardware.partition_number)
        self._cpus = np.maximum(jobs["allocated"], jobs["cpus"]) * jobs.ran
        moments = {name: jobs[name] for name in ("submit", "start", "end")}
        self._times, places = np.unique(np.concatenate([*moments.values()]), return_inverse=True)
        self._places = dict(zip(moments, np.split(places, 3), strict=True))

    def about(self, name: str, too_low: bool) -> Iterator[str]:
        """Leads for one partition, in which the replayed waits are `too_low`, or too high."""
        hardware, jobs, stays = self._hardware, self._jobs, self._stays
        nodes = hardware.partitions[name if name in hardware.partitions else hardware.default].nodes
        alike = {
            n: name
            for n, (name, each) in enumerate(hardware.partitions.items())
            if np.array_equal(each.nodes, nodes)
        }
        number, own = min(alike), np.isin(self._partition, [*alike])
        name = f"partition {alike[number]}" + (
            " and those with the same nodes" if len(alike) > 1 else ""
        )
        size = int(hardware.nodes["cpus"][nodes].sum())
        if not too_low:
            yield from self._overfilled(name, own, nodes)
            return
        # A job counts for as much of it as ran on these nodes, or wholly if it may have.
        areas, counts = hardware.areas(), np.bincount(stays.job, minlength=len(jobs))
        here = np.bincount(stays.job, np.isin(stays.node, nodes), len(jobs)) / np.maximum(counts, 1)
        busy = self._level(
            self._cpus * np.where(counts > 0, here, areas[self._partition] == areas[number])
        )
        smallest = int(hardware.nodes["cpus"][nodes].min(initial=size))
        unused = np.setdiff1d(nodes, stays.node) if counts[own].any() else nodes[:0]
        if len(unused):
            names = host_list(in_slurms_order([hardware.names[each] for each in unused]))
            yield (
                f"No job ever ran on {names} of {name}, though jobs waited. Unless they "
                "named other nodes, those were out of use: remove them, or add them to events.txt."
            )
        elif (spare := size - round(self._usual_peak(busy, own))) >= smallest:
            yield (
                f"While jobs waited in {name}, at least {counted(spare // smallest, 'node')} "
                f"({spare:,} of {size:,} CPUs) stood idle {_NEARLY_ALWAYS:.0%} of the time. The "
                "machine may have fewer nodes in use than slurm.conf has."
            )
        if (share := self._waiting_beside_idle(own & jobs.counted, size - busy)) > _NOTABLE:
            yield (
                f"For {share:.0%} of the recorded waiting in {name}, enough of its CPUs "
                "stood idle for the job. Look for a limit, an outage, a reservation or a need that "
                "the export lacks."
            )

    def _overfilled(self, name: str, own: Bools, nodes: Ints) -> Iterator[str]:
        hardware, jobs = self._hardware, self._jobs
        spread = np.maximum(jobs["nodes"], 1)
        uses = {
            "CPUs": (self._cpus, hardware.nodes["cpus"], 1),
            "GPUs": (jobs["gpus"] * spread + jobs["more_gpus"], hardware.gpu_counts, 1),
            "MB of memory": (
                jobs["cpus"] * jobs["cpu_memory"] + spread * (jobs["node_memory"] % ALL_MEMORY),
                hardware.nodes["memory"],
                1024,
            ),
        }
        for what, (amounts, sizes, unit) in uses.items():
            peak, size = self._level(amounts * own).max(), sizes[nodes].sum(dtype=float)
            if peak > size:
                yield (
                    f"The recorded jobs overfill {name}: they used {peak / unit:,.0f} "
                    f"{what} at once, and its nodes have {size / unit:,.0f}. The machine was "
                    "larger then, or jobs shared more than the replay lets them."
                )

    def _usual_peak(self, busy: Floats, own: Bools) -> float:
        """The use that was seldom passed while some of these jobs waited."""
        seconds = np.diff(self._times) * (self._level(own * 1, ("submit", "start"))[:-1] > 0)
        order = np.argsort(busy[:-1])
        return float(
            busy[order[np.searchsorted(np.cumsum(seconds[order]), _NEARLY_ALWAYS * seconds.sum())]]
        )

    def _level(self, amounts: Floats | Ints, span: tuple[str, str] = ("start", "end")) -> Floats:
        """The sum over the jobs in their `span`, from each of the log's times to the next."""
        ran = self._jobs.ran
        places = (self._places[name][ran] for name in span)
        steps = [np.bincount(each, amounts[ran], len(self._times)) for each in places]
        return np.cumsum(steps[0] - steps[1], dtype=float)

    def _waiting_beside_idle(self, rows: Bools, idle: Floats) -> float:
        """The share of these jobs' waits for which their CPUs were idle."""
        rows = rows & (self._jobs["wait"] > 0)
        first, last = (self._places[n][rows] for n in ("submit", "start"))
        widths, seconds = self._cpus[rows], 0.0
        steps = (
            np.unique(np.quantile(widths, np.linspace(0, 1, 33), method="higher"))
            if len(widths)
            else widths
        )
        for step, width in enumerate(steps):  # Widths are rounded up to a few, for speed.
            so_far = np.append(0, np.cumsum(np.diff(self._times) * (idle[:-1] >= width)))
            own = np.searchsorted(steps, widths) == step
            seconds += (so_far[last[own]] - so_far[first[own]]).sum()
        return float(seconds / max(1, self._jobs["wait"][rows].sum()))
