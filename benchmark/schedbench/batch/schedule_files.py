"""A schedule as files: tables for other tools, and pictures."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from schedbench.arrays import frame_of
from schedbench.batch.allocation import allocate
from schedbench.batch.schedule_figures import draw_gantt, draw_timeline
from schedbench.core.schedule import Schedule
from schedbench.reporting.figures import figure_format, render, with_notes
from schedbench.storage import check_outputs, replacing
from schedbench.traces.caveats import caveats
from schedbench.traces.swf_writer import write_swf

Target = str | os.PathLike[str] | None


def save_schedule(
    schedule: Schedule,
    *,
    csv: Target = None,
    swf: Target = None,
    evalys: Target = None,
    gantt: Target = None,
    timeline: Target = None,
) -> None:
    """Write the files that are named. None is replaced until all are ready.

    A file that the trace or a method was read from is refused, and so is one name for two outputs.

    Args:
        csv: The table of `Schedule.to_frame`.
        swf: The trace with its simulated waits, in the Standard Workload Format.
        evalys: The jobs CSV that `evalys.jobset.JobSet.from_csv` reads.
        gantt: A Gantt chart, as .png, .svg or .pdf.
        timeline: Utilization and queue length over time, as .png, .svg or .pdf.
    """
    targets = (csv, swf, evalys, gantt, timeline)
    inputs = [*schedule.trace._files, *schedule._files]
    check_outputs([Path(each) for each in targets if each is not None], inputs)
    writers: list[tuple[Target, Callable[[Path], object]]] = [
        (csv, lambda path: schedule.to_frame().to_csv(path, index=False, compression=None)),
        (swf, partial(write_swf, schedule.trace, waits=schedule.wait)),
        (evalys, partial(_write_evalys, schedule)),
    ]
    for target, draw in ((gantt, draw_gantt), (timeline, draw_timeline)):
        if target is not None:
            drawing = with_notes(partial(draw, schedule), [caveats(schedule.trace)])
            picture = render(drawing, figure_format(Path(target)))
            writers.append((target, partial(Path.write_bytes, data=picture)))
    with ExitStack() as stack:
        for target, write in writers:
            if target is not None:
                write(stack.enter_context(replacing(Path(target))))


def _write_evalys(schedule: Schedule, path: Path) -> None:
    trace, spans = schedule.trace, allocate(schedule)
    bounds = zip(spans.low.tolist(), (spans.high - 1).tolist(), strict=True)
    texts = [f"{first}-{last}" if first < last else str(first) for first, last in bounds]
    ends = np.cumsum(np.bincount(spans.job)[: len(trace)]).tolist()
    turnaround = schedule.wait + trace.run
    columns = {
        "job_id": trace.job_id,
        "workload_name": "w0",
        "submission_time": trace.submit,
        "requested_number_of_resources": trace._need,
        "requested_time": trace.estimate,
        "success": 1,
        "starting_time": schedule.start,
        "execution_time": trace.run,
        "finish_time": schedule.end,
        "waiting_time": schedule.wait,
        "turnaround_time": turnaround,
        "stretch": turnaround / trace.run,
        "allocated_resources": [" ".join(texts[a:b]) for a, b in pairwise([0, *ends])],
    }
    frame_of(columns).to_csv(path, index=False)
