"""The settings of a whole cluster that are modelled, with Slurm's defaults."""

import re
from collections.abc import Callable
from typing import Any

from schedbench.core.grammar import UNLIMITED, one_of, slurm_time, whole, yes_or_no
from schedbench.kernels.layout import NEVER
from schedbench.slurm.conf import Row, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import SlurmRules
from schedbench.slurm.resources import pairs_in
from schedbench.traces.log import WEEK

WEIGHTS = ("Age", "Assoc", "Fairshare", "JobSize", "Partition", "QOS")
SWITCHES = ("defer", "assoc_limit_stop")
_count, _positive = whole(0, UNLIMITED), whole(1, UNLIMITED)


def _cap(text: str) -> int:
    return _count(text) or NEVER


def _weights(text: str) -> dict[str, int]:
    return {name: _count(value) for name, value in pairs_in(text).items()}


def _period(text: str) -> int:
    return max(60, slurm_time(text))


Table = dict[str, tuple[Callable[[str], Any], Any]]  # how each is read, and its default
SETTINGS: Table = {
    "PriorityType": (one_of({"priority/multifactor": True, "priority/basic": False}), True),
    **{f"PriorityWeight{name}": (_count, 0) for name in WEIGHTS},
    "PriorityWeightTRES": (_weights, {}),
    "PriorityMaxAge": (slurm_time, WEEK),
    "PriorityDecayHalfLife": (slurm_time, WEEK),
    "PriorityCalcPeriod": (_period, 300),
    "PriorityFavorSmall": (yes_or_no, False),
    "PriorityFlags": (str, ""),
    "FairShareDampeningFactor": (_positive, 1),
    "SchedulerType": (one_of({"sched/backfill": True, "sched/builtin": False}), True),
    "SelectType": (str.lower, "select/cons_tres"),
    "SelectTypeParameters": (str.lower, "cr_core_memory"),
    "AccountingStorageType": (str.lower, ""),
    "AccountingStorageEnforce": (str, ""),
}
PARAMETERS: Table = {
    "bf_interval": (whole(1, UNLIMITED, {"-1": NEVER}), 30),
    "bf_window": (whole(1, 43_200), 1440),
    "bf_resolution": (whole(1, 3600), 60),
    "bf_max_job_test": (whole(1, 1_000_000), 500),
    "bf_node_space_size": (whole(2, 2_000_000), None),
    **{
        f"bf_{name}": (_cap, NEVER)
        for name in (
            *("max_job_user", "max_job_assoc", "max_job_part", "max_job_user_part"),
            *("max_job_start", "job_part_count_reserve"),
        )
    },
    "bf_max_job_array_resv": (_count, 20),
    "bf_min_age_reserve": (_count, 0),
    "bf_min_prio_reserve": (_count, 0),
    "default_queue_depth": (_count, 100),
    "sched_interval": (_positive, 60),
    "batch_sched_delay": (_count, 3),
    **dict.fromkeys(SWITCHES, (yes_or_no, False)),
}


def values_of(settings: Row, parameters: Row) -> dict[str, Any]:
    """Every setting above, as Slurm would act on it. `parameters` are the SchedulerParameters."""
    values = {name: value_in(settings, name.lower(), *how) for name, how in SETTINGS.items()}
    for name, (parse, default) in PARAMETERS.items():
        if (entry := parameters.get(name)) is None:
            values[name] = default
        else:
            values[name] = True if name in SWITCHES and not entry.value else entry.parsed(parse)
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


def rules_of(config: Config, own_priority: bool, phase: float) -> SlurmRules:
    values, flags = values_of(config.settings, config.parameters), flags_of(config)
    half_life, period = values["PriorityDecayHalfLife"], values["PriorityCalcPeriod"]
    changed = {
        "bf_interval": values["bf_interval"] if values["SchedulerType"] else NEVER,
        "bf_window": 60 * values["bf_window"],
        "bf_node_space_size": values["bf_node_space_size"] or values["bf_max_job_test"],
    }
    return SlurmRules(
        **{name: values[name] for name in SlurmRules._fields if name in PARAMETERS} | changed,
        calc_period=period,
        decay=0.5 ** (period / half_life) if half_life else 1.0,
        max_age=values["PriorityMaxAge"],
        age_weight=float(values["PriorityWeightAge"]),
        fair_share_weight=float(values["PriorityWeightFairshare"]),
        fair_tree=not flags & {"no_fair_tree", "depth_oblivious"},
        dampening=float(values["FairShareDampeningFactor"]),
        max_tres=bool(flags & {"max_tres", "max_tres_gres"}),
        own_priority=own_priority,
        phase=float(phase),
    )
