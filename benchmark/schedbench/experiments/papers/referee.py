"""The tests that every paper's claim is put to: shaken replicates, later jobs and the longest wait.

A trial is a case for each method on one workload, with `trial` and `method` in its config.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from schedbench.core.statistics import Interval, paired_ratio
from schedbench.reporting.document import Block, Document, Heading, Picture, Table, link
from schedbench.reporting.figures import COLOURS, GREY, Figure, legend_above
from schedbench.reporting.ratios import draw_rows, name_rows
from schedbench.reporting.wording import hours, interval, number, verdict
from schedbench.study.case import Result, Values
from schedbench.study.experiment import Part

SHAKEN, LATER = "shaken", "later"
REPLICATES = 10
HOLDS = 0.9  # of the replicates. A coin wins nine of ten about once in a hundred tries.
HEADER = ("paper", "claim", "reproduces?", "with shifted arrivals", "on later jobs", "longest wait")
NOT_TESTED = "Not tested."
_VERDICTS = (
    *("holds", "unsteady", "luck", "no gain"),
    *("better", "no clear difference", "too little data", "worse"),
)
_SHAKEN_COLUMNS = (
    "A ratio is the slowdown of the paper's method divided by its rival's. Wins counts the "
    "replicates in which that is below 1. The longest waits are those of the jobs as recorded."
)


def showing(slowdown: float, samples: Sequence[float], longest_wait: int) -> Values:
    """The samples are a shaken trial's replicates, or the blocks of a later one."""
    rounded = [float(f"{each:.6g}") for each in samples]
    return {"slowdown": slowdown, "samples": rounded, "max_wait": longest_wait}


class Cast(NamedTuple):
    """The names of the methods in a paper's trials. Any others are only shown."""

    own: Collection[str]
    rivals: Collection[str]
    fcfs: str  # the yardstick for the longest wait


@dataclass(frozen=True)
class Trial:
    workload: str
    methods: dict[str, Values]
    cast: Cast

    def best(self, among: Collection[str], by: Callable[[Values], float]) -> str:
        present = (name for name in among if name in self.methods)
        return min(present, key=lambda name: by(self.methods[name]))

    def slowdown(self, name: str) -> float:
        return float(self.methods[name]["slowdown"])

    @property
    def pair(self) -> tuple[str, str]:
        """The paper's best method and its strongest rival, on the jobs as recorded."""
        own, rival = (self.best(names, lambda each: each["slowdown"]) for names in self.cast[:2])
        return own, rival

    @property
    def recorded(self) -> float:
        own, rival = self.pair
        return self.slowdown(own) / self.slowdown(rival)

    @property
    def replicates(self) -> list[float]:
        """Ratios to the rival that is strongest over the replicates."""
        rival = self.best(self.cast.rivals, lambda each: median(each["samples"]))
        samples = (self.methods[name]["samples"] for name in (self.pair[0], rival))
        return [a / b for a, b in zip(*samples, strict=True)]

    @property
    def wins(self) -> int:
        return sum(ratio < 1 for ratio in self.replicates)

    @property
    def survival(self) -> str:
        share = self.wins / len(self.replicates)
        if share >= HOLDS:
            return "holds"
        if self.recorded > 1 and round(1 - share, 9) >= HOLDS:
            return "worse"
        return "no gain" if self.recorded >= 1 else "unsteady" if share > 0.5 else "luck"

    def ratio(self, name: str) -> Interval:
        """A method's slowdown divided by the strongest rival's, paired by block."""
        return paired_ratio(*(self.methods[each]["samples"] for each in (name, self.pair[1])))

    @property
    def tail(self) -> float:
        own, fcfs = (self.methods[name]["max_wait"] for name in (self.pair[0], self.cast.fcfs))
        return float(own / max(1, fcfs))


def trials(
    results: Sequence[Result], kind: str, cast: Cast, workload: Callable[[dict[str, Any]], str]
) -> list[Trial]:
    found: dict[str, dict[str, Values]] = defaultdict(dict)
    for result in results:
        if result.config.get("trial") == kind:
            found[workload(result.config)][result.config["method"]] = result.values
    return complete(found, cast)


def complete(found: dict[str, dict[str, Values]], cast: Cast) -> list[Trial]:
    """The trials that have a result for each side."""
    sides = (cast.own, cast.rivals, [cast.fcfs])
    return [
        Trial(name, methods, cast)
        for name, methods in found.items()
        if all(methods.keys() & side for side in sides)
    ]


def tally(verdicts: dict[str, str], unit: str) -> str:
    """A sentence that sums up the workloads' verdicts. It names logs, and counts settings."""
    groups = {word: [name for name in verdicts if verdicts[name] == word] for word in _VERDICTS}
    found = {word: names for word, names in groups.items() if names}
    if any("," in name for name in verdicts):
        counts = ", ".join(f"{word} in {len(names)}" for word, names in found.items())
        return f"Of {len(verdicts)} {unit}: {counts}."
    sentences = (f"{word.capitalize()} on {', '.join(names)}." for word, names in found.items())
    return " ".join(sentences) or NOT_TESTED


class Finding(NamedTuple):
    """A row of the opening table."""

    paper: str
    claim: str
    reproduces: str
    shaken: str
    later: str
    longest_wait: str


@dataclass(frozen=True, kw_only=True)
class Review(Part):
    finding: Finding
    paper: str  # its short name
    unit: str
    survival: list[str]  # in each of its settings
    matched: tuple[int, int]  # how many of how many outside numbers


