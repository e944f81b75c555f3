"""Read Slurm's jobcomp/filetxt log, which is all that a site without slurmdbd has."""

import re
from collections.abc import Iterator

from schedbench.traces.accounting import Accounts, Row
from schedbench.traces.formats.sacct.columns import columns_of
from schedbench.traces.log import Log
from schedbench.traces.source import Source

# sacct's title for each key. The first six are required.
_TITLES = {
    "JobId": "jobidraw", "SubmitTime": "submit", "StartTime": "start", "EndTime": "end",
    "ProcCnt": "ncpus", "JobState": "state",
    "EligibleTime": "eligible", "TimeLimit": "timelimitraw", "UserId": "user",
    "Account": "account", "Partition": "partition", "Cluster": "cluster", "HetJobId": "jobid",
}  # fmt: skip
_REQUIRED = list(_TITLES)[:6]
_START = re.compile(r"JobId=\d+ UserId=")
_PAIR = re.compile(r"(?<!\S)(\w+)=([^\s(]*)")


def recognises(source: Source) -> bool:
    return bool(_START.search(source.opening[0][1]))


def read(source: Source) -> Log:
    accounts = Accounts(source, lambda text: text.count(" JobState="))
    accounts.read(columns_of(list(_TITLES.values()), accounts), _rows(source, accounts))
    return accounts.log()


def _rows(source: Source, accounts: Accounts) -> Iterator[Row]:
    for number, line in source.lines():
        pairs = _PAIR.findall(accounts.untorn(line, _START))
        job = dict(pairs) | dict(pairs[:2])  # A job's name comes next, and may look like a key.
        if missing := [key for key in _REQUIRED if key not in job]:
            raise accounts.error(
                number,
                f"this record of Slurm's jobcomp log has no {missing[0]}. Repair the line, or "
                "export the log with sacct.",
            )
        if job.get("NodeCnt") == "0":  # cancelled while it waited, and given a start all the same
            job["StartTime"] = ""
        job["HetJobId"] = "+" if "HetJobId" in job else ""
        yield number, [job.get(key, "") for key in _TITLES]
