"""The leaderboard's second track, on which waiting jobs get trial runs."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from schedbench.batch.bench import rules
from schedbench.experiments import leaderboard
from schedbench.experiments.leaderboard import page
from schedbench.experiments.leaderboard.page import Placed
from schedbench.reporting.document import Block, Heading, Table, bold, code, link
from schedbench.reporting.wording import interval, less_or_more, number, verdict
from schedbench.study.case import Result
from schedbench.study.experiment import Experiment, Part

SUITE = "trial-leaderboard"
_WHAT = (
    f"This page is the second track of the {link('leaderboard', 'leaderboard.md')}. Here each "
    f"waiting job may run once for {rules.TRIAL} seconds on idle processors, and that run is its "
    f"{bold('trial')}. A job that has not ended by then is killed, and stays in the queue. A trial "
    "is killed sooner if the scheduler needs its processors, so it delays no reservation. Jobs "
    "must be safe to restart for this, so the two tracks are never ranked together. Every ratio "
    f"is to FCFS with EASY {bold('without')} trials, which is the baseline of both."
)
_METHOD = (
    f"The rules are {code(rules.TRIALS)}. They are those of {code(rules.NAME)}, with "
    f"{code(f'trial={rules.TRIAL}')} for every entry. A job's wait is measured up to the start of "
    f"the run that finishes it. Of the built-in methods, only {code('learned')} also keeps some "
    "processors idle for trials. Such runs were proposed by Perkovic and Keleher (SC2000), and "
    "Thebe, Bunde and Leung (JSSPP 2009) gave one to every job."
)


class Params(leaderboard.Params):
    track: ClassVar[str] = rules.TRIALS


def chapter(results: list[Result]) -> Part | None:
    ranked, others = page.standings([each for each in results if each.suite == SUITE])
    if not ranked + others:
        return None
    plain, _ = page.standings([each for each in results if each.suite != SUITE])
    pairs = [
        (own, twin)
        for own in ranked
        for twin in plain
        if own.scheduler
        and (twin.name, twin.scheduler) == (own.name, replace(own.scheduler, trial=0))
    ]
    part = page.ranking("trials", rules.TRIALS, ranked, others)
    return replace(
        part,
        answer=_answer(ranked[0], pairs) if ranked else part.answer,
        picture=None,
        blocks=[_WHAT, *part.blocks, *_gains(pairs), *page.credit(_METHOD, ranked + others)],
    )


def _answer(first: Placed, pairs: list[tuple[Placed, Placed]]) -> str:
    text = (
        f"If each waiting job may be tried for {rules.TRIAL} s, {bold(first.name)} leads, with "
        f"{less_or_more(first.row.figures['score'])} slowdown than FCFS with EASY."
    )
    if pairs and pairs[0][0] is first:
        gain = first.row.against(pairs[0][1].row).figures["score"]
        text += f" With trials, {first.name} has {less_or_more(gain)} slowdown than without them."
    return f"{text} On no log does it waste over {first.row.wasted():.2%} of the work."


def _gains(pairs: list[tuple[Placed, Placed]]) -> list[Block]:
    rows = [
        [
            own.name,
            *(number(e.row.figures["score"], 2) for e in (twin, own)),
            interval(gain),
            verdict(gain),
        ]
        for own, twin in pairs
        if (gain := own.row.against(twin.row).interval())
    ]
    header = ("entry", "score without", "score with", "with ÷ without", "verdict on trials")
    caption = "Each entry beside itself without trials. The ratio has its 95% interval."
    return [Heading("What trials gain"), Table(header, rows, 1, caption)] if rows else []


EXPERIMENT = Experiment(
    section="trials",
    params=Params,
    suites={SUITE: partial(leaderboard.cases, suite=SUITE)},
    question="What do trial runs gain?",
    chapter=chapter,
    draws_on=("leaderboard",),
    place=3,
    traces=lambda _: rules.LOGS,
    moves=partial(page.moves, suite=SUITE),
    news=page.news,
)
