"""Files that are known and not read. Each is named, with what to do."""

import re
from typing import NoReturn

from schedbench.traces.source import Source
from schedbench.traces.text import line_error

_AS_TABLE = "which is not read. Convert it to a CSV table, with the time limits if you can."
_BINARY = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it first, or save it as CSV.",
    b"PAR1": None,  # Parquet is read.
}
_KINDS = {
    r"<": "an HTML page or XML, not a log. Open the link in a browser and save the log.",
    r'"JOB_\w+" "': f"LSF's lsb.acct, {_AS_TABLE}",
    r"(#.*\n)*([^:;|\n]*:){8}(\d+:){3}([^:\n]*:){25}": f"Grid Engine's accounting, {_AS_TABLE}",
    r"(.*\n)*\[\d{4}-\d\d-\d\dT[\d:.]+\] .*(JobId=|slurmctld|sched:)": (
        "the log of slurmctld, which lacks the jobs' sizes and limits. Export the accounting "
        "records: SLURM_TIME_FORMAT=%s sacct --allusers --allocations --duplicates --parsable2 "
        "--noconvert --starttime 2025-01-01 --format JobID,User,Partition,Submit,Eligible,Start,"
        "End,TimelimitRaw,NCPUS,State"
    ),
    r"(?!;)[^\n]*\0": "not text. Unpack it first: only gzip, bzip2 and xz are read directly.",
}


def recognises(source: Source) -> bool:
    return bool(kind_of(source))


def read(source: Source) -> NoReturn:
    raise line_error(source.path, source.opening[0][0], f"this is {kind_of(source)}")


def kind_of(source: Source) -> str | None:
    if source.signature in _BINARY:
        return _BINARY[source.signature]
    opening = "\n".join(line.strip() for _, line in source.opening)
    return next((text for pattern, text in _KINDS.items() if re.match(pattern, opening)), None)