@dataclass(frozen=True, kw_only=True)
class Paper:
    name: str  # of its folder and its page
    short: str
    title: str
    claim: str
    unit: str  # what a trial is of, in the plural
    shaking: str  # how its replicates are measured
    later_jobs: str  # which they are, and what the blocks are

    def review(
        self,
        reproduces: str,
        evidence: Sequence[Block],
        shaken: list[Trial],
        later: list[Trial],
        findings: Sequence[Block],
        matched: tuple[int, int],
        metrics: dict[str, float],
    ) -> Review:
        path, tails = f"papers/{self.name}.md", sorted(trial.tail for trial in shaken)
        finding = Finding(
            link(self.title, path),
            self.claim,
            reproduces,
            tally({trial.workload: trial.survival for trial in shaken}, self.unit),
            tally({each.workload: verdict(each.ratio(each.pair[0])) for each in later}, self.unit),
            f"{number(tails[0], 2)} to {number(tails[-1], 2)} times that of FCFS."
            if tails
            else NOT_TESTED,
        )
        survival = [trial.survival for trial in shaken]
        holds = f" Its claim holds in {survival.count('holds')} of {len(survival)} {self.unit}"
        blocks: list[Block] = [
            f"We match {matched[0]:,} of {matched[1]:,} outside numbers."
            + (f"{holds} when arrival times shift slightly." if survival else ""),
            Table(("", "finding"), list(zip(HEADER[1:], finding[1:], strict=True)), 2),
            *(Heading("What reproduces"), *evidence),
            *(self._shaken(shaken) if shaken else ()),
            *(self._later(later) if later else ()),
            *((Heading("Findings"), *findings) if findings else ()),
        ]
        files: dict[str, Document | str] = {path: Document(self.title, blocks)}
        return Review(
            answer="",
            blocks=(),
            metrics=metrics,
            files=files,
            finding=finding,
            paper=self.short,
            unit=self.unit,
            survival=survival,
            matched=matched,
        )

    def _shaken(self, every: list[Trial]) -> list[Block]:
        rows = [
            [
                *(trial.workload, " ÷ ".join(trial.pair), trial.survival, f"{trial.recorded:.2f}"),
                f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                f"{trial.wins} of {len(ratios)}",
                *(
                    hours(trial.methods[name]["max_wait"])
                    for name in (*trial.pair, trial.cast.fcfs)
                ),
            ]
            for trial in every
            if (ratios := trial.replicates)
        ]
        header = [
            "workload",
            "ratio",
            "verdict",
            "as recorded",
            "replicates: median (range)",
            "wins",
        ]
        header += ["longest wait (h)", "rival's", "FCFS's"]
        return [
            Heading("Shifted arrivals, and the longest wait"),
            f"A replicate moves a tenth of the submit times by up to a minute. {self.shaking} A "
            f"gain holds if it recurs in {HOLDS:.0%} of the replicates, against the rival with the "
            "best median. It is unsteady if it recurs in over half, and luck otherwise. The "
            f"paper's method is worse if it loses as recorded and in {HOLDS:.0%} of the "
            "replicates.",
            Picture(f"{self.name}-shaken", "Each replicate's ratio", partial(_draw, every)),
            Table(header, rows, 3, _SHAKEN_COLUMNS),
        ]

    def _later(self, every: list[Trial]) -> list[Block]:
        rows: list[list[str]] = []
        for trial in every:
            names = trial.pair if len(trial.cast.own) > 1 else trial.methods
            shown = sorted(names, key=lambda name: (trial.slowdown(name), name))
            for name in shown:
                ratio, is_rival = trial.ratio(name), name == trial.pair[1]
                judged = ("strongest rival", "") if is_rival else (verdict(ratio), interval(ratio))
                rows.append(
                    [
                        *(trial.workload if name == shown[0] else "", name, *judged),
                        *(number(trial.slowdown(name)), hours(trial.methods[name]["max_wait"])),
                    ]
                )
        header = ("workload", "method", "verdict", "÷ rival", "slowdown", "longest wait (h)")
        return [Heading("Later jobs"), self.later_jobs, Table(header, rows, 3)]


def _draw(every: list[Trial], figure: Figure) -> None:
    figure.set_figheight(1.2 + 0.3 * len(every))
    axes = figure.add_subplot()
    shaken = [(ratio, row) for row, trial in enumerate(every) for ratio in trial.replicates]
    axes.plot(*zip(*shaken, strict=True), "o", alpha=0.45, markeredgewidth=0, label="a replicate")
    style = {"color": COLOURS[1], "marker": "|", "ms": 13, "mew": 2, "label": "as recorded"}
    rows = [(trial.workload, Interval(trial.recorded)) for trial in every]
    title = "Slowdown ÷ that of the strongest rival; below 1 is a gain"
    draw_rows(axes, rows, title, styles=[style] * len(rows))
    legend_above(figure)


def draw_survival(reviews: Sequence[Review], figure: Figure) -> None:
    figure.set_figheight(1.1 + 0.4 * len(reviews))
    name_rows(
        axes := figure.add_subplot(), [f"{r.paper}, {len(r.survival)} {r.unit}" for r in reviews]
    )
    colours = COLOURS[0], COLOURS[5], COLOURS[4], GREY, COLOURS[1]
    for row, review in enumerate(reviews):
        left = 0.0
        for word, colour in zip(
            ("holds", "unsteady", "luck", "no gain", "worse"), colours, strict=True
        ):
            if count := review.survival.count(word):
                share = 100 * count / len(review.survival)
                bar = axes.barh(row, share, 0.7, left, color=colour, edgecolor="white")
                axes.bar_label(
                    bar, [f"{word}: {count}"], label_type="center", color="white", weight="bold"
                )
                left += share
    axes.set(xlim=(0, 100), xlabel="Share of the paper's settings or logs (%)")
    axes.grid(False)
