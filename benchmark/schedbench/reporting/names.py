"""Numbers in place of people's names, so that an answer can be shared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from schedbench.core.effects import Effect
from schedbench.core.replay import Replay

NUMBERS, NAMES, BOTH = "{number}", "{name}", "{name} ({number})"
_NOBODY = ("", "root")
_LEAST_LETTERS = 4  # A shorter name stands inside many a word by chance.


@dataclass(frozen=True)
class Names:
    numbers: Mapping[str, Mapping[str, int]]  # by kind, and then by name
    form: str = NUMBERS

    def of(self, kind: str, name: str) -> str:
        number = self.numbers.get(kind, {}).get(name)
        return name if number is None else self.form.format(name=name, number=f"{kind} {number}")

    def in_replay(self, replay: Replay | None) -> Replay | None:
        if replay is None:
            return None
        groupings = {
            kind: each._replace(names=[self.of(kind, name) for name in each.names])
            for kind, each in replay.groupings.items()
        }
        return replace(replay, groupings=groupings)

    def in_effects(self, effects: Mapping[str, list[Effect]]) -> dict[str, list[Effect]]:
        return {
            kind: [replace(each, group=self.of(kind, each.group)) for each in own]
            for kind, own in effects.items()
        }

    @property
    def key(self) -> dict[str, dict[str, str]]:
        """The JSON entry that says whom each number stands for, if names were asked for."""
        every = {f"{k} {n}": name for k, own in self.numbers.items() for name, n in own.items()}
        return {"names": every} if self.form == NAMES else {}


def names_among(users: Mapping[int, str], others: Mapping[str, Iterable[str]]) -> Names:
    """Number the users, and those `others`, such as accounts, that are named after a user."""
    people = {name: number for number, name in users.items() if name not in _NOBODY}
    known = {name.lower() for name in people if not name.isdecimal()}

    def is_personal(name: str) -> bool:
        return any(
            name[first:last] in known
            and (last - first >= _LEAST_LETTERS or not any(map(str.isalpha, beside)))
            for first, last in combinations(range(len(name) + 1), 2)
            for beside in [name[max(0, first - 1) : first] + name[last : last + 1]]
        )

    def numbered(names: Iterable[str]) -> dict[str, int]:
        personal = (name for name in dict.fromkeys(names) if is_personal(name.lower()))
        return {name: number for number, name in enumerate(personal, 1)}

    return Names({"user": people} | {kind: numbered(own) for kind, own in others.items()})
