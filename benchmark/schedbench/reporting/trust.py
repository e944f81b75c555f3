"""How far a replay can be trusted: said first, and in the same way for a log and for a site."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from schedbench.core.effects import VOID
from schedbench.core.replay import CLOSE_SECONDS, CLOSE_SHARE, Replay
from schedbench.reporting.document import Alert, Block, Items, Picture, Table, bold
from schedbench.reporting.figures import COLOURS, WAIT_TICKS, Drawing, Figure, draw_shares
from schedbench.reporting.wording import NOTHING, duration
from schedbench.traces.log import DAY

NO_VERDICT = "no verdict"
FAR_OFF = "The replay is far off the recorded waits, so no verdicts are given."
SHOWN_GROUPS = 10
_SIDES = {"recorded": "recorded", "simulated": "replayed"}
_POINTERS = {  # from Slurm's Reason to what a replay lacks
    "Dependency|BeginTime|JobHeld|JobArrayTaskLimit": "dependencies and holds: export Eligible",
    "QOS|Assoc|Max.*Per|Limit": "limits: a site's qos.txt, assoc.txt and AccountingStorageEnforce",
    "NotAvail|Reservation|Down|Inactive": "maintenance: a site's reservations.txt and events.txt",
    "Licenses|BurstBuffer": "licences or burst buffers, which are not modelled",
    "": "busy nodes: check the partitions, and their memory and GPUs",
}


def is_far_off(replay: Replay | None) -> bool:
    return replay is not None and replay.is_far_off


def marked(draw: Drawing, replay: Replay | None) -> Drawing:
    def draw_marked(figure: Figure) -> None:
        draw(figure)
        figure.set_figheight(figure.get_figheight() + 0.3)
        figure.suptitle(FAR_OFF, color=COLOURS[1], fontweight="bold", fontsize=11)

    return draw_marked if is_far_off(replay) else draw


def void_blocks(reasons: Mapping[str, Sequence[str]]) -> Iterator[Block]:
    """A list of the settings that cannot be judged, from each one's `reasons`."""
    if texts := [f"{name} {VOID}. {' '.join(own)}" for name, own in reasons.items() if own]:
        yield Items(texts)


def trust_blocks(replay: Replay | None) -> Iterator[Block]:
    if replay is None:
        yield "This log records no waits, so the replay cannot be checked against what happened."
        return
    spreads, nobody, correlation = replay.spreads, replay.if_nobody_waits, replay.correlation
    if replay.is_far_off:
        why = (
            f"Its mean wait is off by over {CLOSE_SHARE:.0%}."
            if replay.misses_the_mean
            else "Job by job, it is no closer than predicting no waiting at all."
        )
        yield Alert(f"{bold(FAR_OFF)} {why}")
    yield (
        f"In the replay the mean wait is {duration(spreads['simulated']['mean'])}, where the log "
        f"recorded {duration(spreads['recorded']['mean'])}. A job's wait is off by "
        f"{duration(replay.mean_error)} on average, and {replay.close_share:.0%} of the waits are "
        f"right to within {CLOSE_SECONDS // 60} minutes or {CLOSE_SHARE:.0%}. For scale, "
        f"a guess that no job waits would be off by {duration(nobody.mean_error)} on average, and "
        f"right for {nobody.close_share:.0%} of the jobs."
        + ("" if correlation is None else f" The two sets of waits correlate at {correlation:.2f}.")
    )
    yield Table(
        ["", *spreads["recorded"]],
        [[_SIDES[kind], *map(duration, spread.values())] for kind, spread in spreads.items()],
        caption=f"Waits of the {len(replay.recorded):,} jobs that have one in the log.",
    )
    yield from (
        _by_group(replay, kind) for kind, each in replay.groupings.items() if len(each.names) > 1
    )
    yield Picture(
        "replay", "Recorded and replayed waits", marked(partial(draw_replay, replay), replay)
    )
    if replay.is_far_off and replay.recorded.any():
        yield _reasons(replay)


