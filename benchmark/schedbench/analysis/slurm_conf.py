"""Read the priority and backfill settings of a slurm.conf, and list those not modelled."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from schedbench.analysis.settings import SLURM_NAMES, WEIGHTS, Changes, parse_value
from schedbench.errors import SchedbenchError
from schedbench.traces.text import excerpt, line_error, read_blocks

MAX_LINES = 200_000
MAX_FILES = 1000

_PAIR = re.compile(r'\b(\w+)\s*=\s*("[^"]*"|\S*)')
_INCLUDE = re.compile(r"include\s+(.+)", re.IGNORECASE)
_MUST_BE_CLEAR = re.compile(r"priority|scheduler(type|parameters)", re.IGNORECASE)
_OF_A_PART = re.compile(
    r"(partitionname|nodename|nodeset|downnodes|frontendname)\s*=", re.IGNORECASE
)
_COMMENT = re.compile(r"(?<!\\)#.*")
_PRIORITY_TYPES = {"priority/multifactor": True, "priority/basic": False}
_BACKFILLS = {"sched/backfill": "easy", "sched/builtin": "none"}
_SHAPES_THE_SCHEDULE = re.compile(
    "priority|preempt|fairshare|accountingstorageenforce|oversubscribe|topologyplugin|licenses"
    "|grestypes|jobsubmitplugins|tresbillingweights|selecttype$"
)
_INACTIVE = re.compile(r"|0|no|off|\(null\)|(.*/)?none|topology/(default|flat)|select/cons_t?res")


class SlurmConf(NamedTuple):
    changes: Changes  # to the default setting
    not_modelled: list[str]
    files: list[Path]  # itself, and those that it includes
    notes: list[str]  # where Slurm does not do what a line seems to say


class _Entry(NamedTuple):
    path: Path
    line: int
    key: str  # as it was spelt
    value: str
    is_global: bool  # and not of a partition or some nodes

    def __str__(self) -> str:
        return f"{self.key}={self.value}"

    def error(self, fix: object) -> SchedbenchError:
        return line_error(self.path, self.line, f"{self.key} {fix}, not {excerpt(self.value)}.")


def read_slurm_conf(path: Path) -> SlurmConf:
    """As in Slurm, case does not matter, the last value of a key counts, and weights start at 0."""
    files: list[Path] = []
    notes: list[str] = []
    every = list(_entries(path, files, {}, notes))
    entries = {entry.key.lower(): entry for entry in every if entry.is_global}
    of_parts = [(entry.key.lower(), entry) for entry in every if not entry.is_global]
    if not any(
        re.match("priority|scheduler|clustername|slurmctld", key)
        for key in entries | dict(of_parts)
    ):
        raise SchedbenchError(
            f"{path} has no Priority or Scheduler settings and names no cluster. "
            "Give a slurm.conf, or the output of `scontrol show config`."
        )
    options = _scheduler_parameters(entries.pop("schedulerparameters", None))
    changes: Changes = dict.fromkeys(WEIGHTS, 0)
    for key, name in SLURM_NAMES.items():
        if entry := options.pop(key, None) or entries.pop(key, None):
            try:
                changes[name] = parse_value(name, entry.value)
            except ValueError as error:
                raise entry.error(error) from None
    changes["backfill"] = _choice(entries.pop("schedulertype", None), _BACKFILLS)
    if "bf_interval" in options and options["bf_interval"].value == "-1":
        changes["backfill"] = "none"
        notes.append(f"{options.pop('bf_interval')} turns backfill off.")
    if not _choice(entries.pop("prioritytype", None), _PRIORITY_TYPES):
        changes |= dict.fromkeys(WEIGHTS, 0)  # Equal priorities leave jobs in arrival order.
    notes += _without_slurmdbd(entries, changes)
    left_out = _fair_share_caveat(entries.get("priorityflags")) if changes["fair_share"] else []
    left_out += [str(each).removesuffix("=") for each in options.values()]
    left_out += [
        str(entry)
        for key, entry in (*entries.items(), *of_parts)
        if _SHAPES_THE_SCHEDULE.match(key) and not _INACTIVE.fullmatch(entry.value.lower())
    ]
    return SlurmConf(changes, list(dict.fromkeys(left_out)), files, notes)


def _without_slurmdbd(entries: dict[str, _Entry], changes: Changes) -> list[str]:
    """Set to 0 the weights that Slurm ignores. A file that names no controller is an excerpt."""
    storage = entries.get("accountingstoragetype")
    names = [name for name in ("age", "fair_share") if changes[name]]
    if not names or (storage and re.search("slurmdbd|mysql", storage.value.lower())):
        return []
    ignored = f"Without slurmdbd, Slurm ignores the weight of {' and '.join(names)}"
    if storage is None and entries.keys().isdisjoint(("slurmctldhost", "controlmachine")):
        return [f"{ignored}. This excerpt has no AccountingStorageType, so slurmdbd is assumed."]
    changes |= dict.fromkeys(names, 0)
    return [f"{ignored}. AccountingStorageType does not name it, so the base setting does too."]


def _choice(entry: _Entry | None, meanings: dict[str, Any]) -> Any:
    """The first meaning is Slurm's default."""
    name = entry.value.lower() if entry else next(iter(meanings))
    if entry and name not in meanings:
        raise entry.error(f"must be {' or '.join(meanings)}")
    return meanings[name]


