"""What a replay takes for granted, or reads otherwise than it is written."""

from collections.abc import Iterator

from schedbench.reporting.wording import counted
from schedbench.slurm.config import Config
from schedbench.slurm.hardware import layout_of, written_cpus
from schedbench.slurm.hosts import host_list
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.rules import enforces_limits, ignored_weights
from schedbench.traces.clock import ZONE_FIX


def assumptions(config: Config, jobs: SiteJobs) -> list[str]:
    return [
        *jobs.notes,
        *about_zones(config, jobs),
        *config.notes,
        *_of_settings(config),
        *_of_jobs(jobs),
    ]


def about_zones(config: Config, jobs: SiteJobs) -> Iterator[str]:
    """Files that all name no zone are on one clock, and so agree."""
    timed = {"reservations.txt" if each.name else "events.txt" for each in config.absences}
    zoneless = timed & {*config.zoneless} | ({jobs.path.name} if jobs.zoneless else set())
    if zoneless and (exact := (timed | {jobs.path.name}) - zoneless):
        yield (
            f"The times of {' and '.join(sorted(zoneless))} name no time zone and are taken as "
            f"UTC, so they may be hours off those of {' and '.join(sorted(exact))}. {ZONE_FIX}"
        )


def _of_settings(config: Config) -> Iterator[str]:
    ignored = [
        config.settings.get(f"priorityweight{name.lower()}")
        for name in ignored_weights(config.settings)
    ]
    if weights := [entry.key for entry in ignored if entry and entry.value != "0"]:
        yield f"Without slurmdbd, Slurm ignores {' and '.join(weights)}, and so does the replay."
    rows = [*(config.qos or {}).values(), *config.associations.values()]
    if not enforces_limits(config) and any(
        e.value for r in rows for k, e in r.items() if k.startswith(("grp", "max"))
    ):
        yield "AccountingStorageEnforce has no `limits`, so none of the limits binds."
    if config.associations and not any("parname" in row for row in config.associations.values()):
        yield "assoc.txt has no ParentName, so every account is a child of the root."
    reset: dict[tuple[int, int], list[str]] = {}
    counts = {
        key: (written_cpus(row), layout_of(row)[0])
        for key, row in {id(r): r for r in config.nodes.values()}.items()
    }
    for name, row in config.nodes.items():
        reset.setdefault(counts[id(row)], []).append(name)
    yield from (
        f"CPUs={written} of {host_list(names)} matches neither the sockets, the cores nor the "
        f"threads. Slurm then counts the threads, {used}, and so does the replay."
        for (written, used), names in reset.items()
        if written not in (0, used)
    )


def _of_jobs(jobs: SiteJobs) -> Iterator[str]:
    held = (jobs["submit"] > jobs["submitted"] + 60) & (jobs["floor"] == jobs["submit"])
    held &= jobs.counted & (jobs["Reservation"] < 0)
    cut = (jobs["preemptions"] > 0) & ((jobs["requeued"] == 0) | (jobs["turnaround"] < 0))
    counts = {
        "For {}, the parents or the array's limit are inferred from the record.": jobs["inferred"]
        > 0,
        "For {} with a begin time, a hold or an unknown parent, Eligible is as recorded.": held,
        "For {} that preemption kept from finishing, the run time is that of similar jobs.": cut,
    }
    yield from (
        text.format(counted(int(rows.sum()), "job")) for text, rows in counts.items() if rows.any()
    )
