"""Weng and others (ATC 2023): FGD against five ways to pack pods, on seeds that it never used."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from schedbench.experiments.packing.archive import CHECKED
from schedbench.experiments.packing.measuring import figures, pods_of
from schedbench.experiments.papers.fgd.page import DEFAULT, UNROUNDED
from schedbench.experiments.papers.fgd.page import part as part
from schedbench.experiments.papers.referee import REPLICATES
from schedbench.packing.reading import OPENB_NODES, PREFIX
from schedbench.packing.run import PAPERS
from schedbench.packing.state import Rule
from schedbench.study.case import Case, Values
from schedbench.study.study import Study

LISTS = (DEFAULT, "cpu250", "gpushare100", "gpuspec33", "multigpu50")  # each family's extreme


def cases(study: Study) -> Iterator[Case]:
    for name, policy in [*product(LISTS, PAPERS), (DEFAULT, UNROUNDED)]:
        yield Case(
            suite="fgd",
            group=name,
            id=f"{name}/{policy}",
            config={"trace": PREFIX + name, "nodes": OPENB_NODES, "policy": policy},
            inputs=partial(_inputs, study.root, PREFIX + name, policy),
            measure=figures,
        )
    if (file := study.root / CHECKED).is_file():
        yield Case(
            suite="fgd",
            group="archive",
            id="archive",
            config={},
            inputs=lambda: (json.loads(file.read_bytes()),),
            measure=_tally,
        )


def _inputs(root: Path, name: str, policy: str) -> tuple[Any, ...]:
    return pods_of(root, name, OPENB_NODES), Rule[policy.upper()], range(REPLICATES)


def _tally(checked: dict[str, Values]) -> Values:
    """How many were compared and matched, and the worst gap, as the pipeline's stage found."""
    sides = {
        name: [each for key, each in checked.items() if key.endswith("/random") == is_random]
        for name, is_random in (("scored", False), ("random", True))
    }
    return {
        name: [
            *(sum(each[key] for each in own) for key in ("compared", "matched")),
            max((each["worst"] for each in own), default=0),
        ]
        for name, own in sides.items()
    }
