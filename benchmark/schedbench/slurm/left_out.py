"""What a site uses that can move a start and is not modelled, the most important first."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from schedbench.slurm.accounts import ASSOCIATION_LIMITS, QOS_LIMITS, limits_in, resource_named
from schedbench.slurm.conf import Entry, Row, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.factors import is_weighed
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.parameters import PARAMETERS
from schedbench.slurm.resources import pairs_in
from schedbench.slurm.rules import enforces_limits
from schedbench.slurm.vocabulary import OFF, WORDS

# In order of importance: keys, wherever they stand, and the values that are as good as the default.
_KEYS = {
    "preempttype": "", "preemptmode": "cluster", "preempt": "",
    "oversubscribe|shared": "exclusive", "exclusive(user|topo)?|mcsplugin": "",
    "licenses": "", "grptresmins|grpwall|usagethres": "", "limitfactor": r"1(\.0*)?",
    "topology(plugin)?": "topology/(default|flat)",
    "maxcpuspernode|maxcpuspersocket|cpuspeclist": "", "overtimelimit": "",
    "suspendprogram": "", "burstbuffertype": "", "priorityusageresetperiod": "",
    "prioritysitefactorplugin": "", "(grp|max)jobsaccrue.*": "", "lln": "", "completewait": "",
    "jobsubmitplugins": "", "prolog(slurmctld)?|epilog(slurmctld)?": "",
}  # fmt: skip
PRIORITY_FLAGS = "(no_)?fair_tree|accrue_always|small_relative_to_time|max_tres|no_normal_.*"
# For each list, the words in it that are modelled or move no start.
_WORDS = {
    "priorityflags": PRIORITY_FLAGS,
    "selecttype": "select/(cons_t?res|linear)",
    "accountingstorageenforce": f"{WORDS['accountingstorageenforce'].replace(' ', '|')}|{OFF}",
    "selecttypeparameters": "none|cr_(cpu|core|socket)?_?(memory)?|cr_core_default_dist_block"
    "|cr_one_task_per_core",
    "flags": "noreserve|overpartqos|denyonlimit|partition.*|requiresreservation|usagefactorsafe",
    "gres": "gpu\\b.*|.*\\)",
}
# Scheduler parameters that the model is true to as it is, and the defaults of some that it is not.
_HARMLESS = re.compile(
    r"bf_continue=|bf_max_time=\d{2,}|sched_min_interval=\d{1,6}|nohold_on_prolog_fail=|kill_invalid_depend="
    r"|max_(script_size|array_tasks|submit_line_size|depend_depth)=.*|enable_user_top=|bf_yield_interval=2000000"
    r"|bf_yield_sleep=500000|max_sched_time=2|build_queue_timeout=2000000|(partition_job_depth|max_rpc_cnt"
    r"|sched_max_job_start|bf_window_linear)=0"
)


def left_out(config: Config, jobs: SiteJobs) -> list[str]:
    return [*dict.fromkeys([*_in_settings(config), *_in_jobs(jobs)])]


def places_in(config: Config) -> list[tuple[str, str, Row]]:
    """Each row of settings, after its kind and the words that say whose it is."""
    named = [("partition", *each) for each in config.partitions.items()]
    named += [("QOS", *each) for each in (config.qos or {}).items()]
    named += [
        ("user" if user else "account", user or account, row)
        for (account, user, _), row in config.associations.items()
    ]
    named += [("some", "nodes", row) for row in {id(r): r for r in config.nodes.values()}.values()]
    return [("", "", config.settings), *((kind, f" of {kind} {n}", row) for kind, n, row in named)]


def is_as_good_as_unset(key: str, value: str) -> bool:
    return any(
        re.fullmatch(keys, key) and re.fullmatch(f"{usual}|{OFF}", value.lower())
        for keys, usual in _KEYS.items()
    )


def _in_settings(config: Config) -> Iterator[str]:
    places = [(at, row) for _, at, row in places_in(config)]
    for keys in map(re.compile, _KEYS):
        yield from _once(
            (at, entry)
            for at, row in places
            for key, entry in row.items()
            if keys.fullmatch(key) and not is_as_good_as_unset(key, entry.value)
        )
    for name, row in config.partitions.items():
        if words_in(row, "state") - {"up"}:
            yield f"{row['state']} of partition {name}"
    for at, row in places:
        for key in (*QOS_LIMITS, *ASSOCIATION_LIMITS) if enforces_limits(config) else ():
            yield from (
                f"{row[key].key} {n}{at}" for n in limits_in(row, key) if resource_named(n) is None
            )
    for key, known in _WORDS.items():
        yield from _once(
            (at, row[key]._replace(value=word))
            for at, row in places
            for word in _words(row, key)
            if not re.fullmatch(known, word.lower())
        )
    if weights := config.settings.get("priorityweighttres"):
        yield from (
            f"{weights.key} {name}" for name in weights.parsed(pairs_in) if not is_weighed(name)
        )
    for key, entry in config.parameters.items():
        if key not in PARAMETERS and not _HARMLESS.fullmatch(str(entry).lower()):
            yield str(entry).removesuffix("=")


def _words(row: Row, key: str) -> list[str]:
    return (
        [word for word in row[key].value.split(",") if word not in ("", "(null)")]
        if key in row
        else []
    )


def _once(found: Iterable[tuple[str, Entry]]) -> Iterator[str]:
    """A setting that many have is listed once."""
    places: dict[str, dict[str, None]] = {}
    for at, entry in found:
        places.setdefault(str(entry), {})[at] = None
    for text, (first, *others) in places.items():
        yield f"{text}{first}" + (f" and {len(others):,} more" if others else "")


def _in_jobs(jobs: SiteJobs) -> Iterator[str]:
    def having(column: str, pattern: str) -> int:
        return int(jobs.numbers(column, lambda text: bool(re.search(pattern, text))).sum())

    uses = {
        "Preempted runs, each replayed as a job": having("State", "^PREEMPTED"),
        "SiteJobs with a dependency, a hold or a begin time, which enter when they did": int(
            np.sum(jobs["submit"] > jobs["submitted"] + 60)
        ),
        "SiteJobs that asked for licences or other resources": having(
            "ReqTRES", r"(license|bb|gres)/(?!gpu\b)"
        ),
        "Parts of heterogeneous jobs, each of which waits alone": int(
            np.sum(jobs["component"] > 0)
        ),
        "SiteJobs with counted or matching features, for which any one will do": having(
            "Constraints", r"[\[*]"
        ),
    }
    yield from (f"{what}: {count:,}" for what, count in uses.items() if count)
