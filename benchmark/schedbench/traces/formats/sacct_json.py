"""Read `sacct --json`."""

from collections.abc import Iterator
from typing import Any

from schedbench.traces.accounting import Accounts, Row
from schedbench.traces.formats import batsim, sacct
from schedbench.traces.formats.sacct.columns import columns_of
from schedbench.traces.log import Log
from schedbench.traces.source import Source

_TITLES = (
    "jobidraw jobid submit eligible start end elapsedraw timelimitraw ncpus reqcpus state "
    "user account partition cluster"
)
_NO_VALUE = 2**32 - 2  # and above, in releases that have no better way to say so


def recognises(source: Source) -> bool:
    return source.sample.lstrip().startswith(("{", "[{", "[\n")) and not batsim.recognises(source)


def read(source: Source) -> Log:
    accounts = Accounts(source, lambda text: text.count('"submission"'), unit="job")
    accounts.read(columns_of(_TITLES.split(), accounts), _rows(source, accounts))
    return accounts.log(
        f"{sacct.ADVICE} JSON is read only from sacct and Batsim; make other JSON into a CSV table."
    )


def _rows(source: Source, accounts: Accounts) -> Iterator[Row]:
    number = 0
    for place, item in source.json("jobs.item", "errors.item"):
        if place == "errors.item":
            sacct.note_error(accounts, str(item))
            continue
        number += 1
        try:
            yield number, ["" if value is None else str(value) for value in _values(item)]
        except (LookupError, TypeError, AttributeError) as error:
            problem = f"it is not as `sacct --json` writes a job ({type(error).__name__}: {error})."
            raise accounts.error(number, f"{problem} Export the log with sacct.") from None


def _values(job: Any) -> list[Any]:
    time, state = job["time"], job.get("state", {}).get("current") or ""
    submit, start, end = (_number(time[key]) for key in ("submission", "start", "end"))
    eligible, elapsed, limit = (_number(time.get(key)) for key in ("eligible", "elapsed", "limit"))
    if start and start == eligible and end and elapsed:  # Early releases repeat eligible as start.
        start = max(start, end - elapsed - (_number(time.get("suspended")) or 0))
    allocated = job.get("tres", {}).get("allocated") or ()
    return [
        job["job_id"],
        "+" if _number(job.get("het", {}).get("job_id")) else "",
        *(submit, eligible, start, end, elapsed, limit),
        next((each["count"] for each in allocated if each["type"] == "cpu"), None),
        _number(job.get("required", {}).get("CPUs")),
        _state(state),
        job.get("user") or job.get("association", {}).get("user"),
        *(job.get(key) for key in ("account", "partition", "cluster")),
    ]


def _state(current: str | list[str]) -> str:
    """A requeued, resized or revoked run is stored as that flag alone, over a base of PENDING."""
    states = current.split(",") if isinstance(current, str) else current
    return next((state for state in states if state != "PENDING"), states[0])


def _number(value: Any) -> Any:
    if isinstance(value, dict):
        value = value["number"] if value["set"] and not value.get("infinite") else None
    return None if value in (_NO_VALUE, _NO_VALUE + 1) else value
