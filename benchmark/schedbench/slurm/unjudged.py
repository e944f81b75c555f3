"""Why a change to a site cannot be judged: the replay would not do what Slurm would.

Every difference counts, unless it is known to be modelled or to move no start.
"""

import re
from collections.abc import Collection, Iterator

import numpy as np

from schedbench.core.grammar import UNLIMITED, slurm_time
from schedbench.slurm.accounts import ASSOCIATION_KEYS, QOS_KEYS, resource_named
from schedbench.slurm.conf import Entry, Row, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.factors import is_weighed
from schedbench.slurm.hardware import NODE_KEYS, PARTITION_KEYS, is_exclusive
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.left_out import PRIORITY_FLAGS, is_as_good_as_unset, places_in
from schedbench.slurm.parameters import PARAMETERS
from schedbench.slurm.resources import pairs_in
from schedbench.slurm.rules import SETTINGS, enforces_limits, values_of
from schedbench.slurm.vocabulary import HIDDEN, WORDS

_MOVES_NO_START = re.compile(
    r"(auth|cred|mail|jobcomp|debug|tls|acctgather|control|backup).*|.*(file|debug|port|addr|dir)"
    r"|accountingstorage(host|pass|user)|slurm(ctldhost|user|duser)|statesavelocation|clustername"
    r"|nodehostname|reason|comment|extra|descr(iption)?|hidden|cluster|account|user|partition"
    r"|(node|partition)?name"
)
_USUAL = re.compile(r".*=(00:00:00)?|state=up|default=no|allow.*=all|.*time=(unlimited|infinite)")
_MODELLED_WORDS = {
    "priorityflags": PRIORITY_FLAGS,
    "selecttype": "select/(cons_t?res|linear)",
    "selecttypeparameters": "none|cr_(cpu|core|socket)?_?(memory)?",
    "flags": "noreserve|overpartqos",
    "gres": r"gpu\b.*|.*\)",
    "state": "up|idle|unknown|(down|drain|fail|future).*",
    "oversubscribe": "no|exclusive",
}


def check_spelling(site: Config, other: Config) -> None:
    """Refuse a word that is new in `other`, and that Slurm does not have."""
    known = {str(entry) for _, _, row in places_in(site) for entry in row.values()}
    for _, _, row in places_in(other):
        for key in (key for key in WORDS if key in row and str(row[key]) not in known):
            words = {re.sub(r":\d+$", "", word) for word in words_in(row, key)}
            if words - {*WORDS[key].split(), "none", "0"}:
                raise row[key].error(f"is misspelt. It takes {WORDS[key].replace(' ', ', ')}")


def reasons_against(before: Config, after: Config, jobs: SiteJobs) -> list[str]:
    """Sentences, or none if the replay can judge the step from one to the other."""
    old, new = _unmodelled(before), _unmodelled(after)
    differences = []
    for at in (at for at in new if at in old):
        added = [entry for fact, entry in new[at].items() if fact not in old[at]]
        gone = [entry for fact, entry in old[at].items() if fact not in new[at]]
        differences += [f"{_spelt(entry)}{at}" for entry in added]
        keys = {entry.key.lower() for entry in added}
        differences += [f"removing {_spelt(e)}{at}" for e in gone if e.key.lower() not in keys]
    reasons = [f"The replay does not model {'; '.join(differences)}."] if differences else []
    return [*reasons, *_of_partitions(before, after, jobs), *_of_qos(before, after)]


def _spelt(entry: Entry) -> str:
    return entry.key if entry.value in ("", HIDDEN) else str(entry)


