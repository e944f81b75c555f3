"""Text on charts."""

import textwrap

from schedbench.reporting.handouts.handout import printable

WAIT_TICKS = {"1 min": 60, "10 min": 600, "1 h": 3600, "10 h": 36_000, "100 h": 360_000}


def label(name: str, length: int = 44) -> str:
    """A name that leaves a figure room for its data: on two lines at most, or else cut short."""
    name = printable(name)
    if " " in name:
        return textwrap.fill(name, length, max_lines=2, placeholder="...")
    return name if len(name) <= length else "..." + name[3 - length :]
