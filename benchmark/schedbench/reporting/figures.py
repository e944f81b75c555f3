"""One look for every figure, and the same bytes from the same data."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.console import note_once
from schedbench.errors import SchedbenchError
from schedbench.storage import write_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.axis import Axis as Axis
    from matplotlib.figure import Figure as Figure
    from matplotlib.layout_engine import LayoutEngine
else:  # Matplotlib is optional and slow to import, so only drawing imports it.
    Axes = Axis = Figure = Any

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#8C8C8C"
MARKERS = "osD^vPX"
WIDTH = 8.4  # inches: GitHub's column, at which 10-point text is as large as the page's own
FORMATS = (".png", ".svg", ".pdf")
_NO_GLYPH = re.compile("Glyph .* missing from|Matplotlib currently does not support")
_BOXES = (
    "The figures' font lacks some signs of a name, and draws boxes in their place. Tables have the "
    "whole name. The font has the Latin, Greek and Cyrillic letters."
)

Drawing = Callable[[Figure], None]  # It may set the figure's height, and adds its own axes.


def render(draw: Drawing, suffix: str = ".svg") -> bytes:
    import matplotlib.style
    from cycler import cycler
    from matplotlib import figure as figures

    style: dict[str, Any] = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "figure.labelsize": 10,
        "grid.color": "#E6E6E6",
        "legend.frameon": False,
        "svg.hashsalt": "schedbench",
        "text.parse_math": False,  # A $ in a user's name is a dollar sign.
    }
    undated = {".svg": {"Date": None, "Creator": None}, ".pdf": {"CreationDate": None}}
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", style]), warnings.catch_warnings(record=True) as said:
        warnings.filterwarnings("always", _NO_GLYPH.pattern)
        figure = figures.Figure(figsize=(WIDTH, 4.2), layout=_rounded_layout())
        draw(figure)
        figure.savefig(buffer, format=suffix[1:], dpi=130, metadata=undated.get(suffix))
    for text in (str(warning.message) for warning in said):
        note_once(_BOXES if _NO_GLYPH.match(text) else f"While drawing a figure: {text}")
    return _steady(buffer.getvalue().decode()).encode() if suffix == ".svg" else buffer.getvalue()


def _rounded_layout() -> "LayoutEngine":
    """The solver's last bits differ between CPUs, so they must not reach the picture."""
    from matplotlib.layout_engine import ConstrainedLayoutEngine
    from matplotlib.transforms import Bbox

    class Rounded(ConstrainedLayoutEngine):
        def execute(self, fig: Figure) -> None:
            super().execute(fig)
            for axes in fig.axes:
                # Rounding twice keeps a value that lies exactly halfway on one side.
                corners = axes.get_position(original=True).get_points().round(7).round(4)
                axes.set_position(Bbox(corners))
                axes.set_in_layout(True)

    return Rounded()


def _steady(svg: str) -> str:
    """Coordinates to a hundredth of a point, and ids counted off, not hashed from coordinates."""

    def rounded(found: re.Match[str]) -> str:
        return re.sub(r"-?\d+\.\d+", lambda n: f"{round(float(n[0]), 2) + 0.0:g}", found[0])

    svg = re.sub(r'\s(?:d|x|y|width|height)="[^"]*"|translate\([^)]*\)', rounded, svg)
    ids: dict[str, str] = {}
    hashed = r'(?:(?<=id=")|(?<=#))(?:[pmh]|C\w+_|image)[0-9a-f]{10}\b'
    return re.sub(hashed, lambda found: ids.setdefault(found[0], f"id{len(ids)}"), svg)


def with_notes(draw: Drawing, notes: Sequence[str]) -> Drawing:
    """The figure above some small print, which then goes wherever it goes."""

    def draw_both(figure: Figure) -> None:
        draw(figure)
        lines = [line for note in notes for line in textwrap.wrap(printable(note), 150)]
        figure.set_figheight(figure.get_figheight() + 0.12 * len(lines))
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7, color="#555555")

    return draw_both


def printable(text: str) -> str:
    """The text on one line, and with nothing that a terminal would obey."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def figure_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise SchedbenchError(f"Cannot draw to {path}: its name must end in {', '.join(FORMATS)}.")
    return path.suffix.lower()


def save_figure(draw: Drawing, path: Path) -> None:
    write_file(path, render(draw, figure_format(path)))


def log_scale(axis: Axis) -> None:
    """Make an axis logarithmic, with plain numbers. Call it once the data is drawn."""
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = sorted(axis.get_view_interval())
    span = high / low
    steps = (1,) if span > 300 else (1, 3) if span > 30 else (1, 2, 5) if span > 5 else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps)) if span > 3 else MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


TICKS_NEAR_ONE = (0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 3)  # for ratios
WAIT_TICKS = {"1 min": 60, "10 min": 600, "1 h": 3600, "10 h": 36_000, "100 h": 360_000}


def label(name: str, inches: float = 2.8, lines: int = 1) -> str:
    """A name that leaves a figure room for its data. It is cut in the middle, if it must be,
    since names differ at either end."""
    name = printable(name)
    if inches_of(name) <= inches:
        return name
    if lines > 1 and " " in name:
        first, *rest = textwrap.wrap(name, int(len(name) * inches / inches_of(name)) or 1)
        return f"{label(first, inches)}\n{label(' '.join(rest), inches, lines - 1)}"
    kept = min(len(name) // 2, 40)
    while inches_of(cut := f"{name[:kept]}…{name[len(name) - kept :]}") > inches:
        kept -= 1
    return cut


def inches_of(text: str) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    return text_to_path.get_text_width_height_descent(text, FontProperties(size=10), False)[0] / 72


def legend_above(figure: Figure, across: int = 6) -> None:
    """Add a legend with one entry for each different label in the figure."""
    every = (zip(*axes.get_legend_handles_labels()[::-1], strict=True) for axes in figure.axes)
    if entries := {name: handle for pairs in every for name, handle in pairs}:
        tight = {"ncols": min(across, len(entries)), "columnspacing": 1, "handletextpad": 0.3}
        figure.legend(entries.values(), entries, loc="outside upper center", **tight)


def panels(figure: Figure, count: int, across: int, height: float) -> list[Axes]:
    """A grid of `count` panels, each `height` inches high, with room for a legend."""
    rows = -(-count // across)
    figure.set_figheight(0.8 + height * max(1, rows))
    return [figure.add_subplot(rows, min(across, count), n + 1) for n in range(count)]


def draw_shares(axes: Axes, values: Ints | Floats, name: str) -> None:
    """A cumulative distribution over jobs, from quantiles so that large logs stay light."""
    shares = np.linspace(0, 1, 1001)
    quantiles = np.quantile(values, shares, method="inverted_cdf")
    axes.step(quantiles, 100 * shares, where="post", label=name)
    axes.set(ylabel="Jobs up to this (%)", ylim=(0, 102))
