"""FGD's claim as we measure it."""

from collections.abc import Iterator

import numpy as np

from schedbench.experiments.packing.page import by_list
from schedbench.experiments.papers.referee import HEADER, HOLDS, NOT_TESTED, Finding, Review, tally
from schedbench.packing.report import TERMS
from schedbench.packing.run import FGD, PAPERS
from schedbench.reporting.document import Block, Document, Heading, Items, Table, bold, link
from schedbench.study.case import Result, Values

DEFAULT, UNROUNDED = "default", "unrounded"
TITLE, PATH = "FGD (Weng et al., ATC23)", "papers/fgd.md"
CLAIM = "Packing by least fragmentation leaves up to 49% fewer GPUs unallocated."


def part(results: list[Result]) -> Review:
    every = by_list([each for each in results if "policy" in each.config])
    lists = {name: own for name, own in every.items() if own.keys() >= {*PAPERS}}
    checked = next((each.values for each in results if each.id == "archive"), None)
    runs, matched, worst = checked["scored"] if checked else (0, 0, 0)
    reproduces = (
        f"{matched} of {runs} archived runs match at every point." if checked else NOT_TESTED
    )
    survival = {name: _survival(own) for name, own in lists.items()}
    later = "Not tested: all its lists come from one trace."
    finding = Finding(
        link(TITLE, PATH), CLAIM, reproduces, tally(survival, "lists"), later, "No pod waits."
    )
    blocks: list[Block] = [
        TERMS,
        Table(("", "finding"), [*zip(HEADER[1:], finding[1:], strict=True)], 2),
    ]
    if checked:
        means, near, gap = checked["random"]
        blocks += [
            Heading("What reproduces"),
            f"{reproduces} A point is the allocation or the fragmentation at one demand from 0 to "
            f"130%, and the largest gap is {worst} percentage points. Those are the runs of the "
            "five policies that score the nodes. The policy random draws other numbers than the "
            "authors' did, so only its mean over the seeds is compared, at two demands on each "
            f"list. Of those {means} means, {near} match, and the largest gap is {gap}.",
        ]
    caption = (
        "Here the pods are shuffled by ten seeds that the paper did not use. The figures are "
        f"percentages of the GPUs that are unallocated. A gain holds if {FGD} beats the list's "
        f"strongest rival with {HOLDS:.0%} of the seeds."
    )
    header = "list", "verdict", "strongest rival", FGD, "the rival", "wins"
    rows = [
        [
            *(name, survival[name], rival),
            *(f"{own[policy]['unallocated']:.2f}" for policy in (FGD, rival)),
            f"{_wins(own).sum()} of {len(_wins(own))}",
        ]
        for name, own in lists.items()
        for rival in _rivals(own)[:1]
    ]
    blocks += [Heading("Other seeds"), Table(header, rows, 3, caption)]
    blocks += [Heading("Findings"), Items([*_findings(lists)])] if DEFAULT in lists else []
    return Review(
        answer="",
        blocks=(),
        metrics={"reproduction.fgd_runs_matched": matched},
        files={PATH: Document(TITLE, blocks)},
        finding=finding,
        paper="FGD",
        unit="lists",
        survival=[*survival.values()],
        matched=(matched, runs),
    )


def _rivals(own: dict[str, Values], point: str = "allocation_100") -> list[str]:
    """The strongest first."""
    return sorted(PAPERS[1:], key=lambda policy: -own[policy][point])


def _wins(own: dict[str, Values]) -> np.ndarray:
    return np.less(own[FGD]["by_seed_100"], own[_rivals(own)[0]]["by_seed_100"])


def _survival(own: dict[str, Values]) -> str:
    share = _wins(own).mean()
    return "holds" if share >= HOLDS else "unsteady" if share > 0.5 else "no gain"


def _findings(lists: dict[str, dict[str, Values]]) -> Iterator[str]:
    own = lists[DEFAULT]
    best, *_, weakest = (policy for policy in _rivals(own) if policy != "random")
    less = {p: 1 - own[FGD]["unallocated"] / own[p]["unallocated"] for p in (best, weakest)}
    yield (
        f"{bold('The gain depends on the rival.')} On the default list, {FGD} leaves "
        f"{less[weakest]:.0%} less unallocated than {weakest}, the weakest scored rival, and "
        f"{less[best]:.0%} less than {best}, the strongest."
    )
    if UNROUNDED in own:
        yield (
            f"{bold('Rounding is part of the method.')} {FGD} rounds its scores down to whole "
            f"numbers. Without that it leaves {own[UNROUNDED]['unallocated']:.2f}% unallocated, in "
            f"place of {own[FGD]['unallocated']:.2f}%."
        )
    for name, each in lists.items():
        if _rivals(each)[0] == "random" == _rivals(each, "allocation_130")[-1]:
            yield (
                f"{bold('The order of the rivals depends on the demand.')} On {name}, random is "
                "the best of them at 100%, and the worst at 130%."
            )