def _scheduler_parameters(entry: _Entry | None) -> dict[str, _Entry]:
    if entry is None or _INACTIVE.fullmatch(entry.value):
        return {}
    parts = [part.partition("=") for part in entry.value.split(",") if part]
    if any(key.isdecimal() for key, _, _ in parts):
        raise entry.error("must hold options, with no comma between thousands")
    return {key.lower(): entry._replace(key=key, value=value) for key, _, value in parts}


def _fair_share_caveat(flags: _Entry | None) -> list[str]:
    if flags and re.search("no_fair_tree|depth_oblivious", flags.value.lower()):
        return []
    return ["Fair Tree (Slurm's default; the classic fair-share formula stands in for it)"]


def _entries(
    path: Path, files: list[Path], so_far: dict[str, str], notes: list[str]
) -> Iterator[_Entry]:
    files.append(path)
    for number, line in _logical_lines(path):
        if include := _INCLUDE.fullmatch(line):
            if "*" in include[1]:
                notes.append(f"Slurm skips {line!r}, since it does not expand a *.")
                continue
            included = _included(path, number, include[1].strip('"'), so_far.get("clustername"))
            if included in files or len(files) >= MAX_FILES:
                raise line_error(path, number, f"{included} is included again. Remove this line.")
            yield from _entries(included, files, so_far, notes)
        elif _MUST_BE_CLEAR.match(line) and (_PAIR.sub("", line).strip() or ", " in line):
            problem = f"cannot read {excerpt(line)}. Write KEY=VALUE, with no space in the value."
            raise line_error(path, number, problem)
        else:
            for key, value in _PAIR.findall(line):
                so_far[key.lower()] = value = value.strip('"')
                yield _Entry(path, number, key, value, not _OF_A_PART.match(line))


def _included(path: Path, line: int, name: str, cluster: str | None) -> Path:
    if "%c" in name and not cluster:
        raise line_error(path, line, "%c stands for the ClusterName, which must come before it.")
    # Slurm keeps the cluster's name in lower case.
    choices = [path.parent / name.replace("%c", case(cluster or "")) for case in (str.lower, str)]
    if (found := next(filter(Path.is_file, choices), None)) is None:
        raise line_error(
            path,
            line,
            f"the Include {choices[-1]} is missing, and may hold the weights. Copy it here and "
            "correct its path, or give the output of `scontrol show config`.",
        )
    return found


def _logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines without their comments. One that ends in a backslash goes on in the next."""
    if not path.is_file():
        raise SchedbenchError(f"There is no file {path}. Give the path of a slurm.conf.")
    parts: list[str] = []
    number = 0
    for block in read_blocks(path):
        for number, line in block.numbered():
            if number > MAX_LINES:
                raise line_error(path, number, "too long for a slurm.conf. Check the file's name.")
            line = _COMMENT.sub("", line).rstrip()
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                yield number + 1 - len(parts), "".join(parts).strip()
                parts = []
    yield number + 1 - len(parts), "".join(parts).strip()
