"""Replays in which some jobs' waiting is tallied apart, and what stood in each one's way."""

from collections import Counter
from functools import lru_cache

import numpy as np

from schedbench.arrays import Bools, Floats, Ints
from schedbench.core.explanation import Explained, Overtaker
from schedbench.core.replay import CLOSE_SECONDS, CLOSE_SHARE
from schedbench.reporting.figures import COLOURS, Axes
from schedbench.reporting.wording import counted
from schedbench.slurm.engine.state import WATCHED, Resource, Site
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.model import SiteModel
from schedbench.slurm.replay_report import CAUSES
from schedbench.slurm.run import Method, run


class Watch:
    def __init__(self, model: SiteModel, rows: list[int], phases: int) -> None:
        self.rows, self._model, self._phases = rows, model, phases
        self._typical: dict[int | str, tuple[int, int]] = {}  # each job's row and phase
        self._run = lru_cache(1)(
            lambda method, phase: run(model, method, phase / phases, rows).site
        )

    def tallies(self, method: Method, others: Ints) -> Ints:
        """Seconds by phase, by job and by cause. The `others` come last, as one."""
        runs = (
            run(self._model, method, n / self._phases, [*self.rows, others])
            for n in range(self._phases)
        )
        return np.array([each.site.waited[WATCHED:] for each in runs])

    def named(self, seconds: Floats) -> dict[str, int]:
        """Whole seconds that add up to the rounded sum, by cause, the largest first."""
        whole = np.diff(np.rint(np.cumsum(seconds)), prepend=0).astype(int).tolist()
        causes = (CAUSES.get(name, name) for name in self._model.limits.causes)
        return dict((+Counter(dict(zip(causes, whole, strict=True)))).most_common())

    def explained(self, place: int, method: Method, seconds: Ints, under_rival: Ints) -> Explained:
        model, row = self._model, self.rows[place]
        source, job, waits = model.source, model.jobs[row], seconds.sum(axis=1)
        mean, until_it_left = seconds.mean(axis=0), source["cancel"][row] - source["submit"][row]
        recorded = int(source["whole_wait"][row] if source.ran[row] else until_it_left)
        early = min(
            max(0, model.opening - model.origin - job["eligible"])
            * (source["submit"][row] < model.opening),
            mean[job["cause"]],
        )
        mean[job["cause"]] -= early
        why = self.named(mean) | ({BEFORE: int(early)} if early else {})
        note = "" if source.ran[row] else "The wait here lasts until its turn comes in the replay."
        if row in model.stuck:
            why, note = (
                {model.stuck[row]: recorded},
                "Slurm never considers it, for the cause below.",
            )
        elif source.ran[row] and not method and recorded >= 0:
            error = abs(sum(why.values()) - recorded)
            note = _FAR_OFF if error > max(CLOSE_SECONDS, CLOSE_SHARE * recorded) else ""
        phase = int(np.abs(waits - waits.mean()).argmin())
        self._typical[_id_of(source, row)] = row, phase
        ran, later = (site := self._run(method, phase)).jobs, self._overtook(site, row)
        if times := int(site.lives["preemptions"][row]):
            added = f"It is preempted {counted(times, 'time')}, and its waits are added up."
            note = f"{added} {note}".strip()
        cpus = ran["amounts"][later, Resource.CPUS]
        held = (
            cpus
            * (np.minimum(ran["start"] + ran["run"], self._turn(site, row)) - ran["start"])[later]
        )
        facts = zip(np.flatnonzero(later).tolist(), cpus.tolist(), held.tolist(), strict=True)
        overtakers = [
            Overtaker(_id_of(source, r), int(source["user"][r]), c, h) for r, c, h in facts
        ]
        return Explained(
            job=_id_of(source, row),
            user=int(source["user"][row]),
            width=int(job["cpus"]),
            estimate=int(job["limit"]),
            run=int(job["run"]) * bool(source.ran[row]),
            wait=sum(why.values()),
            baseline_wait=recorded if row in model.stuck else round(under_rival.sum(axis=1).mean()),
            why=why,
            overtaken_by=sorted(overtakers, key=lambda each: -each.held),
            recorded_wait=recorded if recorded >= 0 else None,
            reason=source.texts[source["reason"][row]].replace("None", ""),
            gpus=int(job["amounts"][Resource.GPUS]),
            note=note,
            started=bool(source.ran[row]),
        )

    def fair_share(self, method: Method, row: int) -> float | None:
        """The factor of a job's association as the replay ends, if Slurm's priority weighs it."""
        site = self._run(method, 0)
        if method or not site.rules.fair_share_weight:
            return None
        return float(site.associations["factor"][site.jobs["association"][row]])

    def _turn(self, site: Site, row: int) -> int:
        """When a job stopped waiting."""
        return int(site.jobs["cancel" if row in self._model.stuck else "since"][row])

    def _overtook(self, site: Site, row: int) -> Bools:
        """The jobs that came later, and started sooner on nodes of this job's partition."""
        later = (self._model.source["head"] > row) & (site.jobs["start"] < self._turn(site, row))
        later &= row not in self._model.stuck
        return later & (self._cpus_near(site, row) > 0) & ~self._model.source.pinned

    def _cpus_near(self, site: Site, row: int) -> Ints:
        """Each job's CPUs on the nodes of this job's partition."""
        nodes, shares = (
            self._model.partitions[site.jobs["partition"][row]].nodes,
            site.shares[: site.state[0]["shares"]],
        )
        so_far = np.append(0, np.cumsum(shares["cpus"] * np.isin(shares["node"], nodes)))
        first = site.jobs["first_share"]
        return (so_far[first + site.jobs["shares"]] - so_far[first]) * (site.jobs["start"] >= 0)

    def draw(self, method: Method, job: Explained, axes: Axes) -> None:
        """The CPUs in use in a job's partition around its wait, or the GPUs if it needs any."""
        row, phase = self._typical[job.job]
        site = self._run(method, phase)
        jobs, origin = site.jobs, int(site.jobs["eligible"][row])
        wait, cpus, later = (
            self._turn(site, row) - origin,
            self._cpus_near(site, row),
            self._overtook(site, row),
        )
        nodes, amounts = self._model.partitions[jobs["partition"][row]].nodes, jobs["amounts"]
        what, size = "CPUs", site.nodes["cpus"][nodes].sum()
        if job.gpus:
            cpus = amounts[:, Resource.GPUS] * cpus // np.maximum(amounts[:, Resource.CPUS], 1)
            what, size = "GPUs", self._model.hardware.gpu_counts[nodes].sum()
        margin, itself = max(wait, 600) // 6, jobs["head"] == row
        begin, end = (
            (t - origin).clip(-margin, wait + margin)
            for t in (jobs["start"], jobs["start"] + jobs["run"])
        )
        times = np.unique(np.concatenate([begin, end, [-margin, wait + margin]]))
        levels = [
            np.cumsum(
                np.subtract(
                    *(
                        np.bincount(np.searchsorted(times, t), cpus * own, len(times))
                        for t in (begin, end)
                    )
                )
            )
            for own in (~later & ~itself, later, itself)
        ]
        name, unit = ("Hours", 3600) if wait > 3 * 3600 else ("Minutes", 60)
        titles, colours = (
            ("other jobs", "jobs that overtook it", "the job"),
            ("#C8C8C8", COLOURS[4], COLOURS[0]),
        )
        axes.stackplot(
            times / unit, levels, labels=titles, colors=colours, step="post", linewidth=0
        )
        for time, style, title in ((0, "--", "it arrives"), (wait, "-", "its wait ends")):
            axes.axvline(time / unit, color="black", linestyle=style, linewidth=1, label=title)
        axes.set(xlim=(times[0] / unit, times[-1] / unit), ylim=(0, max(1, size)))
        axes.set(xlabel=f"{name} from its arrival", ylabel=f"{what} in use in its partition")


def _id_of(jobs: SiteJobs, row: int) -> int | str:
    text = jobs.texts[jobs["JobID"][row]] or str(jobs["job_id"][row])
    return int(text) if text.isdecimal() else text


_FAR_OFF = "The replay is far off for this job, so the causes below may not be Slurm's."
BEFORE = "the window to begin"
