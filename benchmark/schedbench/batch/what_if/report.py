"""The answer of `schedbench what-if`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from schedbench.batch.comparison.outcome import waste
from schedbench.batch.spec import ORACLE
from schedbench.batch.what_if.measuring import Cohort, Measured, Trials
from schedbench.core.effects import NOTICED_SHARE, VOID
from schedbench.core.replay import NOTICED_SECONDS, Replay
from schedbench.core.statistics import Interval
from schedbench.reporting.document import Alert, Block, Document, Heading, Picture, Table
from schedbench.reporting.effects import MAX_ROWS, effect_blocks, effects_data, setting_records
from schedbench.reporting.figures import Figure
from schedbench.reporting.names import Names
from schedbench.reporting.ratios import METHOD, ROW_HEIGHT, draw_ratios, ratio_cells, ratio_fields
from schedbench.reporting.trust import (
    FAR_OFF,
    NO_VERDICT,
    is_far_off,
    marked,
    trust_blocks,
    trust_data,
    void_blocks,
)
from schedbench.reporting.wording import NOTHING, duration, number
from schedbench.traces.caveats import caveat_figures, caveats, lack_of_users, percent

LEFT_OUT = (
    "memory", "GPUs", "node constraints and whole-node allocation", "QOS and account limits",
    "account shares", "dependencies", "advance reservations", "preemption", "downtime",
    "jobs already running at the start", "how users would react to a change",
)  # fmt: skip
USE_A_SITE = (
    "This log has several partitions or some GPUs, and one pool then misses most of the waiting. "
    "If it is Slurm's, export it with `schedbench export-site DIR`, and give that folder to "
    "`what-if`."
)


def what_if_document(
    result: Trials, not_modelled: list[str] | None, notes: Sequence[str], names: Names
) -> Document:
    """The report of a what-if on a log. `not_modelled` is None if there was no slurm.conf."""
    result = replace(result, cohorts=[_renamed(cohort, names) for cohort in result.cohorts])
    trace, replay = result.trace, names.in_replay(result.replay)
    far_off = is_far_off(replay)
    blocks: list[Block] = [
        f"{len(trace):,} jobs, at an offered load of {trace.load:.2f}. "
        f"The base setting is {result.base.describe()}.",
        Heading("How far to trust this"),
        *_gaps_in_the_log(result),
        *trust_blocks(replay),
        Alert(USE_A_SITE) if result.is_a_site else "",
        f"The model is one pool of processors and one queue. It leaves out {', '.join(LEFT_OUT)}.",
    ]
    if not_modelled is None:
        blocks.append(
            "With no --slurm-conf, the base setting is only a guess at the site's own, except "
            "where --set gives it."
        )
    elif not_modelled:
        blocks.append(f"Found in slurm.conf and not modelled: {'; '.join(not_modelled)}.")
    for cohort in result.cohorts:
        blocks += _cohort_blocks(cohort, replay)
    blocks.append(
        f"{METHOD} Figures are of the log as recorded, and intervals also rest on "
        f"{result.runs - 1} replicates with slightly moved submit times. A change in brackets is "
        "no clear difference. A user gains or loses when their mean wait moves by over "
        f"{NOTICED_SHARE:.0%} and {NOTICED_SECONDS} s in every run. Among many settings, some will "
        "look better by chance."
    )
    outcomes = [(c, each) for c in result.cohorts for each in (c.base, *c.others)]
    keys = [{"setting": e.name, **e.setting.values, "too_wide": c.left_out} for c, e in outcomes]
    settings = [
        key | _setting_data(each, each is cohort.base, far_off)
        for key, (cohort, each) in zip(keys, outcomes, strict=True)
    ]
    return Document(
        title=f"What if: {trace.name}",
        blocks=blocks,
        caveats=[caveats(trace), *notes]
        + ([FAR_OFF] if far_off else [])
        + ([ORACLE] if any(each.setting.scheduler.is_oracle for _, each in outcomes) else []),
        figure=marked(partial(draw_settings, result.cohorts, not far_off), replay),
        data={
            "trace": trace.name,
            "cleaning": caveat_figures(trace) | trace.cleaning,
            "base": result.base.values,
            "runs": result.runs,
            **names.key,
            "replay": replay and trust_data(replay),
            "left_out": list(LEFT_OUT),
            "advice": USE_A_SITE if result.is_a_site else "",
            "not_modelled": not_modelled or [],
            "settings": settings,
        },
        records=lambda: [
            record | caveat_figures(trace)
            for setting, key in zip(settings, keys, strict=True)
            for record in setting_records(setting, key)
        ],
    )


def _renamed(cohort: Cohort, names: Names) -> Cohort:
    every = (cohort.base, *cohort.others)
    base, *others = (replace(each, effects=names.in_effects(each.effects)) for each in every)
    return replace(cohort, base=base, others=others)


def _gaps_in_the_log(result: Trials) -> Iterator[str]:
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
            yield f"{which} jobs have no time limit, and backfill was told {told}."
    yield lack_of_users(trace)


def _cohort_blocks(cohort: Cohort, replay: Replay | None) -> Iterator[Block]:
    judged = not is_far_off(replay)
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
            *_verdict(each, each is cohort.base, judged),
            *(duration(each.metrics[name]) for name in ("mean_wait", "p99_wait")),
            f"{each.metrics['utilization']:.3f}",
        ]
        if not each.reasons
        else [each.name, NOTHING, NOTHING, VOID, *[NOTHING] * 3]
        for each in outcomes
    ]
    yield Table([*header, "util."], rows, 1, f"Each setting against the base, on {jobs:,} jobs.")
    yield waste({each.name: each.metrics for each in outcomes})
    yield from void_blocks({each.name: each.reasons for each in cohort.others})
    if modelled := [each for each in cohort.others if not each.reasons]:
        ending = f"-{jobs}" if cohort.too_wide else ""
        effects = {each.name: each.effects for each in modelled}
        settings = marked(partial(draw_settings, [cohort], judged), replay)
        yield Picture(f"settings{ending}", "Slowdown by setting", settings)
        best = sorted(modelled, key=lambda each: each.ratio.value)[:MAX_ROWS]
        yield from effect_blocks(effects, {each.name for each in best}, replay, f"effects{ending}")


def _verdict(outcome: Measured, is_base: bool, judged: bool) -> Sequence[str]:
    ratio, verdict = ratio_cells(outcome.ratio, is_base)
    return ratio, verdict if judged or is_base else NO_VERDICT


def _setting_data(outcome: Measured, is_base: bool, far_off: bool) -> dict[str, Any]:
    ratio = ratio_fields(outcome.ratio, is_base)
    ratio |= {"verdict": NO_VERDICT} if far_off and not is_base else {}
    figures = ratio | outcome.metrics
    if outcome.reasons:
        figures = dict.fromkeys(figures) | {"verdict": VOID}
    effects = effects_data(outcome.effects, bool(outcome.reasons), not far_off)
    return figures | {"reason": " ".join(outcome.reasons)} | effects


def draw_settings(cohorts: Sequence[Cohort], judged: bool, figure: Figure) -> None:
    outcomes = [
        replace(each, name=f"{each.name} ({c.too_wide:,} jobs too wide)") if c.too_wide else each
        for c in cohorts
        for each in c.others or [c.base]
    ]
    outcomes = _shown(outcomes, figure)
    figure.set_figheight(1.2 + ROW_HEIGHT * len(outcomes))
    ratios = [each.ratio if judged else Interval(each.ratio.value) for each in outcomes]
    rows = [(e.name, None if e.reasons else r) for e, r in zip(outcomes, ratios, strict=True)]
    draw_ratios(figure.subplots(), rows, "the base")


def _shown(outcomes: list[Measured], figure: Figure) -> list[Measured]:
    if len(outcomes) <= MAX_ROWS:
        return outcomes
    figure.suptitle(f"The {MAX_ROWS} of {len(outcomes):,} settings with the lowest ratios")
    return sorted(outcomes, key=lambda each: (bool(each.reasons), each.ratio.value))[:MAX_ROWS]
