"""The options of SchedulerParameters that are modelled, with Slurm's ranges and defaults."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from schedbench.core.grammar import UNLIMITED, yes_or_no
from schedbench.kernels.layout import NEVER
from schedbench.slurm.conf import Row

Table = dict[str, tuple[Callable[[str], Any], Any]]  # how each is read, and its default
SWITCHES = ("defer", "assoc_limit_stop", "preempt_strict_order", "preempt_youngest_first")


def _option(default: int, least: int, most: int = 2**31 - 1, never: int | None = None) -> Any:
    """A whole number in a range. The value `never` stands for no limit, or for no timer."""

    def parse(text: str) -> int:
        if not re.fullmatch("-?[0-9]{1,18}", text) or not (
            least <= int(text) <= most or int(text) == never
        ):
            off = ", or -1" if never == -1 else ""
            raise ValueError(
                f"must be a whole number from {least} to {most}{off} (for any other value, Slurm "
                f"would use {default or 'its default'})"
            )
        return NEVER if int(text) == never else int(text)

    return parse, NEVER if default == never else default


PARAMETERS: Table = {
    "bf_interval": _option(30, 1, 10_800, never=-1),
    "bf_window": _option(1440, 1, 43_200),
    "bf_resolution": _option(60, 1, 3600),
    "bf_max_job_test": _option(500, 1, 1_000_000),
    "bf_node_space_size": _option(0, 2, 2_000_000),
    **{
        f"bf_max_job_{each}": _option(0, 0, never=0)
        for each in ("user", "assoc", "part", "user_part")
    },
    "bf_max_job_start": _option(0, 0, 10_000, never=0),
    "bf_job_part_count_reserve": _option(0, 0, 100_000, never=0),
    "bf_max_job_array_resv": _option(20, 0, 1000),
    "bf_min_age_reserve": _option(0, 0, 2_592_000),
    "bf_min_prio_reserve": _option(0, 0, UNLIMITED),
    "default_queue_depth": _option(100, 0),
    "sched_interval": _option(60, 0, never=-1),
    "requeue_delay": _option(0, 0),
    "preempt_reorder_count": _option(1, 0, 1000),
    "batch_sched_delay": _option(3, 0),
    **dict.fromkeys(SWITCHES, (yes_or_no, False)),
}


def as_slurm_takes(options: Row) -> tuple[Row, list[str]]:
    """A file's options as Slurm acts on them, with a note on each that it does not take as written.

    Slurm refuses none. It reads a value's first digits, and falls back on the default.
    """
    taken, notes = {}, []
    for key, entry in options.items():
        where = f"on line {entry.line} of {Path(entry.path).name}"
        if key.isdecimal():
            notes.append(f"Slurm drops the ,{key} {where}, since a comma ends an option.")
        elif key in SWITCHES and entry.value:
            taken[key] = entry._replace(value="")
            notes.append(f"Slurm takes {entry} {where} as {key}, which is on wherever it stands.")
        elif key not in PARAMETERS or key in SWITCHES:
            taken[key] = entry
        else:
            digits = re.match("[-+]?[0-9]{1,18}", entry.value)
            used = str(int(digits[0]) if digits else 0)
            with suppress(ValueError):
                PARAMETERS[key][0](used)
                taken[key] = entry._replace(value=used)
            if key not in taken or used != entry.value:
                default = PARAMETERS[key][1] % NEVER or "its default"
                uses = used if key in taken else default
                notes.append(f"Slurm does not take {entry} {where}, and uses {uses} instead.")
    return taken, notes
