"""Pictures of a schedule. Their size does not grow with the number of jobs."""

from dataclasses import replace
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.batch.allocation import Spans, allocate
from schedbench.core.explanation import Explained, overtook
from schedbench.core.schedule import Schedule
from schedbench.reporting.figures import COLOURS, WAIT_TICKS, Axes, Figure, label
from schedbench.traces.log import DAY
from schedbench.traces.trace import COLUMNS

MAX_RECTANGLES = 3000  # Past this, a Gantt chart is sampled on a grid of pixels.
PIXELS = (500, 900)
PERIODS = 300
_KILLED = "red"


def draw_gantt(schedule: Schedule, figure: Figure) -> None:
    from matplotlib import colormaps, rcParams
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import LogNorm

    trace, spans, axes = schedule.trace, allocate(schedule), figure.subplots()
    origin, unit = _time_axis(axes, schedule)
    row, *times = (each[spans.job] for each in schedule.runs)
    left, right = ((each - origin) / unit for each in times)
    waits, killed = np.maximum(schedule.wait[row], 60), spans.job >= len(trace)
    longest = max(3600, waits.max())
    colours: dict[str, Any] = {
        "norm": LogNorm(60, longest),
        "cmap": colormaps[rcParams["image.cmap"]].with_extremes(over=_KILLED),
    }
    waits = np.where(killed, 2 * longest, waits)
    extent = (0, right.max(), 0, trace.nodes)
    if len(waits) <= MAX_RECTANGLES:
        corners = [(left, spans.low), (right, spans.low), (right, spans.high), (left, spans.high)]
        boxes = np.transpose(corners, (2, 0, 1))
        axes.add_collection(PolyCollection(list(boxes), array=waits, **colours, ec="white", lw=0.2))
    else:
        image = _sampled(waits, left / right.max(), right / right.max(), spans, trace.nodes)
        image = np.ma.masked_equal(image, 0)
        axes.imshow(
            image, **colours, extent=extent, origin="lower", aspect="auto", interpolation="none"
        )
    axes.set(ylim=extent[2:], ylabel=_node_name(schedule))
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_title(_title(schedule) + (f"\nKilled trials are {_KILLED}" if killed.any() else ""))
    axes.grid(False)
    bar = figure.colorbar(
        (axes.images or axes.collections)[0], label="The job's wait", extend="min"
    )
    ticks = {name: seconds for name, seconds in WAIT_TICKS.items() if seconds <= longest}
    bar.set_ticks(list(ticks.values()), labels=list(ticks))
    bar.minorticks_off()


def draw_wait(schedule: Schedule, job: Explained, axes: Axes) -> None:
    """The part of a Gantt chart in which one job waits."""
    from matplotlib.collections import PolyCollection

    trace, row = schedule.trace, int(np.flatnonzero(schedule.trace.job_id == job.job)[0])
    origin, margin = int(trace.submit[row]), max(job.wait, 600) // 6
    first, last = origin - margin, origin + job.wait + margin
    rows = np.flatnonzero((schedule.start < last) & (schedule.end > first))
    columns = {name: getattr(trace, name)[rows] for name in COLUMNS}
    spans = allocate(Schedule(replace(trace, **columns, _source=None), schedule.start[rows]))
    name, unit = _unit_for(last - first)
    of_span = rows[spans.job]
    left, right = ((t[of_span] - origin) / unit for t in (schedule.start, schedule.end))
    corners = [(left, spans.low), (right, spans.low), (right, spans.high), (left, spans.high)]
    boxes, later = np.transpose(corners, (2, 0, 1)), overtook(schedule, row)[of_span]
    many = len(boxes) > MAX_RECTANGLES
    for title, colour, own in (
        ("other jobs", "#C8C8C8", ~later & (of_span != row)),
        ("jobs that overtook it", COLOURS[4], later),
        ("the job", COLOURS[0], of_span == row),
    ):
        shapes = PolyCollection(list(boxes[own]), label=title, fc=colour, ec="white")
        axes.add_collection(shapes).set(rasterized=many, linewidth=0 if many else 0.2)
    for time, style_of_line, title in ((0, "--", "it arrives"), (job.wait, "-", "it starts")):
        axes.axvline(time / unit, color="black", linestyle=style_of_line, linewidth=1, label=title)
    axes.set(xlim=((first - origin) / unit, (last - origin) / unit), ylim=(0, trace.nodes))
    axes.set(xlabel=f"{name} from its arrival", ylabel=_node_name(schedule))
    axes.grid(False)


