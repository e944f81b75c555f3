"""Markdown for a pull request: which results and timings moved since another commit."""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from schedbench.reporting.document import Alert, Block, Document, Heading, Items, Table, bold, code
from schedbench.reporting.wording import NOTHING, number
from schedbench.reporting.writers import as_markdown, markdown
from schedbench.study.case import Results
from schedbench.study.changes import KINDS, Change, changes, relative_change, verdict_of
from schedbench.study.experiment import experiments
from schedbench.study.gate import Difference

# With these, the longest review fits the 65,536 characters of a comment on GitHub.
ROWS, LONGEST_NAME, LONGEST_VALUE = 15, 100, 30

_TITLES = {
    "changed": "Changed, neither better nor worse",
    "reconfigured": "Measured with other settings",
}


def review_results(before: Results, after: Results, ref: str) -> str:
    found = list(changes(before, after))
    by_kind = {kind: [change for change in found if change.kind == kind] for kind in KINDS}
    by_kind = {kind: members for kind, members in by_kind.items() if members}
    unchanged = len(before.keys() | after.keys()) - len(found)
    counts = [f"{len(members):,} {kind}" for kind, members in by_kind.items()]
    unaccepted = sum(result.recorded is not None for result in after.values())
    moved = f"{bold(', '.join(counts))}; {unchanged:,} unchanged."
    accept = f"{code('schedbench record')} accepts them."
    return _page(
        f"Results against {shortened(ref)}",
        moved if found else f"Nothing moved in {unchanged:,} results.",
        "" if before else "That commit has no records.",
        Alert(f"{unaccepted:,} of them differ from their records. {accept}") if unaccepted else "",
        *_news(before, after),
        *(block for kind, members in by_kind.items() for block in _section(kind, members)),
    )


def _news(*both: Results) -> list[Block]:
    blocks: list[Block] = []
    for each in experiments():
        before, after = ([r for r in side.values() if r.suite in each.suites] for side in both)
        for block in each.news(before, after):
            if isinstance(block, Table):
                rows = [[*map(shortened, row)] for row in block.rows[: 3 * ROWS]]
                block = block._replace(rows=rows)
            blocks.append(block)
    return blocks


def _page(title: str, *blocks: Block) -> str:
    return as_markdown(Document("", [Heading(title), *blocks]))


def shortened(text: object, longest: int = LONGEST_NAME) -> str:
    """Cut in the middle, since names differ at either end."""
    whole, half = str(text), longest // 2
    return whole if len(markdown(whole)) <= longest else f"{whole[:half]}…{whole[half:][-half:]}"


def _section(kind: str, members: list[Change]) -> list[Block]:
    members = sorted(members, key=lambda c: -abs(relative_change(c.moves[0])) if c.moves else 0)
    shown, rest = members[:ROWS], Counter(change.result.suite for change in members[ROWS:])
    header = ("case", "value", "before", "after", "change", "other values")
    body = (
        Items([*map(_name, shown)])
        if kind in ("new", "gone")
        else Table(header, [*map(_row, shown)], 2)
    )
    where = ", ".join(f"{count:,} in {shortened(suite)}" for suite, count in rest.most_common(8))
    title = f"{_TITLES.get(kind, kind.capitalize())} ({len(members):,})"
    return [Heading(title, 3), body, f"Not shown: {where}." if rest else ""]


def _row(change: Change) -> tuple[str, ...]:
    name = _name(change)
    if change.settings:
        name += f" ({shortened(', '.join(change.settings), LONGEST_VALUE)})"
    if not change.moves:
        return name, "the same values", *[NOTHING] * 4
    first, *others = change.moves
    size, verdict = _size(first), verdict_of(first)
    size += "" if verdict in (change.kind, "changed") else f", {verdict}"
    return name, shortened(first.name, LONGEST_VALUE), *_pair(first), size, _others(first, others)


def _name(change: Change) -> str:
    return shortened("/".join(change.result.key))


def _pair(move: Difference) -> tuple[str, str]:
    """A value before and after, with as many digits as it takes to tell the two apart."""
    for digits in range(3, 11):
        old, new = (_value(value, digits) for value in (move.recorded, move.measured))
        if old != new:
            break
    return old, new


def _value(value: Any, digits: int) -> str:
    plain = value is None or type(value) in (int, float)
    return number(value, digits) if plain else shortened(value, LONGEST_VALUE)


def _size(move: Difference) -> str:
    change = relative_change(move)
    if change == 0 or math.isinf(change):
        return NOTHING
    return f"{'+' if change > 0 else ''}{number(100 * change, 2)}%"


def _others(first: Difference, others: list[Difference]) -> str:
    """The counts, and the largest move that goes against the first."""
    counts = Counter(map(verdict_of, others))
    text = ", ".join(f"{counts[each]} {each}" for each in ("better", "worse") if counts[each])
    against = [move for move in others if verdict_of(move) not in (verdict_of(first), "changed")]
    if against:
        most = max(against, key=lambda move: abs(relative_change(move)))
        text += f" ({shortened(most.name, LONGEST_VALUE)} {_size(most)})"
    return text or (f"{len(others):,} changed" if others else NOTHING)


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
            return _page("Timings", f"Not compared. {shortened(path)}: {cause}.")
    before, after = timings
    common = sorted(before.keys() & after.keys())
    if not common:
        return _page("Timings", "Not compared. The two runs have no benchmark in common.")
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
    return _page(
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
