"""Running Slurm's own commands."""

import os
import re
import shlex
import subprocess
from itertools import compress

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.slurm.tables import key_of

# Slurm's messages can quote a line of its configuration, so only these words of them are repeated.
_CAUSES = re.compile(
    "connection refused|permission denied|accounting storage is disabled|too wide of a date range"
    "|exceeds size limit|unable to contact slurm controller|unable to process configuration file"
    "|timed out|invalid field requested|unknown field|authentication|invalid job id"
    "|already finished|no longer pending",
    re.IGNORECASE,
)
_UNKNOWN_FIELD = re.compile(r"(?:invalid field requested:|unknown field) ['\"](\w+)", re.IGNORECASE)
# These would send a command to other clusters, or change what it prints.
_OVERRIDES = re.compile("S(ACCT|CONTROL|INFO|PRIO|QUEUE|SHARE)_.*|SLURM_CLUSTERS")
_IN_FULL = {
    "SLURM_TIME_FORMAT": "%s",
    "SLURM_BITSTR_LEN": "0",
}  # Unix times, and all of an array's tasks


class RefusalError(SchedbenchError):
    """A command failed. `cause` is in Slurm's words, and `field` is a column that it lacks."""

    def __init__(self, message: str, cause: str = "", field: str = "") -> None:
        super().__init__(message)
        self.cause, self.field = cause.lower(), field.lower()


def output(*command: str) -> bytes:
    """What a command of an export prints."""
    note(shlex.join(command))
    try:
        return answer_of(*command)
    except RefusalError as error:
        if error.cause.endswith(" here"):
            raise
        raise RefusalError(
            f"{command[0]} failed, so nothing was written ({error.cause}). Run the command above "
            "to see its whole message, which is not repeated here as it may quote a password.",
            error.cause,
            error.field,
        ) from None


def answer_of(*command: str, timeout: float | None = None) -> bytes:
    usual = {name: value for name, value in os.environ.items() if not _OVERRIDES.fullmatch(name)}
    try:
        done = subprocess.run(command, capture_output=True, env=usual | _IN_FULL, timeout=timeout)
    except FileNotFoundError:
        raise RefusalError(
            f"There is no {command[0]} here. Run this on one of the cluster's login nodes.",
            f"no {command[0]} here",
        ) from None
    except subprocess.TimeoutExpired:
        raise RefusalError(f"{command[0]} did not answer in {timeout:g} s.", "timed out") from None
    said = done.stderr.decode(errors="replace")
    if done.returncode or "error" in said.lower():
        cause = found[0] if (found := _CAUSES.search(said)) else f"exit status {done.returncode}"
        field = lacking[1] if (lacking := _UNKNOWN_FIELD.search(said)) else ""
        raise RefusalError(f"{command[0]} failed ({cause}).", cause, field)
    return done.stdout


def shown_settings(printed: bytes) -> dict[str, str]:
    """The KEY = VALUE lines of `show config`. Of two with one key, the later stands."""
    return dict(
        re.findall(r"^(\w+)(?:\[0\])? *= *(.*?) *$", printed.decode(errors="replace"), re.MULTILINE)
    )


def controller_settings(printed: bytes) -> dict[str, str]:
    """In `scontrol show config`, the settings of other files follow under headings."""
    return shown_settings(re.split(rb"^\w[\w ]* Configuration:", printed, flags=re.MULTILINE)[0])


def table(command: list[str], columns: list[str]) -> bytes:
    """The table that a command prints when `columns` are added to its last word.

    Columns that an older Slurm lacks are removed from that list, and any that a site's wrapper of
    the command adds are cut out.
    """
    try:
        text = output(*command[:-1], command[-1] + ",".join(columns))
    except RefusalError as error:
        if not (lacking := [each for each in columns if each.lower() == error.field]):
            raise
        note(f"This Slurm has no column {lacking[0]}, so the export goes without it.")
        columns.remove(lacking[0])
        return table(command, columns)
    if len(text.strip().splitlines()) < 2:
        return "|".join(columns).encode() + b"\n"
    titles = text.partition(b"\n")[0].decode(errors="replace").strip().split("|")
    wanted = {*map(key_of, columns)}
    if all(kept := [not title or key_of(title) in wanted for title in titles]):
        return text
    rows = [line.split(b"|") for line in text.splitlines() if line]
    if not any(kept) or any(len(row) != len(kept) for row in rows):
        raise SchedbenchError(
            f"{command[0]} printed more than it was asked for, and that cannot be cut out, so "
            "nothing was written. Put Slurm's own command first on the PATH."
        )
    return b"".join(b"|".join(compress(row, kept)) + b"\n" for row in rows)
