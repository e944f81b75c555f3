"""The settings of a whole cluster that are modelled, with Slurm's defaults."""

import re
from typing import Any

from schedbench.core.grammar import UNLIMITED, one_of, slurm_time
from schedbench.kernels.layout import NEVER
from schedbench.slurm.conf import Row, number, switch, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import SlurmRules
from schedbench.slurm.parameters import PARAMETERS, SWITCHES, Table
from schedbench.slurm.resources import prices_in
from schedbench.traces.log import WEEK

WEIGHTS = ("Age", "Assoc", "Fairshare", "JobSize", "Partition", "QOS")


def _period(text: str) -> int:
    if not (seconds := slurm_time(text)):
        raise ValueError("must be a minute or more")
    return -(-seconds // 60) * 60


def exempt_time(text: str) -> int:
    return 0 if (seconds := slurm_time(text)) == UNLIMITED else seconds


SETTINGS: Table = {
    "PriorityType": (one_of({"priority/multifactor": True, "priority/basic": False}), True),
    **{f"PriorityWeight{name}": (number(), 0) for name in WEIGHTS},
    "PriorityWeightTRES": (prices_in, {}),
    "PriorityMaxAge": (slurm_time, WEEK),
    "PriorityDecayHalfLife": (slurm_time, WEEK),
    "PriorityCalcPeriod": (_period, 300),
    "PriorityFavorSmall": (switch, False),
    "PriorityFlags": (str, ""),
    "FairShareDampeningFactor": (number(), 1),
    "SchedulerType": (one_of({"sched/backfill": True, "sched/builtin": False}), True),
    "SelectType": (str.lower, "select/cons_tres"),
    "SelectTypeParameters": (str.lower, "cr_core_memory"),
    "PreemptType": (str.lower, "preempt/none"),
    "PreemptMode": (str.lower, "off"),
    "PreemptExemptTime": (exempt_time, 0),
    "PreemptParameters": (str.lower, ""),
    "JobRequeue": (number(), 1),
    "AccountingStorageType": (str.lower, ""),
    "AccountingStorageEnforce": (str, ""),
}


def values_of(settings: Row, parameters: Row) -> dict[str, Any]:
    """Every setting above, as Slurm would act on it. `parameters` are the SchedulerParameters."""
    values = {name: value_in(settings, name.lower(), *how) for name, how in SETTINGS.items()}
    for name, (parse, default) in PARAMETERS.items():
        if (entry := parameters.get(name)) is None:
            values[name] = default
        else:
            values[name] = True if name in SWITCHES and not entry.value else entry.parsed(parse)
    if values["bf_max_job_assoc"] != NEVER:  # Slurm lets it take precedence.
        values["bf_max_job_user"] = NEVER
    ignored = ignored_weights(settings) if values["PriorityType"] else [*WEIGHTS]
    values |= {f"PriorityWeight{name}": 0 for name in ignored}
    return values | ({} if values["PriorityType"] else {"PriorityWeightTRES": {}})


def ignored_weights(settings: Row) -> list[str]:
    """The weights that Slurm ignores for lack of slurmdbd. An excerpt is taken to have it."""
    storage = value_in(settings, "accountingstoragetype", str.lower, "")
    is_whole = storage or settings.keys() & {"slurmctldhost", "controlmachine"}
    return ["Age", "Fairshare"] if is_whole and not re.search("slurmdbd|mysql", storage) else []


def flags_of(config: Config) -> set[str]:
    flags = words_in(config.settings, "priorityflags")
    every = {f"no_normal_{name}" for name in ("assoc", "part", "qos", "tres")}
    return flags | (every if "no_normal_all" in flags else set())


def enforces_limits(config: Config) -> bool:
    return bool(
        words_in(config.settings, "accountingstorageenforce") & {"limits", "safe", "all", "2"}
    )


def rules_of(config: Config, phase: float) -> SlurmRules:
    values, flags = values_of(config.settings, config.parameters), flags_of(config)
    half_life, period = values["PriorityDecayHalfLife"], values["PriorityCalcPeriod"]
    changed = {
        "bf_interval": values["bf_interval"] if values["SchedulerType"] else NEVER,
        "sched_interval": max(1, values["sched_interval"]),
        "bf_window": 60 * values["bf_window"],
        "bf_node_space_size": values["bf_node_space_size"] or values["bf_max_job_test"],
    }
    if changed["bf_interval"] == changed["sched_interval"] == NEVER:
        raise config.parameters["sched_interval"].fault(
            "sched_interval=-1 turns the main scheduler off. Backfill is off too, so no job would "
            "ever start."
        )
    options, auth = values["PreemptParameters"], value_in(config.settings, "authinfo", str, "")
    reorders, expiry = (
        re.search(r"reorder_count=(\d{1,3})", options),
        re.search(r"cred_expire=(\d{1,9})", auth),
    )
    waits = (
        value_in(config.settings, key, number(), n)
        for key, n in (("killwait", 30), ("messagetimeout", 10))
    )
    changed["requeue_delay"] = 1 + (values["requeue_delay"] or (int(expiry[1]) if expiry else 120))
    return SlurmRules(
        **{name: values[name] for name in SlurmRules._fields if name in PARAMETERS} | changed,
        calc_period=period,
        decay=0.5 ** (period / half_life) if half_life else 1.0,
        max_age=values["PriorityMaxAge"],
        age_weight=float(values["PriorityWeightAge"]),
        fair_share_weight=float(values["PriorityWeightFairshare"]),
        fair_tree=not flags & {"no_fair_tree", "depth_oblivious"},
        dampening=float(values["FairShareDampeningFactor"] or 1),
        max_tres=bool(flags & {"max_tres", "max_tres_gres"}),
        adds_gres="max_tres_gres" in flags,
        accrue_always="accrue_always" in flags,
        preempt_pause=sum(waits),
        reorders=int(reorders[1]) if reorders else values["preempt_reorder_count"],
        strict_order="strict_order" in options or values["preempt_strict_order"],
        youngest_first="youngest_first" in options or values["preempt_youngest_first"],
        stretch=0.0,
        phase=float(phase),
    )
