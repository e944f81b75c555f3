"""SC15's archived results beside ours, and what two of its headline figures leave out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from schedbench.batch.spec import Scheduler
from schedbench.experiments.papers.referee import LATER, SHAKEN, Cast, Paper, Review, Trial, trials
from schedbench.reporting.document import Block, Heading, Items, Table, bold, code
from schedbench.reporting.wording import NOTHING, short_name
from schedbench.study.case import Result, as_printed
from schedbench.traces.log import DAY

COLUMNS = {  # of the baselines' table: the title, the backfill order and the estimates
    "easy": ("EASY", "priority", "requested"),
    "easy_exact_estimates": ("EASY, exact", "priority", "exact"),
    "easy_sjf_order": ("SJF order", "sjf", "requested"),
    "easy_sjf_order_exact_estimates": ("SJF order, exact", "sjf", "exact"),
    "easy_plus_plus": ("EASY++", "sjf", "history"),
}
WINNER = "winner"
METHODS = {
    "EASY": Scheduler(backfill_order="fcfs"),
    "EASY++": Scheduler(backfill_order="sjf", estimates="history"),
    WINNER: Scheduler(backfill_order="sjf", estimates="gaussier"),
}
CORRECTED = replace(METHODS[WINNER], estimates="gaussier-corrected")
CAST = Cast([WINNER], ("EASY", "EASY++"), "EASY")
LATER_REPLICATES = 4
PAPER = Paper(
    name="sc15",
    short="SC15",
    title="Learned run times (Gaussier et al., SC15)",
    claim="EASY with run times learned online has a lower slowdown than EASY and EASY++.",
    unit="logs",
    shaking="Every run is of the whole log, to its end.",
    later_jobs="The predictor learns as it runs, so it has no training jobs to leave behind. These "
    "are five logs that the archived tables do not have, three of them from this decade. Each "
    f"figure is a mean over {LATER_REPLICATES} replicates, and intervals compare the same "
    "weeks.",
)
Logs = dict[str, list[Result]]


def part(results: list[Result]) -> Review:
    baselines = [result for result in results if "published" in result.config]
    logs: Logs = defaultdict(list)
    for result in (each for each in results if "scheduler" in each.config):
        logs[_name(result.config)].append(result)
    whole = [result for result in results if "archived" in result.config and not _is_cut(result)]
    matched = sum(result.values["as_archived"] for result in whole)
    exact = sum(as_printed(r.config["published"]).admits(r.values["mean_bsld"]) for r in baselines)
    counts = f"{matched} of {len(whole)} archived results match to a relative 1e-12."
    if not whole:
        counts = f"{exact} of {len(baselines)} baselines match to the last digit."
    cut = [name for name, own in logs.items() if (r := _find(own, METHODS[WINNER])) and _is_cut(r)]
    caveat = f" The winner's figures on {' and '.join(cut)} leave jobs out." if cut else ""
    shaken, later = (trials(results, kind, CAST, _name) for kind in (SHAKEN, LATER))
    return PAPER.review(
        counts + caveat,
        [*(_archive(logs) if logs else ()), *(_baselines(baselines) if baselines else ())],
        shaken,
        later,
        [Items([*_cut_off(logs), *_findings(logs, shaken)])] if logs else [],
        matched=(matched, len(whole)) if whole else (exact, len(baselines)),
        metrics={"reproduction.sc15_results_matched": matched} if whole else {},
    )


def _name(config: dict[str, Any]) -> str:
    return short_name(config["trace"]).removesuffix("-sc15-easy")


def _find(results: list[Result], scheduler: Scheduler) -> Result | None:
    return next((r for r in results if r.config["scheduler"] == scheduler.described), None)


def _is_cut(result: Result) -> bool:
    return "first_bsld" in result.values


def _archive(logs: Logs) -> list[Block]:
    rows = []
    for name, own in logs.items():
        archived = [result for result in own if "archived" in result.config]
        whole = [result.values["as_archived"] for result in archived if not _is_cut(result)]
        found = [_find(archived, scheduler) for scheduler in METHODS.values()]
        cells = [f"{result.values['mean_bsld']:.4f}" if result else NOTHING for result in found]
        theirs = f"{found[-1].config['archived']:.4f}" if found[-1] else NOTHING
        if found[-1] and _is_cut(found[-1]):
            theirs += f" on {found[-1].config['archived_jobs']:,} jobs"
        jobs = f"{own[0].values['jobs']:,}"
        rows.append([name, jobs, f"{sum(whole)} of {len(whole)}", *cells, theirs])
    return [
        "The printed paper could not be obtained, so this page speaks of the tables archived with "
        "the authors' code. They have 130 configurations for each log. All are run here on the "
        "three small logs; on the two large ones, the ten that learn nothing, the winner, and on "
        f"SDSC-BLUE its neighbours. The runs are under protocol {code('sc15')}, on the authors' "
        "own job lists.",
        Table(
            ["log", "jobs", "match", *METHODS, "winner, as archived"],
            rows,
            caption="Mean bounded slowdown. The winner has a square loss above the run time and a "
            "linear one below, weighs large jobs most, corrects by increments and backfills the "
            "shortest first. Archived results that leave jobs out are not counted as matches.",
        ),
    ]


def _baselines(results: list[Result]) -> list[Block]:
    rows = []
    for trace in sorted({result.config["trace"] for result in results}):
        own = [result for result in results if result.config["trace"] == trace]
        found = {(r.config["backfill_order"], r.config["estimates"]): r for r in own}
        cells = [found.get(column[1:]) for column in COLUMNS.values()]
        rows += [
            [short_name(trace), "archived", f"{own[0].config['published_jobs']:,}"]
            + [r.config["published"] if r else NOTHING for r in cells],
            ["", "measured", f"{own[0].values['jobs']:,}"]
            + [f"{r.values['mean_bsld']:.4f}" if r else NOTHING for r in cells],
        ]
    gap = max(abs(r.values["mean_bsld"] / float(r.config["published"]) - 1) for r in results)
    return [
        Heading("The baselines on today's copies of the logs", 3),
        f"These copies have up to a few jobs fewer, and the results are within {gap:.2%}. Exact "
        "estimates are an oracle.",
        Table(["trace", "", "jobs", *(title for title, _, _ in COLUMNS.values())], rows, 2),
    ]


def _cut_off(logs: Logs) -> Iterator[str]:
    for name, own in logs.items():
        easy, plus, winner = (_find(own, scheduler) for scheduler in METHODS.values())
        if not (easy and plus and winner and _is_cut(winner)):
            continue
        values, kept = winner.values, winner.config["archived_jobs"]
        title, cause = f"The figure for {name} comes from a cut-off file.", ""
        if values["ended_before_twelfth"] == kept:
            others = sum(
                r.values.get("ended_before_twelfth") == r.config.get("archived_jobs", 0)
                for r in own
            )
            title = f"The winner crashed on {name}."
            cause = (
                " At just that point a job needs a twelfth correction, which the authors' program "
                f"does not have. So it is with {others - 1} other archived runs."
            )
        yield (
            f"{bold(title)} Over the first {kept:,} jobs to end we get {values['first_bsld']:.2f}, "
            f"and the archive has {winner.config['archived']:.2f}.{cause} The other "
            f"{values['jobs'] - kept:,} jobs have a mean slowdown of {values['rest_bsld']:,.0f}. "
            f"With them the winner has {values['mean_bsld']:.2f}, where EASY has "
            f"{easy.values['mean_bsld']:.2f} and EASY++ {plus.values['mean_bsld']:.2f}."
        )


def _findings(logs: Logs, shaken: list[Trial]) -> Iterator[str]:
    for verdict, title in (("holds", "The gain holds on {}."), ("luck", "The gain on {} is luck.")):
        if found := [trial for trial in shaken if trial.survival == verdict]:
            wins = (f"{trial.wins} of {len(trial.replicates)}" for trial in found)
            names = " and ".join(trial.workload for trial in found)
            heading = bold(title.format(names))
            yield f"{heading} The winner is best in {' and '.join(wins)} replicates."
    if shaken:
        own, easy = (
            sorted(trial.methods[name]["max_wait"] / DAY for trial in shaken)
            for name in (WINNER, "EASY")
        )
        yield (
            f"{bold('The longest waits')} are {own[0]:.0f} to {own[-1]:.0f} days under the winner, "
            f"and {easy[0]:.0f} to {easy[-1]:.0f} under EASY."
        )
    for name, results in logs.items():
        for result in (each for each in results if each.values.get("as_archived") is False):
            yield (
                f"{bold(f'One archived result on {name} is unexplained.')} For "
                f"{Scheduler.from_description(result.config['scheduler']).label}, we get "
                f"{result.values['mean_bsld']:.2f}, and the archive has "
                f"{result.config['archived']:.2f}."
            )
    plain, corrected = [], []
    for name, results in logs.items():
        unlearned = [
            r for r in results if r.config["scheduler"].get("estimates") in (None, "history")
        ]
        winner, mended = _find(results, METHODS[WINNER]), _find(results, CORRECTED)
        if winner and mended and unlearned:
            best = min(unlearned, key=lambda result: result.values["mean_bsld"])
            beside = f"for {winner.values['mean_bsld']:.2f} on {name}"
            plain.append(f"{best.values['mean_bsld']:.2f} {beside}")
            corrected.append(f"{mended.values['mean_bsld']:.2f} {beside}")
    if plain:
        yield (
            f"{bold('Stronger rivals are in the same tables.')} The best of the eight "
            "configurations with requests or the mean of two has, in place of the winner, "
            f"{'; '.join(plain)}."
        )
        yield (
            f"{bold('The first three features are not run times.')} A reversed comparison makes "
            "them the times since the user's last three jobs were submitted. With run times "
            f"({code('gaussier-corrected')}) the winner has {'; '.join(corrected)}."
        )
