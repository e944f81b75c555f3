"""The answer of `schedbench what-if`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from schedbench.analysis.replay import CLOSE_SECONDS, CLOSE_SHARE, Replay
from schedbench.analysis.slurm_conf import SlurmConf
from schedbench.analysis.what_if import Cohort, Effect, Outcome, WhatIf
from schedbench.batch.spec import ORACLE
from schedbench.reporting.comparison import METHOD, ratio_cells, ratio_fields
from schedbench.reporting.document import Block, Document, Heading, Picture, Table
from schedbench.reporting.what_if_figures import draw_effects, draw_replay, draw_settings
from schedbench.reporting.wording import NOTHING, number
from schedbench.traces.caveats import caveat_figures, caveats, lack_of_users, percent

LEFT_OUT = (
    "memory", "GPUs", "node constraints and whole-node allocation", "QOS and account limits",
    "account shares", "dependencies", "advance reservations", "preemption", "downtime",
    "jobs already running at the start", "how users would react to a change",
)  # fmt: skip
VOID = "cannot be judged"
NOTICED_SHARE, NOTICED_SECONDS = 0.05, 60  # A user's mean wait must move by both to count.


def what_if_document(result: WhatIf, conf: SlurmConf | None) -> Document:
    trace, replay = result.trace, result.replay
    blocks: list[Block] = [
        f"{len(trace):,} jobs, at an offered load of {trace.load:.2f}. "
        f"The base setting is {result.base.describe()}.",
        Heading("How far to trust this"),
        *_gaps_in_the_log(result),
        *_replay_blocks(replay),
        f"The model is one pool of processors and one queue. It leaves out {', '.join(LEFT_OUT)}.",
    ]
    not_modelled = conf.not_modelled if conf else []
    if conf is None:
        blocks.append(
            "With no --slurm-conf, the base setting is only a guess at the site's own, except "
            "where --set gives it."
        )
    elif not_modelled:
        blocks.append(f"Found in slurm.conf and not modelled: {'; '.join(not_modelled)}.")
    for cohort in result.cohorts:
        blocks += _cohort_blocks(cohort)
    blocks.append(
        f"{METHOD} A change in brackets is no clear difference. A user gains or loses when their "
        f"mean wait moves by over {NOTICED_SHARE:.0%} and {NOTICED_SECONDS} s; that has no "
        "interval. Among many settings, some will look better by chance."
    )
    outcomes = [(c, each) for c in result.cohorts for each in (c.base, *c.others)]
    return Document(
        title=f"What if: {trace.name}",
        blocks=blocks,
        caveats=[caveats(trace), *(conf.notes if conf else ())]
        + [ORACLE] * any(each.setting.scheduler.is_oracle for _, each in outcomes),
        figure=partial(draw_settings, result.cohorts),
        data={
            "trace": trace.name,
            "cleaning": caveat_figures(trace) | trace.cleaning,
            "base": result.base.values,
            "replay": replay and _replay_data(replay),
            "left_out": list(LEFT_OUT),
            "not_modelled": not_modelled,
            "settings": [_overall(*pair) | _effects_data(pair[1]) for pair in outcomes],
        },
        records=[record | caveat_figures(trace) for pair in outcomes for record in _records(*pair)],
    )


def _duration(seconds: float, sign: str = "") -> str:
    size = abs(seconds)
    unit, length = ("s", 1) if size < 59.5 else ("min", 60) if size < 3570 else ("h", 3600)
    digits = 1 if unit != "s" and size < 9.95 * length else 0
    return f"{seconds / length:{sign},.{digits}f} {unit}" if size >= 0.5 else "0 s"


def _gaps_in_the_log(result: WhatIf) -> Iterator[str]:
    trace, counts = result.trace, result.trace.cleaning
    jobs = len(trace._whole)
    if wide := counts["dropped_too_wide"]:
        yield (
            f"{wide:,} of {jobs + wide:,} jobs, with {percent(trace._work_lost['too_wide'])} of "
            f"the work, are wider than the {trace.procs:,} processors. They are left out of every "
            "setting, even of a larger machine. Check --procs."
        )
    for rule, told in (
        ("changed_estimate_missing", "their true run times as estimates, which flatters it"),
        ("changed_estimate_longest", "the log's longest run time as their estimate"),
    ):
        if count := counts.get(rule):
            which = f"All {jobs:,}" if count == jobs else f"{count:,} of the {jobs:,}"
            void = " So the value of backfill cannot be judged from this log." * (2 * count > jobs)
            yield f"{which} jobs have no time limit, and backfill was told {told}.{void}"
    yield lack_of_users(trace)


def _replay_blocks(replay: Replay | None) -> Iterator[Block]:
    if replay is None:
        yield "This log records no waits, so the replay cannot be checked against what happened."
        return
    spreads = replay.spreads
    recorded, simulated = (spreads[kind]["mean"] for kind in ("recorded", "simulated"))
    advice = "The means are close, but single jobs differ"
    if abs(simulated - recorded) > CLOSE_SHARE * recorded:
        advice = "That is far off: read the results as directions at most, not as forecasts"
    elif replay.close_share == 1:
        advice = "The replay follows the log closely"
    yield (
        f"Under the base setting the mean wait is {_duration(simulated)}, where the log recorded "
        f"{_duration(recorded)}. {advice}. A job's wait is off by {_duration(replay.mean_error)} "
        f"on average, and {replay.close_share:.0%} of waits are right to within "
        f"{CLOSE_SECONDS // 60} minutes or {CLOSE_SHARE:.0%}."
    )
    yield Table(
        ["", *spreads["recorded"]],
        [[kind, *map(_duration, spread.values())] for kind, spread in spreads.items()],
        caption=f"Waits of the {len(replay.recorded):,} jobs that have one in the log.",
    )
    yield Picture("replay", "Recorded and simulated waits", partial(draw_replay, replay))


def _cohort_blocks(cohort: Cohort) -> Iterator[Block]:
    jobs, outcomes = int(cohort.base.metrics["jobs"]), [cohort.base, *cohort.others]
    which = f"the {jobs:,} jobs that fit a smaller machine" if cohort.too_wide else "all the jobs"
    yield Heading(f"Settings on {which}")
    if cohort.too_wide:
        yield (
            f"Too wide for these machines: {cohort.too_wide:,} of the jobs, with "
            f"{cohort.too_wide_work:.1%} of the work. They are left out of the base here too, so "
            "these figures do not show the cost of losing them."
        )
    header = ["setting", "slowdown", "ratio\n(95% interval)", "verdict", "mean\nwait", "p99\nwait"]
    rows = [
        [
            *(each.name, number(each.metrics["mean_bsld"])),
            *([NOTHING, VOID] if each.void else ratio_cells(each.ratio, each is cohort.base)),
            *(_duration(each.metrics[name]) for name in ("mean_wait", "p99_wait")),
            f"{each.metrics['utilization']:.3f}",
        ]
        for each in outcomes
    ]
    yield Table([*header, "util."], rows, 1, f"Each setting against the base, on {jobs:,} jobs.")
    if cohort.others:
        ending = f"-{jobs}" if cohort.too_wide else ""
        yield Picture(f"settings{ending}", "Slowdown by setting", partial(draw_settings, [cohort]))
        yield _class_table(cohort, "width", "width, in processors")
        yield _class_table(cohort, "length", "run time")
        yield _user_table(cohort) if len(cohort.base.effects["user"]) > 1 else ""
        yield Picture(f"effects{ending}", "Who gains and who loses", partial(draw_effects, cohort))


def _class_table(cohort: Cohort, kind: str, words: str) -> Table:
    def cell(effect: Effect) -> str:
        change = _duration(effect.change.value, "+")
        return change if effect.change.side(0) else f"({change})"

    classes = cohort.base.effects[kind]
    rows = [
        ["jobs", *(number(each.jobs) for each in classes)],
        ["base wait", *(_duration(each.base_wait) for each in classes)],
        *([each.name, *map(cell, each.effects[kind])] for each in cohort.others),
    ]
    caption = f"Change in mean wait by {words}. Minus is a gain; brackets mean it is not clear."
    return Table(["", *(each.group for each in classes)], rows, 1, caption)


def _user_table(cohort: Cohort) -> Table:
    def most(users: list[Effect]) -> str:
        user = max(users, key=lambda each: abs(each.change.value) * each.jobs, default=None)
        if user is None:
            return NOTHING
        return f"{user.group}: {_duration(user.base_wait)} to {_duration(user.wait)}"

    rows = []
    for outcome in cohort.others:
        moved = [
            user
            for user in outcome.effects["user"]
            if abs(user.change.value) > max(NOTICED_SECONDS, NOTICED_SHARE * user.base_wait)
        ]
        gain, lose = ([u for u in moved if u.change.value * sign > 0] for sign in (-1, 1))
        rows.append([outcome.name, most(gain), most(lose), number(len(gain)), number(len(lose))])
    caption = (
        f"Users, of {len(cohort.base.effects['user']):,}, who gain and lose. Those whose total "
        "wait moves most are named, with their mean wait before and after."
    )
    header = ["setting", "gains most", "loses most", "users\ngain", "users\nlose"]
    return Table(header, rows, 3, caption)


def _replay_data(replay: Replay) -> dict[str, Any]:
    errors = {"mean_error": replay.mean_error, "close_share": replay.close_share}
    return {"jobs": len(replay.recorded), **replay.spreads, **errors}


def _identity(cohort: Cohort, outcome: Outcome) -> dict[str, Any]:
    return {"setting": outcome.name, **outcome.setting.values, "too_wide": cohort.left_out}


def _overall(cohort: Cohort, outcome: Outcome) -> dict[str, Any]:
    ratio = ratio_fields(outcome.ratio, outcome is cohort.base)
    ratio |= {"verdict": VOID} if outcome.void else {}
    return _identity(cohort, outcome) | ratio | outcome.metrics


def _effect_data(effect: Effect) -> dict[str, Any]:
    waits = {"base_mean_wait": effect.base_wait, "mean_wait": effect.wait}
    change = dict(zip(("change", "change_low", "change_high"), effect.change, strict=True))
    return {"group": effect.group, "jobs": effect.jobs} | waits | change


def _effects_data(outcome: Outcome) -> dict[str, Any]:
    return {f"by_{kind}": [*map(_effect_data, each)] for kind, each in outcome.effects.items()}


def _records(cohort: Cohort, outcome: Outcome) -> Iterator[dict[str, Any]]:
    identity = _identity(cohort, outcome)
    yield identity | {"by": "all", "group": "all"} | _overall(cohort, outcome)
    for kind, effects in outcome.effects.items():
        for effect in effects:
            yield identity | {"by": kind} | _effect_data(effect)