def draw_timeline(schedule: Schedule, figure: Figure) -> None:
    trace, (busy, queue) = schedule.trace, figure.subplots(2, sharex=True)
    origin, unit = _time_axis(queue, schedule)
    edges = np.linspace(origin, schedule.end.max(), PERIODS + 1)
    used, _ = levels(schedule.start, schedule.end, trace.width, edges)
    mean, peak = levels(trace.submit, schedule.start, np.ones_like(trace.width), edges)
    shown = (edges - origin) / unit
    busy.stairs(100 * used / trace.procs, shown, fill=True)
    busy.set(ylabel="Utilization (%)", ylim=(0, 100), title=_title(schedule))
    queue.stairs(peak, shown, fill=True, color=COLOURS[1], alpha=0.3, label="peak")
    queue.stairs(mean, shown, fill=True, color=COLOURS[1], label="mean")
    queue.set(ylabel="Jobs waiting", ylim=(0, 1.25 * max(peak.max(), 1)))
    queue.yaxis.get_major_locator().set_params(integer=True)
    queue.legend(loc="upper right", ncols=2, borderpad=0)


def levels(begin: Ints, end: Ints, amount: Ints, edges: Floats) -> tuple[Floats, Floats]:
    """The mean and the peak, in each period, of a sum of amounts held from `begin` to `end`."""
    times, instant = np.unique(np.concatenate([edges, begin, end]), return_inverse=True)
    level = np.cumsum(np.bincount(instant, np.concatenate([0 * edges, amount, -amount])))[:-1]
    firsts = np.searchsorted(times, edges[:-1])
    area = np.add.reduceat(level * np.diff(times), firsts)
    return area / np.diff(edges), np.maximum.reduceat(level, firsts)


def _sampled(values: Ints, left: Floats, right: Floats, spans: Spans, nodes: int) -> Ints:
    """The value at each pixel's centre, or 0. Rectangles never overlap, so their corners sum up."""
    rows, columns = PIXELS

    def pixel(share: Floats, count: int) -> Ints:
        return np.ceil(share * count - 0.5).astype(np.int64)

    corners = np.zeros((rows + 1, columns + 1), np.int64)
    for node, node_sign in ((spans.low, 1), (spans.high, -1)):
        for time, time_sign in ((left, 1), (right, -1)):
            place = pixel(node / nodes, rows), pixel(time, columns)
            np.add.at(corners, place, node_sign * time_sign * values)
    return corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]


def _time_axis(axes: Axes, schedule: Schedule) -> tuple[int, int]:
    """Label the axis, and return its origin and its unit in seconds."""
    origin = int(schedule.trace.submit.min())
    span = int(schedule.end.max()) - origin
    name, unit = _unit_for(span)
    axes.set(xlabel=f"{name} from the first submission", xlim=(0, span / unit))
    return origin, unit


def _unit_for(span: int) -> tuple[str, int]:
    units = (("Days", DAY), ("Hours", 3600))
    return next((each for each in units if span >= 3 * each[1]), ("Minutes", 60))


def _node_name(schedule: Schedule) -> str:
    return "Processor" if schedule.trace.nodes == schedule.trace.procs else "Node"


def _title(schedule: Schedule) -> str:
    trace = schedule.trace
    return f"{label(trace.name)}: {len(trace):,} jobs on {trace.procs:,} processors"
