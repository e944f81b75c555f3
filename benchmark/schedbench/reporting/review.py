"""Markdown for a pull request: what moved since another commit."""

import math
from collections import Counter
from typing import Any

from schedbench.reporting.markdown import NOTHING, document, escape, number, table
from schedbench.study.case import Results
from schedbench.study.changes import KINDS, Change, changes, relative_change, verdict_of
from schedbench.study.gate import Difference

# With these, the longest review fits the 65,536 characters of a comment on GitHub.
ROWS, LONGEST_NAME, LONGEST_VALUE = 15, 100, 30

_TITLES = {
    "changed": "Changed, neither better nor worse",
    "reconfigured": "Measured with other settings",
}


def review(before: Results, after: Results, ref: str) -> str:
    found = list(changes(before, after))
    by_kind = {kind: [change for change in found if change.kind == kind] for kind in KINDS}
    by_kind = {kind: members for kind, members in by_kind.items() if members}
    unchanged = len(before.keys() | after.keys()) - len(found)
    counts = [f"{len(members):,} {kind}" for kind, members in by_kind.items()]
    unaccepted = sum(result.recorded is not None for result in after.values())
    return document(
        f"## Results against {shortened(ref)}",
        f"**{', '.join(counts)}**; {unchanged:,} unchanged."
        if found
        else f"Nothing moved in {unchanged:,} results.",
        "" if before else "That commit has no records.",
        f"> {unaccepted:,} of them differ from their records. `schedbench record` accepts them."
        if unaccepted
        else "",
        *(block for kind, members in by_kind.items() for block in _section(kind, members)),
    )


def shortened(text: object, longest: int = LONGEST_NAME) -> str:
    """Plain text, cut in the middle, since names differ at either end."""
    whole, half = str(text), longest // 2
    cut = [whole] if len(escape(whole)) <= longest else [whole[:half], whole[half:][-half:]]
    return "…".join(map(escape, cut))


def _section(kind: str, members: list[Change]) -> list[str]:
    members = sorted(members, key=lambda c: -abs(relative_change(c.moves[0])) if c.moves else 0)
    shown, rest = members[:ROWS], Counter(change.result.suite for change in members[ROWS:])
    if kind in ("new", "gone"):
        body = "\n".join(f"- {_name(change)}" for change in shown)
    else:
        header = ("case", "value", "before", "after", "change", "other values")
        body = table(header, map(_row, shown), text_columns=2)
    where = ", ".join(f"{count:,} in {shortened(suite)}" for suite, count in rest.most_common(8))
    title = _TITLES.get(kind, kind.capitalize())
    return [f"### {title} ({len(members):,})", body, f"Not shown: {where}." if rest else ""]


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
    """With as many digits as it takes to tell the two apart."""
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
