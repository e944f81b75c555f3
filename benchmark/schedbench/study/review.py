"""A review for a pull request: how a study's results differ from those of another commit."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from schedbench.core.standings import Standing
from schedbench.reporting.document import Alert, Block, Document, Heading, Items, Table, bold, code
from schedbench.reporting.wording import counted, interval, number, spoken
from schedbench.reporting.writers import as_json, as_markdown, markdown
from schedbench.study.case import WEIGHTS, Result, Results
from schedbench.study.experiment import Experiment, experiments
from schedbench.study.gate import Difference, differences
from schedbench.study.moves import LEAST_SLOWDOWN, LEAST_WAIT, STARK, Move

# With these, the longest review fits the 65,536 characters of a comment on GitHub.
MOVES, ROWS, VALUES, LONGEST_NAME = 60, 15, 3, 100
_ORDER = ("worse", "mixed", "better", "no clear difference")
_HEADER = (
    "scheduler", "verdict", "slowdown", "change in slowdown",
    "longest wait", "change in longest wait",
)  # fmt: skip
_NARROW = "the longest wait moved, but in too few weeks or logs to count by itself."
_COLUMNS = (
    "Slowdown and longest wait are ratios to the baseline, as in the reports, and lower is better. "
    "A change is after ÷ before, with its 95% interval. A new scheduler is set against the "
    "baseline."
)
_METHOD = (
    "The figures are of the real logs, or of synthetic ones if there are no others, as means over "
    "any replicates. The slowdown's interval compares the same weeks, and the longest wait's the "
    "same replicates. A change counts if its interval leaves out 1, and it is over "
    f"{LEAST_SLOWDOWN:.0%} of the slowdown or {LEAST_WAIT:.0%} of the longest wait. A longest wait "
    f"must also move across the weeks, or by a factor of {STARK}. The verdict is mixed if one "
    "measure improves and the other worsens."
)


@dataclass(frozen=True)
class Review:
    before: Results
    after: Results
    ref: str
    unmeasured: int = 0  # cases that params.yaml asks for, and that have no result
    edited: Sequence[str] = ()  # methods' files that changed, with no result that differs

    @cached_property
    def _moves(self) -> list[Move]:
        return [m for each in experiments() if each.moves for m in each.moves(*self._of(each))]

    @cached_property
    def schedulers(self) -> list[Move]:
        """Those that changed or are new, the worst first."""
        present = (move for move in self._moves if move.after)
        return sorted(present, key=lambda move: (_ORDER.index(move.verdict), move.name))

    @cached_property
    def _others(self) -> dict[str, list[tuple[str, str]]]:
        """The names of the other results that moved, are new or are gone, and what moved."""
        judged = {suite for each in experiments() if each.moves for suite in each.suites}
        before, after = (
            {k: r for k, r in side.items() if not (r.suite in judged and "scheduler" in r.config)}
            for side in (self.before, self.after)
        )
        moved = [(k, _moved(before[k], after[k])) for k in sorted(before.keys() & after.keys())]
        moved.sort(key=lambda each: -each[1][0])
        return {
            "moved": [("/".join(key), text) for key, (_, text) in moved if text],
            "new": [("/".join(key), "") for key in sorted(after.keys() - before.keys())],
            "gone": [("/".join(key), "") for key in sorted(before.keys() - after.keys())],
        }

    @cached_property
    def caveats(self) -> list[str]:
        said = [text for each in experiments() for text in each.notes(*self._of(each))]
        if self.unmeasured:
            said.append(
                f"params.yaml asks for {counted(self.unmeasured, 'result')} that this review "
                "lacks. Run dvc repro, and see that it finds every trace."
            )
        if self.edited:
            said.append(
                "These files were edited after their results were recorded: "
                f"{', '.join(self.edited)}. If dvc repro has not run since, this review does not "
                "show the edits."
            )
        return [shortened(text, 500) for text in said[:ROWS]]

    @property
    def _removed(self) -> list[str]:
        """A scheduler that is not measured yet may only seem to be gone."""
        return [] if self.unmeasured else [move.name for move in self._moves if not move.after]

    def _of(self, experiment: Experiment) -> tuple[list[Result], list[Result]]:
        sides = self.before.values(), self.after.values()
        before, after = ([r for r in side if r.suite in experiment.suites] for side in sides)
        return before, after

    def to_json(self) -> str:
        data = {
            "against": self.ref,
            "schedulers": [move.data for move in self.schedulers],
            "removed": self._removed,
            "other_results": {k: [name for name, _ in own] for k, own in self._others.items()},
            "unmeasured": self.unmeasured,
        }
        return as_json(Document("", (), caveats=self.caveats, data=data))

    def to_markdown(self) -> str:
        blocks = [*self._scheduler_blocks(), *self._news(), *self._other_blocks()]
        unaccepted = sum(result.recorded is not None for result in self.after.values())
        accept = (
            f"Records that no longer hold: {unaccepted:,}. {code('schedbench record')} renews them."
        )
        return page(
            f"Results against {shortened(self.ref)}",
            *map(Alert, self.caveats),
            *(blocks or [f"Nothing moved in {counted(len(self.after), 'result')}."]),
            "" if self.before else "That commit has no records.",
            Alert(accept) if unaccepted else "",
        )

    def _scheduler_blocks(self) -> Iterator[Block]:
        if moves := self.schedulers[:MOVES]:
            yield Table(_HEADER, [*map(_row, moves)], 2, _COLUMNS)
            rest = Counter(move.verdict for move in self.schedulers[MOVES:])
            yield f"Not shown: {_counts(rest)}." if rest else ""
            edits = [f"{shortened(m.name)}: {shortened(m.edit)}" for m in moves if m.edit]
            edits += [f"{shortened(m.name)}: {_NARROW}" for m in moves if m.wait_moved_narrowly]
            yield Items(edits) if edits else ""
            yield _METHOD
        if gone := [*map(shortened, self._removed)]:
            yield f"No longer run: {'; '.join(gone[:ROWS])}{'; and more' if gone[ROWS:] else ''}."

    def _news(self) -> Iterator[Block]:
        for block in (block for each in experiments() for block in each.news(*self._of(each))):
            if isinstance(block, Table):
                block = block._replace(rows=[[*map(shortened, r)] for r in block.rows[:MOVES]])
            yield block

    def _other_blocks(self) -> Iterator[Block]:
        titles = {"moved": "that moved", "new": "that are new", "gone": "that are gone"}
        for kind, own in ((kind, own) for kind, own in self._others.items() if own):
            shown = [(shortened(name), shortened(text, 200)) for name, text in own[:ROWS]]
            rest = Counter(shortened(f"in {name.partition('/')[0]}") for name, _ in own[ROWS:])
            yield Heading(f"Other results {titles[kind]} ({len(own):,})", 3)
            yield (
                Table(("result", "largest changes"), shown, 2)
                if kind == "moved"
                else Items([name for name, _ in shown])
            )
            yield f"Not shown: {_counts(rest)}." if rest else ""


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common(8))


def _row(move: Move) -> Sequence[str]:
    def both(figure: str) -> str:
        return " → ".join(_figure(each, figure) for each in (move.before, move.after) if each)

    marks = [*(() if move.before else ["new"]), *({move.suite} - {"batch"})]
    name = shortened(move.name) + (f" ({', '.join(marks)})" if marks else "")
    changes = [interval(each, 3) for each in (move.slowdown, move.longest_wait)]
    return name, bold(move.verdict), both("slowdown"), changes[0], both("max_wait"), changes[1]


def _figure(standing: Standing, figure: str) -> str:
    return number(standing.slowdown.value if figure == "slowdown" else standing.ratio(figure), 2)


def _moved(old: Result, new: Result) -> tuple[float, str]:
    """The size of the largest change, and the changes in words. The words are empty if none."""
    found = [*differences(old.values, new.values)]
    plain = [each for each in found if each.name.isidentifier() and _size(each)]
    plain.sort(key=lambda each: -_size(each))
    words = [f"{spoken(each.name)} {_from_to(each)}" for each in plain[:VALUES]]
    if old.values.get(WEIGHTS) != new.values.get(WEIGHTS):
        words.insert(0, "the model has other weights")
    if settings := [k for k in old.config | new.config if old.config.get(k) != new.config.get(k)]:
        words.insert(0, f"measured with another {', '.join(map(spoken, settings))}")
    words = words or (["details only, such as the order of jobs"] if found else [])
    return _size(plain[0]) if plain else 0, "; ".join(words)


def _size(change: Difference) -> float:
    """Infinite for a move from zero, and zero for what is not a number."""
    old, new = change.recorded, change.measured
    if not (isinstance(old, int | float) and isinstance(new, int | float)):
        return 0.0
    return abs(new / old - 1) if old else math.inf


def _from_to(change: Difference) -> str:
    """A value before and after, with as many digits as it takes to tell the two apart."""
    values: tuple[Any, Any] = change.recorded, change.measured
    for digits in range(3, 11):
        old, new = (number(value, digits) for value in values)
        if old != new:
            break
    return f"{old} → {new}"


def page(title: str, *blocks: Block) -> str:
    return as_markdown(Document("", [Heading(title), *blocks]))


def shortened(text: object, longest: int = LONGEST_NAME) -> str:
    """Cut in the middle, since names differ at either end."""
    whole, half = str(text), longest // 2
    return whole if len(markdown(whole)) <= longest else f"{whole[:half]}…{whole[half:][-half:]}"