def _by_group(replay: Replay, kind: str) -> Table:
    groups, rows = replay.by(kind), []
    for name, own in list(groups.items())[:SHOWN_GROUPS]:
        recorded, simulated = own.recorded.mean(), own.simulated.mean()
        rows.append(
            [
                *(name, f"{len(own.recorded):,}", duration(recorded), duration(simulated)),
                f"{simulated / recorded - 1:+.0%}" if recorded >= 1 else NOTHING,
                duration(own.mean_error),
                "far off" if own.is_far_off else "",
            ]
        )
    header = [kind, "jobs", "recorded\nmean wait", "replayed\nmean wait", "error of\nthe mean"]
    header += ["mean error\nof one job", ""]
    cut = f": the {SHOWN_GROUPS} of {len(groups):,} that waited most"
    return Table(header, rows, caption=f"By {kind}{cut if len(groups) > SHOWN_GROUPS else ''}.")


def _reasons(replay: Replay) -> Block:
    if not replay.reasons:
        return "The log has no Reason column, which would show what the replay lacks."
    total, ranked = (
        sum(replay.reasons.values()),
        sorted(replay.reasons.items(), key=lambda e: -e[1]),
    )
    rows = [
        (
            name or "None",
            next(v for k, v in _POINTERS.items() if re.search(k, name)),
            f"{wait / total:.0%}",
        )
        for name, wait in ranked[:SHOWN_GROUPS]
    ]
    caption = "The recorded waiting, by the last Reason that Slurm gave each job."
    return Table(("Reason", "it points to", "share"), rows, 2, caption)


def trust_data(replay: Replay) -> dict[str, Any]:
    def errors(own: Replay) -> dict[str, Any]:
        nobody = own.if_nobody_waits
        return {
            "jobs": len(own.recorded),
            "mean_error": own.mean_error,
            "close_share": own.close_share,
            "if_nobody_waits": {"mean_error": nobody.mean_error, "close_share": nobody.close_share},
        }

    groups = {
        f"by_{kind.lower()}": [
            {"group": name, "mean_wait": float(own.simulated.mean())}
            | {"recorded_mean_wait": float(own.recorded.mean()), "far_off": own.is_far_off}
            | errors(own)
            for name, own in replay.by(kind).items()
        ]
        for kind in replay.groupings
    }
    whole = {
        "correlation": replay.correlation,
        "far_off": replay.is_far_off,
        "reasons": replay.reasons,
    }
    return errors(replay) | replay.spreads | whole | groups


PERIODS = 60


def draw_replay(replay: Replay, figure: Figure) -> None:
    figure.set_figheight(3.2)
    spread, course = figure.subplots(1, 2)
    unit, length = ("Days", DAY) if np.ptp(replay.submit) > 2 * DAY else ("Hours", 3600)
    days = (replay.submit - replay.submit[0]) / length
    jobs, edges = np.histogram(days, min(PERIODS, 1 + len(days) // 15), range=(0, days[-1] or 1))
    for name, waits in (("recorded", replay.recorded), ("replayed", replay.simulated)):
        draw_shares(spread, waits, name)
        totals = np.histogram(days, edges, weights=waits / 3600)[0]
        course.stairs(totals / np.where(jobs, jobs, np.nan), edges, baseline=None, linewidth=1.4)
    spread.set_xscale("symlog", linthresh=60, linscale=0.7)
    longest = max(replay.recorded.max(), replay.simulated.max(), 60)
    spread.set_xticks([0, *WAIT_TICKS.values()], ["0", *WAIT_TICKS])
    spread.minorticks_off()
    spread.set(xlabel="Wait", xlim=(-5, 1.2 * longest))
    spread.legend(loc="lower right")
    course.set(
        xlabel=f"{unit} from the first submission", ylabel="Mean wait (hours)", ylim=(0, None)
    )
