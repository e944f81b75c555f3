"""The keys of slurm.conf that are used, and the values that each is known to take.

Any other value may be a secret, so it is hidden as the file is read. Nothing that comes later can
then print it, export it or send it to a worker.
"""

import re
from functools import cache

HIDDEN = "(hidden)"
# The modelled settings that take Slurm's own words. `flags` are a QOS's.
WORDS = {
    "accountingstorageenforce": "associations limits nojobs nosteps qos safe wckeys all 1 2",
    "accountingstoragetype": "accounting_storage/slurmdbd accounting_storage/none "
    "accounting_storage/mysql accounting_storage/filetxt",
    "flags": "denyonlimit enforceusagethreshold nodecay noreserve overpartqos partitionmaxnodes "
    "partitionminnodes partitiontimelimit partqos relative requiresreservation usagefactorsafe",
    "preempttype": "preempt/none preempt/partition_prio preempt/qos",
    "preemptmode": "off cancel gang requeue suspend priority within cluster",
    "oversubscribe": "no yes force exclusive",
    "priorityflags": "accrue_always calculate_running depth_oblivious fair_tree incr_only max_tres "
    "max_tres_gres no_fair_tree no_normal_all no_normal_assoc no_normal_part no_normal_qos "
    "no_normal_tres small_relative_to_time",
    "selecttype": "select/cons_tres select/cons_res select/linear select/cray_aries",
    "selecttypeparameters": "cr_cpu cr_cpu_memory cr_core cr_core_memory cr_socket "
    "cr_socket_memory cr_memory cr_core_default_dist_block cr_lln cr_no_dist_topo_block "
    "cr_one_task_per_core cr_pack_nodes enforce_binding_gres ll_shared_gres "
    "multiple_sharing_gres_pj one_task_per_sharing_gres other_cons_res other_cons_tres",
}
OFF = r"|0|no|off|none|\(null\)|[a-z_]+/none|unlimited|infinite|n/a"

_AMOUNT = r"[-+]?[\d.:-]+([kmgtp]b?|s|secs?|mins?|h)?|0x[\da-f]{1,8}|yes|true|false|up|down"
_TRES = r"(cpu|mem|node|energy|billing|vmem|pages|(gres|license|bb|fs|ic)/[\w.:+-]+(@[\w.-]+)?)"
_PRICE = rf"{_TRES}=[-+\d.e]+([kmgtp]i?b?)?"
_LABEL = r"(?!.*(://|:.*@)).*"  # The replay needs whatever the site calls it, but that is no URL.
_NAME = f"(?!.*=){_LABEL}"
_PREEMPTION = "cancel|gang|requeue|suspend|priority|within|cluster"
_OF_PREEMPTION = (
    r"(reorder_count|min_exempt_priority)=\d+|(strict|youngest|send|reclaim|suspend)_[a-z_]+"
)
_STATE = r"((up|down|drain(ed|ing)?|fail(ing)?|future|cloud|external|unknown|idle|inactive)[+*]?)+"
_SWITCH = (
    "(allow|assoc|bf|defer|disable|enable|extra|ignore|kill|no|nohold|pack|preempt|reduce|requeue"
    r"|salloc|sbatch|spec|time|whole)(_[a-z]+)*|\d{3}"  # Three digits are refused as thousands.
)
_NUMBERED = (
    "bf_(interval|job_part_count_reserve|max_job_(array_resv|assoc|part|start|test|user|user_part)"
    "|max_time|min_(age|prio)_reserve|node_space_size|resolution|topopt_iterations|window(_linear)?"
    "|yield_(interval|rpc_cnt|sleep)|hetjob_prio)|max_(array_tasks|depend_depth|rpc_cnt|sched_time"
    "|script_size|submit_line_size|switch_wait)|sched_(interval|max_job_start|min_interval)"
    "|preempt_(strict_order|youngest_first)"
    "|assoc_limit_stop|batch_sched_delay|bb_array_stage_cnt|build_queue_timeout|defer|delay_boot"
    "|correspond_after_task_cnt|default_queue_depth|partition_job_depth|preempt_reorder_count"
    "|requeue_delay|step_retry_(count|time)"
)
_OPTION = f"{_SWITCH}|({_NUMBERED})=({_AMOUNT}|no|min|avg|max)?"


