"""Text on charts."""

import textwrap

from schedbench.reporting.figures import printable

WAIT_TICKS = {"1 min": 60, "10 min": 600, "1 h": 3600, "10 h": 36_000, "100 h": 360_000}


def label(name: str, inches: float = 2.8, lines: int = 1) -> str:
    """A name that leaves a figure room for its data. It is cut in the middle, if it must be,
    since names differ at either end."""
    name = printable(name)
    if _inches(name) <= inches:
        return name
    if lines > 1 and " " in name:
        first, *rest = textwrap.wrap(name, int(len(name) * inches / _inches(name)) or 1)
        return f"{label(first, inches)}\n{label(' '.join(rest), inches, lines - 1)}"
    kept = min(len(name) // 2, 40)
    while _inches(cut := f"{name[:kept]}…{name[len(name) - kept :]}") > inches:
        kept -= 1
    return cut


def _inches(text: str) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    return text_to_path.get_text_width_height_descent(text, FontProperties(size=10), False)[0] / 72
