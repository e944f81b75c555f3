"""The few SWF header values that matter, in any case and wherever in the file they stand."""

import re
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.traces.text import excerpt, line_error
from schedbench.traces.trace import MAX_SECONDS

MAX_COMMENTS = 1_000_000

_ENTRY = re.compile(
    r"[;\s]*(maxprocs|maxnodes|unixstarttime|timezonestring|partition)\s*:\s*(\S.*)", re.IGNORECASE
)
# Text may follow a number, unless it could be more of it, as in 4K, 1.5 or 1 024.
_NUMBER = re.compile(r"\+?(\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.0*)?(?!\w|[.,]\d| \d{3}\b)")
_PARTITION = re.compile(r"(\d{1,5})\s+(\S{1,200})")


class Header:
    def __init__(self, path: Path) -> None:
        self.sizes: dict[str, int] = {}
        self.size_problem = ""  # It matters only if the user gives no size.
        self.epoch: int | None = None
        self.time_zone = "UTC"
        self.partition_names: dict[int, str] = {}
        self._path = path
        self._comments = 0

    def read(self, line: int, comment: str) -> None:
        self._comments += 1
        if self._comments > MAX_COMMENTS:
            raise SchedbenchError(
                f"{self._path} is past the limit of {MAX_COMMENTS:,} comment lines. Remove some."
            )
        if not (entry := _ENTRY.match(comment)):
            return
        key, value = entry[1].lower(), entry[2]
        if key == "timezonestring":
            self.time_zone = value.split()[0]
        elif key == "partition":
            if match := _PARTITION.match(value):
                self.partition_names[int(match[1])] = match[2]
        elif key == "unixstarttime":
            if (epoch := _number(value)) is not None and epoch <= MAX_SECONDS:
                self.epoch = epoch
        elif problem := self._read_size(key, value):
            self.size_problem = str(line_error(self._path, line, f"{entry[1]} {problem}"))

    def _read_size(self, key: str, value: str) -> str | None:
        """N/A, -1 and 0 all mean that the size is not given here."""
        size = _number(value)
        if size is None and value[0].isdigit():
            return f"is {excerpt(value)}, which is not a whole number."
        if size and self.sizes.setdefault(key, size) != size:
            return f"is {size} here, but {self.sizes[key]} above."
        return None


def _number(value: str) -> int | None:
    return int(match[1].replace(",", "")) if (match := _NUMBER.match(value)) else None
