"""The jobs.txt of an export. Of what users wrote, it keeps only numbers and parsed options."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.slurm.commands import RefusalError, output, table
from schedbench.slurm.submit_line import parsed

JOB_COLUMNS = (
    "JobID,JobIDRaw,User,Account,Partition,Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,NCPUS,"
    "ReqCPUS,State,QOS,ReqTRES,AllocTRES,ReqMem,NNodes,ReqNodes,NodeList,Constraints,Flags,Reason,"
    "Suspended,Reservation,Cluster"
)
ASK = "Ask an operator to run the export."
_WRITTEN = ("JobName", "SubmitLine")  # by users, so they may hold bars, new lines and secrets
_SHORTEST_QUERY = timedelta(minutes=10)
Key = tuple[bytes, ...]


def jobs_text(
    first: datetime, since: datetime, until: datetime, partitions: Collection[str]
) -> bytes:
    """The jobs from `first` on. One that several queries return is kept as the last saw it."""
    columns, rows, header = JOB_COLUMNS.split(","), dict[Key, list[bytes]](), b""
    longest, slices = timedelta.max, []
    for start, end in (since, until), (first, since):
        while start < end:
            stop = end if end - start <= longest else start + longest
            try:
                header, _, text = table(_sacct(start, stop), columns).partition(b"\n")
            except RefusalError as error:
                if not re.search("too wide|size limit", error.cause):
                    raise
                longest = timedelta(seconds=(stop - start).total_seconds() // 2)
                if longest < _SHORTEST_QUERY:
                    raise SchedbenchError(
                        "sacct refuses even a query of a few minutes as too wide, so nothing was "
                        "written. MaxQueryTimeRange in slurmdbd.conf sets that limit, and it does "
                        f"not bind operators. {ASK}"
                    ) from None
                continue
            rows |= _by_job(header, text)
            slices += [(start, stop)] if start >= since else []
            start = stop
    if written := _written_by_users(slices, partitions):
        header += f"|{'|'.join(_WRITTEN)}".encode()
        rows = {key: [line + written.get(key, b"||") for line in own] for key, own in rows.items()}
    return b"".join(line + b"\n" for lines in ([header], *rows.values()) for line in lines)


def _written_by_users(
    slices: list[tuple[datetime, datetime]], partitions: Collection[str]
) -> dict[Key, bytes]:
    """Each job's last two cells: a number for its name, and its options.

    They have queries of their own, so that no text of theirs can slip into another column.
    """
    columns, found, numbers = ["JobIDRaw", "Submit", *_WRITTEN], {}, dict[str, int]()
    for start, end in slices:
        *command, _ = _sacct(start, end)
        try:
            text = output(*command, ",".join(columns)).decode(errors="replace")
        except RefusalError as error:
            if error.field != "submitline":
                raise
            note("This Slurm has no column SubmitLine, so dependencies will be inferred.")
            return {}
        titles, *rows = (line.split("|") for line in text.split("\n"))
        for row in rows if {*columns} <= {*titles} else ():
            cells = dict(zip(titles, row, strict=False))
            line = "|".join(row[titles.index("SubmitLine") :])
            name = numbers.setdefault(cells.get("JobName", ""), len(numbers) + 1)
            key = tuple(cells.get(title, "").encode() for title in columns[:2])
            found[key] = f"|{name}|{parsed(line, partitions)}".encode()
    return found


def _sacct(start: datetime, end: datetime) -> list[str]:
    """The command, whose last word is for the columns."""
    sacct = ["sacct", "--allusers", "--allocations", "--duplicates", "--parsable2", "--noconvert"]
    sacct += ["--local", "--starttime", spelt_time(start), "--endtime", spelt_time(end)]
    return [*sacct, "--format", ""]


def _by_job(header: bytes, text: bytes) -> dict[Key, list[bytes]]:
    """The lines under each id and Submit. A requeued job has another Submit for each run."""
    titles, found = header.split(b"|"), dict[Key, list[bytes]]()
    places = [titles.index(title) for title in (b"JobIDRaw", b"Submit") if title in titles]
    for line in filter(None, text.splitlines()):
        cells = line.split(b"|")
        key = (
            tuple(cells[at] for at in places)
            if len(places) == 2 and len(cells) > max(places)
            else (line,)
        )
        found.setdefault(key, []).append(line)
    return found


def spelt_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}"
