"""Which policy packs the most? The curves, and each list."""

from collections import defaultdict
from functools import partial

import numpy as np

from schedbench.core.statistics import Interval, geometric_mean, mean_interval
from schedbench.packing.arrivals import LAST
from schedbench.packing.reading import PREFIX, public_lists
from schedbench.packing.report import TERMS, Left, draw_curves, ranking_table
from schedbench.packing.run import EVOLVED, FGD, HEADLINE, SEEDS
from schedbench.reporting.document import Block, Heading, Picture, Table, bold, code
from schedbench.reporting.figures import Figure
from schedbench.reporting.ratios import ROW_HEIGHT, draw_rows
from schedbench.reporting.wording import NOTHING, counted, interval, less_or_more, verdict
from schedbench.study.case import Result, Values
from schedbench.study.experiment import Part
from schedbench.traces.synthetic import SYNTHETIC

Lists = dict[str, dict[str, Values]]  # by list, and then by policy
_AT_100, _AT_130 = f"by_seed_{HEADLINE}", f"by_seed_{LAST}"
_NOTICED = 0.1  # percentage points


def by_list(results: list[Result]) -> Lists:
    """Only the lists on which fgd has run."""
    found: Lists = defaultdict(dict)
    for result in results:
        found[result.config["trace"].removeprefix(PREFIX)][result.config["policy"]] = result.values
    return {name: own for name, own in found.items() if FGD in own}


def chapter(results: list[Result]) -> Part | None:
    if not (every := by_list(results)):
        return None
    lists = {name: own for name, own in every.items() if name != SYNTHETIC} or every
    name = next(
        (name for name, own in lists.items() if "allocation" in own[FGD]), next(iter(lists))
    )
    main = dict(sorted(lists[name].items(), key=lambda pair: round(pair[1]["unallocated"], 6)))
    best, second = [*main, ""][:2]
    answer = (
        f"On the list {code(name)}, {bold(best)} leaves {main[best]['unallocated']:.2f}% of the "
        "GPUs unallocated"
        + (f", and {second} leaves {main[second]['unallocated']:.2f}%." if second else ".")
    )
    blocks: list[Block] = [TERMS, Heading(f"The list {code(name)}")]
    if all("allocation" in each for each in main.values()):
        curves = {policy: (own["allocation"], own["fragmentation"]) for policy, own in main.items()}
        blocks.append(
            Picture(
                "packing",
                f"Unallocated and fragmented GPUs on {name}",
                partial(draw_curves, curves),
            )
        )
    blocks += [
        ranking_table(
            {
                policy: Left(own[_AT_100], own[_AT_130], own["wide_dropped"])
                for policy, own in main.items()
            },
            FGD,
        ),
        Heading("Every list"),
        _lists_table(every, [*main]),
    ]
    metrics = {
        f"packing.{p}_unallocated": main[p]["unallocated"] for p in (FGD, EVOLVED) if p in main
    }
    if learned := {name: own for name, own in every.items() if EVOLVED in own}:
        if unseen := [own for own in learned.values() if not own[EVOLVED]["trained_on"]]:
            ratios = [_ratio(own) for own in unseen]
            metrics["packing.unseen_ratio"] = mean = geometric_mean([each.value for each in ratios])
            answer += (
                f" On {counted(len(unseen), 'list')} that it never saw, {EVOLVED} leaves "
                f"{less_or_more(mean)} unallocated than {FGD}. It is clearly better on "
                f"{sum(each.side() < 0 for each in ratios)} of them, and clearly worse on "
                f"{sum(each.side() > 0 for each in ratios) or 'none'}."
            )
        if "allocation" in main.get(EVOLVED, {}):
            answer += _cost(name, main)
        blocks += _evolved(learned)
    evidence = (
        f"{counted(len(lists), 'list')} of pods on {main[FGD]['gpus']:,} GPUs"
        f"{', and a made-up list' if len(every) > len(lists) else ''}, with {len(SEEDS)} seeds."
    )
    return Part(answer=answer, evidence=evidence, blocks=blocks, metrics=metrics)


def _ratio(own: dict[str, Values], key: str = _AT_100) -> Interval:
    """Of the means. Its interval is that of their difference, so the verdict is that of `pack`."""
    new, old = (np.maximum(own[policy][key], 0.01) for policy in (EVOLVED, FGD))
    return mean_interval(1 + (new - old) / old.mean())


def _cost(name: str, own: dict[str, Values]) -> str:
    """Sentences on where evolved is behind on a list that has curves."""
    new, old = own[EVOLVED], own[FGD]
    behind = np.subtract(old["allocation"], new["allocation"])
    text = ""
    if behind.max() >= _NOTICED:
        text += (
            f" At a demand of {behind.argmax()}% on {code(name)}, {EVOLVED} is {behind.max():.1f} "
            f"points behind {FGD}."
        )
    if new["wide_dropped"] > old["wide_dropped"]:
        text += (
            f" On {'that list' if text else code(name)}, {EVOLVED} drops "
            f"{new['wide_dropped']:.0f}% of the widest pods, and {FGD} {old['wide_dropped']:.0f}%."
        )
    return text


def _lists_table(lists: Lists, policies: list[str]) -> Table:
    rows = []
    for name, own in lists.items():
        cells = {policy: f"{values['unallocated']:.2f}" for policy, values in own.items()}
        best = min(cells, key=lambda policy: own[policy]["unallocated"])
        cells[best] = bold(cells[best])
        counts = (f"{own[FGD][key]:,}" for key in ("pods", "too_large"))
        rows.append([name, *counts, *(cells.get(policy, NOTHING) for policy in policies)])
    caption = (
        f"The percentage of the GPUs that is unallocated at a demand of {HEADLINE}%. The lowest is "
        "in bold. A pod is too large if no node could hold it even when empty."
    )
    return Table(("list", "pods", "too large", *policies), rows, 1, caption)


def _evolved(lists: Lists) -> list[Block]:
    order = sorted(lists, key=lambda name: not lists[name][EVOLVED]["trained_on"])
    seen = {
        name: "trained on" if lists[name][EVOLVED]["trained_on"] else "never seen" for name in order
    }
    rows = [
        [
            name,
            seen[name],
            verdict(ratio),
            interval(ratio, 3),
            interval(_ratio(lists[name], _AT_130), 3),
        ]
        for name in order
        for ratio in [_ratio(lists[name])]
    ]
    caption = (
        f"Each figure is the mean that {EVOLVED} leaves unallocated, divided by that of {FGD}. Its "
        "95% interval compares the same seeds, and training used none of them."
    )
    if any(PREFIX + name in public_lists() for name in lists):
        caption += " The public lists are all from one trace, so they say little of other clusters."
    header = "list", "in training", "verdict", f"at {HEADLINE}%", f"at {LAST}%"
    points = [(f"{name} ({seen[name]})", _ratio(lists[name])) for name in order]
    return [
        Heading(f"The policy {EVOLVED} against {FGD}"),
        Picture(
            "packing-evolved", f"{EVOLVED} against {FGD}, list by list", partial(_draw, points)
        ),
        Table(header, rows, 3, caption),
    ]


def _draw(rows: list[tuple[str, Interval]], figure: Figure) -> None:
    figure.set_figheight(1 + ROW_HEIGHT * len(rows))
    title = f"Unallocated GPUs ÷ those of {FGD} (95% interval; grey if no clear difference)"
    draw_rows(figure.subplots(), rows, title, scale="linear")
