"""Does the ranking carry over? The entries on the sites, and the real runs."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from schedbench.batch.bench.rules import BASELINE
from schedbench.core.statistics import Interval, mean_interval
from schedbench.experiments.carry_over.measuring import GRID, PHASES
from schedbench.experiments.carry_over.real_page import real_part
from schedbench.experiments.leaderboard.page import standings
from schedbench.reporting.document import Block, Heading, Items, Picture, Table, bold, link
from schedbench.reporting.figures import TICKS_NEAR_ONE, Figure
from schedbench.reporting.ratios import ROW_HEIGHT, draw_rows
from schedbench.reporting.wording import (
    NOTHING,
    counted,
    duration,
    interval,
    less_or_more,
    number,
    span,
)
from schedbench.steering.method import PERIOD
from schedbench.study.case import Result, Values
from schedbench.study.experiment import Part, joined

SUITE = "site-leaderboard"  # so that `-k leaderboard/NAME` finds an entry's cases in both suites
OWN, TUNED = "own priorities", "best weights"
BySite = dict[str, Values]


class OnSites(NamedTuple):
    name: str
    sites: BySite
    score: float | None  # on the leaderboard

    def ratios(self, base: "OnSites", figure: str = "mean_bsld") -> dict[str, float]:
        shared = (site for site in self.sites if site in base.sites)
        return {s: max(1, self.sites[s][figure]) / max(1, base.sites[s][figure]) for s in shared}

    def ratio(self, base: "OnSites", figure: str = "mean_bsld") -> Interval:
        """The geometric mean over the sites, with an interval that takes them as a sample."""
        ends = mean_interval(np.log([*self.ratios(base, figure).values()]))
        return Interval(math.exp(ends.value), *(math.exp(e) for e in ends[1:] if e is not None))

    def accounts(self, base: "OnSites") -> list[tuple[str, str, list[float], list[float]]]:
        """Each site and account, with its share and mean wait before and after."""
        return [
            (site, account, before, self.sites[site]["accounts"][account])
            for site in self.ratios(base)
            for account, before in base.sites[site]["accounts"].items()
        ]


def chapter(results: list[Result]) -> Part | None:
    ranked, _ = standings([each for each in results if each.suite != SUITE])
    scores, own = (
        {each.name: each.row.score() for each in ranked},
        [r for r in results if r.suite == SUITE],
    )
    grouped: dict[str, BySite] = defaultdict(dict)
    for result in (each for each in own if each.group not in ("real", "refused")):
        grouped[result.config["name"]][result.config["site"]] = result.values
    rows = {name: OnSites(name, sites, scores.get(name)) for name, sites in grouped.items()}
    first_come = next(
        (r.config["name"] for r in own if r.config.get("scheduler") == BASELINE.described), ""
    )
    parts = []
    if rows.keys() >= {OWN, TUNED, first_come}:
        leader = next((each.name for each in ranked if each.name in rows), first_come)
        parts.append(_replayed(rows, rows[leader], rows[first_come]))
    if real := [each for each in own if each.group == "real"]:
        parts.append(real_part(real))
    if parts and (refused := [[r.id, r.values["refused"]] for r in own if r.group == "refused"]):
        blocks: list[Block] = [
            Heading("Entries that Slurm cannot run"),
            Table(("entry", "why"), refused, 2),
        ]
        parts.append(Part(answer="", blocks=blocks))
    return joined(parts) if parts else None


def _replayed(rows: dict[str, OnSites], leader: OnSites, fcfs: OnSites) -> Part:
    own, tuned = rows[OWN], rows[TUNED]
    order = sorted(rows.values(), key=lambda each: round(each.ratio(own).value, 9))
    entries = [each for each in order if each.name not in (OWN, TUNED)]
    gain, rival, best = leader.ratio(own), leader.ratio(tuned), entries[0]
    longest, survives = leader.ratio(own, "max_wait").value, _surviving(leader, fcfs)
    sentences = [
        f"In replays, {bold(leader.name)} has {less_or_more(gain.value)} slowdown than the sites' "
        f"own priorities, with {number(longest, 2)} times their longest wait.",
        f"It has {less_or_more(rival.value)} slowdown than Slurm's weights tuned for each site"
        + ("." if rival.side() else ", which is no clear difference."),
        f"Of its gain over FCFS on the leaderboard, {survives} survives."
        if survives != NOTHING
        else "",
        f"It comes {_ordinal(entries.index(leader) + 1)} of {len(entries)} entries"
        + ("." if best is leader else f", and {best.name} comes first."),
    ]
    picture = Picture(
        "carry-over",
        "Slowdown and longest wait on the sites",
        partial(
            _draw,
            [
                (each.name, each.ratio(own), each.ratio(own, "max_wait"))
                for each in order
                if each is not own
            ],
        ),
    )
    blocks: list[Block] = [
        Items([*_METHOD, _about([*own.sites.values()])]),
        picture,
        Heading("Against each site's own priorities"),
        Table(_AGAINST_OWN, [_against_own(each, own) for each in order], 1, _OF_OWN),
        Heading("How much of the gain survives"),
        _agreement([each for each in entries if each.score]),
        Table(
            _SURVIVAL,
            [_survival(e, fcfs) for e in entries if e.score and e is not fcfs],
            1,
            _OF_SURVIVAL,
        ),
        Heading(f"{leader.name}, site by site"),
        Table(
            _BY_SITE, [_site_row(s, leader, own, tuned) for s in leader.ratios(own)], 2, _OF_SITES
        ),
        Heading("Each account", 3),
        _accounts_table(leader, own),
    ]
    return Part(
        answer=" ".join(filter(None, sentences)),
        evidence=f"{len(entries)} entries on {counted(len(own.sites), 'site')}.",
        blocks=blocks,
        metrics={"carry_over.slowdown": gain.value, "carry_over.against_best_weights": rival.value},
    )


_METHOD = (
    "Each entry runs unchanged, as it could be deployed on an unpatched Slurm. Its order becomes "
    f"whole-number SiteFactors, which are set every {PERIOD} s. Partitions, limits, timers and "
    "backfill stay Slurm's own.",
    f"{bold(OWN.capitalize())} are those in a site's slurm.conf. {bold(TUNED.capitalize())} are "
    f"the best of {len(GRID)} settings of Slurm's weights for age, fair share and size, picked "
    "for each site on its very jobs.",
    f"The {link('leaderboard', 'leaderboard.md')} credits the entries. Each site is the export of "
    "one Slurm run, and has the name of its folder.",
    f"Each figure is a mean over {PHASES} replays. Ratios are geometric means over the sites, and "
    "lower is better.",
)
_AGAINST_OWN = (
    "entry", "slowdown\n(95% interval)", "sites where\nit is lower", "mean wait", "longest wait",
    "worst\nlongest wait", "worst\naccount's wait", "largest shift\nof a share",
)  # fmt: skip
_OF_OWN = (
    "The two worst columns give the highest ratio of any site, and of any account whose jobs then "
    "wait over a minute. An account's share is its part of the CPU time until the site's last job "
    "arrives. The last column is the most that any share moves, in percentage points."
)
_SURVIVAL = (
    "entry",
    "leaderboard",
    "the sites' jobs\non one pool",
    "the sites",
    "gain that\nsurvives",
)
_OF_SURVIVAL = (
    "Each figure is the entry's slowdown divided by that of FCFS in the same setting. The middle "
    "column runs each site's jobs on one pool of all its CPUs, with no partitions, limits or "
    "timers. Jobs wait less there, which leaves less to gain. The last column is the gain on the "
    "sites as a share of the gain on the leaderboard."
)
_BY_SITE = (
    "site", "its best weights", "slowdown with\nown priorities", "with the\nbest weights", "with "
    "this\nentry",
    "longest wait with\nown priorities", "with this\nentry",
)  # fmt: skip
_OF_SITES = (
    "The words by time stand for SMALL_RELATIVE_TO_TIME, under which Slurm divides a job's size by "
    "its time limit. The weights of QOS and partitions stay as they are."
)


def _about(sites: list[Values]) -> str:
    def range_of(name: str, spelt: Callable[[Any], str]) -> str:
        return span(*(spelt(pick(each[name] for each in sites)) for pick in (min, max)))

    return (
        f"A site has {range_of('jobs', number)} jobs, which arrive over "
        f"{range_of('seconds', duration)}. A guard against starvation that is longer never acts, "
        "and a model has little past to learn from. The logarithms of time limits and run times "
        f"correlate at {range_of('limits_tell', partial(number, digits=2))}. The nearer that is to "
        "1, the less a forecast of run times can add."
    )


def _ordinal(place: int) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"} if place % 100 // 10 != 1 else {}
    return f"{place}{endings.get(place % 10, 'th')}"


def _against_own(row: OnSites, own: OnSites) -> list[str]:
    if row is own:
        return [row.name, "1", NOTHING, "1", "1", *[NOTHING] * 3]
    ratios, longest, accounts = row.ratios(own), row.ratios(own, "max_wait"), row.accounts(own)
    site = max(longest, key=lambda each: longest[each])
    waits = [after[1] / max(1, before[1]) for *_, before, after in accounts if after[1] > 60]
    return [
        *(
            row.name,
            interval(row.ratio(own)),
            f"{sum(r < 1 for r in ratios.values())} of {len(ratios)}",
        ),
        *(number(row.ratio(own, name).value, 2) for name in ("mean_wait", "max_wait")),
        *(f"{number(longest[site], 2)} (on {site})", number(max(waits, default=None), 2)),
        f"{100 * max(abs(after[0] - before[0]) for *_, before, after in accounts):.1f}",
    ]


def _survival(row: OnSites, fcfs: OnSites) -> list[str]:
    pool, site = (row.ratio(fcfs, name).value for name in ("pool_bsld", "mean_bsld"))
    ratios = (number(each, 2) for each in (row.score, pool, site))
    return [row.name, *ratios, _surviving(row, fcfs)]


def _surviving(row: OnSites, fcfs: OnSites) -> str:
    has_gain = row.score is not None and row.score < 0.95
    return f"{(1 - row.ratio(fcfs).value) / (1 - (row.score or 0)):.0%}" if has_gain else NOTHING


def _agreement(entries: list[OnSites]) -> str:
    """The entries come in their order on the sites."""
    pairs = [
        (one.score or 0) < (other.score or 0)
        for place, one in enumerate(entries)
        for other in entries[place + 1 :]
    ]
    if not pairs:
        return ""
    return (
        f"Of the {len(pairs)} pairs of entries, {sum(pairs) / len(pairs):.0%} have the same order "
        "by slowdown on the sites as on the leaderboard. Chance would give 50%."
    )


def _site_row(site: str, *rows: OnSites) -> list[str]:
    leader, own, tuned = (each.sites.get(site, {}) for each in rows)
    return [
        *(site, _weights(tuned.get("settings", {}))),
        *(number(each.get("mean_bsld")) for each in (own, tuned, leader)),
        *(duration(each["max_wait"]) for each in (own, leader)),
    ]


def _weights(settings: dict[str, str]) -> str:
    if not settings:
        return "its own"
    size = "small size" if settings["PriorityFavorSmall"] == "yes" else "size"
    size += " by time" if "relative" in settings["PriorityFlags"] else ""
    names = {"Age": "age", "Fairshare": "fair share", "JobSize": size}
    weights = {word: int(settings[f"PriorityWeight{name}"]) for name, word in names.items()}
    return ", ".join(f"{word} {weight:,}" for word, weight in weights.items() if weight) or "all 0"


def _accounts_table(leader: OnSites, own: OnSites) -> Table:
    rows = [
        [
            site,
            account,
            f"{before[0]:.1%}",
            f"{after[0]:.1%}",
            duration(before[1]),
            duration(after[1]),
        ]
        for site, account, before, after in leader.accounts(own)
    ]
    header = "site", "account", "share with\nown priorities", "with this\nentry"
    caption = (
        "Every job runs in the end, so an order moves waits far more than it moves shares. A "
        "policy takes the place of fair share, so an account that has used little is no longer put "
        "first."
    )
    return Table((*header, "mean wait with\nown priorities", header[-1]), rows, 2, caption)


def _draw(rows: list[tuple[str, Interval, Interval]], figure: Figure) -> None:
    figure.set_figheight(1.2 + ROW_HEIGHT * len(rows))
    left, right = figure.subplots(1, 2, sharey=True)
    ratio = "÷ that of own priorities\n(95% interval; grey if no clear difference)"
    draw_rows(left, [(name, own) for name, own, _ in rows], f"Slowdown {ratio}")
    draw_rows(right, [(name, wait) for name, _, wait in rows], f"Longest wait {ratio}")
    for axes in (left, right):
        low, high = axes.get_xlim()
        axes.set_xticks([tick for tick in TICKS_NEAR_ONE if low <= tick <= high])
