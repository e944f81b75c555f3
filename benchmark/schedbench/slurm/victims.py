"""Who may preempt whom, and what becomes of those who are preempted."""

from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.core.grammar import slurm_time
from schedbench.slurm.accounts import count
from schedbench.slurm.conf import Row, number, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import ALWAYS, IF_LOWER, VICTIM, Mode
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.rules import exempt_time


class JobClass(NamedTuple):
    """Jobs that preemption treats alike."""

    partition: str
    qos: str
    requeues: bool  # If they cannot be requeued, they are cancelled.


class Victims(NamedTuple):
    records: Records
    may_preempt: Ints
    ranks: Ints  # A job goes before those that it may preempt, whatever their priority.


def victims_among(
    classes: list[JobClass], config: Config, hardware: Hardware, values: dict[str, Any]
) -> Victims:
    by_qos, usual = values["PreemptType"] == "preempt/qos", {*values["PreemptMode"].split(",")}
    records, may = np.zeros(len(classes), VICTIM), np.zeros((len(classes),) * 2, np.int64)
    if not by_qos and values["PreemptType"] != "preempt/partition_prio":
        return Victims(records, may, np.zeros(len(classes), np.int64))
    qos, levels, modes = config.qos or {}, [], []
    for record, each in zip(records, classes, strict=True):
        partition, own = hardware.partitions[each.partition], qos.get(each.qos, {})
        row = own if by_qos else config.partitions[each.partition]
        words = words_in(row, "preemptmode") - {"cluster", "off" if by_qos else ""}
        flags = words & {"priority", "within", "gang"}
        modes.append(flags | usual & {"priority", "within"})
        mode = next((m for m in Mode if m.name.lower() in (words - flags or usual)), Mode.OFF)
        record["mode"] = Mode.CANCEL if mode == Mode.REQUEUE and not each.requeues else mode
        levels.append(value_in(own, "priority", count, 0) if by_qos else partition.tier)
        if mode != Mode.SUSPEND:
            record["grace"] = value_in(row, "gracetime", grace_seconds, 0)
            record["exempt"] = _exempt([qos.get(partition.qos, {}), own], values)
    record_order = np.unique(levels, return_inverse=True)[1]
    records["order"] = record_order
    if by_qos:
        names = np.array([each.qos for each in classes])
        for own_row, name, flags in zip(may, names, modes, strict=True):
            own_row[np.isin(names, [*words_in(qos.get(name, {}), "preempt") - {name}])] = ALWAYS
            own_row[names == name] = IF_LOWER * ("within" in flags)
    else:
        may[:] = ALWAYS * (record_order[:, None] > record_order)
    may[["priority" in each for each in modes]] *= IF_LOWER
    may = may.clip(max=IF_LOWER) * (records["mode"] != Mode.OFF)
    ranks = np.zeros(len(classes), np.int64)
    for _ in range(len(qos) * by_qos):  # Tiers already order the queue.
        ranks = ((may == ALWAYS) * (ranks + 1)).max(axis=1)
    return Victims(records, may, ranks)


def grace_seconds(text: str) -> int:
    """slurm.conf has a GraceTime in seconds, and sacctmgr prints it as a time."""
    return slurm_time(text) if ":" in text else 0 if text == "-1" else number()(text)


def _exempt(rows: list[Row], values: dict[str, Any]) -> int:
    own = (value_in(row, "preemptexempttime", exempt_time, None) for row in rows)
    return int(next((each for each in own if each is not None), values["PreemptExemptTime"]))