def _words(*keys: str) -> dict[str, str]:
    return {key: rf"({WORDS[key].replace(' ', '|')})(:\d+)?" for key in keys}


# Keys, and what may stand between the commas of their values. With nothing, only the key counts.
_OF_THE_CLUSTER = {
    **_words("accountingstorageenforce", "accountingstoragetype", "priorityflags"),
    **_words("selecttype", "selecttypeparameters"),
    "clustername|grestypes": _NAME,
    "accountingstoragetres": _TRES,
    "priority(weight(age|assoc|fairshare|jobsize|partition|qos)|maxage|decayhalflife|calcperiod"
    "|favorsmall)|fairsharedampeningfactor|completewait|overtimelimit|preemptexempttime"
    "|maxnodecount|killwait|schedulertimeslice|(suspend|resume)(time(out)?|rate)"
    "|allowspecresourcesusage|messagetimeout|jobrequeue": _AMOUNT,
    "priorityweighttres": _PRICE,
    "priorityusageresetperiod": "now|daily|weekly|monthly|quarterly|yearly",
    "(priority|scheduler|preempt|burstbuffer)type|(topology|mcs)plugin": (
        r"(priority|sched|preempt|burst_buffer|topology|mcs)/(3d_)?[a-z_]+"
    ),
    "preemptmode": _PREEMPTION,
    "preemptparameters": _OF_PREEMPTION,
    "authinfo": r"cred_expire=\d{1,9}",
    "schedulerparameters": _OPTION,
    "jobsubmitplugins": "(job_submit/)?(lua|all_partitions|defaults|require_timelimit|throttle)",
    "slurmctldhost|controlmachine": "",
}
_OF_NODES = {
    "nodename|nodeset|downnodes|nodes|gres": _NAME,
    "features?": _LABEL,
    "cpus|procs|boards|sockets(perboard)?|corespersocket|threadspercore|corespeccount|cpuspeclist"
    "|realmemory|memspeclimit|weight|tmpdisk": _AMOUNT,
    "state": _STATE,
}
# All that Slurm has, since a what-if gives a partition's whole line to paste.
_OF_A_PARTITION = {
    **_words("oversubscribe", "selecttypeparameters"),
    "partitionname": _LABEL,
    "nodes|qos|allocnodes|alternate|topology|allowgroups|(allow|deny)(accounts|qos)": _NAME,
    "default(time)?|(def|max)(cpus?|mem)per(cpu|gpu|node|socket)|(max|min)nodes|hidden|lln|reqresv"
    "|(max|grace|suspend)time|(resume|suspend)timeout|overtimelimit|priority(tier|jobfactor)?"
    "|exclusive(user|topo)|disablerootjobs|rootonly|powerdownonidle": _AMOUNT,
    "shared|exclusive": r"(yes|force|exclusive|node|user|topo)(:\d+)?",
    "cpubind": "socket|ldom|core|thread",
    "preemptmode": _PREEMPTION,
    "state": _STATE,
    "tresbillingweights": _PRICE,
}
_FORMS = {"": _OF_THE_CLUSTER, "partitionname": _OF_A_PARTITION} | dict.fromkeys(
    ("nodename", "nodeset", "downnodes"), _OF_NODES
)


@cache
def _form(part: str, key: str) -> str | None:
    forms = _FORMS.get(part, {})
    return next((forms[keys] for keys in forms if re.fullmatch(keys, key.lower())), None)


def is_known(part: str, key: str) -> bool:
    """Whether a key has known values. `part` is its line's first key for nodes or a partition."""
    return _form(part, key) is not None


def concealed(part: str, key: str, value: str) -> tuple[str, list[str]]:
    """What may be shown of a value, and the pieces of it that may not."""
    form = _form(part, key)
    has_options, shown, hidden = form == _OPTION, [], []
    value = ",".join(value.lstrip("=").split()) if has_options else value
    for item in value.split(",") if form else [value]:
        if re.fullmatch(f"{OFF}|{form or ''}", item.strip(), re.IGNORECASE):
            shown.append(item)
        else:
            option = (
                re.match(rf"({_NUMBERED})=-?\d+|[A-Za-z_]+=(?=[^=])", item) if has_options else None
            )
            shown.append((option[0] if option else "") + HIDDEN)
            hidden.append(item)
    return ",".join(shown), hidden
