"""Why a change to a site cannot be judged: the replay would not do what Slurm would.

Every difference counts, unless it is known to be modelled or to move no start.
"""

import difflib
import re
from collections.abc import Iterator

import numpy as np

from schedbench.slurm.conf import Entry, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.hardware import is_exclusive
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.left_out import lacks_gpus
from schedbench.slurm.parameters import PARAMETERS
from schedbench.slurm.resources import gpus_in
from schedbench.slurm.routing import moved_by, routed
from schedbench.slurm.rules import SETTINGS, values_of
from schedbench.slurm.unmodelled import CLUSTER, Place, places_in, unmodelled
from schedbench.slurm.vocabulary import HIDDEN, WORDS, is_known


def check_spelling(site: Config, other: Config) -> None:
    """Refuse a word that is new in `other`, and that Slurm does not have."""
    known = {str(entry) for _, row in places_in(site) for entry in row.values()}
    for _, row in places_in(other):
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
    return [
        *reasons,
        *_of_partitions(before, after),
        *_of_qos(before, after),
        *_of_preemption(before, after),
        *_of_moves(after, jobs),
        *_of_gpus(before, after, jobs),
    ]


def _spelt(entry: Entry) -> str:
    """With the modelled setting or resource that it may be a misspelling of."""
    text = entry.key if entry.value in ("", HIDDEN) else str(entry)
    known = {name.lower(): name for name in (*SETTINGS, *PARAMETERS)}
    close = (
        []
        if is_known(entry.part, entry.key)
        else difflib.get_close_matches(entry.key.lower(), known, 1, 0.9)
    )
    meant = (
        "gres/gpu"
        if entry.value.lower().startswith("gpu") and "tres" in entry.key.lower()
        else "".join(known[each] for each in close)
    )
    return (
        f"{text} (did you mean {meant}?)" if meant and meant.lower() != entry.key.lower() else text
    )


def _unmodelled(config: Config) -> dict[Place, dict[tuple[str, str], Entry]]:
    """The settings whose change is not modelled, by place and by a spelling-free key."""
    besides = {("partition", "default")}  # Each job stays in its recorded partition.
    if config.qos is None:
        besides |= {("", "priorityweightqos"), ("partition", "qos")}
    if not config.associations:
        besides |= {("", "priorityweightassoc")}
    found = {place: list[Entry]() for place, _ in places_in(config)}
    for place, entry, _ in unmodelled(config, besides):
        found[place].append(entry)
    budgets = any(e.key.lower() == "grptresmins" for own in found.values() for e in own)
    if budgets and words_in(config.settings, "accountingstorageenforce") & {"safe", "all"}:
        found[CLUSTER].append(config.settings["accountingstorageenforce"]._replace(value="safe"))
    for name, row in config.partitions.items():  # A QOS begins to bind when a partition takes it.
        found[Place("partition", name)] += found.get(
            Place("QOS", value_in(row, "qos", str.lower, "")), ()
        )
    return {at: {(str(e).lower(), e.digest): e for e in own} for at, own in found.items()}


def _of_partitions(before: Config, after: Config) -> Iterator[str]:
    for name in after.partitions:
        if name not in before.partitions:
            if ("partition", name) not in {move[2:] for move in after.moves}:
                yield f"No recorded job is in partition {name}. Send some there with ToPartition."
            continue
        (whole, unit), (still_whole, new_unit) = (_terms(each, name) for each in (before, after))
        if whole and not still_whole:
            yield f"The log does not show which jobs of partition {name} would share their nodes."
        elif unit != new_unit and not still_whole:
            yield f"The replay does not model giving out {new_unit}s in partition {name}."


def _terms(config: Config, partition: str) -> tuple[bool, str]:
    """Whether its jobs get whole nodes, and what else they are given out in."""
    row, values = config.partitions[partition], values_of(config.settings, config.parameters)
    sharing = (
        f"{value_in(row, 'selecttypeparameters', str.lower, '')},{values['SelectTypeParameters']}"
    )
    unit = re.search(r"cr_(cpu|core|socket)(_memory)?\b", sharing)
    return is_exclusive(row, values), unit[1] if unit else "core"


