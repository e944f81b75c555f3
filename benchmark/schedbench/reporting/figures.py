"""One look for every figure, and the same bytes from the same data."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedbench.errors import SchedbenchError
from schedbench.storage import write_file

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#8C8C8C"
MARKERS = "osD^vPX"
WIDTH = 8.4  # inches: GitHub's column, at which 10-point text is as large as the page's own
FORMATS = (".png", ".svg", ".pdf")

Drawing = Callable[["Figure"], None]  # It may set the figure's height, and adds its own axes.


def render(draw: Drawing, suffix: str = ".svg") -> bytes:
    import matplotlib.style
    from cycler import cycler
    from matplotlib.figure import Figure

    style: dict[str, Any] = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "grid.color": "#E6E6E6",
        "legend.frameon": False,
        "svg.hashsalt": "schedbench",
        "text.parse_math": False,  # A $ in a user's name is a dollar sign.
    }
    undated = {".svg": {"Date": None, "Creator": None}, ".pdf": {"CreationDate": None}}
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", style]):
        figure = Figure(figsize=(WIDTH, 4.2), layout="constrained")
        draw(figure)
        figure.savefig(buffer, format=suffix[1:], dpi=130, metadata=undated.get(suffix))
    return buffer.getvalue()


def figure_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise SchedbenchError(f"Cannot draw to {path}: its name must end in {', '.join(FORMATS)}.")
    return path.suffix.lower()


def save_figure(draw: Drawing, path: Path) -> None:
    write_file(path, render(draw, figure_format(path)))


def log_scale(axis: "Axis") -> None:
    """Make an axis logarithmic, with plain numbers. Call it once the data is drawn."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = sorted(axis.get_view_interval())
    span = high / low
    steps = (1,) if span > 300 else (1, 3) if span > 30 else (1, 2, 5) if span > 5 else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