def _unmodelled(config: Config) -> dict[str, dict[tuple[str, str], Entry]]:
    """The settings that are not modelled, by place and by a spelling-free key."""
    settings = {name.lower() for name in SETTINGS}
    partition = {*PARTITION_KEYS} - {"default"}  # Each job stays in its recorded partition.
    if config.qos is None:
        settings, partition = settings - {"priorityweightqos"}, partition - {"qos"}
    if not config.associations:
        settings -= {"priorityweightassoc"}
    if value_in(config.settings, "preempttype", str.lower, "") == "preempt/partition_prio":
        partition -= {"prioritytier", "priority"}  # They then say who preempts whom.
    modelled = {"": settings, "partition": partition, "QOS": QOS_KEYS, "some": NODE_KEYS}
    found = {at: list[Entry]() for _, at, _ in places_in(config)}
    found[""] += [entry for key, entry in config.parameters.items() if key not in PARAMETERS]
    enforced = enforces_limits(config)
    for kind, at, row in places_in(config):
        found[at] += _in_row(row, kind, modelled.get(kind, ASSOCIATION_KEYS), enforced)
    budgets = any(e.key.lower().endswith("tresmins") for own in found.values() for e in own)
    if budgets and words_in(config.settings, "accountingstorageenforce") & {"safe", "all"}:
        found[""].append(config.settings["accountingstorageenforce"]._replace(value="safe"))
    for name, row in config.partitions.items():  # A QOS begins to bind when a partition takes it.
        found[f" of partition {name}"] += found.get(
            f" of QOS {value_in(row, 'qos', str.lower, '')}", ()
        )
    return {at: {(str(e).lower(), e.digest): e for e in own} for at, own in found.items()}


def _in_row(row: Row, kind: str, modelled: Collection[str], enforced: bool) -> Iterator[Entry]:
    of_accounting = kind in ("QOS", "user", "account")
    for key, entry in row.items():
        if of_accounting and key.startswith(("grp", "max")) and not enforced:
            continue
        if key not in modelled:
            usual = is_as_good_as_unset(key, entry.value) or _USUAL.fullmatch(str(entry).lower())
            if not (usual or _MOVES_NO_START.fullmatch(key)):
                yield entry
        elif key in _MODELLED_WORDS:
            words = (word for word in entry.value.split(",") if word.strip())
            odd = (w for w in words if not re.fullmatch(_MODELLED_WORDS[key], w.strip().lower()))
            yield from (entry._replace(value=word) for word in odd)
        elif "tres" in key:
            counts = is_weighed if key == "priorityweighttres" else _is_a_resource
            pairs = entry.parsed(pairs_in).items()
            yield from (entry._replace(value=f"{n}={x}") for n, x in pairs if not counts(n))


def _is_a_resource(name: str) -> bool:
    return resource_named(name) is not None


def _of_partitions(before: Config, after: Config, jobs: SiteJobs) -> Iterator[str]:
    for name in after.partitions:
        if name not in before.partitions:
            yield f"No recorded job is in partition {name}, and the replay moves none there."
            continue
        (whole, unit, limit), (still_whole, new_unit, new_limit) = (
            _terms(each, name) for each in (before, after)
        )
        if whole and not still_whole:
            yield f"The log does not show which jobs of partition {name} would share their nodes."
        elif unit != new_unit and not still_whole:
            yield f"The replay does not model giving out {new_unit}s in partition {name}."
        if new_limit < limit:
            own = [code for code, text in enumerate(jobs.texts) if _names(text, name)]
            asked = np.where(jobs["requested_time"] > 0, jobs["requested_time"], jobs["run"])
            if count := np.sum(np.isin(jobs["partition"], own) & jobs.ran & (asked > new_limit)):
                yield (
                    f"The new MaxTime of partition {name} is too short for {count:,} of its jobs, "
                    "which Slurm would never start or would cut off."
                )


def _names(partitions: str, name: str) -> bool:
    """A job with no partition may be in any."""
    return partitions.partition(",")[0] in (name, "")


def _terms(config: Config, partition: str) -> tuple[bool, str, int]:
    """Whether its jobs get whole nodes, what else they are given out in, and its MaxTime."""
    row, values = config.partitions[partition], values_of(config.settings, config.parameters)
    sharing = (
        f"{value_in(row, 'selecttypeparameters', str.lower, '')},{values['SelectTypeParameters']}"
    )
    unit = re.search(r"cr_(cpu|core|socket)(_memory)?\b", sharing)
    limit = value_in(row, "maxtime", slurm_time, UNLIMITED)
    return is_exclusive(row, values), unit[1] if unit else "core", limit


def _of_qos(before: Config, after: Config) -> Iterator[str]:
    taken = {value_in(row, "qos", str.lower, "") for row in after.partitions.values()}
    for name in after.qos or () if before.qos is not None else ():
        if name not in (before.qos or ()) and name not in taken:
            yield f"No recorded job has QOS {name}, and the replay gives it to none."
