"""How many CPUs a run of a PBS job kept from others."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from schedbench.errors import SchedbenchError
from schedbench.traces import values
from schedbench.traces.formats.pbs.runs import ASSIGNED, Run
from schedbench.traces.log import MAX_SECONDS, UNKNOWN, Log
from schedbench.traces.source import Reading

NODE_CPUS = "node_cpus"

_SLOTS = re.compile(r"([^+/]*)/([\d,-]+)(?:\*(\d+))?")  # such as n1/0*8, or Torque's n1/0-3,6
_COUNTS = (
    *(ASSIGNED, "total_execution_slots"),
    *(f"Resource_List.{key}" for key in ("ncpus", "procs", "mppwidth")),
)
_SHARING = [f"Resource_List.{key}" for key in ("place", "nodes", "naccesspolicy", "x")]
_EXCLUSIVE = re.compile(r"(^|[ :#])(excl|exclhost|singlejob|singletask)($|[ :#+;,])", re.IGNORECASE)


class Hosts:
    """An exclusive job holds whole hosts, whose sizes only some records show."""

    def __init__(self, reading: Reading) -> None:
        given = reading.columns.get(NODE_CPUS, "")
        self._given, self._procs = (
            int(given) if re.fullmatch(r"\d{1,6}", given) else 0,
            reading.procs,
        )
        if reading.columns and not (self._given and len(reading.columns) == 1):
            raise SchedbenchError(f"For a PBS log, --columns takes only {NODE_CPUS}=N.")
        self._at_least: Counter[str] = Counter()
        self._told: defaultdict[str, set[float]] = defaultdict(set)
        self._first_told = MAX_SECONDS
        self._untold: dict[tuple[str, ...], int] = {}

    def measure(self, run: Run) -> tuple[int, int]:
        """A run's width, and a code for its hosts if it held them whole and gives no size.

        The width is the largest of the ways to say it, as those that a job leaves out default to 1.
        """
        held: Counter[str] = Counter()
        for host, slots, each in _SLOTS.findall(run.get("exec_host", "")):
            ranges = [part.split("-") for part in slots.split(",")]
            held[host] += int(each or 1) * sum(int(ends[-1]) - int(ends[0]) + 1 for ends in ranges)
            self._at_least[host] = max(self._at_least[host], held[host])
        asked = 0
        for part in filter(None, run.get("Resource_List.nodes", "").partition("#")[0].split("+")):
            nodes, per_node = part.partition(":")[0], re.search(r":ppn=(\d+)", part)
            asked += (int(nodes) if nodes.isdecimal() else 1) * int(per_node[1] if per_node else 1)
        width = max(held.total(), asked, *(values.count(run.get(key, "")) for key in _COUNTS))
        if run.get(ASSIGNED):
            self._first_told = min(self._first_told, values.seconds(run["start"]))
        if not _EXCLUSIVE.search(" ".join(run.get(key, "") for key in _SHARING)):
            return width, UNKNOWN
        if run.get(ASSIGNED):
            for host in held:
                self._told[host].add(width / len(held))
            return width, UNKNOWN
        nameless = ("",) * max(1, values.count(run.get("Resource_List.nodect", ""), 10**6))
        return width, self._untold.setdefault(tuple(held) or nameless, len(self._untold))

    def widened(self, log: Log) -> Log:
        """Takes the column `hosts`, of the codes from `measure`."""
        codes = log.columns.pop("hosts")
        if not self._untold:
            return log
        all_seen = self._at_least.total() == self._procs  # so no host has more than it showed
        sizes = [sum(self._size(host, all_seen) for host in hosts) for hosts in self._untold]
        whole = np.array([*sizes, 0])[codes]
        unsized = np.isnan(whole)
        # Wherever a log begins, some jobs are already running.
        start = (log.epoch or 0) + log["submit"] + log["wait"]
        earlier = (start < self._first_told) & (self._first_told < MAX_SECONDS)
        if lacking := np.count_nonzero(unsized & ~earlier):
            raise SchedbenchError(
                f"{log}: {lacking:,} exclusive jobs held whole nodes, but the log does not say how "
                f"many CPUs those have. Give the CPUs of a node, as in --columns {NODE_CPUS}=64, "
                f"or include the S records, where PBS Professional and OpenPBS write {ASSIGNED}."
            )
        widths = np.fmax(log["allocated"], whole).round().astype(np.int64)
        log = replace(log, columns=log.columns | {"allocated": widths})
        return log.keeping(~unsized, "dropped_unsized")

    def _size(self, host: str, all_seen: bool) -> float:
        if len(told := self._told[host]) == 1:
            return min(told)
        if self._given or (all_seen and host):
            return max(self._given, self._at_least[host])
        return np.nan
