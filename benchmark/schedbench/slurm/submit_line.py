"""The options of a job's SubmitLine that a replay uses. The rest may hold secrets."""

import re
from collections.abc import Collection

_TARGET = r"\d+(_(\d+|\*))?(\+\d+)?"
_TERM = rf"(after(any|ok|notok|corr)?(:{_TARGET})+|singleton|\d+)"
_VALUED = {  # each option's short form, and the part of its value to keep
    "dependency": ("d", rf"(?P<kept>{_TERM}([,?]{_TERM})*)"),
    "array": ("a", r"[\d,:-]*(?P<kept>%\d{1,9})"),
    "partition": ("p", r"(?P<kept>[^,\s]+(,[^,\s]+)+)"),
}
_PATTERNS = {
    name: re.compile(rf"""(?<!\S)(--{name}[= ]|-{short} ?)['"]?{value}['"]?(?!\S)""")
    for name, (short, value) in _VALUED.items()
}
_SWITCHES = {
    "begin": re.compile(r"(?<!\S)(--begin|-b|--hold|-H)(?![a-z]+-)"),
    "no-requeue": re.compile(r"(?<!\S)--no-requeue(?!\S)"),
    "requeue": re.compile(r"(?<!\S)--requeue(?!\S)"),
}


def parsed(line: str, partitions: Collection[str]) -> str:
    """The options in one spelling, which reads back as itself. `--begin` stands for a hold too."""
    line, options = re.split(r"(?<!\S)--wrap\b", line)[0], []
    for name, pattern in _PATTERNS.items():
        values = [found["kept"] for found in pattern.finditer(line)]
        if name == "partition":
            values = [each for each in values if {*each.split(",")} <= {*partitions}]
        options += [f"--{name}={value}" for value in values[:1]]
    return " ".join(
        options + [f"--{name}" for name, test in _SWITCHES.items() if test.search(line)]
    )


def option(options: str, name: str) -> str:
    """One value from what `parsed` returned, or nothing."""
    return found[1] if (found := re.search(rf"--{name}=(\S+)", options)) else ""
