"""Sorting a site's settings. One that no list here holds counts as able to move a start.

A setting is modelled, or moves no start, or is *in the log*: it decides which jobs are accepted,
what they ask for, how long they run or when nodes fail. A replay is right without the last kind,
since the log records all of that, but cannot judge a change to it.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from schedbench.slurm.accounts import ASSOCIATION_KEYS, QOS_KEYS, resource_named
from schedbench.slurm.conf import Entry, Row, value_in
from schedbench.slurm.config import Config
from schedbench.slurm.factors import is_weighed
from schedbench.slurm.hardware import NODE_KEYS, PARTITION_KEYS
from schedbench.slurm.parameters import PARAMETERS
from schedbench.slurm.resources import pairs_in
from schedbench.slurm.rules import SETTINGS, enforces_limits
from schedbench.slurm.vocabulary import OFF, WORDS

_MOVES_NO_START = re.compile(
    r"(auth|cred|mail|jobcomp|debug|tls|cert(mgr|gen)|acctgather|extsensors|control|backup|bcast|mpi"
    r"|metrics|jobcredential|communication|dataparser|hashplugin|serializer|http|urlparser|x11"
    r"|logtime|groupupdate|propagate|route|switch|scron|checkpoint|jobcheckpoint|defaultstorage"
    r"|jobcontainer|namespace|msgaggregation|eio|tcp|keepalive|sbcast|slurmsched).*"
    r"|.*(file|debug|port|portrange|addr|dir)|accountingstore.*"
    r"|accountingstorage(host|backuphost|externalhost|pass|user|loc|parameters)"
    r"|slurm(ctld(host|primaryo(n|ff)prog)|user|duser)|statesavelocation|clustername|privatedata"
    r"|(first|max)jobid|maxdbdmsgs|minjobage|messagetimeout|treewidth|tmpfs|usepam|trackwckey"
    r"|cryptotype|chosloc|layouts|slurmdplugstack|enable_job_state_cache"
    r"|cachegroups|jobfileappend|interactivestepoptions|sallocdefaultcommand|getenvtimeout"
    r"|proctracktype|launch(type|parameters)|reconfigflags|scheduler(auth|rootfilter)"
    r"|nodehostname|reason|comment|extra|descr(iption)?|hidden|id|cluster|account|user|partition"
    r"|(node|partition)?name|lft|rgt|lineage"
)
_IN_THE_LOG = re.compile(
    r"(def|max)(mem|cpu)per(cpu|gpu|node)|(allow|deny)(accounts|groups|qos)|allocnodes|alternate"
    r"|default(time)?|disablerootjobs|rootonly|reqresv|enforcepartlimits|(grp|max)submit.*"
    r"|max(arraysize|jobcount|nodecount|stepcount|taskspernode|batchrequeue)|(def)?qos"
    r"|clifilter.*|plugstackconfig|dependencyparameters|requeueexit(hold)?"
    r"|grestypes|accountingstoragetres|fastschedule|corespecplugin|cpubind|[cg]pufreq.*"
    r"|task(plugin(param)?|prolog|epilog)|srun(pro|epi)log|resv(prolog|epilog|overrun)|prep.*"
    r"|prologflags|(prolog|epilog)+timeout|epilogmsgtime|jobacctgather.*|memlimitenforce|vsizefactor"
    r"|(inactivelimit|waittime|killonbadexit|batchstarttimeout|unkillablestep.*)"
    r"|healthcheck.*|returntoservice|rebootprogram|slurm(ctl)?d(timeout|parameters)"
    # Of SchedulerParameters:
    r"|bf_continue|nohold_on_prolog_fail|kill_invalid_depend|no_env_cache|no_backup_scheduling"
    r"|max_(script_size|array_tasks|submit_line_size|depend_depth)|requeue_setup_env_fail"
    r"|(dis|en)able_(hetjob_steps|job_shrink|user_top)|whole_hetjob|step_retry_.*|s(alloc|batch)_wait_nodes"
)
# Keys that do nothing while all of some others are off.
_DEPENDENT = {
    "schedulertimeslice": ("preempttype",),
    "(suspend|resume)(?!time$).*": ("suspendtime",),
    "mcsparameters": ("mcsplugin",),
    "topologyparam": ("topologyplugin",),
}
_ON_THOUGH_IT_LOOKS_OFF = re.compile(
    "overtimelimit=(unlimited|infinite)|(suspendtime|maxcpusper.*)=0"
)
# Values that are as good as leaving the key out.
_USUAL = re.compile(
    rf".*=({OFF}|00:00:00)|state=up|allo.*=all|preemptmode=cluster|killwait=30|schedulertimeslice=30"
    r"|topology(plugin)?=topology/(default|flat)|limitfactor=1[.0]*|(suspend|resume)\w*=-1"
    r"|suspend(timeout=30|rate=60)|resume(timeout=60|rate=300)|bf_max_time=\d{2,}"
    r"|sched_min_interval=\d{1,6}|bf_yield_(interval=2000000|sleep=500000)|max_sched_time=2"
    r"|build_queue_timeout=2000000|max_switch_wait=300|bf_yield_rpc_cnt=20"
)
# For each list of words: those that are modelled, and those whose effects are in the log.
_WORDS = {
    "priorityflags": (
        "(no_)?fair_tree|accrue_always|small_relative_to_time|max_tres(_gres)?|no_normal_.*",
        "calculate_running",
    ),
    "accountingstorageenforce": (WORDS["accountingstorageenforce"].replace(" ", "|"), ""),
    "preempttype": ("preempt/(partition_prio|qos)", ""),
    "preemptmode": ("cancel|requeue|suspend|gang|priority|within|cluster", ""),
    "preemptparameters": (r"reorder_count=\d+|strict_order|youngest_first", "send_user_signal"),
    "selecttype": ("select/(cons_t?res|linear)", ""),
    "selecttypeparameters": (
        "cr_(cpu|core|socket)(_memory)?",
        "cr_core_default_dist_block|cr_one_task_per_core",
    ),
    "flags": (
        "noreserve|overpartqos|relative|usagefactorsafe|partition(timelimit|m..nodes)",
        "denyonlimit|requiresreservation|partqos",
    ),
    "gres": (r"gpu\b(?!.*no_consume).*|[^:]*\)", ""),
    "state": ("up|idle|unknown", ""),
    "oversubscribe": ("exclusive", "(force|yes):1"),
    "shared": ("exclusive", "(force|yes):1"),
    "exclusive": ("node", ""),
}
_MODELLED = {
    "": {name.lower() for name in SETTINGS},
    "partition": set(PARTITION_KEYS),
    "QOS": set(QOS_KEYS),
    "nodes": set(NODE_KEYS),
}


class Place(NamedTuple):
    kind: str  # empty for the whole cluster
    name: str

    def __str__(self) -> str:
        """The words that follow a setting, to say whose it is."""
        return (
            " of some nodes"
            if self.kind == "nodes"
            else f" of {self.kind} {self.name}"
            if self.kind
            else ""
        )


CLUSTER = Place("", "")


class Unmodelled(NamedTuple):
    place: Place
    entry: Entry  # a whole setting, or one word of it
    in_the_log: bool


def places_in(config: Config) -> list[tuple[Place, Row]]:
    places = [(CLUSTER, config.settings)]
    places += [(Place("partition", name), row) for name, row in config.partitions.items()]
    places += [(Place("QOS", name), row) for name, row in (config.qos or {}).items()]
    places += [
        (Place("user" if user else "account", user or account), row)
        for (account, user, _), row in config.associations.items()
    ]
    lines = {id(row): row for row in config.nodes.values()}
    return places + [(Place("nodes", ""), row) for row in lines.values()]


def could_move_a_start(key: str) -> bool:
    """Whether a replay of the log's own jobs could depend on a key of slurm.conf."""
    return not (_MOVES_NO_START.fullmatch(key := key.lower()) or _IN_THE_LOG.fullmatch(key))