def _of_qos(before: Config, after: Config) -> Iterator[str]:
    taken = {value_in(row, "qos", str.lower, "") for row in after.partitions.values()}
    taken |= {move.target for move in after.moves if move.to == "qos"}
    for name in after.qos or () if before.qos is not None else ():
        if name not in (before.qos or ()) and name not in taken:
            yield f"No recorded job has QOS {name}. Give it to some with ToQOS."


def _of_gpus(before: Config, after: Config, jobs: SiteJobs) -> Iterator[str]:
    types = {name for row in after.nodes.values() for name in value_in(row, "gres", gpus_in, {})}
    added = " ".join(amount for *_, amount in _about_gpus(after) - _about_gpus(before))
    for name in sorted({*re.findall(r"gres/gpu:([^=]*)=", added)} - types):
        known = ", ".join(sorted(types - {""})) or "none"
        yield f"No node has GPUs of type {name}. The types are: {known}."
    if lacks_gpus(before, jobs) and _about_gpus(before) != _about_gpus(after):
        yield "No job in the log shows its GPUs, since AccountingStorageTRES lacks gres/gpu."


def _about_gpus(config: Config) -> set[tuple[Place, str, str]]:
    """The amounts of GPUs in the nodes, limits and weights."""
    return {
        (place, key, amount)
        for place, row in places_in(config)
        for key, entry in row.items()
        for amount in re.findall(r"gres/gpu[^,]*=[^,]*|\bgpu:[^,]*\d", entry.value.lower())
        if key != "accountingstoragetres"
    }


def _of_preemption(before: Config, after: Config) -> Iterator[str]:
    """Settings with which Slurm would not start, or would not do as they say."""
    kind = value_in(after.settings, "preempttype", str.lower, "none")
    modes, old_modes = (words_in(each.settings, "preemptmode") for each in (after, before))
    is_on, is_new = not kind.endswith("none"), modes != old_modes
    if (
        is_on
        and modes <= {"off"}
        and (is_new or kind != value_in(before.settings, "preempttype", str.lower, ""))
    ):
        yield (
            "Slurm needs a PreemptMode, such as REQUEUE, with that PreemptType. To turn preemption "
            "off, set PreemptType=preempt/none."
        )
    if is_new and not is_on and not modes <= {"off", "gang"}:
        yield "Slurm needs a PreemptType, such as preempt/qos, with that PreemptMode. Change both."
    if _suspends_in_vain(after) and not _suspends_in_vain(before):
        yield "Slurm suspends jobs only if the cluster's PreemptMode has GANG too."


def _suspends_in_vain(config: Config) -> bool:
    suspends = any("suspend" in words_in(row, "preemptmode") for _, row in places_in(config))
    return suspends and "gang" not in words_in(config.settings, "preemptmode")


def _of_moves(config: Config, jobs: SiteJobs) -> Iterator[str]:
    """Jobs that are sent to a partition which would refuse them."""
    if not config.moves:
        return
    sent, moved = (
        routed(jobs, config),
        np.any([moved_by(each, jobs) for each in config.moves], axis=0),
    )
    sent = sent.keeping(np.flatnonzero(moved & jobs.counted))
    for partition, *own in sorted(
        {*zip(*map(sent.names, ("partition", "group", "QOS")), strict=True)}
    ):
        row = config.partitions.get(partition, {})
        for kind, key, name in zip(
            ("account", "QOS"), ("accounts", "qos"), map(str.lower, own), strict=True
        ):
            allowed = words_in(row, f"allow{key}") - {"all"}
            if name and (name not in allowed if allowed else name in words_in(row, f"deny{key}")):
                yield f"Slurm would keep the jobs of {kind} {name} out of partition {partition}."
