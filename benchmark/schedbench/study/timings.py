"""Markdown for a pull request: which timings moved."""

import json
from collections import defaultdict
from pathlib import Path

from schedbench.reporting.document import Table
from schedbench.reporting.wording import NOTHING, number
from schedbench.study.review import page, shortened

GROUPS, SINGLES = 12, 5

Timings = dict[tuple[str, str], float]  # median seconds, by group and name


def compare_timings(before_file: Path, after_file: Path) -> str:
    """A table of changed timings, from two files of pytest-benchmark's JSON."""
    timings = []
    for path in (before_file, after_file):
        try:
            timings.append(_read(path))
        except (OSError, ValueError, LookupError, TypeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not pytest-benchmark's JSON"
            return page("Timings", f"Not compared. {shortened(path)}: {cause}.")
    before, after = timings
    common = sorted(before.keys() & after.keys())
    if not common:
        return page("Timings", "Not compared. The two runs have no benchmark in common.")
    groups = defaultdict(list)
    for key in common:
        groups[key[0]].append(key)
    sets = [(f"all of {group} ({len(keys):,})", keys) for group, keys in groups.items()][:GROUPS]
    largest = sorted(common, key=lambda key: -abs(after[key] - before[key]))[:SINGLES]
    sets += [(key[1], [key]) for key in largest]
    rows = [
        _timing_row(name, sum(before[key] for key in keys), sum(after[key] for key in keys))
        for name, keys in sets
    ]
    return page(
        "Timings",
        f"Seconds for the {len(common):,} benchmarks that both runs have: each group, then the "
        "largest differences. The same code can vary twofold between runs, so these never gate.",
        Table(("benchmark", "before", "after", "after / before"), rows),
    )


def _read(path: Path) -> Timings:
    return {
        (str(each["group"] or "the rest"), str(each["name"])): float(each["stats"]["median"])
        for each in json.loads(path.read_bytes())["benchmarks"]
    }


def _timing_row(name: str, before: float, after: float) -> tuple[str, ...]:
    ratio = f"{after / before:.2f}" if before else NOTHING
    return shortened(name), number(before), number(after), ratio