def unmodelled(config: Config, besides: Collection[tuple[str, str]] = ()) -> Iterator[Unmodelled]:
    """The settings that are neither modelled nor known to move no start.

    `besides` are kinds of place and keys that are to count as not modelled.
    """
    enforced = enforces_limits(config)
    is_linear = value_in(config.settings, "selecttype", str.lower, "") == "select/linear"
    rows = config.settings, *config.partitions.values()
    on = {key for row in rows for key, entry in row.items() if not _is_usual(key, entry)}
    on |= (
        {"preempttype"}
        if "gang" in value_in(config.settings, "preemptmode", str.lower, "")
        else set()
    )
    idle = re.compile("|".join(keys for keys, needs in _DEPENDENT.items() if on.isdisjoint(needs)))
    for place, row in [*places_in(config), (CLUSTER, config.parameters)]:
        modelled = (
            PARAMETERS if row is config.parameters else _MODELLED.get(place.kind, ASSOCIATION_KEYS)
        )
        is_accounting = place.kind in ("QOS", "user", "account")
        for key, entry in row.items():
            is_switch = row is config.parameters and not entry.value
            if not (entry.value or is_switch) or _MOVES_NO_START.fullmatch(key):
                continue
            if is_accounting and key.startswith(("grp", "max", "mintres")) and not enforced:
                continue
            if key in modelled and (place.kind, key) not in besides:
                yield from _within(place, key, entry, is_linear)
            elif is_switch or not _is_usual(key, entry):
                yield Unmodelled(
                    place, entry, bool(idle.fullmatch(key) or _IN_THE_LOG.fullmatch(key))
                )


def _is_usual(key: str, entry: Entry) -> bool:
    text = f"{key}={entry.value.lower()}"
    return bool(_USUAL.fullmatch(text)) and not _ON_THOUGH_IT_LOOKS_OFF.fullmatch(text)


def _within(place: Place, key: str, entry: Entry, whole_nodes: bool) -> Iterator[Unmodelled]:
    """The parts of a modelled setting that are not modelled."""
    if key in _WORDS:
        modelled, in_the_log = _WORDS[key]
        modelled += "|cr_memory" if whole_nodes else ""
        if (place.kind, key) == ("nodes", "state"):
            modelled += "|(down|drain|fail|future).*"
        for word in map(str.strip, entry.value.split(",")):
            if not re.fullmatch(f"{modelled}|{OFF}", word.lower()):
                yield Unmodelled(
                    place, entry._replace(value=word), bool(re.fullmatch(in_the_log, word.lower()))
                )
    elif "tres" in key:
        for name, amount in entry.parsed(pairs_in).items():
            is_bound = key in ("maxtres", "maxtrespernode", "maxtresmins", "mintres")
            known = (
                is_weighed(name)
                if is_bound or key == "priorityweighttres"
                else resource_named(name) is not None
            )
            if not (
                known
                or (key.endswith(("weights", "weighttres")) and re.fullmatch(r"[0.]+\w?", amount))
            ):
                yield Unmodelled(place, entry._replace(value=f"{name}={amount}"), is_bound)
